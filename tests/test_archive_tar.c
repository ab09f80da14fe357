/* Tars with gzip, holes and links, as GNU tar and bsdtar write them. */
#include "test_archive.h"

static blob gzipped(rig *r, const char *data, size_t size) {
    return process_must(r->s, ARGV("gzip"), &(process_options){.input = data, .input_size = size}).out;
}

static void gzip_may_have_several_members_and_padding(void **state) {
    rig *r = *state;
    blob text = scratch_compressible(r->s, 1, 3000);
    blob tar = scratch_read(r->s, rig_tar(r, "a.tar", LIST("a", text.data, "b", "second")));
    blob members = joined(r->s, joined(r->s, gzipped(r, tar.data, 700), gzipped(r, "", 0)),
                          gzipped(r, tar.data + 700, tar.size - 700));
    const blob endings[] = {text_blob(""), {scratch_alloc(r->s, 600), 600}, text_blob("a signature \x1F")};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        write_blob(r, "local/a.tgz", joined(r->s, members, endings[i]));
        for (route way = 0; way < ROUTES; way++) {
            open_archive(r, "a.tgz", way);
            assert_string_equal(rig_list(r, ""), "a b ");
            assert_blob_equal(rig_read(r, "a"), text);
            assert_string_equal(rig_read(r, "b").data, "second");
        }
    }
}

static void a_name_that_looks_like_a_magic_number_is_a_name(void **state) {
    rig *r = *state;
    for (const char *const *name = LIST("BZh91AY", "PK"); *name; name++) {
        rig_tar(r, "a.tar", LIST(*name, "text"));
        for (route way = 0; way < ROUTES; way++) {
            open_archive(r, "a.tar", way);
            assert_string_equal(rig_read(r, *name).data, "text");
        }
    }
}

static void other_formats_are_named(void **state) {
    rig *r = *state;
    scratch_write_text(r->s, "in/a", "a");
    run_in(r, "bsdtar", "-cJf", "../local/1", "a");
    run_in(r, "bsdtar", "-cjf", "../local/2", "a");
    run_in(r, "bsdtar", "--format=7zip", "-cf", "../local/3", "a");
    rig_write(r, "4", "Rar!\x1A\x07\x01");
    for (const char *const *pair = LIST("1", "is xz", "2", "is bzip2", "3", "is 7z", "4", "is rar"); *pair; pair += 2) {
        haul_error error;
        assert_null(try_open_archive(r, pair[0], FROM_DISK, &error));
        assert_code(&error, HAUL_ERROR_UNSUPPORTED);
        assert_contains(error.message, pair[1]);
    }
}

/* More runs than one block of either kind of map holds. */
static void write_sparse_input(rig *r) {
    int file = open(scratch_write_text(r->s, "in/holes", ""), O_WRONLY);
    for (off_t i = 1; i <= 60; i++)
        require(pwrite(file, scratch_random(r->s, (uint64_t)i, 100).data, 100, i * 16384 + i) == 100);
    require(close(file) == 0);
    run_in(r, "truncate", "-s", "1100001", "holes", "blank");
    scratch_write_text(r->s, "in/last", "last");
}

static void sparse_files_are_expanded(void **state) {
    rig *r = *state;
    write_sparse_input(r);
    const char *const formats[] = {"--format=oldgnu", "--format=gnu", "--sparse-version=0.0", "--sparse-version=0.1",
                                   "--sparse-version=1.0"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        run_in(r, "tar", "-S", "--hole-detection=raw", "--format=pax", formats[i], "-cf", "../local/a.tar", "holes",
               "blank", "last");
        assert_in_range(scratch_read(r->s, "local/a.tar").size, 1, 100000);
        run_in(r, "gzip", "-kf", "../local/a.tar");
        for (route way = 0; way <= ROUTES; way++) {
            open_archive(r, way == ROUTES ? "a.tar.gz" : "a.tar", way == ROUTES ? FROM_DISK : way);
            for (const char *const *name = LIST("holes", "blank", "last"); *name; name++)
                assert_blob_equal(rig_read(r, *name), scratch_read(r->s, scratch_format(r->s, "in/%s", *name)));
            assert_string_equal(rig_list(r, ""), "blank holes last ");
        }
    }
    run_in(r, "bsdtar", "-cf", "../local/bsd.tar", "holes", "blank");
    open_archive(r, "bsd.tar", FROM_DISK);
    assert_blob_equal(rig_read(r, "holes"), scratch_read(r->s, "in/holes"));
    assert_blob_equal(rig_read(r, "blank"), scratch_read(r->s, "in/blank"));
}

static void a_sparse_map_that_does_not_fit_is_named(void **state) {
    rig *r = *state;
    write_sparse_input(r);
    run_in(r, "tar", "-S", "--hole-detection=raw", "--format=pax", "-cf", "../a.tar", "holes");
    for (const char *digit = "9x"; *digit; digit++) {
        blob tar = scratch_read(r->s, "a.tar");
        tar.data[offset_of(tar, "\n512\n") + 1] = *digit;
        write_blob(r, "local/a.tar", tar);
        haul_error error;
        assert_null(try_open_archive(r, "a.tar", FROM_DISK, &error));
        assert_code(&error, HAUL_ERROR_CORRUPT);
        assert_contains(error.message, "sparse map of the entry \"holes\"");
    }
}

static void link_in(rig *r, const char *name, const char *target) {
    require(symlink(target, scratch_path(r->s, "in/%s", name)) == 0);
}

