/* Awkward names, and the many spellings of one name. */
#include "support/rig.h"

#include <haul/locator.h>
#include <haul/pack.h>

static const char *const awkward[] = {
    "5%.bin",  "percent", "F#.ogg",    "sharp",    "a b.png", "space",  "a%20b.png", "escape",
    "a+b.png", "plus",    "what?.txt", "question", "é.txt",   "accent", NULL,
};

static void expect_awkward_names(rig *r) {
    const char *cases[][2] = {
        {"F%23.ogg", "sharp"}, {"a b.png", "space"},     {"a%20b.png", "space"},  {"a%2520b.png", "escape"},
        {"a+b.png", "plus"},   {"5%.bin", "percent"},    {"5%25.bin", "percent"}, {"what%3f.txt", "question"},
        {"é.txt", "accent"},   {"%C3%A9.txt", "accent"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(rig_read(r, cases[i][0]).data, cases[i][1]);
        assert_string_equal(rig_bytes(r, rig_load_bytes(r, cases[i][0])).data, cases[i][1]);
    }
    assert_true(same_handle(rig_load_bytes(r, "a b.png"), rig_load_bytes(r, "a%20b.png")));
}

static void awkward_names_load_and_list_from_every_source(void **state) {
    rig *r = *state;
    skip_on_windows_for_lack_of("\"?\" in a file's name");
    for (size_t i = 0; awkward[i]; i += 2)
        rig_write(r, scratch_format(r->s, "c#/%s", awkward[i]), awkward[i + 1]);
    const char *sources[] = {scratch_path(r->s, "local/c#"), rig_tar(r, "c#.tar", awkward),
                             scratch_path(r->s, "local/packed#1"), scratch_path(r->s, "local/100%%25?.tar.zst")};
    assert_true(haul_pack(sources[0], sources[2], NULL, NULL, NULL));
    assert_true(haul_pack(sources[0], sources[3], NULL, NULL, NULL));
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        rig_open(r, sources[i], NULL);
        expect_awkward_names(r);
        assert_string_equal(rig_list(r, ""), "5%.bin F%23.ogg a b.png a%2520b.png a+b.png what%3F.txt é.txt ");
    }
    rig_open(r, MOCK_SOURCE "/c%23", NULL);
    expect_awkward_names(r);
}

static void expect_one_handle(rig *r, const char *const *spellings) {
    haul_asset first = haul_load(r->store, "d/a.probe", NULL);
    for (size_t i = 0; spellings[i]; i++)
        if (!same_handle(first, haul_load(r->store, spellings[i], NULL)))
            fail_msg("%s has a handle of its own", spellings[i]);
    assert_string_equal(haul_locator_of(r->store, rig_ready(r, first)), "d/a.probe");
    assert_int_equal(r->probe.calls, 1);
}

static void all_spellings_give_one_handle_and_one_read(void **state) {
    rig *r = *state;
    rig_write(r, "d/a.probe", "a");
    mock_file *file = mock_watch(&r->mock, "d/a.probe");
    rig_open(r, MOCK_SOURCE, NULL);
    expect_one_handle(r, LIST("/d/a.probe", "./d//a.probe", "d/x/../a.probe", "d\\a.probe", "%64/a%2Eprobe",
                              "d/a.probe/", "d/%2e/a.probe", "mock://host/d/a.probe", "MOCK://host//d/./a.probe"));
    assert_int_equal(file->reads, 1);
}

static void file_locators_are_spellings_too(void **state) {
    rig *r = *state;
    char absolute[HAUL_LOCATOR_MAX];
    assert_true(
        haul_locator_from_path(rig_write(r, "d/a.probe", "a"), HAUL_PATH_NATIVE, absolute, sizeof absolute, NULL));
    rig_open(r, scratch_path(r->s, "local/d/.././"), NULL);
    expect_one_handle(r, LIST("file://d/a.probe", absolute));
}

static void an_escaped_slash_is_no_separator(void **state) {
    rig *r = *state;
    rig_write(r, "d/a", "a");
    const char *sources[] = {r->local, rig_tar(r, "d.tar", LIST("d/a", "a"))};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        rig_open(r, sources[i], NULL);
        assert_contains(rig_read_error(r, "d%2Fa")->message, "d%2Fa");
        assert_code(rig_read_error(r, "d/a%00b"), HAUL_ERROR_LOCATOR);
    }
}

static void a_missing_name_says_where_it_looked_and_what_is_near(void **state) {
    rig *r = *state;
    const char *const *files = LIST("art/hero.png", "h", "art/villain.png", "v");
    for (size_t i = 0; files[i]; i += 2)
        rig_write(r, files[i], files[i + 1]);
    const char *release = scratch_path(r->s, "release");
    assert_true(haul_pack(r->local, release, NULL, NULL, NULL));
    const char *sources[] = {r->local, release, rig_tar(r, "art.tar", files)};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        rig_open(r, sources[i], NULL);
        const haul_error *errors[] = {rig_read_error(r, "art/herro.png"),
                                      rig_failed(r, rig_load_bytes(r, "art/herro.png"))};
        for (size_t e = 0; e < COUNT_OF(errors); e++) {
            assert_code(errors[e], HAUL_ERROR_NOT_FOUND);
            assert_contains(errors[e]->message, "art/herro.png");
            assert_contains(errors[e]->message, sources[i]);
            assert_contains(errors[e]->message, "hero.png");
        }
        assert_lacks(rig_read_error(r, "art/background.jpg")->message, ".png");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(awkward_names_load_and_list_from_every_source),
        rig_tests(all_spellings_give_one_handle_and_one_read),
        rig_test(file_locators_are_spellings_too),
        rig_test(an_escaped_slash_is_no_separator),
        rig_tests(a_missing_name_says_where_it_looked_and_what_is_near),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
