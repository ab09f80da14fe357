#include "base/bytes.h"

#include "base/memory.h"

#include <stdatomic.h>
#include <string.h>

typedef struct owner {
    _Atomic uint32_t references;
    bool is_wrapper;
    /* Copies, since bytes may outlive their store. */
    void (*free)(void *user, void *block, size_t size);
    void *user;
    size_t allocated;
} owner;

/* What lies after the owner, in place of bytes. */
typedef struct wrapped {
    void (*dispose)(const void *data, size_t size);
    const void *data;
    size_t size;
} wrapped;
_Static_assert(sizeof(owner) <= HAUL__BYTES_OVERHEAD, "the owner fits before its bytes");

uint8_t *haul__bytes_create(const haul_allocator *allocator, size_t size, haul_bytes *bytes) {
    *bytes = (haul_bytes){0};
    owner *self = size < SIZE_MAX / 2 ? haul__alloc(allocator, HAUL__BYTES_OVERHEAD + size) : NULL;
    if (!self)
        return NULL;
    atomic_init(&self->references, 1);
    self->free = allocator->free;
    self->user = allocator->user;
    self->allocated = HAUL__BYTES_OVERHEAD + size;
    self->is_wrapper = false;
    uint8_t *data = (uint8_t *)self + HAUL__BYTES_OVERHEAD;
    *bytes = (haul_bytes){data, size, self};
    return data;
}

bool haul__bytes_copy(const haul_allocator *allocator, const void *data, size_t size, haul_bytes *bytes) {
    uint8_t *copy = haul__bytes_create(allocator, size, bytes);
    if (copy && size)
        memcpy(copy, data, size);
    return copy != NULL;
}

bool haul__bytes_wrap(const haul_allocator *allocator, const void *data, size_t size,
                      void (*dispose)(const void *data, size_t size), haul_bytes *bytes) {
    if (!haul__bytes_copy(allocator, &(wrapped){dispose, data, size}, sizeof(wrapped), bytes))
        return false;
    ((owner *)bytes->owner)->is_wrapper = true;
    bytes->data = data;
    bytes->size = size;
    return true;
}

haul_bytes haul_bytes_retain(const haul_bytes *bytes) {
    owner *self = bytes->owner;
    if (self)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return *bytes;
}

void haul_bytes_release(haul_bytes *bytes) {
    if (!bytes)
        return;
    owner *self = bytes->owner;
    *bytes = (haul_bytes){0};
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1)
        return;
    const wrapped *inner = (const void *)((const char *)self + HAUL__BYTES_OVERHEAD);
    if (self->is_wrapper && inner->dispose)
        inner->dispose(inner->data, inner->size);
    self->free(self->user, self, self->allocated);
}

haul_bytes haul__bytes_slice(const haul_bytes *bytes, size_t offset, size_t size) {
    haul_bytes slice = haul_bytes_retain(bytes);
    slice.data += offset;
    slice.size = size;
    return slice;
}

bool haul__bytes_is_shared(const haul_bytes *bytes) {
    owner *self = bytes->owner;
    return atomic_load_explicit(&self->references, memory_order_acquire) > 1;
}
