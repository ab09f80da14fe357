/* What haul asks of a server, and what it makes of the answer. libcurl and the browser's fetch both follow these. */
#ifndef HAUL_PROTOCOLS_HTTP_RULES_H
#define HAUL_PROTOCOLS_HTTP_RULES_H

#include "base/memory.h"
#include "protocols/http_headers.h"

enum { HAUL__HTTP_URGENT_PLACES = 2, HAUL__HTTP_RANGE_MAX = 48 };

/* haul_http_options, checked and copied, with its defaults. */
typedef struct haul__http_settings {
    const haul_allocator *allocator;
    const char **headers;
    size_t header_count;
    const char *ca_file;
    haul__buffer authorities; /* as PEM, in place of the TLS library's own; mostly empty */
    uint32_t timeout_ms;
    int max_connections;
    haul__arena texts;
} haul__http_settings;

/* Free them after a failure too. */
bool haul__http_settings_copy(haul__http_settings *settings, const haul_allocator *allocator,
                              const haul_http_options *options, haul_error *error);
void haul__http_settings_free(haul__http_settings *settings);
int haul__http_capacity(const haul__http_settings *settings, bool is_multiplexed);

/* `url` has HAUL_LOCATOR_MAX bytes. False if HTTP cannot serve the request. */
bool haul__http_url(const haul_request *request, char *url, haul_error *error);
/* Writes "first-last" or "first-". False if the request is for no range. */
bool haul__http_range(const haul_request *request, char *range);

/* Whether the answer to a request with a range or a condition is of no use, so that it must be asked without. */
bool haul__http_needs_plain_request(const haul_request *request, const haul__http_head *head);
/* For an answer that is no failure, given the start of its body. False for a web page or a bad range. */
bool haul__http_accept(const haul_request *request, const haul__http_head *head, bool was_redirected, const char *data,
                       size_t size, haul_description *description, haul_error *error);
/* Returns whether the fault may pass. */
bool haul__http_explain_status(const haul_request *request, long status, haul_error *error);
void haul__http_explain_unsafe_redirect(const haul_request *request, haul_error *error);

/* Ends the request, well if `error` has no code. `status` is 0 if nothing answered. */
void haul__http_end(haul_request *request, const haul_error *error, bool may_pass, long status, int64_t wait_s);

#endif
