/* The five rules by which a bundle is chosen. Each copy of a file says where it lies. */
#include "support/rig.h"

#include <haul/pack.h>

#include <string.h>

static const char catalog[] = "{\"bundles\": ["
                              "{\"file\": \"unsized.tar\", \"assets\": [\"shared\"]},"
                              "{\"file\": \"large.tar\", \"size\": 30000, \"assets\": [\"shared\", \"only-large\"]},"
                              "{\"file\": \"small.tar\", \"size\": 10240, \"assets\": [\"shared\"]},"
                              "{\"file\": \"tied.tar\", \"size\": 10240, \"assets\": [\"shared\"]}]}";

static void lay_out(rig *r) {
    rig_write(r, "haul.json", catalog);
    rig_write(r, "shared", "loose");
    rig_tar(r, "unsized.tar", LIST("shared", "unsized"));
    rig_tar(r, "large.tar", LIST("only-large", "only", "shared", "large"));
    rig_tar(r, "small.tar", LIST("shared", "small"));
    rig_tar(r, "tied.tar", LIST("shared", "tied"));
}

/* The rules hold alike for a folder and for a server. */
enum { PLACES = 2 };

static void open_place(rig *r, int place, const haul_options *options) {
    rig_open(r, place ? MOCK_SOURCE : r->local, options);
    r->warnings[0] = '\0';
}

typedef struct choice {
    const char *wanted; /* NULL declines */
    int calls;
    size_t count;
    uint64_t large_size, unsized_size;
    bool named_shared;
    pthread_t thread;
} choice;

static int choose(void *user, const char *name, const haul_bundle_info *candidates, size_t count) {
    choice *seen = user;
    seen->calls++;
    seen->count = count;
    seen->named_shared = strcmp(name, "shared") == 0;
    seen->thread = pthread_self();
    int picked = HAUL_BUNDLE_DECLINE;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(candidates[i].name, "large.tar") == 0)
            seen->large_size = candidates[i].size;
        if (strcmp(candidates[i].name, "unsized.tar") == 0)
            seen->unsized_size = candidates[i].size;
        if (seen->wanted && strcmp(candidates[i].name, seen->wanted) == 0)
            picked = (int)i;
    }
    return picked;
}

static choice *new_choice(rig *r, const char *wanted) {
    choice *made = scratch_alloc(r->s, sizeof *made);
    made->wanted = wanted;
    return made;
}

static haul_asset load_shared(rig *r, haul_bundle_chooser use_bundle, choice *user) {
    return haul_load(r->store, "shared", &(haul_load_options){.use_bundle = use_bundle, .user = user});
}

static void never_reads_the_loose_file(void **state) {
    rig *r = *state;
    lay_out(r);
    for (int place = 0; place < PLACES; place++) {
        open_place(r, place, NULL);
        rig_ready(r, haul_load(r->store, "only-large", NULL));
        haul_asset asset = load_shared(r, HAUL_BUNDLE_NEVER, NULL);
        assert_string_equal(rig_bytes(r, asset).data, "loose");
        assert_null(haul_origin_of(r->store, asset).bundle);

        open_place(r, place, &(haul_options){.use_bundle = HAUL_BUNDLE_NEVER});
        assert_string_equal(rig_read(r, "shared").data, "loose");
        assert_code(rig_failed(r, haul_load(r->store, "only-large", NULL)), HAUL_ERROR_NOT_FOUND);
    }
}

static void a_loaded_bundle_serves_without_asking(void **state) {
    rig *r = *state;
    lay_out(r);
    for (int place = 0; place < PLACES; place++) {
        open_place(r, place, NULL);
        rig_ready(r, haul_load(r->store, "only-large", NULL));
        int requests = r->mock.requests;
        choice *seen = new_choice(r, "small.tar");
        assert_string_equal(rig_bytes(r, load_shared(r, choose, seen)).data, "large");
        assert_int_equal(seen->calls, 0);
        assert_int_equal(r->mock.requests, requests);
    }
}

