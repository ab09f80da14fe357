/* A store reaches only its own tree and what `allow` lists. Everything here lies in the test's own folder. */
#include "support/process.h"
#include "support/rig.h"

#include <string.h>
#include <unistd.h>

enum { ANY_CODE = -1 };

static const char *file_locator(rig *r, const char *name) {
    return scratch_locator(r->s, name);
}

static void make_link(rig *r, const char *target, const char *name) {
    require(symlink(target, scratch_path(r->s, "%s", name)) == 0);
}

static void lay_out(rig *r) {
    rig_write(r, "d/inside", "inside");
    scratch_write_text(r->s, "secret", "private");
    scratch_write_text(r->s, "local-sibling/secret", "private");
    scratch_write_text(r->s, "shared/open", "open");
    scratch_write_text(r->s, "shared-sibling/secret", "private");
}

static void expect_refusal(const char *locator, bool succeeded, const haul_error *error, int code) {
    if (succeeded)
        fail_msg("%s was reached", locator);
    if (code != ANY_CODE)
        assert_code(error, code);
    if (code == HAUL_ERROR_NOT_ALLOWED)
        assert_contains(error->message, "allow");
}

static void expect_unreadable(rig *r, const char *locator, int code) {
    haul_store *store = r->store;
    haul_error error;
    expect_refusal(locator, false, rig_read_error(r, locator), code);
    expect_refusal(locator, haul_stat(store, locator, &(haul_info){0}, &error), &error, code);
    expect_refusal(locator, haul_list(store, locator, &(haul_listing){0}, &error), &error, code);
    expect_refusal(locator, false, rig_failed(r, haul_load(store, locator, NULL)), code);
    expect_refusal(locator, false, rig_failed(r, haul_prefetch(store, locator, NULL)), code);
    haul_group group = haul_group_load(store, &locator, 1, NULL);
    expect_refusal(locator, false, rig_failed(r, haul_group_item(store, group, 0)), code);

    haul_memory inner = {"inner.probe", NULL, 0};
    inner.data = scratch_format(r->s, "read:%s", locator);
    inner.size = strlen(inner.data);
    if (inner.size < sizeof(probe_value){0}.text) {
        assert_true(haul_add_memory(store, &inner, NULL));
        const haul_error *from_loader = rig_failed(r, haul_load(store, "mem://inner.probe", NULL));
        assert_contains(from_loader->message, code == ANY_CODE ? "inner.probe" : haul_error_name(code));
    }
}

static void expect_unwritable(rig *r, const char *locator, int code) {
    haul_error error;
    expect_refusal(locator, haul_write(r->store, locator, "x", 1, &error), &error, code);
    expect_refusal(locator, haul_remove(r->store, locator, &error), &error, code);
}

static void expect_unreachable(rig *r, const char *locator, int code) {
    expect_unreadable(r, locator, code);
    expect_unwritable(r, locator, code);
    assert_string_equal(scratch_read(r->s, "secret").data, "private");
}

static const char *const climbs[] = {
    "../secret",  "/../secret",        "d/../../secret", "%2e%2e/secret",           ".%2E/secret",
    "..\\secret", "d\\..\\..\\secret", "./..//secret",   "../local-sibling/secret", "..",
};

/* These name nothing at all, so any error will do. */
static const char *const disguises[] = {"..%2Fsecret",       "..%2fsecret",          "%2e%2e%2Fsecret", "..%5Csecret",
                                        "%252e%252e/secret", "d%2F..%2F..%2Fsecret", "..%00/secret"};

static void no_spelling_climbs_out(void **state) {
    rig *r = *state;
    lay_out(r);
    rig_open(r, r->local, NULL);
    for (size_t i = 0; i < COUNT_OF(climbs); i++)
        expect_unreachable(r, climbs[i], HAUL_ERROR_NOT_ALLOWED);
    for (size_t i = 0; i < COUNT_OF(disguises); i++)
        expect_unreachable(r, disguises[i], ANY_CODE);
    expect_unreachable(r, "file://../secret", HAUL_ERROR_NOT_ALLOWED);
    assert_string_equal(rig_read(r, "d/../d/inside").data, "inside");
}

static void nothing_climbs_out_of_a_bound_scheme(void **state) {
    rig *r = *state;
    lay_out(r);
    rig_open(r, scratch_mkdir(r->s, "elsewhere"), NULL);
    assert_true(haul_bind(r->store, "save", r->local, &(haul_bind_options){.writable = true}, NULL));
    for (size_t i = 0; i < COUNT_OF(climbs); i++)
        expect_unreachable(r, scratch_format(r->s, "save://%s", climbs[i]), HAUL_ERROR_NOT_ALLOWED);
    expect_unreachable(r, "save://..%2Fsecret", ANY_CODE);
}

