/* Incremental packing skips work, and never gives other bytes than a clean pack. */
#include "test_cook.h"

#include "support/rig.h"

enum { FILES = 90, FILE_SIZE = 6000, LARGE = 1300 * 1024 };

static const haul_pack_options defaults = {
    .incremental = true, .cook = true, .prune = true, .level = 1, .bundle_size = 200000};

static void write_file(scratch *s, size_t number, uint64_t seed, size_t size) {
    write_blob(s, scratch_format(s, "in/%zu/%02zu.txt", number / 30, number), scratch_compressible(s, seed, size));
}

static scratch *with_files(void **state) {
    scratch *s = *state;
    for (size_t i = 0; i < FILES; i++)
        write_file(s, i, i, FILE_SIZE);
    write_blob(s, "in/large.bin", scratch_compressible(s, 1000, LARGE));
    put_image(s, "in/a.png", 8, 1);
    return s;
}

static haul_pack_result pack_and_compare(scratch *s, const char *output, haul_pack_options options) {
    options.prune = !strchr(output, '.');
    haul_pack_result result = pack(s, "in", output, &options);
    const char *clean = scratch_format(s, "clean-%s", output);
    if (scratch_exists(s, clean))
        scratch_remove(s, clean);
    options.incremental = false;
    pack(s, "in", clean, &options);
    if (!options.prune || !find_files(s, output, "update-*").count)
        assert_same(s, output, clean);
    name_list bundles = options.prune ? find_files(s, clean, "*.tar*") : (name_list){0};
    for (size_t i = 0; i < bundles.count; i++)
        assert_same(s, scratch_format(s, "%s/%s", output, bundles.names[i]),
                    scratch_format(s, "%s/%s", clean, bundles.names[i]));
    return result;
}

/* Until every file is old enough for its times to be believed. */
static void pack_until_settled(scratch *s, const char *output) {
    haul_pack_options options = defaults;
    options.prune = !strchr(output, '.');
    for (double until = rig_now_ms() + PATIENCE_MS;; doze()) {
        haul_pack_result result = pack(s, "in", output, &options);
        if (result.reused_bundles == result.bundles)
            return;
        require(rig_now_ms() < until);
    }
}

static void only_what_changed_is_encoded_again(void **state) {
    scratch *s = with_files(state);
    assert_int_equal(pack_and_compare(s, "out", defaults).reused_bytes, 0);
    pack_until_settled(s, "out");
    write_file(s, 40, 2000, FILE_SIZE + 1);
    haul_pack_result result = pack_and_compare(s, "out", defaults);
    assert_int_equal(result.reused_bundles, result.bundles - 1);
    assert_int_equal(result.reused_cooked_files, 1);

    blob large = scratch_read(s, "in/large.bin");
    large.data[LARGE - 1] ^= 1;
    write_blob(s, "in/large.bin", large);
    result = pack_and_compare(s, "out", defaults);
    assert_in_range(result.reused_bytes, result.input_bytes - LARGE + MIB, result.input_bytes - 200 * KIB);
}

static void a_fresh_checkout_of_the_same_files_is_not_compressed_again(void **state) {
    scratch *s = with_files(state);
    pack(s, "in", "out", &defaults);
    scratch_remove(s, "in");
    haul_pack_result result = pack_and_compare(with_files(state), "out", defaults);
    assert_int_equal(result.reused_bytes, result.input_bytes + result.cooked_bytes);
}

static void an_edit_that_keeps_size_and_time_is_noticed(void **state) {
    scratch *s = with_files(state);
    pack_until_settled(s, "out");
    for (uint64_t seed = 3000; seed < 3003; seed++) {
        process_must(s, ARGV("cp", "-p", "in/0/05.txt", "in/a.png", "."), NULL);
        write_file(s, 5, seed, FILE_SIZE);
        put_image(s, "in/a.png", 8, seed);
        process_must(s, ARGV("touch", "-r", "05.txt", "in/0/05.txt"), NULL);
        process_must(s, ARGV("touch", "-r", "a.png", "in/a.png"), NULL);
        pack_and_compare(s, "out", defaults);
    }
}

static void edits_in_quick_succession_are_noticed(void **state) {
    scratch *s = *state;
    for (int i = 0; i < 50; i++) {
        const char *text = scratch_format(s, "%03d", i);
        scratch_write_text(s, "in/a.txt", text);
        pack(s, "in", "out.tar", &(haul_pack_options){.incremental = true, .threads = 1});
        blob tar = scratch_read(s, "out.tar");
        assert_string_equal(tar.data + tar.size - 3 * (size_t)512, text);
    }
}

