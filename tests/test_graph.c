/* What loaders ask of the graph: dependencies, inputs, settings and redirects, and how failure and change travel. */
#include "support/node.h"

#include <string.h>

static void ready_means_that_every_dependency_is_there(void **state) {
    rig *r = *state;
    rig_write(r, "levels/a.node", "level dep:../shared/b.node");
    rig_write(r, "shared/b.node", "material dep:c.node");
    rig_write(r, "shared/c.node", "texture");
    mock_file *slow = mock_watch(&r->mock, "shared/c.node");
    slow->hold_at = 0;
    haul_store *store = node_open(r, MOCK_SOURCE, NULL);
    haul_asset level = load(r, "levels/a.node");
    rig_until(r, slow->reads == 1 && haul_get(store, level, &node_type));
    assert_state(r, level, HAUL_LOADING);
    assert_told(r, level, "");
    slow->hold_at = SIZE_MAX;
    rig_ready(r, level);
    assert_told(r, level, "R");
    haul_asset texture = dependency_of(r, dependency_of(r, level, 0), 0);
    assert_text(r, texture, "texture");
    assert_int_equal(haul_list_assets(store, NULL, 0), 3);

    haul_release(store, texture);
    assert_state(r, texture, HAUL_READY);
    haul_release(store, level);
    haul_update(store, 0);
    assert_int_equal(nodes.alive, 0);
    assert_state(r, texture, HAUL_INVALID);
}

static void what_is_needed_is_built_in_and_then_freed(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    put(r, "d/a.node", "a need:b.node bytes:../c.inc need:b.node");
    put(r, "d/b.node", "b");
    put(r, "c.inc", "c");
    haul_asset a = load_ready(r, "mem://d/a.node");
    assert_text(r, a, "a b c b");
    assert_int_equal(nodes.calls, 3);
    drain(r);
    assert_int_equal(nodes.alive, 1);
    assert_int_equal(haul_list_assets(store, NULL, 0), 1);

    forget_events(r);
    put(r, "c.inc", "C");
    until_text(r, a, "a b C b");
    drain(r);
    assert_told(r, a, "M");
    put(r, "d/b.node", "B");
    until_text(r, a, "a B C B");
    drain(r);
    assert_told(r, a, "M");
    assert_int_equal(nodes.alive, 1);
}

static void an_upload_drops_its_input_and_still_reloads(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    put(r, "t.node", "need:inner.node");
    put(r, "inner.node", "bytes:pixels.inc");
    put(r, "pixels.inc", "red");
    haul_asset texture = rig_ready(r, load_as(r, "mem://t.node", &gpu_type));
    assert_null(haul_get(store, texture, &node_type));
    for (const char *const *colour = LIST("green", "blue", "grey"); *colour; colour++) {
        drain(r);
        assert_int_equal(nodes.alive, 0);
        assert_int_equal(nodes.uploads_alive, 1);
        forget_events(r);
        put(r, "pixels.inc", *colour);
        until_text(r, texture, *colour);
        assert_told(r, texture, "M");
    }
    assert_int_equal(nodes.uploads, 4);
}

static void an_upload_of_a_fragment_or_variant_still_reloads(void **state) {
    rig *r = *state;
    rig_write(r, "haul.json", "{\"variants\": {\"t.node\": {\"fr\": \"fr.node\"}}}");
    rig_write(r, "t.node", "title");
    rig_write(r, "fr.node", "titre");
    haul_store *store = node_open(r, r->local, NULL);
    put(r, "m.doc", "!Image0=ImageSkin red");
    haul_asset skin = rig_ready(r, load_as(r, "mem://m.doc#ImageSkin", &gpu_type));
    haul_asset title = rig_ready(r, load_as(r, "t.node", &gpu_type));
    for (int round = 0; round < 2; round++) {
        drain(r);
        assert_int_equal(nodes.alive, 0);
        put(r, "m.doc", "!Image0= other\n!Image1=ImageSkin green");
        assert_true(haul_prefer(store, LIST("fr"), NULL));
        until_text(r, skin, "green");
        until_text(r, title, "titre");
        drain(r);
        assert_int_equal(nodes.alive, 0);
        assert_int_equal(nodes.uploads_alive, 2);
        put(r, "m.doc", "!Image0=ImageSkin red");
        assert_true(haul_prefer(store, NULL, NULL));
        until_text(r, skin, "red");
        until_text(r, title, "title");
    }
}

