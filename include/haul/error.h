/* Errors are values: a code to branch on, and a message that names the Locator, the cause and what to do. */
#ifndef HAUL_ERROR_H
#define HAUL_ERROR_H

#include <haul/api.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum haul_error_code {
    HAUL_OK,
    HAUL_ERROR_ARGUMENT,    /* the call or an option is wrong */
    HAUL_ERROR_LOCATOR,     /* the text is no Locator, or two cannot be combined */
    HAUL_ERROR_NOT_FOUND,   /* no such External, entry or Fragment */
    HAUL_ERROR_NOT_ALLOWED, /* outside the store's tree; see haul_options.allow */
    HAUL_ERROR_DENIED,      /* the OS or the server refused */
    HAUL_ERROR_UNSUPPORTED, /* the Protocol, format or build cannot do this */
    HAUL_ERROR_IO,
    HAUL_ERROR_NETWORK,
    HAUL_ERROR_TIMEOUT,
    HAUL_ERROR_WEB_PAGE, /* an HTML page arrived in place of the file */
    HAUL_ERROR_TRUNCATED,
    HAUL_ERROR_CORRUPT,
    HAUL_ERROR_CATALOG, /* haul.json is wrong */
    HAUL_ERROR_DECODE,  /* the loader refused the bytes */
    HAUL_ERROR_EXISTS,  /* writing would destroy a file that haul did not write */
    HAUL_ERROR_LIMIT,
    HAUL_ERROR_MEMORY,
    HAUL_ERROR_CANCELLED,
    HAUL_ERROR_WRONG_TYPE, /* the Fragment exists, and is something else */
    HAUL_ERROR_AMBIGUOUS,  /* several files or Fragments answer to the name */
    HAUL_ERROR_CYCLE       /* of aliases or dependencies */
} haul_error_code;

typedef struct haul_error {
    int code;          /* a haul_error_code */
    char message[512]; /* one line of UTF-8, with no control character and no query string */
} haul_error;

/** Returns a code's stable name, such as "not_found". Lifetime: static. Thread: any. */
HAUL_API const char *haul_error_name(int code);

#ifdef __cplusplus
}
#endif
#endif
