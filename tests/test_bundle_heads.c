/* A release's bundles start with an index of their own, which its readers do not need. */
#include "support/level.h"

enum { MANY = 400, FEW = 10, SIZE = 300, INDEX_ROW = 64 };

static const char *headers_of_one_request(site *t, const level *files, const haul_options *options) {
    size_t before = server_requests(t->web, ANY_BUNDLE);
    site_open(t, NULL, options);
    expect_level(t, files, level_load(t, files, NULL));
    assert_int_equal(server_requests(t->web, ANY_BUNDLE), before + 1);
    return server_request(t->web, ANY_BUNDLE, before).headers;
}

static void a_long_head_is_not_downloaded(void **state) {
    site *t = *state;
    level files = level_make_noise(t, MANY, SIZE);
    blob bundle = level_publish(t, &files, RELEASE);
    haul_info info;
    require(haul_stat(site_open(t, NULL, NULL), files.names[0], &info, NULL));
    size_t opening = server_count(t->web).body_bytes;
    assert_contains(headers_of_one_request(t, &files, NULL), "Range: bytes=");
    assert_true(server_count(t->web).body_bytes - 2 * opening <= bundle.size - (size_t)MANY * INDEX_ROW);
}

static void the_cache_still_gets_every_file(void **state) {
    site *t = *state;
    level files = level_make(t, MANY, SIZE);
    level_publish(t, &files, RELEASE);
    for (int ignores_range = 0; ignores_range < 2; ignores_range++) {
        const haul_options cached = {.cache_dir = scratch_path(t->s, "cache%d", ignores_range)};
        server_set_down(t->web, false);
        server_script(t->web, ANY_BUNDLE, {.ignore_range = ignores_range});
        headers_of_one_request(t, &files, &cached);
        server_set_down(t->web, true);
        site_open(t, NULL, &cached);
        expect_level(t, &files, level_load(t, &files, NULL));
    }
}

static void a_short_head_comes_along(void **state) {
    site *t = *state;
    level files = level_make(t, FEW, SIZE);
    level_publish(t, &files, RELEASE);
    assert_lacks(headers_of_one_request(t, &files, NULL), "Range");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(a_long_head_is_not_downloaded),
        site_test(the_cache_still_gets_every_file),
        site_test(a_short_head_comes_along),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