static void a_loading_bundle_serves_and_no_other_starts(void **state) {
    rig *r = *state;
    lay_out(r);
    mock_file *large = mock_watch(&r->mock, "large.tar");
    mock_file *small = mock_watch(&r->mock, "small.tar");
    large->hold_at = 0;
    rig_open(r, MOCK_SOURCE, NULL);
    haul_load(r->store, "only-large", NULL);
    rig_until(r, large->reads == 1);
    haul_asset asset = load_shared(r, NULL, NULL);
    assert_int_equal(haul_wait(r->store, asset, 10), HAUL_LOADING);
    large->hold_at = SIZE_MAX;
    assert_string_equal(rig_bytes(r, asset).data, "large");
    assert_int_equal(large->reads, 1);
    assert_int_equal(small->reads, 0);
}

static void the_callback_picks_or_declines(void **state) {
    rig *r = *state;
    lay_out(r);
    for (int place = 0; place < PLACES; place++) {
        open_place(r, place, NULL);
        choice *seen = new_choice(r, "unsized.tar");
        assert_string_equal(rig_bytes(r, load_shared(r, choose, seen)).data, "unsized");
        assert_int_equal(seen->calls, 1);
        assert_int_equal(seen->count, 4);
        assert_int_equal(seen->large_size, 30000);
        assert_true(seen->unsized_size == HAUL_SIZE_UNKNOWN);
        assert_true(seen->named_shared && pthread_equal(seen->thread, pthread_self()));

        open_place(r, place, NULL);
        assert_string_equal(rig_bytes(r, load_shared(r, choose, new_choice(r, NULL))).data, "small");

        open_place(r, place, &(haul_options){.use_bundle = choose, .user = new_choice(r, "tied.tar")});
        assert_string_equal(rig_read(r, "shared").data, "tied");
        open_place(r, place, &(haul_options){.use_bundle = choose, .user = new_choice(r, "tied.tar")});
        assert_string_equal(rig_bytes(r, load_shared(r, NULL, NULL)).data, "tied");
    }
}

static int choose_out_of_range(void *user, const char *name, const haul_bundle_info *candidates, size_t count) {
    (void)user, (void)name, (void)candidates;
    return (int)count;
}

static void a_withdrawn_or_wrong_callback_leaves_the_default(void **state) {
    rig *r = *state;
    lay_out(r);
    rig_open(r, r->local, NULL);
    choice *seen = new_choice(r, "large.tar");
    haul_asset asset = load_shared(r, choose, seen);
    haul_withdraw(r->store, asset, seen);
    assert_string_equal(rig_bytes(r, asset).data, "small");
    assert_int_equal(seen->calls, 0);
    rig_open(r, r->local, NULL);
    assert_string_equal(rig_bytes(r, load_shared(r, choose_out_of_range, NULL)).data, "small");
}

static void a_released_load_takes_its_callback_from_a_shared_read(void **state) {
    rig *r = *state;
    lay_out(r);
    rig_open(r, r->local, NULL);
    choice *seen = new_choice(r, "large.tar");
    haul_asset leaver = load_shared(r, choose, seen);
    haul_asset stayer = haul_load(r->store, "shared", &(haul_load_options){.type = &probe_type});
    haul_release(r->store, leaver);
    haul_withdraw(r->store, leaver, seen);
    assert_string_equal(rig_probe(r, stayer)->text, "small");
    assert_int_equal(seen->calls, 0);
}

static void expect_shared_from(rig *r, const char *where, const char *last_fallback) {
    for (int run = 0; run < 2 * PLACES; run++) {
        open_place(r, run / 2, NULL);
        blob text = run % 2 ? rig_read(r, "shared") : rig_bytes(r, load_shared(r, NULL, NULL));
        assert_string_equal(text.data, where);
        haul_update(r->store, 0);
        if (last_fallback)
            assert_contains(r->warnings, last_fallback);
        else
            assert_string_equal(r->warnings, "");
    }
}

