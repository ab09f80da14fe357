/* Row 10: every PNG to RGBA pixels, cooked and not. */
#include "subject.h"

#include <haul/image.h>
#include <png.h>
#include <stb_image.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_FILE = 64 << 20, IN_FLIGHT = 16 };

typedef uint64_t decoder(const uint8_t *data, size_t size);

static uint64_t decode_each(const workload *work, const contestant *self, decoder *decode) {
    uint8_t *buffer = aligned_alloc(4096, LARGEST_FILE);
    int folder = open(self->path, O_RDONLY | O_DIRECTORY);
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++) {
        int file = openat(folder, work->names[i], O_RDONLY);
        ssize_t size = read(file, buffer, LARGEST_FILE);
        require(size > 0 && size < LARGEST_FILE, work->names[i], "cannot be read");
        close(file);
        sum += decode(buffer, (size_t)size);
    }
    close(folder);
    free(buffer);
    return sum;
}

/* Of 16 bits stb_image would keep the high byte, where libpng and haul round. */
static uint8_t *load_rounded(const uint8_t *data, size_t size, int *width, int *height) {
    uint16_t *deep = stbi_load_16_from_memory(data, (int)size, width, height, &(int){0}, 4);
    for (size_t i = 0; deep && i < (size_t)*width * (size_t)*height * 4; i++)
        ((uint8_t *)deep)[i] = (uint8_t)((deep[i] + 128) / 257);
    return (uint8_t *)deep;
}

static uint64_t decode_with_stb(const uint8_t *data, size_t size) {
    enum { BIT_DEPTH_AT = 24 };
    int width, height;
    uint8_t *pixels = data[BIT_DEPTH_AT] == 16 ? load_rounded(data, size, &width, &height)
                                               : stbi_load_from_memory(data, (int)size, &width, &height, &(int){0}, 4);
    require(pixels != NULL, "stb_image", "failed");
    uint64_t sum = checksum(pixels, (size_t)width * (size_t)height * 4);
    stbi_image_free(pixels);
    return sum;
}

static void read_from_memory(png_structp png, png_bytep out, size_t size) {
    const uint8_t **next = png_get_io_ptr(png);
    memcpy(out, *next, size);
    *next += size;
}

/* With the shortcuts that haul's loader takes. */
static uint64_t decode_with_libpng(const uint8_t *data, size_t size) {
    (void)size;
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, (void *)&data, read_from_memory);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_option(png, PNG_IGNORE_ADLER32, PNG_OPTION_ON);
    png_read_info(png, info);
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xFF, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    size_t stride = png_get_rowbytes(png, info), height = png_get_image_height(png, info);
    uint8_t *pixels = malloc(stride * height);
    require(pixels != NULL, "malloc", "failed");
    while (passes--)
        for (size_t y = 0; y < height; y++)
            png_read_row(png, pixels + y * stride, NULL);
    png_read_end(png, NULL);
    png_destroy_read_struct(&png, &info, NULL);
    uint64_t sum = checksum(pixels, stride * height);
    free(pixels);
    return sum;
}

static uint64_t peer_stb(const workload *work, const contestant *self) {
    return decode_each(work, self, decode_with_stb);
}

static uint64_t peer_libpng(const workload *work, const contestant *self) {
    return decode_each(work, self, decode_with_libpng);
}

/* As the peers do, it lets go of each image once it has used it. Workers need a few to be getting on with. */
static uint64_t subject_images(const workload *work, const contestant *self) {
    haul_store *store = open_source(self->path, (haul_options){.threads = self->setting});
    size_t ahead = self->setting == HAUL_NO_THREADS ? 1 : IN_FLIGHT;
    haul_asset assets[IN_FLIGHT] = {0};
    uint64_t sum = 0;
    for (size_t i = 0, started = 0; i < work->count; i++) {
        for (; started < work->count && started < i + ahead; started++)
            assets[started % ahead] = haul_load(store, work->locators[started], NULL);
        wait_for(store, assets[i % ahead]);
        const haul_image *image = haul_get(store, assets[i % ahead], &haul_type_image);
        sum += checksum(image->pixels, image->levels->size);
        haul_release(store, assets[i % ahead]);
        haul_update(store, 0);
    }
    haul_close(store);
    return sum;
}

#define WITHIN_A_TENTH (1 / 1.1)

static const contestant cooked[] = {
    {"stb_image", peer_stb, "files", .role = PEER},
    {"haul", subject_images, "haul-cooked", SUBJECT, HAUL_NO_THREADS, .target = 4},
    {0},
};

static const contestant cooked_on_two[] = {
    {"stb_image", peer_stb, "files", PEER, .in_halves = true},
    {"haul", subject_images, "haul-cooked", SUBJECT, 2, .target = 4},
    {0},
};

static const contestant uncooked[] = {
    {"libpng", peer_libpng, "files", .role = PEER},
    {"haul-loose", subject_images, "files", SUBJECT, HAUL_NO_THREADS, .target = WITHIN_A_TENTH},
    {"haul-release", subject_images, "haul-default", SUBJECT, HAUL_NO_THREADS, .target = WITHIN_A_TENTH},
    {0},
};

static const contestant uncooked_on_two[] = {
    {"libpng", peer_libpng, "files", PEER, .in_halves = true},
    {"haul-loose", subject_images, "files", SUBJECT, 2, .target = WITHIN_A_TENTH},
    {"haul-release", subject_images, "haul-default", SUBJECT, 2, .target = WITHIN_A_TENTH},
    {0},
};

#define PNGS .list = "pngs", .needs = "small/pngs", .samples = 3

const bench_case image_cases[] = {
    {"10", "small", "Every PNG to pixels, cooked", cooked, .variant = "cooked", PNGS},
    {"10", "small", "Every PNG to pixels, cooked, on two threads", cooked_on_two, .variant = "cooked-2", PNGS},
    {"10", "small", "Every PNG to pixels, uncooked", uncooked, .variant = "uncooked", PNGS},
    {"10", "small", "Every PNG to pixels, uncooked, on two threads", uncooked_on_two, .variant = "uncooked-2", PNGS},
    {0},
};
