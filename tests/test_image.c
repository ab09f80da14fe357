/* PNG, JPEG and WebP, from files that their libraries' encoders make, and what holds for every format. */
#include "test_image.h"

#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>
#include <png.h>
#include <webp/encode.h>
#include <zlib.h>

enum { WIDTH = 19, HEIGHT = 11, PIXELS = WIDTH * HEIGHT, LOSSY_TOLERANCE = 16 };

/* Smooth, so that lossy formats stay close, and different in each channel and direction. */
static uint8_t *gradient(rig *r, bool has_alpha) {
    uint8_t *pixels = scratch_alloc(r->s, (size_t)PIXELS * 4), *next = pixels;
    for (int i = 0; i < PIXELS; i++) {
        *next++ = (uint8_t)(20 + i % WIDTH * 5);
        *next++ = (uint8_t)(200 - i / WIDTH * 6);
        *next++ = 130;
        *next++ = (uint8_t)(has_alpha ? 1 + i : 255);
    }
    return pixels;
}

static blob make_png(rig *r, const uint8_t *pixels) {
    png_image image = {.version = PNG_IMAGE_VERSION, .width = WIDTH, .height = HEIGHT, .format = PNG_FORMAT_RGBA};
    blob file = {scratch_alloc(r->s, 4096), 4096};
    require(png_image_write_to_memory(&image, file.data, &file.size, 0, pixels, 0, NULL));
    return file;
}

static blob make_paletted_png(rig *r) {
    static const uint8_t palette[] = {1, 2, 3, 4, 5, 6, 7, 255}, indices[] = {1, 0};
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = 2,
                       .height = 1,
                       .format = PNG_FORMAT_RGBA_COLORMAP,
                       .colormap_entries = 2};
    blob file = {scratch_alloc(r->s, 4096), 4096};
    require(png_image_write_to_memory(&image, file.data, &file.size, 0, indices, 0, palette));
    return file;
}

typedef enum jpeg_kind { BASELINE, PROGRESSIVE, ARITHMETIC, GREY, CMYK } jpeg_kind;

static blob make_jpeg(rig *r, const uint8_t *pixels, jpeg_kind kind) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    unsigned char *data = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &data, &size);
    jpeg.image_width = WIDTH;
    jpeg.image_height = HEIGHT;
    jpeg.input_components = 4;
    jpeg.in_color_space = kind == CMYK ? JCS_CMYK : JCS_EXT_RGBA;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 95, TRUE);
    jpeg.arith_code = kind == ARITHMETIC;
    if (kind == GREY)
        jpeg_set_colorspace(&jpeg, JCS_GRAYSCALE);
    if (kind == PROGRESSIVE)
        jpeg_simple_progression(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    for (size_t y = 0; y < HEIGHT; y++)
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){(JSAMPROW)pixels + y * WIDTH * 4}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    blob file = copy_of(r, data, size);
    free(data);
    return file;
}

static blob make_webp(rig *r, const uint8_t *pixels, bool is_lossless) {
    uint8_t *data;
    size_t size = is_lossless ? WebPEncodeLosslessRGBA(pixels, WIDTH, HEIGHT, WIDTH * 4, &data)
                              : WebPEncodeRGBA(pixels, WIDTH, HEIGHT, WIDTH * 4, 95, &data);
    require(size);
    blob file = copy_of(r, data, size);
    WebPFree(data);
    return file;
}

static char *find(blob file, const char *marker) {
    char *at = memmem(file.data, file.size, marker, strlen(marker));
    require(at);
    return at;
}

static void expect_close(const haul_image *image, const uint8_t *pixels) {
    assert_int_equal(image->width, WIDTH);
    assert_int_equal(image->height, HEIGHT);
    for (int i = 0; i < PIXELS * 4; i++)
        assert_in_range(abs(image->pixels[i] - pixels[i]), 0, i % 4 == 3 ? 0 : LOSSY_TOLERANCE);
}

