/* The program's side of a sync. */
#include "assets/store.h"

#include "base/error.h"
#include "sources/mounts.h"
#include "sources/sync.h"

static haul_store *store_of(const haul_sync *sync) {
    return HAUL__CONTAINER(sync->source->sources, haul_store, sources);
}

haul_sync *haul_sync_start(haul_store *store, const haul_sync_options *options, haul_error *error) {
    static const haul_sync_options defaults;
    options = options ? options : &defaults;
    haul__lock(store->scheduler);
    haul__source *source = haul__layer_at(&store->sources, options->source, error);
    haul_sync *sync = source ? haul__sync_start(source, options->tag, !options->ask_first) : NULL;
    if (sync)
        sync->scope.has_originals = options->originals;
    haul__unlock(store->scheduler);
    if (source && !sync)
        (void)haul__fail_memory(error);
    return sync;
}

void haul_sync_confirm(haul_sync *sync) {
    haul__lock(store_of(sync)->scheduler);
    haul__sync_confirm(sync);
    haul__unlock(store_of(sync)->scheduler);
}

haul_sync_status haul_sync_status_of(haul_sync *sync) {
    haul__lock(store_of(sync)->scheduler);
    haul_sync_status status = sync->status;
    haul__unlock(store_of(sync)->scheduler);
    status.error = status.state == HAUL_SYNC_FAILED ? &sync->error : NULL;
    return status;
}

static bool is_at_rest(haul_store *store, const void *subject) {
    haul_sync_state state = ((const haul_sync *)subject)->status.state;
    (void)store;
    return state != HAUL_SYNC_CHECKING && state != HAUL_SYNC_DOWNLOADING;
}

haul_sync_status haul_sync_wait(haul_sync *sync, uint32_t timeout_ms) {
    haul_store *store = store_of(sync);
    haul__lock(store->scheduler);
    haul__wait(store, is_at_rest, sync, timeout_ms);
    haul__unlock(store->scheduler);
    return haul_sync_status_of(sync);
}

void haul_sync_release(haul_sync *sync) {
    if (!sync)
        return;
    haul__scheduler *scheduler = store_of(sync)->scheduler;
    haul__lock(scheduler);
    haul__sync_release(sync);
    haul__unlock(scheduler);
}

bool haul_is_offline(haul_store *store) {
    haul__sources *sources = &store->sources;
    haul__lock(store->scheduler);
    bool is_offline = sources->ports.is_offline || sources->local->is_from_cache;
    for (const haul__source *source = sources->named; source; source = source->next)
        is_offline |= source->is_from_cache && !source->is_void;
    haul__unlock(store->scheduler);
    return is_offline;
}
