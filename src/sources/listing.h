/* Lists a folder of a Source: its loose files, its index and its bundles, merged. */
#ifndef HAUL_SOURCES_LISTING_H
#define HAUL_SOURCES_LISTING_H

#include "sources/address.h"

/* These wait. */
bool haul__list_block(const haul__address *address, haul_listing *listing, haul_error *error);
/* Whether an index or bundle holds anything below it. */
bool haul__is_bundled_folder(const haul__address *address);

#endif