static void progress_counts_the_bytes_of_an_input(void **state) {
    rig *r = *state;
    rig_write(r, "t.node", "0123456789");
    mock_file *file = mock_watch(&r->mock, "t.node");
    file->hold_at = 4;
    haul_store *store = node_open(r, MOCK_SOURCE, NULL);
    haul_group group = haul_group_load(store, LIST("t.node"), 1, &(haul_load_options){.type = &gpu_type});
    rig_until(r, haul_group_progress(store, group).bytes_done == 4);
    file->hold_at = SIZE_MAX;
    assert_int_equal(haul_group_wait(store, group, PATIENCE_MS), HAUL_READY);
    assert_int_equal(haul_group_progress(store, group).bytes_done, 10);
}

static void a_finish_that_fails_is_not_unloaded(void **state) {
    rig *r = *state;
    node_open(r, r->local, NULL);
    put(r, "t.node", "huge");
    haul_asset texture = load_as(r, "mem://t.node", &gpu_type);
    assert_string_equal(rig_failed(r, texture)->message, "mem://t.node: it does not fit the device");
    put(r, "t.node", "small");
    until_state(r, texture, HAUL_READY);
    assert_text(r, texture, "small");
}

static void settings_make_assets_of_their_own(void **state) {
    rig *r = *state;
    node_open(r, r->local, NULL);
    put(r, "t.node", "set:srgb");
    const char *const cases[][2] = {{"?srgb=1", "1"},
                                    {"?srgb=0", "0"},
                                    {"", "unset"},
                                    {"?xsrgb=1&srgb2", "unset"},
                                    {"?a&srgb", ""},
                                    {"?srgb=1&srgb=a%20b", "a b"},
                                    {"?srgb=far-too-long", "unset"}};
    haul_asset assets[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assets[i] = load(r, scratch_format(r->s, "mem://t.node%s", cases[i][0]));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(r, rig_ready(r, assets[i]), cases[i][1]);
    put(r, "t.node", "new");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        until_text(r, assets[i], "new");
}

static void a_redirect_makes_an_alias(void **state) {
    rig *r = *state;
    node_open(r, r->local, NULL);
    put(r, "a.node", "to:b.node");
    put(r, "b.node", "b");
    put(r, "c.node", "c");
    haul_asset a = load_ready(r, "mem://a.node");
    assert_string_equal(target_of(r, a), "mem://b.node");
    for (const char *const *step = LIST("to:c.node", "c", "own", "own", "to:b.node", "b"); *step; step += 2) {
        forget_events(r);
        put(r, "a.node", step[0]);
        until_text(r, a, step[1]);
        drain(r);
        assert_told(r, a, "M");
        assert_int_equal(nodes.alive, 1);
    }
}

static void a_failed_dependency_shows_the_chain_and_leaves_the_value(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "a dep:b.node");
    rig_write(r, "b.node", "b dep:c.node");
    node_open(r, r->local, NULL);
    haul_asset a = load(r, "a.node");
    const haul_error *error = rig_failed(r, a);
    assert_code(error, HAUL_ERROR_NOT_FOUND);
    assert_contains(error->message, "a.node needs b.node needs c.node: ");
    assert_text(r, a, "a");
    assert_told(r, a, "F");

    rig_write(r, "c.node", "c");
    assert_true(same_handle(load_ready(r, "a.node"), a));
    assert_null(haul_error_of(r->store, a));
    assert_told(r, a, "R");
    assert_int_equal(nodes.made, 3);
}

