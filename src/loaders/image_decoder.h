/* What the decoders of the image formats share. Each returns NULL after setting the error. */
#ifndef HAUL_LOADERS_IMAGE_DECODER_H
#define HAUL_LOADERS_IMAGE_DECODER_H

#include <haul/image.h>

enum { HAUL__RGBA = 4 };

typedef struct haul__image_file {
    haul_loading *loading;
    const uint8_t *data;
    size_t size;
    const char *format_name;
    bool is_borrowed; /* set by a decoder whose image points into `data` */
} haul__image_file;

haul_image *haul__png_decode(haul__image_file *file);
haul_image *haul__jpeg_decode(haul__image_file *file);
haul_image *haul__webp_decode(haul__image_file *file);
haul_image *haul__tga_decode(haul__image_file *file);
haul_image *haul__ktx2_decode(haul__image_file *file);

uint32_t haul__jpeg_version(void);
uint32_t haul__webp_version(void);

/* TGA has no signature, so this says only that the header could be one. */
bool haul__tga_is_plausible(const uint8_t *data, size_t size);

/* These set the error. `part` completes "it ends inside". */
void haul__image_say_damaged(const haul__image_file *file, size_t offset, const char *format, ...);
void haul__image_say_truncated(const haul__image_file *file, const char *part);

static inline void *haul__no_image(void) {
    return NULL;
}

/* For `return`. Macros, so that static analysis sees the NULL. */
#define haul__image_damaged(...) (haul__image_say_damaged(__VA_ARGS__), haul__no_image())
#define haul__image_truncated(...) (haul__image_say_truncated(__VA_ARGS__), haul__no_image())

/* Refuses a size that is zero or past the limits. `planes` counts layers, faces and slices. `least_bytes` is the
 * smallest file that could hold the image, so that a false claim is refused before any memory is taken. */
bool haul__image_check_size(const haul__image_file *file, uint32_t width, uint32_t height, uint64_t planes,
                            uint64_t least_bytes);

/* Checks the size as above, and makes an RGBA8 image whose `*pixels` are still to be filled. */
haul_image *haul__image_create(const haul__image_file *file, uint32_t width, uint32_t height, uint64_t least_bytes,
                               uint8_t **pixels);

static inline uint64_t haul__image_little_endian(const uint8_t *at, size_t width) {
    uint64_t value = 0;
    while (width--)
        value = value << 8 | at[width];
    return value;
}

#endif
