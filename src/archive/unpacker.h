/* Decompresses a stream a piece at a time. */
#ifndef HAUL_ARCHIVE_UNPACKER_H
#define HAUL_ARCHIVE_UNPACKER_H

#include "base/memory.h"

typedef enum haul__codec { HAUL__CODEC_DEFLATE, HAUL__CODEC_GZIP, HAUL__CODEC_ZSTD } haul__codec;

/* Zero is closed. */
typedef struct haul__unpacker {
    const haul_allocator *allocator;
    struct ZSTD_DCtx_s *zstd;
    struct z_stream_s *zlib;
    const char *fault; /* the library's words for what was corrupt */
} haul__unpacker;

/* The input and the room that are left. */
typedef struct haul__flow {
    const uint8_t *in;
    size_t in_size;
    uint8_t *out;
    size_t out_size;
} haul__flow;

typedef enum haul__unpack_result {
    HAUL__UNPACK_GOES_ON,
    HAUL__UNPACK_ENDED, /* a frame or member, and another may follow */
    HAUL__UNPACK_CORRUPT,
    HAUL__UNPACK_NO_MEMORY
} haul__unpack_result;

static inline void haul__flow_advance(haul__flow *flow, size_t taken, size_t made) {
    *flow = (haul__flow){flow->in + taken, flow->in_size - taken, flow->out + made, flow->out_size - made};
}

static inline bool haul__unpacker_is_open(const haul__unpacker *unpacker) {
    return unpacker->zstd || unpacker->zlib;
}

bool haul__unpacker_open(haul__unpacker *unpacker, const haul_allocator *allocator, haul__codec codec,
                         haul_error *error);
/* If it fills the room, it may have more to give without further input. */
haul__unpack_result haul__unpacker_run(haul__unpacker *unpacker, haul__flow *flow);
void haul__unpacker_close(haul__unpacker *unpacker);

#endif