static void the_smallest_serves_and_each_failure_falls_back(void **state) {
    rig *r = *state;
    lay_out(r);
    expect_shared_from(r, "small", NULL);
    scratch_remove(r->s, "local/small.tar");
    expect_shared_from(r, "tied", "small.tar");
    rig_tar(r, "tied.tar", LIST("other", "lacks the entry"));
    expect_shared_from(r, "large", "tied.tar");
    rig_write(r, "large.tar", "<!DOCTYPE html><html><body>Sign in</body></html>");
    expect_shared_from(r, "unsized", "large.tar");
    scratch_write(r->s, "local/unsized.tar", scratch_read(r->s, "local/unsized.tar").data, 515);
    expect_shared_from(r, "loose", "unsized.tar");

    scratch_remove(r->s, "local/shared");
    const char *attempts[] = {"shared", "small.tar", "tied.tar", "large.tar", "unsized.tar"};
    for (int place = 0; place < PLACES; place++) {
        open_place(r, place, NULL);
        const haul_error *error = rig_failed(r, load_shared(r, NULL, NULL));
        for (size_t i = 0; i < COUNT_OF(attempts); i++)
            assert_contains(error->message, attempts[i]);
    }

    /* A bundle that failed is asked again by a later load. */
    rig_tar(r, "small.tar", LIST("shared", "repaired"));
    assert_string_equal(rig_bytes(r, load_shared(r, NULL, NULL)).data, "repaired");
}

static void a_bundle_is_retried_before_falling_back(void **state) {
    rig *r = *state;
    lay_out(r);
    mock_file *small = mock_watch(&r->mock, "small.tar");
    small->fault_at = 514;
    small->faults = 3;
    rig_open(r, MOCK_SOURCE, NULL);
    haul_asset asset = load_shared(r, NULL, NULL);
    assert_string_equal(rig_bytes(r, asset).data, "small");
    assert_string_equal(haul_origin_of(r->store, asset).bundle, "small.tar");
    rig_close(r);
    small->faults = 4;
    rig_open(r, MOCK_SOURCE, NULL);
    assert_string_equal(rig_read(r, "shared").data, "tied");
    assert_int_equal(small->reads, 8);
}

static void bundles_are_added_at_run_time(void **state) {
    rig *r = *state;
    rig_tar(r, "packs/listed.tar", LIST("ui/a", "listed", "ui/deep/b", "listed", "unclaimed", "listed"));
    rig_tar(r, "packs/open.tar.zst", LIST("ui/a", "open", "c", "open"));
    rig_write(r, "loose", "loose");
    for (int place = 0; place < PLACES; place++) {
        open_place(r, place, NULL);
        haul_store *store = r->store;
        assert_code(rig_failed(r, rig_load_bytes(r, "ui/a")), HAUL_ERROR_NOT_FOUND);
        int requests = r->mock.requests;
        haul_bundle_options listed = {.name = "ui", .size = 10240, .assets = LIST("ui/**")};
        assert_true(haul_add_bundle(store, "packs/open.tar.zst", NULL, NULL));
        assert_true(haul_add_bundle(store, "packs/listed.tar", &listed, NULL));
        haul_update(store, 0);
        assert_int_equal(r->mock.requests, requests);

        haul_asset asset = rig_load_bytes(r, "ui/a");
        assert_string_equal(rig_bytes(r, asset).data, "listed");
        assert_string_equal(haul_origin_of(store, asset).bundle, "ui");
        assert_string_equal(rig_read(r, "ui/deep/b").data, "listed");
        assert_string_equal(rig_read(r, "c").data, "open");
        assert_string_equal(rig_read(r, "loose").data, "loose");
        assert_code(rig_read_error(r, "unclaimed"), HAUL_ERROR_NOT_FOUND);
        assert_string_equal(r->warnings, "");
    }
}

static void pack_one(rig *r, int bundle, const char *name) {
    scratch_write(r->s, scratch_format(r->s, "input%d/%s", bundle, name), name, strlen(name));
    assert_true(
        haul_pack(scratch_path(r->s, "input%d", bundle), scratch_path(r->s, "local/%d.tar", bundle), NULL, NULL, NULL));
}

