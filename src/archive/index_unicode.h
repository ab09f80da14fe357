/* An index's slots keep only ASCII variants of a name together. Its other names are found through a table in memory,
 * which is made when the first such name is missed. */
#ifndef HAUL_ARCHIVE_INDEX_UNICODE_H
#define HAUL_ARCHIVE_INDEX_UNICODE_H

#include "archive/index.h"

/* Appends entry `number`'s name, with its NUL, if that is a variant of `name`. */
bool haul__index_offer_variant(const haul__index_reader *reader, uint32_t number, const char *name, haul__buffer *out);
bool haul__index_unicode_variants(const haul__index_reader *reader, const char *name, haul__buffer *out);
void haul__index_unicode_free(const haul_allocator *allocator, struct haul__index_unicode *table);

#endif
