/* Ranges, conditions, resuming and urgent places. */
#include "support/process.h"
#include "support/pull.h"

enum { SIZE = 400000, CUT = 47000 };

#define OLD_DATE "Mon, 01 Jan 2001 00:00:00 GMT"

static blob prepare(site *t) {
    open_beside(t, NULL);
    return site_put(t, "a.bin", scratch_random(t->s, 1, SIZE));
}

static const char *headers_of(site *t, size_t index) {
    return server_request(t->web, "a.bin", index).headers;
}

static void a_range_is_bounded(void **state) {
    site *t = *state;
    blob bytes = prepare(t);
    pulled head = expect_part(pull(t, (pull_options){.length = 10}), bytes, 0, 10);
    expect_part(pull(t, (pull_options){.offset = 1000, .length = 500}), bytes, 1000, 500);
    expect_part(pull(t, (pull_options){.offset = SIZE - 7, .length = 500}), bytes, SIZE - 7, 7);
    expect_part(pull(t, (pull_options){.offset = SIZE - 9}), bytes, SIZE - 9, 9);
    assert_int_equal(server_count(t->web).body_bytes, 526);
    assert_int_equal(pull(t, (pull_options){.offset = SIZE}).error.code, HAUL_ERROR_TRUNCATED);

    pulled all = expect_whole(pull(t, (pull_options){0}), bytes);
    assert_true(head.description.has_ranges && all.description.has_ranges && haul__is_strong(&all.description));
    assert_string_equal(head.description.version, all.description.version);

    blob empty = site_put_text(t, "a.bin", "");
    expect_whole(pull(t, (pull_options){.length = 10}), empty);
}

static void a_server_may_answer_with_the_whole_or_with_less(void **state) {
    site *t = *state;
    blob bytes = prepare(t);
    server_script(t->web, "a.bin", {.ignore_range = true}, {.longest_range = 30000, .forever = true});
    assert_false(expect_whole(pull(t, (pull_options){.offset = 5, .length = 9}), bytes).description.has_ranges);
    assert_int_equal(expect_part(pull(t, (pull_options){.offset = 5, .length = 200000}), bytes, 5, 200000).begins, 1);
}

static void a_range_of_another_version_never_comes(void **state) {
    site *t = *state;
    prepare(t);
    pulled old = pull(t, (pull_options){.length = 10});
    blob newer = site_put(t, "a.bin", scratch_random(t->s, 2, SIZE));
    pull_options next = {.offset = 10, .length = 10, .expected = old.description.version};
    expect_whole(pull(t, next), newer);
    assert_contains(headers_of(t, 1), "If-Range: \"");
    server_script(t->web, "a.bin", {.ignore_conditions = true, .forever = true});
    assert_int_equal(expect_whole(pull(t, next), newer).begins, 1);
}

static void a_known_version_is_not_sent_again(void **state) {
    site *t = *state;
    blob bytes = prepare(t);
    const reply servers[] = {{.status = 0}, {.tag = "W/\"1\""}, {.tag = "unquoted"}, {.tag = "", .modified = OLD_DATE}};
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        server_script(t->web, "a.bin", servers[i], servers[i]);
        pulled first = expect_whole(pull(t, (pull_options){0}), bytes);
        assert_int_equal(first.description.is_weak, i == 1);
        pulled again = pull(t, (pull_options){.known = first.description.version});
        assert_true(again.description.not_modified && !again.error.code && !again.begins);
    }
    assert_int_equal(server_count(t->web).body_bytes, COUNT_OF(servers) * SIZE);
}

static void a_date_that_has_not_passed_is_no_version(void **state) {
    site *t = *state;
    prepare(t);
    server_script(t->web, "a.bin", {.tag = "", .modified = OLD_DATE, .header = "Date: " OLD_DATE});
    assert_string_equal(pull(t, (pull_options){0}).description.version, "");
}

static void a_file_that_was_rolled_back_is_modified(void **state) {
    site *t = *state;
    blob bytes = prepare(t);
    server_script(t->web, "a.bin", {.tag = "", .modified = "Tue, 01 Jan 2002 00:00:00 GMT"},
                  {.status = 304, .tag = "", .modified = OLD_DATE});
    pulled first = pull(t, (pull_options){0});
    expect_whole(pull(t, (pull_options){.known = first.description.version}), bytes);
}

static void a_cut_body_goes_on_at_once(void **state) {
    site *t = *state;
    blob bytes = prepare(t);
    /* Any back-off would outlast the test. */
    open_beside(t, &(haul_options){.retries = 1, .retry_delay_ms = 20 * PATIENCE_MS, .cache_dir = ""});
    server_script(t->web, "a.bin", {.cut_every = CUT, .forever = true});
    assert_int_equal(expect_whole(pull(t, (pull_options){0}), bytes).begins, 1);
    assert_contains(headers_of(t, 1), "Range: bytes=47000-\r");
    assert_contains(headers_of(t, 1), "If-Range");
    assert_int_equal(server_count(t->web).body_bytes, SIZE);
    assert_int_equal(expect_part(pull(t, (pull_options){.offset = 7, .length = 170000}), bytes, 7, 170000).begins, 1);
    expect_read(t, site_url(t, "a.bin"), bytes);
    assert_int_equal(server_count(t->web).body_bytes, 2 * SIZE + 170000);
}

static void only_a_strong_version_or_immutability_joins(void **state) {
    site *t = *state;
    blob bytes = prepare(t);
    for (const char *const *tag = ARGV("", "W/\"1\""); *tag; tag++) {
        for (int immutable = 0; immutable <= 1; immutable++) {
            server_script(t->web, "a.bin", {.tag = *tag, .at = CUT, .end = BODY_CLOSED}, {.tag = *tag});
            assert_int_equal(expect_whole(pull(t, (pull_options){.immutable = immutable}), bytes).begins,
                             immutable ? 1 : 2);
        }
    }
}

