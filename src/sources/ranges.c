#include "sources/ranges.h"

#include "base/error.h"
#include "sources/layout.h"

#include <limits.h>

enum {
    FAR = 512 * 1024, /* an urgent ticket does not wait for so much of a download to pass */
    LONGEST_READ_AHEAD = 16 * 1024 * 1024,
    STREAM_READ_AHEAD = 4 * 1024 * 1024,
    LONGEST_TAKEN_HEAD = 8 * 1024,
    FREE_RANGES = 8, /* each further one reads ahead by one more step, since most of the bundle seems wanted */
    READ_AHEAD_STEP = 4096,
    QUIET_MS = 1,
    MOST_POSTPONEMENTS = 20,
    DOWNLOADS_SEARCHED = 16
};

/* False if the ticket has to look its name up again. */
static bool become_ready(haul__ticket *ticket) {
    haul__contents *contents = ticket->contents;
    if (!ticket->awaits_entry)
        return true;
    haul__member *member = contents->index || contents->is_zip || ticket->is_stream
                               ? NULL
                               : haul__members_find(&contents->members, ticket->wanted.name);
    /* The name may have come again while these bytes were on their way. */
    if (member && member->entry.offset != ticket->entry.offset)
        return false;
    if (member && !contents->is_complete)
        member->was_served = true;
    ticket->bundle->upsets = 0;
    return ticket->is_ready = true;
}

static void wake(haul__ticket *ticket) {
    haul__scheduler *scheduler = haul__bundle_scheduler(ticket->bundle);
    haul__job_remove(scheduler, &ticket->job);
    ticket->download = NULL;
    if (ticket->span.end == ticket->span.goal && become_ready(ticket) && ticket->is_ready &&
        ticket->job.lane == HAUL__LANE_ROUTE)
        ticket->job.lane = HAUL__LANE_READ;
    haul__job_queue(scheduler, &ticket->job);
}

static bool will_bring(const haul__download *download, const haul__contents *contents, uint64_t position) {
    return download->contents == contents && !download->transfer->cancelled && download->position <= position &&
           position < download->end;
}

/* The download that is nearest to bringing this byte, or NULL. */
static haul__download *download_of(const haul__bundle *bundle, uint64_t position) {
    haul__download **downloads = HAUL__ITEMS(bundle->downloads, haul__download *);
    size_t count = haul__downloads_until(bundle, position);
    for (size_t i = count; i-- && count - i <= DOWNLOADS_SEARCHED;)
        if (will_bring(downloads[i], bundle->contents, position))
            return downloads[i];
    return count && will_bring(downloads[0], bundle->contents, position) ? downloads[0] : NULL;
}

static bool overtakes(const haul__ticket *ticket, const haul__download *download) {
    const haul__contents *contents = ticket->contents;
    return ticket->job.priority > download->priority && ticket->span.end - download->position > FAR &&
           haul__contents_has_ranges(contents) && (contents->description.has_ranges || !download->has_begun);
}

static void park_at(haul__ticket *ticket, haul__download *download) {
    ticket->download = download;
    haul__job_park_at(haul__bundle_scheduler(ticket->bundle), &ticket->job, &download->arriving, ticket->span.end);
    haul__transfer_raise(download->transfer, ticket->job.priority);
}

/* False if it is left unplanned. */
static bool join_download(haul__ticket *ticket) {
    if (!haul__span_extend(&ticket->span) || ticket->span.end == ticket->span.goal ||
        ticket->contents != ticket->bundle->contents || ticket->span.goal > ticket->contents->length)
        return wake(ticket), true;
    haul__download *download = download_of(ticket->bundle, ticket->span.end);
    if (!download || overtakes(ticket, download))
        return false;
    park_at(ticket, download);
    return true;
}

/* A program asks for many entries one after another, and they make better ranges together. */
static void plan_when_quiet(haul__job *job) {
    haul__bundle *bundle = HAUL__CONTAINER(job, haul__bundle, planner);
    if (bundle->has_new_needs && ++bundle->postponements < MOST_POSTPONEMENTS) {
        bundle->has_new_needs = false;
        haul__job_queue_after(haul__bundle_scheduler(bundle), job, QUIET_MS * HAUL__MILLISECOND);
    } else {
        haul__ranges_plan(bundle);
    }
}

static bool is_large(const haul__contents *contents) {
    return contents->length > HAUL__SMALL_BUNDLE && haul__contents_has_ranges(contents);
}

