/* Sources that lie over the Local. */
#include "support/node.h"

#include <haul/pack.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char *write_text(rig *r, const char *name, const char *text) {
    return scratch_write_text(r->s, name, text);
}

static void mount_at(rig *r, const char *name, const char *prefix) {
    haul_error error = {0};
    haul_mount(r->store, scratch_path(r->s, "%s", name), &(haul_mount_options){.prefix = prefix}, &error);
    assert_string_equal(error.message, "");
}

static void unmount(rig *r, const char *name) {
    assert_true(haul_unmount(r->store, scratch_path(r->s, "%s", name), NULL));
}

static void pack(rig *r, const char *folder, const char *output) {
    assert_true(haul_pack(scratch_path(r->s, "%s", folder), scratch_path(r->s, "%s", output), NULL, NULL, NULL));
}

#define assert_reads(r, locator, text) assert_string_equal(rig_read(r, locator).data, text)
#define assert_holds(r, asset, text) assert_string_equal(rig_bytes(r, rig_ready(r, asset)).data, text)

/* The unread events, after all that is under way has had the chance to end. */
static const char *events(rig *r) {
    static const char *const kinds[] = {"ready", "failed", "modified", "dependency", "removed"};
    const char *all = "";
    drain(r);
    for (haul_event event; haul_next_event(r->store, &event);)
        if (haul_locator_of(r->store, event.asset))
            all = scratch_format(r->s, "%s%s %s; ", all, kinds[event.kind], haul_locator_of(r->store, event.asset));
    return all;
}

static void the_last_mount_of_any_kind_wins(void **state) {
    rig *r = *state;
    const char *const layers[] = {"local", "folder", "in-tar", "in-release", "local/served"};
    for (size_t i = 0; i < 5; i++)
        for (size_t j = i; j < 5; j++)
            write_text(r, scratch_format(r->s, "%s/d/%zu.txt", layers[i], j), layers[i]);
    pack(r, "in-tar", "mod.tar.zst");
    pack(r, "in-release", "dist");
    rig_open(r, r->local, NULL);
    mount_at(r, "folder", NULL);
    mount_at(r, "mod.tar.zst", NULL);
    mount_at(r, "dist", NULL);
    assert_string_equal(rig_list(r, "d"), "d/0.txt d/1.txt d/2.txt d/3.txt d/4.txt ");
    assert_true(haul_mount(r->store, MOCK_SOURCE "/served", NULL, NULL));
    for (size_t i = 0; i < 5; i++) {
        const char *name = scratch_format(r->s, "d/%zu.txt", i);
        haul_info info;
        assert_reads(r, name, layers[i]);
        assert_holds(r, rig_load_bytes(r, name), layers[i]);
        assert_true(haul_stat(r->store, name, &info, NULL));
        assert_int_equal(info.size, strlen(layers[i]));
    }
    assert_code(rig_read_error(r, "d/5.txt"), HAUL_ERROR_NOT_FOUND);
    unmount(r, "dist");
    assert_reads(r, "d/3.txt", "in-tar");
    unmount(r, "folder");
    assert_reads(r, "d/1.txt", "local");
    assert_reads(r, "d/2.txt", "in-tar");
}

static void a_prefix_places_a_mount_and_listings_merge(void **state) {
    rig *r = *state;
    rig_write(r, "a.txt", "base");
    rig_write(r, "dlc/old.txt", "old");
    write_text(r, "one/a.txt", "one");
    write_text(r, "one/sub/b #.txt", "b");
    pack(r, "one", "one.tar");
    rig_open(r, r->local, NULL);
    mount_at(r, "one", "dlc/c%23/");
    mount_at(r, "one.tar", "\\Extra");
    assert_string_equal(rig_list(r, ""),
                        "Extra/a.txt Extra/sub/b %23.txt a.txt dlc/c%23/a.txt dlc/c%23/sub/b %23.txt dlc/old.txt ");
    assert_string_equal(rig_list(r, "dlc/c%23/sub"), "dlc/c%23/sub/b %23.txt ");
    assert_string_equal(rig_list(r, "extra/SUB"), "Extra/sub/b %23.txt ");
    assert_string_equal(rig_list(r, "DLC/old.txt"), "dlc/old.txt ");
    assert_reads(r, "a.txt", "base");
    assert_reads(r, "dlc/c%23/sub/b %23.txt", "b");
    assert_code(rig_read_error(r, "sub/b %23.txt"), HAUL_ERROR_NOT_FOUND);
    for (const char *const *folder = LIST("Extra", "Extra/sub", "dlc/c%23", "dlc/c%23/sub"); *folder; folder++) {
        haul_info info;
        assert_true(haul_stat(r->store, *folder, &info, NULL) && info.is_folder);
    }
    haul_asset typed = rig_ready(r, rig_load_bytes(r, "extra/a.txt")),
               exact = rig_ready(r, rig_load_bytes(r, "Extra/a.txt"));
    assert_true(same_handle(haul_target(r->store, typed), exact));

    haul_error error;
    for (const char *const *prefix = LIST("../up", "mem://a", "a#b", "a?b"); *prefix; prefix++) {
        assert_false(haul_mount(r->store, scratch_path(r->s, "one"), &(haul_mount_options){.prefix = *prefix}, &error));
        assert_code(&error, HAUL_ERROR_ARGUMENT);
    }
}

