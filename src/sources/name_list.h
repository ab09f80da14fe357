/* Collects the names of a listing, one Source after another from the top layer down. None of this needs the lock. */
#ifndef HAUL_SOURCES_NAME_LIST_H
#define HAUL_SOURCES_NAME_LIST_H

#include "sources/source.h"

/* Set the first group and zero the rest. */
typedef struct haul__name_list {
    const haul_allocator *allocator;
    const haul__patterns *filter; /* optional */
    const char *filter_folder;
    bool wants_only_one;
    bool is_layered; /* names start with their mount's prefix, and hide their other spellings further down */
    haul_error *error;

    const haul__source *source;
    const char *folder; /* inside that Source */
    size_t count;
    haul__buffer locators; /* each with its NUL */
    haul__map hidden, seen, claimed;
    haul__arena arena;
} haul__name_list;

void haul__name_list_turn_to(haul__name_list *list, const haul__source *source, const char *folder);
/* For the files of that Source's bundles. */
bool haul__name_list_hide(haul__name_list *list, const char *name);

static inline bool haul__name_list_is_full(const haul__name_list *list) {
    return list->wants_only_one && list->count;
}

/* Each takes what lies below the folder, in any spelling, and matches `patterns` if there are any. */
bool haul__name_list_add(haul__name_list *list, const haul__patterns *patterns, const char *name);
/* For a name that a catalog gives. It yields to the spelling of a file that is added later from the same Source.
 * It is borrowed until the list is freed. */
bool haul__name_list_add_claimed(haul__name_list *list, const char *name);
bool haul__name_list_add_index(haul__name_list *list, const haul__patterns *patterns, const haul__index_reader *reader);

bool haul__name_list_finish(haul__name_list *list, haul_listing *listing);
void haul__name_list_free(haul__name_list *list);

#endif
