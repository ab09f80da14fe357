/* Edges, and the news that travels along them: readiness, failure, changes, priority and retries. It goes through one
 * queue and never recurses, so a chain may be of any length, and each step costs only what it affects. */
#include "assets/store.h"

#include "base/error.h"

void haul__tell(haul_store *store, haul__asset *asset, unsigned news) {
    if (!asset->news) {
        asset->next_with_news = NULL;
        *(store->first_with_news ? &store->last_with_news->next_with_news : &store->first_with_news) = asset;
        store->last_with_news = asset;
    }
    asset->news = (uint16_t)(asset->news | news | HAUL__NEWS_TOUCHED);
}

static haul__standing standing_of(const haul__edge *edge) {
    const haul__asset *owner = edge->from->asset, *target = edge->to;
    if (!owner || edge->is_weak || owner->failure == edge->from)
        return HAUL__SETTLED;
    /* A reload waits for other reloads, so that it never pairs a new value with an old one. A first load cannot, since
     * haul_wait replaces no value. */
    haul_state state = target->state;
    bool is_pending = state == HAUL_LOADING || (owner->load == edge->from && owner->shown && haul__is_busy(target));
    if (edge->kind == HAUL__EDGE_NEEDS || (edge->kind == HAUL__EDGE_PART_OF && !edge->pinned))
        return is_pending && !edge->pinned ? HAUL__AWAITED_INPUT : HAUL__SETTLED;
    return is_pending              ? HAUL__AWAITED
           : state == HAUL_FAILED  ? HAUL__BROKEN
           : state == HAUL_UNBOUND ? HAUL__UNBOUND
                                   : HAUL__SETTLED;
}

static void recount(haul__edge *edge) {
    haul__load *load = edge->from;
    haul__standing standing = standing_of(edge);
    if (standing == edge->standing)
        return;
    load->standings[edge->standing]--;
    load->standings[edge->standing = (uint8_t)standing]++;
    if (load->asset)
        haul__tell(load->store, load->asset, HAUL__NEWS_TOUCHED);
}

/* Only a store with a budget for unused Assets needs to know which ones the program still reaches. */
static void update_holding(haul__edge *edge) {
    const haul__asset *owner = edge->from->asset;
    bool is_holding = owner && owner->is_held && !edge->is_weak;
    if (is_holding == edge->is_holding)
        return;
    edge->is_holding = is_holding;
    edge->to->held_edges += is_holding ? 1 : (uint32_t)-1;
    haul__tell(edge->from->store, edge->to, HAUL__NEWS_TOUCHED);
}

void haul__edges_recount(haul__load *load) {
    for (haul__edge *edge = load ? load->edges : NULL; edge; edge = edge->next) {
        recount(edge);
        update_holding(edge);
    }
}

static haul__edge *attach(haul__load *from, haul__asset *to, haul__edge_kind kind, bool is_weak) {
    haul__edge *edge = haul__pool_take(&from->store->records, sizeof *edge);
    if (!edge)
        return NULL;
    *edge = (haul__edge){.next = from->edges, .from = from, .to = to, .kind = (uint8_t)kind, .is_weak = is_weak};
    from->edges = edge;
    from->standings[HAUL__SETTLED]++;
    haul__list_append(&to->dependents, &edge->link);
    recount(edge);
    update_holding(edge);
    return edge;
}

/* Looks from both ends in step, since either may have very many edges. */
haul__edge *haul__edge_between(const haul__load *load, const haul__asset *target, haul__edge_kind kind) {
    const haul__link *link = target->dependents.last;
    for (haul__edge *edge = load->edges; edge && link; edge = edge->next, link = link->previous) {
        haul__edge *other = HAUL__CONTAINER(link, haul__edge, link);
        if (edge->to == target && edge->kind == kind)
            return edge;
        if (other->from == load && other->kind == kind)
            return other;
    }
    return NULL;
}

