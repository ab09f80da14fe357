/* The cache folder: records, segments, pins, holds and the size limit. */
#include "cache/folder.h"
#include "support/check.h"
#include "support/process.h"

#include <haul/protocol.h>

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE = 64 * 1024, LIMIT = 20 * PIECE };

static haul_allocator allocator;
static haul__origin origin;
static const char filler[PIECE] = "filler";

static void close_cache(void *cache) {
    haul__cache_close(cache);
}

static haul__cache *open_cache(scratch *s) {
    haul__cache *cache = haul__cache_open(&allocator, scratch_path(s, "cache"), LIMIT, NULL);
    require(cache != NULL);
    scratch_defer(s, close_cache, cache);
    return cache;
}

static void put(haul__cache *cache, const char *key) {
    assert_true(haul__record_put(cache, &origin, key, filler, PIECE, false, NULL));
}

static bool holds(bool is_there, haul_bytes *bytes, const void *expected, size_t size) {
    bool is_right = is_there && bytes->size == size && memcmp(bytes->data, expected, size) == 0;
    haul_bytes_release(bytes);
    assert_int_equal(is_right, is_there);
    return is_there;
}

static bool has(haul__cache *cache, const char *key) {
    haul_bytes bytes;
    return holds(haul__record_get(cache, &origin, key, &bytes), &bytes, filler, PIECE);
}

static haul__segment create_segment(haul__cache *cache) {
    haul__segment segment;
    require(haul__segment_create(cache, &origin, &segment, NULL));
    assert_true(haul__segment_append(&segment, filler, PIECE, NULL));
    return segment;
}

static haul__hash add_segment(haul__cache *cache) {
    haul__segment segment = create_segment(cache);
    haul__segment_close(&segment);
    return segment.id;
}

static char *path_of(scratch *s, haul__cache *cache, haul__hash id, haul__cache_kind kind) {
    return scratch_format(s, "%s", haul__cache_path_of(cache, &origin, (haul__cache_name){id, kind}).text);
}

static bool has_segment(scratch *s, haul__cache *cache, haul__hash id) {
    return scratch_exists(s, path_of(s, cache, id, HAUL__CACHE_SEGMENT));
}

/* Writes twice the limit, in another origin. */
static void flood(scratch *s, haul__cache *cache) {
    haul__origin other = haul__origin_of("https://flood.test");
    for (int i = 0; i < 2 * LIMIT / PIECE; i++)
        assert_true(haul__record_put(cache, &other, scratch_format(s, "%d", i), filler, PIECE, false, NULL));
}

static size_t size_on_disk(scratch *s) {
    size_t total = 0;
    char *sizes = process_must(s, ARGV("find", "cache", "-type", "f", "-printf", "%s\n"), NULL).out.data;
    while (*sizes)
        total += strtoul(sizes, &sizes, 10), sizes++;
    return total;
}

static void an_origin_is_a_scheme_a_host_and_a_port(void **state) {
    (void)state;
    haul__origin plain = haul__origin_of("https://a.test");
    for (const char *const *same = ARGV("https://A.test:443/x/y", "https://me:p@ss@a.test/", "https://a.test?sig=1");
         *same; same++)
        assert_string_equal(haul__origin_of(*same).name, plain.name);
    for (const char *const *other = ARGV("http://a.test", "https://a.test:80", "https://a-test", "https://../"); *other;
         other++) {
        haul__origin named = haul__origin_of(*other);
        assert_string_not_equal(named.name, plain.name);
        assert_null(strpbrk(named.name, "./:"));
    }
}

static void the_folder_is_private_tagged_and_made_on_demand(void **state) {
    scratch *s = *state;
    haul__cache *cache = open_cache(s);
    assert_false(has(cache, "a"));
    assert_false(scratch_exists(s, "cache"));
    for (int round = 0; round < 2; round++) {
        put(cache, "a");
        assert_contains(scratch_read(s, "cache/haul-1/CACHEDIR.TAG").data,
                        "Signature: 8a477f597d28d172789f06886806bc55");
        /* Wine passes no rights down to what the folder holds, and gives the user's to the group too. */
        const char *depth = ON_WINDOWS ? "0" : "9", *others = ON_WINDOWS ? "/007" : "/077";
        assert_string_equal(
            process_must(s, ARGV("find", "cache/haul-1", "-maxdepth", depth, "-perm", others), NULL).out.data, "");
        scratch_remove(s, "cache");
    }
}

