/* Assets: their identity, their references and their end. */
#include "assets/store.h"

#include "base/error.h"
#include "sources/redirect.h"

#include <stdio.h>

static haul__record *with_key(haul__map_node *node, const char *key, size_t length) {
    while (node &&
           (((haul__record *)node)->key_length != length || memcmp(((haul__record *)node)->key, key, length) != 0))
        node = haul__map_find_next(node);
    return (haul__record *)node;
}

static haul__record *next_with_key(const haul__record *record) {
    return with_key(haul__map_find_next(&record->node), record->key, record->key_length);
}

haul__asset *haul__asset_sibling(haul_store *store, const haul__asset *asset, const haul__asset *after) {
    haul__record *record =
        after ? next_with_key(after->record)
              : with_key(haul__map_find(&store->assets, asset->record->node.hash), asset->key, asset->key_length);
    while (record && !haul__wake(store, record))
        record = next_with_key(record);
    return haul__awake(record);
}

const haul__asset *haul__program_alias(const haul_store *store, const char *key, size_t length) {
    const haul__record *record = with_key(haul__map_find(&store->assets, haul__hash_name(key, length)), key, length);
    while (record && (record->is_resting || !record->asset->is_program_alias || !record->asset->slot))
        record = next_with_key(record);
    return haul__awake(record);
}

void haul__asset_shelve(haul_store *store, haul__asset *asset, haul__shelf shelf) {
    if (asset->shelf)
        haul__list_remove(&store->shelves[asset->shelf], &asset->shelved);
    asset->shelf = (uint8_t)shelf;
    if (shelf)
        haul__list_append(&store->shelves[shelf], &asset->shelved);
}

/* A new Asset starts out unused. */
static haul__asset *create(haul_store *store, const char *key, size_t length) {
    haul__record *record = haul__pool_take(&store->lasting, sizeof *record + length + 1);
    haul__asset *asset = record ? haul__pool_take(&store->records, sizeof *asset) : NULL;
    if (!asset) {
        haul__pool_give(&store->lasting, record, sizeof *record + length + 1);
        return NULL;
    }
    record->asset = asset;
    asset->record = record;
    asset->size = HAUL_SIZE_UNKNOWN;
    asset->final = asset;
    asset->key_length = record->key_length = (uint16_t)length;
    asset->key = memcpy(record->key, key, length);
    haul__asset_shelve(store, asset, HAUL__UNUSED);
    return asset;
}

void haul__record_free(haul_store *store, haul__record *record) {
    haul__pool_give(&store->lasting, record, sizeof *record + record->key_length + 1);
}

void haul__asset_unname(haul_store *store, haul__asset *asset) {
    if (asset->is_instructed)
        haul__instructed_remove(store, asset);
    if (asset->is_named)
        haul__map_remove(&store->assets, &asset->record->node);
    asset->is_named = false;
}

/* The program's alias answers to its name whatever the type. */
static haul__record *find(const haul_store *store, const haul__wish *wish, uint64_t hash) {
    haul__record *match = NULL;
    for (haul__record *record =
             with_key(haul__map_find(&store->assets, hash), wish->address->key, wish->address->length);
         record; record = next_with_key(record)) {
        const haul__asset *asset = haul__awake(record);
        if (asset ? (!asset->slot && asset->is_stale) || asset->is_document != wish->is_document : wish->is_document)
            continue;
        if (asset && asset->is_program_alias)
            return record;
        if ((asset ? asset->type : record->shown_type) == wish->type &&
            (asset && asset->is_refused) == (wish->refusal != NULL))
            match = record;
    }
    return match;
}

static bool add_reference(haul_store *store, haul__asset *asset, int priority) {
    if (asset->references) {
        asset->references++;
        return true;
    }
    if (!(asset->slot = haul__slot_take(store->allocator, &store->slots, asset->record)))
        return false;
    asset->record->slot = asset->slot->number;
    haul__asset_shelve(store, asset, HAUL__ON_NO_SHELF);
    asset->references = 1;
    asset->priority = priority;
    asset->held = asset->result ? asset->result->bundle : NULL;
    if (asset->held)
        haul__bundle_hold(asset->held);
    if (asset->state == HAUL_READY && !asset->is_document)
        haul__event_post(store, asset->slot, HAUL_EVENT_READY);
    return true;
}

