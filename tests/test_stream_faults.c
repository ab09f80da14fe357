/* Bundles that fail on their way: retries, and the fall back to the next bundle and then the loose file. */
#include "support/level.h"
#include "support/process.h"

enum { FILES = 4, SIZE = 20480, ENTRY = 512 + SIZE, LAST = FILES - 1 };

static endings *load_and_settle(site *t, const level *files, haul_group *group) {
    endings *ended = scratch_alloc(t->s, sizeof *ended);
    site_open(t, NULL, NULL);
    *group = level_load(t, files, ended);
    watch_progress(t, *group);
    site_idle(t);
    assert_int_equal(ended->ready + ended->failed, files->count);
    assert_int_equal(ended->cancelled, 0);
    return ended;
}

/* first.tar always answers with `fault`, which loses at least the last file, and messages must mention `cause`. */
static void check_fallbacks(site *t, const level *files, reply fault, const char *cause) {
    haul_group group;
    fault.forever = true;
    server_script(t->web, "first.tar", fault);
    level_catalog(t, files, ARGV("first.tar", "second.tar"));

    level_tar(t, files, "second.tar", 0, FILES);
    load_and_settle(t, files, &group);
    expect_level(t, files, group);
    expect_origin(t, haul_group_item(t->store, group, LAST), "second.tar");
    assert_contains(t->warnings, "first.tar");
    assert_contains(t->warnings, cause);
    assert_in_range(server_requests(t->web, "first.tar"), 1, 4);
    assert_int_equal(server_requests(t->web, "second.tar"), 1);
    assert_int_equal(server_requests(t->web, "*.bin"), 0);

    scratch_remove(t->s, "www/second.tar");
    assert_true(load_and_settle(t, files, &group)->failed > 0);
    const char *message = expect_failure(t, haul_group_item(t->store, group, LAST), HAUL_OK);
    assert_contains(message, "first.tar");
    assert_contains(message, cause);
    assert_contains(message, "second.tar");
    assert_contains(message, site_url(t, files->names[LAST]));

    level_put_loose(t, files);
    load_and_settle(t, files, &group);
    expect_level(t, files, group);
    expect_origin(t, haul_group_item(t->store, group, LAST), NULL);
    assert_contains(t->warnings, "first.tar");
    assert_contains(t->warnings, "second.tar");
    expect_read(t, files->names[LAST], files->bytes[LAST]);
}

static void check_transport_fault(site *t, reply fault, const char *cause) {
    level files = level_make(t, FILES, SIZE);
    level_tar(t, &files, "first.tar", 0, FILES);
    check_fallbacks(t, &files, fault, cause);
}

static void a_missing_bundle_falls_back(void **state) {
    check_transport_fault(*state, (reply){.status = 410}, "410");
}

static void a_web_page_falls_back(void **state) {
    check_transport_fault(*state, (reply){.web_page = true}, "web page");
}

static void an_early_end_falls_back(void **state) {
    reply fault = {.framing = FRAMED_BY_CLOSE, .at = 2 * ENTRY + 1000, .end = BODY_CLOSED};
    check_transport_fault(*state, fault, "ends");
}

static void an_early_end_between_entries_falls_back(void **state) {
    reply fault = {.framing = FRAMED_BY_CLOSE, .at = (size_t)2 * ENTRY, .end = BODY_CLOSED};
    check_transport_fault(*state, fault, "ends");
}

static void a_reset_falls_back(void **state) {
    check_transport_fault(*state, (reply){.at = 2 * ENTRY + 1000, .end = BODY_RESET, .ignore_range = true}, "reset");
}

static void a_wrong_header_checksum_falls_back(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    blob bundle = level_tar(t, &files, "first.tar", 0, FILES);
    bundle.data[2 * ENTRY + 1] ^= 1;
    check_fallbacks(t, &files, (reply){.body = bundle}, "checksum");
}

