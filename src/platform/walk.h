/* Walks a tree of folders, with one of them open at a time. */
#ifndef HAUL_PLATFORM_WALK_H
#define HAUL_PLATFORM_WALK_H

#include "platform/files.h"

typedef struct haul__walker {
    /* Each `name` is relative to the root. False from `wants` skips a file or a whole folder. Optional. */
    bool (*wants)(void *user, const char *name, bool is_folder);
    /* Whether to follow a link to `target`, a real path that need not exist. Loops are never followed. */
    bool (*follows)(void *user, const char *name, const char *target);
    /* False stops the walk, which then fails with `error` as this left it. */
    bool (*on_file)(void *user, const char *name);
    void *user;
    bool skips_unreadable; /* folders */
} haul__walker;

/* `root` is a real path. */
bool haul__walk(const haul_allocator *allocator, const char *root, const haul__walker *walker, haul_error *error);

#endif
