#include "sources/bundle.h"

#include "base/error.h"
#include "base/names.h"
#include "sources/download.h"

#include <inttypes.h>

enum { LINGER_MS = 500, GRACE_MS = 10, MOST_RESTARTS = 3 };

static haul__scheduler *scheduler_of(const haul__bundle *bundle) {
    return bundle->source->sources->scheduler;
}

static void stop_lingering(haul__job *job) {
    haul__bundle *bundle = HAUL__CONTAINER(job, haul__bundle, linger);
    if (!--bundle->holders && bundle->download)
        haul__download_review(bundle);
}

/* The job is a new one in the routing lane, so that it goes after the loads that are on their way to this bundle. */
static void hold_for(haul__bundle *bundle, uint64_t ms) {
    haul__scheduler *scheduler = scheduler_of(bundle);
    bundle->holders += !bundle->linger.queue;
    haul__job_remove(scheduler, &bundle->linger);
    bundle->linger = haul__job_make(scheduler, stop_lingering, HAUL__LANE_ROUTE, 0);
    haul__job_queue_after(scheduler, &bundle->linger, ms * HAUL__MILLISECOND);
}

haul__bundle *haul__bundle_create(haul__source *source, haul__port *port, const char *name, const char *locator) {
    haul__sources *sources = source->sources;
    haul__bundle *bundle = haul__arena_alloc(sources->allocator, &sources->arena, sizeof *bundle);
    if (!bundle || !(bundle->name = haul__arena_text(sources->allocator, &sources->arena, name)) ||
        !(bundle->locator = haul__arena_text(sources->allocator, &sources->arena, locator)))
        return NULL;
    bundle->source = source;
    bundle->port = port;
    bundle->size = HAUL_SIZE_UNKNOWN;
    bundle->named_host = true;
    bundle->must_stream = !port->protocol.open;

    bundle->next = sources->bundles;
    return sources->bundles = bundle;
}

void haul__bundles_close(haul__sources *sources) {
    for (haul__bundle *bundle = sources->bundles; bundle; bundle = bundle->next) {
        haul__job_remove(sources->scheduler, &bundle->linger);
        haul__contents_release(bundle->contents);
        haul__map_free(sources->allocator, &bundle->wanted);
        haul__free(sources->allocator, bundle->failure, sizeof *bundle->failure);
    }
}

void haul__bundle_hold(haul__bundle *bundle) {
    bundle->holders++;
}

void haul__bundle_drop(haul__bundle *bundle) {
    if (--bundle->holders || !bundle->download)
        return;
    /* A program that loads one member and releases another must not lose the download in between. */
    if (bundle->position)
        hold_for(bundle, GRACE_MS);
    else
        haul__download_review(bundle);
}

void haul__bundle_linger(haul__bundle *bundle) {
    if (bundle->download)
        hold_for(bundle, LINGER_MS);
}

static void stop_wanting(haul__ticket *ticket) {
    if (ticket->is_wanted)
        haul__map_remove(&ticket->bundle->wanted, &ticket->wanted.node);
    ticket->is_wanted = false;
}

