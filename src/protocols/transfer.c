/* The life of a transfer: starting, trying again, and ending. */
#include "protocols/transfer_cached.h"

#include "base/error.h"
#include "base/hash.h"

enum {
    LONGEST_BACK_OFF_MS = 10000,
    LONGEST_RETRY_AFTER_MS = 120000,
    LEAST_PROGRESS = 1024,
    SURE_PROGRESS = 256 * 1024 /* right after a failure, less than this does not show that the server is well again */
};

static const haul_allocator *allocator_of(const haul__transfer *transfer) {
    return &transfer->ports->scheduler->allocator;
}

void haul__transfer_end(haul__transfer *transfer) {
    haul__ports *ports = transfer->ports;
    if (transfer->cancelled)
        haul__error_set(&transfer->error, HAUL_ERROR_CANCELLED, "%s was cancelled", haul__show(transfer->locator).text);
    haul__job_remove(ports->scheduler, &transfer->job);
    haul__port_dismiss(transfer);
    haul__list_remove(&ports->transfers, &transfer->link);
    transfer->body.size = transfer->body.data ? (size_t)transfer->received : 0;
    transfer->on_end(transfer);
    haul_bytes_release(&transfer->body);
    haul__buffer_free(allocator_of(transfer), &transfer->names);
    haul__free(allocator_of(transfer), transfer, sizeof *transfer + strlen(transfer->locator) + 1);
    if (ports->closing && !ports->transfers.first)
        ports->drained = ports->scheduler->changed = true;
}

static bool changes_external(const haul__transfer *transfer) {
    return transfer->request.operation == HAUL_OPERATION_WRITE || transfer->request.operation == HAUL_OPERATION_REMOVE;
}

void haul__transfer_start(haul__transfer *transfer) {
    haul__scheduler *scheduler = transfer->ports->scheduler;
    haul__port *port = transfer->port;
    if (HAUL__HAS_FILES &&
        (transfer->cached || (transfer->uses_cache && !changes_external(transfer) && !transfer->ports->closing))) {
        haul__cached_step(transfer);
        return;
    }
    if (transfer->ports->closing) {
        haul__transfer_cancel(transfer);
        return;
    }
    if (HAUL__HAS_FILES && transfer->has_fallback && !transfer->is_described && haul__outage_covers(transfer)) {
        haul__error_set(&transfer->error, HAUL_ERROR_NETWORK,
                        "%s: the server did not answer a moment ago; check the connection and the server",
                        haul__show(transfer->locator).text);
        transfer->is_unreachable = true;
        haul__transfer_end(transfer);
        return;
    }
    if (!transfer->is_admitted && !haul__port_admit(transfer)) {
        haul__job_park(scheduler, &transfer->job, &port->waiting);
        return;
    }
    transfer->is_active = true;
    haul__answer_prepare(transfer);
    if (port->protocol.poll) {
        scheduler->pump.requests++;
        scheduler->pump_has_news = true;
        scheduler->changed |= !scheduler->has_threads;
    }
    haul__unlock(scheduler);
    port->protocol.start(port->protocol.user, &transfer->sent);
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
    transfer->max_size = ports->max_size;
    transfer->description.size = HAUL_SIZE_UNKNOWN;
    haul__list_append(&ports->transfers, &transfer->link);
    return transfer;
}

void haul__transfer_queue(haul__transfer *transfer) {
    haul__job_queue(transfer->ports->scheduler, &transfer->job);
}

void haul__transfer_raise(haul__transfer *transfer, int priority) {
    haul__job_raise(transfer->ports->scheduler, &transfer->job, priority);
    if (haul__cached_download(transfer))
        haul__transfer_raise(haul__cached_download(transfer), priority);
    haul__port_admit_waiting(transfer->ports->scheduler, transfer->port);
}

