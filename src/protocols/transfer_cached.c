/* Decides between the cached copy and the server, and reads the copy. The lock is held only where it says so. */
#include "protocols/transfer_cached.h"

#include "base/error.h"

enum {
    SLICE = 4 * 1024 * 1024, /* read in one go, before other jobs get their turn */
    WORTHWHILE_BLOCKS = 8    /* fewer cached ones between two gaps are not worth another request */
};

typedef enum next_step { DONE, READ_ON, ASK, AWAIT_STORAGE } next_step;

static haul__cache *cache_of(const haul__cached *self) {
    return self->transfer->ports->cache;
}

static bool never_changes(const haul__transfer *transfer) {
    return transfer->request.immutable && !transfer->changes_between_runs;
}

static uint64_t asked_end(const haul_request *asked) {
    return asked->length && asked->length < INT64_MAX ? asked->offset + asked->length : HAUL_SIZE_UNKNOWN;
}

bool haul__cached_is_joinable(const haul__cached *self, const haul_description *description) {
    return description->size != HAUL_SIZE_UNKNOWN && (never_changes(self->transfer) || haul__is_strong(description));
}

bool haul__cached_is_same(const haul__cached *self, const haul_description *description) {
    return haul__cached_is_joinable(self, &self->about) && haul__cached_is_joinable(self, description) &&
           self->about.size == description->size &&
           (never_changes(self->transfer) || strcmp(self->about.version, description->version) == 0);
}

static bool open_copy(haul__cached *self) {
    return haul__response_open(cache_of(self), &self->origin, self->transfer->cache_key, &self->copy);
}

bool haul__cached_reopen(haul__cached *self) {
    if (open_copy(self) &&
        (haul__hash_equal(self->copy.id, self->copy_id) || haul__cached_is_same(self, &self->copy.description)))
        return true;
    haul__response_close(&self->copy);
    return false;
}

bool haul__cached_begin(haul__cached *self, bool gives_range) {
    haul__transfer *transfer = self->transfer;
    haul_description told = self->about;
    self->position = told.offset = gives_range ? transfer->request.offset : 0;
    self->end = gives_range ? HAUL__MIN(asked_end(&transfer->request), told.size) : told.size;
    if (told.offset && told.offset >= told.size)
        return haul__fail(&transfer->error, HAUL_ERROR_TRUNCATED, "%s is shorter than it should be, so upload it again",
                          haul__show(transfer->locator).text);
    told.length = told.size == HAUL_SIZE_UNKNOWN ? 0 : self->end - told.offset;
    self->has_begun = true;
    return haul_request_describe(&transfer->sent, &told);
}

bool haul__cached_pass_on(haul__cached *self, uint64_t offset, const uint8_t *data, size_t size) {
    uint64_t from = self->position, to = HAUL__MIN(offset + size, self->end);
    if (from < offset || from >= to)
        return true;
    self->position = to;
    return haul_request_send(&self->transfer->sent, data + (from - offset), (size_t)(to - from));
}

static next_step ask(haul__cached *self, uint64_t from, uint64_t to, bool checks_copy) {
    self->errand = (haul__errand){from, to, checks_copy};
    return ASK;
}

static next_step ask_for_all(haul__cached *self, bool checks_copy) {
    const haul_request *asked = &self->transfer->request;
    return ask(self, asked->offset, asked_end(asked), checks_copy);
}

/* What the maker has cannot be added to, or it has nothing yet. */
static next_step start_over(haul__cached *self) {
    self->has_begun = self->is_trusted = false;
    self->ignores_copy = true;
    return ask_for_all(self, false);
}

/* The block at `from` is missing or damaged. */
static next_step ask_for_gap(haul__cached *self, uint64_t from, uint64_t end) {
    if (!haul__cached_is_joinable(self, &self->about))
        return start_over(self);
    uint64_t last = (end - 1) / HAUL__RESPONSE_BLOCK, block = from / HAUL__RESPONSE_BLOCK + 1, run = 0;
    for (; self->copy.cache && block <= last && block < self->copy.blocks && run < WORTHWHILE_BLOCKS; block++)
        run = haul__response_has(&self->copy, block) ? run + 1 : 0;
    bool ends_early = run && (run == WORTHWHILE_BLOCKS || block > last);
    return ask(self, from, ends_early ? (block - run) * HAUL__RESPONSE_BLOCK : end, false);
}

