/* The owners behind haul_bytes. */
#ifndef HAUL_BASE_BYTES_H
#define HAUL_BASE_BYTES_H

#include <haul/haul.h>

/* What an owner adds to an allocation, so that a caller can aim at a round total. */
#define HAUL__BYTES_OVERHEAD 32

/* Returns the bytes to fill, or NULL. */
uint8_t *haul__bytes_create(const haul_allocator *allocator, size_t size, haul_bytes *bytes);
bool haul__bytes_copy(const haul_allocator *allocator, const void *data, size_t size, haul_bytes *bytes);

/* Counts references to memory from elsewhere; the last one calls `dispose`, if there is one. */
bool haul__bytes_wrap(const haul_allocator *allocator, const void *data, size_t size,
                      void (*dispose)(const void *data, size_t size), haul_bytes *bytes);

/* A new reference to a part. The caller sees to alignment. */
haul_bytes haul__bytes_slice(const haul_bytes *bytes, size_t offset, size_t size);
bool haul__bytes_is_shared(const haul_bytes *bytes);

static inline bool haul__is_aligned(const void *data) {
    return ((uintptr_t)data & 15) == 0;
}

#endif
