/* Buffers and their views: embedded, in data URIs, or in files of their own. */
#include "loaders/gltf_document.h"

#include <string.h>

/* Sparse, zero-filled and compressed data may grow to a floor plus a multiple of the bytes that are really there. */
#define EXPANSION_FLOOR (UINT64_C(64) << 20)
#define EXPANSION_FACTOR 256
#define EXPANSION_CEILING (UINT64_C(2) << 30)

enum { LONGEST_STRIDE = 256 };

static bool is_data_uri(const gltf_value *uri) {
    for (size_t i = 0; i < 4; i++)
        if (i == uri->size || (uri->text[i] | 0x20) != "data"[i])
            return false;
    return uri->size > 4 && uri->text[4] == ':';
}

gltf_uri haul__gltf_uri(const gltf_at *at) {
    const gltf_value *uri = haul__gltf_string(at, "uri");
    if (uri && is_data_uri(uri))
        return (gltf_uri){.embedded = {(const uint8_t *)uri->text, uri->size}};
    const char *file = haul__gltf_text(at, "uri");
    haul__gltf_check(!file || (*file && *file != '#' && *file != '?'), at, "uri", "names no file");
    return (gltf_uri){.file = file};
}

static bool decode_base64(const uint8_t *text, size_t length, uint8_t *out, size_t *size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t values[256];
    memset(values, 0xFF, sizeof values);
    for (uint8_t i = 0; i < 64; i++)
        values[(uint8_t)digits[i]] = i;
    while (length && text[length - 1] == '=')
        length--;
    unsigned seen = 0;
    for (size_t at = 0; at < length; at += 4, out += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 4; i++) {
            unsigned value = i < length ? values[text[i]] : 0;
            seen |= value;
            group = group << 6 | value;
        }
        out[0] = (uint8_t)(group >> 16);
        out[1] = (uint8_t)(group >> 8);
        out[2] = (uint8_t)group;
    }
    *size = length / 4 * 3 + length % 4 * 3 / 4;
    return seen < 64 && length % 4 != 1;
}

bool haul__gltf_decode_data_uri(haul_loading *loading, gltf_span uri, gltf_kind kind, size_t index, gltf_span *out) {
    static const char marker[] = ";base64,";
    size_t start = sizeof marker - 1;
    while (start <= uri.size && memcmp(uri.data + start - (sizeof marker - 1), marker, sizeof marker - 1) != 0)
        start++;
    if (start <= uri.size) {
        const uint8_t *text = uri.data + start;
        size_t length = uri.size - start;
        uint8_t *data = haul_loading_alloc(loading, length / 4 * 3 + 3);
        out->data = data;
        if (!data || decode_base64(text, length, data, &out->size))
            return data != NULL;
    }
    return haul_loading_fail(loading, "%s[%zu].uri: the data is not base64", haul__gltf_keys[kind], index);
}

void haul__gltf_read_buffer(const gltf_at *at, void *out) {
    gltf_buffer *buffer = out;
    buffer->uri = haul__gltf_uri(at);
    buffer->length = haul__gltf_integer(at, "byteLength", GLTF_NEED_INTEGER);
}

void haul__gltf_place_view(const gltf_at *at, uint64_t length, gltf_view *view) {
    uint32_t index = haul__gltf_needed_index(at, "buffer", GLTF_BUFFER);
    view->offset = haul__gltf_integer(at, "byteOffset", 0);
    if (!gltf_ok(at))
        return;
    gltf_buffer *buffer = &at->reader->document->buffers[index];
    buffer->is_used = true;
    view->buffer = buffer;
    unsigned long long end = view->offset + length;
    haul__gltf_check(end <= buffer->length, at, NULL, "ends at byte %llu, but buffers[%u] has %llu", end, index,
                     (unsigned long long)buffer->length);
}

