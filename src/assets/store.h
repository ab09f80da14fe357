/* Bytes to values: what this folder's files share. Functions need the lock unless they say otherwise.
 *
 * There is one graph. Its nodes are Assets, and aliases are nodes too. Each try at an Asset is a load, which ends in a
 * value, in an edge to another Asset, or in an error. Edges belong to loads, so a reload brings its own. */
#ifndef HAUL_ASSETS_STORE_H
#define HAUL_ASSETS_STORE_H

#include "assets/slots.h"
#include "sources/fetch.h"

#include <haul/loader.h>

/* Loaders are only ever added, so the list is read without the lock. */
typedef struct haul__loader {
    haul_loader loader;
    const struct haul__loader *older;
    uint32_t form; /* of `cooked_by` */
} haul__loader;

typedef struct haul__asset haul__asset;
typedef struct haul__load haul__load;
typedef struct haul__group haul__group;

typedef enum haul__edge_kind {
    HAUL__EDGE_DEPENDS, /* the value holds its handle */
    HAUL__EDGE_NEEDS,   /* the value is built from it; afterwards the edge is weak, and only hears of changes */
    HAUL__EDGE_PART_OF, /* a Fragment's document */
    HAUL__EDGE_ALIAS,
    HAUL__EDGE_REFUSED /* it would have closed a cycle; weak, so that the load that failed hears when that may be over
                        */
} haul__edge_kind;

/* What an edge's target means to the load. */
typedef enum haul__standing {
    HAUL__SETTLED,
    HAUL__AWAITED_INPUT,
    HAUL__AWAITED,
    HAUL__BROKEN,
    HAUL__UNBOUND,
    HAUL__STANDING_COUNT
} haul__standing;

typedef struct haul__edge {
    haul__link link; /* among the target's dependents */
    struct haul__edge *next;
    haul__load *from;
    haul__asset *to;
    haul__load *pinned; /* the value that is being built on, which must outlast a reload of `to` */
    uint8_t kind, standing;
    bool is_weak, is_holding;
} haul__edge;

typedef enum haul__wait_reason { HAUL__NOT_WAITING, HAUL__WAITS_FOR_INPUTS, HAUL__WAITS_TO_REPLACE } haul__wait_reason;

struct haul__load {
    haul__job job;
    haul_store *store;
    haul__asset *asset; /* NULL once it is cancelled or superseded */
    size_t pins;        /* its Asset's, and those of whoever shows it or builds on it */

    haul__edge *edges, *alias;
    uint32_t standings[HAUL__STANDING_COUNT];
    uint8_t waits;
    bool is_stuck; /* it would replace a value with an alias of something that has none */
    bool is_running, keeps_bytes;
    bool is_part;                /* `make_fragment` makes it */
    bool is_renamed;             /* the Source said that its name means another */
    bool rechecks, is_unchanged; /* bytes that are as before change nothing */
    bool reroutes;               /* nor does an answer from the same layer */
    uint32_t layer;              /* of the tree, that answered; or 0 */
    atomic_bool is_cancelled;
    bool is_cooked;
    uint32_t offered_form; /* by the External, whether or not `bytes` is that */

    haul__fetch *fetch; /* while it waits for bytes */
    haul__load *sharer; /* the next in the ring of loads that wait for the same fetch */
    haul__chooser *chooser;
    haul_bytes bytes;
    haul_bytes *kept; /* what the loader sees of `bytes` if it keeps them, at an address that outlasts the load */
    haul__hash hash;
    uint64_t size, cost;
    haul__bundle *bundle;

    const haul__loader *loader;
    const haul_type *type;
    const void *value;
    bool finishes, unloads;          /* its loader has yet to */
    struct haul__workshop *workshop; /* what a loader has asked for besides */
    haul_error *error;
};

typedef struct haul__cleanup {
    void (*run)(void *pointer);
    void *pointer;
    struct haul__cleanup *earlier;
} haul__cleanup;

/* A name inside a document. */
typedef struct haul__part {
    haul__named named;
    const haul_type *type; /* NULL for an alias */
    const void *value;
    size_t index;
    struct haul__part *target;  /* an alias's Fragment */
    struct haul__part *rival;   /* the same alias, of another Fragment */
    struct haul__part *aliases; /* a Fragment's first, or the next of the same Fragment */
} haul__part;

