/* haul against real nginx: TLS, HTTP/2, compression, uploads and whole releases. */
#include "support/level.h"
#include "support/nginx.h"

enum { FILES = 120, SIZE = 10000 };

static void open_secure(site *t, const nginx *peer) {
    site_open(t, peer->https_url, &(haul_options){.http.ca_file = peer->ca_file});
}

static void http2_carries_everything_on_one_connection(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    nginx peer = nginx_start(t->s, "level", NULL);
    open_secure(t, &peer);
    expect_level(t, &files, level_load(t, &files, NULL));
    nginx_traffic traffic = nginx_stop(&peer);
    assert_int_equal(traffic.requests, FILES + 1);
    skip_on_windows_for_lack_of("HTTP/2 in this libcurl");
    assert_int_equal(traffic.http2_requests, FILES + 1);
    assert_int_equal(traffic.connections, 1);
}

static void http1_reuses_its_connections(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    nginx peer = nginx_start(t->s, "level", "gzip on; gzip_types *;");
    site_open(t, peer.http_url, NULL);
    expect_level(t, &files, level_load(t, &files, NULL));
    nginx_traffic traffic = nginx_stop(&peer);
    assert_int_equal(traffic.requests, FILES + 1);
    assert_in_range(traffic.connections, 1, 6);
}

static void a_server_may_end_connections_between_requests(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    nginx peer = nginx_start(t->s, "level", "keepalive_requests 50;");
    open_secure(t, &peer);
    expect_level(t, &files, level_load(t, &files, NULL));
    assert_true(nginx_stop(&peer).connections > 1);
}

static void an_unknown_certificate_is_refused(void **state) {
    site *t = *state;
    site_put_text(t, "a.bin", "a");
    nginx peer = nginx_start(t->s, "www", NULL);
    site_open(t, peer.https_url, NULL);
    const char *message = expect_failure(t, site_load(t, "a.bin"), HAUL_OK);
    assert_contains(message, "certificate");
    assert_contains(message, "ca_file");

    site_open(t, peer.https_url, &(haul_options){.http.ca_file = scratch_write_text(t->s, "empty.pem", "")});
    assert_contains(expect_read_failure(t, "a.bin", HAUL_OK), "ca_file");
    assert_int_equal(nginx_stop(&peer).requests, 0);
}

static void a_redirect_never_drops_tls(void **state) {
    site *t = *state;
    blob bytes = site_put_text(t, "b.bin", "b");
    nginx peer =
        nginx_start(t->s, "www", scratch_format(t->s, "location = /a.bin { return 302 %s; }", site_url(t, "b.bin")));
    open_secure(t, &peer);
    assert_contains(expect_read_failure(t, "a.bin", HAUL_OK), "redirect");
    assert_int_equal(server_count(t->web).opened, 0);

    /* The other way is fine. */
    server_script(t->web, "c.bin",
                  {.status = 301, .header = scratch_format(t->s, "Location: %s/b.bin", peer.https_url)});
    site_open(t, NULL, &(haul_options){.http.ca_file = peer.ca_file});
    expect_read(t, "c.bin", bytes);
}

static void a_server_that_is_down_is_an_error(void **state) {
    site *t = *state;
    nginx peer = nginx_start(t->s, "www", NULL);
    nginx_stop(&peer); /* its port stays reserved, and refuses connections */
    site_open(t, peer.http_url, NULL);
    assert_contains(expect_failure(t, site_load(t, "a.bin"), HAUL_ERROR_NETWORK), peer.http_url);
}

static void uploads_arrive(void **state) {
    site *t = *state;
    nginx peer = nginx_start(t->s, "www", NULL);
    if (!peer.accepts_put)
        skip();
    blob bytes = scratch_random(t->s, 1, 300000);
    site_open(t, peer.https_url,
              &(haul_options){.allow = ARGV(peer.http_url, peer.https_url), .http.ca_file = peer.ca_file});
    for (const char *const *origin = ARGV(peer.http_url, peer.https_url); *origin; origin++) {
        const char *url = scratch_format(t->s, "%s/saves/a b+%%23.bin", *origin);
        haul_info info;
        assert_true(haul_write(t->store, url, bytes.data, bytes.size, NULL));
        blob stored = scratch_read(t->s, "www/saves/a b+#.bin");
        assert_int_equal(stored.size, bytes.size);
        assert_memory_equal(stored.data, bytes.data, bytes.size);
        assert_true(haul_stat(t->store, url, &info, NULL));
        assert_int_equal(info.size, bytes.size);
        assert_true(haul_remove(t->store, url, NULL));
        assert_false(scratch_exists(t->s, "www/saves/a b+#.bin"));
    }
}

static size_t publish_in_several_bundles(site *t) {
    size_t bundles = level_pack(t, "www", &(haul_pack_options){.bundle_size = FILES * SIZE / 8}).bundles;
    assert_in_range(bundles, 8, FILES / 4);
    return bundles;
}

static void a_release_takes_one_request_for_each_bundle(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    size_t bundles = publish_in_several_bundles(t);
    nginx peer = nginx_start(t->s, "www", NULL);
    for (const char *const *origin = ARGV(peer.http_url, peer.https_url); *origin; origin++) {
        site_open(t, *origin, &(haul_options){.http.ca_file = peer.ca_file});
        haul_listing listing;
        assert_true(haul_list(t->store, "", &listing, NULL));
        assert_int_equal(listing.count, FILES);
        haul_group group =
            haul_group_load(t->store, listing.locators, listing.count, &(haul_load_options){.type = &haul_type_bytes});
        haul_listing_release(&listing);
        expect_level(t, &files, group);
    }
    nginx_traffic traffic = nginx_stop(&peer);
    assert_int_equal(traffic.http2_requests, ON_WINDOWS ? 0 : bundles + 2);
    assert_int_equal(traffic.requests, 2 * (bundles + 2));
}

static void one_file_fetches_one_bundle(void **state) {
    site *t = *state;
    level files = level_make(t, FILES, SIZE);
    publish_in_several_bundles(t);
    nginx peer = nginx_start(t->s, "www", NULL);
    site_open(t, peer.http_url, NULL);
    expect_bytes(t, site_load(t, files.names[FILES / 2]), files.bytes[FILES / 2]);
    site_idle(t);
    assert_int_equal(nginx_stop(&peer).requests, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(http2_carries_everything_on_one_connection),
        site_test(http1_reuses_its_connections),
        site_test(a_server_may_end_connections_between_requests),
        site_test(an_unknown_certificate_is_refused),
        site_test(a_redirect_never_drops_tls),
        site_test(a_server_that_is_down_is_an_error),
        site_test(uploads_arrive),
        site_test(a_release_takes_one_request_for_each_bundle),
        site_test(one_file_fetches_one_bundle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
