/* Bundles that arrive from a healthy server, a little at a time. */
#include "support/level.h"
#include "support/process.h"

#include <pthread.h>
#include <string.h>

/* Large enough that no two files share a frame. */
enum { LARGE = 600000 };

/* Opens a store whose next bundle stalls three fifths of the way. Returns the number of bundle requests so far. */
static size_t open_stalling(site *t, const level *files, packaging kind) {
    blob bundle = level_publish(t, files, kind);
    run_until(t, server_count(t->web).holding == 0);
    server_script(t->web, ANY_BUNDLE, {.at = bundle.size / 5 * 3, .hold = true});
    site_open(t, NULL, &(haul_options){.http.timeout_ms = 20 * PATIENCE_MS});
    return server_requests(t->web, ANY_BUNDLE);
}

static void check_entry_is_ready_before_the_rest(site *t, packaging kind) {
    level files = level_make(t, 4, LARGE);
    open_stalling(t, &files, kind);
    haul_asset last = site_load(t, files.names[3]), first = site_load(t, files.names[0]);
    expect_bytes(t, first, files.bytes[0]);
    assert_non_null(haul_origin_of(t->store, first).bundle);
    run_until(t, server_count(t->web).holding == 1);
    site_idle(t);
    assert_int_equal(haul_state_of(t->store, last), HAUL_LOADING);

    /* It went by before anyone asked. */
    expect_read(t, files.names[1], files.bytes[1]);
    server_release(t->web);
    expect_bytes(t, last, files.bytes[3]);
    expect_bytes(t, site_load(t, files.names[2]), files.bytes[2]);
    assert_int_equal(server_requests(t->web, ANY_BUNDLE), 1);
    assert_int_equal(t->warning_count, 0);
}

static void a_stock_tar_streams(void **state) {
    check_entry_is_ready_before_the_rest(*state, STOCK_TAR);
}

static void our_tar_streams(void **state) {
    check_entry_is_ready_before_the_rest(*state, OUR_TAR);
}

static void our_tar_zst_streams(void **state) {
    check_entry_is_ready_before_the_rest(*state, OUR_TAR_ZST);
}

static void a_release_streams(void **state) {
    check_entry_is_ready_before_the_rest(*state, RELEASE);
}

static void an_entry_is_ready_at_its_last_byte(void **state) {
    site *t = *state;
    level files = level_make(t, 3, 1000);
    level_publish(t, &files, STOCK_TAR);
    server_script(t->web, ANY_BUNDLE, {.at = 512 + 1000, .hold = true, .trickle = 7});
    site_open(t, NULL, NULL);
    expect_bytes(t, site_load(t, files.names[0]), files.bytes[0]);
    run_until(t, server_count(t->web).holding == 1);
}

static void a_stock_tar_zst_loads(void **state) {
    site *t = *state;
    level files = level_make(t, 5, 100000);
    level_tar(t, &files, "level.tar", 0, files.count);
    process_must(t->s, ARGV("zstd", "-q", "--rm", "www/level.tar"), NULL);
    level_catalog(t, &files, ARGV("level.tar.zst"));
    server_script(t->web, ANY_BUNDLE, {.framing = FRAMED_BY_CHUNKS, .trickle = 5000, .trickle_ms = 1});
    site_open(t, NULL, NULL);
    expect_level(t, &files, level_load(t, &files, NULL));
    assert_int_equal(server_requests(t->web, ANY_BUNDLE), 1);
}

static void a_bundle_may_arrive_gzipped(void **state) {
    site *t = *state;
    level files = level_make(t, 5, 100000);
    for (packaging kind = 0; kind < PACKAGINGS; kind++) {
        blob bundle = level_publish(t, &files, kind);
        process_options input = {.input = bundle.data, .input_size = bundle.size};
        server_script(t->web, ANY_BUNDLE,
                      {.body = process_must(t->s, ARGV("gzip", "-1"), &input).out, .header = "Content-Encoding: gzip"});
        site_open(t, NULL, NULL);
        expect_level(t, &files, level_load(t, &files, NULL));
        assert_int_equal(server_requests(t->web, ANY_BUNDLE), kind + 1);
    }
}

