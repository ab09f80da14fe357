/* Priorities, cancellation, budgets and limits, and many threads at once. */
#include "support/rig.h"

#include <haul/pack.h>

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum { QUEUED = 100 };

/* Opens a store with one worker and keeps that busy, so that all that follows is queued. Returns the next turn. */
static int open_with_busy_worker(rig *r) {
    rig_write(r, "gate.probe", "gate");
    for (int i = 0; i < QUEUED; i++)
        rig_write(r, scratch_format(r->s, "%d.probe", i), "queued");
    rig_write(r, "urgent.probe", "urgent");
    rig_open(r, r->local, &(haul_options){.threads = 1});
    if (r->mode == RIG_NO_THREADS)
        return 0;
    haul_load(r->store, "gate.probe", NULL);
    rig_until(r, r->probe.calls == 1);
    return 1;
}

static void load_queued(rig *r, haul_asset *assets) {
    for (int i = 0; i < QUEUED; i++)
        assets[i] = haul_load(r->store, scratch_format(r->s, "%d.probe", i), NULL);
}

/* haul_wait may favour what it waits for, so the order is left to haul_update. */
static void run_until_values(rig *r, int count) {
    r->probe.gate_is_open = true;
    rig_until(r, r->probe.values == count);
}

static void an_urgent_load_goes_next_and_equals_go_in_order(void **state) {
    rig *r = *state;
    int next = open_with_busy_worker(r);
    haul_asset assets[QUEUED];
    haul_asset idle = haul_load(r->store, "urgent.probe?idle", &(haul_load_options){.priority = -1});
    load_queued(r, assets);
    haul_asset urgent = haul_load(r->store, "urgent.probe", &(haul_load_options){.priority = 10});
    run_until_values(r, next + QUEUED + 2);
    assert_int_equal(rig_probe(r, urgent)->turn, next);
    for (int i = 0; i < QUEUED; i++)
        assert_int_equal(rig_probe(r, assets[i])->turn, next + 1 + i);
    assert_int_equal(rig_probe(r, idle)->turn, next + 1 + QUEUED);
}

static void a_priority_can_be_raised_but_not_lowered(void **state) {
    rig *r = *state;
    int next = open_with_busy_worker(r);
    haul_asset assets[QUEUED];
    load_queued(r, assets);
    haul_raise_priority(r->store, assets[70], 5);
    haul_raise_priority(r->store, assets[90], 9);
    haul_raise_priority(r->store, assets[90], -3);
    haul_load(r->store, "80.probe", &(haul_load_options){.priority = 7});
    run_until_values(r, next + QUEUED);
    assert_int_equal(rig_probe(r, assets[90])->turn, next);
    assert_int_equal(rig_probe(r, assets[80])->turn, next + 1);
    assert_int_equal(rig_probe(r, assets[70])->turn, next + 2);
    assert_int_equal(rig_probe(r, assets[0])->turn, next + 3);
}

static void a_queued_load_that_is_released_never_runs(void **state) {
    rig *r = *state;
    int next = open_with_busy_worker(r);
    haul_asset assets[QUEUED];
    load_queued(r, assets);
    for (int i = 0; i < QUEUED - 1; i++)
        haul_release(r->store, assets[i]);
    r->probe.gate_is_open = true;
    rig_ready(r, assets[QUEUED - 1]);
    rig_close(r);
    assert_int_equal(r->probe.calls, next + 1);
}

static void a_load_can_be_released_after_any_step(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    for (int steps = 0; steps < 12; steps++) {
        haul_store *store = rig_open(r, r->local, NULL);
        haul_asset assets[] = {haul_prefetch(store, "a.probe", NULL), haul_load(store, "a.probe", NULL)};
        for (int i = 0; i < steps; i++)
            haul_update(store, 1);
        haul_release(store, assets[0]);
        haul_release(store, assets[1]);
        haul_update(store, 0);
        assert_int_equal(r->probe.unloads, r->probe.values);
        assert_string_equal(rig_probe(r, haul_load(store, "a.probe", NULL))->text, "a");
    }
}

