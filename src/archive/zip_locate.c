/* Finds a zip's central directory, from the end record that only a comment or junk may follow. */
#include "archive/zip.h"

#include "archive/deflate.h"
#include "archive/zip_format.h"
#include "base/error.h"

#include <inttypes.h>

enum { END_SIGNATURE = 0x06054B50, END_DISK = 4, END_COUNT = 10, END_SIZE = 12, END_OFFSET = 16 };
enum { END_COMMENT_LENGTH = 20, END_FIXED = 22 };
enum { POINTER_SIGNATURE = 0x07064B50, POINTER_OFFSET = 8, POINTER_FIXED = 20 };
enum { END64_SIGNATURE = 0x06064B50, END64_DISK = 16, END64_COUNT = 32, END64_SIZE = 40, END64_OFFSET = 48 };
enum { END64_FIXED = 56 };
enum { LOOK_BACK = 32 * 1024, STORED_BLOCK_HEADER = 5, MOST_CANDIDATES = 64 };

typedef struct search {
    const haul_allocator *allocator;
    const haul__medium *medium;
    haul_error *error;
    haul__buffer tail, before;
    size_t candidates;
    bool has_failed, saw_inner_zip;
} search;

static bool read_at(search *self, uint64_t offset, void *out, size_t size) {
    self->has_failed = self->has_failed || !haul__medium_read(self->medium, offset, out, size, self->error);
    return !self->has_failed;
}

static const uint8_t *read_into(search *self, haul__buffer *buffer, uint64_t offset, size_t size) {
    uint8_t *room = haul__buffer_room(self->allocator, buffer, size);
    if (!room)
        self->has_failed = !haul__fail_memory(self->error);
    return room && read_at(self, offset, room, size) ? room : NULL;
}

static bool has_signature(search *self, uint64_t offset, uint32_t signature) {
    uint8_t bytes[4];
    return offset + sizeof bytes <= self->medium->size && read_at(self, offset, bytes, sizeof bytes) &&
           haul__get32(bytes) == signature;
}

/* Whether what starts at `start` is the content of an outer zip's entry. */
static bool is_inside_zip(search *self, uint64_t start) {
    if (has_signature(self, 0, HAUL__LOCAL_SIGNATURE))
        return true;
    /* The outer zip may have a stub of its own. Deflate, too, keeps what it cannot shrink as it is. */
    size_t size = (size_t)HAUL__MIN(start, LOOK_BACK);
    const uint8_t *before = read_into(self, &self->before, start - size, size);
    for (size_t at = 0; before && at + HAUL__LOCAL_FIXED <= size; at++) {
        if (haul__get32(before + at) != HAUL__LOCAL_SIGNATURE)
            continue;
        bool is_deflated = haul__get16(before + at + HAUL__LOCAL_METHOD) == HAUL__ZIP_DEFLATE;
        if (at + haul__local_size(before + at) + (is_deflated ? STORED_BLOCK_HEADER : 0) == size)
            return true;
    }
    return false;
}

/* Takes the zip64 record's values if the end record at `*end` has one, and moves `*end` to it. */
static void read_zip64(search *self, uint64_t *end, haul__zip_place *place, uint32_t *disk) {
    uint8_t pointer[POINTER_FIXED], record[END64_FIXED];
    if (*end < sizeof pointer + sizeof record || !read_at(self, *end - sizeof pointer, pointer, sizeof pointer) ||
        haul__get32(pointer) != POINTER_SIGNATURE)
        return;
    /* The pointer may leave out a stub, so the usual place comes first. */
    uint64_t at = *end - sizeof pointer - sizeof record;
    if (!has_signature(self, at, END64_SIGNATURE))
        at = HAUL__MIN(at, haul__get64(pointer + POINTER_OFFSET));
    if (!read_at(self, at, record, sizeof record) || haul__get32(record) != END64_SIGNATURE)
        return;
    *end = at;
    *disk = haul__get32(record + END64_DISK);
    *place = (haul__zip_place){.offset = haul__get64(record + END64_OFFSET),
                               .size = haul__get64(record + END64_SIZE),
                               .count = haul__get64(record + END64_COUNT),
                               .is_zip64 = true};
}

