#include "protocols/http_exchange.h"

#include "base/error.h"
#include "base/names.h"
#include "platform/system.h"

#include <string.h>

enum { MOST_REDIRECTS = 10, LONGEST_ERROR_BODY = 64 * 1024, RECEIVE_BUFFER = 256 * 1024 };

static long status_of(const haul__exchange *exchange) {
    long status = 0;
    curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static const char *header_at(void *curl, const char *name, size_t index) {
    struct curl_header *header;
    return curl_easy_header(curl, name, index, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : NULL;
}

static int64_t parse_date(const char *text) {
    return (int64_t)curl_getdate(text, NULL);
}

static haul__http_head head_of(const haul__exchange *exchange) {
    curl_off_t length = -1;
    curl_easy_getinfo(exchange->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    return (haul__http_head){status_of(exchange), length >= 0 ? (uint64_t)length : HAUL_SIZE_UNKNOWN, header_at,
                             parse_date, exchange->curl};
}

/* Then a cut looks like the end, and the version would go on vouching for a short copy. */
static bool ends_by_closing(const haul__exchange *exchange, const haul__http_head *head) {
    long version = 0;
    curl_easy_getinfo(exchange->curl, CURLINFO_HTTP_VERSION, &version);
    return version < CURL_HTTP_VERSION_2_0 && !*haul__http_header(head, "Content-Length") &&
           !*haul__http_header(head, "Transfer-Encoding");
}

static bool describe(haul__exchange *exchange, const char *data, size_t size) {
    haul__http_head head = head_of(exchange);
    haul_description description;
    exchange->has_begun = true;
    if (!haul__http_accept(exchange->request, &head, exchange->redirects, data, size, &description, &exchange->error))
        return false;
    description.no_store |= head.status == 200 && ends_by_closing(exchange, &head);
    return haul_request_describe(exchange->request, &description);
}

static bool needs_plain_request(const haul__exchange *exchange) {
    haul__http_head head = head_of(exchange);
    return !exchange->is_plain && haul__http_needs_plain_request(exchange->request, &head);
}

static size_t on_body(char *data, size_t one, size_t size, void *user) {
    haul__exchange *exchange = user;
    (void)one;
    exchange->last_moved = haul__now();
    /* Other bodies are read only to keep the connection. */
    if (exchange->request->operation != HAUL_OPERATION_READ ||
        (!exchange->has_begun && (status_of(exchange) / 100 != 2 || needs_plain_request(exchange))))
        return (exchange->discarded += size) <= LONGEST_ERROR_BODY ? size : 0;
    return (exchange->has_begun || describe(exchange, data, size)) && haul_request_send(exchange->request, data, size)
               ? size
               : 0;
}

static size_t on_header(char *data, size_t one, size_t size, void *user) {
    (void)data, (void)one;
    ((haul__exchange *)user)->last_moved = haul__now();
    return size;
}

static int on_connected(void *user, char *remote, char *local, int remote_port, int local_port) {
    (void)remote, (void)local, (void)remote_port, (void)local_port;
    ((haul__exchange *)user)->last_moved = haul__now();
    return CURL_PREREQFUNC_OK;
}

static int on_progress(void *user, curl_off_t to_download, curl_off_t downloaded, curl_off_t to_upload,
                       curl_off_t uploaded) {
    haul__exchange *exchange = user;
    (void)to_download, (void)downloaded, (void)to_upload;
    if (uploaded != exchange->uploaded)
        exchange->last_moved = haul__now();
    exchange->uploaded = uploaded;
    return 0;
}

static bool add_header(haul__exchange *exchange, const char *line) {
    struct curl_slist *longer = curl_slist_append(exchange->headers, line);
    exchange->headers = longer ? longer : exchange->headers;
    return longer != NULL;
}

static bool add_range_and_conditions(haul__exchange *exchange) {
    const haul_request *request = exchange->request;
    char range[HAUL__HTTP_RANGE_MAX], line[HAUL__HTTP_CONDITION_MAX];
    bool is_range = !exchange->is_plain && haul__http_range(request, range);
    /* Whatever this names, libcurl decodes what comes. */
    return !curl_easy_setopt(exchange->curl, CURLOPT_ACCEPT_ENCODING, is_range ? "identity" : "") &&
           !curl_easy_setopt(exchange->curl, CURLOPT_RANGE, is_range ? range : NULL) &&
           (!is_range || !haul__http_condition(request->range_version, true, line) || add_header(exchange, line)) &&
           (exchange->is_plain || !haul__http_condition(request->known_version, false, line) ||
            add_header(exchange, line));
}

static bool aim(haul__exchange *exchange) {
    const haul__http_settings *settings = exchange->settings;
    curl_slist_free_all(exchange->headers);
    exchange->headers = NULL;
    exchange->last_moved = 0;
    exchange->discarded = 0;
    bool ok = true;
    for (size_t i = 0; exchange->request->named_host && !exchange->has_left_origin && i < settings->header_count; i++)
        ok = ok && add_header(exchange, settings->headers[i]);
    /* An empty value removes what libcurl would add for a form. */
    if (exchange->request->operation == HAUL_OPERATION_WRITE)
        ok = ok && add_header(exchange, "Content-Type:") && add_header(exchange, "Expect:");
    if (exchange->request->operation == HAUL_OPERATION_READ)
        ok = ok && add_range_and_conditions(exchange);
    curl_easy_setopt(exchange->curl, CURLOPT_HTTPHEADER, exchange->headers);
    curl_easy_setopt(exchange->curl, CURLOPT_CURLU, exchange->url);
    return ok || haul__fail_memory(&exchange->error);
}

static bool set_method(haul__exchange *exchange) {
    const haul_request *request = exchange->request;
    CURL *curl = exchange->curl;
    switch (request->operation) {
    case HAUL_OPERATION_READ:
        return true;
    case HAUL_OPERATION_WRITE:
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->size ? request->data : "");
        curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
        curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
        curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
        return !curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "PUT");
    case HAUL_OPERATION_REMOVE:
        return !curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "DELETE");
    default:
        return !curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    }
}

