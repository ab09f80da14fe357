/* haul: load a game's assets by name, from loose files or bundles, on disk or over HTTP.
 *
 * Options and error pointers may be NULL, and a zeroed field means the default. Strings and options are copied unless
 * a comment says otherwise. The owner thread is the one that calls haul_update and haul_wait. */
#ifndef HAUL_H
#define HAUL_H

#include <haul/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HAUL_VERSION "0.2.0"
#define HAUL_SIZE_UNKNOWN UINT64_MAX

typedef struct haul_store haul_store;
typedef struct haul_type haul_type;
typedef struct haul_protocol haul_protocol;

/* Bytes */

/** A counted reference to bytes that never change, aligned to 16. It may outlive its store. */
typedef struct haul_bytes {
    const uint8_t *data;
    size_t size;
    void *owner;
} haul_bytes;

/** Returns another reference to the same bytes. Lifetime: owned, released with haul_bytes_release. Thread: any. */
HAUL_API haul_bytes haul_bytes_retain(const haul_bytes *bytes);

/** Drops a reference and zeroes `bytes`. Zeroed bytes are ignored. Thread: any. */
HAUL_API void haul_bytes_release(haul_bytes *bytes);

/** The type whose value is a haul_bytes. */
HAUL_API extern const haul_type haul_type_bytes;

/* Choosing among bundles */

typedef struct haul_bundle_info {
    const char *name;
    uint64_t size; /* or HAUL_SIZE_UNKNOWN */
} haul_bundle_info;

/** Picks among the bundles that hold `name`, when none of them is loaded or loading. Returns an index into
 *  `candidates`, or HAUL_BUNDLE_DECLINE to get the smallest. Arguments are borrowed for the call.
 *  Thread: in haul_update or haul_wait for a load; the calling thread for a blocking call. */
typedef int (*haul_bundle_chooser)(void *user, const char *name, const haul_bundle_info *candidates, size_t count);
#define HAUL_BUNDLE_DECLINE (-1)

/** As `use_bundle`: read the loose External. Only its address is used. */
HAUL_API int haul_bundle_never(void *user, const char *name, const haul_bundle_info *candidates, size_t count);
#ifdef HAUL_DLL /* a static initialiser would get another address, so this is no constant */
#define HAUL_BUNDLE_NEVER ((void)0, haul_bundle_never)
#else
#define HAUL_BUNDLE_NEVER haul_bundle_never
#endif

/* The store */

/** Both hooks or neither. They are called from any thread, and until the last haul_bytes is released and the last
 *  task has run. `align` is a power of two. `alloc` may return NULL. */
typedef struct haul_allocator {
    void *(*alloc)(void *user, size_t size, size_t align);
    void (*free)(void *user, void *block, size_t size);
    void *user;
} haul_allocator;

/** The host's job system. `submit` is called from any thread, and must see that `run(task)` is called exactly once,
 *  on any thread, even after haul_close. A task returns after about a millisecond, or one file if that takes longer. */
typedef struct haul_jobs {
    void (*submit)(void *user, void (*run)(void *task), void *task);
    void *user;
} haul_jobs;

#define HAUL_NO_THREADS (-1)
#define HAUL_NO_RETRIES (-1)

typedef struct haul_http_options {
    const char *const *headers; /* "Name: value" lines, ending with NULL; only for hosts that the program named */
    const char *ca_file;        /* PEM certificates to trust in place of the system's */
    uint32_t timeout_ms;        /* the longest silence, and the longest wait to connect; 15,000 */
    int max_connections;        /* 6; requests that outrank all of those may open two more */
} haul_http_options;

/** Bytes to be found at mem://name. `data` is borrowed, unchanged, until the store is closed and every haul_bytes
 *  read from it is released. If it is not aligned to 16 it is copied. */
typedef struct haul_memory {
    const char *name;
    const void *data;
    size_t size;
} haul_memory;

