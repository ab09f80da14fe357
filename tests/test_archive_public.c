/* Archives from other projects' test data, against what Python reads from them. */
#include "support/process.h"
#include "support/routes.h"

#include <haul/locator.h>

#include <jansson.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *field(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *name_of(rig *r, const json_t *entry) {
    static const char *const keys[] = {"path_unicode_extra", "path_if_utf8", "path"};
    char *name = scratch_format(r->s, "%s", "");
    for (size_t i = 0; i < COUNT_OF(keys) && !*name; i++)
        name = scratch_format(r->s, "%s", field(entry, keys[i]));
    for (const char *hex = *name ? "" : field(entry, "path_hex"); *hex; hex += 2)
        name = scratch_format(r->s, "%s%c", name, (int)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16));
    for (char *at = name; json_object_get(entry, "method") && (at = strchr(at, '\\'));)
        *at = '/';
    return name;
}

static const char *locator_of(rig *r, const char *name) {
    char *locator = scratch_alloc(r->s, HAUL_LOCATOR_MAX);
    assert_true(haul_locator_escape((haul_span){name, strlen(name)}, locator, HAUL_LOCATOR_MAX, NULL));
    return locator;
}

/* The file that an entry is or links to, or NULL. No link here has ".." in a target that exists. */
static const json_t *file_of(rig *r, const json_t *entries, const json_t *entry) {
    const char *type = field(entry, "type"), *path = field(entry, "path"), *slash = strrchr(path, '/');
    if (strcmp(type, "file") == 0)
        return entry;
    int folder = slash && strcmp(type, "symlink") == 0 ? (int)(slash + 1 - path) : 0;
    const char *target = scratch_format(r->s, "%.*s%s", folder, path, field(entry, "link"));
    for (size_t i = 0; *field(entry, "link") && i < json_array_size(entries); i++)
        if (strcmp(field(json_array_get(entries, i), "path"), target) == 0)
            return file_of(r, entries, json_array_get(entries, i));
    return NULL;
}

static bool is_litter(const char *name) {
    return strncmp(name, "._", 2) == 0 || strstr(name, "/._") || strstr(name, ".DS_Store");
}

/* Writes what the store reads to a file, and adds its expected digest to `digests`. Returns whether it is listed. */
static bool check_entry(rig *r, const char *archive, const json_t *entries, size_t number, const char **digests) {
    const json_t *entry = json_array_get(entries, number), *file = file_of(r, entries, entry);
    /* Readers differ on a global header that sets the path. Like libarchive, haul does not apply it. */
    const char *name = strcmp(archive, "node-tar/global-header.tar") ? name_of(r, entry) : "one-byte.txt";
    const char *locator = locator_of(r, name);
    if (strcmp(field(entry, "type"), "dir") == 0)
        return false;
    if (!file || is_litter(name)) {
        assert_code(rig_read_error(r, locator), HAUL_ERROR_NOT_FOUND);
        return false;
    }
    json_int_t method = json_integer_value(json_object_get(file, "method"));
    if (method == 9 || method == 12) {
        const haul_error *error = rig_read_error(r, locator);
        assert_code(error, HAUL_ERROR_UNSUPPORTED);
        assert_contains(error->message, method == 9 ? "with Deflate64" : "with bzip2");
        assert_contains(error->message, name);
        return true;
    }
    blob bytes = rig_read(r, locator);
    assert_int_equal(bytes.size, json_integer_value(json_object_get(file, "size")));
    const char *copy = scratch_format(r->s, "read/%s.%zu", archive, number);
    if (scratch_exists(r->s, copy)) {
        assert_blob_equal(bytes, scratch_read(r->s, copy));
    } else {
        scratch_write(r->s, copy, bytes.data, bytes.size);
        *digests = scratch_format(r->s, "%s%s  %s\n", *digests, field(file, "sha256"), copy);
    }
    return true;
}

static void check_archive(rig *r, const char *name, const json_t *entries, route way, const char **digests) {
    open_archive(r, name, way);
    size_t expected = 0;
    for (size_t i = 0; i < json_array_size(entries); i++)
        expected += check_entry(r, name, entries, i, digests);
    haul_listing listing;
    assert_true(haul_list(r->store, "", &listing, NULL));
    size_t listed = listing.count;
    haul_listing_release(&listing);
    if (listed != expected)
        fail_msg("%s lists %zu files, not %zu", name, listed, expected);
}

static void release_json(void *json) {
    json_decref(json);
}

static void check_folder(rig *r, const char *folder) {
    if (access(folder, F_OK) != 0)
        skip();
    json_t *all = json_load_file(scratch_format(r->s, "%s/expected.json", folder), JSON_ALLOW_NUL, NULL);
    scratch_defer(r->s, release_json, all);
    assert_true(json_object_size(all) > 0);
    r->mock.folder = folder;
    const char *digests = "";
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at))
        for (route way = 0; way < ROUTES; way++)
            check_archive(r, json_object_iter_key(at), json_object_get(json_object_iter_value(at), "entries"), way,
                          &digests);
    process_must(r->s, ARGV("sha256sum", "--check", "--quiet", "--strict"),
                 &(process_options){.input = digests, .input_size = strlen(digests)});
}

static void public_tars_give_the_expected_bytes(void **state) {
    check_folder(*state, HAUL_SHARED_DIR "/formats/tar");
}

static void public_zips_give_the_expected_bytes(void **state) {
    check_folder(*state, HAUL_SHARED_DIR "/formats/zip");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(public_tars_give_the_expected_bytes),
        rig_test(public_zips_give_the_expected_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
