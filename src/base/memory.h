/* Allocation through the host's hooks. NULL is an ordinary result. */
#ifndef HAUL_BASE_MEMORY_H
#define HAUL_BASE_MEMORY_H

#include <haul/haul.h>

#define HAUL__CONTAINER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define HAUL__MIN(a, b) ((a) < (b) ? (a) : (b))
#define HAUL__MAX(a, b) ((a) > (b) ? (a) : (b))

static inline void *haul__alloc(const haul_allocator *allocator, size_t size) {
    return allocator->alloc(allocator->user, size ? size : 1, 16);
}

static inline void haul__free(const haul_allocator *allocator, const void *block, size_t size) {
    if (block)
        allocator->free(allocator->user, (void *)block, size ? size : 1);
}

void *haul__alloc_zeroed(const haul_allocator *allocator, size_t count, size_t size);

/* For libraries whose free hook is given no size. `allocator` is a haul_allocator. */
void *haul__alloc_unsized(void *allocator, size_t size);
void haul__free_unsized(void *allocator, void *block);

/* A growing run of bytes, also used as an array. Zero is empty. */
typedef struct haul__buffer {
    uint8_t *data;
    size_t size, capacity;
} haul__buffer;

#define HAUL__ITEMS(buffer, type) ((type *)(void *)(buffer).data)
#define HAUL__COUNT(buffer, type) ((buffer).size / sizeof(type))

/* Returns room for `size` more bytes without counting them. */
void *haul__buffer_room(const haul_allocator *allocator, haul__buffer *buffer, size_t size);
/* Appends zeros if `data` is NULL. */
bool haul__buffer_append(const haul_allocator *allocator, haul__buffer *buffer, const void *data, size_t size);
void haul__buffer_free(const haul_allocator *allocator, haul__buffer *buffer);

/* Many small blocks that are freed together. Zero is empty. */
typedef struct haul__arena {
    struct haul__arena_chunk *chunk;
} haul__arena;

/* Aligned to 16. Only the second is zeroed. */
void *haul__arena_take(const haul_allocator *allocator, haul__arena *arena, size_t size);
void *haul__arena_alloc(const haul_allocator *allocator, haul__arena *arena, size_t size);
char *haul__arena_text(const haul_allocator *allocator, haul__arena *arena, const char *text);
void haul__arena_free(const haul_allocator *allocator, haul__arena *arena);

#endif
