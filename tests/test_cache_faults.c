/* Whatever happens to the cache costs a download, and never a wrong byte. */
#include "support/heap.h"
#include "support/level.h"
#include "support/pull.h"
#include "test_cli.h"

#include <poll.h>
#include <signal.h>

enum { SIZE = 100000, LARGE = 1500000, BLOCK = HAUL__RESPONSE_BLOCK };

static char *only_copy(site *t) {
    char *found = process_must(t->s, ARGV("find", "cache", "-name", "*.res"), NULL).out.data;
    assert_int_equal(count_occurrences(found, "\n"), 1);
    found[strlen(found) - 1] = 0;
    return found;
}

static void any_damaged_byte_costs_a_download(void **state) {
    site *t = *state;
    blob bytes = site_put(t, "a.bin", scratch_random(t->s, 1, SIZE));
    const char *url = site_url(t, "a.bin");
    open_beside(t, NULL);
    for (const char *const *tag = ARGV("\"1\"", "W/\"2\""); *tag; tag++) {
        server_script(t->web, "a.bin", {.tag = *tag, .forever = true});
        expect_read(t, url, bytes);
        const char *path = only_copy(t);
        blob file = scratch_read(t->s, path);
        for (size_t at = 0; at < file.size; at += at < 180 ? 3 : 9001) {
            size_t before = server_count(t->web).body_bytes;
            file.data[at] ^= 4;
            scratch_write(t->s, path, file.data, at % 2 ? file.size : at);
            file.data[at] ^= 4;
            expect_read(t, url, bytes);
            size_t moved = server_count(t->web).body_bytes - before;
            assert_in_range(moved, 1, at > 180 && at % 2 && **tag != 'W' ? BLOCK : SIZE);
            expect_read(t, url, bytes);
            assert_int_equal(server_count(t->web).body_bytes, before + moved);
        }
    }
    assert_string_equal(t->warnings, "");
}

static void a_damaged_copy_fails_offline(void **state) {
    site *t = *state;
    open_beside(t, NULL);
    expect_read(t, site_url(t, "a.bin"), site_put(t, "a.bin", scratch_random(t->s, 1, SIZE)));
    blob file = scratch_read(t->s, only_copy(t));
    file.data[SIZE / 2] ^= 1;
    scratch_write(t->s, only_copy(t), file.data, file.size);
    server_set_down(t->web, true);
    expect_read_failure(t, site_url(t, "a.bin"), HAUL_ERROR_NETWORK);
}

static void a_wrong_file_of_a_release_is_not_kept(void **state) {
    site *t = *state;
    level files = level_make(t, 1, SIZE);
    level_pack(t, "www", &(haul_pack_options){.loose = true});
    server_script(t->web, "loose/*", {.body = scratch_random(t->s, 9, files.bytes[0].size)});
    site_open(t, NULL, &(haul_options){.cache_dir = scratch_path(t->s, "cache"), .use_bundle = HAUL_BUNDLE_NEVER});
    expect_read_failure(t, files.names[0], HAUL_ERROR_CORRUPT);
    for (int i = 0; i < 2; i++)
        expect_read(t, files.names[0], files.bytes[0]);
    assert_int_equal(server_requests(t->web, "loose/*"), 2);
}

static void a_cache_that_cannot_be_written_warns_once(void **state) {
    site *t = *state;
    blob bytes = site_put(t, "a.bin", scratch_random(t->s, 1, SIZE));
    scratch_write_text(t->s, "cache", "a file");
    open_beside(t, NULL);
    for (int i = 0; i < 3; i++)
        expect_read(t, site_url(t, "a.bin"), bytes);
    assert_int_equal(t->warning_count, 1);
    assert_contains(t->warnings, scratch_path(t->s, "cache"));
}

static void the_limit_holds_and_a_larger_file_passes_by(void **state) {
    site *t = *state;
    enum { LIMIT = 10 * SIZE };
    blob bytes = scratch_random(t->s, 1, SIZE), large = site_put(t, "large", scratch_random(t->s, 2, LARGE));
    server_script(t->web, "*.bin", {.body = bytes, .forever = true});
    open_beside(t, &(haul_options){.cache_size = LIMIT});
    for (int i = 0; i < 30; i++)
        expect_read(t, site_url(t, scratch_format(t->s, "%d.bin", i)), bytes);
    expect_read(t, site_url(t, "large"), large);
    size_t before = server_count(t->web).body_bytes;
    expect_read(t, site_url(t, "29.bin"), bytes);
    assert_int_equal(server_count(t->web).body_bytes, before);
    site_close(t);
    assert_in_range(count_occurrences(process_must(t->s, ARGV("find", "cache"), NULL).out.data, ".res"), 5, 9);

    open_beside(t, &(haul_options){.cache_size = 1});
    expect_read(t, site_url(t, "large"), large);
    assert_string_equal(t->warnings, "");
}

