/* Allocator hooks, exhausted memory, limits, and bytes that outlive their store. */
#include "support/rig.h"

#include <haul/pack.h>

#include <string.h>

enum { LARGE = 300000, SOURCES = 8 };

typedef struct source {
    const char *locator;
    const char *served; /* the mock's folder */
} source;

/* Puts the same files in every kind of Source. */
static void make_sources(rig *r, source *sources) {
    blob large = scratch_compressible(r->s, 1, LARGE);
    const char *const *files = LIST("a.probe", "read:d/b.txt", "d/b.txt", "second", "large.bin", large.data);
    for (size_t i = 0; files[i]; i += 2)
        rig_write(r, files[i], files[i + 1]);
    const char *stored = scratch_path(r->s, "stored");
    const char *release = scratch_path(r->s, "release");
    const char *lone = scratch_path(r->s, "lone.tar.zst");
    assert_true(haul_pack(r->local, stored, &(haul_pack_options){.store = true}, NULL, NULL));
    assert_true(haul_pack(r->local, release, NULL, NULL, NULL));
    assert_true(haul_pack(r->local, lone, NULL, NULL, NULL));
    const char *foreign = rig_tar(r, "../listed/foreign.tar.zst", files);
    scratch_write_text(r->s, "listed/haul.json",
                       "{\"bundles\": [{\"file\": \"foreign.tar.zst\", \"assets\": [\"**\"]}]}");
    source all[SOURCES] = {
        {r->local, NULL}, {stored, NULL},          {release, NULL},        {lone, NULL},
        {foreign, NULL},  {MOCK_SOURCE, r->local}, {MOCK_SOURCE, release}, {MOCK_SOURCE, scratch_path(r->s, "listed")},
    };
    memcpy(sources, all, sizeof all);
}

static void bytes_outlive_their_store(void **state) {
    rig *r = *state;
    source sources[SOURCES];
    make_sources(r, sources);
    blob large = scratch_read(r->s, "local/large.bin");
    for (size_t i = 0; i < SOURCES; i++) {
        r->mock.folder = sources[i].served;
        haul_store *store = rig_open(r, sources[i].locator, NULL);
        haul_bytes read;
        require(haul_read(store, "d/b.txt", &read, NULL));
        haul_bytes loaded =
            haul_bytes_retain(haul_get(store, rig_ready(r, rig_load_bytes(r, "large.bin")), &haul_type_bytes));
        rig_close(r);

        haul_bytes copy = haul_bytes_retain(&read);
        haul_bytes_release(&read);
        assert_true(!read.data && !read.size && !read.owner);
        haul_bytes_release(&read);
        assert_int_equal((uintptr_t)copy.data % 16, 0);
        assert_int_equal((uintptr_t)loaded.data % 16, 0);
        assert_memory_equal(copy.data, "second", copy.size);
        assert_int_equal(loaded.size, LARGE);
        assert_memory_equal(loaded.data, large.data, LARGE);
        haul_bytes_release(&copy);
        assert_true(r->heap.blocks > 0);
        haul_bytes_release(&loaded);
        assert_int_equal(r->heap.blocks, 0);
    }
}

static void max_size_refuses_larger_externals(void **state) {
    rig *r = *state;
    source sources[SOURCES];
    make_sources(r, sources);
    for (size_t i = 0; i < SOURCES; i++) {
        r->mock.folder = sources[i].served;
        rig_open(r, sources[i].locator, &(haul_options){.max_size = LARGE - 1});
        const haul_error *error = rig_read_error(r, "large.bin");
        assert_code(error, HAUL_ERROR_LIMIT);
        assert_contains(error->message, "max_size");
        assert_code(rig_failed(r, rig_load_bytes(r, "large.bin")), HAUL_ERROR_LIMIT);
        assert_string_equal(rig_read(r, "d/b.txt").data, "second");
        rig_open(r, sources[i].locator, &(haul_options){.max_size = LARGE});
        assert_int_equal(rig_read(r, "large.bin").size, LARGE);
        rig_close(r);
    }
}

static void hooks_come_as_a_pair(void **state) {
    rig *r = *state;
    haul_error error;
    haul_options options = {.allocator = counted_heap_hooks(&r->heap)};
    options.allocator.free = NULL;
    assert_null(haul_open(r->local, &options, &error));
    assert_code(&error, HAUL_ERROR_ARGUMENT);
}

/* A step may fail only for want of memory. A loader that passes a failure on has its own code. */
static void expect_success_or_no_memory(rig *r, bool succeeded, const haul_error *error) {
    if (!succeeded && !(r->heap.refused && (error->code == HAUL_ERROR_MEMORY || strstr(error->message, "memory"))))
        fail_msg("with allocation %zu refused: %s", (size_t)r->heap.fail_at, error->message);
}

static void count_call(haul_store *store, haul_asset asset, haul_state state, void *user) {
    (void)store, (void)asset, (void)state;
    --*(int *)user;
}

