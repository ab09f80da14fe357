/* Very long chains, which would overflow a stack or outlast the test's time-out if a step cost more than it affects,
 * and a graph in which each allocation fails in turn. */
#include "support/node.h"

#include <stdio.h>
#include <string.h>

enum { LENGTH = 100000 };

static void a_chain_of_aliases_is_set_from_either_end(void **state) {
    rig *r = *state;
    haul_asset *chain = scratch_alloc(r->s, (LENGTH + 1) * sizeof *chain);
    for (int from_top = 0; from_top < 2; from_top++) {
        haul_store *store = node_open(r, r->local, NULL);
        put(r, "end.node", "one");
        for (int i = 0; i < LENGTH; i++) {
            char name[16];
            snprintf(name, sizeof name, "%d", i);
            chain[i] = haul_alias(store, name);
        }
        chain[LENGTH] = load_ready(r, "mem://end.node");
        for (int i = 0; i < LENGTH; i++) {
            int at = from_top ? i : LENGTH - 1 - i;
            point(r, chain[at], chain[at + 1]);
        }
        assert_text(r, chain[0], "one");
        haul_error error;
        assert_false(haul_alias_set(store, chain[LENGTH - 1], chain[0], &error));
        assert_contains(error.message, "is a cycle");
        put(r, "end.node", "two");
        until_text(r, chain[0], "two");
        for (int i = LENGTH; i >= 0; i--)
            haul_release(store, chain[i]);
        haul_update(store, 0);
        assert_int_equal(nodes.alive, 0);
    }
}

static void a_chain_of_files_loads_fails_recovers_and_goes(void **state) {
    rig *r = *state;
    for (const char *const *word = LIST("dep", "need", "to"); *word; word++) {
        haul_store *store = node_open(r, r->local, NULL);
        char name[32], text[32];
        for (int i = 0; i < LENGTH; i++) {
            snprintf(name, sizeof name, "%d.node", i);
            snprintf(text, sizeof text, "%s:%d.node", *word, i + 1);
            put(r, name, text);
        }
        haul_asset top = load(r, "mem://0.node");
        assert_int_equal(haul_wait(store, top, 0), HAUL_FAILED);
        assert_code(haul_error_of(store, top), HAUL_ERROR_NOT_FOUND);
        snprintf(name, sizeof name, "%d.node", LENGTH);
        put(r, name, "one");
        while (haul_state_of(store, top) != HAUL_READY)
            haul_update(store, 0);
        haul_update(store, 0);
        put(r, name, "two");
        haul_update(store, 0);
        assert_text(r, top, **word == 'd' ? "" : "two");
        haul_release(store, top);
        haul_update(store, 0);
        assert_int_equal(nodes.alive, 0);
    }
}

static void a_chain_whose_every_link_is_held_is_built_again(void **state) {
    rig *r = *state;
    haul_store *store = node_open(r, r->local, NULL);
    haul_asset top = {0};
    for (int i = 0; i < LENGTH; i++) {
        char name[32], text[32];
        snprintf(name, sizeof name, "mem://%d.node", i);
        snprintf(text, sizeof text, "need:%d.node", i - 1);
        put(r, name + strlen("mem://"), i ? text : "one");
        top = load_ready(r, name);
    }
    put(r, "0.node", "two");
    haul_update(store, 0);
    assert_text(r, top, "two");
    assert_int_equal(nodes.made, 2 * LENGTH);
}

static void expect_text_or_no_memory(rig *r, haul_asset asset, const char *text) {
    haul_state state = haul_wait(r->store, asset, PATIENCE_MS);
    assert_int_not_equal(state, HAUL_LOADING);
    if (state == HAUL_READY)
        assert_text(r, asset, text);
    else if (state == HAUL_FAILED)
        assert_code(rig_failed(r, asset), HAUL_ERROR_MEMORY);
    assert_true(state == HAUL_READY || r->heap.refused);
}

static void play(rig *r) {
    haul_store *store = r->store;
    haul_asset a = load(r, "a.node?k=1"), hero = load_as(r, "asset:///#hero", &gpu_type);
    haul_asset alias = haul_alias(store, "name");
    haul_group group = haul_group_load_tag(store, "all", NULL);
    haul_alias_set(store, alias, a, NULL);
    haul_group_add(store, group, alias);
    expect_text_or_no_memory(r, a, "a NODE b");
    expect_text_or_no_memory(r, hero, "NODE b");
    assert_int_not_equal(haul_group_wait(store, group, PATIENCE_MS), HAUL_LOADING);
    haul_wait(store, load(r, "loop.node"), PATIENCE_MS);
    haul_update(store, 0);
    haul_prefer(store, LIST("fr"), NULL);
    haul_alias_set(store, alias, hero, NULL);
    haul_release(store, haul_add(store, &(haul_value){.type = &node_type, .value = &nodes}));
    haul_update(store, 0);
    haul_update(store, 0);
    if (!r->heap.refused)
        assert_text(r, alias, "fr");
    haul_alias_remove(store, alias);
    haul_group_release(store, group);
    haul_update(store, 0);
}

static void each_allocation_fails_in_turn(void **state) {
    rig *r = *state;
    rig_write(r, "haul.json",
              "{\"ids\": {\"hero\": \"m.doc#Name\"}, \"tags\": {\"all\": [\"a.node\", \"*.doc\"]},"
              " \"variants\": {\"b\": {\"fr\": \"fr.node\"}}}");
    rig_write(r, "a.node", "a dep:M.doc#Name need:b");
    rig_write(r, "m.doc", "!A=Name need:b\nB= b");
    rig_write(r, "b", "NODE b");
    rig_write(r, "fr.node", "fr");
    rig_write(r, "loop.node", "dep:pool.node");
    rig_write(r, "pool.node", "dep:loop.node");
    for (int lasting = 0; lasting < 2; lasting++) {
        r->heap.refused = true;
        for (size_t call = 1; r->heap.refused; call++) {
            r->heap.refused = false;
            r->heap.lasting = lasting;
            r->heap.calls = 0;
            r->heap.fail_at = call;
            if (node_try_open(r, r->local, &(haul_options){.watch = lasting})) {
                play(r);
                r->heap.fail_at = 0;
                load_ready(r, "a.node?k=1");
            }
            rig_close(r);
            if (r->heap.blocks)
                fail_msg("%zu blocks leaked when call %zu failed", (size_t)r->heap.blocks, call);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(each_allocation_fails_in_turn),
        rig_test(a_chain_of_aliases_is_set_from_either_end),
        rig_test(a_chain_whose_every_link_is_held_is_built_again),
        rig_test(a_chain_of_files_loads_fails_recovers_and_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
