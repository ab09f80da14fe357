/* The image loader: picks a decoder by content, and holds what the decoders share. */
#include <haul/locator.h>

#include "loaders/builtin.h"
#include "loaders/image_decoder.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#ifndef HAUL_WITH_PNG
#define haul__png_decode NULL
#endif
#ifndef HAUL_WITH_JPEG
#define haul__jpeg_decode NULL
#define haul__jpeg_version() 0
#endif
#ifndef HAUL_WITH_WEBP
#define haul__webp_decode NULL
#define haul__webp_version() 0
#endif

const haul_type haul_type_image = {"image"};

typedef struct image_format {
    const char *name;
    const char *signature; /* "?" stands for any byte */
    haul_image *(*decode)(haul__image_file *file);
    const char *build_switch;
} image_format;

static const image_format signed_formats[] = {
    {"PNG", "\x89PNG", haul__png_decode, "HAUL_WITH_PNG"},
    {"JPEG", "\xFF\xD8\xFF", haul__jpeg_decode, "HAUL_WITH_JPEG"},
    {"WebP", "RIFF????WEBP", haul__webp_decode, "HAUL_WITH_WEBP"},
    {"KTX2", "\xABKTX 20\xBB", haul__ktx2_decode, NULL},
};
static const image_format tga_format = {"TGA", NULL, haul__tga_decode, NULL};

uint64_t haul__lossy_decoders_version(void) {
    return (uint64_t)haul__jpeg_version() << 32 | haul__webp_version();
}

static bool starts_with(const uint8_t *data, size_t size, const char *signature) {
    for (size_t i = 0; signature[i]; i++)
        if (i == size || (signature[i] != '?' && (uint8_t)signature[i] != data[i]))
            return false;
    return true;
}

static const image_format *format_by_signature(const uint8_t *data, size_t size) {
    for (size_t i = 0; i < sizeof signed_formats / sizeof *signed_formats; i++)
        if (starts_with(data, size, signed_formats[i].signature))
            return &signed_formats[i];
    return NULL;
}

void haul__image_say_damaged(const haul__image_file *file, size_t offset, const char *format, ...) {
    char cause[320];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    haul_loading_fail(file->loading, "the %s cannot be decoded at byte %zu: %s", file->format_name, offset, cause);
}

void haul__image_say_truncated(const haul__image_file *file, const char *part) {
    haul_loading_fail(file->loading, "the %s is truncated: it ends at byte %zu, inside %s; copy or export it again",
                      file->format_name, file->size, part);
}

bool haul__image_check_size(const haul__image_file *file, uint32_t width, uint32_t height, uint64_t planes,
                            uint64_t least_bytes) {
    char claim[128], times[32] = "";
    if (planes > 1)
        snprintf(times, sizeof times, " x %" PRIu64, planes);
    snprintf(claim, sizeof claim, "the %s's header claims %" PRIu32 " x %" PRIu32 "%s pixels", file->format_name, width,
             height, times);
    if (!width || !height)
        haul_loading_fail(file->loading, "%s, which is no image", claim);
    else if (width > HAUL_IMAGE_MAX_SIDE || height > HAUL_IMAGE_MAX_SIDE ||
             planes > HAUL_IMAGE_MAX_PIXELS / ((uint64_t)width * height))
        haul_loading_fail(file->loading, "%s, past the limit of %d a side and %d in all; scale it down or split it",
                          claim, HAUL_IMAGE_MAX_SIDE, HAUL_IMAGE_MAX_PIXELS);
    else if (least_bytes > file->size)
        haul_loading_fail(file->loading,
                          "%s, but it ends at byte %zu, too soon to hold them; it is truncated or damaged", claim,
                          file->size);
    else
        return true;
    return false;
}

