/* Groups. Each Asset tells its groups of every change, so that asking for progress costs nothing per item. */
#include "assets/store.h"

struct haul__group {
    haul__buffer items; /* of haul__asset * */
    size_t done, failed, unsized;
    uint64_t bytes, bytes_done;
    float fraction;
};

/* An item weighs this many bytes besides its own, for the work that any file takes. */
static const double item_weight = 4096;

static size_t item_count(const haul__group *group) {
    return HAUL__COUNT(group->items, void *);
}

/* `sign` is 1, or -1 to take back what was counted. */
static void count(haul__group *group, const haul__asset *asset, int sign) {
    haul_state state = asset->state;
    bool is_done = state == HAUL_READY || state == HAUL_FAILED, is_sized = asset->size != HAUL_SIZE_UNKNOWN;
    uint64_t size = is_sized ? asset->size : asset->arrived;
    group->done += (size_t)sign * is_done;
    group->failed += (size_t)sign * (state == HAUL_FAILED);
    group->unsized += (size_t)sign * (!is_sized && !is_done);
    group->bytes += (uint64_t)sign * size;
    group->bytes_done += (uint64_t)sign * (is_done ? size : asset->arrived);
}

static void count_in_groups(const haul__asset *asset, int sign) {
    for (const haul__membership *membership = asset->groups; membership; membership = membership->next)
        count(membership->group, asset, sign);
}

void haul__asset_set_state(haul__asset *asset, haul_state state) {
    count_in_groups(asset, -1);
    atomic_store_explicit(&asset->state, state, memory_order_release);
    count_in_groups(asset, 1);
}

void haul__asset_set_progress(haul__asset *asset, uint64_t size, uint64_t arrived) {
    count_in_groups(asset, -1);
    asset->size = size == HAUL_SIZE_UNKNOWN ? asset->size : size;
    /* A retry starts from nothing, but progress never goes back. */
    asset->arrived = HAUL__MIN(HAUL__MAX(asset->arrived, arrived), asset->size);
    count_in_groups(asset, 1);
}

static haul__group *group_of(haul_store *store, haul_group handle) {
    const haul__slot *slot = haul__slot_find(&store->groups, handle.slot, handle.generation);
    return slot ? slot->item : NULL;
}

static haul__membership **membership_in(haul__asset *asset, const haul__group *group) {
    haul__membership **link = &asset->groups;
    while (*link && (*link)->group != group)
        link = &(*link)->next;
    return link;
}

static bool add(haul_store *store, haul__group *group, haul__asset *asset) {
    if (!group || !asset)
        return false;
    haul__membership **link = membership_in(asset, group);
    if (*link)
        return true;
    haul__membership *membership = haul__pool_take(&store->records, sizeof *membership);
    if (!membership || !haul__buffer_append(store->allocator, &group->items, &asset, sizeof(void *))) {
        haul__pool_give(&store->records, membership, sizeof *membership);
        return false;
    }
    *membership = (haul__membership){group, NULL};
    *link = membership;
    asset->references++;
    count(group, asset, 1);
    return true;
}

bool haul_group_add(haul_store *store, haul_group group, haul_asset asset) {
    haul__lock(store->scheduler);
    bool ok = add(store, group_of(store, group), haul__asset_of(store, asset));
    haul__unlock(store->scheduler);
    return ok;
}

haul_group haul_group_load(haul_store *store, const char *const *locators, size_t count,
                           const haul_load_options *options) {
    haul__group *group = store->is_closing ? NULL : haul__alloc_zeroed(store->allocator, 1, sizeof *group);
    const haul__slot *slot = group ? haul__slot_take(store->allocator, &store->groups, group) : NULL;
    if (!slot) {
        haul__free(store->allocator, group, sizeof *group);
        return (haul_group){0};
    }
    haul_group handle = {slot->number, slot->generation};
    for (size_t i = 0; i < count; i++) {
        haul_asset loaded = haul_load(store, locators[i], options);
        haul__lock(store->scheduler);
        haul__asset *asset = haul__asset_of(store, loaded);
        bool ok = add(store, group, asset);
        if (asset)
            haul__asset_release(store, asset);
        haul__unlock(store->scheduler);
        if (!ok) {
            haul_group_release(store, handle);
            return (haul_group){0};
        }
    }
    return handle;
}

haul_asset haul_group_item(haul_store *store, haul_group group, size_t index) {
    const haul__group *found = group_of(store, group);
    return found && index < item_count(found) ? haul__handle_of(HAUL__ITEMS(found->items, haul__asset *)[index]->slot)
                                              : (haul_asset){0};
}

static haul_state state_of(const haul__group *group) {
    return !group                            ? HAUL_INVALID
           : group->done < item_count(group) ? HAUL_LOADING
           : group->failed                   ? HAUL_FAILED
                                             : HAUL_READY;
}

/* An item of unknown size is taken to be an average one. */
static float fraction_of(const haul__group *group) {
    size_t items = item_count(group), sized = items - group->unsized;
    double expected = (double)group->bytes * (double)items / (double)HAUL__MAX(sized, 1);
    double fraction = ((double)group->bytes_done + item_weight * (double)group->done) /
                      (expected * (sized ? 1 : 2) + item_weight * (double)items);
    return HAUL__MIN((float)fraction, 0.999F);
}

haul_progress haul_group_progress(haul_store *store, haul_group group) {
    haul__group *found = group_of(store, group);
    if (!found)
        return (haul_progress){0};
    haul__lock(store->scheduler);
    haul_progress progress = {
        state_of(found), item_count(found), found->done, found->failed, found->bytes, found->bytes_done, 1};
    if (progress.state == HAUL_LOADING) {
        float now = fraction_of(found);
        progress.fraction = found->fraction < 1 ? HAUL__MAX(found->fraction, now) : now;
    }
    found->fraction = progress.fraction;
    haul__unlock(store->scheduler);
    return progress;
}

static bool has_ended(haul_store *store, const void *handle) {
    return state_of(group_of(store, *(const haul_group *)handle)) != HAUL_LOADING;
}

haul_state haul_group_wait(haul_store *store, haul_group group, uint32_t timeout_ms) {
    haul__lock(store->scheduler);
    haul__wait(store, has_ended, &group, timeout_ms);
    haul_state state = state_of(group_of(store, group));
    haul__unlock(store->scheduler);
    return state;
}

static void destroy(haul_store *store, haul__slot *slot) {
    haul__group *group = slot->item;
    for (size_t i = 0; i < item_count(group); i++) {
        haul__asset *asset = HAUL__ITEMS(group->items, haul__asset *)[i];
        haul__membership **link = &asset->groups;
        while ((*link)->group != group)
            link = &(*link)->next;
        haul__membership *membership = *link;
        *link = membership->next;
        haul__pool_give(&store->records, membership, sizeof *membership);
        haul__asset_release(store, asset);
    }
    haul__buffer_free(store->allocator, &group->items);
    haul__free(store->allocator, group, sizeof *group);
    haul__slot_recycle(&store->groups, slot);
}

void haul_group_release(haul_store *store, haul_group group) {
    haul__slot *slot = haul__slot_find(&store->groups, group.slot, group.generation);
    if (!slot)
        return;
    haul__lock(store->scheduler);
    destroy(store, slot);
    haul__unlock(store->scheduler);
}

void haul__groups_close(haul_store *store) {
    for (uint32_t number = 1; number <= store->groups.used; number++)
        if (haul__slot_at(&store->groups, number)->live)
            destroy(store, haul__slot_at(&store->groups, number));
}