static void lossless_formats_give_the_exact_pixels(void **state) {
    rig *r = opened(state);
    const uint8_t *pixels = gradient(r, true);
    expect_pixels(decoded(r, make_webp(r, pixels, true)), WIDTH, HEIGHT, pixels);
    expect_pixels(decoded(r, make_paletted_png(r)), 2, 1, "\5\6\7\377\1\2\3\4");
    const haul_image *image = decoded(r, make_png(r, pixels));
    expect_pixels(image, WIDTH, HEIGHT, pixels);
    assert_int_equal(image->format, HAUL_FORMAT_RGBA8);
    assert_int_equal((uintptr_t)image->pixels % 16, 0);
    assert_true(image->level_count == 1 && image->dimensions == 2 && image->block_size == 4);
    assert_true(image->depth == 1 && image->layers == 1 && image->faces == 1 && !image->basis);
}

static void lossy_formats_come_close(void **state) {
    rig *r = opened(state);
    uint8_t *pixels = gradient(r, false);
    expect_close(decoded(r, make_webp(r, gradient(r, true), false)), gradient(r, true));
    static const jpeg_kind kinds[] = {BASELINE, PROGRESSIVE, ARITHMETIC};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        expect_close(decoded(r, make_jpeg(r, pixels, kinds[i])), pixels);

    uint8_t *inks = gradient(r, false), *halved = gradient(r, false);
    for (int i = 0; i < PIXELS * 4; i++) {
        if (i % 4 == 3)
            inks[i] = 128;
        else
            halved[i] /= 2;
    }
    expect_close(decoded(r, make_jpeg(r, inks, CMYK)), halved);

    for (size_t i = 0; i < PIXELS; i++)
        memset(pixels + i * 4, pixels[i * 4], 3);
    expect_close(decoded(r, make_jpeg(r, pixels, GREY)), pixels);
}

static void the_content_picks_the_decoder(void **state) {
    rig *r = opened(state);
    const uint8_t *pixels = gradient(r, false);
    const blob files[] = {make_png(r, pixels), make_jpeg(r, pixels, BASELINE), make_webp(r, pixels, true)};
    static const char *const endings[] = {".png", ".JPG", ".jpeg", ".webp", ".tga", ".ktx2", ".unknown", ""};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        for (size_t j = 0; j < COUNT_OF(endings); j++) {
            const char *name = scratch_format(r->s, "%zu%s", i, endings[j]);
            scratch_write(r->s, scratch_format(r->s, "local/%s", name), files[i].data, files[i].size);
            expect_close(image_of(r, haul_load(r->store, name, NULL)), pixels);
        }
    }
}

