/* What an index says that a file depends on, while that file is still on its way. */
#ifndef HAUL_SOURCES_FETCH_DEPENDENCIES_H
#define HAUL_SOURCES_FETCH_DEPENDENCIES_H

#include "sources/fetch.h"

/* Gives the list, for archive/dependencies.h. It never waits and keeps the lock. False if there is none, if it is not
 * at hand, or if the file is local, since then no round trip can be saved. */
bool haul__fetch_dependencies(const haul__fetch *fetch, haul__buffer *list);

/* Turns a Locator of such a list into one of the store. False if that is too long. */
bool haul__dependency_locator(const haul__source *source, const char *locator, char *out);

#endif