typedef struct haul_options {
    /* Most workers, or most tasks at once with `jobs`. Default: one less than the cores, from 2 to 8.
     * HAUL_NO_THREADS does all work inside haul_update, haul_wait and the blocking calls. */
    int threads;
    bool watch;     /* reload what changes on disk, or at a `haul serve`; haul_update looks for changes */
    haul_jobs jobs; /* if set, haul starts no thread */

    const char *const *allow; /* further Locator prefixes or OS paths to read and write, ending with NULL */
    bool immutable;           /* the Source is an archive that will not change while open, so it may be mapped */

    haul_bundle_chooser use_bundle; /* for blocking calls, and for loads that give none */
    /* Told of each fallback from a bundle, and of a catalog that no longer parses. `message` is borrowed for the call.
     * Thread: in haul_update, haul_wait, haul_close or a blocking call. */
    void (*on_warning)(void *user, const char *message);
    void *user; /* for use_bundle and on_warning */

    int max_open_files;      /* 32; each thread inside a blocking call may add one */
    uint64_t max_size;       /* the largest External to hold in memory; 2 GiB */
    uint64_t bundle_memory;  /* the budget for keeping downloaded bundles; 256 MiB */
    uint64_t asset_memory;   /* the budget for keeping Assets that nobody holds, in case they are wanted again; 0 */
    int retries;             /* further tries after a passing fault; 3 */
    uint32_t retry_delay_ms; /* the wait before the first retry, doubled for each later one; 200 */
    haul_http_options http;

    haul_allocator allocator;
    const char *const *preferences; /* see haul_prefer */
    const haul_protocol *protocols; /* see protocol.h; one may replace a built-in scheme */
    size_t protocol_count;
    const haul_memory *memory; /* for a Source in mem://; later, use haul_add_memory */
    size_t memory_count;

    const char *cache_dir; /* an OS path where downloads are kept, for later runs and for offline use; none */
    uint64_t cache_size;   /* its limit, which spares what is in use or synced; 4 GiB */
} haul_options;

/** Opens a folder, URL or archive, given as an OS path or an absolute Locator. It does not wait for the network:
 *  loads queue until the Source answers, or fail with its error.
 *  Lifetime: owned, released with haul_close; NULL on failure. Thread: any. */
HAUL_API haul_store *haul_open(const char *source, const haul_options *options, haul_error *error);

/** Cancels what is in flight, calls each remaining on_done, and frees every value. NULL is ignored.
 *  Thread: owner, outside callbacks, after the program's other threads have left the store. */
HAUL_API void haul_close(haul_store *store);

/** Makes finished loads visible, runs callbacks and frees what was released. Call it once a frame. It does at least
 *  one item, and stops after the first that ends past `budget_us`; 0 is no limit. Thread: owner. */
HAUL_API void haul_update(haul_store *store, uint32_t budget_us);

typedef struct haul_bind_options {
    bool writable; /* a folder for haul_write and haul_remove, made when first written to; it has no catalog */
    bool immutable;
} haul_bind_options;

/** Makes `scheme`://name mean `name` in another Source, as in haul_bind(store, "save", folder, ...). Thread: any. */
HAUL_API bool haul_bind(haul_store *store, const char *scheme, const char *source, const haul_bind_options *options,
                        haul_error *error);

typedef struct haul_mount_options {
    const char *prefix; /* the folder of the tree where its files appear; default: the root */
    bool immutable;
} haul_mount_options;

/** Lays a folder, URL or archive over the Local and the earlier mounts, so that its files win. Live Assets that it now
 *  serves are loaded again. It does not wait for the network. Thread: any. */
HAUL_API bool haul_mount(haul_store *store, const char *source, const haul_mount_options *options, haul_error *error);

/** Takes away the latest mount of `source`. Live Assets that it served are loaded again; one that is now missing gets a
 *  failed event and keeps its value. Thread: any. */
HAUL_API bool haul_unmount(haul_store *store, const char *source, haul_error *error);

typedef struct haul_bundle_options {
    const char *name;          /* default: its Locator */
    uint64_t size;             /* for choosing the smallest; 0 is unknown */
    const char *const *assets; /* names or patterns, ending with NULL. Without them it is searched for every name */
    bool immutable;
} haul_bundle_options;

