/* Archives that other tools made, read from disk, from memory and as a stream. */
#include "support/process.h"
#include "support/routes.h"

#include <haul/pack.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static void *count_large_blocks(void *user, size_t size, size_t align) {
    *(size_t *)user += size > 1000000;
    return aligned_alloc(align, (size + align - 1) / align * align);
}

static void free_block(void *user, void *block, size_t size) {
    (void)user, (void)size;
    aligned_free(block);
}

static void a_stream_past_the_budget_reuses_its_blocks(void **state) {
    rig *r = *state;
    process_must(r->s, ARGV("truncate", "-s", "40M", "filler"), NULL);
    scratch_write(r->s, "last", "last", 4);
    process_must(r->s, ARGV("tar", "-caf", "local/long.tar.zst", "filler", "last"), NULL);
    size_t large_blocks = 0;
    haul_store *store = haul_open(scratch_path(r->s, "local/long.tar.zst"),
                                  &(haul_options){.threads = HAUL_NO_THREADS,
                                                  .bundle_memory = 5000000,
                                                  .allocator = {count_large_blocks, free_block, &large_blocks}},
                                  NULL);
    require(store);
    haul_bytes bytes;
    require(haul_read(store, "last", &bytes, NULL) && bytes.size == 4);
    assert_memory_equal(bytes.data, "last", 4);
    haul_bytes_release(&bytes);
    haul_close(store);
    assert_in_range(large_blocks, 1, 4);
}

static void *count_bytes(void *user, size_t size, size_t align) {
    *(size_t *)user += size;
    return aligned_alloc(align, (size + align - 1) / align * align);
}

/* Time goes where memory does: a reader that grows one buffer for each piece that arrives takes the square of both. */
static void the_work_for_a_bundle_grows_in_proportion(void **state) {
    rig *r = *state;
    r->mock.piece = 16384;
    haul_protocol protocol = mock_protocol(&r->mock);
    for (size_t size = 10000000; size <= 100000000; size *= 10) {
        process_must(r->s, ARGV("truncate", "-s", scratch_format(r->s, "%zu", size), "a"), NULL);
        process_must(r->s, ARGV("tar", "-cf", "local/a.tar", "a"), NULL);
        size_t allocated = 0;
        haul_store *store = haul_open(MOCK_SOURCE "/a.tar",
                                      &(haul_options){.threads = HAUL_NO_THREADS,
                                                      .protocols = &protocol,
                                                      .protocol_count = 1,
                                                      .allocator = {count_bytes, free_block, &allocated}},
                                      NULL);
        haul_bytes bytes;
        require(store && haul_read(store, "a", &bytes, NULL) && bytes.size == size);
        haul_bytes_release(&bytes);
        haul_close(store);
        assert_in_range(allocated, size, 5 * size / 2);
    }
}

static void a_pipe_past_the_budget_is_read_whole(void **state) {
    rig *r = *state;
    blob filler = scratch_random(r->s, 1, 20000000);
    scratch_write(r->s, "filler", filler.data, filler.size);
    scratch_write(r->s, "first", "first", 5);
    process_must(r->s, ARGV("tar", "-cf", "long.tar", "first", "filler"), NULL);
    int saved = dup(STDIN_FILENO);
    int archive = open(scratch_path(r->s, "long.tar"), O_RDONLY);
    require(saved >= 0 && archive >= 0 && dup2(archive, STDIN_FILENO) >= 0);
    rig_open(r, "stdio://in", &(haul_options){.bundle_memory = 5000000});
    assert_string_equal(rig_list(r, ""), "filler first ");
    assert_blob_equal(rig_read(r, "filler"), filler);
    assert_string_equal(rig_read(r, "first").data, "first");
    rig_close(r);
    dup2(saved, STDIN_FILENO);
    close(saved);
    close(archive);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(every_format_is_read_by_every_route),
        rig_test(an_archive_has_folders_and_sizes),
        rig_test(the_last_of_a_name_wins),
        rig_tests(a_stream_that_served_the_first_reports_a_modification),
        rig_test(macos_litter_is_no_asset),
        rig_test(a_stream_past_the_budget_reuses_its_blocks),
        rig_test(the_work_for_a_bundle_grows_in_proportion),
        rig_tests(a_pipe_past_the_budget_is_read_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
