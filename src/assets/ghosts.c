/* What stays of an Asset that others were only built from: its name, where it came from, and what its bytes were. */
#include "assets/store.h"

static const haul__hash no_hash;

static void report_change(const haul__load *ghost) {
    if (ghost->asset)
        haul__tell(ghost->store, ghost->asset, HAUL__NEWS_REBUILD);
}

static void compare_bytes(haul__job *job) {
    haul__load *ghost = HAUL__CONTAINER(job, haul__load, job);
    haul_store *store = ghost->store;
    ghost->pins++;
    haul__unlock(store->scheduler);
    haul__hash hash = haul__hash_of(ghost->bytes.data, ghost->bytes.size);
    haul_bytes_release(&ghost->bytes);
    haul__lock(store->scheduler);
    if (!haul__hash_equal(hash, ghost->hash))
        report_change(ghost);
    haul__load_unpin(ghost);
    haul__settle(store);
}

static void on_fetched(void *owner, const haul__fetched *fetched) {
    haul__load *ghost = owner;
    ghost->fetch = NULL;
    if (fetched->is_unchanged && fetched->layer == ghost->layer)
        return;
    ghost->layer = fetched->layer;
    if (fetched->error || ghost->is_renamed != (fetched->redirect != NULL) ||
        (fetched->redirect && (!ghost->edges || strcmp(ghost->edges->to->key, fetched->redirect->key) != 0))) {
        report_change(ghost);
    } else if (!fetched->redirect && !fetched->is_unchanged) {
        ghost->bundle = fetched->bundle;
        ghost->bytes = haul_bytes_retain(&fetched->bytes);
        ghost->job.run = compare_bytes;
        haul__job_queue(ghost->store->scheduler, &ghost->job);
    }
    haul__settle(ghost->store);
}

/* Finds out whether it has changed, without decoding it. False if that cannot be told. */
static bool start_check(haul__load *ghost) {
    haul__sources *sources = &ghost->store->sources;
    haul__address address;
    uint32_t served_by = ghost->asset->may_have_changed ? 0 : ghost->layer;
    if ((served_by || ghost->is_renamed || !haul__hash_equal(ghost->hash, no_hash)) &&
        haul__address_resolve(sources, sources->local, ghost->asset->key, &address, NULL))
        ghost->fetch = haul__fetch_start(
            &address,
            &(haul__fetch_options){.lane = HAUL__LANE_ROUTE,
                                   .never_bundles = ghost->asset->never_bundles,
                                   .form = haul__form_for(ghost->store, ghost->asset->type, ghost->asset->key),
                                   .known = ghost->hash,
                                   .served_by = served_by,
                                   .on_end = on_fetched,
                                   .owner = ghost});
    return ghost->fetch != NULL;
}

static haul__load *ghost_of(haul_store *store, haul__asset *asset) {
    const haul__load *result = asset->result;
    haul__load *ghost = result ? haul__load_create(store, asset) : NULL;
    if (!ghost)
        return NULL;
    ghost->hash = result->hash;
    ghost->is_renamed = result->is_renamed;
    ghost->bundle = result->bundle;
    ghost->layer = result->layer;
    for (const haul__edge *edge = result->edges; edge; edge = edge->next)
        if (edge->kind != HAUL__EDGE_DEPENDS && edge->kind != HAUL__EDGE_REFUSED)
            haul__edge_add_weak(ghost, edge->to, HAUL__EDGE_NEEDS);
    return ghost;
}

/* A cycle that led through it ends with it. */
static void retry_refused(haul_store *store, const haul__asset *asset) {
    for (const haul__link *link = asset->dependents.first; link; link = link->next) {
        const haul__edge *edge = HAUL__CONTAINER(link, haul__edge, link);
        if (edge->kind == HAUL__EDGE_REFUSED && edge->from->asset && !edge->from->is_running && edge->from->error)
            haul__tell(store, edge->from->asset, HAUL__NEWS_REBUILD);
    }
}

void haul__ghost_replace(haul_store *store, haul__asset *asset) {
    bool is_wanted = asset->dependents.first && !store->is_closing;
    haul__load *old = asset->result, *ghost = is_wanted ? ghost_of(store, asset) : NULL;
    /* After a reload that failed, what was built from it has to wait for the repair itself. */
    bool is_outdated = old && asset->failure;
    if (old && old->fetch) {
        haul__fetch_cancel(old->fetch);
        old->fetch = NULL;
    }
    haul__load_disown(old);
    haul__load_disown(asset->failure);
    asset->result = ghost;
    asset->failure = NULL;
    retry_refused(store, asset);
    if (is_wanted && (is_outdated || (asset->is_doubted && !(ghost && start_check(ghost)))))
        haul__tell(store, asset, HAUL__NEWS_REBUILD);
}
