/* One archive, and those who wait for it. */
#ifndef HAUL_SOURCES_BUNDLE_H
#define HAUL_SOURCES_BUNDLE_H

#include "sources/source.h"
#include "sources/spool.h"

struct haul__bundle {
    /* Set once. */
    haul__bundle *next;
    haul__source *source;
    haul__port *port;
    const char *name, *locator;
    uint64_t size, rank;
    haul__patterns patterns; /* `items` is NULL if anything may be in it */
    bool is_immutable, named_host;
    haul__index *release_index; /* if it is part of a release */

    haul__contents *contents;
    bool is_opening, must_stream, ignores_index;
    struct haul__download *download;
    uint64_t position; /* of the download */

    uint64_t met_in; /* the last choice that had it as a candidate, or as tried */
    size_t tickets, holders;
    haul__queue waiting;  /* for names */
    haul__map wanted;     /* those of them that a scan can serve as it goes, by name */
    haul__queue arriving; /* for bytes that the download has yet to pass, nearest first */
    haul__queue missed;   /* for bytes that it has passed, and that are gone */
    haul__job linger;

    haul_error *failure;
    uint64_t failed_at, failed_time; /* the first in the order of jobs */
};

/* A request's place at a bundle. Set `job`, `wanted.name` and what is optional, and zero the rest. */
typedef struct haul__ticket {
    haul__job job;
    haul__named wanted;
    void (*on_progress)(struct haul__ticket *ticket, uint64_t size, uint64_t arrived); /* optional */
    bool needs_entry_only;

    haul__bundle *bundle;
    haul__contents *contents; /* a reference, once `entry` is known to be in it */
    haul__entry entry;        /* given by the caller for a bundle of a release */
    haul__span span;
    haul__buffer variants; /* of a missing name, each with its NUL; the caller frees them */
    bool is_wanted, is_ready, is_absent;
    uint8_t restarts;
} haul__ticket;

static inline haul__ticket *haul__ticket_first(const haul__queue *queue) {
    return (haul__ticket *)haul__job_first(queue);
}

/* The texts are copied. */
haul__bundle *haul__bundle_create(haul__source *source, haul__port *port, const char *name, const char *locator);
void haul__bundles_close(haul__sources *sources);

void haul__ticket_attach(haul__ticket *ticket, haul__bundle *bundle);
void haul__ticket_detach(haul__ticket *ticket);

/* A download goes on while a ticket or holder is left. */
void haul__bundle_hold(haul__bundle *bundle);
void haul__bundle_drop(haul__bundle *bundle);
/* Holds it for a moment, for a caller that reads one entry after another and keeps none. */
void haul__bundle_linger(haul__bundle *bundle);

/* These steps may drop the lock, and park the ticket last of all. `error` is not NULL. */

/* Until every name is known; then `ticket->contents` is set. */
haul__step haul__bundle_survey(haul__ticket *ticket, haul_error *error);
/* Until the entry can be read without waiting. On failure `is_absent` says that the bundle simply lacks it. */
haul__step haul__bundle_prepare(haul__ticket *ticket, haul_error *error);
/* HAUL__STEP_AGAIN: the archive has changed, so prepare again. */
haul__step haul__bundle_read(haul__ticket *ticket, haul_bytes *bytes, haul_error *error);

/* What was read from an archive that has since changed is worth nothing. */
haul__step haul__ticket_start_over(haul__ticket *ticket, haul_error *error);
uint64_t haul__ticket_name_hash(const haul__ticket *ticket);

/* For the download. */
void haul__bundle_fail(haul__bundle *bundle, const haul_error *error);
/* Drops the contents, and sends every ticket back to its start. */
void haul__bundle_forget(haul__bundle *bundle);
/* Hands a scanned member to those who wait for its name. */
void haul__bundle_announce(haul__bundle *bundle, haul__member *member);
/* Queues the tickets whose bytes have arrived. */
void haul__bundle_serve(haul__bundle *bundle);

/* Appends a near name from the index, or advice. Without the lock. */
void haul__index_suggest(const haul__index_reader *reader, const char *name, haul_error *error);

#endif
