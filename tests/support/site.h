/* The fixture of the network tests: a faulty server on the folder "www", and a store that reads from it. */
#ifndef TESTS_SITE_H
#define TESTS_SITE_H

#include "support/check.h"
#include "support/server.h"

#include <haul/haul.h>

/* Only a guard against hangs. */
enum { PATIENCE_MS = 30000 };

typedef struct site {
    scratch *s;
    server *web;
    int threads;
    haul_store *store;    /* closed when the test ends */
    const char *warnings; /* one a line */
    size_t warning_count;
} site;

/* Two cmocka tests whose *state is a site: with workers, and with HAUL_NO_THREADS. */
#define site_test(test)                                                         \
    {#test " (workers)", test, site_setup_workers, site_teardown, NULL}, {      \
#test " (no threads)", test, site_setup_no_threads, site_teardown, NULL \
    }
int site_setup_workers(void **state);
int site_setup_no_threads(void **state);
int site_teardown(void **state);

/* Closes the site's store, and opens another on `source`, or on the server if that is NULL. `options` may be NULL.
 * Retries wait 1 ms unless the options say otherwise. */
haul_store *site_open(site *t, const char *source, const haul_options *options);
void site_close(site *t);

/* Both write below "www", and return the bytes. */
blob site_put(site *t, const char *name, blob bytes);
blob site_put_text(site *t, const char *name, const char *text);

char *site_url(site *t, const char *rest);
haul_asset site_load(site *t, const char *locator);

/* These wait for the load to end. A code of HAUL_OK accepts any error. Failures return their message. */
void expect_bytes(site *t, haul_asset asset, blob expected);
const char *expect_failure(site *t, haul_asset asset, int code);
void expect_read(site *t, const char *locator, blob expected);
const char *expect_read_failure(site *t, const char *locator, int code);

/* Where a ready Asset came from: a bundle whose name contains `part`, or the loose file if that is NULL. */
void expect_origin(site *t, haul_asset asset, const char *part);

/* Runs frames until the group has ended, checking on each that its progress does not go back. */
haul_progress watch_progress(site *t, haul_group group);

/* An on_done that counts, in the `endings` that is its user pointer. */
typedef struct endings {
    size_t ready, failed, cancelled;
} endings;
void count_ending(haul_store *store, haul_asset asset, haul_state state, void *user);

/* Runs frames, as a game would, until the condition holds. */
#define run_until(t, condition)                                             \
    do {                                                                    \
        for (uint64_t started_ms = clock_ms(); !(condition); site_frame(t)) \
            if (clock_ms() - started_ms > PATIENCE_MS)                      \
                check_failed("in time: " #condition, __FILE__, __LINE__);   \
    } while (0)
void site_frame(site *t);

/* Gives something that must not happen the chance to. */
void site_idle(site *t);

#endif
