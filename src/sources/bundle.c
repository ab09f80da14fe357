#include "sources/bundle.h"

#include "base/error.h"
#include "sources/address.h"
#include "sources/download.h"
#include "sources/ranges.h"
#include "sources/search.h"

enum { LINGER_MS = 500, GRACE_MS = 10, MOST_RESTARTS = 3 };

static void free_parts(haul__bundle *bundle) {
    haul__sources *sources = bundle->source->sources;
    haul__job_remove(sources->scheduler, &bundle->linger);
    haul__job_remove(sources->scheduler, &bundle->planner);
    haul__contents_release(bundle->contents);
    haul__map_free(sources->allocator, &bundle->wanted);
    haul__buffer_free(sources->allocator, &bundle->downloads);
    haul__free(sources->allocator, bundle->failure, sizeof *bundle->failure);
}

void haul__bundle_review(haul__bundle *bundle) {
    if (!bundle->is_transient || bundle->holders || haul__bundle_is_downloading(bundle))
        return;
    free_parts(bundle);
    haul__free(bundle->source->sources->allocator, bundle, sizeof *bundle + strlen(bundle->locator) + 1);
}

static void let_go_now(haul__bundle *bundle) {
    /* What is not remote may be a pipe, which cannot be read a second time. */
    if (bundle->holders == 1 && (bundle->port->protocol.remote || bundle->is_transient))
        haul__downloads_cancel(bundle);
    bundle->holders--;
    haul__bundle_review(bundle);
}

static void stop_lingering(haul__job *job) {
    let_go_now(HAUL__CONTAINER(job, haul__bundle, linger));
}

/* The job is a new one in the routing lane, so that it goes after the loads that are on their way to this bundle. */
static void hold_for(haul__bundle *bundle, uint64_t ms) {
    haul__scheduler *scheduler = haul__bundle_scheduler(bundle);
    if (!haul__bundle_is_downloading(bundle) || bundle->is_transient)
        return;
    bundle->holders += !bundle->linger.queue;
    haul__job_remove(scheduler, &bundle->linger);
    bundle->linger = haul__job_make(scheduler, stop_lingering, HAUL__LANE_ROUTE, 0);
    haul__job_queue_after(scheduler, &bundle->linger, ms * HAUL__MILLISECOND);
}

static haul__bundle *initialize(haul__bundle *bundle, haul__source *source, haul__port *port) {
    bundle->source = source;
    bundle->port = port;
    bundle->size = HAUL_SIZE_UNKNOWN;
    bundle->named_host = true;
    bundle->must_stream = !port->protocol.open;
    return bundle;
}

haul__bundle *haul__bundle_create(haul__source *source, haul__port *port, const char *name, const char *locator) {
    haul__sources *sources = source->sources;
    haul__bundle *bundle = haul__arena_alloc(sources->allocator, &sources->arena, sizeof *bundle);
    if (!bundle || !(bundle->name = haul__arena_text(sources->allocator, &sources->arena, name)) ||
        !(bundle->locator = haul__arena_text(sources->allocator, &sources->arena, locator)))
        return NULL;
    bundle->next = sources->bundles;
    return sources->bundles = initialize(bundle, source, port);
}

haul__bundle *haul__bundle_create_plain(haul__source *source, const char *locator) {
    size_t size = strlen(locator) + 1;
    haul__bundle *bundle = haul__alloc_zeroed(source->sources->allocator, 1, sizeof *bundle + size);
    if (!bundle)
        return NULL;
    bundle->name = "";
    bundle->locator = memcpy(bundle + 1, locator, size);
    bundle->is_plain = bundle->is_transient = true;
    return initialize(bundle, source, source->port);
}

void haul__bundles_close(haul__sources *sources) {
    for (haul__bundle *bundle = sources->bundles; bundle; bundle = bundle->next)
        free_parts(bundle);
}

void haul__bundle_hold(haul__bundle *bundle) {
    bundle->holders++;
}

void haul__bundle_drop(haul__bundle *bundle) {
    /* A program that loads one member and releases another must not lose the download in between. */
    if (bundle->holders == 1 && bundle->was_asked)
        hold_for(bundle, GRACE_MS);
    let_go_now(bundle);
}

void haul__bundle_linger(haul__bundle *bundle) {
    hold_for(bundle, LINGER_MS);
}

void haul__ticket_stop_wanting(haul__ticket *ticket) {
    haul__bundle *bundle = ticket->bundle;
    if (!ticket->is_wanted)
        return;
    haul__map_remove(&bundle->wanted, &ticket->wanted.node);
    ticket->is_wanted = false;
    if (!bundle->wanted.count && bundle->contents)
        haul__download_review_spool(bundle->contents);
}

