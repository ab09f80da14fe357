/* KTX 2.0. Levels are used in place, unless zstd has to be undone. */
#include "loaders/image_decoder.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Where the header's fields are. */
enum {
    FORMAT_AT = 12,
    WIDTH_AT = 20,
    HEIGHT_AT = 24,
    DEPTH_AT = 28,
    LAYERS_AT = 32,
    FACES_AT = 36,
    LEVELS_AT = 40,
    SCHEME_AT = 44,
    DESCRIPTOR_RANGE_AT = 48,
    KEYS_RANGE_AT = 56,
    GLOBAL_DATA_RANGE_AT = 64,
    HEADER_SIZE = 80
};
/* The same for an entry of the level index, and for the data format descriptor. */
enum { DECODED_SIZE_AT = 16, LEVEL_ENTRY_SIZE = 24 };
enum { MODEL_AT = 12, BLOCK_EXTENT_AT = 16, BLOCK_SIZE_AT = 20, LEAST_DESCRIPTOR_SIZE = 28 };

enum { SCHEME_NONE, SCHEME_BASIS_LZ, SCHEME_ZSTD };
enum { MODEL_ETC1S = 163, MODEL_UASTC = 166 };
enum { CUBE_FACES = 6, LARGEST_BLOCK = 32, BEST_ZSTD_RATIO = 32768 };

typedef struct ktx_reader {
    haul__image_file *file;
    haul_image *image;
    uint32_t scheme;
} ktx_reader;

static uint32_t field(const haul__image_file *file, size_t at) {
    return (uint32_t)haul__image_little_endian(file->data + at, 4);
}

static uint32_t at_least_one(uint32_t count) {
    return count ? count : 1;
}

/* Follows the offset and length, each of `width` bytes, that are at `at`. */
static const uint8_t *follow(const haul__image_file *file, size_t at, size_t width, const char *part, size_t *size) {
    uint64_t offset = haul__image_little_endian(file->data + at, width);
    uint64_t length = haul__image_little_endian(file->data + at + width, width);
    if (offset > file->size || length > file->size - offset)
        return haul__image_truncated(file, part);
    *size = (size_t)length;
    return file->data + offset;
}

static bool read_shape(const haul__image_file *file, haul_image *image) {
    uint32_t height = field(file, HEIGHT_AT), depth = field(file, DEPTH_AT);
    *image = (haul_image){.width = field(file, WIDTH_AT),
                          .height = at_least_one(height),
                          .format = field(file, FORMAT_AT),
                          .level_count = at_least_one(field(file, LEVELS_AT)),
                          .dimensions = 1u + (height > 0) + (depth > 0),
                          .depth = at_least_one(depth),
                          .layers = at_least_one(field(file, LAYERS_AT)),
                          .faces = field(file, FACES_AT),
                          .is_array = field(file, LAYERS_AT) > 0,
                          .wants_mipmaps = field(file, LEVELS_AT) == 0};
    if (depth && (!height || depth > HAUL_IMAGE_MAX_SIDE))
        return haul__image_damaged(file, DEPTH_AT, "a depth of %" PRIu32 " is past the limit, or has no height", depth);
    if (image->faces != 1 && (image->faces != CUBE_FACES || image->width != height || depth))
        return haul__image_damaged(file, FACES_AT, "it has %" PRIu32 " faces, not 1 or the 6 square ones of a cube",
                                   image->faces);
    if (!haul__image_check_size(file, image->width, image->height,
                                (uint64_t)image->depth * image->layers * image->faces, 0))
        return false;
    if (image->level_count > 32 || !((image->width | image->height | image->depth) >> (image->level_count - 1)))
        return haul__image_damaged(file, LEVELS_AT, "%zu levels are too many for its size", image->level_count);
    return file->size >= HEADER_SIZE + image->level_count * LEVEL_ENTRY_SIZE ||
           haul__image_truncated(file, "the level index");
}

static bool is_rgba8(const haul_image *image) {
    return image->format == HAUL_FORMAT_RGBA8 || image->format == HAUL_FORMAT_RGBA8_SRGB;
}

