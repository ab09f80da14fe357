#include "base/pool.h"

#include <string.h>

enum { HEADER = 32, FIRST_CHUNK = 32 * 1024, GROWTH = 8, SMALL_CHUNK = 256 * 1024, HUGE_CHUNK = 2 * 1024 * 1024 };

struct haul__pool_chunk {
    struct haul__pool_chunk *previous;
    size_t used, size;
};

static bool is_pooled(const haul__pool *pool, size_t kind) {
    return !pool->is_off && kind < HAUL__POOL_CLASSES;
}

static void *carve(haul__pool *pool, size_t size) {
    struct haul__pool_chunk *chunk = pool->chunk;
    if (!chunk || size > chunk->size - chunk->used) {
        size_t largest = pool->grows_in_frames ? SMALL_CHUNK : HUGE_CHUNK;
        size_t chunk_size = chunk ? HAUL__MIN(GROWTH * chunk->size, largest) : FIRST_CHUNK;
        if ((chunk = pool->spare)) {
            pool->spare = chunk->previous;
            chunk_size = chunk->size;
        } else if (!(chunk = haul__alloc(pool->allocator, chunk_size))) {
            return NULL;
        }
        *chunk = (struct haul__pool_chunk){pool->chunk, HEADER, chunk_size};
        pool->chunk = chunk;
    }
    chunk->used += size;
    return (char *)chunk + chunk->used - size;
}

void *haul__pool_take(haul__pool *pool, size_t size) {
    size_t kind = (size - 1) / HAUL__POOL_STEP;
    if (!is_pooled(pool, kind))
        return haul__alloc_zeroed(pool->allocator, 1, size);
    void *record = pool->free[kind];
    if (record)
        pool->free[kind] = *(void **)record;
    else if (!(record = carve(pool, (kind + 1) * HAUL__POOL_STEP)))
        return NULL;
    pool->live++;
    return memset(record, 0, size);
}

static void retire_newest_chunk(haul__pool *pool) {
    struct haul__pool_chunk *chunk = pool->chunk;
    pool->chunk = chunk->previous;
    chunk->previous = pool->spare;
    pool->spare = chunk;
}

bool haul__pool_trim(haul__pool *pool) {
    struct haul__pool_chunk *chunk = pool->spare;
    if (!chunk)
        return false;
    pool->spare = chunk->previous;
    haul__free(pool->allocator, chunk, chunk->size);
    return true;
}

void haul__pool_give(haul__pool *pool, void *record, size_t size) {
    size_t kind = (size - 1) / HAUL__POOL_STEP;
    if (!record || !is_pooled(pool, kind)) {
        haul__free(pool->allocator, record, size);
        return;
    }
    *(void **)record = pool->free[kind];
    pool->free[kind] = record;
    if (--pool->live || !pool->chunk->previous)
        return;
    while (pool->chunk->previous)
        retire_newest_chunk(pool);
    pool->chunk->used = HEADER;
    memset((void *)pool->free, 0, sizeof pool->free);
}

void haul__pool_free(haul__pool *pool) {
    while (pool->chunk)
        retire_newest_chunk(pool);
    while (haul__pool_trim(pool)) {
    }
}
