#include "protocols/transfer.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/names.h"

#include <inttypes.h>
#include <limits.h>

enum {
    LONGEST_BACK_OFF_MS = 10000,
    LONGEST_RETRY_AFTER_MS = 120000,
    SHARED_POLL_MS = 2,
    SMALLEST_BODY = 64 * 1024,
    LARGEST_CLAIM = 16 * 1024 * 1024 /* a server's word for a size is worth this much memory up front */
};

static haul__transfer *transfer_of(const haul_request *request) {
    return HAUL__CONTAINER(request, haul__transfer, request);
}

static const haul_allocator *allocator_of(const haul__transfer *transfer) {
    return &transfer->ports->scheduler->allocator;
}

haul__port *haul__port_find(const haul__ports *ports, const char *scheme, size_t length) {
    for (size_t i = ports->count; i--;)
        if (strlen(ports->ports[i].scheme) == length && haul__starts_like(scheme, ports->ports[i].scheme))
            return &ports->ports[i];
    return NULL;
}

/* http and https are one Protocol under two schemes. */
static bool shares_poll(const haul__port *a, const haul__port *b) {
    return a->protocol.poll == b->protocol.poll && a->protocol.user == b->protocol.user;
}

static void poll_ports(void *user, uint32_t wait_ms) {
    haul__ports *ports = user;
    enum { MOST = 16 };
    haul__port *busy[MOST];
    size_t count = 0;
    haul__lock(ports->scheduler);
    for (size_t i = 0; i < ports->count && count < MOST; i++) {
        haul__port *port = &ports->ports[i];
        if (port->protocol.poll && port->admitted && !(count && shares_poll(port, busy[count - 1])))
            busy[count++] = port;
    }
    haul__unlock_quietly(ports->scheduler);
    for (size_t i = 0; i < count; i++) {
        const haul_protocol *protocol = &busy[i]->protocol;
        protocol->poll(protocol->user, count == 1 && protocol->wake ? wait_ms : HAUL__MIN(wait_ms, SHARED_POLL_MS));
    }
}

static void wake_port(const haul__port *port) {
    if (port->protocol.wake)
        port->protocol.wake(port->protocol.user);
}

static void wake_ports(void *user) {
    const haul__ports *ports = user;
    for (size_t i = 0; i < ports->count; i++)
        if (ports->ports[i].admitted)
            wake_port(&ports->ports[i]);
}

void haul__ports_attach_pump(haul__ports *ports) {
    ports->scheduler->pump = (haul__pump){.poll = poll_ports, .wake = wake_ports, .user = ports};
}

void haul__ports_drain(haul__ports *ports) {
    ports->closing = true;
    for (haul__link *link = ports->transfers.first; link;) {
        haul__transfer *transfer = HAUL__CONTAINER(link, haul__transfer, link);
        bool ends_now = !transfer->is_active;
        haul__transfer_cancel(transfer);
        link = ends_now ? ports->transfers.first : link->next;
    }
    ports->drained = !ports->transfers.first;
    haul__block(ports->scheduler, NULL, &ports->drained);
}

static bool has_room(const haul__port *port) {
    return !port->protocol.capacity || port->admitted < HAUL__MAX(port->protocol.capacity(port->protocol.user), 1);
}

static void give_up_place(haul__transfer *transfer) {
    haul__port *port = transfer->port;
    port->admitted -= transfer->is_admitted;
    transfer->is_admitted = false;
    for (haul__job *next; (next = haul__job_first(&port->waiting)) && has_room(port); port->admitted++) {
        HAUL__CONTAINER(next, haul__transfer, job)->is_admitted = true;
        haul__job_queue(transfer->ports->scheduler, next);
    }
}

static void end(haul__transfer *transfer) {
    haul__ports *ports = transfer->ports;
    if (transfer->cancelled)
        haul__error_set(&transfer->error, HAUL_ERROR_CANCELLED, "%s was cancelled", haul__show(transfer->locator).text);
    haul__job_remove(ports->scheduler, &transfer->job);
    give_up_place(transfer);
    haul__list_remove(&ports->transfers, &transfer->link);
    transfer->body.size = transfer->body.data ? (size_t)transfer->received : 0;
    transfer->on_end(transfer);
    haul_bytes_release(&transfer->body);
    haul__buffer_free(allocator_of(transfer), &transfer->names);
    haul__free(allocator_of(transfer), transfer, sizeof *transfer + strlen(transfer->locator) + 1);
    if (ports->closing && !ports->transfers.first)
        ports->drained = ports->scheduler->changed = true;
}

