/* One archive, and those who wait for it. A stream treats a loose External as an archive of one nameless entry. */
#ifndef HAUL_SOURCES_BUNDLE_H
#define HAUL_SOURCES_BUNDLE_H

#include "archive/cooked.h"
#include "sources/contents.h"
#include "sources/source.h"

struct haul__bundle {
    /* Set once. */
    haul__bundle *next;
    haul__source *source;
    haul__port *port;
    const char *name, *locator;
    uint64_t size, rank;
    haul__patterns patterns; /* `items` is NULL if anything may be in it */
    bool is_immutable, named_host;
    bool is_plain;          /* no archive: it has no names, and its readers know where to read */
    bool is_transient;      /* it goes with its last ticket */
    haul__edition *release; /* whose index vouches for it; unless it is plain, `rank` is its number there */

    haul__roster *roster;                      /* if it is among those that are searched */
    uint32_t place_in_roster;                  /* from 1 */
    const struct haul__known_segment *segment; /* if it stands for a file of the cache */

    haul__contents *contents;
    bool is_opening, must_stream, ignores_index;
    bool wants_whole; /* its server gives ranges, but nothing that would show them to belong together */
    unsigned upsets;  /* answers that did not fit the earlier ones, since an entry last arrived */
    bool is_among_unknown;
    bool is_tabled; /* its names are among its roster's holders */
    bool was_asked; /* a download has brought some of it */

    uint64_t met_in; /* the last choice that had it as a candidate, or as tried */
    size_t tickets, holders;
    haul__queue waiting; /* for names */
    haul__map wanted;    /* those of them that a scan can serve as it goes, by name */
    haul__job linger;

    haul__buffer downloads;        /* of haul__download *, by where they start */
    struct haul__download *opener; /* the one of them that brings the names */
    haul__queue unplanned;         /* tickets whose bytes no download will bring, nearest first */
    haul__job planner;
    unsigned postponements;
    bool has_new_needs;

    haul_error *failure;
    uint64_t failed_at, failed_time; /* the first in the order of jobs */
};

/* A request's place at a bundle. Set `job`, `wanted.name` and what is optional, and zero the rest. */
typedef struct haul__ticket {
    haul__job job;
    haul__named wanted;
    haul__forms forms;                                                                 /* optional */
    void (*on_progress)(struct haul__ticket *ticket, uint64_t size, uint64_t arrived); /* optional */

    haul__bundle *bundle;
    haul__contents *contents;        /* a reference, once `entry` is known to be in it */
    haul__entry entry;               /* given by the caller for a bundle of a release */
    haul__span span;                 /* what it has of the bytes that it waits for */
    struct haul__download *download; /* that it is parked at */
    haul__buffer variants;           /* of a missing name, each with its NUL; the caller frees them */
    bool needs_entry_only;
    bool is_stream;    /* it stays with its contents, and reads them in order */
    bool awaits_entry; /* the span is of the entry, and not of names */
    bool reads_cache;  /* for what lies outside the span */
    bool distrusts_cache;
    bool is_wanted, is_ready, is_absent, lacks_original;
    uint8_t restarts;
} haul__ticket;

static inline haul__ticket *haul__ticket_first(const haul__queue *queue) {
    return (haul__ticket *)haul__job_first(queue);
}

static inline haul__scheduler *haul__bundle_scheduler(const haul__bundle *bundle) {
    return bundle->source->sources->scheduler;
}

static inline bool haul__bundle_is_smaller(const haul__bundle *a, const haul__bundle *b) {
    return a->size != b->size ? a->size < b->size : a->rank < b->rank;
}

static inline bool haul__bundle_is_downloading(const haul__bundle *bundle) {
    return bundle->downloads.size != 0;
}

/* bundle.c. The texts are copied. */
haul__bundle *haul__bundle_create(haul__source *source, haul__port *port, const char *name, const char *locator);
/* A transient one for the loose External at `locator`. Attach a ticket at once. */
haul__bundle *haul__bundle_create_plain(haul__source *source, const char *locator);
void haul__bundles_close(haul__sources *sources);

void haul__ticket_attach(haul__ticket *ticket, haul__bundle *bundle);
void haul__ticket_stop_waiting(haul__ticket *ticket);
void haul__ticket_detach(haul__ticket *ticket);
void haul__ticket_raise(haul__ticket *ticket, int priority);
/* A download goes on while a ticket or holder is left. */
void haul__bundle_hold(haul__bundle *bundle);
void haul__bundle_drop(haul__bundle *bundle);
/* Holds it for a moment, for a caller that reads one entry after another and keeps none. */
void haul__bundle_linger(haul__bundle *bundle);

void haul__bundle_fail(haul__bundle *bundle, const haul_error *error);
/* Drops the contents, and sends every ticket back to its start. */
void haul__bundle_forget(haul__bundle *bundle);
/* Its bytes turned out corrupt, so a later try must not get the cache's copy of them. It drops the lock. */
void haul__bundle_drop_cached_copy(const haul__bundle *bundle);
/* Frees a transient one that nothing uses any more. */
void haul__bundle_review(haul__bundle *bundle);

/* Lets go of what the ticket has found, and with `contents` starts on those. */
void haul__ticket_reset(haul__ticket *ticket, haul__contents *contents);
void haul__ticket_stop_wanting(haul__ticket *ticket);
/* What was read from an archive that has since changed is worth nothing. */
haul__step haul__ticket_start_over(haul__ticket *ticket, haul_error *error);
/* A ticket that was made before the bundle failed shares that failure, in place of waiting. */
bool haul__ticket_has_failed(const haul__ticket *ticket, haul_error *error);
uint64_t haul__ticket_name_hash(const haul__ticket *ticket);

/* These steps may drop the lock, and park the ticket last of all. `error` is not NULL. */

/* bundle_find.c */
/* Until every name is known; then `ticket->contents` is set. */
haul__step haul__bundle_survey(haul__ticket *ticket, haul_error *error);
/* Until `ticket->entry` is known. On failure `is_absent` says that the bundle simply lacks it. */
haul__step haul__bundle_find(haul__ticket *ticket, haul_error *error);
/* Until the piece of an indexed entry that holds its byte `at` is known. */
haul__step haul__bundle_find_piece(haul__ticket *ticket, const haul__entry *entry, uint64_t at, haul__entry *piece,
                                   haul_error *error);
/* Hands a scanned member to those who wait for its name. */
void haul__bundle_announce(haul__bundle *bundle, haul__member *member);
/* Appends a near name from the index, or advice. Without the lock. */
void haul__index_suggest(const haul__index_reader *reader, const char *name, haul_error *error);

/* bundle_read.c */
/* Finds the entry, and waits until it can be read. */
haul__step haul__bundle_prepare(haul__ticket *ticket, haul_error *error);
/* The second half of that alone. */
haul__step haul__bundle_await_entry(haul__ticket *ticket, haul_error *error);
/* A release says where an entry is without asking its bundle, so the first piece shows whether that can be had. */
haul__step haul__bundle_try_first_piece(haul__ticket *ticket, haul_error *error);
/* HAUL__STEP_AGAIN: the archive has changed or the cache has failed, so prepare again. */
haul__step haul__bundle_read(haul__ticket *ticket, haul_bytes *bytes, haul_error *error);
/* The bytes that the ticket has waited for. Let go of its contents afterwards. */
haul__step haul__ticket_acquire(haul__ticket *ticket, haul__medium *medium, haul_error *error);

#endif
