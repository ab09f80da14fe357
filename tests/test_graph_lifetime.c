/* The order in which the graph is worked on, and how long its values stay. */
#include "support/node.h"

#include <string.h>

static void an_urgent_asset_and_its_dependency_go_next(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, &(haul_options){.threads = 1});
    rig_write(r, "gate.node", "gate");
    rig_write(r, "urgent.node", "dep:part.node");
    rig_write(r, "part.node", "part");
    haul_group rest = haul_group_load(store, LIST("gate.node"), r->mode != RIG_NO_THREADS, NULL);
    rig_until(r, r->mode == RIG_NO_THREADS || nodes.at_gate);
    for (int i = 0; i < 100; i++) {
        const char *name = scratch_format(r->s, "%d.node", i);
        rig_write(r, name, "idle");
        haul_group_add(store, rest, load(r, name));
    }
    haul_load(store, "urgent.node", &(haul_load_options){.priority = 5});
    r->probe.gate_is_open = true;
    assert_int_equal(haul_group_wait(store, rest, PATIENCE_MS), HAUL_READY);
    assert_contains(node_order(), "urgent.node part.node 0.node ");
}

static void a_raised_priority_reaches_dependencies_through_aliases(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    for (const char *const *name = LIST("first.node", "second.node", "part.node"); *name; name++)
        rig_write(r, *name, "idle");
    rig_write(r, "top.node", "dep:part.node");
    haul_asset top = haul_load(store, "top.node", &(haul_load_options){.priority = -5});
    while (!haul_get(store, top, &node_type))
        haul_update(store, 1);
    load(r, "first.node");
    haul_asset second = load(r, "second.node");
    haul_raise_priority(store, alias_to(r, "name", top), 5);
    rig_ready(r, second);
    assert_string_equal(node_order(), "top.node part.node first.node second.node ");
}

static int pick_large(void *user, const char *name, const haul_bundle_info *candidates, size_t count) {
    (void)user, (void)name;
    return strstr(candidates[0].name, "large") ? 0 : (int)count - 1;
}

static void dependencies_inherit_use_bundle(void **state) {
    rig *r = *state;
    const char *script = "need:b.node need:m.doc#A need:old.node";
    rig_write(r, "a.node", script);
    rig_write(r, "b.node", "loose");
    rig_write(r, "m.doc", "!A= need:b.node");
    rig_tar(r, "small.tar", LIST("b.node", "small"));
    rig_tar(r, "large.tar", LIST("b.node", "large"));
    rig_write(r, "haul.json",
              "{\"aliases\": {\"old.node\": \"b.node\"}, \"bundles\": ["
              "{\"file\": \"small.tar\", \"size\": 1, \"assets\": [\"b.node\"]},"
              "{\"file\": \"large.tar\", \"size\": 2, \"assets\": [\"b.node\"]}]}");
    const haul_bundle_chooser choosers[] = {NULL, HAUL_BUNDLE_NEVER, pick_large};
    const char *const expected[] = {"small small small", "loose loose loose", "large large large"};
    for (size_t i = 0; i < COUNT_OF(choosers); i++) {
        haul_store *store = node_open(r, r->local, NULL);
        assert_text(r, rig_ready(r, haul_load(store, "a.node", &(haul_load_options){.use_bundle = choosers[i]})),
                    expected[i]);
    }
}

static void many_assets_that_each_need_a_file_share_one_worker(void **state) {
    enum { COUNT = 2000 };
    rig *r = *state;
    haul_store *store = node_open(r, r->local, &(haul_options){.threads = 1, .max_open_files = 2});
    for (int i = 0; i < COUNT; i++) {
        rig_write(r, scratch_format(r->s, "n/%04d.node", i), scratch_format(r->s, "bytes:../i/%d.inc", i));
        rig_write(r, scratch_format(r->s, "i/%d.inc", i), scratch_format(r->s, "%d", i));
    }
    haul_group group = haul_group_load_folder(store, "n", NULL);
    assert_int_equal(haul_group_wait(store, group, PATIENCE_MS), HAUL_READY);
    for (size_t i = 0; i < COUNT; i++)
        assert_text(r, haul_group_item(store, group, i), scratch_format(r->s, "%zu", i));
}

static void a_load_that_waits_leaves_the_worker_free(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "need:slow.node");
    rig_write(r, "slow.node", "slow");
    rig_write(r, "other.node", "other");
    mock_file *slow = mock_watch(&r->mock, "slow.node");
    slow->hold_at = 0;
    haul_store *store = node_open(r, MOCK_SOURCE, &(haul_options){.threads = 1});
    haul_asset a = load(r, "a.node");
    rig_until(r, slow->reads == 1);
    load_ready(r, "other.node");
    assert_state(r, a, HAUL_LOADING);
    haul_release(store, a);
    rig_until(r, slow->cancelled == 1);
}

static void finishing_keeps_to_the_budget(void **state) {
    enum { COUNT = 100 };
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    put(r, "t.node", "pixels");
    nodes.upload_us = 1000;
    for (int i = 0; i < COUNT; i++)
        load_as(r, scratch_format(r->s, "mem://t.node?%d", i), &gpu_type);
    for (double until = rig_now_ms() + PATIENCE_MS; nodes.uploads < COUNT; require(rig_now_ms() < until)) {
        int before = nodes.uploads;
        haul_update(store, 2000);
        assert_in_range(nodes.uploads - before, 0, 2);
    }
}

static void a_release_while_the_loader_runs_leaves_one_result(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    put(r, "a.node", "dep:b.node gate need:b.node");
    put(r, "b.node", "b");
    haul_asset old = load(r, "mem://a.node");
    rig_until(r, nodes.at_gate);
    haul_release(store, old);
    haul_asset fresh = load(r, "mem://a.node");
    r->probe.gate_is_open = true;
    assert_text(r, rig_ready(r, fresh), "gate b");
    assert_state(r, old, HAUL_INVALID);
    rig_until(r, nodes.alive == 2);
}

