/* Puts haul's API within reach of the tests' JavaScript, with numbers in place of structs. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier): the C library's own switch */
#include <haul/haul.h>

#include <emscripten.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED(result, name, ...) \
    result name(__VA_ARGS__);       \
    EMSCRIPTEN_KEEPALIVE result name(__VA_ARGS__)

enum { MOST_ASSETS = 8192 };

static haul_store *store;
static haul_error error;
static haul_bytes bytes;
static haul_asset assets[MOST_ASSETS];
static int asset_count;
static haul_group group;
static haul_sync *running_sync;
static haul_stream *stream;
static size_t held;

static void *count_alloc(void *user, size_t size, size_t align) {
    void *block = NULL;
    (void)user;
    held += posix_memalign(&block, align, size) == 0 ? size : 0;
    return block;
}

static void count_free(void *user, void *block, size_t size) {
    (void)user;
    held -= size;
    free(block);
}

static void warn(void *user, const char *message) {
    (void)user;
    puts(message);
}

EXPORTED(size_t, memory_held, void) {
    return held;
}

EXPORTED(const char *, error_name, void) {
    return haul_error_name(error.code);
}

EXPORTED(const char *, error_message, void) {
    return error.message;
}

EXPORTED(const uint8_t *, bytes_data, void) {
    return bytes.data;
}

EXPORTED(size_t, bytes_size, void) {
    return bytes.size;
}

EXPORTED(bool, open_store, const char *source, const char *cache_dir, double cache_size, const char *header,
         const char *allow, uint32_t timeout_ms, int retries, double bundle_memory, bool watch) {
    asset_count = 0;
    store = haul_open(source,
                      &(haul_options){.cache_dir = cache_dir,
                                      .cache_size = (uint64_t)cache_size,
                                      .http = {.headers = (const char *[]){header, NULL}, .timeout_ms = timeout_ms},
                                      .allow = (const char *[]){allow, NULL},
                                      .retries = retries,
                                      .retry_delay_ms = 20,
                                      .bundle_memory = (uint64_t)bundle_memory,
                                      .watch = watch,
                                      .on_warning = warn,
                                      .allocator = {count_alloc, count_free, NULL}},
                      &error);
    return store;
}

EXPORTED(void, close_store, void) {
    haul_bytes_release(&bytes);
    haul_close(store);
    store = NULL;
}

EXPORTED(void, update, uint32_t budget_us) {
    haul_update(store, budget_us);
}

EXPORTED(int, load, const char *locator, bool as_bytes, int priority) {
    assets[asset_count] = haul_load(
        store, locator, &(haul_load_options){.type = as_bytes ? &haul_type_bytes : NULL, .priority = priority});
    return asset_count++;
}

EXPORTED(void, release, int asset) {
    haul_release(store, assets[asset]);
}

EXPORTED(int, wait_for, int asset) {
    return (int)haul_wait(store, assets[asset], 0);
}

EXPORTED(int, state_of, int asset) {
    return (int)haul_state_of(store, assets[asset]);
}

EXPORTED(const char *, type_of, int asset) {
    return haul_origin_of(store, assets[asset]).type_name;
}

/* Leaves its bytes, or its error. */
EXPORTED(bool, get, int asset) {
    const haul_bytes *value = haul_get(store, assets[asset], &haul_type_bytes);
    const haul_error *failure = haul_error_of(store, assets[asset]);
    haul_bytes_release(&bytes);
    if (failure)
        error = *failure;
    else if (value)
        bytes = haul_bytes_retain(value);
    return !failure;
}

EXPORTED(void, load_folder, const char *folder) {
    group = haul_group_load_folder(store, folder, &(haul_load_options){.type = &haul_type_bytes});
}

EXPORTED(double, group_fraction, void) {
    return haul_group_progress(store, group).fraction;
}

EXPORTED(size_t, group_ready, void) {
    haul_progress progress = haul_group_progress(store, group);
    return progress.items_done - progress.items_failed;
}

EXPORTED(bool, read_now, const char *locator) {
    haul_bytes_release(&bytes);
    return haul_read(store, locator, &bytes, &error);
}

EXPORTED(bool, write_now, const char *locator, const char *text) {
    return haul_write(store, locator, text, strlen(text), &error);
}

EXPORTED(bool, remove_now, const char *locator) {
    return haul_remove(store, locator, &error);
}

/* These two give -1 on failure. */
EXPORTED(double, size_now, const char *locator) {
    haul_info info;
    return haul_stat(store, locator, &info, &error) ? (double)info.size : -1;
}

EXPORTED(int, count_now, const char *folder) {
    haul_listing listing;
    int count = haul_list(store, folder, &listing, &error) ? (int)listing.count : -1;
    haul_listing_release(&listing);
    return count;
}

EXPORTED(bool, bind_writable, const char *scheme, const char *folder) {
    return haul_bind(store, scheme, folder, &(haul_bind_options){.writable = true}, &error);
}

EXPORTED(bool, mount_source, const char *source) {
    return haul_mount(store, source, NULL, &error);
}

EXPORTED(bool, unmount_source, const char *source) {
    return haul_unmount(store, source, &error);
}

EXPORTED(bool, sync_start, const char *tag) {
    return (running_sync = haul_sync_start(store, &(haul_sync_options){.tag = tag}, &error));
}

/* The bytes that it downloaded; -1 while it runs, and -2 if it failed. */
EXPORTED(double, sync_outcome, void) {
    haul_sync_status status = haul_sync_wait(running_sync, 1);
    if (status.error)
        error = *status.error;
    return status.error ? -2 : status.state == HAUL_SYNC_DONE ? (double)status.bytes : -1;
}

EXPORTED(bool, is_offline, void) {
    return haul_is_offline(store);
}

/* Its size, or -1. */
EXPORTED(double, stream_open, const char *locator) {
    return (stream = haul_stream_open(store, locator, &error)) ? (double)haul_stream_size(stream) : -1;
}

EXPORTED(const char *, stream_text, double position, size_t size) {
    static char text[64];
    memset(text, 0, sizeof text);
    haul_stream_seek(stream, (uint64_t)position);
    return haul_stream_read(stream, text, &size, &error) ? text : NULL;
}
