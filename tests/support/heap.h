/* Allocator hooks that count what is live, check each sized free, and fail on request. Any thread may use them. */
#ifndef TESTS_HEAP_H
#define TESTS_HEAP_H

#include <haul/haul.h>

#include <stdatomic.h>

typedef struct counted_heap {
    atomic_size_t calls, blocks, bytes;
    atomic_size_t misuses; /* frees with the wrong size, and alignments that are no power of two */
    atomic_size_t fail_at; /* the call to refuse, counted from 1; 0 is none */
    atomic_bool lasting;   /* refuse every later call too */
    atomic_bool refused;
} counted_heap;

haul_allocator counted_heap_hooks(counted_heap *heap);

#endif
