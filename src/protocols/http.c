/* http and https: runs exchanges on one libcurl multi handle. Only `poll` touches libcurl's state. */
#include "protocols/builtin.h"

#include "base/error.h"
#include "platform/system.h"
#include "protocols/http_exchange.h"

#include <stdatomic.h>
#include <stdio.h>

enum { PATIENCE_MS = 10 };

typedef struct client {
    haul__mutex mutex; /* for `pending`, and for setting `multi` */
    haul__list pending, held, active;
    int active_count, urgent_count, most_active;
    uint64_t last_started;
    CURLM *multi; /* made on first use, since starting TLS costs milliseconds that a local store should not pay */
    atomic_bool is_multiplexed;
    haul__http_settings settings;
} client;

static void wake(void *user) {
    client *self = user;
    haul__mutex_lock(&self->mutex);
    if (self->multi)
        curl_multi_wakeup(self->multi);
    haul__mutex_unlock(&self->mutex);
}

static void start(void *user, haul_request *request) {
    client *self = user;
    haul__exchange *exchange = haul__alloc_zeroed(self->settings.allocator, 1, sizeof *exchange);
    if (!exchange) {
        haul_error error;
        (void)haul__fail_memory(&error);
        haul_request_finish(request, &error);
        return;
    }
    exchange->settings = &self->settings;
    exchange->request = request;
    haul__mutex_lock(&self->mutex);
    haul__list_append(&self->pending, &exchange->link);
    haul__mutex_unlock(&self->mutex);
    wake(self);
}

static int capacity(void *user) {
    client *self = user;
    return haul__http_capacity(&self->settings, self->is_multiplexed);
}

static CURLM *create_multi(client *self) {
    haul__http_settings *settings = &self->settings;
    settings->authorities.size = 0;
    if ((!settings->ca_file && !haul__authorities_to_check_by(settings->allocator, &settings->authorities)) ||
        curl_global_init(CURL_GLOBAL_DEFAULT))
        return NULL;
    CURLM *multi = curl_multi_init();
    if (!multi) {
        curl_global_cleanup();
        return NULL;
    }
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)self->settings.max_connections);
    return multi;
}

static void end(client *self, haul__exchange *exchange, CURLcode result) {
    haul__exchange_end(exchange, result);
    haul__free(self->settings.allocator, exchange, sizeof *exchange);
}

static void count_urgent(client *self, int change) {
    self->urgent_count += change;
    curl_multi_setopt(self->multi, CURLMOPT_MAX_TOTAL_CONNECTIONS,
                      (long)self->settings.max_connections + self->urgent_count);
}

static void activate(client *self, haul__exchange *exchange) {
    if (!self->multi || curl_multi_add_handle(self->multi, exchange->curl))
        end(self, exchange, CURLE_OUT_OF_MEMORY);
    else {
        haul__list_append(&self->active, &exchange->link);
        self->active_count++;
        count_urgent(self, exchange->request->urgent);
        self->most_active = HAUL__MAX(self->most_active, self->active_count);
    }
}

static void deactivate(client *self, haul__exchange *exchange) {
    haul__list_remove(&self->active, &exchange->link);
    self->active_count--;
    count_urgent(self, -exchange->request->urgent);
    curl_multi_remove_handle(self->multi, exchange->curl);
}

/* A release's file waits a moment for a warm connection before it opens a cold one. On a fast link one then carries
 * them all; on a slow one, all connections are open within a round trip or two, and the first file has had a head
 * start. */
static bool may_start(const client *self, const haul__exchange *exchange) {
    return !exchange->request->immutable || exchange->request->urgent || self->is_multiplexed ||
           self->active_count < HAUL__MAX(self->most_active, 1) ||
           haul__now() - self->last_started >= PATIENCE_MS * HAUL__MILLISECOND ||
           haul_request_cancelled(exchange->request);
}

