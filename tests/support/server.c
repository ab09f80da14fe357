#include "support/check.h"
#include "support/server_internal.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

typedef struct script {
    struct script *next;
    const char *pattern;
    reply *replies;
    size_t count, used;
} script;

typedef struct logged {
    struct logged *next;
    request entry;
    char text[];
} logged;

typedef struct connection {
    struct connection *next;
    server *web;
    pthread_t thread;
    int peer; /* -1 once closed */
} connection;

struct server {
    scratch *owner;
    const char *folder, *url;
    int listener;
    pthread_t acceptor;

    pthread_mutex_t lock; /* guards the rest */
    script *scripts;
    reply unknown;
    bool released, is_down;
    logged *log, **log_end;
    connection *connections;
    server_counts counts;
};

uint64_t clock_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* Off the test's thread a cmocka assertion cannot be used. */
static void *allocate(size_t size) {
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

static void *serve_connection(void *argument) {
    connection *self = argument;
    server *web = self->web;
    for (size_t carried = 0; server_answer(web, web->folder, self->peer, &carried);) {
    }
    pthread_mutex_lock(&web->lock);
    close(self->peer);
    self->peer = -1;
    web->counts.closed++;
    pthread_mutex_unlock(&web->lock);
    return NULL;
}

static void *accept_connections(void *argument) {
    server *web = argument;
    for (int peer; (peer = accept4(web->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        connection *added = allocate(sizeof *added);
        pthread_mutex_lock(&web->lock);
        *added = (connection){.next = web->connections, .web = web, .peer = peer};
        web->connections = added;
        size_t open = ++web->counts.opened - web->counts.closed;
        if (open > web->counts.most_open)
            web->counts.most_open = open;
        pthread_mutex_unlock(&web->lock);
        if (pthread_create(&added->thread, NULL, serve_connection, added) != 0)
            abort();
    }
    return NULL;
}

static void stop(void *argument) {
    server *web = argument;
    shutdown(web->listener, SHUT_RDWR);
    pthread_join(web->acceptor, NULL);
    close(web->listener);
    while (web->connections) {
        connection *ended = web->connections;
        web->connections = ended->next;
        pthread_mutex_lock(&web->lock);
        if (ended->peer >= 0)
            shutdown(ended->peer, SHUT_RDWR);
        pthread_mutex_unlock(&web->lock);
        pthread_join(ended->thread, NULL);
        free(ended);
    }
    while (web->log) {
        logged *entry = web->log;
        web->log = entry->next;
        free(entry);
    }
    pthread_mutex_destroy(&web->lock);
}

server *server_start(scratch *s, const char *folder) {
    server *web = scratch_alloc(s, sizeof *web);
    *web = (server){.owner = s, .folder = scratch_mkdir(s, folder), .unknown.status = 404, .log_end = &web->log};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    web->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(web->listener >= 0);
    require(bind(web->listener, (struct sockaddr *)&address, size) == 0 && listen(web->listener, 128) == 0);
    require(getsockname(web->listener, (struct sockaddr *)&address, &size) == 0);
    web->url = scratch_format(s, "http://127.0.0.1:%d", ntohs(address.sin_port));
    require(pthread_mutex_init(&web->lock, NULL) == 0);
    require(pthread_create(&web->acceptor, NULL, accept_connections, web) == 0);
    scratch_defer(s, stop, web);
    return web;
}

const char *server_url(const server *web) {
    return web->url;
}

void server_add_script(server *web, const char *pattern, const reply *replies, size_t count) {
    script *added = scratch_alloc(web->owner, sizeof *added);
    added->pattern = scratch_format(web->owner, "%s", pattern);
    added->replies = memcpy(scratch_alloc(web->owner, count * sizeof *replies), replies, count * sizeof *replies);
    added->count = count;
    pthread_mutex_lock(&web->lock);
    added->next = web->scripts;
    web->scripts = added;
    pthread_mutex_unlock(&web->lock);
}

void server_clear_scripts(server *web) {
    pthread_mutex_lock(&web->lock);
    web->scripts = NULL;
    pthread_mutex_unlock(&web->lock);
}

void server_set_unknown(server *web, reply answer) {
    pthread_mutex_lock(&web->lock);
    web->unknown = answer;
    pthread_mutex_unlock(&web->lock);
}

static bool matches(const char *pattern, const char *path) {
    return fnmatch(pattern, path, 0) == 0;
}

static logged *copy_request(const request *incoming) {
    logged *copy = allocate(sizeof *copy + strlen(incoming->method) + strlen(incoming->target) +
                            strlen(incoming->path) + strlen(incoming->headers) + 4);
    copy->entry = *incoming;
    const char **fields[] = {&copy->entry.method, &copy->entry.target, &copy->entry.path, &copy->entry.headers};
    char *next = copy->text;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        size_t size = strlen(*fields[i]) + 1;
        *fields[i] = memcpy(next, *fields[i], size);
        next += size;
    }
    return copy;
}

reply server_admit(server *web, const request *incoming, reply *if_unknown) {
    logged *copy = copy_request(incoming);
    reply answer = {0};
    pthread_mutex_lock(&web->lock);
    *web->log_end = copy;
    web->log_end = &copy->next;
    web->counts.requests++;
    script *found = web->scripts;
    while (found && (found->used == found->count || !matches(found->pattern, incoming->path)))
        found = found->next;
    if (found) {
        answer = found->replies[found->used];
        found->used += !answer.forever;
    }
    *if_unknown = web->unknown;
    pthread_mutex_unlock(&web->lock);
    return answer;
}

bool server_pause(int peer, int ms) {
    return poll(&(struct pollfd){.fd = peer, .events = POLLRDHUP}, 1, ms) == 0;
}

bool server_hold(server *web, int peer) {
    bool present = true;
    pthread_mutex_lock(&web->lock);
    web->counts.holding++;
    while (present && !web->released) {
        pthread_mutex_unlock(&web->lock);
        present = server_pause(peer, 2);
        pthread_mutex_lock(&web->lock);
    }
    web->counts.holding--;
    pthread_mutex_unlock(&web->lock);
    return present;
}

void server_release(server *web) {
    pthread_mutex_lock(&web->lock);
    web->released = true;
    pthread_mutex_unlock(&web->lock);
}

void server_set_down(server *web, bool is_down) {
    pthread_mutex_lock(&web->lock);
    web->is_down = is_down;
    pthread_mutex_unlock(&web->lock);
}

bool server_refuses(server *web) {
    pthread_mutex_lock(&web->lock);
    bool is_down = web->is_down;
    web->counts.refused += is_down;
    pthread_mutex_unlock(&web->lock);
    return is_down;
}

void server_count_body(server *web, size_t size) {
    pthread_mutex_lock(&web->lock);
    web->counts.body_bytes += size;
    pthread_mutex_unlock(&web->lock);
}

server_counts server_count(server *web) {
    pthread_mutex_lock(&web->lock);
    server_counts counts = web->counts;
    pthread_mutex_unlock(&web->lock);
    return counts;
}

static size_t search_log(server *web, const char *pattern, size_t index, request *found) {
    size_t count = 0;
    pthread_mutex_lock(&web->lock);
    for (const logged *line = web->log; line; line = line->next)
        if (matches(pattern, line->entry.path) && count++ == index)
            *found = line->entry;
    pthread_mutex_unlock(&web->lock);
    return count;
}

size_t server_requests(server *web, const char *pattern) {
    return search_log(web, pattern, 0, &(request){0});
}

request server_request(server *web, const char *pattern, size_t index) {
    request found = {0};
    require(search_log(web, pattern, index, &found) > index);
    return found;
}
