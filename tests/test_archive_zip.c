/* Zips as stock tools write them, and as they end up in the wild. */
#include "test_archive.h"

#include "archive/extract.h"

#include <haul/pack.h>

static const char *const names[] = {"d/text.txt", "empty", "noise.bin", "é.txt"};

static void write_input(rig *r) {
    write_blob(r, "in/d/text.txt", scratch_compressible(r->s, 1, 700000));
    write_blob(r, "in/empty", text_blob(""));
    write_blob(r, "in/noise.bin", scratch_random(r->s, 2, 3000));
    write_blob(r, "in/é.txt", text_blob("accent"));
}

static void expect_input(rig *r) {
    assert_string_equal(rig_list(r, ""), "d/text.txt empty noise.bin é.txt ");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_blob_equal(rig_read(r, names[i]), scratch_read(r->s, scratch_format(r->s, "in/%s", names[i])));
}

static void expect_input_in(rig *r, const char *archive) {
    for (route way = 0; way < ROUTES; way++) {
        open_archive(r, archive, way);
        expect_input(r);
        assert_code(rig_read_error(r, "absent"), HAUL_ERROR_NOT_FOUND);
    }
    rig_close(r);
}

static void stock_tools_zips_are_read_whatever_their_name(void **state) {
    rig *r = *state;
    write_input(r);
    run_in(r, "zip", "-r", "../local/a.pk3", ".");
    run_in(r, "zip", "-r0", "../local/stored.tar", ".");
    run_in(r, "zip", "-r", "-fz", "../local/64.zip", ".");
    run_in(r, "zip", "-r", "-fd", "../local/descriptors.zip", ".");
    run_in(r, "env", "LC_ALL=C.UTF-8", "bsdtar", "--format=zip", "-cf", "../local/bsd", ".");
    for (const char *const *name = LIST("a.pk3", "stored.tar", "64.zip", "descriptors.zip", "bsd"); *name; name++)
        expect_input_in(r, *name);
}

