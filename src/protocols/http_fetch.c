/* http and https in a browser. Bytes gather in JavaScript between updates, and each poll hands over only a slice of
 * them, so that haul_update can stop when its budget is spent. */
#include "protocols/builtin.h"

#include "base/error.h"
#include "base/list.h"
#include "base/names.h"
#include "platform/fetch_web.h"
#include "protocols/http_rules.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A request that ends counts as this many bytes of a slice, so that many small files cannot fill a frame either. */
enum { SLICE = 128 * 1024, COST_OF_ENDING = 16 * 1024, SNIFFED = 255 };

typedef struct client {
    haul__http_settings settings;
    haul__buffer own_headers;
    haul__list exchanges; /* the one that has waited longest comes first */
    bool is_multiplexed;
} client;

typedef struct exchange {
    haul__link link;
    haul_request *request;
    haul__web_call call;
    haul__web_news news;
    haul__buffer headers;
    bool is_plain; /* it asks with no range and no condition, as the answer to those was of no use */
    bool has_begun, may_pass;
    int64_t wait_s;
    haul_error error;
} exchange;

static bool add_line(const haul_allocator *allocator, haul__buffer *lines, const char *line) {
    return haul__buffer_append(allocator, lines, line, strlen(line)) && haul__buffer_append(allocator, lines, "\n", 1);
}

static bool call(const client *self, exchange *next) {
    const haul_request *request = next->request;
    char url[HAUL_LOCATOR_MAX], range[HAUL__HTTP_RANGE_MAX];
    char if_range[HAUL__HTTP_CONDITION_MAX] = "", if_new[HAUL__HTTP_CONDITION_MAX] = "";
    char conditions[sizeof if_range + sizeof if_new];
    if (request->operation == HAUL_OPERATION_WRITE || request->operation == HAUL_OPERATION_REMOVE)
        return haul__fail(&next->error, HAUL_ERROR_UNSUPPORTED,
                          "changing %s would have to wait for the network, which a browser does not allow; send it "
                          "with the page's own fetch",
                          haul__show(request->locator).text);
    if (!haul__http_url(request, url, &next->error))
        return false;
    bool is_range = !next->is_plain && haul__http_range(request, range);
    if (is_range)
        haul__http_condition(request->range_version, true, if_range);
    if (!next->is_plain)
        haul__http_condition(request->known_version, false, if_new);
    (void)snprintf(conditions, sizeof conditions, "%s\n%s", if_range, if_new);
    next->call = haul__web_call_start(url, request->operation == HAUL_OPERATION_STAT,
                                      request->named_host ? (const char *)self->own_headers.data : "", conditions,
                                      is_range ? range : NULL, request->immutable, self->settings.timeout_ms);
    return true;
}

static void hang_up(const client *self, exchange *ended) {
    if (ended->call)
        haul__web_call_end(ended->call);
    ended->call = 0;
    haul__buffer_free(self->settings.allocator, &ended->headers);
}

static void end(client *self, exchange *ended) {
    hang_up(self, ended);
    haul__list_remove(&self->exchanges, &ended->link);
    self->is_multiplexed = ended->news.state == HAUL__WEB_COMPLETE ? ended->news.is_multiplexed : self->is_multiplexed;
    haul__http_end(ended->request, &ended->error, ended->may_pass, ended->news.status, ended->wait_s);
    haul__free(self->settings.allocator, ended, sizeof *ended);
}

static void start(void *user, haul_request *request) {
    client *self = user;
    exchange *next = haul__alloc_zeroed(self->settings.allocator, 1, sizeof *next);
    if (!next) {
        haul_request_finish(request, &(haul_error){HAUL_ERROR_MEMORY, HAUL__OUT_OF_MEMORY});
        return;
    }
    next->request = request;
    haul__list_append(&self->exchanges, &next->link);
    if (!call(self, next))
        end(self, next);
}

