/* The program's aliases, its own values, and its changes to values. */
#include "support/node.h"

#include <string.h>

static haul_store *open_with_files(rig *r) {
    rig_write(r, "a.node", "a");
    rig_write(r, "b.node", "b");
    return node_open(r, r->local, NULL);
}

static void note_state(haul_store *store, haul_asset asset, haul_state state, void *user) {
    (void)store, (void)asset;
    *(haul_state *)user = state;
}

static void an_alias_and_a_load_share_a_handle_in_either_order(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    haul_asset early = load(r, "early"), failed = load(r, "failed"), late = haul_alias(store, "late");
    assert_true(same_handle(haul_alias(store, "early"), early));
    rig_failed(r, failed);
    assert_true(same_handle(haul_alias(store, "./failed"), failed));
    assert_true(same_handle(load(r, "/late"), late));
    assert_true(same_handle(load_as(r, "late", &doc_type), late));
    haul_asset all[] = {early, failed, late}, a = load(r, "a.node");
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        assert_int_equal(haul_wait(store, all[i], 0), HAUL_UNBOUND);
        assert_null(haul_error_of(store, all[i]));
        assert_string_equal(target_of(r, all[i]), "(none)");
        forget_events(r);
        point(r, all[i], a);
        rig_ready(r, all[i]);
        assert_told(r, all[i], "R");
        assert_ptr_equal(haul_get(store, all[i], &node_type), haul_get(store, a, &node_type));
        assert_null(haul_get(store, all[i], &doc_type));
        assert_true(same_handle(haul_target(store, all[i]), a));
    }
    assert_true(same_handle(haul_target(store, a), a));
}

static void holders_of_the_name_as_any_type_follow(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    rig_write(r, "m.doc", "A= fragment");
    haul_asset typed = load_as(r, "name", &node_type), fragment = load(r, "model#A");
    rig_failed(r, typed);
    rig_failed(r, fragment);
    haul_asset name = alias_to(r, "name", load(r, "a.node"));
    alias_to(r, "model", load(r, "m.doc"));
    assert_text(r, rig_ready(r, typed), "a");
    assert_string_equal(target_of(r, rig_ready(r, fragment)), "m.doc#A");
    point(r, name, load(r, "b.node"));
    until_text(r, typed, "b");
    rig_write(r, "n.doc", "A= other");
    point(r, haul_alias(store, "model"), load(r, "n.doc"));
    until_text(r, fragment, "other");
}

static void on_done_waits_for_a_target(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    haul_asset alias = haul_alias(store, "name");
    haul_state heard = HAUL_LOADING;
    haul_load(store, "name", &(haul_load_options){.on_done = note_state, .user = &heard});
    drain(r);
    assert_int_equal(heard, HAUL_LOADING);
    point(r, alias, load(r, "a.node"));
    rig_until(r, heard == HAUL_READY);
}

static void an_alias_keeps_its_target_and_removal_takes_only_the_name(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    haul_asset a = load_ready(r, "a.node"), first = alias_to(r, "first", a), second = alias_to(r, "second", a);
    haul_release(store, a);
    haul_update(store, 0);
    haul_asset listed[3] = {{0}};
    assert_int_equal(haul_list_assets(store, listed, 3), 1);
    assert_true(same_handle(listed[0], a));
    assert_int_equal(haul_list_aliases(store, listed, 1), 2);
    assert_int_equal(listed[1].slot, 0);

    forget_events(r);
    haul_alias_remove(store, first);
    assert_text(r, first, "a");
    assert_code(rig_failed(r, load(r, "first")), HAUL_ERROR_NOT_FOUND);
    haul_update(store, 0);
    assert_state(r, first, HAUL_UNBOUND);
    assert_text(r, first, "(none)");
    assert_told(r, first, "X");
    assert_false(haul_alias_set(store, first, a, NULL));
    assert_int_equal(haul_list_aliases(store, NULL, 0), 1);
    assert_text(r, second, "a");

    haul_release(store, second);
    assert_code(rig_failed(r, load(r, "second")), HAUL_ERROR_NOT_FOUND);
    haul_update(store, 0);
    assert_int_equal(nodes.alive, 0);
}

