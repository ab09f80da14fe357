/* Identical content is stored once. */
#include "test_cook.h"

#include "support/site.h"

enum { TEXT = 3000, NOISE = 20000, CHUNKED = 700000, ONCE = TEXT + NOISE + 2 * CHUNKED, SLACK = 30000 };

/* One of each way to be stored, under short and long names, and a large file that differs only in its last byte. */
static void write_twins(scratch *s) {
    const char *long_folder = scratch_format(s, "%0120d", 7);
    const blob contents[] = {scratch_compressible(s, 1, TEXT), scratch_random(s, 2, NOISE),
                             scratch_random(s, 3, CHUNKED)};
    for (int i = 0; i < 3; i++) {
        write_blob(s, scratch_format(s, "in/%s/%d", i == 1 ? long_folder : "a", i), contents[i]);
        write_blob(s, scratch_format(s, "in/b/copy %d", i), contents[i]);
        write_blob(s, scratch_format(s, "in/c/%s%d", long_folder, i), contents[i]);
    }
    contents[2].data[CHUNKED - 1] ^= 1;
    write_blob(s, "in/b/nearly", contents[2]);
}

static void one_bundle_holds_it_once(void **state) {
    scratch *s = *state;
    write_twins(s);
    for (const char *const *output = ARGV("out", "one.tar.zst"); *output; output++) {
        haul_pack_result result = pack(s, "in", *output, NULL);
        assert_int_equal(result.files, 10);
        assert_in_range(result.output_bytes, 2 * CHUNKED, ONCE + SLACK);
        assert_string_equal(listing_of(s, *output), listing_of(s, "in"));
        assert_serves(s, open_source(s, *output, NULL), "in");
    }
}

static void stock_tools_and_a_scan_give_every_name(void **state) {
    scratch *s = *state;
    write_twins(s);
    pack(s, "in", "one.tar.zst", NULL);
    for (const char *const *tool = ARGV("tar", "bsdtar"); *tool; tool++) {
        process_must(s, ARGV(*tool, "-xf", "one.tar.zst", "-C", scratch_mkdir(s, *tool)), NULL);
        scratch_remove(s, scratch_format(s, "%s/.haul-index", *tool));
        assert_same(s, "in", *tool);
    }
    /* Its index describes the compressed file, so it is ignored. */
    process_must(s, ARGV("zstd", "-qd", "one.tar.zst"), NULL);
    assert_string_equal(listing_of(s, "one.tar"), listing_of(s, "in"));
    assert_serves(s, open_source(s, "one.tar", NULL), "in");
}

static void a_plain_tar_has_no_links(void **state) {
    scratch *s = *state;
    write_twins(s);
    pack(s, "in", "one.tar", NULL);
    assert_lacks(process_must(s, ARGV("tar", "-tvf", "one.tar"), NULL).out.data, "\nh");
    assert_true(pack(s, "in", "out", &(haul_pack_options){.store = true}).output_bytes > (uint64_t)4 * CHUNKED);
}

/* Two folders of a bundle each, which have `count` files in common. */
static haul_pack_result pack_two_folders(scratch *s, int count, size_t size) {
    for (int i = 0; i < count; i++) {
        write_blob(s, scratch_format(s, "in/a/%d", i), scratch_random(s, (uint64_t)i, size));
        write_blob(s, scratch_format(s, "in/b/%d", i), scratch_random(s, (uint64_t)i, size));
    }
    write_blob(s, "in/a/own", scratch_random(s, 100, 150000));
    write_blob(s, "in/b/own", scratch_random(s, 101, 150000));
    haul_pack_result result = pack(s, "in", "out", &(haul_pack_options){.bundle_size = 280000});
    assert_serves(s, open_source(s, "out", NULL), "in");
    return result;
}

static void a_small_copy_brings_no_other_bundle(void **state) {
    scratch *s = *state;
    assert_int_equal(pack_two_folders(s, 1, 10000).bundles, 2);
    assert_string_equal(members_of(s, "a-*"), "a/0 a/own ");
    assert_string_equal(members_of(s, "b-*"), "b/0 b/own ");
}

static void what_bundles_have_in_common_becomes_one_more(void **state) {
    scratch *s = *state;
    assert_in_range(pack_two_folders(s, 4, 20000).output_bytes, 380000, 380000 + SLACK);
    assert_string_equal(members_of(s, "shared-*"), "a/0 a/1 a/2 a/3 b/0 b/1 b/2 b/3 ");
    assert_string_equal(members_of(s, "b-*"), "b/own ");
}

static void rules_get_the_copies_that_they_ask_for(void **state) {
    scratch *s = *state;
    for (const char *const *name = ARGV("in/a/video", "in/b/video", "in/video"); *name; name++)
        write_blob(s, *name, scratch_random(s, 1, 200000));
    for (const char *const *name = ARGV("in/a/sound", "in/sound"); *name; name++)
        write_blob(s, *name, scratch_random(s, 2, 40000));
    scratch_write_text(s, "in/haul.json",
                       "{\"bundles\": [{\"name\": \"a\", \"assets\": [\"a/*\"]}, {\"name\": \"b\", \"assets\": "
                       "[\"b/*\"]}]}");
    assert_in_range(pack(s, "in", "out", NULL).output_bytes, 480000, 480000 + SLACK);
    assert_string_equal(members_of(s, "a-*"), "a/sound a/video ");
    assert_string_equal(members_of(s, "b-*"), "b/video video ");
    assert_string_equal(members_of(s, "assets-*"), "sound ");
}

