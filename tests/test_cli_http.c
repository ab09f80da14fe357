/* The command against servers on loopback. */
#include "test_cli.h"

#include "support/nginx.h"
#include "support/server.h"

static void a_release_loads_in_one_request_for_each_bundle(void **state) {
    scratch *s = *state;
    enum { FILES = 120 };
    for (int i = 0; i < FILES; i++) {
        blob content = scratch_random(s, (uint64_t)i, 16000);
        scratch_write(s, scratch_format(s, "in/%d/%d", i % 3, i), content.data, content.size);
    }
    HAUL(s, 0, "pack", "in", "-o", "dist", "--bundle-size", "512K");
    size_t published = count_occurrences(process_must(s, ARGV("find", "dist", "-type", "f"), NULL).out.data, "\n");
    assert_in_range(published, 4, FILES / 4);

    nginx peer = nginx_start(s, "dist", NULL);
    blob out = HAUL(s, 0, "load", "--from", peer.http_url, "--all", "--raw").out;
    assert_int_equal(count_occurrences(out.data, "<- bundle"), FILES);
    /* The index is published in two forms, and one is fetched. */
    assert_int_equal(nginx_stop(&peer).requests, published - 1);
}

static void cat_and_ls_work_over_tls(void **state) {
    scratch *s = *state;
    write_game(s);
    HAUL(s, 0, "pack", "game", "-o", "www/dist");
    HAUL(s, 0, "pack", "game", "-o", "www/game.tar.zst");
    nginx peer = nginx_start(s, "www", NULL);
    for (const char *const *name = ARGV("dist", "game.tar.zst"); *name; name++) {
        const char *source = scratch_format(s, "%s/%s", peer.https_url, *name);
        assert_string_equal(
            HAUL(s, 0, "cat", "--from", source, "--ca-file", peer.ca_file, "title.txt", "shared.bin").out.data,
            "title\nshared");
        assert_string_equal(HAUL(s, 0, "ls", "--from", source, "--ca-file", peer.ca_file).out.data,
                            "level/filler.bin\nshared.bin\ntitle.txt\n");
        assert_contains(HAUL(s, 1, "cat", "--from", source, "title.txt").err.data, "certificate");
    }
}

static void cat_fetches_a_bundle_once(void **state) {
    scratch *s = *state;
    enum { FILES = 60 };
    const char *argv[FILES + 5] = {haul_command(), "cat", "--from"};
    for (int i = 0; i < FILES; i++) {
        argv[4 + i] = scratch_format(s, "%02d", i);
        blob content = scratch_random(s, (uint64_t)i, 30000);
        scratch_write(s, scratch_format(s, "in/%s", argv[4 + i]), content.data, content.size);
    }
    scratch_write_text(s, "in/haul.json", "{\"bundles\": [{\"name\": \"all\", \"assets\": [\"**\"]}]}");
    HAUL(s, 0, "pack", "in", "-o", "dist");
    server *web = server_start(s, "dist");
    argv[3] = server_url(web);
    assert_int_equal(expect_exit(s, 0, argv, NULL).out.size, FILES * 30000);
    assert_int_equal(server_requests(web, "*.tar.zst"), 1);
}

static void a_url_is_an_operand_and_gets_the_headers(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "www/F#.ogg", "sharp");
    server *web = server_start(s, "www");
    const char *url = scratch_format(s, "%s/F%%23.ogg?sig=a/b", server_url(web));
    assert_string_equal(HAUL(s, 0, "cat", url, "--header", "X-One: 1", "--header", "X-Two: 2").out.data, "sharp");
    request seen = server_request(web, "F#.ogg", 0);
    assert_string_equal(seen.target, "/F%23.ogg?sig=a/b");
    assert_contains(seen.headers, "X-One: 1\r\n");
    assert_contains(seen.headers, "X-Two: 2\r\n");

    assert_lacks(HAUL(s, 1, "cat", scratch_format(s, "%s/absent?sig=secret", server_url(web))).err.data, "secret");
}

static void put_sends_one_request(void **state) {
    scratch *s = *state;
    server *web = server_start(s, "www");
    process_options input = {.input = "saved", .input_size = 5};
    HAUL_WITH(s, &input, 0, "put", "--from", scratch_format(s, "%s?sig=1", server_url(web)), "--header", "X-One: 1",
              "slot");
    assert_int_equal(server_count(web).requests, 1);
    assert_string_equal(server_request(web, "slot", 0).target, "/slot?sig=1");
    assert_contains(server_request(web, "slot", 0).headers, "X-One: 1\r\n");
    assert_string_equal(scratch_read(s, "www/slot").data, "saved");

    server_script(web, "locked", {.status = 403});
    assert_contains(HAUL_WITH(s, &input, 1, "put", scratch_format(s, "%s/locked", server_url(web))).err.data, "403");
}

static void retries_and_timeout_take_effect(void **state) {
    scratch *s = *state;
    server *web = server_start(s, "www");
    server_script(web, "busy*", {.status = 503, .forever = true});
    HAUL(s, 1, "cat", "--from", server_url(web), "--retries", "0", "busy0");
    HAUL(s, 1, "cat", "--from", server_url(web), "--retries", "1", "busy1");
    assert_int_equal(server_requests(web, "busy0"), 1);
    assert_int_equal(server_requests(web, "busy1"), 2);

    server_script(web, "silent", {.silent = true});
    const char *url = scratch_format(s, "%s/silent", server_url(web));
    assert_contains(HAUL(s, 1, "load", "--json", "--retries", "0", "--timeout", "0.2", url).out.data,
                    "\"code\":\"timeout\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_release_loads_in_one_request_for_each_bundle),
        scratch_test(cat_and_ls_work_over_tls),
        scratch_test(cat_fetches_a_bundle_once),
        scratch_test(a_url_is_an_operand_and_gets_the_headers),
        scratch_test(put_sends_one_request),
        scratch_test(retries_and_timeout_take_effect),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
