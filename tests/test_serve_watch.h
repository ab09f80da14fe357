/* A watching store on `haul serve`. Each change takes about half a second to arrive, so tests make several at once. */
#ifndef TESTS_TEST_SERVE_WATCH_H
#define TESTS_TEST_SERVE_WATCH_H

#include "test_serve.h"

#include "support/node.h"

static inline haul_store *watch(rig *r, const served *web, const char *path, bool has_cache) {
    return node_open(r, scratch_format(r->s, "%s%s", web->url, path),
                     &(haul_options){.watch = true,
                                     .retry_delay_ms = 1,
                                     .cache_dir = has_cache ? scratch_path(r->s, "cache") : NULL});
}

#endif
