/* What the tests of cooking share. */
#ifndef TESTS_TEST_COOK_H
#define TESTS_TEST_COOK_H

#include "test_pack.h"

#include <haul/image.h>

#define COOK (&(haul_pack_options){.cook = true})

/* A TGA, which loads under any image's extension. `pixels` is BGRA, from the top. */
static inline blob tga_of(scratch *s, size_t width, size_t height, const void *pixels) {
    uint8_t header[18] = {
        [2] = 2, [12] = (uint8_t)width, (uint8_t)(width >> 8), (uint8_t)height, (uint8_t)(height >> 8), 32, 0x28};
    blob file = {NULL, sizeof header + width * height * 4};
    file.data = memcpy(scratch_alloc(s, file.size + 1), header, sizeof header);
    memcpy(file.data + sizeof header, pixels, width * height * 4);
    return file;
}

static inline blob put_image(scratch *s, const char *name, size_t width, uint64_t seed) {
    blob file = tga_of(s, width, width, scratch_random(s, seed, width * width * 4).data);
    write_blob(s, name, file);
    return file;
}

static inline haul_asset finished(haul_store *store, haul_asset asset) {
    if (haul_wait(store, asset, 20000) != HAUL_READY)
        fail_msg("%s", haul_error_of(store, asset) ? haul_error_of(store, asset)->message : "it is not ready");
    return asset;
}

static inline const haul_image *image_in(haul_store *store, haul_asset asset, bool is_cooked) {
    const haul_image *image = haul_get(store, finished(store, asset), &haul_type_image);
    require(image);
    assert_int_equal(haul_origin_of(store, asset).is_cooked, is_cooked);
    return image;
}

static inline const haul_image *image_at(haul_store *store, const char *locator, bool is_cooked) {
    return image_in(store, haul_load(store, locator, NULL), is_cooked);
}

static inline void assert_same_image(const haul_image *a, const haul_image *b) {
#define SAME(field) assert_int_equal(a->field, b->field)
    SAME(width), SAME(height), SAME(format), SAME(level_count), SAME(dimensions), SAME(depth), SAME(layers);
    SAME(faces), SAME(is_array), SAME(wants_mipmaps), SAME(block_width), SAME(block_height), SAME(block_depth);
    SAME(block_size), SAME(basis), SAME(basis_file_size);
    SAME(levels->width), SAME(levels->height), SAME(levels->depth), SAME(levels->size);
#undef SAME
    assert_ptr_equal(a->basis_file, b->basis_file);
    assert_ptr_equal(a->pixels, a->levels->data);
    assert_memory_equal(a->pixels, b->pixels, a->levels->size);
}

static inline void assert_holds(const haul_bytes *bytes, blob expected) {
    require(bytes);
    assert_int_equal(bytes->size, expected.size);
    assert_memory_equal(bytes->data, expected.data, expected.size);
}

#endif
