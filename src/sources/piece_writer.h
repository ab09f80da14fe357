/* Puts the pieces among a run of bytes into the cache, as those bytes pass. One thread at a time. Zero takes nothing.
 */
#ifndef HAUL_SOURCES_PIECE_WRITER_H
#define HAUL_SOURCES_PIECE_WRITER_H

#include "sources/pieces.h"

typedef struct haul__piece_writer {
    haul__pieces *pieces;
    haul__buffer plan; /* of haul__entry, by offset */
    size_t next, end;  /* the first piece that is not whole, and the first that belongs in a later segment */
    haul__segment file;
    haul__known_segment *segment;
    haul__buffer gathered;
} haul__piece_writer;

/* Pieces are planned in order of their offsets, before their bytes come. False if memory ran out. */
bool haul__piece_writer_plan(haul__piece_writer *writer, haul__pieces *pieces, const haul__entry *piece);
/* Without the lock. After a failure it takes nothing more. */
bool haul__piece_writer_take(haul__piece_writer *writer, uint64_t position, const uint8_t *data, size_t size,
                             haul_error *error);

static inline bool haul__piece_writer_is_done(const haul__piece_writer *writer) {
    return writer->next == HAUL__COUNT(writer->plan, haul__entry);
}

void haul__piece_writer_close(haul__piece_writer *writer);

#endif