static void a_damaged_record_is_absent(void **state) {
    scratch *s = *state;
    haul__cache *cache = open_cache(s);
    haul_bytes bytes;
    assert_true(haul__record_put(cache, &origin, "a", NULL, 0, true, NULL));
    assert_true(holds(haul__record_get(cache, &origin, "a", &bytes), &bytes, "", 0));
    assert_true(haul__record_put(cache, &origin, "a", "value", 5, false, NULL));
    const char *path = path_of(s, cache, haul__hash_of("a", 1), HAUL__CACHE_RECORD);
    blob file = scratch_read(s, path);
    for (size_t at = 0; at < file.size; at++) {
        scratch_write(s, path, file.data, at);
        assert_false(haul__record_get(cache, &origin, "a", &bytes));
        file.data[at] ^= 0x10;
        scratch_write(s, path, file.data, file.size);
        file.data[at] ^= 0x10;
        assert_false(haul__record_get(cache, &origin, "a", &bytes));
    }
    scratch_write(s, path_of(s, cache, haul__hash_of("b", 1), HAUL__CACHE_RECORD), file.data, file.size);
    assert_false(haul__record_get(cache, &origin, "b", &bytes));
    scratch_write(s, path, file.data, file.size);
    assert_true(holds(haul__record_get(cache, &origin, "a", &bytes), &bytes, "value", 5));
    haul__record_remove(cache, &origin, "a");
    assert_false(haul__record_get(cache, &origin, "a", &bytes));
}

static void segments_grow_and_are_listed(void **state) {
    scratch *s = *state;
    haul__cache *cache = open_cache(s);
    haul__buffer list = {0};
    assert_true(haul__segments_list(cache, &origin, &list, NULL));
    haul__segment writer = create_segment(cache), reader;
    haul__segment_remove(cache, &origin, add_segment(cache));
    put(cache, "no segment");
    assert_true(haul__segment_append(&writer, "end", 3, NULL));
    assert_true(haul__segments_list(cache, &origin, &list, NULL));
    require(HAUL__COUNT(list, haul__segment_info) == 1);
    haul__segment_info listed = *HAUL__ITEMS(list, haul__segment_info);
    haul__buffer_free(&allocator, &list);
    assert_int_equal(listed.size, PIECE + 3);

    char text[4] = "";
    require(haul__segment_open(cache, &origin, listed.id, &reader, NULL));
    assert_int_equal(reader.size, PIECE + 3);
    assert_false(haul__segment_read(&reader, PIECE + 1, text, 3, NULL));
    assert_true(haul__segment_read(&reader, PIECE, text, 3, NULL));
    assert_string_equal(text, "end");
    haul__segment_close(&reader);
    haul__segment_close(&writer);
}

static void the_least_recently_used_go_first(void **state) {
    scratch *s = *state;
    /* Two of them, as two processes would have. */
    haul__cache *caches[] = {open_cache(s), open_cache(s)};
    put(caches[0], "used");
    for (int i = 0; i < 100; i++) {
        put(caches[i % 2], scratch_format(s, "%d", i));
        assert_true(has(caches[0], "used"));
        if (i % 7 == 0)
            assert_in_range(size_on_disk(s), 0, LIMIT);
    }
    for (int i = 0; i < 100; i++)
        if (i < 80 || i >= 88)
            assert_int_equal(has(caches[0], scratch_format(s, "%d", i)), i >= 88);
}

static void what_is_open_or_pinned_is_spared(void **state) {
    scratch *s = *state;
    haul__cache *cache = open_cache(s), *other = open_cache(s);
    haul__segment open = create_segment(cache);
    haul__hash first = add_segment(cache), second = add_segment(cache), unpinned = add_segment(cache);
    put(cache, "index");
    haul__pinned both = {(haul__hash[]){first, second}, 2, ARGV("index"), 1};
    assert_true(haul__pin_put(cache, &origin, "release", "1", 1, &both, NULL));
    flood(s, other);
    assert_true(has_segment(s, cache, open.id) && has_segment(s, cache, first) && has(cache, "index"));
    assert_false(has_segment(s, cache, unpinned));

    haul_error error;
    haul_bytes bytes;
    assert_false(haul__pin_put(cache, &origin, "release", "2", 1, &(haul__pinned){&unpinned, 1, NULL, 0}, &error));
    assert_int_equal(error.code, HAUL_ERROR_NOT_FOUND);
    assert_true(holds(haul__pin_get(other, &origin, "release", &bytes), &bytes, "1", 1));

    assert_true(haul__pin_put(cache, &origin, "release", "3", 1, &(haul__pinned){&second, 1, NULL, 0}, NULL));
    haul__segment_close(&open);
    flood(s, other);
    assert_true(has_segment(s, cache, second));
    assert_false(has_segment(s, cache, open.id) || has_segment(s, cache, first) || has(cache, "index"));

    haul__pin_remove(cache, &origin, "release");
    flood(s, other);
    assert_false(has_segment(s, cache, second));
}

