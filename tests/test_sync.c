/* Releases in the cache: by loading, by sync, offline, and from one release to the next. */
#include "support/level.h"
#include "support/process.h"

#include <stdlib.h>
#include <string.h>

enum { FILES = 60, SIZE = 30000, ALL = FILES * SIZE };

static void reopen_with(site *t, uint64_t limit) {
    site_open(t, NULL, &(haul_options){.cache_dir = scratch_path(t->s, "cache"), .cache_size = limit});
}

static void reopen(site *t) {
    reopen_with(t, 0);
}

static void publish(site *t) {
    level_pack(t, "www", &(haul_pack_options){.level = 1, .bundle_size = 500000, .prune = true});
}

static size_t bytes_sent(site *t) {
    return server_count(t->web).body_bytes;
}

/* Checks that the offer comes first and is true, and returns it. */
static uint64_t sync_tag(site *t, const char *tag) {
    size_t requests = server_requests(t->web, ANY_BUNDLE);
    haul_sync *sync = haul_sync_start(t->store, &(haul_sync_options){.tag = tag, .ask_first = true}, NULL);
    haul_sync_status offer = haul_sync_wait(sync, PATIENCE_MS);
    assert_string_equal(offer.error ? offer.error->message : "", "");
    assert_int_equal(offer.state, HAUL_SYNC_OFFERED);
    assert_int_equal(server_requests(t->web, ANY_BUNDLE), requests);
    size_t before = bytes_sent(t);
    haul_sync_confirm(sync);
    haul_sync_status end = haul_sync_wait(sync, PATIENCE_MS);
    assert_string_equal(end.error ? end.error->message : "", "");
    assert_int_equal(end.state, HAUL_SYNC_DONE);
    assert_int_equal(end.bytes_done, end.bytes);
    assert_int_equal(bytes_sent(t) - before, end.bytes);
    haul_sync_release(sync);
    return offer.bytes;
}

static const char *sync_error(site *t, const char *tag, int code) {
    haul_sync *sync = haul_sync_start(t->store, &(haul_sync_options){.tag = tag}, NULL);
    haul_sync_status status = haul_sync_wait(sync, PATIENCE_MS);
    require(status.error);
    assert_int_equal(status.error->code, code);
    return status.error->message;
}

static void expect_offline(site *t, const level *files) {
    server_set_down(t->web, true);
    reopen(t);
    expect_level(t, files, level_load(t, files, NULL));
    assert_true(haul_is_offline(t->store));
    site_close(t);
    server_set_down(t->web, false);
}

static level copy_of(site *t, const level *files) {
    level copy = *files;
    copy.bytes = memcpy(scratch_alloc(t->s, files->count * sizeof(blob)), files->bytes, files->count * sizeof(blob));
    return copy;
}

static char *cache_files(site *t) {
    return process_must(t->s, ARGV("find", "cache", "-type", "f", "-size", "+0"), NULL).out.data;
}

static void a_warm_cache_costs_one_request(void **state) {
    site *t = *state;
    const size_t sizes[] = {100, SIZE, 700000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        level files = level_make(t, 9, sizes[i]);
        publish(t);
        reopen(t);
        expect_level(t, &files, level_load(t, &files, NULL));
        size_t requests = server_count(t->web).requests;
        reopen(t);
        expect_level(t, &files, level_load(t, &files, NULL));
        expect_read(t, files.names[3], files.bytes[3]);
        haul_stream *stream = haul_stream_open(t->store, files.names[4], NULL);
        char *out = scratch_alloc(t->s, sizes[i]);
        assert_true(stream && haul_stream_read(stream, out, &(size_t){sizes[i]}, NULL));
        assert_memory_equal(out, files.bytes[4].data, sizes[i]);
        assert_int_equal(server_count(t->web).requests - requests, 1);
        assert_false(haul_is_offline(t->store));
        expect_offline(t, &files);
    }
}

