/* What only Windows has: drives, devices, streams, and files that cannot be replaced while in use. */
#include "support/node.h"
#include "test_cli.h"

#include <haul/pack.h>

static const char *const reserved[] = {"nul",      "NUL.txt", "d/con",        "nul .png",     "com9",   "LPT\u00B9",
                                       "conout$",  "a.txt:",  "a.txt:hidden", "a.txt::$DATA", "a.txt.", "a.txt%20",
                                       "d./b.txt", "a*"};

static void devices_and_streams_are_never_reached(void **state) {
    rig *r = *state;
    rig_write(r, "a.txt", "a");
    rig_write(r, "d/b.txt", "b");
    haul_store *store = rig_open(r, r->local, NULL);
    assert_true(haul_bind(store, "save", r->local, &(haul_bind_options){.writable = true}, NULL));
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        haul_error error;
        const char *saved = scratch_format(r->s, "save://%s", reserved[i]);
        assert_code(rig_read_error(r, reserved[i]), HAUL_ERROR_NOT_FOUND);
        assert_false(haul_stat(store, reserved[i], &(haul_info){0}, NULL));
        assert_false(haul_write(store, saved, "x", 1, &error));
        assert_contains(error.message, "device or a stream");
        assert_false(haul_remove(store, saved, NULL));
    }
    assert_string_equal(
        process_must(r->s, ARGV("find", "local", "-type", "f", "!", "-name", "[ab].txt"), NULL).out.data, "");
    assert_string_equal(rig_read(r, "a.txt").data, "a");
    for (const char *const *name = LIST("null", "console.txt", "com10", "d/auxiliary"); *name; name++)
        assert_true(haul_write(store, scratch_format(r->s, "save://%s", *name), "x", 1, NULL));
}

static void no_source_is_a_device(void **state) {
    for (const char *const *source = LIST("nul", "\\\\.\\nul", "file:///UNC/%3F/nul"); *source; source++) {
        haul_error error;
        assert_null(rig_try_open(*state, *source, NULL, &error));
        assert_contains(error.message, "device or a stream");
    }
}

static char *with_backslashes(char *path) {
    for (char *at = path; (at = strchr(at, '/'));)
        *at = '\\';
    return path;
}

static void every_spelling_of_a_folder_is_one_source(void **state) {
    rig *r = *state;
    const char *path = rig_write(r, "D/Rock.node", "rock");
    char *shouted = _strupr(scratch_path(r->s, "local"));
    const char *const sources[] = {with_backslashes(scratch_path(r->s, "local/")),
                                   with_backslashes(scratch_format(r->s, "//?/%s", r->local)),
                                   host_path(r->local),
                                   scratch_format(r->s, "z%s", r->local + 1),
                                   shouted,
                                   scratch_locator(r->s, "local")};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        haul_store *store = node_open(r, sources[i], NULL);
        haul_asset rock = load_ready(r, "D/Rock.node");
        for (const char *const *name = LIST("d\\ROCK.NODE", "d/rock.node", scratch_locator(r->s, path)); *name; name++)
            assert_true(same_handle(haul_target(store, load_ready(r, *name)), rock));
    }
}

/* Wine takes \\server\share from a link of this name. */
static void a_share_is_a_source(void **state) {
    rig *r = *state;
    const char *name = strrchr(scratch_root(r->s), '/') + 1;
    const char *server =
        scratch_mkdir(r->s, scratch_format(r->s, "Z:%s/dosdevices/unc/%s", getenv("WINEPREFIX"), name));
    require(symlink(r->local, scratch_format(r->s, "%s/share", server)) == 0);
    rig_write(r, "d/a.txt", "a");
    for (const char *const *form = LIST("\\\\%s\\share", "\\\\?\\UNC\\%s\\share", "file:///UNC/%s/share"); *form;
         form++) {
        rig_open(r, scratch_format(r->s, *form, name), NULL);
        assert_string_equal(rig_read(r, "D/A.txt").data, "a");
    }
    scratch_remove(r->s, server);
}

