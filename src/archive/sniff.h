/* What kind of archive a file is, by its first bytes. */
#ifndef HAUL_ARCHIVE_SNIFF_H
#define HAUL_ARCHIVE_SNIFF_H

#include <haul/haul.h>

typedef enum haul__archive_kind {
    HAUL__ARCHIVE_TAR,
    HAUL__ARCHIVE_GZIP,
    HAUL__ARCHIVE_ZSTD,
    HAUL__ARCHIVE_MAYBE_ZIP /* any stub may come before a zip, so only its end can tell */
} haul__archive_kind;

/* How many bytes haul__archive_sniff needs, given the first `size`: 4, or 512 if those do not settle it. */
size_t haul__archive_sniff_size(const uint8_t *head, size_t size);

/* `head` is that many bytes, or all that there is. Fails for kinds that are known but not read. */
bool haul__archive_sniff(const uint8_t *head, size_t size, haul__archive_kind *kind, haul_error *error);

#endif