void haul__gltf_read_view(const gltf_at *at, void *out) {
    gltf_view *view = out;
    view->length = haul__gltf_integer(at, "byteLength", GLTF_NEED_INTEGER);
    view->stride = haul__gltf_integer(at, "byteStride", 0);
    haul__gltf_check(view->length > 0, at, "byteLength", "must be at least 1");
    haul__gltf_check(view->stride <= LONGEST_STRIDE, at, "byteStride", "must be at most %d", LONGEST_STRIDE);
    if (!haul__gltf_read_compression(at, view))
        haul__gltf_place_view(at, view->length, view);
}

static void release_bytes(void *bytes) {
    haul_bytes_release(bytes);
}

static bool is_external(const gltf_buffer *buffer) {
    return buffer->is_used && buffer->uri.file;
}

static bool bind_buffer(haul_loading *loading, const gltf_document *document, size_t index) {
    gltf_buffer *buffer = &document->buffers[index];
    gltf_span found = document->binary;
    if (is_external(buffer)) {
        const haul_bytes *bytes = haul_loading_need(loading, buffer->uri.file, &haul_type_bytes);
        if (!bytes)
            return false;
        buffer->external = haul_bytes_retain(bytes);
        found = (gltf_span){bytes->data, bytes->size};
        if (!haul_loading_defer(loading, release_bytes, &buffer->external, found.size))
            return false;
    } else if (buffer->uri.embedded.data) {
        if (!haul__gltf_decode_data_uri(loading, buffer->uri.embedded, GLTF_BUFFER, index, &found))
            return false;
    } else if (index > 0 || !found.data) {
        return haul_loading_fail(loading, "buffers[%zu]: has no uri, and no GLB chunk holds it", index);
    }
    if (found.size < buffer->length)
        return haul_loading_fail(loading, "buffers[%zu].byteLength: is %llu, but its data has only %zu bytes", index,
                                 (unsigned long long)buffer->length, found.size);
    buffer->data = found.data;
    return true;
}

static bool check_expansion(haul_loading *loading, const gltf_document *document) {
    uint64_t limit = EXPANSION_FLOOR;
    for (size_t i = 0; i < document->counts[GLTF_BUFFER] && limit < EXPANSION_CEILING; i++)
        if (document->buffers[i].is_used)
            limit += EXPANSION_FACTOR * document->buffers[i].length;
    limit = limit < EXPANSION_CEILING ? limit : EXPANSION_CEILING;
    return document->expanded <= limit ||
           haul_loading_fail(loading,
                             "its sparse, zero-filled and compressed data would take %llu MiB, and the limit for a "
                             "model of its size is %llu MiB",
                             (unsigned long long)(document->expanded >> 20), (unsigned long long)(limit >> 20));
}

bool haul__gltf_fetch_buffers(haul_loading *loading, gltf_document *document) {
    bool all_here = true;
    for (size_t i = 0; i < document->counts[GLTF_BUFFER]; i++)
        if (is_external(&document->buffers[i]))
            all_here = haul_loading_need(loading, document->buffers[i].uri.file, &haul_type_bytes) && all_here;
    if (!all_here)
        return false;
    for (size_t i = 0; i < document->counts[GLTF_BUFFER]; i++)
        if (document->buffers[i].is_used && !bind_buffer(loading, document, i))
            return false;
    if (!check_expansion(loading, document))
        return false;
    for (size_t i = 0; i < document->counts[GLTF_VIEW]; i++)
        if (document->views[i].compression && !haul__gltf_reserve(loading, &document->views[i]))
            return false;
    return true;
}

void haul__gltf_count_expansion(gltf_document *document, uint64_t size) {
    document->expanded = size < UINT64_MAX - document->expanded ? document->expanded + size : UINT64_MAX;
}

const uint8_t *haul__gltf_view_data(haul_loading *loading, const gltf_view *view) {
    return view->compression ? haul__gltf_decompress(loading, view) : view->buffer->data + view->offset;
}
