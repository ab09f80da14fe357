#include "pack/unit.h"

#include "archive/frames.h"
#include "archive/tar.h"
#include "base/error.h"

enum {
    SHARED_FRAME = 32 * 1024,
    LARGEST_SHARING = 8 * 1024,
    ALWAYS_SHARING = 256, /* so small that it compresses only together with its neighbours */
    TRIAL_LEVEL = 1,
    SKIMMING_LEVEL = -20,
    SAMPLE = 4096
};

typedef struct encoding {
    const haul__pack *pack;
    const haul_allocator *allocator;
    const haul__planned *bundle;
    haul__encoder *encoder;
    haul__buffer *out;
    haul__stored_frame stored;
} encoding;

/* Reading costs next to nothing for what is stored, which is worth a few percent. */
static bool is_worth_it(size_t packed, size_t size) {
    return packed < size - size / 20;
}

/* Writes a frame just past the end of `out`, without counting it. Returns its size, or 0 if memory ran out. */
static size_t compress(encoding *self, const uint8_t *data, size_t size, int level) {
    haul__encoder *encoder = self->encoder;
    if (!encoder->context && !(encoder->context = ZSTD_createCCtx_advanced(haul__zstd_memory(self->allocator))))
        return 0;
    void *room = haul__buffer_room(self->allocator, self->out, ZSTD_compressBound(size));
    size_t packed = room ? ZSTD_compressCCtx(encoder->context, room, ZSTD_compressBound(size), data, size, level) : 0;
    return ZSTD_isError(packed) ? 0 : packed;
}

static bool is_hopeless(size_t packed, size_t size) {
    return packed > size - size / 50;
}

/* Quick tries, so that the slow level is not spent on PNG and Ogg. Most large files show their kind to a search for
 * repeats that skips most bytes, or to a sample, which shows whether some bytes are commoner than others. */
static bool compresses(encoding *self, const uint8_t *data, size_t size, bool *result) {
    *result = false;
    if (self->pack->options.store || !size)
        return true;
    if (size > 2 * (size_t)SAMPLE) {
        size_t skimmed = compress(self, data, size, SKIMMING_LEVEL);
        *result = is_worth_it(skimmed, size);
        if (*result)
            return skimmed != 0;
        if (is_hopeless(skimmed, size) &&
            is_hopeless(compress(self, data + (size - SAMPLE) / 2, SAMPLE, TRIAL_LEVEL), SAMPLE))
            return true;
    }
    size_t packed = compress(self, data, size, TRIAL_LEVEL);
    *result = is_worth_it(packed, size);
    return packed != 0;
}

static bool add_frame(encoding *self, const uint8_t *data, size_t size, bool is_compressed, uint64_t *offset,
                      uint32_t *extent) {
    if (!haul__stored_close(&self->stored))
        return false;
    *offset = self->out->size;
    if (is_compressed)
        self->out->size += compress(self, data, size, self->pack->options.level);
    else
        haul__stored_add(&self->stored, data, size);
    bool ok = haul__stored_close(&self->stored);
    *extent = (uint32_t)(self->out->size - *offset);
    return ok && *extent;
}

static bool make_header(encoding *self, const haul__index_item *item) {
    const char *name = haul__member_name(self->bundle->inputs[item - self->bundle->items]);
    self->encoder->header.size = 0;
    return haul__tar_write_header(self->allocator, &self->encoder->header, name, item->entry.size);
}

static bool flush_shared(encoding *self) {
    haul__encoder *encoder = self->encoder;
    uint64_t offset = 0;
    uint32_t extent = 0;
    bool ok =
        !encoder->shared.size || add_frame(self, encoder->shared.data, encoder->shared.size, true, &offset, &extent);
    for (size_t i = 0; i < HAUL__COUNT(encoder->sharing, void *); i++) {
        HAUL__ITEMS(encoder->sharing, haul__entry *)[i]->offset = offset;
        HAUL__ITEMS(encoder->sharing, haul__entry *)[i]->extent = extent;
    }
    encoder->shared.size = encoder->sharing.size = 0;
    return ok;
}

