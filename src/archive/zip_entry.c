#include "archive/zip_entry.h"

#include "archive/deflate.h"
#include "archive/frames.h"
#include "base/error.h"

#include <inttypes.h>

enum {
    /* The most bytes that one packed byte can stand for. */
    DEFLATE_RATIO = 1032,
    ZSTD_RATIO = 32 * 1024,
    SMALL_EXTENT = 8192,
    LARGEST_KEPT_INPUT = 4 << 20
};

bool haul__zip_fail(const haul__entry *entry, const char *fault, haul_error *error) {
    return haul__fail(error, HAUL_ERROR_CORRUPT,
                      "the zip entry at offset %" PRIu64 " is corrupt (%s); make or copy the archive again",
                      entry->offset, fault);
}

static const char *method_name(unsigned method) {
    static const char *const names[] = {
        [1] = "Shrink",  [2] = "Reduce",    [3] = "Reduce",       [4] = "Reduce",   [5] = "Reduce",
        [6] = "Implode", [9] = "Deflate64", [10] = "DCL Implode", [12] = "bzip2",   [14] = "LZMA",
        [94] = "MP3",    [95] = "xz",       [96] = "JPEG",        [97] = "WavPack", [98] = "PPMd"};
    return method < sizeof names / sizeof *names && names[method] ? names[method] : "an unknown method";
}

bool haul__zip_check(const haul__entry *entry, haul_error *error) {
    unsigned method = entry->zip.method;
    uint64_t packed = entry->zip.packed;
    if (entry->zip.is_encrypted)
        return haul__fail(error, HAUL_ERROR_UNSUPPORTED,
                          "the zip entry at offset %" PRIu64 " is encrypted; make the zip without a password",
                          entry->offset);
    if (method != HAUL__ZIP_STORED && method != HAUL__ZIP_DEFLATE && method != HAUL__ZIP_ZSTD)
        return haul__fail(error, HAUL_ERROR_UNSUPPORTED,
                          "the zip entry at offset %" PRIu64
                          " is compressed with %s (%u), which haul does not read; make the zip with deflate or zstd",
                          entry->offset, method_name(method), method);
    if (entry->extent < HAUL__LOCAL_FIXED || packed > entry->extent - HAUL__LOCAL_FIXED)
        return haul__zip_fail(entry, "it overlaps what follows", error);
    if (method == HAUL__ZIP_STORED ? entry->size != packed
                                   : entry->size / (method == HAUL__ZIP_DEFLATE ? DEFLATE_RATIO : ZSTD_RATIO) > packed)
        return haul__zip_fail(entry, "its data cannot give the size that it claims", error);
    return entry->size || haul__zip_check_crc(entry, 0, error);
}

bool haul__zip_find_data(const haul__entry *entry, const haul__medium *medium, uint64_t *offset, haul_error *error) {
    uint8_t header[HAUL__LOCAL_LOOKED_AT];
    if (!haul__medium_read(medium, entry->offset, header, (size_t)HAUL__MIN(sizeof header, entry->extent), error))
        return false;
    if (haul__get32(header) != HAUL__LOCAL_SIGNATURE)
        return haul__zip_fail(entry, "it has no local header", error);
    if (haul__local_size(header) > entry->extent - entry->zip.packed)
        return haul__zip_fail(entry, "it overlaps what follows", error);
    uint32_t mark = haul__zip_name_mark(header + HAUL__LOCAL_FIXED, haul__get16(header + HAUL__LOCAL_NAME_LENGTH));
    if (mark && entry->inner && mark != entry->inner)
        return haul__zip_fail(entry, "its local header has another name", error);
    *offset = entry->offset + haul__local_size(header);
    return true;
}

bool haul__zip_check_crc(const haul__entry *entry, uint32_t crc, haul_error *error) {
    return crc == entry->zip.crc || haul__zip_fail(entry, "its CRC-32 is wrong", error);
}

static haul__medium medium_of_extent(const haul__entry *entry, const haul_bytes *extent) {
    return (haul__medium){
        .size = entry->offset + entry->extent, .blocks = extent, .start = entry->offset, .block_size = UINT64_MAX};
}

static bool take_stored(haul__extraction *self, const haul__entry *entry, haul_bytes *bytes, haul_error *error) {
    uint8_t copy[SMALL_EXTENT], *out;
    haul_bytes extent = {copy, (size_t)entry->extent, NULL};
    haul__medium medium = *self->medium;
    /* Copying a small entry costs less than a second system call. */
    if (!medium.blocks && entry->extent <= sizeof copy) {
        if (!haul__medium_read(&medium, entry->offset, copy, extent.size, error))
            return false;
        medium = medium_of_extent(entry, &extent);
    }
    uint64_t offset;
    return haul__zip_find_data(entry, &medium, &offset, error) &&
           haul__extraction_lend(self, offset, entry->size, bytes, &out, error) &&
           (!out || haul__medium_read(&medium, offset, out, bytes->size, error));
}

static bool decode(haul__extraction *self, const haul__entry *entry, const uint8_t *packed, haul_bytes *bytes,
                   haul_error *error) {
    haul__decoder *decoder = self->decoder;
    size_t packed_size = (size_t)entry->zip.packed;
    bool is_zstd = entry->zip.method == HAUL__ZIP_ZSTD;
    if (is_zstd && ZSTD_decompressBound(packed, packed_size) + 1 <= entry->size)
        return haul__zip_fail(entry, "its data cannot give the size that it claims", error);
    if (is_zstd ? !haul__decoder_zstd(self->allocator, decoder)
                : !decoder->inflater && !(decoder->inflater = haul__inflater_create()))
        return haul__fail_memory(error);
    uint8_t *out = haul__extraction_room(self, entry->size, bytes, error);
    if (!out)
        return false;
    bool ok = is_zstd ? ZSTD_decompressDCtx(decoder->context, out, bytes->size, packed, packed_size) == bytes->size
                      : haul__inflate(decoder->inflater, packed, packed_size, out, bytes->size);
    return ok || haul__zip_fail(entry, "its data does not decompress to its size", error);
}

/* The header and the data come in one read. */
static bool take_compressed(haul__extraction *self, const haul__entry *entry, haul_bytes *bytes, haul_error *error) {
    haul_bytes whole = {haul__extraction_input(self, entry->offset, entry->extent, error), (size_t)entry->extent, NULL};
    haul__medium medium = medium_of_extent(entry, &whole);
    uint64_t offset;
    bool ok = whole.data && haul__zip_find_data(entry, &medium, &offset, error) &&
              decode(self, entry, whole.data + (offset - entry->offset), bytes, error);
    if (self->decoder->input.capacity > LARGEST_KEPT_INPUT)
        haul__buffer_free(self->allocator, &self->decoder->input);
    return ok;
}

bool haul__zip_extract(haul__extraction *extraction, const haul__entry *entry, haul_bytes *bytes, haul_error *error) {
    if (!haul__zip_check(entry, error))
        return false;
    if (!entry->size)
        return haul__extraction_room(extraction, 0, bytes, error) != NULL;
    return (entry->zip.method == HAUL__ZIP_STORED ? take_stored(extraction, entry, bytes, error)
                                                  : take_compressed(extraction, entry, bytes, error)) &&
           haul__zip_check_crc(entry, haul__crc32(0, bytes->data, bytes->size), error);
}
