/* The store's side of the Protocol interface: queueing, retries and checks, written once for every Protocol.
 * Functions need the lock unless they say otherwise. */
#ifndef HAUL_PROTOCOLS_TRANSFER_H
#define HAUL_PROTOCOLS_TRANSFER_H

#include "base/list.h"
#include "cache/response.h"
#include "jobs/drivers.h"

#include <haul/protocol.h>

#include <stdatomic.h>

/* One registered Protocol. */
typedef struct haul__port {
    haul_protocol protocol;
    char scheme[32];
    int admitted, urgent; /* transfers with a place, and how many of those places are urgent ones */
    haul__list placed;    /* those in the usual places */
    haul__queue waiting;
} haul__port;

/* An origin that did not answer lately. */
typedef struct haul__outage {
    haul__origin origin;
    uint64_t until;
} haul__outage;

#define HAUL__OUTAGES 8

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
    void (*warn)(struct haul__ports *ports, const char *message);

    haul__cache *cache;     /* or NULL; set once. It is for remote Protocols only */
    atomic_bool is_offline; /* the cache has served because a server could not be reached; needs no lock */
    atomic_int open_copies; /* that downloads are writing to */
    bool has_warned_of_cache;
    haul__outage outages[HAUL__OUTAGES];
} haul__ports;

typedef struct haul__transfer haul__transfer;

/* Takes a body as it arrives, without the lock. False stops the transfer, with its `error` set. */
typedef struct haul__sink {
    bool (*begin)(haul__transfer *transfer); /* again, from the start, only if a cut body cannot be resumed */
    void *(*room)(haul__transfer *transfer, size_t *size);
    bool (*take)(haul__transfer *transfer, const uint8_t *data, size_t size);
    bool (*finish)(haul__transfer *transfer); /* after the last byte that was described */
} haul__sink;

struct haul__transfer {
    haul_request request; /* the maker's, which never changes; its versions come from the arrays below */
    haul__job job;
    haul__link link, place;
    haul__ports *ports;
    haul__port *port;

    /* The maker's. `on_end` is called exactly once, with the lock, and then the transfer is freed. */
    void *owner;
    uint64_t max_size; /* of a body that is gathered; the store's by default */
    void (*on_end)(haul__transfer *transfer);
    void (*on_progress)(haul__transfer *transfer); /* optional, with the lock */
    const haul__sink *sink;                        /* without one, the body is gathered in `body` */

    /* A range of any other version is never delivered: the whole External comes in its place. It must not be weak. */
    char expected_version[HAUL_VERSION_MAX];
    /* If the External is still of this one, the transfer ends well, with `description.not_modified` and no body.
     * Not with `uses_cache`. */
    char known_version[HAUL_VERSION_MAX];
    haul__hash cache_key;
    bool uses_cache;           /* see haul__source_use_cache */
    bool revalidates;          /* a cached copy is checked with the server even while it is fresh */
    bool changes_between_runs; /* `immutable` holds only while the store is open, so a cached copy is checked */
    bool has_fallback; /* the maker has a copy: one silence is enough, and an origin in an outage is not asked */

    /* What comes is the range that was asked for, up to the External's end, or else all of the External. Here `length`
     * is always the number of bytes from `offset` on, or HAUL_SIZE_UNKNOWN. */
    haul_description description;
    uint64_t received;
    haul_bytes body;
    haul__buffer names; /* of a listing, or the variants of what is missing; each with its NUL */
    haul_error error;
    bool is_described;
    bool is_unreachable; /* it failed for a reason that may pass, so a cached copy may serve; never for a certificate */

    /* The rest belongs to this folder. */
    haul_request sent; /* what the Protocol was asked for in this try */
    uint64_t to_skip, gained;
    bool is_answered, is_resuming, is_satisfied, is_mismatched;
    int tries, restarts;
    struct haul__cached *cached;
    atomic_bool cancelled;
    bool is_admitted, is_urgent, is_active, has_timed_out, wants_whole;
    char locator[];
};

/* Without the lock; `scheme` may be in any case. */
haul__port *haul__port_find(const haul__ports *ports, const char *scheme, size_t length);
void haul__ports_attach_pump(haul__ports *ports);
/* Cancels every transfer, waits for them, and fails later ones at once. */
void haul__ports_drain(haul__ports *ports);
/* Says that the cache failed, if this store has not said so yet. */
void haul__ports_warn_of_cache(haul__ports *ports, const haul_error *error);

haul__transfer *haul__transfer_create(haul__ports *ports, haul__port *port, haul_operation operation,
                                      const char *locator, int priority);
/* On this thread, dropping the lock. `on_end` may have run by the time it returns. */
void haul__transfer_start(haul__transfer *transfer);
/* As a control job. */
void haul__transfer_queue(haul__transfer *transfer);
/* In place of haul__job_raise: this may win it an urgent place. */
void haul__transfer_raise(haul__transfer *transfer, int priority);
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