static next_step read_copy(haul__cached *self) {
    haul__transfer *transfer = self->transfer;
    if (transfer->request.operation == HAUL_OPERATION_STAT)
        return haul_request_describe(&transfer->sent, &self->about), DONE;
    if (!self->has_begun &&
        !haul__cached_begin(self, self->about.has_ranges || haul__cached_is_joinable(self, &self->about)))
        return DONE;
    uint8_t *slot = haul__buffer_room(&transfer->ports->scheduler->allocator, &self->slot,
                                      HAUL__RESPONSE_CHECK + (size_t)HAUL__MIN(self->about.size, HAUL__RESPONSE_BLOCK));
    if (!slot)
        return (void)haul__fail_memory(&transfer->error), DONE;
    for (size_t size, done = 0; self->position < self->end; done += size) {
        uint64_t block = self->position / HAUL__RESPONSE_BLOCK;
        if (done >= SLICE)
            return READ_ON;
        if ((self->turn = haul__response_await(&self->copy, block)))
            return AWAIT_STORAGE;
        size = haul__response_read(&self->copy, block, slot);
        if (!size)
            return ask_for_gap(self, self->position, self->end);
        if (!haul__cached_pass_on(self, block * HAUL__RESPONSE_BLOCK, slot + HAUL__RESPONSE_CHECK, size))
            break;
    }
    return DONE;
}

static next_step look_for_copy(haul__cached *self) {
    const haul__transfer *transfer = self->transfer;
    const haul_description *kept = &self->copy.description;
    const char *expected = transfer->expected_version;
    if (self->ignores_copy || !open_copy(self) ||
        (*expected && (kept->is_weak || strcmp(expected, kept->version) != 0)))
        return ask_for_all(self, false);
    self->about = *kept;
    self->copy_id = self->copy.id;
    /* Whoever expects a version has had it from the server, or from a copy that was checked. */
    self->is_trusted = never_changes(transfer) || *expected ||
                       (haul__response_is_fresh(&self->copy) && (!transfer->revalidates || kept->is_immutable));
    if (self->is_trusted)
        return read_copy(self);
    /* The answer for a gap tells the version just as well. */
    uint64_t from = transfer->request.offset;
    if (transfer->request.operation == HAUL_OPERATION_READ && from < kept->size &&
        !haul__response_has(&self->copy, from / HAUL__RESPONSE_BLOCK))
        return ask_for_gap(self, from, HAUL__MIN(asked_end(&transfer->request), kept->size));
    return ask_for_all(self, true);
}

static void drop_copy(const haul__cached *self) {
    haul__response_drop(cache_of(self), self->transfer->locator, self->transfer->cache_key);
}

static bool may_serve_offline(const haul__cached *self) {
    return self->errand.checks_copy && !self->has_begun && !self->about.must_revalidate;
}

/* Returns whether anything is left to do. */
static bool take_outcome(haul__cached *self) {
    haul__transfer *transfer = self->transfer;
    self->has_outcome = false;
    if (self->was_stopped)
        self->error.code = HAUL_OK;
    if (self->was_unreachable && may_serve_offline(self)) {
        self->error.code = HAUL_OK;
        transfer->ports->is_offline = true;
        return self->is_trusted = true;
    }
    bool has_shrunk = self->error.code == HAUL_ERROR_TRUNCATED && self->has_begun && !self->was_unreachable;
    if (self->error.code == HAUL_ERROR_NOT_FOUND || has_shrunk)
        drop_copy(self);
    if (self->error.code)
        return false;
    if (transfer->request.operation == HAUL_OPERATION_STAT) {
        if (self->errand.checks_copy && self->answer.size != HAUL_SIZE_UNKNOWN && self->answer.size != self->about.size)
            drop_copy(self);
        return haul_request_describe(&transfer->sent, &self->answer), false;
    }
    if (self->answer.not_modified)
        self->is_trusted = self->needs_renewal = true;
    return !self->has_begun || (self->position < self->end && self->about.size != HAUL_SIZE_UNKNOWN);
}

