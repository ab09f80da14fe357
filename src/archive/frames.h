/* zstd frames. What does not compress goes into frames that we write ourselves (RFC 8878, raw and run-length blocks),
 * so that a reader can use those bytes where they lie, while stock zstd still decodes the whole. */
#ifndef HAUL_ARCHIVE_FRAMES_H
#define HAUL_ARCHIVE_FRAMES_H

#include "base/memory.h"

#define ZSTD_STATIC_LINKING_ONLY /* for contexts that use the host's allocator */
#include <zstd.h>

enum { HAUL__FRAME_HEADER = 10, HAUL__BLOCK_HEADER = 3, HAUL__LARGEST_BLOCK = 128 * 1024 };

static inline ZSTD_customMem haul__zstd_memory(const haul_allocator *allocator) {
    return (ZSTD_customMem){haul__alloc_unsized, haul__free_unsized, (void *)allocator};
}

bool haul__starts_zstd(const uint8_t *data, size_t size);
/* Whether this starts as a stored frame whose first block is one tar header. Needs HAUL__FRAME_HEADER +
 * HAUL__BLOCK_HEADER. */
bool haul__starts_stored_header(const uint8_t *data);

/* Appends stored frames to `out`. Set the first two fields and zero the rest. */
typedef struct haul__stored_frame {
    const haul_allocator *allocator;
    haul__buffer *out;
    bool is_open, failed;
    size_t start, last_block, content_size;
} haul__stored_frame;

/* As it is, in as few blocks as possible. */
void haul__stored_add(haul__stored_frame *frame, const void *data, size_t size);
void haul__stored_add_zeros(haul__stored_frame *frame, size_t count);
/* Tar headers, with their runs of zeros squeezed. */
void haul__stored_add_header(haul__stored_frame *frame, const uint8_t *header, size_t size);

#define HAUL__LARGEST_IN_PLACE (HAUL__LARGEST_BLOCK - 16)
/* A header and then `data` in one piece, at a multiple of 16 in `out`, which is returned. */
size_t haul__stored_add_in_place(haul__stored_frame *frame, const uint8_t *header, size_t header_size, const void *data,
                                 size_t size);

/* Ends the frame, if one is open. False if memory ran out at any point. */
bool haul__stored_close(haul__stored_frame *frame);

/* Brings `out` to a multiple of 16 with a skippable frame. */
bool haul__frames_align(const haul_allocator *allocator, haul__buffer *out);

#endif
