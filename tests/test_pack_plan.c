/* Which files are packed, and into which bundles. */
#include "test_pack.h"

#include <sys/stat.h>
#include <unistd.h>

static void rules_name_bundles_that_may_overlap(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV("levels/1/a", "levels/1/deep/b", "levels/10/c", "levels/2/d", "hero.glb", "rest"));
    process_must(s, ARGV("cp", "-r", "in", "files"), NULL);
    scratch_write_text(
        s, "in/haul.json",
        "{\"bundles\": [{\"name\": \"first\", \"assets\": [\"levels/1/**\", \"hero.glb\"]},"
        "               {\"name\": \"second\", \"assets\": [\"levels/2/*\", \"*.glb\", \"hero.glb\"]}]}");
    haul_pack_result result = pack(s, "in", "out", NULL);
    assert_int_equal(result.files, 6);
    assert_int_equal(result.bundles, find_files(s, "out", "*.tar.zst").count);
    assert_string_equal(members_of(s, "first*.tar.zst"), "hero.glb levels/1/a levels/1/deep/b ");
    assert_string_equal(members_of(s, "second*.tar.zst"), "hero.glb levels/2/d ");
    assert_string_equal(listing_of(s, "out"), listing_of(s, "files"));
    assert_serves(s, open_source(s, "out", NULL), "files");
}

static void a_rule_that_matches_nothing_gets_a_note(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV("a"));
    scratch_write_text(s, "in/haul.json", "{\"bundles\": [{\"name\": \"typo\", \"assets\": [\"levles/**\"]}]}");
    assert_contains(pack_for_notes(s, "in", "out"), "typo");
    assert_string_equal(listing_of(s, "out"), "a ");
}

static void a_rule_s_name_cannot_lead_out(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV("a"));
    scratch_write_text(s, "in/haul.json", "{\"bundles\": [{\"name\": \"../../up #?\", \"assets\": [\"a\"]}]}");
    pack(s, "in", "deep/er/out", NULL);
    assert_int_equal(find_files(s, ".", "*.tar.zst").count, 1);
    assert_int_equal(find_files(s, "deep/er/out", "*.tar.zst").count, 1);
    assert_string_equal(listing_of(s, "deep/er/out"), "a ");
}

static void a_broken_catalog_writes_nothing(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV("a"));
    const char *const *catalog = ARGV("{ broken", "{\"exclude\": 7}", "{\"bundles\": [{\"assets\": [\"a\"]}]}");
    for (; *catalog; catalog++) {
        scratch_write_text(s, "in/haul.json", *catalog);
        haul_error error = try_pack(s, "in", "out", NULL);
        assert_int_equal(error.code, HAUL_ERROR_CATALOG);
        assert_contains(error.message, "haul.json");
        assert_false(scratch_exists(s, "out"));
    }
}

static void existing_bundles_are_repacked(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "files/ui/title", "only in the tar");
    scratch_mkdir(s, "in");
    process_must(s, ARGV("tar", "-cf", "in/ui.tar", "-C", "files", "ui"), NULL);
    scratch_write_text(s, "in/loose", "loose");
    scratch_write_text(s, "files/loose", "loose");
    scratch_write_text(s, "in/haul.json", "{\"bundles\": [{\"file\": \"ui.tar\", \"assets\": [\"ui/title\"]}]}");
    for (const char *const *output = ARGV("out", "one.tar"); *output; output++) {
        pack(s, "in", *output, NULL);
        assert_string_equal(listing_of(s, *output), "loose ui/title ");
        assert_serves(s, open_source(s, *output, NULL), "files");
    }
}

static void what_is_left_out_gets_a_note(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV("kept", "art/kept", "art/title.psd", ".env", ".git/config", "art/.swap"));
    scratch_write_text(s, "in/haul.json", "{\"exclude\": [\"**/*.psd\"]}");
    scratch_write_text(s, "in-private/secret", "secret");
    require(symlink("kept", scratch_path(s, "in/inner-link")) == 0);
    require(symlink("../in-private/secret", scratch_path(s, "in/file-link")) == 0);
    require(symlink(scratch_path(s, "in-private"), scratch_path(s, "in/folder-link")) == 0);
    require(symlink("nowhere", scratch_path(s, "in/dangling")) == 0);
    require(symlink("..", scratch_path(s, "in/art/loop")) == 0);
    require(mkfifo(scratch_path(s, "in/pipe"), 0600) == 0);
    for (const char *const *output = ARGV("out", "one.tar"); *output; output++) {
        const char *said = pack_for_notes(s, "in", *output);
        for (const char *const *name = ARGV(".env", ".git", ".swap", ".psd", "file-link", "folder-link"); *name; name++)
            assert_contains(said, *name);
        assert_lacks(said, "inner-link");
        assert_string_equal(listing_of(s, *output), "art/kept inner-link kept ");
    }
}

