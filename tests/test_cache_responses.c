/* The cache of Externals that are known by URL: when the server is asked, and for what. */
#include "support/process.h"
#include "support/pull.h"

enum { SIZE = 200000, LARGE = 2000000, BLOCK = HAUL__RESPONSE_BLOCK };

#define OLD_DATE "Mon, 01 Jan 2001 00:00:00 GMT"
#define FOR_A_DAY "Cache-Control: max-age=86400"

static blob put(site *t, uint64_t seed, size_t size) {
    return site_put(t, "a.bin", scratch_random(t->s, seed, size));
}

static void always(site *t, reply answer) {
    answer.forever = true;
    server_script(t->web, "*.bin", answer);
}

static server_counts since(site *t, server_counts before) {
    server_counts now = server_count(t->web);
    return (server_counts){.requests = now.requests - before.requests,
                           .body_bytes = now.body_bytes - before.body_bytes};
}

/* Reads it in a new store, and returns what that cost. */
static server_counts run(site *t, const char *name, blob expected) {
    server_counts before = server_count(t->web);
    open_beside(t, NULL);
    expect_bytes(t, site_load(t, site_url(t, name)), expected);
    assert_string_equal(t->warnings, "");
    return since(t, before);
}

static void a_copy_is_revalidated(void **state) {
    site *t = *state;
    const size_t sizes[] = {0, 1, BLOCK, BLOCK + 1, SIZE, 9000000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        blob bytes = put(t, i, sizes[i]);
        assert_int_equal(run(t, "a.bin", bytes).body_bytes, sizes[i]);
        server_counts warm = run(t, "a.bin", bytes);
        assert_int_equal(warm.requests, 1);
        assert_int_equal(warm.body_bytes, 0);
        assert_contains(server_request(t->web, "a.bin", 2 * i + 1).headers, "If-None-Match");
    }
}

static void any_validator_and_any_sure_framing_will_do(void **state) {
    site *t = *state;
    blob bytes = site_put(t, "a.bin", scratch_compressible(t->s, 1, SIZE));
    blob packed = process_must(t->s, ARGV("gzip", "-c", "www/a.bin"), NULL).out;
    const reply servers[] = {{.tag = "W/\"1\""},
                             {.tag = "", .modified = OLD_DATE},
                             {.framing = FRAMED_BY_CHUNKS},
                             {.body = packed, .header = "Content-Encoding: gzip"}};
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        always(t, servers[i]);
        assert_true(run(t, "a.bin", bytes).body_bytes > 0);
        assert_int_equal(run(t, "a.bin", bytes).body_bytes, 0);
    }
    always(t, (reply){.tag = ""});
    run(t, "a.bin", bytes);
    run(t, "a.bin", put(t, 2, SIZE));
}

static void a_body_that_may_be_cut_short_is_not_kept(void **state) {
    site *t = *state;
    blob bytes = put(t, 1, SIZE);
    server_script(t->web, "a.bin", {.framing = FRAMED_BY_CLOSE, .at = 100, .end = BODY_CLOSED});
    run(t, "a.bin", (blob){bytes.data, 100});
    run(t, "a.bin", bytes);
}

static void freshness_is_honoured(void **state) {
    site *t = *state;
    static const struct {
        const char *header;
        size_t requests, bytes;
    } cases[] = {
        {FOR_A_DAY, 0, 0},
        {"cache-control: public,MAX-AGE=\"600\", must-revalidate", 0, 0},
        {"Cache-Control: public\r\n" FOR_A_DAY "\r\nAge: 100\r\nVary: Accept-Encoding", 0, 0},
        {"Date: " OLD_DATE "\r\nExpires: Tue, 02 Jan 2001 00:00:00 GMT", 0, 0},
        {FOR_A_DAY "\r\nExpires: " OLD_DATE, 0, 0},
        {"Expires: " OLD_DATE, 1, 0},
        {"Expires: 0", 1, 0},
        {"Cache-Control: max-age=0\r\nExpires: Fri, 01 Jan 2100 00:00:00 GMT", 1, 0},
        {"Cache-Control: max-age=-5", 1, 0},
        {"Cache-Control: s-maxage=600, other=\"a,max-age=600\"", 1, 0},
        {FOR_A_DAY "\r\nAge: 86400", 1, 0},
        {FOR_A_DAY ", no-cache", 1, 0},
        {FOR_A_DAY "\r\nVary: Accept-Language", 1, 0},
        {FOR_A_DAY ", no-store", 1, 100},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *name = scratch_format(t->s, "%zu.bin", i);
        blob bytes = site_put(t, name, scratch_random(t->s, i, 100));
        always(t, (reply){.header = cases[i].header});
        run(t, name, bytes);
        server_counts warm = run(t, name, bytes);
        if (warm.requests != cases[i].requests || warm.body_bytes != cases[i].bytes)
            fail_msg("%s: %zu requests, %zu bytes", cases[i].header, warm.requests, warm.body_bytes);
    }
}