haul__asset *haul__asset_create_nameless(haul_store *store) {
    haul__asset *asset = store->is_closing ? NULL : create(store, "", 0);
    return asset && add_reference(store, asset, 0) ? asset : NULL;
}

haul__asset *haul__asset_claim(haul_store *store, const haul__wish *wish) {
    const haul__address *address = wish->address;
    uint64_t hash = haul__hash_name(address->key, address->length);
    haul__record *found = store->is_closing ? NULL : find(store, wish, hash);
    haul__asset *asset = found ? haul__wake(store, found) : NULL;
    if (!asset) {
        if (found || store->is_closing || !(asset = create(store, address->key, address->length)))
            return NULL;
        asset->type = wish->type;
        asset->is_document = wish->is_document;
        asset->is_refused = wish->refusal != NULL;
        asset->is_named = haul__map_insert(store->allocator, &store->assets, &asset->record->node, hash);
        bool is_instructed =
            !wish->refusal && address->path_end < address->fragment_at && address->fragment_at == address->length;
        if (!asset->is_named || (is_instructed && !haul__instructed_add(store, asset)))
            return asset->is_stale = true, NULL;
    }
    return add_reference(store, asset, wish->priority) ? asset : NULL;
}

void haul__asset_raise(haul_store *store, haul__asset *asset, int priority) {
    if (priority <= asset->priority)
        return;
    asset->priority = priority;
    haul__tell(store, asset, HAUL__NEWS_RAISED);
}

haul__asset *haul__asset_acquire(haul_store *store, const haul__wish *wish) {
    haul__asset *asset = haul__asset_claim(store, wish);
    if (!asset)
        return NULL;
    haul__asset_raise(store, asset, wish->priority);
    if (asset->result || asset->load || asset->is_program_alias) {
        if (asset->state == HAUL_FAILED)
            haul__tell(store, asset, HAUL__NEWS_RETRY);
        return asset;
    }
    asset->never_bundles = wish->never_bundles;
    if (haul__load_start(store, asset, wish, HAUL__NEWS_REBUILD))
        return asset;
    haul__asset_release(store, asset);
    return NULL;
}

void haul__wish_resolve(haul_store *store, const char *locator, const haul_type *type, haul__wish *wish,
                        haul__address *address, haul_error *refusal) {
    wish->address = address;
    if (haul__address_resolve(&store->sources, store->sources.local, locator, address, refusal)) {
        wish->refusal = NULL;
        wish->type = haul__type_for(store, type, address->key);
        return;
    }
    (void)snprintf(address->key, sizeof address->key, "%s", locator ? locator : "");
    address->length = strlen(address->key);
    wish->refusal = refusal;
    wish->type = type;
}

/* The type of a catalog's alias tells Assets apart only if it makes the target another one, as bytes do of an image. */
static void drop_needless_type(haul_store *store, haul__wish *wish) {
    const char *target = wish->refusal ? NULL : haul__known_alias(wish->address);
    if (target && (haul__fragment_of(target) || haul__type_for(store, NULL, target) == wish->type))
        wish->type = haul__type_for(store, NULL, wish->address->key);
}

void haul__asset_hold(haul_store *store, haul__asset *asset) {
    if (!asset->holds++ && store->idle_budget)
        haul__tell(store, asset, HAUL__NEWS_TOUCHED);
}

void haul__record_let_go(haul_store *store, haul__record *record) {
    haul__asset *asset = haul__awake(record);
    if (!asset) {
        haul__resting_let_go(store, record);
        return;
    }
    if (!--asset->holds && store->idle_budget)
        haul__tell(store, asset, HAUL__NEWS_TOUCHED);
    haul__asset_release(store, asset);
}

