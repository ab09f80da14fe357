/* Makes sure of what a sync has brought: verifies it, packs it tight and pins it. */
#include "sources/sync.h"

#include "base/error.h"
#include "sources/saved.h"

#include <stdlib.h>

enum { SLICE = 1024 * 1024, TINY_SEGMENT = 256 * 1024, MOST_TINY_SEGMENTS = 32 };

static haul__entry *copy_of(const haul_sync *sync, size_t i) {
    return haul__pieces_find(sync->source->pieces, haul__piece_at(&sync->wanted, i)->hash);
}

haul__step haul__sync_verify(haul_sync *sync) {
    for (uint64_t done = 0; sync->next < haul__piece_count(&sync->wanted); sync->next++) {
        const haul__entry *copy = copy_of(sync, sync->next);
        haul_bytes bytes = {0};
        if (done >= SLICE)
            return HAUL__STEP_AGAIN;
        if (!copy || (copy->flags & HAUL__PIECE_VERIFIED))
            continue;
        if (haul__sync_await(sync, haul__pieces_await(sync->source->pieces, copy, 0)))
            return HAUL__STEP_PARKED;
        done += copy->size + HAUL__TAR_BLOCK;
        haul_error error;
        if (!haul__pieces_read(sync->source->pieces, haul__piece_at(&sync->wanted, sync->next), &(haul_bytes){0},
                               &bytes, &error) &&
            error.code)
            return sync->error = error, HAUL__STEP_FAILED;
        haul_bytes_release(&bytes);
    }
    return HAUL__STEP_DONE;
}