static void an_absent_entry_falls_back(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    level_tar(t, &files, "first.tar", 0, LAST);
    check_fallbacks(t, &files, (reply){0}, files.names[LAST]);
}

static void a_404_is_tried_once_and_again_on_a_later_load(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    for (packaging kind = 0; kind < PACKAGINGS; kind++) {
        haul_group group;
        level_publish(t, &files, kind);
        server_script(t->web, ANY_BUNDLE, {.status = 404, .forever = true});
        assert_int_equal(load_and_settle(t, &files, &group)->failed, FILES);
        assert_contains(expect_failure(t, haul_group_item(t->store, group, 0), HAUL_OK), "404");
        assert_int_equal(server_requests(t->web, ANY_BUNDLE), 2 * kind + 1);

        server_clear_scripts(t->web);
        expect_level(t, &files, level_load(t, &files, NULL));
    }
}

static void a_stream_that_ended_early_is_fetched_again(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    for (packaging kind = 0; kind < PACKAGINGS; kind++) {
        haul_group group;
        size_t size = level_publish(t, &files, kind).size;
        size_t cut = kind == STOCK_TAR ? (size_t)2 * ENTRY : size / 2;
        server_script(t->web, ANY_BUNDLE, {.framing = FRAMED_BY_CLOSE, .at = cut, .end = BODY_CLOSED, .forever = true});
        load_and_settle(t, &files, &group);
        expect_failure(t, haul_group_item(t->store, group, LAST), HAUL_ERROR_TRUNCATED);
        server_clear_scripts(t->web);
        expect_level(t, &files, level_load(t, &files, NULL));
    }
}

/* Leaves a store that knows the bundle's index, and has dropped its bytes. */
static void read_and_evict(site *t, const level *files) {
    site_open(t, NULL, &(haul_options){.bundle_memory = 1000});
    haul_group group = level_load(t, files, NULL);
    expect_level(t, files, group);
    haul_group_release(t->store, group);
    site_idle(t);
}

static void a_server_may_ignore_a_range(void **state) {
    site *t = *state;
    level files = level_make(t, 8, 1000000);
    level_publish(t, &files, OUR_TAR);
    read_and_evict(t, &files);
    size_t earlier = server_requests(t->web, ANY_BUNDLE);
    server_script(t->web, ANY_BUNDLE, {.ignore_range = true, .forever = true});
    expect_read(t, files.names[3], files.bytes[3]);
    assert_contains(server_request(t->web, ANY_BUNDLE, earlier).headers, "Range: ");
}

static void a_bundle_may_change_between_two_ranges(void **state) {
    site *t = *state;
    static const size_t new_sizes[] = {1000001, 10}; /* the range is still inside it, or past its end */
    for (size_t i = 0; i < COUNT_OF(new_sizes); i++) {
        level files = level_make(t, 8, 1000000);
        level_publish(t, &files, OUR_TAR);
        read_and_evict(t, &files);
        files = level_make(t, 8, new_sizes[i]);
        level_pack(t, "www/level.tar", NULL);
        expect_read(t, files.names[3], files.bytes[3]);
    }
}

static void passing_faults_are_retried(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, 300000);
    for (packaging kind = 0; kind < PACKAGINGS; kind++) {
        haul_group group;
        size_t size = level_publish(t, &files, kind).size;
        server_script(t->web, ANY_BUNDLE, {.status = 503}, {.at = size / 2, .end = BODY_RESET});
        load_and_settle(t, &files, &group);
        expect_level(t, &files, group);
        assert_int_equal(server_requests(t->web, ANY_BUNDLE), 3 * (kind + 1));
        assert_int_equal(t->warning_count, 0);
        for (haul_event event; haul_next_event(t->store, &event);)
            assert_int_equal(event.kind, HAUL_EVENT_READY);
    }
}

static void retry_after_is_honoured(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    level_publish(t, &files, RELEASE);
    server_script(t->web, ANY_BUNDLE, {.status = 429, .header = "Retry-After: 1"});
    site_open(t, NULL, NULL);
    expect_level(t, &files, level_load(t, &files, NULL));
    assert_true(server_request(t->web, ANY_BUNDLE, 1).time_ms - server_request(t->web, ANY_BUNDLE, 0).time_ms >= 999);
}

