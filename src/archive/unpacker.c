#include "archive/unpacker.h"

#include "archive/deflate.h"
#include "archive/frames.h"
#include "base/error.h"

#include <zstd_errors.h>

bool haul__unpacker_open(haul__unpacker *unpacker, const haul_allocator *allocator, haul__codec codec,
                         haul_error *error) {
    *unpacker = (haul__unpacker){.allocator = allocator};
    if (codec == HAUL__CODEC_ZSTD)
        unpacker->zstd = ZSTD_createDCtx_advanced(haul__zstd_memory(allocator));
    else if (!haul__deflate_require("gzip", error))
        return false;
    else if (!haul__zlib_open(unpacker, codec == HAUL__CODEC_GZIP))
        haul__unpacker_close(unpacker);
    return haul__unpacker_is_open(unpacker) || haul__fail_memory(error);
}

haul__unpack_result haul__unpacker_run(haul__unpacker *unpacker, haul__flow *flow) {
    if (unpacker->zlib)
        return haul__zlib_run(unpacker, flow);
    ZSTD_inBuffer input = {flow->in, flow->in_size, 0};
    ZSTD_outBuffer output = {flow->out, flow->out_size, 0};
    size_t left = ZSTD_decompressStream(unpacker->zstd, &output, &input);
    if (ZSTD_isError(left)) {
        unpacker->fault = ZSTD_getErrorName(left);
        return ZSTD_getErrorCode(left) == ZSTD_error_memory_allocation ? HAUL__UNPACK_NO_MEMORY : HAUL__UNPACK_CORRUPT;
    }
    haul__flow_advance(flow, input.pos, output.pos);
    return left ? HAUL__UNPACK_GOES_ON : HAUL__UNPACK_ENDED;
}

void haul__unpacker_close(haul__unpacker *unpacker) {
    ZSTD_freeDCtx(unpacker->zstd);
    if (unpacker->zlib)
        haul__zlib_close(unpacker);
    *unpacker = (haul__unpacker){0};
}
