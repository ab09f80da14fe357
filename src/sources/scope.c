#include "sources/scope.h"

#include "archive/cooked.h"
#include "archive/dependencies.h"
#include "base/error.h"
#include "base/names.h"
#include "sources/address.h"
#include "sources/layout.h"

#include <stdio.h>

bool haul__scope_add(const haul_allocator *allocator, haul__scope *scope, const char *tag) {
    scope->is_all |= !tag;
    for (size_t at = 0; tag && at < scope->tags.size; at += strlen((char *)scope->tags.data + at) + 1)
        if (strcmp((char *)scope->tags.data + at, tag) == 0)
            return true;
    return !tag || haul__buffer_append(allocator, &scope->tags, tag, strlen(tag) + 1);
}

void haul__scope_free(const haul_allocator *allocator, haul__scope *scope) {
    haul__buffer_free(allocator, &scope->tags);
}

typedef struct selection {
    const haul_allocator *allocator;
    const haul__catalog *catalog;
    haul__index_reader reader;
    bool *is_chosen;      /* for each entry */
    haul__buffer pending; /* of const char *: Locators from the catalog and from lists of dependencies */
    haul__buffer list;
    haul__map followed; /* the Locators that were pending, so that a cycle ends */
    haul__arena arena;
} selection;

/* `*number` is the first entry of a name, and becomes its last. */
static bool choose_smallest(const selection *self, uint32_t *number) {
    char name[HAUL__NAME_MAX], file[HAUL__NAME_MAX];
    uint64_t smallest = UINT64_MAX, size = 0;
    uint32_t best = *number;
    haul__entry entry;
    for (bool is_first = true;; ++*number, is_first = false) {
        if (!haul__index_entry(&self->reader, *number, &entry, NULL))
            return false;
        bool is_last = !(entry.flags & HAUL__ENTRY_REPEATS);
        if (!(is_first && is_last) && !haul__index_bundle(&self->reader, entry.bundle, name, file, &size))
            return false;
        best = size < smallest ? *number : best;
        smallest = HAUL__MIN(smallest, size);
        if (is_last)
            return self->is_chosen[best] = true;
    }
}

static bool push(selection *self, const char *locator) {
    if (!locator || haul__named_find(&self->followed, locator))
        return true;
    const haul__named *added = haul__names_add(self->allocator, &self->arena, &self->followed, locator)
                                   ? haul__named_find(&self->followed, locator)
                                   : NULL;
    return (added &&
            haul__buffer_append(self->allocator, &self->pending, (const void *)&added->name, sizeof(void *))) ||
           haul__fail_memory(self->reader.error);
}

/* All of its dependencies, whichever Fragment the tag names: the index does not know of every Fragment. */
static bool choose_file(selection *self, uint32_t *number) {
    if (!haul__index_dependencies(&self->reader, *number, &self->list))
        return false;
    haul__dependency_walk walk = haul__dependency_walk_of(self->list.data, self->list.size);
    for (haul__dependency dependency; haul__dependency_next(&walk, &dependency);)
        if (!push(self, dependency.locator))
            return false;
    return choose_smallest(self, number);
}

static bool choose_matches(selection *self, const haul__patterns *patterns) {
    for (uint32_t number = 0; number < self->reader.index->sections[HAUL__SECTION_ENTRIES].count; number++) {
        char name[HAUL__NAME_MAX];
        haul__entry entry;
        if (!haul__index_entry(&self->reader, number, &entry, name))
            return false;
        if (haul__original_of(name))
            continue;
        if (patterns ? haul__patterns_match(patterns, name) && !choose_file(self, &number)
                     : !choose_smallest(self, &number))
            return false;
    }
    return true;
}

static bool choose_originals(const selection *self) {
    for (uint32_t number = 0; number < self->reader.index->sections[HAUL__SECTION_ENTRIES].count; number++) {
        char name[HAUL__NAME_MAX];
        haul__entry entry;
        uint32_t original = number;
        if (self->is_chosen[number] &&
            (!haul__index_entry(&self->reader, number, &entry, name) ||
             (haul__entry_form(&entry) && !haul__index_find_original(&self->reader, name, &original, &entry))))
            return false;
        self->is_chosen[original] |= original != number;
    }
    return true;
}

