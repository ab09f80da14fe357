/* Bytes to values: what this folder's files share. Functions need the lock unless they say otherwise. */
#ifndef HAUL_ASSETS_STORE_H
#define HAUL_ASSETS_STORE_H

#include "assets/slots.h"
#include "sources/fetch.h"

#include <haul/loader.h>

/* Loaders are only ever added, so the list is read without the lock. */
typedef struct haul__loader {
    haul_loader loader;
    const struct haul__loader *older;
} haul__loader;

typedef struct haul__asset haul__asset;

/* One try at an Asset. Once it has ended it is that try's result. */
typedef struct haul__load {
    haul__job job;
    haul_store *store;
    haul__asset *asset;        /* NULL once nobody wants it */
    haul__fetch *fetch;        /* while it waits for bytes */
    struct haul__load *sharer; /* the next in the ring of loads that wait for the same fetch */
    bool is_decoding, keeps_bytes;
    atomic_bool is_cancelled;

    haul_bytes bytes;
    uint64_t size;
    haul__bundle *bundle;
    const haul__loader *loader;
    const void *value;
    haul__arena arena;
    haul_error *error;
} haul__load;

typedef struct haul__group haul__group;

typedef struct haul__membership {
    haul__group *group;
    struct haul__membership *next;
} haul__membership;

struct haul__asset {
    haul__map_node node;
    haul__link unused; /* while it has no slot */
    haul__link instructed;
    const haul_type *type; /* NULL if the content decides */
    haul__slot *slot;
    size_t references;
    int priority;
    bool is_instructed; /* its key has an instructor or a fragment */
    bool is_refused;    /* its Locator is bad, so `key` is as it was typed */
    bool is_stale;      /* its External changed after its load began */
    _Atomic haul_state state;

    /* Only the owner's thread changes these two, so it reads them without the lock. */
    haul__load *result, *failure;
    haul__load *load;
    haul__bundle *held;

    haul__membership *groups;
    uint64_t size, arrived; /* as its groups count them */
    size_t key_length;
    char key[];
};

/* An on_done that has not run yet. */
typedef struct haul__callback {
    haul__job job;
    haul__link link;
    haul_store *store;
    haul__slot *slot;
    void (*on_done)(haul_store *store, haul_asset asset, haul_state state, void *user);
    void *user;
    uint64_t made_in; /* the round of callbacks during which it was made, or 0 */
} haul__callback;

struct haul_store {
    haul__sources sources;
    haul__scheduler *scheduler;
    const haul_allocator *allocator;
    _Atomic(const haul__loader *) loaders;

    haul__pool records; /* Assets, loads, callbacks and memberships */
    haul__slots slots, groups;
    haul__map assets;
    haul__list unused, instructed;
    haul__slot *retired; /* invalid, with nothing left to tell */

    haul__list eventful; /* slots with unread events */
    bool reads_events;

    /* A callback made by a callback waits for the next round, so that an update always ends. */
    haul__queue deferred;
    uint64_t round;
    int callback_depth;
    haul__queue replacements; /* finished reloads, which only haul_update may deliver */
    bool is_closing;
};

static inline haul_asset haul__handle_of(const haul__slot *slot) {
    return (haul_asset){slot->number, slot->generation};
}

static inline haul__asset *haul__asset_of(haul_store *store, haul_asset handle) {
    const haul__slot *slot = haul__slot_find(&store->slots, handle.slot, handle.generation);
    return slot ? slot->item : NULL;
}

/* asset.c */
void haul__asset_release(haul_store *store, haul__asset *asset);
/* Frees an unused Asset and its value, dropping the lock. */
void haul__asset_destroy(haul_store *store, haul__asset *asset);
/* Loads again whatever is live from the External `locator`. */
void haul__assets_changed(haul__sources *sources, const char *locator);
/* The next Asset with the same key as `asset`, of any type; the first for a NULL `after`. */
haul__asset *haul__asset_sibling(const haul_store *store, const haul__asset *asset, const haul__asset *after);
void haul__asset_reload(haul_store *store, haul__asset *asset);

/* load.c. With no `address`, the load fails with `refusal`. False if memory ran out. */
bool haul__load_start(haul_store *store, haul__asset *asset, const haul__address *address, const haul_error *refusal,
                      const haul_load_options *options);
void haul__load_cancel(haul__load *load);
/* Gives its fetch the store's use_bundle in place of a callback. */
void haul__load_forget_chooser(const haul__load *load);
void haul__load_raise(haul__load *load, int priority);
/* Unloads the value, dropping the lock. */
void haul__load_destroy(haul__load *load);
const haul_error *haul__load_error(const haul__load *load);

/* loaders.c, without the lock */
const haul_type *haul__type_for(haul_store *store, const haul_type *requested, const char *key);
/* Sets the load's value or error. */
void haul__decode(haul__load *load, const haul_type *type, char *key);
void haul__load_fail(haul__load *load, const haul_error *error);

/* notices.c */
haul__callback *haul__callback_create(haul_store *store, const haul_load_options *options);
void haul__callback_attach(haul__callback *callback, haul__slot *slot);
/* Queues the slot's callbacks. */
void haul__callbacks_due(haul_store *store, haul__slot *slot);
void haul__event_post(haul_store *store, haul__slot *slot, haul_event_kind kind);
/* Makes the handle invalid, and tells those who listen. */
void haul__slot_retire(haul_store *store, haul__slot *slot);

/* group.c */
void haul__asset_set_state(haul__asset *asset, haul_state state);
void haul__asset_set_progress(haul__asset *asset, uint64_t size, uint64_t arrived);
void haul__groups_close(haul_store *store);

/* update.c. Returns when `is_settled` holds and its callbacks have run, or after the time-out. */
void haul__wait(haul_store *store, bool (*is_settled)(haul_store *store, const void *subject), const void *subject,
                uint32_t timeout_ms);

#endif