static void freshness_ends_and_is_renewed(void **state) {
    site *t = *state;
    blob bytes = put(t, 1, 100);
    server_script(t->web, "a.bin", {.header = "Cache-Control: max-age=1"}, {.header = FOR_A_DAY});
    run(t, "a.bin", bytes);
    run_until(t, run(t, "a.bin", bytes).requests == 1);
    assert_int_equal(run(t, "a.bin", bytes).requests, 0);
    assert_int_equal(server_count(t->web).body_bytes, 100);
}

static void a_redirect_is_followed_each_time(void **state) {
    site *t = *state;
    always(t, (reply){.header = FOR_A_DAY});
    server_script(t->web, "latest", {.status = 302, .header = "Location: /1.bin"},
                  {.status = 302, .header = "Location: /2.bin"});
    run(t, "latest", site_put_text(t, "1.bin", "one"));
    run(t, "latest", site_put_text(t, "2.bin", "two"));
}

static void a_reload_asks_unless_it_is_immutable(void **state) {
    site *t = *state;
    always(t, (reply){.header = FOR_A_DAY});
    run(t, "a.bin", put(t, 1, 100));
    always(t, (reply){.header = FOR_A_DAY ", immutable"});
    blob newer = put(t, 2, 100);
    open_beside(t, &(haul_options){.watch = true});
    expect_read(t, site_url(t, "a.bin"), newer);
    expect_read(t, site_url(t, "a.bin"), newer);
    assert_int_equal(server_requests(t->web, "a.bin"), 2);
}

static void an_immutable_request_never_asks_twice(void **state) {
    site *t = *state;
    blob bytes = put(t, 1, SIZE);
    always(t, (reply){.tag = ""});
    open_beside(t, NULL);
    expect_part(pull(t, (pull_options){.length = 10, .immutable = true, .cached = true}), bytes, 0, 10);
    for (int i = 0; i < 2; i++)
        expect_whole(pull(t, (pull_options){.immutable = true, .cached = true, .revalidates = true}), bytes);
    assert_int_equal(server_requests(t->web, "a.bin"), 2);
    assert_int_equal(server_count(t->web).body_bytes, SIZE);

    /* A promise that did not hold still mixes nothing. */
    const char *url = site_url(t, "b.bin");
    site_put(t, "b.bin", bytes);
    pull_url(t, url, (pull_options){.length = 10, .immutable = true, .cached = true});
    blob other = site_put(t, "b.bin", scratch_random(t->s, 2, SIZE + 1));
    expect_whole(pull_url(t, url, (pull_options){.immutable = true, .cached = true}), other);
}

static void the_key_has_the_instructor_and_not_the_token(void **state) {
    site *t = *state;
    blob plain = put(t, 1, 100), other = scratch_random(t->s, 2, 100);
    server_script(t->web, "a.bin", {.header = FOR_A_DAY}, {.header = FOR_A_DAY, .body = other});
    for (const char *const *token = ARGV("?sig=s3cret", "?sig=changed"); *token; token++) {
        site_open(t, site_url(t, *token), &(haul_options){.cache_dir = scratch_path(t->s, "cache")});
        expect_read(t, "a.bin", plain);
        expect_read(t, "a.bin?v=2", other);
    }
    assert_int_equal(server_requests(t->web, "a.bin"), 2);
    assert_int_equal(process_run(t->s, ARGV("grep", "-r", "s3cret", "cache"), NULL).status, 1);
}

static void origins_are_kept_apart(void **state) {
    site *t = *state;
    server *second = server_start(t->s, "second");
    always(t, (reply){.header = FOR_A_DAY});
    run(t, "a.bin", put(t, 1, 100));
    scratch_write_text(t->s, "second/a.bin", "another");
    open_beside(t, &(haul_options){.allow = ARGV(server_url(second))});
    expect_read(t, scratch_format(t->s, "%s/a.bin", server_url(second)), scratch_read(t->s, "second/a.bin"));
}

static void pages_and_errors_are_not_kept_and_a_404_drops(void **state) {
    site *t = *state;
    const char *url = site_url(t, "a.bin");
    open_beside(t, NULL);
    server_script(t->web, "a.bin", {.web_page = true, .header = FOR_A_DAY}, {.status = 403, .header = FOR_A_DAY});
    expect_read_failure(t, url, HAUL_ERROR_WEB_PAGE);
    expect_read_failure(t, url, HAUL_ERROR_DENIED);
    assert_false(scratch_exists(t->s, "cache"));

    expect_read(t, url, put(t, 1, 100));
    scratch_remove(t->s, "www/a.bin");
    expect_read_failure(t, url, HAUL_ERROR_NOT_FOUND);
    server_set_down(t->web, true);
    expect_read_failure(t, url, HAUL_ERROR_NETWORK);
}

