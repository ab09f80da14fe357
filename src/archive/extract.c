#include "archive/extract.h"

#include "archive/deflate.h"
#include "archive/frames.h"
#include "archive/sparse.h"
#include "archive/zip_entry.h"
#include "base/bytes.h"
#include "base/error.h"

#include <inttypes.h>

enum { CACHE_LINE = 64, PREFETCH = 2048 };

void haul__decoder_free(const haul_allocator *allocator, haul__decoder *decoder) {
    ZSTD_freeDCtx(decoder->context);
    haul__inflater_free(decoder->inflater);
    haul__buffer_free(allocator, &decoder->input);
}

bool haul__decoder_zstd(const haul_allocator *allocator, haul__decoder *decoder) {
    return decoder->context || (decoder->context = ZSTD_createDCtx_advanced(haul__zstd_memory(allocator)));
}

const uint8_t *haul__extraction_input(haul__extraction *extraction, uint64_t offset, uint64_t size, haul_error *error) {
    if (size > SIZE_MAX / 2)
        return (void)haul__fail_memory(error), NULL;
    const uint8_t *in_place = haul__medium_peek(extraction->medium, offset, (size_t)size).data;
    if (in_place)
        return in_place;
    uint8_t *copy = haul__buffer_room(extraction->allocator, &extraction->decoder->input, (size_t)size);
    if (!copy)
        return (void)haul__fail_memory(error), NULL;
    return haul__medium_read(extraction->medium, offset, copy, (size_t)size, error) ? copy : NULL;
}

uint8_t *haul__extraction_room(haul__extraction *extraction, uint64_t size, haul_bytes *bytes, haul_error *error) {
    if (extraction->room.data)
        return (uint8_t *)(*bytes = haul_bytes_retain(&extraction->room)).data;
    uint8_t *out = haul__bytes_create(extraction->allocator, (size_t)HAUL__MIN(size, SIZE_MAX), bytes);
    return out || haul__fail_memory(error) ? out : NULL;
}

bool haul__extraction_lend(haul__extraction *extraction, uint64_t offset, uint64_t size, haul_bytes *bytes,
                           uint8_t **out, haul_error *error) {
    const haul__medium *medium = extraction->medium;
    haul_bytes in_place = medium->may_lend ? haul__medium_peek(medium, offset, (size_t)size) : (haul_bytes){0};
    *out = NULL;
    if (!in_place.data || !haul__is_aligned(in_place.data))
        return (*out = haul__extraction_room(extraction, size, bytes, error)) != NULL;
    *bytes = haul_bytes_retain(&in_place);
    return true;
}

static bool fail_corrupt(uint64_t offset, haul_error *error) {
    return haul__fail(error, HAUL_ERROR_CORRUPT, "its bytes at offset %" PRIu64 " are corrupt; pack or copy it again",
                      offset);
}

static const uint8_t *packed_frame(haul__extraction *self, uint64_t offset, uint64_t extent, haul_error *error) {
    if (extent > 2 * HAUL__CHUNK)
        return fail_corrupt(offset, error), NULL;
    return haul__extraction_input(self, offset, extent, error);
}

static bool decode(haul__extraction *self, const uint8_t *packed, const haul__entry *piece, uint8_t *out, size_t size,
                   haul_error *error) {
    haul__decoder *decoder = self->decoder;
    if (!haul__decoder_zstd(self->allocator, decoder))
        return haul__fail_memory(error);
    return ZSTD_decompressDCtx(decoder->context, out, size, packed, (size_t)piece->extent) == size ||
           fail_corrupt(piece->offset, error);
}

static bool copy_from_shared_frame(haul__extraction *self, const haul__entry *piece, uint8_t *out, haul_error *error) {
    if (!self->frame.data) {
        const uint8_t *packed = packed_frame(self, piece->offset, piece->extent, error);
        if (!packed)
            return false;
        unsigned long long size = ZSTD_getFrameContentSize(packed, (size_t)piece->extent);
        if (size > HAUL__CHUNK)
            return fail_corrupt(piece->offset, error);
        uint8_t *frame = haul__bytes_create(self->allocator, (size_t)size, &self->frame);
        if (!frame)
            return haul__fail_memory(error);
        if (!decode(self, packed, piece, frame, (size_t)size, error))
            return false;
    }
    if (piece->inner + piece->size > self->frame.size)
        return fail_corrupt(piece->offset, error);
    memcpy(out, self->frame.data + piece->inner, (size_t)piece->size);
    return true;
}

