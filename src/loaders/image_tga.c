/* Truevision TGA: true colour, grey and paletted, plain or run-length encoded, from any corner. */
#include "loaders/image_decoder.h"

#include <string.h>

/* Where the header's fields are. */
enum {
    ID_LENGTH_AT = 0,
    HAS_PALETTE_AT = 1,
    TYPE_AT = 2,
    PALETTE_FIRST_AT = 3,
    PALETTE_COUNT_AT = 5,
    PALETTE_BITS_AT = 7,
    WIDTH_AT = 12,
    HEIGHT_AT = 14,
    BITS_AT = 16,
    DESCRIPTOR_AT = 17,
    HEADER_SIZE = 18
};
enum { TYPE_PALETTED = 1, TYPE_COLOUR = 2, TYPE_GREY = 3, TYPE_RLE = 8 };
enum { ALPHA_BITS = 0x0F, FROM_RIGHT = 0x10, FROM_TOP = 0x20, INTERLEAVED = 0xC0 };
enum { PACKET_REPEATS = 0x80, LONGEST_PACKET = 128 };

typedef enum tga_layout { UNKNOWN, GREY, GREY_ALPHA, BGR555, BGRA5551, BGR, BGRA, INDEX } tga_layout;

typedef struct tga_reader {
    const haul__image_file *file;
    size_t at;
    tga_layout layout;
    size_t pixel_size;
    const uint8_t *palette; /* as RGBA */
    size_t palette_first, palette_count;
    bool is_rle, packet_repeats;
    size_t packet_left; /* in pixels; a packet may run on into the next row */
} tga_reader;

bool haul__tga_is_plausible(const uint8_t *data, size_t size) {
    if (size <= TYPE_AT)
        return false;
    int type = data[TYPE_AT] & ~TYPE_RLE;
    return data[HAS_PALETTE_AT] <= 1 && type >= TYPE_PALETTED && type <= TYPE_GREY;
}

static tga_layout colour_layout(unsigned bits, bool has_alpha) {
    if (bits == 15 || bits == 16)
        return bits == 16 && has_alpha ? BGRA5551 : BGR555;
    return bits == 24 ? BGR : bits == 32 ? BGRA : UNKNOWN;
}

static tga_layout pixel_layout(int type, unsigned bits, bool has_alpha) {
    if (type == TYPE_COLOUR)
        return colour_layout(bits, has_alpha);
    if (bits != 8 && bits != 16)
        return UNKNOWN;
    return type == TYPE_PALETTED ? INDEX : bits == 8 ? GREY : GREY_ALPHA;
}

static uint8_t widen_5_bits(unsigned bits) {
    return (uint8_t)(((bits & 31) * 255 + 15) / 31);
}

static void put(uint8_t *out, uint8_t red, uint8_t green, uint8_t blue, uint8_t alpha) {
    out[0] = red;
    out[1] = green;
    out[2] = blue;
    out[3] = alpha;
}

static void convert(tga_layout layout, const uint8_t *in, size_t count, uint8_t *out) {
    const uint8_t *end = out + count * HAUL__RGBA;
    switch (layout) {
    case GREY:
        for (; out < end; out += HAUL__RGBA, in++)
            put(out, in[0], in[0], in[0], 0xFF);
        break;
    case GREY_ALPHA:
        for (; out < end; out += HAUL__RGBA, in += 2)
            put(out, in[0], in[0], in[0], in[1]);
        break;
    case BGR:
        for (; out < end; out += HAUL__RGBA, in += 3)
            put(out, in[2], in[1], in[0], 0xFF);
        break;
    case BGRA:
        for (; out < end; out += HAUL__RGBA, in += 4)
            put(out, in[2], in[1], in[0], in[3]);
        break;
    default:
        for (; out < end; out += HAUL__RGBA, in += 2) {
            unsigned bits = (unsigned)haul__image_little_endian(in, 2);
            put(out, widen_5_bits(bits >> 10), widen_5_bits(bits >> 5), widen_5_bits(bits),
                layout == BGR555 || bits >> 15 ? 0xFF : 0);
        }
    }
}

static const uint8_t *take(tga_reader *reader, size_t size, const char *part) {
    if (size > reader->file->size - reader->at)
        return haul__image_truncated(reader->file, part);
    reader->at += size;
    return reader->file->data + reader->at - size;
}

static bool read_palette(tga_reader *reader, const uint8_t *header, bool has_alpha) {
    unsigned bits = header[PALETTE_BITS_AT];
    reader->palette_first = (size_t)haul__image_little_endian(header + PALETTE_FIRST_AT, 2);
    reader->palette_count =
        header[HAS_PALETTE_AT] ? (size_t)haul__image_little_endian(header + PALETTE_COUNT_AT, 2) : 0;
    const uint8_t *entries = take(reader, reader->palette_count * ((bits + 7) / 8), "the palette");
    if (!entries || reader->layout != INDEX)
        return entries;
    if (!reader->palette_count)
        return haul__image_damaged(reader->file, HAS_PALETTE_AT, "a paletted image has no palette");
    tga_layout layout = colour_layout(bits, has_alpha);
    if (layout == UNKNOWN)
        return haul__image_damaged(reader->file, PALETTE_BITS_AT, "palette entries cannot have %u bits", bits);
    uint8_t *palette = haul_loading_scratch(reader->file->loading, reader->palette_count * HAUL__RGBA);
    if (palette)
        convert(layout, entries, reader->palette_count, palette);
    reader->palette = palette;
    return palette;
}

