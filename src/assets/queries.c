/* What the owner can ask of an Asset. */
#include "assets/store.h"

haul_state haul_state_of(haul_store *store, haul_asset asset) {
    const haul__asset *found = haul__asset_of(store, asset);
    return found ? found->state : HAUL_INVALID;
}

const haul_error *haul_error_of(haul_store *store, haul_asset asset) {
    haul__slot *slot = haul__slot_find(&store->slots, asset.slot, asset.generation);
    if (!slot)
        return NULL;
    haul_error error;
    const haul_error *kept = NULL;
    haul__lock(store->scheduler);
    const haul__asset *found = slot->item;
    if (found->state != HAUL_LOADING && found->failure) {
        kept = haul__load_error(found->failure);
    } else if (found->state != HAUL_LOADING && haul__explain_failure(found, &error)) {
        /* A result has no error of its own, so it can keep the chain's. */
        haul__load *keeper = found->load && found->load->is_stuck ? found->load : found->result;
        if (keeper)
            haul__load_set_error(keeper, &error);
        kept = haul__load_error(keeper);
    }
    haul__unlock(store->scheduler);
    return kept;
}

const char *haul_locator_of(haul_store *store, haul_asset asset) {
    const haul__asset *found = haul__asset_of(store, asset);
    return found ? found->key : NULL;
}

static const haul__load *shown_by(haul_store *store, haul_asset handle) {
    const haul__asset *asset = haul__asset_of(store, handle);
    return asset ? asset->shown : NULL;
}

const void *haul_get(haul_store *store, haul_asset asset, const haul_type *type) {
    const haul__load *shown = shown_by(store, asset);
    return shown && shown->type == type ? shown->value : NULL;
}

haul_origin haul_origin_of(haul_store *store, haul_asset asset) {
    const haul__load *shown = shown_by(store, asset);
    if (!shown)
        return (haul_origin){0};
    return (haul_origin){shown->type, shown->type->name, shown->bundle ? shown->bundle->name : NULL, shown->size};
}

haul_asset haul_target(haul_store *store, haul_asset asset) {
    const haul__asset *found = haul__asset_of(store, asset);
    const haul__asset *end = found ? haul__end_of(found) : NULL;
    return end ? haul__handle_of(end->slot) : (haul_asset){0};
}

static size_t list(haul_store *store, bool aliases, haul_asset *handles, size_t capacity) {
    size_t count = 0;
    haul__lock(store->scheduler);
    for (uint32_t number = 1; number <= store->slots.used; number++) {
        const haul__slot *slot = haul__slot_at(&store->slots, number);
        const haul__asset *asset = slot->live ? slot->item : NULL;
        if (!asset || asset->is_document || (asset->is_program_alias || haul__alias_target(asset)) != aliases ||
            (asset->is_program_alias && !asset->is_named))
            continue;
        if (count++ < capacity)
            handles[count - 1] = haul__handle_of(slot);
    }
    haul__unlock(store->scheduler);
    return count;
}

size_t haul_list_assets(haul_store *store, haul_asset *assets, size_t capacity) {
    return list(store, false, assets, capacity);
}

size_t haul_list_aliases(haul_store *store, haul_asset *aliases, size_t capacity) {
    return list(store, true, aliases, capacity);
}
