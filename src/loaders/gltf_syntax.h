/* A strict JSON reader (RFC 8259) for the glTF loader alone.
 *
 * A large model has tens of megabytes of JSON, and jansson needs as long for it as other loaders need for the whole
 * model, even when its allocations are free. The faster C readers in Debian (yajl, cJSON, jsmn) accept text that is
 * not JSON. This one builds a compact tree that points into the text.
 *
 * Any value must be able to become jansson's, so the limits are jansson's: no \u0000, no half of a surrogate pair, no
 * number beyond a double, and GLTF_DEEPEST levels. A repeated key keeps its first place and its last value. */
#ifndef HAUL_LOADERS_GLTF_SYNTAX_H
#define HAUL_LOADERS_GLTF_SYNTAX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { GLTF_DEEPEST = 2048 };

typedef enum gltf_type {
    GLTF_NULL,
    GLTF_FALSE,
    GLTF_TRUE,
    GLTF_INTEGER, /* digits alone, that fit in 64 bits */
    GLTF_REAL,
    GLTF_STRING,
    GLTF_ARRAY,
    GLTF_OBJECT
} gltf_type;

/* Keys and strings are decoded, and have no NUL at their end. */
typedef struct gltf_value {
    const char *key; /* in an object */
    union {
        int64_t integer;
        double real;
        const char *text;
        const struct gltf_value *items;
    };
    uint32_t size; /* of `text` or `items` */
    unsigned type : 3, key_size : 29;
} gltf_value;

/* Both return blocks that are aligned to 16, or NULL. The caller frees them. */
typedef struct gltf_memory {
    void *(*for_tree)(void *user, size_t size);
    void *(*for_work)(void *user, size_t size); /* needed only while reading */
    void *user;
} gltf_memory;

typedef struct gltf_mistake {
    const char *cause;   /* NULL if memory ran out */
    size_t line, column; /* from 1, in characters */
} gltf_mistake;

bool haul__gltf_parse(const char *text, size_t size, const gltf_memory *memory, gltf_value *root,
                      gltf_mistake *mistake);

/* In the rest, `value` may be NULL. */

static inline bool gltf_is(const gltf_value *value, gltf_type type) {
    return value && value->type == (unsigned)type;
}

static inline bool gltf_spells(const gltf_value *value, const char *text) {
    return gltf_is(value, GLTF_STRING) && value->size == strlen(text) && memcmp(value->text, text, value->size) == 0;
}

static inline const gltf_value *gltf_find(const gltf_value *value, const char *key) {
    size_t size = strlen(key), count = gltf_is(value, GLTF_OBJECT) ? value->size : 0;
    for (size_t i = 0; i < count; i++)
        if (value->items[i].key_size == size && memcmp(value->items[i].key, key, size) == 0)
            return &value->items[i];
    return NULL;
}

#endif
