/* Hot reload from real folders and archives. */
#include "support/node.h"

#include <haul/pack.h>

#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

static haul_store *watch(rig *r, const char *source) {
    rig_write(r, "marker.node", "0");
    return node_open(r, source, &(haul_options){.watch = true});
}

/* Changes are taken in order, so once a later one has shown, the earlier ones have had their chance. */
static void catch_up(rig *r) {
    static int turn;
    const char *text = scratch_format(r->s, "%d", ++turn);
    haul_asset marker = load_ready(r, "marker.node");
    rig_write(r, "marker.node", text);
    until_text(r, marker, text);
    haul_release(r->store, marker);
    drain(r);
}

static void move(rig *r, const char *from, const char *to) {
    assert_int_equal(rename(scratch_path(r->s, "%s", from), scratch_path(r->s, "%s", to)), 0);
}

static void every_way_of_saving_ends_on_the_final_bytes(void **state) {
    rig *r = *state;
    const char *path = rig_write(r, "d/a.node", "first");
    watch(r, r->local);
    haul_asset a = load_ready(r, "./d//x/../a.node");
    forget_events(r);
    rig_write(r, "d/a.node.tmp", "renamed");
    move(r, "local/d/a.node.tmp", "local/d/a.node");
    until_text(r, a, "renamed");
    assert_told(r, a, "M");

    scratch_remove(r->s, path);
    catch_up(r);
    assert_text(r, a, "renamed");
    rig_write(r, "d/a.node", "created");
    until_text(r, a, "created");

    FILE *file = fopen(path, "w");
    require(file);
    catch_up(r);
    const char *meanwhile = scratch_format(r->s, "%s", text_of(r, a));
    fputs("written", file);
    fclose(file);
    assert_string_equal(meanwhile, "created");
    until_text(r, a, "written");
    assert_state(r, a, HAUL_READY);
}

static void a_file_that_breaks_or_goes_keeps_its_last_good_value(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "good");
    haul_store *store = watch(r, r->local);
    haul_asset a = load_ready(r, "a.node");
    forget_events(r);
    rig_write(r, "a.node", "fail");
    rig_until(r, haul_error_of(store, a));
    assert_told(r, a, "F");
    scratch_remove(r->s, "local/a.node");
    rig_until(r, haul_error_of(store, a)->code == HAUL_ERROR_NOT_FOUND);
    assert_text(r, a, "good");
    rig_write(r, "a.node", "good");
    rig_until(r, !haul_error_of(store, a));
}

static void what_is_missing_recovers_when_it_comes_in_a_new_folder(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "dep:x/y/b.node need:moved/c.node");
    watch(r, r->local);
    haul_asset a = load(r, "a.node");
    rig_failed(r, a);
    scratch_write_text(r->s, "outside/c.node", "c");
    move(r, "outside", "local/moved");
    until_text(r, a, "c");
    rig_write(r, "x/y/b.node", "b");
    until_state(r, a, HAUL_READY);
    rig_write(r, "x/y/b.node", "B");
    rig_write(r, "moved/c.node", "C");
    until_text(r, a, "C");
    until_text(r, dependency_of(r, a, 0), "B");

    scratch_write_text(r->s, "outside/c.node", "swapped");
    move(r, "local/moved", "away");
    move(r, "outside", "local/moved");
    until_text(r, a, "swapped");
}

static void a_folder_that_is_moved_away_takes_its_files_along(void **state) {
    rig *r = *state;
    rig_write(r, "d/e/A.node", "a");
    rig_write(r, "d2/b.node", "b");
    haul_store *store = watch(r, r->local);
    haul_asset a = load_ready(r, "D/e/a.node?k=1"), b = load_ready(r, "d2/b.node");
    forget_events(r);
    move(r, "local/d", "away");
    rig_until(r, haul_error_of(store, a));
    assert_int_equal(haul_error_of(store, a)->code, HAUL_ERROR_NOT_FOUND);
    assert_told(r, b, "");
    scratch_write_text(r->s, "away/e/A.node", "back");
    move(r, "away", "local/d");
    until_text(r, a, "back");
    move(r, "local", "away");
    rig_until(r, haul_error_of(store, b));
    assert_text(r, b, "b");
    move(r, "away", "local");
    rig_until(r, !haul_error_of(store, b));
}

