/* Cached copies of Externals that are known by URL. As in cache.h, none of this needs the store's lock. */
#ifndef HAUL_CACHE_RESPONSE_H
#define HAUL_CACHE_RESPONSE_H

#include "cache/cache.h"

#include <haul/protocol.h>

/* Whether ranges of this version may be joined. */
static inline bool haul__is_strong(const haul_description *description) {
    return *description->version && !description->is_weak;
}

/* Of the path and query, without the Source's own query at the start of that. */
haul__hash haul__response_key(const char *locator, const char *own_query);
/* For a copy that turned out to be corrupt or outdated. */
void haul__response_drop(haul__cache *cache, const char *locator, haul__hash key);

/* A copy is checked and kept in blocks, of which any may be missing. In memory each has room for its checksum before
 * it; together they are a slot. */
#define HAUL__RESPONSE_BLOCK ((size_t)32 * 1024)
#define HAUL__RESPONSE_CHECK 8

static inline uint64_t haul__response_block_end(uint64_t end) {
    return end >= INT64_MAX ? end : (end + HAUL__RESPONSE_BLOCK - 1) / HAUL__RESPONSE_BLOCK * HAUL__RESPONSE_BLOCK;
}

/* One version of one External. While it is open, it is not evicted. */
typedef struct haul__response {
    haul__cache *cache;         /* NULL if it is not open */
    const haul__origin *origin; /* borrowed */
    haul__os_file file;
    haul__hash key, id; /* each file has its own id, which its checksums depend on */
    haul_description description;
    uint64_t checked_at;
    uint64_t blocks; /* when it was opened, it had none from here on */
    bool is_draft;
} haul__response;

/* False if there is none, or its head is damaged. It counts as a use. */
bool haul__response_open(haul__cache *cache, const haul__origin *origin, haul__hash key, haul__response *response);
/* A draft, which is lost unless it is published. Until then its size may be unknown. */
bool haul__response_create(haul__cache *cache, const haul__origin *origin, haul__hash key,
                           const haul_description *description, haul__response *response, haul_error *error);
/* Replaces the key's earlier copy. Blocks can still be added. */
bool haul__response_publish(haul__response *response, haul_error *error);
/* A zeroed or closed one is ignored. */
void haul__response_close(haul__response *response);

bool haul__response_is_fresh(const haul__response *response);
/* The server has just confirmed the version, with this answer. */
void haul__response_renew(haul__response *response, const haul_description *answer);

/* What must come before the block can be read. */
haul__turn haul__response_await(const haul__response *response, uint64_t block);
/* Whether the block seems to be there, without checking it. */
bool haul__response_has(const haul__response *response, uint64_t block);
/* Returns its size, or 0 if it is missing or damaged. */
size_t haul__response_read(const haul__response *response, uint64_t block, uint8_t *slot);
bool haul__response_write(const haul__response *response, uint64_t block, uint8_t *slot, size_t size,
                          haul_error *error);

#endif