static void absolute_locators_stay_in_the_tree(void **state) {
    rig *r = *state;
    lay_out(r);
    rig_open(r, r->local, NULL);
    const char *outside[] = {"secret", "local/../secret", "local/%2e%2e/secret", "local-sibling/secret", "absent", ""};
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        expect_unreachable(r, file_locator(r, outside[i]), HAUL_ERROR_NOT_ALLOWED);
    expect_unreachable(r, file_locator(r, "local/..%2Fsecret"), ANY_CODE);
    expect_unreachable(r, MOCK_SOURCE "/d/inside", HAUL_ERROR_NOT_ALLOWED);
    assert_int_equal(r->mock.requests, 0);
    /* An OS path is a name below the Local. */
    expect_unreadable(r, scratch_path(r->s, "secret"), HAUL_ERROR_NOT_FOUND);
    assert_string_equal(rig_read(r, file_locator(r, "local/d/inside")).data, "inside");
}

static void a_remote_source_is_a_tree_too(void **state) {
    rig *r = *state;
    lay_out(r);
    rig_write(r, "secret", "private");
    rig_write(r, "d-sibling/secret", "private");
    rig_open(r, MOCK_SOURCE "/d", NULL);
    assert_string_equal(rig_read(r, "inside").data, "inside");
    int requests = r->mock.requests;
    const char *outside[] = {"../secret",
                             "%2e%2e/secret",
                             "mock://host/secret",
                             "mock://host/d-sibling/secret",
                             "mock://host/d/../secret",
                             "mock://host.other/d/inside",
                             "mock://host@other/d/inside",
                             file_locator(r, "secret")};
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        expect_unreachable(r, outside[i], HAUL_ERROR_NOT_ALLOWED);
    expect_unreachable(r, "file://inside", ANY_CODE);
    assert_int_equal(r->mock.requests, requests);
}

static void allow_opens_a_folder_and_no_more(void **state) {
    rig *r = *state;
    lay_out(r);
    const char *spellings[] = {scratch_path(r->s, "shared"), file_locator(r, "shared"), file_locator(r, "shared/")};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        rig_open(r, r->local, &(haul_options){.allow = LIST(spellings[i])});
        const char *open = file_locator(r, "shared/open");
        assert_string_equal(rig_read(r, open).data, "open");
        assert_string_equal(rig_bytes(r, rig_load_bytes(r, open)).data, "open");
        assert_true(haul_write(r->store, open, "open", 4, NULL));
        expect_unreachable(r, file_locator(r, "shared-sibling/secret"), HAUL_ERROR_NOT_ALLOWED);
        expect_unreachable(r, file_locator(r, "shared/../secret"), HAUL_ERROR_NOT_ALLOWED);
        expect_unreachable(r, file_locator(r, "shared/..%2Fsecret"), ANY_CODE);
    }
}

static void writes_need_leave_even_inside_the_tree(void **state) {
    rig *r = *state;
    lay_out(r);
    rig_open(r, r->local, NULL);
    assert_true(haul_bind(r->store, "dlc", scratch_path(r->s, "shared"), NULL, NULL));
    expect_unwritable(r, "d/inside", HAUL_ERROR_NOT_ALLOWED);
    expect_unwritable(r, file_locator(r, "local/d/inside"), HAUL_ERROR_NOT_ALLOWED);
    expect_unwritable(r, "dlc://open", HAUL_ERROR_NOT_ALLOWED);
    assert_string_equal(rig_read(r, "d/inside").data, "inside");
    assert_string_equal(rig_read(r, "dlc://open").data, "open");

    rig_open(r, r->local, &(haul_options){.allow = LIST(r->local)});
    expect_unwritable(r, "d/inside", HAUL_ERROR_NOT_ALLOWED);
    assert_true(haul_write(r->store, file_locator(r, "local/d/inside"), "changed", 7, NULL));
    assert_string_equal(rig_read(r, "d/inside").data, "changed");
}

static void symbolic_links_do_not_lead_out(void **state) {
    rig *r = *state;
    lay_out(r);
    make_link(r, "../secret", "local/relative");
    make_link(r, scratch_path(r->s, "secret"), "local/absolute");
    make_link(r, "../local-sibling", "local/folder");
    make_link(r, "relative", "local/chain");
    make_link(r, "loop", "local/loop");
    make_link(r, "d/inside", "local/near");
    make_link(r, scratch_path(r->s, "local/d/inside"), "local/near-absolute");
    make_link(r, "../shared/open", "local/to-shared");
    make_link(r, "local", "linked-local");
    const char *sources[] = {r->local, scratch_path(r->s, "linked-local")};
    for (size_t source = 0; source < COUNT_OF(sources); source++) {
        rig_open(r, sources[source], NULL);
        const char *leading_out[] = {"relative", "absolute", "folder/secret", "folder", "chain", "to-shared"};
        for (size_t i = 0; i < COUNT_OF(leading_out); i++)
            expect_unreachable(r, leading_out[i], HAUL_ERROR_NOT_ALLOWED);
        expect_unreadable(r, "loop", ANY_CODE);
        assert_lacks(rig_read_error(r, "folder/secrit")->message, "secret");
        assert_string_equal(rig_read(r, "near").data, "inside");
        assert_string_equal(rig_read(r, "near-absolute").data, "inside");
        /* Wine lists a link to a file as that file. */
        assert_lacks(rig_list(r, ""), "secret");
        if (!ON_WINDOWS)
            assert_string_equal(rig_list(r, ""), "d/inside near near-absolute ");
    }
    rig_open(r, r->local, &(haul_options){.allow = LIST(scratch_path(r->s, "shared"))});
    assert_string_equal(rig_read(r, "to-shared").data, "open");
}

