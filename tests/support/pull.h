/* One transfer of a site's store, made as src/sources makes them: for ranges and sinks, which no public call shows. */
#ifndef TESTS_PULL_H
#define TESTS_PULL_H

#include "assets/store.h"
#include "sources/address.h"
#include "support/site.h"

#include <string.h>

typedef struct pull_options {
    uint64_t offset, length;
    const char *expected, *known;
    bool immutable, cached, revalidates;
} pull_options;

typedef struct pulled {
    haul_description description;
    blob bytes; /* since the last `begin` */
    size_t begins, finishes;
    haul_error error;
    bool is_unreachable, is_done;
} pulled;

enum { PULL_CAPACITY = 12 << 20 };

static inline bool pull_begin(haul__transfer *transfer) {
    pulled *result = transfer->owner;
    result->begins++;
    result->bytes.size = 0;
    return true;
}

static inline bool pull_take(haul__transfer *transfer, const uint8_t *data, size_t size) {
    blob *bytes = &((pulled *)transfer->owner)->bytes;
    if (size > PULL_CAPACITY - bytes->size)
        return (transfer->error.code = HAUL_ERROR_LIMIT), false;
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
    return true;
}

static inline bool pull_finish(haul__transfer *transfer) {
    ((pulled *)transfer->owner)->finishes++;
    return true;
}

static inline void pull_end(haul__transfer *transfer) {
    pulled *result = transfer->owner;
    result->description = transfer->description;
    result->error = transfer->error;
    result->is_unreachable = transfer->is_unreachable;
    result->is_done = transfer->ports->scheduler->changed = true;
}

/* The bytes are good until the next pull. */
static inline pulled pull_url(site *t, const char *url, pull_options options) {
    static const haul__sink sink = {.begin = pull_begin, .take = pull_take, .finish = pull_finish};
    static char room[PULL_CAPACITY];
    haul__sources *sources = &t->store->sources;
    pulled result = {.bytes.data = room};
    haul__lock(sources->scheduler);
    haul__port *port = haul__port_find(&sources->ports, url, strcspn(url, ":"));
    haul__transfer *transfer = haul__transfer_create(&sources->ports, port, HAUL_OPERATION_READ, url, 0);
    require(transfer != NULL);
    transfer->request.offset = options.offset;
    transfer->request.length = options.length;
    transfer->request.immutable = options.immutable;
    if (options.expected)
        memcpy(transfer->expected_version, options.expected, strlen(options.expected));
    if (options.known)
        memcpy(transfer->known_version, options.known, strlen(options.known));
    if (options.cached)
        haul__source_use_cache(sources->local, transfer);
    transfer->revalidates = options.revalidates;
    transfer->owner = &result;
    transfer->sink = &sink;
    transfer->on_end = pull_end;
    haul__transfer_queue(transfer);
    haul__block(sources->scheduler, NULL, &result.is_done, NULL);
    haul__unlock(sources->scheduler);
    return result;
}

static inline pulled pull(site *t, pull_options options) {
    return pull_url(t, site_url(t, "a.bin"), options);
}

/* Checks that exactly this part of `whole` came, and was described so. */
static inline pulled expect_part(pulled result, blob whole, size_t offset, size_t length) {
    if (result.error.code)
        fail_msg("%s", result.error.message);
    assert_int_equal(result.description.offset, offset);
    if (result.description.size != HAUL_SIZE_UNKNOWN) {
        assert_int_equal(result.description.size, whole.size);
        assert_int_equal(result.description.length, length);
    }
    assert_int_equal(result.bytes.size, length);
    assert_true(memcmp(result.bytes.data, whole.data + offset, length) == 0);
    assert_int_equal(result.finishes, 1);
    return result;
}

static inline pulled expect_whole(pulled result, blob whole) {
    return expect_part(result, whole, 0, whole.size);
}

/* Opens a store on an empty folder that may reach the server, so that no catalog is asked for. With `options`, which
 * may be NULL, it has the cache "cache" unless they name another. */
static inline void open_beside(site *t, const haul_options *options) {
    haul_options chosen = options ? *options : (haul_options){0};
    const char *const allow[] = {server_url(t->web), NULL};
    chosen.allow = chosen.allow ? chosen.allow : allow;
    chosen.cache_dir = chosen.cache_dir ? chosen.cache_dir : scratch_path(t->s, "cache");
    site_open(t, scratch_mkdir(t->s, "local"), &chosen);
}

#endif