static bool fill(haul__extraction *self, const haul__entry *piece, uint8_t *out, size_t size, haul_error *error) {
    if (!(piece->flags & HAUL__ENTRY_FRAMED))
        return haul__medium_read(self->medium, piece->offset, out, size, error);
    if (haul__entry_shares_frame(piece))
        return copy_from_shared_frame(self, piece, out, error);
    const uint8_t *packed = packed_frame(self, piece->offset, piece->extent, error);
    return packed && decode(self, packed, piece, out, size, error);
}

/* Each piece is checked right after it is made, while it is still in the processor's cache. */
static bool fill_and_verify(haul__extraction *self, const haul__entry *entry, const haul_bytes *bytes, uint8_t *out,
                            haul_error *error) {
    if (entry->flags & HAUL__ENTRY_SPARSE)
        return haul__sparse_read(entry, self->medium, 0, out, bytes->size, error);
    if (entry->flags & HAUL__ENTRY_UNHASHED)
        return !out || haul__medium_read(self->medium, entry->offset, out, bytes->size, error);
    for (size_t at = 0; at < bytes->size; at += HAUL__CHUNK) {
        size_t size = HAUL__MIN(bytes->size - at, HAUL__CHUNK);
        haul__entry piece;
        if (!haul__entry_piece(&(haul__index_reader){self->index, self->medium, error}, entry, at, &piece) ||
            (out && !fill(self, &piece, out + at, size, error)))
            return false;
        if (!haul__hash_equal(haul__hash_of(bytes->data + at, size), piece.hash))
            return fail_corrupt(piece.offset, error);
    }
    return true;
}

/* Small entries are over before the processor has learnt their direction. */
static void prefetch(const haul__medium *medium, uint64_t offset, uint64_t size) {
#if defined(__GNUC__)
    haul_bytes ahead = haul__medium_peek(medium, offset, (size_t)size);
    for (size_t at = 0; at < ahead.size; at += CACHE_LINE)
        __builtin_prefetch(ahead.data + at, 0, 2);
#else
    (void)medium, (void)offset, (void)size;
#endif
}

static bool extract_from_tar(haul__extraction *self, const haul__entry *entry, haul_bytes *bytes, haul_error *error) {
    if ((entry->flags & HAUL__ENTRY_FRAMED) && entry->size > HAUL__CHUNK &&
        haul__chunk_count(entry->size) > self->index->sections[HAUL__SECTION_CHUNKS].count)
        return fail_corrupt(entry->offset, error);
    uint8_t *out = NULL;
    bool has_room = entry->flags & (HAUL__ENTRY_FRAMED | HAUL__ENTRY_SPARSE)
                        ? (out = haul__extraction_room(self, entry->size, bytes, error)) != NULL
                        : haul__extraction_lend(self, entry->offset, entry->size, bytes, &out, error);
    return has_room && fill_and_verify(self, entry, bytes, out, error);
}

bool haul__extract(haul__extraction *extraction, const haul__entry *entry, haul_bytes *bytes, haul_error *error) {
    const haul__medium *medium = extraction->medium;
    bool is_plain = !(entry->flags & (HAUL__ENTRY_FRAMED | HAUL__ENTRY_SPARSE | HAUL__ENTRY_ZIP));
    uint64_t needed = is_plain || !entry->size ? entry->size : entry->extent;
    *bytes = (haul_bytes){0};
    if (needed && !haul__medium_holds(medium, entry->offset, needed, error))
        return false;
    prefetch(medium, entry->offset, HAUL__MIN(entry->extent, 2 * (uint64_t)PREFETCH));
    if (entry->flags & HAUL__ENTRY_ZIP ? haul__zip_extract(extraction, entry, bytes, error)
                                       : extract_from_tar(extraction, entry, bytes, error)) {
        /* The next one is often the next in the file. */
        prefetch(medium, entry->offset + entry->extent, PREFETCH);
        return true;
    }
    haul_bytes_release(bytes);
    haul_bytes_release(&extraction->frame);
    return false;
}
