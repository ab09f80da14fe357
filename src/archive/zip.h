/* Opens a zip in steps, for a caller that may have to fetch the bytes of each. Every step reads through
 * haul__medium_read, passes on a failing read's error unchanged, and can then be tried again. */
#ifndef HAUL_ARCHIVE_ZIP_H
#define HAUL_ARCHIVE_ZIP_H

#include "archive/members.h"

/* haul__zip_locate reads the first so many bytes from the end, and the second only if it must. */
#define HAUL__ZIP_SHORT_TAIL 1024
#define HAUL__ZIP_LONG_TAIL ((size_t)65 * 1024)

typedef struct haul__zip_place {
    uint64_t offset, size; /* of the central directory */
    uint64_t count;
    uint64_t shift; /* the size of a stub that the zip's own offsets leave out */
    bool is_zip64;
} haul__zip_place;

typedef enum haul__zip_result { HAUL__ZIP_FOUND, HAUL__ZIP_NONE, HAUL__ZIP_FAILED } haul__zip_result;

/* Unless it finds a zip whose offsets count from the start of the file, it also reads the file's first four bytes, and
 * may read the directory's first four and up to 32 KiB before the zip. Those tell a stub from what is left of an outer
 * zip. HAUL__ZIP_NONE sets the error too. */
haul__zip_result haul__zip_locate(const haul_allocator *allocator, const haul__medium *medium, haul__zip_place *place,
                                  haul_error *error);

/* Reads only the directory, into a table that is empty, and is so again on failure. */
bool haul__zip_read_directory(const haul_allocator *allocator, const haul__medium *medium, const haul__zip_place *place,
                              haul__members *members, haul_error *error);

/* A symbolic link's target is its entry's content. This reads those, going on from where it last failed; without it,
 * haul__members_finish drops the links. haul__zip_next_link gives the entry that it needs next, or NULL. */
bool haul__zip_read_links(const haul_allocator *allocator, const haul__medium *medium, haul__members *members,
                          haul_error *error);
const haul__entry *haul__zip_next_link(const haul__members *members);

#endif
