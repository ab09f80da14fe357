/* Names in another letter case or Unicode form, in every kind of Source and in the catalog. */
#include "support/node.h"
#include "support/process.h"
#include "support/server.h"

#include <haul/pack.h>

#include <string.h>

/* Composed as people type, decomposed as macOS stores, and in capitals. */
#define TYPED "\u00E9t\u00E9"
#define STORED "e\u0301te\u0301"
#define LOUD "\u00C9T\u00C9"

static const char catalog[] =
    "{\"ids\": {\"" TYPED "\": \"fr.node\", \"twin\": \"fr.node\", \"TWIN\": \"x.node\"},"
    " \"aliases\": {\"old/" TYPED "\": \"fr.node\", \"X.node\": \"fr.node\", \"FR.node\": \"fr.node\","
    "   \"twin\": \"fr.node\", \"TWIN\": \"x.node\"},"
    " \"variants\": {\"" TYPED "/" TYPED ".node\": {\"fr\": \"fr.node\"}},"
    " \"tags\": {\"" TYPED "\": [\"*/?t?.NODE\", \"" LOUD "/b.node\"], \"any\": [\"" LOUD "*/**\"]}}";

static const char summer[] = STORED "/" STORED ".node", beside[] = STORED "/b.node";
static const char *const files[] = {summer,   "summer", beside,      "b",     "fr.node", "fr",
                                    "x.node", "x",      "haul.json", catalog, NULL};

static void everywhere(rig *r, void (*check)(rig *r)) {
    for (const char *const *pair = files; *pair; pair += 2)
        rig_write(r, pair[0], pair[1]);
    rig_tar(r, "../stock.tar", files);
    for (const char *const *name = LIST("release", "ours.tar"); *name; name++)
        assert_true(haul_pack(r->local, scratch_path(r->s, "%s", *name), NULL, NULL, NULL));
    process_must(r->s, ARGV("bsdtar", "-a", "-cf", "stock.zip", "-C", "local", "."), NULL);
    server *web = server_start(r->s, ".");
    for (const char *const *name = LIST("local", "release", "ours.tar", "stock.tar", "stock.zip"); *name; name++) {
        node_open(r, scratch_path(r->s, "%s", *name), NULL);
        check(r);
    }
    for (const char *const *name = LIST("release", "ours.tar", "stock.tar", "stock.zip"); *name; name++) {
        node_open(r, scratch_format(r->s, "%s/%s", server_url(web), *name), NULL);
        check(r);
    }
    rig_close(r);
}

static void assert_ambiguous(const haul_error *error, const char *one, const char *other) {
    assert_code(error, HAUL_ERROR_AMBIGUOUS);
    assert_contains(error->message, one);
    assert_contains(error->message, other);
}

static void check_files(rig *r) {
    for (const char *const *name =
             LIST(TYPED "/" TYPED ".node", LOUD "/" STORED ".NODE", "%C3%A9t%C3%A9/" LOUD ".node");
         *name; name++) {
        assert_string_equal(target_of(r, load_ready(r, *name)), STORED "/" STORED ".node");
        assert_string_equal(rig_read(r, *name).data, "summer");
    }
    assert_int_equal(nodes.made, 1);
    assert_code(rig_read_error(r, "ete/b.node"), HAUL_ERROR_NOT_FOUND);
    assert_code(rig_read_error(r, "\u00E8t\u00E9/b.node"), HAUL_ERROR_NOT_FOUND);
}

static void a_file_loads_in_any_spelling(void **state) {
    everywhere(*state, check_files);
}

static void check_catalog(rig *r) {
    assert_text(r, load_ready(r, "asset:///#" LOUD), "fr");
    assert_text(r, load_ready(r, "OLD/" STORED), "fr");
    assert_text(r, load_ready(r, "x.node"), "x");
    assert_text(r, load_ready(r, "X.node"), "fr");
    assert_text(r, load_ready(r, "Fr.NODE"), "fr");
    assert_ambiguous(rig_read_error(r, "x.NODE"), "\"x.node\"", "\"X.node\"");
    assert_ambiguous(rig_read_error(r, "Twin"), "\"twin\"", "\"TWIN\"");
    assert_ambiguous(rig_read_error(r, "asset:///#Twin"), "\"twin\"", "\"TWIN\"");

    for (const char *const *tag = LIST(STORED, "any"); *tag; tag++) {
        haul_group group = haul_group_load_tag(r->store, *tag, NULL);
        assert_int_equal(haul_group_wait(r->store, group, PATIENCE_MS), HAUL_READY);
        assert_int_equal(haul_group_progress(r->store, group).items, 2);
    }

    haul_asset stored = load_ready(r, STORED "/" STORED ".node"), loud = load_ready(r, LOUD "/" LOUD ".node");
    assert_true(haul_prefer(r->store, LIST("fr"), NULL));
    until_text(r, stored, "fr");
    until_text(r, loud, "fr");
    assert_true(haul_prefer(r->store, NULL, NULL));
    until_text(r, stored, "summer");
    until_text(r, loud, "summer");
}