typedef struct haul__workshop {
    haul__arena arena;
    haul__cleanup *cleanups;
    void *state;
    const haul__part *part; /* the Fragment that is being made */
    haul__map parts;
    haul__buffer order;  /* of haul__part *: the Fragments as declared */
    haul__buffer listed; /* the same with their aliases, made when first asked for */
} haul__workshop;

typedef struct haul__membership {
    haul__group *group;
    struct haul__membership *next;
    size_t ways; /* by which the group reaches this Asset: itself, and each alias */
    bool is_direct;
} haul__membership;

/* What has happened to an Asset, and is yet to be passed on. */
typedef enum haul__news {
    HAUL__NEWS_TOUCHED = 1,
    HAUL__NEWS_SHOWN = 2, /* it has its first value, or its chain ends elsewhere */
    HAUL__NEWS_MODIFIED = 4,
    HAUL__NEWS_DEPENDENCY_MODIFIED = 8,
    HAUL__NEWS_RELOAD_FAILED = 16,
    HAUL__NEWS_RECHECK = 32, /* its bytes or its name's meaning may have changed */
    HAUL__NEWS_REBUILD = 64,
    HAUL__NEWS_RAISED = 128,
    HAUL__NEWS_RETRY = 256,
    HAUL__NEWS_REROUTE = 512, /* a new mount may hold its name */
    HAUL__NEWS_RELOADS = HAUL__NEWS_RECHECK | HAUL__NEWS_REBUILD | HAUL__NEWS_REROUTE
} haul__news;

typedef enum haul__shelf {
    HAUL__ON_NO_SHELF,
    HAUL__UNUSED,
    HAUL__CACHED,
    HAUL__CHORES,
    HAUL__RESTLESS,
    HAUL__SHELF_COUNT
} haul__shelf;

/* What a handle and a name lead to. It lasts as long as its Asset, and is all there is of one that rests. */
typedef struct haul__record {
    haul__map_node node;
    /* Only the owner's thread changes these two, so it reads them without the lock. */
    const haul_type *shown_type;
    const void *shown_value;
    union {
        haul__asset *asset;
        const haul__loader *loader; /* while it rests, as is the rest of this group */
    };
    union {
        haul__membership *groups;
        struct haul__record *next_released;
    };
    haul_bytes *kept;
    haul__arena arena;
    haul__cleanup *cleanups;
    haul__bundle *bundle;
    haul__hash hash;
    uint32_t holds, size, cost, layer, offered_form;

    uint32_t slot;
    uint16_t key_length;
    _Atomic uint8_t state;
    bool is_resting : 1, is_released : 1, never_bundles : 1, unloads : 1, is_cooked : 1;
    char key[];
} haul__record;

struct haul__asset {
    haul__record *record;
    const char *key;
    haul__link shelved;
    haul__asset *next_with_news;
    const haul_type *type; /* NULL if the content or the document decides */
    haul__slot *slot;      /* while it has references */
    uint32_t references;   /* the program's, and strong edges' */
    uint32_t holds;        /* the program's */
    uint32_t held_edges;   /* those that come from what the program reaches */
    int priority;
    haul_state state;
    uint32_t told_in, visited_in, place_in_family;
    uint16_t news, key_length;
    uint8_t shelf;
    bool is_document; /* the hidden Asset that an External's Fragments are parts of */
    bool is_program_alias;
    unsigned is_named : 1, is_instructed : 1;
    unsigned is_refused : 1; /* its Locator is bad, so `key` is as it was typed */
    unsigned is_derived : 1; /* it reads no bytes itself */
    unsigned is_stale : 1;   /* it must not be revived */
    unsigned is_doubted : 1; /* nobody holds it, and its bytes may no longer be those that others were built from */
    unsigned may_have_changed : 1; /* the doubt is of more than a new mount */
    unsigned never_bundles : 1, was_busy : 1, is_held : 1, is_modified : 1;
    unsigned expects : 1; /* it is among the store's expectations */

    haul__load *shown;  /* whose value haul_get gives: its own, or that at the end of its chain */
    haul__asset *final; /* that end, kept up only while there is a value; see haul__end_of */

    haul__load *result, *load, *failure;
    haul__list dependents;
    haul__bundle *held;
    haul__membership *groups;
    uint64_t size, arrived; /* as its groups count them */
    uint64_t idle_cost;
};