static void identical_bytes_cause_no_event(void **state) {
    rig *r = *state;
    const char *const files[] = {"a.node",      "a",     "m.doc", "A=Name a",  "sniffed", "NODE", "t.node",
                                 "bytes:i.inc", "i.inc", "i",     "haul.json", "{}",      NULL};
    for (const char *const *pair = files; *pair; pair += 2)
        rig_write(r, pair[0], pair[1]);
    watch(r, r->local);
    haul_asset assets[] = {load_ready(r, "a.node"), load_ready(r, "A.node"), load_ready(r, "m.doc#Name"),
                           load_ready(r, "sniffed"), rig_ready(r, load_as(r, "t.node", &gpu_type))};
    drain(r);
    forget_events(r);
    for (const char *const *pair = files; *pair; pair += 2) {
        rig_write(r, pair[0], pair[1]);
        catch_up(r);
        for (size_t i = 0; i < COUNT_OF(assets); i++)
            if (*told(r, assets[i]))
                fail_msg("saving %s gave %s an event", pair[0], haul_locator_of(r->store, assets[i]));
    }
    rig_write(r, "i.inc", "changed");
    until_text(r, assets[4], "changed");
}

static void only_what_changed_is_read(void **state) {
    rig *r = *state;
    rig_write(r, "d/a.node", "dep:b.node dep:c.node dep:m.doc#A");
    rig_write(r, "d/b.node", "b");
    rig_write(r, "d/c.node", "need:e.node");
    rig_write(r, "d/e.node", "e");
    rig_write(r, "d/m.doc", "A= a");
    watch(r, r->local);
    haul_asset a = load_ready(r, "d/a.node");
    drain(r);
    int opened = inotify_init1(IN_NONBLOCK);
    require(inotify_add_watch(opened, scratch_path(r->s, "local/d"), IN_ACCESS) >= 0);
    rig_write(r, "d/b.node", "B");
    rig_write(r, "d/unused.node", "unused");
    rig_write(r, "haul.json", "{\"ids\": {\"a\": \"d/a.node\"}}");
    until_text(r, dependency_of(r, a, 0), "B");
    catch_up(r);
    _Alignas(struct inotify_event) char events[4096];
    ssize_t size = read(opened, events, sizeof events);
    close(opened);
    assert_true(size > 0);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (void *)(events + at);
        if (!(event->mask & IN_ISDIR)) /* a watch that polls lists the folder */
            assert_string_equal(event->name, "b.node");
        at += (ssize_t)(sizeof *event + event->len);
    }
}

static void another_letter_case_reloads(void **state) {
    rig *r = *state;
    rig_write(r, "Rock.NODE", "one");
    watch(r, r->local);
    haul_asset rock = load_ready(r, "rock.node");
    forget_events(r);
    rig_write(r, "Rock.NODE", "two");
    until_text(r, rock, "two");
    catch_up(r);
    assert_told(r, rock, "M");
    rig_write(r, "rock.node", "exact");
    until_text(r, rock, "exact");
    move(r, "local/rock.node", "away");
    until_text(r, rock, "two");
}

static void the_catalog_reloads_and_a_broken_one_changes_nothing(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "a");
    rig_write(r, "b.node", "b");
    rig_write(r, "c.node", "c");
    watch(r, r->local);
    haul_asset id = load(r, "asset:///#hero"), c = load_ready(r, "c.node");
    rig_failed(r, id);
    rig_write(r, "haul.json", "{\"ids\": {\"hero\": \"a.node\"}, \"aliases\": {\"c.node\": \"b.node\"}}");
    until_text(r, id, "a");
    until_text(r, c, "b");
    forget_events(r);
    rig_write(r, "haul.json", "{\"ids\": ");
    rig_until(r, strstr(r->warnings, "haul.json"));
    catch_up(r);
    assert_told(r, id, "");
    assert_string_equal(rig_read(r, "asset:///#hero").data, "a");
    rig_write(r, "haul.json", "{\"ids\": {\"hero\": \"b.node\"}}");
    until_text(r, id, "b");
    until_text(r, c, "c");
    assert_told(r, id, "M");
}

static void a_replaced_bundle_reloads_and_a_loose_file_wins(void **state) {
    rig *r = *state;
    rig_tar(r, "b.tar", LIST("a.node", "one", "same.node", "same", "i.inc", "one", "j.inc", "j"));
    rig_write(r, "haul.json", "{\"bundles\": [{\"file\": \"b.tar\", \"assets\": [\"*.node\", \"*.inc\"]}]}");
    rig_write(r, "built.node", "bytes:i.inc");
    haul_store *store = watch(r, r->local);
    haul_asset a = load_ready(r, "a.node"), same = load_ready(r, "same.node"), built = load_ready(r, "built.node");
    haul_asset added = load(r, "added.node");
    rig_failed(r, added);
    drain(r);
    forget_events(r);
    rig_tar(r, "b.tar", LIST("same.node", "same", "a.node", "two", "added.node", "added", "i.inc", "two"));
    until_text(r, a, "two");
    until_text(r, added, "added");
    until_text(r, built, "two");
    catch_up(r);
    assert_told(r, same, "");
    assert_non_null(haul_origin_of(store, a).bundle);
    rig_write(r, "a.node", "loose");
    until_text(r, a, "loose");
    assert_null(haul_origin_of(store, a).bundle);
    scratch_remove(r->s, "local/a.node");
    until_text(r, a, "two");
}

