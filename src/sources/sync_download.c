/* Downloads the pieces that the cache lacks straight into it, by ranges. */
#include "sources/sync.h"

#include "base/error.h"

#include <inttypes.h>

enum {
    NEAR = 8 * 1024, /* a sync is judged by its bytes, and has other ranges to fill a round trip with */
    LONGEST_RANGE = 64 * 1024 * 1024,
    RANGES_AT_ONCE = 6,
    SCRATCH = 256 * 1024
};

typedef struct range {
    haul__link link;
    haul_sync *sync;
    haul__transfer *transfer;
    uint32_t bundle;
    size_t first, end; /* among the wanted pieces */
    uint64_t position, size, counted;
    haul__piece_writer writer;
    haul__buffer scratch;
} range;

static const haul__entry *wanted_at(const haul_sync *sync, size_t i) {
    return haul__piece_at(&sync->wanted, i);
}

static bool lacks(const haul_sync *sync, size_t i) {
    return !haul__pieces_has(sync->source->pieces, wanted_at(sync, i)->hash);
}

/* Finds the next run of lacking pieces from `*end` on, and the bytes that it takes. None is left if that is empty. */
static haul__range next_run(const haul_sync *sync, size_t *first, size_t *end) {
    size_t count = haul__piece_count(&sync->wanted);
    for (*first = *end; *first < count && !lacks(sync, *first);)
        ++*first;
    haul__range run = {*first < count ? wanted_at(sync, *first)->offset : 0, 0};
    *end = *first;
    for (size_t i = *first; i < count && wanted_at(sync, i)->bundle == wanted_at(sync, *first)->bundle; i++) {
        const haul__entry *piece = wanted_at(sync, i);
        uint64_t reach = piece->offset - run.offset;
        if (!sync->lacks_ranges && reach >= run.size && (reach > run.size + NEAR || run.size >= LONGEST_RANGE))
            break;
        if (lacks(sync, i)) {
            run.size = HAUL__MAX(run.size, reach + piece->extent);
            *end = i + 1;
        }
    }
    return run;
}

void haul__sync_count(haul_sync *sync) {
    sync->status.bytes = sync->status.bytes_done;
    for (size_t first, end = 0; end < haul__piece_count(&sync->wanted);)
        sync->status.bytes += next_run(sync, &first, &end).size;
}

/* Without ranges, the one answer must serve the rest of its bundle too. */
static void take_over_bundle(range *self) {
    haul_sync *sync = self->sync;
    sync->lacks_ranges = true;
    if (sync->next == haul__piece_count(&sync->wanted) || wanted_at(sync, sync->next)->bundle != self->bundle)
        return;
    while (sync->next < haul__piece_count(&sync->wanted) && wanted_at(sync, sync->next)->bundle == self->bundle)
        self->end = ++sync->next;
}

static bool begin(haul__transfer *transfer) {
    range *self = transfer->owner;
    haul_sync *sync = self->sync;
    bool ok = true;
    haul__lock(transfer->ports->scheduler);
    self->position = transfer->description.offset;
    if (self->position != transfer->request.offset)
        take_over_bundle(self);
    if (!sync->knows_server)
        haul__job_queue(transfer->ports->scheduler, &sync->job);
    sync->knows_server = true;
    haul__piece_writer_close(&self->writer);
    for (size_t i = self->first; ok && i < self->end; i++)
        ok = !lacks(sync, i) || haul__piece_writer_plan(&self->writer, sync->source->pieces, wanted_at(sync, i)) ||
             haul__fail_memory(&transfer->error);
    haul__transfer_unlock(transfer);
    return ok;
}

static void *room(haul__transfer *transfer, size_t *size) {
    range *self = transfer->owner;
    void *scratch = haul__buffer_room(&transfer->ports->scheduler->allocator, &self->scratch, *size = SCRATCH);
    return scratch || haul__fail_memory(&transfer->error) ? scratch : NULL;
}

