/* The owner's share of the work. */
#include "assets/store.h"

#include "sources/results.h"
#include "sources/watcher.h"

static void begin_round(haul_store *store) {
    store->round++;
    haul__jobs_wake(store->scheduler, &store->deferred);
}

static bool deliver_one(haul_store *store) {
    return haul__run_lane(store->scheduler, HAUL__LANE_CALLBACK) ||
           haul__run_lane(store->scheduler, HAUL__LANE_DELIVER);
}

static bool sweep_one(haul_store *store) {
    if (haul__run_lane(store->scheduler, HAUL__LANE_SWEEP))
        return true;
    if (haul__assets_sweep_one(store))
        return true;
    /* These cost so little that a batch is one item. */
    bool any = store->retired || store->shelves[HAUL__RESTLESS].first;
    for (int count = 0; store->retired && count < 256; count++) {
        haul__slot *slot = haul__slot_at(&store->slots, store->retired);
        store->retired = slot->next;
        haul__slot_recycle(&store->slots, slot);
    }
    haul__rest_some(store);
    return any;
}

static bool trim_one(haul_store *store) {
    return haul__pool_trim(&store->sources.fetches) || haul__pool_trim(&store->records) ||
           haul__pool_trim(&store->lasting);
}

static bool replace_one(haul_store *store) {
    if (store->shelves[HAUL__CHORES].first) {
        haul__do_chore(store, HAUL__CONTAINER(store->shelves[HAUL__CHORES].first, haul__asset, shelved));
        return true;
    }
    haul__job *job = haul__job_first(&store->replacements);
    if (job) {
        haul__job_remove(store->scheduler, job);
        job->run(job);
    }
    return job != NULL;
}

static bool advance_one(haul_store *store) {
    haul__scheduler *scheduler = store->scheduler;
    bool works = !scheduler->has_threads && !(scheduler->host.submit && scheduler->worker_limit);
    return deliver_one(store) || replace_one(store) || (works && haul__run_work(scheduler)) ||
           (!scheduler->has_threads && haul__poll(scheduler) && (works || !scheduler->runnable));
}

static bool has_time(uint64_t deadline) {
    return deadline == HAUL__NEVER || haul__now() < deadline;
}

void haul_update(haul_store *store, uint32_t budget_us) {
    haul__scheduler *scheduler = store->scheduler;
    uint64_t deadline = budget_us ? haul__now() + UINT64_C(1000) * budget_us : HAUL__NEVER;
    haul__lock(scheduler);
    begin_round(store);
    store->update++;
    if (HAUL__HAS_FILES && store->sources.watcher)
        haul__watcher_poll(&store->sources);
    /* Before anything else, so that a busy frame cannot starve the network into a time-out. */
    if (!scheduler->has_threads)
        haul__poll(scheduler);

    /* If sweeping took a whole budget, the next one goes to loads first, so that neither starves the other. */
    bool sweeps = !store->sweeping_took_all || !budget_us || !advance_one(store);
    store->sweeping_took_all = false;
    while (sweeps && !store->sweeping_took_all && sweep_one(store))
        store->sweeping_took_all = !has_time(deadline);
    for (bool is_first = sweeps; !store->sweeping_took_all && (is_first || has_time(deadline)) && advance_one(store);)
        is_first = false;
    for (bool is_first = true; (is_first || has_time(deadline)) && trim_one(store);)
        is_first = false;
    if (store->sources.results.size)
        haul__results_drop(&store->sources, false);
    if (store->sources.block_bytes > store->sources.block_budget)
        haul__spool_trim(&store->sources);
    haul__warnings_flush(&store->sources);
    haul__unlock(scheduler);
}

void haul__wait(haul_store *store, bool (*is_settled)(haul_store *store, const void *subject), const void *subject,
                uint32_t timeout_ms) {
    haul__scheduler *scheduler = store->scheduler;
    uint64_t deadline = timeout_ms ? haul__now() + timeout_ms * HAUL__MILLISECOND : HAUL__NEVER;
    begin_round(store);
    bool has_napped = false;
    do {
        if (haul__run_lane(scheduler, HAUL__LANE_CALLBACK))
            continue;
        if (is_settled(store, subject))
            break;
        /* It helps a host's job system too, which may be waiting for this very thread. */
        if (haul__run_lane(scheduler, HAUL__LANE_DELIVER) || (!scheduler->has_threads && haul__run_work(scheduler))) {
            has_napped = false;
            continue;
        }
        if (haul__job_first(&store->deferred)) {
            begin_round(store);
        } else if (!has_napped && haul__nap(scheduler, deadline)) {
            has_napped = true;
        } else if (!haul__idle(scheduler, deadline) && !haul__job_first(&scheduler->lanes[HAUL__LANE_DELIVER])) {
            if (!timeout_ms)
                haul__warn(&store->sources, "a browser does not allow waiting for the network, so haul_wait returns "
                                            "while the load goes on; call haul_update each frame until it has ended");
            break;
        }
    } while (has_time(deadline));
    haul__warnings_flush(&store->sources);
}

static bool has_ended(haul_store *store, const void *handle) {
    return haul_state_of(store, *(const haul_asset *)handle) != HAUL_LOADING;
}

haul_state haul_wait(haul_store *store, haul_asset asset, uint32_t timeout_ms) {
    haul__lock(store->scheduler);
    haul__wait(store, has_ended, &asset, timeout_ms);
    haul_state state = haul_state_of(store, asset);
    haul__unlock(store->scheduler);
    return state;
}
