/* The names of the files that some Locators lead to, through a catalog's ids, aliases and variants. Each Locator is
 * followed once, so a cycle ends. It needs no lock. */
#ifndef HAUL_SOURCES_REACH_H
#define HAUL_SOURCES_REACH_H

#include "sources/catalog.h"

#include <haul/locator.h>

/* Set the first three, and zero the rest. */
typedef struct haul__reach {
    const haul_allocator *allocator;
    const haul__catalog *catalog;
    bool follows_variants;

    bool is_exhausted;    /* memory ran out, so names are missing */
    haul__buffer pending; /* of const char * */
    haul__map followed;
    haul__arena arena;
} haul__reach;

/* These three copy what they keep. */
void haul__reach_add(haul__reach *reach, const char *locator);
/* A list as archive/dependencies.h reads it. */
void haul__reach_add_dependencies(haul__reach *reach, haul_span list);
/* Its Locators, and the aliases that match its patterns. The caller finds the files that match those. */
haul__patterns haul__reach_add_tag(haul__reach *reach, const haul__catalog_name *tag);

/* NULL when none is left. The name is spelt as it was typed, and may be that of no file. */
const char *haul__reach_next(haul__reach *reach);
void haul__reach_free(haul__reach *reach);

#endif
