/* Hot reload from `haul serve`: ways of saving, and kinds of Source. */
#include "test_serve_watch.h"

#include <signal.h>
#include <stdio.h>

static void every_way_of_saving_reloads_what_changed(void **state) {
    rig *r = *state;
    for (const char *const *name = LIST("plain.node", "d/a b#%41.node", "renamed.node", "slow.node", "same.node");
         *name; name++)
        rig_write(r, *name, "old");
    served web = SERVE(r->s, "local", "--latency", "1");
    watch(r, &web, "", r->mode == RIG_WORKERS);
    haul_asset plain = load_ready(r, "plain.node"), odd = load_ready(r, "d/a b%23%2541.node?k=1"),
               renamed = load_ready(r, "renamed.node"), slow = load_ready(r, "slow.node"),
               same = load_ready(r, "same.node"), missing = load(r, "new/missing.node"), id = load(r, "asset:///#hero");
    rig_failed(r, missing);
    rig_failed(r, id);
    forget_events(r);

    FILE *truncated = fopen(scratch_path(r->s, "local/slow.node"), "w");
    require(truncated);
    rig_write(r, "plain.node", "new");
    rig_write(r, "d/a b#%41.node", "odd");
    require(rename(rig_write(r, "unsaved", "renamed"), scratch_path(r->s, "local/renamed.node")) == 0);
    rig_write(r, "new/missing.node", "found");
    until_text(r, plain, "new");
    fputs("written", truncated);
    fclose(truncated);
    rig_write(r, "haul.json", "{\"ids\": {\"hero\": \"plain.node\"}}");
    until_text(r, odd, "odd");
    until_text(r, renamed, "renamed");
    until_text(r, missing, "found");
    until_text(r, slow, "written");
    until_text(r, id, "new");
    assert_told(r, plain, "M");
    assert_told(r, same, "");
    assert_string_equal(r->warnings, "");
    assert_int_equal(count_occurrences(stop_serving(&web, SIGTERM), "/same.node"), 1);
}

static void a_replaced_bundle_reloads_and_a_loose_file_wins(void **state) {
    rig *r = *state;
    rig_tar(r, "b c.tar", LIST("a.node", "one", "b.node", "bundled", "c.node", "bundled"));
    rig_write(r, "c.node", "loose");
    rig_write(r, "haul.json", "{\"bundles\": [{\"file\": \"b c.tar\", \"assets\": [\"*.node\"]}]}");
    served web = SERVE(r->s, "local");
    watch(r, &web, "/", true);
    assert_text(r, load_ready(r, "c.node"), "loose");
    haul_asset a = load_ready(r, "a.node"), b = load_ready(r, "b.node");
    assert_text(r, b, "bundled");
    rig_tar(r, "b c.tar", LIST("b.node", "bundled", "a.node", "two"));
    rig_write(r, "b.node", "saved");
    until_text(r, a, "two");
    until_text(r, b, "saved");
}

static void subfolders_archives_and_releases_reload(void **state) {
    rig *r = *state;
    const char *const *schemes = LIST("folder", "release", "ours", "stock");
    const char *const *paths = LIST("sub%20dir?token=1", "dist", "ours.tar.zst", "stock.tar");
    haul_asset assets[4] = {0}, same[4] = {0};
    served web = SERVE(r->s, r->local);
    for (const char *const *text = LIST("one", "two"); *text; text++) {
        rig_write(r, "sub dir/a.node", *text);
        rig_write(r, "sub dir/same.node", "same");
        HAUL(r->s, 0, "pack", "local/sub dir", "-o", "local/dist", "--prune");
        HAUL(r->s, 0, "pack", "local/sub dir", "-o", "local/ours.tar.zst");
        rig_tar(r, "stock.tar", LIST("a.node", *text, "same.node", "same"));
        bool is_first = !r->store;
        if (is_first)
            node_open(r, scratch_mkdir(r->s, "empty"), &(haul_options){.watch = true});
        for (size_t i = 0; is_first && schemes[i]; i++) {
            assert_true(haul_bind(r->store, schemes[i], scratch_format(r->s, "%s/%s", web.url, paths[i]), NULL, NULL));
            assets[i] = load_ready(r, scratch_format(r->s, "%s://a.node", schemes[i]));
            same[i] = load_ready(r, scratch_format(r->s, "%s://same.node", schemes[i]));
        }
        if (is_first)
            forget_events(r);
        for (size_t i = 0; schemes[i]; i++)
            until_text(r, assets[i], *text);
    }
    drain(r);
    for (size_t i = 0; schemes[i]; i++) {
        assert_told(r, assets[i], "M");
        assert_told(r, same[i], "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(every_way_of_saving_reloads_what_changed),
        rig_test_in(every_way_of_saving_reloads_what_changed, workers),
        rig_test_in(a_replaced_bundle_reloads_and_a_loose_file_wins, jobs),
        rig_test(subfolders_archives_and_releases_reload),
        rig_test_in(subfolders_archives_and_releases_reload, workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