/* The browser has joined the lines of one name. */
static const char *header_at(void *headers, const char *name, size_t index) {
    for (const char *at = headers, *value; *at && !index; at = value + strlen(value) + 1) {
        value = at + strlen(at) + 1;
        if (strlen(at) == strlen(name) && haul__starts_like(at, name))
            return value;
    }
    return NULL;
}

static int64_t parse_date(const char *text) {
    return (int64_t)haul__web_parse_date(text);
}

static haul__http_head head_of(const exchange *from) {
    haul__http_head head = {from->news.status, HAUL_SIZE_UNKNOWN, header_at, parse_date, from->headers.data};
    const char *length = haul__http_header(&head, "Content-Length");
    if (isdigit((unsigned char)*length) && !from->news.hides_encoding)
        head.length = strtoull(length, NULL, 10);
    return head;
}

static int64_t retry_after(const haul__http_head *head) {
    const char *value = haul__http_header(head, "Retry-After");
    int64_t sent_at = parse_date(haul__http_header(head, "Date"));
    if (isdigit((unsigned char)*value))
        return (int64_t)HAUL__MIN(strtoull(value, NULL, 10), INT32_MAX);
    return sent_at < 0 ? 0 : parse_date(value) - sent_at;
}

static void explain_state(const client *self, exchange *failed) {
    haul__shown shown = haul__show(failed->request->locator);
    haul_error *error = &failed->error;
    int state = failed->news.state;
    failed->may_pass = state == HAUL__WEB_FAILED || state == HAUL__WEB_TIMED_OUT;
    if (state == HAUL__WEB_DOWNGRADED)
        haul__http_explain_unsafe_redirect(failed->request, error);
    else if (state == HAUL__WEB_BAD_REQUEST)
        haul__error_set(error, HAUL_ERROR_LOCATOR, "%s: the browser refuses it; check the host, port and headers",
                        shown.text);
    else if (state == HAUL__WEB_TIMED_OUT)
        haul__error_set(error, HAUL_ERROR_TIMEOUT,
                        "%s: timed out after %u ms of silence; check the connection and the server", shown.text,
                        (unsigned)self->settings.timeout_ms);
    else
        haul__error_set(error, HAUL_ERROR_NETWORK, "%s: %s; check the connection and the server", shown.text,
                        failed->news.status ? "the download broke off"
                                            : "no answer came, or CORS or a bad certificate kept it from this page");
}

static bool describe(exchange *answered, const haul__http_head *head) {
    haul_request *request = answered->request;
    char start[SNIFFED];
    size_t size = haul__web_call_take(answered->call, start, sizeof start, true);
    haul_description description;
    if (!haul__http_accept(request, head, answered->news.was_redirected, start, size, &description, &answered->error))
        return false;
    /* Where a body ends by closing, a cut looks like the end. Only plain http is sure not to be HTTP/2. */
    description.no_store |= head->status == 200 && haul__starts_like(request->locator, "http:") &&
                            !answered->news.hides_encoding && !*haul__http_header(head, "Content-Length") &&
                            !*haul__http_header(head, "Transfer-Encoding");
    /* Another origin gets no condition, so the versions are compared here. */
    description.not_modified |= request->known_version && strcmp(request->known_version, description.version) == 0;
    answered->has_begun = true;
    return haul_request_describe(request, &description) && !description.not_modified;
}

