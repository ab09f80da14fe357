#include "sources/mount_names.h"

#include "base/hash.h"

typedef struct haul__mount_slot {
    uint32_t hash, layer; /* layer 0 is a free slot */
} slot;

static uint32_t hash_of(const char *name, size_t length, bool is_folder) {
    uint32_t hash = (uint32_t)haul__hash_name(name, length);
    return is_folder ? ~hash : hash;
}

/* False if it is there already. */
static bool place(haul__mount_names *names, slot added) {
    size_t mask = names->capacity - 1, at = added.hash & mask;
    for (; names->slots[at].layer; at = (at + 1) & mask)
        if (names->slots[at].hash == added.hash && names->slots[at].layer == added.layer)
            return false;
    names->slots[at] = added;
    names->count++;
    return true;
}

static bool make_room(const haul_allocator *allocator, haul__mount_names *names) {
    if (2 * (names->count + 1) <= names->capacity)
        return true;
    haul__mount_names grown = {.capacity = HAUL__MAX(2 * names->capacity, 256)};
    if (!(grown.slots = haul__alloc_zeroed(allocator, grown.capacity, sizeof(slot))))
        return false;
    for (size_t i = 0; i < names->capacity; i++)
        if (names->slots[i].layer)
            place(&grown, names->slots[i]);
    haul__mount_names_free(allocator, names);
    *names = grown;
    return true;
}

bool haul__mount_names_add(const haul_allocator *allocator, haul__mount_names *names, const char *name,
                           uint32_t layer) {
    bool is_folder = false;
    for (size_t length = strlen(name); length; is_folder = true) {
        if (!make_room(allocator, names))
            return false;
        place(names, (slot){hash_of(name, length, is_folder), layer});
        while (length && name[--length] != '/') {
        }
    }
    return true;
}

uint32_t haul__mount_names_find(const haul__mount_names *names, const char *name, bool is_folder, uint32_t below) {
    if (!names->count)
        return 0;
    uint32_t hash = hash_of(name, strlen(name), is_folder), highest = 0;
    size_t mask = names->capacity - 1;
    for (size_t at = hash & mask; names->slots[at].layer; at = (at + 1) & mask)
        if (names->slots[at].hash == hash && names->slots[at].layer < below)
            highest = HAUL__MAX(highest, names->slots[at].layer);
    return highest;
}

/* Starting from a free slot, every other entry is placed again, which closes the gaps. */
void haul__mount_names_remove(haul__mount_names *names, uint32_t layer) {
    size_t start = 0;
    while (names->count && names->slots[start].layer)
        start++;
    for (size_t i = 0; i < names->capacity; i++) {
        slot *at = &names->slots[(start + i) & (names->capacity - 1)], taken = *at;
        names->count -= taken.layer != 0;
        at->layer = 0;
        if (taken.layer && taken.layer != layer)
            place(names, taken);
    }
}

void haul__mount_names_free(const haul_allocator *allocator, haul__mount_names *names) {
    haul__free(allocator, names->slots, names->capacity * sizeof(slot));
    *names = (haul__mount_names){0};
}