/* Leaves its draft's name in the file that the second argument names. */
static int hold_and_draft(const char *const *arguments) {
    haul__cache *cache = haul__cache_open(&allocator, arguments[0], LIMIT, NULL);
    haul__cache_name draft = {.kind = HAUL__CACHE_DRAFT};
    haul__hold hold;
    haul__os_file file;
    FILE *note = fopen(arguments[1], "wb");
    if (cache && haul__hold_take(cache, &origin, &hold, NULL) &&
        haul__cache_create(cache, &origin, &draft, &file, NULL))
        fwrite(&draft, sizeof draft, 1, note);
    fclose(note);
    return poll(NULL, 0, 60000);
}

static void a_hold_and_a_draft_last_as_long_as_their_process(void **state) {
    scratch *s = *state;
    haul__cache *cache = open_cache(s);
    haul__hash counted_on = add_segment(cache);
    haul__cache_name draft;
    process *child = process_call(s, hold_and_draft, ARGV(scratch_path(s, "cache"), scratch_write_text(s, "note", "")));
    while (scratch_read(s, "note").size < sizeof draft) {
        require(process_is_running(child));
        poll(NULL, 0, 5);
    }
    memcpy(&draft, scratch_read(s, "note").data, sizeof draft);
    const char *draft_path = path_of(s, cache, draft.id, HAUL__CACHE_DRAFT);
    flood(s, cache);
    bool were_spared = has_segment(s, cache, counted_on) && scratch_exists(s, draft_path);
    process_stop(child, SIGKILL);
    assert_true(were_spared);
    flood(s, cache);
    assert_false(has_segment(s, cache, counted_on) || scratch_exists(s, draft_path));
}

static void a_hold_may_pass_the_limit_until_it_is_released(void **state) {
    scratch *s = *state;
    haul__cache *cache = open_cache(s);
    haul__hold hold;
    require(haul__hold_take(cache, &origin, &hold, NULL));
    for (int i = 0; i < 2 * LIMIT / PIECE; i++)
        add_segment(cache);
    assert_true(size_on_disk(s) >= (size_t)2 * LIMIT);
    haul__hold_release(&hold);
    assert_in_range(size_on_disk(s), LIMIT / 2, LIMIT);
}

static void only_files_that_haul_wrote_are_evicted(void **state) {
    scratch *s = *state;
    haul__cache *cache = open_cache(s);
    const char *ours = path_of(s, cache, add_segment(cache), HAUL__CACHE_SEGMENT), *leaf = strrchr(ours, '/') + 1;
    char *similar = scratch_format(s, "%s", ours), *as_draft = scratch_format(s, "%s", ours);
    similar[leaf - ours] = *leaf == '0' ? '1' : '0';
    memcpy(as_draft + strlen(ours) - 3, "tmp", 4);
    const char *theirs[] = {similar,
                            as_draft,
                            scratch_format(s, "%s.bak", ours),
                            scratch_format(s, "cache/%s", leaf),
                            scratch_format(s, "cache/haul-1/mine/%s", leaf),
                            "cache/haul-1/notes.txt"};
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        scratch_write(s, theirs[i], filler, PIECE);
    flood(s, cache);
    assert_false(scratch_exists(s, ours));
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        assert_int_equal(scratch_read(s, theirs[i]).size, PIECE);
}

static void a_lost_total_is_counted_again(void **state) {
    scratch *s = *state;
    haul__cache *cache = open_cache(s);
    for (int i = 0; i < 3 * LIMIT / PIECE; i++) {
        scratch_write(s, "cache/haul-1/usage", filler + 100, 24);
        add_segment(cache);
    }
    assert_in_range(size_on_disk(s), LIMIT / 2, LIMIT);
}