/** Adds an archive as a bundle of the Local. Nothing is read until a member is asked for. Thread: any. */
HAUL_API bool haul_add_bundle(haul_store *store, const char *locator, const haul_bundle_options *options,
                              haul_error *error);

/** Supplies bytes as mem://name without copying them. haul_write copies. Thread: any. */
HAUL_API bool haul_add_memory(haul_store *store, const haul_memory *memory, haul_error *error);

/* Assets */

/** Zero is null. A handle means something only to its own store, and only while a reference is held. */
typedef struct haul_asset {
    uint32_t slot, generation;
} haul_asset;

typedef enum haul_state { HAUL_INVALID, HAUL_UNBOUND, HAUL_LOADING, HAUL_READY, HAUL_FAILED } haul_state;

typedef struct haul_load_options {
    const haul_type *type;          /* default: by extension, then by content, otherwise bytes */
    int priority;                   /* higher goes first; equals go in order */
    haul_bundle_chooser use_bundle; /* NULL, HAUL_BUNDLE_NEVER or a callback; the load that starts the read decides */
    /* Called exactly once unless withdrawn, and never inside haul_load: with HAUL_READY, HAUL_FAILED, or HAUL_INVALID
     * if the last reference went first. It may load and release. Thread: in haul_update, haul_wait or haul_close. */
    void (*on_done)(haul_store *store, haul_asset asset, haul_state state, void *user);
    void *user; /* for use_bundle and on_done */
} haul_load_options;

/** Starts loading, or joins the load or value that exists; a failed Asset is tried again. Returns at once. A bad
 *  Locator gives a handle that fails; only exhausted memory gives null. A name that is not there means the one that
 *  differs only in letter case or Unicode form, where names can be listed; several fail with HAUL_ERROR_AMBIGUOUS.
 *  Lifetime: a reference of its own, released with haul_release. Thread: any. */
HAUL_API haul_asset haul_load(haul_store *store, const char *locator, const haul_load_options *options);

/** As haul_load, but runs no decoder: its value is the bytes. While it is held, loading the same Locator as any type
 *  reads nothing again. Of a file that was cooked for its loader it holds the cooked form alone, and has no bytes to
 *  give. Thread: any. */
HAUL_API haul_asset haul_prefetch(haul_store *store, const char *locator, const haul_load_options *options);

/** Adds a reference. Thread: any. */
HAUL_API void haul_retain(haul_store *store, haul_asset asset);

/** Drops a reference. The last one makes the handle invalid and cancels the load; the value goes in the next
 *  haul_update, unless it is loaded again first or fits in haul_options.asset_memory. Thread: any. */
HAUL_API void haul_release(haul_store *store, haul_asset asset);

/** Moves a load forward. A lower priority than it has is ignored. Thread: any. */
HAUL_API void haul_raise_priority(haul_store *store, haul_asset asset, int priority);

/** Forgets the on_done and use_bundle that were passed with `user`, so that it can be freed. It works before or
 *  after haul_release. Thread: owner. */
HAUL_API void haul_withdraw(haul_store *store, haul_asset asset, void *user);

/** Waits until the Asset and its dependencies are no longer loading, or for `timeout_ms`; 0 is no limit. It runs
 * callbacks, but frees and replaces no value. Thread: owner. */
HAUL_API haul_state haul_wait(haul_store *store, haul_asset asset, uint32_t timeout_ms);

/** Thread: owner. */
HAUL_API haul_state haul_state_of(haul_store *store, haul_asset asset);

/** Returns why the last load or reload failed, with the chain of dependencies that leads there, or NULL. Lifetime:
 * borrowed until the next haul_update. Thread: owner. */
HAUL_API const haul_error *haul_error_of(haul_store *store, haul_asset asset);

/** Returns the one spelling that all of the Asset's spellings share, or NULL for an invalid handle.
 *  Lifetime: borrowed while the Asset is held. Thread: owner. */
HAUL_API const char *haul_locator_of(haul_store *store, haul_asset asset);

