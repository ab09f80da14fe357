/* Narrows down a roster's bundles that list patterns or nothing, once there are too many to ask each for every name. */
#ifndef HAUL_SOURCES_SEARCH_H
#define HAUL_SOURCES_SEARCH_H

#include "sources/bundle.h"

#define HAUL__FEW_SEARCHED 16

static inline bool haul__roster_is_crowded(const haul__roster *roster) {
    return HAUL__COUNT(roster->searched, void *) > HAUL__FEW_SEARCHED;
}

/* Takes note of the roster's last bundle. False if memory ran out. */
bool haul__search_add(haul__roster *roster, haul__bundle *bundle);
/* Its contents are gone, and the next may have other names. */
void haul__search_forget(haul__bundle *bundle);
void haul__search_free(const haul_allocator *allocator, haul__roster *roster);

/* True if this call took its names in, so that it is no longer offered for others. */
bool haul__search_takes_over(haul__bundle *bundle);

/* For a name that is nowhere: forgets the bundles that were packed again. True if there was one. It may drop the lock.
 */
bool haul__search_finds_changes(const haul__roster *roster);

/* False from `visit` stops it, and is returned. It may be called twice for one bundle. */
typedef bool (*haul__bundle_visitor)(void *user, haul__bundle *bundle);

/* Visits those whose patterns or known names may cover `name`. */
bool haul__search_known(haul__roster *roster, const char *name, haul__bundle_visitor visit, void *user);
/* Visits those whose names are unknown, smallest first. Call it before the other, since it takes in new names. */
bool haul__search_unknown(haul__roster *roster, haul__bundle_visitor visit, void *user);

#endif
