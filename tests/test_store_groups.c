/* Groups with their progress, and prefetching. */
#include "support/rig.h"

#include <haul/text.h>

static void a_group_counts_each_asset_once(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "12345");
    rig_write(r, "b.probe", "123");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_group group = haul_group_load(store, LIST("a.probe", "./a.probe", "b.probe", "/a.probe"), 4, NULL);
    haul_progress progress = haul_group_progress(store, group);
    assert_int_equal(progress.state, HAUL_LOADING);
    assert_int_equal(progress.items, 2);
    assert_int_equal(progress.items_done, 0);

    assert_int_equal(haul_group_wait(store, group, PATIENCE_MS), HAUL_READY);
    progress = haul_group_progress(store, group);
    assert_int_equal(progress.items_done, 2);
    assert_int_equal(progress.items_failed, 0);
    assert_int_equal(progress.bytes, 8);
    assert_int_equal(progress.bytes_done, 8);
    assert_true(progress.fraction == 1);
    assert_string_equal(rig_probe(r, haul_group_item(store, group, 1))->text, "123");
    assert_true(same_handle(haul_group_item(store, group, 2), (haul_asset){0}));

    haul_group_release(store, group);
    haul_update(store, 0);
    assert_int_equal(r->probe.unloads, 2);
}

static void a_group_fails_only_once_every_item_has_ended(void **state) {
    rig *r = *state;
    rig_write(r, "slow.bin", "0123456789");
    mock_file *slow = mock_watch(&r->mock, "slow.bin");
    slow->hold_at = 0;
    haul_store *store = rig_open(r, MOCK_SOURCE, NULL);
    haul_group group = haul_group_load(store, LIST("absent", "slow.bin"), 2, NULL);
    rig_until(r, haul_group_progress(store, group).items_failed == 1);
    assert_int_equal(haul_group_wait(store, group, 5), HAUL_LOADING);
    slow->hold_at = SIZE_MAX;
    assert_int_equal(haul_group_wait(store, group, PATIENCE_MS), HAUL_FAILED);
    haul_progress progress = haul_group_progress(store, group);
    assert_int_equal(progress.items_done, 2);
    assert_true(progress.fraction == 1);

    rig_write(r, "absent", "found");
    haul_release(store, haul_load(store, "absent", NULL));
    assert_int_equal(haul_group_wait(store, group, PATIENCE_MS), HAUL_READY);
    progress = haul_group_progress(store, group);
    assert_int_equal(progress.items_failed, 0);
    assert_int_equal(progress.bytes_done, 15);
}

static void progress_follows_the_bytes_and_never_goes_back(void **state) {
    enum { SIZE = 400000, STEP = 100000 };
    rig *r = *state;
    rig_write(r, "small.bin", "x");
    scratch_write(r->s, "local/large.bin", scratch_random(r->s, 1, SIZE).data, SIZE);
    mock_file *large = mock_watch(&r->mock, "large.bin");
    large->hold_at = 0;
    large->faults = 1;
    large->fault_at = SIZE / 2 + 1;
    haul_store *store = rig_open(r, MOCK_SOURCE, NULL);
    haul_group group = haul_group_load(store, LIST("small.bin", "large.bin"), 2, NULL);
    haul_progress last = {0};
    for (size_t sent = STEP; sent <= SIZE; sent += STEP) {
        large->hold_at = sent;
        for (double until = rig_now_ms() + PATIENCE_MS; last.bytes_done != sent + 1; doze()) {
            haul_update(store, 0);
            haul_progress now = haul_group_progress(store, group);
            assert_true(now.fraction >= last.fraction && now.bytes_done >= last.bytes_done);
            assert_true(now.bytes_done <= now.bytes);
            assert_int_equal(now.fraction == 1, now.state == HAUL_READY);
            require(rig_now_ms() < until);
            last = now;
        }
        assert_int_equal(last.bytes, SIZE + 1);
    }
    assert_int_equal(haul_group_wait(store, group, PATIENCE_MS), HAUL_READY);
    assert_int_equal(large->reads, 2);
}