/* An on_done that has not run yet, or a use_bundle that may still be asked. */
typedef struct haul__callback {
    haul__job job;
    haul__link link;
    haul_store *store;
    haul__slot *slot;
    void (*on_done)(haul_store *store, haul_asset asset, haul_state state, void *user);
    void *user;
    haul__chooser *chooser;
    uint64_t made_in; /* the round of callbacks during which it was made, or 0 */
} haul__callback;

struct haul_store {
    haul__sources sources;
    haul__scheduler *scheduler;
    const haul_allocator *allocator;
    _Atomic(const haul__loader *) loaders;

    haul__pool records; /* Assets, loads, edges and callbacks */
    haul__pool lasting; /* what stays of Assets that rest, apart so that the first can empty */
    haul__slots slots, groups;
    haul__map assets;     /* of haul__record */
    haul__map instructed; /* the Assets with an instructor, by their External */
    haul__map expectations;
    haul__list shelves[HAUL__SHELF_COUNT];
    haul__asset *first_with_news, *last_with_news;
    haul__record *first_released, *last_released; /* while they rested */
    uint32_t retired; /* the first of the slots that are invalid, with nothing left to tell */
    uint64_t idle_bytes, idle_budget;
    uint32_t update, search;

    uint32_t first_eventful, last_eventful; /* slots with unread events */
    bool reads_events;

    /* A callback made by a callback waits for the next round, so that an update always ends. */
    haul__queue deferred;
    uint64_t round;
    int callback_depth, expecting_depth;
    haul__queue replacements; /* finished reloads, which only haul_update may deliver */
    bool is_closing, is_settling, sweeping_took_all;
    bool has_aliases; /* the program has made one at some time */
};

static inline haul_asset haul__handle_of(const haul__slot *slot) {
    return (haul_asset){slot->number, slot->generation};
}

static inline haul__record *haul__record_of(haul_store *store, haul_asset handle) {
    const haul__slot *slot = haul__slot_find(&store->slots, handle.slot, handle.generation);
    return slot ? slot->item : NULL;
}

/* resting.c */

/* The record's Asset, which no longer rests. NULL if memory ran out. */
haul__asset *haul__wake(haul_store *store, haul__record *record);
bool haul__may_rest(const haul__asset *asset);
/* Frees the nodes of some that may. Only where no caller holds a pointer to one without a reference of its own. */
void haul__rest_some(haul_store *store);
/* These two need no memory. The second takes `first_released`. */
void haul__resting_let_go(haul_store *store, haul__record *record);
void haul__resting_sweep_one(haul_store *store);

/* NULL for an invalid handle, and if memory ran out. */
static inline haul__asset *haul__asset_of(haul_store *store, haul_asset handle) {
    haul__record *record = haul__record_of(store, handle);
    return record ? haul__wake(store, record) : NULL;
}

/* NULL for an invalid handle, and for an Asset that rests. */
static inline haul__asset *haul__awake(const haul__record *record) {
    return record && !record->is_resting ? record->asset : NULL;
}

/* The "#" of a key that names a Fragment, or NULL. */
static inline const char *haul__fragment_of(const char *key) {
    const char *mark = strchr(key, '#');
    return mark && strncmp(key, HAUL__ID_PREFIX, sizeof HAUL__ID_PREFIX - 1) != 0 ? mark : NULL;
}

static inline haul__asset *haul__alias_target(const haul__asset *asset) {
    return asset->result && asset->result->alias ? asset->result->alias->to : NULL;
}

/* The end of its chain, or NULL if that is unbound. A chain that is still growing would cost its length at each link if
 * all its aliases were told, so one with no value is walked. */
static inline const haul__asset *haul__end_of(const haul__asset *asset) {
    while (!asset->shown && haul__alias_target(asset))
        asset = haul__alias_target(asset);
    return asset->shown ? asset->final : asset->is_program_alias ? NULL : asset;
}

/* The edge to the document that the load is a part of, or NULL. */
static inline const haul__edge *haul__document_edge(const haul__load *load) {
    const haul__edge *edge = load ? load->edges : NULL;
    while (edge && edge->kind != HAUL__EDGE_PART_OF)
        edge = edge->next;
    return edge;
}

/* asset.c: identity and references */

typedef struct haul__wish {
    const haul__address *address;
    const haul_error *refusal; /* if set, `address` holds only the text as typed */
    const haul_type *type;     /* as haul__type_for gives it */
    bool is_document, never_bundles;
    int priority;
    haul__chooser *chooser;
} haul__wish;

