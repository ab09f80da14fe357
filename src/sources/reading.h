/* Reads a Source's catalog, and its index if it is a release, into a new edition. */
#ifndef HAUL_SOURCES_READING_H
#define HAUL_SOURCES_READING_H

#include "sources/catalog.h"
#include "sources/sources.h"

typedef struct haul__edition haul__edition;

/* Zero it once, and set the first group. It may be started again after it has ended. */
typedef struct haul__reading {
    haul__source *source;
    bool may_fall_back; /* on what the cache has, if the server gives no catalog */
    /* With the lock. On failure `answer` says why. */
    void (*on_end)(struct haul__reading *reading, bool ok);

    /* The outcome. */
    haul__edition *edition; /* the new one, for the owner to take; NULL if the Source's own still holds */
    bool is_absent, is_from_cache;
    haul_error answer; /* after success too: why a server's catalog was not used */

    haul__job job;
    haul__transfer *transfer;
    haul__edition *draft;
    haul_bytes arrived;

    bool is_unreachable, has_saved_copy;
} haul__reading;

void haul__reading_start(haul__reading *reading);
/* It still ends, but sooner. */
void haul__reading_cancel(haul__reading *reading);

#endif
