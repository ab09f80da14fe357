/* One request for the bytes of a name, from wherever they are. */
#ifndef HAUL_SOURCES_FETCH_H
#define HAUL_SOURCES_FETCH_H

#include "sources/address.h"
#include "sources/bundle.h"

typedef struct haul__fetched {
    haul_bytes bytes; /* the callback takes a reference if it wants them */
    haul_info info;
    haul__bundle *bundle;
    const haul_error *error; /* NULL on success */
} haul__fetched;

typedef struct haul__fetch_options {
    int priority;
    haul_bundle_chooser use_bundle;
    void *user;
    bool is_blocking, is_stat;
    /* Both run with the lock. `on_end` runs once unless the fetch is cancelled, and the fetch is gone after it. */
    void (*on_end)(void *owner, const haul__fetched *fetched);
    void (*on_progress)(void *owner, uint64_t size, uint64_t arrived);
    void *owner;
} haul__fetch_options;

/* A place that was tried in vain. */
typedef struct haul__attempt {
    haul__bundle *bundle; /* NULL for the loose External */
    bool is_quiet;        /* a bundle that was never said to hold the name */
    haul_error error;
} haul__attempt;

typedef struct haul__fetch {
    haul__ticket ticket;
    haul__fetch_options options;
    haul__source *source;
    haul__transfer *transfer;
    haul__buffer attempts;
    size_t reported; /* how many attempts were told as fallbacks */
    bool named_host, is_running, is_cancelled, has_chosen, goes_loose, has_loose_result;
    bool is_exhausted; /* memory ran out while noting an attempt */
    bool is_indexed;   /* the release has the name, and `indexed` is its first entry */
    haul__entry indexed;
    haul__fetched loose;
    size_t size, request_length;
    char text[]; /* the spelt path with its instructor, then the name if it differs */
} haul__fetch;

/* Queued, and NULL if memory ran out. */
haul__fetch *haul__fetch_start(const haul__address *address, const haul__fetch_options *options);
void haul__fetch_cancel(haul__fetch *fetch);
void haul__fetch_raise(haul__fetch *fetch, int priority);

/* Waits for it. `bytes` is NULL for a stat. */
bool haul__fetch_block(const haul__address *address, haul_bytes *bytes, haul_info *info, haul_error *error);

#endif
