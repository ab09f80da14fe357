#include "sources/stream.h"

#include "base/bytes.h"
#include "base/error.h"
#include "sources/ranges.h"

#include <limits.h>

haul_stream *haul__stream_create(haul__sources *sources, const char *locator) {
    haul_stream *stream = haul__alloc_zeroed(sources->allocator, 1, sizeof *stream);
    if (!stream)
        return NULL;
    stream->sources = sources;
    stream->shown = haul__show(locator);
    stream->ticket.is_stream = true;
    haul__list_append(&sources->streams, &stream->link);
    return stream;
}

static bool has_hashes(const haul_stream *stream) {
    return !(stream->entry.flags & HAUL__ENTRY_UNHASHED);
}

static bool is_plain_download(const haul_stream *stream) {
    return stream->ticket.bundle->is_plain && !has_hashes(stream) &&
           haul__contents_is_streamed(stream->ticket.contents);
}

bool haul__stream_begin(haul_stream *stream, haul_error *error) {
    haul__contents *contents = stream->ticket.contents;
    haul__medium medium;
    stream->entry = stream->ticket.entry;
    stream->size = stream->entry.size;
    /* With the file held open, the stream goes on when another is renamed over it. */
    bool ok = !contents->is_file ||
              (stream->holds_file = haul__ticket_acquire(&stream->ticket, &medium, &stream->error) == HAUL__STEP_DONE);
    ok = ok && (has_hashes(stream) || is_plain_download(stream) ||
                haul__cursor_open(&stream->cursor, stream->sources->allocator, &stream->entry, &stream->error));
    return ok || haul__fail(error, stream->error.code, "%s: %s", stream->shown.text, stream->error.message);
}

void haul__stream_free(haul_stream *stream) {
    haul__sources *sources = stream->sources;
    haul_bytes_release(&stream->window);
    haul__cursor_close(&stream->cursor);
    if (stream->holds_file)
        haul__contents_let_go(stream->ticket.contents);
    haul__ticket_detach(&stream->ticket);
    haul__list_remove(&sources->streams, &stream->link);
    haul__free(sources->allocator, stream, sizeof *stream);
}

static haul__step read_piece(haul_stream *stream) {
    haul__ticket *ticket = &stream->ticket;
    haul__step step = HAUL__STEP_DONE;
    stream->window_start = stream->position - stream->position % HAUL__CHUNK;
    /* A release's hashes vouch for any download of its bundle. */
    if (!ticket->is_ready && ticket->bundle->release && !stream->holds_file)
        step = haul__bundle_find(ticket, &stream->error);
    if (!ticket->is_ready && step == HAUL__STEP_DONE &&
        (step = haul__bundle_find_piece(ticket, &stream->entry, stream->window_start, &ticket->entry,
                                        &stream->error)) == HAUL__STEP_DONE)
        step = haul__bundle_await_entry(ticket, &stream->error);
    return step == HAUL__STEP_DONE ? haul__bundle_read(ticket, &stream->window, &stream->error) : step;
}

/* Whatever has come is given out, so that a slow link or a pipe holds up the reader no longer than it must. */
static haul__step read_arrived(haul_stream *stream) {
    haul__ticket *ticket = &stream->ticket;
    stream->size = ticket->contents->length;
    if (stream->position >= stream->size)
        return HAUL__STEP_DONE;
    haul__step step = haul__ranges_await(ticket, stream->position, stream->position + 1, &stream->error);
    if (step != HAUL__STEP_DONE)
        return step;
    ticket->span.goal = stream->position + HAUL__CHUNK;
    uint8_t *out = haul__span_extend(&ticket->span)
                       ? haul__bytes_create(stream->sources->allocator, (size_t)(ticket->span.end - stream->position),
                                            &stream->window)
                       : NULL;
    if (!out)
        return (void)haul__fail_memory(&stream->error), HAUL__STEP_FAILED;
    haul__medium medium = haul__span_medium(&ticket->span);
    stream->window_start = stream->position;
    haul__unlock(stream->sources->scheduler);
    bool ok = haul__medium_read(&medium, stream->position, out, stream->window.size, &stream->error);
    haul__lock(stream->sources->scheduler);
    return ok ? HAUL__STEP_DONE : HAUL__STEP_FAILED;
}

