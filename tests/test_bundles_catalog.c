/* haul.json as people write it, and bundles as they stream, are kept and are limited. */
#include "support/rig.h"

#include <haul/pack.h>

static const haul_error *catalog_error(rig *r, const char *text) {
    haul_error *error = scratch_alloc(r->s, sizeof *error);
    rig_write(r, "a", "a");
    rig_write(r, "haul.json", text);
    /* A server's catalog comes too late for haul_open, so its loads carry the error. */
    rig_open(r, MOCK_SOURCE, NULL);
    assert_code(rig_failed(r, rig_load_bytes(r, "a")), HAUL_ERROR_CATALOG);
    assert_null(rig_try_open(r, r->local, NULL, error));
    assert_code(error, HAUL_ERROR_CATALOG);
    assert_contains(error->message, "haul.json");
    return error;
}

static void bad_json_is_shown_by_line_and_column(void **state) {
    const haul_error *error = catalog_error(*state, "{\n  \"bundles\": [\n     }\n");
    assert_contains(error->message, "line 3");
    assert_contains(error->message, "column 6");
}

static void a_mark_and_crlf_move_no_line_or_column(void **state) {
    assert_contains(catalog_error(*state, "\xEF\xBB\xBF{ ]")->message, "line 1, column 3");
    assert_contains(catalog_error(*state, "\xEF\xBB\xBF{\r\n \"\u00E9\": ]")->message, "line 2, column 7");
}

static void utf16_is_named(void **state) {
    rig *r = *state;
    static const char texts[][6] = {"\xFF\xFE{\0}", "\xFE\xFF\0{\0}", "{\0}\0\n", "\0{\0}\0\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        haul_error error;
        scratch_write(r->s, "local/haul.json", texts[i], sizeof texts[i]);
        assert_null(rig_try_open(r, r->local, NULL, &error));
        assert_contains(error.message, "haul.json is saved as UTF-16; save it as UTF-8");
    }
}

static void a_catalog_reads_the_same_as_other_tools_save_it(void **state) {
    rig *r = *state;
    rig_tar(r, "b.tar", LIST("a", "bundled"));
    rig_write(r, "haul.json",
              "\xEF\xBB\xBF{\r\n\"bundles\": [{\"name\": \" ui \", \"file\": \"b.tar\", \"size\": 10240.0}]\r\n}\r\n");
    rig_open(r, r->local, NULL);
    assert_string_equal(haul_origin_of(r->store, rig_ready(r, rig_load_bytes(r, "a"))).bundle, "ui");
    assert_contains(catalog_error(r, "")->message, "is empty");
    assert_contains(catalog_error(r, "{\"bundles\": [{\"file\": \"b.tar\", \"size\": 0.5}]}")->message, "whole number");
}

static void a_catalog_in_capitals_is_not_ignored_silently(void **state) {
    rig *r = *state;
    rig_write(r, "haul.JSON", "{}");
    rig_open(r, r->local, NULL);
    haul_update(r->store, 0);
    assert_contains(r->warnings, "haul.JSON: this is not read as the catalog");
}

static void a_misspelt_key_is_named_with_the_right_one(void **state) {
    const haul_error *error = catalog_error(*state, "{\"bundels\": []}");
    assert_contains(error->message, "bundels");
    assert_contains(error->message, "bundles");
    error = catalog_error(*state, "{\"bundles\": [{\"file\": \"a.tar\", \"asets\": [\"a\"]}]}");
    assert_contains(error->message, "asets");
    assert_contains(error->message, "assets");
}

