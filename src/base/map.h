/* An intrusive hash table. Callers compare keys. Zero is empty. */
#ifndef HAUL_BASE_MAP_H
#define HAUL_BASE_MAP_H

#include "base/memory.h"

typedef struct haul__map_node {
    struct haul__map_node *next;
    uint64_t hash;
} haul__map_node;

typedef struct haul__map {
    haul__map_node **buckets;
    size_t bucket_count, count;
} haul__map;

/* The first node with this hash, then the one after `node` with the same hash. */
haul__map_node *haul__map_find(const haul__map *map, uint64_t hash);
haul__map_node *haul__map_find_next(const haul__map_node *node);

/* Makes room for `count` nodes in all. */
bool haul__map_reserve(const haul_allocator *allocator, haul__map *map, size_t count);
bool haul__map_insert(const haul_allocator *allocator, haul__map *map, haul__map_node *node, uint64_t hash);
void haul__map_remove(haul__map *map, haul__map_node *node);

/* Every node in no order, starting from NULL. */
haul__map_node *haul__map_walk(const haul__map *map, const haul__map_node *node);
void haul__map_free(const haul_allocator *allocator, haul__map *map);

/* A node whose key is a string that the caller keeps alive. */
typedef struct haul__named {
    haul__map_node node;
    const char *name;
} haul__named;

haul__named *haul__named_find(const haul__map *map, const char *name);
/* Each node whose name is alike to `name`, in no order, starting from NULL. */
haul__named *haul__named_next_alike(const haul__map *map, const char *name, const haul__named *after);
/* The exact name, or else its variant if there is only one. */
haul__named *haul__named_closest(const haul__map *map, const char *name);
/* Appends each name that is a variant of `name`, with its NUL. */
bool haul__named_variants(const haul_allocator *allocator, const haul__map *map, const char *name, haul__buffer *out);
bool haul__named_insert(const haul_allocator *allocator, haul__map *map, haul__named *named);
/* For a plain set of names: adds a copy, unless it is there. */
bool haul__names_add(const haul_allocator *allocator, haul__arena *arena, haul__map *map, const char *name);

#endif
