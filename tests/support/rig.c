#include "support/rig.h"

#include "support/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int setup(void **state, rig_mode mode) {
    scratch *s = scratch_create();
    rig *r = scratch_alloc(s, sizeof *r);
    r->s = s;
    r->mode = mode;
    r->local = scratch_mkdir(s, "local");
    mock_init(&r->mock, r->local);
    *state = r;
    return 0;
}

int rig_setup_no_threads(void **state) {
    return setup(state, RIG_NO_THREADS);
}

int rig_setup_workers(void **state) {
    return setup(state, RIG_WORKERS);
}

int rig_setup_jobs(void **state) {
    return setup(state, RIG_JOBS);
}

int rig_teardown(void **state) {
    rig *r = *state;
    r->probe.gate_is_open = true;
    rig_close(r);
    size_t blocks = r->heap.blocks;
    size_t misuses = r->heap.misuses;
    int values = r->probe.values - r->probe.unloads;
    scratch_destroy(r->s);
    if (!blocks && !misuses && !values)
        return 0;
    print_error("%zu blocks leaked, %zu allocator misuses, %d values not unloaded\n", blocks, misuses, values);
    return -1;
}

char *rig_write(rig *r, const char *name, const char *text) {
    return scratch_write_text(r->s, scratch_format(r->s, "local/%s", name), text);
}

char *rig_tar(rig *r, const char *archive, const char *const *names_and_texts) {
    const char *names = "";
    for (const char *const *pair = names_and_texts; *pair; pair += 2) {
        scratch_write_text(r->s, scratch_format(r->s, "staging/%s", pair[0]), pair[1]);
        names = scratch_format(r->s, "%s%s\n", names, pair[0]);
    }
    char *path = rig_write(r, archive, "");
    process_must(r->s, ARGV("tar", "-caf", path, "-C", "staging", "--verbatim-files-from", "-T", "-"),
                 &(process_options){.input = names, .input_size = strlen(names)});
    scratch_remove(r->s, "staging");
    return path;
}

/* The host's job system gives each task a thread of its own, which is the least orderly that a host can be. */
typedef struct job {
    rig *r;
    void (*run)(void *task);
    void *task;
} job;

static void *run_job(void *argument) {
    job mine = *(job *)argument;
    free(argument);
    mine.run(mine.task);
    mine.r->jobs_running--;
    return NULL;
}

static void submit_job(void *user, void (*run)(void *task), void *task) {
    job *next = malloc(sizeof *next);
    require(next);
    *next = (job){user, run, task};
    next->r->jobs_running++;
    next->r->jobs_submitted++;
    start_detached(run_job, next);
}

static void note_warning(void *user, const char *message) {
    rig *r = user;
    size_t used = strlen(r->warnings);
    snprintf(r->warnings + used, sizeof r->warnings - used, "%s\n", message);
}

haul_store *rig_try_open(rig *r, const char *source, const haul_options *options, haul_error *error) {
    rig_close(r);
    haul_options all = options ? *options : (haul_options){0};
    haul_protocol protocol = mock_protocol(&r->mock);
    if (!all.protocols) {
        all.protocols = &protocol;
        all.protocol_count = 1;
    }
    if (r->mode == RIG_NO_THREADS)
        all.threads = HAUL_NO_THREADS;
    if (r->mode == RIG_JOBS)
        all.jobs = (haul_jobs){submit_job, r};
    if (!all.user) {
        all.on_warning = note_warning;
        all.user = r;
    }
    all.retry_delay_ms = 1;
    if (!r->without_hooks)
        all.allocator = counted_heap_hooks(&r->heap);
    r->store = haul_open(source, &all, error);
    haul_loader loader = probe_loader(&r->probe);
    if (r->store && !haul_add_loader(r->store, &loader, error))
        rig_close(r);
    return r->store;
}

haul_store *rig_open(rig *r, const char *source, const haul_options *options) {
    haul_error error;
    if (!rig_try_open(r, source, options, &error))
        fail_msg("haul_open: %s", error.message);
    return r->store;
}

void rig_close(rig *r) {
    haul_store *store = r->store;
    r->store = NULL;
    haul_close(store);
    while (r->jobs_running > 0)
        doze();
}

double rig_now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

haul_asset rig_ready(rig *r, haul_asset asset) {
    haul_state state = haul_wait(r->store, asset, PATIENCE_MS);
    if (state == HAUL_FAILED)
        fail_msg("%s", haul_error_of(r->store, asset)->message);
    assert_int_equal(state, HAUL_READY);
    return asset;
}

const haul_error *rig_failed(rig *r, haul_asset asset) {
    haul_state state = haul_wait(r->store, asset, PATIENCE_MS);
    if (state != HAUL_FAILED)
        fail_msg("%s should fail, but its state is %d", haul_locator_of(r->store, asset), state);
    const haul_error *error = haul_error_of(r->store, asset);
    require(error);
    return error;
}

const probe_value *rig_probe(rig *r, haul_asset asset) {
    const probe_value *value = haul_get(r->store, rig_ready(r, asset), &probe_type);
    require(value);
    return value;
}

haul_asset rig_load_bytes(rig *r, const char *locator) {
    return haul_load(r->store, locator, &(haul_load_options){.type = &haul_type_bytes});
}

static blob copy_bytes(rig *r, const haul_bytes *bytes) {
    require(bytes);
    assert_int_equal((uintptr_t)bytes->data % 16, 0);
    blob copy = {scratch_alloc(r->s, bytes->size + 1), bytes->size};
    if (bytes->size)
        memcpy(copy.data, bytes->data, bytes->size);
    return copy;
}

blob rig_bytes(rig *r, haul_asset asset) {
    return copy_bytes(r, haul_get(r->store, rig_ready(r, asset), &haul_type_bytes));
}

blob rig_read(rig *r, const char *locator) {
    haul_bytes bytes;
    haul_error error;
    if (!haul_read(r->store, locator, &bytes, &error))
        fail_msg("haul_read of %s: %s", locator, error.message);
    blob copy = copy_bytes(r, &bytes);
    haul_bytes_release(&bytes);
    return copy;
}

const haul_error *rig_read_error(rig *r, const char *locator) {
    haul_error *error = scratch_alloc(r->s, sizeof *error);
    haul_bytes bytes = {.size = 1};
    if (haul_read(r->store, locator, &bytes, error)) {
        haul_bytes_release(&bytes);
        fail_msg("haul_read of %s should fail", locator);
    }
    assert_true(!bytes.data && !bytes.size && !bytes.owner);
    return error;
}

const char *rig_list(rig *r, const char *locator) {
    haul_listing listing;
    haul_error error;
    if (!haul_list(r->store, locator, &listing, &error))
        fail_msg("haul_list of %s: %s", locator, error.message);
    const char *text = "";
    for (size_t i = 0; i < listing.count; i++)
        text = scratch_format(r->s, "%s%s ", text, listing.locators[i]);
    haul_listing_release(&listing);
    return text;
}

bool same_handle(haul_asset a, haul_asset b) {
    return a.slot == b.slot && a.generation == b.generation;
}

void check_blobs(blob a, blob b, const char *file, int line) {
    if (a.size == b.size && memcmp(a.data, b.data, a.size) == 0)
        return;
    print_error("the bytes differ; the sizes are %zu and %zu\n", a.size, b.size);
    _fail(file, line);
}

void check_code(const haul_error *error, int expected, const char *file, int line) {
    if (error->code == expected)
        return;
    print_error("expected %s, got %s: %s\n", haul_error_name(expected), haul_error_name(error->code), error->message);
    _fail(file, line);
}