static void every_allocation_may_fail(void **state) {
    site *t = *state;
    blob bytes = site_put(t, "a.bin", scratch_random(t->s, 1, SIZE));
    const char *url = site_url(t, "a.bin");
    for (size_t fail_at = 1;; fail_at++) {
        counted_heap *heap = scratch_alloc(t->s, sizeof *heap);
        open_beside(t, &(haul_options){.allocator = counted_heap_hooks(heap),
                                       .cache_dir = scratch_path(t->s, "cache%zu", fail_at)});
        heap->fail_at = heap->calls + fail_at;
        for (int round = 0; round < 2; round++) {
            haul_bytes read;
            haul_error error;
            if (haul_read(t->store, url, &read, &error))
                assert_true(read.size == SIZE && memcmp(read.data, bytes.data, SIZE) == 0);
            else
                assert_int_equal(error.code, HAUL_ERROR_MEMORY);
            haul_bytes_release(&read);
        }
        bool was_refused = heap->refused;
        heap->fail_at = 0;
        expect_read(t, url, bytes);
        site_close(t);
        assert_int_equal(heap->blocks + heap->misuses, 0);
        if (!was_refused)
            break;
    }
}

static void expect_output(process_result result, blob expected) {
    check_exit(result, 0);
    assert_true(result.out.size == expected.size && memcmp(result.out.data, expected.data, expected.size) == 0);
}

static void a_full_disk_costs_a_download(void **state) {
    site *t = *state;
    blob bytes = site_put(t, "a.bin", scratch_random(t->s, 1, LARGE));
    skip_on_windows_for_lack_of("limits on a process's files");
    /* The limit is on files, so the output goes through a pipe. */
    const char *script = "(ulimit -f 400; exec \"$0\" cat --cache cache \"$1\") | cat";
    process_result full = process_run(t->s, ARGV("sh", "-c", script, haul_command(), site_url(t, "a.bin")), NULL);
    expect_output(full, bytes);
    assert_int_equal(count_occurrences(full.err.data, "the disk is full"), 1);
    expect_output(HAUL(t->s, 0, "cat", "--cache", "cache", site_url(t, "a.bin")), bytes);
    assert_in_range(server_count(t->web).body_bytes, LARGE + 1, 2 * LARGE - BLOCK);
}

/* Three processes share a cache that is too small for both files, and one of them is killed. */
static void processes_share_it_and_may_be_killed(void **state) {
    site *t = *state;
    uint64_t random = 1;
    blob files[2] = {{NULL, 0}};
    const char *names[] = {"a.bin", "b.bin"};
    server_script(t->web, "*", {.trickle = 60000, .trickle_ms = 1, .forever = true});
    for (size_t round = 0; round < 24; round++) {
        for (size_t i = 0; i < 2; i++)
            if (!round || !random_below(&random, 3))
                files[i] = site_put(t, names[i], scratch_random(t->s, random_next(&random), LARGE));
        process *children[3];
        size_t chosen[3], before = server_count(t->web).body_bytes, doom = random_below(&random, 2 * (size_t)LARGE);
        for (size_t i = 0; i < 3; i++) {
            chosen[i] = random_below(&random, 2);
            children[i] = process_start(
                t->s,
                ARGV(haul_command(), "cat", "--cache", "cache", "--cache-size", "2500K", site_url(t, names[chosen[i]])),
                NULL);
        }
        while (process_is_running(children[0]) && server_count(t->web).body_bytes - before < doom)
            poll(NULL, 0, 1);
        process_stop(children[0], SIGKILL);
        for (size_t i = 1; i < 3; i++)
            expect_output(process_wait(children[i]), files[chosen[i]]);
    }
}

static void a_killed_download_goes_on(void **state) {
    site *t = *state;
    blob bytes = site_put(t, "a.bin", scratch_random(t->s, 1, LARGE));
    const char *const *cat = ARGV(haul_command(), "cat", "--cache", "cache", site_url(t, "a.bin"));
    server_script(t->web, "a.bin", {.at = LARGE / 2, .hold = true});
    scratch_mkdir(t->s, "cache");
    process *child = process_start(t->s, cat, NULL);
    for (uint64_t started = clock_ms(); !process_run(t->s, ARGV("find", "cache", "-size", "+700k"), NULL).out.size;)
        require(clock_ms() - started < PATIENCE_MS);
    process_stop(child, SIGKILL);
    expect_output(process_run(t->s, cat, NULL), bytes);
    assert_in_range(server_count(t->web).body_bytes, LARGE, LARGE + 2 * BLOCK);
}

#define command_test(test) cmocka_unit_test_setup_teardown(test, site_setup_workers, site_teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(any_damaged_byte_costs_a_download),
        site_test(a_damaged_copy_fails_offline),
        site_test(a_wrong_file_of_a_release_is_not_kept),
        site_test(a_cache_that_cannot_be_written_warns_once),
        site_test(the_limit_holds_and_a_larger_file_passes_by),
        site_test(every_allocation_may_fail),
        command_test(a_full_disk_costs_a_download),
        command_test(processes_share_it_and_may_be_killed),
        command_test(a_killed_download_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
