/* A pack never harms what was there before it. */
#include "test_pack.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static const char *const outputs[] = {"out/release", "out/one.tar", "out/one.tar.zst"};
enum { FILES = 6, FILE_SIZE = 300 * KIB };

/* Packs the folder "old" to each output, and leaves other content under the same names in "new". */
static void publish_old_version(scratch *s) {
    for (uint64_t i = 0; i < FILES; i++) {
        write_blob(s, scratch_format(s, "old/%d", (int)i), scratch_random(s, i, 100));
        write_blob(s, scratch_format(s, "new/%d", (int)i), scratch_random(s, i + FILES, FILE_SIZE));
    }
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        pack(s, "old", outputs[i], NULL);
    process_must(s, ARGV("cp", "-r", "out", "before"), NULL);
}

typedef struct interruption {
    int calls_left;
    bool kill;
    pthread_t caller;
    uint64_t done, total;
    bool out_of_order;
} interruption;

static bool count_down(void *user, uint64_t bytes_done, uint64_t bytes) {
    interruption *plan = user;
    plan->out_of_order |= bytes_done < plan->done || bytes_done > bytes || !pthread_equal(plan->caller, pthread_self());
    plan->done = bytes_done;
    plan->total = bytes;
    if (plan->calls_left-- != 0)
        return true;
    if (plan->kill)
        raise(SIGKILL);
    return false;
}

static haul_pack_options interrupted_by(interruption *plan) {
    plan->caller = pthread_self();
    return (haul_pack_options){
        .bundle_size = 2 * (uint64_t)FILE_SIZE, .threads = 2, .on_progress = count_down, .user = plan};
}

static void cancelling_at_any_point_keeps_the_previous_output(void **state) {
    scratch *s = *state;
    publish_old_version(s);
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        for (int calls = 0;; calls++) {
            interruption plan = {.calls_left = calls};
            haul_pack_options options = interrupted_by(&plan);
            haul_error error = try_pack(s, "new", outputs[i], &options);
            assert_false(plan.out_of_order);
            if (plan.calls_left >= 0) {
                assert_int_equal(error.code, HAUL_OK);
                assert_true(calls > 1 && plan.done == plan.total && plan.total > 0);
                break;
            }
            assert_int_equal(error.code, HAUL_ERROR_CANCELLED);
            assert_serves(s, open_source(s, outputs[i], NULL), "old");
        }
        assert_serves(s, open_source(s, outputs[i], NULL), "new");
    }
    assert_int_equal(find_files(s, "out", ".*").count, 0);
}

static void progress_covers_the_loose_files(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "in/a", "12345");
    interruption plan = {.calls_left = 1};
    haul_pack_options options = interrupted_by(&plan);
    options.loose = true;
    assert_int_equal(try_pack(s, "in", "out", &options).code, HAUL_ERROR_CANCELLED);
    assert_int_equal(plan.done, 10);
    assert_int_equal(plan.total, 10);
    assert_false(scratch_exists(s, "out/haul.json"));
}

static int pack_and_die(const char *const *arguments) {
    interruption plan = {.calls_left = (int)strtol(arguments[2], NULL, 10), .kill = true};
    haul_pack_options options = interrupted_by(&plan);
    return haul_pack(arguments[0], arguments[1], &options, NULL, NULL) ? 0 : 1;
}

/* Returns whether the kill came before the end. */
static bool pack_until_killed(scratch *s, const char *output, int calls) {
    const char *const *arguments =
        ARGV(scratch_path(s, "new"), scratch_path(s, "%s", output), scratch_format(s, "%d", calls));
    int status = process_wait(process_call(s, pack_and_die, arguments)).status;
    assert_true(status == 0 || status == 128 + SIGKILL);
    return status != 0;
}

static void a_kill_at_any_point_keeps_the_previous_output(void **state) {
    scratch *s = *state;
    publish_old_version(s);
    /* With no threads here, forking is safe. */
    const haul_options alone = {.threads = HAUL_NO_THREADS};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        int calls = 0;
        for (; pack_until_killed(s, outputs[i], calls); calls++)
            assert_serves(s, open_source(s, outputs[i], &alone), "old");
        assert_true(calls > 1);
        assert_serves(s, open_source(s, outputs[i], &alone), "new");
    }
}