haul__edge *haul__edge_add(haul__load *from, haul__asset *to, haul__edge_kind kind, haul_error *error) {
    haul__edge *edge = NULL;
    /* Most edges of a reload are there already, and so close no cycle. */
    const haul__load *result = from->asset->result, *failure = kind == HAUL__EDGE_NEEDS ? from->asset->failure : NULL;
    bool is_known =
        (result && haul__edge_between(result, to, kind)) || (failure && haul__edge_between(failure, to, kind));
    if (!is_known && !haul__check_for_cycle(from->store, from->asset, to, error)) {
        if (to != from->asset)
            haul__edge_add_weak(from, to, HAUL__EDGE_REFUSED);
    } else if (!(edge = attach(from, to, kind, false))) {
        (void)haul__fail_memory(error);
    }
    if (!edge)
        haul__asset_release(from->store, to);
    else if (kind == HAUL__EDGE_ALIAS)
        from->alias = edge;
    return edge;
}

haul__edge *haul__edge_add_weak(haul__load *from, haul__asset *to, haul__edge_kind kind) {
    return attach(from, to, kind, true);
}

void haul__edge_pin(haul__edge *edge) {
    if (edge->pinned)
        return;
    edge->pinned = edge->to->shown;
    edge->pinned->pins++;
    recount(edge);
}

void haul__edge_weaken(haul__edge *edge) {
    if (edge->is_weak)
        return;
    haul__load_unpin(edge->pinned);
    edge->pinned = NULL;
    edge->is_weak = true;
    recount(edge);
    update_holding(edge);
    haul__asset_release(edge->from->store, edge->to);
}

void haul__edges_drop(haul__load *load) {
    haul_store *store = load->store;
    while (load->edges) {
        haul__edge *edge = load->edges;
        haul__asset *target = edge->to;
        load->edges = edge->next;
        haul__edge_weaken(edge);
        haul__list_remove(&target->dependents, &edge->link);
        haul__pool_give(&store->records, edge, sizeof *edge);
        if (!target->slot && !target->shelf && !target->dependents.first)
            haul__asset_shelve(store, target, HAUL__UNUSED);
    }
    load->alias = NULL;
}

void haul__asset_show(haul__asset *asset, haul__load *load) {
    if (load)
        load->pins++;
    haul__load_unpin(asset->shown);
    asset->shown = load;
    asset->record->shown_type = load ? load->type : NULL;
    asset->record->shown_value = load ? load->value : NULL;
}

static haul_state state_of(const haul__asset *asset) {
    const haul__load *result = asset->result;
    if (!result)
        return asset->load ? HAUL_LOADING : asset->is_program_alias ? HAUL_UNBOUND : HAUL_FAILED;
    if (result->standings[HAUL__AWAITED] || (asset->load && !asset->shown))
        return HAUL_LOADING;
    return result->standings[HAUL__BROKEN] || (asset->failure && !asset->shown) ? HAUL_FAILED
           : result->standings[HAUL__UNBOUND]                                   ? HAUL_UNBOUND
                                                                                : HAUL_READY;
}

/* An alias keeps its value while its name is looked up again, or if that failed: the old target may be something else
 * by now. */
static void follow_target(haul_store *store, haul__asset *alias, const haul__asset *target, unsigned news) {
    if (!alias->shown && !target->shown)
        return;
    bool keeps_value = (alias->load || alias->failure) && alias->shown && target->shown && !alias->is_program_alias;
    bool is_modified = !keeps_value && alias->shown && (alias->shown != target->shown || (news & HAUL__NEWS_MODIFIED));
    alias->final = target->final;
    if (!keeps_value)
        haul__asset_show(alias, target->shown);
    haul__edges_recount(alias->load);
    haul__tell(store, alias, is_modified ? HAUL__NEWS_MODIFIED : HAUL__NEWS_SHOWN);
}

