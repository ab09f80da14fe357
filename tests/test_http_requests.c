/* What haul sends: names, queries, headers, methods, and where it lets itself be redirected. */
#include "support/process.h"
#include "support/site.h"

#include <string.h>

static const char *last_target(site *t) {
    return server_request(t->web, "*", server_count(t->web).requests - 1).target;
}

static reply redirect_to(site *t, const char *url) {
    return (reply){.status = 302, .header = scratch_format(t->s, "Location: %s", url), .forever = true};
}

static void awkward_names_arrive(void **state) {
    site *t = *state;
    static const struct {
        const char *file, *locator, *target;
    } names[] = {
        {"c#/F#.ogg", "F%23.ogg", "/c%23/F%23.ogg"},
        {"c#/a b.png", "a b.png", "/c%23/a%20b.png"},
        {"c#/a b.png", "a%20b.png", "/c%23/a%20b.png"},
        {"c#/a%20b.png", "a%2520b.png", "/c%23/a%2520b.png"},
        {"c#/a+b.png", "a+b.png", "/c%23/a%2Bb.png"},
        {"c#/5%.bin", "5%.bin", "/c%23/5%25.bin"},
        {"c#/é?.txt", "é%3F.txt", "/c%23/%C3%A9%3F.txt"},
        {"c#/x/y.bin", "x%2Fy.bin", "/c%23/x%2Fy.bin"},
        {"c#/x%2Fy.bin", "x%252Fy.bin", "/c%23/x%252Fy.bin"},
        {"c#/line\r\nbreak", "line%0D%0Abreak", "/c%23/line%0D%0Abreak"},
        {"c#/m.glb", "m.glb?sig=a.b/c%2F+//&x", "/c%23/m.glb?sig=a.b/c%2F+//&x"},
        {"c#/get/7", "/get/7", "/c%23/get/7"},
    };
    site_open(t, site_url(t, "c%23"), NULL);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!host_allows_name(names[i].file))
            continue;
        blob bytes = site_put_text(t, names[i].file, names[i].file);
        expect_read(t, names[i].locator, bytes);
        assert_string_equal(last_target(t), names[i].target);
        expect_bytes(t, site_load(t, names[i].locator), bytes);
        assert_string_equal(last_target(t), names[i].target);
    }
}

static void spellings_share_one_request(void **state) {
    site *t = *state;
    blob bytes = site_put_text(t, "d/a", "one");
    site_open(t, NULL, NULL);
    haul_asset first = site_load(t, "d/a");
    for (const char *const *name = ARGV("/d/a", "./d//a", "d/x/../a", "d\\a", "%64/a", site_url(t, "d/a")); *name;
         name++) {
        haul_asset same = site_load(t, *name);
        assert_memory_equal(&same, &first, sizeof first);
    }
    expect_bytes(t, first, bytes);
    assert_int_equal(server_requests(t->web, "d/*"), 1);
}

static void instructors_make_different_assets(void **state) {
    site *t = *state;
    blob bytes = site_put_text(t, "t.png", "pixels");
    site_open(t, NULL, NULL);
    haul_asset linear = site_load(t, "t.png?srgb=0");
    expect_bytes(t, linear, bytes);
    assert_string_equal(last_target(t), "/t.png?srgb=0");
    haul_asset srgb = site_load(t, "t.png?srgb=1");
    expect_bytes(t, srgb, bytes);
    assert_string_equal(last_target(t), "/t.png?srgb=1");
    assert_int_not_equal(linear.slot, srgb.slot);
}

