/* Originals stay on the server unless they are asked for. */
#include "test_cook.h"

#include "support/level.h"

enum { SIDE = 100, ONE_IMAGE = SIDE * SIDE * 4 };

#define ORIGINALS "originals-*"

static blob publish(site *t) {
    put_image(t->s, "level/other/b.png", SIDE, 2);
    scratch_write_text(t->s, "level/m.gltf", "{\"asset\": {\"version\": \"2.0\"}, \"images\": [{\"uri\": \"a.png\"}]}");
    scratch_write_text(t->s, "level/haul.json",
                       "{\"tags\": {\"one\": [\"a.png\"], \"any\": [\"**\"]}, \"aliases\": {\"hero\": \"a.png\"},"
                       "\"bundles\": [{\"name\": \"first\", \"assets\": [\"a.png\", \"m.gltf\"]}]}");
    blob file = put_image(t->s, "level/a.png", SIDE, 1);
    level_pack(t, "www", COOK);
    return file;
}

static haul_store *open_cached(site *t) {
    return site_open(t, NULL, &(haul_options){.cache_dir = scratch_path(t->s, "cache")});
}

static uint64_t sync_with(site *t, haul_sync_options options) {
    haul_sync *sync = haul_sync_start(t->store, &options, NULL);
    haul_sync_status status = haul_sync_wait(sync, PATIENCE_MS);
    assert_int_equal(status.state, HAUL_SYNC_DONE);
    haul_sync_release(sync);
    return status.bytes;
}

static void loading_downloads_no_original(void **state) {
    site *t = *state;
    blob file = publish(t);
    haul_store *store = site_open(t, NULL, NULL);
    finished(store, haul_load(store, "m.gltf", NULL));
    haul_asset image = haul_load(store, "m.gltf#Image0", NULL);
    image_in(store, image, true);
    expect_origin(t, image, "first");
    image_at(store, "other/b.png", true);
    require(haul_stat(store, "a.png", &(haul_info){0}, NULL));
    assert_int_equal(server_requests(t->web, ORIGINALS), 0);
    expect_read(t, "a.png", file);
    assert_true(server_requests(t->web, ORIGINALS) > 0);
}

static void prefetching_brings_the_cooked_form(void **state) {
    site *t = *state;
    blob file = publish(t);
    for (int i = 0; i < 2; i++) {
        haul_store *store = site_open(t, NULL, &(haul_options){.bundle_memory = 1});
        haul_asset ahead = finished(store, haul_prefetch(store, i ? "hero" : "a.png", NULL));
        assert_null(haul_get(store, ahead, &haul_type_bytes));
        server_set_down(t->web, true);
        assert_int_equal(image_at(store, "a.png", true)->width, SIDE);
        server_set_down(t->web, false);
        assert_int_equal(server_requests(t->web, ORIGINALS), 0);
    }
    expect_bytes(t, haul_load(t->store, "a.png", &(haul_load_options){.type = &haul_type_bytes}), file);
}

static void prefetching_a_plain_image_gives_its_bytes(void **state) {
    site *t = *state;
    blob file = put_image(t->s, "www/a.png", SIDE, 1);
    haul_store *store = site_open(t, NULL, NULL);
    expect_bytes(t, haul_prefetch(store, "a.png?srgb=1", NULL), file);
    assert_int_equal(image_at(store, "a.png?srgb=1", false)->format, HAUL_FORMAT_RGBA8_SRGB);
    assert_int_equal(server_requests(t->web, "a.png"), 1);
}

static void sync_leaves_originals_out_unless_asked(void **state) {
    site *t = *state;
    publish(t);
    open_cached(t);
    assert_in_range(sync_with(t, (haul_sync_options){.tag = "one"}), ONE_IMAGE, ONE_IMAGE * 5 / 4);
    assert_in_range(sync_with(t, (haul_sync_options){.tag = "any"}), ONE_IMAGE, ONE_IMAGE * 5 / 4);
    assert_int_equal(sync_with(t, (haul_sync_options){0}), 0);
    assert_int_equal(server_requests(t->web, ORIGINALS), 0);
    server_set_down(t->web, true);
    image_at(open_cached(t), "a.png", true);
    expect_read_failure(t, "a.png", HAUL_OK);
    server_set_down(t->web, false);

    open_cached(t);
    assert_in_range(sync_with(t, (haul_sync_options){.originals = true}), 2 * ONE_IMAGE, ONE_IMAGE * 9 / 4);
    blob file = put_image(t->s, "level/a.png", SIDE, 3);
    level_pack(t, "www", COOK);
    sync_with(t, (haul_sync_options){0});
    server_set_down(t->web, true);
    open_cached(t);
    expect_read(t, "a.png", file);
}

static void an_update_brings_only_the_changed_cooked_form(void **state) {
    site *t = *state;
    publish(t);
    haul_store *store = open_cached(t);
    sync_with(t, (haul_sync_options){0});
    haul_asset a = haul_load(store, "a.png", NULL);
    image_in(store, a, true);
    put_image(t->s, "level/a.png", SIDE / 2, 3);
    level_pack(t, "www", COOK);
    assert_in_range(sync_with(t, (haul_sync_options){0}), ONE_IMAGE / 4, ONE_IMAGE / 3);
    run_until(t, image_in(store, a, true)->width == SIDE / 2);
    assert_int_equal(server_requests(t->web, ORIGINALS), 0);
}

static void a_lone_bundle_on_a_server_gives_both(void **state) {
    site *t = *state;
    blob file = publish(t);
    level_pack(t, "www/lone.tar.zst", COOK);
    for (int i = 0; i < 2; i++) {
        server_script(t->web, "lone*", {.ignore_range = i, .forever = true});
        image_at(site_open(t, site_url(t, "/lone.tar.zst"), NULL), "a.png", true);
        expect_read(t, "a.png", file);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(loading_downloads_no_original),
        site_test(prefetching_brings_the_cooked_form),
        site_test(prefetching_a_plain_image_gives_its_bytes),
        site_test(sync_leaves_originals_out_unless_asked),
        site_test(an_update_brings_only_the_changed_cooked_form),
        site_test(a_lone_bundle_on_a_server_gives_both),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