/* `new_state` is HAUL_INVALID if the target's is as before. */
static void pass_up(haul_store *store, haul__edge *edge, unsigned news, haul_state new_state) {
    const haul__load *load = edge->from;
    haul__asset *owner = load->asset;
    recount(edge);
    if (!owner)
        return;
    bool is_input = edge->kind == HAUL__EDGE_NEEDS || edge->kind == HAUL__EDGE_PART_OF;
    /* The failure may still be on its way to the owner's thread. */
    bool has_failed = owner->load ? owner->load == load && load->error && !load->waits : owner->failure == load;
    /* A Fragment that has no value is loading whenever its document is. */
    bool may_recover =
        new_state == HAUL_READY || (new_state == HAUL_LOADING && edge->kind == HAUL__EDGE_PART_OF && !owner->shown);
    unsigned changes = HAUL__NEWS_MODIFIED | HAUL__NEWS_SHOWN | (is_input ? 0 : HAUL__NEWS_DEPENDENCY_MODIFIED);
    if (has_failed && (is_input || edge->kind == HAUL__EDGE_REFUSED) && (may_recover || (news & changes)))
        haul__tell(store, owner, HAUL__NEWS_REBUILD);
    if (owner->failure == load || edge->kind == HAUL__EDGE_REFUSED)
        return;
    if (is_input && (edge->pinned || edge->is_weak) && (news & HAUL__NEWS_MODIFIED))
        haul__tell(store, owner, HAUL__NEWS_REBUILD);
    if (owner->load == edge->from && edge->kind == HAUL__EDGE_ALIAS)
        haul__tell(store, owner, HAUL__NEWS_TOUCHED);
    if (owner->result != edge->from || edge->kind == HAUL__EDGE_NEEDS)
        return;
    if (edge->kind == HAUL__EDGE_ALIAS && (news & (HAUL__NEWS_MODIFIED | HAUL__NEWS_SHOWN)))
        follow_target(store, owner, edge->to, news);
    if ((news & HAUL__NEWS_DEPENDENCY_MODIFIED) || (edge->kind == HAUL__EDGE_DEPENDS && (news & HAUL__NEWS_MODIFIED)))
        haul__tell(store, owner, HAUL__NEWS_DEPENDENCY_MODIFIED);
    if (edge->kind != HAUL__EDGE_DEPENDS && (news & HAUL__NEWS_RELOAD_FAILED))
        haul__tell(store, owner, HAUL__NEWS_RELOAD_FAILED);
}

static void pass_down(haul_store *store, const haul__asset *asset, const haul__load *load, unsigned news) {
    for (const haul__edge *edge = load ? load->edges : NULL; edge; edge = edge->next) {
        if (edge->is_weak)
            continue;
        if ((news & HAUL__NEWS_RAISED) && (edge->to->state == HAUL_LOADING || edge->to->load))
            haul__asset_raise(store, edge->to, asset->priority);
        if ((news & HAUL__NEWS_RETRY) && edge->to->state == HAUL_FAILED)
            haul__tell(store, edge->to, HAUL__NEWS_RETRY);
    }
}

static void reload(haul_store *store, haul__asset *asset, unsigned news) {
    if (asset->slot) {
        if (!asset->is_program_alias && asset->is_named && !store->is_closing)
            haul__load_restart(store, asset, news & HAUL__NEWS_RELOADS);
        return;
    }
    /* Nobody holds it, so it is only dropped; but what was built from it has to be built again. */
    asset->is_stale = true;
    asset->is_doubted = !(news & HAUL__NEWS_REBUILD);
    asset->may_have_changed |= (news & HAUL__NEWS_RELOADS) != HAUL__NEWS_REROUTE;
    if (asset->shelf == HAUL__CACHED || asset->is_doubted)
        haul__asset_shelve(store, asset, HAUL__UNUSED);
    if (asset->is_doubted || asset->visited_in == store->search)
        return;
    asset->visited_in = store->search;
    for (haul__link *link = asset->dependents.first; link; link = link->next) {
        const haul__edge *edge = HAUL__CONTAINER(link, haul__edge, link);
        if (edge->from->asset && edge->kind != HAUL__EDGE_DEPENDS && edge->kind != HAUL__EDGE_ALIAS)
            haul__tell(store, edge->from->asset, HAUL__NEWS_REBUILD);
    }
}

static void act_on_wishes(haul_store *store, haul__asset *asset, unsigned news) {
    bool retries_itself = (news & HAUL__NEWS_RETRY) && !asset->shown && asset->failure && !asset->load && asset->slot;
    if ((news & HAUL__NEWS_RELOADS) || retries_itself)
        reload(store, asset, retries_itself ? HAUL__NEWS_REBUILD : news);
    if ((news & HAUL__NEWS_RAISED) && asset->load) {
        haul__job_raise(store->scheduler, &asset->load->job, asset->priority);
        if (asset->load->fetch)
            haul__fetch_raise(asset->load->fetch, asset->priority);
    }
    if (news & (HAUL__NEWS_RAISED | HAUL__NEWS_RETRY)) {
        pass_down(store, asset, asset->result, news);
        pass_down(store, asset, asset->load, news & ~(unsigned)HAUL__NEWS_RETRY);
    }
}

