/* Tells watching games which of the files that were asked for have changed. docs/formats.md describes the answer. */
#ifndef HAUL_CLI_SERVE_CHANGES_H
#define HAUL_CLI_SERVE_CHANGES_H

#include "system.h"

#include <jansson.h>
#include <stdint.h>

#define CHANGES_NAME ".haul-changes"
#define CHANGES_PARAMETER "haul-since"

typedef struct change_log {
    const char *folder;
    mutex *mutex;
    int64_t epoch;  /* tokens of another epoch mean nothing */
    uint64_t count; /* of changes so far */
    int64_t next_look;
    json_t *places; /* from a name to its place in `files` */
    struct watched_file *files;
    size_t file_count, capacity, memory;
} change_log;

void change_log_open(change_log *log, const char *folder);

/* Call it before the file is opened, so that no later change is missed. It need not exist. Any thread. */
void change_log_watch(change_log *log, const char *name);

/* The answer for a Source at `prefix`, to be freed. `token` is from the last answer, or empty. Any thread. */
char *change_log_answer(change_log *log, const char *prefix, const char *token);

#endif
