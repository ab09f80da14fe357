#include "counting.h"

#include <stdlib.h>

static void *take(void *user, size_t size, size_t align) {
    counts *totals = user;
    void *block;
    if (posix_memalign(&block, align < sizeof block ? sizeof block : align, size) != 0)
        return NULL;
    totals->calls++;
    totals->live_blocks++;
    size_t live = atomic_fetch_add(&totals->live_bytes, size) + size, peak = atomic_load(&totals->peak_bytes);
    while (live > peak && !atomic_compare_exchange_weak(&totals->peak_bytes, &peak, live)) {
    }
    return block;
}

static void give_back(void *user, void *block, size_t size) {
    counts *totals = user;
    totals->live_blocks--;
    totals->live_bytes -= size;
    free(block);
}

haul_allocator counting_allocator(counts *totals) {
    return (haul_allocator){take, give_back, totals};
}
