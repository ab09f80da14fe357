/* A store under test, in one of the three ways to run it, with a counted heap, the mock Protocol and the probe loader.
 * Each test ends by checking that every block came back with its size and that every value was unloaded once. */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include "support/check.h"
#include "support/heap.h"
#include "support/mock.h"
#include "support/probe.h"
#include "support/scratch.h"

/* Only a guard against hangs. */
#ifdef TESTS_ARE_EMULATED
enum { PATIENCE_MS = 200000 };
#else
enum { PATIENCE_MS = 20000 };
#endif

typedef enum rig_mode { RIG_NO_THREADS, RIG_WORKERS, RIG_JOBS } rig_mode;

typedef struct rig {
    scratch *s;
    rig_mode mode;
    const char *local; /* the folder "local" of the scratch, which the mock serves too */
    haul_store *store;
    counted_heap heap;
    bool without_hooks; /* haul pools its records only with its own allocator */
    mock mock;
    probe probe;
    atomic_int jobs_running, jobs_submitted;
    char warnings[4096]; /* one a line */
} rig;

/* cmocka tests whose *state is a rig. */
#define rig_test_in(test, mode) \
    { #test " (" #mode ")", test, rig_setup_##mode, rig_teardown, NULL }
#define rig_test(test) rig_test_in(test, no_threads)
#define rig_threaded_tests(test) rig_test_in(test, workers), rig_test_in(test, jobs)
#define rig_tests(test) rig_test(test), rig_threaded_tests(test)
int rig_setup_no_threads(void **state);
int rig_setup_workers(void **state);
int rig_setup_jobs(void **state);
int rig_teardown(void **state);

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Writes a file below the Local's folder. */
char *rig_write(rig *r, const char *name, const char *text);

/* Runs tar to make `archive`, relative to the Local's folder, from pairs of name and text. */
char *rig_tar(rig *r, const char *archive, const char *const *names_and_texts);

/* Closes the store, if one is open, and opens another. `options` may be NULL; the rig fills in its own parts. */
haul_store *rig_try_open(rig *r, const char *source, const haul_options *options, haul_error *error);
haul_store *rig_open(rig *r, const char *source, const haul_options *options);
void rig_close(rig *r);

/* Calls haul_update until the condition holds. */
#define rig_until(r, condition)                                                                        \
    for (double until_ = rig_now_ms() + PATIENCE_MS; !(condition); haul_update((r)->store, 0), doze()) \
    require(rig_now_ms() < until_)
double rig_now_ms(void);

/* These wait for the Asset, and fail the test with its error if it ends otherwise. */
haul_asset rig_ready(rig *r, haul_asset asset);
const haul_error *rig_failed(rig *r, haul_asset asset);
const probe_value *rig_probe(rig *r, haul_asset asset);

haul_asset rig_load_bytes(rig *r, const char *locator);

/* The bytes of a ready Asset, and what haul_read gives. Both are copies that the scratch owns. */
blob rig_bytes(rig *r, haul_asset asset);
blob rig_read(rig *r, const char *locator);

/* The error of a haul_read that must fail, owned by the scratch. */
const haul_error *rig_read_error(rig *r, const char *locator);

/* What haul_list gives, with a space after each Locator. */
const char *rig_list(rig *r, const char *locator);

bool same_handle(haul_asset a, haul_asset b);

#define assert_blob_equal(a, b) check_blobs(a, b, __FILE__, __LINE__)
#define assert_code(error, expected) check_code(error, expected, __FILE__, __LINE__)
void check_blobs(blob a, blob b, const char *file, int line);
void check_code(const haul_error *error, int expected, const char *file, int line);

#endif
