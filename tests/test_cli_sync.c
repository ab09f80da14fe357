/* haul sync, --cache and --mount, against nginx and against kills. */
#include "test_cli.h"

#include "support/nginx.h"
#include "support/probe.h"
#include "support/server.h"

#include <signal.h>
#include <stdio.h>

enum { FILES = 12, SIZE = 40000, KILLS = 100 };

/* Publishes a release in which every file depends on `version`, and returns what `cat` gives for them all. */
static blob publish(scratch *s, uint64_t version) {
    blob all = scratch_random(s, version, (size_t)FILES * SIZE);
    for (size_t i = 0; i < FILES; i++)
        scratch_write(s, scratch_format(s, "game/%c", (int)('a' + i)), all.data + i * SIZE, SIZE);
    scratch_write_text(s, "game/haul.json", "{\"tags\":{\"first\":[\"a\"]}}");
    HAUL(s, 0, "pack", "game", "-o", "www", "--bundle-size", "100K", "--store", "--threads", "1");
    return all;
}

#define EVERY_FILE "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"

static bool equals(blob a, blob b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static void sync_says_its_cost_and_then_serves_offline(void **state) {
    scratch *s = *state;
    blob all = publish(s, 1);
    nginx peer = nginx_start(s, "www", NULL);
    const char *urls[] = {peer.http_url, peer.https_url};
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
#define FROM "--from", urls[i], "--cache", "cache", "--ca-file", peer.ca_file
        assert_string_equal(HAUL(s, 0, "sync", FROM, "--tag", "first", "--dry-run").out.data, "40000\n");
        process_result synced = HAUL(s, 0, "sync", FROM, "--tag", "first", "--json");
        assert_string_equal(synced.out.data,
                            "{\"state\":\"offered\",\"bytes\":40000}\n{\"state\":\"done\",\"bytes\":40000}\n");
        assert_contains(HAUL(s, 0, "sync", FROM).err.data, "to download");
        assert_string_equal(HAUL(s, 0, "sync", FROM, "--dry-run").out.data, "0\n");
        assert_contains(HAUL(s, 1, "sync", FROM, "--tag", "frist").err.data, "did you mean \"first\"");
    }
    nginx_stop(&peer);
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        process_result offline = HAUL(s, 0, "cat", FROM, "--retries", "0", EVERY_FILE);
        assert_true(equals(offline.out, all));
        assert_contains(offline.err.data, "offline");
        HAUL(s, 1, "sync", FROM, "--retries", "0");
    }
    HAUL(s, 2, "sync", "--from", urls[0]);
}

static void a_full_disk_fails_a_sync_but_no_load(void **state) {
    scratch *s = *state;
    blob all = publish(s, 1);
    const char *url = server_url(server_start(s, "www"));
    /* Files are limited to 10 KiB or 20 KiB, as the shell counts. */
    const char *script = "trap '' XFSZ; ulimit -f 20; \"$0\" \"$@\"";
    process_result refused =
        expect_exit(s, 1, ARGV("sh", "-c", script, haul_command(), "sync", "--from", url, "--cache", "cache"), NULL);
    assert_contains(refused.err.data, "cache");
    const char *piped = "(trap '' XFSZ; ulimit -f 20; \"$0\" \"$@\") | cat";
    assert_true(equals(
        expect_exit(s, 0, ARGV("sh", "-c", piped, haul_command(), "cat", "--from", url, "--cache", "cache", EVERY_FILE),
                    NULL)
            .out,
        all));
    HAUL(s, 0, "sync", "--from", url, "--cache", "cache");
}