void haul__transfer_start(haul__transfer *transfer) {
    haul__scheduler *scheduler = transfer->ports->scheduler;
    haul__port *port = transfer->port;
    if (transfer->ports->closing) {
        haul__transfer_cancel(transfer);
        return;
    }
    if (!transfer->is_admitted && !has_room(port)) {
        haul__job_park(scheduler, &transfer->job, &port->waiting);
        return;
    }
    port->admitted += !transfer->is_admitted;
    transfer->is_admitted = transfer->is_active = true;
    transfer->is_described = false;
    transfer->received = 0;
    transfer->names.size = 0;
    transfer->error.code = HAUL_OK;
    if (port->protocol.poll) {
        scheduler->pump.requests++;
        scheduler->pump_has_news = true;
        scheduler->changed |= !scheduler->has_threads;
    }
    haul__unlock(scheduler);
    port->protocol.start(port->protocol.user, &transfer->request);
    haul__lock(scheduler);
}

static void run(haul__job *job) {
    haul__transfer_start(HAUL__CONTAINER(job, haul__transfer, job));
}

haul__transfer *haul__transfer_create(haul__ports *ports, haul__port *port, haul_operation operation,
                                      const char *locator, int priority) {
    size_t size = strlen(locator) + 1;
    haul__transfer *transfer = haul__alloc_zeroed(&ports->scheduler->allocator, 1, sizeof *transfer + size);
    if (!transfer)
        return NULL;
    memcpy(transfer->locator, locator, size);
    transfer->request = (haul_request){.operation = operation, .locator = transfer->locator};
    transfer->job = haul__job_make(ports->scheduler, run, HAUL__LANE_CONTROL, priority);
    transfer->ports = ports;
    transfer->port = port;
    transfer->description.size = HAUL_SIZE_UNKNOWN;
    haul__list_append(&ports->transfers, &transfer->link);
    return transfer;
}

void haul__transfer_queue(haul__transfer *transfer) {
    haul__job_queue(transfer->ports->scheduler, &transfer->job);
}

void haul__transfer_cancel(haul__transfer *transfer) {
    bool was_cancelled = atomic_exchange(&transfer->cancelled, true);
    if (!transfer->is_active)
        end(transfer);
    else if (!was_cancelled)
        wake_port(transfer->port);
}

void haul__transfer_unlock(haul__transfer *transfer) {
    haul__scheduler *scheduler = transfer->ports->scheduler;
    scheduler->pump.arrivals++;
    /* Only a remote Protocol is sure to be inside its poll here, and to leave it soon. */
    if (scheduler->pumping && transfer->port->protocol.poll && transfer->port->protocol.remote)
        haul__unlock_quietly(scheduler);
    else
        haul__unlock(scheduler);
}

bool haul__port_open(haul__ports *ports, haul__port *port, haul_request request, haul_file *file, haul_error *error) {
    haul__transfer transfer = {.request = request, .ports = ports, .port = port};
    *file = (haul_file){0};
    if (port->protocol.open(port->protocol.user, &transfer.request, file, &transfer.error))
        return true;
    return haul__fail(error, transfer.error.code ? transfer.error.code : HAUL_ERROR_IO, "%s", transfer.error.message);
}

static void keep_outcome(haul__transfer *transfer) {
    haul__outcome *outcome = transfer->owner;
    *outcome = (haul__outcome){true, transfer->description, transfer->names, transfer->error};
    transfer->names = (haul__buffer){0};
    transfer->ports->scheduler->changed = true;
}

bool haul__transfer_block(haul__transfer *transfer, haul__outcome *outcome) {
    *outcome = (haul__outcome){0};
    if (!transfer)
        return haul__fail_memory(&outcome->error);
    haul__scheduler *scheduler = transfer->ports->scheduler;
    transfer->owner = outcome;
    transfer->on_end = keep_outcome;
    haul__transfer_start(transfer);
    haul__block(scheduler, NULL, &outcome->done);
    return !outcome->error.code;
}

/* What follows is called by Protocols, without the lock. */

