/* Accessors: their ranges are checked in `load`, and their data is found or filled in for each Fragment. */
#include "loaders/gltf_document.h"

#include <string.h>

static haul_gltf_component read_component(const gltf_at *at) {
    unsigned long long code = haul__gltf_integer(at, "componentType", GLTF_NEED_INTEGER);
    bool is_known = code >= HAUL_GLTF_INT8 && code <= HAUL_GLTF_FLOAT && code != HAUL_GLTF_UINT16 + 1;
    return haul__gltf_check(is_known, at, "componentType", "%llu is not one of glTF's", code)
               ? (haul_gltf_component)code
               : HAUL_GLTF_UINT8;
}

static size_t read_count(const gltf_at *at, uint32_t most) {
    uint64_t count = haul__gltf_integer(at, "count", GLTF_NEED_INTEGER);
    return haul__gltf_check(count >= 1 && count <= most, at, "count", "must be from 1 to %u", most) ? (size_t)count : 1;
}

static gltf_range read_range(const gltf_at *at, bool is_needed) {
    uint32_t view = (is_needed ? haul__gltf_needed_index : haul__gltf_index)(at, "bufferView", GLTF_VIEW);
    return (gltf_range){view == HAUL_GLTF_NONE ? NULL : &at->reader->document->views[view],
                        haul__gltf_integer(at, "byteOffset", 0)};
}

static void check_range(const gltf_at *at, gltf_range range, uint64_t count, size_t stride, size_t element_size) {
    unsigned long long end = range.offset + (count - 1) * stride + element_size;
    if (range.view)
        haul__gltf_check(end <= range.view->length, at, NULL, "ends at byte %llu, but bufferViews[%td] has %llu", end,
                         range.view - at->reader->document->views, (unsigned long long)range.view->length);
}

static void read_sparse(const gltf_at *at, gltf_accessor *accessor) {
    size_t count = accessor->sparse.count = read_count(at, (uint32_t)accessor->value.count);
    gltf_at indices = haul__gltf_needed_object(at, "indices"), values = haul__gltf_needed_object(at, "values");
    accessor->sparse.component = read_component(&indices);
    haul__gltf_check(haul__gltf_is_unsigned(accessor->sparse.component), &indices, "componentType", "must be unsigned");
    size_t index_size = haul__gltf_component_size(accessor->sparse.component);
    accessor->sparse.indices = read_range(&indices, true);
    check_range(&indices, accessor->sparse.indices, count, index_size, index_size);
    accessor->sparse.values = read_range(&values, true);
    check_range(&values, accessor->sparse.values, count, accessor->element_size, accessor->element_size);
}

/* Buffers start on a multiple of 16, except for a .glb's own. */
static bool is_aligned(const gltf_accessor *accessor, const gltf_document *document) {
    const gltf_view *view = accessor->range.view;
    uint64_t start = accessor->range.offset;
    if (!view->compression)
        start += view->offset + (gltf_has_uri(view->buffer->uri) ? 0 : (uintptr_t)document->binary.data);
    return (start | accessor->value.stride) % haul__gltf_component_size(accessor->value.component) == 0;
}

void haul__gltf_read_accessor(const gltf_at *at, void *out) {
    static const char *const types[] = {"SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4", NULL};
    static const uint8_t rows[] = {1, 2, 3, 4, 2, 3, 4}, columns[] = {1, 1, 1, 1, 2, 3, 4};
    gltf_accessor *accessor = out;
    haul_gltf_accessor *value = &accessor->value;
    int type = haul__gltf_choice(at, "type", types, GLTF_NEED_CHOICE);
    value->rows = rows[type];
    value->columns = columns[type];
    value->component = read_component(at);
    value->count = read_count(at, UINT32_MAX);
    value->normalized = haul__gltf_flag(at, "normalized");
    haul__gltf_check(!value->normalized || value->component < HAUL_GLTF_UINT32, at, "normalized",
                     "is only for 8-bit and 16-bit components");
    value->min = haul__gltf_new_numbers(at, "min", (size_t)value->rows * value->columns);
    value->max = haul__gltf_new_numbers(at, "max", (size_t)value->rows * value->columns);

    accessor->index = at->index;
    accessor->element_size = haul__gltf_column_size(value) * value->columns;
    accessor->range = read_range(at, false);
    const gltf_view *view = accessor->range.view;
    value->stride = view && view->stride ? (size_t)view->stride : accessor->element_size;
    haul__gltf_check(value->stride >= accessor->element_size, at, NULL,
                     "its elements take %zu bytes, but its view's byteStride is %zu", accessor->element_size,
                     value->stride);
    check_range(at, accessor->range, value->count, value->stride, accessor->element_size);
    gltf_at sparse = haul__gltf_object(at, "sparse");
    if (sparse.json)
        read_sparse(&sparse, accessor);
    accessor->needs_copy = !view || sparse.json || !is_aligned(accessor, at->reader->document);
}

void haul__gltf_count_use(gltf_document *document, const gltf_accessor *accessor) {
    if (accessor->needs_copy)
        haul__gltf_count_expansion(document, (uint64_t)accessor->value.count * accessor->element_size);
}

gltf_accessor *haul__gltf_use_accessor(const gltf_at *at, const char *key) {
    uint32_t index = haul__gltf_needed_index(at, key, GLTF_ACCESSOR);
    if (index == HAUL_GLTF_NONE)
        return NULL;
    gltf_accessor *accessor = &at->reader->document->accessors[index];
    haul__gltf_count_use(at->reader->document, accessor);
    return accessor;
}

static const uint8_t *range_data(haul_loading *loading, gltf_range range) {
    const uint8_t *data = haul__gltf_view_data(loading, range.view);
    return data ? data + range.offset : NULL;
}

static bool apply_sparse(haul_loading *loading, const gltf_accessor *accessor, uint8_t *elements) {
    const uint8_t *indices = range_data(loading, accessor->sparse.indices);
    const uint8_t *values = indices ? range_data(loading, accessor->sparse.values) : NULL;
    if (!values)
        return false;
    size_t size = accessor->element_size, index_size = haul__gltf_component_size(accessor->sparse.component);
    for (size_t i = 0; i < accessor->sparse.count; i++) {
        size_t index = haul__gltf_unsigned_at(indices + i * index_size, accessor->sparse.component);
        if (index >= accessor->value.count)
            return haul_loading_fail(loading, "accessors[%zu].sparse.indices: %zu is out of range: the count is %zu",
                                     accessor->index, index, accessor->value.count);
        memcpy(elements + index * size, values + i * size, size);
    }
    return true;
}

bool haul__gltf_make_accessor(haul_loading *loading, const gltf_accessor *accessor, haul_gltf_accessor *out) {
    *out = accessor->value;
    if (accessor->range.view) {
        out->data = range_data(loading, accessor->range);
        if (!out->data || !accessor->needs_copy)
            return out->data != NULL;
    }
    size_t size = accessor->element_size;
    uint8_t *elements = haul_loading_alloc(loading, out->count * size);
    if (!elements)
        return false;
    if (out->data)
        for (size_t i = 0; i < out->count; i++)
            memcpy(elements + i * size, out->data + i * out->stride, size);
    else
        memset(elements, 0, out->count * size);
    out->data = elements;
    out->stride = size;
    return !accessor->sparse.count || apply_sparse(loading, accessor, elements);
}

uint64_t haul__gltf_bound(gltf_accessor *accessor, const haul_gltf_accessor *data) {
    if (!atomic_load(&accessor->bound))
        atomic_store(&accessor->bound, (uint64_t)haul__gltf_largest(data) + 1);
    return atomic_load(&accessor->bound);
}
