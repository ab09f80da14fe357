/* Keeps what downloads bring: any parts of an archive, in blocks within the store's budget. What could be had again
 * only by going through the whole archive goes to a temporary file past that budget. */
#ifndef HAUL_SOURCES_SPOOL_H
#define HAUL_SOURCES_SPOOL_H

#include "archive/cursor.h"
#include "base/bytes.h"
#include "platform/files.h"
#include "sources/sources.h"

/* Just under 2 MiB, so that with its owner a block is one huge page; and a multiple of 512, to keep entries aligned. */
#define HAUL__SPOOL_BLOCK ((size_t)2 * 1024 * 1024 - 512)
/* What a full block is asked for as. */
#define HAUL__SPOOL_PAGE (HAUL__SPOOL_BLOCK + 512 - HAUL__BYTES_OVERHEAD)

/* Set `sources` and zero the rest. */
typedef struct haul__spool {
    haul__sources *sources;
    haul__buffer blocks; /* of haul__spool_block *, in order */
    uint64_t in_memory;
    uint64_t allowance; /* past this it spills, whatever the budget; or 0 */
    bool is_precious;   /* nothing of it is evicted */
    haul__os_file spill;
    bool has_spill, cannot_spill;
} haul__spool;

bool haul__spool_holds(const haul__spool *spool, uint64_t start, uint64_t end);
/* Where the first block past `position` starts, or UINT64_MAX. */
uint64_t haul__spool_next_held(const haul__spool *spool, uint64_t position);
/* Evicts the blocks that lie wholly within these bounds. */
void haul__spool_drop(haul__spool *spool, uint64_t start, uint64_t end);
void haul__spool_trim(haul__sources *sources);
void haul__spool_clear(haul__spool *spool);

/* Writing */

typedef struct haul__spool_room {
    struct haul__spool_block *block; /* NULL if the bytes are there already */
    uint64_t position;
    size_t size;
} haul__spool_room;

/* Finds the place of up to `size` bytes from `position` on. `end` is where the writer expects to stop.
 * HAUL_ERROR_CANCELLED means that another writer is at that very place. */
bool haul__spool_reserve(haul__spool *spool, uint64_t position, size_t size, uint64_t end, bool may_spill,
                         haul__spool_room *room, haul_error *error);
/* Without the lock. False if the temporary file refused them. */
bool haul__spool_fill(const haul__spool *spool, const haul__spool_room *room, const uint8_t *data);
void haul__spool_commit(haul__spool *spool, const haul__spool_room *room, bool is_filled);

/* Reading */

typedef struct haul__span_part {
    uint64_t offset;
    haul_bytes bytes; /* only a size, if it is spilled */
} haul__span_part;

/* References to the bytes from `start` to `end`, which grows towards `goal` as they arrive. They cannot be evicted,
 * and can be read without the lock. Set the four and zero the rest. */
typedef struct haul__span {
    haul__spool *spool;
    uint64_t start, end, goal;
    haul__span_part first;
    haul__buffer others;
    bool may_lend;
} haul__span;

static inline haul__span haul__span_of(haul__spool *spool, uint64_t start, uint64_t goal) {
    return (haul__span){.spool = spool, .start = start, .end = start, .goal = goal};
}

/* Takes what is there. False if memory ran out. */
bool haul__span_extend(haul__span *span);
/* `span` must stay where it is. */
haul__medium haul__span_medium(const haul__span *span);
void haul__span_release(haul__span *span);

/* For small reads with the lock held. One that fails for want of bytes leaves them in `missing`. */
typedef struct haul__spool_reader {
    haul__spool *spool;
    haul__range missing;
} haul__spool_reader;

haul__medium haul__spool_medium(haul__spool_reader *reader, uint64_t size);

/* Between spool.c and span.c */

typedef struct haul__spool_block {
    haul__link link; /* among the store's, unless it is spilled */
    haul__spool *spool;
    uint64_t start, filled;
    size_t reserved;  /* past `filled`, by a writer without the lock */
    haul_bytes bytes; /* its room, aligned as the offsets are; zeroed if it is spilled */
    bool may_lend;
} haul__spool_block;

/* The block that holds this byte, or NULL. */
haul__spool_block *haul__spool_block_at(const haul__spool *spool, uint64_t position);

#endif