static void account(haul_store *store, haul__asset *asset) {
    if (asset->is_held != (asset->holds || asset->held_edges)) {
        asset->is_held = !asset->is_held;
        haul__edges_recount(asset->result);
        haul__edges_recount(asset->load);
        haul__edges_recount(asset->failure);
    }
    uint64_t cost = asset->is_held || !asset->shown ? 0
                                                    : sizeof *asset + sizeof(haul__load) + asset->key_length +
                                                          (asset->result ? asset->result->cost : 0);
    store->idle_bytes += cost - asset->idle_cost;
    asset->idle_cost = cost;
}

static void tell_program(haul_store *store, const haul__asset *asset, unsigned news, bool has_new_state) {
    if (!asset->slot || asset->is_document)
        return;
    haul_state state = asset->state;
    if (news & HAUL__NEWS_MODIFIED)
        haul__event_post(store, asset->slot, HAUL_EVENT_MODIFIED);
    if (news & HAUL__NEWS_DEPENDENCY_MODIFIED)
        haul__event_post(store, asset->slot, HAUL_EVENT_DEPENDENCY_MODIFIED);
    if (has_new_state && (state == HAUL_READY || state == HAUL_FAILED)) {
        haul__event_post(store, asset->slot, state == HAUL_READY ? HAUL_EVENT_READY : HAUL_EVENT_FAILED);
        haul__callbacks_due(store, asset->slot);
    }
    if (news & HAUL__NEWS_RELOAD_FAILED)
        haul__event_post(store, asset->slot, HAUL_EVENT_FAILED);
}

static void process(haul_store *store, haul__asset *asset, unsigned news) {
    act_on_wishes(store, asset, news);
    if (store->idle_budget)
        account(store, asset);
    /* If it is in the queue again, so is news of what it waits for. */
    haul__load *load = asset->news ? NULL : asset->load;
    if (load && load->waits == HAUL__WAITS_FOR_INPUTS && !load->standings[HAUL__AWAITED_INPUT])
        haul__load_resume(load);
    else if (load && load->waits == HAUL__WAITS_TO_REPLACE)
        haul__load_consider_replacing(load);

    if (news & HAUL__NEWS_DEPENDENCY_MODIFIED) {
        if (asset->told_in == store->update)
            news &= ~(unsigned)HAUL__NEWS_DEPENDENCY_MODIFIED;
        asset->told_in = store->update;
    }
    haul_state state = state_of(asset);
    bool has_new_state = state != asset->state, is_busy = haul__is_busy(asset);
    if (has_new_state)
        haul__asset_set_state(asset, state);
    if (asset->expects)
        haul__expectation_review(store, asset, news);
    tell_program(store, asset, news, has_new_state);
    bool concerns_others =
        has_new_state || is_busy != asset->was_busy ||
        (news & (HAUL__NEWS_SHOWN | HAUL__NEWS_MODIFIED | HAUL__NEWS_DEPENDENCY_MODIFIED | HAUL__NEWS_RELOAD_FAILED));
    asset->was_busy = is_busy;
    if (state == HAUL_READY && !asset->shelf && asset->references == asset->holds && asset->holds)
        haul__asset_shelve(store, asset, HAUL__RESTLESS);
    for (haul__link *link = concerns_others ? asset->dependents.first : NULL; link; link = link->next)
        pass_up(store, HAUL__CONTAINER(link, haul__edge, link), news, has_new_state ? state : HAUL_INVALID);
}

void haul__settle(haul_store *store) {
    if (store->is_settling || !store->first_with_news)
        return;
    store->is_settling = true;
    store->search++;
    for (haul__asset *asset; (asset = store->first_with_news);) {
        unsigned news = asset->news;
        store->first_with_news = asset->next_with_news;
        asset->news = 0;
        process(store, asset, news);
    }
    store->is_settling = false;
}
