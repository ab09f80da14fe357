/* From a name to its entry: in an index, in a zip's directory or in a scan, each of which may have yet to arrive. */
#include "sources/bundle.h"

#include "archive/zip.h"
#include "base/error.h"
#include "base/names.h"
#include "sources/download.h"
#include "sources/ranges.h"
#include "sources/search.h"

/* A look-up in a remote index takes up to four round trips, so after a few the whole index is cheaper. */
enum { INDEX_READ = 16 * 1024, MOST_INDEX_WAITS = 8, LARGEST_EAGER_INDEX = 16 * 1024 * 1024 };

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
    haul__jobs_wake(haul__bundle_scheduler(bundle), &bundle->waiting);
}

/* The ticket needs what only opening or downloading can bring. */
static haul__step wait_for_names(haul__ticket *ticket, haul_error *error) {
    haul__bundle *bundle = ticket->bundle;
    if (haul__ticket_has_failed(ticket, error))
        return HAUL__STEP_FAILED;
    if (!bundle->must_stream && !bundle->is_opening) {
        open_in_place(bundle);
        return HAUL__STEP_AGAIN;
    }
    haul__job_park(haul__bundle_scheduler(bundle), &ticket->job, &bundle->waiting);
    if (bundle->must_stream)
        haul__download_open(bundle, ticket->job.priority);
    return HAUL__STEP_PARKED;
}

static haul__step wait_for_name(haul__ticket *ticket, haul_error *error) {
    haul__bundle *bundle = ticket->bundle;
    /* A local archive is scanned to its end first: that is quick, and the last entry of a name wins. */
    if (!bundle->port->protocol.open && !bundle->is_plain)
        ticket->is_wanted = haul__named_insert(bundle->source->sources->allocator, &bundle->wanted, &ticket->wanted);
    return wait_for_names(ticket, error);
}

/* After a read of the spool has failed. */
static haul__step wait_for_missing(haul__ticket *ticket, haul__range missing, uint64_t until, haul_error *error) {
    if (!missing.size)
        return HAUL__STEP_FAILED;
    haul__step step =
        haul__ranges_await(ticket, missing.offset, HAUL__MAX(until, missing.offset + missing.size), error);
    return step == HAUL__STEP_DONE ? HAUL__STEP_AGAIN : step;
}

static bool has_partial_index(const haul__contents *contents) {
    return contents->index == &contents->own_index && haul__contents_is_streamed(contents) &&
           !contents->has_whole_index;
}

static haul__step wait_for_index(haul__ticket *ticket, haul__range missing, haul_error *error) {
    haul__contents *contents = ticket->contents;
    haul__index_place place = contents->index->place;
    uint64_t end = haul__index_end(place);
    if (missing.size && haul__contents_has_ranges(contents) && ++contents->index_waits > MOST_INDEX_WAITS &&
        place.size <= LARGEST_EAGER_INDEX)
        return wait_for_missing(ticket, (haul__range){place.offset, place.size}, end, error);
    return wait_for_missing(ticket, missing, HAUL__MIN(missing.offset + INDEX_READ, end), error);
}

static haul__step read_whole_index(haul__ticket *ticket, haul_error *error) {
    haul__contents *contents = ticket->contents;
    haul__spool_reader spooled = {.spool = &contents->spool};
    haul__medium medium = haul__spool_medium(&spooled, contents->length);
    contents->has_whole_index = haul__index_load(&(haul__index_reader){contents->index, &medium, error});
    return contents->has_whole_index
               ? HAUL__STEP_AGAIN
               : wait_for_missing(ticket, spooled.missing, haul__index_end(contents->index->place), error);
}

