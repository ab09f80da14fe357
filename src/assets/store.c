/* Opening and closing a store. */
#include "assets/store.h"

#include "base/error.h"

enum { DEFAULT_OPEN_FILES = 32, DEFAULT_RETRIES = 3, DEFAULT_RETRY_DELAY_MS = 200 };

static haul_options with_defaults(const haul_options *given) {
    haul_options options = given ? *given : (haul_options){0};
    options.max_open_files = options.max_open_files > 0 ? HAUL__MAX(options.max_open_files, 2) : DEFAULT_OPEN_FILES;
    if (!options.threads) {
        int spare_cores = haul__core_count() - 1;
        options.threads = HAUL__MIN(HAUL__MAX(spare_cores, 2), 8);
    }
    /* Each worker may hold a file open, and the other half is for archives that stay open. */
    options.threads = HAUL__MIN(HAUL__MAX(options.threads, 0), options.max_open_files / 2);
    options.max_size = HAUL__MIN(options.max_size ? options.max_size : UINT64_C(2) << 30, SIZE_MAX / 2);
    options.bundle_memory = options.bundle_memory ? options.bundle_memory : UINT64_C(256) << 20;
    options.cache_size = options.cache_size ? options.cache_size : UINT64_C(4) << 30;
    options.retries = options.retries ? HAUL__MAX(options.retries, 0) : DEFAULT_RETRIES;
    options.retry_delay_ms = options.retry_delay_ms ? options.retry_delay_ms : DEFAULT_RETRY_DELAY_MS;
    return options;
}

static haul_store *create(const haul_options *options, haul_error *error) {
    haul_allocator allocator;
    if (!haul__allocator_choose(&options->allocator, &allocator, error))
        return NULL;
    haul_store *store = haul__alloc_zeroed(&allocator, 1, sizeof *store);
    if (!store || !(store->scheduler = haul__scheduler_create(&allocator, options->threads, options->jobs))) {
        haul__free(&allocator, store, sizeof *store);
        return (void)haul__fail_memory(error), NULL;
    }
    store->allocator = &store->scheduler->allocator;
    store->sources.on_changed = haul__assets_changed;
    store->sources.on_recatalogued = haul__assets_recatalogued;
    store->sources.on_remounted = haul__assets_remounted;
    store->idle_budget = options->asset_memory;
    store->update = 1;
    return store;
}

haul_store *haul_open_bare(const char *source, const haul_options *options, haul_error *error) {
    haul_options all = with_defaults(options);
    haul_store *store = create(&all, error);
    if (!store) {
        for (size_t i = 0; i < all.protocol_count; i++)
            if (all.protocols[i].close)
                all.protocols[i].close(all.protocols[i].user);
        return NULL;
    }
    haul_error cause = {0};
    haul__lock(store->scheduler);
    bool ok = haul__sources_open(&store->sources, store->scheduler, source, &all, &cause);
    store->records = store->lasting =
        (haul__pool){.allocator = store->allocator, .is_off = store->sources.fetches.is_off};
    store->lasting.grows_in_frames = true;
    haul__unlock(store->scheduler);

    if (ok)
        return store;
    haul_close(store);
    if (error)
        *error = cause;
    return NULL;
}

static void release_everything(haul_store *store) {
    haul__expectations_close(store);
    haul__groups_close(store);
    for (uint32_t number = 1; number <= store->slots.used; number++) {
        const haul__slot *slot = haul__slot_at(&store->slots, number);
        haul__record *record = slot->live ? slot->item : NULL;
        haul__asset *asset = haul__awake(record);
        if (record && !asset) {
            record->holds = 1;
            haul__resting_let_go(store, record);
        }
        if (!asset)
            continue;
        if (asset->load)
            haul__load_cancel(asset->load);
        /* Edges keep their references, so that a value is unloaded before those that it depends on. */
        asset->references = 1;
        for (const haul__link *link = asset->dependents.first; link; link = link->next)
            asset->references += !HAUL__CONTAINER(link, haul__edge, link)->is_weak;
        haul__asset_release(store, asset);
    }
    haul__settle(store);
}

void haul_close(haul_store *store) {
    if (!store)
        return;
    haul__scheduler *scheduler = store->scheduler;
    haul__lock(scheduler);
    store->is_closing = true;
    release_everything(store);
    haul__sources_abandon(&store->sources);
    haul__ports_drain(&store->sources.ports);
    haul__scheduler_stop(scheduler);
    haul__jobs_wake(scheduler, &store->deferred);
    while (haul__run_lane(scheduler, HAUL__LANE_SWEEP) || haul__assets_sweep_one(store) ||
           haul__run_lane(scheduler, HAUL__LANE_CALLBACK) || haul__run_work(scheduler)) {
    }
    haul__sources_close(&store->sources);
    haul__pool_free(&store->records);
    haul__pool_free(&store->lasting);
    haul__map_free(store->allocator, &store->assets);
    haul__map_free(store->allocator, &store->instructed);
    haul__slots_free(store->allocator, &store->slots);
    haul__slots_free(store->allocator, &store->groups);
    haul__free(store->allocator, store, sizeof *store);
    haul__scheduler_destroy(scheduler);
}