static void a_mod_wins_in_another_letter_case(void **state) {
    rig *r = *state;
    rig_write(r, "art/hero.png", "base");
    rig_write(r, "art/rock.png", "rock");
    write_text(r, "mod/Art/Hero.PNG", "mod");
    pack(r, "mod", "mod.tar");
    pack(r, "local", "dist");
    for (const char *const *base = LIST("local", "dist"); *base; base++)
        for (const char *const *mod = LIST("mod", "mod.tar"); *mod; mod++) {
            rig_open(r, scratch_path(r->s, "%s", *base), NULL);
            haul_asset hero = rig_ready(r, rig_load_bytes(r, "art/hero.png"));
            mount_at(r, *mod, NULL);
            assert_reads(r, "art/hero.png", "mod");
            assert_string_equal(rig_list(r, "art"), "Art/Hero.PNG art/rock.png ");
            until_text(r, hero, "mod");
            unmount(r, *mod);
            until_text(r, hero, "base");
        }
}

static void remounting_reloads_exactly_what_moved(void **state) {
    rig *r = *state;
    rig_write(r, "a.txt", "base a");
    rig_write(r, "b.txt", "base b");
    write_text(r, "low/c.txt", "low c");
    write_text(r, "local/served/a.txt", "mod a");
    pack(r, "local/served", "mod.tar");
    const char *const *mods =
        LIST(scratch_path(r->s, "mod.tar"), scratch_path(r->s, "local/served"), MOCK_SOURCE "/served");
    for (; *mods; mods++) {
        rig_open(r, r->local, NULL);
        mount_at(r, "low", NULL);
        haul_asset a = rig_ready(r, rig_load_bytes(r, "a.txt"));
        rig_ready(r, rig_load_bytes(r, "b.txt"));
        rig_ready(r, rig_load_bytes(r, "c.txt"));
        events(r);
        /* Reading these again would show. */
        rig_write(r, "b.txt", "changed");
        write_text(r, "low/c.txt", "changed");

        assert_true(haul_mount(r->store, *mods, NULL, NULL));
        assert_holds(r, a, "base a");
        until_text(r, a, "mod a");
        assert_string_equal(events(r), "modified a.txt; ");
        assert_true(same_handle(rig_load_bytes(r, "a.txt"), a));
        assert_true(haul_unmount(r->store, *mods, NULL));
        until_text(r, a, "base a");
        assert_string_equal(events(r), "modified a.txt; ");
    }
}

static void a_mount_supplies_what_was_missing_and_takes_it_away(void **state) {
    rig *r = *state;
    rig_write(r, "a.txt", "a");
    write_text(r, "mod/new.txt", "new");
    rig_open(r, r->local, NULL);
    haul_asset added = rig_load_bytes(r, "new.txt"), absent = rig_load_bytes(r, "absent.txt");
    rig_failed(r, added);
    rig_failed(r, absent);
    events(r);
    mount_at(r, "mod", NULL);
    until_text(r, added, "new");
    assert_string_equal(events(r), "ready new.txt; ");
    unmount(r, "mod");
    rig_until(r, haul_error_of(r->store, added));
    assert_string_equal(events(r), "failed new.txt; ");
    assert_text(r, added, "new");
    mount_at(r, "mod", NULL);
    rig_until(r, !haul_error_of(r->store, added));
}

static void what_was_built_from_a_file_follows_it(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "need:part.node");
    rig_write(r, "part.node", "base");
    rig_write(r, "b.node", "need:other.node");
    rig_write(r, "other.node", "other");
    rig_write(r, "served/part.node", "mod");
    node_open(r, r->local, NULL);
    haul_asset a = load_ready(r, "a.node"), b = load_ready(r, "b.node");
    drain(r);
    forget_events(r);
    assert_true(haul_mount(r->store, MOCK_SOURCE "/served", NULL, NULL));
    until_text(r, a, "mod");
    assert_true(haul_unmount(r->store, MOCK_SOURCE "/served", NULL));
    until_text(r, a, "base");
    drain(r);
    assert_told(r, b, "");
}

