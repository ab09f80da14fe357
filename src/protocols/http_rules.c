#include "protocols/http_rules.h"

#include "base/error.h"
#include "base/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* libcurl polls one entry for each request, which fails past the limit on open files, and that may be 64. */
enum { DEFAULT_TIMEOUT_MS = 15000, DEFAULT_CONNECTIONS = 6, MULTIPLEXED_REQUESTS = 48 };

static bool is_header_line(const char *line) {
    size_t name = strcspn(line, ": \t");
    return name && line[name] == ':' && !strpbrk(line, "\r\n");
}

bool haul__http_settings_copy(haul__http_settings *settings, const haul_allocator *allocator,
                              const haul_http_options *options, haul_error *error) {
    *settings = (haul__http_settings){.allocator = allocator,
                                      .timeout_ms = options->timeout_ms ? options->timeout_ms : DEFAULT_TIMEOUT_MS,
                                      .max_connections = options->max_connections > 0 ? options->max_connections
                                                                                      : DEFAULT_CONNECTIONS};
    while (options->headers && options->headers[settings->header_count])
        if (!is_header_line(options->headers[settings->header_count++]))
            return haul__fail(error, HAUL_ERROR_ARGUMENT,
                              "HTTP header %zu is malformed; write it as \"Name: value\", on one line",
                              settings->header_count);
    settings->headers = haul__arena_alloc(allocator, &settings->texts, settings->header_count * sizeof(char *));
    bool ok = settings->headers != NULL;
    for (size_t i = 0; ok && options->headers && i < settings->header_count; i++)
        ok = (settings->headers[i] = haul__arena_text(allocator, &settings->texts, options->headers[i])) != NULL;
    if (ok && options->ca_file)
        ok = (settings->ca_file = haul__arena_text(allocator, &settings->texts, options->ca_file)) != NULL;
    return ok || haul__fail_memory(error);
}

void haul__http_settings_free(haul__http_settings *settings) {
    haul__arena_free(settings->allocator, &settings->texts);
}

int haul__http_capacity(const haul__http_settings *settings, bool is_multiplexed) {
    return is_multiplexed ? HAUL__MAX(MULTIPLEXED_REQUESTS, settings->max_connections) : settings->max_connections;
}

bool haul__http_url(const haul_request *request, char *url, haul_error *error) {
    if (request->operation == HAUL_OPERATION_LIST)
        return haul__fail(error, HAUL_ERROR_UNSUPPORTED,
                          "%s cannot be listed over HTTP without a catalog; publish it with haul pack",
                          haul__show(request->locator).text);
    return haul_locator_to_url(request->locator, url, HAUL_LOCATOR_MAX, error);
}

static bool asks_for_range(const haul_request *request) {
    return request->operation == HAUL_OPERATION_READ && (request->offset || request->length);
}

bool haul__http_range(const haul_request *request, char *range) {
    if (request->length && request->length < INT64_MAX - HAUL__MIN(request->offset, INT64_MAX))
        (void)snprintf(range, HAUL__HTTP_RANGE_MAX, "%" PRIu64 "-%" PRIu64, request->offset,
                       request->offset + request->length - 1);
    else
        (void)snprintf(range, HAUL__HTTP_RANGE_MAX, "%" PRIu64 "-", request->offset);
    return asks_for_range(request);
}

/* A range of an encoded body counts other bytes. An empty file has no range. An older file is "not modified since". */
bool haul__http_needs_plain_request(const haul_request *request, const haul__http_head *head) {
    if (head->status == 304)
        return request->known_version && haul__http_has_other_date(head, request->known_version);
    return asks_for_range(request) &&
           (head->status == 206 ? haul__http_is_encoded(head) : head->status == 416 && !request->offset);
}

static bool names_markup(const char *locator) {
    static const char *const endings[] = {".html", ".htm", ".xhtml", ".shtml"};
    char path[HAUL_LOCATOR_MAX];
    (void)snprintf(path, sizeof path, "%.*s", (int)strcspn(locator, "?"), locator);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (haul__ends_like(path, endings[i]))
            return true;
    return false;
}

/* The label alone is not enough: scripts often send other things as text/html. */
static bool is_web_page(const haul_request *request, const haul__http_head *head, const char *data, size_t size) {
    char start[256];
    (void)snprintf(start, sizeof start, "%.*s", (int)HAUL__MIN(size, sizeof start - 1), data);
    const char *text = start + strspn(start, " \t\r\n\xEF\xBB\xBF"), *type = haul__http_header(head, "Content-Type");
    bool looks_so = haul__starts_like(type, "text/html")
                        ? *text == '<' || request->operation == HAUL_OPERATION_STAT
                        : !*type && (haul__starts_like(text, "<!doctype html") || haul__starts_like(text, "<html"));
    return looks_so && !names_markup(request->locator);
}

bool haul__http_accept(const haul_request *request, const haul__http_head *head, bool was_redirected, const char *data,
                       size_t size, haul_description *description, haul_error *error) {
    bool is_middle = head->status == 206 && request->offset;
    if (!is_middle && is_web_page(request, head, data, size))
        return haul__fail(error, HAUL_ERROR_WEB_PAGE,
                          "%s: a web page arrived in place of the file; check that the file is published, and that no "
                          "login or captive portal is in the way",
                          haul__show(request->locator).text);
    if (!haul__http_describe(head, description))
        return haul__fail(error, HAUL_ERROR_NETWORK, "%s answered 206 with no usable Content-Range; check the server",
                          haul__show(request->locator).text);
    /* The headers speak for the target, and the redirect may lead elsewhere next time. */
    if (was_redirected)
        description->fresh_seconds = 0;
    return true;
}

bool haul__http_explain_status(const haul_request *request, long status, haul_error *error) {
    bool may_pass = status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
    int code = HAUL_ERROR_NETWORK;
    const char *advice = may_pass ? "try again later" : "check the server";
    if (status == 404 || status == 410) {
        code = HAUL_ERROR_NOT_FOUND;
        advice = "check the name, and that the file is published";
    } else if (status == 401 || status == 403) {
        code = HAUL_ERROR_DENIED;
        advice = "check the name, and the token or headers";
    } else if (status == 416) {
        code = HAUL_ERROR_TRUNCATED;
        advice = "it is shorter than it should be, so upload it again";
    }
    haul__error_set(error, code, "%s answered HTTP %ld; %s", haul__show(request->locator).text, status, advice);
    return may_pass;
}

void haul__http_explain_unsafe_redirect(const haul_request *request, haul_error *error) {
    haul__error_set(error, HAUL_ERROR_NOT_ALLOWED,
                    "%s redirects to a less safe scheme or to no URL, which haul does not follow; check the server",
                    haul__show(request->locator).text);
}

void haul__http_end(haul_request *request, const haul_error *error, bool may_pass, long status, int64_t wait_s) {
    if (may_pass && !status)
        haul_request_unreachable(request, error);
    else if (may_pass)
        haul_request_retry(request, error, wait_s > 0 ? (uint32_t)HAUL__MIN(wait_s, 1000000) * 1000 : 0);
    else
        haul_request_finish(request, error->code ? error : NULL);
}
