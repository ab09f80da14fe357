/* Packs folders of the scratch, and reads the results back. Names are relative to the scratch. */
#ifndef TESTS_TEST_PACK_H
#define TESTS_TEST_PACK_H

#include "support/check.h"
#include "support/process.h"

#include <haul/locator.h>
#include <haul/pack.h>

#include <string.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

static inline haul_error try_pack(scratch *s, const char *folder, const char *output,
                                  const haul_pack_options *options) {
    haul_error error = {0};
    bool packed = haul_pack(scratch_path(s, "%s", folder), scratch_path(s, "%s", output), options, NULL, &error);
    assert_int_equal(packed, error.code == HAUL_OK);
    return error;
}

static inline haul_pack_result pack(scratch *s, const char *folder, const char *output,
                                    const haul_pack_options *options) {
    haul_pack_result result;
    haul_error error;
    if (!haul_pack(scratch_path(s, "%s", folder), scratch_path(s, "%s", output), options, &result, &error))
        fail_msg("%s", error.message);
    return result;
}

static inline void write_blob(scratch *s, const char *name, blob content) {
    scratch_write(s, name, content.data, content.size);
}

/* Compares two files, or two folders with all that they hold. */
static inline void assert_same(scratch *s, const char *a, const char *b) {
    assert_string_equal(process_run(s, ARGV("diff", "-rq", a, b), NULL).out.data, "");
    assert_true(scratch_exists(s, a) && scratch_exists(s, b));
}

typedef struct name_list {
    char **names;
    size_t count;
} name_list;

/* The files below `folder` whose last step matches `pattern`, relative to that folder. */
static inline name_list find_files(scratch *s, const char *folder, const char *pattern) {
    blob found = process_must(s, ARGV("find", folder, "-type", "f", "-name", pattern, "-printf", "%P\\0"), NULL).out;
    name_list list = {scratch_alloc(s, (found.size + 1) * sizeof(char *)), 0};
    for (char *name = found.data; name < found.data + found.size; name += strlen(name) + 1)
        list.names[list.count++] = name;
    return list;
}

static inline void close_store(void *store) {
    haul_close(store);
}

static inline haul_store *open_source(scratch *s, const char *source, const haul_options *options) {
    haul_error error;
    haul_store *store = haul_open(scratch_path(s, "%s", source), options, &error);
    if (!store)
        fail_msg("%s", error.message);
    scratch_defer(s, close_store, store);
    return store;
}

/* Each Locator of a Source, followed by a space. */
static inline const char *listing_of(scratch *s, const char *source) {
    haul_listing listing;
    haul_error error;
    if (!haul_list(open_source(s, source, NULL), "", &listing, &error))
        fail_msg("%s", error.message);
    const char *text = "";
    for (size_t i = 0; i < listing.count; i++)
        text = scratch_format(s, "%s%s ", text, listing.locators[i]);
    haul_listing_release(&listing);
    return text;
}

typedef struct notes {
    scratch *s;
    const char *text;
} notes;

static inline void keep_note(void *user, const char *message) {
    notes *kept = user;
    kept->text = scratch_format(kept->s, "%s%s\n", kept->text, message);
}

static inline const char *pack_for_notes(scratch *s, const char *folder, const char *output) {
    notes kept = {s, ""};
    pack(s, folder, output, &(haul_pack_options){.on_note = keep_note, .user = &kept});
    return kept.text;
}

static inline const char *members_of(scratch *s, const char *bundle_pattern) {
    name_list found = find_files(s, "out", bundle_pattern);
    assert_int_equal(found.count, 1);
    return listing_of(s, scratch_format(s, "out/%s", found.names[0]));
}

static inline void write_named_files(scratch *s, const char *const *names) {
    for (; *names; names++)
        scratch_write_text(s, scratch_format(s, "in/%s", *names), *names);
}

/* Checks that the store gives the bytes of every file in `folder`. */
static inline void assert_serves(scratch *s, haul_store *store, const char *folder) {
    name_list files = find_files(s, folder, "*");
    assert_true(files.count > 0);
    for (size_t i = 0; i < files.count; i++) {
        char locator[HAUL_LOCATOR_MAX];
        require(
            haul_locator_escape((haul_span){files.names[i], strlen(files.names[i])}, locator, sizeof locator, NULL));
        haul_bytes bytes;
        haul_error error;
        if (!haul_read(store, locator, &bytes, &error))
            fail_msg("%s", error.message);
        blob expected = scratch_read(s, scratch_format(s, "%s/%s", folder, files.names[i]));
        if (bytes.size != expected.size || (bytes.size > 0 && memcmp(bytes.data, expected.data, bytes.size) != 0))
            fail_msg("%s has other bytes", locator);
        haul_bytes_release(&bytes);
    }
}

#endif
