/* Reading, describing, listing, writing and removing Externals, through each kind of Protocol. */
#include "support/rig.h"

#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void must_write(rig *r, const char *locator, const char *text) {
    haul_error error;
    if (!haul_write(r->store, locator, text, strlen(text), &error))
        fail_msg("%s", error.message);
}

static haul_info must_stat(rig *r, const char *locator) {
    haul_info info;
    haul_error error;
    if (!haul_stat(r->store, locator, &info, &error))
        fail_msg("%s", error.message);
    return info;
}

static void bind_saves(rig *r) {
    assert_true(haul_bind(r->store, "save", scratch_path(r->s, "saves"), &(haul_bind_options){.writable = true}, NULL));
}

static void a_folder_is_read_described_and_listed(void **state) {
    rig *r = *state;
    blob large = scratch_random(r->s, 1, (3 << 20) + 1);
    scratch_write(r->s, "local/d/e/large", large.data, large.size);
    rig_write(r, "d/empty", "");
    rig_write(r, "d.txt", "12345");
    rig_write(r, "Z", "");
    rig_write(r, "haul.json", "{}");
    scratch_mkdir(r->s, "local/hollow");
    rig_open(r, r->local, NULL);

    assert_blob_equal(rig_read(r, "d/e/large"), large);
    assert_int_equal(rig_read(r, "d/empty").size, 0);
    assert_int_equal(must_stat(r, "d.txt").size, 5);
    assert_false(must_stat(r, "d.txt").is_folder);
    assert_true(must_stat(r, "d").is_folder);
    assert_true(must_stat(r, "").is_folder);
    assert_string_equal(rig_list(r, ""), "Z d.txt d/e/large d/empty ");
    assert_string_equal(rig_list(r, "d/"), "d/e/large d/empty ");
    assert_string_equal(rig_list(r, "d.txt"), "d.txt ");
    assert_string_equal(rig_list(r, "hollow"), "");
}

static void what_is_absent_or_no_file_is_an_error(void **state) {
    rig *r = *state;
    rig_write(r, "d/a", "a");
    require(ON_WINDOWS || mkfifo(scratch_path(r->s, "local/pipe"), 0600) == 0);
    haul_store *store = rig_open(r, r->local, NULL);
    haul_error error;
    haul_info info;
    haul_listing listing = {.count = 1};
    assert_code(rig_read_error(r, "absent"), HAUL_ERROR_NOT_FOUND);
    assert_code(rig_read_error(r, "d/a/below"), HAUL_ERROR_NOT_FOUND);
    assert_contains(rig_read_error(r, "d")->message, "folder");
    if (!ON_WINDOWS)
        assert_contains(rig_read_error(r, "pipe")->message, "pipe");
    assert_false(haul_stat(store, "absent", &info, &error));
    assert_code(&error, HAUL_ERROR_NOT_FOUND);
    assert_false(haul_list(store, "absent", &listing, &error));
    assert_code(&error, HAUL_ERROR_NOT_FOUND);
    assert_int_equal(listing.count, 0);
    haul_listing_release(&listing);
    assert_false(haul_read(store, "absent", &(haul_bytes){0}, NULL));
    assert_string_equal(rig_list(r, ""), "d/a ");
}

/* `base` is where writing is allowed, and ends with "/". */
static void expect_a_life_cycle(rig *r, const char *base) {
    const char *folder = scratch_format(r->s, "%sslots", base);
    const char *one = scratch_format(r->s, "%s/deep/one %%231", folder);
    const char *two = scratch_format(r->s, "%s/two", folder);
    assert_code(rig_read_error(r, one), HAUL_ERROR_NOT_FOUND);
    must_write(r, one, "the first, which is longer");
    haul_bytes before;
    require(haul_read(r->store, one, &before, NULL));
    must_write(r, one, "second");
    assert_true(haul_write(r->store, two, NULL, 0, NULL));
    assert_memory_equal(before.data, "the first", 9);
    haul_bytes_release(&before);

    assert_string_equal(rig_read(r, one).data, "second");
    assert_int_equal(rig_bytes(r, rig_load_bytes(r, two)).size, 0);
    assert_int_equal(must_stat(r, one).size, 6);
    assert_true(must_stat(r, folder).is_folder);
    assert_string_equal(rig_list(r, folder), scratch_format(r->s, "%s %s ", one, two));

    haul_error error;
    assert_false(haul_remove(r->store, folder, &error));
    assert_true(haul_remove(r->store, one, &error));
    assert_false(haul_remove(r->store, one, &error));
    assert_code(&error, HAUL_ERROR_NOT_FOUND);
    assert_string_equal(rig_list(r, folder), scratch_format(r->s, "%s ", two));
}