static void a_shared_dependency_goes_with_its_last_holder(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    put(r, "one.node", "dep:t.node");
    put(r, "two.node", "dep:t.node");
    put(r, "t.node", "texture");
    haul_asset one = load_ready(r, "mem://one.node"), two = load_ready(r, "mem://two.node");
    haul_asset texture = dependency_of(r, one, 0);
    haul_release(store, one);
    haul_update(store, 0);
    assert_text(r, texture, "texture");
    forget_events(r);
    haul_release(store, two);
    assert_int_equal(nodes.alive, 2);
    haul_update(store, 0);
    assert_int_equal(nodes.alive, 0);
    assert_told(r, texture, "X");
}

static void use(rig *r, const char *locator) {
    haul_release(r->store, load_ready(r, locator));
    haul_update(r->store, 0);
}

static void unused_assets_stay_within_the_budget_oldest_out(void **state) {
    rig *r = *state;
    node_open(r, r->local, &(haul_options){.asset_memory = 250000});
    for (const char *const *name = LIST("a.node", "b.node", "c.node"); *name; name++)
        put(r, *name, "cost:100000");
    put(r, "large.node", "cost:300000");
    for (const char *const *name = LIST("a", "b", "a", "large", "c", "a", "b"); *name; name++) {
        use(r, scratch_format(r->s, "mem://%s.node", *name));
        assert_in_range(nodes.alive, 1, 2);
    }
    assert_string_equal(node_order(), "mem://a.node mem://b.node mem://large.node mem://c.node mem://b.node ");
}

static void the_budget_counts_what_only_unused_assets_reach(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, &(haul_options){.asset_memory = 250000});
    put(r, "one.node", "dep:t.node");
    put(r, "two.node", "dep:t.node");
    put(r, "t.node", "cost:1000000");
    haul_asset two = load_ready(r, "mem://two.node");
    use(r, "mem://one.node");
    haul_release(store, dependency_of(r, two, 0));
    haul_update(store, 0);
    assert_int_equal(nodes.alive, 3);
    haul_release(store, two);
    haul_update(store, 0);
    assert_int_equal(nodes.alive, 0);
}

static void a_kept_asset_is_never_out_of_date(void **state) {
    rig *r = *state;
    node_open(r, r->local, &(haul_options){.asset_memory = 1000000});
    put(r, "a.node", "a need:m.doc#A dep:b.node");
    put(r, "m.doc", "A= old");
    put(r, "b.node", "old");
    use(r, "mem://a.node");
    put(r, "b.node", "new");
    drain(r);
    haul_asset a = load_ready(r, "mem://a.node");
    until_text(r, dependency_of(r, a, 0), "new");
    haul_release(r->store, a);
    put(r, "m.doc", "A= new");
    drain(r);
    assert_text(r, load_ready(r, "mem://a.node"), "a new");
}

static void closing_in_the_midst_of_it_leaks_nothing(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "dep:m.doc#B need:slow.node");
    rig_write(r, "m.doc", "!A=B dep:b.node");
    rig_write(r, "b.node", "b");
    rig_write(r, "slow.node", "slow");
    mock_watch(&r->mock, "slow.node")->hold_at = 0;
    for (int steps = 0; steps < 60; steps++) {
        haul_store *store = node_open(r, MOCK_SOURCE, NULL);
        alias_to(r, "name", load_as(r, "a.node", &gpu_type));
        haul_group_load_folder(store, "", NULL);
        load_as(r, "m.doc#B", &gpu_type);
        for (int i = 0; i < steps; i++)
            haul_update(store, 1);
        rig_close(r);
        assert_int_equal(r->heap.blocks, 0);
    }
}

static void closing_while_a_freed_input_is_looked_up_again_leaks_nothing(void **state) {
    rig *r = *state;
    rig_write(r, "haul.json", "{\"variants\": {\"t.node\": {\"fr\": \"fr.node\"}}}");
    rig_write(r, "t.node", "title");
    rig_write(r, "fr.node", "titre");
    mock_file *plain = mock_watch(&r->mock, "t.node");
    plain->hold_at = 0;
    haul_store *store = node_open(r, MOCK_SOURCE, &(haul_options){.preferences = LIST("fr")});
    rig_ready(r, load_as(r, "t.node", &gpu_type));
    drain(r);
    assert_true(haul_prefer(store, NULL, NULL));
    rig_until(r, plain->reads == 1);
    rig_close(r);
    assert_int_equal(plain->cancelled, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(an_urgent_asset_and_its_dependency_go_next),
        rig_test_in(an_urgent_asset_and_its_dependency_go_next, workers),
        rig_test(a_raised_priority_reaches_dependencies_through_aliases),
        rig_tests(dependencies_inherit_use_bundle),
        rig_tests(many_assets_that_each_need_a_file_share_one_worker),
        rig_tests(a_load_that_waits_leaves_the_worker_free),
        rig_tests(finishing_keeps_to_the_budget),
        rig_threaded_tests(a_release_while_the_loader_runs_leaves_one_result),
        rig_tests(a_shared_dependency_goes_with_its_last_holder),
        rig_tests(unused_assets_stay_within_the_budget_oldest_out),
        rig_tests(the_budget_counts_what_only_unused_assets_reach),
        rig_tests(a_kept_asset_is_never_out_of_date),
        rig_tests(closing_in_the_midst_of_it_leaks_nothing),
        rig_tests(closing_while_a_freed_input_is_looked_up_again_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