static next_step advance(haul__cached *self) {
    haul__storing_end(self);
    if (self->transfer->cancelled || self->transfer->error.code || (self->has_outcome && !take_outcome(self)))
        return DONE;
    if ((self->turn = haul__os_await_folders()))
        return AWAIT_STORAGE;
    if (!self->is_trusted)
        return look_for_copy(self);
    if (!haul__cached_reopen(self))
        return self->has_begun ? ask_for_gap(self, self->position, self->end) : start_over(self);
    if (self->needs_renewal)
        haul__response_renew(&self->copy, &self->answer);
    self->needs_renewal = false;
    return read_copy(self);
}

/* The rest has the lock. */

static void on_download_end(haul__transfer *download) {
    haul__cached *self = download->owner;
    haul__buffer names = self->transfer->names;
    self->transfer->names = download->names;
    download->names = names;
    self->download = NULL;
    self->has_outcome = true;
    self->was_unreachable = download->is_unreachable;
    self->answer = download->description;
    self->error = download->error;
    haul__transfer_queue(self->transfer);
}

static bool start_download(haul__cached *self) {
    const haul__transfer *transfer = self->transfer;
    haul__transfer *download = haul__transfer_create(transfer->ports, transfer->port, transfer->request.operation,
                                                     transfer->locator, transfer->job.priority);
    if (!download)
        return haul__fail_memory(&self->error);
    /* Whole blocks, since only those can be kept. */
    uint64_t from = self->errand.from, to = self->errand.to;
    download->request.offset = from -= from % HAUL__RESPONSE_BLOCK;
    download->request.length = to == HAUL_SIZE_UNKNOWN ? 0 : haul__response_block_end(to) - from;
    download->request.immutable = never_changes(transfer);
    download->request.named_host = transfer->request.named_host;
    bool continues = self->has_begun && !never_changes(transfer);
    memcpy(download->expected_version, continues ? self->about.version : transfer->expected_version, HAUL_VERSION_MAX);
    if (self->errand.checks_copy)
        memcpy(download->known_version, self->about.version, HAUL_VERSION_MAX);
    download->has_fallback = transfer->has_fallback || may_serve_offline(self);
    download->job.node.order = transfer->job.node.order;
    download->owner = self;
    download->sink = &haul__storing_sink;
    download->on_end = on_download_end;
    self->download = download;
    self->was_stopped = false;
    haul__transfer_queue(download);
    return true;
}

static void finish(haul__cached *self) {
    haul__transfer *transfer = self->transfer;
    haul__scheduler *scheduler = transfer->ports->scheduler;
    if (!transfer->error.code) {
        transfer->error = self->error;
        transfer->is_unreachable = self->error.code && self->was_unreachable;
    }
    haul__buffer_free(&scheduler->allocator, &self->slot);
    haul__buffer_free(&scheduler->allocator, &self->scratch);
    haul__free(&scheduler->allocator, self, sizeof *self);
    scheduler->pump.arrivals++;
    haul__transfer_end(transfer);
}

static bool adopt(haul__transfer *transfer) {
    transfer->cached = haul__alloc_zeroed(&transfer->ports->scheduler->allocator, 1, sizeof(haul__cached));
    if (!transfer->cached)
        return haul__fail_memory(&transfer->error);
    transfer->cached->transfer = transfer;
    transfer->cached->origin = haul__origin_of(transfer->locator);
    transfer->is_active = true;
    haul__answer_prepare(transfer);
    return true;
}

void haul__cached_step(haul__transfer *transfer) {
    haul__scheduler *scheduler = transfer->ports->scheduler;
    if (!transfer->cached && !adopt(transfer)) {
        haul__transfer_end(transfer);
        return;
    }
    haul__cached *self = transfer->cached;
    haul__unlock(scheduler);
    next_step next = advance(self);
    haul__response_close(&self->copy);
    if (next == DONE)
        haul__answer_judge(transfer, HAUL__VERDICT_FINAL, &self->error);
    else
        haul__buffer_free(&scheduler->allocator, &self->slot);
    haul__lock(scheduler);
    if (next == DONE || transfer->cancelled || (next == ASK && !start_download(self)))
        finish(self);
    else if (next == AWAIT_STORAGE)
        haul__job_await_turn(scheduler, &transfer->job, self->turn);
    else if (next == READ_ON && scheduler->runnable)
        /* Control jobs go first, so this one steps aside for those that are to use what it has read. */
        haul__job_queue_after(scheduler, &transfer->job, 0);
    else if (next == READ_ON)
        haul__transfer_queue(transfer);
}
