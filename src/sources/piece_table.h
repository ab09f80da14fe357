/* Pieces by their hash. A piece is an entry of up to one chunk, or one chunk of a larger entry. Zero is empty. */
#ifndef HAUL_SOURCES_PIECE_TABLE_H
#define HAUL_SOURCES_PIECE_TABLE_H

#include "archive/index.h"

typedef struct haul__piece_table {
    haul__buffer rows; /* of haul__entry, in the order that they were added */
    uint32_t *slots;   /* row numbers plus one */
    size_t slot_count;
} haul__piece_table;

static inline size_t haul__piece_count(const haul__piece_table *table) {
    return HAUL__COUNT(table->rows, haul__entry);
}

/* It moves when a piece is added. */
static inline haul__entry *haul__piece_at(const haul__piece_table *table, size_t row) {
    return &HAUL__ITEMS(table->rows, haul__entry)[row];
}

bool haul__piece_table_add(const haul_allocator *allocator, haul__piece_table *table, const haul__entry *piece);
/* Each piece with this hash, and then NULL. `*probes` starts at 0. */
haul__entry *haul__piece_table_next(const haul__piece_table *table, haul__hash hash, size_t *probes);
void haul__piece_table_free(const haul_allocator *allocator, haul__piece_table *table);

#endif
