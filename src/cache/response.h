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

#endif
