/* Damaged and altered bundles give the right bytes or an error, and never anything else. */
#include "archive/index.h"
#include "archive/index_format.h"
#include "base/little_endian.h"
#include "support/process.h"
#include "support/rig.h"

#include <haul/pack.h>

#include <string.h>

enum { FILES = 5 };

static const char *const names[FILES] = {"a.txt", "b.bin", "c.bin", "d/e.txt", "z.txt"};
static const char *const lone_bundles[] = {"ours.tar", "ours.tar.zst"};

/* With `large`, two files are big enough to have frames of their own. */
static void write_input(rig *r, blob *contents, uint64_t seed, bool large) {
    for (size_t i = 0; i < FILES; i++) {
        bool binary = strstr(names[i], ".bin") != NULL;
        contents[i] =
            binary ? scratch_random(r->s, seed + i, large ? 1500000 : 300) : scratch_compressible(r->s, seed + i, 700);
        scratch_write(r->s, scratch_format(r->s, "input/%s", names[i]), contents[i].data, contents[i].size);
    }
}

static const char *pack(rig *r, const char *name, bool store) {
    const char *path = scratch_path(r->s, "local/%s", name);
    assert_true(haul_pack(scratch_path(r->s, "input"), path, &(haul_pack_options){.store = store}, NULL, NULL));
    return path;
}

static const char *only_match(rig *r, const char *pattern) {
    blob found =
        process_must(r->s, ARGV("find", "local", "-path", scratch_format(r->s, "local/%s", pattern)), NULL).out;
    require(found.size && strchr(found.data, '\n') == found.data + found.size - 1);
    return scratch_path(r->s, "%.*s", (int)found.size - 1, found.data);
}

static void write_flipped(rig *r, const char *path, blob original, size_t at) {
    original.data[at] ^= 0x10;
    scratch_write(r->s, path, original.data, original.size);
    original.data[at] ^= 0x10;
}

static size_t offset_of(blob whole, const char *part, size_t size) {
    const char *found = memmem(whole.data, whole.size, part, size);
    require(found);
    return (size_t)(found - whole.data);
}

/* `name` is below the Local's folder. It is read from disk, or streamed through the mock. */
static const char *source_of(rig *r, const char *name, bool streamed) {
    return scratch_format(r->s, "%s/%s", streamed ? MOCK_SOURCE : r->local, name);
}

/* Loads every file at once. Fails the test on wrong bytes, and returns how many ended with an error. */
static int count_failures(rig *r, const blob *contents) {
    haul_asset assets[FILES];
    for (size_t i = 0; i < FILES; i++)
        assets[i] = rig_load_bytes(r, names[i]);
    int failures = 0;
    for (size_t i = 0; i < FILES; i++) {
        if (haul_wait(r->store, assets[i], PATIENCE_MS) == HAUL_FAILED)
            failures++;
        else
            assert_blob_equal(rig_bytes(r, assets[i]), contents[i]);
    }
    return failures;
}

static int open_and_count_failures(rig *r, const char *source, const blob *contents) {
    int failures = rig_try_open(r, source, NULL, NULL) ? count_failures(r, contents) : FILES;
    rig_close(r);
    return failures;
}

static void a_flipped_bit_fails_only_its_entry(void **state) {
    rig *r = *state;
    blob contents[FILES];
    write_input(r, contents, 1, true);
    const char *outputs[] = {"ours.tar", "ours.tar.zst", "stored", "packed"};
    for (size_t o = 0; o < COUNT_OF(outputs); o++) {
        const char *path = pack(r, outputs[o], o == 2);
        if (o >= 2)
            path = only_match(r, scratch_format(r->s, "%s/*.tar*", outputs[o]));
        blob bundle = scratch_read(r->s, path);
        write_flipped(r, path, bundle, offset_of(bundle, contents[1].data + 700001, 16));
        for (int streamed = 0; streamed < 2; streamed++) {
            rig_open(r, source_of(r, outputs[o], streamed), NULL);
            assert_int_equal(count_failures(r, contents), 1);
            const haul_error *error = rig_read_error(r, "b.bin");
            assert_code(error, HAUL_ERROR_CORRUPT);
            assert_contains(error->message, "b.bin");
            rig_close(r);
        }
    }
}

/* Flips bits all over `path`, headers and index included. */
static void flip_everywhere(rig *r, const char *path, const char *source, const blob *contents) {
    blob original = scratch_read(r->s, path);
    int failures = 0;
    for (size_t at = 0; at < original.size; at += 1 + original.size / 600) {
        write_flipped(r, path, original, at);
        for (int streamed = 0; streamed < 2; streamed++)
            failures += open_and_count_failures(r, source_of(r, source, streamed), contents);
    }
    assert_true(failures > 0);
    scratch_write(r->s, path, original.data, original.size);
}

