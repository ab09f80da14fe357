/* A release's pieces in the order that they lie in its bundles, which its index does not give. The cache needs it. */
#ifndef HAUL_SOURCES_LAYOUT_H
#define HAUL_SOURCES_LAYOUT_H

#include "sources/piece_writer.h"

typedef struct haul__placed {
    uint64_t offset;
    uint32_t bundle, number;
} haul__placed;

/* Without the lock, before anyone else sees the edition. It checks every page of the index. */
bool haul__layout_build(const haul_allocator *allocator, haul__edition *edition, haul_error *error);

/* Goes through pieces of an edition that has its layout. It does not need the lock. */
typedef struct haul__piece_walk {
    haul__edition *edition;
    size_t next; /* in the layout */
    uint32_t number;
    haul__entry entry;
    uint64_t at;
} haul__piece_walk;

bool haul__piece_walk_next(haul__piece_walk *walk, haul__entry *piece);

/* For bundles that have haul__bundle_pieces. */

uint64_t haul__layout_start_of_piece(const haul__bundle *bundle, uint64_t position);
/* How far past `start` it is worth downloading, up to `limit`, given what the cache has. */
uint64_t haul__layout_end_of_lack(const haul__bundle *bundle, uint64_t start, uint64_t limit);
/* Plans the pieces of this range that the cache lacks. */
void haul__layout_plan_writer(const haul__bundle *bundle, uint64_t start, uint64_t end, haul__piece_writer *writer);

#endif
