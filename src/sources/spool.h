/* Keeps what downloads bring, in blocks, within the store's budget. */
#ifndef HAUL_SOURCES_SPOOL_H
#define HAUL_SOURCES_SPOOL_H

#include "sources/contents.h"

/* Just under 2 MiB, so that with its owner a block is one huge page; and a multiple of 512, to keep entries aligned. */
#define HAUL__SPOOL_BLOCK ((size_t)2 * 1024 * 1024 - 512)

/* References to the blocks that hold one entry, so that it can be read without the lock. */
typedef struct haul__span {
    haul_bytes one, *many;
    size_t count;
    uint64_t start, end;
    bool may_lend;
} haul__span;

/* The first byte from `start` to `end` that is not there, or `end`. */
uint64_t haul__spool_first_missing(const haul__contents *contents, uint64_t start, uint64_t end);
bool haul__spool_holds(const haul__contents *contents, uint64_t start, uint64_t end);

/* All of it must be there. False if memory ran out. */
bool haul__span_take(haul__span *span, haul__contents *contents, uint64_t start, uint64_t end);
haul__medium haul__span_medium(const haul__span *span);
void haul__span_release(const haul_allocator *allocator, haul__span *span);

/* Where the bytes from `position` on go. */
typedef struct haul__spool_room {
    haul_bytes block; /* a reference, since the copy happens without the lock */
    uint8_t *data;    /* NULL if they are there already */
    size_t size;
    bool is_crowded; /* making room cost bytes that were read ahead */
} haul__spool_room;

/* `total` is the expected size, or HAUL_SIZE_UNKNOWN. False if memory ran out. */
bool haul__spool_reserve(haul__contents *contents, uint64_t position, uint64_t total, haul__spool_room *room);
/* Counts `size` bytes of the room as filled, and lets go of it. */
void haul__spool_commit(haul__contents *contents, uint64_t position, size_t size, haul__spool_room *room);

/* Room for a decoded entry, cut from a block of its own kind, or zeroed bytes if that is not worth it or not in the
 * budget. When many arrive at once, this spares the page faults that would cost more than decoding them. */
haul_bytes haul__spool_result(haul__sources *sources, uint64_t size);
/* Frees those blocks once no result is left in them, or with `all` leaves them to their results. */
void haul__spool_drop_results(haul__sources *sources, bool all);

void haul__spool_trim(haul__sources *sources);
void haul__spool_clear(haul__contents *contents);

#endif
