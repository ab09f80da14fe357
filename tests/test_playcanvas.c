/* The PlayCanvas engine's own bundles. The other direction needs Node, and is in playcanvas/. */
#include "support/process.h"
#include "support/rig.h"

#include <unistd.h>

static void check_bundle(rig *r, const char *file, size_t count) {
    const char *path = scratch_format(r->s, HAUL_SHARED_DIR "/formats/tar/playcanvas/%s", file);
    if (access(path, R_OK) != 0)
        skip();
    process_must(r->s, ARGV("tar", "-xf", path, "--no-same-owner", "-C", scratch_mkdir(r->s, file)), NULL);
    rig_write(r, "haul.json", scratch_format(r->s, "{\"bundles\": [{\"file\": \"%s\"}]}", file));
    process_must(r->s, ARGV("cp", path, r->local), NULL);
    for (const char *const *source = LIST(path, r->local); *source; source++) {
        haul_store *store = rig_open(r, *source, NULL);
        haul_group all = haul_group_load_folder(store, "", NULL);
        assert_int_equal(haul_group_wait(store, all, PATIENCE_MS), HAUL_READY);
        assert_int_equal(haul_group_progress(store, all).items, count);
        for (size_t i = 0; i < count; i++) {
            const char *name = haul_locator_of(store, haul_group_item(store, all, i));
            assert_blob_equal(rig_read(r, name), scratch_read(r->s, scratch_format(r->s, "%s/%s", file, name)));
        }
    }
    rig_close(r);
    scratch_remove(r->s, scratch_format(r->s, "local/%s", file));
}

static void its_bundles_load_as_a_source_and_from_a_catalog(void **state) {
    check_bundle(*state, "example-bundle.tar", 2);
    check_bundle(*state, "example-bundle-2024.tar", 2);
    check_bundle(*state, "test-bundle-2024.tar", 12);
    check_bundle(*state, "test.tar", 7);
    check_bundle(*state, "test-bundle-2018-macos.tar.gz", 13);
}

int main(void) {
    const struct CMUnitTest tests[] = {rig_test(its_bundles_load_as_a_source_and_from_a_catalog)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
