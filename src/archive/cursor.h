/* Reads an entry that has no haul index a window at a time, in bounded memory. One thread at a time.
 * Ask what it needs, give it a medium that holds that, and repeat until a window holds the byte that you want. */
#ifndef HAUL_ARCHIVE_CURSOR_H
#define HAUL_ARCHIVE_CURSOR_H

#include "archive/index.h"
#include "archive/unpacker.h"

typedef struct haul__range {
    uint64_t offset, size;
} haul__range;

typedef struct haul__cursor {
    const haul_allocator *allocator;
    haul__entry entry;
    uint64_t data_offset; /* in a zip; 0 until the local header is read */
    uint64_t passed;      /* so many of the entry's first bytes have gone into `crc` */
    uint32_t crc;

    /* For a compressed entry. */
    haul__unpacker unpacker;
    uint64_t taken; /* of its data, into `input` */
    haul__buffer input;
    size_t input_used;
    bool may_have_output;
} haul__cursor;

/* Allocates nothing, and fails for an entry that cannot be read. A sparse entry's members must outlive the cursor. */
bool haul__cursor_open(haul__cursor *cursor, const haul_allocator *allocator, const haul__entry *entry,
                       haul_error *error);
/* Also for a cursor that is zero, or failed to open. */
void haul__cursor_close(haul__cursor *cursor);

/* The part of the archive that the next step towards the entry's byte `position` reads: at most HAUL__CHUNK bytes, and
 * maybe none. Going back in a compressed entry starts it again. */
haul__range haul__cursor_needs(const haul__cursor *cursor, uint64_t position);

/* Takes that step. `window` is owned by the caller: at most HAUL__CHUNK of the entry's bytes, from `*start`. It may be
 * empty, or end before `position`. Once all of a zip entry's bytes have passed in order, its last window comes only if
 * the CRC is right. After a failure the cursor can be used again. */
bool haul__cursor_advance(haul__cursor *cursor, const haul__medium *medium, uint64_t position, haul_bytes *window,
                          uint64_t *start, haul_error *error);

#endif