static void an_archive_on_a_server_is_a_source(void **state) {
    site *t = *state;
    level files = level_make(t, 5, 50000);
    for (packaging kind = 0; kind < RELEASE; kind++) {
        level_publish(t, &files, kind);
        site_open(t, site_url(t, kind == OUR_TAR_ZST ? "level.tar.zst?token=t" : "level.tar?token=t"), NULL);
        expect_level(t, &files, level_load(t, &files, NULL));
        expect_read_failure(t, "absent.bin", HAUL_ERROR_NOT_FOUND);
        haul_listing listing;
        assert_true(haul_list(t->store, "", &listing, NULL));
        assert_int_equal(listing.count, files.count);
        haul_listing_release(&listing);
        assert_int_equal(server_count(t->web).requests, kind + 1);
    }
}

static void a_bundle_can_be_added_at_run_time(void **state) {
    site *t = *state;
    level files = level_make(t, 3, 1000);
    level_tar(t, &files, "extra.tar", 0, files.count);
    blob loose = site_put_text(t, "loose.bin", "in no bundle");
    site_open(t, NULL, NULL);
    assert_true(haul_add_bundle(t->store, "extra.tar", NULL, NULL));
    site_idle(t);
    assert_int_equal(server_requests(t->web, ANY_BUNDLE), 0);
    expect_level(t, &files, level_load(t, &files, NULL));
    expect_bytes(t, site_load(t, "loose.bin"), loose);
    assert_int_equal(server_requests(t->web, ANY_BUNDLE), 1);
    assert_int_equal(t->warning_count, 0);
}

static void a_loading_bundle_serves_and_no_other_starts(void **state) {
    site *t = *state;
    level files = level_make(t, 3, 20000);
    blob big = level_tar(t, &files, "big.tar", 0, 3), small = level_tar(t, &files, "small.tar", 2, 3);
    site_put_text(t, "haul.json",
                  scratch_format(t->s,
                                 "{\"bundles\": [{\"file\": \"big.tar\", \"size\": %zu, \"assets\": [\"*.bin\"]},"
                                 "{\"file\": \"small.tar\", \"size\": %zu, \"assets\": [\"002.bin\"]}]}",
                                 big.size, small.size));
    server_script(t->web, "big.tar", {.at = 1000, .hold = true});
    site_open(t, NULL, NULL);
    site_load(t, files.names[0]);
    run_until(t, server_count(t->web).holding == 1);
    haul_asset shared = site_load(t, files.names[2]);
    site_idle(t);
    server_release(t->web);
    expect_bytes(t, shared, files.bytes[2]);
    expect_origin(t, shared, "big.tar");
    assert_int_equal(server_requests(t->web, ANY_BUNDLE), 1);

    /* With nothing under way, the smallest is chosen. */
    site_open(t, NULL, NULL);
    shared = site_load(t, files.names[2]);
    expect_bytes(t, shared, files.bytes[2]);
    expect_origin(t, shared, "small.tar");
}

static void a_download_stops_when_no_member_is_held(void **state) {
    site *t = *state;
    level files = level_make(t, 4, LARGE);
    for (packaging kind = 0; kind < PACKAGINGS; kind++) {
        size_t earlier = open_stalling(t, &files, kind);
        haul_asset held = site_load(t, files.names[0]), wanted = site_load(t, files.names[3]);
        expect_bytes(t, held, files.bytes[0]);
        run_until(t, server_count(t->web).holding == 1);
        haul_release(t->store, wanted);
        site_idle(t);
        assert_int_equal(server_count(t->web).holding, 1);
        haul_release(t->store, held);
        run_until(t, server_count(t->web).holding == 0);

        expect_bytes(t, site_load(t, files.names[3]), files.bytes[3]);
        assert_int_equal(server_requests(t->web, ANY_BUNDLE) - earlier, 2);
        assert_int_equal(t->warning_count, 0);
    }
}

static void a_download_passes_from_one_member_to_the_next(void **state) {
    site *t = *state;
    level files = level_make(t, 4, LARGE);
    for (packaging kind = 0; kind < PACKAGINGS; kind++) {
        size_t earlier = open_stalling(t, &files, kind);
        haul_asset first = site_load(t, files.names[0]);
        expect_bytes(t, first, files.bytes[0]);
        run_until(t, server_count(t->web).holding == 1);
        haul_asset next = site_load(t, files.names[3]);
        haul_release(t->store, first);
        site_idle(t);
        assert_int_equal(haul_state_of(t->store, next), HAUL_LOADING);
        assert_int_equal(server_requests(t->web, ANY_BUNDLE) - earlier, 1);
        haul_release(t->store, next);
        run_until(t, server_count(t->web).holding == 0);
    }
}

