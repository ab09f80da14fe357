#include "assets/slots.h"

static bool add_segment(const haul_allocator *allocator, haul__slots *slots) {
    for (size_t segment = 0; segment < HAUL__SEGMENTS; segment++) {
        if (slots->segments[segment])
            continue;
        slots->segments[segment] =
            haul__alloc_zeroed(allocator, (size_t)HAUL__FIRST_SEGMENT << segment, sizeof(haul__slot));
        return slots->segments[segment] != NULL;
    }
    return false;
}

haul__slot *haul__slot_take(const haul_allocator *allocator, haul__slots *slots, void *item) {
    haul__slot *slot = slots->free;
    if (slot) {
        slots->free = slot->next;
    } else {
        /* Number 0 stays unused, so that either half of a null handle is 0. */
        if (!haul__slot_at(slots, slots->used + 1) && !add_segment(allocator, slots))
            return NULL;
        slot = haul__slot_at(slots, ++slots->used);
        slot->number = slots->used;
    }
    slot->item = item;
    slot->next = NULL;
    atomic_store_explicit(&slot->live, ++slot->generation, memory_order_release);
    return slot;
}

void haul__slot_recycle(haul__slots *slots, haul__slot *slot) {
    atomic_store_explicit(&slot->live, 0, memory_order_relaxed);
    if (slot->generation == UINT32_MAX)
        return;
    slot->next = slots->free;
    slots->free = slot;
}

void haul__slots_free(const haul_allocator *allocator, haul__slots *slots) {
    for (size_t segment = 0; segment < HAUL__SEGMENTS; segment++)
        haul__free(allocator, slots->segments[segment], ((size_t)HAUL__FIRST_SEGMENT << segment) * sizeof(haul__slot));
}
