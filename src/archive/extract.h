/* From an entry to its verified bytes. */
#ifndef HAUL_ARCHIVE_EXTRACT_H
#define HAUL_ARCHIVE_EXTRACT_H

#include "archive/index.h"

/* What decoding needs, kept from one entry to the next. One thread at a time. Zero is ready. */
typedef struct haul__decoder {
    struct ZSTD_DCtx_s *context;
    haul__buffer input;
} haul__decoder;

void haul__decoder_free(const haul_allocator *allocator, haul__decoder *decoder);

typedef struct haul__extraction {
    const haul_allocator *allocator;
    const haul__medium *medium;
    haul__index *index;     /* unless the entry is unhashed */
    haul__decoder *decoder; /* if it is framed */
    haul_bytes frame;       /* its shared frame: given if the caller has it, and otherwise left here for the caller */
    haul_bytes room;        /* for a framed entry, if the caller has some */
} haul__extraction;

static inline bool haul__entry_shares_frame(const haul__entry *entry) {
    return (entry->flags & HAUL__ENTRY_FRAMED) && entry->size <= HAUL__CHUNK && entry->inner;
}

bool haul__extract(haul__extraction *extraction, const haul__entry *entry, haul_bytes *bytes, haul_error *error);

#endif