static bool add_shared(encoding *self, haul__index_item *item, const uint8_t *data) {
    haul__encoder *encoder = self->encoder;
    haul__entry *entry = &item->entry;
    size_t size = (size_t)entry->size;
    if (!make_header(self, item) ||
        (encoder->shared.size + encoder->header.size + size > SHARED_FRAME && !flush_shared(self)))
        return false;
    entry->flags = HAUL__ENTRY_FRAMED;
    entry->inner = (uint32_t)(encoder->shared.size + encoder->header.size);
    return haul__buffer_append(self->allocator, &encoder->shared, encoder->header.data, encoder->header.size) &&
           haul__buffer_append(self->allocator, &encoder->shared, data, size) &&
           haul__buffer_append(self->allocator, &encoder->shared, NULL, haul__tar_padding(size)) &&
           haul__buffer_append(self->allocator, &encoder->sharing, &entry, sizeof(void *));
}

static bool add_alone(encoding *self, haul__index_item *item, const uint8_t *data, bool is_compressed) {
    const haul__buffer *header = &self->encoder->header;
    haul__entry *entry = &item->entry;
    size_t size = (size_t)entry->size;
    uint32_t extent = (uint32_t)size;
    if (!make_header(self, item))
        return false;
    if (!is_compressed && size <= HAUL__LARGEST_IN_PLACE) {
        entry->offset = haul__stored_add_in_place(&self->stored, header->data, header->size, data, size);
    } else {
        entry->flags = HAUL__ENTRY_FRAMED;
        haul__stored_add_header(&self->stored, header->data, header->size);
        if (!add_frame(self, data, size, is_compressed, &entry->offset, &extent))
            return false;
    }
    entry->extent = extent;
    haul__stored_add_zeros(&self->stored, haul__tar_padding(size));
    return true;
}

/* The files that share frames go first, together, and the others follow. */
static bool frame_files(encoding *self, const haul__unit *unit) {
    haul__encoder *encoder = self->encoder;
    haul__index_item *items = unit->bundle->items + unit->first;
    enum { SHARED, COMPRESSED, STORED };
    uint8_t *fates = haul__buffer_room(self->allocator, &encoder->fates, unit->count);
    bool ok = fates != NULL;
    const uint8_t *data = encoder->input.data;
    for (size_t i = 0; ok && i < unit->count; data += items[i++].entry.size) {
        size_t size = (size_t)items[i].entry.size;
        bool shrinks = size <= ALWAYS_SHARING && !self->pack->options.store;
        ok = shrinks || compresses(self, data, size, &shrinks);
        fates[i] = !shrinks ? STORED : size <= LARGEST_SHARING ? SHARED : COMPRESSED;
        ok = ok && (fates[i] != SHARED || add_shared(self, &items[i], data));
    }
    ok = ok && flush_shared(self);
    data = encoder->input.data;
    for (size_t i = 0; ok && i < unit->count; data += items[i++].entry.size)
        ok = fates[i] == SHARED || add_alone(self, &items[i], data, fates[i] == COMPRESSED);
    return ok;
}

static bool append_plain(encoding *self, const void *data, size_t size) {
    return haul__buffer_append(self->allocator, self->out, data, size);
}

static bool encode_files(encoding *self, const haul__unit *unit) {
    if (self->pack->is_framed)
        return frame_files(self, unit);
    const uint8_t *data = self->encoder->input.data;
    for (size_t i = unit->first; i < unit->first + unit->count; i++) {
        haul__entry *entry = &unit->bundle->items[i].entry;
        size_t size = (size_t)entry->size;
        if (!haul__tar_write_header(self->allocator, self->out, haul__member_name(unit->bundle->inputs[i]), size))
            return false;
        entry->offset = self->out->size;
        entry->extent = size;
        if (!append_plain(self, data, size) || !append_plain(self, NULL, haul__tar_padding(size)))
            return false;
        data += size;
    }
    return true;
}

