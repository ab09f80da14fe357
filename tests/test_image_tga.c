#include "test_image.h"

enum { PALETTED = 1, COLOUR = 2, GREY = 3, RLE = 8, FROM_RIGHT = 0x10, FROM_TOP = 0x20 };

typedef struct tga {
    uint8_t type, bits, descriptor, id_length, palette_bits;
    uint16_t width, height, palette_first, palette_count;
} tga;

#define TGA(r, body, ...) make_tga(r, (tga){__VA_ARGS__}, body, sizeof(body) - 1)

static blob make_tga(rig *r, tga header, const char *body, size_t size) {
    uint8_t *data = scratch_alloc(r->s, 18 + size);
    data[0] = header.id_length;
    data[1] = header.palette_count > 0;
    data[2] = header.type;
    put_little_endian(data + 3, 2, header.palette_first);
    put_little_endian(data + 5, 2, header.palette_count);
    data[7] = header.palette_bits;
    put_little_endian(data + 12, 2, header.width ? header.width : 2);
    put_little_endian(data + 14, 2, header.height ? header.height : 1);
    data[16] = header.bits;
    data[17] = header.descriptor;
    memcpy(data + 18, body, size);
    return (blob){(char *)data, 18 + size};
}

static void every_layout_gives_rgba(void **state) {
    rig *r = opened(state);
    const struct {
        blob file;
        const char *pixels;
    } cases[] = {
        {TGA(r, "\1\2\3\4\5\6", COLOUR, 24, .descriptor = 0), "\3\2\1\377\6\5\4\377"},
        {TGA(r, "id\1\2\3\4\5\6\7\0", COLOUR, 32, 8, .id_length = 2), "\3\2\1\4\7\6\5\0"},
        {TGA(r, "\1\2\3\0\5\6\7\0", COLOUR, 32, .descriptor = 8), "\3\2\1\0\7\6\5\0"},
        {TGA(r, "\1\2\3\0\5\6\7\0", COLOUR, 32, .descriptor = 0), "\3\2\1\377\7\6\5\377"},
        {TGA(r, "\1\2\3\0\5\6\7\10", COLOUR, 32, .descriptor = 0), "\3\2\1\0\7\6\5\10"},
        {TGA(r, "\x00\x7C\x10\x00", COLOUR, 15, .descriptor = 0), "\377\0\0\377\0\0\204\377"},
        {TGA(r, "\xE0\x83\x1F\x00", COLOUR, 16, .descriptor = 0), "\0\377\0\377\0\0\377\377"},
        {TGA(r, "\xE0\x83\x1F\x00", COLOUR, 16, .descriptor = 1), "\0\377\0\377\0\0\377\0"},
        {TGA(r, "\1\2", GREY, 8, .descriptor = 0), "\1\1\1\377\2\2\2\377"},
        {TGA(r, "\1\2\3\4", GREY, 16, .descriptor = 8), "\1\1\1\2\3\3\3\4"},
        {TGA(r, "\1\2\3\4\5\6\1\0", PALETTED, 8, .palette_bits = 24, .palette_count = 2), "\6\5\4\377\3\2\1\377"},
        {TGA(r, "\1\2\3\4\5\6\7\10\1\1\0\1", PALETTED, 16, 8, .palette_bits = 32, .palette_first = 256,
             .palette_count = 2),
         "\7\6\5\10\3\2\1\4"},
        {TGA(r, "\x00\x7C\x81\0", PALETTED | RLE, 8, .palette_bits = 15, .palette_count = 1),
         "\377\0\0\377\377\0\0\377"},
        {TGA(r, "xyz\1\2\3\4\5\6", COLOUR, 24, .palette_bits = 24, .palette_count = 1), "\3\2\1\377\6\5\4\377"},
        {TGA(r, "\1\1\2\3\4\5\6", COLOUR | RLE, 24, .descriptor = 0), "\3\2\1\377\6\5\4\377"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_pixels(decoded(r, cases[i].file), 2, 1, cases[i].pixels);
        expect_every_truncation_to_fail(r, cases[i].file);
        assert_true(survive_every_damaged_byte(r, cases[i].file) > 0);
    }
}

static void expect_greys(const haul_image *image, const char *greys) {
    assert_int_equal(image->width * image->height, strlen(greys));
    for (size_t i = 0; greys[i]; i++)
        assert_int_equal(image->pixels[i * 4], greys[i]);
}

static void rows_start_from_any_corner(void **state) {
    rig *r = opened(state);
    static const struct {
        uint8_t origin;
        const char *plain, *encoded;
    } cases[] = {{FROM_TOP, "abcdef", "abcccc"},
                 {0, "defabc", "cccabc"},
                 {FROM_RIGHT, "fedcba", "ccccba"},
                 {FROM_TOP | FROM_RIGHT, "cbafed", "cbaccc"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_greys(decoded(r, TGA(r, "abcdef", GREY, 8, cases[i].origin, .width = 3, .height = 2)), cases[i].plain);
        /* In the first a literal packet runs on into the next row, and in the second a repeating one. */
        expect_greys(decoded(r, TGA(r, "\5abcdef", GREY | RLE, 8, cases[i].origin, .width = 3, .height = 2)),
                     cases[i].plain);
        expect_greys(decoded(r, TGA(r, "\1ab\203c", GREY | RLE, 8, cases[i].origin, .width = 3, .height = 2)),
                     cases[i].encoded);
    }
}

static void a_bad_file_says_where_and_why(void **state) {
    rig *r = opened(state);
    assert_contains(refusal(r, TGA(r, "\1\2\3\0\1", PALETTED, 8, .palette_bits = 24, .palette_count = 1)),
                    "byte 22: colour 1 is not in the palette");
    assert_contains(
        refusal(r, TGA(r, "\1\2\3\4\5", PALETTED, 8, .palette_bits = 24, .palette_first = 5, .palette_count = 1)),
        "byte 21: colour 4");
    assert_contains(refusal(r, TGA(r, "\0\0", PALETTED, .bits = 8)), "has no palette");
    assert_contains(refusal(r, TGA(r, "\0\0\0", PALETTED, 8, .palette_bits = 8, .palette_count = 1)), "8 bits");
    assert_contains(refusal(r, TGA(r, "\0\0", COLOUR, .bits = 7)), "byte 16: image type 2 cannot have 7 bits");
    assert_contains(refusal(r, TGA(r, "\0\0", GREY, 8, .descriptor = 0x40)), "interleaved");
    assert_contains(refusal(r, TGA(r, "\377a", GREY | RLE, 8, .width = 16384, .height = 16384)), "too soon");
    assert_contains(refusal(r, TGA(r, "\377a", GREY | RLE, 8, .width = 65535, .height = 65535)), "past the limit");
}

static void only_a_footer_marks_a_tga_of_unknown_name(void **state) {
    rig *r = opened(state);
    blob bare = TGA(r, "ab", GREY, .bits = 8),
         signed_file = TGA(r, "ab\0\0\0\0\0\0\0\0TRUEVISION-XFILE.\0", GREY, .bits = 8);
    scratch_write(r->s, "local/bare.tga", bare.data, bare.size);
    scratch_write(r->s, "local/bare.dat", bare.data, bare.size);
    scratch_write(r->s, "local/signed.dat", signed_file.data, signed_file.size);
    expect_greys(image_of(r, haul_load(r->store, "bare.tga", NULL)), "ab");
    expect_greys(image_of(r, haul_load(r->store, "signed.dat", NULL)), "ab");
    assert_blob_equal(rig_bytes(r, haul_load(r->store, "bare.dat", NULL)), bare);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(every_layout_gives_rgba),
        rig_test(rows_start_from_any_corner),
        rig_test(a_bad_file_says_where_and_why),
        rig_test(only_a_footer_marks_a_tga_of_unknown_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
