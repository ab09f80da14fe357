/* Ranges, the cache and certificates against real nginx. */
#include "support/nginx.h"
#include "support/pull.h"

#include <sys/resource.h>

enum { SIZE = 300000 };

static void open_on(site *t, const nginx *peer, const char *ca_file) {
    open_beside(t, &(haul_options){.allow = ARGV(peer->http_url, peer->https_url), .http.ca_file = ca_file});
}

static size_t answers(site *t, const char *status) {
    size_t count = 0;
    for (const char *at = scratch_read(t->s, "nginx/access.log").data; (at = strstr(at, status)); at++)
        count++;
    return count;
}

static void copies_are_revalidated_and_serve_offline(void **state) {
    site *t = *state;
    blob bytes = scratch_compressible(t->s, 1, SIZE);
    const char *const *names = ARGV("tagged", "packed", "dated", "fresh");
    for (const char *const *name = names; *name; name++)
        site_put(t, *name, bytes);
    process_must(t->s, ARGV("touch", "-t", "200101010000", "www/dated"), NULL);
    nginx peer =
        nginx_start(t->s, "www",
                    "location = /packed { gzip on; gzip_types *; gzip_vary on; }"
                    "location = /dated { etag off; } location = /fresh { add_header Cache-Control max-age=3600; }");
    for (int run = 0; run < 3; run++) {
        if (run == 2)
            nginx_stop(&peer);
        open_on(t, &peer, peer.ca_file);
        for (const char *const *origin = ARGV(peer.http_url, peer.https_url); *origin; origin++)
            for (const char *const *name = names; *name; name++)
                expect_read(t, scratch_format(t->s, "%s/%s", *origin, *name), bytes);
        assert_int_equal(t->store->sources.ports.is_offline, run == 2);
    }
    assert_int_equal(answers(t, " 200 "), 8);
    assert_int_equal(answers(t, " 304 "), 6);
}

static void ranges_belong_to_one_version(void **state) {
    site *t = *state;
    nginx peer = nginx_start(t->s, "www", "gzip on; gzip_types *;");
    open_on(t, &peer, peer.ca_file);
    size_t size = SIZE;
    for (const char *const *origin = ARGV(peer.http_url, peer.https_url); *origin; origin++) {
        const char *url = scratch_format(t->s, "%s/a.bin", *origin);
        for (int cached = 0; cached <= 1; cached++) {
            /* nginx tells versions apart by their second and their size. */
            blob bytes = site_put(t, "a.bin", scratch_compressible(t->s, 1, ++size));
            pulled head = expect_part(pull_url(t, url, (pull_options){.length = 99, .cached = cached}), bytes, 0, 99);
            pull_options next = {.offset = 70000, .length = 5, .expected = head.description.version, .cached = cached};
            expect_part(pull_url(t, url, next), bytes, 70000, 5);
            next.offset = 200000;
            bytes = site_put(t, "a.bin", scratch_compressible(t->s, 2, ++size));
            expect_whole(pull_url(t, url, next), bytes);
            bytes = site_put_text(t, "a.bin", "");
            expect_whole(pull_url(t, url, (pull_options){.length = 9, .cached = cached}), bytes);
        }
    }
}

static void a_refused_certificate_is_not_an_outage(void **state) {
    site *t = *state;
    nginx peer = nginx_start(t->s, "www", NULL);
    const char *url = scratch_format(t->s, "%s/a.bin", peer.https_url);
    open_on(t, &peer, peer.ca_file);
    expect_read(t, url, site_put_text(t, "a.bin", "a"));
    open_on(t, &peer, NULL);
    assert_contains(expect_read_failure(t, url, HAUL_ERROR_NETWORK), "certificate");
    assert_false(t->store->sources.ports.is_offline);
}

static void a_certificate_for_another_host_is_refused(void **state) {
    site *t = *state;
    site_put_text(t, "a.bin", "a");
    nginx peer = nginx_start(t->s, "www", NULL);
    /* The same server and a trusted certificate, which does not have this name. */
    const char *url = scratch_format(t->s, "https://localhost%s", strrchr(peer.https_url, ':'));
    site_open(t, url, &(haul_options){.http.ca_file = peer.ca_file});
    const char *message = expect_read_failure(t, "a.bin", HAUL_ERROR_NETWORK);
    assert_contains(message, "certificate");
    assert_contains(message, "name");
    assert_int_equal(nginx_stop(&peer).requests, 0);
}

static void many_downloads_need_few_files(void **state) {
    site *t = *state;
    enum { FILES = 100 };
    blob bytes = site_put(t, "a.bin", scratch_random(t->s, 1, SIZE / 2));
    nginx peer = nginx_start(t->s, "www", "limit_rate 400k;");
    struct rlimit before;
    require(getrlimit(RLIMIT_NOFILE, &before) == 0);
    /* No lower, since libcurl polls one entry for each of its 64 requests, and poll refuses more than the limit. */
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){66, before.rlim_max}) == 0);
    for (int run = 0; run < 2; run++) {
        haul_asset assets[FILES];
        open_on(t, &peer, peer.ca_file);
        for (int i = 0; i < FILES; i++)
            assets[i] = site_load(t, scratch_format(t->s, "%s/a.bin?%d", peer.https_url, i));
        for (int i = 0; i < FILES; i++)
            expect_bytes(t, assets[i], bytes);
        assert_string_equal(t->warnings, "");
    }
    require(setrlimit(RLIMIT_NOFILE, &before) == 0);
    nginx_stop(&peer);
    assert_int_equal(answers(t, " 304 "), FILES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(copies_are_revalidated_and_serve_offline),
        site_test(ranges_belong_to_one_version),
        site_test(a_refused_certificate_is_not_an_outage),
        site_test(a_certificate_for_another_host_is_refused),
        site_test(many_downloads_need_few_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