bool haul__exchange_prepare(haul__exchange *exchange) {
    const haul__http_settings *settings = exchange->settings;
    const char *locator = exchange->request->locator;
    char url[HAUL_LOCATOR_MAX];
    if (!haul__http_url(exchange->request, url, &exchange->error))
        return false;
    CURL *curl = exchange->curl = curl_easy_init();
    exchange->url = curl_url();
    struct curl_blob authorities = {settings->authorities.data, settings->authorities.size, CURL_BLOB_NOCOPY};
    if (!curl || !exchange->url || !set_method(exchange) ||
        (settings->ca_file && curl_easy_setopt(curl, CURLOPT_CAINFO, settings->ca_file)) ||
        (authorities.len && curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &authorities)))
        return haul__fail_memory(&exchange->error);
    CURLUcode parsed = curl_url_set(exchange->url, CURLUPART_URL, url, CURLU_PATH_AS_IS);
    if (parsed)
        return haul__fail(&exchange->error, HAUL_ERROR_LOCATOR, "%s is no URL (%s); check the host and port",
                          haul__show(locator).text, curl_url_strerror(parsed));
    if (settings->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, exchange);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange->detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "haul/" HAUL_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)settings->timeout_ms);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER);
    /* Only TLS can turn out to be HTTP/2, and so be worth waiting for. */
    curl_easy_setopt(curl, CURLOPT_PIPEWAIT, (long)haul__starts_like(url, "https:"));
    return aim(exchange);
}

static bool has_part(CURLU *url, CURLUPart part, const char *expected) {
    char *text = NULL;
    bool same = !curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) && expected && strlen(text) == strlen(expected) &&
                haul__starts_like(text, expected);
    curl_free(text);
    return same;
}

static bool same_part(CURLU *a, CURLU *b, CURLUPart part) {
    char *text = NULL;
    bool same = !curl_url_get(a, part, &text, CURLU_DEFAULT_PORT) && has_part(b, part, text);
    curl_free(text);
    return same;
}