static void a_token_goes_with_each_request_and_nowhere_else(void **state) {
    site *t = *state;
    blob loose = site_put_text(t, "game/a.bin", "loose");
    scratch_write_text(t->s, "in/b.bin", "bundled");
    process_must(t->s, ARGV("tar", "-cf", "www/game/one.tar", "-C", "in", "b.bin"), NULL);
    site_put_text(t, "game/haul.json",
                  "{\"bundles\": [{\"file\": \"one.tar\", \"assets\": [\"b.bin\"]},"
                  "{\"file\": \"gone.tar\", \"assets\": [\"c.bin\"]}]}");
    site_open(t, site_url(t, "game?token=s3cret%2F+"), NULL);

    haul_asset asset = site_load(t, "a.bin?x=1");
    expect_bytes(t, asset, loose);
    assert_string_equal(last_target(t), "/game/a.bin?token=s3cret%2F+&x=1");
    assert_lacks(haul_locator_of(t->store, asset), "s3cret");
    asset = site_load(t, "b.bin");
    expect_bytes(t, asset, scratch_read(t->s, "in/b.bin"));
    assert_lacks(haul_origin_of(t->store, asset).bundle, "s3cret");

    assert_lacks(expect_failure(t, site_load(t, "c.bin?sig=s3cret"), HAUL_OK), "s3cret");
    server_script(t->web, "game/d.bin", {.at = 1, .end = BODY_RESET, .body = loose, .forever = true});
    assert_lacks(expect_read_failure(t, "d.bin", HAUL_OK), "s3cret");
    site_frame(t);
    assert_contains(t->warnings, "gone.tar");
    assert_lacks(t->warnings, "s3cret");
    for (size_t i = 0; i < server_count(t->web).requests; i++)
        assert_contains(server_request(t->web, "*", i).target, "?token=s3cret%2F+");
}

static void a_password_stays_out_of_messages(void **state) {
    site *t = *state;
    site_open(t, scratch_format(t->s, "http://me:s3cret@%s", server_url(t->web) + strlen("http://")), NULL);
    haul_asset asset = site_load(t, "a.bin");
    assert_lacks(expect_failure(t, asset, HAUL_ERROR_NOT_FOUND), "s3cret");
    assert_contains(server_request(t->web, "a.bin", 0).headers, "Authorization: Basic bWU6czNjcmV0\r\n");
}

static void nothing_leads_out_of_the_source(void **state) {
    site *t = *state;
    server *other = server_start(t->s, "www");
    blob bytes = site_put_text(t, "game2/a.bin", "outside");
    const char *elsewhere = scratch_format(t->s, "%s/game2/a.bin", server_url(other));
    site_open(t, site_url(t, "game"), NULL);
    for (const char *const *name = ARGV("../game2/a.bin", "%2E%2E/game2/a.bin", site_url(t, "game2/a.bin"),
                                        site_url(t, "game/../game2/a.bin"), elsewhere);
         *name; name++)
        expect_read_failure(t, *name, HAUL_ERROR_NOT_ALLOWED);
    /* Many servers decode %2F before they resolve "..". */
    expect_read_failure(t, "..%2Fgame2%2Fa.bin", HAUL_OK);
    assert_int_equal(server_requests(t->web, "*a.bin") + server_count(other).opened, 0);

    site_open(t, site_url(t, "game?token=t"), &(haul_options){.allow = ARGV(server_url(other))});
    expect_read(t, elsewhere, bytes);
    assert_string_equal(server_request(other, "game2/a.bin", 0).target, "/game2/a.bin");
}

static void custom_headers_are_sent(void **state) {
    site *t = *state;
    blob bytes = site_put_text(t, "a.bin", "a");
    site_open(t, NULL, &(haul_options){.http.headers = ARGV("Authorization: Bearer abc", "X-Build: 7")});
    expect_read(t, "a.bin", bytes);
    for (size_t i = 0; i < 2; i++) {
        assert_contains(server_request(t->web, "*", i).headers, "Authorization: Bearer abc\r\n");
        assert_contains(server_request(t->web, "*", i).headers, "X-Build: 7\r\n");
    }
}

static void a_header_is_one_line(void **state) {
    site *t = *state;
    haul_error error;
    haul_options options = {.threads = t->threads, .http.headers = ARGV("X-A: s3cret\r\nX-B: 2")};
    t->store = haul_open(server_url(t->web), &options, &error);
    assert_null(t->store);
    assert_int_equal(error.code, HAUL_ERROR_ARGUMENT);
    assert_lacks(error.message, "s3cret");
}

