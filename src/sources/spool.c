#include "sources/spool.h"

#include "base/bytes.h"
#include "sources/bundle.h"

/* A full block is asked for as a whole huge page. */
#define WHOLE_PAGE (HAUL__SPOOL_BLOCK + 512 - HAUL__BYTES_OVERHEAD)

typedef struct haul__spool_block {
    haul__link link;
    haul__contents *contents;
    size_t number, filled;
    haul_bytes bytes;
    bool may_lend;
} haul__spool_block;

static haul__spool_block *block_at(const haul__contents *contents, uint64_t position) {
    uint64_t number = position / HAUL__SPOOL_BLOCK;
    return number < HAUL__COUNT(contents->blocks, void *) ? HAUL__ITEMS(contents->blocks, haul__spool_block *)[number]
                                                          : NULL;
}

static uint64_t start_of(const haul__spool_block *block) {
    return (uint64_t)block->number * HAUL__SPOOL_BLOCK;
}

uint64_t haul__spool_first_missing(const haul__contents *contents, uint64_t start, uint64_t end) {
    for (uint64_t at = start - start % HAUL__SPOOL_BLOCK; start < end && at < end; at += HAUL__SPOOL_BLOCK) {
        const haul__spool_block *block = block_at(contents, at);
        if (!block || block->filled < HAUL__SPOOL_BLOCK)
            return HAUL__MIN(end, at + (block ? block->filled : 0));
    }
    return end;
}

bool haul__spool_holds(const haul__contents *contents, uint64_t start, uint64_t end) {
    /* The last byte first: while a large entry arrives, that settles it. */
    return start == end || (start < end && haul__spool_first_missing(contents, end - 1, end) == end &&
                            haul__spool_first_missing(contents, start, end) == end);
}

bool haul__span_take(haul__span *span, haul__contents *contents, uint64_t start, uint64_t end) {
    haul__sources *sources = contents->sources;
    *span = (haul__span){.start = start - start % HAUL__SPOOL_BLOCK, .end = end};
    size_t count = start == end ? 0 : (size_t)((end - 1 - span->start) / HAUL__SPOOL_BLOCK + 1);
    if (count > 1 && !(span->many = haul__alloc_zeroed(sources->allocator, count, sizeof *span->many)))
        return false;
    for (; span->count < count; span->count++) {
        haul__spool_block *block = block_at(contents, span->start + (uint64_t)span->count * HAUL__SPOOL_BLOCK);
        *(span->many ? &span->many[span->count] : &span->one) = haul_bytes_retain(&block->bytes);
        span->may_lend = block->may_lend;
        haul__list_remove(&sources->blocks, &block->link);
        haul__list_append(&sources->blocks, &block->link);
    }
    contents->last_asked = start;
    return true;
}

haul__medium haul__span_medium(const haul__span *span) {
    return (haul__medium){.size = span->end,
                          .blocks = span->many ? span->many : &span->one,
                          .start = span->start,
                          .block_size = HAUL__SPOOL_BLOCK,
                          .may_lend = span->may_lend};
}

void haul__span_release(const haul_allocator *allocator, haul__span *span) {
    for (size_t i = 0; i < span->count; i++)
        haul_bytes_release(span->many ? &span->many[i] : &span->one);
    haul__free(allocator, span->many, span->count * sizeof *span->many);
    *span = (haul__span){0};
}

static void evict(haul__spool_block *block) {
    haul__sources *sources = block->contents->sources;
    HAUL__ITEMS(block->contents->blocks, haul__spool_block *)[block->number] = NULL;
    haul__list_remove(&sources->blocks, &block->link);
    sources->block_bytes -= block->bytes.size;
    sources->lendable_bytes -= block->may_lend ? block->bytes.size : 0;
    haul_bytes_release(&block->bytes);
    haul__free(sources->allocator, block, sizeof *block);
}

static bool is_needed(const haul__spool_block *block) {
    const haul__bundle *bundle = block->contents->bundle;
    if (haul__bytes_is_shared(&block->bytes))
        return true;
    /* The index has just come, and those who waited for it have yet to look up their places. */
    if (block->contents->index && bundle->wanted.count)
        return true;
    if (!bundle->download || bundle->contents != block->contents || start_of(block) > bundle->position)
        return false;
    const haul__ticket *next = haul__ticket_first(&bundle->arriving);
    return start_of(block) + HAUL__SPOOL_BLOCK > HAUL__MIN(bundle->position, next ? next->entry.offset : UINT64_MAX);
}

/* The oldest block goes first, but what `reading` has read ahead goes last, and from its far end: dropping the near
 * end would make a reader in sequence download everything again for each entry. True if it came to that.
 * `spare` gets the memory of an evicted block of `size`, since freeing and taking aligned blocks leaves holes in a
 * heap. */
