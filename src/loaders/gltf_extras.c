/* The parts of the JSON that a program reads for itself, as jansson's values. */
#include "loaders/gltf_document.h"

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

static json_t *make_copy(gltf_reader *reader, const gltf_value *root, size_t *cost) {
    if (!reader->levels)
        reader->levels = haul_loading_scratch(reader->loading, GLTF_DEEPEST * sizeof *reader->levels);
    json_t *json = reader->levels ? convert(root, reader->levels, cost) : NULL;
    if (!json && reader->levels)
        haul_loading_fail(reader->loading, "memory ran out for its JSON");
    return json;
}

const json_t *haul__gltf_export(gltf_reader *reader, const gltf_value *root) {
    if (!root || reader->failed)
        return NULL;
    size_t cost = 0;
    json_t *json = make_copy(reader, root, &cost);
    reader->failed = !json || !haul_loading_defer(reader->loading, release, json, cost);
    return reader->failed ? NULL : json;
}

static void release_whole(void *whole) {
    json_decref(atomic_load((gltf_whole *)whole));
}

bool haul__gltf_prepare_whole(haul_loading *loading, gltf_document *document) {
    if (!(document->whole = haul_loading_alloc(loading, sizeof *document->whole)))
        return false;
    atomic_init(document->whole, NULL);
    return haul_loading_defer(loading, release_whole, (void *)document->whole, 0);
}

const json_t *haul__gltf_export_whole(haul_loading *loading, const gltf_document *document) {
    json_t *earlier = atomic_load(document->whole);
    if (earlier)
        return earlier;
    size_t cost = 0;
    json_t *json = make_copy(&(gltf_reader){.loading = loading}, &document->json, &cost);
    /* A worker never waits, so two may be at it. */
    if (!json || atomic_compare_exchange_strong(document->whole, &earlier, json))
        return haul_loading_defer(loading, NULL, NULL, cost) ? json : NULL;
    json_decref(json);
    return earlier;
}

static const json_t *element_of(const json_t *object, const char *key, size_t index) {
    return json_array_get(json_object_get(object, key), index);
}

static const json_t *unless_null(const json_t *json) {
    return json_is_null(json) ? NULL : json;
}

bool haul__gltf_complete_item(haul_loading *loading, gltf_kind kind, uint32_t index, uint32_t primitive,
                              haul_gltf_item *item) {
    const gltf_document *document = loading->input;
    const json_t *whole = atomic_load(document->whole);
    if (!whole) {
        const gltf_value *json = &document->arrays[kind]->items[index];
        json = primitive == HAUL_GLTF_NONE ? json : &gltf_find(json, "primitives")->items[primitive];
        return haul__gltf_add_extras(&(gltf_at){&(gltf_reader){.loading = loading}, .json = json}, item);
    }
    const json_t *json = element_of(whole, haul__gltf_keys[kind], index);
    json = primitive == HAUL_GLTF_NONE ? json : element_of(json, "primitives", primitive);
    item->extras = unless_null(json_object_get(json, "extras"));
    item->extensions = unless_null(json_object_get(json, "extensions"));
    return true;
}
