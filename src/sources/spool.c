#include "sources/spool.h"

#include "base/bytes.h"
#include "base/error.h"

static haul__spool_block **blocks_of(const haul__spool *spool) {
    return HAUL__ITEMS(spool->blocks, haul__spool_block *);
}

static size_t count_of(const haul__spool *spool) {
    return HAUL__COUNT(spool->blocks, void *);
}

/* How many blocks start at or before `position`. */
static size_t count_until(const haul__spool *spool, uint64_t position) {
    size_t low = 0, high = count_of(spool);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (blocks_of(spool)[middle]->start <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static haul__spool_block *last_until(const haul__spool *spool, uint64_t position) {
    size_t count = count_until(spool, position);
    return count ? blocks_of(spool)[count - 1] : NULL;
}

haul__spool_block *haul__spool_block_at(const haul__spool *spool, uint64_t position) {
    haul__spool_block *block = last_until(spool, position);
    return block && position - block->start < block->filled ? block : NULL;
}

bool haul__spool_holds(const haul__spool *spool, uint64_t start, uint64_t end) {
    for (const haul__spool_block *block; start < end && (block = haul__spool_block_at(spool, start));)
        start = block->start + block->filled;
    return start >= end;
}

uint64_t haul__spool_next_held(const haul__spool *spool, uint64_t position) {
    size_t count = count_until(spool, position);
    return count < count_of(spool) ? blocks_of(spool)[count]->start : UINT64_MAX;
}

static void evict(haul__spool_block *block) {
    haul__spool *spool = block->spool;
    haul__sources *sources = spool->sources;
    size_t after = count_until(spool, block->start);
    memmove((void *)(blocks_of(spool) + after - 1), (void *)(blocks_of(spool) + after),
            (count_of(spool) - after) * sizeof(void *));
    spool->blocks.size -= sizeof(void *);
    if (block->bytes.owner)
        haul__list_remove(&sources->blocks, &block->link);
    spool->in_memory -= block->bytes.size;
    sources->block_bytes -= block->bytes.size;
    sources->lendable_bytes -= block->may_lend ? block->bytes.size : 0;
    haul_bytes_release(&block->bytes);
    haul__free(sources->allocator, block, sizeof *block);
}

static bool may_evict(const haul__spool_block *block) {
    return block->bytes.owner && !block->reserved && !block->spool->is_precious &&
           !haul__bytes_is_shared(&block->bytes);
}

void haul__spool_drop(haul__spool *spool, uint64_t start, uint64_t end) {
    for (size_t i = count_until(spool, end); i-- && blocks_of(spool)[i]->start >= start;)
        if (blocks_of(spool)[i]->start + blocks_of(spool)[i]->bytes.size <= end && may_evict(blocks_of(spool)[i]))
            evict(blocks_of(spool)[i]);
}

/* The block that was used longest ago goes first. `spare` gets the memory of one of `size`, since freeing and taking
 * aligned blocks leaves holes in a heap. False if the budget cannot be met. */
static bool make_room(haul__sources *sources, size_t size, haul_bytes *spare) {
    for (haul__link *link = sources->blocks.first, *next; link && sources->block_bytes + size > sources->block_budget;
         link = next) {
        haul__spool_block *block = HAUL__CONTAINER(link, haul__spool_block, link);
        next = link->next;
        if (!may_evict(block))
            continue;
        if (!spare->owner && size == HAUL__SPOOL_BLOCK && block->bytes.size == size)
            *spare = haul_bytes_retain(&block->bytes);
        evict(block);
    }
    return sources->block_bytes + size <= sources->block_budget;
}

void haul__spool_trim(haul__sources *sources) {
    make_room(sources, 0, &(haul_bytes){0});
}

static bool can_spill(haul__spool *spool) {
    haul__cache *cache = spool->sources->ports.cache;
    if (HAUL__HAS_FILES && !spool->has_spill && !spool->cannot_spill)
        spool->has_spill = haul__os_temporary(cache ? haul__cache_folder(cache, NULL) : NULL, &spool->spill, NULL);
    spool->cannot_spill |= !spool->has_spill;
    return !spool->cannot_spill;
}

static bool give_memory(haul__spool_block *block, size_t size, bool may_spill) {
    haul__spool *spool = block->spool;
    haul__sources *sources = spool->sources;
    bool fits = (!may_spill || !spool->allowance || spool->in_memory < spool->allowance) &&
                make_room(sources, size, &block->bytes);
    if (!fits && may_spill && can_spill(spool)) {
        haul_bytes_release(&block->bytes);
        return true;
    }
    size_t skew = (size_t)(block->start % 16);
    if (!block->bytes.owner &&
        !haul__bytes_create(sources->allocator, size == HAUL__SPOOL_BLOCK ? HAUL__SPOOL_PAGE : size + skew,
                            &block->bytes))
        return false;
    block->bytes.data += skew - (uintptr_t)block->bytes.data % 16;
    block->bytes.size = size;
    /* A small value can pin the block that it points into, so only half of the budget is ever lent. */
    block->may_lend = sources->lendable_bytes + size <= sources->block_budget / 2;
    sources->lendable_bytes += block->may_lend ? size : 0;
    sources->block_bytes += size;
    spool->in_memory += size;
    haul__list_append(&sources->blocks, &block->link);
    return true;
}

static haul__spool_block *add_block(haul__spool *spool, uint64_t position, uint64_t expected, bool may_spill) {
    const haul_allocator *allocator = spool->sources->allocator;
    haul__spool_block *block = haul__alloc_zeroed(allocator, 1, sizeof *block);
    if (block)
        *block = (haul__spool_block){.spool = spool, .start = position};
    /* A whole huge page costs less than the small pages of a third of one. */
    if (!block || !haul__buffer_room(allocator, &spool->blocks, sizeof(void *)) ||
        !give_memory(block, expected > HAUL__SPOOL_BLOCK / 3 ? HAUL__SPOOL_BLOCK : (size_t)expected, may_spill)) {
        haul__free(allocator, block, sizeof *block);
        return NULL;
    }
    size_t place = count_until(spool, position);
    memmove((void *)(blocks_of(spool) + place + 1), (void *)(blocks_of(spool) + place),
            (count_of(spool) - place) * sizeof(void *));
    blocks_of(spool)[place] = block;
    spool->blocks.size += sizeof(void *);
    return block;
}

static uint64_t room_in(const haul__spool_block *block) {
    return block->bytes.owner ? block->bytes.size - block->filled : block->spool->cannot_spill ? 0 : UINT64_MAX;
}

bool haul__spool_reserve(haul__spool *spool, uint64_t position, size_t size, uint64_t end, bool may_spill,
                         haul__spool_room *room, haul_error *error) {
    haul__spool_block *block = last_until(spool, position);
    uint64_t filled_end = block ? block->start + block->filled : 0, next = haul__spool_next_held(spool, position);
    *room = (haul__spool_room){.position = position};
    if (position < filled_end) {
        room->size = (size_t)HAUL__MIN(size, filled_end - position);
        return true;
    }
    if (block && position < filled_end + block->reserved)
        return haul__fail(error, HAUL_ERROR_CANCELLED, "another download brings the same bytes");
    if ((!block || position > filled_end || !room_in(block)) &&
        !(block = add_block(spool, position, HAUL__MIN(HAUL__MAX(end, position + size), next) - position, may_spill)))
        return haul__fail_memory(error);
    room->block = block;
    room->size = block->reserved = (size_t)HAUL__MIN(HAUL__MIN(size, room_in(block)), next - position);
    return true;
}

bool haul__spool_fill(const haul__spool *spool, const haul__spool_room *room, const uint8_t *data) {
    const haul__spool_block *block = room->block;
    if (!block->bytes.owner)
        return haul__os_write_at(spool->spill, room->position, data, room->size, "a temporary file", NULL);
    memcpy((uint8_t *)block->bytes.data + (room->position - block->start), data, room->size);
    return true;
}

void haul__spool_commit(haul__spool *spool, const haul__spool_room *room, bool is_filled) {
    room->block->reserved = 0;
    room->block->filled += is_filled ? room->size : 0;
    spool->cannot_spill |= !is_filled;
    if (!room->block->filled)
        evict(room->block);
}

void haul__spool_clear(haul__spool *spool) {
    while (count_of(spool))
        evict(blocks_of(spool)[count_of(spool) - 1]);
    haul__buffer_free(spool->sources->allocator, &spool->blocks);
    if (spool->has_spill)
        haul__os_close(spool->spill);
}
