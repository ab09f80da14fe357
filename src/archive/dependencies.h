/* One file's dependencies, as an index lists them: texts, each with its NUL. The first names the type of the loader
 * that asks for them. Then each has its Locator, its type's name or "", and "#NAME" for each Fragment that needs it. */
#ifndef HAUL_ARCHIVE_DEPENDENCIES_H
#define HAUL_ARCHIVE_DEPENDENCIES_H

#include <haul/locator.h>

typedef struct haul__dependency {
    const char *locator; /* from the Source's root */
    const char *type;
    haul_span fragments; /* empty if whatever is asked of the file needs it */
} haul__dependency;

typedef struct haul__dependency_walk {
    const char *type, *next, *end;
} haul__dependency_walk;

/* The list is empty, or ends in a NUL. */
haul__dependency_walk haul__dependency_walk_of(const void *list, size_t size);
bool haul__dependency_next(haul__dependency_walk *walk, haul__dependency *dependency);

/* `fragment` is "" for the whole file, and NULL for no more than parsing it. */
bool haul__dependency_serves(const haul__dependency *dependency, const char *fragment);

#endif