static void writes_do_not_follow_links_out(void **state) {
    rig *r = *state;
    lay_out(r);
    make_link(r, "../local-sibling", "shared/folder");
    make_link(r, "../local/d", "shared/to-local");
    make_link(r, "../secret", "shared/file");
    const char *shared = scratch_path(r->s, "shared");
    const char *bases[] = {"save://", file_locator(r, "shared/")};
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        rig_open(r, r->local, &(haul_options){.allow = i ? LIST(shared) : NULL});
        assert_true(haul_bind(r->store, "save", shared, &(haul_bind_options){.writable = true}, NULL));
        expect_unreachable(r, scratch_format(r->s, "%sfolder/secret", bases[i]), HAUL_ERROR_NOT_ALLOWED);
        expect_unwritable(r, scratch_format(r->s, "%sfolder/new/file", bases[i]), ANY_CODE);
        expect_unwritable(r, scratch_format(r->s, "%sto-local/inside", bases[i]), HAUL_ERROR_NOT_ALLOWED);
        assert_false(scratch_exists(r->s, "local-sibling/new"));
        /* Replacing the link and refusing are both safe. */
        haul_write(r->store, scratch_format(r->s, "%sfile", bases[i]), "x", 1, NULL);
        assert_string_equal(scratch_read(r->s, "secret").data, "private");
    }
}

static void an_archive_does_not_lead_out(void **state) {
    rig *r = *state;
    lay_out(r);
    make_link(r, "../secret", "local/link");
    process_must(r->s, ARGV("tar", "-cPf", "local/mod.tar", "-C", "local", "link", "../secret", "d/inside"), NULL);
    rig_open(r, scratch_path(r->s, "local/mod.tar"), NULL);
    assert_contains(rig_read_error(r, "link")->message, "link");
    expect_unreachable(r, "../secret", HAUL_ERROR_NOT_ALLOWED);
    assert_string_equal(rig_list(r, ""), "d/inside ");
}

static void a_bundle_must_lie_in_the_tree(void **state) {
    rig *r = *state;
    rig_tar(r, "../outside.tar", LIST("a", "private"));
    make_link(r, "../outside.tar", "local/link.tar");
    const char *bundles[] = {"../outside.tar", "%2e%2e/outside.tar", file_locator(r, "outside.tar"), "link.tar"};
    for (size_t i = 0; i < COUNT_OF(bundles); i++) {
        haul_error error;
        rig_write(r, "haul.json", "{}");
        rig_open(r, r->local, NULL);
        bool added = haul_add_bundle(r->store, bundles[i], NULL, &error);
        assert_contains((added ? rig_read_error(r, "a") : &error)->message, "allow");

        rig_write(r, "haul.json",
                  scratch_format(r->s, "{\"bundles\": [{\"file\": \"%s\", \"assets\": [\"a\"]}]}", bundles[i]));
        bool opened = rig_try_open(r, r->local, NULL, &error) != NULL;
        assert_contains((opened ? rig_read_error(r, "a") : &error)->message, ".tar");
    }
}

static void another_letter_case_does_not_search_past_a_link(void **state) {
    rig *r = *state;
    scratch_write(r->s, "elsewhere/secret", "secret", 6);
    rig_write(r, "inner/plain", "plain");
    require(symlink("../elsewhere", scratch_path(r->s, "local/out")) == 0);
    require(symlink("inner", scratch_path(r->s, "local/in")) == 0);
    require(symlink(".", scratch_path(r->s, "local/a")) == 0 && symlink(".", scratch_path(r->s, "local/A")) == 0);
    rig_open(r, r->local, NULL);
    assert_string_equal(rig_read(r, "IN/PLAIN").data, "plain");
    const haul_error *error = rig_read_error(r, "OUT/SECRET");
    assert_code(error, HAUL_ERROR_NOT_FOUND);
    assert_lacks(error->message, "secret");
    assert_code(rig_read_error(r, "a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/missing"),
                HAUL_ERROR_NOT_FOUND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(no_spelling_climbs_out),
        rig_test(nothing_climbs_out_of_a_bound_scheme),
        rig_test(absolute_locators_stay_in_the_tree),
        rig_tests(a_remote_source_is_a_tree_too),
        rig_test(allow_opens_a_folder_and_no_more),
        rig_test(writes_need_leave_even_inside_the_tree),
        rig_tests(symbolic_links_do_not_lead_out),
        rig_test(writes_do_not_follow_links_out),
        rig_test(an_archive_does_not_lead_out),
        rig_test(a_bundle_must_lie_in_the_tree),
        rig_test(another_letter_case_does_not_search_past_a_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
