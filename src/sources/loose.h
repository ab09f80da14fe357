/* The loose External of a fetch: the file of its name, or in a release the one that is named by its hash. */
#ifndef HAUL_SOURCES_LOOSE_H
#define HAUL_SOURCES_LOOSE_H

#include "sources/fetch.h"

/* Not yet started. It asks for the bytes, or only for a description if the fetch wants no bytes. */
haul__transfer *haul__loose_transfer(const haul__fetch *fetch, haul_error *error);
/* For a stream: attaches the fetch's ticket to the External, as to an archive of one entry. */
bool haul__loose_attach(haul__fetch *fetch, haul_error *error);
/* Checks the bytes that have come against the release's index, and drops them if they differ. It drops the lock. */
bool haul__loose_verify(haul__fetch *fetch, haul_error *error);

#endif
