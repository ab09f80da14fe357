/* One request for the bytes of a name, from wherever they are. */
#ifndef HAUL_SOURCES_FETCH_H
#define HAUL_SOURCES_FETCH_H

#include "sources/address.h"
#include "sources/bundle.h"

typedef struct haul__fetched {
    haul_bytes bytes; /* the callback takes a reference if it wants them */
    haul_info info;
    haul__bundle *bundle;
    const haul__ticket *ticket; /* for a stream, which attaches one of its own */
    haul__hash hash;            /* if an index gave one; otherwise zero */
    uint32_t layer;             /* that gave the bytes or the redirect */
    haul__forms forms;          /* set with an error too */

    /* At most one of these is set, in place of the above. */
    const haul_error *error;
    const haul__address *redirect; /* the name is an alias, or another spelling */
    bool is_unchanged;
} haul__fetched;

/* A program's use_bundle. It is shared and counted, so that withdrawing it reaches all that inherited it. */
typedef struct haul__chooser {
    size_t references;
    haul_bundle_chooser choose; /* NULL once withdrawn */
    void *user;
} haul__chooser;

static inline haul__chooser *haul__chooser_retain(haul__chooser *chooser) {
    if (chooser)
        chooser->references++;
    return chooser;
}

static inline void haul__chooser_release(const haul_allocator *allocator, haul__chooser *chooser) {
    if (chooser && !--chooser->references)
        haul__free(allocator, chooser, sizeof *chooser);
}

typedef struct haul__fetch_options {
    int priority;
    haul__lane lane; /* HAUL__LANE_ROUTE moves on to others; any other stays */
    haul__chooser *chooser;
    bool never_bundles, is_stat, is_stream, is_catalog;
    uint32_t form;      /* the cooked form that it takes in place of the original, or 0 */
    haul__hash known;   /* of bytes that the caller has, and does not want again; or zero */
    uint32_t served_by; /* the caller has this layer's answer, and wants only one from higher up; or 0 */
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
    haul__source *source; /* in the tree, the layer that is being asked */
    const char *name;     /* the ticket's is the end of this that lies inside the layer */
    haul__edition *edition;
    haul__transfer *transfer;
    haul__buffer attempts;
    size_t reported; /* how many attempts were told as fallbacks */
    bool is_id, has_asked_catalog, asks_for_spellings, has_rechecked;
    bool needs_layer; /* it starts from the top of the tree */
    bool named_host, is_running, is_cancelled, has_chosen, goes_loose, has_loose_result;
    bool is_exhausted; /* memory ran out while noting an attempt */
    bool is_indexed;   /* the release has the name, and `indexed` is its first entry */
    haul__entry indexed;
    haul_bytes loose_bytes;
    haul_info loose_info;
    uint32_t passed_form; /* that a place which failed had on offer, and which another reader might want */
    uint32_t size, request_length;
    uint32_t path_at; /* where the part of `text` starts that lies inside the layer */
    char text[];      /* the spelt path with its instructor, then the name if it differs */
} haul__fetch;

/* Queued, and NULL if memory ran out. */
haul__fetch *haul__fetch_start(const haul__address *address, const haul__fetch_options *options);
void haul__fetch_cancel(haul__fetch *fetch);
void haul__fetch_raise(haul__fetch *fetch, int priority);

/* What a blocking call wants: one of these. */
typedef struct haul__wanted_result {
    haul_bytes *bytes;
    haul_info *info;
    haul__ticket *stream;
} haul__wanted_result;

/* Waits for it. For an alias it gives HAUL__STEP_AGAIN, with the target in `address`. */
haul__step haul__fetch_block(haul__address *address, haul__wanted_result result, haul_error *error);

#endif