static void a_failed_write_changes_nothing(void **state) {
    scratch *s = *state;
    publish_old_version(s);
    struct rlimit usual;
    require(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){FILE_SIZE, usual.rlim_max}) == 0);
        haul_error error = try_pack(s, "new", outputs[i], NULL);
        require(setrlimit(RLIMIT_FSIZE, &usual) == 0);
        assert_int_equal(error.code, HAUL_ERROR_IO);
        assert_contains(error.message, scratch_path(s, "out/"));
        assert_contains(error.message, strerror(EFBIG));
        assert_same(s, "out", "before");
    }
}

typedef struct rationed {
    _Atomic long until_fault, live;
} rationed;

static void *rationed_alloc(void *user, size_t size, size_t align) {
    rationed *memory = user;
    void *block = NULL;
    if (memory->until_fault-- == 0 || posix_memalign(&block, align < sizeof block ? sizeof block : align, size) != 0)
        return NULL;
    memory->live += (long)size;
    return block;
}

static void rationed_free(void *user, void *block, size_t size) {
    ((rationed *)user)->live -= (long)size;
    aligned_free(block);
}

static void any_allocation_may_fail(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "in/a", "a");
    scratch_write_text(s, "in/d/b", "b");
    scratch_write_text(s, "in/haul.json", "{\"bundles\": [{\"name\": \"d\", \"assets\": [\"d/**\"]}]}");
    pack(s, "in", "expected", &(haul_pack_options){.loose = true});
    for (long fault = 0;; fault++) {
        rationed memory = {fault, 0};
        haul_pack_options options = {
            .loose = true, .threads = 1, .allocator = {rationed_alloc, rationed_free, &memory}};
        haul_error error = try_pack(s, "in", "out", &options);
        if (memory.live != 0 || (error.code != HAUL_OK && error.code != HAUL_ERROR_MEMORY))
            fail_msg("allocation %ld: %ld bytes leaked; %s", fault, (long)memory.live, error.message);
        assert_int_equal(scratch_exists(s, "out/haul.json"), error.code == HAUL_OK);
        if (error.code == HAUL_OK)
            assert_same(s, "out", "expected");
        if (memory.until_fault >= 0) {
            assert_true(fault > 0 && error.code == HAUL_OK);
            break;
        }
        if (scratch_exists(s, "out"))
            scratch_remove(s, "out");
    }
}

static void any_allocation_may_fail_over_an_earlier_release(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "in/a", "old");
    pack(s, "in", "earlier", &(haul_pack_options){.loose = true});
    scratch_write_text(s, "in/a", "new");
    pack(s, "in", "expected", &(haul_pack_options){.loose = true});
    for (long fault = 0;; fault++) {
        process_must(s, ARGV("cp", "-r", "earlier", "out"), NULL);
        rationed memory = {fault, 0};
        haul_pack_options options = {
            .loose = true, .prune = true, .threads = 1, .allocator = {rationed_alloc, rationed_free, &memory}};
        haul_error error = try_pack(s, "in", "out", &options);
        if (memory.live != 0 || (error.code != HAUL_OK && error.code != HAUL_ERROR_MEMORY))
            fail_msg("allocation %ld: %ld bytes leaked; %s", fault, (long)memory.live, error.message);
        if (error.code == HAUL_OK)
            assert_same(s, "out", "expected");
        if (memory.until_fault >= 0) {
            assert_true(fault > 0 && error.code == HAUL_OK);
            break;
        }
        scratch_remove(s, "out");
    }
}

static void a_running_game_keeps_its_release(void **state) {
    scratch *s = *state;
    publish_old_version(s);
    scratch_write_text(s, "out/release/index.html", "mine");
    haul_store *running = open_source(s, "out/release", NULL);
    haul_info info;
    assert_true(haul_stat(running, "0", &info, NULL));
    pack(s, "new", "out/release", NULL);
    assert_serves(s, running, "old");
    assert_serves(s, open_source(s, "out/release", NULL), "new");
    assert_string_equal(scratch_read(s, "out/release/index.html").data, "mine");
}

