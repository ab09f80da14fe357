#include "pack/mipmaps.h"

enum { ALPHA = 3, CHANNELS = 4 };

/* By Newton's method, since pow() differs between platforms, and cooked bytes must not. */
static double fifth_root(double value) {
    double root = 1;
    for (int step = 0; step < 16; step++)
        root = (4 * root + value / (root * root * root * root)) / 5;
    return root;
}

void haul__light_init(haul__light *light) {
    for (int i = 0; i < 256; i++) {
        double encoded = i / 255.0, base = (encoded + 0.055) / 1.055;
        double linear = encoded <= 0.04045 ? encoded / 12.92 : base * base * fifth_root(base * base);
        light->of[i] = (uint16_t)((uint32_t)(linear * 2 * UINT16_MAX + 1) / 2);
    }
}

static uint8_t nearest_srgb(const haul__light *light, uint64_t value) {
    unsigned found = 0;
    for (unsigned step = 128; step; step /= 2)
        if (2 * value > (uint64_t)light->of[found + step - 1] + light->of[found + step])
            found += step;
    return (uint8_t)found;
}

static uint32_t half_of(uint32_t size) {
    return size > 1 ? size / 2 : 1;
}

haul_image_level haul__mip_shape(const haul_image_level *larger) {
    uint32_t width = half_of(larger->width), height = half_of(larger->height);
    return (haul_image_level){width, height, 1, NULL, (size_t)width * height * CHANNELS};
}

/* The shares of the three pixels from 2 * `at` on. Along an odd side, neighbours divide one between them. */
typedef struct taps {
    uint32_t weight[3];
} taps;

static taps taps_at(uint32_t size, uint32_t at) {
    return size % 2 && size > 1 ? (taps){{size / 2 - at, size / 2, at + 1}} : (taps){{1, size > 1, 0}};
}

static void mix(const uint8_t *first, size_t stride, taps across, taps down, const haul__light *light, uint8_t *out) {
    uint64_t sums[CHANNELS] = {0}, seen[ALPHA] = {0}, area = 0;
    for (size_t y = 0; y < 3 && down.weight[y]; y++) {
        for (size_t x = 0; x < 3 && across.weight[x]; x++) {
            const uint8_t *pixel = first + y * stride + x * CHANNELS;
            uint64_t weight = (uint64_t)down.weight[y] * across.weight[x];
            area += weight;
            sums[ALPHA] += weight * pixel[ALPHA];
            for (size_t c = 0; c < ALPHA; c++) {
                uint64_t share = weight * (light ? light->of[pixel[c]] : pixel[c]);
                sums[c] += share;
                seen[c] += share * pixel[ALPHA];
            }
        }
    }
    for (size_t c = 0; area && c < CHANNELS; c++) {
        bool is_colour = light && c != ALPHA;
        uint64_t mean =
            is_colour && sums[ALPHA] ? (seen[c] + sums[ALPHA] / 2) / sums[ALPHA] : (sums[c] + area / 2) / area;
        out[c] = is_colour ? nearest_srgb(light, mean) : (uint8_t)mean;
    }
}

void haul__mip_fill(const haul_image_level *larger, const haul__light *light, uint8_t *out) {
    haul_image_level next = haul__mip_shape(larger);
    size_t stride = (size_t)larger->width * CHANNELS;
    for (uint32_t y = 0; y < next.height; y++)
        for (uint32_t x = 0; x < next.width; x++, out += CHANNELS)
            mix(larger->data + 2 * (y * stride + (size_t)x * CHANNELS), stride, taps_at(larger->width, x),
                taps_at(larger->height, y), light, out);
}
