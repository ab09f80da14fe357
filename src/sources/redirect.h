/* Names that stand for other names: the catalog's aliases, ids and variants, and spellings in another letter case. */
#ifndef HAUL_SOURCES_REDIRECT_H
#define HAUL_SOURCES_REDIRECT_H

#include "sources/fetch.h"

/* HAUL__STEP_DONE with `target`, HAUL__STEP_FAILED, or HAUL__STEP_AGAIN if the name is nothing of the kind. */
haul__step haul__find_alias(const haul__fetch *fetch, haul__address *target, haul_error *error);
/* After every place was tried in vain. It may drop the lock. */
haul__step haul__find_variant(haul__fetch *fetch, haul__address *target, haul_error *error);

/* For a name that a mount holds: false unless its prefix was typed in another case. */
bool haul__respell_prefix(const haul__fetch *fetch, haul__address *target);

/* Takes over the Locators that a Protocol gave to haul_request_variant. False if memory ran out. */
bool haul__note_loose_variants(haul__fetch *fetch, const haul__buffer *locators);

/* Where a catalog leads this address now, as that catalog spells it, or NULL. */
const char *haul__known_alias(const haul__address *address);

/* Sets the error for an id or tag that a table lacks. */
void haul__fail_unknown_name(const haul__source *source, const haul__map *table, const char *kind, const char *name,
                             haul_error *error);

#endif
