#include "relay.h"

#include "bench.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_CONNECTIONS = 128,
    TURN = 8 * 1024,           /* what a connection sends before the others get theirs */
    WINDOW = 4 * 1024 * 1024,  /* the most that one has under way */
    SERVER_BUFFER = 64 * 1024, /* small, so that a server feels the link, as it would a real one */
    QUEUE_MS = 4               /* taken on ahead, so that the link stays busy while this process waits for a core */
};

typedef enum direction { UP, DOWN, DIRECTIONS } direction;

/* One with no bytes is the end of the stream. */
typedef struct packet {
    struct packet *next;
    double arrival;
    size_t size, delivered;
    char data[TURN];
} packet;

typedef struct stream {
    packet *first, *last;
    size_t under_way;
    uint64_t taken;
    bool has_ended, is_refused;
} stream;

/* Each stream comes from the socket of its own number, and goes to the other. */
typedef struct connection {
    int sockets[DIRECTIONS];
    stream streams[DIRECTIONS];
    double established;
} connection;

typedef struct shaped_link {
    link_shape shape;
    link_traffic *traffic;
    int listener, server_port;
    double busy_until[DIRECTIONS];
    connection connections[MOST_CONNECTIONS];
    size_t count;
} shaped_link;

static struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static void accept_one(shaped_link *self) {
    struct sockaddr_in address = loopback(self->server_port);
    int client = accept(self->listener, NULL, NULL), server = socket(AF_INET, SOCK_STREAM, 0);
    require(client >= 0 && server >= 0 && self->count < MOST_CONNECTIONS, "relay", "has too many connections");
    setsockopt(server, SOL_SOCKET, SO_RCVBUF, &(int){SERVER_BUFFER}, sizeof(int));
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    require(connect(server, (struct sockaddr *)&address, sizeof address) == 0, "relay", "cannot reach the server");
    self->connections[self->count++] =
        (connection){.sockets = {client, server}, .established = now_ms() + self->shape.round_trip_ms};
    self->traffic->connections++;
}

static void take_turn(shaped_link *self, connection *from, direction way) {
    packet *next = allocate(1, sizeof *next);
    stream *flow = &from->streams[way];
    uint64_t room = way == DOWN && self->shape.cut_after ? self->shape.cut_after - flow->taken : TURN;
    ssize_t size = room ? recv(from->sockets[way], next->data, room < TURN ? room : TURN, MSG_DONTWAIT) : 0;
    if (size < 0 && errno == EAGAIN) {
        free(next);
        return;
    }
    next->size = size > 0 ? (size_t)size : 0;
    double now = now_ms(), *busy_until = &self->busy_until[way];
    *busy_until = (*busy_until > now ? *busy_until : now) + (double)next->size * 8 / (self->shape.megabits * 1000);
    next->arrival = *busy_until + self->shape.round_trip_ms / 2;
    *(way == UP ? &self->traffic->bytes_up : &self->traffic->bytes_down) += next->size;
    *(flow->first ? &flow->last->next : &flow->first) = next;
    flow->last = next;
    flow->under_way += next->size;
    flow->taken += next->size;
    self->traffic->requests += way == UP && memmem(next->data, next->size, " HTTP/1.1\r\n", strlen(" HTTP/1.1\r\n"));
    flow->has_ended = !next->size;
}

/* Bytes for a receiver that has gone are dropped. */
static void deliver(stream *flow, int socket, double now) {
    for (packet *next; (next = flow->first) && next->arrival <= now;) {
        ssize_t sent = next->size ? send(socket, next->data + next->delivered, next->size - next->delivered,
                                         MSG_DONTWAIT | MSG_NOSIGNAL)
                                  : shutdown(socket, SHUT_WR);
        if (sent < 0 && errno == EAGAIN)
            return;
        flow->is_refused |= sent < 0;
        next->delivered = sent < 0 ? next->size : next->delivered + (size_t)sent;
        if (next->delivered < next->size)
            return;
        flow->under_way -= next->size;
        flow->first = next->next;
        free(next);
    }
}

static bool is_over(const connection *one) {
    const stream *up = &one->streams[UP], *down = &one->streams[DOWN];
    return down->is_refused || (up->has_ended && down->has_ended && !up->first && !down->first);
}

static void close_connection(connection *one) {
    for (direction way = UP; way < DIRECTIONS; way++) {
        close(one->sockets[way]);
        for (packet *next; (next = one->streams[way].first); free(next))
            one->streams[way].first = next->next;
    }
}

static void wake_by(double *deadline, double time) {
    *deadline = time < *deadline ? time : *deadline;
}

/* What to wait for on the socket that stream `way` comes from. */
static struct pollfd interest(const shaped_link *self, const connection *one, direction way, double now,
                              double *deadline) {
    const stream *outgoing = &one->streams[way], *incoming = &one->streams[!way];
    double open_at = self->busy_until[way] - QUEUE_MS;
    open_at = open_at > one->established ? open_at : one->established;
    bool has_more = !outgoing->has_ended && outgoing->under_way < WINDOW;
    bool reads = has_more && open_at <= now, writes = incoming->first && incoming->first->arrival <= now;
    if (has_more && !reads)
        wake_by(deadline, open_at);
    if (incoming->first && !writes)
        wake_by(deadline, incoming->first->arrival);
    return (struct pollfd){.fd = reads || writes ? one->sockets[way] : -1,
                           .events = (short)((reads ? POLLIN : 0) | (writes ? POLLOUT : 0))};
}

static void step(shaped_link *self) {
    struct pollfd waits[MOST_CONNECTIONS * DIRECTIONS + 1];
    double now = now_ms(), deadline = now + 500;
    size_t count = self->count * DIRECTIONS;
    for (size_t i = 0; i < count; i++)
        waits[i] = interest(self, &self->connections[i / DIRECTIONS], i % DIRECTIONS, now, &deadline);
    waits[count] = (struct pollfd){.fd = self->listener, .events = POLLIN};
    ppoll(waits, count + 1, &(struct timespec){.tv_nsec = (long)((deadline - now) * 1e6)}, NULL);
    now = now_ms();
    for (size_t i = 0; i < count; i++) {
        connection *one = &self->connections[i / DIRECTIONS];
        direction way = i % DIRECTIONS;
        if ((waits[i].events & POLLIN) && waits[i].revents)
            take_turn(self, one, way);
        deliver(&one->streams[way], one->sockets[!way], now);
    }
    for (size_t i = self->count; i--;) {
        if (!is_over(&self->connections[i]))
            continue;
        close_connection(&self->connections[i]);
        self->connections[i] = self->connections[--self->count];
    }
    if (waits[count].revents)
        accept_one(self);
}

relay relay_start(int server_port, link_shape shape) {
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                listen(listener, MOST_CONNECTIONS) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &size) == 0,
            "relay", "cannot listen");
    relay started = {.port = ntohs(address.sin_port), .traffic = allocate_shared(sizeof(link_traffic))};
    fflush(stdout);
    started.child = fork();
    require(started.child >= 0, "fork", "failed");
    if (started.child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        shaped_link self = {shape, started.traffic, listener, server_port, .count = 0};
        for (;;)
            step(&self);
    }
    close(listener);
    return started;
}

void relay_stop(relay *self) {
    kill(self->child, SIGKILL);
    waitpid(self->child, NULL, 0);
    munmap(self->traffic, sizeof *self->traffic);
}
