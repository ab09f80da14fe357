/* A load's way from its loader to the program, on the owner's thread, and its end. */
#include "assets/store.h"

#include "base/error.h"

void haul__load_set_error(haul__load *load, const haul_error *error) {
    if (!load->error)
        load->error = haul__alloc(load->store->allocator, sizeof *load->error);
    if (load->error)
        *load->error = *error;
}

const haul_error *haul__load_error(const haul__load *load) {
    static const haul_error exhausted = {HAUL_ERROR_MEMORY, HAUL__OUT_OF_MEMORY};
    return load && load->error ? load->error : &exhausted;
}

void haul__load_drop_bytes(haul__load *load) {
    haul_bytes_release(&load->bytes);
    haul__pool_give(&load->store->lasting, load->kept, sizeof *load->kept);
    load->kept = NULL;
}

static void destroy(haul__job *job) {
    haul__load *load = HAUL__CONTAINER(job, haul__load, job);
    haul_store *store = load->store;
    haul__run_unload(load);
    haul__edges_drop(load);
    haul__load_drop_bytes(load);
    haul__chooser_release(store->allocator, load->chooser);
    haul__free(store->allocator, load->error, sizeof *load->error);
    haul__pool_give(&store->records, load, sizeof *load);
    haul__settle(store);
}

/* Whoever has a pointer into it may use that until the next update. */
void haul__load_unpin(haul__load *load) {
    if (!load || --load->pins)
        return;
    load->job.lane = HAUL__LANE_SWEEP;
    load->job.run = destroy;
    haul__job_queue(load->store->scheduler, &load->job);
}

void haul__load_disown(haul__load *load) {
    if (!load)
        return;
    load->asset = NULL;
    haul__edges_recount(load);
    haul__load_unpin(load);
}

void haul__commit(haul_store *store, haul__asset *asset, haul__load *load) {
    haul__asset *before = haul__alias_target(asset), *target = load && load->alias ? load->alias->to : NULL;
    haul__load *shown = target ? target->shown : load;
    bool is_modified = asset->shown && asset->shown != shown && load;
    haul__load_disown(asset->result);
    haul__load_disown(asset->failure);
    asset->result = load;
    asset->load = asset->failure = NULL;
    asset->final = target ? target->final : load ? asset : NULL;
    asset->is_modified = false;
    haul__asset_show(asset, shown);
    haul__edges_recount(load);
    if (before != target)
        haul__groups_follow(store, asset, before, target);
    haul__tell(store, asset, is_modified ? HAUL__NEWS_MODIFIED : HAUL__NEWS_SHOWN);
}

static bool may_replace(const haul__load *load) {
    return !load->standings[HAUL__AWAITED] && (!load->alias || load->alias->to->shown);
}

static void replace(haul__job *job) {
    haul__load *load = HAUL__CONTAINER(job, haul__load, job);
    if (may_replace(load)) {
        load->waits = HAUL__NOT_WAITING;
        haul__commit(load->store, load->asset, load);
    } else {
        haul__tell(load->store, load->asset, HAUL__NEWS_TOUCHED);
    }
    haul__settle(load->store);
}

void haul__load_consider_replacing(haul__load *load) {
    /* The value that it was to replace has gone with a removed alias. */
    if (!load->asset->shown) {
        haul__job_remove(load->store->scheduler, &load->job);
        load->waits = HAUL__NOT_WAITING;
        haul__commit(load->store, load->asset, load);
        return;
    }
    bool is_stuck = !load->standings[HAUL__AWAITED] && !may_replace(load);
    if (is_stuck && !load->is_stuck && load->alias->to->state == HAUL_FAILED)
        haul__tell(load->store, load->asset, HAUL__NEWS_RELOAD_FAILED);
    load->is_stuck = is_stuck;
    load->job.run = replace;
    if (may_replace(load) && !load->job.queue)
        haul__job_park(load->store->scheduler, &load->job, &load->store->replacements);
}

/* A reload that fails leaves the last good value. What the load was made from stays linked, so that it can recover. */
static void publish_failure(haul__load *load) {
    haul__asset *asset = load->asset;
    haul__load_disown(asset->failure);
    asset->failure = load;
    asset->load = NULL;
    for (haul__edge *edge = load->edges; edge; edge = edge->next) {
        haul__load_unpin(edge->pinned);
        edge->pinned = NULL;
        if (edge->kind == HAUL__EDGE_DEPENDS || edge->kind == HAUL__EDGE_ALIAS)
            haul__edge_weaken(edge);
    }
    haul__edges_recount(load);
    haul__tell(load->store, asset, asset->shown ? HAUL__NEWS_RELOAD_FAILED : HAUL__NEWS_TOUCHED);
}

static void publish(haul__load *load) {
    haul_store *store = load->store;
    haul__asset *asset = load->asset;
    if (load->is_unchanged) {
        /* The same bytes may come from another layer now, and it is that one's changes that count. */
        if (asset->result)
            asset->result->layer = load->layer;
        haul__load_cancel(load);
        haul__tell(store, asset, HAUL__NEWS_TOUCHED);
        /* An alias looked away while it was checked. */
        if (haul__alias_target(asset))
            haul__tell(store, haul__alias_target(asset), HAUL__NEWS_SHOWN);
        return;
    }
    if (!load->value && (!load->alias || load->error)) {
        publish_failure(load);
        return;
    }
    for (haul__edge *edge = load->edges; edge; edge = edge->next)
        if (edge->kind == HAUL__EDGE_NEEDS)
            haul__edge_weaken(edge);
    if (!asset->shown) {
        haul__commit(store, asset, load);
        return;
    }
    load->waits = HAUL__WAITS_TO_REPLACE;
    haul__tell(store, asset, HAUL__NEWS_TOUCHED);
}

static void deliver(haul__job *job) {
    haul__load *load = HAUL__CONTAINER(job, haul__load, job);
    haul_store *store = load->store;
    load->pins++;
    if (load->finishes)
        haul__run_finish(load);
    if (!load->value)
        haul__run_unload(load);
    if (!load->keeps_bytes || !load->value)
        haul__load_drop_bytes(load);
    if (load->asset)
        publish(load);
    haul__load_unpin(load);
    haul__settle(store);
    haul__rest_some(store);
}

void haul__load_finish(haul__load *load) {
    load->job.lane = HAUL__LANE_DELIVER;
    load->job.run = deliver;
    haul__job_queue(load->store->scheduler, &load->job);
}
