/* The choice of loader, what a loader is given, and the text loader. */
#include "support/rig.h"

#include <haul/text.h>

#include <string.h>

static const haul_type first_type = {"first"};
static const haul_type second_type = {"second"};
static const char *const level_extensions[] = {"level", "lvl", NULL};

static bool has_magic(void *user, const haul_bytes *bytes) {
    (void)user;
    return bytes->size >= 4 && memcmp(bytes->data, "MAGI", 4) == 0;
}

static const void *keep_input(haul_loading *loading) {
    return haul_loading_keep(loading);
}

static const void *give_user(haul_loading *loading) {
    return loading->user;
}

static void add_level_loader(rig *r, const haul_type *type) {
    haul_loader loader = {type, level_extensions, has_magic, .load = keep_input};
    assert_true(haul_add_loader(r->store, &loader, NULL));
}

static const haul_type *loaded_type(rig *r, const char *locator, const haul_type *type) {
    haul_asset asset = rig_ready(r, haul_load(r->store, locator, &(haul_load_options){.type = type}));
    const haul_type *found = haul_origin_of(r->store, asset).type;
    assert_non_null(haul_get(r->store, asset, found));
    haul_release(r->store, asset);
    haul_update(r->store, 0);
    return found;
}

static void type_then_extension_then_magic_then_bytes(void **state) {
    rig *r = *state;
    const char *magic[] = {"a.probe", "b.PrObE", "get/7", "c.unknown", "d.probe/inner"};
    for (size_t i = 0; i < COUNT_OF(magic); i++)
        rig_write(r, magic[i], "MAGIC");
    rig_write(r, "e.LVL", "plain");
    rig_write(r, "f.unknown", "plain");
    rig_write(r, "empty", "");
    rig_open(r, r->local, NULL);
    add_level_loader(r, &first_type);
    assert_ptr_equal(loaded_type(r, "a.probe", &first_type), &first_type);
    assert_ptr_equal(loaded_type(r, "a.probe", &haul_type_bytes), &haul_type_bytes);
    assert_ptr_equal(loaded_type(r, "a.probe", NULL), &probe_type);
    assert_ptr_equal(loaded_type(r, "a.probe?x=y.level", NULL), &probe_type);
    assert_ptr_equal(loaded_type(r, "b.PrObE", NULL), &probe_type);
    assert_ptr_equal(loaded_type(r, "e.LVL", NULL), &first_type);
    assert_ptr_equal(loaded_type(r, "get/7", NULL), &first_type);
    assert_ptr_equal(loaded_type(r, "c.unknown", NULL), &first_type);
    assert_ptr_equal(loaded_type(r, "d.probe/inner", NULL), &first_type);
    assert_ptr_equal(loaded_type(r, "f.unknown", NULL), &haul_type_bytes);
    assert_ptr_equal(loaded_type(r, "empty", NULL), &haul_type_bytes);
}

static void among_equals_the_last_registered_wins(void **state) {
    rig *r = *state;
    rig_write(r, "a.level", "plain");
    rig_write(r, "b", "MAGIC");
    haul_store *store = rig_open(r, r->local, NULL);
    add_level_loader(r, &first_type);
    add_level_loader(r, &second_type);
    assert_ptr_equal(loaded_type(r, "a.level", NULL), &second_type);
    assert_ptr_equal(loaded_type(r, "b", NULL), &second_type);

    assert_true(haul_add_loader(store, &(haul_loader){&probe_type, .load = give_user, .user = r}, NULL));
    assert_ptr_equal(rig_probe(r, haul_load(store, "b", &(haul_load_options){.type = &probe_type})), r);
}

static void loaders_of_one_type_are_told_apart_by_extension_and_magic(void **state) {
    static const char *const other_extensions[] = {"other", NULL};
    rig *r = *state;
    rig_write(r, "a.level", "plain");
    rig_write(r, "b", "MAGIC");
    rig_write(r, "c.other", "plain");
    haul_store *store = rig_open(r, r->local, NULL);
    add_level_loader(r, &first_type);
    assert_true(
        haul_add_loader(store, &(haul_loader){&first_type, other_extensions, .load = give_user, .user = r}, NULL));
    const char *names[] = {"a.level", "b", "c.other"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        haul_asset asset = rig_ready(r, haul_load(store, names[i], &(haul_load_options){.type = &first_type}));
        assert_int_equal(haul_get(store, asset, &first_type) == r, i == 2);
    }
}

static void types_make_different_assets_but_the_default_type_does_not(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_asset plain = haul_load(store, "a.probe", NULL);
    assert_true(same_handle(plain, haul_load(store, "a.probe", &(haul_load_options){.type = &probe_type})));
    haul_asset bytes = rig_load_bytes(r, "a.probe");
    assert_false(same_handle(plain, bytes));
    assert_string_equal(rig_bytes(r, bytes).data, rig_probe(r, plain)->text);
}

static void misuse_of_loaders_is_an_error(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_error error;
    assert_false(haul_add_loader(store, &(haul_loader){.type = &first_type}, &error));
    assert_code(&error, HAUL_ERROR_ARGUMENT);
    assert_false(haul_add_loader(store, &(haul_loader){.load = give_user}, NULL));
    assert_contains(rig_failed(r, haul_load(store, "a.probe", &(haul_load_options){.type = &first_type}))->message,
                    "first");

    /* A loader that returns nothing and gives no cause. */
    assert_true(haul_add_loader(store, &(haul_loader){&second_type, .load = give_user}, NULL));
    const haul_error *silent = rig_failed(r, haul_load(store, "a.probe", &(haul_load_options){.type = &second_type}));
    assert_code(silent, HAUL_ERROR_DECODE);
    assert_contains(silent->message, "a.probe");
}

