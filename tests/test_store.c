/* Handles, their lifetime, callbacks and events. */
#include "support/rig.h"

#include <haul/text.h>

#include <stdlib.h>

typedef struct outcome {
    int calls;
    haul_state state;
    haul_asset asset;
} outcome;

static void record(haul_store *store, haul_asset asset, haul_state state, void *user) {
    (void)store;
    outcome *seen = user;
    *seen = (outcome){seen->calls + 1, state, asset};
}

static outcome *new_outcome(rig *r) {
    return scratch_alloc(r->s, sizeof(outcome));
}

static haul_asset load_recording(rig *r, const char *locator, outcome *seen) {
    return haul_load(r->store, locator, &(haul_load_options){.on_done = record, .user = seen});
}

static void expect_event(rig *r, haul_event_kind kind, haul_asset asset) {
    haul_event event;
    require(haul_next_event(r->store, &event));
    assert_int_equal(event.kind, kind);
    assert_true(same_handle(event.asset, asset));
}

static void expect_no_event(rig *r) {
    haul_event event;
    assert_false(haul_next_event(r->store, &event));
}

static void defaults_need_no_options(void **state) {
    rig *r = *state;
    rig_write(r, "a.bin", "hello");
    r->store = haul_open(r->local, NULL, NULL);
    require(r->store);
    haul_asset asset = haul_load(r->store, "a.bin", NULL);
    assert_int_equal(haul_wait(r->store, asset, 0), HAUL_READY);
    assert_string_equal(rig_bytes(r, asset).data, "hello");
    haul_close(NULL);
}

static void a_load_gives_a_value_and_its_origin(void **state) {
    rig *r = *state;
    rig_write(r, "d/a.probe", "hello");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_asset asset = haul_load(store, "d/a.probe", NULL);
    assert_int_equal(haul_state_of(store, asset), HAUL_LOADING);
    assert_null(haul_get(store, asset, &probe_type));
    assert_null(haul_origin_of(store, asset).type);

    rig_until(r, haul_state_of(store, asset) != HAUL_LOADING);
    assert_string_equal(rig_probe(r, asset)->text, "hello");
    assert_null(haul_get(store, asset, &haul_type_text));
    assert_null(haul_error_of(store, asset));
    assert_string_equal(haul_locator_of(store, asset), "d/a.probe");
    haul_origin origin = haul_origin_of(store, asset);
    assert_ptr_equal(origin.type, &probe_type);
    assert_string_equal(origin.type_name, "probe");
    assert_null(origin.bundle);
    assert_int_equal(origin.size, 5);
    assert_int_equal(r->jobs_submitted > 0, r->mode == RIG_JOBS);
}

static void a_missing_source_is_an_error(void **state) {
    rig *r = *state;
    haul_error error;
    assert_null(rig_try_open(r, scratch_path(r->s, "nowhere"), NULL, &error));
    assert_code(&error, HAUL_ERROR_NOT_FOUND);
    assert_contains(error.message, "nowhere");
    assert_int_equal(r->mock.closed, 1);
    assert_null(rig_try_open(r, "unheard-of://x", NULL, &error));
    assert_contains(error.message, "unheard-of");
}

static void holders_share_one_load_and_the_last_frees_it(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "shared");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_asset asset = haul_load(store, "a.probe", NULL);
    assert_true(same_handle(asset, haul_load(store, "a.probe", NULL)));
    const probe_value *value = rig_probe(r, asset);
    haul_retain(store, asset);
    for (int i = 0; i < 2; i++) {
        haul_release(store, asset);
        haul_update(store, 0);
        assert_ptr_equal(haul_get(store, asset, &probe_type), value);
    }
    haul_release(store, asset);
    assert_int_equal(haul_state_of(store, asset), HAUL_INVALID);

    /* Waiting for something else frees nothing. */
    rig_failed(r, haul_load(store, "absent", NULL));
    assert_int_equal(r->probe.unloads, 0);
    assert_string_equal(value->text, "shared");
    haul_update(store, 0);
    assert_int_equal(r->probe.unloads, 1);
    assert_int_equal(r->probe.calls, 1);
}

static void a_value_that_is_loaded_again_before_the_update_stays(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "kept");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_asset old = rig_ready(r, haul_load(store, "a.probe", NULL));
    haul_release(store, old);
    haul_asset again = haul_load(store, "a.probe", NULL);
    haul_update(store, 0);
    assert_string_equal(rig_probe(r, again)->text, "kept");
    assert_int_equal(haul_state_of(store, old), HAUL_INVALID);
    assert_int_equal(r->probe.calls, 1);
    assert_int_equal(r->probe.unloads, 0);
}

