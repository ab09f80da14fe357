#include "sources/reach.h"

#include "archive/dependencies.h"
#include "base/names.h"

#include <string.h>

void haul__reach_add(haul__reach *reach, const char *locator) {
    if (!locator || haul__named_find(&reach->followed, locator))
        return;
    const haul__named *added = haul__names_add(reach->allocator, &reach->arena, &reach->followed, locator)
                                   ? haul__named_find(&reach->followed, locator)
                                   : NULL;
    reach->is_exhausted |=
        !added || !haul__buffer_append(reach->allocator, &reach->pending, (const void *)&added->name, sizeof(void *));
}

void haul__reach_add_dependencies(haul__reach *reach, haul_span list) {
    haul__dependency_walk walk = haul__dependency_walk_of(list.text, list.length);
    for (haul__dependency dependency; haul__dependency_next(&walk, &dependency);)
        haul__reach_add(reach, dependency.locator);
}

static void add_targets(haul__reach *reach, const haul__map *table, const char *name) {
    const haul__catalog_name *alias = (const haul__catalog_name *)haul__named_closest(table, name);
    if (alias)
        haul__reach_add(reach, alias->target);
    for (size_t i = 0; alias && reach->follows_variants && i < alias->variant_count; i++)
        haul__reach_add(reach, alias->variants[i].target);
}

haul__patterns haul__reach_add_tag(haul__reach *reach, const haul__catalog_name *tag) {
    const haul__map *aliases = &reach->catalog->aliases;
    haul__patterns patterns = {haul__arena_take(reach->allocator, &reach->arena, tag->files.count * sizeof(void *)), 0};
    reach->is_exhausted |= !patterns.items;
    for (size_t i = 0; patterns.items && i < tag->files.count; i++)
        if (haul__is_pattern(tag->files.items[i]))
            patterns.items[patterns.count++] = tag->files.items[i];
        else
            haul__reach_add(reach, tag->files.items[i]);
    for (haul__map_node *node = NULL; patterns.count && (node = haul__map_walk(aliases, node));)
        if (haul__patterns_match(&patterns, ((haul__named *)node)->name))
            add_targets(reach, aliases, ((haul__named *)node)->name);
    return patterns;
}

static const char *follow(haul__reach *reach, const char *locator) {
    char text[HAUL_LOCATOR_MAX];
    haul_locator parts;
    /* A tag's Locators are tidied as names are, which has made one slash of an id's three. */
    if (haul__starts_like(locator, "asset:/")) {
        const char *mark = strchr(locator, '#');
        if (mark && haul_locator_unescape((haul_span){mark + 1, strlen(mark + 1)}, text, sizeof text, NULL))
            add_targets(reach, &reach->catalog->ids, text);
        return NULL;
    }
    if (!haul_locator_parse(locator, &parts, NULL) || !haul_locator_unescape(parts.path, text, sizeof text, NULL))
        return NULL;
    const char *name = haul__pattern_copy(reach->allocator, &reach->arena, text);
    reach->is_exhausted |= !name;
    if (name)
        add_targets(reach, &reach->catalog->aliases, name);
    return name;
}

const char *haul__reach_next(haul__reach *reach) {
    const char *name = NULL;
    while (!name && reach->pending.size) {
        reach->pending.size -= sizeof(void *);
        name = follow(reach, HAUL__ITEMS(reach->pending, const char *)[HAUL__COUNT(reach->pending, void *)]);
    }
    return name;
}

void haul__reach_free(haul__reach *reach) {
    haul__buffer_free(reach->allocator, &reach->pending);
    haul__map_free(reach->allocator, &reach->followed);
    haul__arena_free(reach->allocator, &reach->arena);
}
