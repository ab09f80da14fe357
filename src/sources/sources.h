/* Name to bytes: everything that a store keeps for this layer. Functions in this folder need the lock, unless they
 * say otherwise. */
#ifndef HAUL_SOURCES_SOURCES_H
#define HAUL_SOURCES_SOURCES_H

#include "archive/extract.h"
#include "base/map.h"
#include "base/pool.h"
#include "protocols/transfer.h"
#include "sources/holders.h"

typedef struct haul__source haul__source;
typedef struct haul__bundle haul__bundle;

/* A shared frame that was decoded lately. */
typedef struct haul__cached_frame {
    uint64_t contents, offset;
    uint64_t next; /* the tar block where the entry after the one last read would start */
    haul_bytes bytes;
} haul__cached_frame;

#define HAUL__CACHED_FRAMES 512

typedef struct haul__mounts {
    haul__buffer stack; /* of haul__source *, lowest first */
    uint32_t made;
    size_t listed;   /* how many have their names in `names` */
    size_t arriving; /* mounts that may count as that, and are not on the stack yet */
    haul__holders names;
    struct haul__os_watch *watch; /* keeps folders' names current */
    bool has_news;
} haul__mounts;

typedef struct haul__sources {
    haul__ports ports;
    haul__scheduler *scheduler;
    const haul_allocator *allocator;
    haul__arena arena;  /* what lives until the store closes */
    haul__pool fetches; /* apart from the Assets' records, so that it empties when loading ends */
    void *mem;          /* the built-in mem Protocol's */

    /* These are read without the lock: they are set once, or only added to. */
    haul__source *local;
    _Atomic(haul__source *) named; /* one for each Protocol, bound scheme and mount, newest first */
    haul__map allowed;             /* of haul__named */

    haul__mounts mounts;
    haul__bundle *bundles;
    haul__list streams, syncs;
    uint64_t next_contents, choices;
    haul__list idle_files, blocks; /* both oldest first */
    size_t idle_file_count, idle_file_limit;
    uint64_t block_bytes, lendable_bytes, block_budget;
    haul__buffer results; /* of haul_bytes: blocks that decoded entries are cut from */
    size_t results_used;  /* of the last */
    haul__buffer decoders;
    haul__cached_frame frames[HAUL__CACHED_FRAMES];
    haul__cached_frame window; /* of a file that is read in order; `next` is where the last entry ended */

    haul__buffer warnings;
    void (*on_warning)(void *user, const char *message);
    haul_bundle_chooser use_bundle;
    void *user;

    haul__buffer preferences; /* each with its NUL, and then an empty one */
    struct haul__watcher *watcher;

    /* What `locator` gives may be different now; if it ends in "/", all below it; with NULL, anything. */
    void (*on_changed)(struct haul__sources *sources, const char *locator);
    /* So may whatever comes from the Source's catalog or bundles. */
    void (*on_recatalogued)(struct haul__sources *sources, haul__source *source);
    /* A mount has come, or has gone if it is void. */
    void (*on_remounted)(struct haul__sources *sources, haul__source *layer);
} haul__sources;

/* `options` has its defaults. Close after a failure too. */
bool haul__sources_open(haul__sources *sources, haul__scheduler *scheduler, const char *local,
                        const haul_options *options, haul_error *error);
/* Ends the streams and syncs that the program has left open. */
void haul__sources_abandon(haul__sources *sources);
/* After the ports are drained and every job has run. */
void haul__sources_close(haul__sources *sources);

bool haul__sources_bind(haul__sources *sources, const char *scheme, const char *location,
                        const haul_bind_options *options, haul_error *error);
bool haul__sources_add_memory(haul__sources *sources, const haul_memory *memory, haul_error *error);

bool haul__sources_prefer(haul__sources *sources, const char *const *preferences, haul_error *error);

void haul__warn(haul__sources *sources, const char *message);
/* Drops the lock around the hook. */
void haul__warnings_flush(haul__sources *sources);

#endif