static void no_flipped_bit_gives_wrong_bytes(void **state) {
    rig *r = *state;
    blob contents[FILES];
    write_input(r, contents, 1, false);
    for (size_t i = 0; i < COUNT_OF(lone_bundles); i++)
        flip_everywhere(r, pack(r, lone_bundles[i], false), lone_bundles[i], contents);
    pack(r, "release", false);
    flip_everywhere(r, only_match(r, "release/*.tar*"), "release", contents);
    flip_everywhere(r, only_match(r, "release/index*.bin"), "release", contents);
}

static void no_truncation_gives_wrong_bytes(void **state) {
    rig *r = *state;
    blob contents[FILES];
    write_input(r, contents, 1, false);
    pack(r, "stored", true);
    process_must(r->s, ARGV("tar", "-cf", "local/foreign.tar", "-C", "input", "."), NULL);
    process_must(r->s, ARGV("tar", "-caf", "local/foreign.tar.zst", "-C", "input", "."), NULL);
    /* It would serve in place of the cut one. */
    scratch_remove(r->s, only_match(r, "stored/index*.zst"));
    const char *cases[][2] = {
        {"ours.tar", pack(r, "ours.tar", false)},  {"ours.tar.zst", pack(r, "ours.tar.zst", false)},
        {"foreign.tar", "local/foreign.tar"},      {"foreign.tar.zst", "local/foreign.tar.zst"},
        {"stored", only_match(r, "stored/*.tar")}, {"stored", only_match(r, "stored/index*.bin")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        blob whole = scratch_read(r->s, cases[i][1]);
        for (int streamed = 0; streamed < 2; streamed++) {
            const char *source = source_of(r, cases[i][0], streamed);
            for (size_t size = 0; size < whole.size; size += 1 + whole.size / 80) {
                scratch_write(r->s, cases[i][1], whole.data, size);
                assert_in_range(open_and_count_failures(r, source, contents), size < whole.size / 4, FILES);
            }
            scratch_write(r->s, cases[i][1], whole.data, whole.size);
            assert_int_equal(open_and_count_failures(r, source, contents), 0);
        }
    }
}

/* A stream serves what comes before the damage. A file is scanned first, and refused as a whole. */
static void damage_to_a_foreign_tar_is_named(void **state) {
    rig *r = *state;
    const char *path = rig_tar(r, "b.tar", LIST("first", "first", "last", "the last entry"));
    rig_write(r, "haul.json", "{\"bundles\": [{\"file\": \"b.tar\", \"assets\": [\"first\", \"last\"]}]}");
    blob whole = scratch_read(r->s, path);
    for (int streamed = 0; streamed < 2; streamed++) {
        scratch_write(r->s, path, whole.data, 3 * 512 + 4);
        rig_open(r, source_of(r, "", streamed), NULL);
        if (streamed)
            assert_string_equal(rig_read(r, "first").data, "first");
        assert_code(rig_read_error(r, "last"), HAUL_ERROR_TRUNCATED);
        rig_close(r);

        write_flipped(r, path, whole, 2 * 512 + 1);
        rig_open(r, source_of(r, "", streamed), NULL);
        if (streamed)
            assert_string_equal(rig_read(r, "first").data, "first");
        const haul_error *error = rig_read_error(r, "last");
        assert_code(error, HAUL_ERROR_CORRUPT);
        assert_contains(error->message, "checksum");
        rig_close(r);
    }
}

static void a_tar_that_was_changed_after_packing_is_scanned(void **state) {
    rig *r = *state;
    blob contents[FILES];
    write_input(r, contents, 1, false);
    const char *path = pack(r, "ours.tar", false);
    scratch_write_text(r->s, "added", "added");
    scratch_write_text(r->s, "a.txt", "replaced");
    process_must(r->s, ARGV("tar", "-rf", path, "added", "a.txt"), NULL);
    for (int streamed = 0; streamed < 2; streamed++) {
        rig_open(r, source_of(r, "ours.tar", streamed), NULL);
        assert_string_equal(rig_read(r, "added").data, "added");
        assert_string_equal(rig_list(r, ""), "a.txt added b.bin c.bin d/e.txt z.txt ");
        assert_string_equal(rig_read(r, "a.txt").data, "replaced");
        assert_blob_equal(rig_read(r, "z.txt"), contents[4]);
    }

    rig_close(r);
    scratch_remove(r->s, path);
    process_must(r->s, ARGV("tar", "--delete", "-f", pack(r, "ours.tar", false), "b.bin"), NULL);
    rig_open(r, path, NULL);
    assert_string_equal(rig_list(r, ""), "a.txt c.bin d/e.txt z.txt ");
    assert_blob_equal(rig_read(r, "z.txt"), contents[4]);
}

static void an_archive_may_be_overwritten_while_it_is_open(void **state) {
    rig *r = *state;
    blob old[FILES];
    blob new[FILES];
    const char *archives[] = {"ours.tar", "ours.tar.zst", "foreign.tar"};
    blob versions[2][COUNT_OF(archives)];
    for (size_t version = 0; version < 2; version++) {
        write_input(r, version ? new : old, 1 + 10 * version, version == 0);
        pack(r, archives[0], false);
        pack(r, archives[1], false);
        process_must(r->s, ARGV("tar", "-cf", "local/foreign.tar", "-C", "input", "."), NULL);
        for (size_t i = 0; i < COUNT_OF(archives); i++)
            versions[version][i] = scratch_read(r->s, source_of(r, archives[i], false));
    }
    for (size_t i = 0; i < COUNT_OF(archives); i++) {
        const char *path = source_of(r, archives[i], false);
        scratch_write(r->s, path, versions[0][i].data, versions[0][i].size);
        rig_open(r, path, NULL);
        haul_asset held = rig_ready(r, rig_load_bytes(r, "b.bin"));

        scratch_write(r->s, path, "", 0);
        assert_blob_equal(rig_bytes(r, held), old[1]);
        assert_contains(rig_read_error(r, "c.bin")->message, archives[i]);

        scratch_write(r->s, path, versions[1][i].data, versions[1][i].size);
        assert_blob_equal(rig_read(r, "c.bin"), new[2]);
        assert_blob_equal(rig_read(r, "z.txt"), new[4]);
        assert_blob_equal(rig_bytes(r, held), old[1]);
    }
}

static void a_name_appended_to_an_open_tar_is_found(void **state) {
    rig *r = *state;
    scratch_write_text(r->s, "input/old", "old");
    blob added = scratch_random(r->s, 1, 20000);
    scratch_write(r->s, "input/new", added.data, added.size);
    process_must(r->s, ARGV("tar", "-cf", "grown.tar", "-C", "input", "old"), NULL);
    rig_open(r, scratch_path(r->s, "grown.tar"), NULL);
    process_must(r->s, ARGV("tar", "-rf", "grown.tar", "-C", "input", "new"), NULL);
    assert_blob_equal(rig_read(r, "new"), added);
}

/* A hostile index has sound checksums. */
static void a_chunk_outside_its_entry_is_refused(void **state) {
    rig *r = *state;
    blob large = scratch_compressible(r->s, 1, 2 * HAUL__CHUNK);
    scratch_write(r->s, "input/large", large.data, large.size);
    pack(r, "release", false);
    const char *path = only_match(r, "release/index*.bin");
    blob index = scratch_read(r->s, path);
    require(index.size <= HAUL__PAGE);
    uint8_t *page = (uint8_t *)index.data;
    const uint8_t *offsets = page + HAUL__HEADER_SIZE + 8;
    uint8_t *entry = page + haul__get32(offsets);
    uint8_t *chunk = page + haul__get32(offsets + (size_t)HAUL__SECTION_CHUNKS * HAUL__SECTION_SIZE);
    haul__put(entry + HAUL__RECORD_EXTENT, 8, 0);
    haul__put(chunk + HAUL__CHUNK_OFFSET, 8, UINT64_MAX - 99);
    haul__put(chunk + HAUL__CHUNK_EXTENT, 4, 50);
    size_t payload = index.size - HAUL__PAGE_CHECK;
    haul__put(page + payload, 8, haul__hash64(page, payload, haul__get64(page + HAUL__HEADER_ID)));
    scratch_write(r->s, path, index.data, index.size);
    scratch_remove(r->s, only_match(r, "release/index*.zst"));
    for (int streamed = 0; streamed < 2; streamed++) {
        rig_open(r, source_of(r, "release", streamed), NULL);
        assert_contains(rig_read_error(r, "large")->message, "index is damaged");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(a_flipped_bit_fails_only_its_entry),
        rig_test(no_flipped_bit_gives_wrong_bytes),
        rig_test(no_truncation_gives_wrong_bytes),
        rig_test(a_chunk_outside_its_entry_is_refused),
        rig_tests(damage_to_a_foreign_tar_is_named),
        rig_tests(a_tar_that_was_changed_after_packing_is_scanned),
        rig_tests(an_archive_may_be_overwritten_while_it_is_open),
        rig_test(a_name_appended_to_an_open_tar_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
