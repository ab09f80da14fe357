/* Cooked images give what their originals do, and their files are standard KTX2. */
#include "test_cook.h"

#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>
#include <png.h>
#include <webp/encode.h>
#include <zstd.h>

enum { WIDTH = 37, HEIGHT = 21, STRIDE = WIDTH * 4 };

static void write_jpeg(scratch *s, const char *name, uint8_t *pixels) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    unsigned char *data = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &data, &size);
    jpeg.image_width = WIDTH, jpeg.image_height = HEIGHT, jpeg.input_components = 4, jpeg.in_color_space = JCS_EXT_RGBX;
    jpeg_set_defaults(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    for (size_t y = 0; y < HEIGHT; y++)
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){pixels + y * STRIDE}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    scratch_write(s, name, data, size);
    free(data);
}

static void write_each_format(scratch *s) {
    uint8_t *pixels = (uint8_t *)scratch_random(s, 1, (size_t)STRIDE * HEIGHT).data, *webp;
    png_image png = {.version = PNG_IMAGE_VERSION, .width = WIDTH, .height = HEIGHT, .format = PNG_FORMAT_RGBA};
    scratch_mkdir(s, "in");
    require(png_image_write_to_file(&png, scratch_path(s, "in/a.PNG"), 0, pixels, 0, NULL));
    write_jpeg(s, "in/b.jpeg", pixels);
    size_t size = WebPEncodeRGBA(pixels, WIDTH, HEIGHT, STRIDE, 70, &webp);
    scratch_write(s, "in/c.webp", webp, size);
    WebPFree(webp);
    put_image(s, "in/large.tga", 300, 2);
    write_blob(s, "in/dot.tga", tga_of(s, 1, 1, "bgra"));
}

static void every_format_gives_the_same_value(void **state) {
    scratch *s = *state;
    static const char *const outputs[] = {"out", "out.tar", "out.tar.zst"}, *const instructors[] = {"", "?srgb=0",
                                                                                                    "?srgb=1&x"};
    write_each_format(s);
    haul_store *loose = open_source(s, "in", NULL);
    name_list files = find_files(s, "in", "*");
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        assert_int_equal(pack(s, "in", outputs[i], COOK).cooked_files, 5);
        haul_store *cooked = open_source(s, outputs[i], NULL);
        for (size_t j = 0; j < files.count * COUNT_OF(instructors); j++) {
            const char *locator = scratch_format(s, "%s%s", files.names[j % files.count], instructors[j / files.count]);
            assert_same_image(image_at(cooked, locator, true), image_at(loose, locator, false));
        }
        assert_int_equal(haul_wait(cooked, haul_load(cooked, "a.PNG?srgb=2", NULL), 0), HAUL_FAILED);
        assert_serves(s, cooked, "in");
    }
}

static void png_suite_gives_the_same_values(void **state) {
    scratch *s = *state;
    const char *suite = HAUL_SHARED_DIR "/formats/png";
    if (!scratch_exists(s, suite))
        skip();
    process_must(s, ARGV("cp", "-RL", "--no-preserve=mode", suite, "in"), NULL);
    name_list files = find_files(s, "in", "*.png");
    assert_int_equal(pack(s, "in", "out", COOK).cooked_files, files.count);
    haul_store *loose = open_source(s, "in", NULL), *cooked = open_source(s, "out", NULL);
    for (size_t i = 0; i < files.count; i++)
        assert_same_image(image_at(cooked, files.names[i], true), image_at(loose, files.names[i], false));
}

