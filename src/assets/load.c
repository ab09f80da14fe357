/* One load's way: its bytes are fetched, a worker decodes them, and the owner delivers the result. */
#include "assets/store.h"

static void move_to(haul__load *load, haul__lane lane, void (*run)(haul__job *job)) {
    /* First, since the scheduler counts a queued job by its lane. */
    haul__job_remove(load->store->scheduler, &load->job);
    load->job.lane = (uint8_t)lane;
    load->job.run = run;
    haul__job_queue(load->store->scheduler, &load->job);
}

void haul__load_destroy(haul__load *load) {
    if (!load)
        return;
    haul_store *store = load->store;
    bool unloads = load->value && load->loader->loader.unload;
    if (unloads) {
        haul__unlock(store->scheduler);
        load->loader->loader.unload(load->loader->loader.user, load->value);
        haul__lock(store->scheduler);
    }
    haul_bytes_release(&load->bytes);
    haul__arena_free(store->allocator, &load->arena);
    haul__free(store->allocator, load->error, sizeof *load->error);
    haul__pool_give(&store->records, load, sizeof *load);
}

static void sweep(haul__job *job) {
    haul__load_destroy(HAUL__CONTAINER(job, haul__load, job));
}

/* Whoever has a pointer into it may use that until the next update. */
static void discard(haul__load *load) {
    if (load)
        move_to(load, HAUL__LANE_SWEEP, sweep);
}

static void deliver(haul__job *job) {
    haul__load *load = HAUL__CONTAINER(job, haul__load, job);
    haul_store *store = load->store;
    haul__asset *asset = load->asset;
    bool replaces = asset->result != NULL;
    asset->load = NULL;
    discard(asset->failure);
    asset->failure = load->value ? NULL : load;
    if (load->value) {
        discard(asset->result);
        asset->result = load;
    }
    /* A reload that fails leaves the last good value. */
    haul__asset_set_state(asset, asset->result ? HAUL_READY : HAUL_FAILED);
    haul__event_post(store, asset->slot,
                     !load->value ? HAUL_EVENT_FAILED
                     : replaces   ? HAUL_EVENT_MODIFIED
                                  : HAUL_EVENT_READY);
    haul__callbacks_due(store, asset->slot);
    if (asset->is_stale)
        haul__asset_reload(store, asset);
}

static void finish(haul__load *load) {
    if (!load->asset->result) {
        move_to(load, HAUL__LANE_DELIVER, deliver);
        return;
    }
    load->job.lane = HAUL__LANE_DELIVER;
    load->job.run = deliver;
    haul__job_park(load->store->scheduler, &load->job, &load->store->replacements);
}

static void decode(haul__job *job) {
    haul__load *load = HAUL__CONTAINER(job, haul__load, job);
    haul__scheduler *scheduler = load->store->scheduler;
    /* Copies, since the Asset may be released and freed meanwhile. */
    const haul_type *type = load->asset->type;
    char key[HAUL_LOCATOR_MAX];
    memcpy(key, load->asset->key, load->asset->key_length + 1);
    load->is_decoding = true;
    haul__unlock(scheduler);
    haul__decode(load, type, key);
    haul__lock(scheduler);
    load->is_decoding = false;
    if (!load->keeps_bytes || !load->value)
        haul_bytes_release(&load->bytes);
    if (load->asset)
        finish(load);
    else
        discard(load);
}

static void take_bytes(haul__load *load, const haul_bytes *bytes, haul__bundle *bundle) {
    haul__asset *asset = load->asset;
    load->bytes = haul_bytes_retain(bytes);
    load->size = bytes->size;
    load->bundle = bundle;
    if (bundle)
        haul__bundle_hold(bundle);
    if (asset->held)
        haul__bundle_drop(asset->held);
    asset->held = bundle;
    haul__asset_set_progress(asset, bytes->size, bytes->size);
    move_to(load, HAUL__LANE_DECODE, decode);
}

static void on_fetched(void *owner, const haul__fetched *fetched) {
    haul__load *load = owner;
    do {
        haul__load *next = load->sharer;
        load->fetch = NULL;
        load->sharer = load;
        if (fetched->error) {
            haul__load_fail(load, fetched->error);
            finish(load);
        } else {
            take_bytes(load, &fetched->bytes, fetched->bundle);
        }
        load = next;
    } while (load != owner);
}

static void on_progress(void *owner, uint64_t size, uint64_t arrived) {
    const haul__load *load = owner;
    do
        haul__asset_set_progress(load->asset, size, arrived);
    while ((load = load->sharer) != owner);
}

/* The same External as another type is read once: by joining that read, or from the bytes that it kept. */
static bool share(haul__load *load) {
    const haul__asset *asset = load->asset;
    for (haul__asset *other = NULL; (other = haul__asset_sibling(load->store, asset, other));) {
        haul__load *theirs = other->load ? other->load : other->result;
        if (other == asset || other->is_stale || !other->slot || !theirs)
            continue;
        if (theirs->fetch) {
            load->fetch = theirs->fetch;
            load->sharer = theirs->sharer;
            theirs->sharer = load;
            haul__fetch_raise(load->fetch, asset->priority);
            return true;
        }
        if (theirs->bytes.owner) {
            take_bytes(load, &theirs->bytes, theirs->bundle);
            return true;
        }
    }
    return false;
}

bool haul__load_start(haul_store *store, haul__asset *asset, const haul__address *address, const haul_error *refusal,
                      const haul_load_options *options) {
    haul__load *load = haul__pool_take(&store->records, sizeof *load);
    if (!load)
        return false;
    load->job = haul__job_make(store->scheduler, decode, HAUL__LANE_DECODE, asset->priority);
    load->store = store;
    load->asset = asset;
    load->sharer = load;
    if (!address) {
        haul__load_fail(load, refusal);
        finish(load);
    } else if (!share(load) &&
               !(load->fetch = haul__fetch_start(address, &(haul__fetch_options){.priority = asset->priority,
                                                                                 .use_bundle = options->use_bundle,
                                                                                 .user = options->user,
                                                                                 .on_end = on_fetched,
                                                                                 .on_progress = on_progress,
                                                                                 .owner = load}))) {
        haul__load_destroy(load);
        return false;
    }
    asset->load = load;
    asset->is_stale = false;
    if (!asset->result)
        haul__asset_set_state(asset, HAUL_LOADING);
    return true;
}

void haul__load_forget_chooser(const haul__load *load) {
    haul__fetch_options *options = &load->fetch->options;
    if (options->use_bundle == HAUL_BUNDLE_NEVER)
        return;
    options->use_bundle = load->store->sources.use_bundle;
    options->user = load->store->sources.user;
}

static void leave_fetch(haul__load *load) {
    haul__load *before = load;
    while (before->sharer != load)
        before = before->sharer;
    before->sharer = load->sharer;
    if (before == load) {
        haul__fetch_cancel(load->fetch);
    } else if (load->fetch->options.owner == load) {
        /* Its handle is gone, so haul_withdraw could no longer find the chooser that came with it. */
        haul__load_forget_chooser(load);
        load->fetch->options.owner = before;
    }
}

void haul__load_cancel(haul__load *load) {
    load->asset->load = NULL;
    load->asset = NULL;
    load->is_cancelled = true;
    if (load->is_decoding)
        return;
    if (load->fetch)
        leave_fetch(load);
    discard(load);
}

void haul__load_raise(haul__load *load, int priority) {
    haul__job_raise(load->store->scheduler, &load->job, priority);
    if (load->fetch)
        haul__fetch_raise(load->fetch, priority);
}
