#include "support/scratch.h"

#include "support/check.h"
#include "support/folders.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct deferred {
    struct deferred *next;
    void (*cleanup)(void *argument);
    void *argument;
} deferred;

struct scratch {
    char *root;
    deferred *cleanups, *memory;
};

static void push(deferred **list, void (*cleanup)(void *argument), void *argument) {
    deferred *entry = malloc(sizeof *entry);
    require(entry);
    *entry = (deferred){*list, cleanup, argument};
    *list = entry;
}

static void run_all(deferred **list) {
    while (*list) {
        deferred *entry = *list;
        *list = entry->next;
        entry->cleanup(entry->argument);
        free(entry);
    }
}

void scratch_defer(scratch *s, void (*cleanup)(void *argument), void *argument) {
    push(&s->cleanups, cleanup, argument);
}

void *scratch_alloc(scratch *s, size_t size) {
    void *block = calloc(1, size ? size : 1);
    require(block);
    push(&s->memory, free, block);
    return block;
}

static char *format_list(scratch *s, const char *format, va_list arguments) {
    char *text = NULL;
    require(vasprintf(&text, format, arguments) >= 0);
    push(&s->memory, free, text);
    return text;
}

char *scratch_format(scratch *s, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(s, format, arguments);
    va_end(arguments);
    return text;
}

static char *absolute(scratch *s, const char *name) {
    return host_path(name)[0] == '/' ? scratch_format(s, "%s", name) : scratch_format(s, "%s/%s", s->root, name);
}

char *scratch_path(scratch *s, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *name = format_list(s, format, arguments);
    va_end(arguments);
    return absolute(s, name);
}

char *scratch_locator(scratch *s, const char *name) {
    const char *path = absolute(s, name);
    return scratch_format(s, "file://%s%s", *path == '/' ? "" : "/", path);
}

const char *scratch_root(const scratch *s) {
    return s->root;
}

scratch *scratch_create(void) {
    scratch *s = calloc(1, sizeof *s);
    require(s);
    const char *parent = getenv("TMPDIR");
    s->root = make_unique_folder(parent && parent[0] ? parent : "/tmp");
    return s;
}

void scratch_remove(scratch *s, const char *name) {
    require(remove_tree(absolute(s, name)));
}

void scratch_destroy(scratch *s) {
    run_all(&s->cleanups);
    run_all(&s->memory);
    if (!remove_tree(s->root))
        print_error("could not remove %s\n", s->root);
    free(s->root);
    free(s);
}

int scratch_setup(void **state) {
    *state = scratch_create();
    return 0;
}

int scratch_teardown(void **state) {
    scratch_destroy(*state);
    return 0;
}

static char *with_parents(char *path) {
    for (char *slash = strchr(host_path(path) + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        require(mkdir(path, 0777) == 0 || errno == EEXIST);
        *slash = '/';
    }
    return path;
}

char *scratch_mkdir(scratch *s, const char *name) {
    char *path = with_parents(absolute(s, name));
    require(mkdir(path, 0777) == 0 || errno == EEXIST);
    return path;
}

char *scratch_write(scratch *s, const char *name, const void *data, size_t size) {
    char *path = with_parents(absolute(s, name));
    FILE *file = fopen(path, "wbe");
    require(file);
    size_t written = size ? fwrite(data, 1, size, file) : 0;
    require(fclose(file) == 0 && written == size);
    return path;
}

char *scratch_write_text(scratch *s, const char *name, const char *text) {
    return scratch_write(s, name, text, strlen(text));
}

blob scratch_read(scratch *s, const char *name) {
    char *path = absolute(s, name);
    struct stat info;
    if (stat(path, &info) != 0)
        check_failed(scratch_format(s, "%s exists", path), __FILE__, __LINE__);
    blob bytes = {scratch_alloc(s, (size_t)info.st_size + 1), (size_t)info.st_size};
    FILE *file = fopen(path, "rbe");
    require(file);
    size_t got = fread(bytes.data, 1, bytes.size, file);
    require(fclose(file) == 0 && got == bytes.size);
    return bytes;
}

bool scratch_exists(scratch *s, const char *name) {
    struct stat info;
    return lstat(absolute(s, name), &info) == 0;
}

/* SplitMix64. */
uint64_t random_next(uint64_t *seed) {
    uint64_t mixed = *seed += 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBU;
    return mixed ^ (mixed >> 31);
}

size_t random_below(uint64_t *seed, size_t limit) {
    return (size_t)(random_next(seed) % limit);
}

blob scratch_random(scratch *s, uint64_t seed, size_t size) {
    blob bytes = {scratch_alloc(s, size + sizeof seed), size};
    for (size_t at = 0; at < size; at += sizeof seed) {
        uint64_t word = random_next(&seed);
        memcpy(bytes.data + at, &word, sizeof word);
    }
    bytes.data[size] = '\0';
    return bytes;
}

blob scratch_compressible(scratch *s, uint64_t seed, size_t size) {
    enum { WORD = 8 };
    static const char words[][WORD + 1] = {"terrain ", "texture ", "monster ", "trigger ",
                                           "lantern ", "shaders ", "physics ", "weather\n"};
    blob bytes = {scratch_alloc(s, size + WORD), size};
    for (size_t at = 0; at < size; at += WORD)
        memcpy(bytes.data + at, words[random_below(&seed, COUNT_OF(words))], WORD);
    bytes.data[size] = '\0';
    return bytes;
}