static void cooked_forms_and_originals_are_each_stored_once(void **state) {
    scratch *s = *state;
    size_t size = put_image(s, "in/a.tga", 128, 1).size;
    put_image(s, "in/b.tga", 128, 1);
    for (const char *const *output = ARGV("out", "one.tar.zst"); *output; output++) {
        assert_in_range(pack(s, "in", *output, COOK).output_bytes, 2 * size, 2 * size + SLACK);
        haul_store *store = open_source(s, *output, NULL);
        assert_same_image(image_at(store, "a.tga", true), image_at(store, "b.tga", true));
        assert_serves(s, store, "in");
    }
    process_must(s, ARGV("tar", "-xf", "one.tar.zst", "-C", scratch_mkdir(s, "tar")), NULL);
    assert_same(s, "in/b.tga", "tar/b.tga");
    process_must(s, ARGV("zstd", "-qd", "one.tar.zst"), NULL);
    assert_serves(s, open_source(s, "one.tar", NULL), "in");
}

/* "c" is a copy of "a", then of "b", and then of neither. Each is packed twice, so that bundles are reused. */
static void packing_again_follows_a_copy_that_changes(void **state) {
    scratch *s = *state;
    const haul_pack_options again = {.incremental = true, .work_folder = scratch_path(s, "work"), .prune = true};
    write_blob(s, "in/a", scratch_random(s, 0, NOISE));
    write_blob(s, "in/b", scratch_random(s, 1, NOISE));
    for (int i = 0; i < 6; i++) {
        if (i % 2 == 0)
            write_blob(s, "in/c", scratch_random(s, (uint64_t)i / 2, NOISE));
        pack(s, "in", "out", &again);
        pack(s, "in", scratch_format(s, "%d", i), NULL);
        assert_same(s, "out", scratch_format(s, "%d", i));
        /* Closed at once: on Windows, a pruned file stays under another name while it is mapped. */
        haul_store *store = haul_open(scratch_path(s, "out"), NULL, NULL);
        require(store);
        assert_serves(s, store, "in");
        haul_close(store);
    }
}

static void expect_cached_once(site *t, const haul_options *cached) {
    size_t size = 0;
    site_close(t);
    name_list files = find_files(t->s, "cache", "*");
    for (size_t i = 0; i < files.count; i++)
        size += scratch_read(t->s, scratch_format(t->s, "cache/%s", files.names[i])).size;
    assert_in_range(size, CHUNKED, ONCE + SLACK);
    assert_in_range(server_count(t->web).body_bytes, CHUNKED, ONCE + SLACK);
    server_set_down(t->web, true);
    assert_serves(t->s, site_open(t, NULL, cached), "in");
}

static void loads_cache_it_once(void **state) {
    site *t = *state;
    const haul_options cached = {.cache_dir = scratch_path(t->s, "cache")};
    write_twins(t->s);
    pack(t->s, "in", "www", NULL);
    haul_group all = haul_group_load_folder(site_open(t, NULL, &cached), "", NULL);
    assert_int_equal(haul_group_wait(t->store, all, PATIENCE_MS), HAUL_READY);
    expect_cached_once(t, &cached);
}

/* The tag names only copies that are links. */
static void a_sync_downloads_it_once(void **state) {
    site *t = *state;
    const haul_options cached = {.cache_dir = scratch_path(t->s, "cache")};
    write_twins(t->s);
    scratch_write_text(t->s, "in/haul.json", "{\"tags\": {\"copies\": [\"b/*\", \"c/*\"]}}");
    pack(t->s, "in", "www", NULL);
    scratch_remove(t->s, "in/haul.json");
    haul_sync *sync = haul_sync_start(site_open(t, NULL, &cached), &(haul_sync_options){.tag = "copies"}, NULL);
    assert_int_equal(haul_sync_wait(sync, PATIENCE_MS).state, HAUL_SYNC_DONE);
    haul_sync_release(sync);
    expect_cached_once(t, &cached);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(one_bundle_holds_it_once),
        scratch_test(stock_tools_and_a_scan_give_every_name),
        scratch_test(a_plain_tar_has_no_links),
        scratch_test(a_small_copy_brings_no_other_bundle),
        scratch_test(what_bundles_have_in_common_becomes_one_more),
        scratch_test(rules_get_the_copies_that_they_ask_for),
        scratch_test(cooked_forms_and_originals_are_each_stored_once),
        scratch_test(packing_again_follows_a_copy_that_changes),
        site_test(loads_cache_it_once),
        site_test(a_sync_downloads_it_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