static void close_stops_a_stream(void **state) {
    site *t = *state;
    level files = level_make(t, 4, LARGE);
    for (packaging kind = 0; kind < PACKAGINGS; kind++) {
        endings *ended = scratch_alloc(t->s, sizeof *ended);
        open_stalling(t, &files, kind);
        haul_asset first = haul_group_item(t->store, level_load(t, &files, ended), 0);
        expect_bytes(t, first, files.bytes[0]);
        haul_bytes kept = haul_bytes_retain(haul_get(t->store, first, &haul_type_bytes));
        site_close(t);
        assert_int_equal(ended->ready + ended->failed + ended->cancelled, files.count);
        assert_in_range(ended->ready, 1, files.count - 1);
        assert_memory_equal(kept.data, files.bytes[0].data, LARGE);
        haul_bytes_release(&kept);
        run_until(t, server_count(t->web).closed == server_count(t->web).opened);
    }
}

static size_t count_modifications(site *t, haul_asset asset) {
    size_t count = 0;
    for (haul_event event; haul_next_event(t->store, &event);)
        count += event.kind == HAUL_EVENT_MODIFIED && event.asset.slot == asset.slot;
    return count;
}

static void the_last_of_two_entries_wins(void **state) {
    site *t = *state;
    level files = level_make(t, 2, 1000);
    level_publish(t, &files, STOCK_TAR);
    blob newer = scratch_random(t->s, 9, 700);
    scratch_write(t->s, "level/000.bin", newer.data, newer.size);
    process_must(t->s, ARGV("tar", "-rf", "www/level.tar", "-C", "level", "000.bin"), NULL);
    server_script(t->web, ANY_BUNDLE, {.at = 2048, .hold = true});
    site_open(t, NULL, NULL);
    haul_asset asset = site_load(t, files.names[0]);
    expect_bytes(t, asset, files.bytes[0]);
    assert_int_equal(count_modifications(t, asset), 0);

    server_release(t->web);
    run_until(t, count_modifications(t, asset) == 1);
    expect_bytes(t, asset, newer);
    expect_read(t, files.names[0], newer);
    assert_int_equal(server_requests(t->web, ANY_BUNDLE), 1);
}

static void reading_members_in_turn_fetches_the_bundle_once(void **state) {
    site *t = *state;
    level files = level_make(t, 60, 30000);
    for (packaging kind = 0; kind < PACKAGINGS; kind++) {
        level_publish(t, &files, kind);
        server_script(t->web, ANY_BUNDLE, {.trickle = 30000, .trickle_ms = 1});
        site_open(t, NULL, NULL);
        for (size_t i = 0; i < files.count; i++)
            expect_read(t, files.names[i], files.bytes[i]);
        for (size_t i = files.count; i-- > 0;)
            expect_read(t, files.names[i], files.bytes[i]);
        assert_int_equal(server_requests(t->web, ANY_BUNDLE), kind + 1);
    }
}

typedef struct reader {
    pthread_t thread;
    haul_store *store;
    const level *files;
    size_t first, right;
} reader;

static void *read_every_file(void *argument) {
    reader *self = argument;
    for (size_t step = 0; step < self->files->count; step++) {
        size_t i = (self->first + step) % self->files->count;
        haul_bytes bytes;
        self->right += haul_read(self->store, self->files->names[i], &bytes, NULL) &&
                       bytes.size == self->files->bytes[i].size &&
                       memcmp(bytes.data, self->files->bytes[i].data, bytes.size) == 0;
        haul_bytes_release(&bytes);
    }
    return NULL;
}

