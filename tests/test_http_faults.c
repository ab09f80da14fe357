/* Loose files from a server that misbehaves. */
#include "support/process.h"
#include "support/site.h"

enum { SIZE = 200000 };

static blob put_file(site *t) {
    return site_put(t, "a.bin", scratch_random(t->s, 1, SIZE));
}

static uint64_t gap_before(site *t, const char *path, size_t index) {
    return server_request(t->web, path, index).time_ms - server_request(t->web, path, index - 1).time_ms;
}

static void a_web_page_is_not_taken_for_the_file(void **state) {
    site *t = *state;
    blob page = site_put_text(t, "help.html", "<!DOCTYPE html><html>Help</html>");
    server_set_unknown(t->web, (reply){.web_page = true});
    site_open(t, NULL, NULL);
    const char *message = expect_failure(t, site_load(t, "a.bin"), HAUL_ERROR_WEB_PAGE);
    assert_contains(message, site_url(t, "a.bin"));
    assert_contains(message, "web page");
    expect_read_failure(t, "b.png", HAUL_ERROR_WEB_PAGE);
    expect_bytes(t, site_load(t, "help.html"), page);

    blob bytes = put_file(t);
    expect_bytes(t, site_load(t, "a.bin"), bytes);
}

static void unknown_paths_may_answer_403(void **state) {
    site *t = *state;
    enum { FILES = 10 };
    blob bytes[FILES];
    haul_asset assets[FILES];
    server_set_unknown(t->web, (reply){.status = 403});
    site_open(t, NULL, NULL);
    for (size_t i = 0; i < FILES; i++) {
        const char *name = scratch_format(t->s, "%zu.bin", i);
        bytes[i] = site_put(t, name, scratch_random(t->s, i, 100 * i));
        assets[i] = site_load(t, name);
    }
    for (size_t i = 0; i < FILES; i++)
        expect_bytes(t, assets[i], bytes[i]);
    assert_int_equal(server_count(t->web).requests, FILES + 1);

    const char *message = expect_failure(t, site_load(t, "absent.bin"), HAUL_ERROR_DENIED);
    assert_contains(message, "403");
    assert_contains(message, "haul.json");
}

static void passing_faults_are_retried_with_back_off(void **state) {
    site *t = *state;
    blob bytes = put_file(t);
    server_script(t->web, "a.bin", {.status = 503}, {.at = SIZE / 2, .end = BODY_RESET});
    site_open(t, NULL, &(haul_options){.retry_delay_ms = 40});
    expect_bytes(t, site_load(t, "a.bin"), bytes);
    assert_int_equal(server_requests(t->web, "a.bin"), 3);
    assert_true(gap_before(t, "a.bin", 1) >= 39);
    assert_true(gap_before(t, "a.bin", 2) >= 79);
}

static void a_404_is_tried_once(void **state) {
    site *t = *state;
    site_open(t, NULL, NULL);
    const char *message = expect_failure(t, site_load(t, "a.bin"), HAUL_ERROR_NOT_FOUND);
    assert_contains(message, site_url(t, "a.bin"));
    assert_contains(message, "404");
    assert_int_equal(server_requests(t->web, "a.bin"), 1);
}

static void retry_after_is_honoured(void **state) {
    site *t = *state;
    blob bytes = put_file(t);
    server_script(t->web, "a.bin", {.status = 429, .header = "Retry-After: 1"});
    site_open(t, NULL, NULL);
    expect_read(t, "a.bin", bytes);
    assert_true(gap_before(t, "a.bin", 1) >= 999);
}

static void retries_are_bounded(void **state) {
    site *t = *state;
    put_file(t);
    server_script(t->web, "a.bin", {.status = 503, .forever = true});
    site_open(t, NULL, NULL);
    assert_contains(expect_failure(t, site_load(t, "a.bin"), HAUL_ERROR_NETWORK), "503");
    assert_int_equal(server_requests(t->web, "a.bin"), 4);

    site_open(t, NULL, &(haul_options){.retries = HAUL_NO_RETRIES});
    expect_read_failure(t, "a.bin", HAUL_ERROR_NETWORK);
    assert_int_equal(server_requests(t->web, "a.bin"), 5);
}

static void a_short_body_is_never_the_file(void **state) {
    site *t = *state;
    put_file(t);
    site_open(t, NULL, NULL);
    for (body_framing framing = FRAMED_BY_LENGTH; framing <= FRAMED_BY_CHUNKS; framing++) {
        server_script(t->web, "a.bin",
                      {.framing = framing, .at = SIZE / 2, .end = BODY_CLOSED, .ignore_range = true, .forever = true});
        assert_contains(expect_failure(t, site_load(t, "a.bin"), HAUL_OK), "a.bin");
    }
}

static void expect_with_progress(site *t, blob expected) {
    site_open(t, NULL, NULL);
    haul_group group = haul_group_load(t->store, ARGV("a.bin"), 1, &(haul_load_options){.type = &haul_type_bytes});
    haul_progress end = watch_progress(t, group);
    expect_bytes(t, haul_group_item(t->store, group, 0), expected);
    assert_int_equal(end.bytes, expected.size);
    assert_int_equal(end.bytes_done, expected.size);
}

