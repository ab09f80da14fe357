#include "base/map.h"

#include "base/hash.h"
#include "base/names.h"

static haul__map_node **bucket_of(const haul__map *map, uint64_t hash) {
    return &map->buckets[hash & (map->bucket_count - 1)];
}

static haul__map_node *first_with(haul__map_node *node, uint64_t hash) {
    while (node && node->hash != hash)
        node = node->next;
    return node;
}

haul__map_node *haul__map_find(const haul__map *map, uint64_t hash) {
    return map->count ? first_with(*bucket_of(map, hash), hash) : NULL;
}

haul__map_node *haul__map_find_next(const haul__map_node *node) {
    return first_with(node->next, node->hash);
}

static void link_node(haul__map *map, haul__map_node *node) {
    haul__map_node **bucket = bucket_of(map, node->hash);
    node->next = *bucket;
    *bucket = node;
}

bool haul__map_reserve(const haul_allocator *allocator, haul__map *map, size_t count) {
    if (count <= map->bucket_count)
        return true;
    haul__map grown = {.bucket_count = 16, .count = map->count};
    while (grown.bucket_count < count)
        grown.bucket_count *= 2;
    grown.buckets = haul__alloc_zeroed(allocator, grown.bucket_count, sizeof(void *));
    if (!grown.buckets)
        return false;
    for (size_t i = 0; i < map->bucket_count; i++)
        for (haul__map_node *node = map->buckets[i], *next; node; node = next) {
            next = node->next;
            link_node(&grown, node);
        }
    haul__map_free(allocator, map);
    *map = grown;
    return true;
}

bool haul__map_insert(const haul_allocator *allocator, haul__map *map, haul__map_node *node, uint64_t hash) {
    if (map->count == map->bucket_count && !haul__map_reserve(allocator, map, map->count + 1))
        return false;
    node->hash = hash;
    link_node(map, node);
    map->count++;
    return true;
}

void haul__map_remove(haul__map *map, haul__map_node *node) {
    haul__map_node **link = bucket_of(map, node->hash);
    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    map->count--;
}

haul__map_node *haul__map_walk(const haul__map *map, const haul__map_node *node) {
    if (node && node->next)
        return node->next;
    for (size_t i = node ? (size_t)(node->hash & (map->bucket_count - 1)) + 1 : 0; i < map->bucket_count; i++)
        if (map->buckets[i])
            return map->buckets[i];
    return NULL;
}

void haul__map_free(const haul_allocator *allocator, haul__map *map) {
    haul__free(allocator, map->buckets, map->bucket_count * sizeof(void *));
    *map = (haul__map){0};
}

haul__named *haul__named_find(const haul__map *map, const char *name) {
    haul__map_node *node = map->count ? haul__map_find(map, haul__hash_name(name, strlen(name))) : NULL;
    while (node && strcmp(((haul__named *)node)->name, name) != 0)
        node = haul__map_find_next(node);
    return (haul__named *)node;
}

bool haul__named_insert(const haul_allocator *allocator, haul__map *map, haul__named *named) {
    return haul__map_insert(allocator, map, &named->node, haul__hash_name(named->name, strlen(named->name)));
}

bool haul__names_add(const haul_allocator *allocator, haul__arena *arena, haul__map *map, const char *name) {
    if (haul__named_find(map, name))
        return true;
    haul__named *named = haul__arena_alloc(allocator, arena, sizeof *named);
    return named && (named->name = haul__arena_text(allocator, arena, name)) &&
           haul__named_insert(allocator, map, named);
}

haul__named *haul__named_next_alike(const haul__map *map, const char *name, const haul__named *after) {
    haul__map_node *node = after        ? haul__map_find_next(&after->node)
                           : map->count ? haul__map_find(map, haul__hash_name(name, strlen(name)))
                                        : NULL;
    while (node && !haul__names_alike(((haul__named *)node)->name, name))
        node = haul__map_find_next(node);
    return (haul__named *)node;
}

haul__named *haul__named_closest(const haul__map *map, const char *name) {
    haul__named *first = haul__named_next_alike(map, name, NULL);
    return first && haul__named_next_alike(map, name, first) ? haul__named_find(map, name) : first;
}

bool haul__named_variants(const haul_allocator *allocator, const haul__map *map, const char *name, haul__buffer *out) {
    for (const haul__named *other = NULL; (other = haul__named_next_alike(map, name, other));)
        if (strcmp(other->name, name) != 0 &&
            !haul__buffer_append(allocator, out, other->name, strlen(other->name) + 1))
            return false;
    return true;
}