static bool make_room(haul__sources *sources, const haul__contents *reading, size_t size, haul_bytes *spare) {
    bool is_crowded = false;
    while (sources->block_bytes + size > sources->block_budget) {
        haul__spool_block *victim = NULL;
        bool is_ahead = true;
        for (haul__link *link = sources->blocks.first; link && is_ahead; link = link->next) {
            haul__spool_block *block = HAUL__CONTAINER(link, haul__spool_block, link);
            if (is_needed(block))
                continue;
            is_ahead = block->contents == reading && start_of(block) + HAUL__SPOOL_BLOCK > reading->last_asked;
            if (!is_ahead || !victim || block->number > victim->number)
                victim = block;
        }
        is_crowded |= is_ahead;
        if (!victim)
            break;
        if (!spare->owner && victim->bytes.size == size)
            *spare = haul_bytes_retain(&victim->bytes);
        evict(victim);
    }
    return is_crowded;
}

void haul__spool_drop_results(haul__sources *sources, bool all) {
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

haul_bytes haul__spool_result(haul__sources *sources, uint64_t size) {
    haul_bytes block = {0};
    if (!size || size > HAUL__SPOOL_BLOCK / 4)
        return block;
    if (!sources->results.size || size > HAUL__SPOOL_BLOCK - sources->results_used) {
        haul__spool_drop_results(sources, false);
        /* One small value can pin a block, so they may take only an eighth of the budget. */
        if ((HAUL__COUNT(sources->results, haul_bytes) + 1) * HAUL__SPOOL_BLOCK > sources->block_budget / 8 ||
            !haul__bytes_create(sources->allocator, WHOLE_PAGE, &block) ||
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

void haul__spool_trim(haul__sources *sources) {
    make_room(sources, NULL, 0, &(haul_bytes){0});
}

static haul__spool_block *add_block(haul__contents *contents, size_t number, size_t size, haul_bytes bytes) {
    haul__sources *sources = contents->sources;
    size_t count = HAUL__COUNT(contents->blocks, void *);
    haul__spool_block *block = haul__alloc_zeroed(sources->allocator, 1, sizeof *block);
    size_t allocated = size == HAUL__SPOOL_BLOCK ? WHOLE_PAGE : size;
    if (!block ||
        (number >= count &&
         !haul__buffer_append(sources->allocator, &contents->blocks, NULL, (number + 1 - count) * sizeof(void *))) ||
        (!bytes.owner && !haul__bytes_create(sources->allocator, allocated, &bytes))) {
        haul_bytes_release(&bytes);
        haul__free(sources->allocator, block, sizeof *block);
        return NULL;
    }
    block->bytes = bytes;
    block->bytes.size = size;
    block->contents = contents;
    block->number = number;
    /* A small value can pin the block that it points into, so only half of the budget is ever lent. */
    block->may_lend = sources->lendable_bytes + size <= sources->block_budget / 2;
    sources->lendable_bytes += block->may_lend ? size : 0;
    sources->block_bytes += size;
    haul__list_append(&sources->blocks, &block->link);
    return HAUL__ITEMS(contents->blocks, haul__spool_block *)[number] = block;
}

bool haul__spool_reserve(haul__contents *contents, uint64_t position, uint64_t total, haul__spool_room *room) {
    haul__spool_block *block = block_at(contents, position);
    size_t within = (size_t)(position % HAUL__SPOOL_BLOCK);
    *room = (haul__spool_room){.size = HAUL__SPOOL_BLOCK - within};
    if (!block && !within) {
        /* A whole huge page costs less than the small pages of a third of one. */
        size_t size = total - position > HAUL__SPOOL_BLOCK / 3 ? HAUL__SPOOL_BLOCK : (size_t)(total - position);
        haul_bytes spare = {0};
        room->is_crowded = make_room(contents->sources, contents, size, &spare);
        if (!(block = add_block(contents, (size_t)(position / HAUL__SPOOL_BLOCK), size, spare)))
            return false;
    }
    /* A block fills from its start. If that start is gone, these bytes are of no use. */
    if (!block || within > block->filled || within >= block->bytes.size)
        return true;
    if (within < block->filled) {
        room->size = block->filled - within;
        return true;
    }
    room->block = haul_bytes_retain(&block->bytes);
    room->data = (uint8_t *)block->bytes.data + within;
    room->size = block->bytes.size - within;
    return true;
}

void haul__spool_commit(haul__contents *contents, uint64_t position, size_t size, haul__spool_room *room) {
    if (room->data)
        block_at(contents, position)->filled += size;
    contents->high_water = HAUL__MAX(contents->high_water, position + size);
    haul_bytes_release(&room->block);
}

void haul__spool_clear(haul__contents *contents) {
    for (size_t i = 0; i < HAUL__COUNT(contents->blocks, void *); i++)
        if (HAUL__ITEMS(contents->blocks, haul__spool_block *)[i])
            evict(HAUL__ITEMS(contents->blocks, haul__spool_block *)[i]);
    haul__buffer_free(contents->sources->allocator, &contents->blocks);
}
