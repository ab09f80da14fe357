/* Packing over an earlier release: stable names, the update bundle, and pruning. */
#include "test_pack.h"

#include <unistd.h>

enum { FILES = 600, FILE_SIZE = 2000, EVERY = 30 };

static void write_small_file(scratch *s, int number, int version) {
    write_blob(s, scratch_format(s, "in/%03d.txt", number),
               scratch_compressible(s, (uint64_t)version * FILES + (uint64_t)number, FILE_SIZE));
}

static void change_every(scratch *s, int step, int version) {
    for (int i = 0; i < FILES; i += step)
        write_small_file(s, i, version);
}

static const char *update_bundle(scratch *s) {
    name_list found = find_files(s, "out", "update-*");
    require(found.count == 1);
    return scratch_format(s, "out/%s", found.names[0]);
}

static void changed_small_files_get_a_bundle_of_their_own(void **state) {
    scratch *s = *state;
    change_every(s, 1, 0);
    pack(s, "in", "out", NULL);
    change_every(s, EVERY, 1);
    write_blob(s, "in/015-large.txt", scratch_compressible(s, 5000, 50 * KIB));
    write_blob(s, "in/045-moved.txt", scratch_read(s, "in/100.txt"));
    size_t bundles = pack(s, "in", "out", NULL).bundles;
    const char *expected = "";
    for (int i = 0; i < FILES; i += EVERY)
        expected = scratch_format(s, "%s%03d.txt ", expected, i);
    assert_string_equal(listing_of(s, update_bundle(s)), expected);

    haul_store *store = open_source(s, "out", NULL);
    haul_asset changed = haul_load(store, "030.txt", NULL);
    assert_int_equal(haul_wait(store, changed, 0), HAUL_READY);
    assert_string_equal(haul_origin_of(store, changed).bundle, "update");
    assert_serves(s, store, "in");

    assert_int_equal(pack(s, "in", "clean", NULL).bundles, bundles - 1);
    name_list clean = find_files(s, "clean", "*.tar.zst");
    for (size_t i = 0; i < clean.count; i++)
        assert_same(s, scratch_format(s, "clean/%s", clean.names[i]), scratch_format(s, "out/%s", clean.names[i]));
}

static void packing_with_no_change_leaves_the_release_as_it_is(void **state) {
    scratch *s = *state;
    const haul_pack_options options = {.prune = true, .loose = true};
    for (int version = 0; version < 3; version++) {
        change_every(s, version ? EVERY : 1, version);
        assert_int_equal(pack(s, "in", "out", &options).bundles, version ? 2 : 1);
        const char *copy = scratch_format(s, "copy%d", version);
        process_must(s, ARGV("cp", "-r", "out", copy), NULL);
        assert_int_equal(pack(s, "in", "out", &options).pruned_files, 0);
        assert_same(s, "out", copy);
    }
    const char *update = update_bundle(s);
    scratch_remove(s, update);
    pack(s, "in", "out", &options);
    assert_same(s, "out", "copy2");
}

static void no_update_is_made_where_it_saves_little(void **state) {
    scratch *s = *state;
    change_every(s, 1, 0);
    pack(s, "in", "out", NULL);
    write_small_file(s, 7, 1);
    assert_int_equal(pack(s, "in", "out", NULL).bundles, 1);
    change_every(s, 1, 2);
    assert_int_equal(pack(s, "in", "out", NULL).bundles, 1);
    change_every(s, EVERY, 3);
    assert_int_equal(pack(s, "in", "out", &(haul_pack_options){.store = true}).bundles, 1);
}

static void a_damaged_earlier_index_does_not_stop_packing(void **state) {
    scratch *s = *state;
    change_every(s, 1, 0);
    for (int damage = 0; damage < 3; damage++) {
        pack(s, "in", "out", &(haul_pack_options){.prune = true});
        const char *path = scratch_format(s, "out/%s", find_files(s, "out", "index-*.bin").names[0]);
        blob index = scratch_read(s, path);
        index.data[damage == 0 ? 50 : 9000] ^= 1;
        write_blob(s, path, index);
        if (damage == 2)
            scratch_remove(s, path);
        change_every(s, EVERY, damage + 1);
        pack(s, "in", "out", NULL);
        /* Closed at once, since Windows lets nobody overwrite a mapped file. */
        haul_store *store = haul_open(scratch_path(s, "out"), NULL, NULL);
        require(store);
        assert_serves(s, store, "in");
        haul_close(store);
    }
}

static void a_folder_s_first_file_does_not_move_the_cuts(void **state) {
    scratch *s = *state;
    enum { FOLDERS = 24 };
    const haul_pack_options options = {.bundle_size = 100 * KIB};
    for (int i = 0; i < FOLDERS; i++)
        write_blob(s, scratch_format(s, "in/%02d/b", i), scratch_random(s, (uint64_t)i, 15 * KIB));
    size_t bundles = pack(s, "in", "out", &options).bundles;
    assert_true(bundles >= 4);
    for (int i = 0; i < FOLDERS; i++) {
        scratch_write_text(s, scratch_format(s, "in/%02d/a", i), "new");
        pack(s, "in", "out", &options);
        assert_int_equal(find_files(s, "out", "*.tar.zst").count, ++bundles);
    }
}

