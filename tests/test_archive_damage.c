/* Foreign archives that are cut short or damaged, and memory that runs out. */
#include "test_archive.h"

static const char *const names[] = {"a.txt", "b.bin", "c.txt"};
enum { FILES = COUNT_OF(names) };

typedef struct outcome {
    haul_error error; /* of opening or listing, or else of the last read that failed */
    size_t listed, read;
} outcome;

static void write_input(rig *r, blob *contents) {
    contents[0] = scratch_compressible(r->s, 1, 200);
    contents[1] = scratch_random(r->s, 2, 40);
    contents[2] = scratch_compressible(r->s, 3, 150);
    for (size_t i = 0; i < FILES; i++)
        write_blob(r, scratch_format(r->s, "in/%s", names[i]), contents[i]);
}

/* Fails the test if a read gives wrong bytes. */
static outcome try_reading(rig *r, blob archive, const blob *contents) {
    outcome result = {0};
    haul_options options = {.memory = &(haul_memory){"a", archive.data, archive.size}, .memory_count = 1};
    haul_listing listing;
    r->warnings[0] = 0;
    if (rig_try_open(r, "mem://a", &options, &result.error) && haul_list(r->store, "", &listing, &result.error)) {
        result.listed = listing.count;
        haul_listing_release(&listing);
    }
    for (size_t i = 0; result.listed && i < FILES; i++) {
        haul_bytes bytes;
        haul_error error;
        if (!haul_read(r->store, names[i], &bytes, &error)) {
            result.error = error;
            continue;
        }
        blob got = {(char *)bytes.data, bytes.size};
        assert_blob_equal(got, contents[i]);
        haul_bytes_release(&bytes);
        result.read++;
    }
    rig_close(r);
    return result;
}

static const char *const *make_checked_archives(rig *r, const blob *contents) {
    static const char *const archives[] = {"a.zip", "64.zip", "local/zstd.zip", "a.tar.gz", "a.tar.zst", NULL};
    run_in(r, "zip", "-X", "../a.zip", names[0], names[1], names[2]);
    run_in(r, "zip", "-X", "-fz", "../64.zip", names[0], names[1], names[2]);
    run_in(r, "tar", "-caf", "../a.tar.gz", names[0], names[1], names[2]);
    run_in(r, "tar", "-caf", "../a.tar.zst", names[0], names[1], names[2]);
    zip_item items[FILES];
    for (size_t i = 0; i < FILES; i++)
        items[i] = zstd_item(r->s, names[i], contents[i]);
    write_zip(r, "zstd.zip", items, FILES);
    return archives;
}

static void every_truncation_is_an_error(void **state) {
    rig *r = *state;
    blob contents[FILES];
    write_input(r, contents);
    for (const char *const *name = make_checked_archives(r, contents); *name; name++) {
        blob whole = scratch_read(r->s, *name);
        assert_int_equal(try_reading(r, whole, contents).read, FILES);
        for (size_t size = 1; size < whole.size; size++) {
            outcome result = try_reading(r, (blob){whole.data, size}, contents);
            if (result.error.code != HAUL_ERROR_TRUNCATED || result.listed)
                fail_msg("%s cut to %zu lists %zu: %s", *name, size, result.listed, result.error.message);
        }
    }
}

static void a_cut_plain_tar_is_an_error_or_a_warning(void **state) {
    rig *r = *state;
    blob contents[FILES];
    write_input(r, contents);
    run_in(r, "tar", "--format=pax", "-b1", "-cf", "../a.tar", names[0], names[1], names[2]);
    blob whole = scratch_read(r->s, "a.tar");
    for (size_t size = 1; size < whole.size - 1024; size++) {
        outcome result = try_reading(r, (blob){whole.data, size}, contents);
        if (result.error.code != HAUL_ERROR_TRUNCATED)
            fail_msg("cut to %zu: %s", size, result.error.message);
        if (result.listed)
            assert_contains(r->warnings, "may be truncated");
    }
}

/* No checksum covers a zip's names and file types, so a bit in the directory may rename an entry or make it a link. */
static bool is_in_name_or_type(blob archive, size_t at) {
    for (size_t start = 0; start + 46 < archive.size; start++)
        if (memcmp(archive.data + start, "PK\1\2", 4) == 0 &&
            (at == start + 41 || (at >= start + 46 && at < start + 46 + strlen(names[0]))))
            return true;
    return false;
}

static void no_flipped_bit_gives_wrong_bytes_or_fewer_entries(void **state) {
    rig *r = *state;
    blob contents[FILES];
    write_input(r, contents);
    for (const char *const *name = make_checked_archives(r, contents); *name; name++) {
        blob archive = scratch_read(r->s, *name);
        size_t noticed = 0;
        for (size_t bit = 0; bit < 8 * archive.size; bit++) {
            uint8_t *byte = (uint8_t *)archive.data + bit / 8;
            bool may_hide = is_in_name_or_type(archive, bit / 8);
            *byte ^= (uint8_t)(1 << bit % 8);
            outcome result = try_reading(r, archive, contents);
            *byte ^= (uint8_t)(1 << bit % 8);
            bool is_refused = result.error.code && !result.listed;
            if (!is_refused && !may_hide && (result.listed != FILES || result.error.code == HAUL_ERROR_NOT_FOUND))
                fail_msg("%s with bit %zu flipped lists %zu: %s", *name, bit, result.listed, result.error.message);
            noticed += result.error.code != HAUL_OK;
        }
        assert_true(noticed > 4 * archive.size);
    }
}