static void the_cached_catalog_serves_behind_a_portal(void **state) {
    site *t = *state;
    level files = level_make(t, 5, SIZE);
    publish(t);
    reopen(t);
    sync_tag(t, NULL);
    const reply answers[] = {{.web_page = true}, {.status = 403}, {.status = 404}, {.status = 503, .forever = true}};
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        server_add_script(t->web, "*", &answers[i], 1);
        reopen(t);
        expect_level(t, &files, level_load(t, &files, NULL));
        assert_true(haul_is_offline(t->store));
        assert_contains(expect_read_failure(t, "absent", HAUL_ERROR_NOT_FOUND), "cached");
        server_clear_scripts(t->web);
        assert_int_equal(sync_tag(t, NULL), 0);
        assert_false(haul_is_offline(t->store));
    }
}

static void a_load_goes_on_after_a_restart(void **state) {
    site *t = *state;
    level files = level_make_noise(t, 1, 4000000);
    publish(t);
    server_script(t->web, ANY_BUNDLE, {.hold = true, .at = 3000000});
    reopen(t);
    haul_group group = level_load(t, &files, NULL);
    run_until(t, haul_group_progress(t->store, group).bytes_done > 2900000);
    reopen(t);
    server_release(t->web);
    size_t before = bytes_sent(t), earlier = server_requests(t->web, ANY_BUNDLE);
    expect_level(t, &files, level_load(t, &files, NULL));
    assert_contains(server_request(t->web, ANY_BUNDLE, earlier).headers, "Range: bytes=2");
    assert_true(bytes_sent(t) - before > 1000000);
    expect_offline(t, &files);
}

static void an_update_costs_what_changed_wherever_the_rest_moved(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    publish(t);
    reopen(t);
    assert_in_range(sync_tag(t, NULL), ALL, ALL * 101 / 100);
    assert_int_equal(sync_tag(t, NULL), 0);
    level_change(t, &files, 7, 777);
    level_change(t, &files, 40, 778);
    level_pack(t, "www", &(haul_pack_options){.store = true, .bundle_size = 5000000, .prune = true});
    assert_int_equal(sync_tag(t, NULL), 2 * SIZE);
    expect_offline(t, &files);

    /* Loading has the same thrift, and leaves the synced release to serve offline. */ level synced =
        copy_of(t, &files);
    level_change(t, &files, 20, 779);
    publish(t);
    size_t before = bytes_sent(t);
    reopen(t);
    expect_level(t, &files, level_load(t, &files, NULL));
    assert_in_range(bytes_sent(t) - before, SIZE, 5 * SIZE);
    expect_offline(t, &synced);
    reopen(t);
    assert_int_equal(sync_tag(t, NULL), 0);
    expect_offline(t, &files);
}

static void one_changed_chunk_of_a_large_file_costs_one_chunk(void **state) {
    site *t = *state;
    level files = level_make_noise(t, 1, 3000000);
    publish(t);
    reopen(t);
    sync_tag(t, NULL);
    files.bytes[0].data[1500000] ^= 1;
    scratch_write(t->s, "level/000.bin", files.bytes[0].data, files.bytes[0].size);
    publish(t);
    assert_in_range(sync_tag(t, NULL), 256 * 1024, 257 * 1024);
    expect_offline(t, &files);
}

static void a_tag_brings_its_files_and_keeps_earlier_ones_whole(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    scratch_write_text(t->s, "level/haul.json",
                       "{\"tags\": {\"a\": [\"00*\"], \"b\": [\"old.bin#Part\", \"030.BIN\", \"asset:///#id\"]},"
                       "\"ids\": {\"id\": \"050.bin\"}, \"aliases\": {\"old.bin\": \"020.bin\"},"
                       "\"variants\": {\"020.bin\": {\"fr\": \"040.bin\"}}}");
    publish(t);
    reopen(t);
    assert_in_range(sync_tag(t, "a"), 10 * SIZE, 11 * SIZE - 1);
    level_change(t, &files, 5, 555);
    publish(t);
    /* A tag's files are neighbours, so one range also carries the tar header between them. */
    assert_in_range(sync_tag(t, "b"), 5 * SIZE, 5 * SIZE + 512);
    assert_contains(sync_error(t, "c", HAUL_ERROR_NOT_FOUND), "tag \"c\"");
    server_set_down(t->web, true);
    reopen(t);
    for (const size_t *i = (const size_t[]){5, 9, 20, 30, 40, 50, 0}; *i; i++)
        expect_read(t, files.names[*i], files.bytes[*i]);
    expect_read_failure(t, files.names[11], HAUL_ERROR_NETWORK);
}