static bool is_wanted(const haul__transfer *transfer) {
    return !transfer->error.code && !haul_request_cancelled(&transfer->request);
}

static bool within_limit(haul__transfer *transfer, uint64_t size) {
    return size <= transfer->ports->max_size ||
           haul__fail(&transfer->error, HAUL_ERROR_LIMIT,
                      "%s is past the limit of %" PRIu64 " bytes; raise haul_options.max_size",
                      haul__show(transfer->locator).text, transfer->ports->max_size);
}

static bool grow_body(haul__transfer *transfer, uint64_t needed) {
    if (transfer->body.data && needed <= transfer->body.size)
        return true;
    if (!within_limit(transfer, needed))
        return false;
    uint64_t claimed = transfer->description.size, size = HAUL__MAX(2 * (uint64_t)transfer->body.size, SMALLEST_BODY);
    if (claimed != HAUL_SIZE_UNKNOWN && needed <= claimed)
        size = transfer->port->protocol.remote ? HAUL__MIN(claimed, HAUL__MAX(2 * size, LARGEST_CLAIM)) : claimed;
    size = HAUL__MAX(HAUL__MIN(size, transfer->ports->max_size), needed);
    haul_bytes grown;
    uint8_t *data = haul__bytes_create(allocator_of(transfer), (size_t)size, &grown);
    if (!data)
        return haul__fail_memory(&transfer->error);
    if (transfer->body.data)
        memcpy(data, transfer->body.data, (size_t)transfer->received);
    haul_bytes_release(&transfer->body);
    transfer->body = grown;
    return true;
}

bool haul_request_describe(haul_request *request, const haul_description *description) {
    haul__transfer *transfer = transfer_of(request);
    transfer->description = *description;
    transfer->description.version[HAUL_VERSION_MAX - 1] = 0;
    transfer->is_described = true;
    haul_bytes_release(&transfer->body);
    if (!is_wanted(transfer) || request->operation != HAUL_OPERATION_READ)
        return is_wanted(transfer);
    if (description->offset && description->offset != request->offset)
        return haul__fail(&transfer->error, HAUL_ERROR_NETWORK,
                          "%s answered with a range that was not asked for; check the server",
                          haul__show(transfer->locator).text);
    if (transfer->sink)
        return transfer->sink->begin(transfer);
    return description->size == HAUL_SIZE_UNKNOWN || within_limit(transfer, description->size);
}

static bool expects_bytes(haul__transfer *transfer) {
    if (transfer->is_described)
        return is_wanted(transfer);
    return haul_request_describe(&transfer->request, &(haul_description){.size = HAUL_SIZE_UNKNOWN});
}

void *haul_request_room(haul_request *request, size_t *size) {
    haul__transfer *transfer = transfer_of(request);
    if (!expects_bytes(transfer))
        return NULL;
    if (transfer->sink)
        return transfer->sink->room(transfer, size);
    if (!grow_body(transfer, transfer->received + 1))
        return NULL;
    *size = transfer->body.size - (size_t)transfer->received;
    return (void *)(transfer->body.data + transfer->received);
}

static bool gather(haul__transfer *transfer, const uint8_t *data, size_t size) {
    if (!grow_body(transfer, transfer->received + size))
        return false;
    uint8_t *next = (uint8_t *)transfer->body.data + transfer->received;
    if (next != data)
        memcpy(next, data, size);
    transfer->received += size;
    if (transfer->on_progress && transfer->received != transfer->description.size) {
        haul__lock(transfer->ports->scheduler);
        transfer->on_progress(transfer);
        haul__transfer_unlock(transfer);
    }
    return true;
}

bool haul_request_send(haul_request *request, const void *data, size_t size) {
    haul__transfer *transfer = transfer_of(request);
    if (!expects_bytes(transfer) || !size)
        return is_wanted(transfer);
    if (!transfer->sink)
        return gather(transfer, data, size);
    transfer->received += size;
    return transfer->sink->take(transfer, data, size);
}

bool haul_request_lend(haul_request *request, const haul_bytes *bytes) {
    haul__transfer *transfer = transfer_of(request);
    if (!haul_request_describe(request, &(haul_description){.size = bytes->size}))
        return false;
    if (transfer->sink || !bytes->owner || !haul__is_aligned(bytes->data))
        return haul_request_send(request, bytes->data, bytes->size);
    transfer->body = haul_bytes_retain(bytes);
    transfer->received = bytes->size;
    return true;
}

