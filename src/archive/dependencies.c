#include "archive/dependencies.h"

#include <string.h>

static const char *take(haul__dependency_walk *walk) {
    const char *text = walk->next;
    if (text == walk->end)
        return "";
    walk->next += strlen(text) + 1;
    return text;
}

haul__dependency_walk haul__dependency_walk_of(const void *list, size_t size) {
    haul__dependency_walk walk = {.next = list, .end = size ? (const char *)list + size : list};
    walk.type = take(&walk);
    return walk;
}

bool haul__dependency_next(haul__dependency_walk *walk, haul__dependency *dependency) {
    if (walk->next == walk->end)
        return false;
    dependency->locator = take(walk);
    dependency->type = take(walk);
    const char *fragments = walk->next;
    while (walk->next != walk->end && *walk->next == '#')
        take(walk);
    dependency->fragments = (haul_span){fragments, (size_t)(walk->next - fragments)};
    return true;
}

bool haul__dependency_serves(const haul__dependency *dependency, const char *fragment) {
    haul_span names = dependency->fragments;
    if (!names.length || (fragment && !*fragment))
        return true;
    for (size_t at = 0; fragment && at < names.length; at += strlen(names.text + at) + 1)
        if (strcmp(names.text + at + 1, fragment) == 0)
            return true;
    return false;
}