/* Whether `record`, which lies at `end`, ends this file's own zip. Its signature may be chance, or an inner zip's. */
static bool ends_zip(search *self, const uint8_t *record, uint64_t end, haul__zip_place *place) {
    uint64_t comment_end = end + END_FIXED + haul__get16(record + END_COMMENT_LENGTH);
    if (comment_end > self->medium->size)
        return false;
    bool is_last = comment_end == self->medium->size;
    uint32_t disk = haul__get16(record + END_DISK);
    *place = (haul__zip_place){.offset = haul__get32(record + END_OFFSET),
                               .size = haul__get32(record + END_SIZE),
                               .count = haul__get16(record + END_COUNT)};
    read_zip64(self, &end, place, &disk);
    if (disk && is_last && !self->has_failed)
        self->has_failed =
            !haul__fail(self->error, HAUL_ERROR_UNSUPPORTED,
                        "it is part %" PRIu64 " of a split zip; join the parts with zip -s 0", (uint64_t)disk + 1);
    if (self->has_failed || disk || place->size > end || place->offset > end - place->size)
        return false;
    place->shift = end - place->size - place->offset;
    place->offset += place->shift;
    if (!place->shift)
        return true;
    if (place->size ? !has_signature(self, place->offset, HAUL__CENTRAL_SIGNATURE) : !is_last || place->count)
        return false;
    bool is_inner = is_inside_zip(self, place->shift);
    self->saw_inner_zip |= is_inner;
    return !is_inner && !self->has_failed;
}

/* Looks at the records that start in the last `reach` bytes, but not in the last `seen`. */
static bool search_tail(search *self, size_t seen, size_t reach, haul__zip_place *place) {
    size_t size = (size_t)HAUL__MIN(reach, self->medium->size);
    uint64_t start = self->medium->size - size;
    const uint8_t *tail = size > seen && !self->has_failed ? read_into(self, &self->tail, start, size) : NULL;
    for (size_t at = tail ? size - seen : 0; at-- && !self->has_failed && self->candidates < MOST_CANDIDATES;) {
        if (haul__get32(tail + at) != END_SIGNATURE)
            continue;
        self->candidates++;
        if (ends_zip(self, tail + at, start + at, place))
            return true;
    }
    return false;
}

haul__zip_result haul__zip_locate(const haul_allocator *allocator, const haul__medium *medium, haul__zip_place *place,
                                  haul_error *error) {
    search self = {.allocator = allocator, .medium = medium, .error = error};
    bool is_found = search_tail(&self, END_FIXED - 1, HAUL__ZIP_SHORT_TAIL, place) ||
                    search_tail(&self, HAUL__ZIP_SHORT_TAIL, HAUL__ZIP_LONG_TAIL, place);
    haul__buffer_free(allocator, &self.tail);
    haul__buffer_free(allocator, &self.before);
    if (is_found)
        return haul__deflate_require("zip", error) ? HAUL__ZIP_FOUND : HAUL__ZIP_FAILED;
    if (!self.has_failed && (self.saw_inner_zip || has_signature(&self, 0, HAUL__LOCAL_SIGNATURE)))
        self.has_failed = !haul__fail(error, HAUL_ERROR_TRUNCATED,
                                      "the zip ends at offset %" PRIu64 " with no sound directory, so it is truncated "
                                      "or damaged; make or copy the archive again",
                                      medium->size);
    if (self.has_failed)
        return HAUL__ZIP_FAILED;
    haul__error_set(error, HAUL_ERROR_CORRUPT,
                    "it neither starts with a sound tar header nor ends as a zip; make it with haul pack, tar or zip");
    return HAUL__ZIP_NONE;
}