/** Returns the value, or NULL if there is none of that type. The value may be there before its dependencies are, and
 * stays if one of them fails. It takes no lock, and costs the same through any chain of aliases.
 *  Lifetime: borrowed until the next haul_update. Thread: owner. */
HAUL_API const void *haul_get(haul_store *store, haul_asset asset, const haul_type *type);

typedef struct haul_origin {
    const haul_type *type; /* NULL without a value */
    const char *type_name;
    const char *bundle; /* NULL for a loose External. Borrowed until haul_close */
    uint64_t size;      /* of the bytes that were loaded */
    bool is_cooked;     /* those were not the file's own, but what haul pack made of them */
} haul_origin;

/** Says what the value is and where it came from; all zero without one. Thread: owner. */
HAUL_API haul_origin haul_origin_of(haul_store *store, haul_asset asset);

/** Returns the value for changing in place, and announces the change in the next haul_update. The bytes of a haul_bytes
 *  must stay as they are. Thread: owner. */
HAUL_API void *haul_modify(haul_store *store, haul_asset asset, const haul_type *type);

typedef struct haul_value {
    const haul_type *type;
    const void *value;
    void (*unload)(void *user, const void *value); /* optional. Thread: in haul_update or haul_close */
    void *user;
} haul_value;

/** Makes a ready Asset of a value of the program's own. It has no name until an alias gives it one.
 *  Lifetime: a reference, released with haul_release; if it is null the value is still the caller's. Thread: owner. */
HAUL_API haul_asset haul_add(haul_store *store, const haul_value *value);

/** These write up to `capacity` handles, in no order, and return how many there are. One gives the live Assets, with
 *  those that are only dependencies, and the other the live aliases. They add no reference. Thread: owner. */
HAUL_API size_t haul_list_assets(haul_store *store, haul_asset *assets, size_t capacity);
HAUL_API size_t haul_list_aliases(haul_store *store, haul_asset *aliases, size_t capacity);

typedef struct haul_fragment {
    const char *name; /* as plain text; haul_locator_escape spells it for a Locator */
    const haul_type *type;
    const char *type_name;
    const char *alias_of; /* NULL, or the Fragment that this name stands for. Aliases follow their Fragment */
} haul_fragment;

/** Describes one of the names inside the External that `asset` is, or is a Fragment of, even one that is
 * missing. False past the last one.
 *  Lifetime: borrowed until the next haul_update. Thread: owner. */
HAUL_API bool haul_fragment_at(haul_store *store, haul_asset asset, size_t index, haul_fragment *fragment);

/* Aliases */

/** Makes `name` an alias of the program's, which hides any External of that name. It is unbound until it is set, and
 *  has the handle that haul_load gives for the name. Null if `name` is no Locator or memory ran out.
 *  Lifetime: a reference, released with haul_release; the last one takes the name with it. Thread: owner. */
HAUL_API haul_asset haul_alias(haul_store *store, const char *name);

/** Points an alias at an Asset or another alias, which it keeps alive. If the alias has a value, its holders keep that
 *  until the new one is ready, and then get one modified event. A cycle is refused. Thread: owner. */
HAUL_API bool haul_alias_set(haul_store *store, haul_asset alias, haul_asset target, haul_error *error);

/** Frees the name now, whoever holds it. The next haul_update makes their handle unbound, with a removed event; they
 *  still release it. The target stays if anything else holds it. Thread: owner. */
HAUL_API void haul_alias_remove(haul_store *store, haul_asset alias);

/** Returns the Asset at the end of the chain: `asset` itself if it is no alias, and null if the chain is unbound.
 *  It adds no reference. Thread: owner. */
HAUL_API haul_asset haul_target(haul_store *store, haul_asset asset);

/** Sets the order in which the catalog's variants are chosen, such as {"fr", "2x", NULL}. Live Assets follow.
 *  Thread: any. */
HAUL_API bool haul_prefer(haul_store *store, const char *const *preferences, haul_error *error);

/* Events */