static void write_version(scratch *s, uint64_t version) {
    scratch_write_text(s, "in/haul.json", "{\"bundles\": [{\"name\": \"same\", \"assets\": [\"same\"]}]}");
    scratch_write_text(s, "in/same", "same");
    write_blob(s, "in/small", scratch_random(s, version, version - 1));
    write_blob(s, "in/large", scratch_random(s, version, 600 * KIB));
}

static void old_files_stay_until_they_are_pruned(void **state) {
    scratch *s = *state;
    write_version(s, 1);
    pack(s, "in", "out", &(haul_pack_options){.loose = true, .store = true});
    write_version(s, 2);
    pack(s, "in", "out", &(haul_pack_options){.loose = true});
    name_list before = find_files(s, "out", "*");
    write_version(s, 3);
    assert_int_equal(pack(s, "in", "out", &(haul_pack_options){.loose = true}).pruned_files, 0);
    for (size_t i = 0; i < before.count; i++)
        assert_true(scratch_exists(s, scratch_format(s, "out/%s", before.names[i])));

    notes said = {s, ""};
    haul_pack_result result =
        pack(s, "in", "out", &(haul_pack_options){.loose = true, .prune = true, .on_note = keep_note, .user = &said});
    pack(s, "in", "clean", &(haul_pack_options){.loose = true});
    assert_same(s, "out", "clean");
    size_t gone = 0;
    for (size_t i = 0; i < before.count; i++)
        if (!scratch_exists(s, scratch_format(s, "out/%s", before.names[i]))) {
            assert_contains(said.text, scratch_format(s, "%s: removed", before.names[i]));
            gone++;
        }
    assert_int_equal(result.pruned_files, gone);
    assert_true(result.pruned_bytes > 2400 * KIB);
}

#define HASH "0123456789abcdef0123456789abcdef"

static void pruning_leaves_other_people_s_files(void **state) {
    scratch *s = *state;
    const char *const *theirs = ARGV(
        "index.html", "loose/notes.txt", scratch_format(s, "loose/%s", HASH), scratch_format(s, "index-%s.bin", HASH),
        scratch_format(s, "index-%s.bin.zst", HASH), scratch_format(s, "a-%s.tar.zst", HASH));
    write_version(s, 1);
    pack(s, "in", "out", NULL);
    for (size_t i = 0; theirs[i]; i++)
        scratch_write_text(s, scratch_format(s, "out/%s", theirs[i]), "theirs");
    process_must(s, ARGV("tar", "-cf", scratch_format(s, "out/stock-%s.tar", HASH), "in"), NULL);
    pack(s, "in", "out/dlc.tar.zst", NULL);
    pack(s, "in", "out/beta", NULL);
    skip_on_windows_for_lack_of("way, under Wine, to tell a link from its file");
    require(symlink("dlc.tar.zst", scratch_path(s, "out/link-" HASH ".tar.zst")) == 0);
    size_t count = find_files(s, "out", "*").count;
    write_version(s, 2);
    assert_int_equal(pack(s, "in", "out", &(haul_pack_options){.prune = true}).pruned_files, 3);
    assert_int_equal(find_files(s, "out", "*").count, count);
    assert_true(scratch_exists(s, "out/link-" HASH ".tar.zst"));
    assert_int_equal(try_pack(s, "in", "out/dlc.tar.zst", &(haul_pack_options){.prune = true}).code,
                     HAUL_ERROR_ARGUMENT);
}

static bool cancel(void *user, uint64_t bytes_done, uint64_t bytes) {
    (void)user;
    return bytes_done < bytes;
}

static void a_run_that_fails_prunes_nothing(void **state) {
    scratch *s = *state;
    write_version(s, 1);
    pack(s, "in", "out", NULL);
    write_version(s, 2);
    pack(s, "in", "out", NULL);
    process_must(s, ARGV("cp", "-r", "out", "before"), NULL);
    haul_error error = try_pack(s, "in", "out", &(haul_pack_options){.prune = true, .on_progress = cancel});
    assert_int_equal(error.code, HAUL_ERROR_CANCELLED);
    assert_same(s, "out", "before");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(changed_small_files_get_a_bundle_of_their_own),
        scratch_test(packing_with_no_change_leaves_the_release_as_it_is),
        scratch_test(no_update_is_made_where_it_saves_little),
        scratch_test(a_damaged_earlier_index_does_not_stop_packing),
        scratch_test(a_folder_s_first_file_does_not_move_the_cuts),
        scratch_test(old_files_stay_until_they_are_pruned),
        scratch_test(pruning_leaves_other_people_s_files),
        scratch_test(a_run_that_fails_prunes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
