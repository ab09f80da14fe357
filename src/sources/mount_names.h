/* Which mounts may hold a name, found at the same cost for any number of them. It keeps only hashes, so it may name a
 * mount in vain, but it never leaves one out. Zero is empty. */
#ifndef HAUL_SOURCES_MOUNT_NAMES_H
#define HAUL_SOURCES_MOUNT_NAMES_H

#include "base/memory.h"

typedef struct haul__mount_names {
    struct haul__mount_slot *slots;
    size_t capacity, count;
} haul__mount_names;

/* Adds a file's name, in any spelling, and those of its folders. False if memory ran out. */
bool haul__mount_names_add(const haul_allocator *allocator, haul__mount_names *names, const char *name, uint32_t layer);
/* The highest layer under `below` that may hold it, or 0. */
uint32_t haul__mount_names_find(const haul__mount_names *names, const char *name, bool is_folder, uint32_t below);
void haul__mount_names_remove(haul__mount_names *names, uint32_t layer);
void haul__mount_names_free(const haul_allocator *allocator, haul__mount_names *names);

#endif