/* Finds or makes the Asset, with a reference; NULL if memory ran out. Only the second starts it loading. */
haul__asset *haul__asset_claim(haul_store *store, const haul__wish *wish);
haul__asset *haul__asset_acquire(haul_store *store, const haul__wish *wish);
/* One that no name finds, with a reference. */
haul__asset *haul__asset_create_nameless(haul_store *store);
/* Without the lock. Fills in the wish's address, refusal and type; both buffers are the caller's. */
void haul__wish_resolve(haul_store *store, const char *locator, const haul_type *type, haul__wish *wish,
                        haul__address *address, haul_error *refusal);
void haul__asset_release(haul_store *store, haul__asset *asset);
void haul__record_free(haul_store *store, haul__record *record);
void haul__asset_unname(haul_store *store, haul__asset *asset);
void haul__asset_shelve(haul_store *store, haul__asset *asset, haul__shelf shelf);
void haul__asset_raise(haul_store *store, haul__asset *asset, int priority);
/* The next Asset with the same key as `asset`, of any type; the first for a NULL `after`. */
haul__asset *haul__asset_sibling(haul_store *store, const haul__asset *asset, const haul__asset *after);
const haul__asset *haul__program_alias(const haul_store *store, const char *key, size_t length);
/* Caches, frees or strips one Asset that nobody holds. False if there is nothing to do. */
bool haul__assets_sweep_one(haul_store *store);

/* The program's own references. */
void haul__asset_hold(haul_store *store, haul__asset *asset);
void haul__record_let_go(haul_store *store, haul__record *record);

/* ghosts.c. A ghost is the result, with no value, of an Asset that something was built from and nobody holds. */
/* Gives the Asset one in place of its result and failure, if it needs one. */
void haul__ghost_replace(haul_store *store, haul__asset *asset);

/* expectations.c. An Asset that is loading holds what an index says that it will depend on. */
/* For a load whose fetch may have found its entry. */
void haul__expect_from_fetch(haul__load *load);
/* For an Asset that has begun to wait for its document or input. */
void haul__expect_from_input(haul_store *store, haul__asset *asset);
/* For one that `expects`, after news of it. */
void haul__expectation_review(haul_store *store, haul__asset *asset, unsigned news);
void haul__expectations_close(haul_store *store);

/* changes.c */
void haul__assets_changed(haul__sources *sources, const char *locator);
void haul__assets_recatalogued(haul__sources *sources, haul__source *source);
void haul__assets_remounted(haul__sources *sources, haul__source *layer);
bool haul__instructed_add(haul_store *store, haul__asset *asset);
void haul__instructed_remove(haul_store *store, haul__asset *asset);

/* graph.c: edges, and passing news along them */

haul__edge *haul__edge_between(const haul__load *load, const haul__asset *target, haul__edge_kind kind);
/* Takes over a reference to `to`, also on failure. A cycle is refused. */
haul__edge *haul__edge_add(haul__load *from, haul__asset *to, haul__edge_kind kind, haul_error *error);
haul__edge *haul__edge_add_weak(haul__load *from, haul__asset *to, haul__edge_kind kind);
void haul__edge_pin(haul__edge *edge);
void haul__edge_weaken(haul__edge *edge);
void haul__edges_drop(haul__load *load);
/* After the load's place in its Asset has changed. */
void haul__edges_recount(haul__load *load);
void haul__asset_show(haul__asset *asset, haul__load *load);
void haul__tell(haul_store *store, haul__asset *asset, unsigned news);
/* Passes all news on. Whoever changes the graph calls this before dropping the lock. */
void haul__settle(haul_store *store);

static inline bool haul__is_busy(const haul__asset *asset) {
    return asset->load && !asset->load->is_stuck;
}

static inline void haul__leave(haul_store *store) {
    haul__settle(store);
    haul__unlock(store->scheduler);
}

/* chains.c */
bool haul__check_for_cycle(haul_store *store, haul__asset *from, haul__asset *to, haul_error *error);
/* Why the Asset failed, through its dependencies. False if it has not. */
bool haul__explain_failure(const haul__asset *asset, haul_error *error);