static void reset(haul__ticket *ticket) {
    stop_wanting(ticket);
    if (ticket->span.count)
        haul__span_release(ticket->bundle->source->sources->allocator, &ticket->span);
    haul__contents_release(ticket->contents);
    ticket->contents = NULL;
    ticket->is_ready = ticket->is_absent = false;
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

void haul__ticket_detach(haul__ticket *ticket) {
    haul__bundle *bundle = ticket->bundle;
    if (!bundle)
        return;
    haul__job_remove(scheduler_of(bundle), &ticket->job);
    reset(ticket);
    ticket->bundle = NULL;
    bundle->tickets--;
    haul__bundle_drop(bundle);
}

static void wake_all(haul__bundle *bundle) {
    haul__jobs_wake(scheduler_of(bundle), &bundle->waiting);
    haul__jobs_wake(scheduler_of(bundle), &bundle->arriving);
    haul__jobs_wake(scheduler_of(bundle), &bundle->missed);
}

void haul__bundle_fail(haul__bundle *bundle, const haul_error *error) {
    if (!bundle->failure)
        bundle->failure = haul__alloc(bundle->source->sources->allocator, sizeof *bundle->failure);
    if (bundle->failure)
        *bundle->failure = *error;
    bundle->failed_at = scheduler_of(bundle)->next_order;
    bundle->failed_time = haul__now();
    wake_all(bundle);
}

static haul__step fail_as_bundle(const haul__bundle *bundle, haul_error *error) {
    if (bundle->failure)
        haul__error_set(error, bundle->failure->code, "%s", bundle->failure->message);
    else
        (void)haul__fail_memory(error);
    return HAUL__STEP_FAILED;
}

void haul__bundle_forget(haul__bundle *bundle) {
    haul__contents_release(bundle->contents);
    bundle->contents = NULL;
    wake_all(bundle);
}

static void open_in_place(haul__bundle *bundle) {
    haul_error error;
    bundle->is_opening = true;
    bundle->contents = haul__contents_open(bundle, &error);
    bundle->is_opening = false;
    if (!bundle->contents && error.code) {
        haul__bundle_fail(bundle, &error);
        return;
    }
    bundle->must_stream = !bundle->contents;
    bundle->failed_time = 0;
    wake_all(bundle);
}

/* The ticket needs what only opening or downloading can bring. One that was made before a failure shares it. */
static haul__step wait_in(haul__ticket *ticket, haul__queue *queue, haul_error *error) {
    haul__bundle *bundle = ticket->bundle;
    if (ticket->job.node.order < bundle->failed_at)
        return fail_as_bundle(bundle, error);
    if (!bundle->must_stream && !bundle->is_opening) {
        open_in_place(bundle);
        return HAUL__STEP_AGAIN;
    }
    if (queue == &bundle->waiting)
        haul__job_park(scheduler_of(bundle), &ticket->job, queue);
    else
        haul__job_park_at(scheduler_of(bundle), &ticket->job, queue, ticket->entry.offset);
    if (bundle->must_stream)
        haul__download_want(bundle, ticket->job.priority);
    return HAUL__STEP_PARKED;
}

static void adopt(haul__ticket *ticket, haul__contents *contents) {
    reset(ticket);
    ticket->contents = contents;
    contents->references++;
}

haul__step haul__bundle_survey(haul__ticket *ticket, haul_error *error) {
    haul__bundle *bundle = ticket->bundle;
    haul__step step = HAUL__STEP_AGAIN;
    while (step == HAUL__STEP_AGAIN) {
        if (bundle->contents && bundle->contents->is_complete) {
            adopt(ticket, bundle->contents);
            return HAUL__STEP_DONE;
        }
        step = wait_in(ticket, &bundle->waiting, error);
    }
    return step;
}

static void report(haul__ticket *ticket, uint64_t arrived) {
    if (ticket->on_progress)
        ticket->on_progress(ticket, ticket->entry.size, arrived);
}

static uint64_t end_of(const haul__entry *entry) {
    return entry->offset + (entry->size ? entry->extent : 0);
}

static bool take_span(haul__ticket *ticket) {
    haul__contents *contents = ticket->contents;
    haul__member *member = contents->index ? NULL : haul__members_find(&contents->members, ticket->wanted.name);
    /* The name may have come again while these bytes were on their way. */
    if (member && member->entry.offset != ticket->entry.offset)
        return false;
    if (member && !contents->is_complete)
        member->was_served = true;
    return ticket->is_ready = haul__span_take(&ticket->span, contents, ticket->entry.offset, end_of(&ticket->entry));
}

void haul__bundle_serve(haul__bundle *bundle) {
    for (haul__ticket *ticket; (ticket = haul__ticket_first(&bundle->arriving));) {
        const haul__entry *entry = &ticket->entry;
        if (!haul__spool_holds(bundle->contents, entry->offset, end_of(entry))) {
            if (bundle->position > entry->offset && bundle->position < end_of(entry))
                report(ticket, (uint64_t)((double)entry->size * (double)(bundle->position - entry->offset) /
                                          (double)entry->extent));
            return;
        }
        haul__job_remove(scheduler_of(bundle), &ticket->job);
        if (take_span(ticket) && ticket->job.lane == HAUL__LANE_ROUTE)
            ticket->job.lane = HAUL__LANE_READ;
        haul__job_queue(scheduler_of(bundle), &ticket->job);
    }
}

void haul__bundle_announce(haul__bundle *bundle, haul__member *member) {
    for (haul__named *wanted; (wanted = haul__named_find(&bundle->wanted, member->named.name));) {
        haul__ticket *ticket = HAUL__CONTAINER(wanted, haul__ticket, wanted);
        stop_wanting(ticket);
        if (ticket->job.queue != &bundle->waiting)
            continue;
        if (member->link || ticket->needs_entry_only || member->entry.offset < bundle->position ||
            member->entry.size > bundle->source->sources->ports.max_size) {
            haul__job_queue(scheduler_of(bundle), &ticket->job);
            continue;
        }
        /* At once, and not by way of its job, so that its bytes cannot be evicted first. */
        adopt(ticket, bundle->contents);
        ticket->entry = member->entry;
        report(ticket, 0);
        haul__job_park_at(scheduler_of(bundle), &ticket->job, &bundle->arriving, member->entry.offset);
    }
}

void haul__index_suggest(const haul__index_reader *reader, const char *name, haul_error *error) {
    haul__index_reader quiet = {reader->index, reader->medium, NULL};
    haul__suggestion suggestion = {.wanted = name};
    char candidate[HAUL__NAME_MAX];
    haul__entry entry;
    uint32_t place = 0;
    haul__index_seek(&quiet, name, &place);
    uint32_t first = place - HAUL__MIN(place, HAUL__SUGGESTION_CANDIDATES / 2);
    for (uint32_t i = 0; i < HAUL__SUGGESTION_CANDIDATES && haul__index_entry(&quiet, first + i, &entry, candidate);
         i++)
        haul__suggestion_consider(&suggestion, candidate);
    haul__suggestion_append(&suggestion, "check the name", error);
}

haul__step haul__ticket_start_over(haul__ticket *ticket, haul_error *error) {
    haul__bundle *bundle = ticket->bundle;
    if (bundle->contents == ticket->contents)
        haul__bundle_forget(bundle);
    reset(ticket);
    if (++ticket->restarts <= MOST_RESTARTS)
        return HAUL__STEP_AGAIN;
    haul__error_set(error, HAUL_ERROR_IO, "it keeps changing while it is read; try again once it is written");
    return HAUL__STEP_FAILED;
}

static haul__step fail_absent(haul__ticket *ticket, haul_error *error) {
    ticket->is_absent = !ticket->contents->lacks_end_marker;
    if (ticket->is_absent)
        haul__error_set(error, HAUL_ERROR_NOT_FOUND, "it has no such entry");
    else
        haul__error_set(error, HAUL_ERROR_TRUNCATED, "it has no such entry and no end marker, so it may be truncated");
    return HAUL__STEP_FAILED;
}

static bool wants_suggestion(const haul__ticket *ticket) {
    return !ticket->needs_entry_only && ticket->bundle == ticket->bundle->source->archive;
}

static haul__step find_indexed(haul__ticket *ticket, haul_error *error) {
    haul__contents *contents = ticket->contents;
    haul__medium medium = {0};
    uint64_t began_at = contents->sources->scheduler->next_order;
    if (!haul__contents_is_streamed(contents) && !haul__contents_acquire(contents, &medium, error))
        return error->code ? HAUL__STEP_FAILED : haul__ticket_start_over(ticket, error);
    haul__index_reader reader = {contents->index, &medium, error};
    uint32_t number;
    haul__unlock(contents->sources->scheduler);
    bool ok = haul__index_find(&reader, ticket->wanted.name, &number, &ticket->entry),
         found = ok && number != HAUL__NO_ENTRY;
    bool has_changed = !found && haul__contents_changed(contents, &medium);
    if (ok && !found) {
        ok = haul__index_variants(&reader, ticket->wanted.name, &ticket->variants);
    }
    if (ok && !found) {
        fail_absent(ticket, error);
        if (wants_suggestion(ticket))
            haul__index_suggest(&reader, ticket->wanted.name, error);
    }
    haul__lock(contents->sources->scheduler);
    haul__contents_let_go(contents);
    if (has_changed)
        return haul__ticket_start_over(ticket, error);
    if (contents != ticket->bundle->contents)
        return HAUL__STEP_AGAIN;
    if (ok && !found)
        contents->checked_at = began_at;
    /* Until its length is known, an archive may have more than its index says. */
    if (ok && !found && !contents->is_complete)
        return ticket->is_absent = false, wait_in(ticket, &ticket->bundle->waiting, error);
    return found ? HAUL__STEP_DONE : HAUL__STEP_FAILED;
}

static haul__step wait_for_name(haul__ticket *ticket, haul_error *error) {
    haul__bundle *bundle = ticket->bundle;
    /* A local archive is scanned to its end first: that is quick, and the last entry of a name wins. */
    if (!bundle->port->protocol.open)
        ticket->is_wanted = haul__named_insert(bundle->source->sources->allocator, &bundle->wanted, &ticket->wanted);
    return wait_in(ticket, &bundle->waiting, error);
}

static bool was_overwritten(haul__contents *contents, haul_error *error) {
    haul__medium medium;
    if (!contents->is_file)
        return false;
    if (!haul__contents_acquire(contents, &medium, error))
        return !error->code;
    haul__unlock(contents->sources->scheduler);
    bool has_changed = haul__contents_changed(contents, &medium);
    haul__lock(contents->sources->scheduler);
    haul__contents_let_go(contents);
    return has_changed;
}

static haul__step find_scanned(haul__ticket *ticket, haul_error *error) {
    haul__contents *contents = ticket->contents;
    const haul__member *member = haul__members_find(&contents->members, ticket->wanted.name);
    if (!contents->is_complete && (!member || ticket->bundle->port->protocol.open))
        return wait_for_name(ticket, error);
    if (!member && was_overwritten(contents, error))
        return haul__ticket_start_over(ticket, error);
    if (!member) {
        if (!haul__members_variants(contents->sources->allocator, &contents->members, ticket->wanted.name,
                                    &ticket->variants))
            return (void)haul__fail_memory(error), HAUL__STEP_FAILED;
        haul__suggestion suggestion = {.wanted = ticket->wanted.name};
        const haul__member *other = NULL;
        for (size_t i = 0; wants_suggestion(ticket) && i < HAUL__SUGGESTION_CANDIDATES &&
                           (other = haul__members_next(&contents->members, other));
             i++)
            haul__suggestion_consider(&suggestion, other->named.name);
        fail_absent(ticket, error);
        haul__suggestion_append(&suggestion, "check the name, and what the archive holds", error);
        return HAUL__STEP_FAILED;
    }
    ticket->entry = member->entry;
    return HAUL__STEP_DONE;
}

static haul__step await_bytes(haul__ticket *ticket, haul_error *error) {
    haul__bundle *bundle = ticket->bundle;
    haul__contents *contents = ticket->contents;
    uint64_t start = ticket->entry.offset, end = end_of(&ticket->entry);
    if (haul__spool_holds(contents, start, end))
        return take_span(ticket) || haul__fail_memory(error) ? HAUL__STEP_DONE : HAUL__STEP_FAILED;
    uint64_t size = bundle->release_index ? bundle->size : contents->index ? contents->index->archive_size : UINT64_MAX;
    if (!haul__medium_holds(&(haul__medium){.size = size}, start, ticket->entry.extent, error))
        return HAUL__STEP_FAILED;
    bool is_behind = bundle->download && haul__spool_first_missing(contents, start, end) < bundle->position;
    return wait_in(ticket, is_behind ? &bundle->missed : &bundle->arriving, error);
}

static haul__step prepare_once(haul__ticket *ticket, haul_error *error) {
    haul__bundle *bundle = ticket->bundle;
    reset(ticket);
    if (!bundle->contents && bundle->release_index && bundle->must_stream &&
        !(bundle->contents = haul__contents_create(bundle)))
        return (void)haul__fail_memory(error), HAUL__STEP_FAILED;
    if (!bundle->contents)
        return wait_for_name(ticket, error);
    adopt(ticket, bundle->contents);
    haul__step step = bundle->release_index     ? HAUL__STEP_DONE
                      : ticket->contents->index ? find_indexed(ticket, error)
                                                : find_scanned(ticket, error);
    if (step != HAUL__STEP_DONE || ticket->needs_entry_only)
        return step;
    uint64_t limit = bundle->source->sources->ports.max_size;
    if (ticket->entry.size > limit) {
        haul__error_set(error, HAUL_ERROR_LIMIT,
                        "the entry's %" PRIu64 " bytes are past the limit of %" PRIu64 "; raise haul_options.max_size",
                        ticket->entry.size, limit);
        return HAUL__STEP_FAILED;
    }
    report(ticket, 0);
    if (haul__contents_is_streamed(ticket->contents))
        return await_bytes(ticket, error);
    ticket->is_ready = true;
    return HAUL__STEP_DONE;
}

haul__step haul__bundle_prepare(haul__ticket *ticket, haul_error *error) {
    haul__step step = ticket->is_ready ? HAUL__STEP_DONE : HAUL__STEP_AGAIN;
    while (step == HAUL__STEP_AGAIN)
        step = prepare_once(ticket, error);
    return step;
}
