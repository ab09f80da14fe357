#include "sources/name_list.h"

#include "archive/cooked.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/names.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct seen_name {
    haul__named named;
    const haul__source *source;
} seen_name;

typedef struct claimed_name {
    haul__named named;
    size_t at; /* of its Locator */
} claimed_name;

/* In place of the first byte of a Locator, which is never a control character. */
enum { WITHDRAWN = 1 };

void haul__name_list_turn_to(haul__name_list *list, const haul__source *source, const char *folder) {
    list->source = source;
    list->folder = folder;
    haul__map_free(list->allocator, &list->hidden);
    haul__map_free(list->allocator, &list->claimed);
}

bool haul__name_list_hide(haul__name_list *list, const char *name) {
    return haul__names_add(list->allocator, &list->arena, &list->hidden, name) || haul__fail_memory(list->error);
}

static bool is_hidden_from_above(const haul__name_list *list, const char *name) {
    for (const haul__map_node *node =
             list->seen.count ? haul__map_find(&list->seen, haul__hash_name(name, strlen(name))) : NULL;
         node; node = haul__map_find_next(node))
        if (((const seen_name *)node)->source != list->source &&
            haul__names_alike(((const haul__named *)node)->name, name))
            return true;
    return false;
}

static bool remember(haul__name_list *list, const char *name) {
    seen_name *seen = haul__arena_take(list->allocator, &list->arena, sizeof *seen);
    if (!seen || !(seen->named.name = haul__arena_text(list->allocator, &list->arena, name)))
        return false;
    seen->source = list->source;
    return haul__named_insert(list->allocator, &list->seen, &seen->named);
}

static bool append(haul__name_list *list, const char *name) {
    const char *scheme = list->source->prefix;
    size_t prefix = strlen(scheme), room_size = prefix + 3 * strlen(name) + 1;
    char *room = haul__buffer_room(list->allocator, &list->locators, room_size);
    if (!room)
        return haul__fail_memory(list->error);
    memcpy(room, scheme, prefix + 1);
    if (!haul_locator_escape((haul_span){name, strlen(name)}, room + prefix, room_size - prefix, list->error))
        return false;
    list->locators.size += strlen(room) + 1;
    list->count++;
    return true;
}

static bool add(haul__name_list *list, const haul__patterns *patterns, const char *name) {
    const haul__source *source = list->source;
    const char *rest = haul__name_below_like(name, list->folder);
    bool has_catalog = !source->is_root && !source->is_writable;
    if (!rest ||
        (*rest && ((has_catalog && strcmp(name, HAUL__CATALOG_NAME) == 0) || haul__named_find(&list->hidden, name))) ||
        (patterns && patterns->items && !haul__patterns_match(patterns, name)))
        return true;
    char whole[HAUL_LOCATOR_MAX];
    if (list->is_layered && *source->folder) {
        if ((size_t)snprintf(whole, sizeof whole, "%s/%s", source->folder, name) >= sizeof whole)
            return haul__fail(list->error, HAUL_ERROR_LIMIT,
                              "with its mount's prefix, %s is past the limit of %d bytes; shorten one of them", name,
                              HAUL_LOCATOR_MAX - 1);
        name = whole;
    }
    if (list->filter &&
        !((rest = haul__name_below_like(name, list->filter_folder)) && haul__patterns_match(list->filter, rest)))
        return true;
    if (list->is_layered && is_hidden_from_above(list, name))
        return true;
    if (list->is_layered && source != source->sources->local && !remember(list, name))
        return haul__fail_memory(list->error);
    return append(list, name);
}

bool haul__name_list_add(haul__name_list *list, const haul__patterns *patterns, const char *name) {
    size_t count = list->count;
    if (!add(list, patterns, name))
        return false;
    for (const haul__named *alike = NULL;
         list->claimed.count && list->count > count && (alike = haul__named_next_alike(&list->claimed, name, alike));)
        list->locators.data[((const claimed_name *)alike)->at] = WITHDRAWN;
    return true;
}

bool haul__name_list_add_claimed(haul__name_list *list, const char *name) {
    size_t at = list->locators.size;
    if (!add(list, NULL, name))
        return false;
    if (list->locators.size == at)
        return true;
    claimed_name *claim = haul__arena_take(list->allocator, &list->arena, sizeof *claim);
    if (claim)
        *claim = (claimed_name){.named.name = name, .at = at};
    return (claim && haul__named_insert(list->allocator, &list->claimed, &claim->named)) ||
           haul__fail_memory(list->error);
}

/* From entry `number` on, while names begin with `start`. */
static bool add_run(haul__name_list *list, const haul__patterns *patterns, const haul__index_reader *reader,
                    uint32_t number, const char *start) {
    size_t length = strlen(start);
    for (; number < reader->index->sections[HAUL__SECTION_ENTRIES].count && !haul__name_list_is_full(list); number++) {
        char name[HAUL__NAME_MAX];
        haul__entry entry;
        if (!haul__index_entry(reader, number, &entry, name))
            return false;
        if (strncmp(name, start, length) != 0)
            break;
        if (!haul__original_of(name) && !haul__name_list_add(list, patterns, name))
            return false;
    }
    return true;
}

/* Names such as "a.txt" sort between the file "a" and what lies in "a/". Other spellings may sort anywhere, so they
 * are looked for only if this one gives nothing. */
bool haul__name_list_add_index(haul__name_list *list, const haul__patterns *patterns,
                               const haul__index_reader *reader) {
    char start[HAUL_LOCATOR_MAX + 1];
    size_t before = list->count;
    haul__entry entry;
    uint32_t number;
    (void)snprintf(start, sizeof start, "%s%s", list->folder, *list->folder ? "/" : "");
    return haul__index_find(reader, list->folder, &number, &entry) &&
           (number == HAUL__NO_ENTRY || haul__name_list_add(list, patterns, list->folder)) &&
           haul__index_seek(reader, start, &number) && add_run(list, patterns, reader, number, start) &&
           (list->count > before || !*start || list->wants_only_one || add_run(list, patterns, reader, 0, ""));
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool haul__name_list_finish(haul__name_list *list, haul_listing *listing) {
    size_t table = list->count * sizeof(char *), kept = 0;
    uint8_t *storage = haul__bytes_create(list->allocator, table + list->locators.size, &listing->storage);
    if (!storage)
        return haul__fail_memory(list->error);
    const char **locators = (void *)storage, *text = (char *)storage + table;
    if (list->count)
        memcpy(storage + table, list->locators.data, list->locators.size);
    bool is_sorted = true;
    for (size_t i = 0; i < list->count; text += strlen(text) + 1) {
        is_sorted = is_sorted && (!i || strcmp(locators[i - 1], text) <= 0);
        locators[i++] = text;
    }
    if (!is_sorted)
        qsort((void *)locators, list->count, sizeof *locators, compare_texts);
    for (size_t i = 0; i < list->count; i++)
        if (*locators[i] != WITHDRAWN && (!kept || strcmp(locators[kept - 1], locators[i]) != 0))
            locators[kept++] = locators[i];
    listing->locators = locators;
    listing->count = kept;
    return true;
}

void haul__name_list_free(haul__name_list *list) {
    haul__buffer_free(list->allocator, &list->locators);
    haul__map_free(list->allocator, &list->hidden);
    haul__map_free(list->allocator, &list->claimed);
    haul__map_free(list->allocator, &list->seen);
    haul__arena_free(list->allocator, &list->arena);
}

void haul_listing_release(haul_listing *listing) {
    if (!listing)
        return;
    haul_bytes_release(&listing->storage);
    *listing = (haul_listing){0};
}
