/* What the owner can ask of an Asset. */
#include "assets/store.h"

haul_state haul_state_of(haul_store *store, haul_asset asset) {
    const haul__record *record = haul__record_of(store, asset);
    return record ? (haul_state)record->state : HAUL_INVALID;
}

const haul_error *haul_error_of(haul_store *store, haul_asset asset) {
    haul_error error;
    const haul_error *kept = NULL;
    haul__lock(store->scheduler);
    const haul__asset *found = haul__awake(haul__record_of(store, asset));
    bool has_ended = found && found->state != HAUL_LOADING;
    if (has_ended && found->failure) {
        kept = haul__load_error(found->failure);
    } else if (has_ended && haul__explain_failure(found, &error)) {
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
    const haul__record *record = haul__record_of(store, asset);
    return record ? record->key : NULL;
}

const void *haul_get(haul_store *store, haul_asset asset, const haul_type *type) {
    const haul__record *record = haul__record_of(store, asset);
    return record && record->shown_type == type ? record->shown_value : NULL;
}

haul_origin haul_origin_of(haul_store *store, haul_asset asset) {
    const haul__record *record = haul__record_of(store, asset);
    if (!record || !record->shown_type)
        return (haul_origin){0};
    haul__lock(store->scheduler);
    const haul__load *shown = record->is_resting ? NULL : record->asset->shown;
    const haul__bundle *bundle = shown ? shown->bundle : record->bundle;
    haul_origin origin = {.type = record->shown_type,
                          .type_name = record->shown_type->name,
                          .bundle = bundle ? bundle->name : NULL,
                          .size = shown ? shown->size : record->size,
                          .is_cooked = shown ? shown->is_cooked : record->is_cooked};
    haul__unlock(store->scheduler);
    return origin;
}

haul_asset haul_target(haul_store *store, haul_asset asset) {
    haul__lock(store->scheduler);
    const haul__record *record = haul__record_of(store, asset);
    const haul__asset *end = haul__awake(record) ? haul__end_of(record->asset) : NULL;
    haul_asset target = end ? haul__handle_of(end->slot) : record && record->is_resting ? asset : (haul_asset){0};
    haul__unlock(store->scheduler);
    return target;
}

static size_t list(haul_store *store, bool aliases, haul_asset *handles, size_t capacity) {
    size_t count = 0;
    haul__lock(store->scheduler);
    for (uint32_t number = 1; number <= store->slots.used; number++) {
        const haul__slot *slot = haul__slot_at(&store->slots, number);
        const haul__asset *asset = slot->live ? haul__awake(slot->item) : NULL;
        bool is_alias = asset && (asset->is_program_alias || haul__alias_target(asset));
        if (!slot->live || is_alias != aliases ||
            (asset && (asset->is_document || (asset->is_program_alias && !asset->is_named))))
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
