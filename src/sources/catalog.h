/* haul.json. */
#ifndef HAUL_SOURCES_CATALOG_H
#define HAUL_SOURCES_CATALOG_H

#include "base/map.h"

#define HAUL__CATALOG_NAME "haul.json"
/* A server could not find it under another spelling. */
#define HAUL__CATALOG_MISNAMED "this is not read as the catalog; name it " HAUL__CATALOG_NAME ", in lower case"
#define HAUL__RELEASE_VERSION 1
#define HAUL__LOOSE_FOLDER "loose"

typedef struct haul__patterns {
    const char **items; /* names or patterns, tidied */
    size_t count;
} haul__patterns;

typedef struct haul__catalog_bundle {
    const char *name;
    const char *file; /* NULL in a rule for haul pack */
    uint64_t size;
    haul__patterns assets; /* `items` is NULL if it lists none */
} haul__catalog_bundle;

/* Which files haul pack gives to a processor. */
typedef struct haul__process_rule {
    haul__patterns assets;
    const char *processor;
    struct json_t *settings; /* an object, or NULL */
    bool drops_original;
} haul__process_rule;

typedef struct haul__variant {
    const char *preference, *target;
} haul__variant;

/* An alias, an id or a tag. Targets are Locators, relative to the Source. */
typedef struct haul__catalog_name {
    haul__named named;
    const char *target; /* NULL for a name that only has variants */
    haul__variant *variants;
    size_t variant_count;
    haul__patterns files; /* of a tag */
} haul__catalog_name;

typedef struct haul__catalog {
    haul__arena arena;
    haul__catalog_bundle *bundles;
    size_t bundle_count;
    haul__patterns exclude;
    haul__process_rule *process;
    size_t process_count;
    haul__map aliases, ids, tags; /* of haul__catalog_name; variants are aliases */
    const char *index;            /* the index's file, if this is a packed release */
    const char *packed_index;     /* the same as one zstd frame; NULL in releases that lack it */
    struct json_t *carried;       /* what a release keeps as it is */
} haul__catalog;

/* `where` names the file in messages. Free the catalog after a failure too. */
bool haul__catalog_parse(const haul_allocator *allocator, const haul_bytes *text, const char *where,
                         haul__catalog *catalog, haul_error *error);
void haul__catalog_free(const haul_allocator *allocator, haul__catalog *catalog);

/* Where the alias leads, or NULL for its plain External. `preferences` ends with an empty text. */
const char *haul__catalog_target(const haul__catalog_name *alias, const char *preferences);
/* The same by name. A key of `variants` names a file, so it serves in any case and form; an alias must be exact. */
const char *haul__catalog_alias(const haul__catalog *catalog, const char *name, const char *preferences);
/* For a name that is nowhere as it is: appends each alias that is a variant of it, with its NUL. */
bool haul__catalog_alias_variants(const haul_allocator *allocator, const haul__catalog *catalog, const char *name,
                                  const char *preferences, haul__buffer *out);

/* Appends the catalog of a release that was packed from `catalog`, which may be zeroed. */
bool haul__catalog_write_release(const haul_allocator *allocator, const haul__catalog *catalog, const char *index,
                                 const char *packed_index, haul__buffer *out);

/* Copies a name or pattern as people type it, with "\" or "./". NULL if memory ran out; "" if it leads out. */
const char *haul__pattern_copy(const haul_allocator *allocator, haul__arena *arena, const char *text);
/* A plain name among them must be exact, since only the caller can tell whether a variant is the one that it means. */
bool haul__patterns_match(const haul__patterns *patterns, const char *name);

#endif