/* libcurl's own following would send custom headers to any host, and let https drop to http. */
static bool redirects(haul__exchange *exchange, CURLcode result) {
    long status = status_of(exchange);
    haul_operation operation = exchange->request->operation;
    bool keeps_method = status == 307 || status == 308;
    bool only_reads = operation == HAUL_OPERATION_READ || operation == HAUL_OPERATION_STAT;
    const char *location = header_at(exchange->curl, "Location", 0);
    if ((result && result != CURLE_WRITE_ERROR) || !(keeps_method || (only_reads && status >= 301 && status <= 303)) ||
        !location || !*location)
        return false;
    haul__shown shown = haul__show(exchange->request->locator);
    if (++exchange->redirects > MOST_REDIRECTS)
        return haul__fail(&exchange->error, HAUL_ERROR_LIMIT, "%s is past the limit of %d redirects; check the server",
                          shown.text, MOST_REDIRECTS);
    CURLU *from = exchange->url, *to = curl_url_dup(from);
    if (!to)
        return haul__fail_memory(&exchange->error);
    bool is_safe = !curl_url_set(to, CURLUPART_URL, location, CURLU_URLENCODE | CURLU_ALLOW_SPACE) &&
                   (has_part(to, CURLUPART_SCHEME, "https") || same_part(from, to, CURLUPART_SCHEME));
    exchange->has_left_origin |= !same_part(from, to, CURLUPART_SCHEME) || !same_part(from, to, CURLUPART_HOST) ||
                                 !same_part(from, to, CURLUPART_PORT);
    if (exchange->has_left_origin) {
        curl_url_set(to, CURLUPART_USER, NULL, 0);
        curl_url_set(to, CURLUPART_PASSWORD, NULL, 0);
    }
    exchange->url = to;
    curl_url_cleanup(from);
    if (!is_safe)
        haul__http_explain_unsafe_redirect(exchange->request, &exchange->error);
    return is_safe && aim(exchange);
}

bool haul__exchange_repeats(haul__exchange *exchange, CURLcode result) {
    if (!needs_plain_request(exchange))
        return redirects(exchange, result);
    exchange->is_plain = true;
    return aim(exchange);
}

/* Returns whether the fault may pass. */
static bool explain_result(haul__exchange *exchange, CURLcode result) {
    bool is_tls = result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
    int code = result == CURLE_OPERATION_TIMEDOUT ? HAUL_ERROR_TIMEOUT
               : result == CURLE_PARTIAL_FILE     ? HAUL_ERROR_TRUNCATED
                                                  : HAUL_ERROR_NETWORK;
    haul__error_set(&exchange->error, code, "%s: %s; %s", haul__show(exchange->request->locator).text,
                    *exchange->detail ? exchange->detail : curl_easy_strerror(result),
                    is_tls ? "check the server's certificate, or give its authority as ca_file (--ca-file)"
                           : "check the connection and the server");
    return !is_tls && result != CURLE_BAD_CONTENT_ENCODING && result != CURLE_URL_MALFORMAT &&
           result != CURLE_UNSUPPORTED_PROTOCOL;
}

void haul__exchange_end(haul__exchange *exchange, CURLcode result) {
    haul_request *request = exchange->request;
    bool may_pass = false;
    long status = 0;
    curl_off_t wait_s = 0;
    if (exchange->curl && !exchange->error.code) {
        status = status_of(exchange);
        curl_easy_getinfo(exchange->curl, CURLINFO_RETRY_AFTER, &wait_s);
        if (status >= 300 && !(status == 304 && request->known_version && !exchange->is_plain))
            may_pass = haul__http_explain_status(request, status, &exchange->error);
        else if (result)
            may_pass = explain_result(exchange, result);
        else if (!exchange->has_begun &&
                 (request->operation == HAUL_OPERATION_READ || request->operation == HAUL_OPERATION_STAT))
            describe(exchange, "", 0);
    }
    curl_easy_cleanup(exchange->curl);
    curl_url_cleanup(exchange->url);
    curl_slist_free_all(exchange->headers);
    haul__http_end(request, &exchange->error, may_pass, status, wait_s);
}
