#ifndef HAUL_BASE_LITTLE_ENDIAN_H
#define HAUL_BASE_LITTLE_ENDIAN_H

#include <stddef.h>
#include <stdint.h>

static inline uint32_t haul__get16(const uint8_t *at) {
    return (uint32_t)at[0] | (uint32_t)at[1] << 8;
}

static inline uint32_t haul__get32(const uint8_t *at) {
    return (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline uint64_t haul__get64(const uint8_t *at) {
    return haul__get32(at) | (uint64_t)haul__get32(at + 4) << 32;
}

static inline void haul__put(uint8_t *at, size_t width, uint64_t value) {
    for (size_t i = 0; i < width; i++, value >>= 8)
        at[i] = (uint8_t)value;
}

#endif
