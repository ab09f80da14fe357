#include "test_image.h"

#include <zstd.h>

enum { FORMAT_BC7 = 145, MODEL_ETC1S = 163, MODEL_UASTC = 166, BASIS_LZ = 1, ZSTD = 2, MOST_LEVELS = 4 };
enum { WIDTH_AT = 20, LAYERS_AT = 32, FACES_AT = 36, LEVELS_AT = 40, SCHEME_AT = 44, INDEX_AT = 80 };

typedef struct ktx {
    uint32_t format, width, height, depth, layers, faces, levels, scheme;
    uint8_t model, block_side, block_size;
    size_t sizes[MOST_LEVELS];
} ktx;

static const ktx mipmapped = {
    .format = HAUL_FORMAT_RGBA8_SRGB, .width = 5, .height = 2, .levels = 3, .block_size = 4, .sizes = {40, 8, 4}};

/* Level n holds the random bytes of seed n. */
static blob make_ktx(rig *r, ktx spec) {
    enum { CAPACITY = 4096, DESCRIPTOR_SIZE = 44 };
    char *data = scratch_alloc(r->s, CAPACITY);
    memcpy(data, "\xABKTX 20\xBB\r\n\x1A\n", 13);
    size_t count = spec.levels ? spec.levels : 1, at = INDEX_AT + count * 24;
    const uint64_t fields[] = {
        spec.format, 1,           spec.width, spec.height,    spec.depth, spec.layers, spec.faces ? spec.faces : 1,
        spec.levels, spec.scheme, at,         DESCRIPTOR_SIZE};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_little_endian(data + 12 + i * 4, 4, fields[i]);
    data[at] = DESCRIPTOR_SIZE;
    data[at + 12] = (char)spec.model;
    data[at + 16] = data[at + 17] = (char)(spec.block_side ? spec.block_side - 1 : 0);
    data[at + 20] = (char)spec.block_size;
    at += DESCRIPTOR_SIZE;
    for (size_t level = count; level--;) {
        blob bytes = scratch_random(r->s, level, spec.sizes[level]);
        size_t size = bytes.size;
        if (spec.scheme == ZSTD)
            size = ZSTD_compress(data + at, CAPACITY - at, bytes.data, bytes.size, 1);
        else
            memcpy(data + at, bytes.data, size);
        require(!ZSTD_isError(size));
        char *entry = data + INDEX_AT + level * 24;
        put_little_endian(entry, 8, at);
        put_little_endian(entry + 8, 8, size);
        put_little_endian(entry + 16, 8, spec.scheme == BASIS_LZ ? 0 : bytes.size);
        at += size;
    }
    return (blob){data, at};
}

/* Loaded from a file, whose bytes only the image can be keeping. */
static const haul_image *expect_levels(rig *r, ktx spec) {
    blob file = make_ktx(r, spec);
    scratch_write(r->s, "local/a.ktx2", file.data, file.size);
    haul_asset asset = rig_ready(r, haul_load(rig_open(r, r->local, NULL), "a.ktx2", NULL));
    haul_update(r->store, 0);
    const haul_image *image = image_of(r, asset);
    assert_int_equal(image->format, spec.format);
    assert_int_equal(image->level_count, spec.levels ? spec.levels : 1);
    for (size_t i = 0; i < image->level_count; i++)
        assert_blob_equal(copy_of(r, image->levels[i].data, image->levels[i].size),
                          scratch_random(r->s, i, spec.sizes[i]));
    if (image->basis)
        assert_blob_equal(copy_of(r, image->basis_file, image->basis_file_size), file);
    return image;
}

static void levels_come_largest_first(void **state) {
    rig *r = *state;
    for (ktx spec = mipmapped; spec.scheme <= ZSTD; spec.scheme += ZSTD) {
        const haul_image *image = expect_levels(r, spec);
        expect_pixels(image, 5, 2, scratch_random(r->s, 0, 40).data);
        assert_true(image->levels[1].width == 2 && image->levels[1].height == 1 && image->levels[1].depth == 1);
        assert_true(image->dimensions == 2 && !image->is_array && !image->wants_mipmaps && !image->basis_file);
        assert_int_equal(image_of(r, load_file(r, make_ktx(r, spec), "?srgb=0"))->format, HAUL_FORMAT_RGBA8);
    }
}

