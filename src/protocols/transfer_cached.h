/* A transfer that uses the cache is not given to its Protocol. It is answered from the cached copy, and from transfers
 * of its own that check that copy or bring what it lacks. */
#ifndef HAUL_PROTOCOLS_TRANSFER_CACHED_H
#define HAUL_PROTOCOLS_TRANSFER_CACHED_H

#include "protocols/transfer_internal.h"

/* What to ask the server next. */
typedef struct haul__errand {
    uint64_t from, to; /* `to` may be HAUL_SIZE_UNKNOWN */
    bool checks_copy;
} haul__errand;

/* It belongs to the transfer's job, or while there is a `download`, to that one's sink. */
typedef struct haul__cached {
    haul__transfer *transfer, *download;
    haul__origin origin;
    haul__response copy; /* closed while it waits, since any number of transfers may */
    haul__buffer slot, scratch;

    /* The content in question. Once that is trusted, nothing else goes to the maker unless it begins again. */
    haul_description about;
    haul__hash copy_id;
    bool is_trusted, has_begun, needs_renewal, ignores_copy;
    uint64_t position, end; /* of what the maker is still to get */

    haul__turn turn; /* that it waits for */
    haul__errand errand;
    uint64_t arrived_to, stored;
    bool is_storing, has_stored, keeps_copy_open, was_stopped;

    /* How the download ended. */
    bool has_outcome, was_unreachable;
    haul_description answer;
    haul_error error;
} haul__cached;

/* transfer_cached.c; these two need the lock */

void haul__cached_step(haul__transfer *transfer);
/* NULL while the transfer waits for no download. */
static inline haul__transfer *haul__cached_download(const haul__transfer *transfer) {
    return HAUL__HAS_FILES && transfer->cached ? transfer->cached->download : NULL;
}

bool haul__cached_is_joinable(const haul__cached *self, const haul_description *description);
bool haul__cached_is_same(const haul__cached *self, const haul_description *description);
/* Opens the copy, if it is of the content in question. */
bool haul__cached_reopen(haul__cached *self);
/* Tells the maker what is coming: its range of the content if `gives_range`, and otherwise all of it. */
bool haul__cached_begin(haul__cached *self, bool gives_range);
/* Hands on whatever of these bytes is due next. */
bool haul__cached_pass_on(haul__cached *self, uint64_t offset, const uint8_t *data, size_t size);

/* transfer_storing.c */

extern const haul__sink haul__storing_sink;
void haul__storing_end(haul__cached *self);

#endif