static void writing_and_removing_drop_the_copy(void **state) {
    site *t = *state;
    const char *url = site_url(t, "a.bin");
    always(t, (reply){.header = FOR_A_DAY});
    run(t, "a.bin", put(t, 1, 100));
    haul_info info;
    assert_true(haul_stat(t->store, url, &info, NULL));
    assert_int_equal(info.size, 100);
    assert_int_equal(server_requests(t->web, "a.bin"), 1);

    blob newer = scratch_random(t->s, 2, 100);
    assert_true(haul_write(t->store, url, newer.data, newer.size, NULL));
    expect_read(t, url, newer);
    assert_true(haul_remove(t->store, url, NULL));
    expect_read_failure(t, url, HAUL_ERROR_NOT_FOUND);
}

static void a_broken_download_goes_on_after_a_restart(void **state) {
    site *t = *state;
    for (uint64_t changes = 0; changes <= 1; changes++) {
        blob bytes = put(t, 2 * changes, LARGE);
        server_script(t->web, "a.bin", {.at = LARGE / 2, .end = BODY_CLOSED});
        open_beside(t, &(haul_options){.retries = HAUL_NO_RETRIES});
        expect_read_failure(t, site_url(t, "a.bin"), HAUL_ERROR_TRUNCATED);
        size_t moved = run(t, "a.bin", changes ? put(t, 9, LARGE) : bytes).body_bytes;
        assert_int_equal(moved, changes ? LARGE : LARGE - LARGE / 2 / BLOCK * BLOCK);
    }
    assert_contains(server_request(t->web, "a.bin", 2).headers, "If-Range");
}

static void a_change_between_the_check_and_the_gap_mixes_nothing(void **state) {
    site *t = *state;
    blob older = put(t, 1, SIZE);
    for (int ignores = 0; ignores <= 1; ignores++) {
        open_beside(t, NULL);
        server_script(t->web, "a.bin", {.body = older}, {.body = older}, {.ignore_conditions = ignores});
        pull(t, (pull_options){.length = 1, .cached = true});
        blob newer = put(t, 2, SIZE);
        assert_int_equal(expect_whole(pull(t, (pull_options){.cached = true}), newer).begins, 2);
        assert_int_equal(run(t, "a.bin", newer).body_bytes, 0);
    }
}

static void ranges_are_kept_and_joined(void **state) {
    site *t = *state;
    blob bytes = put(t, 1, LARGE);
    open_beside(t, NULL);
    pull_options middle = {.offset = 500000, .length = 600000, .cached = true};
    pulled tail = expect_part(pull(t, (pull_options){.offset = LARGE - 100, .cached = true}), bytes, LARGE - 100, 100);
    middle.expected = tail.description.version;
    expect_part(pull(t, middle), bytes, 500000, 600000);
    assert_in_range(server_count(t->web).body_bytes, 600100, 600100 + 3 * BLOCK);

    /* The version is known, so no further range of it needs the server. */
    middle.length = 17;
    expect_part(pull(t, middle), bytes, 500000, 17);
    assert_int_equal(server_requests(t->web, "a.bin"), 2);

    assert_int_equal(expect_whole(pull(t, (pull_options){.cached = true}), bytes).begins, 1);
    assert_int_equal(server_count(t->web).body_bytes, LARGE);
    assert_int_equal(server_requests(t->web, "a.bin"), 4);
    assert_int_equal(pull(t, (pull_options){.offset = LARGE, .expected = middle.expected, .cached = true}).error.code,
                     HAUL_ERROR_TRUNCATED);
}

/* Whatever the server and the cache hold, the answer is the range or the whole of the file as it is now. */
static void any_range_from_any_server_is_right(void **state) {
    site *t = *state;
    const reply servers[] = {{.status = 0},
                             {.ignore_range = true},
                             {.ignore_conditions = true},
                             {.cut_every = 30000},
                             {.longest_range = 20000},
                             {.framing = FRAMED_BY_CHUNKS},
                             {.tag = ""},
                             {.header = "Cache-Control: no-store"}};
    uint64_t random = 1;
    blob bytes = put(t, 1, SIZE);
    open_beside(t, NULL);
    for (int round = 0; round < 400; round++) {
        if (!random_below(&random, 8))
            bytes = put(t, random, random_below(&random, 2) ? bytes.size : 1 + random_below(&random, 3 * (size_t)SIZE));
        always(t, servers[random_below(&random, COUNT_OF(servers))]);
        size_t offset = random_below(&random, 4) ? random_below(&random, bytes.size) : 0;
        size_t length = random_below(&random, 4) ? random_below(&random, SIZE) : 0, rest = bytes.size - offset;
        pulled got = pull(t, (pull_options){.offset = offset, .length = length, .cached = true});
        if (got.bytes.size == bytes.size)
            expect_whole(got, bytes);
        else
            expect_part(got, bytes, offset, length && length < rest ? length : rest);
    }
}

