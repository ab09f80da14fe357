#include "support/site.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

static int setup(void **state, int threads) {
    /* Requests must stay on loopback, whatever proxy the machine has. */
    require(setenv("no_proxy", "*", 1) == 0);
    scratch *s = scratch_create();
    site *t = scratch_alloc(s, sizeof *t);
    *t = (site){.s = s, .web = server_start(s, "www"), .threads = threads, .warnings = ""};
    *state = t;
    return 0;
}

int site_setup_workers(void **state) {
    return setup(state, 2);
}

int site_setup_no_threads(void **state) {
    return setup(state, HAUL_NO_THREADS);
}

int site_teardown(void **state) {
    site *t = *state;
    site_close(t);
    scratch_destroy(t->s);
    return 0;
}

static void note_warning(void *user, const char *message) {
    site *t = user;
    t->warnings = scratch_format(t->s, "%s%s\n", t->warnings, message);
    t->warning_count++;
}

haul_store *site_open(site *t, const char *source, const haul_options *options) {
    site_close(t);
    haul_options chosen = options ? *options : (haul_options){0};
    chosen.threads = t->threads;
    chosen.retry_delay_ms = chosen.retry_delay_ms ? chosen.retry_delay_ms : 1;
    chosen.on_warning = note_warning;
    chosen.user = t;
    t->warnings = "";
    t->warning_count = 0;
    haul_error error;
    t->store = haul_open(source ? source : server_url(t->web), &chosen, &error);
    if (!t->store)
        check_failed(error.message, __FILE__, __LINE__);
    return t->store;
}

void site_close(site *t) {
    haul_store *store = t->store;
    t->store = NULL;
    haul_close(store);
}

blob site_put(site *t, const char *name, blob bytes) {
    scratch_write(t->s, scratch_format(t->s, "www/%s", name), bytes.data, bytes.size);
    return bytes;
}

blob site_put_text(site *t, const char *name, const char *text) {
    return site_put(t, name, (blob){scratch_format(t->s, "%s", text), strlen(text)});
}

char *site_url(site *t, const char *rest) {
    return scratch_format(t->s, "%s/%s", server_url(t->web), rest);
}

haul_asset site_load(site *t, const char *locator) {
    return haul_load(t->store, locator, &(haul_load_options){.type = &haul_type_bytes});
}

static void expect_same(const haul_bytes *bytes, blob expected) {
    require(bytes);
    assert_int_equal(bytes->size, expected.size);
    assert_true(expected.size == 0 || memcmp(bytes->data, expected.data, expected.size) == 0);
}

void expect_bytes(site *t, haul_asset asset, blob expected) {
    haul_state state = haul_wait(t->store, asset, PATIENCE_MS);
    if (state == HAUL_FAILED)
        fail_msg("%s", haul_error_of(t->store, asset)->message);
    assert_int_equal(state, HAUL_READY);
    expect_same(haul_get(t->store, asset, &haul_type_bytes), expected);
}

static const char *expect_code(site *t, const haul_error *error, int code) {
    require(error);
    if (error->code == HAUL_OK || (code != HAUL_OK && error->code != code))
        fail_msg("expected %s, got %s: %s", haul_error_name(code), haul_error_name(error->code), error->message);
    return scratch_format(t->s, "%s", error->message);
}

const char *expect_failure(site *t, haul_asset asset, int code) {
    assert_int_equal(haul_wait(t->store, asset, PATIENCE_MS), HAUL_FAILED);
    return expect_code(t, haul_error_of(t->store, asset), code);
}

void expect_read(site *t, const char *locator, blob expected) {
    haul_bytes bytes;
    haul_error error;
    if (!haul_read(t->store, locator, &bytes, &error))
        check_failed(error.message, __FILE__, __LINE__);
    expect_same(&bytes, expected);
    haul_bytes_release(&bytes);
}

const char *expect_read_failure(site *t, const char *locator, int code) {
    haul_bytes bytes;
    haul_error error = {0};
    assert_false(haul_read(t->store, locator, &bytes, &error));
    assert_null(bytes.data);
    return expect_code(t, &error, code);
}

void expect_origin(site *t, haul_asset asset, const char *part) {
    haul_origin origin = haul_origin_of(t->store, asset);
    assert_non_null(origin.type);
    if (part)
        assert_contains(origin.bundle, part);
    else
        assert_null(origin.bundle);
}

static bool has_ended(site *t, haul_group group, haul_progress *last) {
    haul_progress now = haul_group_progress(t->store, group);
    assert_true(now.fraction >= last->fraction);
    assert_true(now.items_done >= last->items_done);
    assert_true(now.bytes_done <= now.bytes);
    assert_int_equal(now.fraction == 1.0F, now.state != HAUL_LOADING);
    *last = now;
    return now.state != HAUL_LOADING;
}

haul_progress watch_progress(site *t, haul_group group) {
    haul_progress last = {0};
    run_until(t, has_ended(t, group, &last));
    assert_int_equal(last.items_done, last.items);
    return last;
}

void count_ending(haul_store *store, haul_asset asset, haul_state state, void *user) {
    (void)store, (void)asset;
    endings *counts = user;
    counts->ready += state == HAUL_READY;
    counts->failed += state == HAUL_FAILED;
    counts->cancelled += state == HAUL_INVALID;
}

void site_frame(site *t) {
    if (t->store)
        haul_update(t->store, 0);
    poll(NULL, 0, 1);
}

void site_idle(site *t) {
    for (int frame = 0; frame < 40; frame++)
        site_frame(t);
}
