#include "archive/index_unicode.h"

#include "base/error.h"
#include "base/letters.h"
#include "base/map.h"
#include "base/names.h"

typedef struct numbered {
    haul__map_node node;
    uint32_t number;
} numbered;

typedef struct haul__index_unicode {
    haul__arena arena;
    haul__map entries; /* of numbered, by haul__hash_name */
} unicode_table;

void haul__index_unicode_free(const haul_allocator *allocator, unicode_table *table) {
    if (!table)
        return;
    haul__map_free(allocator, &table->entries);
    haul__arena_free(allocator, &table->arena);
    haul__free(allocator, table, sizeof *table);
}

static bool fill(const haul__index_reader *reader, unicode_table *table) {
    const haul__index *index = reader->index;
    for (uint32_t number = 0; number < index->sections[HAUL__SECTION_ENTRIES].count; number++) {
        char name[HAUL__NAME_MAX];
        haul__entry entry;
        if (!haul__index_entry(reader, number, &entry, name))
            return false;
        if (entry.flags & HAUL__ENTRY_REPEATS || haul__is_ascii(name))
            continue;
        numbered *added = haul__arena_take(index->allocator, &table->arena, sizeof *added);
        if (!added ||
            !haul__map_insert(index->allocator, &table->entries, &added->node, haul__hash_name(name, strlen(name))))
            return haul__fail_memory(reader->error);
        added->number = number;
    }
    return true;
}

/* Threads that miss at the same moment each make one, and the first to finish is kept. */
static const unicode_table *table_of(const haul__index_reader *reader) {
    haul__index *index = reader->index;
    unicode_table *kept = atomic_load_explicit(&index->unicode, memory_order_acquire);
    if (kept)
        return kept;
    unicode_table *made = haul__alloc_zeroed(index->allocator, 1, sizeof *made);
    if (!made)
        return (void)haul__fail_memory(reader->error), NULL;
    if (fill(reader, made) && atomic_compare_exchange_strong(&index->unicode, &kept, made))
        return made;
    haul__index_unicode_free(index->allocator, made);
    return kept;
}

bool haul__index_offer_variant(const haul__index_reader *reader, uint32_t number, const char *name, haul__buffer *out) {
    char other[HAUL__NAME_MAX];
    haul__entry entry;
    if (!haul__index_entry(reader, number, &entry, other))
        return false;
    return !haul__is_variant(other, name) ||
           haul__buffer_append(reader->index->allocator, out, other, strlen(other) + 1) ||
           haul__fail_memory(reader->error);
}

bool haul__index_unicode_variants(const haul__index_reader *reader, const char *name, haul__buffer *out) {
    const unicode_table *table = table_of(reader);
    if (!table)
        return false;
    for (const haul__map_node *node = haul__map_find(&table->entries, haul__hash_name(name, strlen(name))); node;
         node = haul__map_find_next(node))
        if (!haul__index_offer_variant(reader, ((const numbered *)node)->number, name, out))
            return false;
    return true;
}