static void a_load_in_flight_follows_the_mounts(void **state) {
    rig *r = *state;
    rig_write(r, "a.txt", "base");
    write_text(r, "mod/a.txt", "mod");
    mock_file *slow = mock_watch(&r->mock, "a.txt");
    slow->hold_at = 0;
    rig_open(r, MOCK_SOURCE, NULL);
    haul_asset a = rig_load_bytes(r, "a.txt");
    rig_until(r, slow->reads == 1);
    mount_at(r, "mod", NULL);
    assert_holds(r, a, "mod");
}

static void a_file_put_into_a_mounted_folder_wins_at_once(void **state) {
    rig *r = *state;
    for (const char *const *name = LIST("a.txt", "new/deep/b.txt", ".hidden/c.txt"); *name; name++)
        rig_write(r, *name, "base");
    write_text(r, "mod/other.txt", "");
    rig_open(r, r->local, NULL);
    mount_at(r, "mod", NULL);
    for (const char *const *name = LIST("a.txt", "new/deep/b.txt", ".hidden/c.txt"); *name; name++) {
        assert_reads(r, *name, "base");
        char *path = write_text(r, scratch_format(r->s, "mod/%s", *name), "mod");
        assert_reads(r, *name, "mod");
        assert_int_equal(remove(path), 0);
        assert_reads(r, *name, "base");
    }
}

static void a_busy_folder_beside_a_mount_hides_no_change(void **state) {
    rig *r = *state;
    rig_write(r, "a.txt", "base");
    write_text(r, "mod/other.txt", "");
    rig_open(r, r->local, NULL);
    mount_at(r, "mod", NULL);
    for (int i = 0; i < 200; i++)
        write_text(r, scratch_format(r->s, "%0200d", i), "");
    write_text(r, "mod/a.txt", "mod");
    assert_reads(r, "a.txt", "mod");
}

static void a_watched_mount_reloads(void **state) {
    rig *r = *state;
    rig_write(r, "p/a.txt", "base");
    write_text(r, "mod/other.txt", "");
    pack(r, "mod", "mod.tar");
    rig_open(r, r->local, &(haul_options){.watch = true});
    mount_at(r, "mod.tar", "p");
    mount_at(r, "mod", "p");
    haul_asset a = rig_ready(r, rig_load_bytes(r, "p/a.txt"));
    write_text(r, "mod/a.txt", "archived");
    until_text(r, a, "archived");
    pack(r, "mod", "mod.tar");
    write_text(r, "mod/a.txt", "loose");
    until_text(r, a, "loose");
    assert_int_equal(remove(scratch_path(r->s, "mod/a.txt")), 0);
    until_text(r, a, "archived");
}

static void a_mounts_catalog_speaks_of_the_merged_tree(void **state) {
    rig *r = *state;
    rig_write(r, "base.txt", "base");
    rig_write(r, "haul.json",
              "{\"ids\": {\"hero\": \"base.txt\", \"own\": \"base.txt\"}, \"tags\": {\"all\": [\"**/*.txt\"]}}");
    write_text(r, "mod/x.txt", "x");
    write_text(r, "mod/y.txt", "y");
    write_text(r, "mod/haul.json",
               "{\"ids\": {\"hero\": \"x.txt\"}, \"aliases\": {\"old\": \"y.txt\", \"up\": \"../base.txt\", \"top\": "
               "\"/base.txt\"},"
               "\"tags\": {\"mine\": [\"x.txt\", \"y*\"]}}");
    rig_open(r, r->local, NULL);
    haul_asset hero = rig_ready(r, rig_load_bytes(r, "asset:///#hero"));
    mount_at(r, "mod", "m");
    until_text(r, hero, "x");
    assert_reads(r, "asset:///#own", "base");
    assert_reads(r, "m/old", "y");
    assert_reads(r, "m/up", "base");
    assert_reads(r, "m/top", "base");
    haul_group mine = haul_group_load_tag(r->store, "mine", NULL), all = haul_group_load_tag(r->store, "all", NULL);
    assert_int_equal(haul_group_wait(r->store, mine, PATIENCE_MS), HAUL_READY);
    assert_int_equal(haul_group_wait(r->store, all, PATIENCE_MS), HAUL_READY);
    assert_int_equal(haul_group_progress(r->store, mine).items, 2);
    assert_int_equal(haul_group_progress(r->store, all).items, 3);
    unmount(r, "mod");
    until_text(r, hero, "base");
}