static void gzip_is_decoded(void **state) {
    site *t = *state;
    blob bytes = site_put(t, "a.bin", scratch_compressible(t->s, 1, SIZE));
    blob packed = process_must(t->s, ARGV("gzip", "-c", "www/a.bin"), NULL).out;
    server_script(t->web, "a.bin",
                  {.body = packed, .header = "Content-Encoding: gzip", .trickle = 1000, .trickle_ms = 2});
    expect_with_progress(t, bytes);
    assert_contains(server_request(t->web, "a.bin", 0).headers, "gzip");
}

static void a_body_needs_no_length(void **state) {
    site *t = *state;
    blob bytes = put_file(t);
    for (body_framing framing = FRAMED_BY_CHUNKS; framing <= FRAMED_BY_CLOSE; framing++) {
        server_script(t->web, "a.bin", {.framing = framing, .trickle = 10000, .trickle_ms = 2});
        expect_with_progress(t, bytes);
    }
}

static void progress_moves_inside_a_file_and_survives_a_retry(void **state) {
    site *t = *state;
    put_file(t);
    server_script(t->web, "a.bin", {.at = SIZE / 2, .hold = true, .end = BODY_RESET},
                  {.trickle = 10000, .trickle_ms = 2});
    site_open(t, NULL, NULL);
    haul_group group = haul_group_load(t->store, ARGV("a.bin"), 1, NULL);
    run_until(t, haul_group_progress(t->store, group).bytes_done == SIZE / 2);
    assert_int_equal(haul_group_progress(t->store, group).bytes, SIZE);
    server_release(t->web);
    assert_int_equal(watch_progress(t, group).state, HAUL_READY);
}

static void max_size_bounds_a_body(void **state) {
    site *t = *state;
    put_file(t);
    site_open(t, NULL, &(haul_options){.max_size = SIZE - 1});
    for (body_framing framing = FRAMED_BY_LENGTH; framing <= FRAMED_BY_CLOSE; framing++) {
        server_script(t->web, "a.bin", {.framing = framing});
        assert_contains(expect_read_failure(t, "a.bin", HAUL_ERROR_LIMIT), "max_size");
    }
}

static void silence_times_out(void **state) {
    site *t = *state;
    put_file(t);
    server_script(t->web, "a.bin", {.silent = true}, {.at = SIZE / 2, .hold = true});
    site_open(t, NULL, &(haul_options){.retries = HAUL_NO_RETRIES, .http.timeout_ms = 400});
    assert_contains(expect_failure(t, site_load(t, "a.bin"), HAUL_ERROR_TIMEOUT), site_url(t, "a.bin"));
    expect_read_failure(t, "a.bin", HAUL_ERROR_TIMEOUT);
    run_until(t, server_count(t->web).holding == 0);
}

static void a_slow_download_is_not_cut_off(void **state) {
    site *t = *state;
    blob bytes = site_put(t, "a.bin", scratch_random(t->s, 1, 100));
    blob queued = site_put_text(t, "b.bin", "waits for the only connection");
    server_script(t->web, "a.bin", {.trickle = 1, .trickle_ms = 15});
    site_open(t, NULL, &(haul_options){.retries = HAUL_NO_RETRIES, .http = {.timeout_ms = 700, .max_connections = 1}});
    haul_asset slow = site_load(t, "a.bin"), behind = site_load(t, "b.bin");
    expect_bytes(t, slow, bytes);
    expect_bytes(t, behind, queued);
}

static void two_versions_are_never_mixed(void **state) {
    site *t = *state;
    put_file(t);
    server_script(t->web, "a.bin", {.at = SIZE / 2, .hold = true, .end = BODY_RESET});
    site_open(t, NULL, NULL);
    haul_asset asset = site_load(t, "a.bin");
    run_until(t, server_count(t->web).holding == 1);
    site_idle(t);
    blob newer = site_put(t, "a.bin", scratch_random(t->s, 2, SIZE));
    server_release(t->web);
    expect_bytes(t, asset, newer);
}

static void a_retry_may_get_the_whole_file_again(void **state) {
    site *t = *state;
    blob bytes = put_file(t);
    server_script(t->web, "a.bin", {.at = SIZE / 2, .end = BODY_CLOSED}, {.ignore_range = true});
    site_open(t, NULL, NULL);
    expect_bytes(t, site_load(t, "a.bin"), bytes);
}

static void a_part_that_was_not_asked_for_is_refused(void **state) {
    site *t = *state;
    server_script(t->web, "a.bin", {.status = 206, .header = "Content-Range: bytes 0-12/500", .forever = true});
    site_open(t, NULL, NULL);
    expect_read_failure(t, "a.bin", HAUL_OK);
}