static void a_wrong_shape_is_named(void **state) {
    const char *cases[][2] = {
        {"[]", "object"},
        {"{\"bundles\": {}}", "bundles"},
        {"{\"bundles\": [7]}", "bundle"},
        {"{\"bundles\": [{\"assets\": [\"a\"]}]}", "file"},
        {"{\"bundles\": [{\"file\": 7, \"assets\": [\"a\"]}]}", "file"},
        {"{\"bundles\": [{\"file\": \"a.tar\", \"size\": -1, \"assets\": [\"a\"]}]}", "size"},
        {"{\"bundles\": [{\"file\": \"a.tar\", \"assets\": \"a\"}]}", "assets"},
        {"{\"bundles\": [{\"file\": \"a.tar\", \"assets\": [7]}]}", "assets"},
        {"{\"bundles\": [], \"bundles\": []}", "bundles"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(catalog_error(*state, cases[i][0])->message, cases[i][1]);
}

static void a_catalog_works_on_a_folder_of_loose_files(void **state) {
    rig *r = *state;
    rig_write(r, "haul.json",
              "\xEF\xBB\xBF{\"exclude\": [\"**/*.psd\"], \"tags\": {\"one\": [\"levels/**\"]},\r\n"
              "\"bundles\": [{\"name\": \"level1\", \"assets\": [\"levels/**\"]},\r\n"
              "{\"file\": \"packs/ui.tar\", \"assets\": [\"ui/title\", \"ui/icons/*.png\"]}]}");
    rig_write(r, "levels/1", "loose");
    rig_write(r, "ui/title", "loose");
    rig_tar(r, "packs/ui.tar", LIST("ui/title", "bundled", "ui/icons/a.png", "icon"));
    rig_open(r, r->local, NULL);
    assert_string_equal(rig_list(r, ""), "levels/1 ui/icons/a.png ui/title ");
    assert_string_equal(rig_read(r, "levels/1").data, "loose");
    assert_string_equal(rig_read(r, "ui/title").data, "bundled");
    haul_info info;
    assert_true(haul_stat(r->store, "ui/icons/a.png", &info, NULL));
    assert_int_equal(info.size, 4);
    assert_string_equal(r->warnings, "");
}

static void list_in_catalog(rig *r, const char *bundle) {
    rig_write(r, "haul.json",
              scratch_format(r->s, "{\"bundles\": [{\"file\": \"%s\", \"assets\": [\"**\"]}]}", bundle));
}

static void an_entry_is_ready_while_the_rest_waits(void **state) {
    rig *r = *state;
    rig_tar(r, "b.tar", LIST("first.probe", "first", "last.probe", "last"));
    list_in_catalog(r, "b.tar");
    mock_file *bundle = mock_watch(&r->mock, "b.tar");
    bundle->hold_at = 512 + 5;
    haul_store *store = rig_open(r, MOCK_SOURCE, NULL);
    haul_asset last = haul_load(store, "last.probe", NULL);
    haul_asset first = haul_load(store, "first.probe", NULL);
    assert_string_equal(rig_probe(r, first)->text, "first");
    assert_int_equal(haul_state_of(store, last), HAUL_LOADING);

    /* A held member keeps the download going, and nothing else does. */
    haul_release(store, last);
    bundle->hold_at = 1024;
    rig_until(r, bundle->sent == 1024);
    assert_int_equal(bundle->cancelled, 0);
    haul_release(store, first);
    rig_until(r, bundle->cancelled == 1);
    assert_int_equal(bundle->reads, 1);

    bundle->hold_at = SIZE_MAX;
    assert_string_equal(rig_probe(r, haul_load(store, "last.probe", NULL))->text, "last");
}

static void one_member_of_a_thousand_is_one_loader_call(void **state) {
    rig *r = *state;
    for (int i = 0; i < 1000; i++)
        scratch_write_text(r->s, scratch_format(r->s, "input/%d.probe", i), scratch_format(r->s, "text %d", i));
    assert_true(haul_pack(scratch_path(r->s, "input"), scratch_path(r->s, "local/b.tar.zst"), NULL, NULL, NULL));
    list_in_catalog(r, "b.tar.zst");
    const char *sources[] = {r->local, MOCK_SOURCE};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        r->probe.calls = 0;
        rig_open(r, sources[i], NULL);
        assert_string_equal(rig_probe(r, haul_load(r->store, "500.probe", NULL))->text, "text 500");
        assert_string_equal(rig_read(r, "999.probe").data, "text 999");
        rig_close(r);
        assert_int_equal(r->probe.calls, 1);
    }
}

static void downloaded_bundles_are_kept_within_the_budget(void **state) {
    enum { BUNDLES = 8, SIZE = 1 << 20, BUDGET = 5 << 19 };
    rig *r = *state;
    mock_file *first = mock_watch(&r->mock, "0.tar");
    mock_file *last = mock_watch(&r->mock, "7.tar");
    rig_open(r, MOCK_SOURCE, &(haul_options){.bundle_memory = BUDGET});
    blob text = scratch_compressible(r->s, 1, SIZE);
    for (int i = 0; i < BUNDLES; i++) {
        const char *name = scratch_format(r->s, "%d.bin", i);
        const char *bundle = scratch_format(r->s, "%d.tar", i);
        rig_tar(r, bundle, LIST(name, text.data));
        assert_true(haul_add_bundle(r->store, bundle, &(haul_bundle_options){.assets = LIST(name)}, NULL));
        haul_asset asset = rig_load_bytes(r, name);
        assert_blob_equal(rig_bytes(r, asset), text);
        rig_until(r, r->mock.in_flight == 0);
        haul_release(r->store, asset);
        haul_update(r->store, 0);
    }
    rig_until(r, r->heap.bytes < BUDGET + SIZE / 2);
    assert_blob_equal(rig_read(r, "7.bin"), text);
    assert_int_equal(last->reads, 1);
    assert_blob_equal(rig_read(r, "0.bin"), text);
    assert_int_equal(first->reads, 2);
}

static void many_bundles_keep_to_max_open_files(void **state) {
    enum { BUNDLES = 40, LIMIT = 3 };
    rig *r = *state;
    haul_store *store = rig_open(r, r->local, &(haul_options){.max_open_files = LIMIT});
    for (int i = 0; i < BUNDLES; i++)
        rig_tar(r, scratch_format(r->s, "%d.tar", i),
                LIST(scratch_format(r->s, "%d", i), scratch_format(r->s, "%d", i)));
    int before = open_file_count();
    for (int i = 0; i < BUNDLES; i++) {
        const char *name = scratch_format(r->s, "%d", i);
        const char *bundle = scratch_format(r->s, "%d.tar", i);
        assert_true(haul_add_bundle(store, bundle, &(haul_bundle_options){.assets = LIST(name)}, NULL));
    }
    haul_asset assets[BUNDLES];
    for (int i = 0; i < BUNDLES; i++) {
        const char *name = scratch_format(r->s, "%d", i);
        assert_string_equal(rig_read(r, name).data, name);
        assert_in_range(open_file_count(), 0, before + LIMIT);
    }
    for (int i = 0; i < BUNDLES; i++)
        assets[i] = rig_load_bytes(r, scratch_format(r->s, "%d", i));
    for (int i = 0; i < BUNDLES; i++)
        assert_string_equal(rig_bytes(r, assets[i]).data, scratch_format(r->s, "%d", i));
    assert_in_range(open_file_count(), 0, before + LIMIT);
}

static void a_listing_spells_a_file_as_the_folder_does(void **state) {
    rig *r = *state;
    rig_write(r, "haul.json", "{\"bundles\": [{\"file\": \"ui.tar\", \"assets\": [\"UI/Title.png\", \"ui/font\"]}]}");
    rig_tar(r, "ui.tar", LIST("ui/title.png", "title", "ui/font", "font"));
    rig_write(r, "ui/title.png", "loose");
    rig_open(r, r->local, NULL);
    assert_string_equal(rig_list(r, ""), "ui/font ui/title.png ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(a_mark_and_crlf_move_no_line_or_column),
        rig_test(a_catalog_reads_the_same_as_other_tools_save_it),
        rig_test(a_catalog_in_capitals_is_not_ignored_silently),
        rig_test(utf16_is_named),
        rig_test(a_listing_spells_a_file_as_the_folder_does),
        rig_tests(bad_json_is_shown_by_line_and_column),
        rig_test(a_misspelt_key_is_named_with_the_right_one),
        rig_test(a_wrong_shape_is_named),
        rig_tests(a_catalog_works_on_a_folder_of_loose_files),
        rig_tests(an_entry_is_ready_while_the_rest_waits),
        rig_tests(one_member_of_a_thousand_is_one_loader_call),
        rig_tests(downloaded_bundles_are_kept_within_the_budget),
        rig_tests(many_bundles_keep_to_max_open_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