static void zstd_entries_are_read(void **state) {
    rig *r = *state;
    write_input(r);
    zip_item items[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        items[i] = zstd_item(r->s, names[i], scratch_read(r->s, scratch_format(r->s, "in/%s", names[i])));
    write_zip(r, "a.zip", items, COUNT_OF(items));
    expect_input_in(r, "a.zip");
}

static void a_zip_may_follow_an_executable_and_have_junk_after_it(void **state) {
    rig *r = *state;
    write_input(r);
    blob stub = scratch_read(r->s, "/bin/sh");
    run_in(r, "zip", "-r", "../plain.zip", ".");
    run_in(r, "zip", "-r", "-fz", "../64.zip", ".");
    write_blob(r, "local/adjusted.exe", joined(r->s, stub, scratch_read(r->s, "plain.zip")));
    run_in(r, "zip", "-A", "../local/adjusted.exe");
    expect_input_in(r, "adjusted.exe");
    for (const char *const *name = LIST("plain.zip", "64.zip"); *name; name++) {
        blob game = joined(r->s, stub, scratch_read(r->s, *name));
        /* The middle ones put the end record across the edge of the first look. */
        const size_t junk_sizes[] = {0, 1002, 1003, 1023, 65535};
        for (size_t i = 0; i < COUNT_OF(junk_sizes); i++) {
            write_blob(r, "local/game", joined(r->s, game, scratch_random(r->s, 3, junk_sizes[i])));
            expect_input_in(r, "game");
        }
    }
}

static void a_comment_may_look_like_an_end_record(void **state) {
    rig *r = *state;
    write_input(r);
    run_in(r, "zip", "-r", "../local/a.zip", ".");
    const char *comment = "PK\5\6 is how the end record starts, and this is none";
    process_must(r->s, ARGV("zip", "-z", "local/a.zip"),
                 &(process_options){.input = comment, .input_size = strlen(comment)});
    expect_input_in(r, "a.zip");
}

static void what_is_not_read_fails_alone_and_by_name(void **state) {
    rig *r = *state;
    write_input(r);
    run_in(r, "zip", "../local/a.zip", "é.txt");
    run_in(r, "zip", "-P", "secret", "../local/a.zip", "noise.bin");
    run_in(r, "zip", "-Z", "bzip2", "../local/a.zip", "d/text.txt");
    open_archive(r, "a.zip", FROM_DISK);
    assert_string_equal(rig_list(r, ""), "d/text.txt noise.bin é.txt ");
    for (const char *const *pair = LIST("noise.bin", "is encrypted", "d/text.txt", "with bzip2"); *pair; pair += 2) {
        const haul_error *error = rig_read_error(r, pair[0]);
        assert_code(error, HAUL_ERROR_UNSUPPORTED);
        assert_contains(error->message, pair[0]);
        assert_contains(error->message, pair[1]);
    }
    assert_string_equal(rig_read(r, "é.txt").data, "accent");
}

static void a_split_zip_is_named(void **state) {
    rig *r = *state;
    write_input(r);
    run_in(r, "zip", "-r0", "-s", "100k", "../local/a.zip", ".");
    haul_error error;
    assert_null(try_open_archive(r, "a.zip", FROM_DISK, &error));
    assert_code(&error, HAUL_ERROR_UNSUPPORTED);
    assert_contains(error.message, "split zip");
}

static void names_are_tidied_and_never_lead_out(void **state) {
    rig *r = *state;
    const char *const stored[] = {"..\\up",  "a/../../up",     "/rooted",     "win\\dows", "./dot",
                                  "caf\x82", "__MACOSX/d/._x", "d/.DS_Store", "._x",       "folder\\"};
    zip_item items[COUNT_OF(stored)];
    for (size_t i = 0; i < COUNT_OF(stored); i++)
        items[i] = stored_item(stored[i], text_blob(stored[i]));
    write_zip(r, "a.zip", items, COUNT_OF(items));
    open_archive(r, "a.zip", FROM_DISK);
    assert_string_equal(rig_list(r, ""), "café dot rooted win/dows ");
    assert_string_equal(rig_read(r, "win/dows").data, "win\\dows");
    for (const char *const *name = LIST("up", "._x", "d/.DS_Store"); *name; name++)
        assert_code(rig_read_error(r, *name), HAUL_ERROR_NOT_FOUND);
}

static void the_last_of_a_name_in_the_directory_wins(void **state) {
    rig *r = *state;
    write_zip(r, "a.zip", (zip_item[]){stored_item("a", text_blob("last")), stored_item("./a", text_blob("first"))}, 2);
    open_archive(r, "a.zip", FROM_DISK);
    assert_string_equal(rig_list(r, ""), "a ");
    assert_string_equal(rig_read(r, "a").data, "last");
}

static void an_aligned_stored_entry_is_lent_in_place(void **state) {
    rig *r = *state;
    /* A local header of 30 bytes, this name and an extra field of 20. */
    write_zip(r, "a.zip", (zip_item[]){stored_item("fourteen.bytes", text_blob("lent"))}, 1);
    open_archive(r, "a.zip", MAPPED);
    haul_bytes first, second;
    require(haul_read(r->store, "fourteen.bytes", &first, NULL) &&
            haul_read(r->store, "fourteen.bytes", &second, NULL));
    assert_ptr_equal(first.data, second.data);
    assert_memory_equal(first.data, "lent", 4);
    haul_bytes_release(&first);
    haul_bytes_release(&second);
}

static void each_step_reads_only_its_own_range(void **state) {
    rig *r = *state;
    write_input(r);
    run_in(r, "ln", "-s", "d/text.txt", "link");
    run_in(r, "zip", "-ry", "-fd", "../local/a.zip", ".");
    opened zip;
    open_medium(r, "a.zip", &zip);
    haul__zip_place place;
    haul_error error;
    zip.allowed = (haul__range){0, 0};
    assert_int_equal(haul__zip_locate(&zip.allocator, &zip.medium, &place, &error), HAUL__ZIP_FAILED);
    assert_string_equal(error.message, "not fetched");
    zip.allowed = (haul__range){zip.medium.size - HAUL__ZIP_SHORT_TAIL, HAUL__ZIP_SHORT_TAIL};
    assert_int_equal(haul__zip_locate(&zip.allocator, &zip.medium, &place, &error), HAUL__ZIP_FOUND);
    zip.allowed = (haul__range){place.offset, place.size};
    assert_true(haul__zip_read_directory(&zip.allocator, &zip.medium, &place, &zip.members, &error));
    assert_false(haul__zip_read_links(&zip.allocator, &zip.medium, &zip.members, &error));
    assert_string_equal(error.message, "not fetched");
    const haul__entry *link = haul__zip_next_link(&zip.members);
    require(link);
    zip.allowed = (haul__range){link->offset, link->extent};
    assert_true(haul__zip_read_links(&zip.allocator, &zip.medium, &zip.members, &error));
    assert_true(haul__members_finish(&zip.allocator, &zip.members, &error));

    haul__decoder decoder = {0};
    haul__extraction extraction = {.allocator = &zip.allocator, .medium = &zip.medium, .decoder = &decoder};
    size_t count = 0;
    for (const haul__member *member = NULL; (member = haul__members_next(&zip.members, member)); count++) {
        haul_bytes bytes;
        zip.allowed = (haul__range){member->entry.offset, member->entry.extent};
        assert_in_range(member->entry.extent - member->entry.zip.packed, 30, 100);
        require(haul__extract(&extraction, &member->entry, &bytes, &error));
        blob got = {(char *)bytes.data, bytes.size};
        assert_blob_equal(got, scratch_read(r->s, scratch_format(r->s, "in/%s", member->named.name)));
        haul_bytes_release(&bytes);
    }
    assert_int_equal(count, COUNT_OF(names) + 1);
    haul__decoder_free(&zip.allocator, &decoder);
    close_opened(&zip);
}

static void a_directory_may_outgrow_its_count(void **state) {
    rig *r = *state;
    enum { COUNT = 66000, ZIP64_ENDING = 56 + 20 + 22 };
    zip_item *items = scratch_alloc(r->s, COUNT * sizeof *items);
    for (int i = 0; i < COUNT; i++) {
        const char *name = scratch_format(r->s, "%d", i);
        items[i] = stored_item(name, text_blob(name));
    }
    write_zip(r, "a.zip", items, COUNT);
    /* Writers from before zip64 end it with a plain record, whose count wraps. */
    blob zip = scratch_read(r->s, "local/a.zip");
    zip_output old = {open(scratch_write(r->s, "local/old.zip", zip.data, zip.size - ZIP64_ENDING), O_WRONLY),
                      zip.size - ZIP64_ENDING};
    const uint8_t *record = (uint8_t *)zip.data + old.size;
    emit_numbers(&old, "4422442",
                 (uint64_t[]){0x06054B50, 0, COUNT, COUNT, haul__get64(record + 40), haul__get64(record + 48), 0});
    require(close(old.file) == 0);
    for (const char *const *name = LIST("a.zip", "old.zip"); *name; name++) {
        open_archive(r, *name, FROM_DISK);
        for (int i = 0; i < COUNT; i += 7)
            assert_string_equal(rig_read(r, items[i].name).data, items[i].name);
    }
}

static void a_catalog_s_zip_or_tar_gz_serves_and_is_packed(void **state) {
    rig *r = *state;
    write_input(r);
    run_in(r, "zip", "-r", "../local/a.zip", "d", "empty");
    run_in(r, "tar", "-czf", "../local/b.tar.gz", "noise.bin", "é.txt");
    rig_write(
        r, "haul.json",
        "{\"bundles\": [{\"file\": \"a.zip\"}, {\"file\": \"b.tar.gz\", \"assets\": [\"noise.bin\", \"é.txt\"]}]}");
    rig_open(r, r->local, NULL);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_blob_equal(rig_bytes(r, rig_load_bytes(r, names[i])),
                          scratch_read(r->s, scratch_format(r->s, "in/%s", names[i])));
    haul_error error;
    if (!haul_pack(r->local, scratch_path(r->s, "out"), NULL, NULL, &error))
        fail_msg("%s", error.message);
    rig_open(r, scratch_path(r->s, "out"), NULL);
    expect_input(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(stock_tools_zips_are_read_whatever_their_name),
        rig_test(zstd_entries_are_read),
        rig_test(a_zip_may_follow_an_executable_and_have_junk_after_it),
        rig_test(a_comment_may_look_like_an_end_record),
        rig_test(what_is_not_read_fails_alone_and_by_name),
        rig_test(a_split_zip_is_named),
        rig_test(names_are_tidied_and_never_lead_out),
        rig_test(the_last_of_a_name_in_the_directory_wins),
        rig_test(an_aligned_stored_entry_is_lent_in_place),
        rig_test(each_step_reads_only_its_own_range),
        rig_test(a_directory_may_outgrow_its_count),
        rig_tests(a_catalog_s_zip_or_tar_gz_serves_and_is_packed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