static bool read_pixels(tga_reader *reader, size_t count, uint8_t *out) {
    const uint8_t *in = take(reader, count * reader->pixel_size, "the pixel data");
    if (!in)
        return false;
    if (reader->layout != INDEX) {
        convert(reader->layout, in, count, out);
        return true;
    }
    for (; count--; in += reader->pixel_size, out += HAUL__RGBA) {
        size_t index = (size_t)haul__image_little_endian(in, reader->pixel_size);
        if (index - reader->palette_first >= reader->palette_count)
            return haul__image_damaged(reader->file, (size_t)(in - reader->file->data),
                                       "colour %zu is not in the palette, which has %zu to %zu", index,
                                       reader->palette_first, reader->palette_first + reader->palette_count - 1);
        memcpy(out, reader->palette + (index - reader->palette_first) * HAUL__RGBA, HAUL__RGBA);
    }
    return true;
}

static bool read_encoded_row(tga_reader *reader, size_t width, uint8_t *out, uint8_t *repeated) {
    while (width) {
        if (!reader->packet_left) {
            const uint8_t *packet = take(reader, 1, "the pixel data");
            if (!packet)
                return false;
            reader->packet_left = (size_t)(*packet & ~PACKET_REPEATS) + 1;
            reader->packet_repeats = *packet & PACKET_REPEATS;
            if (reader->packet_repeats && !read_pixels(reader, 1, repeated))
                return false;
        }
        size_t count = reader->packet_left < width ? reader->packet_left : width;
        if (reader->packet_repeats)
            for (size_t i = 0; i < count; i++)
                memcpy(out + i * HAUL__RGBA, repeated, HAUL__RGBA);
        else if (!read_pixels(reader, count, out))
            return false;
        out += count * HAUL__RGBA;
        width -= count;
        reader->packet_left -= count;
    }
    return true;
}

static void mirror(uint8_t *row, size_t width) {
    for (uint8_t *left = row, *right = row + (width - 1) * HAUL__RGBA; left < right;
         left += HAUL__RGBA, right -= HAUL__RGBA) {
        uint8_t held[HAUL__RGBA];
        memcpy(held, left, sizeof held);
        memcpy(left, right, sizeof held);
        memcpy(right, held, sizeof held);
    }
}

/* Writers that declare no alpha bits put either real alpha or zeros in the spare byte. */
static void make_opaque_if_invisible(uint8_t *pixels, size_t size) {
    for (size_t at = 3; at < size; at += HAUL__RGBA)
        if (pixels[at])
            return;
    for (size_t at = 3; at < size; at += HAUL__RGBA)
        pixels[at] = 0xFF;
}

haul_image *haul__tga_decode(haul__image_file *file) {
    tga_reader reader = {.file = file};
    const uint8_t *header = take(&reader, HEADER_SIZE + (size_t)file->data[ID_LENGTH_AT], "the header");
    if (!header)
        return NULL;
    unsigned bits = header[BITS_AT], descriptor = header[DESCRIPTOR_AT];
    bool has_alpha = descriptor & ALPHA_BITS;
    reader.is_rle = header[TYPE_AT] & TYPE_RLE;
    reader.pixel_size = (bits + 7) / 8;
    reader.layout = pixel_layout(header[TYPE_AT] & ~TYPE_RLE, bits, has_alpha);
    if (reader.layout == UNKNOWN)
        return haul__image_damaged(file, BITS_AT, "image type %d cannot have %u bits a pixel", header[TYPE_AT], bits);
    if (descriptor & INTERLEAVED)
        return haul__image_damaged(file, DESCRIPTOR_AT, "its rows are interleaved; export it without that");
    if (!read_palette(&reader, header, has_alpha))
        return NULL;

    uint32_t width = (uint32_t)haul__image_little_endian(header + WIDTH_AT, 2);
    uint32_t height = (uint32_t)haul__image_little_endian(header + HEIGHT_AT, 2);
    uint64_t count = (uint64_t)width * height;
    uint64_t least_bytes = reader.is_rle ? count / LONGEST_PACKET * (1 + reader.pixel_size) : count * reader.pixel_size;
    uint8_t *pixels, repeated[HAUL__RGBA] = {0};
    haul_image *image = haul__image_create(file, width, height, reader.at + least_bytes, &pixels);
    if (!image)
        return NULL;
    for (size_t y = 0; y < height; y++) {
        uint8_t *row = pixels + (descriptor & FROM_TOP ? y : height - 1 - y) * width * HAUL__RGBA;
        if (!(reader.is_rle ? read_encoded_row(&reader, width, row, repeated) : read_pixels(&reader, width, row)))
            return NULL;
        if (descriptor & FROM_RIGHT)
            mirror(row, width);
    }
    if (!has_alpha)
        make_opaque_if_invisible(pixels, image->levels->size);
    return image;
}
