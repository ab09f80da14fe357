/* From an entry to its bytes, which may lie in the archive, in the cache, or partly in each. */
#include "sources/bundle.h"

#include "base/bytes.h"
#include "base/error.h"
#include "sources/pieces.h"
#include "sources/ranges.h"
#include "sources/results.h"

#include <inttypes.h>

/* So many waiting for one download are worth a block for their results. */
enum { CROWD = 8 };

/* Narrows `needed` to the run of pieces that the cache lacks. It also brings in the pages that list them, since they
 * are read without the lock later. */
static haul__step find_needed(haul__ticket *ticket, haul__range *needed, haul_error *error) {
    const haul__entry *entry = &ticket->entry;
    haul__contents *contents = ticket->contents;
    haul__pieces *pieces = haul__bundle_pieces(ticket->bundle);
    bool may_narrow = pieces && !ticket->distrusts_cache &&
                      !haul__spool_holds(&contents->spool, needed->offset, needed->offset + needed->size);
    if (!may_narrow &&
        (contents->index != &contents->own_index || entry->size <= HAUL__CHUNK || contents->has_whole_index))
        return HAUL__STEP_DONE;
    haul__range lacking = {needed->offset, 0};
    for (uint64_t at = 0; at < entry->size; at += HAUL__CHUNK) {
        haul__entry piece;
        haul__step step = haul__bundle_find_piece(ticket, entry, at, &piece, error);
        if (step != HAUL__STEP_DONE)
            return step;
        if (may_narrow && haul__pieces_has(pieces, piece.hash))
            continue;
        lacking.offset = lacking.size ? lacking.offset : piece.offset;
        lacking.size = piece.offset + piece.extent - lacking.offset;
    }
    ticket->reads_cache = may_narrow && lacking.size < needed->size;
    if (ticket->reads_cache)
        *needed = lacking;
    return HAUL__STEP_DONE;
}

haul__step haul__bundle_await_entry(haul__ticket *ticket, haul_error *error) {
    const haul__entry *entry = &ticket->entry;
    uint64_t limit = ticket->bundle->source->sources->ports.max_size;
    if (entry->size > limit && !ticket->is_stream) {
        haul__error_set(error, HAUL_ERROR_LIMIT,
                        "the entry's %" PRIu64 " bytes are past the limit of %" PRIu64
                        "; read it as a stream, or raise haul_options.max_size",
                        entry->size, limit);
        return HAUL__STEP_FAILED;
    }
    if (ticket->on_progress)
        ticket->on_progress(ticket, entry->size, 0);
    if (!haul__contents_is_streamed(ticket->contents))
        return ticket->is_ready = true, HAUL__STEP_DONE;
    haul__range needed = {entry->offset, entry->size || (entry->flags & HAUL__ENTRY_ZIP) ? entry->extent : 0};
    haul__step step = find_needed(ticket, &needed, error);
    if (step != HAUL__STEP_DONE)
        return step;
    ticket->awaits_entry = true;
    return haul__ranges_await(ticket, needed.offset, needed.offset + needed.size, error);
}

haul__step haul__bundle_prepare(haul__ticket *ticket, haul_error *error) {
    haul__step step = ticket->is_ready ? HAUL__STEP_DONE : HAUL__STEP_AGAIN;
    while (step == HAUL__STEP_AGAIN)
        if ((step = haul__bundle_find(ticket, error)) == HAUL__STEP_DONE && !ticket->needs_entry_only)
            step = haul__bundle_await_entry(ticket, error);
    return step;
}

haul__step haul__bundle_try_first_piece(haul__ticket *ticket, haul_error *error) {
    const haul__pieces *pieces = haul__bundle_pieces(ticket->bundle);
    haul__entry piece;
    if (!HAUL__CAN_WAIT || !ticket->bundle->release || !haul__contents_is_streamed(ticket->contents) ||
        !ticket->entry.size)
        return HAUL__STEP_DONE;
    haul__step step = haul__bundle_find_piece(ticket, &ticket->entry, 0, &piece, error);
    return step != HAUL__STEP_DONE || (pieces && haul__pieces_has(pieces, piece.hash))
               ? step
               : haul__ranges_await(ticket, piece.offset, piece.offset + piece.extent, error);
}

