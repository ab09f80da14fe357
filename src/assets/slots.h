/* Generational slots behind handles. Slots never move, so the owner can look one up without the lock. */
#ifndef HAUL_ASSETS_SLOTS_H
#define HAUL_ASSETS_SLOTS_H

#include "base/list.h"
#include "base/memory.h"

#include <stdatomic.h>

typedef struct haul__slot {
    _Atomic uint32_t live; /* the generation while the handle is valid, and otherwise 0 */
    uint32_t generation, number;
    uint8_t events[HAUL_EVENT_REMOVED + 2]; /* the unread kinds plus one, oldest first, then 0 */
    void *item;
    struct haul__slot *next; /* among the free or the retired */
    haul__link eventful;
    haul__list callbacks;
} haul__slot;

#define HAUL__FIRST_SEGMENT 256U
#define HAUL__SEGMENTS 23

/* Each segment is twice the one before. Zero is empty. */
typedef struct haul__slots {
    _Atomic(haul__slot *) segments[HAUL__SEGMENTS];
    uint32_t used;
    haul__slot *free;
} haul__slots;

/* The slot with this number, in any state, or NULL. */
static inline haul__slot *haul__slot_at(haul__slots *slots, uint32_t number) {
    uint64_t position = (uint64_t)number + HAUL__FIRST_SEGMENT, size = HAUL__FIRST_SEGMENT;
    size_t segment = 0;
    for (; position >= 2 * size; size *= 2)
        segment++;
    haul__slot *first =
        segment < HAUL__SEGMENTS ? atomic_load_explicit(&slots->segments[segment], memory_order_acquire) : NULL;
    return first ? first + (position - size) : NULL;
}

static inline haul__slot *haul__slot_find(haul__slots *slots, uint32_t number, uint32_t generation) {
    haul__slot *slot = generation ? haul__slot_at(slots, number) : NULL;
    return slot && atomic_load_explicit(&slot->live, memory_order_acquire) == generation ? slot : NULL;
}

haul__slot *haul__slot_take(const haul_allocator *allocator, haul__slots *slots, void *item);
/* Only on the owner's thread, which is what makes its look-ups safe. */
void haul__slot_recycle(haul__slots *slots, haul__slot *slot);
void haul__slots_free(const haul_allocator *allocator, haul__slots *slots);

#endif