static void queue_planner(haul__bundle *bundle, bool is_patient, int priority) {
    haul__scheduler *scheduler = haul__bundle_scheduler(bundle);
    haul__job_remove(scheduler, &bundle->planner);
    bundle->planner =
        haul__job_make(scheduler, plan_when_quiet, is_patient ? HAUL__LANE_ROUTE : HAUL__LANE_CONTROL, priority);
    bundle->postponements = is_patient ? 0 : MOST_POSTPONEMENTS;
    haul__job_queue(scheduler, &bundle->planner);
}

void haul__ranges_reconsider(haul__bundle *bundle) {
    const haul__ticket *first = haul__ticket_first(&bundle->unplanned);
    if (first && !bundle->planner.queue)
        queue_planner(bundle, false, first->job.priority);
}

void haul__ranges_route(haul__ticket *ticket) {
    haul__bundle *bundle = ticket->bundle;
    haul__scheduler *scheduler = haul__bundle_scheduler(bundle);
    if (join_download(ticket))
        return;
    ticket->download = NULL;
    haul__job_park_at(scheduler, &ticket->job, &bundle->unplanned, ticket->span.end);
    bundle->has_new_needs = true;
    /* Whoever blocks may be the only one who runs jobs, and runs only those of the control lane. */
    bool is_patient =
        ticket->job.lane != HAUL__LANE_CALLER && ticket->job.lane != HAUL__LANE_CONTROL && is_large(ticket->contents);
    if (!bundle->planner.queue || !is_patient)
        queue_planner(bundle, is_patient, ticket->job.priority);
}

haul__step haul__ranges_await(haul__ticket *ticket, uint64_t start, uint64_t end, haul_error *error) {
    haul__contents *contents = ticket->contents;
    haul__span_release(&ticket->span);
    if (start != end && !haul__medium_holds(&(haul__medium){.size = contents->length}, start, end - start, error))
        return HAUL__STEP_FAILED;
    ticket->span = haul__span_of(&contents->spool, start, end);
    if (!haul__span_extend(&ticket->span))
        return (void)haul__fail_memory(error), HAUL__STEP_FAILED;
    if (ticket->span.end == end)
        return become_ready(ticket) ? HAUL__STEP_DONE : HAUL__STEP_AGAIN;
    if (contents != ticket->bundle->contents)
        return haul__ticket_start_over(ticket, error);
    if (!download_of(ticket->bundle, ticket->span.end) && haul__ticket_has_failed(ticket, error))
        return HAUL__STEP_FAILED;
    haul__ranges_route(ticket);
    return HAUL__STEP_PARKED;
}

void haul__ranges_withdraw(haul__ticket *ticket) {
    haul__download *download = ticket->download;
    ticket->download = NULL;
    if (download->is_range && is_large(ticket->contents) && !haul__ticket_first(&download->arriving) &&
        download->end - download->position > FAR)
        haul__transfer_cancel(download->transfer);
}

void haul__ranges_serve(haul__download *download) {
    for (haul__ticket *ticket; (ticket = haul__ticket_first(&download->arriving));) {
        const haul__span *span = &ticket->span;
        if (span->end >= download->position)
            return;
        bool goes_on = haul__span_extend(&ticket->span) && span->end < span->goal && span->end == download->position;
        if (!goes_on) {
            download->last_served = download->position;
            haul__ranges_route(ticket);
            continue;
        }
        /* Its place is now where the download is, so that it hides nobody who needs less. */
        haul__job_park_at(haul__bundle_scheduler(download->bundle), &ticket->job, &download->arriving, span->end);
        if (ticket->awaits_entry && ticket->on_progress)
            ticket->on_progress(ticket, ticket->entry.size,
                                (uint64_t)((double)ticket->entry.size * (double)(span->end - span->start) /
                                           (double)(span->goal - span->start)));
    }
}

static uint64_t read_ahead(const haul__contents *contents, const haul__ticket *first) {
    const haul__range *last = &contents->last_range;
    uint64_t budget = contents->sources->block_budget / 4;
    if (!is_large(contents))
        return HAUL__SMALL_BUNDLE;
    if (last->size && first->span.end - (last->offset + last->size) <= HAUL__NEAR)
        return HAUL__MIN(HAUL__MIN(2 * last->size, first->is_stream ? STREAM_READ_AHEAD : LONGEST_READ_AHEAD), budget);
    return first->job.lane != HAUL__LANE_CALLER || contents->ranges < FREE_RANGES
               ? 0
               : HAUL__MIN((uint64_t)(contents->ranges - FREE_RANGES) * READ_AHEAD_STEP, FAR);
}