static size_t chunk_size(const haul__index_item *item, size_t number) {
    return (size_t)HAUL__MIN(item->entry.size - (uint64_t)number * HAUL__CHUNK, HAUL__CHUNK);
}

static bool encode_chunks(encoding *self, const haul__unit *unit) {
    const haul__index_item *item = &unit->bundle->items[unit->first];
    const haul__buffer *header = &self->encoder->header;
    bool is_plain = !self->pack->is_framed;
    if (!unit->first_chunk) {
        if (!make_header(self, item) || (is_plain && !append_plain(self, header->data, header->size)))
            return false;
        if (!is_plain)
            haul__stored_add_header(&self->stored, header->data, header->size);
    }
    for (size_t i = 0; i < unit->chunk_count; i++) {
        haul__chunk *chunk = &item->chunks[unit->first_chunk + i];
        const uint8_t *data = self->encoder->input.data + i * HAUL__CHUNK;
        size_t size = chunk_size(item, unit->first_chunk + i);
        chunk->offset = self->out->size;
        chunk->extent = (uint32_t)size;
        bool shrinks;
        if (is_plain ? !append_plain(self, data, size)
                     : !compresses(self, data, size, &shrinks) ||
                           !add_frame(self, data, size, shrinks, &chunk->offset, &chunk->extent))
            return false;
    }
    size_t padding = unit->first_chunk + unit->chunk_count == haul__chunk_count(item->entry.size)
                         ? haul__tar_padding(item->entry.size)
                         : 0;
    if (is_plain)
        return append_plain(self, NULL, padding);
    haul__stored_add_zeros(&self->stored, padding);
    return true;
}

bool haul__unit_read(const haul__pack *pack, haul__encoder *encoder, const haul__unit *unit, haul_error *error) {
    haul__index_item *items = unit->bundle->items + unit->first;
    haul__input *const *inputs = unit->bundle->inputs + unit->first;
    uint8_t *data = haul__buffer_room(&pack->allocator, &encoder->input, (size_t)unit->input_size + 1);
    if (!data)
        return haul__fail_memory(error);
    if (unit->chunk_count && !haul__pack_read(pack, *inputs, (uint64_t)unit->first_chunk * HAUL__CHUNK, data,
                                              (size_t)unit->input_size, error))
        return false;
    for (size_t i = unit->first_chunk; i < unit->first_chunk + unit->chunk_count; data += chunk_size(items, i++))
        items->chunks[i].hash = haul__hash_of(data, chunk_size(items, i));
    for (size_t i = 0; i < unit->count; data += inputs[i++]->size) {
        if (!haul__pack_read(pack, inputs[i], 0, data, (size_t)inputs[i]->size, error))
            return false;
        items[i].entry.hash = haul__hash_of(data, (size_t)inputs[i]->size);
    }
    return true;
}

bool haul__unit_encode(const haul__pack *pack, haul__encoder *encoder, const haul__unit *unit, haul__buffer *out,
                       haul_error *error) {
    encoding self = {pack, &pack->allocator, unit->bundle, encoder, out, {.allocator = &pack->allocator, .out = out}};
    out->size = 0;
    return ((unit->chunk_count ? encode_chunks(&self, unit) : encode_files(&self, unit)) &&
            haul__stored_close(&self.stored) && haul__frames_align(self.allocator, out)) ||
           haul__fail_memory(error);
}

void haul__encoder_free(const haul__pack *pack, haul__encoder *encoder) {
    ZSTD_freeCCtx(encoder->context);
    haul__buffer *buffers[] = {&encoder->input, &encoder->header, &encoder->shared, &encoder->sharing, &encoder->fates};
    for (size_t i = 0; i < sizeof buffers / sizeof(void *); i++)
        haul__buffer_free(&pack->allocator, buffers[i]);
}
