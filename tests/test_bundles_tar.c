/* Archives that other tools made, read from disk, from memory and as a stream. */
#include "support/process.h"
#include "support/rig.h"

#include <haul/locator.h>
#include <haul/pack.h>

#include <jansson.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PUBLIC_TARS HAUL_SHARED_DIR "/formats/tar"

typedef enum route { FROM_DISK, MAPPED, FROM_MEMORY, BYTE_BY_BYTE, ROUTES } route;

/* `name` is relative to the mock's folder. */
static haul_store *try_open_archive(rig *r, const char *name, route way, haul_error *error) {
    rig_close(r);
    const char *path = scratch_format(r->s, "%s/%s", r->mock.folder, name);
    if (way == FROM_DISK || way == MAPPED)
        return rig_try_open(r, path, &(haul_options){.immutable = way == MAPPED}, error);
    r->mock.piece = 1;
    if (way == BYTE_BY_BYTE)
        return rig_try_open(r, scratch_format(r->s, MOCK_SOURCE "/%s", name), NULL, error);
    blob bytes = scratch_read(r->s, path);
    haul_options options = {.memory = &(haul_memory){name, bytes.data, bytes.size}, .memory_count = 1};
    return rig_try_open(r, scratch_format(r->s, "mem://%s", name), &options, error);
}

static void open_archive(rig *r, const char *name, route way) {
    haul_error error;
    if (!try_open_archive(r, name, way, &error))
        fail_msg("%s", error.message);
}

static void every_format_is_read_by_every_route(void **state) {
    rig *r = *state;
    const char *long_name = scratch_format(r->s, "%060d/%052d.txt", 1, 2);
    assert_int_equal(strlen(long_name), 117);
    const char *names[] = {long_name, "a.txt", "é.txt"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        scratch_write_text(r->s, scratch_format(r->s, "input/%s", names[i]), names[i]);
    const char *archives[] = {"ustar.tar", "gnu.tar", "pax.tar", "pax.tar.zst", "ours.tar", "ours.tar.zst"};
    for (size_t a = 0; a < COUNT_OF(archives); a++) {
        const char *path = scratch_path(r->s, "local/%s", archives[a]);
        const char *format = scratch_format(r->s, "--format=%.*s", (int)strcspn(archives[a], "."), archives[a]);
        if (archives[a][0] == 'o')
            assert_true(haul_pack(scratch_path(r->s, "input"), path, NULL, NULL, NULL));
        else
            process_must(r->s, ARGV("tar", format, "-caf", path, "-C", "input", "é.txt", long_name, "./a.txt"), NULL);
        for (route way = 0; way < ROUTES; way++) {
            open_archive(r, archives[a], way);
            for (size_t i = 0; i < COUNT_OF(names); i++)
                assert_string_equal(rig_bytes(r, rig_load_bytes(r, names[i])).data, names[i]);
            assert_string_equal(rig_list(r, ""), scratch_format(r->s, "%s a.txt é.txt ", long_name));
            assert_code(rig_read_error(r, "absent"), HAUL_ERROR_NOT_FOUND);
        }
    }
}

static void an_archive_has_folders_and_sizes(void **state) {
    rig *r = *state;
    rig_tar(r, "a.tar", LIST("d/e/a", "12345", "d/empty", "", "d.txt", "x", "dd/b", "x"));
    for (route way = 0; way < ROUTES; way++) {
        open_archive(r, "a.tar", way);
        haul_info info;
        assert_true(haul_stat(r->store, "d/e/a", &info, NULL));
        assert_true(info.size == 5 && !info.is_folder);
        assert_true(haul_stat(r->store, "d/e", &info, NULL));
        assert_true(info.is_folder);
        assert_false(haul_stat(r->store, "d/em", &info, NULL));
        assert_string_equal(rig_list(r, "d"), "d/e/a d/empty ");
        assert_string_equal(rig_list(r, "d.txt"), "d.txt ");
        assert_int_equal(rig_read(r, "d/empty").size, 0);
    }
}

static void make_archive_naming_a_twice(rig *r) {
    const char *archive = rig_tar(r, "twice.tar", LIST("a.probe", "first", "b", "b"));
    scratch_write_text(r->s, "a.probe", "last");
    process_must(r->s, ARGV("tar", "-rf", archive, "./a.probe"), NULL);
}

static void the_last_of_a_name_wins(void **state) {
    rig *r = *state;
    make_archive_naming_a_twice(r);
    for (route way = 0; way < ROUTES; way++) {
        open_archive(r, "twice.tar", way);
        assert_string_equal(rig_list(r, ""), "a.probe b ");
        assert_string_equal(rig_read(r, "a.probe").data, "last");
    }
}

static void a_stream_that_served_the_first_reports_a_modification(void **state) {
    rig *r = *state;
    make_archive_naming_a_twice(r);
    mock_file *archive = mock_watch(&r->mock, "twice.tar");
    archive->hold_at = 1024;
    haul_store *store = rig_open(r, MOCK_SOURCE "/twice.tar", NULL);
    haul_asset asset = haul_load(store, "a.probe", NULL);
    assert_string_equal(rig_probe(r, asset)->text, "first");
    archive->hold_at = SIZE_MAX;
    haul_event event;
    rig_until(r, haul_next_event(store, &event) && event.kind == HAUL_EVENT_MODIFIED);
    assert_string_equal(rig_probe(r, asset)->text, "last");
}

static void macos_litter_is_no_asset(void **state) {
    rig *r = *state;
    const char *const *files =
        LIST("._x", "-", "d/._x", "-", "__MACOSX/d/x", "-", ".DS_Store", "-", "d/.DS_Store", "-");
    const char *archive = rig_tar(r, "mac.tar", files);
    scratch_write_text(r->s, "d/a._x", "real");
    process_must(r->s, ARGV("tar", "-rf", archive, "d/a._x"), NULL);
    for (route way = 0; way < ROUTES; way++) {
        open_archive(r, "mac.tar", way);
        assert_string_equal(rig_list(r, ""), "d/a._x ");
        for (size_t i = 0; files[i]; i += 2)
            assert_code(rig_read_error(r, files[i]), HAUL_ERROR_NOT_FOUND);
    }
}

static const char *field(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *locator_of_entry(rig *r, const json_t *entry) {
    const char *name = field(entry, "path");
    const char *hex = field(entry, "path_hex");
    for (; *hex; hex += 2)
        name = scratch_format(r->s, "%s%c", name, (int)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16));
    char *locator = scratch_alloc(r->s, HAUL_LOCATOR_MAX);
    assert_true(haul_locator_escape((haul_span){name, strlen(name)}, locator, HAUL_LOCATOR_MAX, NULL));
    return locator;
}

static const char *digest_of_entry(const json_t *entries, const json_t *entry) {
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *other = json_array_get(entries, i);
        if (*field(entry, "link") && strcmp(field(other, "path"), field(entry, "link")) == 0)
            return field(other, "sha256");
    }
    return field(entry, "sha256");
}

