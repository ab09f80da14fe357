/* Loads every file of a level behind a loading bar, while the frame loop keeps running.
 *
 *     load_level SOURCE FOLDER
 */
#include <haul/haul.h>

#include <inttypes.h>
#include <stdio.h>

enum { UPDATE_BUDGET_US = 2000, FRAME_MS = 16, BAR_WIDTH = 20 };

static void draw_loading_bar(const haul_progress *progress) {
    printf("\r[%-*.*s] %zu of %zu", BAR_WIDTH, (int)(progress->fraction * BAR_WIDTH), "####################",
           progress->items_done, progress->items);
    fflush(stdout);
}

static haul_progress run_loading_screen(haul_store *store, haul_group level) {
    for (;;) {
        haul_update(store, UPDATE_BUDGET_US);
        haul_progress progress = haul_group_progress(store, level);
        draw_loading_bar(&progress);
        if (progress.state != HAUL_LOADING) {
            putchar('\n');
            return progress;
        }
        /* A game would present its frame here. This stands in for the wait for the display. */
        haul_group_wait(store, level, FRAME_MS);
    }
}

static void describe(haul_store *store, haul_asset asset) {
    const haul_error *error = haul_error_of(store, asset);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    else
        printf("%s: %" PRIu64 " bytes\n", haul_locator_of(store, asset), haul_origin_of(store, asset).size);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("Usage: load_level SOURCE FOLDER\n", stderr);
        return 2;
    }
    haul_error error;
    haul_listing files;
    haul_store *store = haul_open(argv[1], NULL, &error);
    if (!store || !haul_list(store, argv[2], &files, &error)) {
        fprintf(stderr, "%s\n", error.message);
        haul_close(store);
        return 1;
    }
    haul_group level = haul_group_load(store, files.locators, files.count, NULL);
    haul_listing_release(&files);

    haul_progress progress = run_loading_screen(store, level);
    for (size_t i = 0; i < progress.items; i++)
        describe(store, haul_group_item(store, level, i));

    haul_group_release(store, level);
    haul_close(store);
    return progress.state == HAUL_READY ? 0 : 1;
}