static void an_alias_hides_a_file_until_it_goes(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    haul_asset file = load_ready(r, "a.node"), upload = rig_ready(r, load_as(r, "a.node", &gpu_type));
    haul_asset alias = alias_to(r, "a.node", load(r, "b.node"));
    assert_true(same_handle(alias, file));
    until_text(r, file, "b");
    until_text(r, upload, "b");
    haul_alias_remove(store, alias);
    assert_text(r, load_ready(r, "a.node"), "a");
    until_text(r, upload, "a");
    assert_non_null(haul_get(store, upload, &gpu_type));
}

static void retargeting_keeps_the_old_value_until_the_new_one_is_ready(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "a");
    rig_write(r, "b.node", "b dep:slow.node");
    rig_write(r, "slow.node", "slow");
    rig_write(r, "user.node", "dep:outer");
    mock_file *slow = mock_watch(&r->mock, "slow.node");
    slow->hold_at = 0;
    haul_store *store = node_open(r, MOCK_SOURCE, NULL);
    haul_asset a = load(r, "a.node"), inner = alias_to(r, "inner", a), outer = alias_to(r, "outer", inner);
    haul_asset user = load_ready(r, "user.node"), b = load(r, "b.node");
    haul_release(store, a);
    forget_events(r);
    point(r, inner, b);
    until_text(r, b, "b");
    drain(r);
    assert_text(r, outer, "a");
    assert_state(r, outer, HAUL_READY);
    assert_told(r, outer, "");
    slow->hold_at = SIZE_MAX;
    rig_ready(r, b);
    assert_text(r, outer, "a");
    haul_update(store, 0);
    assert_text(r, outer, "b");
    assert_true(same_handle(haul_target(store, outer), b));
    drain(r);
    assert_told(r, inner, "M");
    assert_told(r, outer, "M");
    assert_told(r, user, "D");
    assert_state(r, a, HAUL_INVALID);

    point(r, inner, b);
    drain(r);
    assert_told(r, outer, "");
}

static void a_failing_new_target_leaves_the_old_value(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    haul_asset alias = alias_to(r, "name", load_ready(r, "a.node")), outer = alias_to(r, "outer", alias);
    forget_events(r);
    point(r, alias, load(r, "mem://later.node"));
    rig_until(r, haul_error_of(store, alias));
    assert_contains(haul_error_of(store, alias)->message, "name is mem://later.node: ");
    assert_non_null(haul_error_of(store, outer));
    assert_told(r, alias, "F");
    assert_told(r, outer, "F");
    assert_text(r, outer, "a");
    put(r, "later.node", "later");
    until_text(r, outer, "later");
    assert_told(r, outer, "M");
    assert_null(haul_error_of(store, outer));
}

static void loading_an_alias_tries_its_failed_target_again(void **state) {
    rig *r = *state;
    open_with_files(r);
    haul_asset alias = alias_to(r, "name", load(r, "c.node"));
    assert_contains(rig_failed(r, alias)->message, "name is c.node: ");
    rig_write(r, "c.node", "c");
    assert_text(r, load_ready(r, "name"), "c");
}

static void every_event_of_a_target_reaches_its_aliases(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    haul_asset target = load(r, "mem://t.node"), outer = alias_to(r, "outer", alias_to(r, "inner", target));
    rig_failed(r, outer);
    assert_told(r, outer, "F");
    forget_events(r);
    put(r, "d.node", "d");
    const char *const steps[][3] = {{"t.node", "dep:d.node", "R"},
                                    {"t.node", "new dep:d.node", "M"},
                                    {"d.node", "new", "D"},
                                    {"t.node", "fail", "F"}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        put(r, steps[i][0], steps[i][1]);
        const char *letters;
        rig_until(r, *(letters = told(r, target)));
        assert_string_equal(letters, steps[i][2]);
        assert_told(r, outer, letters);
    }
    assert_contains(haul_error_of(store, outer)->message, "told to fail");
    assert_text(r, outer, "new");
}

