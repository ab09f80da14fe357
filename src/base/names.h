/* Names: unescaped paths inside a Source, with "/" between folders. */
#ifndef HAUL_BASE_NAMES_H
#define HAUL_BASE_NAMES_H

#include <haul/error.h>

#include <stdbool.h>
#include <stddef.h>

static inline char haul__lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

/* These two ignore the case of ASCII letters. */
bool haul__starts_like(const char *text, const char *start);
bool haul__ends_like(const char *text, const char *end);

/* Names are alike if they are equal but for letter case and Unicode form. Their lengths may differ. */
bool haul__names_alike(const char *a, const char *b);
/* Alike, but not equal. */
bool haul__is_variant(const char *a, const char *b);
/* What follows in `name` if it starts with something alike to the first `length` bytes of `start`, or else NULL. */
const char *haul__name_after_like(const char *name, const char *start, size_t length);
/* As strcmp with the first `length` bytes of `other`, but names that start alike sort side by side. */
int haul__names_order(const char *name, const char *other, size_t length);

const char *haul__name_leaf(const char *name);

/* What follows `folder` in `name`: "" if they are equal, NULL if it lies elsewhere. "" is every name's folder. */
const char *haul__name_below(const char *name, const char *folder);
/* The same, but the folder's parts may be variants. */
const char *haul__name_below_like(const char *name, const char *folder);

/* Drops empty and "." parts and resolves "..", in place. False if it leads out of its root. */
bool haul__name_tidy(char *name);

/* "*" and "?" match within one part, and a part that is "**" matches any number of parts. Letters match in any
 * case and Unicode form. */
bool haul__is_pattern(const char *text);
bool haul__pattern_matches(const char *pattern, const char *name);

/* Finds a likely meaning of a mistyped name. */
typedef struct haul__suggestion {
    const char *wanted;
    size_t distance; /* of `best`; 0 while there is none */
    char best[256];
} haul__suggestion;

/* Looking for a near name stops here, so that a miss stays cheap in a huge folder. */
#define HAUL__SUGGESTION_CANDIDATES 1024

void haul__suggestion_consider(haul__suggestion *suggestion, const char *candidate);
/* Ends the message with the near name, or else with `advice`. */
void haul__suggestion_append(const haul__suggestion *suggestion, const char *advice, haul_error *error);

#endif