/* It drops the lock, since a directory can be large. */
static bool read_directory(haul__contents *contents, const haul__zip_place *place, haul_error *error) {
    haul__sources *sources = contents->sources;
    haul__span span = haul__span_of(&contents->spool, place->offset, place->offset + place->size);
    haul__members members = {0};
    if (haul__span_extend(&span) || haul__fail_memory(error)) {
        haul__medium medium = haul__span_medium(&span);
        contents->is_reading_directory = true;
        haul__unlock(sources->scheduler);
        bool ok = haul__zip_read_directory(sources->allocator, &medium, place, &members, error);
        haul__lock(sources->scheduler);
        contents->is_reading_directory = false;
        contents->has_directory = ok;
        contents->members = members;
        haul__jobs_wake(sources->scheduler, &contents->bundle->waiting);
    }
    haul__span_release(&span);
    return contents->has_directory;
}

static haul__step read_zip_names(haul__ticket *ticket, haul_error *error) {
    haul__contents *contents = ticket->contents;
    const haul_allocator *allocator = contents->sources->allocator;
    if (contents->is_reading_directory)
        return haul__job_park(contents->sources->scheduler, &ticket->job, &ticket->bundle->waiting), HAUL__STEP_PARKED;
    if (contents->length == HAUL_SIZE_UNKNOWN)
        return wait_for_names(ticket, error);
    uint64_t tail = contents->length - HAUL__MIN(contents->length, HAUL__ZIP_LONG_TAIL);
    haul__spool_reader spooled = {.spool = &contents->spool};
    haul__medium medium = haul__spool_medium(&spooled, contents->length);
    haul__zip_place place;
    bool ok = true;
    if (!contents->has_directory) {
        if (!haul__spool_holds(&contents->spool, tail, contents->length))
            return wait_for_missing(ticket, (haul__range){tail, contents->length - tail}, 0, error);
        ok = haul__zip_locate(allocator, &medium, &place, error) == HAUL__ZIP_FOUND;
        if (ok && !haul__spool_holds(&contents->spool, place.offset, place.offset + place.size))
            return wait_for_missing(ticket, (haul__range){place.offset, place.size}, 0, error);
        if (ok && read_directory(contents, &place, error))
            return HAUL__STEP_AGAIN;
    }
    contents->is_complete = contents->has_directory &&
                            haul__zip_read_links(allocator, &medium, &contents->members, error) &&
                            haul__members_finish(allocator, &contents->members, error);
    if (contents->is_complete)
        return haul__download_review_spool(contents), HAUL__STEP_AGAIN;
    if (spooled.missing.size) {
        const haul__entry *link = contents->has_directory ? haul__zip_next_link(&contents->members) : NULL;
        return wait_for_missing(ticket, spooled.missing, link ? link->offset + link->extent : 0, error);
    }
    /* A later try downloads it again, in case it was repaired. */
    haul__bundle_fail(ticket->bundle, error);
    if (ticket->bundle->contents == contents)
        haul__bundle_forget(ticket->bundle);
    haul__bundle_drop_cached_copy(ticket->bundle);
    return HAUL__STEP_FAILED;
}

haul__step haul__bundle_survey(haul__ticket *ticket, haul_error *error) {
    haul__step step = HAUL__STEP_AGAIN;
    while (step == HAUL__STEP_AGAIN) {
        haul__contents *contents = ticket->bundle->contents;
        haul__ticket_reset(ticket, contents);
        if (contents && contents->is_complete)
            step = has_partial_index(contents) ? read_whole_index(ticket, error) : HAUL__STEP_DONE;
        else
            step = contents && contents->is_zip ? read_zip_names(ticket, error) : wait_for_names(ticket, error);
    }
    return step;
}