void haul__transfer_cancel(haul__transfer *transfer) {
    bool was_cancelled = atomic_exchange(&transfer->cancelled, true);
    if (!transfer->is_active)
        haul__transfer_end(transfer);
    else if (haul__cached_download(transfer))
        haul__transfer_cancel(haul__cached_download(transfer));
    else if (!was_cancelled)
        haul__port_wake(transfer->port);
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

static void keep_outcome(haul__transfer *transfer) {
    haul__outcome *outcome = transfer->owner;
    *outcome = (haul__outcome){true, transfer->description, transfer->names, transfer->error};
    transfer->names = (haul__buffer){0};
    transfer->ports->scheduler->changed = true;
}

static void ignore_outcome(haul__transfer *transfer) {
    (void)transfer;
}

bool haul__transfer_block(haul__transfer *transfer, haul__outcome *outcome) {
    *outcome = (haul__outcome){0};
    if (!transfer)
        return haul__fail_memory(&outcome->error);
    haul__scheduler *scheduler = transfer->ports->scheduler;
    transfer->owner = outcome;
    transfer->on_end = keep_outcome;
    haul__transfer_start(transfer);
    if (!haul__block(scheduler, NULL, &outcome->done, &outcome->error)) {
        transfer->on_end = ignore_outcome;
        haul__transfer_cancel(transfer);
    }
    return !outcome->error.code;
}

static uint64_t back_off(const haul__ports *ports, int failures) {
    uint64_t delay = HAUL__MIN((uint64_t)ports->retry_delay_ms << HAUL__MIN(failures, 20),
                               HAUL__MAX(ports->retry_delay_ms, LONGEST_BACK_OFF_MS)) *
                     HAUL__MILLISECOND;
    /* Up to a quarter more, so that players who failed together do not come back together. */
    return delay + haul__hash64("", 0, haul__now()) % (delay / 4 + 1);
}

/* Bytes count only if the next try can go on from them, and not for a file that keeps changing. */
static bool has_progressed(const haul__transfer *transfer) {
    int retries = transfer->ports->retries;
    return retries && transfer->restarts <= retries && transfer->gained >= LEAST_PROGRESS && !transfer->wants_whole &&
           haul__answer_can_resume(transfer) &&
           (transfer->description.has_ranges || transfer->received > transfer->gained);
}

/* Returns false if no try is left. A second silence ends it too: each one has cost a whole time-out. */
static bool try_again_later(haul__transfer *transfer, uint32_t after_ms) {
    const haul__ports *ports = transfer->ports;
    haul_error *error = &transfer->error;
    bool timed_out = error->code == HAUL_ERROR_TIMEOUT;
    if (after_ms > LONGEST_RETRY_AFTER_MS)
        return haul__fail(error, error->code, "%s; it asks for a wait of %u s", error->message,
                          (unsigned)(after_ms / 1000));
    uint64_t delay = back_off(ports, transfer->tries);
    if (has_progressed(transfer)) {
        delay = transfer->tries && transfer->gained < SURE_PROGRESS ? delay : 0;
        transfer->tries = 0;
        transfer->has_timed_out = false;
    } else if (transfer->tries++ >= ports->retries ||
               (timed_out && (transfer->has_timed_out || (transfer->has_fallback && !transfer->is_described)))) {
        return transfer->tries > 1 &&
               haul__fail(error, error->code, "%s (tried %d times)", error->message, transfer->tries);
    } else {
        transfer->has_timed_out |= timed_out;
    }
    delay = HAUL__MAX(delay, after_ms * HAUL__MILLISECOND);
    if (!delay) {
        haul__transfer_queue(transfer);
        return true;
    }
    haul__port_dismiss(transfer);
    haul__job_queue_after(ports->scheduler, &transfer->job, delay);
    return true;
}

/* Called by Protocols, without the lock. */
static void conclude(haul_request *request, const haul_error *given, haul__verdict verdict, uint32_t after_ms) {
    haul__transfer *transfer = haul__transfer_of(request);
    haul__scheduler *scheduler = transfer->ports->scheduler;
    haul_error error = {0};
    if (given)
        haul__error_set(&error, given->code ? given->code : HAUL_ERROR_IO, "%.511s", given->message);
    else if (verdict != HAUL__VERDICT_FINAL)
        haul__error_set(&error, HAUL_ERROR_IO, "the request failed");
    verdict = haul__answer_judge(transfer, verdict, &error);
    if (transfer->error.code)
        verdict = HAUL__VERDICT_FINAL;
    else if (error.code)
        transfer->error = error;
    if (HAUL__HAS_FILES && transfer->uses_cache && changes_external(transfer) && !transfer->error.code)
        haul__response_drop(transfer->ports->cache, transfer->locator, transfer->cache_key);
    haul__lock(scheduler);
    transfer->is_active = false;
    scheduler->pump.requests -= transfer->port->protocol.poll != NULL;
    scheduler->pump.arrivals++;
    if (transfer->cancelled) {
        haul__transfer_end(transfer);
    } else if (verdict == HAUL__VERDICT_FINAL || !try_again_later(transfer, after_ms)) {
        transfer->is_unreachable = verdict != HAUL__VERDICT_FINAL;
        if (verdict != HAUL__VERDICT_MAY_PASS)
            haul__outage_note(transfer, transfer->is_unreachable);
        haul__transfer_end(transfer);
    }
    haul__unlock(scheduler);
}

void haul_request_finish(haul_request *request, const haul_error *error) {
    conclude(request, error, HAUL__VERDICT_FINAL, 0);
}

void haul_request_retry(haul_request *request, const haul_error *error, uint32_t after_ms) {
    conclude(request, error, HAUL__VERDICT_MAY_PASS, after_ms);
}

void haul_request_unreachable(haul_request *request, const haul_error *error) {
    conclude(request, error, HAUL__VERDICT_UNREACHABLE, 0);
}
