/* Which inputs the catalog's names and patterns mean. No two inputs are alike by now, so none of them is ambiguous. */
#include "pack/job.h"

#include "base/error.h"
#include "base/names.h"

#include <stdlib.h>

static int compare_letters(const void *a, const void *b) {
    const char *name = (*(haul__input *const *)a)->name, *other = (*(haul__input *const *)b)->name;
    return haul__names_order(name, other, strlen(other));
}

static bool sort_by_letters(haul__pack *pack) {
    size_t count = HAUL__COUNT(pack->inputs, haul__input);
    if (!(pack->by_letters = haul__arena_take(&pack->allocator, &pack->arena, count * sizeof(void *))))
        return haul__fail_memory(&pack->error);
    for (size_t i = 0; i < count; i++)
        pack->by_letters[i] = &HAUL__ITEMS(pack->inputs, haul__input)[i];
    qsort((void *)pack->by_letters, count, sizeof(void *), compare_letters);
    return true;
}

/* Only the names that start as the pattern does are looked at, so that many patterns stay cheap. */
static size_t first_starting_like(const haul__pack *pack, const char *start, size_t length) {
    size_t low = 0;
    for (size_t high = HAUL__COUNT(pack->inputs, haul__input); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (haul__names_order(pack->by_letters[middle]->name, start, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void haul__pack_note_unmatched(const haul__pack *pack, const char *owner, const char *pattern) {
    haul_error what;
    haul__error_set(&what, HAUL_OK, "\"%s\" matches no file", pattern);
    haul__pack_note(pack, owner, what.message);
}

/* `text` is a pattern only if `has_wildcards`. With no `matches`, it stops at the first. */
static bool match(haul__pack *pack, const char *owner, const char *text, bool has_wildcards, haul__buffer *matches) {
    if (!pack->by_letters && !sort_by_letters(pack))
        return false;
    size_t length = has_wildcards ? strcspn(text, "*?") : strlen(text), count = 0;
    bool is_folder = false;
    for (size_t i = first_starting_like(pack, text, length); i < HAUL__COUNT(pack->inputs, haul__input); i++) {
        haul__input *input = pack->by_letters[i];
        const char *rest = haul__name_after_like(input->name, text, length);
        if (!rest || (count && (!matches || !has_wildcards)))
            break;
        is_folder |= !has_wildcards && *rest == '/';
        if (has_wildcards ? !haul__pattern_matches(text, input->name) : *rest != 0)
            continue;
        count++;
        if (matches && !haul__buffer_append(&pack->allocator, matches, &input, sizeof(void *)))
            return haul__fail_memory(&pack->error);
    }
    if (!owner)
        return true;
    if (!count && is_folder) {
        haul_error what;
        haul__error_set(&what, HAUL_OK, "\"%s\" matches no file; for the whole folder write \"%s/**\"", text, text);
        haul__pack_note(pack, owner, what.message);
    } else if (!count) {
        haul__pack_note_unmatched(pack, owner, text);
    }
    return true;
}

bool haul__pack_match(haul__pack *pack, const char *text, bool has_wildcards, haul__buffer *matches) {
    return match(pack, NULL, text, has_wildcards, matches);
}

bool haul__pack_match_rule(haul__pack *pack, const haul__catalog_bundle *rule, haul__buffer *matches) {
    for (size_t i = 0; i < rule->assets.count; i++)
        if (!match(pack, rule->name, rule->assets.items[i], haul__is_pattern(rule->assets.items[i]), matches))
            return false;
    return true;
}

/* What is no pattern is a Locator, which may also name an alias or lead elsewhere. */
static bool check_tagged(haul__pack *pack, const char *owner, const char *item) {
    char name[HAUL_LOCATOR_MAX];
    if (strstr(item, "://"))
        return true;
    if (haul__is_pattern(item) ||
        !haul_locator_unescape((haul_span){item, strcspn(item, "#")}, name, sizeof name, NULL))
        return match(pack, owner, item, true, NULL);
    return haul__named_next_alike(&pack->catalog.aliases, name, NULL) || match(pack, owner, name, false, NULL);
}

bool haul__pack_check_patterns(haul__pack *pack) {
    const haul__catalog *catalog = &pack->catalog;
    /* A release's rules are checked as they are followed. */
    for (size_t i = 0; !pack->is_release && i < catalog->bundle_count; i++)
        if (!haul__pack_match_rule(pack, &catalog->bundles[i], NULL))
            return false;
    for (haul__map_node *node = NULL; (node = haul__map_walk(&catalog->tags, node));) {
        const haul__catalog_name *tag = (haul__catalog_name *)node;
        haul_error owner;
        haul__error_set(&owner, HAUL_OK, "tag %s", tag->named.name);
        for (size_t i = 0; i < tag->files.count; i++)
            if (!check_tagged(pack, owner.message, tag->files.items[i]))
                return false;
    }
    return true;
}
