#include "archive/cursor.h"

#include "archive/deflate.h"
#include "archive/sparse.h"
#include "archive/zip_entry.h"
#include "base/bytes.h"
#include "base/error.h"

static bool is_zip(const haul__cursor *self) {
    return self->entry.flags & HAUL__ENTRY_ZIP;
}

static bool is_compressed(const haul__cursor *self) {
    return haul__entry_is_compressed(&self->entry);
}

static size_t at_most_a_chunk(uint64_t size) {
    return (size_t)HAUL__MIN(size, HAUL__CHUNK);
}

bool haul__cursor_open(haul__cursor *cursor, const haul_allocator *allocator, const haul__entry *entry,
                       haul_error *error) {
    *cursor = (haul__cursor){.allocator = allocator, .entry = *entry};
    return !is_zip(cursor) || haul__zip_check(entry, error);
}

void haul__cursor_close(haul__cursor *cursor) {
    haul__unpacker_close(&cursor->unpacker);
    haul__buffer_free(cursor->allocator, &cursor->input);
}

static void restart(haul__cursor *self) {
    haul__cursor_close(self);
    *self = (haul__cursor){.allocator = self->allocator, .entry = self->entry, .data_offset = self->data_offset};
}

haul__range haul__cursor_needs(const haul__cursor *cursor, uint64_t position) {
    const haul__entry *entry = &cursor->entry;
    if (position >= entry->size)
        return (haul__range){entry->offset, 0};
    size_t size = at_most_a_chunk(entry->size - position);
    if (entry->flags & HAUL__ENTRY_SPARSE) {
        uint64_t offset = haul__sparse_offset(entry, position);
        return (haul__range){offset, haul__sparse_offset(entry, position + size) - offset};
    }
    if (!is_zip(cursor))
        return (haul__range){entry->offset + position, size};
    /* What follows the header is usually wanted too, which saves a distant reader a round trip. */
    if (!cursor->data_offset) {
        bool skips_start = position && !is_compressed(cursor);
        return (haul__range){entry->offset,
                             HAUL__MIN(entry->extent, skips_start ? HAUL__LOCAL_LOOKED_AT : HAUL__CHUNK)};
    }
    if (!is_compressed(cursor))
        return (haul__range){cursor->data_offset + position, size};
    if (position < cursor->passed)
        return (haul__range){cursor->data_offset, at_most_a_chunk(entry->zip.packed)};
    bool is_busy = cursor->may_have_output || cursor->input_used < cursor->input.size;
    return (haul__range){cursor->data_offset + cursor->taken,
                         is_busy ? 0 : at_most_a_chunk(entry->zip.packed - cursor->taken)};
}

static bool copy_stored(haul__cursor *self, const haul__medium *medium, haul__range range, uint64_t position,
                        haul_bytes *window, haul_error *error) {
    bool is_sparse = self->entry.flags & HAUL__ENTRY_SPARSE;
    size_t size = is_sparse ? at_most_a_chunk(self->entry.size - position) : (size_t)range.size;
    haul_bytes in_place = is_sparse || !medium->may_lend ? *window : haul__medium_peek(medium, range.offset, size);
    if (in_place.data) {
        *window = haul_bytes_retain(&in_place);
        return true;
    }
    uint8_t *out = haul__bytes_create(self->allocator, size, window);
    if (!out)
        return haul__fail_memory(error);
    return is_sparse ? haul__sparse_read(&self->entry, medium, position, out, size, error)
                     : haul__medium_read(medium, range.offset, out, size, error);
}

static bool refill(haul__cursor *self, const haul__medium *medium, haul__range range, haul_error *error) {
    self->input.size = self->input_used = 0;
    uint8_t *room = haul__buffer_room(self->allocator, &self->input, at_most_a_chunk(self->entry.zip.packed));
    if (!room)
        return haul__fail_memory(error);
    if (!haul__medium_read(medium, range.offset, room, (size_t)range.size, error))
        return false;
    self->input.size = (size_t)range.size;
    self->taken += range.size;
    return true;
}

static bool decompress(haul__cursor *self, haul_bytes *window, haul_error *error) {
    const haul__entry *entry = &self->entry;
    haul__codec codec = entry->zip.method == HAUL__ZIP_ZSTD ? HAUL__CODEC_ZSTD : HAUL__CODEC_DEFLATE;
    if (!haul__unpacker_is_open(&self->unpacker) &&
        !haul__unpacker_open(&self->unpacker, self->allocator, codec, error))
        return false;
    uint8_t *out = haul__bytes_create(self->allocator, at_most_a_chunk(entry->size - self->passed), window);
    if (!out)
        return haul__fail_memory(error);
    haul__flow flow = {self->input.data + self->input_used, self->input.size - self->input_used, out, window->size};
    haul__unpack_result result = haul__unpacker_run(&self->unpacker, &flow);
    self->input_used = self->input.size - flow.in_size;
    self->may_have_output = !flow.out_size;
    window->size -= flow.out_size;
    bool has_run_out = (result == HAUL__UNPACK_ENDED && codec == HAUL__CODEC_DEFLATE) ||
                       (flow.out_size && !flow.in_size && self->taken == entry->zip.packed);
    if (result == HAUL__UNPACK_NO_MEMORY)
        (void)haul__fail_memory(error);
    else if (result == HAUL__UNPACK_CORRUPT)
        haul__zip_fail(entry, self->unpacker.fault, error);
    else if (has_run_out && self->passed + window->size < entry->size)
        haul__zip_fail(entry, "its data ends early", error);
    else
        return true;
    restart(self);
    return false;
}

static bool check_window(haul__cursor *self, const haul_bytes *window, uint64_t start, haul_error *error) {
    uint64_t end = start + window->size;
    if (start <= self->passed && self->passed < end) {
        self->crc = haul__crc32(self->crc, window->data + (self->passed - start), (size_t)(end - self->passed));
        self->passed = end;
    }
    return end < self->entry.size || self->passed < end || haul__zip_check_crc(&self->entry, self->crc, error);
}

bool haul__cursor_advance(haul__cursor *cursor, const haul__medium *medium, uint64_t position, haul_bytes *window,
                          uint64_t *start, haul_error *error) {
    *window = (haul_bytes){0};
    *start = position;
    if (position >= cursor->entry.size)
        return true;
    haul__range range = haul__cursor_needs(cursor, position);
    if (is_zip(cursor) && !cursor->data_offset) {
        uint64_t end = range.offset + range.size;
        if (!haul__zip_find_data(&cursor->entry, medium, &cursor->data_offset, error))
            return false;
        range = haul__cursor_needs(cursor, position);
        if (range.offset >= end)
            return true;
        range.size = HAUL__MIN(range.size, end - range.offset);
    }
    bool ok;
    if (is_compressed(cursor)) {
        if (position < cursor->passed)
            restart(cursor);
        *start = cursor->passed;
        ok = ((!range.size && cursor->input.data) || refill(cursor, medium, range, error)) &&
             decompress(cursor, window, error);
    } else {
        ok = copy_stored(cursor, medium, range, position, window, error);
    }
    if (ok && (!is_zip(cursor) || check_window(cursor, window, *start, error)))
        return true;
    haul_bytes_release(window);
    return false;
}
