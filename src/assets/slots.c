#include "assets/slots.h"

static size_t size_of(size_t segment) {
    return (size_t)HAUL__FIRST_SEGMENT << segment / HAUL__SEGMENT_RUN;
}

static bool add_segment(const haul_allocator *allocator, haul__slots *slots) {
    for (size_t segment = 0; segment < HAUL__SEGMENTS; segment++) {
        if (slots->segments[segment])
            continue;
        slots->segments[segment] = haul__alloc_zeroed(allocator, size_of(segment), sizeof(haul__slot));
        return slots->segments[segment] != NULL;
    }
    return false;
}

haul__slot *haul__slot_take(const haul_allocator *allocator, haul__slots *slots, void *item) {
    /* Number 0 stays unused, so that either half of a null handle is 0. */
    uint32_t number = slots->free ? slots->free : slots->used + 1;
    haul__slot *slot = haul__slot_at(slots, number);
    if (!slot && (!add_segment(allocator, slots) || !(slot = haul__slot_at(slots, number))))
        return NULL;
    slots->used += !slots->free;
    slots->free = slot->next;
    slot->number = number;
    slot->item = item;
    atomic_store_explicit(&slot->live, ++slot->generation, memory_order_release);
    return slot;
}

void haul__slot_recycle(haul__slots *slots, haul__slot *slot) {
    atomic_store_explicit(&slot->live, 0, memory_order_relaxed);
    if (slot->generation == UINT32_MAX)
        return;
    slot->next = slots->free;
    slots->free = slot->number;
}

void haul__slots_free(const haul_allocator *allocator, haul__slots *slots) {
    for (size_t segment = 0; segment < HAUL__SEGMENTS; segment++)
        haul__free(allocator, slots->segments[segment], size_of(segment) * sizeof(haul__slot));
}
