/* What the image tests share. Each helper works on the rig's open store. */
#ifndef TESTS_TEST_IMAGE_H
#define TESTS_TEST_IMAGE_H

#include "support/rig.h"

#include <haul/image.h>

#include <string.h>

static inline rig *opened(void **state) {
    rig *r = *state;
    rig_open(r, r->local, NULL);
    return r;
}

static inline blob copy_of(rig *r, const void *data, size_t size) {
    return (blob){memcpy(scratch_alloc(r->s, size + 1), data, size), size};
}

static inline void put_little_endian(void *at, size_t width, uint64_t value) {
    for (size_t i = 0; i < width; i++, value >>= 8)
        ((uint8_t *)at)[i] = (uint8_t)value;
}

/* Each file gets a name of its own, with no extension. */
static inline haul_asset load_file(rig *r, blob file, const char *instructor) {
    static int count;
    const char *name = scratch_format(r->s, "mem://%d", count++);
    require(haul_write(r->store, name, file.data, file.size, NULL));
    haul_asset asset = haul_load(r->store, scratch_format(r->s, "%s%s", name, instructor),
                                 &(haul_load_options){.type = &haul_type_image});
    haul_wait(r->store, asset, PATIENCE_MS);
    return asset;
}

static inline const haul_image *image_of(rig *r, haul_asset asset) {
    const haul_image *image = haul_get(r->store, rig_ready(r, asset), &haul_type_image);
    require(image);
    return image;
}

static inline const haul_image *decoded(rig *r, blob file) {
    return image_of(r, load_file(r, file, ""));
}

static inline void expect_pixels(const haul_image *image, uint32_t width, uint32_t height, const void *pixels) {
    assert_int_equal(image->width, width);
    assert_int_equal(image->height, height);
    assert_int_equal(image->levels[0].size, (size_t)width * height * 4);
    assert_ptr_equal(image->levels[0].data, image->pixels);
    assert_memory_equal(image->pixels, pixels, image->levels[0].size);
}

static inline const char *refusal(rig *r, blob file) {
    const haul_error *error = rig_failed(r, load_file(r, file, ""));
    assert_code(error, HAUL_ERROR_DECODE);
    return error->message;
}

static inline void expect_every_truncation_to_fail(rig *r, blob file) {
    enum { LONGEST_SIGNATURE = 12 };
    decoded(r, file);
    for (size_t size = 0; size < file.size; size++) {
        const char *message = refusal(r, (blob){file.data, size});
        if (size < LONGEST_SIGNATURE) {
            assert_contains(message, "at byte ");
        } else {
            assert_contains(message, scratch_format(r->s, "ends at byte %zu,", size));
            assert_contains(message, "truncated");
        }
    }
}

/* Changes each byte in turn. Returns how many of the files were refused. */
static inline size_t survive_every_damaged_byte(rig *r, blob file) {
    static const uint8_t flips[] = {0x01, 0x80, 0xFF};
    size_t refused = 0;
    for (size_t at = 0; at < file.size * COUNT_OF(flips); at++) {
        blob damaged = copy_of(r, file.data, file.size);
        ((uint8_t *)damaged.data)[at % file.size] ^= flips[at / file.size];
        haul_asset asset = load_file(r, damaged, "");
        if (haul_state_of(r->store, asset) == HAUL_READY) {
            const haul_image *image = image_of(r, asset);
            if (image->pixels)
                assert_true(image->levels[0].size >= (size_t)image->width * image->height * 4);
        } else {
            assert_code(rig_failed(r, asset), HAUL_ERROR_DECODE);
            refused++;
        }
        haul_release(r->store, asset);
        haul_update(r->store, 0);
    }
    return refused;
}

#endif
