/* The records of a zip (PKWARE's APPNOTE.TXT): each one's signature, where its fields are, and its fixed size. */
#ifndef HAUL_ARCHIVE_ZIP_FORMAT_H
#define HAUL_ARCHIVE_ZIP_FORMAT_H

#include "base/little_endian.h"
#include "base/memory.h"

enum { HAUL__ZIP_STORED = 0, HAUL__ZIP_DEFLATE = 8, HAUL__ZIP_ZSTD = 93 };

enum {
    HAUL__LOCAL_SIGNATURE = 0x04034B50,
    HAUL__LOCAL_METHOD = 8,
    HAUL__LOCAL_NAME_LENGTH = 26,
    HAUL__LOCAL_EXTRA_LENGTH = 28,
    HAUL__LOCAL_FIXED = 30
};

enum {
    HAUL__CENTRAL_SIGNATURE = 0x02014B50,
    HAUL__CENTRAL_SYSTEM = 5,
    HAUL__CENTRAL_FLAGS = 8,
    HAUL__CENTRAL_METHOD = 10,
    HAUL__CENTRAL_CRC = 16,
    HAUL__CENTRAL_PACKED = 20,
    HAUL__CENTRAL_SIZE = 24,
    HAUL__CENTRAL_NAME_LENGTH = 28,
    HAUL__CENTRAL_EXTRA_LENGTH = 30,
    HAUL__CENTRAL_COMMENT_LENGTH = 32,
    HAUL__CENTRAL_ATTRIBUTES = 38,
    HAUL__CENTRAL_OFFSET = 42,
    HAUL__CENTRAL_FIXED = 46
};

/* With its name and extra fields. */
static inline size_t haul__local_size(const uint8_t *header) {
    return (size_t)HAUL__LOCAL_FIXED + haul__get16(header + HAUL__LOCAL_NAME_LENGTH) +
           haul__get16(header + HAUL__LOCAL_EXTRA_LENGTH);
}

/* No checksum covers the directory, so a name there is compared with the local header's by this mark. It is 0 for a
 * name that is long, or that writers are known to spell in two ways: with backslashes, or outside ASCII. */
enum { HAUL__LONGEST_MARKED = 256, HAUL__LOCAL_LOOKED_AT = HAUL__LOCAL_FIXED + HAUL__LONGEST_MARKED };
uint32_t haul__zip_name_mark(const uint8_t *name, size_t length);

/* The content of the extra field `id` of a whole central record, or NULL. */
const uint8_t *haul__zip_extra(const uint8_t *record, unsigned id, size_t *size);

/* The name in a whole central record as UTF-8, with "/" between folders. It lies in `room`, and is followed by a NUL.
 * NULL if memory ran out. */
char *haul__zip_name(const haul_allocator *allocator, const uint8_t *record, haul__buffer *room, size_t *length);

#endif