/* load.c: from the start to the loader */
haul__load *haul__load_create(haul_store *store, haul__asset *asset);
/* False if memory ran out. `reasons` are among HAUL__NEWS_RELOADS, and say what may leave the Asset as it is. */
bool haul__load_start(haul_store *store, haul__asset *asset, const haul__wish *wish, unsigned reasons);
void haul__load_restart(haul_store *store, haul__asset *asset, unsigned reasons);
static inline unsigned haul__load_reasons(const haul__load *load) {
    return load->rechecks ? HAUL__NEWS_RECHECK : load->reroutes ? HAUL__NEWS_REROUTE : HAUL__NEWS_REBUILD;
}
void haul__load_cancel(haul__load *load);
/* Its inputs have ended. */
void haul__load_resume(haul__load *load);
/* An edge to what `locator` names, unless there is one. NULL with `error` set. */
haul__edge *haul__load_link(haul__load *load, haul__wish *wish, haul__edge_kind kind, haul_error *error);
/* These two end the load. */
void haul__load_redirect(haul__load *load, const char *locator, const haul_type *type, bool is_document);
void haul__load_fail(haul__load *load, const haul_error *error);
void haul__load_queue_decoding(haul__load *load);

/* parts.c. The first two need no lock. */
haul__part *haul__part_find(const haul__map *parts, const char *name);
bool haul__part_insert(const haul_allocator *allocator, haul__map *parts, haul__part *part);
/* Makes the load a Fragment of the document that `edge` leads to, an alias of one, or a failure. */
void haul__part_resolve(haul__load *load, const haul__edge *edge);

/* delivery.c: from the loader to the program */
void haul__load_finish(haul__load *load);
/* Makes it the Asset's result now. A NULL `load` leaves the Asset with none. */
void haul__commit(haul_store *store, haul__asset *asset, haul__load *load);
void haul__load_consider_replacing(haul__load *load);
/* The Asset has no more use for it. NULL is ignored. */
void haul__load_disown(haul__load *load);
void haul__load_unpin(haul__load *load);
void haul__load_drop_bytes(haul__load *load);
void haul__load_set_error(haul__load *load, const haul_error *error);
const haul_error *haul__load_error(const haul__load *load);

/* loaders.c, without the lock */
const haul_type *haul__type_for(haul_store *store, const haul_type *requested, const char *key);
/* `type` if, given for a Fragment, it names the loader of a document that would not be found without it. */
const haul_type *haul__document_type(haul_store *store, const haul_type *type, const char *key);
/* With no `bytes`, as far as the type and name tell. */
const haul__loader *haul__loader_for(haul_store *store, const haul_type *type, const char *key,
                                     const haul_bytes *bytes);
/* The cooked form that a load as this type takes, or 0. */
uint32_t haul__form_for(haul_store *store, const haul_type *type, const char *key);
const haul__loader *haul__loader_for_form(haul_store *store, const haul_type *type, const char *key, uint32_t form);

/* prefetch.c */
/* Holds the cooked form that the name's loader would take, or else is an alias of the bytes. */
extern const haul__loader haul__prefetcher;

/* loading.c. These run a loader, dropping the lock. The caller pins the load, which may be cancelled meanwhile. */
void haul__run_loader(haul__load *load);
void haul__run_finish(haul__load *load);
/* Unloads the value and frees what the loader asked for. */
void haul__run_unload(haul__load *load);
/* The same, for a workshop that stays the caller's. It may be NULL. */
void haul__unload(haul__load *load, haul__workshop *workshop);

/* notices.c */
haul__callback *haul__callback_create(haul_store *store, const haul_load_options *options);
void haul__callback_attach(haul__callback *callback, haul__slot *slot);
void haul__callback_free(haul__callback *callback);
/* Queues the slot's callbacks. */
void haul__callbacks_due(haul_store *store, haul__slot *slot);
void haul__event_post(haul_store *store, haul__slot *slot, haul_event_kind kind);
/* Makes the handle invalid, and tells those who listen. */
void haul__slot_retire(haul_store *store, haul__slot *slot, bool is_visible);

/* alias.c */
void haul__do_chore(haul_store *store, haul__asset *asset);

/* group.c */
void haul__asset_set_state(haul__asset *asset, haul_state state);
void haul__asset_set_progress(haul__asset *asset, uint64_t size, uint64_t arrived);
/* Its groups count what an alias leads to. Either may be NULL, for the Asset itself. */
void haul__groups_follow(haul_store *store, haul__asset *asset, haul__asset *before, haul__asset *after);
void haul__groups_close(haul_store *store);

/* update.c. Returns when `is_settled` holds and its callbacks have run, or after the time-out. */
void haul__wait(haul_store *store, bool (*is_settled)(haul_store *store, const void *subject), const void *subject,
                uint32_t timeout_ms);

#endif