haul__step haul__ticket_acquire(haul__ticket *ticket, haul__medium *medium, haul_error *error) {
    if (haul__contents_is_streamed(ticket->contents))
        *medium = haul__span_medium(&ticket->span);
    else if (!haul__contents_acquire(ticket->contents, medium, error))
        return error->code ? HAUL__STEP_FAILED : haul__ticket_start_over(ticket, error);
    return HAUL__STEP_DONE;
}

/* False with no error: the cache no longer has a sound copy. */
static bool read_by_pieces(haul__ticket *ticket, haul__medium *medium, haul_bytes *bytes, haul_error *error) {
    const haul__entry *entry = &ticket->entry;
    haul__contents *contents = ticket->contents;
    haul__pieces *pieces = haul__bundle_pieces(ticket->bundle);
    if (entry->size <= HAUL__CHUNK)
        return haul__pieces_read(pieces, entry, &(haul_bytes){0}, bytes, error);
    bool ok = haul__bytes_create(contents->sources->allocator, (size_t)entry->size, bytes) || haul__fail_memory(error);
    medium->may_lend = false;
    for (size_t at = 0; ok && at < entry->size; at += HAUL__CHUNK) {
        haul__entry piece;
        haul_bytes room = {bytes->data + at, HAUL__MIN(bytes->size - at, HAUL__CHUNK), NULL}, filled;
        bool has_changed;
        ok = haul__entry_piece(&(haul__index_reader){contents->index, NULL, error}, entry, at, &piece) &&
             (haul__medium_holds(medium, piece.offset, piece.extent, NULL)
                  ? haul__contents_extract(contents, &piece, medium, &room, &filled, &has_changed, error)
                  : haul__pieces_read(pieces, &piece, &room, &filled, error));
    }
    if (!ok)
        haul_bytes_release(bytes);
    return ok;
}

static bool await_pieces(haul__ticket *ticket) {
    const haul__pieces *pieces = haul__bundle_pieces(ticket->bundle);
    haul__entry piece = ticket->entry;
    haul__turn turn = 0;
    for (uint64_t at = 0; at < ticket->entry.size; at += HAUL__CHUNK)
        if (ticket->entry.size <= HAUL__CHUNK ||
            haul__entry_piece(&(haul__index_reader){ticket->contents->index, NULL, NULL}, &ticket->entry, at, &piece))
            turn = haul__pieces_await(pieces, haul__pieces_find(pieces, piece.hash), turn);
    return haul__job_await_turn(ticket->contents->sources->scheduler, &ticket->job, turn);
}

haul__step haul__bundle_read(haul__ticket *ticket, haul_bytes *bytes, haul_error *error) {
    haul__contents *contents = ticket->contents;
    const haul__entry *entry = &ticket->entry;
    haul__medium medium;
    if (!HAUL__CAN_WAIT && HAUL__HAS_FILES && ticket->reads_cache && await_pieces(ticket))
        return HAUL__STEP_PARKED;
    haul__step step = haul__ticket_acquire(ticket, &medium, error);
    if (step != HAUL__STEP_DONE)
        return step;
    haul_bytes room = {0};
    if ((entry->flags & HAUL__ENTRY_FRAMED) && ticket->span.end > ticket->span.start && !ticket->reads_cache &&
        ticket->bundle->tickets >= CROWD)
        room = haul__results_take(contents->sources, entry->size);
    bool has_changed = false,
         ok = HAUL__HAS_FILES && ticket->reads_cache
                  ? read_by_pieces(ticket, &medium, bytes, error)
                  : haul__contents_extract(contents, entry, &medium, &room, bytes, &has_changed, error);
    haul_bytes_release(&room);
    haul__contents_let_go(contents);
    if (has_changed) {
        haul_bytes_release(bytes);
        return haul__ticket_start_over(ticket, error);
    }
    if (ok)
        return HAUL__STEP_DONE;
    if (!error->code) {
        haul__ticket_reset(ticket, contents);
        ticket->distrusts_cache = true;
        return HAUL__STEP_AGAIN;
    }
    if (error->code != HAUL_ERROR_MEMORY)
        contents->corrupt_name = haul__ticket_name_hash(ticket);
    if (error->code == HAUL_ERROR_CORRUPT)
        haul__bundle_drop_cached_copy(ticket->bundle);
    return HAUL__STEP_FAILED;
}
