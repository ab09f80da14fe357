/* JPEG, through libjpeg-turbo. Its libjpeg interface, unlike TurboJPEG, tells where an error is and which warning is
 * which. */
#include "loaders/image_decoder.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

enum {
    MOST_PIXELS_PER_BYTE = 1024, /* Huffman coding spends a bit on each 8 x 8 block, and this leaves a margin */
    MOST_SCANS = 500,            /* each one of a progressive file is a pass over the whole image */
    ROWS_AT_ONCE = 16
};

typedef struct jpeg_reader {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf on_failure;
    haul__image_file *file;
    const char *part; /* what is being read */
} jpeg_reader;

static _Noreturn void refuse(jpeg_reader *reader, const char *cause) {
    size_t at = reader->jpeg.src ? reader->file->size - reader->jpeg.src->bytes_in_buffer : 0;
    haul__image_say_damaged(reader->file, at, "%s, in %s", cause, reader->part);
    longjmp(reader->on_failure, 1);
}

static void on_error(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    refuse(jpeg->client_data, message);
}

/* After most warnings libjpeg would make pixels up. */
static void on_message(j_common_ptr jpeg, int level) {
    jpeg_reader *reader = jpeg->client_data;
    int code = jpeg->err->msg_code;
    if (level >= 0 || code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
        code == JWRN_NOT_SEQUENTIAL)
        return;
    if (code != JWRN_JPEG_EOF)
        on_error(jpeg);
    haul__image_say_truncated(reader->file, reader->part);
    longjmp(reader->on_failure, 1);
}

static void on_progress(j_common_ptr jpeg) {
    jpeg_reader *reader = jpeg->client_data;
    if (reader->jpeg.input_scan_number > MOST_SCANS)
        refuse(reader, "it has too many progressive scans");
    if (haul_loading_cancelled(reader->file->loading))
        refuse(reader, "the load was cancelled");
}

/* Files with Adobe's marker store 255 for no ink. */
static void cmyk_to_rgba(uint8_t *pixel, size_t size, bool is_inverted) {
    unsigned flip = is_inverted ? 0 : 0xFF;
    for (const uint8_t *end = pixel + size; pixel < end; pixel += HAUL__RGBA) {
        for (int i = 0; i < 3; i++)
            pixel[i] = (uint8_t)(((pixel[i] ^ flip) * (pixel[3] ^ flip) + 127) / 255);
        pixel[3] = 0xFF;
    }
}

static haul_image *read_image(jpeg_reader *reader) {
    j_decompress_ptr jpeg = &reader->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &reader->progress;
    jpeg_mem_src(jpeg, reader->file->data, (unsigned long)reader->file->size);
    jpeg_read_header(jpeg, TRUE);

    uint32_t width = jpeg->image_width, height = jpeg->image_height;
    uint64_t least_bytes = jpeg->arith_code ? 0 : (uint64_t)width * height / MOST_PIXELS_PER_BYTE;
    uint8_t *pixels;
    haul_image *image = haul__image_create(reader->file, width, height, least_bytes, &pixels);
    if (!image)
        return NULL;

    bool is_cmyk = jpeg->out_color_space == JCS_CMYK;
    if (!is_cmyk)
        jpeg->out_color_space = JCS_EXT_RGBA;
    reader->part = "the pixel data";
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < height) {
        JSAMPROW rows[ROWS_AT_ONCE];
        JDIMENSION count = 0;
        for (size_t y = jpeg->output_scanline; y < height && count < ROWS_AT_ONCE; y++)
            rows[count++] = pixels + y * width * HAUL__RGBA;
        jpeg_read_scanlines(jpeg, rows, count);
    }
    if (is_cmyk)
        cmyk_to_rgba(pixels, image->levels->size, jpeg->saw_Adobe_marker);
    jpeg_finish_decompress(jpeg);
    return image;
}

static haul_image *try_read_image(jpeg_reader *reader) {
    if (setjmp(reader->on_failure))
        return NULL;
    return read_image(reader);
}

haul_image *haul__jpeg_decode(haul__image_file *file) {
    jpeg_reader reader = {.progress.progress_monitor = on_progress, .file = file, .part = "the header"};
    reader.jpeg.client_data = &reader;
    reader.jpeg.err = jpeg_std_error(&reader.errors);
    reader.errors.error_exit = on_error;
    reader.errors.emit_message = on_message;
    haul_image *image = try_read_image(&reader);
    jpeg_destroy_decompress(&reader.jpeg);
    return image;
}

uint32_t haul__jpeg_version(void) {
    return LIBJPEG_TURBO_VERSION_NUMBER;
}
