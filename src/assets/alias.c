/* What the program adds to the graph: its aliases, its own values, and its changes to values. */
#include "assets/store.h"

#include "base/error.h"

/* The same name as other types, and as a document, follows what the program makes of it. */
static void rebuild_siblings(haul_store *store, const haul__asset *alias) {
    for (haul__asset *other = NULL; (other = haul__asset_sibling(store, alias, other));)
        if (other != alias)
            haul__tell(store, other, HAUL__NEWS_REBUILD);
}

/* What came to it by name looks that name up again. */
static void rebuild_dependents(haul_store *store, const haul__asset *alias) {
    for (const haul__link *link = alias->dependents.first; link; link = link->next) {
        haul__asset *owner = HAUL__CONTAINER(link, haul__edge, link)->from->asset;
        if (owner && !owner->is_program_alias)
            haul__tell(store, owner, HAUL__NEWS_REBUILD);
    }
}

static void cancel_load(haul_store *store, haul__asset *asset) {
    if (asset->load)
        haul__load_cancel(asset->load);
    haul__tell(store, asset, HAUL__NEWS_TOUCHED);
}

haul_asset haul_alias(haul_store *store, const char *name) {
    haul__address address;
    haul_error refusal;
    haul__wish wish = {0};
    haul__wish_resolve(store, name, NULL, &wish, &address, &refusal);
    if (wish.refusal || !address.length)
        return (haul_asset){0};
    haul__lock(store->scheduler);
    haul__asset *alias = haul__asset_claim(store, &wish);
    if (alias)
        haul__asset_hold(store, alias);
    if (alias && !alias->is_program_alias) {
        alias->is_program_alias = store->has_aliases = true;
        cancel_load(store, alias);
        if (!alias->shown)
            haul__commit(store, alias, NULL);
        rebuild_siblings(store, alias);
    }
    haul_asset handle = alias ? haul__handle_of(alias->slot) : (haul_asset){0};
    haul__leave(store);
    return handle;
}

static bool point(haul_store *store, haul__asset *alias, haul__asset *target, haul_error *error) {
    if (!alias || !target)
        return haul__fail(error, HAUL_ERROR_ARGUMENT,
                          "the handle of the %s is invalid; hold a reference while you use it",
                          alias ? "target" : "alias");
    if (!alias->is_program_alias || !alias->is_named)
        return haul__fail(error, HAUL_ERROR_ARGUMENT, "%s is no alias of the program's; get one from haul_alias",
                          haul__show(alias->key).text);
    haul__load *load = haul__load_create(store, alias);
    if (!load)
        return haul__fail_memory(error);
    target->references++;
    if (!haul__edge_add(load, target, HAUL__EDGE_ALIAS, error)) {
        haul__load_disown(load);
        return false;
    }
    cancel_load(store, alias);
    haul__asset_raise(store, target, alias->priority);
    if (!alias->shown) {
        haul__commit(store, alias, load);
        return true;
    }
    alias->load = load;
    load->waits = HAUL__WAITS_TO_REPLACE;
    haul__edges_recount(load);
    return true;
}

bool haul_alias_set(haul_store *store, haul_asset alias, haul_asset target, haul_error *error) {
    haul__lock(store->scheduler);
    haul__asset *to = haul__asset_of(store, target);
    bool ok = to || !haul__record_of(store, target) ? point(store, haul__asset_of(store, alias), to, error)
                                                    : haul__fail_memory(error);
    haul__leave(store);
    return ok;
}

void haul_alias_remove(haul_store *store, haul_asset alias) {
    haul__lock(store->scheduler);
    haul__asset *found = haul__awake(haul__record_of(store, alias));
    if (found && found->is_program_alias && found->is_named) {
        cancel_load(store, found);
        rebuild_siblings(store, found);
        rebuild_dependents(store, found);
        haul__asset_unname(store, found);
        haul__asset_shelve(store, found, HAUL__CHORES);
    }
    haul__leave(store);
}

void *haul_modify(haul_store *store, haul_asset asset, const haul_type *type) {
    const void *value = haul_get(store, asset, type);
    haul__lock(store->scheduler);
    const haul__asset *found = value ? haul__asset_of(store, asset) : NULL;
    haul__asset *owner = found ? found->shown->asset : NULL;
    if (owner && owner->slot) {
        owner->is_modified = true;
        haul__asset_shelve(store, owner, HAUL__CHORES);
    }
    haul__unlock(store->scheduler);
    return found ? (void *)value : NULL;
}

void haul__do_chore(haul_store *store, haul__asset *asset) {
    haul__asset_shelve(store, asset, HAUL__ON_NO_SHELF);
    if (asset->is_program_alias && !asset->is_named) {
        haul__commit(store, asset, NULL);
        haul__event_post(store, asset->slot, HAUL_EVENT_REMOVED);
    } else {
        haul__tell(store, asset, HAUL__NEWS_MODIFIED);
    }
    haul__settle(store);
}

haul_asset haul_add(haul_store *store, const haul_value *value) {
    if (!value || !value->type || !value->value)
        return (haul_asset){0};
    haul__lock(store->scheduler);
    haul__asset *asset = haul__asset_create_nameless(store);
    haul__load *load = asset ? haul__load_create(store, asset) : NULL;
    haul__loader *maker = NULL;
    if (load && (load->workshop = haul__alloc_zeroed(store->allocator, 1, sizeof *load->workshop)))
        maker = haul__arena_alloc(store->allocator, &load->workshop->arena, sizeof *maker);
    haul_asset handle = maker ? haul__handle_of(asset->slot) : (haul_asset){0};
    if (maker) {
        maker->loader = (haul_loader){.type = value->type, .unload = value->unload, .user = value->user};
        load->loader = maker;
        load->type = value->type;
        load->value = value->value;
        load->unloads = true;
        haul__asset_hold(store, asset);
        haul__commit(store, asset, load);
    } else if (asset) {
        haul__load_disown(load);
        haul__asset_release(store, asset);
    }
    haul__leave(store);
    return handle;
}

bool haul_prefer(haul_store *store, const char *const *preferences, haul_error *error) {
    haul__lock(store->scheduler);
    bool ok = haul__sources_prefer(&store->sources, preferences, error);
    haul__leave(store);
    return ok;
}
