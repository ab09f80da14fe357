/* The image loaders: PNG, JPEG, WebP and TGA to pixels, and KTX2 to its levels. */
#ifndef HAUL_IMAGE_H
#define HAUL_IMAGE_H

#include <haul/loader.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HAUL_FORMAT_RGBA8 37      /* VK_FORMAT_R8G8B8A8_UNORM */
#define HAUL_FORMAT_RGBA8_SRGB 43 /* VK_FORMAT_R8G8B8A8_SRGB */

typedef struct haul_image_level {
    uint32_t width, height;
    const uint8_t *data;
    size_t size;
} haul_image_level;

typedef struct haul_image {
    uint32_t width, height;
    uint32_t format;       /* a VkFormat. Only KTX2 has others than the two above, and 0 for Basis Universal */
    const uint8_t *pixels; /* for those two: rows from the top, unpadded, not premultiplied. Otherwise NULL */
    const haul_image_level *levels; /* the largest first */
    size_t level_count;
} haul_image;

extern const haul_type haul_type_image;

/** For a loader whose format embeds images: decodes `data` by its content. The image lives as long as that loader's
 *  value, and may point into `data`. NULL after an error, which is set. */
const haul_image *haul_image_decode(haul_loading *loading, const uint8_t *data, size_t size);

#ifdef __cplusplus
}
#endif
#endif