static void a_mod_cannot_reach_outside_the_game(void **state) {
    rig *r = *state;
    rig_write(r, "base.txt", "base");
    char *secret = write_text(r, "secret/key.txt", "secret");
    write_text(r, "mod/haul.json",
               scratch_format(r->s, "{\"aliases\": {\"up\": \"../secret/key.txt\", \"absolute\": \"%s\"}}",
                              scratch_locator(r->s, secret)));
    assert_int_equal(symlink(secret, scratch_path(r->s, "mod/link.txt")), 0);
    assert_int_equal(symlink("../secret", scratch_path(r->s, "mod/door")), 0);
    assert_int_equal(symlink("../local/base.txt", scratch_path(r->s, "mod/inside.txt")), 0);
    write_text(r, "other/haul.json", "{\"bundles\": [{\"file\": \"../secret/key.tar\"}]}");
    rig_open(r, r->local, NULL);
    mount_at(r, "mod", NULL);
    for (const char *const *name = LIST("up", "absolute", "link.txt", "door/key.txt", "../secret/key.txt"); *name;
         name++)
        assert_code(rig_read_error(r, *name), HAUL_ERROR_NOT_ALLOWED);
    assert_reads(r, "inside.txt", "base");
    /* Wine lists a link to a file as that file. */
    assert_string_equal(rig_list(r, ""), ON_WINDOWS ? "base.txt inside.txt link.txt " : "base.txt inside.txt ");
    haul_error error;
    assert_false(haul_mount(r->store, scratch_path(r->s, "other"), NULL, &error));
    assert_code(&error, HAUL_ERROR_NOT_ALLOWED);
}

static void a_damaged_mod_is_an_error_and_not_the_base_game(void **state) {
    rig *r = *state;
    rig_write(r, "a.txt", "base");
    write_text(r, "mod/a.txt", "the mod's own text");
    pack(r, "mod", "mod.tar");
    blob archive = scratch_read(r->s, "mod.tar");
    *(char *)memmem(archive.data, archive.size, "the mod's", 9) ^= 1;
    scratch_write(r->s, "mod.tar", archive.data, archive.size);
    rig_open(r, r->local, NULL);
    mount_at(r, "mod.tar", NULL);
    assert_code(rig_read_error(r, "a.txt"), HAUL_ERROR_CORRUPT);

    haul_error error;
    assert_false(haul_mount(r->store, scratch_path(r->s, "absent"), NULL, &error));
    assert_code(&error, HAUL_ERROR_NOT_FOUND);
    assert_false(haul_unmount(r->store, scratch_path(r->s, "absent"), &error));
    assert_code(&error, HAUL_ERROR_NOT_FOUND);
    assert_false(haul_unmount(r->store, r->local, &error));
    assert_code(&error, HAUL_ERROR_ARGUMENT);
}

static void many_mounts_come_and_go_in_any_order(void **state) {
    enum { MOUNTS = 20, NAMES = 60 };
    rig *r = *state;
    bool is_mounted[MOUNTS];
    for (int name = 0; name < NAMES; name++) {
        rig_write(r, scratch_format(r->s, "n%d", name), "-1");
        for (int i = 0; i < MOUNTS; i++)
            if ((name + 1) % (i + 1) == 0)
                write_text(r, scratch_format(r->s, "m%d/n%d", i, name), scratch_format(r->s, "%d", i));
    }
    rig_open(r, r->local, NULL);
    for (int i = 0; i < MOUNTS; is_mounted[i++] = true)
        mount_at(r, scratch_format(r->s, "m%d", i), NULL);
    for (int round = 0; round < MOUNTS; round++) {
        is_mounted[round * 7 % MOUNTS] = false;
        unmount(r, scratch_format(r->s, "m%d", round * 7 % MOUNTS));
        for (int name = 0; name < NAMES; name++) {
            int top = MOUNTS - 1;
            while (top >= 0 && (!is_mounted[top] || (name + 1) % (top + 1)))
                top--;
            assert_reads(r, scratch_format(r->s, "n%d", name), scratch_format(r->s, "%d", top));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(the_last_mount_of_any_kind_wins),
        rig_test(a_prefix_places_a_mount_and_listings_merge),
        rig_tests(a_mod_wins_in_another_letter_case),
        rig_tests(remounting_reloads_exactly_what_moved),
        rig_tests(a_mount_supplies_what_was_missing_and_takes_it_away),
        rig_tests(what_was_built_from_a_file_follows_it),
        rig_tests(a_load_in_flight_follows_the_mounts),
        rig_test(a_file_put_into_a_mounted_folder_wins_at_once),
        rig_test(a_busy_folder_beside_a_mount_hides_no_change),
        rig_tests(a_watched_mount_reloads),
        rig_tests(a_mounts_catalog_speaks_of_the_merged_tree),
        rig_test(a_mod_cannot_reach_outside_the_game),
        rig_test(a_damaged_mod_is_an_error_and_not_the_base_game),
        rig_test(many_mounts_come_and_go_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