static void the_catalogs_names_serve_in_any_spelling(void **state) {
    everywhere(*state, check_catalog);
}

static void a_bundle_may_spell_its_members_otherwise_than_the_catalog(void **state) {
    rig *r = *state;
    rig_tar(r, "b.tar", LIST(STORED ".node", "listed", STORED "/a.node", "matched"));
    rig_write(r, "haul.json",
              "{\"bundles\": [{\"file\": \"b.tar\", \"assets\": [\"" TYPED ".node\", \"" LOUD "/*\"]}]}");
    for (const char *const *source = LIST(r->local, MOCK_SOURCE); *source; source++)
        for (const char *const *name = LIST(TYPED, STORED, LOUD); *name; name++) {
            node_open(r, *source, NULL);
            assert_text(r, load_ready(r, scratch_format(r->s, "%s.node", *name)), "listed");
            assert_text(r, load_ready(r, scratch_format(r->s, "%s/a.node", *name)), "matched");
            drain(r);
            assert_string_equal(r->warnings, "");
        }
}

static void two_forms_on_disk_are_each_exact_and_otherwise_ambiguous(void **state) {
    rig *r = *state;
    rig_write(r, TYPED "/a", "typed");
    rig_write(r, STORED "/a", "stored");
    rig_write(r, STORED "/b", "only");
    rig_open(r, r->local, NULL);
    assert_string_equal(rig_read(r, TYPED "/a").data, "typed");
    assert_string_equal(rig_read(r, STORED "/a").data, "stored");
    assert_string_equal(rig_read(r, TYPED "/b").data, "only");
    assert_ambiguous(rig_read_error(r, LOUD "/a"), TYPED "/a", STORED "/a");
}

static void memory_follows_the_rule(void **state) {
    rig *r = *state;
    node_open(r, r->local, NULL);
    put(r, STORED "/a.node", "first");
    haul_asset a = load_ready(r, "mem://" LOUD "/A.node");
    assert_string_equal(target_of(r, a), "mem://" STORED "/a.node");
    haul_info info;
    assert_true(haul_stat(r->store, "mem://" TYPED, &info, NULL));
    assert_true(info.is_folder);
    put(r, STORED "/a.node", "second");
    until_text(r, a, "second");
    put(r, TYPED "/a.node", "twin");
    assert_ambiguous(rig_read_error(r, "mem://" LOUD "/a.node"), TYPED "/a.node", STORED "/a.node");
    assert_false(haul_remove(r->store, "mem://" LOUD "/a.node", NULL));
}

static void another_spelling_hot_reloads(void **state) {
    rig *r = *state;
    rig_write(r, STORED "/" STORED ".node", "first");
    node_open(r, r->local, &(haul_options){.watch = true});
    haul_asset typed = load_ready(r, TYPED "/" LOUD ".node"), later = load(r, TYPED "/later-" TYPED ".node?k=1");
    assert_code(rig_failed(r, later), HAUL_ERROR_NOT_FOUND);
    rig_write(r, STORED "/" STORED ".node", "second");
    until_text(r, typed, "second");
    rig_write(r, STORED "/LATER-" STORED ".node", "created");
    until_text(r, later, "created");
    rig_write(r, TYPED "/" LOUD ".node", "exact");
    until_text(r, typed, "exact");
}

static void many_misses_in_a_large_index_all_find_their_names(void **state) {
    rig *r = *state;
    enum { COUNT = 600 };
    for (int i = 0; i < COUNT; i++)
        rig_write(r, scratch_format(r->s, STORED "-%d.node", i), scratch_format(r->s, "%d", i));
    for (const char *const *name = LIST("release", "ours.tar.zst"); *name; name++) {
        assert_true(haul_pack(r->local, scratch_path(r->s, "%s", *name), NULL, NULL, NULL));
        node_open(r, scratch_path(r->s, "%s", *name), NULL);
        haul_asset assets[COUNT];
        for (int i = 0; i < COUNT; i++)
            assets[i] = load(r, scratch_format(r->s, LOUD "-%d.node", i));
        for (int i = 0; i < COUNT; i++)
            assert_text(r, rig_ready(r, assets[i]), scratch_format(r->s, "%d", i));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(a_file_loads_in_any_spelling),
        rig_tests(the_catalogs_names_serve_in_any_spelling),
        rig_tests(a_bundle_may_spell_its_members_otherwise_than_the_catalog),
        rig_test(two_forms_on_disk_are_each_exact_and_otherwise_ambiguous),
        rig_tests(memory_follows_the_rule),
        rig_tests(another_spelling_hot_reloads),
        rig_test_in(many_misses_in_a_large_index_all_find_their_names, workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
