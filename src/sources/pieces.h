/* What the cache holds of one origin's releases, by content: whichever bundle a piece came in, any release can use it.
 * Pieces lie in segments, still compressed. A segment lists its pieces first, so it is good for as far as it was
 * written. docs/formats.md describes it. */
#ifndef HAUL_SOURCES_PIECES_H
#define HAUL_SOURCES_PIECES_H

#include "cache/cache.h"
#include "sources/bundle.h"
#include "sources/piece_table.h"

/* Further flags of a row, whose `bundle` is its segment's number. */
enum { HAUL__PIECE_DAMAGED = 256, HAUL__PIECE_VERIFIED = 512 };

typedef struct haul__known_segment {
    haul__map_node node;
    haul__hash id;
    uint32_t number;
    uint32_t generation; /* of two copies, the later one is used */
    uint64_t size;       /* so far; 0 once it is gone */
    uint64_t whole_size;
    bool is_being_written; /* by this store */
    uint64_t seen_in;
    haul__bundle *bundle; /* through which it is read; made on first use */
} haul__known_segment;

typedef struct haul__pieces {
    haul__source *source;
    haul__origin origin;
    haul__port port; /* opens segments as a Protocol opens archives */
    haul__piece_table table;
    haul__buffer segments; /* of haul__known_segment * */
    haul__map by_id;
    uint32_t generation;
    uint64_t refreshes;
} haul__pieces;

static inline haul__pieces *haul__bundle_pieces(const haul__bundle *bundle) {
    return HAUL__HAS_FILES && bundle->release && bundle->release->has_layout && !bundle->is_plain
               ? bundle->source->pieces
               : NULL;
}

static inline haul__known_segment *haul__segment_of(const haul__pieces *pieces, const haul__entry *row) {
    return HAUL__ITEMS(pieces->segments, haul__known_segment *)[row->bundle];
}

/* Makes `source->pieces` if need be, and looks at what is on disk now. It drops the lock. False if memory ran out. */
bool haul__pieces_refresh(haul__source *source);
void haul__pieces_free(haul__pieces *pieces);

/* The copy to use, or NULL. It moves when the lock is dropped. */
haul__entry *haul__pieces_find(const haul__pieces *pieces, haul__hash hash);

static inline bool haul__pieces_has(const haul__pieces *pieces, haul__hash hash) {
    return haul__pieces_find(pieces, hash) != NULL;
}

/* Whether it has every piece of an entry of this bundle. */
bool haul__pieces_has_entry(const haul__bundle *bundle, const haul__entry *entry);

/* What must come before that copy, which may be NULL, can be read; or `turn`, if that comes later. */
static inline haul__turn haul__pieces_await(const haul__pieces *pieces, const haul__entry *row, haul__turn turn) {
    haul__turn own = HAUL__CAN_WAIT || !row
                         ? 0
                         : haul__segment_await(pieces->source->sources->ports.cache, &pieces->origin,
                                               haul__segment_of(pieces, row)->id, row->offset, row->extent);
    return HAUL__MAX(own, turn);
}

/* As haul__contents_extract. False with no error: no copy is sound, and none is found any more. */
bool haul__pieces_read(haul__pieces *pieces, const haul__entry *piece, const haul_bytes *room, haul_bytes *bytes,
                       haul_error *error);

/* For the writer. */

enum { HAUL__SEGMENT_HEADER = 20, HAUL__SEGMENT_ROW = 36, HAUL__SEGMENT_CHECK = 8 };

static inline size_t haul__segment_table_size(size_t count) {
    return HAUL__SEGMENT_HEADER + count * HAUL__SEGMENT_ROW + HAUL__SEGMENT_CHECK;
}

/* Without the lock. `out` holds the table's size. */
void haul__segment_table_write(uint8_t *out, const haul__entry *rows, size_t count, uint32_t generation);
/* Takes note of a segment and its table, unless it is known. NULL if memory ran out. */
haul__known_segment *haul__pieces_add_segment(haul__pieces *pieces, haul__hash id, const uint8_t *table);

#endif
