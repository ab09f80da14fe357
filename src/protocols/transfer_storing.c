/* The sink of a cached transfer's downloads: it hands bytes on to the maker, and keeps them. It has no lock. */
#include "protocols/transfer_cached.h"

#include "base/error.h"

enum {
    MOST_OPEN_COPIES = 8, /* further downloads open theirs for each block */
    SCRATCH = 256 * 1024,
    WORTH_A_CONNECTION = 64 * 1024
};

void haul__storing_end(haul__cached *self) {
    haul__response_close(&self->copy);
    self->transfer->ports->open_copies -= self->keeps_copy_open;
    self->is_storing = self->has_stored = self->keeps_copy_open = false;
    self->slot.size = 0;
    self->stored = 0;
}

static void give_up_storing(haul__cached *self, const haul_error *error) {
    haul__ports *ports = self->transfer->ports;
    haul__storing_end(self);
    haul__lock(ports->scheduler);
    haul__ports_warn_of_cache(ports, error);
    haul__transfer_unlock(self->transfer);
}

/* Blocks that can be joined to others are of use at once. Any other copy stays a draft until it is whole. */
static bool open_for_storing(haul__cached *self, haul_error *error) {
    haul__ports *ports = self->transfer->ports;
    bool is_joinable = haul__cached_is_joinable(self, &self->about);
    if (is_joinable && haul__cached_reopen(self))
        haul__response_renew(&self->copy, &self->about);
    else if (!haul__response_create(ports->cache, &self->origin, self->transfer->cache_key, &self->about, &self->copy,
                                    error) ||
             (is_joinable && !haul__response_publish(&self->copy, error)))
        return false;
    self->has_stored = true;
    self->keeps_copy_open = !is_joinable || ports->open_copies < MOST_OPEN_COPIES;
    ports->open_copies += self->keeps_copy_open;
    return true;
}

/* `slot` holds the block that ends at `arrived_to`. An empty file has none, and still gets its copy. */
static void store_block(haul__cached *self) {
    haul_error error;
    size_t size = self->slot.size ? self->slot.size - HAUL__RESPONSE_CHECK : 0;
    self->slot.size = 0;
    self->stored += size;
    if (self->stored > haul__cache_limit(self->transfer->ports->cache) ||
        (self->has_stored && !self->copy.cache && !haul__cached_reopen(self)))
        haul__storing_end(self);
    else if ((!self->has_stored && !open_for_storing(self, &error)) ||
             (size && !haul__response_write(&self->copy, (self->arrived_to - size) / HAUL__RESPONSE_BLOCK,
                                            self->slot.data, size, &error)))
        give_up_storing(self, &error);
    else if (!self->keeps_copy_open)
        haul__response_close(&self->copy);
}

static void store(haul__cached *self, const uint8_t *data, size_t size) {
    const haul_allocator *allocator = &self->transfer->ports->scheduler->allocator;
    while (size && self->is_storing) {
        size_t count = HAUL__MIN(size, HAUL__RESPONSE_BLOCK - (size_t)(self->arrived_to % HAUL__RESPONSE_BLOCK));
        self->arrived_to += count;
        if ((!self->slot.size && !haul__buffer_append(allocator, &self->slot, NULL, HAUL__RESPONSE_CHECK)) ||
            !haul__buffer_append(allocator, &self->slot, data, count) || self->arrived_to > self->about.size)
            haul__storing_end(self);
        else if (self->arrived_to % HAUL__RESPONSE_BLOCK == 0)
            store_block(self);
        data += count;
        size -= count;
    }
    self->arrived_to += size;
}

static bool stop(haul__transfer *download) {
    ((haul__cached *)download->owner)->was_stopped = true;
    return haul__fail(&download->error, HAUL_ERROR_CANCELLED, "no more of it is needed");
}

static bool begin(haul__transfer *download) {
    haul__cached *self = download->owner;
    const haul__transfer *transfer = self->transfer;
    const haul_description *answer = &download->description;
    const haul_request *asked = &download->request;
    bool is_same = haul__cached_is_same(self, answer);
    bool is_whole = !answer->offset && answer->length == answer->size;
    haul__storing_end(self);
    /* The server ignored the condition. */
    if (is_same && self->errand.checks_copy && !self->has_begun && answer->length > WORTH_A_CONNECTION) {
        self->is_trusted = self->needs_renewal = true;
        return stop(download);
    }
    bool had_copy = !haul__hash_equal(self->copy_id, (haul__hash){0});
    if (answer->no_store || (had_copy && !is_same))
        haul__response_drop(transfer->ports->cache, transfer->locator, transfer->cache_key);
    self->copy_id = (haul__hash){0};
    self->about = *answer;
    self->arrived_to = answer->offset;
    self->is_storing =
        !answer->no_store && (is_whole || haul__cached_is_joinable(self, answer)) &&
        (answer->length == HAUL_SIZE_UNKNOWN || answer->length <= haul__cache_limit(transfer->ports->cache));
    self->is_trusted = true;
    if (self->has_begun && is_same)
        return true;
    if (answer->offset > transfer->request.offset) {
        self->has_begun = self->is_trusted = false;
        self->ignores_copy = true;
        return stop(download);
    }
    /* Widened to blocks, a range may have become all of a small file. */
    bool is_other =
        *download->expected_version && (answer->is_weak || strcmp(download->expected_version, answer->version) != 0);
    bool is_widened = !asked->offset && (!asked->length || asked->length >= answer->size) && answer->has_ranges;
    return haul__cached_begin(self, !is_whole || (is_widened && !is_other)) || stop(download);
}

static void *room(haul__transfer *download, size_t *size) {
    haul__cached *self = download->owner;
    void *scratch = haul__buffer_room(&download->ports->scheduler->allocator, &self->scratch, *size = SCRATCH);
    return scratch || haul__fail_memory(&download->error) ? scratch : NULL;
}

static bool take(haul__transfer *download, const uint8_t *data, size_t size) {
    haul__cached *self = download->owner;
    uint64_t offset = self->arrived_to;
    store(self, data, size);
    if (!haul__cached_pass_on(self, offset, data, size))
        return stop(download);
    /* A server without ranges would go on to the end. */
    return self->end == self->about.size || self->arrived_to < haul__response_block_end(self->end) ||
           download->received >= download->description.length || stop(download);
}

static bool finish(haul__transfer *download) {
    haul__cached *self = download->owner;
    haul_error error;
    bool reaches_end = self->about.size == HAUL_SIZE_UNKNOWN || self->arrived_to == self->about.size;
    if (self->is_storing && reaches_end && (self->slot.size || !self->has_stored))
        store_block(self);
    if (self->is_storing && self->copy.is_draft) {
        self->copy.description.size = self->arrived_to;
        if (!haul__response_publish(&self->copy, &error))
            give_up_storing(self, &error);
    }
    haul__storing_end(self);
    return true;
}

const haul__sink haul__storing_sink = {begin, room, take, finish};