typedef enum haul_event_kind {
    HAUL_EVENT_READY,
    HAUL_EVENT_FAILED,
    HAUL_EVENT_MODIFIED,
    HAUL_EVENT_DEPENDENCY_MODIFIED,
    HAUL_EVENT_REMOVED
} haul_event_kind;

typedef struct haul_event {
    haul_event_kind kind;
    haul_asset asset;
} haul_event;

/** Takes the oldest unread event. Unread events of one kind merge per handle, and none is dropped. Removals are
 *  queued once the program has called this. Thread: owner. */
HAUL_API bool haul_next_event(haul_store *store, haul_event *event);

/* Groups */

typedef struct haul_group {
    uint32_t slot, generation;
} haul_group;

typedef struct haul_progress {
    haul_state state;         /* loading until every item has ended; then failed if any did, else ready */
    size_t items, items_done; /* done counts the failed ones too */
    size_t items_failed;
    uint64_t bytes, bytes_done; /* `bytes` grows as sizes become known */
    float fraction;             /* for a loading bar: never goes back, and is 1 exactly when all have ended */
} haul_progress;

/** Loads each Locator with `options`, and holds each Asset once. `count` may be 0.
 *  Lifetime: owned, released with haul_group_release; null if memory ran out. Thread: owner. */
HAUL_API haul_group haul_group_load(haul_store *store, const char *const *locators, size_t count,
                                    const haul_load_options *options);

/** The same for the files of one of the catalog's tags, and for every file below a folder. They return at once, and
 *  the items arrive as their names become known. Thread: owner. */
HAUL_API haul_group haul_group_load_tag(haul_store *store, const char *tag, const haul_load_options *options);
HAUL_API haul_group haul_group_load_folder(haul_store *store, const char *folder, const haul_load_options *options);

/** Returns why the names of a tag or folder could not be found, or NULL. Items have errors of their own.
 *  Lifetime: borrowed while the group lives. Thread: owner. */
HAUL_API const haul_error *haul_group_error(haul_store *store, haul_group group);

/** Makes the group hold `asset` too, with a reference of its own. Progress starts afresh if it had ended.
 *  False if a handle is invalid or memory ran out. Thread: owner. */
HAUL_API bool haul_group_add(haul_store *store, haul_group group, haul_asset asset);

/** Returns the handle at `index`, in order of arrival, or null past the last. Progress counts several names of one
 *  Asset as one item, so there may be more handles than items. It adds no reference. Thread: owner. */
HAUL_API haul_asset haul_group_item(haul_store *store, haul_group group, size_t index);

/** Costs the same for any number of items. Thread: owner. */
HAUL_API haul_progress haul_group_progress(haul_store *store, haul_group group);

/** As haul_wait, for every item. Thread: owner. */
HAUL_API haul_state haul_group_wait(haul_store *store, haul_group group, uint32_t timeout_ms);

/** Thread: owner. */
HAUL_API void haul_group_release(haul_store *store, haul_group group);

/* Externals. These block, work on any thread, inside loaders too, and never need haul_update. */

/** Lifetime: `bytes` is owned, released with haul_bytes_release; zeroed on failure. */
HAUL_API bool haul_read(haul_store *store, const char *locator, haul_bytes *bytes, haul_error *error);

/** Creates or replaces an External: a file atomically, with its folders, and over HTTP by PUT. The Locator must be in
 *  mem://, in a scheme bound as writable, or absolute and allowed. A live Asset of that name is loaded again. */
HAUL_API bool haul_write(haul_store *store, const char *locator, const void *data, size_t size, haul_error *error);

/** Removes one External, where haul_write could write it. */
HAUL_API bool haul_remove(haul_store *store, const char *locator, haul_error *error);

typedef struct haul_info {
    uint64_t size; /* or HAUL_SIZE_UNKNOWN */
    bool is_folder;
} haul_info;

HAUL_API bool haul_stat(haul_store *store, const char *locator, haul_info *info, haul_error *error);

typedef struct haul_listing {
    const char *const *locators; /* sorted by byte; each one loads */
    size_t count;
    haul_bytes storage;
} haul_listing;

