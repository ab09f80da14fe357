/* The rules by which a fetch picks its next place to try. */
#ifndef HAUL_SOURCES_CHOICE_H
#define HAUL_SOURCES_CHOICE_H

#include "sources/fetch.h"

typedef enum haul__choice {
    HAUL__CHOICE_BUNDLE, /* the ticket is attached */
    HAUL__CHOICE_LOOSE,
    HAUL__CHOICE_OWNERS, /* the program's callback must pick, on the owner's thread */
    HAUL__CHOICE_NONE,
    HAUL__CHOICE_FAILED
} haul__choice;

/* It may drop the lock. */
haul__choice haul__choose(haul__fetch *fetch, bool may_call_back, haul_error *error);

#endif