static void a_failed_input_fails_the_load_until_it_is_tried_again(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "a need:b.node");
    rig_write(r, "b.node", "b need:c.node");
    rig_write(r, "c.node", "fail");
    node_open(r, r->local, NULL);
    haul_asset a = load(r, "a.node");
    assert_string_equal(rig_failed(r, a)->message, "a.node needs b.node needs c.node: it was told to fail");
    assert_text(r, a, "(none)");
    rig_write(r, "c.node", "c");
    assert_text(r, load_ready(r, "a.node"), "a b c");
}

static void an_input_whose_reload_failed_is_followed_after_its_holder_leaves(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    put(r, "a.node", "a need:b.node");
    put(r, "b.node", "old");
    haul_asset b = load_ready(r, "mem://b.node"), a = load_ready(r, "mem://a.node");
    put(r, "b.node", "need:c.node");
    rig_until(r, haul_error_of(store, b));
    haul_release(store, b);
    drain(r);
    assert_text(r, a, "a old");
    put(r, "c.node", "c");
    until_text(r, a, "a c");
}

static void a_reference_cannot_leave_the_tree(void **state) {
    rig *r = *state;
    scratch_write_text(r->s, "outside.node", "outside");
    rig_write(r, "a.node", "dep:../outside.node");
    rig_write(r, "b.node", scratch_format(r->s, "bytes:%s", scratch_locator(r->s, "outside.node")));
    node_open(r, r->local, NULL);
    assert_code(rig_failed(r, load(r, "a.node")), HAUL_ERROR_NOT_ALLOWED);
    assert_code(rig_failed(r, load(r, "b.node")), HAUL_ERROR_NOT_ALLOWED);
}

static void a_cycle_fails_with_its_chain_and_is_freed(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    for (const char *const *word = LIST("dep", "need", "to"); *word; word++) {
        rig_write(r, "a.node", scratch_format(r->s, "%s:b.node", *word));
        rig_write(r, "b.node", scratch_format(r->s, "%s:c.node", *word));
        rig_write(r, "c.node", scratch_format(r->s, "%s:a.node", *word));
        rig_write(r, "self.node", scratch_format(r->s, "%s:self.node", *word));
        haul_asset a = load(r, "a.node"), self = load(r, "self.node");
        assert_code(rig_failed(r, a), HAUL_ERROR_CYCLE);
        assert_contains(rig_failed(r, a)->message, "c.node -> a.node -> b.node -> c.node");
        assert_contains(rig_failed(r, self)->message, "self.node -> self.node");
        assert_code(rig_failed(r, load(r, "a.node")), HAUL_ERROR_CYCLE);
        haul_release(store, a);
        haul_release(store, a);
        haul_release(store, self);
        drain(r);
        assert_int_equal(haul_list_assets(store, NULL, 0) + haul_list_aliases(store, NULL, 0), 0);
        assert_int_equal(nodes.alive, 0);
    }
}

static void a_cycle_recovers_wherever_it_is_cut(void **state) {
    rig *r = *state;
    for (const char *const *word = LIST("dep", "need"); *word; word++) {
        node_open(r, r->local, NULL);
        put(r, "a.node", scratch_format(r->s, "%s:b.node", *word));
        put(r, "b.node", scratch_format(r->s, "%s:a.node", *word));
        haul_asset a = load(r, "mem://a.node");
        rig_failed(r, a);
        haul_asset b = load(r, "mem://b.node");
        rig_failed(r, b);
        put(r, "a.node", "a");
        until_state(r, a, HAUL_READY);
        until_state(r, b, HAUL_READY);
    }
}

static void an_edit_that_builds_two_values_from_each_other_is_a_cycle(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    put(r, "a.node", "a need:b.node");
    put(r, "b.node", "b");
    haul_asset b = load_ready(r, "mem://b.node"), a = load_ready(r, "mem://a.node");
    put(r, "b.node", "b need:a.node");
    rig_until(r, haul_error_of(store, b));
    assert_code(haul_error_of(store, b), HAUL_ERROR_CYCLE);
    assert_text(r, a, "a b");
    put(r, "a.node", "a");
    until_text(r, b, "b a");
}

