/* Generational slots behind handles. Slots never move, so the owner can look one up without the lock. */
#ifndef HAUL_ASSETS_SLOTS_H
#define HAUL_ASSETS_SLOTS_H

#include "base/list.h"
#include "base/memory.h"

#include <stdatomic.h>

typedef struct haul__slot {
    _Atomic uint32_t live; /* the generation while the handle is valid, and otherwise 0 */
    uint32_t generation, number;
    uint32_t previous, next; /* by number, among those with events; `next` also among the free or the retired */
    uint32_t events;         /* the unread kinds plus one, four bits each, oldest lowest */
    void *item;
    haul__link *callbacks; /* in no order */
} haul__slot;

/* Segments come in runs of four, and each run's are twice the size of the one before. So at most a quarter is spare. */
#define HAUL__FIRST_SEGMENT 64U
#define HAUL__SEGMENT_RUN 4U
#define HAUL__SEGMENTS ((size_t)23 * HAUL__SEGMENT_RUN)

/* Zero is empty. */
typedef struct haul__slots {
    _Atomic(haul__slot *) segments[HAUL__SEGMENTS];
    uint32_t used, free;
} haul__slots;

/* The slot with this number, in any state, or NULL. */
static inline haul__slot *haul__slot_at(haul__slots *slots, uint32_t number) {
    uint64_t position = (uint64_t)number + (uint64_t)HAUL__SEGMENT_RUN * HAUL__FIRST_SEGMENT;
    size_t run = 0;
    for (uint64_t rest = position / HAUL__FIRST_SEGMENT / HAUL__SEGMENT_RUN / 2; rest; rest /= 2)
        run++;
    size_t segment = (run - 1) * HAUL__SEGMENT_RUN + (size_t)(position / HAUL__FIRST_SEGMENT >> run);
    haul__slot *first =
        segment < HAUL__SEGMENTS ? atomic_load_explicit(&slots->segments[segment], memory_order_acquire) : NULL;
    return first ? first + (position & (((uint64_t)HAUL__FIRST_SEGMENT << run) - 1)) : NULL;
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