static void what_is_no_image_is_named(void **state) {
    rig *r = opened(state);
    static const char *const cases[][2] = {{"", "is empty"},
                                           {"some text", "no PNG, JPEG"},
                                           {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
                                           {"GIF89a", "a GIF"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(refusal(r, copy_of(r, cases[i][0], strlen(cases[i][0]))), cases[i][1]);

    blob animation = make_webp(r, gradient(r, true), false);
    find(animation, "VP8X")[8] |= 2;
    assert_contains(refusal(r, animation), "animation");
}

static void a_name_in_another_case_is_the_same_image(void **state) {
    rig *r = *state;
    blob file = make_png(r, gradient(r, true));
    scratch_write(r->s, "local/Rock.PNG", file.data, file.size);
    haul_store *store = rig_open(r, r->local, &(haul_options){.watch = true});
    haul_asset asked = haul_load(store, "rock.png", NULL);
    expect_pixels(image_of(r, asked), WIDTH, HEIGHT, gradient(r, true));
    haul_asset exact = rig_ready(r, haul_load(store, "Rock.PNG", NULL));
    assert_true(same_handle(haul_target(store, asked), haul_target(store, exact)));
    assert_ptr_equal(image_of(r, asked), image_of(r, exact));

    file = make_paletted_png(r);
    scratch_write(r->s, "local/Rock.PNG", file.data, file.size);
    rig_until(r, image_of(r, asked)->width == 2);
}

static void each_srgb_setting_is_its_own_asset(void **state) {
    rig *r = *state;
    blob file = make_png(r, gradient(r, true));
    scratch_write(r->s, "local/t.png", file.data, file.size);
    static const char *const locators[] = {"t.png?srgb=0", "t.png?srgb=1"};
    for (int first = 0; first < 2; first++) {
        haul_store *store = rig_open(r, r->local, NULL);
        haul_asset assets[2];
        assets[first] = haul_load(store, locators[first], NULL);
        assets[!first] = haul_load(store, locators[!first], NULL);
        assert_int_equal(image_of(r, assets[0])->format, HAUL_FORMAT_RGBA8);
        assert_int_equal(image_of(r, assets[1])->format, HAUL_FORMAT_RGBA8_SRGB);
        assert_false(same_handle(haul_target(store, assets[0]), haul_target(store, assets[1])));
        expect_pixels(image_of(r, assets[1]), WIDTH, HEIGHT, image_of(r, assets[0])->pixels);
    }
    assert_contains(rig_failed(r, haul_load(r->store, "t.png?srgb=yes", NULL))->message, "0 or 1");
}

static void truncation_and_damage_are_survived(void **state) {
    rig *r = opened(state);
    const uint8_t *pixels = gradient(r, true);
    const blob files[] = {make_png(r, pixels),
                          make_paletted_png(r),
                          make_jpeg(r, pixels, BASELINE),
                          make_jpeg(r, pixels, PROGRESSIVE),
                          make_jpeg(r, pixels, ARITHMETIC),
                          make_webp(r, pixels, true),
                          make_webp(r, pixels, false)};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        expect_every_truncation_to_fail(r, files[i]);
        assert_true(survive_every_damaged_byte(r, files[i]) > 0);
    }
}

static void damage_is_placed(void **state) {
    rig *r = opened(state);
    blob file = make_paletted_png(r);
    char *transparency = find(file, "tRNS");
    transparency[4] ^= 1;
    assert_contains(refusal(r, file),
                    scratch_format(r->s, "at byte %td: tRNS: CRC error", transparency + 9 - file.data));

    file = make_png(r, gradient(r, true));
    find(file, "IEND")[-5] ^= 1;
    assert_contains(refusal(r, file), "IDAT: CRC error");

    file = make_jpeg(r, gradient(r, false), BASELINE);
    memcpy(find(file, "\xFF\xDA") + 20, (char[]){'\xFF', '\xD9'}, 2);
    assert_contains(refusal(r, file), "premature end of data segment, in the pixel data");

    file = make_webp(r, gradient(r, true), true);
    memset(file.data + 30, 0xFF, file.size - 30);
    assert_contains(refusal(r, file), "past row 0 of 11");
}

static void stray_bytes_between_jpeg_markers_are_harmless(void **state) {
    rig *r = opened(state);
    blob file = make_jpeg(r, gradient(r, false), BASELINE),
         padded = {scratch_alloc(r->s, file.size + 3), file.size + 3};
    size_t at = (size_t)(find(file, "\xFF\xDB") - file.data);
    memcpy(padded.data, file.data, at);
    memcpy(padded.data + at + 3, file.data + at, file.size - at);
    expect_close(decoded(r, padded), gradient(r, false));
}

static void put_big_endian(char *at, size_t width, uint64_t value) {
    for (; width--; value >>= 8)
        at[width] = (char)value;
}

static blob png_claiming(rig *r, uint32_t width, uint32_t height) {
    blob file = make_png(r, gradient(r, true));
    char *header = find(file, "IHDR");
    put_big_endian(header + 4, 4, width);
    put_big_endian(header + 8, 4, height);
    put_big_endian(header + 17, 4, crc32(0, (const Bytef *)header, 17));
    return file;
}

static blob jpeg_claiming(rig *r, uint32_t side) {
    blob file = make_jpeg(r, gradient(r, false), PROGRESSIVE);
    put_big_endian(find(file, "\xFF\xC2") + 5, 4, side << 16 | side);
    return file;
}

static void a_huge_claim_is_refused_before_memory_is_taken(void **state) {
    rig *r = opened(state);
    assert_contains(refusal(r, png_claiming(r, 16384, 16384)), "too soon to hold them");
    assert_contains(refusal(r, jpeg_claiming(r, 16384)), "too soon to hold them");
    assert_contains(refusal(r, png_claiming(r, 16385, 16384)), "268435456");
    assert_contains(refusal(r, png_claiming(r, 65537, 1)), "65536");
    assert_contains(refusal(r, png_claiming(r, INT32_MAX, INT32_MAX)), "past the limit");
    assert_contains(refusal(r, jpeg_claiming(r, 65000)), "past the limit");
}

static void a_png_that_compresses_at_its_best_is_not_refused(void **state) {
    rig *r = opened(state);
    enum { SIDE = 2048 };
    png_image image = {.version = PNG_IMAGE_VERSION, .width = SIDE, .height = SIDE, .format = PNG_FORMAT_RGBA};
    blob file = {scratch_alloc(r->s, 1 << 16), 1 << 16};
    const void *pixels = scratch_alloc(r->s, (size_t)SIDE * SIDE * 4);
    require(png_image_write_to_memory(&image, file.data, &file.size, 0, pixels, 0, NULL));
    expect_pixels(decoded(r, file), SIDE, SIDE, pixels);
}

static void working_memory_is_not_kept(void **state) {
    enum { IMAGES = 100, LESS_THAN_ZLIB_NEEDS = 7000 };
    rig *r = opened(state);
    blob file = make_png(r, gradient(r, true));
    decoded(r, file);
    size_t before = r->heap.bytes;
    for (int i = 0; i < IMAGES; i++)
        decoded(r, file);
    assert_in_range((r->heap.bytes - before) / IMAGES, PIXELS * 4, LESS_THAN_ZLIB_NEEDS);
}

static void every_allocation_may_fail(void **state) {
    rig *r = *state;
    blob file = make_png(r, gradient(r, true));
    scratch_write(r->s, "local/a.png", file.data, file.size);
    for (size_t step = 1;; step++) {
        haul_store *store = rig_open(r, r->local, NULL);
        rig_read(r, "a.png");
        r->heap.refused = false;
        r->heap.fail_at = r->heap.calls + step;
        haul_asset asset = haul_load(store, "a.png", NULL);
        haul_state result = haul_wait(store, asset, PATIENCE_MS);
        r->heap.fail_at = 0;
        if (result == HAUL_FAILED)
            assert_code(haul_error_of(store, asset), HAUL_ERROR_MEMORY);
        else if (result != HAUL_INVALID)
            expect_pixels(image_of(r, asset), WIDTH, HEIGHT, gradient(r, true));
        if (!r->heap.refused)
            break;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(lossless_formats_give_the_exact_pixels),
        rig_test(lossy_formats_come_close),
        rig_test(the_content_picks_the_decoder),
        rig_test(what_is_no_image_is_named),
        rig_tests(a_name_in_another_case_is_the_same_image),
        rig_tests(each_srgb_setting_is_its_own_asset),
        rig_test(truncation_and_damage_are_survived),
        rig_test(damage_is_placed),
        rig_test(stray_bytes_between_jpeg_markers_are_harmless),
        rig_test(a_huge_claim_is_refused_before_memory_is_taken),
        rig_test(a_png_that_compresses_at_its_best_is_not_refused),
        rig_test(working_memory_is_not_kept),
        rig_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
