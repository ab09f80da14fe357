/* One request for a bundle's bytes: a range, or a pass from its start. */
#ifndef HAUL_SOURCES_DOWNLOAD_H
#define HAUL_SOURCES_DOWNLOAD_H

#include "archive/scanner.h"
#include "base/error.h"
#include "sources/bundle.h"
#include "sources/piece_writer.h"

typedef enum haul__download_mode {
    HAUL__SNIFFING, /* gathering the head, and the first page of the index if it announces one */
    HAUL__COPYING,  /* offsets are known or will be, so the bytes are kept as they come */
    HAUL__SCANNING
} haul__download_mode;

typedef struct haul__download {
    haul__bundle *bundle;
    haul__sources *sources;
    haul__transfer *transfer;
    haul__contents *contents; /* a reference; NULL until an opener has begun */
    int priority;             /* that it was started with */
    bool is_range, has_begun;

    /* In the spool, which holds a compressed tar decoded. */
    uint64_t start, position, end;
    uint64_t last_served; /* where it was when it last gave a ticket all that it needed */
    haul__queue arriving; /* nearest first */

    /* The rest belongs to the Protocol's calls, which come one at a time. */
    haul__download_mode mode;
    bool is_rescan; /* the members are known from an earlier pass */
    bool may_spill;
    bool wants_ranges; /* the head shows that the rest is better had in parts */
    uint64_t file_position;
    haul__buffer head, scratch;
    haul__scanner scanner;
    haul__piece_writer writer;
} haul__download;

/* Starts the download that brings the names, unless it runs. */
void haul__download_open(haul__bundle *bundle, int priority);
/* Of contents that are known. NULL if it has failed the bundle instead. */
haul__download *haul__download_start(haul__bundle *bundle, uint64_t start, uint64_t end, int priority);
/* How many of the bundle's downloads start at or before `position`. */
size_t haul__downloads_until(const haul__bundle *bundle, uint64_t position);
void haul__downloads_cancel(haul__bundle *bundle);
/* Sends its tickets back to their start. */
void haul__download_wake(haul__download *download);
/* Decides again whether the spool's blocks may be evicted. */
void haul__download_review_spool(haul__contents *contents);

/* download_sink.c */
extern const haul__sink haul__download_sink;
void haul__download_free_sink(haul__download *download);

static inline bool haul__bundle_is_pipe(const haul__bundle *bundle) {
    return strcmp(bundle->port->scheme, "stdio") == 0;
}

/* An answer does not fit the contents, so they are forgotten. If that goes on, ranges are given up, and then the
 * bundle.
 */
void haul__download_note_upset(haul__bundle *bundle);
bool haul__download_avoids_ranges(const haul__bundle *bundle);

/* Ends a download without failing the bundle. Another follows if anyone waits. */
static inline bool haul__download_stop(haul_error *error) {
    return haul__fail(error, HAUL_ERROR_CANCELLED, "the download was stopped");
}

#endif
