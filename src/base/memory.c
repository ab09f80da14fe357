#include "base/memory.h"

#include <string.h>

enum { HEADER = 32, LARGEST_SHARED_CHUNK = 64 * 1024 };

void *haul__alloc_zeroed(const haul_allocator *allocator, size_t count, size_t size) {
    if (size && count > SIZE_MAX / size)
        return NULL;
    void *block = haul__alloc(allocator, count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

void *haul__alloc_unsized(void *allocator, size_t size) {
    size_t *header = size < SIZE_MAX / 2 ? haul__alloc(allocator, size + HEADER) : NULL;
    if (!header)
        return NULL;
    *header = size + HEADER;
    return (char *)header + HEADER;
}

void haul__free_unsized(void *allocator, void *block) {
    if (!block)
        return;
    size_t *header = (void *)((char *)block - HEADER);
    haul__free(allocator, header, *header);
}

void *haul__buffer_room(const haul_allocator *allocator, haul__buffer *buffer, size_t size) {
    if (!buffer->data || size > buffer->capacity - buffer->size) {
        if (size > SIZE_MAX / 4 || buffer->capacity > SIZE_MAX / 4)
            return NULL;
        size_t capacity = HAUL__MAX(buffer->size + size, 2 * buffer->capacity + 64);
        uint8_t *data = haul__alloc(allocator, capacity);
        if (!data)
            return NULL;
        if (buffer->data)
            memcpy(data, buffer->data, buffer->size);
        haul__free(allocator, buffer->data, buffer->capacity);
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->size;
}

bool haul__buffer_append(const haul_allocator *allocator, haul__buffer *buffer, const void *data, size_t size) {
    void *room = haul__buffer_room(allocator, buffer, size);
    if (!room)
        return false;
    if (data)
        memcpy(room, data, size);
    else
        memset(room, 0, size);
    buffer->size += size;
    return true;
}

void haul__buffer_free(const haul_allocator *allocator, haul__buffer *buffer) {
    haul__free(allocator, buffer->data, buffer->capacity);
    *buffer = (haul__buffer){0};
}

struct haul__arena_chunk {
    struct haul__arena_chunk *previous;
    size_t used, size;
};

void *haul__arena_take(const haul_allocator *allocator, haul__arena *arena, size_t size) {
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size + 15) & ~(size_t)15;
    struct haul__arena_chunk *chunk = arena->chunk;
    if (!chunk || size > chunk->size - chunk->used) {
        /* After one large block, a small one does not bring a large chunk with it. */
        size_t grown =
            chunk && chunk->size <= LARGEST_SHARED_CHUNK ? 2 * HAUL__MIN(chunk->size, LARGEST_SHARED_CHUNK / 2) : 0;
        size_t chunk_size = HAUL__MAX(size + HEADER, grown);
        chunk = haul__alloc(allocator, chunk_size);
        if (!chunk)
            return NULL;
        *chunk = (struct haul__arena_chunk){arena->chunk, HEADER, chunk_size};
        arena->chunk = chunk;
    }
    chunk->used += size;
    return (char *)chunk + chunk->used - size;
}

void *haul__arena_alloc(const haul_allocator *allocator, haul__arena *arena, size_t size) {
    void *block = haul__arena_take(allocator, arena, size);
    return block ? memset(block, 0, size) : NULL;
}

char *haul__arena_text(const haul_allocator *allocator, haul__arena *arena, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = haul__arena_alloc(allocator, arena, size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void haul__arena_free(const haul_allocator *allocator, haul__arena *arena) {
    while (arena->chunk) {
        struct haul__arena_chunk *chunk = arena->chunk;
        arena->chunk = chunk->previous;
        haul__free(allocator, chunk, chunk->size);
    }
}