static int compare_places(const void *a, const void *b) {
    const haul__entry *left = a, *right = b;
    if (left->bundle != right->bundle)
        return left->bundle < right->bundle ? -1 : 1;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

/* The copies that the sync counts on, by segment and offset. */
static bool list_copies(haul_sync *sync, haul__buffer *out) {
    out->size = 0;
    for (size_t i = 0; i < haul__piece_count(&sync->wanted); i++) {
        const haul__entry *copy = copy_of(sync, i);
        if (!copy)
            return haul__fail(&sync->error, HAUL_ERROR_IO, "a file of the cache vanished during the sync; try again");
        if (!haul__buffer_append(sync->source->sources->allocator, out, copy, sizeof *copy))
            return haul__fail_memory(&sync->error);
    }
    if (out->size)
        qsort(out->data, HAUL__COUNT(*out, haul__entry), sizeof(haul__entry), compare_places);
    return true;
}

/* Gives the bytes that the copies from `*i` on use of their segment, and moves on to the next segment's. */
static uint64_t used_of_segment(const haul__buffer *copies, size_t *i) {
    const haul__entry *rows = HAUL__ITEMS(*copies, haul__entry), *first = &rows[*i];
    uint64_t used = 0;
    for (; *i < HAUL__COUNT(*copies, haul__entry) && rows[*i].bundle == first->bundle; ++*i)
        used +=
            HAUL__SEGMENT_ROW + (&rows[*i] == first || rows[*i].offset != rows[*i - 1].offset ? rows[*i].extent : 0);
    return used;
}

/* Otherwise each update would leave more dead bytes pinned, and more small files to open. */
static bool choose_what_to_copy(haul_sync *sync) {
    haul__pieces *pieces = sync->source->pieces;
    haul__buffer *copies = &sync->to_copy;
    if (!list_copies(sync, copies))
        return false;
    haul__entry *rows = HAUL__ITEMS(*copies, haul__entry);
    size_t count = HAUL__COUNT(*copies, haul__entry), tiny = 0, kept = 0;
    for (size_t i = 0; i < count;)
        tiny += used_of_segment(copies, &i) < TINY_SEGMENT;
    for (size_t i = 0; i < count;) {
        size_t first = i;
        uint64_t size = haul__segment_of(pieces, &rows[first])->size, used = used_of_segment(copies, &i);
        if ((used < size / 2 && size - used > TINY_SEGMENT) || (used < TINY_SEGMENT && tiny > MOST_TINY_SEGMENTS)) {
            memmove(rows + kept, rows + first, (i - first) * sizeof *rows);
            kept += i - first;
        }
    }
    copies->size = kept * sizeof *rows;
    for (size_t i = 0; i < kept; i++) {
        haul__entry piece = rows[i];
        piece.offset += (uint64_t)piece.bundle << 32;
        if (!haul__piece_writer_plan(&sync->copier, pieces, &piece))
            return haul__fail_memory(&sync->error);
    }
    return true;
}

/* Without the lock. The writer sees all segments as one run of bytes, with 4 GiB for each. */
static bool copy_segment(haul_sync *sync, haul__hash id, size_t end) {
    haul__sources *sources = sync->source->sources;
    const haul__entry *rows = HAUL__ITEMS(sync->to_copy, haul__entry);
    haul__buffer frame = {0};
    haul__segment file;
    bool ok = haul__segment_peek(sources->ports.cache, &sync->source->pieces->origin, id, &file, NULL);
    for (size_t i = sync->next; ok && i < end; i++)
        ok = (i > sync->next && rows[i].offset == rows[i - 1].offset) ||
             (haul__buffer_room(sources->allocator, &frame, (size_t)rows[i].extent) &&
              haul__segment_read(&file, rows[i].offset, frame.data, (size_t)rows[i].extent, NULL) &&
              haul__piece_writer_take(&sync->copier, rows[i].offset + ((uint64_t)rows[i].bundle << 32), frame.data,
                                      (size_t)rows[i].extent, NULL));
    haul__segment_close(&file);
    haul__buffer_free(sources->allocator, &frame);
    return ok;
}

/* If copying fails, as on a full disk, the old copies serve. */
haul__step haul__sync_compact(haul_sync *sync) {
    haul__scheduler *scheduler = sync->source->sources->scheduler;
    if (!sync->has_compacted && !choose_what_to_copy(sync))
        return HAUL__STEP_FAILED;
    sync->has_compacted = true;
    if (sync->next < HAUL__COUNT(sync->to_copy, haul__entry)) {
        haul__hash id =
            haul__segment_of(sync->source->pieces, &HAUL__ITEMS(sync->to_copy, haul__entry)[sync->next])->id;
        size_t end = sync->next;
        used_of_segment(&sync->to_copy, &end);
        haul__turn turn = 0;
        for (size_t i = sync->next; i < end; i++)
            turn = haul__pieces_await(sync->source->pieces, &HAUL__ITEMS(sync->to_copy, haul__entry)[i], turn);
        if (haul__sync_await(sync, turn))
            return HAUL__STEP_PARKED;
        haul__unlock(scheduler);
        bool ok = copy_segment(sync, id, end);
        haul__lock(scheduler);
        sync->next = end;
        if (ok)
            return HAUL__STEP_AGAIN;
    }
    haul__piece_writer_close(&sync->copier);
    return HAUL__STEP_DONE;
}

bool haul__sync_pin(haul_sync *sync) {
    haul__sources *sources = sync->source->sources;
    haul__buffer ids = {0};
    bool ok = list_copies(sync, &sync->to_copy);
    for (size_t i = 0; ok && i < HAUL__COUNT(sync->to_copy, haul__entry); used_of_segment(&sync->to_copy, &i))
        ok = haul__buffer_append(
                 sources->allocator, &ids,
                 &haul__segment_of(sync->source->pieces, &HAUL__ITEMS(sync->to_copy, haul__entry)[i])->id,
                 sizeof(haul__hash)) ||
             haul__fail_memory(&sync->error);
    haul__unlock(sources->scheduler);
    ok = ok && haul__saved_sync_put(sync->source, sync->edition, &sync->scope, HAUL__ITEMS(ids, haul__hash),
                                    HAUL__COUNT(ids, haul__hash), &sync->error);
    haul__lock(sources->scheduler);
    haul__buffer_free(sources->allocator, &ids);
    return ok;
}