static void shapes_are_described(void **state) {
    rig *r = *state;
    ktx cubes = {FORMAT_BC7,         5, 5, .layers = 2, .faces = 6, .levels = 2, .block_side = 4, .block_size = 16,
                 .sizes = {768, 192}};
    const haul_image *image = expect_levels(r, cubes);
    assert_true(image->layers == 2 && image->faces == 6 && image->is_array && !image->pixels);
    assert_true(image->block_width == 4 && image->block_height == 4 && image->block_size == 16);
    assert_int_equal(image_of(r, load_file(r, make_ktx(r, cubes), "?srgb=1"))->format, FORMAT_BC7);

    image = expect_levels(r, (ktx){HAUL_FORMAT_RGBA8, 2, 2, 4, .levels = 3, .sizes = {64, 8, 4}});
    assert_true(image->dimensions == 3 && image->depth == 4 && image->levels[1].depth == 2);

    image = expect_levels(r, (ktx){HAUL_FORMAT_RGBA8, 4, .layers = 1, .sizes = {16}});
    assert_true(image->dimensions == 1 && image->height == 1 && image->is_array && image->wants_mipmaps);
}

static void basis_is_left_for_a_transcoder(void **state) {
    const haul_image *image = expect_levels(*state, (ktx){0, 8, 8, .levels = 2, .scheme = BASIS_LZ,
                                                          .model = MODEL_ETC1S, .block_side = 4, .sizes = {7, 3}});
    assert_true(image->basis == HAUL_BASIS_ETC1S && !image->pixels && !image->block_size);
    image = expect_levels(
        *state, (ktx){0, 8, 8, .levels = 2, .scheme = ZSTD, .model = MODEL_UASTC, .block_side = 4, .sizes = {64, 16}});
    assert_true(image->basis == HAUL_BASIS_UASTC && image->block_size == 16);
}

static void a_bad_file_says_where_and_why(void **state) {
    rig *r = opened(state);
    static const struct {
        uint32_t scheme, at, value;
        const char *message;
    } cases[] = {
        {0, 8, 0, "line endings"},
        {0, WIDTH_AT, 0, "no image"},
        {0, WIDTH_AT, 6, "byte 80: level 0 has 40 bytes for 12 blocks of 4"},
        {0, WIDTH_AT, UINT32_MAX, "past the limit"},
        {0, LAYERS_AT, UINT32_MAX, "past the limit"},
        {0, FACES_AT, 6, "byte 36: it has 6 faces"},
        {0, LEVELS_AT, 4, "4 levels are too many"},
        {0, LEVELS_AT, UINT32_MAX, "too many"},
        {0, SCHEME_AT, 3, "scheme 3 is not supported"},
        {0, SCHEME_AT, BASIS_LZ, "other than ETC1S"},
        {0, SCHEME_AT, ZSTD, "zstd data of level 0 is damaged"},
        {0, INDEX_AT + 24 + 4, UINT32_MAX, "inside level 1"},
        {ZSTD, INDEX_AT + 16, 44, "level 0 has 44 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ktx spec = mipmapped;
        spec.scheme = cases[i].scheme;
        blob file = make_ktx(r, spec);
        put_little_endian(file.data + cases[i].at, 4, cases[i].value);
        assert_contains(refusal(r, file), cases[i].message);
    }
    blob huge = make_ktx(r, (ktx){HAUL_FORMAT_RGBA8, 16384, 16384, .scheme = ZSTD, .sizes = {4}});
    put_little_endian(huge.data + INDEX_AT + 16, 8, 1 << 30);
    assert_contains(refusal(r, huge), "of zstd can hold");
}

static void truncation_and_damage_are_survived(void **state) {
    rig *r = opened(state);
    for (ktx spec = mipmapped; spec.scheme <= ZSTD; spec.scheme += ZSTD) {
        expect_every_truncation_to_fail(r, make_ktx(r, spec));
        assert_true(survive_every_damaged_byte(r, make_ktx(r, spec)) > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(levels_come_largest_first),          rig_test(shapes_are_described),
        rig_test(basis_is_left_for_a_transcoder),     rig_test(a_bad_file_says_where_and_why),
        rig_test(truncation_and_damage_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