void haul__ticket_reset(haul__ticket *ticket, haul__contents *contents) {
    haul__ticket_stop_wanting(ticket);
    haul__span_release(&ticket->span);
    if (contents)
        contents->references++;
    haul__contents_release(ticket->contents);
    ticket->contents = contents;
    ticket->is_ready = ticket->is_absent = ticket->awaits_entry = ticket->reads_cache = false;
}

uint64_t haul__ticket_name_hash(const haul__ticket *ticket) {
    return ticket->wanted.name ? haul__hash64(ticket->wanted.name, strlen(ticket->wanted.name), 0) : 0;
}

void haul__ticket_attach(haul__ticket *ticket, haul__bundle *bundle) {
    ticket->bundle = bundle;
    ticket->restarts = 0;
    /* Trying a corrupt entry again reads the archive afresh, in case it was repaired or was damaged on its way. */
    haul__contents *contents = bundle->contents;
    if (contents && contents->corrupt_name && contents->corrupt_name == haul__ticket_name_hash(ticket))
        haul__bundle_forget(bundle);
    bundle->tickets++;
    haul__bundle_hold(bundle);
}

void haul__ticket_stop_waiting(haul__ticket *ticket) {
    haul__job_remove(haul__bundle_scheduler(ticket->bundle), &ticket->job);
    if (ticket->download)
        haul__ranges_withdraw(ticket);
}

void haul__ticket_detach(haul__ticket *ticket) {
    haul__bundle *bundle = ticket->bundle;
    if (!bundle)
        return;
    haul__ticket_stop_waiting(ticket);
    haul__ticket_reset(ticket, NULL);
    ticket->bundle = NULL;
    bundle->tickets--;
    haul__bundle_drop(bundle);
}

void haul__ticket_raise(haul__ticket *ticket, int priority) {
    haul__bundle *bundle = ticket->bundle;
    if (bundle->opener && ticket->job.queue == &bundle->waiting)
        haul__transfer_raise(bundle->opener->transfer, priority);
    if (ticket->download)
        haul__ranges_route(ticket);
}

void haul__bundle_fail(haul__bundle *bundle, const haul_error *error) {
    haul__scheduler *scheduler = haul__bundle_scheduler(bundle);
    if (!bundle->failure)
        bundle->failure = haul__alloc(bundle->source->sources->allocator, sizeof *bundle->failure);
    if (bundle->failure)
        *bundle->failure = *error;
    bundle->failed_at = scheduler->next_order;
    bundle->failed_time = haul__now();
    haul__jobs_wake(scheduler, &bundle->waiting);
    haul__jobs_wake(scheduler, &bundle->unplanned);
}

bool haul__ticket_has_failed(const haul__ticket *ticket, haul_error *error) {
    const haul__bundle *bundle = ticket->bundle;
    if (ticket->job.node.order >= bundle->failed_at)
        return false;
    if (bundle->failure)
        haul__error_set(error, bundle->failure->code, "%s", bundle->failure->message);
    else
        (void)haul__fail_memory(error);
    return true;
}

void haul__bundle_forget(haul__bundle *bundle) {
    haul__contents_release(bundle->contents);
    bundle->contents = NULL;
    haul__search_forget(bundle);
    haul__jobs_wake(haul__bundle_scheduler(bundle), &bundle->waiting);
    haul__jobs_wake(haul__bundle_scheduler(bundle), &bundle->unplanned);
    for (size_t i = 0; i < HAUL__COUNT(bundle->downloads, void *); i++)
        haul__download_wake(HAUL__ITEMS(bundle->downloads, haul__download *)[i]);
}

void haul__bundle_drop_cached_copy(const haul__bundle *bundle) {
    if (!bundle->port->protocol.remote)
        return;
    haul__unlock(haul__bundle_scheduler(bundle));
    haul__source_drop_cached(bundle->source, bundle->locator);
    haul__lock(haul__bundle_scheduler(bundle));
}

haul__step haul__ticket_start_over(haul__ticket *ticket, haul_error *error) {
    haul__bundle *bundle = ticket->bundle;
    if (bundle->contents == ticket->contents)
        haul__bundle_forget(bundle);
    if (ticket->is_stream) {
        haul__error_set(error, HAUL_ERROR_IO, "it changed while it was read; open it again");
        return HAUL__STEP_FAILED;
    }
    haul__ticket_reset(ticket, NULL);
    if (++ticket->restarts <= MOST_RESTARTS)
        return HAUL__STEP_AGAIN;
    haul__error_set(error, HAUL_ERROR_IO, "it keeps changing while it is read; try again once it is written");
    return HAUL__STEP_FAILED;
}
