#include "assets/group.h"

#include "base/error.h"

/* An item weighs this many bytes besides its own, for the work that any file takes. */
static const double item_weight = 4096;

/* `sign` is 1, or -1 to take back what was counted. An unbound alias has ended, since nothing will come by itself. */
static void count(haul__group *group, const haul__asset *asset, int sign) {
    haul_state state = asset->state;
    bool is_done = state != HAUL_LOADING, is_sized = asset->size != HAUL_SIZE_UNKNOWN;
    uint64_t size = is_sized ? asset->size : asset->arrived;
    size_t items = asset->is_document ? 0 : (size_t)sign;
    group->items += items;
    group->done += items * is_done;
    group->failed += items * (is_done && state != HAUL_READY);
    group->unsized += items * (!is_sized && !is_done);
    group->bytes += (uint64_t)sign * size;
    group->bytes_done += (uint64_t)sign * (is_done ? size : asset->arrived);
}

static void count_in_groups(const haul__asset *asset, int sign) {
    for (const haul__membership *membership = asset->groups; membership && !haul__alias_target(asset);
         membership = membership->next)
        count(membership->group, asset, sign);
}

void haul__asset_set_state(haul__asset *asset, haul_state state) {
    count_in_groups(asset, -1);
    asset->state = state;
    atomic_store_explicit(&asset->record->state, (uint8_t)state, memory_order_release);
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

static haul__membership **membership_in(haul__membership **link, const haul__group *group) {
    while (*link && (*link)->group != group)
        link = &(*link)->next;
    return link;
}

static void join(haul_store *store, haul__group *group, haul__asset *asset);

/* With a reference, unless the group has it already. */
static bool keep(haul_store *store, haul__group *group, haul__buffer *kept, haul__asset *asset) {
    haul__membership **link = membership_in(&asset->groups, group);
    if (*link && (*link)->is_direct)
        return true;
    if (!haul__buffer_room(store->allocator, kept, sizeof(void *)) ||
        (!*link && !(*link = haul__pool_take(&store->lasting, sizeof **link))))
        return false;
    (*link)->group = group;
    (*link)->is_direct = true;
    haul__buffer_append(store->allocator, kept, (void *)&asset->record, sizeof(void *));
    asset->references++;
    haul__asset_hold(store, asset);
    join(store, group, asset);
    return true;
}

static haul__asset *document_of(const haul__asset *asset) {
    const haul__load *load = !asset->is_derived ? NULL : asset->result ? asset->result : asset->load;
    const haul__edge *edge = haul__document_edge(load);
    return edge && edge->to->is_document ? edge->to : NULL;
}

/* Each link of a chain knows the group, and only its end is counted. */
static void join(haul_store *store, haul__group *group, haul__asset *asset) {
    for (; asset; asset = haul__alias_target(asset)) {
        haul__membership **link = membership_in(&asset->groups, group);
        if (!*link && !(*link = haul__pool_take(&store->lasting, sizeof **link))) {
            (void)haul__fail_memory(&group->error);
            return;
        }
        (*link)->group = group;
        if ((*link)->ways++)
            return;
        if (!haul__alias_target(asset))
            count(group, asset, 1);
        haul__asset *document = document_of(asset);
        if (document && !keep(store, group, &group->documents, document))
            (void)haul__fail_memory(&group->error);
    }
}

static void leave(haul_store *store, haul__group *group, haul__asset *asset) {
    for (; asset; asset = haul__alias_target(asset)) {
        haul__membership **link = membership_in(&asset->groups, group), *membership = *link;
        if (!membership || --membership->ways)
            return;
        *link = membership->next;
        haul__pool_give(&store->lasting, membership, sizeof *membership);
        if (!haul__alias_target(asset))
            count(group, asset, -1);
    }
}

void haul__groups_follow(haul_store *store, haul__asset *asset, haul__asset *before, haul__asset *after) {
    for (const haul__membership *membership = asset->groups; membership; membership = membership->next) {
        if (before)
            leave(store, membership->group, before);
        else
            count(membership->group, asset, -1);
        if (after)
            join(store, membership->group, after);
        else
            count(membership->group, asset, 1);
    }
}

static bool add(haul_store *store, haul__group *group, haul__asset *asset) {
    return group && asset && keep(store, group, &group->handles, asset);
}

bool haul_group_add(haul_store *store, haul_group group, haul_asset asset) {
    haul__lock(store->scheduler);
    bool ok = add(store, group_of(store, group), haul__asset_of(store, asset));
    haul__leave(store);
    return ok;
}

haul__group *haul__group_create(haul_store *store, haul_group *handle) {
    haul__group *group = store->is_closing ? NULL : haul__alloc_zeroed(store->allocator, 1, sizeof *group);
    const haul__slot *slot = group ? haul__slot_take(store->allocator, &store->groups, group) : NULL;
    if (!slot) {
        haul__free(store->allocator, group, sizeof *group);
        return NULL;
    }
    *handle = (haul_group){slot->number, slot->generation};
    return group;
}

bool haul__group_load_one(haul_store *store, haul__group *group, const char *locator,
                          const haul_load_options *options) {
    haul__unlock(store->scheduler);
    haul_asset loaded = haul_load(store, locator, options);
    haul__lock(store->scheduler);
    haul__record *record = haul__record_of(store, loaded);
    bool ok = record && add(store, group, haul__wake(store, record));
    if (record)
        haul__record_let_go(store, record);
    haul__settle(store);
    return ok;
}

haul_group haul_group_load(haul_store *store, const char *const *locators, size_t count,
                           const haul_load_options *options) {
    haul_group handle = {0};
    haul__lock(store->scheduler);
    haul__group *group = haul__group_create(store, &handle);
    bool ok = group != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = haul__group_load_one(store, group, locators[i], options);
    haul__unlock(store->scheduler);
    if (!ok)
        haul_group_release(store, handle);
    return ok ? handle : (haul_group){0};
}

haul_asset haul_group_item(haul_store *store, haul_group group, size_t index) {
    const haul__group *found = group_of(store, group);
    return found && index < HAUL__COUNT(found->handles, void *)
               ? haul__handle_of(haul__slot_at(&store->slots, HAUL__ITEMS(found->handles, haul__record *)[index]->slot))
               : (haul_asset){0};
}

const haul_error *haul_group_error(haul_store *store, haul_group group) {
    const haul__group *found = group_of(store, group);
    return found && !found->gathering && found->error.code ? &found->error : NULL;
}

static haul_state state_of(const haul__group *group) {
    if (!group)
        return HAUL_INVALID;
    return group->gathering || group->done < group->items ? HAUL_LOADING
           : group->failed || group->error.code           ? HAUL_FAILED
                                                          : HAUL_READY;
}

/* An item of unknown size is taken to be an average one. */
static float fraction_of(const haul__group *group) {
    size_t sized = group->items - group->unsized;
    double expected = (double)group->bytes * (double)group->items / (double)HAUL__MAX(sized, 1);
    double fraction = ((double)group->bytes_done + item_weight * (double)group->done) /
                      (expected * (sized ? 1 : 2) + item_weight * (double)group->items);
    return HAUL__MIN((float)fraction, 0.999F);
}

haul_progress haul_group_progress(haul_store *store, haul_group group) {
    haul__group *found = group_of(store, group);
    if (!found)
        return (haul_progress){0};
    haul__lock(store->scheduler);
    haul_progress progress = {
        state_of(found), found->items, found->done, found->failed, found->bytes, found->bytes_done, 1};
    if (progress.state == HAUL_LOADING) {
        float now = found->gathering ? 0 : fraction_of(found);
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

static void let_go(haul_store *store, haul__group *group, haul__buffer *kept) {
    for (size_t i = 0; i < HAUL__COUNT(*kept, void *); i++) {
        haul__record *record = HAUL__ITEMS(*kept, haul__record *)[i];
        if (record->is_resting) {
            haul__membership **link = membership_in(&record->groups, group), *membership = *link;
            *link = membership->next; /* NOLINT(clang-analyzer-core.NullDereference): what is kept is a member */
            haul__pool_give(&store->lasting, membership, sizeof *membership);
        } else {
            leave(store, group, record->asset);
        }
        haul__record_let_go(store, record);
    }
    haul__buffer_free(store->allocator, kept);
}

static void destroy(haul_store *store, haul__slot *slot) {
    haul__group *group = slot->item;
    if (group->gathering)
        haul__gathering_cancel(group->gathering);
    let_go(store, group, &group->handles);
    let_go(store, group, &group->documents);
    haul__free(store->allocator, group, sizeof *group);
    haul__slot_recycle(&store->groups, slot);
}

void haul_group_release(haul_store *store, haul_group group) {
    haul__slot *slot = haul__slot_find(&store->groups, group.slot, group.generation);
    if (!slot)
        return;
    haul__lock(store->scheduler);
    destroy(store, slot);
    haul__leave(store);
}

void haul__groups_close(haul_store *store) {
    for (uint32_t number = 1; number <= store->groups.used; number++)
        if (haul__slot_at(&store->groups, number)->live)
            destroy(store, haul__slot_at(&store->groups, number));
}