static void copies_serve_offline(void **state) {
    site *t = *state;
    enum { FILES = 40 };
    blob bytes[FILES];
    const char *urls[FILES];
    server_script(t->web, "1.bin", {.header = "Cache-Control: no-cache"});
    server_script(t->web, "2.bin", {.tag = ""});
    server_script(t->web, "a.bin", {.header = "Cache-Control: must-revalidate"});
    run(t, "a.bin", put(t, 1, 100));
    for (size_t i = 0; i < FILES; i++) {
        const char *name = scratch_format(t->s, "%zu.bin", i);
        bytes[i] = site_put(t, name, scratch_random(t->s, i, 1000 * i));
        expect_read(t, urls[i] = site_url(t, name), bytes[i]);
    }
    assert_false(t->store->sources.ports.is_offline);

    server_set_down(t->web, true);
    open_beside(t, NULL);
    for (size_t i = 0; i < FILES; i++)
        expect_read(t, urls[i], bytes[i]);
    haul_info info;
    assert_true(haul_stat(t->store, urls[3], &info, NULL));
    assert_int_equal(info.size, 3000);
    assert_int_equal(server_count(t->web).refused, 4);
    assert_true(t->store->sources.ports.is_offline);
    expect_read_failure(t, site_url(t, "a.bin"), HAUL_ERROR_NETWORK);
    expect_read_failure(t, site_url(t, "absent.bin"), HAUL_ERROR_NETWORK);

    /* Any answer ends the outage. */
    server_set_down(t->web, false);
    expect_read_failure(t, site_url(t, "absent.bin"), HAUL_ERROR_NOT_FOUND);
    expect_read(t, urls[3], site_put_text(t, "3.bin", "newer"));

    /* One file's fault is not the origin's. */
    server_script(t->web, "4.bin", {.status = 503, .forever = true});
    expect_read(t, urls[4], bytes[4]);
    expect_read(t, urls[5], site_put_text(t, "5.bin", "newer"));

    always(t, (reply){.silent = true});
    server_counts before = server_count(t->web);
    open_beside(t, &(haul_options){.http.timeout_ms = 200});
    haul_group group = haul_group_load(t->store, urls + 6, FILES - 6, &(haul_load_options){.type = &haul_type_bytes});
    for (size_t i = 6; i < FILES; i++)
        expect_bytes(t, haul_group_item(t->store, group, i - 6), bytes[i]);
    assert_in_range(since(t, before).requests, 1, 6);
}

static void closing_and_releasing_stop_cached_downloads(void **state) {
    site *t = *state;
    blob bytes = put(t, 1, SIZE);
    always(t, (reply){.body = bytes, .at = SIZE / 2, .hold = true});
    open_beside(t, NULL);
    haul_asset asset = site_load(t, site_url(t, "a.bin"));
    run_until(t, server_count(t->web).holding == 1);
    haul_release(t->store, asset);
    run_until(t, server_count(t->web).holding == 0);
    for (int i = 0; i < 50; i++)
        site_load(t, site_url(t, scratch_format(t->s, "%d.bin", i)));
    run_until(t, server_count(t->web).holding == 6);
    site_close(t);
    run_until(t, server_count(t->web).holding == 0);
    server_release(t->web);
    run(t, "0.bin", bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(a_copy_is_revalidated),
        site_test(any_validator_and_any_sure_framing_will_do),
        site_test(a_body_that_may_be_cut_short_is_not_kept),
        site_test(freshness_is_honoured),
        site_test(freshness_ends_and_is_renewed),
        site_test(a_redirect_is_followed_each_time),
        site_test(a_reload_asks_unless_it_is_immutable),
        site_test(an_immutable_request_never_asks_twice),
        site_test(the_key_has_the_instructor_and_not_the_token),
        site_test(origins_are_kept_apart),
        site_test(pages_and_errors_are_not_kept_and_a_404_drops),
        site_test(writing_and_removing_drop_the_copy),
        site_test(a_broken_download_goes_on_after_a_restart),
        site_test(a_change_between_the_check_and_the_gap_mixes_nothing),
        site_test(ranges_are_kept_and_joined),
        site_test(any_range_from_any_server_is_right),
        site_test(copies_serve_offline),
        site_test(closing_and_releasing_stop_cached_downloads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