static haul__step advance_cursor(haul_stream *stream) {
    haul__ticket *ticket = &stream->ticket;
    haul__contents *contents = ticket->contents;
    haul__range needs = haul__cursor_needs(&stream->cursor, stream->position);
    haul__medium medium;
    haul__step step = haul__contents_is_streamed(contents)
                          ? haul__ranges_await(ticket, needs.offset, needs.offset + needs.size, &stream->error)
                          : HAUL__STEP_DONE;
    if (step != HAUL__STEP_DONE || (step = haul__ticket_acquire(ticket, &medium, &stream->error)) != HAUL__STEP_DONE)
        return step;
    haul__unlock(stream->sources->scheduler);
    bool ok = haul__cursor_advance(&stream->cursor, &medium, stream->position, &stream->window, &stream->window_start,
                                   &stream->error);
    bool has_changed = haul__contents_changed(contents, &medium);
    haul__lock(stream->sources->scheduler);
    haul__contents_let_go(contents);
    return has_changed ? haul__ticket_start_over(ticket, &stream->error) : ok ? HAUL__STEP_DONE : HAUL__STEP_FAILED;
}

/* What is short stays, since music loops. */
static void drop_what_is_behind(haul_stream *stream) {
    haul__contents *contents = stream->ticket.contents;
    uint64_t reached = stream->ticket.span.start;
    haul__ticket_reset(&stream->ticket, contents);
    if (stream->entry.extent > HAUL__SMALL_BUNDLE && haul__contents_is_streamed(contents) &&
        haul__contents_has_ranges(contents))
        haul__spool_drop(&contents->spool, stream->entry.offset, reached);
}

static void run(haul__job *job) {
    haul_stream *stream = HAUL__CONTAINER(job, haul_stream, ticket.job);
    haul__step step = HAUL__STEP_AGAIN;
    while (step == HAUL__STEP_AGAIN)
        step = has_hashes(stream)          ? read_piece(stream)
               : is_plain_download(stream) ? read_arrived(stream)
                                           : advance_cursor(stream);
    stream->done = step != HAUL__STEP_PARKED;
    stream->ok = step == HAUL__STEP_DONE;
    if (stream->done)
        drop_what_is_behind(stream);
}

static bool move_window(haul_stream *stream, haul_error *error) {
    haul__scheduler *scheduler = stream->sources->scheduler;
    haul_bytes_release(&stream->window);
    haul__lock(scheduler);
    if (!stream->is_waiting || stream->awaited != stream->position) {
        if (stream->is_waiting) {
            haul__ticket_stop_waiting(&stream->ticket);
            haul__ticket_reset(&stream->ticket, stream->ticket.contents);
        }
        stream->done = stream->ok = stream->ticket.distrusts_cache = false;
        stream->awaited = stream->position;
        stream->ticket.job = haul__job_make(scheduler, run, HAUL__LANE_CALLER, INT_MAX);
        haul__job_queue(scheduler, &stream->ticket.job);
    }
    stream->is_waiting = !haul__block(scheduler, &stream->ticket.job, &stream->done, &stream->error);
    haul__warnings_flush(stream->sources);
    haul__unlock(scheduler);
    if (!stream->ok)
        haul_bytes_release(&stream->window);
    return stream->ok || haul__fail(error, stream->error.code, "%s: %s", stream->shown.text, stream->error.message);
}

bool haul_stream_read(haul_stream *stream, void *out, size_t *size, haul_error *error) {
    size_t wanted = *size;
    for (*size = 0; *size < wanted && stream->position < stream->size;) {
        uint64_t within = stream->position - stream->window_start;
        if (stream->position < stream->window_start || within >= stream->window.size) {
            if (!move_window(stream, error))
                return false;
            continue;
        }
        size_t count = HAUL__MIN(wanted - *size, stream->window.size - (size_t)within);
        memcpy((uint8_t *)out + *size, stream->window.data + within, count);
        stream->position += count;
        *size += count;
    }
    return true;
}

void haul_stream_seek(haul_stream *stream, uint64_t position) {
    stream->position = HAUL__MIN(position, INT64_MAX);
}

uint64_t haul_stream_tell(const haul_stream *stream) {
    return stream->position;
}

uint64_t haul_stream_size(const haul_stream *stream) {
    return stream->size;
}

void haul_stream_close(haul_stream *stream) {
    if (!stream)
        return;
    haul__scheduler *scheduler = stream->sources->scheduler;
    haul__lock(scheduler);
    haul__stream_free(stream);
    haul__unlock(scheduler);
}
