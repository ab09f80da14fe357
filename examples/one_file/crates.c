/* A game in one executable: its bundle is compiled in. Given a folder, it plays that in place of the bundle.
 *
 *     crates [FOLDER]
 */
#include <haul/text.h>

#include <stdio.h>

extern const haul_memory game_bundle; /* see CMakeLists.txt */

enum { SIDE = 32 };

typedef struct cell {
    bool open, bay, crate;
} cell;

/* It has two rings of walls around it, so that no push leaves it. */
typedef struct yard {
    cell cells[SIDE + 4][SIDE + 4];
    int x, y;
} yard;

static bool read_yard(const char *text, yard *out) {
    *out = (yard){0};
    for (int x = 2, y = 2; *text; text++) {
        if (*text == '\n') {
            x = 2, y++;
            continue;
        }
        if (x >= SIDE + 2 || y >= SIDE + 2)
            return false;
        if (*text == '@')
            out->x = x, out->y = y;
        out->cells[y][x++] = (cell){*text != '#', *text == '.' || *text == 'O', *text == 'o' || *text == 'O'};
    }
    return out->x > 0;
}

static void show(const yard *now, const char *text) {
    for (int x = 2, y = 2; *text; text++) {
        if (*text == '\n') {
            x = 2, y++;
            putchar('\n');
            continue;
        }
        cell here = now->cells[y][x];
        putchar(x == now->x && y == now->y ? '@' : here.open ? " .oO"[here.bay + 2 * here.crate] : '#');
        x++;
    }
    fflush(stdout);
}

static void step(yard *now, int dx, int dy) {
    cell *next = &now->cells[now->y + dy][now->x + dx], *beyond = &now->cells[now->y + 2 * dy][now->x + 2 * dx];
    if (!next->open || (next->crate && (!beyond->open || beyond->crate)))
        return;
    beyond->crate |= next->crate;
    next->crate = false;
    now->x += dx, now->y += dy;
}

static bool is_solved(const yard *now) {
    for (int y = 0; y < SIDE + 4; y++)
        for (int x = 0; x < SIDE + 4; x++)
            if (now->cells[y][x].crate && !now->cells[y][x].bay)
                return false;
    return true;
}

/* False if the player left. */
static bool play(const yard *start, const char *text) {
    yard now = *start;
    show(&now, text);
    while (!is_solved(&now)) {
        int key = getchar();
        if (key == EOF || key == 'q')
            return false;
        if (key == 'r')
            now = *start;
        step(&now, (key == 'd') - (key == 'a'), (key == 's') - (key == 'w'));
        if (key == '\n')
            show(&now, text);
    }
    return true;
}

/* The text is good until the store is closed, since nothing is released. */
static const char *load_text(haul_store *store, const char *locator, haul_error *error) {
    haul_asset asset = haul_load(store, locator, &(haul_load_options){.type = &haul_type_text});
    if (haul_wait(store, asset, 0) == HAUL_READY)
        return ((const haul_text *)haul_get(store, asset, &haul_type_text))->text;
    const haul_error *cause = haul_error_of(store, asset);
    *error = cause ? *cause : (haul_error){HAUL_ERROR_MEMORY, "out of memory"};
    return NULL;
}

static bool play_levels(haul_store *store, const haul_listing *levels, haul_error *error) {
    for (size_t i = 0; i < levels->count; i++) {
        const char *text = load_text(store, levels->locators[i], error);
        if (!text)
            return false;
        yard start;
        if (!read_yard(text, &start)) {
            snprintf(error->message, sizeof error->message, "%s needs an @, and at most %d cells a side",
                     levels->locators[i], SIDE);
            return false;
        }
        printf("\nLevel %zu of %zu\n", i + 1, levels->count);
        if (!play(&start, text))
            return true;
    }
    puts("\nEvery crate is home.");
    return true;
}

int main(int argc, char **argv) {
    haul_error error;
    haul_options options = {.memory = &game_bundle, .memory_count = 1};
    haul_store *store = haul_open(argc > 1 ? argv[1] : "mem://crates.tar.zst", &options, &error);
    const char *help = store ? load_text(store, "help.txt", &error) : NULL;
    haul_listing levels = {0};
    bool ok = help && haul_list(store, "levels", &levels, &error);
    if (ok) {
        fputs(help, stdout);
        ok = play_levels(store, &levels, &error);
    }
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    haul_listing_release(&levels);
    haul_close(store);
    return ok ? 0 : 1;
}