static void redirects_carry_headers_only_to_the_same_origin(void **state) {
    site *t = *state;
    server *other = server_start(t->s, "www");
    blob bytes = site_put_text(t, "new/a.bin", "moved");
    server_script(t->web, "old/near.bin", redirect_to(t, "../new/a.bin?sig=a%2Fb"));
    server_script(t->web, "far.bin", redirect_to(t, scratch_format(t->s, "%s/new/a.bin", server_url(other))));
    site_open(t, site_url(t, "?token=s3cret"),
              &(haul_options){.http.headers = ARGV("Authorization: Bearer s3cret", "X-Key: s3cret")});

    expect_bytes(t, site_load(t, "old/near.bin"), bytes);
    assert_string_equal(last_target(t), "/new/a.bin?sig=a%2Fb");
    assert_contains(server_request(t->web, "new/a.bin", 0).headers, "X-Key: s3cret\r\n");

    expect_bytes(t, site_load(t, "far.bin"), bytes);
    assert_lacks(server_request(other, "*", 0).headers, "s3cret");
    assert_lacks(server_request(other, "*", 0).target, "s3cret");
}

static void redirects_stay_on_http(void **state) {
    site *t = *state;
    server *other = server_start(t->s, "www");
    const char *path = scratch_write_text(t->s, "private.bin", "private");
    server_script(t->web, "file.bin", redirect_to(t, scratch_locator(t->s, path)));
    server_script(t->web, "ftp.bin",
                  redirect_to(t, scratch_format(t->s, "ftp%s/a", server_url(other) + strlen("http"))));
    site_open(t, NULL, NULL);
    assert_contains(expect_read_failure(t, "file.bin", HAUL_OK), "redirect");
    assert_contains(expect_read_failure(t, "ftp.bin", HAUL_OK), "redirect");
    assert_int_equal(server_count(other).opened, 0);
}

static void a_redirect_loop_ends(void **state) {
    site *t = *state;
    server_script(t->web, "a.bin", redirect_to(t, "/a.bin?sig=s3cret"));
    server_script(t->web, "nowhere.bin", {.status = 302, .forever = true});
    site_open(t, NULL, NULL);
    const char *message = expect_failure(t, site_load(t, "a.bin"), HAUL_OK);
    assert_contains(message, "redirect");
    assert_lacks(message, "s3cret");
    assert_in_range(server_requests(t->web, "a.bin"), 2, 32);
    expect_read_failure(t, "nowhere.bin", HAUL_OK);
}

static void connections_are_bounded_and_reused(void **state) {
    site *t = *state;
    enum { FILES = 30, CONNECTIONS = 3 };
    haul_asset assets[FILES];
    blob bytes = scratch_random(t->s, 1, 1000);
    server_script(t->web, "*.bin", {.body = bytes, .hold = true, .forever = true});
    site_open(t, NULL, &(haul_options){.http.max_connections = CONNECTIONS});
    for (size_t i = 0; i < FILES; i++)
        assets[i] = site_load(t, scratch_format(t->s, "%zu.bin", i));
    run_until(t, server_count(t->web).holding >= CONNECTIONS);
    site_idle(t);
    server_release(t->web);
    for (size_t i = 0; i < FILES; i++)
        expect_bytes(t, assets[i], bytes);
    assert_int_equal(server_count(t->web).opened, CONNECTIONS);
}

