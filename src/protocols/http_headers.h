/* What a response's headers say about the External, and the conditions that its version makes. */
#ifndef HAUL_PROTOCOLS_HTTP_HEADERS_H
#define HAUL_PROTOCOLS_HTTP_HEADERS_H

#include <haul/protocol.h>

#include <curl/curl.h>

#define HAUL__HTTP_CONDITION_MAX (HAUL_VERSION_MAX + 32)

/* "" if there is none. */
const char *haul__http_header(CURL *curl, const char *name);
bool haul__http_is_encoded(CURL *curl);
/* False for a 206 with no usable Content-Range. */
bool haul__http_describe(CURL *curl, long status, haul_description *description);

/* Writes the header that asks for a range only of `version`, or else for anything but it. False if there is none. */
bool haul__http_condition(const char *version, bool is_for_range, char *line);
/* Whether `version` is a date, and the response gives another. */
bool haul__http_has_other_date(CURL *curl, const char *version);

#endif