static void a_running_game_hears_of_exactly_what_changed(void **state) {
    site *t = *state;
    for (int has_cache = 0; has_cache < 2; has_cache++) {
        level files = level_make_noise(t, FILES, SIZE);
        publish(t);
        has_cache ? reopen(t) : (void)site_open(t, NULL, NULL);
        haul_group group = level_load(t, &files, NULL);
        haul_asset added = site_load(t, "added.bin"), absent = site_load(t, "absent.bin");
        expect_level(t, &files, group);
        expect_failure(t, added, HAUL_ERROR_NOT_FOUND);
        expect_failure(t, absent, HAUL_ERROR_NOT_FOUND);
        for (haul_event event; haul_next_event(t->store, &event);) {
        }
        blob before = files.bytes[7];
        level_change(t, &files, 7, 777);
        scratch_write_text(t->s, "level/added.bin", "added");
        scratch_remove(t->s, "level/030.bin");
        level_pack(t, "www", &(haul_pack_options){.store = true});

        haul_sync *sync = haul_sync_start(t->store, &(haul_sync_options){.ask_first = true}, NULL);
        run_until(t, haul_sync_status_of(sync).state == HAUL_SYNC_OFFERED);
        assert_true(haul_sync_status_of(sync).is_new_release);
        expect_read(t, files.names[7], before);
        haul_sync_confirm(sync);
        int counts[HAUL_EVENT_REMOVED + 1] = {0};
        for (int i = 0; i < 3; i++) {
            haul_event event;
            run_until(t, haul_next_event(t->store, &event));
            counts[event.kind]++;
            assert_string_equal(haul_locator_of(t->store, event.asset), event.kind == HAUL_EVENT_MODIFIED ? "007.bin"
                                                                        : event.kind == HAUL_EVENT_READY  ? "added.bin"
                                                                                                          : "030.bin");
        }
        site_idle(t);
        assert_false(haul_next_event(t->store, &(haul_event){0}));
        assert_true(counts[HAUL_EVENT_MODIFIED] == 1 && counts[HAUL_EVENT_READY] == 1 &&
                    counts[HAUL_EVENT_FAILED] == 1);
        expect_level(t, &files, group);
        scratch_remove(t->s, "level");
    }
}

static void a_broken_sync_leaves_the_old_release_whole(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE), old = copy_of(t, &files);
    publish(t);
    reopen(t);
    sync_tag(t, NULL);
    for (size_t i = 0; i < FILES; i++)
        level_change(t, &files, i, 1000 + i);
    publish(t);
    server_script(t->web, ANY_BUNDLE, {.status = 0}, {.status = 404, .forever = true});
    reopen_with(t, 1);
    sync_error(t, NULL, HAUL_ERROR_NOT_FOUND);
    expect_offline(t, &old);

    server_script(t->web, ANY_BUNDLE, {.hold = true, .at = 4 * (size_t)SIZE, .forever = true});
    reopen(t);
    haul_sync *sync = haul_sync_start(t->store, NULL, NULL);
    run_until(t, haul_sync_status_of(sync).bytes_done >= 4 * (size_t)SIZE);
    haul_sync_release(sync);
    expect_offline(t, &old);

    server_release(t->web);
    reopen(t);
    assert_in_range(sync_tag(t, NULL), SIZE, ALL - 2 * SIZE);
    expect_offline(t, &files);
}