static void allowed_files_are_written_and_removed(void **state) {
    rig *r = *state;
    const char *out = scratch_mkdir(r->s, "out");
    rig_open(r, r->local, &(haul_options){.allow = LIST(out)});
    expect_a_life_cycle(r, scratch_format(r->s, "%s/", scratch_locator(r->s, out)));
    assert_true(scratch_exists(r->s, "out/slots/two"));
}

static void memory_is_written_and_removed(void **state) {
    rig *r = *state;
    rig_open(r, r->local, NULL);
    expect_a_life_cycle(r, "mem://");
}

static void a_bound_scheme_is_written_and_removed(void **state) {
    rig *r = *state;
    rig_open(r, r->local, NULL);
    bind_saves(r);
    assert_string_equal(rig_list(r, "save://"), "");
    assert_false(scratch_exists(r->s, "saves"));
    expect_a_life_cycle(r, "save://");
    assert_true(scratch_exists(r->s, "saves/slots/two"));
}

static void a_failed_write_leaves_nothing_behind(void **state) {
    rig *r = *state;
    rig_open(r, r->local, NULL);
    bind_saves(r);
    must_write(r, "save://d/a", "kept");
    haul_error error;
    assert_false(haul_write(r->store, "save://d", "x", 1, &error));
    assert_false(haul_write(r->store, "save://d/a/below", "x", 1, &error));
    assert_contains(error.message, "d/a");
    assert_string_equal(rig_list(r, "save://"), "save://d/a ");
    assert_string_equal(rig_read(r, "save://d/a").data, "kept");
}

static void writing_a_save_reloads_it(void **state) {
    rig *r = *state;
    rig_open(r, r->local, NULL);
    bind_saves(r);
    must_write(r, "save://a.probe", "old");
    haul_asset asset = rig_ready(r, haul_load(r->store, "save://a.probe?mode=1", NULL));
    must_write(r, "SAVE:///./a.probe", "new");
    rig_until(r, strcmp(rig_probe(r, asset)->text, "new") == 0);
}

static void a_scheme_is_bound_once_to_any_source(void **state) {
    rig *r = *state;
    const char *archive = rig_tar(r, "../dlc.tar", LIST("a", "from the archive"));
    haul_store *store = rig_open(r, r->local, NULL);
    assert_contains(rig_read_error(r, "dlc://a")->message, "dlc");
    assert_true(haul_bind(store, "dlc", archive, NULL, NULL));
    assert_string_equal(rig_read(r, "dlc://a").data, "from the archive");
    assert_string_equal(rig_list(r, "dlc://"), "dlc://a ");
    const char *refused[] = {"dlc", "file", "mem", "mock", "", "no scheme"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        haul_error error;
        assert_false(haul_bind(store, refused[i], r->local, NULL, &error));
        assert_code(&error, HAUL_ERROR_ARGUMENT);
    }
}

static void supplied_memory_is_copied_only_if_misaligned(void **state) {
    static _Alignas(16) const char text[] = "0123456789";
    rig *r = *state;
    haul_memory aligned = {"aligned", text, 10};
    haul_store *store = rig_open(r, r->local, &(haul_options){.memory = &aligned, .memory_count = 1});
    assert_true(haul_add_memory(store, &(haul_memory){"d/odd", text + 1, 9}, NULL));
    haul_bytes bytes;
    require(haul_read(store, "mem://aligned", &bytes, NULL));
    assert_ptr_equal(bytes.data, text);
    haul_bytes_release(&bytes);
    assert_string_equal(rig_read(r, "mem://d/odd").data, "123456789");
    assert_string_equal(rig_list(r, "mem://"), "mem://aligned mem://d/odd ");
}

