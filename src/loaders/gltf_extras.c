/* The parts of the JSON that a program reads for itself, as jansson's values. */
#include "loaders/gltf_json.h"

#include <jansson.h>

/* jansson does not say what it takes, so the memory budget gets an estimate. */
enum { BYTES_PER_VALUE = 100 };

/* An array or object that is being filled. */
struct gltf_level {
    const gltf_value *next, *end;
    json_t *json;
};

static json_t *new_value(const gltf_value *value, size_t *cost) {
    *cost += BYTES_PER_VALUE + value->key_size + (value->type == GLTF_STRING ? value->size : 0);
    switch ((gltf_type)value->type) {
    case GLTF_INTEGER:
        return json_integer(value->integer);
    case GLTF_REAL:
        return json_real(value->real);
    case GLTF_STRING:
        return json_stringn_nocheck(value->text, value->size);
    case GLTF_ARRAY:
        return json_array();
    case GLTF_OBJECT:
        return json_object();
    default:
        return value->type == GLTF_NULL ? json_null() : json_boolean(value->type == GLTF_TRUE);
    }
}

static json_t *convert(const gltf_value *root, struct gltf_level *levels, size_t *cost) {
    size_t depth = 0;
    json_t *top = new_value(root, cost), *made = top;
    for (const gltf_value *value = root; made;) {
        if (value->type >= GLTF_ARRAY && value->size)
            levels[depth++] = (struct gltf_level){value->items, value->items + value->size, made};
        while (depth && levels[depth - 1].next == levels[depth - 1].end)
            depth--;
        if (!depth)
            return top;
        json_t *owner = levels[depth - 1].json;
        value = levels[depth - 1].next++;
        made = new_value(value, cost);
        if (json_is_array(owner) ? json_array_append_new(owner, made)
                                 : json_object_setn_new_nocheck(owner, value->key, value->key_size, made))
            break;
    }
    json_decref(top);
    return NULL;
}

static void release(void *json) {
    json_decref(json);
}

const json_t *haul__gltf_export(gltf_reader *reader, const gltf_value *root) {
    if (!root || reader->failed)
        return NULL;
    if (!reader->levels)
        reader->levels = haul_loading_scratch(reader->loading, GLTF_DEEPEST * sizeof *reader->levels);
    size_t cost = 0;
    json_t *json = reader->levels ? convert(root, reader->levels, &cost) : NULL;
    if (!json && reader->levels)
        haul_loading_fail(reader->loading, "memory ran out for its JSON");
    reader->failed = !json || !haul_loading_defer(reader->loading, release, json, cost);
    return reader->failed ? NULL : json;
}