static void a_cycle_is_refused_when_it_is_set(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    haul_asset a = load_ready(r, "a.node"), z = alias_to(r, "z", a), x = alias_to(r, "x", alias_to(r, "y", z));
    haul_error error;
    assert_false(haul_alias_set(store, z, x, &error));
    assert_code(&error, HAUL_ERROR_CYCLE);
    assert_contains(error.message, "z -> x -> y -> z");
    assert_false(haul_alias_set(store, z, z, &error));
    assert_contains(error.message, "z -> z");
    rig_write(r, "user.node", "dep:x");
    assert_false(haul_alias_set(store, z, load_ready(r, "user.node"), &error));
    assert_contains(error.message, "z -> user.node -> x -> y -> z");
    drain(r);
    assert_text(r, x, "a");

    assert_false(haul_alias_set(store, a, z, &error));
    assert_code(&error, HAUL_ERROR_ARGUMENT);
    assert_false(haul_alias_set(store, z, (haul_asset){0}, &error));
    assert_code(&error, HAUL_ERROR_ARGUMENT);
    assert_int_equal(haul_alias(store, "../out").slot, 0);
}

static void dependents_of_an_unbound_alias_follow_once_it_is_set(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    rig_write(r, "holds.node", "dep:name");
    rig_write(r, "builds.node", "built need:name");
    haul_asset alias = haul_alias(store, "name"), holds = load(r, "holds.node"), builds = load(r, "builds.node");
    assert_int_equal(haul_wait(store, holds, PATIENCE_MS), HAUL_UNBOUND);
    assert_contains(rig_failed(r, builds)->message, "haul_alias_set");
    point(r, alias, load(r, "a.node"));
    rig_ready(r, holds);
    until_text(r, builds, "built a");
    point(r, alias, load(r, "b.node"));
    until_text(r, builds, "built b");
    point(r, alias, load_as(r, "b.node", &haul_type_bytes));
    rig_until(r, haul_error_of(store, builds));
    assert_code(haul_error_of(store, builds), HAUL_ERROR_WRONG_TYPE);
}

static void dependents_find_an_alias_that_is_removed_and_made_again(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    rig_write(r, "holds.node", "dep:name");
    rig_write(r, "builds.node", "built need:name");
    haul_asset alias = alias_to(r, "name", load(r, "a.node"));
    haul_asset holds = load_ready(r, "holds.node"), builds = load_ready(r, "builds.node");
    haul_alias_remove(store, alias);
    until_state(r, holds, HAUL_FAILED);
    rig_until(r, haul_error_of(store, builds));
    alias_to(r, "name", load(r, "b.node"));
    until_text(r, builds, "built b");
    until_text(r, dependency_of(r, holds, 0), "b");
}

static void an_alias_that_loses_its_value_goes_straight_to_its_new_target(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    haul_asset inner = alias_to(r, "inner", load(r, "a.node")), outer = rig_ready(r, alias_to(r, "outer", inner));
    haul_asset unbound = haul_alias(store, "unbound");
    point(r, outer, unbound);
    haul_update(store, 0);
    assert_text(r, outer, "a");
    haul_alias_remove(store, inner);
    haul_update(store, 0);
    assert_int_equal(haul_wait(store, outer, PATIENCE_MS), HAUL_UNBOUND);
    point(r, unbound, load(r, "b.node"));
    assert_text(r, rig_ready(r, outer), "b");
}

static void count_unload(void *user, const void *value) {
    (void)value;
    ++*(int *)user;
}

