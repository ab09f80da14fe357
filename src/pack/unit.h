/* A unit is about a megabyte of a bundle that one thread can encode alone: several whole files, or some chunks of a
 * large one. Its bytes do not depend on where it ends up, or on who encodes it. */
#ifndef HAUL_PACK_UNIT_H
#define HAUL_PACK_UNIT_H

#include "pack/job.h"

typedef struct haul__unit {
    haul__planned *bundle;
    size_t first, count;             /* of its files */
    size_t first_chunk, chunk_count; /* if it is part of a large one */
    uint64_t input_size;
} haul__unit;

/* One thread's. Zero is ready. */
typedef struct haul__encoder {
    struct ZSTD_CCtx_s *context;
    haul__buffer input, header, shared, sharing, fates;
} haul__encoder;

/* Reads its files into the encoder, and sets the hashes of its entries or chunks. */
bool haul__unit_read(const haul__pack *pack, haul__encoder *encoder, const haul__unit *unit, haul_error *error);
/* After that, replaces `out` with a multiple of 16 bytes. Offsets in the unit's entries and chunks count from its
 * start. */
bool haul__unit_encode(const haul__pack *pack, haul__encoder *encoder, const haul__unit *unit, haul__buffer *out,
                       haul_error *error);
void haul__encoder_free(const haul__pack *pack, haul__encoder *encoder);

#endif