static void a_sync_outlasts_bad_servers(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    const reply servers[] = {{.cut_every = 100000, .forever = true}, {.ignore_range = true, .forever = true}};
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        for (size_t j = 0; j < FILES; j += i + 1)
            level_change(t, &files, j, 1000 * (i + 1) + j);
        publish(t);
        server_add_script(t->web, ANY_BUNDLE, &servers[i], 1);
        size_t before = server_requests(t->web, ANY_BUNDLE);
        reopen(t);
        assert_int_equal(haul_sync_wait(haul_sync_start(t->store, NULL, NULL), PATIENCE_MS).state, HAUL_SYNC_DONE);
        if (servers[i].ignore_range)
            assert_in_range(server_requests(t->web, ANY_BUNDLE) - before, 1, 8);
        expect_offline(t, &files);
    }
    server_clear_scripts(t->web);
    level_change(t, &files, 0, 5000);
    publish(t);
    server_script(t->web, ANY_BUNDLE, {.body = scratch_random(t->s, 9, ALL), .forever = true});
    reopen(t);
    assert_contains(sync_error(t, NULL, HAUL_ERROR_CORRUPT), ".tar.zst");

    scratch_remove(t->s, "www/haul.json");
    scratch_remove(t->s, "cache");
    reopen(t);
    assert_contains(sync_error(t, NULL, HAUL_ERROR_NOT_FOUND), "haul.json");
    site_put_text(t, "haul.json", "{}");
    assert_contains(sync_error(t, NULL, HAUL_ERROR_UNSUPPORTED), "haul pack");
}

static void a_damaged_cache_costs_a_download(void **state) {
    site *t = *state;
    level files = level_make(t, 6, 300000);
    publish(t);
    uint64_t seed = 1;
    for (int round = 0; round < 24; round++) {
        reopen(t);
        if (round % 3 == 0) {
            expect_level(t, &files, level_load(t, &files, NULL));
            assert_int_equal(t->warning_count, 0);
        }
        sync_tag(t, NULL);
        expect_offline(t, &files);
        for (char *names = cache_files(t), *name; (name = strsep(&names, "\n")) && *name;) {
            blob bytes = scratch_read(t->s, name);
            size_t at = random_below(&seed, round % 2 && bytes.size > 100 ? 100 : bytes.size),
                   harm = random_below(&seed, 4);
            bytes.data[at] = (char)(bytes.data[at] ^ (harm == 0));
            scratch_write(t->s, name, bytes.data, harm == 1 ? at : bytes.size);
        }
    }
}

static void eviction_spares_what_is_synced_and_updates_leave_no_ballast(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    for (size_t round = 0; round < 10; round++) {
        /* Each round leaves a few files of the one before alive. */
        for (size_t i = 0; i < FILES; i++)
            if (i % 10 >= round)
                level_change(t, &files, i, 1000 * (round + 1) + i);
        level_pack(t, "www", &(haul_pack_options){.store = true, .prune = true});
        reopen_with(t, 1);
        sync_tag(t, NULL);
    }
    expect_offline(t, &files);
    size_t size = 0;
    for (char *names = cache_files(t), *name; (name = strsep(&names, "\n")) && *name;)
        size += scratch_read(t->s, name).size;
    assert_in_range(size, ALL, 5 * ALL / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(a_warm_cache_costs_one_request),
        site_test(the_cached_catalog_serves_behind_a_portal),
        site_test(a_load_goes_on_after_a_restart),
        site_test(an_update_costs_what_changed_wherever_the_rest_moved),
        site_test(one_changed_chunk_of_a_large_file_costs_one_chunk),
        site_test(a_tag_brings_its_files_and_keeps_earlier_ones_whole),
        site_test(a_running_game_hears_of_exactly_what_changed),
        site_test(a_broken_sync_leaves_the_old_release_whole),
        site_test(a_sync_outlasts_bad_servers),
        site_test(a_damaged_cache_costs_a_download),
        site_test(eviction_spares_what_is_synced_and_updates_leave_no_ballast),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
