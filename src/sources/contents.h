/* What is known of one version of an archive: its names, and where its bytes are. Counted, so that readers can
 * finish after the bundle has moved on to another version. */
#ifndef HAUL_SOURCES_CONTENTS_H
#define HAUL_SOURCES_CONTENTS_H

#include "archive/members.h"
#include "sources/spool.h"

typedef struct haul__contents {
    haul__sources *sources;
    haul__bundle *bundle;
    size_t references;
    uint64_t id;
    haul_description description;

    /* Names: the release's index, its own, or members. */
    haul__index *index, own_index;
    haul__members members;
    bool is_complete; /* no further name can turn up, and the members no longer change */
    bool lacks_end_marker;
    uint64_t checked_at;   /* in the order of jobs: when a missing name last showed the index to be current */
    uint64_t corrupt_name; /* the hash of the last one that failed to read */

    /* Bytes: memory, a file, or the spool. */
    haul_bytes memory;
    bool is_file, is_open;
    void *handle;
    size_t handle_users;
    haul__link idle;
    haul__spool spool;

    /* Of what is spooled. */
    uint64_t length; /* or HAUL_SIZE_UNKNOWN */
    bool is_decoded; /* the spool holds the tar, and not the file that it is compressed in */
    bool is_zip, has_directory, is_reading_directory;
    bool has_whole_index; /* every page of its own is read */
    unsigned index_waits;
    bool is_whole;     /* one download went through all of it */
    bool lacks_ranges; /* a range was asked for, and all of it came */
    unsigned passes;   /* downloads that went through it from the start, for want of ranges */
    unsigned ranges;   /* those that did not */
    haul__range last_range;
} haul__contents;

haul__contents *haul__contents_create(haul__bundle *bundle);
void haul__contents_release(haul__contents *contents);

static inline bool haul__contents_is_streamed(const haul__contents *contents) {
    return !contents->memory.owner && !contents->is_file;
}

/* Whether parts of it can be downloaded alone, with a hash or a version to vouch that they belong together. */
static inline bool haul__contents_has_ranges(const haul__contents *contents) {
    return !contents->is_decoded && !contents->lacks_ranges && contents->length != HAUL_SIZE_UNKNOWN &&
           (contents->index || (*contents->description.version && !contents->description.is_weak));
}

/* Opens the bundle through its Protocol's `open`, and reads its index or scans it. It drops the lock.
 * NULL with no error: it is compressed, and must be streamed. */
haul__contents *haul__contents_open(haul__bundle *bundle, haul_error *error);

/* Gives the medium of contents that are not streamed, opening the file again if need be. It may drop the lock.
 * False with no error: the file is another one now. */
bool haul__contents_acquire(haul__contents *contents, haul__medium *medium, haul_error *error);
void haul__contents_let_go(haul__contents *contents);
/* Between those two, without the lock. */
bool haul__contents_changed(const haul__contents *contents, const haul__medium *medium);

/* All three in one. It may drop the lock. */
bool haul__contents_was_overwritten(haul__contents *contents, haul_error *error);

/* Decodes and verifies an entry, with what the store keeps from one read to the next. It drops the lock.
 * `room` is of the entry's size, or zeroed. `*has_changed` says that the result is worth nothing. */
bool haul__contents_extract(haul__contents *contents, const haul__entry *entry, const haul__medium *medium,
                            const haul_bytes *room, haul_bytes *bytes, bool *has_changed, haul_error *error);

/* The store keeps decoders from one use to the next. Both need the lock. */
haul__decoder haul__decoder_borrow(haul__sources *sources);
void haul__decoder_give_back(haul__sources *sources, haul__decoder *decoder);

#endif