static void other_people_s_files_are_never_replaced(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "all/in/a", "a");
    scratch_write_text(s, "all/site/haul.json", "{\"exclude\": []}");
    scratch_write_text(s, "all/notes/haul.json", "not even JSON");
    scratch_write_text(s, "all/file", "a file");
    scratch_write_text(s, "all/text.tar", "no archive");
    scratch_write_text(s, "all/folder.tar/a", "a");
    process_must(s, ARGV("tar", "-cf", "all/stock.tar", "all/in"), NULL);
    process_must(s, ARGV("zstd", "-q", "all/stock.tar"), NULL);
    require(symlink("in", scratch_path(s, "all/link")) == 0);
    process_must(s, ARGV("cp", "-a", "all", "before"), NULL);

    const char *const *output = ARGV("site", "notes", "file", "text.tar", "folder.tar", "stock.tar", "stock.tar.zst");
    for (; *output; output++) {
        haul_error error = try_pack(s, "all/in", scratch_format(s, "all/%s", *output), NULL);
        assert_contains(error.message, *output);
        assert_int_equal(error.code, HAUL_ERROR_EXISTS);
    }
    for (output = ARGV("all/in", "all/in/", "all/in/../in/.", "all/link", "all/in/absent/.."); *output; output++)
        assert_int_not_equal(try_pack(s, "all/in", *output, NULL).code, HAUL_OK);
    assert_same(s, "all", "before");
}

static void a_bundle_that_someone_added_to_is_theirs(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "in/a", "a");
    scratch_write_text(s, "extra", "only here");
    pack(s, "in", "one.tar", NULL);
    process_must(s, ARGV("tar", "-rf", "one.tar", "extra"), NULL);
    assert_int_equal(try_pack(s, "in", "one.tar", NULL).code, HAUL_ERROR_EXISTS);
    assert_string_equal(listing_of(s, "one.tar"), "a extra ");
}

static void output_inside_the_input_is_not_packed(void **state) {
    scratch *s = *state;
    for (const char *const *name = ARGV("dist", "build/dist", "one.tar", "one.tar.zst"); *name; name++) {
        scratch_write_text(s, "in/a", "a");
        scratch_write_text(s, "in/distant", "b");
        const char *output = scratch_format(s, "in/%s", *name);
        for (int run = 0; run < 2; run++) {
            assert_int_equal(pack(s, "in", output, NULL).files, 2);
            assert_string_equal(listing_of(s, output), "a distant ");
        }
        scratch_remove(s, "in");
    }
}

static void a_damaged_bundle_is_written_again(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "in/a", "a");
    pack(s, "in", "out", NULL);
    const char *bundle = scratch_format(s, "out/%s", find_files(s, "out", "*.tar.zst").names[0]);
    blob content = scratch_read(s, bundle);
    content.data[content.size / 2] ^= 1;
    write_blob(s, bundle, content);
    pack(s, "in", "out", NULL);
    pack(s, "in", "fresh", NULL);
    assert_same(s, "out", "fresh");
}

static void bad_arguments_are_refused(void **state) {
    scratch *s = *state;
    const char *file = scratch_write_text(s, "in/a", "a");
    assert_int_equal(try_pack(s, "absent", "out", NULL).code, HAUL_ERROR_NOT_FOUND);
    assert_contains(try_pack(s, "in/a", "out", NULL).message, "folder");
    assert_int_equal(try_pack(s, "in", "out", &(haul_pack_options){.level = 20}).code, HAUL_ERROR_ARGUMENT);
    assert_false(haul_pack(NULL, file, NULL, NULL, NULL));
    assert_false(haul_pack(scratch_path(s, "in"), NULL, NULL, NULL, NULL));
    assert_false(scratch_exists(s, "out"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(cancelling_at_any_point_keeps_the_previous_output),
        scratch_test(progress_covers_the_loose_files),
        scratch_test(a_kill_at_any_point_keeps_the_previous_output),
        scratch_test(a_failed_write_changes_nothing),
        scratch_test(any_allocation_may_fail),
        scratch_test(any_allocation_may_fail_over_an_earlier_release),
        scratch_test(a_running_game_keeps_its_release),
        scratch_test(other_people_s_files_are_never_replaced),
        scratch_test(a_bundle_that_someone_added_to_is_theirs),
        scratch_test(output_inside_the_input_is_not_packed),
        scratch_test(a_damaged_bundle_is_written_again),
        scratch_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
