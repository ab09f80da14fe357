/* Servers and archives that must not keep a download going for ever. */
#include "support/level.h"
#include "support/process.h"

#include <string.h>

enum { FILES = 110, SIZE = 100000, REPLIES = 60 };

static const char *publish_zip(site *t) {
    process_must(t->s,
                 ARGV("bsdtar", "--options", "zip:compression=store", "-a", "-cf", "www/level.zip", "-C", "level", "."),
                 NULL);
    return site_url(t, "level.zip");
}

/* Every request after these gets a 404, so that a loop ends the test. */
static void answer_with(site *t, const reply *replies) {
    server_clear_scripts(t->web);
    server_script(t->web, "level.*", {.status = 404, .forever = true});
    server_add_script(t->web, "level.*", replies, REPLIES);
}

static void expect_some(site *t, const char *source, const level *files) {
    size_t before = server_count(t->web).requests;
    site_open(t, source, NULL);
    for (size_t i = 20; i < FILES; i += 40)
        expect_bytes(t, site_load(t, files->names[i]), files->bytes[i]);
    assert_in_range(server_count(t->web).requests - before, 1, 12);
}

/* As from several machines behind one name, each with tags of its own. */
static void a_version_may_differ_in_every_answer(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    level_pack(t, "www/level.tar", NULL);
    reply replies[REPLIES];
    for (size_t i = 0; i < REPLIES; i++)
        replies[i] = (reply){.tag = scratch_format(t->s, "\"%zu\"", i)};
    for (const char *const *source = ARGV(publish_zip(t), site_url(t, "level.tar")); *source; source++) {
        answer_with(t, replies);
        expect_some(t, *source, &files);
    }
}

static void a_range_may_not_give_the_size(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    level_tar(t, &files, "level.tar", 0, FILES);
    reply replies[REPLIES];
    for (size_t i = 0; i < REPLIES; i++)
        replies[i] = (reply){.hides_size = true, .tag = "\"1\""};
    for (const char *const *source = ARGV(publish_zip(t), site_url(t, "level.tar")); *source; source++) {
        answer_with(t, replies);
        expect_some(t, *source, &files);
    }
}

static void a_server_may_refuse_every_range_but_the_first(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    reply replies[REPLIES];
    for (size_t i = 0; i < REPLIES; i++)
        replies[i] = (reply){.status = i % 2 ? 416 : 0, .tag = "\"1\""};
    const char *source = publish_zip(t);
    answer_with(t, replies);
    expect_some(t, source, &files);
}

/* The later answers show that there are no ranges while the first, which is to serve them all, has yet to come. */
static void one_whole_answer_serves_all_who_asked_for_ranges(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    level_pack(t, "www", &(haul_pack_options){.store = true, .bundle_size = 2 * (uint64_t)FILES * SIZE});
    server_script(t->web, ANY_BUNDLE, {.ignore_range = true, .silent = true}, {.ignore_range = true, .forever = true});
    site_open(t, NULL, NULL);
    haul_asset assets[4] = {site_load(t, files.names[10])};
    run_until(t, server_count(t->web).holding == 1);
    for (size_t i = 1; i < COUNT_OF(assets); i++)
        assets[i] = site_load(t, files.names[10 + 20 * i]);
    run_until(t, server_requests(t->web, ANY_BUNDLE) > 1);
    site_idle(t);
    server_release(t->web);
    for (size_t i = 0; i < COUNT_OF(assets); i++)
        expect_bytes(t, assets[i], files.bytes[10 + 20 * i]);
}

static void a_url_is_asked_again_whether_it_is_an_archive(void **state) {
    site *t = *state;
    level files = level_make(t, 1, 1000);
    level_tar(t, &files, "7", 0, 1);
    server_script(t->web, "7", {.status = 503});
    site_open(t, site_url(t, "7"), &(haul_options){.retries = -1});
    expect_read_failure(t, files.names[0], HAUL_OK);
    expect_read(t, files.names[0], files.bytes[0]);
}

static void an_archive_that_expands_hugely_does_not_fill_the_disk(void **state) {
    site *t = *state;
    enum { ZEROS = 64000000 };
    scratch_write_text(t->s, "level/last", "last");
    process_must(t->s, ARGV("truncate", "-s", scratch_format(t->s, "%d", ZEROS), "level/zeros"), NULL);
    process_must(t->s, ARGV("tar", "--zstd", "-cf", "www/level.tar.zst", "-C", "level", "zeros", "last"), NULL);
    site_open(t, site_url(t, "level.tar.zst"), &(haul_options){.bundle_memory = 4000000, .max_size = 8000000});
    assert_contains(expect_read_failure(t, "last", HAUL_ERROR_LIMIT), "max_size");
    site_open(t, site_url(t, "level.tar.zst"), &(haul_options){.bundle_memory = 4000000});
    expect_read(t, "last", (blob){"last", 4});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(a_version_may_differ_in_every_answer),
        site_test(a_range_may_not_give_the_size),
        site_test(a_server_may_refuse_every_range_but_the_first),
        site_test(one_whole_answer_serves_all_who_asked_for_ranges),
        site_test(a_url_is_asked_again_whether_it_is_an_archive),
        site_test(an_archive_that_expands_hugely_does_not_fill_the_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