haul_asset haul_load(haul_store *store, const char *locator, const haul_load_options *options) {
    static const haul_load_options defaults;
    options = options ? options : &defaults;
    haul__address address;
    haul_error refusal;
    haul__wish wish = {.priority = options->priority, .never_bundles = options->use_bundle == HAUL_BUNDLE_NEVER};
    haul__wish_resolve(store, locator, options->type, &wish, &address, &refusal);
    bool calls_back = options->on_done || (options->use_bundle && !wish.never_bundles);
    haul__lock(store->scheduler);
    if (options->type)
        drop_needless_type(store, &wish);
    haul__callback *callback = calls_back ? haul__callback_create(store, options) : NULL;
    wish.chooser = callback ? callback->chooser : NULL;
    haul__asset *asset = callback || !calls_back ? haul__asset_acquire(store, &wish) : NULL;
    haul_asset handle = asset ? haul__handle_of(asset->slot) : (haul_asset){0};
    if (asset)
        haul__asset_hold(store, asset);
    haul__settle(store);
    if (callback && asset)
        haul__callback_attach(callback, asset->slot);
    else if (callback)
        haul__callback_free(callback);
    haul__unlock(store->scheduler);
    return handle;
}

void haul_retain(haul_store *store, haul_asset asset) {
    haul__lock(store->scheduler);
    haul__record *record = haul__record_of(store, asset);
    haul__asset *found = haul__awake(record);
    if (found) {
        found->references++;
        haul__asset_hold(store, found);
    } else if (record) {
        record->holds++;
    }
    haul__leave(store);
}

void haul__asset_release(haul_store *store, haul__asset *asset) {
    if (--asset->references) {
        if (!asset->shelf && asset->references == asset->holds)
            haul__asset_shelve(store, asset, HAUL__RESTLESS);
        return;
    }
    haul__slot_retire(store, asset->slot, !asset->is_document);
    asset->slot = NULL;
    asset->is_stale |= asset->is_program_alias || asset->is_modified || !asset->is_named;
    if (asset->load) {
        /* What was built from it was counting on that reload. */
        if (asset->result)
            haul__tell(store, asset, haul__load_reasons(asset->load));
        else
            haul__tell(store, asset, HAUL__NEWS_TOUCHED);
        asset->is_stale |= asset->result != NULL;
        haul__load_cancel(asset->load);
    }
    if (asset->held)
        haul__bundle_drop(asset->held);
    asset->held = NULL;
    if (asset->expects)
        haul__tell(store, asset, HAUL__NEWS_TOUCHED);
    haul__asset_shelve(store, asset, HAUL__UNUSED);
}

void haul_release(haul_store *store, haul_asset asset) {
    haul__lock(store->scheduler);
    haul__record *record = haul__record_of(store, asset);
    /* A handle that came out of a value is not the program's to release. */
    if (record && (record->is_resting || record->asset->holds))
        haul__record_let_go(store, record);
    haul__leave(store);
}

void haul_raise_priority(haul_store *store, haul_asset asset, int priority) {
    haul__lock(store->scheduler);
    haul__asset *found = haul__awake(haul__record_of(store, asset));
    if (found)
        haul__asset_raise(store, found, priority);
    haul__leave(store);
}

static void dispose(haul_store *store, haul__asset *asset) {
    haul__asset_shelve(store, asset, HAUL__ON_NO_SHELF);
    haul__asset_show(asset, NULL);
    store->idle_bytes -= asset->idle_cost;
    asset->idle_cost = 0;
    asset->is_stale = true;
    haul__ghost_replace(store, asset);
    if (asset->dependents.first)
        return;
    haul__asset_unname(store, asset);
    haul__record_free(store, asset->record);
    haul__pool_give(&store->records, asset, sizeof *asset);
}

bool haul__assets_sweep_one(haul_store *store) {
    if (store->first_released)
        return haul__resting_sweep_one(store), true;
    haul__link *link = store->shelves[HAUL__UNUSED].first;
    if (!link && (store->idle_bytes > store->idle_budget || store->is_closing))
        link = store->shelves[HAUL__CACHED].first;
    if (!link)
        return false;
    haul__asset *asset = HAUL__CONTAINER(link, haul__asset, shelved);
    /* One that is too large by itself must not push the others out. */
    if (asset->shelf == HAUL__UNUSED && store->idle_budget && asset->idle_cost <= store->idle_budget &&
        asset->state == HAUL_READY && !asset->is_stale && !asset->failure && !store->is_closing)
        haul__asset_shelve(store, asset, HAUL__CACHED);
    else
        dispose(store, asset);
    haul__settle(store);
    return true;
}
