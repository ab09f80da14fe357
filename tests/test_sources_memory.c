/* Each allocation fails in turn, once or for good: a call gives the right bytes or says so, and then works again. */
#include "support/heap.h"
#include "support/level.h"
#include "support/process.h"

#include <string.h>

typedef struct trial {
    site *t;
    level files;
    const char *source;
    bool has_cache;
    counted_heap heap;
} trial;

static bool check(const trial *self, bool ok, const haul_error *error) {
    if (!ok && (error->code != HAUL_ERROR_MEMORY || !self->heap.fail_at))
        fail_msg("with allocation %zu refused: %s", (size_t)self->heap.fail_at, error->message);
    return ok;
}

static void try_read(const trial *self, size_t file) {
    haul_bytes bytes;
    haul_error error;
    blob expected = self->files.bytes[file];
    if (check(self, haul_read(self->t->store, self->files.names[file], &bytes, &error), &error))
        assert_true(bytes.size == expected.size && memcmp(bytes.data, expected.data, bytes.size) == 0);
    haul_bytes_release(&bytes);
}

static void try_load(const trial *self, size_t file) {
    haul_store *store = self->t->store;
    haul_asset asset = site_load(self->t, self->files.names[file]);
    haul_state state = haul_wait(store, asset, PATIENCE_MS);
    assert_int_not_equal(state, HAUL_LOADING);
    if (state != HAUL_INVALID && check(self, state == HAUL_READY, haul_error_of(store, asset)))
        expect_bytes(self->t, asset, self->files.bytes[file]);
    haul_release(store, asset);
    haul_update(store, 0);
}

static void sweep(trial *self, void (*scenario)(const trial *self)) {
    site *t = self->t;
    for (size_t step = 2, refusals = 1; refusals || step % 2; step++) {
        self->heap = (counted_heap){.lasting = step % 2};
        site_open(t, self->source,
                  &(haul_options){.allocator = counted_heap_hooks(&self->heap),
                                  .cache_dir = self->has_cache ? scratch_path(t->s, "cache%zu", step) : NULL});
        self->heap.fail_at = self->heap.calls + step / 2;
        scenario(self);
        refusals = self->heap.refused;
        self->heap.fail_at = 0;
        scenario(self);
        site_close(t);
        assert_int_equal(self->heap.blocks + self->heap.misuses, 0);
    }
}

static void zip_level(site *t, const char *path, const char *options) {
    process_must(t->s, ARGV("bsdtar", "--options", options, "-a", "-cf", path, "-C", "level", "."), NULL);
}

static void mount_each(const trial *self) {
    haul_store *store = self->t->store;
    for (const char *const *mod = ARGV("level", "mod.zip", "mod.tar.zst", "release"); *mod; mod++) {
        const char *path = scratch_path(self->t->s, "%s", *mod);
        haul_error error;
        haul_listing listing;
        if (!check(self, haul_mount(store, path, NULL, &error), &error))
            continue;
        try_read(self, 0);
        try_load(self, 1);
        if (check(self, haul_list(store, "", &listing, &error), &error))
            assert_int_equal(listing.count, self->files.count);
        haul_listing_release(&listing);
        assert_true(haul_unmount(store, path, NULL));
    }
}

static void mounting(void **state) {
    site *t = *state;
    trial self = {t, level_make(t, 2, 100), .source = scratch_path(t->s, "game")};
    scratch_write_text(t->s, "game/000.bin", "the game's");
    zip_level(t, "mod.zip", "zip:compression=deflate");
    level_pack(t, "mod.tar.zst", NULL);
    level_pack(t, "release", NULL);
    sweep(&self, mount_each);
}

static void stream_one(const trial *self) {
    char out[100];
    haul_error error;
    blob whole = self->files.bytes[0];
    haul_stream *stream = haul_stream_open(self->t->store, self->files.names[0], &error);
    for (size_t at = 2; check(self, stream != NULL, &error) && at--;) {
        haul_stream_seek(stream, at * (whole.size - sizeof out));
        if (check(self, haul_stream_read(stream, out, &(size_t){sizeof out}, &error), &error))
            assert_memory_equal(out, whole.data + at * (whole.size - sizeof out), sizeof out);
    }
    haul_stream_close(stream);
}

static void streaming(void **state) {
    site *t = *state;
    trial self = {t, level_make(t, 1, 300000), .has_cache = false};
    level_put_loose(t, &self.files);
    zip_level(t, "www/level.zip", "zip:compression=deflate");
    process_must(t->s, ARGV("tar", "-czf", "www/level.tgz", "-C", "level", "."), NULL);
    level_pack(t, "www/release", NULL);
    for (const char *const *name = ARGV("", "level.zip", "level.tgz", "release/"); *name; name++) {
        self.source = site_url(t, *name);
        sweep(&self, stream_one);
    }
}

static void read_two(const trial *self) {
    try_load(self, 0);
    try_read(self, 1);
}

static void loading_by_ranges(void **state) {
    site *t = *state;
    trial self = {t, level_make(t, 2, 1000), .has_cache = false};
    blob filler = scratch_random(t->s, 1, 10500000);
    scratch_write(t->s, "level/000.filler", filler.data, filler.size);
    zip_level(t, "www/level.zip", "zip:compression=store");
    level_pack(t, "www/level.tar", NULL);
    server_script(t->web, "level.*", {.tag = "\"1\"", .forever = true});
    for (const char *const *name = ARGV("level.zip", "level.tar"); *name; name++) {
        self.source = site_url(t, *name);
        sweep(&self, read_two);
    }
}

static void load_and_sync(const trial *self) {
    haul_error error;
    try_load(self, 0);
    haul_sync *sync = haul_sync_start(self->t->store, NULL, &error);
    if (check(self, sync != NULL, &error)) {
        haul_sync_status status = haul_sync_wait(sync, PATIENCE_MS);
        require(status.state == HAUL_SYNC_DONE || status.error);
        check(self, !status.error, status.error);
    }
    haul_sync_release(sync);
    try_read(self, 2);
}

static void syncing(void **state) {
    site *t = *state;
    trial self = {t, level_make_noise(t, 3, 20000), .has_cache = true};
    level_pack(t, "www", &(haul_pack_options){.bundle_size = 30000});
    sweep(&self, load_and_sync);
}

#define sweep_test(test) cmocka_unit_test_setup_teardown(test, site_setup_no_threads, site_teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        sweep_test(mounting),
        sweep_test(streaming),
        sweep_test(loading_by_ranges),
        sweep_test(syncing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