static void a_loaders_failure_names_the_file_without_its_query(void **state) {
    rig *r = *state;
    rig_write(r, "d/bad.probe", "fail");
    rig_open(r, r->local, NULL);
    const haul_error *error = rig_failed(r, haul_load(r->store, "d/bad.probe?token=secret", NULL));
    assert_code(error, HAUL_ERROR_DECODE);
    assert_contains(error->message, "d/bad.probe");
    assert_contains(error->message, "the probe was told to fail");
    assert_lacks(error->message, "secret");
    assert_lacks(rig_failed(r, haul_load(r->store, "absent?token=secret", NULL))->message, "secret");
}

static void a_fragment_of_a_file_that_has_none_is_an_error(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    rig_open(r, r->local, NULL);
    assert_contains(rig_failed(r, haul_load(r->store, "a.probe#Mesh0", NULL))->message, "Mesh0");
    assert_string_equal(rig_probe(r, haul_load(r->store, "a.probe#", NULL))->text, "a");
}

static void instructors_make_different_assets(void **state) {
    rig *r = *state;
    rig_write(r, "t.probe", "t");
    const char *settings[] = {"srgb=0", "srgb=1", "sig=a.b/c%2F"};
    for (size_t first = 0; first < COUNT_OF(settings); first++) {
        haul_store *store = rig_open(r, r->local, NULL);
        haul_asset assets[COUNT_OF(settings)];
        for (size_t i = 0; i < COUNT_OF(settings); i++) {
            size_t which = (first + i) % COUNT_OF(settings);
            assets[which] = haul_load(store, scratch_format(r->s, "t.probe?%s", settings[which]), NULL);
        }
        for (size_t i = 0; i < COUNT_OF(settings); i++) {
            assert_string_equal(rig_probe(r, assets[i])->instructor, settings[i]);
            assert_string_equal(rig_probe(r, assets[i])->locator, "t.probe");
        }
        haul_asset plain = haul_load(store, "t.probe", NULL);
        assert_true(same_handle(plain, haul_load(store, "t.probe?", NULL)));
        assert_string_equal(rig_probe(r, plain)->instructor, "");
    }
}

static void a_value_can_point_into_its_input(void **state) {
    rig *r = *state;
    rig_write(r, "a.level", "kept input");
    haul_store *store = rig_open(r, r->local, NULL);
    add_level_loader(r, &first_type);
    haul_asset asset = rig_ready(r, haul_load(store, "a.level", NULL));
    haul_update(store, 0);
    const haul_bytes *kept = haul_get(store, asset, &first_type);
    require(kept && kept->size == 10);
    assert_memory_equal(kept->data, "kept input", 10);
}

static haul_asset load_text(rig *r, const char *data, size_t size) {
    rig_close(r);
    scratch_write(r->s, "local/a.TXT", data, size);
    return haul_load(rig_open(r, r->local, NULL), "a.TXT", NULL);
}

static void text_is_made_plain(void **state) {
    rig *r = *state;
    const char *cases[][2] = {
        {"", ""},
        {"\xEF\xBB\xBF", ""},
        {"\xEF\xBB\xBFone\r\ntwo\r\n", "one\ntwo\n"},
        {"lone\rreturn\r\r\nend\r", "lone\rreturn\r\nend\r"},
        {"é☺🌟 and a later \xEF\xBB\xBF", "é☺🌟 and a later \xEF\xBB\xBF"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        haul_asset asset = rig_ready(r, load_text(r, cases[i][0], strlen(cases[i][0])));
        const haul_text *text = haul_get(r->store, asset, &haul_type_text);
        require(text);
        assert_string_equal(text->text, cases[i][1]);
        assert_int_equal(text->length, strlen(cases[i][1]));
    }
}

static void what_is_not_text_is_refused_with_its_line(void **state) {
    rig *r = *state;
    /* Latin-1, a cut sequence, an overlong one, a surrogate, and a code point past the last. */
    const char *bad[] = {"caf\xE9 au lait", "\xE2\x98", "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const char *text = scratch_format(r->s, "one\ntwo\n%s", bad[i]);
        const haul_error *error = rig_failed(r, load_text(r, text, strlen(text)));
        assert_code(error, HAUL_ERROR_DECODE);
        assert_contains(error->message, "a.TXT");
        assert_contains(error->message, "UTF-8");
        assert_contains(error->message, "line 3");
    }
    assert_contains(rig_failed(r, load_text(r, "a\0b", 3))->message, "NUL");
    assert_contains(rig_failed(r, load_text(r, "\xFF\xFEh\0", 4))->message, "UTF-16");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(type_then_extension_then_magic_then_bytes),
        rig_tests(among_equals_the_last_registered_wins),
        rig_test(loaders_of_one_type_are_told_apart_by_extension_and_magic),
        rig_test(types_make_different_assets_but_the_default_type_does_not),
        rig_test(misuse_of_loaders_is_an_error),
        rig_tests(a_loaders_failure_names_the_file_without_its_query),
        rig_test(a_fragment_of_a_file_that_has_none_is_an_error),
        rig_tests(instructors_make_different_assets),
        rig_tests(a_value_can_point_into_its_input),
        rig_test(text_is_made_plain),
        rig_test(what_is_not_text_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
