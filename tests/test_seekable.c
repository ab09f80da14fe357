/* Streams: every Protocol and every kind of archive gives the same bytes at any position, in bounded memory. */
#include "support/process.h"
#include "support/rig.h"
#include "support/server.h"

#include <haul/pack.h>

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MB = 1024 * 1024 };

static haul_stream *open_stream(rig *r, const char *locator) {
    haul_error error;
    haul_stream *stream = haul_stream_open(r->store, locator, &error);
    if (!stream)
        check_failed(error.message, __FILE__, __LINE__);
    return stream;
}

static void expect_at(haul_stream *stream, blob whole, size_t position, size_t size) {
    static char buffer[MB];
    size_t expected = position >= whole.size ? 0 : size < whole.size - position ? size : whole.size - position;
    haul_error error;
    haul_stream_seek(stream, position);
    if (!haul_stream_read(stream, buffer, &size, &error))
        check_failed(error.message, __FILE__, __LINE__);
    assert_int_equal(size, expected);
    assert_true(!size || memcmp(buffer, whole.data + position, size) == 0);
    assert_int_equal(haul_stream_tell(stream), position + size);
}

static void expect_in_order(haul_stream *stream, blob whole) {
    for (size_t at = 0; at <= whole.size; at += 100000)
        expect_at(stream, whole, at, 100000);
    assert_int_equal(haul_stream_size(stream), whole.size);
}

static void expect_anywhere(rig *r, const char *locator, blob whole) {
    haul_stream *stream = open_stream(r, locator);
    uint64_t seed = whole.size;
    for (int i = 0; i < 8; i++)
        expect_at(stream, whole, random_below(&seed, whole.size + 100), random_below(&seed, 400000));
    expect_in_order(stream, whole);
    haul_stream_close(stream);
}

static void pack(rig *r, const char *output, haul_pack_options options) {
    options.level = 1;
    assert_true(
        haul_pack(scratch_path(r->s, "local/loose"), scratch_path(r->s, "local/%s", output), &options, NULL, NULL));
}

