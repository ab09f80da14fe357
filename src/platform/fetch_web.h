/* The browser's fetch, as fetch_web.js offers it. Nothing here waits or calls back: the answer gathers while the
 * program is away, and is asked for later. */
#ifndef HAUL_PLATFORM_FETCH_WEB_H
#define HAUL_PLATFORM_FETCH_WEB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int haul__web_call;

/* fetch_web.js has these values too. */
typedef enum haul__web_state {
    HAUL__WEB_RUNNING,
    HAUL__WEB_COMPLETE,
    HAUL__WEB_FAILED, /* a page is never told why */
    HAUL__WEB_TIMED_OUT,
    HAUL__WEB_BAD_REQUEST, /* the browser takes no such URL or header */
    HAUL__WEB_DOWNGRADED   /* a redirect led from https to http */
} haul__web_state;

/* fetch_web.js fills these in order, as 32 bits each. */
typedef struct haul__web_news {
    int32_t state;
    int32_t status;       /* 0 until the head is there */
    int32_t waiting;      /* bytes of the body that can be taken now */
    int32_t headers_size; /* for haul__web_call_headers */
    int32_t was_redirected;
    int32_t hides_encoding; /* CORS hides whether the body is encoded, and so what its Content-Length counts */
    int32_t is_multiplexed;
} haul__web_news;

/* `own_headers` and `conditions` are lines of "Name: value\n". The first go to no other origin than the URL's, and the
 * second only where they need no preflight. `range` may be NULL. */
haul__web_call haul__web_call_start(const char *url, bool is_head, const char *own_headers, const char *conditions,
                                    const char *range, bool is_immutable, uint32_t timeout_ms);
void haul__web_call_news(haul__web_call call, haul__web_news *news);
/* Writes each name in lower case and then its value, each with a NUL, and then an empty name. */
void haul__web_call_headers(haul__web_call call, char *out);
/* Copies up to `size` bytes of the body, and returns how many. With `keeps` they come again. */
size_t haul__web_call_take(haul__web_call call, void *out, size_t size, bool keeps);
/* Aborts it if it still runs. Nothing is sent for one that ends before the program has returned to the browser. */
void haul__web_call_end(haul__web_call call);

/* Seconds since 1970, or -1. */
double haul__web_parse_date(const char *text);

/* The URL of `path`, relative to the page. False if that is no http or https URL, or does not fit. */
bool haul__web_page_url(const char *path, char *out, size_t capacity);

#endif
