/* Brings the cache up to date with a release, and then switches to that release. */
#ifndef HAUL_SOURCES_SYNC_H
#define HAUL_SOURCES_SYNC_H

#include "sources/piece_writer.h"
#include "sources/scope.h"

#include <limits.h>

#define HAUL__SYNC_PRIORITY INT_MIN

typedef enum haul__sync_stage {
    HAUL__SYNC_ASKING,
    HAUL__SYNC_PLANNING,
    HAUL__SYNC_OFFERING,
    HAUL__SYNC_DOWNLOADING,
    HAUL__SYNC_VERIFYING,
    HAUL__SYNC_COMPACTING,
    HAUL__SYNC_PINNING,
    HAUL__SYNC_STORING /* in a browser, what was written may still be on its way */
} haul__sync_stage;

struct haul_sync {
    haul__link link; /* among the store's */
    haul__job job;
    haul__source *source;
    haul_sync_status status;
    haul_error error;
    bool is_confirmed, is_released;
    bool is_running, is_reading;
    haul__sync_stage stage;
    bool saw_opening;

    haul__reading reading;
    haul__edition *edition;
    uint64_t asked_at; /* in the order of jobs */
    bool owns_edition; /* the Source has yet to adopt it */
    haul__scope scope;
    haul__hold hold;
    haul__piece_table wanted;
    size_t next; /* of those, in the current stage */
    int rounds;

    /* sync_download.c */
    haul__list ranges;
    size_t range_count;
    bool knows_server, lacks_ranges;

    /* sync_keep.c */
    haul__buffer to_copy; /* of haul__entry */
    haul__piece_writer copier;
    bool has_compacted;
};

/* `tag` may be NULL. NULL if memory ran out. */
haul_sync *haul__sync_start(haul__source *source, const char *tag, bool is_confirmed);
void haul__sync_confirm(haul_sync *sync);
void haul__sync_release(haul_sync *sync);

/* Within the sync_*.c files. A step may drop the lock, and sets `error` if it fails. */

/* Adds the size of what the cache lacks to the status. */
void haul__sync_count(haul_sync *sync);
/* Parks until every range has ended. */
haul__step haul__sync_download(haul_sync *sync);
void haul__sync_cancel_downloads(haul_sync *sync);

/* Reads back a slice of the pieces. Those that are damaged are lacking afterwards. */
haul__step haul__sync_verify(haul_sync *sync);
/* Copies a slice of the pieces out of segments that hold little else of use. */
haul__step haul__sync_compact(haul_sync *sync);
bool haul__sync_pin(haul_sync *sync);

static inline bool haul__sync_await(haul_sync *sync, haul__turn turn) {
    return haul__job_await_turn(sync->source->sources->scheduler, &sync->job, turn);
}

#endif
