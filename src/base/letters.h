/* Letters as a reader sees them, whatever their case and Unicode form. Without utf8proc, only ASCII has cases. */
#ifndef HAUL_BASE_LETTERS_H
#define HAUL_BASE_LETTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Unicode's stream-safe text has at most 30 marks in a row. A longer run goes on as another letter. */
#define HAUL__LETTER_POINTS 36

/* A character with its marks: decomposed, in canonical order and in one case. A byte that is not UTF-8 is negative. */
typedef struct haul__letter {
    int32_t points[HAUL__LETTER_POINTS];
    size_t count;
} haul__letter;

/* Returns how many bytes it took. `size` is at least 1, and may be SIZE_MAX for text that ends with a NUL.
 * No other letter becomes an ASCII one, so a name in ASCII has variants only in ASCII, which an index relies on. */
size_t haul__letter_read(const char *text, size_t size, haul__letter *letter);

/* Goes as far as macOS does, where a sharp s is "ss" and a ligature is its letters. Returns how many points it wrote.
 */
#define HAUL__FOLDED_POINTS ((size_t)4 * HAUL__LETTER_POINTS)
size_t haul__letter_fold_fully(const haul__letter *letter, int32_t *out);

bool haul__is_ascii(const char *text);

/* What to add when `name` is not found: "", unless this build cannot try its other spellings. */
const char *haul__letters_caveat(const char *name);

#endif
