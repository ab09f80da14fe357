#include "sources/piece_table.h"

#include "base/little_endian.h"

static uint32_t *slot_at(const haul__piece_table *table, haul__hash hash, size_t probes) {
    return &table->slots[((size_t)haul__get64(hash.bytes) + probes) & (table->slot_count - 1)];
}

static void place(const haul__piece_table *table, size_t row) {
    size_t probes = 0;
    while (*slot_at(table, haul__piece_at(table, row)->hash, probes))
        probes++;
    *slot_at(table, haul__piece_at(table, row)->hash, probes) = (uint32_t)row + 1;
}

bool haul__piece_table_add(const haul_allocator *allocator, haul__piece_table *table, const haul__entry *piece) {
    size_t count = haul__piece_count(table);
    if (2 * (count + 1) > table->slot_count) {
        size_t slot_count = HAUL__MAX(2 * table->slot_count, 256);
        uint32_t *slots = count < UINT32_MAX / 4 ? haul__alloc_zeroed(allocator, slot_count, sizeof *slots) : NULL;
        if (!slots)
            return false;
        haul__free(allocator, table->slots, table->slot_count * sizeof *slots);
        table->slots = slots;
        table->slot_count = slot_count;
        for (size_t row = 0; row < count; row++)
            place(table, row);
    }
    if (!haul__buffer_append(allocator, &table->rows, piece, sizeof *piece))
        return false;
    place(table, count);
    return true;
}

haul__entry *haul__piece_table_next(const haul__piece_table *table, haul__hash hash, size_t *probes) {
    for (uint32_t found; table->slots && (found = *slot_at(table, hash, (*probes)++));)
        if (haul__hash_equal(haul__piece_at(table, found - 1)->hash, hash))
            return haul__piece_at(table, found - 1);
    return NULL;
}

void haul__piece_table_free(const haul_allocator *allocator, haul__piece_table *table) {
    haul__buffer_free(allocator, &table->rows);
    haul__free(allocator, table->slots, table->slot_count * sizeof *table->slots);
    *table = (haul__piece_table){0};
}
