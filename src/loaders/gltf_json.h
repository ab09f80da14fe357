/* Reads typed fields from a glTF's JSON. The first mistake is reported with its path and ends the load; later calls
 * return harmless values, so a caller checks only before it follows an index. */
#ifndef HAUL_LOADERS_GLTF_JSON_H
#define HAUL_LOADERS_GLTF_JSON_H

#include "loaders/gltf_syntax.h"

#include <haul/gltf.h>

#include <math.h>

/* The arrays that an index can point into. Those before GLTF_FRAGMENT_KINDS are Fragments. */
typedef enum gltf_kind {
    GLTF_SCENE,
    GLTF_NODE,
    GLTF_MESH,
    GLTF_MATERIAL,
    GLTF_TEXTURE,
    GLTF_IMAGE,
    GLTF_ANIMATION,
    GLTF_SKIN,
    GLTF_CAMERA,
    GLTF_LIGHT,
    GLTF_FRAGMENT_KINDS,
    GLTF_BUFFER = GLTF_FRAGMENT_KINDS,
    GLTF_VIEW,
    GLTF_ACCESSOR,
    GLTF_SAMPLER,
    GLTF_KINDS
} gltf_kind;

extern const char *const haul__gltf_keys[GLTF_KINDS];

typedef struct gltf_reader {
    haul_loading *loading;
    struct gltf_document *document;
    const size_t *counts;      /* of each kind */
    struct gltf_level *levels; /* for haul__gltf_export */
    bool failed;
} gltf_reader;

/* A place in the JSON. It borrows its parent, to spell the path. */
typedef struct gltf_at {
    gltf_reader *reader;
    const struct gltf_at *parent;
    const gltf_value *json; /* NULL if it is absent */
    const char *key;        /* NULL in an array */
    size_t index;
    bool is_extension;
} gltf_at;

/* Fallbacks that make a field's absence an error. */
#define GLTF_NEED_INTEGER UINT64_MAX
#define GLTF_NEED_NUMBER NAN
#define GLTF_NEED_CHOICE (-1)

static inline bool gltf_ok(const gltf_at *at) {
    return !at->reader->failed;
}

/* Of an array or an object. */
static inline size_t gltf_count(const gltf_at *at) {
    return at->json ? at->json->size : 0;
}

/* Wherever a `key` is taken, NULL means `at` itself. */

/* Fails the load, as printf would, unless `holds`. Returns whether all is well so far. */
bool haul__gltf_check(bool holds, const gltf_at *at, const char *key, const char *format, ...);

/* Zeroed. NULL if the load has failed. */
void *haul__gltf_allocate(const gltf_at *at, size_t count, size_t size);

gltf_at haul__gltf_object(const gltf_at *at, const char *key);
gltf_at haul__gltf_needed_object(const gltf_at *at, const char *key);
gltf_at haul__gltf_extension(const gltf_at *at, const char *name);
gltf_at haul__gltf_array(const gltf_at *at, const char *key);
gltf_at haul__gltf_filled_array(const gltf_at *at, const char *key);
gltf_at haul__gltf_element(const gltf_at *array, size_t index);
/* Its `key` lives as long as the document. */
gltf_at haul__gltf_member(const gltf_at *object, size_t index);

/* Returns an array of `size` bytes for each object in `array`, zeroed and then filled in by `read`. */
typedef void gltf_read(const gltf_at *at, void *out);
void *haul__gltf_each(const gltf_at *array, size_t size, gltf_read *read);

/* At most 2^48, so that a sum of a few, each times a stride, cannot overflow. */
uint64_t haul__gltf_integer(const gltf_at *at, const char *key, uint64_t fallback);
float haul__gltf_number(const gltf_at *at, const char *key, float fallback);
bool haul__gltf_flag(const gltf_at *at, const char *key);
const gltf_value *haul__gltf_string(const gltf_at *at, const char *key);
const char *haul__gltf_text(const gltf_at *at, const char *key);

/* The position of the text among `names`, which end with NULL. */
int haul__gltf_choice(const gltf_at *at, const char *key, const char *const *names, int fallback);

/* Exactly `count` numbers. The first leaves `out` alone, and both return false or NULL, if they are absent. */
bool haul__gltf_numbers(const gltf_at *at, const char *key, float *out, size_t count);
const float *haul__gltf_new_numbers(const gltf_at *at, const char *key, size_t count);

/* An index that is in range, or else HAUL_GLTF_NONE. */
uint32_t haul__gltf_index(const gltf_at *at, const char *key, gltf_kind kind);
uint32_t haul__gltf_needed_index(const gltf_at *at, const char *key, gltf_kind kind);
const uint32_t *haul__gltf_indices(const gltf_at *array, gltf_kind kind, size_t *count);

/* jansson's values are costly, so an item that a Fragment is made from is read bare, and gets them only then. */
haul_gltf_item haul__gltf_bare_item(const gltf_at *at);
bool haul__gltf_add_extras(const gltf_at *at, haul_gltf_item *item);
haul_gltf_item haul__gltf_item(const gltf_at *at);

/* gltf_extras.c. A copy for the program, which lives as long as the value that is being loaded. NULL for NULL. */
const struct json_t *haul__gltf_export(gltf_reader *reader, const gltf_value *root);

#endif