static void threads_read_while_the_owner_does_nothing(void **state) {
    site *t = *state;
    level files = level_make(t, 60, 30000);
    level_pack(t, "www", &(haul_pack_options){.level = 1, .bundle_size = 300000});
    server_script(t->web, ANY_BUNDLE, {.trickle = 5000, .trickle_ms = 1, .forever = true});
    site_open(t, NULL, NULL);
    reader readers[4];
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        readers[i] = (reader){.store = t->store, .files = &files, .first = 7 * i};
        require(pthread_create(&readers[i].thread, NULL, read_every_file, &readers[i]) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        pthread_join(readers[i].thread, NULL);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        assert_int_equal(readers[i].right, files.count);
}

static void a_small_budget_still_loads_everything(void **state) {
    site *t = *state;
    level files = level_make(t, 12, 300000);
    for (packaging kind = 0; kind < PACKAGINGS; kind++) {
        level_publish(t, &files, kind);
        site_open(t, NULL, &(haul_options){.bundle_memory = 1000});
        size_t earlier = server_requests(t->web, ANY_BUNDLE);
        haul_group group = level_load(t, &files, NULL);
        expect_level(t, &files, group);
        /* A worker may be held up for so long that the download overtakes it. */
        size_t first_round = server_requests(t->web, ANY_BUNDLE);
        assert_in_range(first_round - earlier, 1, t->threads == HAUL_NO_THREADS ? 1 : 2);
        haul_group_release(t->store, group);
        site_idle(t);

        /* What did not fit the budget is fetched again. */
        for (size_t i = files.count; i > 0; i -= 4)
            expect_read(t, files.names[i - 1], files.bytes[i - 1]);
        assert_true(server_requests(t->web, ANY_BUNDLE) > first_round);
        assert_int_equal(t->warning_count, 0);
    }
}

static void progress_never_goes_back(void **state) {
    site *t = *state;
    level files = level_make(t, 20, 50000);
    for (packaging kind = 0; kind < PACKAGINGS; kind++) {
        size_t size = level_publish(t, &files, kind).size;
        server_script(t->web, ANY_BUNDLE, {.trickle = size / 30, .trickle_ms = 1, .at = size / 2, .end = BODY_RESET},
                      {.trickle = size / 30, .trickle_ms = 1});
        site_open(t, NULL, NULL);
        haul_group group = level_load(t, &files, NULL);
        assert_int_equal(watch_progress(t, group).bytes_done, 20 * 50000);
        expect_level(t, &files, group);
    }
}

static haul_asset load_loose(site *t, const char *name) {
    return haul_load(t->store, name, &(haul_load_options){.type = &haul_type_bytes, .use_bundle = HAUL_BUNDLE_NEVER});
}

static void a_release_has_loose_files_only_on_request(void **state) {
    site *t = *state;
    level files = level_make(t, 3, 1000);
    level_pack(t, "www/bundled", NULL);
    site_open(t, site_url(t, "bundled"), NULL);
    assert_contains(expect_failure(t, load_loose(t, files.names[0]), HAUL_OK), "--loose");

    level_pack(t, "www/both", &(haul_pack_options){.loose = true});
    site_open(t, site_url(t, "both"), NULL);
    haul_asset asset = load_loose(t, files.names[0]);
    expect_bytes(t, asset, files.bytes[0]);
    expect_origin(t, asset, NULL);
    assert_int_equal(server_requests(t->web, ANY_BUNDLE), 0);

    /* They are checked against the index. */
    server_script(t->web, "*", {.body = files.bytes[2], .forever = true});
    expect_failure(t, load_loose(t, files.names[1]), HAUL_ERROR_CORRUPT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(a_stock_tar_streams),
        site_test(our_tar_streams),
        site_test(our_tar_zst_streams),
        site_test(a_release_streams),
        site_test(an_entry_is_ready_at_its_last_byte),
        site_test(a_stock_tar_zst_loads),
        site_test(a_bundle_may_arrive_gzipped),
        site_test(an_archive_on_a_server_is_a_source),
        site_test(a_bundle_can_be_added_at_run_time),
        site_test(a_loading_bundle_serves_and_no_other_starts),
        site_test(a_download_stops_when_no_member_is_held),
        site_test(a_download_passes_from_one_member_to_the_next),
        site_test(close_stops_a_stream),
        site_test(the_last_of_two_entries_wins),
        site_test(reading_members_in_turn_fetches_the_bundle_once),
        site_test(threads_read_while_the_owner_does_nothing),
        site_test(a_small_budget_still_loads_everything),
        site_test(progress_never_goes_back),
        site_test(a_release_has_loose_files_only_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
