/* Encodes units on several threads, and writes them in order on the calling one. */
#include "pack/reuse.h"
#include "pack/writer.h"

#include "archive/tar.h"
#include "base/error.h"
#include "platform/system.h"

enum { UNIT_SIZE = 1024 * 1024, AHEAD_PER_THREAD = 8 };

typedef struct result {
    haul__buffer bytes;
    haul__unit_keys keys;
    haul_error error;
    bool is_ready;
} result;

typedef struct pipeline {
    haul__pack *pack;
    haul__buffer units;

    haul__mutex mutex;
    haul__condition moved;
    result *ring; /* encoders stay at most this far ahead of the writer, which bounds memory */
    size_t ring_size, taken, written;
    bool has_stopped, has_succeeded;
} pipeline;

static bool add_unit(pipeline *self, haul__unit *unit) {
    return haul__buffer_append(&self->pack->allocator, &self->units, unit, sizeof *unit) ||
           haul__fail_memory(&self->pack->error);
}

/* By its name, about once for each UNIT_SIZE. After a file that has grown, come or gone, the cuts soon fall where they
 * did, so the later units and their shared frames stay the same. */
static bool ends_unit(const haul__input *input) {
    return haul__hash64(input->name, strlen(input->name), 0) % UNIT_SIZE < input->size + HAUL__TAR_BLOCK;
}

/* Every bundle gets a unit, an empty one too. */
static bool cut_into_units(pipeline *self, haul__planned *bundle) {
    size_t next = 0;
    do {
        haul__unit unit = {.bundle = bundle, .first = next};
        uint64_t size = next < bundle->count ? bundle->inputs[next]->size : 0;
        for (uint64_t at = 0; size > HAUL__CHUNK && at < size; at += UNIT_SIZE) {
            unit.input_size = HAUL__MIN(size - at, UNIT_SIZE);
            unit.first_chunk = (size_t)(at / HAUL__CHUNK);
            unit.chunk_count = (size_t)((unit.input_size - 1) / HAUL__CHUNK + 1);
            if (!add_unit(self, &unit))
                return false;
        }
        if (size > HAUL__CHUNK) {
            next++;
            continue;
        }
        for (; next < bundle->count && bundle->inputs[next]->size <= HAUL__CHUNK &&
               unit.input_size + unit.count * HAUL__TAR_BLOCK < UNIT_SIZE &&
               !(unit.count && ends_unit(bundle->inputs[next - 1]));
             unit.count++)
            unit.input_size += bundle->inputs[next++]->size;
        if (!add_unit(self, &unit))
            return false;
    } while (next < bundle->count);
    return true;
}

static bool schedule(pipeline *self, haul__planned *bundle) {
    haul__pack *pack = self->pack;
    size_t first = HAUL__COUNT(self->units, haul__unit);
    if (!haul__writer_measure(pack, bundle) || !cut_into_units(self, bundle) ||
        !haul__reuse_bundle(pack, bundle, HAUL__ITEMS(self->units, haul__unit) + first,
                            HAUL__COUNT(self->units, haul__unit) - first))
        return false;
    if (bundle->file)
        self->units.size = first * sizeof(haul__unit);
    for (size_t i = first; i < HAUL__COUNT(self->units, haul__unit); i++)
        pack->bytes += HAUL__ITEMS(self->units, haul__unit)[i].input_size;
    return true;
}

/* With the mutex. Encodes one unit, or waits for a change if it may not. */
static void encode_or_wait(pipeline *self, haul__encoder *encoder) {
    if (self->taken == HAUL__COUNT(self->units, haul__unit) || self->taken - self->written == self->ring_size) {
        haul__condition_wait(&self->moved, &self->mutex, HAUL__NEVER);
        return;
    }
    size_t number = self->taken++;
    result *slot = &self->ring[number % self->ring_size];
    haul__mutex_unlock(&self->mutex);
    haul__unit_produce(self->pack, encoder, &HAUL__ITEMS(self->units, haul__unit)[number], &slot->bytes, &slot->keys,
                       &slot->error);
    haul__mutex_lock(&self->mutex);
    slot->is_ready = true;
    haul__condition_broadcast(&self->moved);
}

