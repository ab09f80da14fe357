/* From an entry to its verified bytes. */
#ifndef HAUL_ARCHIVE_EXTRACT_H
#define HAUL_ARCHIVE_EXTRACT_H

#include "archive/index.h"

/* What decoding needs, kept from one entry to the next. One thread at a time. Zero is ready. */
typedef struct haul__decoder {
    struct ZSTD_DCtx_s *context;
    struct libdeflate_decompressor *inflater;
    haul__buffer input;
} haul__decoder;

void haul__decoder_free(const haul_allocator *allocator, haul__decoder *decoder);

typedef struct haul__extraction {
    const haul_allocator *allocator;
    const haul__medium *medium;
    haul__index *index;     /* unless the entry is unhashed */
    haul__decoder *decoder; /* if it is compressed */
    haul_bytes frame;       /* its shared frame: given if the caller has it, and otherwise left here for the caller */
    haul_bytes room;        /* of the entry's size, if the caller has some */
} haul__extraction;

static inline bool haul__entry_shares_frame(const haul__entry *entry) {
    return (entry->flags & HAUL__ENTRY_FRAMED) && entry->size <= HAUL__CHUNK && entry->inner;
}

/* It reads no more than the entry's extent, and nothing for an entry that is empty. */
bool haul__extract(haul__extraction *extraction, const haul__entry *entry, haul_bytes *bytes, haul_error *error);

/* Within archive/ */

bool haul__decoder_zstd(const haul_allocator *allocator, haul__decoder *decoder);
/* A part of the archive in one piece: in place, or in the decoder until the next call. */
const uint8_t *haul__extraction_input(haul__extraction *extraction, uint64_t offset, uint64_t size, haul_error *error);
/* Returns the result's bytes, to be filled. */
uint8_t *haul__extraction_room(haul__extraction *extraction, uint64_t size, haul_bytes *bytes, haul_error *error);
/* Lends a part of the archive as the result if it can, and otherwise gives room in `*out`. */
bool haul__extraction_lend(haul__extraction *extraction, uint64_t offset, uint64_t size, haul_bytes *bytes,
                           uint8_t **out, haul_error *error);

#endif