/* Every variant, since a player may switch language while offline. */
static bool push_targets(selection *self, const haul__map *table, const char *name) {
    const haul__catalog_name *alias = (const haul__catalog_name *)haul__named_closest(table, name);
    bool ok = !alias || push(self, alias->target);
    for (size_t i = 0; ok && alias && i < alias->variant_count; i++)
        ok = push(self, alias->variants[i].target);
    return ok;
}

static bool choose_name(selection *self, const char *name) {
    haul__buffer variants = {0};
    haul__entry entry;
    uint32_t number;
    bool ok = haul__index_find(&self->reader, name, &number, &entry) &&
              (number != HAUL__NO_ENTRY || haul__index_variants(&self->reader, name, &variants));
    if (ok && variants.size)
        ok = haul__index_find(&self->reader, (char *)variants.data, &number, &entry);
    haul__buffer_free(self->allocator, &variants);
    return ok && (number == HAUL__NO_ENTRY || choose_file(self, &number));
}

static bool follow(selection *self, const char *locator) {
    char text[HAUL_LOCATOR_MAX];
    haul_locator parts;
    /* A tag's Locators are tidied as names are, which has made one slash of an id's three. */
    if (haul__starts_like(locator, "asset:/") && (locator = strchr(locator, '#')))
        return !haul_locator_unescape((haul_span){locator + 1, strlen(locator + 1)}, text, sizeof text, NULL) ||
               push_targets(self, &self->catalog->ids, text);
    if (!locator || !haul_locator_parse(locator, &parts, NULL) ||
        !haul_locator_unescape(parts.path, text, sizeof text, NULL))
        return true;
    const char *name = haul__pattern_copy(self->allocator, &self->arena, text);
    return name ? push_targets(self, &self->catalog->aliases, name) && choose_name(self, name)
                : haul__fail_memory(self->reader.error);
}

static bool choose_tag(selection *self, const char *name) {
    const haul__catalog_name *tag = (const haul__catalog_name *)haul__named_closest(&self->catalog->tags, name);
    haul__buffer patterns = {0};
    bool ok = true;
    for (size_t i = 0; ok && tag && i < tag->files.count; i++)
        ok =
            !haul__is_pattern(tag->files.items[i])
                ? push(self, tag->files.items[i])
                : haul__buffer_append(self->allocator, &patterns, (const void *)&tag->files.items[i], sizeof(void *)) ||
                      haul__fail_memory(self->reader.error);
    haul__patterns matching = {HAUL__ITEMS(patterns, const char *), HAUL__COUNT(patterns, void *)};
    ok = ok && (!matching.count || choose_matches(self, &matching));
    for (haul__map_node *node = NULL; ok && matching.count && (node = haul__map_walk(&self->catalog->aliases, node));)
        ok = !haul__patterns_match(&matching, ((haul__named *)node)->name) ||
             push_targets(self, &self->catalog->aliases, ((haul__named *)node)->name);
    haul__buffer_free(self->allocator, &patterns);
    while (ok && self->pending.size) {
        self->pending.size -= sizeof(void *);
        ok = follow(self, HAUL__ITEMS(self->pending, const char *)[HAUL__COUNT(self->pending, void *)]);
    }
    return ok;
}

bool haul__scope_pieces(const haul_allocator *allocator, haul__edition *edition, const haul__scope *scope,
                        haul__piece_table *pieces, haul_error *error) {
    selection self = {.allocator = allocator, .catalog = &edition->catalog, .reader = {&edition->index, NULL, error}};
    if (!(self.is_chosen =
              haul__arena_alloc(allocator, &self.arena, edition->index.sections[HAUL__SECTION_ENTRIES].count)))
        return haul__fail_memory(error);
    bool ok = !scope->is_all || choose_matches(&self, NULL);
    for (size_t at = 0; ok && !scope->is_all && at < scope->tags.size; at += strlen((char *)scope->tags.data + at) + 1)
        ok = choose_tag(&self, (char *)scope->tags.data + at);
    ok = ok && (!scope->has_originals || choose_originals(&self));
    haul__piece_walk walk = {.edition = edition};
    for (haul__entry piece; ok && haul__piece_walk_next(&walk, &piece);)
        ok = !self.is_chosen[walk.number] || haul__piece_table_next(pieces, piece.hash, &(size_t){0}) ||
             haul__piece_table_add(allocator, pieces, &piece) || haul__fail_memory(error);
    haul__buffer_free(allocator, &self.pending);
    haul__buffer_free(allocator, &self.list);
    haul__map_free(allocator, &self.followed);
    haul__arena_free(allocator, &self.arena);
    return ok;
}