/* Returns whether the entry is one that can be read. */
static bool check_entry(rig *r, const char *archive, const json_t *entries, const json_t *entry) {
    const char *type = field(entry, "type");
    /* Readers differ on a global header that sets the path. Like libarchive, haul does not apply it. */
    const char *locator = strcmp(archive, "node-tar/global-header.tar") ? locator_of_entry(r, entry) : "one-byte.txt";
    if (strcmp(type, "dir") == 0)
        return false;
    bool sparse = json_is_true(json_object_get(entry, "sparse"));
    if (sparse || strcmp(type, "symlink") == 0) {
        const haul_error *error = rig_read_error(r, locator);
        assert_code(error, HAUL_ERROR_UNSUPPORTED);
        assert_contains(error->message, sparse ? "sparse" : "link");
        return false;
    }
    blob bytes = rig_read(r, locator);
    process_result digest =
        process_must(r->s, ARGV("sha256sum"), &(process_options){.input = bytes.data, .input_size = bytes.size});
    const char *expected = digest_of_entry(entries, entry);
    if (strncmp(digest.out.data, expected, 64) != 0)
        fail_msg("%s in %s has the wrong bytes", locator, archive);
    return true;
}

static void check_public_archive(rig *r, const char *name, const json_t *expected, route way) {
    if (strcmp(field(expected, "compression"), "gzip") == 0) {
        haul_error refusal;
        const haul_error *error = try_open_archive(r, name, way, &refusal) ? rig_read_error(r, "any") : &refusal;
        assert_code(error, HAUL_ERROR_UNSUPPORTED);
        assert_contains(error->message, "gzip");
        return;
    }
    open_archive(r, name, way);
    const json_t *entries = json_object_get(expected, "entries");
    size_t readable = 0;
    for (size_t i = 0; i < json_array_size(entries); i++)
        readable += check_entry(r, name, entries, json_array_get(entries, i));
    haul_listing listing;
    assert_true(haul_list(r->store, "", &listing, NULL));
    size_t listed = listing.count;
    haul_listing_release(&listing);
    if (listed != readable)
        fail_msg("%s lists %zu files, not %zu", name, listed, readable);
}

static void release_json(void *json) {
    json_decref(json);
}

static void public_archives_give_the_expected_bytes(void **state) {
    rig *r = *state;
    if (access(PUBLIC_TARS, F_OK) != 0)
        skip();
    json_t *all = json_load_file(PUBLIC_TARS "/expected.json", JSON_ALLOW_NUL, NULL);
    scratch_defer(r->s, release_json, all);
    assert_true(json_object_size(all) > 0);
    r->mock.folder = PUBLIC_TARS;
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at)) {
        check_public_archive(r, json_object_iter_key(at), json_object_iter_value(at), FROM_DISK);
        check_public_archive(r, json_object_iter_key(at), json_object_iter_value(at), BYTE_BY_BYTE);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(every_format_is_read_by_every_route),
        rig_test(an_archive_has_folders_and_sizes),
        rig_test(the_last_of_a_name_wins),
        rig_tests(a_stream_that_served_the_first_reports_a_modification),
        rig_test(macos_litter_is_no_asset),
        rig_test(public_archives_give_the_expected_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