static void links_that_stay_inside_are_followed(void **state) {
    rig *r = *state;
    scratch_write_text(r->s, "in/z/deep/file", "file");
    scratch_write_text(r->s, "in/z/top", "top");
    scratch_write_text(r->s, "in/z.txt", "beside");
    scratch_write_text(r->s, "secret", "outside");
    const char *const *links = LIST("a", "b", "b", "z/deep/file", "dir", "z/deep/", "via", "dir/../top", "z/deep/up",
                                    "../../z.txt", "out", "../secret", "back", "../in/z.txt", "dangling", "nothing",
                                    "loop1", "loop2", "loop2", "loop1", "rooted", "/z.txt");
    for (; *links; links += 2)
        link_in(r, links[0], links[1]);
    run_in(r, "ln", "z/top", "hard");
    run_in(r, "tar", "--sort=name", "-cf", "../local/gnu.tar", ".");
    run_in(r, "bsdtar", "-czf", "../local/bsd.tgz", ".");
    run_in(r, "zip", "-ry", "../local/a.zip", ".");
    for (const char *const *archive = LIST("gnu.tar", "bsd.tgz", "a.zip"); *archive; archive++)
        for (route way = 0; way < ROUTES; way++) {
            open_archive(r, *archive, way);
            for (const char *const *name = LIST("a", "b", "dir/file", "dir/up", "hard", "via", "z/deep/up"); *name;
                 name++)
                assert_blob_equal(rig_read(r, *name), scratch_read(r->s, scratch_format(r->s, "in/%s", *name)));
            assert_string_equal(rig_list(r, ""), "a b dir/file dir/up hard via z.txt z/deep/file z/deep/up z/top ");
            for (const char *const *name = LIST("out", "back", "dangling", "loop1", "rooted"); *name; name++)
                assert_code(rig_read_error(r, *name), HAUL_ERROR_NOT_FOUND);
        }
}

static void a_hard_link_keeps_the_old_bytes_and_a_symbolic_one_follows(void **state) {
    rig *r = *state;
    scratch_write_text(r->s, "in/file", "old");
    scratch_write_text(r->s, "in/gone", "gone");
    link_in(r, "soft", "file");
    run_in(r, "ln", "file", "hard");
    run_in(r, "tar", "-cf", "../local/a.tar", "file", "hard", "soft", "file", "gone");
    run_in(r, "rm", "file", "gone");
    scratch_write_text(r->s, "in/file", "new");
    link_in(r, "gone", "../out");
    run_in(r, "tar", "-rf", "../local/a.tar", "file", "gone");
    open_archive(r, "a.tar", FROM_DISK);
    assert_string_equal(rig_list(r, ""), "file hard soft ");
    assert_string_equal(rig_read(r, "hard").data, "old");
    assert_string_equal(rig_read(r, "soft").data, "new");
}

static void a_hard_link_may_come_before_its_target(void **state) {
    rig *r = *state;
    scratch_write_text(r->s, "in/d/file", "file");
    run_in(r, "ln", "d/file", "d/hard");
    run_in(r, "tar", "-cf", "../local/a.tar", "d/file", "d/hard");
    run_in(r, "tar", "--delete", "-f", "../local/a.tar", "d/file");
    run_in(r, "tar", "-rf", "../local/a.tar", "d/file");
    for (route way = 0; way < ROUTES; way++) {
        open_archive(r, "a.tar", way);
        assert_string_equal(rig_read(r, "d/hard").data, "file");
    }
}

static void a_link_to_its_own_folder_is_entered_once(void **state) {
    rig *r = *state;
    scratch_write_text(r->s, "in/d/a", "a");
    link_in(r, "d/root", "..");
    run_in(r, "tar", "-cf", "../local/a.tar", ".");
    open_archive(r, "a.tar", FROM_DISK);
    assert_string_equal(rig_list(r, ""), "d/a d/root/d/a ");
}

static void links_that_multiply_names_are_stopped(void **state) {
    rig *r = *state;
    scratch_write_text(r->s, "in/30/a", "a");
    for (int level = 0; level < 30; level++) {
        scratch_mkdir(r->s, scratch_format(r->s, "in/%d", level));
        for (int i = 0; i < 2; i++)
            link_in(r, scratch_format(r->s, "%d/%d", level, i), scratch_format(r->s, "../%d", level + 1));
    }
    run_in(r, "tar", "-cf", "../local/a.tar", ".");
    haul_error error;
    assert_null(try_open_archive(r, "a.tar", FROM_DISK, &error));
    assert_code(&error, HAUL_ERROR_LIMIT);
    assert_contains(error.message, "links to folders");
}

static void a_long_chain_of_links_does_no_harm(void **state) {
    rig *r = *state;
    scratch_write_text(r->s, "in/500", "end");
    for (int i = 0; i < 500; i++)
        link_in(r, scratch_format(r->s, "%03d", i), scratch_format(r->s, "%03d", i + 1));
    run_in(r, "tar", "--sort=name", "-cf", "../local/a.tar", ".");
    open_archive(r, "a.tar", FROM_DISK);
    for (int i = 460; i < 500; i++)
        assert_string_equal(rig_read(r, scratch_format(r->s, "%03d", i)).data, "end");
    assert_code(rig_read_error(r, "459"), HAUL_ERROR_NOT_FOUND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(gzip_may_have_several_members_and_padding),
        rig_test(a_name_that_looks_like_a_magic_number_is_a_name),
        rig_test(other_formats_are_named),
        rig_test(sparse_files_are_expanded),
        rig_test(a_sparse_map_that_does_not_fit_is_named),
        rig_test(links_that_stay_inside_are_followed),
        rig_test(a_hard_link_keeps_the_old_bytes_and_a_symbolic_one_follows),
        rig_test(a_hard_link_may_come_before_its_target),
        rig_test(a_link_to_its_own_folder_is_entered_once),
        rig_test(links_that_multiply_names_are_stopped),
        rig_test(a_long_chain_of_links_does_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