static void use_assets(rig *r, int *calls_due) {
    haul_store *store = r->store;
    haul_load_options counted = {.on_done = count_call, .user = calls_due};
    haul_asset assets[] = {haul_prefetch(store, "large.bin", &counted), haul_load(store, "a.probe", &counted),
                           haul_load(store, "d/b.txt", &counted), haul_load(store, "a.probe", &counted)};
    haul_group group = haul_group_load(store, LIST("d/b.txt", "large.bin?again"), 2, NULL);
    assert_int_not_equal(haul_group_wait(store, group, PATIENCE_MS), HAUL_LOADING);
    haul_event event;
    haul_next_event(store, &event);
    for (size_t i = 0; i < COUNT_OF(assets); i++) {
        if (same_handle(assets[i], (haul_asset){0})) {
            assert_true(r->heap.refused);
            continue;
        }
        ++*calls_due;
        haul_state state = haul_wait(store, assets[i], PATIENCE_MS);
        require(state == HAUL_READY || state == HAUL_FAILED);
        expect_success_or_no_memory(r, state == HAUL_READY, haul_error_of(store, assets[i]));
        haul_release(store, assets[i]);
    }
    haul_group_release(store, group);
    haul_update(store, 0);
}

static void use_externals(rig *r, bool can_list) {
    haul_store *store = r->store;
    haul_error error;
    haul_bytes bytes;
    haul_info info;
    haul_listing listing;
    expect_success_or_no_memory(r, haul_read(store, "large.bin", &bytes, &error), &error);
    assert_int_equal(bytes.size, bytes.data ? LARGE : 0);
    haul_bytes_release(&bytes);
    expect_success_or_no_memory(r, haul_stat(store, "d/b.txt", &info, &error), &error);
    if (can_list) {
        bool listed = haul_list(store, "", &listing, &error);
        expect_success_or_no_memory(r, listed, &error);
        assert_int_equal(listing.count, listed ? 3 : 0);
        haul_listing_release(&listing);
    }
    expect_success_or_no_memory(r, haul_write(store, "mem://note", "x", 1, &error), &error);
    expect_success_or_no_memory(r, haul_bind(store, "again", r->local, NULL, &error), &error);
}

/* Returns whether the allocation was reached. */
static bool run_refusing(rig *r, const source *from, size_t allocation, bool lasting) {
    r->mock.folder = from->served;
    r->heap.calls = 0;
    r->heap.refused = false;
    r->heap.lasting = lasting;
    r->heap.fail_at = allocation;
    haul_error error;
    int *calls_due = scratch_alloc(r->s, sizeof *calls_due);
    expect_success_or_no_memory(r, rig_try_open(r, from->locator, NULL, &error) != NULL, &error);
    if (r->store) {
        use_assets(r, calls_due);
        use_externals(r, !from->served);
        r->heap.fail_at = 0;
        /* Another thread may still be ending a transfer that was refused memory, and whoever joins it fails too. */
        if (r->mode != RIG_NO_THREADS)
            haul_group_wait(r->store, haul_group_load(r->store, LIST("a.probe?joins", "large.bin?joins"), 2, NULL),
                            PATIENCE_MS);
        assert_string_equal(rig_probe(r, haul_load(r->store, "a.probe?recovered", NULL))->text, "second");
        assert_int_equal(rig_read(r, "large.bin").size, LARGE);
    }
    rig_close(r);
    if (r->heap.blocks || *calls_due)
        fail_msg("%s with allocation %zu refused: %zu blocks leaked, %d callbacks are due", from->locator, allocation,
                 (size_t)r->heap.blocks, *calls_due);
    return r->heap.refused;
}

static void each_allocation_may_fail(void **state) {
    rig *r = *state;
    source sources[SOURCES];
    make_sources(r, sources);
    for (size_t i = 0; i < SOURCES; i++) {
        for (int lasting = 0; lasting < 2; lasting++) {
            size_t allocation = 1;
            while (run_refusing(r, &sources[i], allocation, lasting))
                allocation++;
            assert_true(allocation > 10);
        }
    }
}

static void a_live_asset_costs_under_256_bytes_beyond_its_name_and_value(void **state) {
    enum { COUNT = 2100 }; /* just past where the tables grow */
    rig *r = *state;
    for (int i = 0; i < COUNT; i++)
        rig_write(r, scratch_format(r->s, "%04d.bin", i), "value");
    rig_open(r, r->local, NULL);
    size_t before = r->heap.bytes;
    haul_asset *assets = scratch_alloc(r->s, COUNT * sizeof *assets);
    for (int i = 0; i < COUNT; i++)
        assets[i] = rig_load_bytes(r, scratch_format(r->s, "%04d.bin", i));
    const haul_bytes *first = haul_get(r->store, rig_ready(r, assets[0]), &haul_type_bytes);
    for (int i = 0; i < COUNT; i++)
        rig_ready(r, assets[i]);
    for (int round = 0; round < 2; round++) {
        haul_update(r->store, 0);
        assert_in_range((r->heap.bytes - before) / COUNT - sizeof "0000.bin" - strlen("value"), 1, 255);
        /* Asking for them again changes neither that nor their values. */
        for (int i = 0; i < COUNT; i++)
            assert_true(same_handle(rig_load_bytes(r, scratch_format(r->s, "%04d.bin", i)), assets[i]));
        assert_ptr_equal(haul_get(r->store, assets[0], &haul_type_bytes), first);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(a_live_asset_costs_under_256_bytes_beyond_its_name_and_value),
        rig_tests(bytes_outlive_their_store),
        rig_test(max_size_refuses_larger_externals),
        rig_test(hooks_come_as_a_pair),
        rig_tests(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