static void help(pipeline *self) {
    haul__encoder encoder = {0};
    haul__mutex_lock(&self->mutex);
    while (!self->has_stopped)
        encode_or_wait(self, &encoder);
    haul__mutex_unlock(&self->mutex);
    haul__encoder_free(self->pack, &encoder);
}

static bool write_unit(pipeline *self, haul__writer *writer, const result *encoded) {
    haul__pack *pack = self->pack;
    const haul__unit *unit = &HAUL__ITEMS(self->units, haul__unit)[self->written];
    bool is_last = self->written + 1 == HAUL__COUNT(self->units, haul__unit) || unit[1].bundle != unit->bundle;
    if (encoded->error.code) {
        pack->error = encoded->error;
        return false;
    }
    return haul__pack_advance(pack, unit->input_size) &&
           haul__reuse_note_unit(pack, unit, &encoded->keys, writer->position, encoded->bytes.size) &&
           haul__writer_add(pack, writer, unit, &encoded->bytes) &&
           (!is_last || (haul__writer_end(pack, writer) && haul__reuse_note_bundle(pack, unit->bundle)));
}

static bool write_all(pipeline *self) {
    haul__encoder encoder = {0};
    haul__writer writer = {0};
    bool ok = true;
    haul__mutex_lock(&self->mutex);
    while (ok && self->written < HAUL__COUNT(self->units, haul__unit)) {
        result *next = &self->ring[self->written % self->ring_size];
        if (!next->is_ready) {
            encode_or_wait(self, &encoder);
            continue;
        }
        haul__mutex_unlock(&self->mutex);
        ok = (writer.bundle ||
              haul__writer_begin(self->pack, &writer, HAUL__ITEMS(self->units, haul__unit)[self->written].bundle)) &&
             write_unit(self, &writer, next);
        haul__mutex_lock(&self->mutex);
        next->is_ready = false;
        self->written++;
        haul__condition_broadcast(&self->moved);
    }
    self->has_stopped = true;
    haul__condition_broadcast(&self->moved);
    haul__mutex_unlock(&self->mutex);
    haul__writer_free(self->pack, &writer);
    haul__encoder_free(self->pack, &encoder);
    return ok;
}

static void work(void *user, bool is_caller) {
    pipeline *self = user;
    if (is_caller)
        self->has_succeeded = haul__pack_end_bundles(self->pack, write_all(self));
    else
        help(self);
}

bool haul__pack_write_bundles(haul__pack *pack) {
    pipeline self = {.pack = pack, .ring_size = AHEAD_PER_THREAD * (size_t)pack->options.threads};
    self.ring = haul__arena_alloc(&pack->allocator, &pack->arena, self.ring_size * sizeof *self.ring);
    if (!self.ring)
        return haul__fail_memory(&pack->error);
    bool ok = true;
    for (size_t i = 0; ok && i < HAUL__COUNT(pack->bundles, haul__planned); i++) {
        haul__planned *bundle = &HAUL__ITEMS(pack->bundles, haul__planned)[i];
        ok = bundle->file || schedule(&self, bundle);
    }
    haul__mutex_init(&self.mutex);
    haul__condition_init(&self.moved);
    if (ok)
        haul__pack_on_threads(pack, HAUL__COUNT(self.units, haul__unit), work, &self);
    haul__condition_destroy(&self.moved);
    haul__mutex_destroy(&self.mutex);
    for (size_t i = 0; i < self.ring_size; i++)
        haul__buffer_free(&pack->allocator, &self.ring[i].bytes);
    haul__buffer_free(&pack->allocator, &self.units);
    return self.has_succeeded;
}
