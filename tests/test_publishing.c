/* The manual's nginx configuration does what the manual says. */
#include "test_cli.h"

#include "support/nginx.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Returns the headers and the body. `header` is one to send. */
static const char *ask(scratch *s, const nginx *peer, const char *method, const char *name, const char *header) {
    const char *request = scratch_format(s, "%s /%s HTTP/1.0\r\n%s\r\n\r\n", method, name, header);
    return process_must(s, ARGV("openssl", "s_client", "-quiet", "-connect", peer->https_url + strlen("https://")),
                        &(process_options){.input = request, .input_size = strlen(request)})
        .out.data;
}

static void a_release_gets_its_cache_and_cors_headers(void **state) {
    scratch *s = *state;
    write_game(s);
    HAUL(s, 0, "pack", "game", "-o", "www/dist", "--loose");
    nginx peer = nginx_start(s, "www", NULL);
    char *names = process_must(s, ARGV("find", "www/dist", "-type", "f", "-printf", "dist/%P\n"), NULL).out.data;
    assert_contains(names, "loose/");
    for (char *name; *(name = strsep(&names, "\n"));) {
        const char *answer = ask(s, &peer, "GET", name, "Range: bytes=1-2");
        assert_contains(answer, "Content-Range: bytes 1-2/");
        assert_contains(answer, strstr(name, "haul.json") ? "Cache-Control: no-cache" : "immutable");
        assert_contains(answer, "Access-Control-Expose-Headers: Accept-Ranges, Content-Range, ETag");
    }
    const char *missing = ask(s, &peer, "GET", "dist/a-0123456789abcdef0123456789abcdef.tar", "Accept: */*");
    assert_contains(missing, "Access-Control-Allow-Origin");
    assert_lacks(missing, "immutable");
    scratch_write_text(s, "www/.dist.haul-work/private", "private");
    assert_contains(ask(s, &peer, "GET", ".dist.haul-work/private", "Accept: */*"), " 404 ");
    const char *preflight = ask(s, &peer, "OPTIONS", "dist/haul.json", "Origin: https://game.example.com");
    assert_contains(preflight, " 204 ");
    assert_contains(preflight, "If-Range, Range");
}

static void a_new_catalog_shows_whatever_its_date(void **state) {
    scratch *s = *state;
    const char *path = scratch_write_text(s, "www/haul.json", "{ }");
    require(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0) == 0);
    nginx peer = nginx_start(s, "www", NULL);
    const char *answer = ask(s, &peer, "GET", "haul.json", "If-Modified-Since: Thu, 01 Jan 1970 00:00:01 GMT");
    assert_contains(answer, "{ }");
    assert_lacks(answer, "ETag:");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_release_gets_its_cache_and_cors_headers),
        scratch_test(a_new_catalog_shows_whatever_its_date),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