static void a_flipped_bit_in_a_zip_fails_only_its_entry(void **state) {
    rig *r = *state;
    blob contents[FILES];
    write_input(r, contents);
    make_checked_archives(r, contents);
    for (size_t i = 0; i < FILES; i++) {
        blob zip = scratch_read(r->s, "a.zip");
        size_t name = offset_of(zip, names[i]);
        zip.data[name + 30] ^= 4;
        outcome result = try_reading(r, zip, contents);
        assert_int_equal(result.read, FILES - 1);
        assert_code(&result.error, HAUL_ERROR_CORRUPT);
        assert_contains(result.error.message, names[i]);
        assert_contains(result.error.message, scratch_format(r->s, "offset %zu ", name - 30));
    }
}

static void a_cut_zip_never_opens_as_the_zip_that_it_holds(void **state) {
    rig *r = *state;
    blob contents[FILES];
    write_input(r, contents);
    run_in(r, "zip", "-X", "inner.zip", names[1]);
    run_in(r, "zip", "-0", "../outer.zip", names[0], "inner.zip");
    blob outer = scratch_read(r->s, "outer.zip");
    for (const char *const *stub = LIST("", "#!/bin/sh\n"); *stub; stub++) {
        blob whole = joined(r->s, text_blob(*stub), outer);
        assert_int_equal(try_reading(r, whole, contents).listed, 2);
        for (size_t size = 1; size < whole.size; size++) {
            outcome result = try_reading(r, (blob){whole.data, size}, contents);
            assert_true(result.error.code && !result.listed);
        }
    }
}

static void a_tar_that_holds_a_zip_stays_a_tar(void **state) {
    rig *r = *state;
    blob contents[FILES];
    write_input(r, contents);
    run_in(r, "zip", "inner.zip", names[1]);
    run_in(r, "tar", "--format=v7", "-cf", "../a.tar", names[0], "inner.zip");
    blob tar = scratch_read(r->s, "a.tar");
    assert_int_equal(try_reading(r, tar, contents).listed, 2);
    for (size_t at = 0; at < 148; at++) {
        tar.data[at] ^= 0x40;
        outcome result = try_reading(r, tar, contents);
        tar.data[at] ^= 0x40;
        assert_code(&result.error, HAUL_ERROR_CORRUPT);
    }
}

static void *refuse_large_blocks(void *user, size_t size, size_t align) {
    haul_allocator hooks = counted_heap_hooks(user);
    return size < 1000000 ? hooks.alloc(hooks.user, size, align) : NULL;
}

static void a_size_that_the_data_cannot_give_is_not_allocated(void **state) {
    rig *r = *state;
    blob noise = scratch_random(r->s, 1, 20000);
    zip_item items[] = {stored_item("stored", noise), stored_item("deflate", noise), zstd_item(r->s, "zstd", noise)};
    items[1].method = 8;
    for (size_t i = 0; i < COUNT_OF(items); i++)
        items[i].size = 30000000;
    write_zip(r, "a.zip", items, COUNT_OF(items));
    haul_options options = {.threads = HAUL_NO_THREADS, .allocator = counted_heap_hooks(&r->heap)};
    options.allocator.alloc = refuse_large_blocks;
    haul_store *store = haul_open(scratch_path(r->s, "local/a.zip"), &options, NULL);
    require(store);
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        haul_bytes bytes;
        haul_error error;
        assert_false(haul_read(store, items[i].name, &bytes, &error));
        assert_code(&error, HAUL_ERROR_CORRUPT);
        assert_contains(error.message, "size that it claims");
    }
    haul_close(store);
}

static void every_allocation_may_fail(void **state) {
    rig *r = *state;
    blob contents[FILES];
    write_input(r, contents);
    run_in(r, "truncate", "-s", "9000", names[1]);
    contents[1] = scratch_read(r->s, "in/b.bin");
    run_in(r, "ln", "-s", ".", "folder");
    run_in(r, "ln", "-s", names[0], "link");
    run_in(r, "zip", "-ry", "../a.zip", ".");
    run_in(r, "tar", "-S", "--hole-detection=raw", "-czf", "../a.tgz", ".");
    for (const char *const *name = LIST("a.zip", "a.tgz"); *name; name++) {
        blob archive = scratch_read(r->s, *name);
        size_t step = 0;
        do {
            r->heap.refused = false;
            r->heap.fail_at = r->heap.calls + ++step;
            outcome result = try_reading(r, archive, contents);
            if (result.error.code)
                assert_code(&result.error, HAUL_ERROR_MEMORY);
            else
                assert_true(result.listed == 8 && result.read == FILES);
            assert_int_equal(r->heap.blocks, 0);
        } while (r->heap.refused);
        r->heap.fail_at = 0;
        assert_true(step > 10);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(every_truncation_is_an_error),
        rig_test(a_cut_plain_tar_is_an_error_or_a_warning),
        rig_test(no_flipped_bit_gives_wrong_bytes_or_fewer_entries),
        rig_test(a_flipped_bit_in_a_zip_fails_only_its_entry),
        rig_test(a_cut_zip_never_opens_as_the_zip_that_it_holds),
        rig_test(a_tar_that_holds_a_zip_stays_a_tar),
        rig_test(a_size_that_the_data_cannot_give_is_not_allocated),
        rig_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
