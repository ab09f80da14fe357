/* The meaning of a request's headers. */
#ifndef HAUL_CLI_SERVE_HEADERS_H
#define HAUL_CLI_SERVE_HEADERS_H

#include "string_list.h"

#include <stdbool.h>
#include <stdint.h>

/* A web page can point a name of its own at this machine, and then read from it as from its own site. It cannot do so
 * with an address, with localhost, or with a name that the user vouches for. */
bool is_trusted_host(const char *host, const string_list *names);

/* For If-None-Match. */
bool lists_tag(const char *list, const char *tag);

typedef enum range_kind { RANGE_IGNORED, RANGE_PART, RANGE_PAST_END } range_kind;

/* Sets `start` and `end`, the first byte after it, only for RANGE_PART. Several ranges are ignored. */
range_kind parse_range(const char *range, uint64_t size, uint64_t *start, uint64_t *end);

#endif