static void passing_faults_are_retried_from_the_beginning(void **state) {
    rig *r = *state;
    rig_write(r, "a", "0123456789");
    mock_file *file = mock_watch(&r->mock, "a");
    mock_file *absent = mock_watch(&r->mock, "absent");
    file->fault_at = 4;
    rig_open(r, MOCK_SOURCE, NULL);
    file->faults = 3;
    assert_string_equal(rig_read(r, "a").data, "0123456789");
    assert_int_equal(file->reads, 4);
    file->faults = 2;
    assert_string_equal(rig_bytes(r, rig_load_bytes(r, "a")).data, "0123456789");
    assert_int_equal(file->reads, 7);
    assert_code(rig_read_error(r, "absent"), HAUL_ERROR_NOT_FOUND);
    assert_int_equal(absent->reads, 1);
}

static void retries_run_out(void **state) {
    rig *r = *state;
    rig_write(r, "a", "0123456789");
    mock_file *file = mock_watch(&r->mock, "a");
    file->faults = 100;
    const int cases[][2] = {{0, 4}, {1, 2}, {HAUL_NO_RETRIES, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig_open(r, MOCK_SOURCE, &(haul_options){.retries = cases[i][0]});
        file->reads = 0;
        const haul_error *error = rig_failed(r, rig_load_bytes(r, "a"));
        assert_code(error, HAUL_ERROR_NETWORK);
        assert_contains(error->message, "the mock dropped the line");
        assert_int_equal(file->reads, cases[i][1]);
    }
}

static void loads_fail_with_the_sources_error_and_then_recover(void **state) {
    rig *r = *state;
    rig_write(r, "haul.json", "{}");
    rig_write(r, "a", "a");
    mock_file *catalog = mock_watch(&r->mock, "haul.json");
    catalog->faults = 1000;
    rig_open(r, MOCK_SOURCE, NULL);
    assert_code(rig_failed(r, rig_load_bytes(r, "a")), HAUL_ERROR_NETWORK);
    catalog->faults = 0;
    assert_string_equal(rig_bytes(r, rig_load_bytes(r, "a")).data, "a");
}

/* A Protocol with nothing but `start`, which keeps one note and ends each request at once. */
typedef struct notebook {
    char locator[64], text[64];
    uint64_t claimed_size;
} notebook;

static void serve_note(void *user, haul_request *request) {
    notebook *book = user;
    if (request->operation == HAUL_OPERATION_WRITE) {
        snprintf(book->locator, sizeof book->locator, "%s", request->locator);
        snprintf(book->text, sizeof book->text, "%.*s", (int)request->size, (const char *)request->data);
    } else if (request->operation == HAUL_OPERATION_LIST) {
        haul_request_list(request, "z#1");
        haul_request_list(request, "d/a");
    } else if (strcmp(request->locator, book->locator) != 0) {
        haul_request_finish(request, &(haul_error){HAUL_ERROR_NOT_FOUND, "no such\x1b[0m note"});
        return;
    } else if (request->operation == HAUL_OPERATION_REMOVE) {
        book->locator[0] = '\0';
    } else if (haul_request_describe(request, &(haul_description){.size = book->claimed_size}) &&
               request->operation == HAUL_OPERATION_READ) {
        for (const char *next = book->text; *next; next++) {
            size_t size = 1;
            char *room = haul_request_room(request, &size);
            if (!room)
                break;
            *room = *next;
            haul_request_send(request, room, 1);
        }
    }
    haul_request_finish(request, NULL);
}

static void a_program_can_bring_its_own_protocol(void **state) {
    rig *r = *state;
    notebook *book = scratch_alloc(r->s, sizeof *book);
    haul_protocol protocol = {.scheme = "note", .user = book, .start = serve_note};
    rig_open(r, r->local, &(haul_options){.protocols = &protocol, .protocol_count = 1, .allow = LIST("note://book")});
    must_write(r, "NOTE://book/x/../%70age", "written");
    assert_string_equal(book->locator, "note://book/page");

    book->claimed_size = HAUL_SIZE_UNKNOWN;
    assert_string_equal(rig_read(r, "note://book/page").data, "written");
    assert_string_equal(rig_bytes(r, rig_load_bytes(r, "note://book/page")).data, "written");
    book->claimed_size = 100;
    assert_int_equal(must_stat(r, "note://book/page").size, 100);
    assert_code(rig_read_error(r, "note://book/page"), HAUL_ERROR_TRUNCATED);
    assert_string_equal(rig_list(r, "note://book"), "note://book/d/a note://book/z%231 ");

    assert_true(haul_remove(r->store, "note://book/page", NULL));
    const haul_error *error = rig_read_error(r, "note://book/page");
    assert_code(error, HAUL_ERROR_NOT_FOUND);
    assert_lacks(error->message, "\x1b");
}

/* `listings` reports what happens to the folder "big". */
static bool finds_without_listing(rig *r, int listings) {
    _Alignas(struct inotify_event) char events[4096];
    while (read(listings, events, sizeof events) > 0) {
    }
    assert_string_equal(rig_read(r, "BIG/File7").data, "file7");
    assert_contains(rig_read_error(r, "big/file7x")->message, "did you mean");
    ssize_t size = read(listings, events, sizeof events);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (void *)(events + at);
        if (event->mask & IN_ISDIR)
            return false;
        at += (ssize_t)(sizeof *event + event->len);
    }
    return true;
}