static void requests_wait_for_the_protocol_by_priority(void **state) {
    rig *r = *state;
    for (int i = 0; i < QUEUED; i++)
        rig_write(r, scratch_format(r->s, "%d.probe", i), "queued");
    rig_write(r, "slow.bin", "slow");
    r->mock.capacity = 1;
    mock_file *slow = mock_watch(&r->mock, "slow.bin");
    mock_file *raised = mock_watch(&r->mock, "50.probe");
    slow->hold_at = raised->hold_at = 0;
    rig_open(r, MOCK_SOURCE, NULL);
    rig_load_bytes(r, "slow.bin");
    rig_until(r, slow->reads == 1);
    haul_asset assets[QUEUED];
    load_queued(r, assets);
    assert_int_equal(haul_wait(r->store, assets[0], 20), HAUL_LOADING);
    haul_raise_priority(r->store, assets[50], 1);

    int before = r->mock.requests;
    slow->hold_at = SIZE_MAX;
    rig_until(r, raised->reads == 1);
    assert_int_equal(r->mock.requests, before + 1);
    raised->hold_at = SIZE_MAX;
    run_until_values(r, QUEUED);
    assert_false(r->mock.over_capacity);
}

static void release_while_the_loader_runs_and_load_again(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "gate");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_asset old = haul_load(store, "a.probe", NULL);
    rig_until(r, r->probe.calls == 1);
    haul_release(store, old);
    haul_asset fresh = haul_load(store, "a.probe", NULL);
    assert_false(same_handle(old, fresh));
    r->probe.gate_is_open = true;
    assert_int_equal(rig_probe(r, fresh)->turn, 1);
    rig_until(r, r->probe.unloads == 1);
    assert_int_equal(r->probe.values, 2);
    assert_int_equal(haul_state_of(store, old), HAUL_INVALID);
    assert_string_equal(rig_probe(r, fresh)->text, "gate");
}

static void a_loader_sees_that_it_was_cancelled(void **state) {
    rig *r = *state;
    rig_write(r, "a.probe", "linger");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_asset asset = haul_load(store, "a.probe", NULL);
    rig_until(r, r->probe.calls == 1);
    assert_int_equal(haul_wait(store, asset, 5), HAUL_LOADING);
    assert_int_equal(r->probe.values, 0);
    haul_release(store, asset);
    rig_until(r, r->probe.unloads == 1);
}

static void a_transfer_stops_after_its_last_holder(void **state) {
    rig *r = *state;
    rig_write(r, "slow.bin", "0123456789");
    mock_file *slow = mock_watch(&r->mock, "slow.bin");
    slow->hold_at = 2;
    haul_store *store = rig_open(r, MOCK_SOURCE, NULL);
    haul_asset asset = rig_load_bytes(r, "slow.bin");
    rig_load_bytes(r, "slow.bin");
    rig_until(r, slow->sent == 2);
    haul_release(store, asset);
    slow->hold_at = 5;
    rig_until(r, slow->sent == 5);
    assert_int_equal(slow->cancelled, 0);
    haul_release(store, asset);
    rig_until(r, slow->cancelled == 1);
    assert_int_equal(slow->reads, 1);
}

static void closing_ends_transfers_and_loaders(void **state) {
    rig *r = *state;
    rig_write(r, "slow.bin", "0123456789");
    rig_write(r, "a.probe", "linger");
    mock_file *slow = mock_watch(&r->mock, "slow.bin");
    slow->hold_at = 2;
    haul_store *store = rig_open(r, MOCK_SOURCE, NULL);
    if (r->mode != RIG_NO_THREADS) {
        haul_load(store, "a.probe", NULL);
        rig_until(r, r->probe.calls == 1);
    }
    for (int i = 0; i < QUEUED; i++)
        rig_load_bytes(r, scratch_format(r->s, "slow.bin?n=%d", i));
    rig_until(r, slow->reads > 0);
    rig_close(r);
    assert_int_equal(slow->cancelled, slow->reads);
    assert_int_equal(r->mock.closed, 1);
}

static void closing_before_the_source_answers(void **state) {
    rig *r = *state;
    rig_write(r, "haul.json", "{}");
    mock_file *catalog = mock_watch(&r->mock, "haul.json");
    catalog->hold_at = 0;
    haul_store *store = rig_open(r, MOCK_SOURCE, NULL);
    haul_asset asset = haul_load(store, "a.probe", NULL);
    rig_until(r, catalog->reads == 1);
    assert_int_equal(haul_wait(store, asset, 5), HAUL_LOADING);
    rig_close(r);
    assert_int_equal(catalog->cancelled, 1);
}