/** Lists every file below a folder; "" is the Local. A file lists as itself. Bundles and the catalog are hidden.
 *  Lifetime: `listing` is owned, released with haul_listing_release; zeroed on failure. */
HAUL_API bool haul_list(haul_store *store, const char *locator, haul_listing *listing, haul_error *error);

/** Thread: any. */
HAUL_API void haul_listing_release(haul_listing *listing);

/* Streams, for what is too long to hold, such as music and video. They block as the calls above do.
 * Thread: any, but one at a time for each stream. */

typedef struct haul_stream haul_stream;

/** Opens whatever haul_read would read, of any size. It never mixes two versions of a file.
 *  Lifetime: owned, released with haul_stream_close or by haul_close; NULL on failure. */
HAUL_API haul_stream *haul_stream_open(haul_store *store, const char *locator, haul_error *error);

/** Reads `*size` bytes, or fewer at the end, and sets `*size` to how many it gave, also on failure. A read that failed
 *  can be tried again. */
HAUL_API bool haul_stream_read(haul_stream *stream, void *out, size_t *size, haul_error *error);

/** Costs nothing until the next read. Past the end there is nothing to read. */
HAUL_API void haul_stream_seek(haul_stream *stream, uint64_t position);
HAUL_API uint64_t haul_stream_tell(const haul_stream *stream);

/** HAUL_SIZE_UNKNOWN for a pipe, or a server that gives no length, until a read has met the end. */
HAUL_API uint64_t haul_stream_size(const haul_stream *stream);

/** NULL is ignored. */
HAUL_API void haul_stream_close(haul_stream *stream);

/* Updates */

typedef struct haul_sync haul_sync;

typedef struct haul_sync_options {
    const char *tag;    /* default: the whole release. What was synced before is always included */
    const char *source; /* a mount, as haul_mount named it; default: the Local */
    bool ask_first;     /* stop at HAUL_SYNC_OFFERED until haul_sync_confirm */
    bool originals;     /* of cooked files, for a program that reads their bytes. Later syncs include them too */
} haul_sync_options;

typedef enum haul_sync_state {
    HAUL_SYNC_CHECKING,
    HAUL_SYNC_OFFERED,
    HAUL_SYNC_DOWNLOADING,
    HAUL_SYNC_DONE,
    HAUL_SYNC_FAILED
} haul_sync_state;

typedef struct haul_sync_status {
    haul_sync_state state;
    bool is_new_release;        /* it is not the one that the store serves. Known after checking, as `bytes` is */
    uint64_t bytes, bytes_done; /* to download. `bytes` grows only if the cache turns out to be damaged */
    const haul_error *error;    /* NULL unless it failed. Borrowed until the sync is released */
} haul_sync_status;

/** Asks for a packed release's catalog again, downloads what the cache lacks of it, and then switches the cache and the
 *  store to it at once. Live Assets whose content changed are loaded again. With no cache it only switches. It returns
 *  at once, and loads go first.
 *  Lifetime: owned, released with haul_sync_release or by haul_close; NULL on failure. Thread: any. */
HAUL_API haul_sync *haul_sync_start(haul_store *store, const haul_sync_options *options, haul_error *error);

/** Thread: any. */
HAUL_API haul_sync_status haul_sync_status_of(haul_sync *sync);
HAUL_API void haul_sync_confirm(haul_sync *sync);

/** As haul_wait, until it is offered, done or failed. Thread: owner. */
HAUL_API haul_sync_status haul_sync_wait(haul_sync *sync, uint32_t timeout_ms);

/** Cancels it unless it has ended. What has arrived stays in the cache for the next. NULL is ignored. Thread: any. */
HAUL_API void haul_sync_release(haul_sync *sync);

/** Whether the cache has stood in for a server that could not be reached, or gave no catalog. A sync that succeeds
 *  resets it. Thread: any. */
HAUL_API bool haul_is_offline(haul_store *store);

#ifdef __cplusplus
}
#endif
#endif