void haul__bundle_announce(haul__bundle *bundle, haul__member *member) {
    for (haul__named *wanted; (wanted = haul__named_find(&bundle->wanted, member->named.name));) {
        haul__ticket *ticket = HAUL__CONTAINER(wanted, haul__ticket, wanted);
        haul__ticket_stop_wanting(ticket);
        if (ticket->job.queue != &bundle->waiting)
            continue;
        haul__step step = HAUL__STEP_AGAIN;
        /* At once, and not by way of its job, so that its bytes cannot be evicted first. */
        if (!member->link && !ticket->needs_entry_only) {
            haul__ticket_reset(ticket, bundle->contents);
            ticket->entry = member->entry;
            step = haul__bundle_await_entry(ticket, &(haul_error){0});
        }
        if (step != HAUL__STEP_PARKED)
            haul__job_queue(haul__bundle_scheduler(bundle), &ticket->job);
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
        if (!haul__original_of(candidate))
            haul__suggestion_consider(&suggestion, candidate);
    haul__suggestion_append(&suggestion, "check the name", error);
}

static void fail_absent(haul__ticket *ticket, bool lacks_end_marker, haul_error *error) {
    ticket->is_absent = !lacks_end_marker;
    if (ticket->is_absent)
        haul__error_set(error, HAUL_ERROR_NOT_FOUND, "it has no such entry");
    else
        haul__error_set(error, HAUL_ERROR_TRUNCATED, "it has no such entry and no end marker, so it may be truncated");
}

static bool wants_suggestion(const haul__ticket *ticket) {
    const haul__source *source = ticket->bundle->source;
    return !ticket->needs_entry_only && ticket->bundle == source->archive &&
           (!source->layer || source == source->sources->local);
}

static haul__step find_in_partial_index(haul__ticket *ticket, haul_error *error) {
    haul__contents *contents = ticket->contents;
    haul__spool_reader spooled = {.spool = &contents->spool};
    haul__medium medium = haul__spool_medium(&spooled, contents->length);
    uint32_t number;
    if (!haul__index_find_form(&(haul__index_reader){contents->index, &medium, error}, ticket->wanted.name,
                               &ticket->forms, &number, &ticket->entry))
        return wait_for_index(ticket, spooled.missing, error);
    return number != HAUL__NO_ENTRY ? HAUL__STEP_DONE : read_whole_index(ticket, error);
}

static haul__step find_indexed(haul__ticket *ticket, haul_error *error) {
    haul__contents *contents = ticket->contents;
    haul__medium medium = {0};
    uint64_t began_at = contents->sources->scheduler->next_order;
    if (!haul__contents_is_streamed(contents) && !haul__contents_acquire(contents, &medium, error))
        return error->code ? HAUL__STEP_FAILED : haul__ticket_start_over(ticket, error);
    haul__index_reader reader = {contents->index, &medium, error};
    uint32_t number;
    bool wants_all =
        ticket->bundle->roster && haul__roster_is_crowded(ticket->bundle->roster) && !ticket->bundle->is_tabled;
    bool lacked_end_marker = contents->lacks_end_marker; /* a download may set it while the lock is dropped */
    haul__unlock(contents->sources->scheduler);
    bool ok = haul__index_find_form(&reader, ticket->wanted.name, &ticket->forms, &number, &ticket->entry),
         found = ok && number != HAUL__NO_ENTRY;
    bool has_all = wants_all && !found && haul__index_load(&(haul__index_reader){contents->index, &medium, NULL});
    bool has_changed = !found && haul__contents_changed(contents, &medium);
    if (ok && !found && (ok = haul__index_variants(&reader, ticket->wanted.name, &ticket->variants))) {
        fail_absent(ticket, lacked_end_marker, error);
        if (wants_suggestion(ticket))
            haul__index_suggest(&reader, ticket->wanted.name, error);
    }
    haul__lock(contents->sources->scheduler);
    haul__contents_let_go(contents);
    contents->has_whole_index |= has_all;
    if (has_changed)
        return haul__ticket_start_over(ticket, error);
    if (contents != ticket->bundle->contents || lacked_end_marker != contents->lacks_end_marker)
        return HAUL__STEP_AGAIN;
    if (ok && !found)
        contents->checked_at = began_at;
    /* Until its length is known, an archive may have more than its index says. */
    if (ok && !found && !contents->is_complete)
        return ticket->is_absent = false, wait_for_names(ticket, error);
    return found ? HAUL__STEP_DONE : HAUL__STEP_FAILED;
}

static haul__step find_member(haul__ticket *ticket, haul_error *error) {
    haul__contents *contents = ticket->contents;
    if (contents->is_zip && !contents->is_complete)
        return read_zip_names(ticket, error);
    const haul__member *member = haul__members_find(&contents->members, ticket->wanted.name);
    if (!contents->is_complete && (!member || ticket->bundle->port->protocol.open))
        return wait_for_name(ticket, error);
    if (member) {
        ticket->entry = member->entry;
        return HAUL__STEP_DONE;
    }
    if (haul__contents_was_overwritten(contents, error))
        return haul__ticket_start_over(ticket, error);
    if (!haul__members_variants(contents->sources->allocator, &contents->members, ticket->wanted.name,
                                &ticket->variants))
        return (void)haul__fail_memory(error), HAUL__STEP_FAILED;
    haul__suggestion suggestion = {.wanted = ticket->wanted.name};
    for (size_t i = 0; wants_suggestion(ticket) && i < HAUL__SUGGESTION_CANDIDATES &&
                       (member = haul__members_next(&contents->members, member));
         i++)
        haul__suggestion_consider(&suggestion, member->named.name);
    fail_absent(ticket, ticket->contents->lacks_end_marker, error);
    haul__suggestion_append(&suggestion, "check the name, and what the archive holds", error);
    return HAUL__STEP_FAILED;
}

static haul__step find_once(haul__ticket *ticket, haul_error *error) {
    haul__bundle *bundle = ticket->bundle;
    if (!bundle->contents && bundle->release && bundle->must_stream &&
        !(bundle->contents = haul__contents_create(bundle)))
        return (void)haul__fail_memory(error), HAUL__STEP_FAILED;
    haul__contents *contents = bundle->contents;
    haul__ticket_reset(ticket, contents);
    if (!contents)
        return wait_for_name(ticket, error);
    if (bundle->release)
        return HAUL__STEP_DONE;
    ticket->forms.offered = 0;
    if (bundle->is_plain) {
        uint64_t size = contents->description.size;
        ticket->entry = (haul__entry){.size = size, .extent = size, .flags = HAUL__ENTRY_UNHASHED};
        return HAUL__STEP_DONE;
    }
    return !contents->index              ? find_member(ticket, error)
           : has_partial_index(contents) ? find_in_partial_index(ticket, error)
                                         : find_indexed(ticket, error);
}

haul__step haul__bundle_find(haul__ticket *ticket, haul_error *error) {
    haul__step step = HAUL__STEP_AGAIN;
    while (step == HAUL__STEP_AGAIN)
        step = find_once(ticket, error);
    ticket->lacks_original =
        step == HAUL__STEP_DONE && haul__entry_lacks_original(&ticket->entry, ticket->forms, error);
    return ticket->lacks_original ? HAUL__STEP_FAILED : step;
}

haul__step haul__bundle_find_piece(haul__ticket *ticket, const haul__entry *entry, uint64_t at, haul__entry *piece,
                                   haul_error *error) {
    haul__contents *contents = ticket->contents;
    haul__spool_reader spooled = {.spool = &contents->spool};
    haul__medium medium = haul__spool_medium(&spooled, contents->length);
    if (!haul__contents_is_streamed(contents) && !haul__contents_acquire(contents, &medium, error))
        return error->code ? HAUL__STEP_FAILED : haul__ticket_start_over(ticket, error);
    bool ok = haul__entry_piece(&(haul__index_reader){contents->index, &medium, error}, entry, at, piece);
    haul__contents_let_go(contents);
    return ok                     ? HAUL__STEP_DONE
           : spooled.missing.size ? wait_for_index(ticket, spooled.missing, error)
                                  : HAUL__STEP_FAILED;
}
