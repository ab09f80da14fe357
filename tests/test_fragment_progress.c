#include "support/node.h"

#include <string.h>

static void a_file_counts_once_for_all_its_fragments(void **state) {
    rig *r = *state;
    const char *document = "A=first one\n!B= two\n";
    rig_write(r, "m.doc", document);
    rig_write(r, "plain.node", "12345");
    haul_store *store = node_open(r, r->local, NULL);
    const char *locators[] = {"m.doc#first", "m.doc#A", "m.doc#B", "m.doc", "plain.node"};
    haul_group group = haul_group_load(store, locators, COUNT_OF(locators), NULL);
    assert_int_equal(haul_group_wait(store, group, 0), HAUL_READY);
    haul_progress progress = haul_group_progress(store, group);
    assert_int_equal(progress.items, 4);
    assert_int_equal(progress.bytes, strlen(document) + 5);
    assert_int_equal(progress.bytes_done, progress.bytes);
    haul_group_release(store, group);
    drain(r);
    assert_int_equal(haul_list_assets(store, NULL, 0), 0);
    assert_int_equal(nodes.alive, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {rig_tests(a_file_counts_once_for_all_its_fragments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
