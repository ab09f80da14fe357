/* Syncs and mounts that happen while other things are under way. */
#include "support/level.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { FILES = 20, SIZE = 30000 };

static void reopen(site *t) {
    site_open(t, NULL, &(haul_options){.cache_dir = scratch_path(t->s, "cache")});
}

static void publish(site *t) {
    level_pack(t, "www", &(haul_pack_options){.level = 1});
}

static haul_sync *offered(site *t, const char *tag) {
    haul_sync *sync = haul_sync_start(t->store, &(haul_sync_options){.tag = tag, .ask_first = true}, NULL);
    assert_int_equal(haul_sync_wait(sync, PATIENCE_MS).state, HAUL_SYNC_OFFERED);
    return sync;
}

static void complete(haul_sync *sync) {
    haul_sync_confirm(sync);
    haul_sync_status status = haul_sync_wait(sync, PATIENCE_MS);
    assert_string_equal(status.error ? status.error->message : "", "");
    assert_int_equal(status.state, HAUL_SYNC_DONE);
}

static void go_offline(site *t) {
    server_set_down(t->web, true);
    reopen(t);
}

static void two_syncs_at_once_keep_both_tags(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    scratch_write_text(t->s, "level/haul.json", "{\"tags\": {\"a\": [\"00*\"], \"b\": [\"01*\"]}}");
    publish(t);
    reopen(t);
    haul_sync *a = offered(t, "a"), *b = offered(t, "b");
    haul_sync_confirm(b);
    complete(a);
    complete(b);
    level_change(t, &files, 5, 555);
    level_change(t, &files, 15, 556);
    publish(t);
    for (const char *const *tag = (const char *const[]){"a", "b", NULL}; *tag; tag++)
        assert_in_range(haul_sync_status_of(offered(t, *tag)).bytes, 2 * SIZE, 3 * SIZE);
    complete(offered(t, "a"));
    go_offline(t);
    expect_level(t, &files, level_load(t, &files, NULL));
}

static void a_late_answer_to_an_offer_brings_back_no_older_release(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    publish(t);
    reopen(t);
    expect_read(t, files.names[5], files.bytes[5]);
    level_change(t, &files, 5, 555);
    publish(t);
    haul_sync *early = offered(t, NULL);
    level_change(t, &files, 5, 556);
    publish(t);
    haul_sync *middle = offered(t, NULL);
    level_change(t, &files, 5, 557);
    publish(t);
    haul_sync *late = offered(t, NULL);
    complete(early);
    complete(late);
    complete(middle);
    expect_read(t, files.names[5], files.bytes[5]);
    go_offline(t);
    expect_read(t, files.names[5], files.bytes[5]);
}

static void a_declined_offer_leaves_what_was_played_for_offline(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    publish(t);
    reopen(t);
    expect_level(t, &files, level_load(t, &files, NULL));
    blob played = files.bytes[5];
    level_change(t, &files, 5, 555);
    publish(t);
    haul_sync_release(offered(t, NULL));
    go_offline(t);
    expect_read(t, files.names[5], played);
}

static void sync_from(site *t, const char *source) {
    complete(haul_sync_start(t->store, &(haul_sync_options){.source = source}, NULL));
    site_idle(t);
}

static void a_file_that_moved_between_layers_unchanged_is_still_followed(void **state) {
    site *t = *state;
    level files = level_make_noise(t, 2, SIZE);
    const char *dlc = site_url(t, "dlc/");
    level_pack(t, "www/game", NULL);
    level_pack(t, "www/dlc", NULL);
    site_open(t, site_url(t, "game/"), NULL);
    assert_true(haul_mount(t->store, dlc, NULL, NULL));
    haul_asset asset = site_load(t, files.names[0]);
    expect_bytes(t, asset, files.bytes[0]);
    scratch_remove(t->s, "level/000.bin");
    level_pack(t, "www/dlc", NULL);
    sync_from(t, dlc);
    level_change(t, &files, 0, 555);
    level_pack(t, "www/game", NULL);
    sync_from(t, NULL);
    run_until(t, memcmp(((const haul_bytes *)haul_get(t->store, asset, &haul_type_bytes))->data, files.bytes[0].data,
                        SIZE) == 0);
}

typedef struct reader {
    haul_store *store;
    atomic_bool is_done;
    atomic_size_t reads, wrong;
} reader;

static void *keep_reading(void *argument) {
    reader *self = argument;
    for (haul_bytes bytes; !self->is_done; self->reads++) {
        self->wrong += !haul_read(self->store, "a.txt", &bytes, NULL) || bytes.size != strlen("mod");
        haul_bytes_release(&bytes);
    }
    return NULL;
}

static void a_mod_wins_while_another_is_being_mounted(void **state) {
    site *t = *state;
    level_make(t, 500, 1);
    scratch_write_text(t->s, "game/a.txt", "the game's");
    site_open(t, scratch_path(t->s, "game"), NULL);
    assert_true(haul_add_memory(t->store, &(haul_memory){"mod/a.txt", "mod", 3}, NULL));
    assert_true(haul_mount(t->store, "mem://mod", NULL, NULL));
    reader other = {.store = t->store};
    pthread_t thread;
    require(pthread_create(&thread, NULL, keep_reading, &other) == 0);
    bool ok = true;
    for (int i = 0; ok && (i < 100 || other.reads < 100); i++)
        ok = haul_mount(t->store, scratch_path(t->s, "level"), NULL, NULL) &&
             haul_unmount(t->store, scratch_path(t->s, "level"), NULL);
    other.is_done = true;
    pthread_join(thread, NULL);
    assert_true(ok);
    assert_int_equal(other.wrong, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(two_syncs_at_once_keep_both_tags),
        site_test(a_late_answer_to_an_offer_brings_back_no_older_release),
        site_test(a_declined_offer_leaves_what_was_played_for_offline),
        site_test(a_file_that_moved_between_layers_unchanged_is_still_followed),
        site_test(a_mod_wins_while_another_is_being_mounted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