static void long_paths_in_any_script_work(void **state) {
    rig *r = *state;
    const char *name = "end.txt";
    while (strlen(name) < 1500)
        name = scratch_format(r->s, "\u5730\u56F3-\U0001F5FA-folder/%s", name);
    haul_store *store = rig_open(r, r->local, NULL);
    assert_true(haul_bind(store, "save", r->local, &(haul_bind_options){.writable = true}, NULL));
    assert_true(haul_write(store, scratch_format(r->s, "save://%s", name), "far", 3, NULL));
    assert_string_equal(process_must(r->s, ARGV("cat", scratch_path(r->s, "local/%s", name)), NULL).out.data, "far");
    assert_string_equal(rig_list(r, ""), scratch_format(r->s, "%s ", name));
    assert_string_equal(HAUL(r->s, 0, "cat", scratch_format(r->s, "local/%s", name)).out.data, "far");
}

static void a_mapped_file_is_replaced_and_removed(void **state) {
    rig *r = *state;
    const char *output = scratch_path(r->s, "out/all.tar");
    rig_write(r, "a.txt", "old");
    assert_true(haul_pack(r->local, output, NULL, NULL, NULL));
    haul_bytes old;
    haul_store *store =
        rig_open(r, output, &(haul_options){.immutable = true, .allow = LIST(scratch_path(r->s, "out"))});
    assert_true(haul_read(store, "a.txt", &old, NULL));
    rig_write(r, "a.txt", "new");
    assert_true(haul_pack(r->local, output, NULL, NULL, NULL));
    assert_memory_equal(old.data, "old", 3);
    haul_bytes_release(&old);
    store = rig_open(r, output, &(haul_options){.immutable = true, .allow = LIST(scratch_path(r->s, "out"))});
    assert_string_equal(rig_read(r, "a.txt").data, "new");
    assert_true(haul_remove(store, scratch_locator(r->s, output), NULL));
    assert_false(scratch_exists(r->s, output));
    rig_close(r);
    assert_string_equal(process_must(r->s, ARGV("ls", "-A", "out"), NULL).out.data, "");
}

static void a_linked_folder_is_packed_only_from_inside(void **state) {
    rig *r = *state;
    rig_write(r, "d/a", "a");
    scratch_write_text(r->s, "private/secret", "secret");
    require(symlink("../private", scratch_path(r->s, "local/out")) == 0);
    require(symlink("d", scratch_path(r->s, "local/in")) == 0);
    assert_contains(HAUL(r->s, 0, "pack", "local", "-o", "all.tar").err.data, "out: ");
    assert_string_equal(HAUL(r->s, 0, "ls", "--from", "all.tar").out.data, "d/a\nin/a\n");
}

static void the_command_takes_paths_and_passes_bytes_as_they_are(void **state) {
    scratch *s = *state;
    static const char bytes[] = "a\nb\r\nc\x1a"
                                "d";
    const char *path = with_backslashes(scratch_path(s, "\u00E9/\u65E5.bin"));
    HAUL_WITH(s, (&(process_options){.input = bytes, .input_size = strlen(bytes)}), 0, "put", path);
    assert_string_equal(scratch_read(s, "\u00E9/\u65E5.bin").data, bytes);
    for (const char *const *operand = LIST(path, path + strlen("Z:"), "\u00E9\\\u65E5.bin"); *operand; operand++)
        assert_string_equal(HAUL(s, 0, "cat", *operand).out.data, bytes);
}

/* `script` gives the command a terminal, of which Wine makes a console. */
static void a_console_shows_any_letter_and_a_bar(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "in/\u00E9\u0416.txt", "a");
    const char *const *argv = ARGV("script", "-qec", "\"$HAUL_COMMAND\" load --from in --all", "/dev/null");
    const char *shown = process_must(s, argv, NULL).out.data;
    assert_contains(shown, "\u00E9\u0416.txt");
    assert_contains(shown, "%");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(devices_and_streams_are_never_reached),
        rig_test(no_source_is_a_device),
        rig_test(every_spelling_of_a_folder_is_one_source),
        rig_test(a_share_is_a_source),
        rig_test(long_paths_in_any_script_work),
        rig_test(a_mapped_file_is_replaced_and_removed),
        rig_test(a_linked_folder_is_packed_only_from_inside),
        scratch_test(the_command_takes_paths_and_passes_bytes_as_they_are),
        scratch_test(a_console_shows_any_letter_and_a_bar),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
