/* Mip levels of RGBA8 images. */
#ifndef HAUL_PACK_MIPMAPS_H
#define HAUL_PACK_MIPMAPS_H

#include <haul/image.h>

/* For colour: the light of each sRGB value, in 65,535ths. */
typedef struct haul__light {
    uint16_t of[256];
} haul__light;

void haul__light_init(haul__light *light);

/* The next level's shape, with no data. */
haul_image_level haul__mip_shape(const haul_image_level *larger);
/* Each pixel of the next level is the mean of the area that it covers. With `light`, colours are mixed as light, and
 * count as much as they are opaque. */
void haul__mip_fill(const haul_image_level *larger, const haul__light *light, uint8_t *out);

#endif
