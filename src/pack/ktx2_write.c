#include "pack/ktx2_write.h"

#include "archive/frames.h"
#include "base/little_endian.h"

#include <string.h>

enum { HEADER_SIZE = 80, LEVEL_ENTRY_SIZE = 24, SCHEME_ZSTD = 2 };
enum { CHANNELS = 4, SAMPLE_SIZE = 16, BLOCK_SIZE = 24 + CHANNELS * SAMPLE_SIZE, DESCRIPTOR_SIZE = 4 + BLOCK_SIZE };

/* With no version, so that a new haul alone does not make players download every image again. */
static const char writer_pair[] = "KTXwriter\0haul";
enum { KEYS_SIZE = 4 + (sizeof writer_pair + 3) / 4 * 4 };

static uint8_t *put_words(uint8_t *at, const uint32_t *words, size_t count) {
    for (size_t i = 0; i < count; i++, at += 4)
        haul__put(at, 4, words[i]);
    return at;
}

#define PUT_WORDS(at, ...) put_words(at, (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / 4)

/* The data format descriptor of VK_FORMAT_R8G8B8A8_UNORM. */
static uint8_t *put_descriptor(uint8_t *at) {
    enum { VERSION = 2, MODEL_RGBSDA = 1, PRIMARIES_BT709 = 1, TRANSFER_LINEAR = 1, CHANNEL_ALPHA = 15 };
    at = PUT_WORDS(at, DESCRIPTOR_SIZE, 0, VERSION | BLOCK_SIZE << 16,
                   MODEL_RGBSDA | PRIMARIES_BT709 << 8 | TRANSFER_LINEAR << 16, 0, CHANNELS, 0);
    for (uint32_t i = 0; i < CHANNELS; i++)
        at = PUT_WORDS(at, 8 * i | 7 << 16 | (i < 3 ? i : CHANNEL_ALPHA) << 24, 0, 0, 255);
    return at;
}

static bool put_head(const haul_allocator *allocator, const haul_image_level *levels, size_t count, haul__buffer *out) {
    static const uint8_t identifier[] = {0xAB, 'K', 'T', 'X', ' ', '2', '0', 0xBB, '\r', '\n', 0x1A, '\n'};
    uint32_t descriptor = HEADER_SIZE + (uint32_t)count * LEVEL_ENTRY_SIZE, keys = descriptor + DESCRIPTOR_SIZE;
    if (!haul__buffer_append(allocator, out, NULL, keys + KEYS_SIZE))
        return false;
    memcpy(out->data, identifier, sizeof identifier);
    uint8_t *at = PUT_WORDS(out->data + sizeof identifier, HAUL_FORMAT_RGBA8, 1, levels->width, levels->height);
    at = PUT_WORDS(at, 0, 0, 1, (uint32_t)count, SCHEME_ZSTD); /* no depth, no layers, one face */
    PUT_WORDS(at, descriptor, DESCRIPTOR_SIZE, keys, KEYS_SIZE);
    at = PUT_WORDS(put_descriptor(out->data + descriptor), sizeof writer_pair);
    memcpy(at, writer_pair, sizeof writer_pair);
    return true;
}

bool haul__ktx2_write(const haul_allocator *allocator, const haul_image_level *levels, size_t count, int zstd_level,
                      haul__buffer *out) {
    ZSTD_CCtx *context = ZSTD_createCCtx_advanced(haul__zstd_memory(allocator));
    bool ok = context && put_head(allocator, levels, count, out);
    /* The file has the smallest level first. */
    for (size_t i = count; ok && i--;) {
        size_t bound = ZSTD_compressBound(levels[i].size);
        void *room = haul__buffer_room(allocator, out, bound);
        size_t size = room ? ZSTD_compressCCtx(context, room, bound, levels[i].data, levels[i].size, zstd_level) : 0;
        ok = room && !ZSTD_isError(size);
        const uint64_t fields[] = {out->size, size, levels[i].size};
        for (size_t j = 0; j < 3; j++)
            haul__put(out->data + HEADER_SIZE + i * LEVEL_ENTRY_SIZE + 8 * j, 8, fields[j]);
        out->size += ok ? size : 0;
    }
    ZSTD_freeCCtx(context);
    return ok;
}