/* True if there is no reason to wait. */
static bool adopt_pending(client *self) {
    bool is_first = !self->multi;
    CURLM *multi = is_first ? create_multi(self) : self->multi;
    haul__mutex_lock(&self->mutex);
    self->multi = multi;
    haul__link *link = self->pending.first;
    self->pending = (haul__list){0};
    haul__mutex_unlock(&self->mutex);
    for (haul__link *next; link; link = next) {
        next = link->next;
        haul__list_append(&self->held, link);
    }
    bool any = is_first;
    for (haul__link *next = self->held.first; (link = next);) {
        next = link->next;
        haul__exchange *exchange = HAUL__CONTAINER(link, haul__exchange, link);
        if (!may_start(self, exchange))
            continue;
        haul__list_remove(&self->held, link);
        self->last_started = haul__now();
        any = true;
        if (haul__exchange_prepare(exchange))
            activate(self, exchange);
        else
            end(self, exchange, CURLE_FAILED_INIT);
    }
    return any;
}

static void end_finished(client *self) {
    int left;
    for (const CURLMsg *message; (message = curl_multi_info_read(self->multi, &left));) {
        CURLcode result = message->data.result;
        char *private_data = NULL;
        long version = 0;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private_data);
        curl_easy_getinfo(message->easy_handle, CURLINFO_HTTP_VERSION, &version);
        self->is_multiplexed = version >= CURL_HTTP_VERSION_2_0;
        haul__exchange *exchange = (void *)private_data;
        deactivate(self, exchange);
        if (haul__exchange_repeats(exchange, result))
            activate(self, exchange);
        else
            end(self, exchange, result);
    }
}

/* libcurl's own limit counts whole seconds of average speed, which would cut off a slow download that still moves. */
static void end_abandoned(client *self) {
    uint64_t now = haul__now(), longest = self->settings.timeout_ms * HAUL__MILLISECOND;
    for (haul__link *link = self->active.first, *next; link; link = next) {
        next = link->next;
        haul__exchange *exchange = HAUL__CONTAINER(link, haul__exchange, link);
        if (haul_request_cancelled(exchange->request) ||
            (exchange->last_moved && now > exchange->last_moved + longest)) {
            deactivate(self, exchange);
            (void)snprintf(exchange->detail, sizeof exchange->detail, "timed out after %u ms of silence",
                           (unsigned)self->settings.timeout_ms);
            end(self, exchange, CURLE_OPERATION_TIMEDOUT);
        }
    }
}

static void poll_client(void *user, uint32_t wait_ms) {
    client *self = user;
    bool has_news = adopt_pending(self);
    if (!self->multi)
        return;
    int running;
    if (wait_ms && !has_news)
        curl_multi_poll(self->multi, NULL, 0,
                        (int)HAUL__MIN(wait_ms, self->held.first ? PATIENCE_MS / 4 : self->settings.timeout_ms / 8 + 1),
                        NULL);
    curl_multi_perform(self->multi, &running);
    end_finished(self);
    end_abandoned(self);
}

static void close_client(void *user) {
    client *self = user;
    const haul_allocator *allocator = self->settings.allocator;
    if (self->multi) {
        curl_multi_cleanup(self->multi);
        curl_global_cleanup();
    }
    haul__mutex_destroy(&self->mutex);
    haul__buffer_free(allocator, &self->settings.authorities);
    haul__http_settings_free(&self->settings);
    haul__free(allocator, self, sizeof *self);
}

bool haul__http_protocol(const haul_allocator *allocator, const haul_http_options *options, haul_protocol *protocol,
                         haul_error *error) {
    client *self = haul__alloc_zeroed(allocator, 1, sizeof *self);
    if (!self)
        return haul__fail_memory(error);
    haul__mutex_init(&self->mutex);
    if (!haul__http_settings_copy(&self->settings, allocator, options, error)) {
        close_client(self);
        return false;
    }
    *protocol = (haul_protocol){.scheme = "http",
                                .user = self,
                                .remote = true,
                                .start = start,
                                .capacity = capacity,
                                .poll = poll_client,
                                .wake = wake,
                                .close = close_client,
                                .urgent_places = HAUL__HTTP_URGENT_PLACES};
    return true;
}