static void without_ranges_what_was_had_is_skipped(void **state) {
    site *t = *state;
    blob bytes = prepare(t);
    server_script(t->web, "a.bin", {.at = CUT, .end = BODY_CLOSED}, {.ignore_range = true},
                  {.at = CUT, .end = BODY_CLOSED}, {.ignore_range = true});
    assert_int_equal(expect_whole(pull(t, (pull_options){0}), bytes).begins, 1);
    assert_int_equal(expect_part(pull(t, (pull_options){.offset = 9, .length = 90000}), bytes, 9, 90000).begins, 1);
}

static void a_file_that_changes_at_the_cut_begins_again(void **state) {
    site *t = *state;
    open_beside(t, NULL);
    blob older = scratch_random(t->s, 2, SIZE);
    for (size_t size = SIZE; size; size /= 20) {
        blob bytes = site_put(t, "a.bin", scratch_random(t->s, 3, size));
        for (int ignores = 0; ignores <= 1; ignores++) {
            server_script(t->web, "a.bin", {.body = older, .at = CUT, .end = BODY_CLOSED},
                          {.ignore_conditions = ignores});
            assert_int_equal(expect_whole(pull(t, (pull_options){0}), bytes).begins, 2);
        }
    }
}

static void a_server_that_gets_nowhere_fails(void **state) {
    site *t = *state;
    prepare(t);
    const reply servers[] = {{.cut_every = 1}, {.cut_every = CUT, .ignore_range = true}, {.cut_every = CUT, .tag = ""}};
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        reply answer = servers[i];
        answer.forever = true;
        server_script(t->web, "a.bin", answer);
        assert_int_equal(pull(t, (pull_options){0}).error.code, HAUL_ERROR_TRUNCATED);
        assert_int_equal(server_requests(t->web, "a.bin"), 4 * (i + 1));
    }
    /* Each answer brings bytes, but of another version. */
    for (int i = 0; i < 50; i++)
        server_script(t->web, "a.bin", {.cut_every = CUT, .tag = scratch_format(t->s, "\"%d\"", i)});
    assert_int_equal(pull(t, (pull_options){0}).error.code, HAUL_ERROR_TRUNCATED);
    assert_in_range(server_requests(t->web, "a.bin") - 12, 4, 10);
}

static void an_encoded_body_is_never_cut_into_ranges(void **state) {
    site *t = *state;
    open_beside(t, NULL);
    blob bytes = site_put(t, "a.bin", scratch_compressible(t->s, 1, SIZE));
    reply packed = {.body = process_must(t->s, ARGV("gzip", "-c", "www/a.bin"), NULL).out,
                    .header = "Content-Encoding: gzip"};
    /* A file that is stored compressed, and sent so whatever is asked. */
    server_script(t->web, "a.bin", packed, packed);
    pulled all = expect_whole(pull(t, (pull_options){.offset = 100, .length = 100}), bytes);
    assert_true(all.description.is_weak && !all.description.has_ranges);

    /* One that is compressed on the fly: after a cut, the plain bytes are asked for, which can be resumed. */
    packed.at = packed.body.size / 2;
    packed.end = BODY_CLOSED;
    server_script(t->web, "a.bin", packed, {.cut_every = CUT, .forever = true});
    assert_int_equal(expect_whole(pull(t, (pull_options){0}), bytes).begins, 2);
    assert_lacks(headers_of(t, 3), "gzip");
}

static void urgent_loads_get_two_more_connections(void **state) {
    site *t = *state;
    blob bytes = scratch_random(t->s, 1, 1000);
    server_script(t->web, "*.bin", {.body = bytes, .forever = true});
    server_script(t->web, "held*", {.body = bytes, .hold = true, .forever = true});
    site_open(t, NULL, &(haul_options){.http.max_connections = 2, .cache_dir = scratch_path(t->s, "cache")});
    for (int i = 0; i < 4; i++)
        site_load(t, scratch_format(t->s, "held%d.bin", i));
    run_until(t, server_count(t->web).holding == 2);
    haul_asset raised = site_load(t, "raised.bin");
    expect_bytes(t, haul_load(t->store, "urgent.bin", &(haul_load_options){.priority = 1}), bytes);
    expect_read(t, "blocking.bin", bytes);
    site_idle(t);
    assert_int_equal(haul_state_of(t->store, raised), HAUL_LOADING);
    haul_raise_priority(t->store, raised, 1);
    expect_bytes(t, raised, bytes);

    for (int i = 1; i <= 4; i++)
        haul_load(t->store, scratch_format(t->s, "held-urgent%d.bin", i), &(haul_load_options){.priority = i});
    run_until(t, server_count(t->web).holding >= 4);
    site_idle(t);
    assert_int_equal(server_count(t->web).holding, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(a_range_is_bounded),
        site_test(a_server_may_answer_with_the_whole_or_with_less),
        site_test(a_range_of_another_version_never_comes),
        site_test(a_known_version_is_not_sent_again),
        site_test(a_date_that_has_not_passed_is_no_version),
        site_test(a_file_that_was_rolled_back_is_modified),
        site_test(a_cut_body_goes_on_at_once),
        site_test(only_a_strong_version_or_immutability_joins),
        site_test(without_ranges_what_was_had_is_skipped),
        site_test(a_file_that_changes_at_the_cut_begins_again),
        site_test(a_server_that_gets_nowhere_fails),
        site_test(an_encoded_body_is_never_cut_into_ranges),
        site_test(urgent_loads_get_two_more_connections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