static void what_is_packed_again_reloads(void **state) {
    rig *r = *state;
    rig_write(r, "same.node", "same");
    rig_write(r, "t.node", "bytes:j.inc");
    rig_write(r, "j.inc", "j");
    for (const char *const *name = LIST("release", "all.tar", "all.tar.zst"); *name; name++) {
        const char *output = scratch_path(r->s, "%s", *name);
        rig_write(r, "a.node", "first");
        assert_true(haul_pack(r->local, output, NULL, NULL, NULL));
        watch(r, output);
        haul_asset a = load_ready(r, "a.node"), same = load_ready(r, "same.node"), built = load_ready(r, "t.node");
        for (const char *const *text = LIST("second", "third", "first"); *text; text++) {
            drain(r);
            forget_events(r);
            rig_write(r, "a.node", *text);
            assert_true(haul_pack(r->local, output, NULL, NULL, NULL));
            until_text(r, a, *text);
            drain(r);
            assert_told(r, a, "M");
            assert_told(r, same, "");
            assert_told(r, built, "");
        }
    }
}

static void a_source_that_is_deleted_and_made_again_reloads(void **state) {
    rig *r = *state;
    const char *output = scratch_path(r->s, "release");
    rig_write(r, "a.node", "first");
    assert_true(haul_pack(r->local, output, NULL, NULL, NULL));
    watch(r, output);
    haul_asset a = load_ready(r, "a.node");
    for (const char *const *text = LIST("second", "third"); *text; text++) {
        scratch_remove(r->s, output);
        rig_write(r, "a.node", *text);
        assert_true(haul_pack(r->local, output, NULL, NULL, NULL));
        until_text(r, a, *text);
    }
}

static void what_was_built_from_a_kept_asset_follows_it(void **state) {
    rig *r = *state;
    rig_write(r, "marker.node", "0");
    rig_write(r, "t.node", "one");
    node_open(r, r->local, &(haul_options){.watch = true, .asset_memory = 1000000});
    haul_asset texture = rig_ready(r, load_as(r, "T.node", &gpu_type));
    rig_write(r, "t.node", "one");
    catch_up(r);
    assert_int_equal(nodes.uploads, 1);
    for (const char *const *text = LIST("two", "one"); *text; text++) {
        rig_write(r, "t.node", *text);
        until_text(r, texture, *text);
    }
}

static void a_stock_archive_that_is_overwritten_reloads(void **state) {
    rig *r = *state;
    watch(r, rig_tar(r, "all.tar", LIST("a.node", "one")));
    haul_asset a = load_ready(r, "a.node");
    rig_tar(r, "all.tar", LIST("b.node", "b", "a.node", "two"));
    until_text(r, a, "two");
    rig_tar(r, "all.tar", LIST("b.node", "b", "haul.json", "{\"aliases\": {\"a.node\": \"b.node\"}}"));
    until_text(r, a, "b");
}

static void a_bound_folder_is_watched_too(void **state) {
    rig *r = *state;
    scratch_write_text(r->s, "mod/a b#.node", "one");
    haul_store *store = watch(r, r->local);
    assert_true(haul_bind(store, "mod", scratch_path(r->s, "mod"), NULL, NULL));
    haul_asset a = load_ready(r, "mod://a b%23.node?k=1");
    scratch_write_text(r->s, "mod/a b#.node", "two");
    until_text(r, a, "two");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(every_way_of_saving_ends_on_the_final_bytes),
        rig_tests(a_file_that_breaks_or_goes_keeps_its_last_good_value),
        rig_tests(what_is_missing_recovers_when_it_comes_in_a_new_folder),
        rig_test(a_folder_that_is_moved_away_takes_its_files_along),
        rig_tests(identical_bytes_cause_no_event),
        rig_tests(only_what_changed_is_read),
        rig_tests(another_letter_case_reloads),
        rig_tests(the_catalog_reloads_and_a_broken_one_changes_nothing),
        rig_tests(a_replaced_bundle_reloads_and_a_loose_file_wins),
        rig_tests(what_is_packed_again_reloads),
        rig_tests(a_source_that_is_deleted_and_made_again_reloads),
        rig_tests(what_was_built_from_a_kept_asset_follows_it),
        rig_tests(a_stock_archive_that_is_overwritten_reloads),
        rig_tests(a_bound_folder_is_watched_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
