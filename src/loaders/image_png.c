/* PNG, through libpng. */
#include "loaders/image_decoder.h"

#include <png.h>
#include <string.h>

enum { BEST_DEFLATE_RATIO = 1032, TRANSPARENCY_CHUNK = 0x74524E53, ROWS_BETWEEN_CHECKS = 256 };

typedef struct png_reader {
    haul__image_file *file;
    size_t at;
    bool is_out_of_memory;
    const char *part; /* what is being read */
} png_reader;

static void *allocate(png_structp png, png_alloc_size_t size) {
    png_reader *reader = png_get_mem_ptr(png);
    void *block = haul_loading_scratch(reader->file->loading, size);
    reader->is_out_of_memory |= !block;
    return block;
}

static void leave_to_scratch(png_structp png, void *block) {
    (void)png;
    (void)block;
}

static void on_error(png_structp png, const char *message) {
    const png_reader *reader = png_get_error_ptr(png);
    if (!reader->is_out_of_memory)
        haul__image_say_damaged(reader->file, reader->at, "%s, in %s", message, reader->part);
    png_longjmp(png, 1);
}

/* libpng drops a damaged optional chunk with a warning. Only tRNS would change the pixels by that. */
static void on_warning(png_structp png, const char *message) {
    if (png_get_io_chunk_type(png) == TRANSPARENCY_CHUNK && strstr(message, "CRC"))
        png_error(png, message);
}

static void read_bytes(png_structp png, png_bytep out, size_t size) {
    png_reader *reader = png_get_io_ptr(png);
    if (size > reader->file->size - reader->at) {
        haul__image_say_truncated(reader->file, reader->part);
        png_longjmp(png, 1);
    }
    memcpy(out, reader->file->data + reader->at, size);
    reader->at += size;
}

static haul_image *read_image(png_reader *reader, png_structp png, png_infop info) {
    png_set_read_fn(png, reader, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* ours are checked below, with a better message */
    /* Colour profiles and text are skipped unparsed, and each chunk's CRC makes zlib's own checksum redundant. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_option(png, PNG_IGNORE_ADLER32, PNG_OPTION_ON);
    png_read_info(png, info);

    uint32_t width = png_get_image_width(png, info), height = png_get_image_height(png, info);
    uint8_t *pixels;
    haul_image *image = haul__image_create(
        reader->file, width, height, (uint64_t)png_get_rowbytes(png, info) * height / BEST_DEFLATE_RATIO, &pixels);
    if (!image)
        return NULL;

    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xFF, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    reader->part = "the pixel data";
    while (passes--) {
        for (size_t y = 0; y < height; y++) {
            if (y % ROWS_BETWEEN_CHECKS == ROWS_BETWEEN_CHECKS - 1 && haul_loading_cancelled(reader->file->loading))
                png_error(png, "the load was cancelled");
            png_read_row(png, pixels + y * width * HAUL__RGBA, NULL);
        }
    }
    reader->part = "the closing chunks";
    png_read_end(png, NULL);
    return image;
}

static haul_image *try_read_image(png_reader *reader, png_structp png, png_infop info) {
    if (setjmp(png_jmpbuf(png)))
        return NULL;
    return read_image(reader, png, info);
}

haul_image *haul__png_decode(haul__image_file *file) {
    png_reader reader = {.file = file, .part = "the opening chunks"};
    png_structp png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &reader, on_error, on_warning, &reader, allocate,
                                               leave_to_scratch);
    png_infop info = png_create_info_struct(png);
    haul_image *image = info ? try_read_image(&reader, png, info) : NULL;
    png_destroy_read_struct(&png, &info, NULL);
    return reader.is_out_of_memory ? NULL : image;
}
