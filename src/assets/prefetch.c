/* Reading ahead, with no decoder. */
#include "assets/store.h"

#include "base/names.h"

static const haul_type cooked_type = {"cooked"};

static const void *hold(haul_loading *loading) {
    return loading->is_cooked ? haul_loading_keep(loading) : haul_loading_redirect(loading, "", &haul_type_bytes);
}

const haul__loader haul__prefetcher = {.loader = {.type = &cooked_type, .load = hold}};

/* Whether a file is cooked shows only once its Source answers. A name with no extension may be an alias of one. */
static bool may_be_cooked(haul_store *store, const char *locator) {
    haul__address address;
    if (!haul__address_resolve(&store->sources, store->sources.local, locator, &address, NULL) ||
        address.fragment_at < address.length)
        return false;
    address.key[address.path_end] = 0;
    return address.is_id || !strchr(haul__name_leaf(address.key), '.') ||
           haul__form_for(store, &cooked_type, address.key);
}

haul_asset haul_prefetch(haul_store *store, const char *locator, const haul_load_options *options) {
    haul_load_options undecoded = options ? *options : (haul_load_options){0};
    undecoded.type = may_be_cooked(store, locator) ? &cooked_type : &haul_type_bytes;
    return haul_load(store, locator, &undecoded);
}