static void a_silent_stream_is_tried_again(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    level_publish(t, &files, STOCK_TAR);
    server_script(t->web, ANY_BUNDLE, {.at = ENTRY + 1000, .hold = true});
    site_open(t, NULL, &(haul_options){.http.timeout_ms = 400});
    expect_level(t, &files, level_load(t, &files, NULL));
    assert_true(server_requests(t->web, ANY_BUNDLE) > 1);
}

static void a_bundle_replaced_between_attempts_is_never_mixed(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    for (packaging kind = 0; kind < RELEASE; kind++) {
        /* Every byte differs, and no size. */
        scratch_write(t->s, "level/002.bin", scratch_random(t->s, 7, 400000).data, 400000);
        blob older = level_publish(t, &files, kind);
        blob newer = scratch_random(t->s, 8, 400000);
        scratch_write(t->s, "level/002.bin", newer.data, newer.size);
        level_publish(t, &files, kind);
        server_script(t->web, ANY_BUNDLE, {.body = older, .at = older.size / 4 * 3, .end = BODY_CLOSED});
        site_open(t, NULL, NULL);
        expect_bytes(t, site_load(t, "002.bin"), newer);
        expect_read(t, files.names[LAST], files.bytes[LAST]);
    }
}

static void a_flipped_bit_spoils_only_its_entry(void **state) {
    site *t = *state;
    level files = level_make(t, 3, 600000);
    for (packaging kind = OUR_TAR; kind < PACKAGINGS; kind++) {
        haul_group group;
        blob bundle = level_publish(t, &files, kind);
        bundle.data[bundle.size / 2] ^= 4;
        server_script(t->web, ANY_BUNDLE, {.body = bundle, .forever = true});
        load_and_settle(t, &files, &group);
        expect_bytes(t, haul_group_item(t->store, group, 0), files.bytes[0]);
        expect_failure(t, haul_group_item(t->store, group, 1), HAUL_ERROR_CORRUPT);
        expect_bytes(t, haul_group_item(t->store, group, 2), files.bytes[2]);

        /* The damage was done on the way, so loading again must not use the same bytes. */
        server_clear_scripts(t->web);
        expect_bytes(t, site_load(t, files.names[1]), files.bytes[1]);
    }
}

static void a_release_falls_back_to_its_loose_files(void **state) {
    site *t = *state;
    haul_group group;
    level files = level_make(t, FILES, SIZE);
    level_pack(t, "www", &(haul_pack_options){.loose = true});
    server_script(t->web, ANY_BUNDLE, {.framing = FRAMED_BY_CLOSE, .at = 100, .end = BODY_CLOSED, .forever = true});
    load_and_settle(t, &files, &group);
    expect_level(t, &files, group);
    expect_origin(t, haul_group_item(t->store, group, 0), NULL);
    assert_true(t->warning_count > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(a_missing_bundle_falls_back),
        site_test(a_web_page_falls_back),
        site_test(an_early_end_falls_back),
        site_test(an_early_end_between_entries_falls_back),
        site_test(a_reset_falls_back),
        site_test(a_wrong_header_checksum_falls_back),
        site_test(an_absent_entry_falls_back),
        site_test(a_404_is_tried_once_and_again_on_a_later_load),
        site_test(a_stream_that_ended_early_is_fetched_again),
        site_test(a_server_may_ignore_a_range),
        site_test(a_bundle_may_change_between_two_ranges),
        site_test(passing_faults_are_retried),
        site_test(retry_after_is_honoured),
        site_test(a_silent_stream_is_tried_again),
        site_test(a_bundle_replaced_between_attempts_is_never_mixed),
        site_test(a_flipped_bit_spoils_only_its_entry),
        site_test(a_release_falls_back_to_its_loose_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