static void a_large_folder_is_not_listed_for_each_missing_name(void **state) {
    rig *r = *state;
    for (int i = 0; i < 300; i++)
        rig_write(r, scratch_format(r->s, "big/file%d", i), scratch_format(r->s, "file%d", i));
    rig_open(r, r->local, NULL);
    int listings = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    require(inotify_add_watch(listings, scratch_path(r->s, "local/big"), IN_OPEN) >= 0);
    rig_until(r, finds_without_listing(r, listings));
    close(listings);

    rig_write(r, "big/new", "new");
    assert_string_equal(rig_read(r, "big/NEW").data, "new");
    rig_write(r, "big/FILE7", "other");
    assert_code(rig_read_error(r, "big/File7"), HAUL_ERROR_AMBIGUOUS);
}

/* Leaves a pipe full for a while, and notes how much of the processor the process took meanwhile. */
typedef struct slow_reader {
    int pipe;
    double busy_share;
} slow_reader;

static void *read_slowly(void *user) {
    slow_reader *self = user;
    char bytes[4096];
    if (read(self->pipe, bytes, 1) != 1)
        return NULL;
    clock_t before = clock();
    nanosleep(&(struct timespec){.tv_nsec = 250000000}, NULL);
    self->busy_share = 4.0 * (double)(clock() - before) / CLOCKS_PER_SEC;
    while (read(self->pipe, bytes, sizeof bytes) > 0) {
    }
    return NULL;
}

static void a_write_to_a_full_pipe_does_not_spin(void **state) {
    rig *r = *state;
    blob bytes = scratch_random(r->s, 1, 2000000);
    rig_open(r, r->local, &(haul_options){.allow = LIST("stdio://")});
    int ends[2];
    int saved = dup(STDOUT_FILENO);
    require(saved >= 0 && pipe(ends) == 0 && fflush(stdout) == 0);
    slow_reader reader = {ends[0], 1};
    pthread_t thread;
    require(pthread_create(&thread, NULL, read_slowly, &reader) == 0);
    dup2(ends[1], STDOUT_FILENO);
    bool written = haul_write(r->store, "stdio://out", bytes.data, bytes.size, NULL);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(ends[1]);
    pthread_join(thread, NULL);
    close(ends[0]);
    assert_true(written);
    assert_true(reader.busy_share < 0.3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(a_folder_is_read_described_and_listed),
        rig_test(what_is_absent_or_no_file_is_an_error),
        rig_tests(allowed_files_are_written_and_removed),
        rig_tests(memory_is_written_and_removed),
        rig_tests(a_bound_scheme_is_written_and_removed),
        rig_test(a_failed_write_leaves_nothing_behind),
        rig_tests(writing_a_save_reloads_it),
        rig_test(a_scheme_is_bound_once_to_any_source),
        rig_test(supplied_memory_is_copied_only_if_misaligned),
        rig_tests(passing_faults_are_retried_from_the_beginning),
        rig_tests(retries_run_out),
        rig_test(a_large_folder_is_not_listed_for_each_missing_name),
        rig_test_in(a_write_to_a_full_pipe_does_not_spin, workers),
        rig_tests(loads_fail_with_the_sources_error_and_then_recover),
        rig_tests(a_program_can_bring_its_own_protocol),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
