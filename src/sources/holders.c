#include "sources/holders.h"

#include "base/hash.h"

typedef struct haul__holder_slot {
    uint32_t key, number; /* number 0 is a free slot */
} slot;

uint32_t haul__holders_key(const char *name, size_t length, bool is_folder) {
    uint32_t hash = (uint32_t)haul__hash_name(name, length);
    return is_folder ? ~hash : hash;
}

static slot *slot_at(const haul__holders *holders, size_t position) {
    return &holders->slots[position & (holders->capacity - 1)];
}

static void place(haul__holders *holders, slot added) {
    size_t at = added.key;
    for (; slot_at(holders, at)->number; at++)
        if (slot_at(holders, at)->key == added.key && slot_at(holders, at)->number == added.number)
            return;
    *slot_at(holders, at) = added;
    holders->count++;
}

bool haul__holders_add(const haul_allocator *allocator, haul__holders *holders, uint32_t key, uint32_t number) {
    if (2 * (holders->count + 1) > holders->capacity) {
        haul__holders grown = {.capacity = HAUL__MAX(2 * holders->capacity, 256)};
        if (!(grown.slots = haul__alloc_zeroed(allocator, grown.capacity, sizeof(slot))))
            return false;
        for (size_t i = 0; i < holders->capacity; i++)
            if (holders->slots[i].number)
                place(&grown, holders->slots[i]);
        haul__holders_free(allocator, holders);
        *holders = grown;
    }
    place(holders, (slot){key, number});
    return true;
}

uint32_t haul__holders_next(const haul__holders *holders, uint32_t key, size_t *probes) {
    for (const slot *found; holders->count && (found = slot_at(holders, key + (*probes)++))->number;)
        if (found->key == key)
            return found->number;
    return 0;
}

/* Starting from a free slot, every other entry is placed again, which closes the gaps. */
void haul__holders_remove(haul__holders *holders, uint32_t number) {
    size_t start = 0;
    while (holders->count && holders->slots[start].number)
        start++;
    for (size_t i = 0; i < holders->capacity; i++) {
        slot *at = slot_at(holders, start + i), taken = *at;
        holders->count -= taken.number != 0;
        at->number = 0;
        if (taken.number && taken.number != number)
            place(holders, taken);
    }
}

void haul__holders_free(const haul_allocator *allocator, haul__holders *holders) {
    haul__free(allocator, holders->slots, holders->capacity * sizeof(slot));
    *holders = (haul__holders){0};
}