static void every_source_streams(void **state) {
    rig *r = *state;
    const char *const names[] = {"music.ogg", "noise.bin", "tiny.txt", "empty"};
    const blob files[] = {scratch_compressible(r->s, 1, 1500000),
                          scratch_random(r->s, 2, 700001),
                          scratch_compressible(r->s, 3, 50),
                          {"", 0}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        scratch_write(r->s, scratch_format(r->s, "local/loose/%s", names[i]), files[i].data, files[i].size);
    pack(r, "ours.tar", (haul_pack_options){0});
    pack(r, "ours.tar.zst", (haul_pack_options){0});
    pack(r, "release", (haul_pack_options){.loose = true});
    for (const char *const *name = LIST("stock.tar", "stock.tgz", "stock.tar.zst", "stock.zip"); *name; name++)
        process_must(r->s, ARGV("bsdtar", "-a", "-cf", scratch_path(r->s, "local/%s", *name), "-C", "local/loose", "."),
                     NULL);
    server *web = server_start(r->s, "local");
    const char *const *sources =
        LIST("loose", "ours.tar", "ours.tar.zst", "release", "stock.tar", "stock.tgz", "stock.tar.zst", "stock.zip");
    for (; *sources; sources++)
        for (const char *const *base = LIST(r->local, server_url(web), MOCK_SOURCE); *base; base++) {
            rig_open(r, scratch_format(r->s, "%s/%s", *base, *sources), NULL);
            for (size_t i = 0; i < COUNT_OF(names); i++)
                expect_anywhere(r, names[i], files[i]);
            haul_error error;
            assert_null(haul_stream_open(r->store, "absent", &error));
            assert_code(&error, HAUL_ERROR_NOT_FOUND);
        }
    for (const char *const *base = LIST(r->local, server_url(web)); *base; base++) {
        rig_open(r, scratch_format(r->s, "%s/release", *base), &(haul_options){.use_bundle = HAUL_BUNDLE_NEVER});
        expect_anywhere(r, names[0], files[0]);
    }
    assert_true(haul_write(r->store, "mem://a", files[0].data, files[0].size, NULL));
    expect_anywhere(r, "mem://a", files[0]);
}

static void a_stream_finds_its_name_as_a_load_does(void **state) {
    rig *r = *state;
    rig_write(r, "Theme.OGG", "base");
    rig_write(r, "haul.json", "{\"ids\": {\"theme\": \"theme.ogg\"}}");
    scratch_write_text(r->s, "mod/theme.ogg", "mod");
    rig_open(r, r->local, NULL);
    expect_anywhere(r, "asset:///#theme", (blob){"base", 4});
    assert_true(haul_mount(r->store, scratch_path(r->s, "mod"), NULL, NULL));
    expect_anywhere(r, "Theme.OGG", (blob){"mod", 3});
    haul_error error;
    assert_null(haul_stream_open(r->store, "../mod/theme.ogg", &error));
    assert_code(&error, HAUL_ERROR_NOT_ALLOWED);
    /* haul_close takes it along. */
    open_stream(r, "theme.ogg");
}

static void a_pipe_streams_and_seeks_back(void **state) {
    rig *r = *state;
    blob whole = scratch_random(r->s, 1, 20 * (size_t)MB);
    int saved = dup(STDIN_FILENO), input = open(scratch_write(r->s, "input", whole.data, whole.size), O_RDONLY);
    require(saved >= 0 && input >= 0 && dup2(input, STDIN_FILENO) >= 0);
    rig_open(r, r->local, &(haul_options){.allow = LIST("stdio://")});
    haul_stream *stream = open_stream(r, "stdio://in");
    expect_in_order(stream, whole);
    expect_at(stream, whole, 15 * (size_t)MB, 1000);
    expect_at(stream, whole, 5, 1000);
    assert_in_range(r->heap.bytes, 0, 14 * MB);
    rig_close(r);
    dup2(saved, STDIN_FILENO);
    close(saved);
    close(input);
}

static void memory_stays_bounded(void **state) {
    rig *r = *state;
    blob whole = scratch_random(r->s, 1, 48 * (size_t)MB);
    scratch_write(r->s, "local/loose/film", whole.data, whole.size);
    pack(r, "ours.tar.zst", (haul_pack_options){0});
    process_must(
        r->s,
        ARGV("bsdtar", "--options", "zip:compression=store", "-a", "-cf", "local/stock.zip", "-C", "local/loose", "."),
        NULL);
    process_must(r->s, ARGV("tar", "-caf", "local/stock.tar.zst", "-C", "local/loose", "."), NULL);
    server *web = server_start(r->s, "local");
    for (const char *const *source = LIST("loose", "ours.tar.zst", "stock.zip", "stock.tar.zst"); *source; source++)
        for (const char *const *base = LIST(r->local, server_url(web), MOCK_SOURCE); *base; base++) {
            /* What cannot be had in ranges is kept within the budget; the rest need not fill it. */
            bool is_sequential = strcmp(*base, MOCK_SOURCE) == 0 || strcmp(*source, "stock.tar.zst") == 0;
            rig_open(r, scratch_format(r->s, "%s/%s", *base, *source),
                     &(haul_options){.bundle_memory = is_sequential ? 8 * MB : 0, .max_size = MB});
            haul_stream *stream = open_stream(r, "film");
            for (size_t at = 0; at < whole.size; at += MB) {
                expect_at(stream, whole, at, MB);
                if (r->heap.bytes > 20 * (size_t)MB)
                    fail_msg("%s/%s holds %zu bytes at %zu", *base, *source, (size_t)r->heap.bytes, at);
            }
        }
}

static void a_seek_fetches_and_decodes_one_frame(void **state) {
    rig *r = *state;
    blob whole = scratch_random(r->s, 1, 24 * (size_t)MB);
    for (size_t i = 0; i < whole.size; i++)
        whole.data[i] &= 0x3F;
    scratch_write(r->s, "local/loose/film", whole.data, whole.size);
    pack(r, "ours.tar.zst", (haul_pack_options){0});
    server *web = server_start(r->s, "local");
    rig_open(r, scratch_format(r->s, "%s/ours.tar.zst", server_url(web)), NULL);
    haul_stream *stream = open_stream(r, "film");
    expect_at(stream, whole, 0, 10);
    expect_at(stream, whole, 600000, 10);
    size_t before = server_count(web).body_bytes;
    expect_at(stream, whole, 20 * (size_t)MB + 5, 10);
    assert_in_range(server_count(web).body_bytes - before, 100000, 256 * 1024);

    /* Nothing before it is decoded, or this damage would show. */
    blob archive = scratch_read(r->s, "local/ours.tar.zst");
    memset(archive.data + MB, 0, 10 * (size_t)MB);
    rig_open(r, scratch_write(r->s, "damaged.tar.zst", archive.data, archive.size), NULL);
    stream = open_stream(r, "film");
    expect_at(stream, whole, 20 * (size_t)MB, 1000);
    haul_error error;
    size_t size = 10;
    haul_stream_seek(stream, 5 * (size_t)MB);
    assert_false(haul_stream_read(stream, archive.data, &size, &error));
    assert_code(&error, HAUL_ERROR_CORRUPT);
    assert_int_equal(size, 0);
    expect_at(stream, whole, 100, 1000);
}

static void two_versions_are_never_mixed(void **state) {
    rig *r = *state;
    blob old = scratch_random(r->s, 1, 12 * (size_t)MB), fresh = scratch_random(r->s, 2, old.size + 1);
    server *web = server_start(r->s, "local");
    for (const char *const *base = LIST(r->local, server_url(web)); *base; base++) {
        char *path = scratch_write(r->s, "local/film", old.data, old.size);
        rig_open(r, *base, NULL);
        haul_stream *stream = open_stream(r, "film");
        expect_at(stream, old, 0, 1000);
        FILE *file = fopen(path, "r+b");
        require(file);
        assert_int_equal(fwrite(fresh.data, 1, fresh.size, file), fresh.size);
        fclose(file);
        haul_error error;
        char byte;
        haul_stream_seek(stream, 11 * (size_t)MB);
        assert_false(haul_stream_read(stream, &byte, &(size_t){1}, &error));
        assert_contains(error.message, "changed");
        expect_anywhere(r, "film", fresh);
    }
}

static void a_stream_outlasts_faults_of_the_network(void **state) {
    rig *r = *state;
    blob whole = scratch_random(r->s, 1, 12 * (size_t)MB);
    scratch_write(r->s, "local/film", whole.data, whole.size);
    server *web = server_start(r->s, "local");
    const reply faults[] = {{.cut_every = 300000},
                            {.ignore_range = true},
                            {.tag = ""},
                            {.ignore_range = true, .framing = FRAMED_BY_CHUNKS}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        reply fault = faults[i];
        fault.forever = true;
        server_add_script(web, "film", &fault, 1);
        rig_open(r, server_url(web), NULL);
        expect_anywhere(r, "film", whole);
    }
    server_clear_scripts(web);
    rig_open(r, server_url(web), &(haul_options){.retries = HAUL_NO_RETRIES});
    haul_stream *stream = open_stream(r, "film");
    expect_at(stream, whole, 500000, 24288);
    server_set_down(web, true);
    haul_stream_seek(stream, 9 * (size_t)MB);
    assert_false(haul_stream_read(stream, &(char){0}, &(size_t){1}, NULL));
    server_set_down(web, false);
    expect_at(stream, whole, 9 * (size_t)MB, 1000);
}

static void a_stream_reaches_past_4_gb(void **state) {
    rig *r = *state;
    const uint64_t far = UINT64_C(5) << 30;
    int file = open(scratch_write_text(r->s, "local/loose/huge", "start"), O_WRONLY);
    require(file >= 0 && pwrite(file, "end", 3, (off_t)far) == 3);
    close(file);
    process_must(r->s, ARGV("tar", "--sparse", "-cf", "local/sparse.tar", "-C", "local/loose", "huge"), NULL);
    for (const char *const *source = LIST("loose", "sparse.tar"); *source; source++) {
        rig_open(r, scratch_path(r->s, "local/%s", *source), NULL);
        assert_code(rig_read_error(r, "huge"), HAUL_ERROR_LIMIT);
        haul_stream *stream = open_stream(r, "huge");
        char text[8];
        size_t size = sizeof text;
        assert_int_equal(haul_stream_size(stream), far + 3);
        haul_stream_seek(stream, far - 1);
        assert_true(haul_stream_read(stream, text, &size, NULL));
        assert_int_equal(size, 4);
        assert_memory_equal(text, "\0end", 4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(every_source_streams),
        rig_test(a_stream_finds_its_name_as_a_load_does),
        rig_tests(a_pipe_streams_and_seeks_back),
        rig_test_in(memory_stays_bounded, workers),
        rig_test(a_seek_fetches_and_decodes_one_frame),
        rig_test_in(two_versions_are_never_mixed, workers),
        rig_test_in(a_stream_outlasts_faults_of_the_network, workers),
        rig_test(a_stream_reaches_past_4_gb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