haul_image *haul__image_create(const haul__image_file *file, uint32_t width, uint32_t height, uint64_t least_bytes,
                               uint8_t **pixels) {
    if (!haul__image_check_size(file, width, height, 1, least_bytes))
        return NULL;
    size_t size = (size_t)width * height * HAUL__RGBA;
    struct {
        haul_image image;
        haul_image_level level;
        _Alignas(16) uint8_t pixels[];
    } *block = haul_loading_alloc(file->loading, sizeof *block + size);
    if (!block)
        return NULL;
    *pixels = block->pixels;
    block->level = (haul_image_level){width, height, 1, block->pixels, size};
    block->image = (haul_image){.width = width,
                                .height = height,
                                .format = HAUL_FORMAT_RGBA8,
                                .pixels = block->pixels,
                                .levels = &block->level,
                                .level_count = 1,
                                .dimensions = 2,
                                .depth = 1,
                                .layers = 1,
                                .faces = 1,
                                .block_width = 1,
                                .block_height = 1,
                                .block_depth = 1,
                                .block_size = HAUL__RGBA};
    return &block->image;
}

static void refuse_unknown(const haul__image_file *file) {
    static const char *const known[][2] = {
        {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"},
        {"GIF8", "a GIF; convert it"},
        {"DDS ", "a DDS file; convert it to KTX2"},
        {"\xABKTX 11", "a KTX 1 file; convert it to KTX2"},
    };
    const char *what = file->size ? "damaged, truncated or of another format" : "empty";
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (starts_with(file->data, file->size, known[i][0]))
            what = known[i][1];
    haul_loading_fail(file->loading, "no PNG, JPEG, WebP, TGA or KTX2 header is at byte 0: the file is %s", what);
}

static haul_image *decode(haul__image_file *file) {
    const image_format *format = format_by_signature(file->data, file->size);
    if (!format && haul__tga_is_plausible(file->data, file->size))
        format = &tga_format;
    if (!format) {
        refuse_unknown(file);
        return NULL;
    }
    if (!format->decode) {
        haul_loading_fail(file->loading, "this build of haul cannot decode %s; build it with -D%s=ON", format->name,
                          format->build_switch);
        return NULL;
    }
    file->format_name = format->name;
    return format->decode(file);
}

const haul_image *haul_image_decode(haul_loading *loading, const uint8_t *data, size_t size) {
    return decode(&(haul__image_file){.loading = loading, .data = data, .size = size});
}

static const void *load(haul_loading *loading) {
    char srgb[HAUL_LOCATOR_MAX];
    bool has_setting = haul_loading_setting(loading, "srgb", srgb, sizeof srgb);
    if (has_setting && strcmp(srgb, "0") != 0 && strcmp(srgb, "1") != 0)
        return haul_loading_fail(loading, "the setting srgb must be 0 or 1");

    haul__image_file file = {.loading = loading, .data = loading->bytes.data, .size = loading->bytes.size};
    haul_image *image = decode(&file);
    if (!image || (file.is_borrowed && !haul_loading_keep(loading)))
        return NULL;
    if (has_setting && image->pixels)
        image->format = srgb[0] == '1' ? HAUL_FORMAT_RGBA8_SRGB : HAUL_FORMAT_RGBA8;
    return image;
}

static bool recognizes(void *user, const haul_bytes *bytes) {
    (void)user;
    /* A TGA header alone is too weak a sign for a file of unknown kind, but version 2 ends with a signature. */
    static const char footer[] = "TRUEVISION-XFILE.";
    return format_by_signature(bytes->data, bytes->size) ||
           (bytes->size > sizeof footer && haul__tga_is_plausible(bytes->data, bytes->size) &&
            memcmp(bytes->data + bytes->size - sizeof footer, footer, sizeof footer) == 0);
}

const haul_loader haul__image_loader = {.type = &haul_type_image,
                                        .extensions =
                                            (const char *const[]){"png", "jpg", "jpeg", "webp", "tga", "ktx2", NULL},
                                        .recognizes = recognizes,
                                        .load = load,
                                        .cooked_by = HAUL_IMAGE_PROCESSOR};
