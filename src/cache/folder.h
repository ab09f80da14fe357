/* What the files of this layer share: how the cache's files are named, made and counted. */
#ifndef HAUL_CACHE_FOLDER_H
#define HAUL_CACHE_FOLDER_H

#include "cache/cache.h"
#include "platform/files_shared.h"
#include "platform/system.h"

#include <stdatomic.h>

/* The least that a file is taken to cost. */
#define HAUL__CACHE_PAGE 4096
/* Leaves room for an origin and a file's name. */
#define HAUL__CACHE_ROOT_MAX (HAUL_LOCATOR_MAX - 128)

struct haul__cache {
    const haul_allocator *allocator;
    uint64_t limit;
    atomic_uint_fast64_t ids;       /* how many were made */
    atomic_uint_fast64_t uncounted; /* bytes written here that the folder's total lacks */
    atomic_uint_fast64_t tolerated; /* past the limit, as the last eviction could not get under it */
    atomic_bool has_written;
    char root[HAUL__CACHE_ROOT_MAX];
};

typedef enum haul__cache_kind {
    HAUL__CACHE_RECORD,
    HAUL__CACHE_SEGMENT,
    HAUL__CACHE_PIN,
    HAUL__CACHE_RESPONSE,
    HAUL__CACHE_DRAFT,
    HAUL__CACHE_KINDS
} haul__cache_kind;

typedef struct haul__cache_name {
    haul__hash id;
    haul__cache_kind kind;
} haul__cache_name;

typedef struct haul__cache_path {
    char text[HAUL_LOCATOR_MAX];
} haul__cache_path;

haul__cache_path haul__origin_path(const haul__cache *cache, const haul__origin *origin);
haul__cache_path haul__origin_hold_path(const haul__cache *cache, const haul__origin *origin);
haul__cache_path haul__cache_path_of(const haul__cache *cache, const haul__origin *origin, haul__cache_name name);

/* Calls `visit` for each file that haul wrote there, until it returns false. */
typedef bool (*haul__cache_visitor)(void *user, haul__cache_name name, const haul__os_info *info);
bool haul__origin_list(const haul__cache *cache, const haul__origin *origin, haul__cache_visitor visit, void *user,
                       haul_error *error);

/* A new file, open for writing, with a new `name->id`. */
bool haul__cache_create(haul__cache *cache, const haul__origin *origin, haul__cache_name *name, haul__os_file *file,
                        haul_error *error);
/* Writes, and counts that towards the limit. */
bool haul__cache_write(haul__cache *cache, haul__os_file file, uint64_t offset, const void *data, size_t size,
                       haul_error *error);
void haul__cache_count(haul__cache *cache, uint64_t size);
void haul__cache_remove(const haul__cache *cache, const haul__origin *origin, haul__cache_name name);

/* Appends the ids that a pin lists. False if it cannot be read, with HAUL_ERROR_CORRUPT if it never will be. */
bool haul__pin_list(haul__cache *cache, const haul__origin *origin, haul__hash id, haul__buffer *ids,
                    haul_error *error);

#endif
