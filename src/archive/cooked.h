/* Cooked entries. In an index the cooked form has the file's name, so that whatever goes by names finds it, and the
 * original has a name that no Locator can spell. In the tar it is the other way round, for tools that know neither. */
#ifndef HAUL_ARCHIVE_COOKED_H
#define HAUL_ARCHIVE_COOKED_H

#include "archive/index.h"

#define HAUL__ORIGINAL_PREFIX "~//"
#define HAUL__COOKED_FOLDER ".haul-cooked"

/* A form stands for the name of a processor. 0 is a file as it was. */
uint32_t haul__form_of(const char *processor);

static inline uint32_t haul__entry_form(const haul__entry *entry) {
    return entry->flags >> HAUL__ENTRY_FORM_SHIFT;
}

/* The file's name if `name` is that of its original, or else NULL. */
static inline const char *haul__original_of(const char *name) {
    size_t length = sizeof HAUL__ORIGINAL_PREFIX - 1;
    return *name == *HAUL__ORIGINAL_PREFIX && strncmp(name, HAUL__ORIGINAL_PREFIX, length) == 0 ? name + length : NULL;
}

typedef struct haul__forms {
    uint32_t wanted;  /* which the reader takes in place of the original */
    uint32_t offered; /* which the name turned out to have */
} haul__forms;

/* Whether the reader gets the cooked form. */
static inline bool haul__forms_agree(haul__forms forms) {
    return forms.wanted && forms.wanted == forms.offered;
}

bool haul__index_find_original(const haul__index_reader *reader, const char *name, uint32_t *number,
                               haul__entry *entry);

/* As haul__index_find, but an entry of a form that is not wanted gives way to its original, if the index has that. */
static inline bool haul__index_find_form(const haul__index_reader *reader, const char *name, haul__forms *forms,
                                         uint32_t *number, haul__entry *entry) {
    bool ok = haul__index_find(reader, name, number, entry);
    forms->offered = ok && *number != HAUL__NO_ENTRY ? haul__entry_form(entry) : 0;
    return forms->offered && !haul__forms_agree(*forms) ? haul__index_find_original(reader, name, number, entry) : ok;
}

/* Whether what that found is of no use, since the original is missing. If so, it sets the error. */
bool haul__entry_lacks_original(const haul__entry *entry, haul__forms forms, haul_error *error);

#endif
