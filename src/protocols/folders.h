/* Looks into folders on behalf of names that are missing, and remembers the large ones, so that many such names do
 * not each list the same folder. Any thread. */
#ifndef HAUL_PROTOCOLS_FOLDERS_H
#define HAUL_PROTOCOLS_FOLDERS_H

#include "base/map.h"
#include "platform/files.h"
#include "platform/system.h"

typedef struct haul__folder {
    haul__os_info info;
    uint64_t seen_at, listed_at; /* the second is 0 until `names` is filled */
    haul__map names;
    haul__arena arena;
} haul__folder;

#define HAUL__REMEMBERED_FOLDERS 32

typedef struct haul__folders {
    const haul_allocator *allocator;
    haul__mutex mutex;
    haul__folder remembered[HAUL__REMEMBERED_FOLDERS];
    size_t oldest;
} haul__folders;

/* `folders` is zeroed. */
void haul__folders_init(haul__folders *folders, const haul_allocator *allocator);
void haul__folders_free(haul__folders *folders);

/* Visits the names in the folder `path` until `visit` returns false. With `like`, it may pass over those that are not
 * alike to that. `visit` must not call this. */
void haul__folders_visit(haul__folders *folders, const char *path, const char *like,
                         bool (*visit)(void *user, const char *name), void *user);

#endif