bool haul_request_list(haul_request *request, const char *name) {
    haul__transfer *transfer = transfer_of(request);
    return is_wanted(transfer) &&
           (haul__buffer_append(allocator_of(transfer), &transfer->names, name, strlen(name) + 1) ||
            haul__fail_memory(&transfer->error));
}

bool haul_request_variant(haul_request *request, const char *locator) {
    return haul_request_list(request, locator);
}

bool haul_request_cancelled(const haul_request *request) {
    return atomic_load_explicit(&transfer_of(request)->cancelled, memory_order_relaxed);
}

bool haul_request_may_reach(const haul_request *request, const char *locator) {
    const haul__ports *ports = transfer_of(request)->ports;
    return ports->may_reach(ports, locator,
                            request->operation == HAUL_OPERATION_WRITE || request->operation == HAUL_OPERATION_REMOVE);
}

/* Returns false if no try is left. A second silence ends it too: each one has cost a whole time-out. */
static bool try_again_later(haul__transfer *transfer, uint32_t after_ms) {
    const haul__ports *ports = transfer->ports;
    haul_error *error = &transfer->error;
    bool timed_out = error->code == HAUL_ERROR_TIMEOUT;
    if (after_ms > LONGEST_RETRY_AFTER_MS)
        return haul__fail(error, error->code, "%s; it asks for a wait of %u s", error->message,
                          (unsigned)(after_ms / 1000));
    if (transfer->tries++ >= ports->retries || (timed_out && transfer->has_timed_out))
        return transfer->tries > 1 &&
               haul__fail(error, error->code, "%s (tried %d times)", error->message, transfer->tries);
    transfer->has_timed_out |= timed_out;
    uint64_t delay = HAUL__MIN((uint64_t)ports->retry_delay_ms << HAUL__MIN(transfer->tries - 1, 20),
                               HAUL__MAX(ports->retry_delay_ms, LONGEST_BACK_OFF_MS)) *
                     HAUL__MILLISECOND;
    /* Up to a quarter more, so that players who failed together do not come back together. */
    delay += haul__hash64("", 0, haul__now()) % (delay / 4 + 1);
    give_up_place(transfer);
    haul__job_queue_after(ports->scheduler, &transfer->job, HAUL__MAX(delay, after_ms * HAUL__MILLISECOND));
    return true;
}

static void conclude(haul__transfer *transfer, const haul_error *error, bool may_pass, uint32_t after_ms) {
    haul__scheduler *scheduler = transfer->ports->scheduler;
    if (transfer->error.code)
        may_pass = false;
    else if (error)
        haul__error_set(&transfer->error, error->code ? error->code : HAUL_ERROR_IO, "%.511s", error->message);
    haul__lock(scheduler);
    transfer->is_active = false;
    scheduler->pump.requests -= transfer->port->protocol.poll != NULL;
    scheduler->pump.arrivals++;
    if (!may_pass || transfer->cancelled || !try_again_later(transfer, after_ms))
        end(transfer);
    haul__unlock(scheduler);
}

void haul_request_finish(haul_request *request, const haul_error *error) {
    haul__transfer *transfer = transfer_of(request);
    if (!error && request->operation == HAUL_OPERATION_READ && expects_bytes(transfer)) {
        uint64_t size = transfer->description.size, reached = transfer->description.offset + transfer->received;
        if (size != HAUL_SIZE_UNKNOWN && reached != size) {
            haul_error cut;
            haul__error_set(&cut, HAUL_ERROR_TRUNCATED, "%s gave %" PRIu64 " of its %" PRIu64 " bytes; try again",
                            haul__show(transfer->locator).text, reached, size);
            conclude(transfer, &cut, true, 0);
            return;
        }
        if (transfer->sink) {
            transfer->sink->finish(transfer);
        } else if (!transfer->body.data) {
            transfer->description.size = 0;
            grow_body(transfer, 0);
        }
    }
    conclude(transfer, error, false, 0);
}

void haul_request_retry(haul_request *request, const haul_error *error, uint32_t after_ms) {
    conclude(transfer_of(request), error ? error : &(haul_error){HAUL_ERROR_IO, "the request failed"}, true, after_ms);
}