static void stale_null_and_made_up_handles_do_nothing(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    rig_write(r, "b.probe", "b");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_asset stale = rig_ready(r, haul_load(store, "a.probe", NULL));
    haul_release(store, stale);
    haul_update(store, 0);
    haul_asset live = rig_ready(r, haul_load(store, "b.probe", NULL));

    haul_asset bad[] = {stale,          {0, 0}, {live.slot, 0}, {live.slot, live.generation + 1}, {live.slot + 1, 1},
                        {UINT32_MAX, 1}};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        haul_retain(store, bad[i]);
        assert_int_equal(haul_state_of(store, bad[i]), HAUL_INVALID);
        assert_int_equal(haul_wait(store, bad[i], 0), HAUL_INVALID);
        assert_null(haul_get(store, bad[i], &probe_type));
        assert_null(haul_error_of(store, bad[i]));
        assert_null(haul_locator_of(store, bad[i]));
        assert_null(haul_origin_of(store, bad[i]).type);
        haul_raise_priority(store, bad[i], 1);
        haul_withdraw(store, bad[i], r);
        haul_release(store, bad[i]);
        haul_release(store, bad[i]);
    }
    haul_update(store, 0);
    assert_string_equal(rig_probe(r, live)->text, "b");
}

static void a_bad_locator_gives_a_handle_that_fails(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "fine");
    rig_open(r, r->local, NULL);
    outcome *seen = new_outcome(r);
    const haul_error *error = rig_failed(r, load_recording(r, "bad\x1b[2Jname", seen));
    assert_code(error, HAUL_ERROR_LOCATOR);
    assert_lacks(error->message, "\x1b");
    assert_int_equal(seen->calls, 1);
    assert_code(rig_failed(r, haul_load(r->store, "1x://a", NULL)), HAUL_ERROR_LOCATOR);
    assert_code(rig_failed(r, haul_load(r->store, NULL, NULL)), HAUL_ERROR_ARGUMENT);
    assert_code(rig_failed(r, haul_load(r->store, scratch_format(r->s, "%09000d", 1), NULL)), HAUL_ERROR_LIMIT);
    rig_ready(r, haul_load(r->store, "a.probe", NULL));
}

static void loading_a_failed_asset_tries_again(void **state) {
    rig *r = *state;
    haul_store *store = rig_open(r, r->local, NULL);
    haul_asset asset = haul_load(store, "late.probe", NULL);
    assert_code(rig_failed(r, asset), HAUL_ERROR_NOT_FOUND);

    rig_write(r, "late.probe", "fail");
    assert_true(same_handle(asset, haul_load(store, "late.probe", NULL)));
    assert_code(rig_failed(r, asset), HAUL_ERROR_DECODE);

    rig_write(r, "late.probe", "at last");
    outcome *seen = new_outcome(r);
    assert_true(same_handle(asset, load_recording(r, "late.probe", seen)));
    assert_string_equal(rig_probe(r, asset)->text, "at last");
    assert_null(haul_error_of(store, asset));
    assert_int_equal(seen->calls, 1);
    assert_int_equal(seen->state, HAUL_READY);
}

static void on_done_runs_once_for_each_ending(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    rig_write(r, "b.probe", "b");
    haul_store *store = rig_open(r, r->local, NULL);
    outcome *seen = scratch_alloc(r->s, 5 * sizeof *seen);
    haul_asset ready = load_recording(r, "a.probe", &seen[0]);
    load_recording(r, "absent", &seen[1]);
    haul_release(store, load_recording(r, "b.probe", &seen[2]));
    assert_int_equal(seen[0].calls + seen[1].calls + seen[2].calls, 0);
    rig_until(r, seen[0].calls && seen[1].calls && seen[2].calls);
    assert_true(same_handle(seen[0].asset, ready));

    load_recording(r, "a.probe", &seen[3]);
    assert_int_equal(seen[3].calls, 0);
    haul_update(store, 0);
    assert_int_equal(seen[3].calls, 1);

    load_recording(r, "b.probe", &seen[4]);
    rig_close(r);
    haul_state expected[] = {HAUL_READY, HAUL_FAILED, HAUL_INVALID, HAUL_READY, HAUL_INVALID};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(seen[i].calls, 1);
        assert_int_equal(seen[i].state, expected[i]);
    }
}

static void a_holder_can_withdraw_and_free_its_data(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    rig_write(r, "b.probe", "b");
    haul_store *store = rig_open(r, r->local, NULL);
    outcome *leaver = new_outcome(r);
    outcome *stayer = new_outcome(r);
    haul_asset shared = load_recording(r, "a.probe", leaver);
    load_recording(r, "a.probe", stayer);
    haul_withdraw(store, shared, leaver);
    haul_release(store, shared);

    haul_asset alone = load_recording(r, "b.probe", leaver);
    haul_release(store, alone);
    haul_withdraw(store, alone, leaver);

    rig_ready(r, shared);
    haul_withdraw(store, load_recording(r, "a.probe", leaver), leaver);
    haul_update(store, 0);
    rig_close(r);
    assert_int_equal(leaver->calls, 0);
    assert_int_equal(stayer->calls, 1);
}

static void withdraw_other(haul_store *store, haul_asset asset, haul_state state, void *user) {
    (void)state;
    haul_withdraw(store, asset, *(outcome **)user);
}

static void a_callback_can_withdraw_one_that_is_due(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    haul_store *store = rig_open(r, r->local, NULL);
    outcome *second = new_outcome(r);
    haul_load(store, "a.probe", &(haul_load_options){.on_done = withdraw_other, .user = &second});
    rig_ready(r, load_recording(r, "a.probe", second));
    rig_close(r);
    assert_int_equal(second->calls, 0);
}