static void the_program_adds_and_modifies_values(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    rig_write(r, "holds.node", "dep:name");
    rig_write(r, "builds.node", "built need:name");
    node *own = scratch_alloc(r->s, sizeof *own);
    int *unloads = scratch_alloc(r->s, sizeof *unloads);
    *own = (node){.text = "own"};
    haul_asset added = haul_add(store, &(haul_value){&node_type, own, count_unload, unloads});
    assert_state(r, added, HAUL_READY);
    haul_asset alias = alias_to(r, "name", added), holds = load_ready(r, "holds.node");
    haul_asset builds = load_ready(r, "builds.node");
    assert_code(rig_read_error(r, "name"), HAUL_ERROR_NOT_FOUND);
    forget_events(r);

    assert_null(haul_modify(store, alias, &doc_type));
    assert_ptr_equal(haul_modify(store, alias, &node_type), own);
    *own = (node){.text = "changed"};
    assert_told(r, added, "");
    until_text(r, builds, "built changed");
    assert_told(r, added, "M");
    assert_told(r, alias, "M");
    assert_told(r, holds, "D");

    haul_release(store, added);
    haul_alias_remove(store, alias);
    assert_int_equal(*unloads, 0);
    rig_until(r, *unloads == 1);
    assert_int_equal(haul_add(store, &(haul_value){0}).slot, 0);
}

static void a_modified_value_is_not_kept_for_the_next_load(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "a");
    haul_store *store = node_open(r, r->local, &(haul_options){.asset_memory = 1000000});
    haul_asset a = load_ready(r, "a.node");
    *(node *)haul_modify(store, a, &node_type) = (node){.text = "changed"};
    haul_release(store, a);
    assert_text(r, load_ready(r, "a.node"), "a");
}

static void blocking_calls_go_through_aliases(void **state) {
    rig *r = *state;
    haul_store *store = open_with_files(r);
    haul_asset inner = haul_alias(store, "inner");
    alias_to(r, "outer", inner);
    assert_contains(rig_read_error(r, "outer")->message, "haul_alias_set");
    point(r, inner, load(r, "a.node"));
    assert_string_equal(rig_read(r, "outer").data, "a");
    haul_info info;
    assert_true(haul_stat(store, "outer", &info, NULL));
    assert_int_equal(info.size, 1);
}

static void a_group_counts_one_asset_under_three_names_once(void **state) {
    rig *r = *state;
    rig_write(r, "haul.json", "{\"ids\": {\"hero\": \"m.doc#MeshBody\"}}");
    rig_write(r, "m.doc", "Mesh0=MeshBody body");
    haul_store *store = open_with_files(r);
    haul_asset alias = alias_to(r, "name", load(r, "m.doc#Mesh0"));
    haul_group group = haul_group_load(store, LIST("name", "m.doc#MeshBody", "asset:///#hero"), 3, NULL);
    assert_int_equal(haul_group_wait(store, group, PATIENCE_MS), HAUL_READY);
    haul_progress progress = haul_group_progress(store, group);
    assert_true(progress.items == 1 && progress.items_done == 1 && progress.fraction == 1);
    assert_text(r, haul_group_item(store, group, 2), "body");
    point(r, alias, load(r, "a.node"));
    until_text(r, alias, "a");
    progress = haul_group_progress(store, group);
    assert_true(progress.items == 2 && progress.items_done == 2);
    haul_alias_remove(store, alias);
    haul_update(store, 0);
    assert_int_equal(haul_group_wait(store, group, 0), HAUL_FAILED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(an_alias_and_a_load_share_a_handle_in_either_order),
        rig_tests(holders_of_the_name_as_any_type_follow),
        rig_tests(on_done_waits_for_a_target),
        rig_tests(an_alias_keeps_its_target_and_removal_takes_only_the_name),
        rig_tests(an_alias_hides_a_file_until_it_goes),
        rig_tests(retargeting_keeps_the_old_value_until_the_new_one_is_ready),
        rig_tests(a_failing_new_target_leaves_the_old_value),
        rig_tests(loading_an_alias_tries_its_failed_target_again),
        rig_tests(every_event_of_a_target_reaches_its_aliases),
        rig_tests(a_cycle_is_refused_when_it_is_set),
        rig_tests(dependents_of_an_unbound_alias_follow_once_it_is_set),
        rig_tests(dependents_find_an_alias_that_is_removed_and_made_again),
        rig_tests(an_alias_that_loses_its_value_goes_straight_to_its_new_target),
        rig_tests(the_program_adds_and_modifies_values),
        rig_tests(a_modified_value_is_not_kept_for_the_next_load),
        rig_tests(blocking_calls_go_through_aliases),
        rig_tests(a_group_counts_one_asset_under_three_names_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