static void an_urgent_load_passes_the_queue(void **state) {
    site *t = *state;
    enum { QUEUED = 20 };
    blob bytes = scratch_random(t->s, 1, 1000);
    server_script(t->web, "*.bin", {.body = bytes, .hold = true, .forever = true});
    site_open(t, NULL, &(haul_options){.http.max_connections = 1});
    for (size_t i = 0; i < QUEUED; i++)
        site_load(t, scratch_format(t->s, "%zu.bin", i));
    haul_asset raised = site_load(t, "raised.bin");
    run_until(t, server_count(t->web).holding == 1);
    /* These two keep the urgent places busy. */
    server_script(t->web, "*.slow", {.body = bytes, .trickle = 1, .trickle_ms = 1000, .forever = true});
    haul_load(t->store, "a.slow", &(haul_load_options){.priority = 1});
    haul_load(t->store, "b.slow", &(haul_load_options){.priority = 1});
    run_until(t, server_requests(t->web, "*.slow") == 2);
    site_idle(t);
    haul_load(t->store, "urgent.bin", &(haul_load_options){.priority = 9});
    haul_raise_priority(t->store, raised, 5);
    site_idle(t);
    server_release(t->web);
    expect_bytes(t, raised, bytes);
    assert_string_equal(server_request(t->web, "*.bin", 1).path, "urgent.bin");
    assert_string_equal(server_request(t->web, "*.bin", 2).path, "raised.bin");
}

static void write_stat_and_remove(void **state) {
    site *t = *state;
    blob bytes = scratch_random(t->s, 1, 2000000);
    const char *url = site_url(t, "save%231.bin");
    haul_error error;
    haul_info info;
    site_open(t, scratch_mkdir(t->s, "local"), &(haul_options){.allow = ARGV(server_url(t->web))});
    server_script(t->web, "save#1.bin", {.status = 503});
    assert_true(haul_write(t->store, url, bytes.data, bytes.size, &error));
    assert_string_equal(server_request(t->web, "save#1.bin", 1).method, "PUT");
    expect_read(t, url, bytes);

    assert_true(haul_stat(t->store, url, &info, &error));
    assert_string_equal(server_request(t->web, "save#1.bin", 3).method, "HEAD");
    assert_int_equal(info.size, bytes.size);
    assert_false(info.is_folder);

    assert_true(haul_write(t->store, url, NULL, 0, &error));
    assert_int_equal(scratch_read(t->s, "www/save#1.bin").size, 0);

    assert_true(haul_remove(t->store, url, &error));
    assert_false(scratch_exists(t->s, "www/save#1.bin"));
    assert_false(haul_stat(t->store, url, &info, &error));
    assert_int_equal(error.code, HAUL_ERROR_NOT_FOUND);
    assert_false(haul_remove(t->store, url, &error));
    assert_int_equal(error.code, HAUL_ERROR_NOT_FOUND);
}

static void a_write_that_did_not_happen_fails(void **state) {
    site *t = *state;
    haul_error error;
    site_open(t, NULL, NULL);
    assert_false(haul_write(t->store, "a.bin", "x", 1, &error));
    assert_int_equal(error.code, HAUL_ERROR_NOT_ALLOWED);
    assert_int_equal(server_requests(t->web, "a.bin"), 0);

    site_open(t, NULL, &(haul_options){.allow = ARGV(server_url(t->web))});
    site_put_text(t, "login", "please sign in");
    server_script(t->web, "a.bin", {.status = 403}, {.status = 303, .header = "Location: /login"});
    assert_false(haul_write(t->store, site_url(t, "a.bin"), "x", 1, &error));
    assert_int_equal(error.code, HAUL_ERROR_DENIED);
    assert_false(haul_write(t->store, site_url(t, "a.bin"), "x", 1, &error));
    assert_string_equal(scratch_read(t->s, "www/login").data, "please sign in");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(awkward_names_arrive),
        site_test(spellings_share_one_request),
        site_test(instructors_make_different_assets),
        site_test(a_token_goes_with_each_request_and_nowhere_else),
        site_test(a_password_stays_out_of_messages),
        site_test(nothing_leads_out_of_the_source),
        site_test(custom_headers_are_sent),
        site_test(a_header_is_one_line),
        site_test(redirects_carry_headers_only_to_the_same_origin),
        site_test(redirects_stay_on_http),
        site_test(a_redirect_loop_ends),
        site_test(connections_are_bounded_and_reused),
        site_test(an_urgent_load_passes_the_queue),
        site_test(write_stat_and_remove),
        site_test(a_write_that_did_not_happen_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
