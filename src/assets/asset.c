/* Assets: their identity and their references. */
#include "assets/store.h"

#include "base/error.h"

#include <stdio.h>

static haul__asset *with_key(haul__map_node *node, const char *key, size_t length) {
    while (node &&
           (((haul__asset *)node)->key_length != length || memcmp(((haul__asset *)node)->key, key, length) != 0))
        node = haul__map_find_next(node);
    return (haul__asset *)node;
}

haul__asset *haul__asset_sibling(const haul_store *store, const haul__asset *asset, const haul__asset *after) {
    return with_key(after ? haul__map_find_next(&after->node) : haul__map_find(&store->assets, asset->node.hash),
                    asset->key, asset->key_length);
}

static void free_asset(haul_store *store, haul__asset *asset) {
    haul__pool_give(&store->records, asset, sizeof *asset + asset->key_length + 1);
}

/* A new Asset starts out unused. */
static haul__asset *find_or_create(haul_store *store, const haul__address *address, uint64_t hash,
                                   const haul_type *type, bool is_refused) {
    haul__asset *asset = with_key(haul__map_find(&store->assets, hash), address->key, address->length);
    while (asset && (asset->type != type || asset->is_refused != is_refused || (!asset->slot && asset->is_stale)))
        asset = haul__asset_sibling(store, asset, asset);
    if (asset)
        return asset;
    asset = haul__pool_take(&store->records, sizeof *asset + address->length + 1);
    if (!asset)
        return NULL;
    asset->type = type;
    asset->is_refused = is_refused;
    asset->size = HAUL_SIZE_UNKNOWN;
    asset->key_length = address->length;
    memcpy(asset->key, address->key, address->length + 1);
    if (!haul__map_insert(store->allocator, &store->assets, &asset->node, hash)) {
        free_asset(store, asset);
        return NULL;
    }
    asset->is_instructed = strpbrk(asset->key, "?#") != NULL;
    if (asset->is_instructed)
        haul__list_append(&store->instructed, &asset->instructed);
    haul__list_append(&store->unused, &asset->unused);
    return asset;
}

static void raise_priority(haul__asset *asset, int priority) {
    asset->priority = HAUL__MAX(asset->priority, priority);
    if (asset->load)
        haul__load_raise(asset->load, priority);
}

static bool revive(haul_store *store, haul__asset *asset, int priority) {
    if (!(asset->slot = haul__slot_take(store->allocator, &store->slots, asset)))
        return false;
    haul__list_remove(&store->unused, &asset->unused);
    asset->priority = priority;
    if (asset->result) {
        asset->held = asset->result->bundle;
        if (asset->held)
            haul__bundle_hold(asset->held);
    }
    if (asset->state == HAUL_READY)
        haul__event_post(store, asset->slot, HAUL_EVENT_READY);
    return true;
}

static haul_asset acquire(haul_store *store, const haul__address *address, const haul_error *refusal,
                          const haul_type *type, const haul_load_options *options) {
    uint64_t hash = haul__hash64(address->key, address->length, 0);
    haul__callback *callback = NULL;
    haul_asset handle = {0};
    haul__lock(store->scheduler);
    haul__asset *asset = store->is_closing ? NULL : find_or_create(store, address, hash, type, refusal != NULL);
    if (asset && (!options->on_done || (callback = haul__callback_create(store, options))) &&
        (asset->slot || revive(store, asset, options->priority))) {
        asset->references++;
        raise_priority(asset, options->priority);
        if (asset->state == HAUL_READY || asset->load ||
            haul__load_start(store, asset, refusal ? NULL : address, refusal, options))
            handle = haul__handle_of(asset->slot);
        else
            haul__asset_release(store, asset);
    }
    if (handle.generation && asset->state == HAUL_FAILED)
        haul__asset_set_state(asset, HAUL_LOADING);
    if (handle.generation && callback)
        haul__callback_attach(callback, asset->slot);
    else
        haul__pool_give(&store->records, callback, sizeof *callback);
    haul__unlock(store->scheduler);
    return handle;
}

haul_asset haul_load(haul_store *store, const char *locator, const haul_load_options *options) {
    static const haul_load_options defaults;
    options = options ? options : &defaults;
    haul__address address;
    haul_error refusal;
    if (haul__address_resolve(&store->sources, store->sources.local, locator, &address, &refusal))
        return acquire(store, &address, NULL, haul__type_for(store, options->type, address.key), options);
    (void)snprintf(address.key, sizeof address.key, "%s", locator ? locator : "");
    address.length = strlen(address.key);
    return acquire(store, &address, &refusal, options->type, options);
}

