/* Names that collide on other systems, and the catalog's names in another spelling, when packing. */
#include "test_pack.h"

#define TYPED "\u00E9t\u00E9"
#define STORED "e\u0301te\u0301"

static void names_that_would_collide_are_refused_and_both_named(void **state) {
    scratch *s = *state;
    static const char *const pairs[][2] = {
        {"a.png", "A.PNG"},  {TYPED, STORED},         {"a", "a."},      {"a", "a . "},          {"Art/a", "art/a"},
        {"art/a", "art./A"}, {"data", "Data/deep/a"}, {"d/E/a", "d/e"}, {"ma\u00DFe", "MASSE"}, {"a/b", "a\\b"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (!host_allows_name(pairs[i][1]))
            continue;
        write_named_files(s, ARGV(pairs[i][0], pairs[i][1], "Between", "other"));
        for (const char *const *output = ARGV("out", "one.tar"); *output; output++) {
            haul_error error = try_pack(s, "in", *output, NULL);
            assert_int_equal(error.code, HAUL_ERROR_AMBIGUOUS);
            for (size_t j = 0; j < 2; j++)
                assert_contains(error.message, scratch_format(s, "\"%s\"", pairs[i][j]));
            assert_false(scratch_exists(s, *output));
        }
        scratch_remove(s, "in");
    }
}

static void folders_that_only_merge_get_one_note(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV("Art/d/a", "art/d/b", "art/d/c", "a.b", "ab", "ete", TYPED, "x/ab"));
    assert_string_equal(pack_for_notes(s, "in", "out"), "Art/ and art/: these are one folder on Windows or macOS\n");
    assert_serves(s, open_source(s, "out", NULL), "in");
}

static void rules_and_exclude_match_any_spelling(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV(STORED "/a", STORED "/raw.PSD", "Hero.glb", "Raw/" STORED "/b", "ete/c", "_", "Zed"));
    scratch_write_text(s, "in/haul.json",
                       "{\"exclude\": [\"**/*.psd\", \"raw/" TYPED "\"],"
                       " \"bundles\": [{\"name\": \"rule\", \"assets\": [\"" TYPED "/**\", \"hero.GLB\", \"z*\"]}]}");
    assert_lacks(pack_for_notes(s, "in", "out"), "matches no");
    assert_string_equal(listing_of(s, "out"), "Hero.glb Zed _ ete/c " STORED "/a ");
    assert_string_equal(members_of(s, "rule*.tar.zst"), "Hero.glb Zed " STORED "/a ");
}

static void an_exact_exclusion_goes_first_and_several_others_are_an_error(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV("note", "NOTE"));
    scratch_write_text(s, "in/haul.json", "{\"exclude\": [\"NOTE\"]}");
    pack(s, "in", "out", NULL);
    assert_string_equal(listing_of(s, "out"), "note ");
    scratch_write_text(s, "in/haul.json", "{\"exclude\": [\"Note\"]}");
    haul_error error = try_pack(s, "in", "out", NULL);
    assert_int_equal(error.code, HAUL_ERROR_AMBIGUOUS);
    assert_contains(error.message, "\"note\"");
    assert_contains(error.message, "\"NOTE\"");
}

static void an_archives_members_are_picked_in_any_spelling(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV(STORED, "twin", "TWIN", "unlisted"));
    scratch_mkdir(s, "game");
    process_must(s, ARGV("tar", "-cf", "game/b.tar", "-C", "in", "."), NULL);
    scratch_write_text(s, "game/haul.json",
                       "{\"bundles\": [{\"file\": \"b.tar\", \"assets\": [\"" TYPED "\", \"twin\"]}]}");
    assert_string_equal(pack_for_notes(s, "game", "out"), "");
    assert_string_equal(listing_of(s, "out"), STORED " twin ");
    scratch_write_text(s, "game/haul.json", "{\"bundles\": [{\"file\": \"b.tar\", \"assets\": [\"Twin\"]}]}");
    assert_int_equal(try_pack(s, "game", "out", NULL).code, HAUL_ERROR_AMBIGUOUS);
}

static void whatever_matches_nothing_is_named(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV("d/a b.glb", "x.tmp", ".git/config"));
    scratch_write_text(
        s, "in/haul.json",
        "{\"exclude\": [\"*.tmp\", \"x.*\", \".git\", \"*.bak\"], \"aliases\": {\"dance\": \"d/a b.glb\"},"
        " \"tags\": {\"level\": [\"D/*\", \"d/a%20b.glb#Mesh0\", \"dance\", \"asset:///#id\", \"e/*\", \"x.tmp\"]},"
        " \"bundles\": [{\"name\": \"rule\", \"assets\": [\"d\", \"d/**\"]}]}");
    for (const char *const *output = ARGV("out", "one.tar"); *output; output++) {
        const char *said = pack_for_notes(s, "in", *output);
        assert_contains(said, "exclude: \"*.bak\" matches no file");
        assert_contains(said, "tag level: \"e/*\" matches no file");
        assert_contains(said, "tag level: \"x.tmp\" matches no file");
        assert_contains(said, "rule: \"d\" matches no file; for the whole folder write \"d/**\"");
        size_t count = 0;
        for (; (said = strstr(said, "matches no")); said++)
            count++;
        assert_int_equal(count, 4);
    }
}

static void a_catalog_in_capitals_gets_a_note(void **state) {
    write_named_files(*state, ARGV("Haul.json"));
    assert_contains(pack_for_notes(*state, "in", "out"), "Haul.json: this is not read as the catalog");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(names_that_would_collide_are_refused_and_both_named),
        scratch_test(folders_that_only_merge_get_one_note),
        scratch_test(rules_and_exclude_match_any_spelling),
        scratch_test(an_exact_exclusion_goes_first_and_several_others_are_an_error),
        scratch_test(an_archives_members_are_picked_in_any_spelling),
        scratch_test(whatever_matches_nothing_is_named),
        scratch_test(a_catalog_in_capitals_gets_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
