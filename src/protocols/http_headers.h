/* What a response's headers say about the External, and the conditions that its version makes. */
#ifndef HAUL_PROTOCOLS_HTTP_HEADERS_H
#define HAUL_PROTOCOLS_HTTP_HEADERS_H

#include <haul/protocol.h>

#define HAUL__HTTP_CONDITION_MAX (HAUL_VERSION_MAX + 32)

/* The head of a response, from whichever client received it. */
typedef struct haul__http_head {
    long status;
    uint64_t length; /* of the body as it was sent, or HAUL_SIZE_UNKNOWN */
    /* One of the lines of that name, or NULL. */
    const char *(*header_at)(void *user, const char *name, size_t index);
    /* Seconds since 1970, or -1. */
    int64_t (*parse_date)(const char *text);
    void *user;
} haul__http_head;

/* "" if there is none. */
const char *haul__http_header(const haul__http_head *head, const char *name);
bool haul__http_is_encoded(const haul__http_head *head);
/* False for a 206 with no usable Content-Range. */
bool haul__http_describe(const haul__http_head *head, haul_description *description);

/* Writes the header that asks for a range only of `version`, or else for anything but it. False if there is none. */
bool haul__http_condition(const char *version, bool is_for_range, char *line);
/* Whether `version` is a date, and the response gives another. */
bool haul__http_has_other_date(const haul__http_head *head, const char *version);

#endif
