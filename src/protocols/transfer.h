/* The store's side of the Protocol interface: queueing, retries and checks, written once for every Protocol.
 * Functions need the lock unless they say otherwise. */
#ifndef HAUL_PROTOCOLS_TRANSFER_H
#define HAUL_PROTOCOLS_TRANSFER_H

#include "base/list.h"
#include "jobs/drivers.h"

#include <haul/protocol.h>

#include <stdatomic.h>

/* One registered Protocol. */
typedef struct haul__port {
    haul_protocol protocol;
    char scheme[32];
    int admitted;
    haul__queue waiting;
} haul__port;

typedef struct haul__ports {
    haul__scheduler *scheduler;
    haul__port *ports;
    size_t count;
    haul__list transfers;
    bool closing, drained;

    int retries;
    uint32_t retry_delay_ms;
    uint64_t max_size;
    /* Runs without the lock. */
    bool (*may_reach)(const struct haul__ports *ports, const char *locator, bool to_write);
} haul__ports;

typedef struct haul__transfer haul__transfer;

/* Takes a body as it arrives, without the lock. False stops the transfer, with its `error` set. */
typedef struct haul__sink {
    bool (*begin)(haul__transfer *transfer); /* once for each try that gets as far as a body */
    void *(*room)(haul__transfer *transfer, size_t *size);
    bool (*take)(haul__transfer *transfer, const uint8_t *data, size_t size);
    bool (*finish)(haul__transfer *transfer); /* after the last byte of a whole body */
} haul__sink;

struct haul__transfer {
    haul_request request;
    haul__job job;
    haul__link link;
    haul__ports *ports;
    haul__port *port;

    /* The maker's. `on_end` is called exactly once, with the lock, and then the transfer is freed. */
    void *owner;
    void (*on_end)(haul__transfer *transfer);
    void (*on_progress)(haul__transfer *transfer); /* optional, with the lock */
    const haul__sink *sink;                        /* without one, the body is gathered in `body` */

    haul_description description;
    uint64_t received;
    haul_bytes body;
    haul__buffer names; /* of a listing, or the variants of what is missing; each with its NUL */
    haul_error error;

    int tries;
    atomic_bool cancelled;
    bool is_admitted, is_active, is_described, has_timed_out;
    char locator[];
};

/* Without the lock; `scheme` may be in any case. */
haul__port *haul__port_find(const haul__ports *ports, const char *scheme, size_t length);
void haul__ports_attach_pump(haul__ports *ports);
/* Cancels every transfer, waits for them, and fails later ones at once. */
void haul__ports_drain(haul__ports *ports);

haul__transfer *haul__transfer_create(haul__ports *ports, haul__port *port, haul_operation operation,
                                      const char *locator, int priority);
/* On this thread, dropping the lock. `on_end` may have run by the time it returns. */
void haul__transfer_start(haul__transfer *transfer);
/* As a control job. */
void haul__transfer_queue(haul__transfer *transfer);
/* `on_end` runs now, or when the Protocol lets go. */
void haul__transfer_cancel(haul__transfer *transfer);

/* For a sink, which took the lock inside one of its calls. */
void haul__transfer_unlock(haul__transfer *transfer);

/* The Protocol's `open`, without the lock. */
bool haul__port_open(haul__ports *ports, haul__port *port, haul_request request, haul_file *file, haul_error *error);

/* What a blocking call gets back. The caller frees `names`. */
typedef struct haul__outcome {
    bool done;
    haul_description description;
    haul__buffer names;
    haul_error error;
} haul__outcome;

/* Starts the transfer and waits for it. `transfer` is NULL if memory ran out. */
bool haul__transfer_block(haul__transfer *transfer, haul__outcome *outcome);

#endif
