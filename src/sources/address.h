/* What a Locator means to a store, and whether the store may go there. None of this needs the lock. */
#ifndef HAUL_SOURCES_ADDRESS_H
#define HAUL_SOURCES_ADDRESS_H

#include "sources/sources.h"

#include <haul/locator.h>

#define HAUL__ID_PREFIX "asset:///#"

typedef struct haul__address {
    haul__source *source;
    bool named_host, is_writable;
    bool is_id; /* then the path is the id, and there is no fragment */
    /* `key` is the one spelling: the Source's prefix, the path within it, "?instructor" and "#fragment". */
    size_t path_at, path_end, fragment_at, length;
    char key[HAUL_LOCATOR_MAX];
} haul__address;

/* A Locator with no scheme starts from `base`. */
bool haul__address_resolve(const haul__sources *sources, haul__source *base, const char *locator,
                           haul__address *address, haul_error *error);

/* The entry's name, which is no longer than the path. "" if it has none, as with %2F. Returns its length. */
size_t haul__address_name(const haul__address *address, char *name);

/* The address of a name, which is not escaped. */
bool haul__address_of_name(haul__source *source, const char *name, haul__address *address, haul_error *error);

bool haul__fail_fragment(const char *locator, haul_error *error);

/* What to ask the Protocol for: `path` is spelt, and may end in "?instructor". */
bool haul__source_locator(const haul__source *source, haul_span path, char *out, haul_error *error);

/* Sends a transfer of the Source's through the response cache, if there is one and the Protocol is remote. */
void haul__source_use_cache(const haul__source *source, haul__transfer *transfer);

/* For a copy that turned out corrupt. */
void haul__source_drop_cached(const haul__source *source, const char *locator);

static inline haul_span haul__address_request(const haul__address *address) {
    return (haul_span){address->key + address->path_at, address->fragment_at - address->path_at};
}

/* A place that the program names, by OS path or absolute Locator. */
typedef struct haul__location {
    char typed[HAUL_LOCATOR_MAX], real[HAUL_LOCATOR_MAX]; /* before and after links are resolved */
    haul_span scheme, query;
} haul__location;

bool haul__location_parse(const char *text, haul__location *location, haul_error *error);

haul__source *haul__source_named(const haul__sources *sources, const char *scheme, size_t length);
bool haul__may_reach(const haul__ports *ports, const char *locator, bool to_write);

#endif