static bool take(haul__transfer *transfer, const uint8_t *data, size_t size) {
    range *self = transfer->owner;
    haul_sync_status *status = &self->sync->status;
    if (haul__piece_writer_is_done(&self->writer) && self->position >= transfer->request.offset + self->size)
        return haul__fail(&transfer->error, HAUL_ERROR_CANCELLED, "the rest is not needed");
    if (!haul__piece_writer_take(&self->writer, self->position, data, size, &transfer->error))
        return false;
    self->position += size;
    uint64_t counted = HAUL__MAX(self->counted, self->position - HAUL__MIN(self->position, transfer->request.offset));
    haul__lock(transfer->ports->scheduler);
    status->bytes_done = HAUL__MIN(status->bytes_done + counted - self->counted, status->bytes);
    self->counted = counted;
    haul__transfer_unlock(transfer);
    return true;
}

static bool finish(haul__transfer *transfer) {
    const range *self = transfer->owner;
    return haul__piece_writer_is_done(&self->writer) ||
           haul__fail(&transfer->error, HAUL_ERROR_TRUNCATED, "%s ends early, after %" PRIu64 " bytes; upload it again",
                      haul__show(transfer->locator).text, self->position);
}

static void on_end(haul__transfer *transfer) {
    range *self = transfer->owner;
    haul_sync *sync = self->sync;
    haul__sources *sources = sync->source->sources;
    if (transfer->error.code && !sync->error.code &&
        (transfer->error.code != HAUL_ERROR_CANCELLED || transfer->cancelled))
        sync->error = transfer->error;
    haul__piece_writer_close(&self->writer);
    haul__buffer_free(sources->allocator, &self->scratch);
    haul__list_remove(&sync->ranges, &self->link);
    haul__free(sources->allocator, self, sizeof *self);
    sync->range_count--;
    haul__job_queue(sources->scheduler, &sync->job);
}

static bool start(haul_sync *sync, size_t first, haul__range run) {
    static const haul__sink sink = {begin, room, take, finish};
    haul__source *source = sync->source;
    haul__sources *sources = source->sources;
    char name[HAUL__NAME_MAX], file[HAUL__NAME_MAX], locator[HAUL_LOCATOR_MAX];
    uint64_t size;
    uint32_t bundle = wanted_at(sync, first)->bundle;
    if (!haul__index_bundle(&(haul__index_reader){&sync->edition->index, NULL, &sync->error}, bundle, name, file,
                            &size) ||
        !haul__source_name_locator(source, file, locator, &sync->error))
        return false;
    range *self = haul__alloc(sources->allocator, sizeof *self);
    haul__transfer *transfer =
        self ? haul__transfer_create(&sources->ports, source->port, HAUL_OPERATION_READ, locator, HAUL__SYNC_PRIORITY)
             : NULL;
    if (!transfer) {
        haul__free(sources->allocator, self, sizeof *self);
        return haul__fail_memory(&sync->error);
    }
    *self = (range){
        .sync = sync, .transfer = transfer, .bundle = bundle, .first = first, .end = sync->next, .size = run.size};
    transfer->request.offset = run.offset;
    transfer->request.length = run.size;
    transfer->request.immutable = transfer->request.named_host = true;
    transfer->owner = self;
    transfer->sink = &sink;
    transfer->on_end = on_end;
    haul__list_append(&sync->ranges, &self->link);
    sync->range_count++;
    haul__transfer_queue(transfer);
    return true;
}

/* Until the server has shown that it gives ranges, several of one bundle might each bring all of it. */
static size_t most_at_once(const haul_sync *sync) {
    return sync->knows_server ? RANGES_AT_ONCE : 1;
}

haul__step haul__sync_download(haul_sync *sync) {
    while (sync->range_count < most_at_once(sync) && sync->next < haul__piece_count(&sync->wanted)) {
        size_t first;
        haul__range run = next_run(sync, &first, &sync->next);
        if (run.size && !start(sync, first, run))
            return HAUL__STEP_FAILED;
    }
    return sync->range_count ? HAUL__STEP_PARKED : HAUL__STEP_DONE;
}

void haul__sync_cancel_downloads(haul_sync *sync) {
    for (haul__link *link = sync->ranges.first, *next; link; link = next) {
        next = link->next;
        haul__transfer_cancel(HAUL__CONTAINER(link, range, link)->transfer);
    }
}