static void a_group_can_start_empty_and_grow(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    rig_write(r, "b.probe", "b");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_group group = haul_group_load(store, NULL, 0, NULL);
    assert_int_equal(haul_group_wait(store, group, 0), HAUL_READY);
    assert_true(haul_group_progress(store, group).fraction == 1);

    haul_asset ready = rig_ready(r, haul_load(store, "a.probe", NULL));
    haul_asset loading = haul_load(store, "b.probe", NULL);
    assert_true(haul_group_add(store, group, ready));
    assert_true(haul_group_add(store, group, loading));
    assert_true(haul_group_add(store, group, loading));
    assert_false(haul_group_add(store, group, (haul_asset){0}));
    haul_release(store, loading);
    haul_progress progress = haul_group_progress(store, group);
    assert_int_equal(progress.items, 2);
    assert_int_equal(progress.items_done, 1);
    assert_true(progress.fraction < 1);
    assert_int_equal(haul_group_wait(store, group, PATIENCE_MS), HAUL_READY);

    haul_group_release(store, group);
    assert_int_equal(haul_state_of(store, loading), HAUL_INVALID);
    assert_int_equal(haul_state_of(store, ready), HAUL_READY);
}

static void a_stale_group_does_nothing(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_group stale = haul_group_load(store, LIST("a.probe"), 1, NULL);
    haul_group_release(store, stale);
    haul_group live = haul_group_load(store, LIST("a.probe"), 1, NULL);
    haul_group bad[] = {stale, {0, 0}, {UINT32_MAX, 1}};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(haul_group_progress(store, bad[i]).state, HAUL_INVALID);
        assert_int_equal(haul_group_wait(store, bad[i], 0), HAUL_INVALID);
        assert_false(haul_group_add(store, bad[i], haul_group_item(store, live, 0)));
        assert_true(same_handle(haul_group_item(store, bad[i], 0), (haul_asset){0}));
        haul_group_release(store, bad[i]);
    }
    assert_int_equal(haul_group_wait(store, live, PATIENCE_MS), HAUL_READY);
}

static void two_levels_share_a_texture(void **state) {
    enum { SIZE = 4 << 20 };
    rig *r = *state;
    scratch_write(r->s, "local/texture.bin", scratch_random(r->s, 1, SIZE).data, SIZE);
    rig_write(r, "one.probe", "1");
    rig_write(r, "two.probe", "2");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_group one = haul_group_load(store, LIST("texture.bin", "one.probe"), 2, NULL);
    haul_group two = haul_group_load(store, LIST("texture.bin", "two.probe"), 2, NULL);
    haul_asset texture = haul_group_item(store, one, 0);
    assert_int_equal(haul_group_wait(store, one, PATIENCE_MS), HAUL_READY);
    assert_int_equal(haul_group_wait(store, two, PATIENCE_MS), HAUL_READY);
    assert_true(r->heap.bytes >= SIZE);

    haul_group_release(store, one);
    haul_update(store, 0);
    assert_int_equal(r->probe.unloads, 1);
    assert_int_equal(rig_bytes(r, texture).size, SIZE);
    haul_group_release(store, two);
    rig_until(r, r->heap.bytes < SIZE / 4);
}

static void a_prefetch_decodes_nothing_and_saves_the_read(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "ahead");
    mock_file *file = mock_watch(&r->mock, "a.probe");
    haul_store *store = rig_open(r, MOCK_SOURCE, NULL);
    haul_asset ahead = haul_prefetch(store, "a.probe", NULL);
    assert_string_equal(rig_bytes(r, ahead).data, "ahead");
    assert_int_equal(r->probe.calls, 0);

    assert_string_equal(rig_probe(r, haul_load(store, "a.probe", NULL))->text, "ahead");
    rig_ready(r, haul_load(store, "./a.probe", &(haul_load_options){.type = &haul_type_text}));
    assert_int_equal(file->reads, 1);
}

static void a_load_joins_a_prefetch_that_is_under_way(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "ahead");
    mock_file *file = mock_watch(&r->mock, "a.probe");
    file->hold_at = 2;
    haul_store *store = rig_open(r, MOCK_SOURCE, NULL);
    haul_asset ahead = haul_prefetch(store, "a.probe", NULL);
    rig_until(r, file->sent == 2);
    haul_asset asset = haul_load(store, "a.probe", NULL);
    haul_release(store, ahead);
    haul_update(store, 0);
    file->hold_at = SIZE_MAX;
    assert_string_equal(rig_probe(r, asset)->text, "ahead");
    assert_int_equal(file->reads, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(a_group_counts_each_asset_once),
        rig_tests(a_group_fails_only_once_every_item_has_ended),
        rig_tests(progress_follows_the_bytes_and_never_goes_back),
        rig_tests(a_group_can_start_empty_and_grow),
        rig_test(a_stale_group_does_nothing),
        rig_tests(two_levels_share_a_texture),
        rig_tests(a_prefetch_decodes_nothing_and_saves_the_read),
        rig_tests(a_load_joins_a_prefetch_that_is_under_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
