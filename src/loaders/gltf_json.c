#include "loaders/gltf_json.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LARGEST_INTEGER 0x1p48

const char *const haul__gltf_keys[GLTF_KINDS] = {"scenes",  "nodes",       "meshes",    "materials", "textures",
                                                 "images",  "animations",  "skins",     "cameras",   "lights",
                                                 "buffers", "bufferViews", "accessors", "samplers"};

static void spell_path(const gltf_at *at, char *out, size_t capacity) {
    if (!at->parent)
        return;
    spell_path(at->parent, out, capacity);
    size_t used = strlen(out);
    if (at->key)
        snprintf(out + used, capacity - used, "%s%s%s", used ? "." : "", at->is_extension ? "extensions." : "",
                 at->key);
    else
        snprintf(out + used, capacity - used, "[%zu]", at->index);
}

bool haul__gltf_check(bool holds, const gltf_at *at, const char *key, const char *format, ...) {
    if (holds || !gltf_ok(at))
        return gltf_ok(at);
    char path[160] = "", cause[256];
    spell_path(key ? &(gltf_at){.parent = at, .key = key} : at, path, sizeof path);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    haul_loading_fail(at->reader->loading, "%s: %s", path, cause);
    at->reader->failed = true;
    return false;
}

void *haul__gltf_allocate(const gltf_at *at, size_t count, size_t size) {
    if (!haul__gltf_check(count <= SIZE_MAX / size, at, NULL, "is too large"))
        return NULL;
    void *block = haul_loading_alloc(at->reader->loading, count ? count * size : 1);
    at->reader->failed = !block;
    return block ? memset(block, 0, count * size) : NULL;
}

/* Some exporters write null for what they leave out. */
static const json_t *field(const gltf_at *at, const char *key) {
    const json_t *json = key ? json_object_get(at->json, key) : at->json;
    return json_is_null(json) ? NULL : json;
}

static const json_t *typed_field(const gltf_at *at, const char *key, json_type type, const char *description) {
    const json_t *json = field(at, key);
    if (!json || json_typeof(json) == type)
        return json;
    haul__gltf_check(false, at, key, "must be %s", description);
    return NULL;
}

gltf_at haul__gltf_object(const gltf_at *at, const char *key) {
    return (gltf_at){at->reader, at, typed_field(at, key, JSON_OBJECT, "an object"), .key = key};
}

gltf_at haul__gltf_needed_object(const gltf_at *at, const char *key) {
    gltf_at object = haul__gltf_object(at, key);
    haul__gltf_check(object.json != NULL, at, key, "is missing");
    return object;
}

gltf_at haul__gltf_extension(const gltf_at *at, const char *name) {
    gltf_at all = haul__gltf_object(at, "extensions");
    return (gltf_at){at->reader, at, haul__gltf_object(&all, name).json, name, .is_extension = true};
}

gltf_at haul__gltf_array(const gltf_at *at, const char *key) {
    return (gltf_at){at->reader, at, typed_field(at, key, JSON_ARRAY, "an array"), .key = key};
}

gltf_at haul__gltf_filled_array(const gltf_at *at, const char *key) {
    gltf_at array = haul__gltf_array(at, key);
    haul__gltf_check(json_array_size(array.json) > 0, at, key, "is missing or empty");
    return array;
}

gltf_at haul__gltf_element(const gltf_at *array, size_t index) {
    return (gltf_at){array->reader, array, json_array_get(array->json, index), .index = index};
}

void *haul__gltf_each(const gltf_at *array, size_t size, gltf_read *read) {
    size_t count = json_array_size(array->json);
    char *items = count ? haul__gltf_allocate(array, count, size) : NULL;
    for (size_t i = 0; items && i < count; i++) {
        gltf_at at = haul__gltf_element(array, i);
        if (!haul__gltf_check(json_is_object(at.json), &at, NULL, "must be an object"))
            break;
        read(&at, items + i * size);
    }
    return items;
}