static void a_dependency_can_turn_round(void **state) {
    rig *r = *state;
    node_open(r, r->local, NULL);
    put(r, "a.node", "a dep:b.node");
    put(r, "b.node", "b");
    haul_asset a = load_ready(r, "mem://a.node"), b = load_ready(r, "mem://b.node");
    put(r, "b.node", "B dep:a.node");
    put(r, "a.node", "A");
    until_text(r, a, "A");
    until_text(r, b, "B");
}

static void a_change_is_told_to_each_dependent_once(void **state) {
    rig *r = *state;
    node_open(r, r->local, NULL);
    put(r, "scene.node", "dep:m0.node dep:m1.node");
    put(r, "m0.node", "dep:t.node");
    put(r, "m1.node", "dep:t.node");
    put(r, "t.node", "red");
    haul_asset scene = load_ready(r, "mem://scene.node"), first = dependency_of(r, scene, 0),
               texture = dependency_of(r, first, 0);
    forget_events(r);
    put(r, "t.node", "green");
    until_text(r, texture, "green");
    assert_told(r, texture, "M");
    assert_told(r, first, "D");
    assert_told(r, dependency_of(r, scene, 1), "D");
    assert_told(r, scene, "D");
    drain(r);
    assert_told(r, scene, "");
    assert_int_equal(nodes.made, 5);
}

static void a_reload_keeps_the_old_value_until_its_new_dependencies_are_there(void **state) {
    rig *r = *state;
    rig_write(r, "slow.node", "slow");
    mock_file *slow = mock_watch(&r->mock, "slow.node");
    slow->hold_at = 0;
    node_open(r, MOCK_SOURCE, NULL);
    put(r, "a.node", "old");
    haul_asset a = load_ready(r, "mem://a.node");
    put(r, "a.node", "new dep:" MOCK_SOURCE "/slow.node");
    rig_until(r, slow->reads == 1);
    drain(r);
    assert_text(r, a, "old");
    assert_state(r, a, HAUL_READY);
    slow->hold_at = SIZE_MAX;
    until_text(r, a, "new");
    assert_text(r, dependency_of(r, a, 0), "slow");
}

static void waiting_ends_a_first_load_whose_input_is_being_reloaded(void **state) {
    rig *r = *state;
    node_open(r, r->local, NULL);
    put(r, "a.node", "a need:b.node");
    put(r, "b.node", "old");
    put(r, "m.doc", "A= old\nB= old");
    haul_asset b = load_ready(r, "mem://b.node");
    load_ready(r, "mem://m.doc#A");
    put(r, "b.node", "new");
    put(r, "m.doc", "A= new\nB= new");
    haul_asset a = load_ready(r, "mem://a.node"), fragment = load_ready(r, "mem://m.doc#B");
    assert_text(r, b, "old");
    until_text(r, a, "a new");
    until_text(r, fragment, "new");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(ready_means_that_every_dependency_is_there),
        rig_tests(what_is_needed_is_built_in_and_then_freed),
        rig_tests(an_upload_drops_its_input_and_still_reloads),
        rig_tests(an_upload_of_a_fragment_or_variant_still_reloads),
        rig_tests(progress_counts_the_bytes_of_an_input),
        rig_tests(a_finish_that_fails_is_not_unloaded),
        rig_tests(settings_make_assets_of_their_own),
        rig_tests(a_redirect_makes_an_alias),
        rig_tests(a_failed_dependency_shows_the_chain_and_leaves_the_value),
        rig_tests(a_failed_input_fails_the_load_until_it_is_tried_again),
        rig_tests(an_input_whose_reload_failed_is_followed_after_its_holder_leaves),
        rig_tests(a_reference_cannot_leave_the_tree),
        rig_tests(a_cycle_fails_with_its_chain_and_is_freed),
        rig_tests(a_cycle_recovers_wherever_it_is_cut),
        rig_tests(an_edit_that_builds_two_values_from_each_other_is_a_cycle),
        rig_tests(a_dependency_can_turn_round),
        rig_tests(a_change_is_told_to_each_dependent_once),
        rig_tests(a_reload_keeps_the_old_value_until_its_new_dependencies_are_there),
        rig_tests(waiting_ends_a_first_load_whose_input_is_being_reloaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
