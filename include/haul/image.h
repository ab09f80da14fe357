/* The image loaders: PNG, JPEG, WebP and TGA to pixels, and KTX2 to its levels. The content picks the decoder.
 * Pixels are HAUL_FORMAT_RGBA8, unless the instructor is `srgb=1`; that changes the format and no byte. */
#ifndef HAUL_IMAGE_H
#define HAUL_IMAGE_H

#include <haul/loader.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HAUL_FORMAT_RGBA8 37      /* VK_FORMAT_R8G8B8A8_UNORM */
#define HAUL_FORMAT_RGBA8_SRGB 43 /* VK_FORMAT_R8G8B8A8_SRGB */

/** The name of the built-in processor, which turns PNG, JPEG, WebP and TGA into KTX2 with zstd; see pack.h. */
#define HAUL_IMAGE_PROCESSOR "image"

/** Larger images are refused. Pixels are counted over all layers, faces and slices of the largest level. */
#define HAUL_IMAGE_MAX_SIDE 65536
#define HAUL_IMAGE_MAX_PIXELS 268435456 /* 16,384 squared */

typedef struct haul_image_level {
    uint32_t width, height, depth;
    const uint8_t *data; /* by layer, then face, then slice, then row, with no padding */
    size_t size;
} haul_image_level;

typedef enum haul_image_basis { HAUL_BASIS_NONE, HAUL_BASIS_ETC1S, HAUL_BASIS_UASTC } haul_image_basis;

typedef struct haul_image {
    uint32_t width, height;
    uint32_t format;                /* a VkFormat. Only KTX2 has others than the two above, and 0 for Basis Universal */
    const uint8_t *pixels;          /* for those two: rows from the top, unpadded, not premultiplied. Otherwise NULL */
    const haul_image_level *levels; /* the largest first */
    size_t level_count;

    /* Only KTX2 differs from a plain 2D image of 4-byte pixels. No count is 0. */
    uint32_t dimensions;           /* 1, 2 or 3 */
    uint32_t depth, layers, faces; /* 6 faces make a cube: +X, -X, +Y, -Y, +Z, -Z */
    bool is_array;                 /* which an image of one layer can be */
    bool wants_mipmaps;            /* the file has one level, and asks for the others to be generated */
    uint32_t block_width, block_height, block_depth; /* in pixels */
    uint32_t block_size;                             /* in bytes; 0 for ETC1S, whose levels stay compressed */

    haul_image_basis basis;
    const uint8_t *basis_file; /* the whole KTX2 file, which is what a Basis transcoder takes. Otherwise NULL */
    size_t basis_file_size;
} haul_image;

HAUL_API extern const haul_type haul_type_image;

/** For a loader whose format embeds images: decodes `data` by its content. The image lives as long as that loader's
 *  value, and may point into `data`. The instructor plays no part. NULL after an error, which is set. */
HAUL_API const haul_image *haul_image_decode(haul_loading *loading, const uint8_t *data, size_t size);

#ifdef __cplusplus
}
#endif
#endif