static void a_full_disk_is_named_and_leaves_the_old_record(void **state) {
    scratch *s = *state;
    haul__cache *cache = open_cache(s);
    haul__segment segment = create_segment(cache);
    put(cache, "a");
    struct rlimit before;
    haul_error errors[2];
    require(getrlimit(RLIMIT_FSIZE, &before) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, before.rlim_max}) == 0);
    bool has_written = haul__record_put(cache, &origin, "a", filler + 1, 2000, false, &errors[0]);
    has_written |= haul__segment_append(&segment, filler, PIECE, &errors[1]);
    require(setrlimit(RLIMIT_FSIZE, &before) == 0);
    haul__segment_close(&segment);
    assert_false(has_written);
    assert_contains(errors[0].message, "the disk is full");
    assert_contains(errors[1].message, "the disk is full");
    assert_int_equal(segment.size, PIECE);
    assert_true(has(cache, "a"));
    assert_lacks(process_must(s, ARGV("find", "cache"), NULL).out.data, ".tmp");
}

static void a_temporary_file_has_no_name(void **state) {
    scratch *s = *state;
    const char *folder = scratch_mkdir(s, "spill");
    for (int is_given = 0; is_given <= 1; is_given++) {
        haul__os_file file;
        char text[4] = "";
        require(haul__os_temporary(is_given ? folder : NULL, &file, NULL));
        assert_true(haul__os_write_at(file, 100000, "far", 3, "it", NULL));
        assert_true(haul__os_read_at(file, 100000, text, &(size_t){3}, NULL));
        assert_string_equal(text, "far");
        /* On Windows it has one while it is open, under which nobody can open it. */
        assert_true(ON_WINDOWS || !process_must(s, ARGV("ls", "-A", folder), NULL).out.size);
        haul__os_close(file);
        assert_string_equal(process_must(s, ARGV("ls", "-A", folder), NULL).out.data, "");
    }
}

static void be_unreachable(void *user, haul_request *request) {
    (void)user;
    haul_request_unreachable(request, &(haul_error){HAUL_ERROR_NETWORK, "no link"});
}

/* These files are never written again. */
static void layout_1_opens_whole(void **state) {
    scratch *s = *state;
    const char *fixture = HAUL_FIXTURES_DIR "/cache-1";
    process_must(s, ARGV("cp", "-R", fixture, "cache"), NULL);
    haul__cache *cache = open_cache(s);
    haul_bytes bytes;
    assert_true(holds(haul__record_get(cache, &origin, "note", &bytes), &bytes, "a record", 8));
    assert_true(holds(haul__pin_get(cache, &origin, "release", &bytes), &bytes, "a pin", 5));

    static char expected[33000];
    for (size_t i = 0; i < sizeof expected; i++)
        expected[i] = (char)(i % 127);
    haul_protocol protocol = {.scheme = "cdn", .remote = true, .start = be_unreachable};
    haul_store *store = haul_open(scratch_mkdir(s, "local"),
                                  &(haul_options){.protocols = &protocol,
                                                  .protocol_count = 1,
                                                  .allow = ARGV("cdn://game.test"),
                                                  .retries = HAUL_NO_RETRIES,
                                                  .cache_dir = scratch_path(s, "cache")},
                                  NULL);
    require(store != NULL);
    bool is_read = haul_read(store, "cdn://game.test/a.bin?v=2", &bytes, NULL);
    haul_close(store);
    assert_true(holds(is_read, &bytes, expected, sizeof expected));

    flood(s, cache);
    haul__buffer list = {0};
    assert_true(haul__segments_list(cache, &origin, &list, NULL));
    assert_int_equal(HAUL__COUNT(list, haul__segment_info), 1);
    haul__buffer_free(&allocator, &list);
}

int main(void) {
    haul__allocator_choose(&(haul_allocator){0}, &allocator, NULL);
    origin = haul__origin_of("cdn://game.test");
    const struct CMUnitTest tests[] = {
        scratch_test(an_origin_is_a_scheme_a_host_and_a_port),
        scratch_test(the_folder_is_private_tagged_and_made_on_demand),
        scratch_test(a_damaged_record_is_absent),
        scratch_test(segments_grow_and_are_listed),
        scratch_test(the_least_recently_used_go_first),
        scratch_test(what_is_open_or_pinned_is_spared),
        scratch_test(a_hold_and_a_draft_last_as_long_as_their_process),
        scratch_test(a_hold_may_pass_the_limit_until_it_is_released),
        scratch_test(only_files_that_haul_wrote_are_evicted),
        scratch_test(a_lost_total_is_counted_again),
        scratch_test(a_full_disk_is_named_and_leaves_the_old_record),
        scratch_test(a_temporary_file_has_no_name),
        scratch_test(layout_1_opens_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