/* Nothing is fetched unasked that is held, on its way or in the cache. */
static uint64_t extend(const haul__bundle *bundle, uint64_t end, uint64_t ahead) {
    const haul__contents *contents = bundle->contents;
    size_t count = haul__downloads_until(bundle, end);
    if (haul__spool_holds(&contents->spool, end, end + 1) || download_of(bundle, end))
        return end;
    uint64_t limit = HAUL__MIN(HAUL__MIN(end + ahead, contents->length), haul__spool_next_held(&contents->spool, end));
    if (count < HAUL__COUNT(bundle->downloads, void *))
        limit = HAUL__MIN(limit, HAUL__ITEMS(bundle->downloads, haul__download *)[count]->start);
    return haul__bundle_pieces(bundle) ? haul__layout_end_of_lack(bundle, end, limit) : limit;
}

static bool belongs_with(const haul__ticket *next, uint64_t start, uint64_t end, int priority) {
    return next->span.end <= end + HAUL__NEAR && (next->job.priority == priority || end - start <= FAR);
}

/* A release's index has said all that the bundle's own would, and the first entry waits behind that. A short one is
 * taken all the same, since caches on the way are surer to keep a whole file. */
static uint64_t start_of_entries(const haul__bundle *bundle) {
    uint64_t head = bundle->release && !bundle->is_plain
                        ? haul__index_bundle_head(&(haul__index_reader){&bundle->release->index, NULL, NULL},
                                                  (uint32_t)bundle->rank)
                        : 0;
    return head > LONGEST_TAKEN_HEAD ? head : 0;
}

/* Makes one range of the first unplanned ticket and its neighbours. */
static void plan_range(haul__bundle *bundle, haul__ticket *first) {
    haul__scheduler *scheduler = haul__bundle_scheduler(bundle);
    haul__contents *contents = bundle->contents;
    uint64_t start = first->span.end, end = first->span.goal, ahead = read_ahead(contents, first);
    int priority = first->job.priority;
    haul__queue members = {0};
    for (haul__ticket *next = first; next && (next == first || belongs_with(next, start, end, priority));
         next = haul__ticket_first(&bundle->unplanned)) {
        if (next != first && join_download(next))
            continue;
        end = HAUL__MAX(end, next->span.goal);
        priority = HAUL__MAX(priority, next->job.priority);
        haul__job_park_at(scheduler, &next->job, &members, next->span.end);
    }
    if (!is_large(contents) && !contents->ranges && !contents->passes && !contents->spool.blocks.size &&
        extend(bundle, 0, ahead) >= end)
        start = HAUL__MIN(start, start_of_entries(bundle));
    else if (haul__bundle_pieces(bundle))
        start = haul__layout_start_of_piece(bundle, start);
    end = extend(bundle, end, ahead);
    contents->last_range = (haul__range){start, end - start};
    contents->ranges++;
    haul__download *download = haul__download_start(bundle, start, end, priority);
    for (haul__ticket *ticket; download && (ticket = haul__ticket_first(&members));)
        park_at(ticket, download);
    haul__jobs_wake(scheduler, &members);
}

/* Without ranges there is one pass at a time. One that has nothing left to bring makes way for the next. */
static void plan_pass(haul__bundle *bundle, int priority) {
    haul__download *current =
        haul__bundle_is_downloading(bundle) ? *HAUL__ITEMS(bundle->downloads, haul__download *) : NULL;
    if (!current) {
        if (haul__download_start(bundle, 0, UINT64_MAX, priority))
            haul__ranges_plan(bundle);
    } else if (!haul__ticket_first(&current->arriving) && bundle->contents->is_complete) {
        haul__transfer_cancel(current->transfer);
    }
}

void haul__ranges_plan(haul__bundle *bundle) {
    haul__job_remove(haul__bundle_scheduler(bundle), &bundle->planner);
    for (haul__ticket *first; (first = haul__ticket_first(&bundle->unplanned));) {
        if (join_download(first))
            continue;
        if (!haul__contents_has_ranges(bundle->contents)) {
            plan_pass(bundle, first->job.priority);
            return;
        }
        plan_range(bundle, first);
    }
}
