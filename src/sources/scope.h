/* The part of a release that a sync covers. Zero is none of it. */
#ifndef HAUL_SOURCES_SCOPE_H
#define HAUL_SOURCES_SCOPE_H

#include "sources/piece_table.h"
#include "sources/source.h"

typedef struct haul__scope {
    bool is_all, has_originals;
    haul__buffer tags; /* each with its NUL */
} haul__scope;

/* NULL adds all. False if memory ran out. */
bool haul__scope_add(const haul_allocator *allocator, haul__scope *scope, const char *tag);
void haul__scope_free(const haul_allocator *allocator, haul__scope *scope);

/* Without the lock, for an edition that has its layout. Adds each piece of the scope once, from the smallest bundle
 * that has its file, in the order of bundles and offsets. A tag brings its files' dependencies, and theirs. Tags that
 * the release lacks are passed over. */
bool haul__scope_pieces(const haul_allocator *allocator, haul__edition *edition, const haul__scope *scope,
                        haul__piece_table *pieces, haul_error *error);

#endif
