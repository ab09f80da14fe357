/* One entry of a zip: what extracting it whole and streaming it have in common. */
#ifndef HAUL_ARCHIVE_ZIP_ENTRY_H
#define HAUL_ARCHIVE_ZIP_ENTRY_H

#include "archive/extract.h"
#include "archive/zip_format.h"

/* Fails for what the directory alone shows to be unreadable: encryption, the method, or sizes that cannot be. */
bool haul__zip_check(const haul__entry *entry, haul_error *error);
/* Checks the local header, of which it reads at most HAUL__LOCAL_LOOKED_AT bytes, and gives the offset of the entry's
 * data. */
bool haul__zip_find_data(const haul__entry *entry, const haul__medium *medium, uint64_t *offset, haul_error *error);
bool haul__zip_check_crc(const haul__entry *entry, uint32_t crc, haul_error *error);
bool haul__zip_fail(const haul__entry *entry, const char *fault, haul_error *error);

/* haul__extract for such an entry. On failure the caller releases `bytes`. */
bool haul__zip_extract(haul__extraction *extraction, const haul__entry *entry, haul_bytes *bytes, haul_error *error);

#endif
