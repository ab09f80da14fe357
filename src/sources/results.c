#include "sources/results.h"

#include "base/bytes.h"
#include "sources/spool.h"

void haul__results_drop(haul__sources *sources, bool all) {
    haul_bytes *blocks = HAUL__ITEMS(sources->results, haul_bytes);
    size_t count = HAUL__COUNT(sources->results, haul_bytes), kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!all && haul__bytes_is_shared(&blocks[i])) {
            blocks[kept++] = blocks[i];
            continue;
        }
        haul_bytes_release(&blocks[i]);
        sources->results_used = i + 1 == count ? HAUL__SPOOL_BLOCK : sources->results_used;
    }
    sources->results.size = kept * sizeof *blocks;
    if (!kept)
        haul__buffer_free(sources->allocator, &sources->results);
}

haul_bytes haul__results_take(haul__sources *sources, uint64_t size) {
    haul_bytes block = {0};
    if (!size || size > HAUL__SPOOL_BLOCK / 4)
        return block;
    if (!sources->results.size || size > HAUL__SPOOL_BLOCK - sources->results_used) {
        haul__results_drop(sources, false);
        /* One small value can pin a block, so they may take only an eighth of the budget. */
        if ((HAUL__COUNT(sources->results, haul_bytes) + 1) * HAUL__SPOOL_BLOCK > sources->block_budget / 8 ||
            !haul__bytes_create(sources->allocator, HAUL__SPOOL_PAGE, &block) ||
            !haul__buffer_append(sources->allocator, &sources->results, &block, sizeof block)) {
            haul_bytes_release(&block);
            return block;
        }
        sources->results_used = 0;
    }
    block = haul__bytes_slice(&HAUL__ITEMS(sources->results, haul_bytes)[HAUL__COUNT(sources->results, haul_bytes) - 1],
                              sources->results_used, (size_t)size);
    sources->results_used += ((size_t)size + 15) & ~(size_t)15;
    return block;
}
