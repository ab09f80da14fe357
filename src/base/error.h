#ifndef HAUL_BASE_ERROR_H
#define HAUL_BASE_ERROR_H

#include <haul/error.h>
#include <haul/locator.h>

#include <stdarg.h>
#include <stdbool.h>

#if defined(__GNUC__) && !defined(__clang__)
/* Plain `printf` would mean Microsoft's old dialect to MinGW. */
#define HAUL__PRINTF(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#elif defined(__GNUC__)
#define HAUL__PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define HAUL__PRINTF(format_at, first_at)
#endif

/* Makes the message printable, and shortens it in the middle so that both the name and the advice survive.
 * `error` may be NULL, and an argument may point into it. */
void haul__error_set(haul_error *error, int code, const char *format, ...) HAUL__PRINTF(3, 4);
void haul__error_setv(haul_error *error, int code, const char *format, va_list arguments) HAUL__PRINTF(3, 0);

static inline bool haul__false(void) {
    return false;
}

/* For `return haul__fail(...)`. A macro, so that static analysis sees the false. */
#define haul__fail(...) (haul__error_set(__VA_ARGS__), haul__false())
#define HAUL__OUT_OF_MEMORY "out of memory; release some assets and try again"
#define haul__fail_memory(error) haul__fail(error, HAUL_ERROR_MEMORY, HAUL__OUT_OF_MEMORY)

/* Puts "`context`: " before the message. */
void haul__error_prefix(haul_error *error, const char *context);

/* Copies `text` to `out` as printable UTF-8, leaving out the middle if it does not fit. */
void haul__text_fit(const char *text, char *out, size_t capacity);

typedef struct haul__shown {
    char text[256];
} haul__shown;

/* A Locator as messages may show it: with no query string and no password. */
haul__shown haul__show(const char *locator);

#endif