static uint32_t word_at(blob file, size_t at) {
    const uint8_t *bytes = (const uint8_t *)file.data + at;
    require(at + 4 <= file.size);
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static void the_file_is_laid_out_as_the_specification_says(void **state) {
    scratch *s = *state;
    blob original = put_image(s, "in/a.tga", 4, 1);
    pack(s, "in", "out.tar", &(haul_pack_options){.cook = true, .mipmaps = true});
    process_must(s, ARGV("tar", "-xf", "out.tar", "-C", scratch_mkdir(s, "x")), NULL);
    assert_memory_equal(scratch_read(s, "x/a.tga").data, original.data, original.size);
    blob file = scratch_read(s, "x/.haul-cooked/a.tga.ktx2");
    static const uint32_t header[] = {37, 1, 4, 4, 0, 0, 1, 3, 2, 152, 92, 244, 20, 0, 0, 0, 0};
    static const uint32_t descriptor[] = {92, 0, 0x00580002, 0x00010101, 0, 4, 0,   0x00070000, 0, 0, 255, 0x01070008,
                                          0,  0, 255,        0x02070010, 0, 0, 255, 0x0F070018, 0, 0, 255};
    assert_memory_equal(file.data, "\xABKTX 20\xBB\r\n\x1A\n", 12);
    for (size_t i = 0; i < COUNT_OF(header); i++)
        assert_int_equal(word_at(file, 12 + 4 * i), header[i]);
    for (size_t i = 0; i < COUNT_OF(descriptor); i++)
        assert_int_equal(word_at(file, 152 + 4 * i), descriptor[i]);
    assert_memory_equal(file.data + 244, "\x0F\0\0\0KTXwriter\0haul\0", 20);
    size_t end = 264;
    for (size_t level = 3; level--; end += word_at(file, 88 + 24 * level)) {
        char pixels[64];
        assert_int_equal(word_at(file, 80 + 24 * level), end);
        assert_int_equal(word_at(file, 96 + 24 * level), 64 >> 2 * level);
        assert_int_equal(ZSTD_decompress(pixels, sizeof pixels, file.data + end, word_at(file, 88 + 24 * level)),
                         64 >> 2 * level);
    }
    assert_int_equal(end, file.size);

    write_blob(s, "again/a.ktx2", file);
    write_blob(s, "again/misnamed.png", file);
    assert_int_equal(pack(s, "again", "out", COOK).cooked_files, 0);
}

static void identical_images_are_whole_after_tar_extracts_them(void **state) {
    scratch *s = *state;
    put_image(s, "in/a.tga", 32, 1);
    put_image(s, "in/b.tga", 32, 1);
    pack(s, "in", "out.tar", COOK);
    process_must(s, ARGV("tar", "-xf", "out.tar", "-C", scratch_mkdir(s, "x")), NULL);
    assert_same(s, "x/b.tga", "in/b.tga");
    assert_same_image(image_at(open_source(s, "x/.haul-cooked", NULL), "b.tga.ktx2", false),
                      image_at(open_source(s, "out.tar", NULL), "b.tga", true));
}

static void mip_levels_are_means_of_what_they_cover(void **state) {
    scratch *s = *state;
    blob contrast = tga_of(s, 2, 1, "\0\0\0\xFF\xFF\xFF\xFF\xFF"),
         fringe = tga_of(s, 1, 2, "\x50\x60\x70\xFF\0\xFF\0\0");
    write_blob(s, "in/color/contrast.tga", contrast);
    write_blob(s, "in/data/contrast.tga", contrast);
    write_blob(s, "in/color/fringe.tga", fringe);
    write_blob(s, "in/data/fringe.tga", fringe);
    write_blob(s, "in/data/odd.tga", tga_of(s, 5, 1, "\0\0\0\0\0\0\0\0dddd\0\0\0\0\xC8\xC8\xC8\xC8"));
    put_image(s, "in/color/square.tga", 37, 1);
    scratch_write_text(s, "in/haul.json",
                       "{\"process\": [{\"assets\": [\"data/*\"], \"processor\": \"image\", \"settings\": "
                       "{\"mipmaps\": \"data\", \"level\": 19}}]}");
    pack(s, "in", "out", &(haul_pack_options){.cook = true, .mipmaps = true});
    haul_store *store = open_source(s, "out", NULL);
    assert_memory_equal(image_at(store, "color/contrast.tga", true)->levels[1].data, "\xBC\xBC\xBC\xFF", 4);
    assert_memory_equal(image_at(store, "data/contrast.tga", true)->levels[1].data, "\x80\x80\x80\xFF", 4);
    assert_memory_equal(image_at(store, "color/fringe.tga", true)->levels[1].data, "\x70\x60\x50\x80", 4);
    assert_memory_equal(image_at(store, "data/fringe.tga", true)->levels[1].data, "\x38\xB0\x28\x80", 4);
    assert_memory_equal(image_at(store, "data/odd.tga", true)->levels[1].data,
                        "\x14\x14\x14\x14"
                        "dddd",
                        8);
    const haul_image *square = image_at(store, "color/square.tga", true);
    assert_int_equal(square->level_count, 6);
    assert_int_equal(square->levels[5].size, 4);
    assert_memory_equal(square->pixels, image_at(open_source(s, "in", NULL), "color/square.tga", false)->pixels,
                        square->levels->size);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_format_gives_the_same_value),
        scratch_test(png_suite_gives_the_same_values),
        scratch_test(the_file_is_laid_out_as_the_specification_says),
        scratch_test(identical_images_are_whole_after_tar_extracts_them),
        scratch_test(mip_levels_are_means_of_what_they_cover),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