/* These two return whether the exchange goes on. */
static bool begin(const client *self, exchange *answered) {
    const haul_request *request = answered->request;
    const haul__web_news *news = &answered->news;
    if (!answered->headers.data) {
        if (!haul__buffer_room(self->settings.allocator, &answered->headers, (size_t)news->headers_size))
            return haul__fail_memory(&answered->error);
        haul__web_call_headers(answered->call, (char *)answered->headers.data);
    }
    haul__http_head head = head_of(answered);
    /* CORS hides Content-Range unless the server exposes it. */
    if (!answered->is_plain && (haul__http_needs_plain_request(request, &head) ||
                                (head.status == 206 && !*haul__http_header(&head, "Content-Range")))) {
        answered->is_plain = true;
        hang_up(self, answered);
        return call(self, answered);
    }
    if (head.status >= 300 && !(head.status == 304 && request->known_version && !answered->is_plain)) {
        answered->may_pass = haul__http_explain_status(request, head.status, &answered->error);
        answered->wait_s = retry_after(&head);
        return false;
    }
    if (news->waiting || news->state == HAUL__WEB_COMPLETE)
        return describe(answered, &head);
    if (news->state)
        explain_state(self, answered);
    return !news->state;
}

static bool advance(const client *self, exchange *running, size_t *spent) {
    haul__web_news *news = &running->news;
    if (haul_request_cancelled(running->request))
        return false;
    haul__web_call_news(running->call, news);
    if (news->status && !running->has_begun) {
        bool goes_on = begin(self, running);
        if (!goes_on || !running->has_begun)
            return goes_on;
    }
    while (news->waiting && *spent < SLICE) {
        size_t size;
        void *room = haul_request_room(running->request, &size);
        size = room ? haul__web_call_take(running->call, room, HAUL__MIN(size, SLICE), false) : 0;
        if (!room || !haul_request_send(running->request, room, size))
            return false;
        news->waiting -= (int32_t)size;
        *spent += size;
    }
    if (news->waiting || !news->state)
        return true;
    if (news->state != HAUL__WEB_COMPLETE)
        explain_state(self, running);
    return false;
}

static void poll_client(void *user, uint32_t wait_ms) {
    client *self = user;
    (void)wait_ms;
    const haul__link *last = self->exchanges.last;
    bool has_more = last != NULL;
    for (size_t spent = 0; has_more && spent < SLICE;) {
        exchange *first = HAUL__CONTAINER(self->exchanges.first, exchange, link);
        has_more = &first->link != last;
        if (advance(self, first, &spent)) {
            haul__list_remove(&self->exchanges, &first->link);
            haul__list_append(&self->exchanges, &first->link);
        } else {
            end(self, first);
            spent += COST_OF_ENDING;
        }
    }
}

static int capacity(void *user) {
    const client *self = user;
    return haul__http_capacity(&self->settings, self->is_multiplexed);
}

static void close_client(void *user) {
    client *self = user;
    haul__buffer_free(self->settings.allocator, &self->own_headers);
    haul__http_settings_free(&self->settings);
    haul__free(self->settings.allocator, self, sizeof *self);
}

static bool set_up(client *self, const haul_allocator *allocator, const haul_http_options *options, haul_error *error) {
    if (!haul__http_settings_copy(&self->settings, allocator, options, error))
        return false;
    if (options->ca_file)
        return haul__fail(error, HAUL_ERROR_UNSUPPORTED,
                          "a browser trusts only its own certificates; leave out ca_file");
    bool ok = true;
    for (size_t i = 0; ok && i < self->settings.header_count; i++)
        ok = add_line(allocator, &self->own_headers, self->settings.headers[i]);
    return (ok && haul__buffer_append(allocator, &self->own_headers, "", 1)) || haul__fail_memory(error);
}

bool haul__http_protocol(const haul_allocator *allocator, const haul_http_options *options, haul_protocol *protocol,
                         haul_error *error) {
    client *self = haul__alloc_zeroed(allocator, 1, sizeof *self);
    if (!self)
        return haul__fail_memory(error);
    if (!set_up(self, allocator, options, error)) {
        close_client(self);
        return false;
    }
    *protocol = (haul_protocol){.scheme = "http",
                                .user = self,
                                .remote = true,
                                .start = start,
                                .capacity = capacity,
                                .poll = poll_client,
                                .close = close_client,
                                .urgent_places = HAUL__HTTP_URGENT_PLACES};
    return true;
}
