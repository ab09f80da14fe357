/* Reads the numbers in an accessor. glTF is little-endian, as is every host that can use its data in place. */
#include "loaders/gltf_document.h"

#include <string.h>

size_t haul__gltf_component_size(haul_gltf_component component) {
    return component <= HAUL_GLTF_UINT8 ? 1 : component <= HAUL_GLTF_UINT16 ? 2 : 4;
}

size_t haul__gltf_column_size(const haul_gltf_accessor *accessor) {
    size_t size = accessor->rows * haul__gltf_component_size(accessor->component);
    return accessor->columns > 1 ? (size + 3) / 4 * 4 : size;
}

bool haul__gltf_is_unsigned(haul_gltf_component component) {
    return component == HAUL_GLTF_UINT8 || component == HAUL_GLTF_UINT16 || component == HAUL_GLTF_UINT32;
}

uint32_t haul__gltf_unsigned_at(const uint8_t *data, haul_gltf_component component) {
    uint32_t value = data[0];
    if (component >= HAUL_GLTF_INT16)
        value |= (uint32_t)data[1] << 8;
    if (component >= HAUL_GLTF_UINT32)
        value |= (uint32_t)data[2] << 16 | (uint32_t)data[3] << 24;
    return value;
}

/* Blocks of a fixed length, which compilers turn into vector instructions even when they optimise little. */
#define DEFINE_LARGEST(name, type)                                            \
    static uint32_t name(const uint8_t *data, size_t count) {                 \
        enum { LANES = 32 };                                                  \
        type lanes[LANES] = {0}, value, largest = 0;                          \
        size_t at = 0;                                                        \
        for (; count - at >= LANES; at += LANES)                              \
            for (size_t i = 0; i < LANES; i++) {                              \
                memcpy(&value, data + (at + i) * sizeof value, sizeof value); \
                lanes[i] = value > lanes[i] ? value : lanes[i];               \
            }                                                                 \
        for (; at < count; at++) {                                            \
            memcpy(&value, data + at * sizeof value, sizeof value);           \
            largest = value > largest ? value : largest;                      \
        }                                                                     \
        for (size_t i = 0; i < LANES; i++)                                    \
            largest = lanes[i] > largest ? lanes[i] : largest;                \
        return largest;                                                       \
    }
DEFINE_LARGEST(largest_of_shorts, uint16_t)
DEFINE_LARGEST(largest_of_words, uint32_t)

uint32_t haul__gltf_largest(const haul_gltf_accessor *accessor) {
    size_t size = haul__gltf_component_size(accessor->component);
    if (size > 1 && accessor->stride == size * accessor->rows)
        return (size == 2 ? largest_of_shorts : largest_of_words)(accessor->data, accessor->count * accessor->rows);
    uint32_t largest = 0;
    for (size_t i = 0; i < accessor->count; i++)
        for (size_t row = 0; row < accessor->rows; row++) {
            uint32_t value =
                haul__gltf_unsigned_at(accessor->data + i * accessor->stride + row * size, accessor->component);
            largest = value > largest ? value : largest;
        }
    return largest;
}

static float float_at(const uint8_t *data, const haul_gltf_accessor *accessor) {
    uint32_t bits = haul__gltf_unsigned_at(data, accessor->component);
    float value = (float)bits;
    if (accessor->component == HAUL_GLTF_FLOAT) {
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    float most = accessor->component <= HAUL_GLTF_UINT8 ? 255.0F : 65535.0F;
    if (!haul__gltf_is_unsigned(accessor->component)) {
        value -= value > most / 2 ? most + 1 : 0;
        most = (most - 1) / 2;
    }
    return !accessor->normalized ? value : value < -most ? -1 : value / most;
}

static size_t read_elements(const haul_gltf_accessor *accessor, size_t first, size_t count, bool as_floats, void *out) {
    if (first >= accessor->count || !count)
        return 0;
    count = count < accessor->count - first ? count : accessor->count - first;
    const uint8_t *element = accessor->data + first * accessor->stride;
    size_t size = haul__gltf_component_size(accessor->component), column_size = haul__gltf_column_size(accessor);
    if (accessor->component == (as_floats ? HAUL_GLTF_FLOAT : HAUL_GLTF_UINT32) &&
        accessor->stride == column_size * accessor->columns) {
        memcpy(out, element, count * accessor->stride);
        return count;
    }
    for (size_t i = 0, written = 0; i < count; i++)
        for (size_t column = 0; column < accessor->columns; column++)
            for (size_t row = 0; row < accessor->rows; row++, written++) {
                const uint8_t *data = element + i * accessor->stride + column * column_size + row * size;
                if (as_floats)
                    ((float *)out)[written] = float_at(data, accessor);
                else
                    ((uint32_t *)out)[written] = haul__gltf_unsigned_at(data, accessor->component);
            }
    return count;
}

size_t haul_gltf_read_floats(const haul_gltf_accessor *accessor, size_t first, size_t count, float *out) {
    return read_elements(accessor, first, count, true, out);
}

size_t haul_gltf_read_uints(const haul_gltf_accessor *accessor, size_t first, size_t count, uint32_t *out) {
    return haul__gltf_is_unsigned(accessor->component) ? read_elements(accessor, first, count, false, out) : 0;
}

const haul_gltf_accessor *haul_gltf_find(const haul_gltf_attributes *attributes, const char *name) {
    for (size_t i = 0; i < attributes->count; i++)
        if (strcmp(attributes->items[i].name, name) == 0)
            return &attributes->items[i].accessor;
    return NULL;
}