static void other_settings_give_other_bytes(void **state) {
    scratch *s = with_files(state);
    haul_pack_options options = defaults;
    pack_until_settled(s, "out");
    options.level = 3;
    assert_int_equal(pack_and_compare(s, "out", options).reused_bytes, 0);
    options.bundle_size = 300000;
    options.mipmaps = true;
    pack_and_compare(s, "out", options);
    options.store = options.loose = true;
    pack_and_compare(s, "out", options);
    options.cook = options.mipmaps = false;
    pack_and_compare(s, "out", options);
}

static void damage(scratch *s, const char *folder, const char *pattern) {
    name_list found = find_files(s, folder, pattern);
    require(found.count);
    for (size_t i = 0; i < found.count; i++) {
        const char *name = scratch_format(s, "%s/%s", folder, found.names[i]);
        blob file = scratch_read(s, name);
        file.data[file.size / 2] ^= 1;
        write_blob(s, name, file);
    }
}

static void a_damaged_or_deleted_output_or_work_folder_is_made_again(void **state) {
    scratch *s = with_files(state);
    pack_until_settled(s, "out");
    damage(s, "out", "*-*");
    assert_int_equal(pack_and_compare(s, "out", defaults).reused_bundles, 0);
    damage(s, "out", "*.tar.zst");
    pack_and_compare(s, "out", defaults);
    scratch_remove(s, "out");
    assert_int_equal(pack_and_compare(s, "out", defaults).reused_cooked_files, 1);
    damage(s, ".out.haul-work", "*.list");
    assert_int_equal(pack_and_compare(s, "out", defaults).reused_bytes, 0);
    scratch_remove(s, ".out.haul-work");
    assert_int_equal(pack_and_compare(s, "out", defaults).reused_bytes, 0);
}

static void a_lone_bundle_is_packed_incrementally(void **state) {
    scratch *s = with_files(state);
    for (const char *const *output = LIST("out.tar", "out.tar.zst"); *output; output++) {
        pack_until_settled(s, *output);
        write_file(s, 3, strlen(*output), strlen(*output));
        assert_true(pack_and_compare(s, *output, defaults).reused_bytes >= LARGE);
    }
}

static void random_changes_give_a_clean_packs_bundles(void **state) {
    scratch *s = with_files(state);
    uint64_t seed = 7;
    for (int round = 0; round < 8; round++) {
        size_t number = random_below(&seed, FILES + 10), other = random_below(&seed, FILES);
        write_file(s, number, round % 3 ? random_next(&seed) : other,
                   round % 2 ? FILE_SIZE : random_below(&seed, 400000));
        const char *from = scratch_path(s, "in/%zu/%02zu.txt", other / 30, other);
        if (round % 4 == 3 && scratch_exists(s, from))
            process_must(s, ARGV("mv", from, scratch_format(s, "%s.moved", from)), NULL);
        pack_and_compare(s, "out", defaults);
    }
}

static void the_work_folder_is_never_packed_or_published(void **state) {
    scratch *s = *state;
    notes kept = {s, ""};
    haul_pack_options options = {.incremental = true, .on_note = keep_note, .user = &kept};
    scratch_write_text(s, "in/a.txt", "a");
    options.work_folder = scratch_path(s, "in/work");
    pack(s, "in", "out", &options);
    assert_int_equal(pack(s, "in", "out", &options).files, 1);
    assert_string_equal(kept.text, "");
    options.work_folder = scratch_path(s, "out/work");
    assert_contains(try_pack(s, "in", "out", &options).message, "would be published");
    options.work_folder = scratch_write_text(s, "file", "kept");
    pack(s, "in", "out", &options);
    assert_contains(kept.text, "no work is skipped");
    assert_string_equal(scratch_read(s, "file").data, "kept");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(only_what_changed_is_encoded_again),
        scratch_test(a_fresh_checkout_of_the_same_files_is_not_compressed_again),
        scratch_test(an_edit_that_keeps_size_and_time_is_noticed),
        scratch_test(edits_in_quick_succession_are_noticed),
        scratch_test(other_settings_give_other_bytes),
        scratch_test(a_damaged_or_deleted_output_or_work_folder_is_made_again),
        scratch_test(a_lone_bundle_is_packed_incrementally),
        scratch_test(random_changes_give_a_clean_packs_bundles),
        scratch_test(the_work_folder_is_never_packed_or_published),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
