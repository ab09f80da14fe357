/* EXT_meshopt_compression. Many primitives share a view, so it is decoded once, by the first Fragment to want it. */
#include "loaders/gltf_document.h"

#ifdef HAUL_WITH_MESHOPT
#include <meshoptimizer.h>
#endif

enum { MODE_ATTRIBUTES, MODE_TRIANGLES, MODE_INDICES };
enum { FILTER_NONE, FILTER_OCTAHEDRAL, FILTER_QUATERNION, FILTER_EXPONENTIAL };
enum { UNTOUCHED, CLAIMED, DECODED };

struct gltf_compression {
    size_t view_index;
    uint64_t length, count, stride;
    int mode, filter;
    uint8_t *decoded; /* reserved by `load`, and not touched until it is wanted */
    atomic_int state;
};

#ifdef HAUL_WITH_MESHOPT

static bool can_decode(const gltf_at *at) {
    (void)at;
    return true;
}

static bool decode(const gltf_compression *how, const uint8_t *input, uint8_t *out) {
    static int (*const decoders[])(void *, size_t, size_t, const unsigned char *, size_t) = {
        meshopt_decodeVertexBuffer, meshopt_decodeIndexBuffer, meshopt_decodeIndexSequence};
    static void (*const filters[])(void *, size_t, size_t) = {NULL, meshopt_decodeFilterOct, meshopt_decodeFilterQuat,
                                                              meshopt_decodeFilterExp};
    if (decoders[how->mode](out, (size_t)how->count, (size_t)how->stride, input, (size_t)how->length) != 0)
        return false;
    if (filters[how->filter])
        filters[how->filter](out, (size_t)how->count, (size_t)how->stride);
    return true;
}

#else

static bool can_decode(const gltf_at *at) {
    uint32_t index = haul__gltf_needed_index(at, "buffer", GLTF_BUFFER);
    const gltf_document *document = at->reader->document;
    if (gltf_ok(at))
        haul__gltf_check(gltf_has_uri(document->buffers[index].uri) || (index == 0 && document->binary.data), at, NULL,
                         "needs EXT_meshopt_compression; build haul with -DHAUL_WITH_MESHOPT=ON");
    return false;
}

static bool decode(const gltf_compression *how, const uint8_t *input, uint8_t *out) {
    (void)how, (void)input, (void)out;
    return false;
}

#endif

/* The library asserts these. */
static bool stride_suits(const gltf_compression *how) {
    if (how->mode != MODE_ATTRIBUTES)
        return how->filter == FILTER_NONE && (how->stride == 2 || how->stride == 4);
    if (how->filter == FILTER_OCTAHEDRAL)
        return how->stride == 4 || how->stride == 8;
    if (how->filter == FILTER_QUATERNION)
        return how->stride == 8;
    return how->stride > 0 && how->stride <= 256 && how->stride % 4 == 0;
}

bool haul__gltf_read_compression(const gltf_at *at, gltf_view *view) {
    static const char *const modes[] = {"ATTRIBUTES", "TRIANGLES", "INDICES", NULL};
    static const char *const filters[] = {"NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", NULL};
    gltf_at extension = haul__gltf_extension(at, "EXT_meshopt_compression");
    gltf_compression *how = extension.json && can_decode(at) ? haul__gltf_allocate(at, 1, sizeof *how) : NULL;
    if (!how)
        return false;
    how->view_index = at->index;
    how->length = haul__gltf_integer(&extension, "byteLength", GLTF_NEED_INTEGER);
    how->count = haul__gltf_integer(&extension, "count", GLTF_NEED_INTEGER);
    how->stride = haul__gltf_integer(&extension, "byteStride", GLTF_NEED_INTEGER);
    how->mode = haul__gltf_choice(&extension, "mode", modes, GLTF_NEED_CHOICE);
    how->filter = haul__gltf_choice(&extension, "filter", filters, FILTER_NONE);
    haul__gltf_check(stride_suits(how), &extension, "byteStride", "does not suit mode %s with filter %s",
                     modes[how->mode], filters[how->filter]);
    haul__gltf_check(how->mode != MODE_TRIANGLES || how->count % 3 == 0, &extension, "count",
                     "must be a multiple of 3");
    haul__gltf_check(how->count * how->stride == view->length, &extension, "count",
                     "times byteStride must be the view's byteLength");
    haul__gltf_place_view(&extension, how->length, view);
    haul__gltf_count_expansion(at->reader->document, view->length);
    view->compression = how;
    return true;
}

bool haul__gltf_reserve(haul_loading *loading, const gltf_view *view) {
    view->compression->decoded = haul_loading_alloc(loading, (size_t)view->length);
    return view->compression->decoded != NULL;
}

const uint8_t *haul__gltf_decompress(haul_loading *loading, const gltf_view *view) {
    gltf_compression *how = view->compression;
    int state = UNTOUCHED;
    bool is_first = atomic_compare_exchange_strong(&how->state, &state, CLAIMED);
    if (state == DECODED)
        return how->decoded;
    /* A worker never waits: while another is at it, this one decodes a copy of its own. */
    uint8_t *out = is_first ? how->decoded : haul_loading_alloc(loading, (size_t)view->length);
    if (!out)
        return NULL;
    bool decoded = decode(how, view->buffer->data + view->offset, out);
    if (is_first)
        atomic_store(&how->state, decoded ? DECODED : UNTOUCHED);
    return decoded ? out
                   : haul_loading_fail(loading, "bufferViews[%zu]: its EXT_meshopt_compression data is corrupt",
                                       how->view_index);
}