static void restore_file_limit(void *limit) {
    setrlimit(RLIMIT_NOFILE, limit);
}

static void loaders_read_second_files_with_few_descriptors(void **state) {
    enum { ASSETS = 2000 };
    rig *r = *state;
    for (int i = 0; i < ASSETS; i++) {
        rig_write(r, scratch_format(r->s, "%d.probe", i), scratch_format(r->s, "read:second/%d", i));
        rig_write(r, scratch_format(r->s, "second/%d", i), scratch_format(r->s, "text %d", i));
    }
    struct rlimit *limit = scratch_alloc(r->s, sizeof *limit);
    require(getrlimit(RLIMIT_NOFILE, limit) == 0);
    scratch_defer(r->s, restore_file_limit, limit);
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, limit->rlim_max}) == 0);

    const char *sources[] = {r->local, MOCK_SOURCE};
    for (size_t run = 0; run < 4; run++) {
        rig_open(r, sources[run / 2], &(haul_options){.threads = run % 2 ? 8 : 1});
        haul_asset assets[ASSETS];
        for (int i = 0; i < ASSETS; i++)
            assets[i] = haul_load(r->store, scratch_format(r->s, "%d.probe", i), NULL);
        for (int i = 0; i < ASSETS; i++)
            assert_string_equal(rig_probe(r, assets[i])->text, scratch_format(r->s, "text %d", i));
    }
}

static void take_a_millisecond(haul_store *store, haul_asset asset, haul_state state, void *user) {
    (void)store, (void)asset, (void)state;
    for (double end = rig_now_ms() + 1; rig_now_ms() < end;)
        doze();
    ++*(int *)user;
}

static void an_update_keeps_to_its_budget(void **state) {
    enum { RESULTS = 500 };
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    haul_store *store = rig_open(r, r->local, NULL);
    int *done = scratch_alloc(r->s, sizeof *done);
    for (int i = 0; i < RESULTS; i++)
        haul_load(store, scratch_format(r->s, "a.probe?n=%d", i),
                  &(haul_load_options){.on_done = take_a_millisecond, .user = done});
    /* Each callback takes at least 1 ms, so a slow machine can only lower the count. */
    for (double until = rig_now_ms() + PATIENCE_MS; *done < RESULTS;) {
        int before = *done;
        haul_update(store, 2000);
        assert_in_range(*done - before, 0, 3);
        require(rig_now_ms() < until);
    }

    /* Once results wait, even the least budget moves one. */
    for (int i = 0; i < 5; i++)
        haul_load(store, "a.probe?n=0", &(haul_load_options){.on_done = take_a_millisecond, .user = done});
    for (int i = 1; i <= 5; i++) {
        haul_update(store, 1);
        assert_int_equal(*done, RESULTS + i);
    }
}

static void unload_slowly(void *user, const void *value) {
    (void)value;
    take_a_millisecond(NULL, (haul_asset){0}, HAUL_INVALID, user);
}

static void unloads_and_callbacks_share_one_budget(void **state) {
    enum { EACH = 4 };
    rig *r = *state;
    rig_write(r, "a.probe", "a");
    haul_store *store = rig_open(r, r->local, NULL);
    rig_ready(r, haul_load(store, "a.probe", NULL));
    int *unloads = scratch_alloc(r->s, sizeof *unloads), *calls = scratch_alloc(r->s, sizeof *calls);
    for (int i = 0; i < EACH; i++) {
        haul_release(store, haul_add(store, &(haul_value){&probe_type, unloads, unload_slowly, unloads}));
        haul_load(store, "a.probe", &(haul_load_options){.on_done = take_a_millisecond, .user = calls});
    }
    for (int updates = 0; *calls < EACH || *unloads < EACH; updates++) {
        int before = *calls + *unloads;
        haul_update(store, 500);
        assert_in_range(*calls + *unloads - before, 0, 1);
        assert_true(*calls >= *unloads - 1 && updates < 100);
    }
}

