#include "sources/search.h"

#include <stdlib.h>

static const haul_allocator *allocator_of(const haul__bundle *bundle) {
    return bundle->source->sources->allocator;
}

static bool add_key(haul__bundle *bundle, const char *name, size_t length, bool is_folder) {
    return haul__holders_add(allocator_of(bundle), &bundle->roster->holders, haul__holders_key(name, length, is_folder),
                             bundle->place_in_roster);
}

bool haul__search_add(haul__roster *roster, haul__bundle *bundle) {
    bundle->roster = roster;
    bundle->place_in_roster = (uint32_t)HAUL__COUNT(roster->searched, void *);
    for (size_t i = 0; i < bundle->patterns.count; i++) {
        const char *pattern = bundle->patterns.items[i];
        size_t length = strcspn(pattern, "*?");
        while (length && pattern[--length] != '/') {
        }
        if (!add_key(bundle, pattern, length, true))
            return false;
    }
    /* The room for it stays, so that forgetting needs no memory. */
    if (!haul__buffer_room(allocator_of(bundle), &roster->unknown, roster->searched.size))
        return false;
    haul__search_forget(bundle);
    return true;
}

void haul__search_forget(haul__bundle *bundle) {
    bundle->is_tabled = false;
    if (!bundle->roster || bundle->is_among_unknown || bundle->patterns.items)
        return;
    bundle->is_among_unknown = true;
    bundle->roster->is_sorted = false;
    haul__buffer_append(allocator_of(bundle), &bundle->roster->unknown, (void *)&bundle, sizeof(void *));
}

void haul__search_free(const haul_allocator *allocator, haul__roster *roster) {
    haul__holders_free(allocator, &roster->holders);
    haul__buffer_free(allocator, &roster->unknown);
}

static bool visit_holders(const haul__roster *roster, uint32_t key, haul__bundle_visitor visit, void *user) {
    size_t probes = 0;
    for (uint32_t place; (place = haul__holders_next(&roster->holders, key, &probes));)
        if (!visit(user, HAUL__ITEMS(roster->searched, haul__bundle *)[place - 1]))
            return false;
    return true;
}

bool haul__search_known(haul__roster *roster, const char *name, haul__bundle_visitor visit, void *user) {
    size_t length = 0;
    for (; name[length]; length++)
        if ((!length || name[length] == '/') &&
            !visit_holders(roster, haul__holders_key(name, length, true), visit, user))
            return false;
    return visit_holders(roster, haul__holders_key(name, length, false), visit, user);
}

static bool has_names_at_hand(const haul__contents *contents) {
    return contents && contents->is_complete && (!contents->index || contents->has_whole_index);
}

static bool take_names(haul__bundle *bundle) {
    const haul__contents *contents = bundle->contents;
    bool ok = has_names_at_hand(contents);
    for (const haul__member *member = NULL; ok && (member = haul__members_next(&contents->members, member));)
        ok = add_key(bundle, member->named.name, strlen(member->named.name), false);
    for (uint32_t number = 0; ok && contents->index && number < contents->index->sections[HAUL__SECTION_ENTRIES].count;
         number++) {
        char name[HAUL__NAME_MAX];
        haul__entry entry;
        ok = haul__index_entry(&(haul__index_reader){contents->index, NULL, NULL}, number, &entry, name) &&
             add_key(bundle, name, strlen(name), false);
    }
    return bundle->is_tabled = ok;
}

bool haul__search_takes_over(haul__bundle *bundle) {
    return bundle->roster && haul__roster_is_crowded(bundle->roster) && !bundle->is_tabled && !bundle->patterns.items &&
           take_names(bundle);
}

bool haul__search_finds_changes(const haul__roster *roster) {
    bool any = false;
    for (size_t i = 0; haul__roster_is_crowded(roster) && i < HAUL__COUNT(roster->searched, void *); i++) {
        haul__bundle *bundle = HAUL__ITEMS(roster->searched, haul__bundle *)[i];
        haul__contents *contents = bundle->is_tabled ? bundle->contents : NULL;
        if (!contents)
            continue;
        contents->references++;
        bool has_changed = haul__contents_was_overwritten(contents, &(haul_error){0});
        if (has_changed && bundle->contents == contents)
            haul__bundle_forget(bundle);
        haul__contents_release(contents);
        any |= has_changed;
    }
    return any;
}

static int compare_largest_first(const void *a, const void *b) {
    const haul__bundle *left = *(haul__bundle *const *)a, *right = *(haul__bundle *const *)b;
    return haul__bundle_is_smaller(left, right) - haul__bundle_is_smaller(right, left);
}

bool haul__search_unknown(haul__roster *roster, haul__bundle_visitor visit, void *user) {
    haul__bundle **unknown = HAUL__ITEMS(roster->unknown, haul__bundle *);
    if (!roster->is_sorted && roster->unknown.size)
        qsort((void *)unknown, HAUL__COUNT(roster->unknown, void *), sizeof(void *), compare_largest_first);
    roster->is_sorted = true;
    for (size_t i = HAUL__COUNT(roster->unknown, void *); i--;) {
        if (unknown[i]->is_tabled || take_names(unknown[i])) {
            unknown[i]->is_among_unknown = false;
            roster->unknown.size -= sizeof(void *);
            memmove((void *)(unknown + i), (void *)(unknown + i + 1), roster->unknown.size - i * sizeof(void *));
        } else if (!visit(user, unknown[i])) {
            return false;
        }
    }
    return true;
}
