/* The Protocols of a store: polling them, their places for requests, and which origins do not answer. */
#include "protocols/transfer_internal.h"

#include "base/error.h"
#include "base/names.h"

enum { SHARED_POLL_MS = 2, OUTAGE_MS = 30000 };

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

void haul__port_wake(const haul__port *port) {
    if (port->protocol.wake)
        port->protocol.wake(port->protocol.user);
}

static void wake_ports(void *user) {
    const haul__ports *ports = user;
    for (size_t i = 0; i < ports->count; i++)
        if (ports->ports[i].admitted)
            haul__port_wake(&ports->ports[i]);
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
    haul__jobs_wake(ports->scheduler, &ports->scheduler->awaiting_storage);
    ports->drained = !ports->transfers.first;
    while (!haul__block(ports->scheduler, NULL, &ports->drained, NULL)) {
    }
}

void haul__ports_warn_of_cache(haul__ports *ports, const haul_error *error) {
    haul_error warning;
    haul__error_set(&warning, HAUL_OK, "the cache is not keeping downloads: %s", error->message);
    if (!ports->has_warned_of_cache)
        ports->warn(ports, warning.message);
    ports->has_warned_of_cache = true;
}

bool haul__port_open(haul__ports *ports, haul__port *port, haul_request request, haul_file *file, haul_error *error) {
    haul__transfer transfer = {.sent = request, .ports = ports, .port = port};
    *file = (haul_file){0};
    if (port->protocol.open(port->protocol.user, &transfer.sent, file, &transfer.error))
        return true;
    return haul__fail(error, transfer.error.code ? transfer.error.code : HAUL_ERROR_IO, "%s", transfer.error.message);
}

static bool outranks_placed(const haul__transfer *transfer) {
    for (const haul__link *link = transfer->port->placed.first; link; link = link->next)
        if (HAUL__CONTAINER(link, haul__transfer, place)->job.priority >= transfer->job.priority)
            return false;
    return true;
}

bool haul__port_admit(haul__transfer *transfer) {
    haul__port *port = transfer->port;
    const haul_protocol *protocol = &port->protocol;
    bool is_full =
        protocol->capacity && port->admitted - port->urgent >= HAUL__MAX(protocol->capacity(protocol->user), 1);
    if (is_full && (port->urgent >= protocol->urgent_places || !outranks_placed(transfer)))
        return false;
    if (!is_full)
        haul__list_append(&port->placed, &transfer->place);
    port->admitted++;
    port->urgent += is_full;
    transfer->is_admitted = true;
    transfer->is_urgent = is_full;
    return true;
}

void haul__port_admit_waiting(haul__scheduler *scheduler, haul__port *port) {
    for (haul__job *next;
         (next = haul__job_first(&port->waiting)) && haul__port_admit(HAUL__CONTAINER(next, haul__transfer, job));)
        haul__job_queue(scheduler, next);
}

void haul__port_dismiss(haul__transfer *transfer) {
    haul__port *port = transfer->port;
    if (transfer->is_admitted && !transfer->is_urgent)
        haul__list_remove(&port->placed, &transfer->place);
    port->admitted -= transfer->is_admitted;
    port->urgent -= transfer->is_urgent;
    transfer->is_admitted = transfer->is_urgent = false;
    haul__port_admit_waiting(transfer->ports->scheduler, port);
}

/* The origin's own, or else the one that ends first. */
static haul__outage *outage_for(haul__ports *ports, const haul__origin *origin) {
    haul__outage *oldest = ports->outages;
    for (haul__outage *outage = ports->outages; outage < ports->outages + HAUL__OUTAGES; outage++) {
        if (strcmp(outage->origin.name, origin->name) == 0)
            return outage;
        oldest = outage->until < oldest->until ? outage : oldest;
    }
    return oldest;
}

bool haul__outage_covers(const haul__transfer *transfer) {
    haul__origin origin = haul__origin_of(transfer->locator);
    const haul__outage *outage = outage_for(transfer->ports, &origin);
    return strcmp(outage->origin.name, origin.name) == 0 && haul__now() < outage->until;
}

void haul__outage_note(const haul__transfer *transfer, bool is_down) {
    if (!HAUL__HAS_FILES || !transfer->ports->cache || !transfer->port->protocol.remote)
        return;
    haul__origin origin = haul__origin_of(transfer->locator);
    haul__outage *outage = outage_for(transfer->ports, &origin);
    if (is_down || strcmp(outage->origin.name, origin.name) == 0)
        *outage = (haul__outage){origin, is_down ? haul__now() + OUTAGE_MS * HAUL__MILLISECOND : 0};
}
