/* Locators: scheme://path?instructor#fragment. Text in, text out; this part links alone, with libc only.
 *
 * Every function works on any thread and allocates nothing. One with `out` writes NUL-terminated text there and
 * returns true. Otherwise it returns false, leaves `out` empty and fills `error`, which may be NULL. `out` must not
 * overlap an input; HAUL_LOCATOR_MAX bytes hold any result that is not refused. */
#ifndef HAUL_LOCATOR_H
#define HAUL_LOCATOR_H

#include <haul/error.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The longest Locator, path or URL, in bytes with its NUL. Longer text is HAUL_ERROR_LIMIT. */
#define HAUL_LOCATOR_MAX 8192

/** Part of another string; not NUL-terminated. A part that is absent has length zero. */
typedef struct haul_span {
    const char *text;
    size_t length;
} haul_span;

/** The parts of a Locator as typed, without "://", "?" and "#". */
typedef struct haul_locator {
    haul_span scheme, path, instructor, fragment;
} haul_locator;

typedef enum haul_path_style { HAUL_PATH_NATIVE, HAUL_PATH_POSIX, HAUL_PATH_WINDOWS } haul_path_style;

/** Splits `text`. Lifetime: the parts are borrowed from `text`. */
HAUL_API bool haul_locator_parse(const char *text, haul_locator *parts, haul_error *error);

/** The normal form: scheme in lower case, runs of "/" made one, no final "/", no empty instructor or fragment. */
HAUL_API bool haul_locator_normalize(const char *text, char *out, size_t capacity, haul_error *error);

/** Appends `right` to `left`, with one "/" between paths and "&" between instructors. Gives the normal form. */
HAUL_API bool haul_locator_join(const char *left, const char *right, char *out, size_t capacity, haul_error *error);

/** Resolves a reference found in the file `base`, as RFC 3986 does, but a relative result keeps a leading "..". */
HAUL_API bool haul_locator_resolve(const char *base, const char *reference, char *out, size_t capacity,
                                   haul_error *error);

/** An absolute OS path gives a file:/// Locator, and a relative one a Locator with no scheme. */
HAUL_API bool haul_locator_from_path(const char *path, haul_path_style style, char *out, size_t capacity,
                                     haul_error *error);

/** The OS path of a file:// Locator or of one with no scheme. Instructor and fragment are left out. */
HAUL_API bool haul_locator_to_path(const char *text, haul_path_style style, char *out, size_t capacity,
                                   haul_error *error);

/** The Locator of an absolute URL. */
HAUL_API bool haul_locator_from_url(const char *url, char *out, size_t capacity, haul_error *error);

/** The URL of a Locator, percent-encoded. One with no scheme gives a relative reference. */
HAUL_API bool haul_locator_to_url(const char *text, char *out, size_t capacity, haul_error *error);

/** Spells a file's name, with "/" between folders, as the path of a Locator. Only what would be misread or is unsafe
 *  to print becomes %XX: "#", "?", "\", a "%" before two hex digits, control characters and bytes that are not UTF-8.
 */
HAUL_API bool haul_locator_escape(haul_span name, char *out, size_t capacity, haul_error *error);

/** Decodes each %XX once; any other "%", and "+", stay. %00 is an error. */
HAUL_API bool haul_locator_unescape(haul_span text, char *out, size_t capacity, haul_error *error);

#ifdef __cplusplus
}
#endif
#endif