static void a_crowd_of_loads_searches_each_bundle_once(void **state) {
    enum { BUNDLES = 40, LOADS = 100 };
    rig *r = *state;
    for (int i = 0; i < LOADS; i++)
        rig_write(r, scratch_format(r->s, "loose%d", i), "loose");
    rig_open(r, r->local, &(haul_options){.max_open_files = 2});
    for (int i = 0; i < BUNDLES; i++) {
        pack_one(r, i, scratch_format(r->s, "packed%d", i));
        assert_true(haul_add_bundle(r->store, scratch_format(r->s, "%d.tar", i), NULL, NULL));
    }
    /* Each search opens a file again, which takes a block. */
    size_t calls = r->heap.calls;
    haul_asset assets[LOADS];
    for (int i = 0; i < LOADS; i++)
        assets[i] = rig_load_bytes(r, scratch_format(r->s, "loose%d", i));
    haul_asset other_case = rig_load_bytes(r, "PACKED7");
    for (int i = 0; i < LOADS; i++)
        assert_string_equal(rig_bytes(r, assets[i]).data, "loose");
    assert_string_equal(rig_bytes(r, other_case).data, "packed7");
    assert_in_range(r->heap.calls - calls, LOADS, BUNDLES * LOADS / 2);

    pack_one(r, 3, "later");
    assert_string_equal(rig_read(r, "later").data, "later");
}

static void among_many_bundles_each_name_finds_its_own(void **state) {
    enum { BUNDLES = 40 };
    rig *r = *state;
    const char *bundles = "";
    for (int i = 0; i < BUNDLES; i++) {
        char *file = scratch_format(r->s, "%d.tar", i), *name = scratch_format(r->s, "d/%d/Own.txt", i);
        if (i % 2) {
            rig_tar(r, file, LIST(name, file, "shared", file));
        } else {
            scratch_write_text(r->s, scratch_format(r->s, "in%d/%s", i, name), file);
            assert_true(
                haul_pack(scratch_path(r->s, "in%d", i), scratch_path(r->s, "local/%s", file), NULL, NULL, NULL));
        }
        bundles = scratch_format(r->s, "%s%s{\"file\": \"%s\", \"size\": %d%s}", bundles, i ? "," : "", file, 1000 - i,
                                 i % 5 ? "" : scratch_format(r->s, ", \"assets\": [\"D/%d/*\"]", i));
    }
    rig_write(r, "haul.json", scratch_format(r->s, "{\"bundles\": [%s]}", bundles));
    rig_write(r, "loose.txt", "loose");
    for (const char *const *source = LIST(r->local, MOCK_SOURCE); *source; source++) {
        rig_open(r, *source, NULL);
        assert_string_equal(rig_read(r, "shared").data, "39.tar");
        haul_asset assets[BUNDLES];
        for (int i = 0; i < BUNDLES; i++)
            assets[i] = rig_load_bytes(r, scratch_format(r->s, "d/%d/%s", i, i % 3 ? "Own.txt" : "own.TXT"));
        for (int i = 0; i < BUNDLES; i++)
            assert_string_equal(rig_bytes(r, rig_ready(r, assets[i])).data, scratch_format(r->s, "%d.tar", i));
        assert_string_equal(rig_read(r, "loose.txt").data, "loose");
        assert_code(rig_read_error(r, "absent"), HAUL_ERROR_NOT_FOUND);
        assert_string_equal(r->warnings, "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(among_many_bundles_each_name_finds_its_own),
        rig_tests(never_reads_the_loose_file),
        rig_tests(a_loaded_bundle_serves_without_asking),
        rig_tests(a_loading_bundle_serves_and_no_other_starts),
        rig_tests(the_callback_picks_or_declines),
        rig_tests(a_withdrawn_or_wrong_callback_leaves_the_default),
        rig_tests(a_released_load_takes_its_callback_from_a_shared_read),
        rig_tests(the_smallest_serves_and_each_failure_falls_back),
        rig_tests(a_bundle_is_retried_before_falling_back),
        rig_tests(bundles_are_added_at_run_time),
        rig_test(a_crowd_of_loads_searches_each_bundle_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