static void after_any_kill_the_cache_serves_one_whole_release(void **state) {
    scratch *s = *state;
    server *web = server_start(s, "www");
    const char *const *sync =
        ARGV(haul_command(), "sync", "--from", server_url(web), "--cache", "cache", "--cache-size", "1M");
    blob served = publish(s, 0), newest = served;
    uint64_t seed = 1, started = clock_ms();
    process_must(s, sync, NULL);
    /* Only to spread the kills over the whole of a sync. */
    size_t span_ms = 2 + (size_t)(clock_ms() - started), kills = 0, switches = 0;
    for (uint64_t version = 1; kills < KILLS || !switches; version++) {
        if (equals(served, newest))
            newest = publish(s, version);
        process *child = process_start(s, sync, NULL);
        for (uint64_t until = clock_ms() + random_below(&seed, span_ms + (switches ? 0 : kills)); clock_ms() < until;)
            doze();
        bool was_killed = process_stop(child, SIGKILL).status != 0;
        kills += was_killed;
        span_ms -= was_killed ? 0 : span_ms / 8;
        server_set_down(web, true);
        blob now = HAUL(s, 0, "cat", "--from", server_url(web), "--cache", "cache", "--retries", "0", EVERY_FILE).out;
        server_set_down(web, false);
        assert_true(equals(now, newest) || (was_killed && equals(now, served)));
        switches += equals(now, newest);
        served = now;
    }
}

static void several_processes_sync_into_one_cache(void **state) {
    scratch *s = *state;
    blob all = publish(s, 1);
    server *web = server_start(s, "www");
    server_script(web, "*.tar", {.trickle = 20000, .trickle_ms = 1, .forever = true});
    process *children[4];
    for (size_t i = 0; i < COUNT_OF(children); i++)
        children[i] = process_start(
            s,
            i % 2 ? ARGV(haul_command(), "sync", "--from", server_url(web), "--cache", "cache", "--cache-size", "1")
                  : ARGV(haul_command(), "load", "--all", "--from", server_url(web), "--cache", "cache", "--cache-size",
                         "1"),
            NULL);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        check_exit(process_wait(children[i]), 0);
    server_set_down(web, true);
    assert_true(equals(
        HAUL(s, 0, "cat", "--from", server_url(web), "--cache", "cache", "--retries", "0", EVERY_FILE).out, all));
}

static void mounts_stack_in_order(void **state) {
    scratch *s = *state;
    write_game(s);
    scratch_write_text(s, "one/title.txt", "one\n");
    scratch_write_text(s, "a=b/title.txt", "two\n");
    process_must(s, ARGV("bsdtar", "-a", "-cf", "one.zip", "-C", "one", "."), NULL);
    assert_string_equal(
        HAUL(s, 0, "cat", "--from", "game", "--mount", "one.zip", "--mount", "a=b", "title.txt").out.data, "two\n");
    assert_string_equal(
        HAUL(s, 0, "cat", "--from", "game", "--mount", "a=b", "--mount", "one.zip", "title.txt").out.data, "one\n");
    assert_string_equal(HAUL(s, 0, "ls", "--from", "game", "--mount", "mods/1=one.zip").out.data,
                        "level/filler.bin\nmods/1/title.txt\nshared.bin\ntitle.txt\n");
    assert_contains(HAUL(s, 1, "ls", "--from", "game", "--mount", "absent.zip").err.data, "absent.zip");
    blob zip = scratch_read(s, "one.zip");
    process_options piped = {.input = zip.data, .input_size = zip.size};
    assert_string_equal(HAUL_WITH(s, &piped, 0, "cat", "--from", "game", "--mount", "stdio://in", "title.txt").out.data,
                        "one\n");
}

static void cat_streams_what_is_too_large_to_hold(void **state) {
    scratch *s = *state;
    blob film = scratch_random(s, 1, 34000000);
    scratch_write(s, "www/film", film.data, film.size);
    process_must(s, ARGV("tar", "-cf", "www/film.tar", "-C", "www", "film"), NULL);
    for (const char *const *source = ARGV("www", "www/film.tar", server_url(server_start(s, "www"))); *source; source++)
        assert_true(equals(HAUL(s, 0, "cat", "--from", *source, "film").out, film));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(sync_says_its_cost_and_then_serves_offline),
        scratch_test(a_full_disk_fails_a_sync_but_no_load),
        scratch_test(after_any_kill_the_cache_serves_one_whole_release),
        scratch_test(several_processes_sync_into_one_cache),
        scratch_test(mounts_stack_in_order),
        scratch_test(cat_streams_what_is_too_large_to_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