static bool read_descriptor(const ktx_reader *reader) {
    const haul__image_file *file = reader->file;
    haul_image *image = reader->image;
    size_t size = 0, unused;
    const uint8_t *descriptor = follow(file, DESCRIPTOR_RANGE_AT, 4, "the format descriptor", &size);
    if (!descriptor || !follow(file, KEYS_RANGE_AT, 4, "the keys and values", &unused) ||
        !follow(file, GLOBAL_DATA_RANGE_AT, 8, "the supercompression data", &unused))
        return false;
    if (size < LEAST_DESCRIPTOR_SIZE)
        return haul__image_damaged(file, DESCRIPTOR_RANGE_AT, "the format descriptor has only %zu bytes", size);

    image->block_width = descriptor[BLOCK_EXTENT_AT] + 1u;
    image->block_height = descriptor[BLOCK_EXTENT_AT + 1] + 1u;
    image->block_depth = descriptor[BLOCK_EXTENT_AT + 2] + 1u;
    image->block_size = reader->scheme == SCHEME_BASIS_LZ ? 0 : descriptor[BLOCK_SIZE_AT];
    if (!image->format && (descriptor[MODEL_AT] == MODEL_ETC1S || descriptor[MODEL_AT] == MODEL_UASTC)) {
        image->basis = descriptor[MODEL_AT] == MODEL_ETC1S ? HAUL_BASIS_ETC1S : HAUL_BASIS_UASTC;
        image->basis_file = file->data;
        image->basis_file_size = file->size;
    }
    if (reader->scheme == SCHEME_BASIS_LZ && image->basis != HAUL_BASIS_ETC1S)
        return haul__image_damaged(file, SCHEME_AT, "BasisLZ is used on a format other than ETC1S");
    /* `pixels` promises four bytes for each, whatever the descriptor says. */
    if (is_rgba8(image)) {
        image->block_width = image->block_height = image->block_depth = 1;
        image->block_size = HAUL__RGBA;
    }
    return true;
}

static uint64_t count_blocks(const haul_image *image, const haul_image_level *level) {
    return (uint64_t)((level->width - 1) / image->block_width + 1) * ((level->height - 1) / image->block_height + 1) *
           ((level->depth - 1) / image->block_depth + 1) * image->layers * image->faces;
}

static bool decompress(const haul__image_file *file, haul_image_level *level, uint64_t size, const char *name) {
    size_t at = (size_t)(level->data - file->data);
    if (size / BEST_ZSTD_RATIO > level->size || size > SIZE_MAX / 2)
        return haul__image_damaged(file, at, "%s claims %" PRIu64 " bytes, more than its %zu of zstd can hold", name,
                                   size, level->size);
    uint8_t *out = haul_loading_alloc(file->loading, (size_t)size);
    if (!out)
        return false;
    const char *fault;
    if (!haul_loading_unzstd(file->loading, level->data, level->size, out, (size_t)size, &fault))
        return fault && haul__image_damaged(file, at, "the zstd data of %s is damaged: %s", name, fault);
    level->data = out;
    level->size = (size_t)size;
    return true;
}

static bool read_level(const ktx_reader *reader, size_t index, haul_image_level *level) {
    const haul__image_file *file = reader->file;
    haul_image *image = reader->image;
    size_t entry = HEADER_SIZE + index * LEVEL_ENTRY_SIZE;
    char name[32];
    snprintf(name, sizeof name, "level %zu", index);
    level->width = at_least_one(image->width >> index);
    level->height = at_least_one(image->height >> index);
    level->depth = at_least_one(image->depth >> index);
    level->data = follow(file, entry, 8, name, &level->size);
    if (!level->data)
        return false;
    if (reader->scheme == SCHEME_BASIS_LZ)
        return true;

    bool is_zstd = reader->scheme == SCHEME_ZSTD;
    uint64_t size = is_zstd ? haul__image_little_endian(file->data + entry + DECODED_SIZE_AT, 8) : level->size;
    uint64_t blocks = count_blocks(image, level);
    /* Supercompressed files may leave the size of a block out. */
    if (!image->block_size && size / blocks <= LARGEST_BLOCK)
        image->block_size = (uint32_t)(size / blocks);
    if (!size || size != blocks * image->block_size)
        return haul__image_damaged(file, entry, "%s has %" PRIu64 " bytes for %" PRIu64 " blocks of %" PRIu32, name,
                                   size, blocks, image->block_size);
    return !is_zstd || decompress(file, level, size, name);
}

haul_image *haul__ktx2_decode(haul__image_file *file) {
    if (file->size < HEADER_SIZE)
        return haul__image_truncated(file, "the header");
    if (memcmp(file->data + 8, "\r\n\x1A\n", 4) != 0)
        return haul__image_damaged(file, 8, "its line endings were changed; copy it as binary");
    ktx_reader reader = {.file = file, .scheme = field(file, SCHEME_AT)};
    if (reader.scheme > SCHEME_ZSTD)
        return haul__image_damaged(file, SCHEME_AT, "supercompression scheme %" PRIu32 " is not supported; use zstd",
                                   reader.scheme);
    haul_image *image = reader.image = haul_loading_alloc(file->loading, sizeof *image);
    if (!image || !read_shape(file, image) || !read_descriptor(&reader))
        return NULL;
    haul_image_level *levels = haul_loading_alloc(file->loading, image->level_count * sizeof *levels);
    if (!levels)
        return NULL;
    for (size_t i = 0; i < image->level_count; i++)
        if (!read_level(&reader, i, &levels[i]))
            return NULL;
    image->levels = levels;
    image->pixels = is_rgba8(image) ? levels->data : NULL;
    file->is_borrowed = reader.scheme != SCHEME_ZSTD || image->basis_file;
    return image;
}
