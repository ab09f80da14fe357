/* Most live Assets are plain values with no edges, to which nothing happens for a long time. Such an Asset rests: it
 * gives up its node and its load, and is only its record until something needs more than its value. */
#include "assets/store.h"

static bool is_plain(const haul__load *load) {
    const haul__workshop *workshop = load->workshop;
    return load->pins == 2 && !load->edges && !load->error && !load->is_part && load->loader &&
           (load->kept != NULL) == load->keeps_bytes && (!workshop || !workshop->order.size) &&
           (load->size | load->cost) <= UINT32_MAX;
}

bool haul__may_rest(const haul__asset *asset) {
    return asset->state == HAUL_READY && asset->holds && asset->references == asset->holds &&
           !asset->dependents.first && !asset->load && !asset->failure && !asset->news && asset->is_named &&
           !asset->record->is_released &&
           !(asset->is_document | asset->is_program_alias | asset->is_instructed | asset->is_stale |
             asset->is_modified | asset->is_derived | asset->expects) &&
           asset->result && asset->shown == asset->result && asset->type == asset->result->type &&
           asset->held == asset->result->bundle && asset->size == asset->result->size && is_plain(asset->result);
}

static void rest(haul_store *store, haul__asset *asset) {
    haul__record *record = asset->record;
    haul__load *load = asset->result;
    record->is_resting = true;
    record->never_bundles = asset->never_bundles;
    record->unloads = load->unloads;
    record->loader = load->loader;
    record->groups = asset->groups;
    record->kept = load->kept;
    record->arena = load->workshop ? load->workshop->arena : (haul__arena){0};
    record->cleanups = load->workshop ? load->workshop->cleanups : NULL;
    record->bundle = load->bundle;
    record->hash = load->hash;
    record->holds = asset->holds;
    record->size = (uint32_t)load->size;
    record->cost = (uint32_t)load->cost;
    record->layer = load->layer;
    record->offered_form = load->offered_form;
    record->is_cooked = load->is_cooked;
    haul__free(store->allocator, load->workshop, sizeof *load->workshop);
    haul__chooser_release(store->allocator, load->chooser);
    haul__pool_give(&store->records, load, sizeof *load);
    haul__pool_give(&store->records, asset, sizeof *asset);
}

void haul__rest_some(haul_store *store) {
    enum { BATCH = 64 };
    for (int count = 0; count < BATCH && store->shelves[HAUL__RESTLESS].first; count++) {
        haul__asset *asset = HAUL__CONTAINER(store->shelves[HAUL__RESTLESS].first, haul__asset, shelved);
        haul__asset_shelve(store, asset, HAUL__ON_NO_SHELF);
        if (haul__may_rest(asset))
            rest(store, asset);
    }
}

/* All but its Asset and its workshop. */
static void restore_load(haul_store *store, const haul__record *record, haul__load *load) {
    *load = (haul__load){.store = store,
                         .sharer = load,
                         .pins = 2,
                         .layer = record->layer,
                         .offered_form = record->offered_form,
                         .is_cooked = record->is_cooked,
                         .hash = record->hash,
                         .size = record->size,
                         .cost = record->cost,
                         .bundle = record->bundle,
                         .loader = record->loader,
                         .type = record->shown_type,
                         .value = record->shown_value,
                         .unloads = record->unloads,
                         .kept = record->kept,
                         .keeps_bytes = record->kept != NULL,
                         .bytes = record->kept ? *record->kept : (haul_bytes){0}};
}

haul__asset *haul__wake(haul_store *store, haul__record *record) {
    if (!record->is_resting)
        return record->asset;
    haul__asset *asset = haul__pool_take(&store->records, sizeof *asset);
    haul__load *load = asset ? haul__pool_take(&store->records, sizeof *load) : NULL;
    haul__workshop *workshop =
        load && record->arena.chunk ? haul__alloc_zeroed(store->allocator, 1, sizeof *workshop) : NULL;
    if (!load || (record->arena.chunk && !workshop)) {
        haul__pool_give(&store->records, asset, sizeof *asset);
        haul__pool_give(&store->records, load, sizeof *load);
        return NULL;
    }
    restore_load(store, record, load);
    load->job = haul__job_make(store->scheduler, NULL, HAUL__LANE_SWEEP, 0);
    load->asset = asset;
    if ((load->workshop = workshop))
        *workshop = (haul__workshop){.arena = record->arena, .cleanups = record->cleanups};
    uint32_t holds = record->holds;
    *asset = (haul__asset){.record = record,
                           .key = record->key,
                           .key_length = record->key_length,
                           .type = load->type,
                           .slot = holds ? haul__slot_at(&store->slots, record->slot) : NULL,
                           .references = holds,
                           .holds = holds,
                           .state = HAUL_READY,
                           .is_named = true,
                           .never_bundles = record->never_bundles,
                           .is_held = store->idle_budget != 0,
                           .shown = load,
                           .final = asset,
                           .result = load,
                           .held = holds ? load->bundle : NULL,
                           .groups = record->is_released ? NULL : record->groups,
                           .size = load->size,
                           .arrived = load->size};
    record->is_resting = false;
    record->asset = asset;
    haul__asset_shelve(store, asset, holds ? HAUL__RESTLESS : HAUL__UNUSED);
    if (!holds && store->idle_budget)
        haul__tell(store, asset, HAUL__NEWS_TOUCHED);
    return asset;
}

void haul__resting_let_go(haul_store *store, haul__record *record) {
    if (--record->holds)
        return;
    haul__slot_retire(store, haul__slot_at(&store->slots, record->slot), true);
    if (record->bundle)
        haul__bundle_drop(record->bundle);
    record->is_released = true;
    record->next_released = NULL;
    *(store->first_released ? &store->last_released->next_released : &store->first_released) = record;
    store->last_released = record;
}

void haul__resting_sweep_one(haul_store *store) {
    haul__record *record = store->first_released;
    store->first_released = record->next_released;
    /* The budget for unused Assets is kept among their nodes. */
    if (!record->is_resting || (store->idle_budget && !store->is_closing && haul__wake(store, record))) {
        record->is_released = false;
        haul__settle(store);
        return;
    }
    haul__load load;
    haul__workshop workshop = {.arena = record->arena, .cleanups = record->cleanups};
    restore_load(store, record, &load);
    haul__map_remove(&store->assets, &record->node);
    haul__record_free(store, record);
    haul__unload(&load, workshop.arena.chunk ? &workshop : NULL);
    haul__load_drop_bytes(&load);
}
