/* A loopback relay that stands for one slow link, which all connections share. It has no packet loss and no slow start.
 */
#ifndef HAUL_BENCH_RELAY_H
#define HAUL_BENCH_RELAY_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct link_shape {
    double megabits;      /* a second, in each direction */
    double round_trip_ms; /* a new connection costs one more */
    uint64_t cut_after;   /* if set, each connection ends once the server has sent this many bytes */
} link_shape;

#define SLOW_SHAPE ((link_shape){.megabits = 100, .round_trip_ms = 20})

typedef struct link_traffic {
    _Atomic uint64_t bytes_down, bytes_up, connections;
    _Atomic uint64_t requests; /* seen only in plain HTTP/1.1 */
} link_traffic;

typedef struct relay {
    int port;
    link_traffic *traffic; /* shared between processes */
    pid_t child;
} relay;

/** Starts a process that passes connections to its own port on to `server_port`, both on 127.0.0.1. */
relay relay_start(int server_port, link_shape shape);
void relay_stop(relay *self);

#endif