uint64_t haul__gltf_integer(const gltf_at *at, const char *key, uint64_t fallback) {
    const json_t *json = field(at, key);
    if (!json && fallback != GLTF_NEED_INTEGER)
        return fallback;
    double value = json_number_value(json);
    if (json_is_number(json) && value >= 0 && value <= LARGEST_INTEGER && value == (double)(uint64_t)value)
        return (uint64_t)value;
    haul__gltf_check(false, at, key, json ? "must be a whole number from 0 to 2^48" : "is missing");
    return 0;
}

float haul__gltf_number(const gltf_at *at, const char *key, float fallback) {
    const json_t *json = field(at, key);
    if (!json && !isnan(fallback))
        return fallback;
    haul__gltf_check(json_is_number(json), at, key, json ? "must be a number" : "is missing");
    double value = json_number_value(json);
    return value > FLT_MAX ? FLT_MAX : value < -FLT_MAX ? -FLT_MAX : (float)value;
}

bool haul__gltf_flag(const gltf_at *at, const char *key) {
    const json_t *json = field(at, key);
    haul__gltf_check(!json || json_is_boolean(json), at, key, "must be true or false");
    return json_is_true(json);
}

const char *haul__gltf_text(const gltf_at *at, const char *key) {
    return json_string_value(typed_field(at, key, JSON_STRING, "a string"));
}

int haul__gltf_choice(const gltf_at *at, const char *key, const char *const *names, int fallback) {
    const char *text = haul__gltf_text(at, key);
    if (!text)
        return haul__gltf_check(fallback != GLTF_NEED_CHOICE, at, key, "is missing") ? fallback : 0;
    for (int i = 0; names[i]; i++)
        if (strcmp(text, names[i]) == 0)
            return i;
    char known[96] = "";
    for (size_t i = 0; names[i]; i++)
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "", names[i]);
    haul__gltf_check(false, at, key, "\"%.60s\" is none of %s", text, known);
    return 0;
}

bool haul__gltf_numbers(const gltf_at *at, const char *key, float *out, size_t count) {
    gltf_at array = haul__gltf_array(at, key);
    size_t found = json_array_size(array.json);
    if (!array.json || !haul__gltf_check(found == count, at, key, "has %zu numbers, and needs %zu", found, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        gltf_at element = haul__gltf_element(&array, i);
        out[i] = haul__gltf_number(&element, NULL, GLTF_NEED_NUMBER);
    }
    return true;
}

const float *haul__gltf_new_numbers(const gltf_at *at, const char *key, size_t count) {
    float *numbers = field(at, key) ? haul__gltf_allocate(at, count, sizeof *numbers) : NULL;
    return numbers && haul__gltf_numbers(at, key, numbers, count) ? numbers : NULL;
}

uint32_t haul__gltf_needed_index(const gltf_at *at, const char *key, gltf_kind kind) {
    unsigned long long index = haul__gltf_integer(at, key, GLTF_NEED_INTEGER);
    size_t count = at->reader->counts[kind];
    return haul__gltf_check(index < count, at, key, "%llu is out of range: \"%s\" has %zu", index,
                            haul__gltf_keys[kind], count)
               ? (uint32_t)index
               : HAUL_GLTF_NONE;
}

uint32_t haul__gltf_index(const gltf_at *at, const char *key, gltf_kind kind) {
    return field(at, key) ? haul__gltf_needed_index(at, key, kind) : HAUL_GLTF_NONE;
}

const uint32_t *haul__gltf_indices(const gltf_at *array, gltf_kind kind, size_t *count) {
    *count = json_array_size(array->json);
    uint32_t *indices = *count ? haul__gltf_allocate(array, *count, sizeof *indices) : NULL;
    for (size_t i = 0; indices && i < *count; i++) {
        gltf_at element = haul__gltf_element(array, i);
        indices[i] = haul__gltf_needed_index(&element, NULL, kind);
    }
    return indices;
}

haul_gltf_item haul__gltf_item(const gltf_at *at) {
    const char *name = haul__gltf_text(at, "name");
    return (haul_gltf_item){(uint32_t)at->index, name ? name : "", field(at, "extras"),
                            haul__gltf_object(at, "extensions").json};
}
