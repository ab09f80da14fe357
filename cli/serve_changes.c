#include "serve_changes.h"

#include "output.h"
#include "serve_files.h"
#include "system.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Tools save in steps. A file that is gone or empty is most likely between two of them. */
enum { WRITTEN_MS = 100, UNFINISHED_MS = 1000 };
enum { LOOK_EVERY_MS = 50, MOST_MEMORY = 256 * 1024 * 1024, MEMORY_FOR_A_FILE = 200 };

typedef struct watched_file {
    const char *name; /* its key in `places` */
    file_version version;
    bool is_changing;
    int64_t seen_at; /* when `version` was first seen */
    uint64_t change; /* the number of its last one */
} watched_file;

static void start_epoch(change_log *log) {
    json_decref(log->places);
    log->places = need_memory(json_object());
    log->file_count = log->memory = 0;
    log->epoch = wall_time();
}

void change_log_open(change_log *log, const char *folder) {
    *log = (change_log){.folder = folder, .mutex = mutex_create()};
    start_epoch(log);
}

static void look_at(change_log *log, watched_file *file, int64_t now) {
    file_version version = served_version(log->folder, file->name, file->version);
    if (!is_same_version(version, file->version)) {
        file->version = version;
        file->seen_at = now;
        file->is_changing = true;
    } else if (file->is_changing && now - file->seen_at >= (version.size ? WRITTEN_MS : UNFINISHED_MS) * MILLISECOND) {
        file->is_changing = false;
        file->change = ++log->count;
    }
}

static void add(change_log *log, const char *name) {
    /* Anyone can ask for any number of missing names. Games then ask again for what they still hold. */
    if (log->memory > MOST_MEMORY)
        start_epoch(log);
    if (log->file_count == log->capacity) {
        log->capacity = 2 * log->capacity + 64;
        log->files = need_memory(realloc(log->files, log->capacity * sizeof *log->files));
    }
    if (json_object_set_new_nocheck(log->places, name, json_integer((json_int_t)log->file_count)) != 0)
        out_of_memory();
    log->files[log->file_count++] = (watched_file){.name = json_object_iter_key(json_object_iter_at(log->places, name)),
                                                   .version = served_version(log->folder, name, (file_version){0})};
    log->memory += strlen(name) + MEMORY_FOR_A_FILE;
}

void change_log_watch(change_log *log, const char *name) {
    mutex_lock(log->mutex);
    const json_t *place = json_object_get(log->places, name);
    if (place)
        look_at(log, &log->files[json_integer_value(place)], steady_time());
    else
        add(log, name);
    mutex_unlock(log->mutex);
}

/* However many games ask, and however many files there are, this takes a small share of one core. */
static void look_at_all(change_log *log) {
    int64_t start = steady_time();
    if (start < log->next_look)
        return;
    for (size_t i = 0; i < log->file_count; i++)
        look_at(log, &log->files[i], start);
    log->next_look = start + LOOK_EVERY_MS * MILLISECOND + 5 * (steady_time() - start);
}

typedef struct answer {
    char *text;
    size_t size, capacity;
} answer;

static void add_line(answer *out, const char *start, const char *rest) {
    size_t size = strlen(start) + strlen(rest) + sizeof "\n";
    if (out->capacity - out->size < size)
        out->text = need_memory(realloc(out->text, out->capacity = 2 * out->capacity + size));
    out->size += (size_t)snprintf(out->text + out->size, size, "%s%s\n", start, rest);
}

static void list_changes(const change_log *log, const char *prefix, uint64_t since, answer *out) {
    size_t length = strlen(prefix);
    for (const watched_file *file = log->files; file < log->files + log->file_count; file++) {
        if (file->change <= since || strncmp(file->name, prefix, length) != 0)
            continue;
        const char *rest = file->name + length;
        if (length && *rest && *rest++ != '/')
            continue;
        char spelt[HAUL_LOCATOR_MAX];
        if (haul_locator_escape((haul_span){rest, strlen(rest)}, spelt, sizeof spelt, NULL))
            add_line(out, "/", spelt);
    }
}

char *change_log_answer(change_log *log, const char *prefix, const char *token) {
    char *rest, next_token[40];
    answer out = {0};
    mutex_lock(log->mutex);
    bool is_ours = strtoll(token, &rest, 16) == log->epoch && *rest == '-';
    if (is_ours)
        look_at_all(log);
    snprintf(next_token, sizeof next_token, "%" PRIx64 "-%" PRIx64, (uint64_t)log->epoch, log->count);
    add_line(&out, "haul-changes ", next_token);
    if (is_ours && log->file_count)
        list_changes(log, prefix, strtoull(rest + 1, NULL, 16), &out);
    else if (!is_ours && *token)
        add_line(&out, "*", "");
    mutex_unlock(log->mutex);
    return out.text;
}
