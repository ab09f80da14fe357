/* WebP, through libwebp. */
#include "loaders/image_decoder.h"

#include <webp/decode.h>

enum { RIFF_SIZE_AT = 4, RIFF_BODY_AT = 8, FIRST_CHUNK_AT = 12 };

static const char *cause_of(VP8StatusCode status) {
    switch (status) {
    case VP8_STATUS_OUT_OF_MEMORY:
        return "libwebp ran out of memory";
    case VP8_STATUS_UNSUPPORTED_FEATURE:
        return "it uses a feature that libwebp lacks";
    case VP8_STATUS_NOT_ENOUGH_DATA:
        return "the data ends too soon";
    default:
        return "the data is damaged";
    }
}

/* Only the slower, incremental decoder says how far it came. */
static int count_good_rows(const haul__image_file *file, const WebPRGBABuffer *out) {
    int rows = 0;
    WebPIDecoder *decoder = WebPINewRGB(MODE_RGBA, out->rgba, out->size, out->stride);
    if (decoder) {
        WebPIUpdate(decoder, file->data, file->size);
        WebPIDecGetRGB(decoder, &rows, NULL, NULL, NULL);
        WebPIDelete(decoder);
    }
    return rows;
}

haul_image *haul__webp_decode(haul__image_file *file) {
    if (haul__image_little_endian(file->data + RIFF_SIZE_AT, 4) > file->size - RIFF_BODY_AT)
        return haul__image_truncated(file, "its RIFF container");
    WebPDecoderConfig config;
    VP8StatusCode status = WebPInitDecoderConfig(&config) ? WebPGetFeatures(file->data, file->size, &config.input)
                                                          : VP8_STATUS_UNSUPPORTED_FEATURE;
    if (status != VP8_STATUS_OK)
        return haul__image_damaged(file, FIRST_CHUNK_AT, "%s, in the header", cause_of(status));
    if (config.input.has_animation)
        return haul__image_damaged(file, FIRST_CHUNK_AT, "it is an animation; export its frames as still images");

    /* A few bytes of lossless WebP can rightly fill any size. */
    uint8_t *pixels;
    haul_image *image =
        haul__image_create(file, (uint32_t)config.input.width, (uint32_t)config.input.height, 0, &pixels);
    if (!image)
        return NULL;
    WebPRGBABuffer out = {.rgba = pixels, .stride = config.input.width * HAUL__RGBA, .size = image->levels->size};
    config.output.colorspace = MODE_RGBA;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = out;
    status = WebPDecode(file->data, file->size, &config);
    WebPFreeDecBuffer(&config.output);
    if (status == VP8_STATUS_OK)
        return image;
    haul_loading_fail(file->loading, "the WebP cannot be decoded past row %d of %d: %s", count_good_rows(file, &out),
                      config.input.height, cause_of(status));
    return NULL;
}

uint32_t haul__webp_version(void) {
    return (uint32_t)WebPGetDecoderVersion();
}
