#include "sources/scope.h"

#include "archive/cooked.h"
#include "base/error.h"
#include "base/names.h"
#include "sources/layout.h"
#include "sources/reach.h"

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
    haul__index_reader reader;
    bool *is_chosen; /* for each entry */
    haul__reach reach;
    haul__buffer list;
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

/* All of its dependencies, whichever Fragment the tag names: the index does not know of every Fragment. */
static bool choose_file(selection *self, uint32_t *number) {
    if (!haul__index_dependencies(&self->reader, *number, &self->list))
        return false;
    haul__reach_add_dependencies(&self->reach, (haul_span){(const char *)self->list.data, self->list.size});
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

static bool choose_tag(selection *self, const char *name) {
    const haul__named *tag = haul__named_closest(&self->reach.catalog->tags, name);
    if (!tag)
        return true;
    haul__patterns patterns = haul__reach_add_tag(&self->reach, (const haul__catalog_name *)tag);
    bool ok = !patterns.count || choose_matches(self, &patterns);
    for (const char *file; ok && (file = haul__reach_next(&self->reach));)
        ok = choose_name(self, file);
    return ok && (!self->reach.is_exhausted || haul__fail_memory(self->reader.error));
}

bool haul__scope_pieces(const haul_allocator *allocator, haul__edition *edition, const haul__scope *scope,
                        haul__piece_table *pieces, haul_error *error) {
    size_t count = edition->index.sections[HAUL__SECTION_ENTRIES].count;
    /* Every variant, since a player may switch language while offline. */
    selection self = {.allocator = allocator,
                      .reader = {&edition->index, NULL, error},
                      .is_chosen = haul__alloc_zeroed(allocator, count, sizeof(bool)),
                      .reach = {allocator, &edition->catalog, .follows_variants = true}};
    if (!self.is_chosen)
        return haul__fail_memory(error);
    bool ok = !scope->is_all || choose_matches(&self, NULL);
    for (size_t at = 0; ok && !scope->is_all && at < scope->tags.size; at += strlen((char *)scope->tags.data + at) + 1)
        ok = choose_tag(&self, (char *)scope->tags.data + at);
    ok = ok && (!scope->has_originals || choose_originals(&self));
    haul__piece_walk walk = {.edition = edition};
    for (haul__entry piece; ok && haul__piece_walk_next(&walk, &piece);)
        ok = !self.is_chosen[walk.number] || haul__piece_table_next(pieces, piece.hash, &(size_t){0}) ||
             haul__piece_table_add(allocator, pieces, &piece) || haul__fail_memory(error);
    haul__buffer_free(allocator, &self.list);
    haul__reach_free(&self.reach);
    haul__free(allocator, self.is_chosen, count * sizeof(bool));
    return ok;
}