haul_asset haul_prefetch(haul_store *store, const char *locator, const haul_load_options *options) {
    haul_load_options as_bytes = options ? *options : (haul_load_options){0};
    as_bytes.type = &haul_type_bytes;
    return haul_load(store, locator, &as_bytes);
}

void haul_retain(haul_store *store, haul_asset asset) {
    haul__lock(store->scheduler);
    haul__asset *found = haul__asset_of(store, asset);
    if (found)
        found->references++;
    haul__unlock(store->scheduler);
}

void haul__asset_release(haul_store *store, haul__asset *asset) {
    if (--asset->references)
        return;
    haul__slot_retire(store, asset->slot);
    asset->slot = NULL;
    if (asset->load) {
        /* A value whose reload never came must not be revived. */
        asset->is_stale = asset->result != NULL;
        haul__load_cancel(asset->load);
    }
    if (asset->held)
        haul__bundle_drop(asset->held);
    asset->held = NULL;
    haul__list_append(&store->unused, &asset->unused);
}

void haul_release(haul_store *store, haul_asset asset) {
    haul__lock(store->scheduler);
    haul__asset *found = haul__asset_of(store, asset);
    if (found)
        haul__asset_release(store, found);
    haul__unlock(store->scheduler);
}

void haul_raise_priority(haul_store *store, haul_asset asset, int priority) {
    haul__lock(store->scheduler);
    haul__asset *found = haul__asset_of(store, asset);
    if (found)
        raise_priority(found, priority);
    haul__unlock(store->scheduler);
}

void haul__asset_destroy(haul_store *store, haul__asset *asset) {
    haul__load *result = asset->result, *failure = asset->failure;
    haul__list_remove(&store->unused, &asset->unused);
    if (asset->is_instructed)
        haul__list_remove(&store->instructed, &asset->instructed);
    haul__map_remove(&store->assets, &asset->node);
    free_asset(store, asset);
    haul__load_destroy(result);
    haul__load_destroy(failure);
}

void haul__asset_reload(haul_store *store, haul__asset *asset) {
    haul__address address;
    if (haul__address_resolve(&store->sources, store->sources.local, asset->key, &address, NULL))
        haul__load_start(store, asset, &address, NULL, &(haul_load_options){0});
}

static bool is_of(const haul__asset *asset, const char *locator, size_t length) {
    return !asset->is_refused && strcspn(asset->key, "?#") == length && memcmp(asset->key, locator, length) == 0;
}

/* All are marked before any reloads, so that none takes the old bytes from a sibling. */
static void visit_changed(haul_store *store, haul__asset *asset, bool is_marking) {
    if (is_marking)
        asset->is_stale = true;
    else if (asset->slot && !asset->load)
        haul__asset_reload(store, asset);
}

void haul__assets_changed(haul__sources *sources, const char *locator) {
    haul_store *store = HAUL__CONTAINER(sources, haul_store, sources);
    size_t length = strcspn(locator, "?#");
    for (int pass = 0; pass < 2; pass++) {
        for (haul__map_node *node = haul__map_find(&store->assets, haul__hash64(locator, length, 0)); node;
             node = haul__map_find_next(node))
            if (is_of((haul__asset *)node, locator, length))
                visit_changed(store, (haul__asset *)node, !pass);
        for (haul__link *link = store->instructed.first; link; link = link->next)
            if (is_of(HAUL__CONTAINER(link, haul__asset, instructed), locator, length))
                visit_changed(store, HAUL__CONTAINER(link, haul__asset, instructed), !pass);
    }
}

haul_state haul_state_of(haul_store *store, haul_asset asset) {
    const haul__asset *found = haul__asset_of(store, asset);
    return found ? found->state : HAUL_INVALID;
}

const haul_error *haul_error_of(haul_store *store, haul_asset asset) {
    const haul__asset *found = haul__asset_of(store, asset);
    return found && found->failure && found->state != HAUL_LOADING ? haul__load_error(found->failure) : NULL;
}

const char *haul_locator_of(haul_store *store, haul_asset asset) {
    const haul__asset *found = haul__asset_of(store, asset);
    return found ? found->key : NULL;
}

const void *haul_get(haul_store *store, haul_asset asset, const haul_type *type) {
    const haul__asset *found = haul__asset_of(store, asset);
    return found && found->result && found->result->loader->loader.type == type ? found->result->value : NULL;
}

haul_origin haul_origin_of(haul_store *store, haul_asset asset) {
    const haul__asset *found = haul__asset_of(store, asset);
    const haul__load *result = found ? found->result : NULL;
    if (!result)
        return (haul_origin){0};
    const haul_type *type = result->loader->loader.type;
    return (haul_origin){type, type->name, result->bundle ? result->bundle->name : NULL, result->size};
}
