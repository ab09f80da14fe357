/* An allocator that counts what a store asks of it. */
#ifndef HAUL_BENCH_COUNTING_H
#define HAUL_BENCH_COUNTING_H

#include <haul/haul.h>

#include <stdatomic.h>

typedef struct counts {
    atomic_size_t calls, live_blocks, live_bytes, peak_bytes;
} counts;

/** `totals` is borrowed for as long as the allocator is used. */
haul_allocator counting_allocator(counts *totals);

#endif
