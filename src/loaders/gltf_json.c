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
static const gltf_value *field(const gltf_at *at, const char *key) {
    const gltf_value *json = key ? gltf_find(at->json, key) : at->json;
    return gltf_is(json, GLTF_NULL) ? NULL : json;
}

static const gltf_value *typed_field(const gltf_at *at, const char *key, gltf_type type, const char *description) {
    const gltf_value *json = field(at, key);
    if (!json || gltf_is(json, type))
        return json;
    haul__gltf_check(false, at, key, "must be %s", description);
    return NULL;
}

gltf_at haul__gltf_object(const gltf_at *at, const char *key) {
    gltf_at object = key ? (gltf_at){at->reader, at, .key = key} : *at;
    object.json = typed_field(at, key, GLTF_OBJECT, "an object");
    return object;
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
    return (gltf_at){at->reader, at, typed_field(at, key, GLTF_ARRAY, "an array"), .key = key};
}

gltf_at haul__gltf_filled_array(const gltf_at *at, const char *key) {
    gltf_at array = haul__gltf_array(at, key);
    haul__gltf_check(gltf_count(&array) > 0, at, key, "is missing or empty");
    return array;
}

gltf_at haul__gltf_element(const gltf_at *array, size_t index) {
    return (gltf_at){array->reader, array, &array->json->items[index], .index = index};
}

static const char *copy_text(const gltf_at *at, const char *text, size_t size) {
    char *copy = haul__gltf_allocate(at, size + 1, 1);
    return copy ? memcpy(copy, text, size) : "";
}

gltf_at haul__gltf_member(const gltf_at *object, size_t index) {
    const gltf_value *member = &object->json->items[index];
    return (gltf_at){object->reader, object, member, .key = copy_text(object, member->key, member->key_size)};
}

void *haul__gltf_each(const gltf_at *array, size_t size, gltf_read *read) {
    size_t count = gltf_count(array);
    char *items = count ? haul__gltf_allocate(array, count, size) : NULL;
    for (size_t i = 0; items && i < count; i++) {
        gltf_at at = haul__gltf_element(array, i);
        if (!haul__gltf_check(gltf_is(at.json, GLTF_OBJECT), &at, NULL, "must be an object"))
            break;
        read(&at, items + i * size);
    }
    return items;
}

static bool is_number(const gltf_value *json) {
    return gltf_is(json, GLTF_INTEGER) || gltf_is(json, GLTF_REAL);
}

static double number_of(const gltf_value *json) {
    return gltf_is(json, GLTF_INTEGER) ? (double)json->integer : gltf_is(json, GLTF_REAL) ? json->real : 0;
}

uint64_t haul__gltf_integer(const gltf_at *at, const char *key, uint64_t fallback) {
    const gltf_value *json = field(at, key);
    if (!json && fallback != GLTF_NEED_INTEGER)
        return fallback;
    double value = number_of(json);
    if (is_number(json) && value >= 0 && value <= LARGEST_INTEGER && value == (double)(uint64_t)value)
        return (uint64_t)value;
    haul__gltf_check(false, at, key, json ? "must be a whole number from 0 to 2^48" : "is missing");
    return 0;
}

float haul__gltf_number(const gltf_at *at, const char *key, float fallback) {
    const gltf_value *json = field(at, key);
    if (!json && !isnan(fallback))
        return fallback;
    haul__gltf_check(is_number(json), at, key, json ? "must be a number" : "is missing");
    double value = number_of(json);
    return value > FLT_MAX ? FLT_MAX : value < -FLT_MAX ? -FLT_MAX : (float)value;
}

bool haul__gltf_flag(const gltf_at *at, const char *key) {
    const gltf_value *json = field(at, key);
    haul__gltf_check(!json || json->type == GLTF_TRUE || json->type == GLTF_FALSE, at, key, "must be true or false");
    return gltf_is(json, GLTF_TRUE);
}

const gltf_value *haul__gltf_string(const gltf_at *at, const char *key) {
    return typed_field(at, key, GLTF_STRING, "a string");
}

const char *haul__gltf_text(const gltf_at *at, const char *key) {
    const gltf_value *string = haul__gltf_string(at, key);
    return string ? copy_text(at, string->text, string->size) : NULL;
}

int haul__gltf_choice(const gltf_at *at, const char *key, const char *const *names, int fallback) {
    const gltf_value *string = haul__gltf_string(at, key);
    if (!string)
        return haul__gltf_check(fallback != GLTF_NEED_CHOICE, at, key, "is missing") ? fallback : 0;
    for (int i = 0; names[i]; i++)
        if (gltf_spells(string, names[i]))
            return i;
    char known[96] = "";
    for (size_t i = 0; names[i]; i++)
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "", names[i]);
    haul__gltf_check(false, at, key, "\"%.60s\" is none of %s", haul__gltf_text(at, key), known);
    return 0;
}

bool haul__gltf_numbers(const gltf_at *at, const char *key, float *out, size_t count) {
    gltf_at array = haul__gltf_array(at, key);
    size_t found = gltf_count(&array);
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
    *count = gltf_count(array);
    uint32_t *indices = *count ? haul__gltf_allocate(array, *count, sizeof *indices) : NULL;
    for (size_t i = 0; indices && i < *count; i++) {
        gltf_at element = haul__gltf_element(array, i);
        indices[i] = haul__gltf_needed_index(&element, NULL, kind);
    }
    return indices;
}

haul_gltf_item haul__gltf_bare_item(const gltf_at *at) {
    const char *name = haul__gltf_text(at, "name");
    haul__gltf_object(at, "extensions");
    return (haul_gltf_item){(uint32_t)at->index, .name = name ? name : ""};
}

bool haul__gltf_add_extras(const gltf_at *at, haul_gltf_item *item) {
    item->extras = haul__gltf_export(at->reader, field(at, "extras"));
    item->extensions = haul__gltf_export(at->reader, field(at, "extensions"));
    return gltf_ok(at);
}

haul_gltf_item haul__gltf_item(const gltf_at *at) {
    haul_gltf_item item = haul__gltf_bare_item(at);
    haul__gltf_add_extras(at, &item);
    return item;
}
