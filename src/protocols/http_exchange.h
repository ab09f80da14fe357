/* One request and its redirects, on a libcurl handle: what is sent, and what the answer means. */
#ifndef HAUL_PROTOCOLS_HTTP_EXCHANGE_H
#define HAUL_PROTOCOLS_HTTP_EXCHANGE_H

#include "base/list.h"
#include "protocols/http_rules.h"

#include <curl/curl.h>

/* Set `settings` and `request`, and zero the rest. */
typedef struct haul__exchange {
    const haul__http_settings *settings;
    haul_request *request;
    haul__link link;

    CURL *curl;
    CURLU *url;
    struct curl_slist *headers;
    int redirects;
    bool has_left_origin, has_begun;
    bool is_plain;       /* it asks with no range and no condition, as the answer to those was of no use */
    uint64_t last_moved; /* 0 until it is connected */
    curl_off_t uploaded;
    size_t discarded;
    haul_error error;
    char detail[CURL_ERROR_SIZE];
} haul__exchange;

/* Makes `curl` ready to be added, or sets `error`. */
bool haul__exchange_prepare(haul__exchange *exchange);
/* After libcurl is done. True if `curl` is ready to be added again, as for a redirect. */
bool haul__exchange_repeats(haul__exchange *exchange, CURLcode result);
/* Ends the request, and frees what the exchange holds. */
void haul__exchange_end(haul__exchange *exchange, CURLcode result);

#endif