enum { SPLIT_FILES = 400, SPLIT_SIZE = 64 * KIB };

static const char *split_name(scratch *s, int number) {
    return scratch_format(s, "in/%s/%03d", number < 300 ? "flat" : number % 2 ? "odd" : "even/more", number);
}

static void write_files_to_split(scratch *s) {
    uint64_t seed = 5;
    for (int i = 0; i < SPLIT_FILES; i++)
        write_blob(s, split_name(s, i), scratch_random(s, (uint64_t)i, random_below(&seed, 8000)));
}

static void splitting_respects_the_size(void **state) {
    scratch *s = *state;
    write_files_to_split(s);
    write_blob(s, "in/flat/150-huge", scratch_random(s, 1, 3 * (size_t)SPLIT_SIZE));
    haul_pack_result result = pack(s, "in", "out", &(haul_pack_options){.bundle_size = SPLIT_SIZE});
    name_list bundles = find_files(s, "out", "*.tar.zst");
    assert_in_range(bundles.count, 2, 4 * result.input_bytes / SPLIT_SIZE);
    size_t members = 0;
    for (size_t b = 0; b < bundles.count; b++) {
        haul_listing listing;
        require(haul_list(open_source(s, scratch_format(s, "out/%s", bundles.names[b]), NULL), "", &listing, NULL));
        size_t input = 0;
        for (size_t i = 0; i < listing.count; i++)
            input += scratch_read(s, scratch_format(s, "in/%s", listing.locators[i])).size;
        assert_true(input <= SPLIT_SIZE || listing.count == 1);
        members += listing.count;
        haul_listing_release(&listing);
    }
    assert_int_equal(members, SPLIT_FILES + 1);
}

static void one_change_keeps_most_bundles(void **state) {
    scratch *s = *state;
    write_files_to_split(s);
    const haul_pack_options options = {.bundle_size = SPLIT_SIZE};
    assert_true(pack(s, "in", "0", &options).bundles >= 20);
    for (int change = 1; change <= 3; change++) {
        if (change == 1)
            write_blob(s, split_name(s, 3), scratch_random(s, 1, 20000));
        else if (change == 2)
            write_blob(s, "in/flat/000-new", scratch_random(s, 2, 9000));
        else
            scratch_remove(s, split_name(s, 40));
        const char *output = scratch_format(s, "%d", change);
        pack(s, "in", output, &options);
        name_list bundles = find_files(s, output, "*.tar.zst");
        size_t fresh = 0;
        for (size_t i = 0; i < bundles.count; i++)
            fresh += !scratch_exists(s, scratch_format(s, "%d/%s", change - 1, bundles.names[i]));
        assert_in_range(fresh, 1, 4);
    }
}

static void loose_files_are_named_by_content_and_checked(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "in/a", "twin");
    scratch_write_text(s, "in/d/F#", "twin");
    scratch_write_text(s, "in/empty", "");
    pack(s, "in", "out", &(haul_pack_options){.loose = true});
    const haul_options never = {.use_bundle = HAUL_BUNDLE_NEVER};
    assert_serves(s, open_source(s, "out", &never), "in");
    assert_string_equal(listing_of(s, "out"), "a d/F%23 empty ");

    name_list loose = find_files(s, "out/loose", "*");
    assert_int_equal(loose.count, 2);
    for (size_t i = 0; i < loose.count; i++)
        scratch_write_text(s, scratch_format(s, "out/loose/%s", loose.names[i]), "twit");
    haul_bytes bytes;
    haul_error error;
    assert_false(haul_read(open_source(s, "out", &never), "a", &bytes, &error));
    assert_int_equal(error.code, HAUL_ERROR_CORRUPT);
}

static void a_release_without_loose_files_says_so(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV("a"));
    pack(s, "in", "out", NULL);
    assert_false(scratch_exists(s, "out/loose"));
    haul_bytes bytes;
    haul_error error;
    assert_false(
        haul_read(open_source(s, "out", &(haul_options){.use_bundle = HAUL_BUNDLE_NEVER}), "a", &bytes, &error));
    assert_contains(error.message, "--loose");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(rules_name_bundles_that_may_overlap),
        scratch_test(a_rule_that_matches_nothing_gets_a_note),
        scratch_test(a_rule_s_name_cannot_lead_out),
        scratch_test(a_broken_catalog_writes_nothing),
        scratch_test(existing_bundles_are_repacked),
        scratch_test(what_is_left_out_gets_a_note),
        scratch_test(splitting_respects_the_size),
        scratch_test(one_change_keeps_most_bundles),
        scratch_test(loose_files_are_named_by_content_and_checked),
        scratch_test(a_release_without_loose_files_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