enum { THREADS = 4, FILES = 24, STEPS = 1500 };

typedef struct crowd_member {
    rig *r;
    uint64_t seed;
    atomic_int *finished;
    int wrong;
} crowd_member;

static void *load_read_and_release(void *argument) {
    crowd_member *me = argument;
    haul_store *store = me->r->store;
    haul_asset held[8] = {{0}};
    for (int step = 0; step < STEPS; step++) {
        char name[32];
        snprintf(name, sizeof name, "%zu.probe", random_below(&me->seed, FILES));
        haul_asset *slot = &held[random_below(&me->seed, COUNT_OF(held))];
        haul_bytes bytes;
        switch (random_below(&me->seed, 5)) {
        case 0:
            me->wrong += !haul_read(store, name, &bytes, NULL) || bytes.size != strlen(name) ||
                         memcmp(bytes.data, name, bytes.size) != 0;
            haul_bytes_release(&bytes);
            break;
        case 1:
            haul_retain(store, *slot);
            haul_raise_priority(store, *slot, step);
            haul_release(store, *slot);
            break;
        case 2:
            haul_release(store, *slot);
            *slot = haul_prefetch(store, name, NULL);
            break;
        default:
            haul_release(store, *slot);
            *slot = haul_load(store, name, NULL);
        }
    }
    for (size_t i = 0; i < COUNT_OF(held); i++)
        haul_release(store, held[i]);
    ++*me->finished;
    return NULL;
}

/* Returns how many values were not those of their file. */
static int check_events(haul_store *store) {
    int wrong = 0;
    for (haul_event event; haul_next_event(store, &event);) {
        const probe_value *value = haul_get(store, event.asset, &probe_type);
        wrong += event.kind == HAUL_EVENT_FAILED || (value && strcmp(value->text, value->locator) != 0);
    }
    return wrong;
}

static void run_crowd(rig *r, const char *source) {
    haul_store *store = rig_open(r, source, NULL);
    atomic_int finished = 0;
    pthread_t threads[THREADS];
    crowd_member members[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        members[i] = (crowd_member){r, i + 1, &finished, 0};
        require(pthread_create(&threads[i], NULL, load_read_and_release, &members[i]) == 0);
    }
    int wrong = 0;
    while (finished < THREADS) {
        haul_update(store, 500);
        wrong += check_events(store);
        doze();
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        wrong += members[i].wrong;
    }
    assert_int_equal(wrong, 0);
    rig_until(r, r->probe.unloads == r->probe.values);
    assert_string_equal(rig_probe(r, haul_load(store, "0.probe", NULL))->text, "0.probe");
}

static void many_threads_load_read_and_release(void **state) {
    rig *r = *state;
    for (int i = 0; i < FILES; i++) {
        const char *name = scratch_format(r->s, "%d.probe", i);
        rig_write(r, name, name);
    }
    const char *release = scratch_path(r->s, "release");
    assert_true(haul_pack(r->local, release, &(haul_pack_options){.bundle_size = 64}, NULL, NULL));
    run_crowd(r, r->local);
    run_crowd(r, MOCK_SOURCE);
    run_crowd(r, release);
    r->without_hooks = true;
    run_crowd(r, release);
    r->without_hooks = false;
    rig_close(r);
    r->mock.folder = release;
    run_crowd(r, MOCK_SOURCE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(an_urgent_load_goes_next_and_equals_go_in_order),
        rig_tests(a_priority_can_be_raised_but_not_lowered),
        rig_tests(a_queued_load_that_is_released_never_runs),
        rig_test(a_load_can_be_released_after_any_step),
        rig_tests(requests_wait_for_the_protocol_by_priority),
        rig_threaded_tests(release_while_the_loader_runs_and_load_again),
        rig_threaded_tests(a_loader_sees_that_it_was_cancelled),
        rig_tests(a_transfer_stops_after_its_last_holder),
        rig_tests(closing_ends_transfers_and_loaders),
        rig_tests(closing_before_the_source_answers),
        rig_tests(loaders_read_second_files_with_few_descriptors),
        rig_tests(an_update_keeps_to_its_budget),
        rig_test(unloads_and_callbacks_share_one_budget),
        rig_tests(many_threads_load_read_and_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
