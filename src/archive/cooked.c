#include "archive/cooked.h"

#include "base/error.h"

#include <stdio.h>

uint32_t haul__form_of(const char *processor) {
    uint32_t form = (uint32_t)haul__hash64(processor, strlen(processor), 0) >> HAUL__ENTRY_FORM_SHIFT;
    return form ? form : 1;
}

/* It leaves its outputs alone if there is none. */
bool haul__index_find_original(const haul__index_reader *reader, const char *name, uint32_t *number,
                               haul__entry *entry) {
    char hidden[HAUL__NAME_MAX + sizeof HAUL__ORIGINAL_PREFIX];
    uint32_t found;
    (void)snprintf(hidden, sizeof hidden, HAUL__ORIGINAL_PREFIX "%s", name);
    if (!haul__index_find(reader, hidden, &found, entry))
        return false;
    *number = found == HAUL__NO_ENTRY ? *number : found;
    return true;
}

bool haul__entry_lacks_original(const haul__entry *entry, haul__forms forms, haul_error *error) {
    if (!haul__entry_form(entry) || haul__forms_agree(forms))
        return false;
    haul__error_set(error, HAUL_ERROR_UNSUPPORTED,
                    "only its cooked form is here, and the original was dropped; load it as the type that it was "
                    "cooked for, or pack it with \"keep_original\": true");
    return true;
}
