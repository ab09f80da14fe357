/* Which of many mounts or bundles may hold a name, found at the same cost for any number of them. They are numbered
 * from 1. It keeps only hashes, so it may name one in vain, but it never leaves one out. Zero is empty. */
#ifndef HAUL_SOURCES_HOLDERS_H
#define HAUL_SOURCES_HOLDERS_H

#include "base/memory.h"

typedef struct haul__holders {
    struct haul__holder_slot *slots;
    size_t capacity, count;
} haul__holders;

/* The same for every spelling of the first `length` bytes of a file's or a folder's name. */
uint32_t haul__holders_key(const char *name, size_t length, bool is_folder);

/* False if memory ran out. */
bool haul__holders_add(const haul_allocator *allocator, haul__holders *holders, uint32_t key, uint32_t number);
/* Each number for the key in no order, and then 0. `*probes` starts at 0. */
uint32_t haul__holders_next(const haul__holders *holders, uint32_t key, size_t *probes);
void haul__holders_remove(haul__holders *holders, uint32_t number);
void haul__holders_free(const haul_allocator *allocator, haul__holders *holders);

#endif
