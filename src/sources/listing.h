/* Lists a folder of a Source: its loose files, its index and its bundles, merged. */
#ifndef HAUL_SOURCES_LISTING_H
#define HAUL_SOURCES_LISTING_H

#include "sources/address.h"
#include "sources/catalog.h"

typedef struct haul__lister haul__lister;

typedef struct haul__listing_options {
    haul__lane lane;
    int priority;
    bool wants_only_one;          /* of what is in an index or bundle: enough to know that the folder exists */
    const haul__patterns *filter; /* optional; must last as long as the Source */
    const char *filter_folder;    /* what its patterns are relative to */
    /* Runs once unless the listing is cancelled, with the lock, and takes `listing` over. */
    void (*on_end)(void *owner, haul_listing *listing, const haul_error *error);
    void *owner;
} haul__listing_options;

/* Queued, and NULL if memory ran out. */
haul__lister *haul__listing_start(const haul__address *address, const haul__listing_options *options);
void haul__listing_cancel(haul__lister *self);

bool haul__list_block(const haul__address *address, bool wants_only_one, haul_listing *listing, haul_error *error);

#endif