enum { CHAIN = 20 };

static void release_and_load_next(haul_store *store, haul_asset asset, haul_state state, void *user) {
    int *links = user;
    haul_release(store, asset);
    if (state == HAUL_READY && ++*links < CHAIN)
        haul_load(store, *links % 2 ? "b.probe" : "a.probe",
                  &(haul_load_options){.on_done = release_and_load_next, .user = links});
}

static void callbacks_may_load_and_release(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    rig_write(r, "b.probe", "b");
    haul_store *store = rig_open(r, r->local, NULL);
    int *links = scratch_alloc(r->s, sizeof *links);
    haul_load(store, "a.probe", &(haul_load_options){.on_done = release_and_load_next, .user = links});
    rig_until(r, *links == CHAIN && r->probe.unloads == r->probe.values);
}

static void events_tell_of_each_ending_in_order(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_asset ready = rig_ready(r, haul_load(store, "a.probe", NULL));
    haul_asset failed = haul_load(store, "absent", NULL);
    rig_failed(r, failed);
    expect_event(r, HAUL_EVENT_READY, ready);
    expect_event(r, HAUL_EVENT_FAILED, failed);
    expect_no_event(r);

    haul_release(store, ready);
    haul_update(store, 0);
    expect_event(r, HAUL_EVENT_REMOVED, ready);
    expect_no_event(r);
}

static void unread_events_merge_and_none_is_dropped(void **state) {
    enum { ASSETS = 1500 };
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_asset failing = {0};
    for (int i = 0; i < 3; i++) {
        failing = haul_load(store, "absent", NULL);
        rig_failed(r, failing);
    }
    haul_asset assets[ASSETS];
    for (int i = 0; i < ASSETS; i++)
        assets[i] = rig_ready(r, haul_load(store, scratch_format(r->s, "a.probe?n=%d", i), NULL));
    expect_event(r, HAUL_EVENT_FAILED, failing);
    for (int i = 0; i < ASSETS; i++)
        expect_event(r, HAUL_EVENT_READY, assets[i]);
    expect_no_event(r);
}

static void a_program_that_reads_no_events_does_not_pile_them_up(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    haul_store *store = rig_open(r, r->local, NULL);
    size_t settled = 0;
    for (int i = 0; i < 3000; i++) {
        haul_release(store, rig_ready(r, haul_load(store, "a.probe", NULL)));
        haul_update(store, 0);
        settled = i == 100 ? r->heap.bytes : settled;
    }
    assert_in_range(r->heap.bytes, 0, settled);
    haul_event event;
    while (haul_next_event(store, &event))
        assert_int_not_equal(event.kind, HAUL_EVENT_REMOVED);
}

static void writing_reloads_a_live_asset(void **state) {
    rig *r = *state;
    haul_store *store = rig_open(r, r->local, NULL);
    assert_true(haul_write(store, "mem://a.probe", "one", 3, NULL));
    haul_asset asset = haul_load(store, "mem://a.probe", NULL);
    const probe_value *first = rig_probe(r, asset);
    expect_event(r, HAUL_EVENT_READY, asset);

    assert_true(haul_write(store, "mem://a.probe", "two", 3, NULL));
    assert_true(haul_write(store, "mem://a.probe", "3", 1, NULL));
    assert_ptr_equal(rig_probe(r, asset), first);
    rig_until(r, rig_probe(r, asset)->text[0] == '3');
    expect_event(r, HAUL_EVENT_MODIFIED, asset);
    expect_no_event(r);

    assert_true(haul_write(store, "mem://a.probe", "fail", 4, NULL));
    haul_event event;
    rig_until(r, haul_next_event(store, &event) && event.kind == HAUL_EVENT_FAILED);
    assert_non_null(haul_error_of(store, asset));
    const probe_value *last_good = haul_get(store, asset, &probe_type);
    require(last_good);
    assert_string_equal(last_good->text, "3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(defaults_need_no_options),
        rig_tests(a_load_gives_a_value_and_its_origin),
        rig_tests(a_missing_source_is_an_error),
        rig_tests(holders_share_one_load_and_the_last_frees_it),
        rig_tests(a_value_that_is_loaded_again_before_the_update_stays),
        rig_tests(stale_null_and_made_up_handles_do_nothing),
        rig_tests(a_bad_locator_gives_a_handle_that_fails),
        rig_tests(loading_a_failed_asset_tries_again),
        rig_tests(on_done_runs_once_for_each_ending),
        rig_tests(a_holder_can_withdraw_and_free_its_data),
        rig_tests(a_callback_can_withdraw_one_that_is_due),
        rig_tests(callbacks_may_load_and_release),
        rig_tests(events_tell_of_each_ending_in_order),
        rig_tests(unread_events_merge_and_none_is_dropped),
        rig_test(a_program_that_reads_no_events_does_not_pile_them_up),
        rig_tests(writing_reloads_a_live_asset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