static void the_last_release_closes_the_connection(void **state) {
    site *t = *state;
    put_file(t);
    server_script(t->web, "a.bin", {.at = SIZE / 2, .hold = true});
    site_open(t, NULL, &(haul_options){.http.timeout_ms = 2 * PATIENCE_MS});
    haul_asset first = site_load(t, "a.bin"), second = site_load(t, "a.bin");
    run_until(t, server_count(t->web).holding == 1);
    haul_release(t->store, first);
    site_idle(t);
    assert_int_equal(server_count(t->web).holding, 1);
    haul_release(t->store, second);
    run_until(t, server_count(t->web).holding == 0);
    assert_int_equal(server_requests(t->web, "a.bin"), 1);
}

static void close_cancels_downloads_and_pending_retries(void **state) {
    site *t = *state;
    endings *ended = scratch_alloc(t->s, sizeof *ended);
    put_file(t);
    server_script(t->web, "a.bin", {.at = SIZE / 2, .hold = true});
    server_script(t->web, "silent.bin", {.silent = true});
    server_script(t->web, "busy.bin", {.status = 503});
    site_open(t, NULL, &(haul_options){.retry_delay_ms = 20 * PATIENCE_MS, .http.timeout_ms = 20 * PATIENCE_MS});
    for (const char *const *name = ARGV("busy.bin", "a.bin", "silent.bin"); *name; name++)
        haul_load(t->store, *name, &(haul_load_options){.on_done = count_ending, .user = ended});
    run_until(t, server_count(t->web).holding == 2 && server_requests(t->web, "busy.bin") == 1);
    site_close(t);
    assert_int_equal(ended->ready, 0);
    assert_int_equal(ended->failed + ended->cancelled, 3);
    run_until(t, server_count(t->web).closed == server_count(t->web).opened);
}

static void open_does_not_wait_for_the_server(void **state) {
    site *t = *state;
    blob bytes = put_file(t);
    server_script(t->web, "haul.json", {.silent = true});
    site_open(t, NULL, NULL);
    haul_asset asset = site_load(t, "a.bin");
    run_until(t, server_count(t->web).holding == 1);
    assert_int_equal(haul_wait(t->store, asset, 20), HAUL_LOADING);
    server_release(t->web);
    expect_bytes(t, asset, bytes);
}

static void close_does_not_wait_for_the_catalog(void **state) {
    site *t = *state;
    server_script(t->web, "haul.json", {.silent = true});
    site_open(t, NULL, &(haul_options){.http.timeout_ms = 20 * PATIENCE_MS});
    site_load(t, "a.bin");
    run_until(t, server_count(t->web).holding == 1);
    site_close(t);
    run_until(t, server_count(t->web).holding == 0);
}

static void a_failed_source_is_asked_again(void **state) {
    site *t = *state;
    blob bytes = put_file(t);
    server_script(t->web, "haul.json", {.status = 500, .forever = true});
    site_open(t, NULL, NULL);
    haul_asset asset = site_load(t, "a.bin");
    const char *message = expect_failure(t, asset, HAUL_ERROR_NETWORK);
    assert_contains(message, "haul.json");
    assert_contains(message, "500");
    expect_read_failure(t, "a.bin", HAUL_ERROR_NETWORK);

    server_clear_scripts(t->web);
    expect_bytes(t, site_load(t, "a.bin"), bytes);
    assert_int_equal(haul_state_of(t->store, asset), HAUL_READY);
}

static void an_absent_catalog_is_asked_for_again(void **state) {
    site *t = *state;
    scratch_write_text(t->s, "in/a.bin", "bundled");
    process_must(t->s, ARGV("tar", "-cf", "www/one.tar", "-C", "in", "a.bin"), NULL);
    site_put_text(t, "haul.json", "{\"bundles\": [{\"file\": \"one.tar\", \"assets\": [\"a.bin\"]}]}");
    server_script(t->web, "*", {.web_page = true, .forever = true}); /* a captive portal */
    site_open(t, NULL, NULL);
    assert_contains(expect_failure(t, site_load(t, "a.bin"), HAUL_ERROR_WEB_PAGE), "haul.json");

    server_clear_scripts(t->web);
    expect_bytes(t, site_load(t, "a.bin"), scratch_read(t->s, "in/a.bin"));
    assert_int_equal(server_requests(t->web, "haul.json"), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(a_web_page_is_not_taken_for_the_file),
        site_test(unknown_paths_may_answer_403),
        site_test(passing_faults_are_retried_with_back_off),
        site_test(a_404_is_tried_once),
        site_test(retry_after_is_honoured),
        site_test(retries_are_bounded),
        site_test(a_short_body_is_never_the_file),
        site_test(gzip_is_decoded),
        site_test(a_body_needs_no_length),
        site_test(progress_moves_inside_a_file_and_survives_a_retry),
        site_test(max_size_bounds_a_body),
        site_test(silence_times_out),
        site_test(a_slow_download_is_not_cut_off),
        site_test(two_versions_are_never_mixed),
        site_test(a_retry_may_get_the_whole_file_again),
        site_test(a_part_that_was_not_asked_for_is_refused),
        site_test(the_last_release_closes_the_connection),
        site_test(close_cancels_downloads_and_pending_retries),
        site_test(open_does_not_wait_for_the_server),
        site_test(close_does_not_wait_for_the_catalog),
        site_test(a_failed_source_is_asked_again),
        site_test(an_absent_catalog_is_asked_for_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
