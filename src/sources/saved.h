/* What the cache keeps so that a Source can open without its server. None of this needs the lock. */
#ifndef HAUL_SOURCES_SAVED_H
#define HAUL_SOURCES_SAVED_H

#include "sources/scope.h"

static inline bool haul__source_is_cached(const haul__source *source) {
    return HAUL__HAS_FILES && source->sources->ports.cache && source->port->protocol.remote && !source->archive;
}

bool haul__saved_exists(const haul__source *source);

/* The catalog that was seen last. It is empty if the server had none. */
bool haul__saved_catalog_get(const haul__source *source, haul_bytes *text);
bool haul__saved_catalog_put(const haul__source *source, const haul_bytes *text, haul_error *error);

bool haul__saved_index_get(const haul__source *source, const char *file, haul_bytes *bytes);
bool haul__saved_index_put(const haul__source *source, const char *file, const haul_bytes *bytes, haul_error *error);

/* The release that was synced last, and how much of it. `scope` is added to. */
bool haul__saved_sync_get(const haul__source *source, haul__scope *scope, haul_bytes *text);
/* Makes it that release, at once and durably, and spares its index and `segments` from eviction. */
bool haul__saved_sync_put(const haul__source *source, const haul__edition *edition, const haul__scope *scope,
                          const haul__hash *segments, size_t count, haul_error *error);

#endif
