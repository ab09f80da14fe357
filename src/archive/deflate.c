#include "archive/deflate.h"

#include <libdeflate.h>
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WRAPPER = 16 };

bool haul__deflate_require(const char *format, haul_error *error) {
    (void)format, (void)error;
    return true;
}

uint32_t haul__crc32(uint32_t so_far, const void *data, size_t size) {
    return size ? libdeflate_crc32(so_far, data, size) : so_far;
}

haul__inflater *haul__inflater_create(void) {
    return libdeflate_alloc_decompressor();
}

void haul__inflater_free(haul__inflater *inflater) {
    libdeflate_free_decompressor(inflater);
}

bool haul__inflate(haul__inflater *inflater, const uint8_t *packed, size_t packed_size, uint8_t *out, size_t size) {
    return libdeflate_deflate_decompress(inflater, packed, packed_size, out, size, NULL) == LIBDEFLATE_SUCCESS;
}

static void *allocate(void *allocator, uInt count, uInt size) {
    return haul__alloc_unsized(allocator, (size_t)count * size);
}

bool haul__zlib_open(haul__unpacker *unpacker, bool is_gzip) {
    z_stream *stream = unpacker->zlib = haul__alloc(unpacker->allocator, sizeof *stream);
    if (!stream)
        return false;
    *stream = (z_stream){.zalloc = allocate, .zfree = haul__free_unsized, .opaque = (void *)unpacker->allocator};
    return inflateInit2(stream, is_gzip ? MAX_WBITS + GZIP_WRAPPER : -MAX_WBITS) == Z_OK;
}

haul__unpack_result haul__zlib_run(haul__unpacker *unpacker, haul__flow *flow) {
    z_stream *stream = unpacker->zlib;
    stream->next_in = flow->in;
    stream->avail_in = (uInt)HAUL__MIN(flow->in_size, UINT_MAX);
    stream->next_out = flow->out;
    stream->avail_out = (uInt)HAUL__MIN(flow->out_size, UINT_MAX);
    int status = inflate(stream, Z_NO_FLUSH);
    haul__flow_advance(flow, (size_t)(stream->next_in - flow->in), (size_t)(stream->next_out - flow->out));
    if (status == Z_OK || status == Z_BUF_ERROR)
        return HAUL__UNPACK_GOES_ON;
    if (status == Z_STREAM_END && inflateReset(stream) == Z_OK)
        return HAUL__UNPACK_ENDED;
    unpacker->fault = stream->msg ? stream->msg : zError(status);
    return status == Z_MEM_ERROR ? HAUL__UNPACK_NO_MEMORY : HAUL__UNPACK_CORRUPT;
}

void haul__zlib_close(haul__unpacker *unpacker) {
    inflateEnd(unpacker->zlib);
    haul__free(unpacker->allocator, unpacker->zlib, sizeof(z_stream));
}
