/* What a Protocol hands over, made into one body however many tries it takes. None of this has the lock. */
#include "protocols/transfer_internal.h"

#include "base/bytes.h"
#include "base/error.h"

#include <inttypes.h>

enum {
    SMALLEST_BODY = 64 * 1024,
    LARGEST_CLAIM = 16 * 1024 * 1024 /* a server's word for a size is worth this much memory up front */
};

static const haul_allocator *allocator_of(const haul__transfer *transfer) {
    return &transfer->ports->scheduler->allocator;
}

static const char *version_or_null(const char *version) {
    return *version ? version : NULL;
}

bool haul__answer_can_resume(const haul__transfer *transfer) {
    return transfer->received && (transfer->request.immutable || haul__is_strong(&transfer->description));
}

static bool is_complete(const haul__transfer *transfer) {
    return transfer->received == transfer->description.length;
}

void haul__answer_prepare(haul__transfer *transfer) {
    const haul_description *had = &transfer->description;
    haul_request *sent = &transfer->sent;
    *sent = transfer->request;
    sent->urgent = transfer->is_urgent;
    sent->known_version = transfer->is_described ? NULL : version_or_null(transfer->known_version);
    transfer->is_resuming = !transfer->wants_whole && haul__answer_can_resume(transfer);
    if (transfer->is_resuming) {
        bool reaches_end = had->length == HAUL_SIZE_UNKNOWN || had->offset + had->length == had->size;
        sent->offset = had->offset + transfer->received;
        sent->length = reaches_end ? 0 : had->length - transfer->received;
        sent->range_version = sent->immutable ? NULL : had->version;
    } else if (transfer->wants_whole) {
        sent->offset = sent->length = 0;
    } else if (sent->offset || sent->length) {
        sent->range_version = version_or_null(transfer->expected_version);
    } else if (had->is_weak) {
        /* As a range it comes without a content encoding, and so with a version that can be resumed. */
        sent->length = HAUL_SIZE_UNKNOWN;
    }
    transfer->to_skip = transfer->gained = transfer->names.size = 0;
    transfer->is_answered = transfer->is_satisfied = transfer->is_mismatched = false;
    transfer->error.code = HAUL_OK;
}

static bool is_wanted(const haul__transfer *transfer) {
    return !transfer->error.code && !transfer->is_satisfied && !transfer->is_mismatched &&
           !haul_request_cancelled(&transfer->sent);
}

static bool within_limit(haul__transfer *transfer, uint64_t size) {
    return size <= transfer->max_size ||
           haul__fail(&transfer->error, HAUL_ERROR_LIMIT,
                      "%s is past the limit of %" PRIu64 " bytes; raise haul_options.max_size",
                      haul__show(transfer->locator).text, transfer->max_size);
}

static bool grow_body(haul__transfer *transfer, uint64_t needed) {
    if (transfer->body.data && needed <= transfer->body.size)
        return true;
    if (!within_limit(transfer, needed))
        return false;
    uint64_t claimed = transfer->description.length, size = HAUL__MAX(2 * (uint64_t)transfer->body.size, SMALLEST_BODY);
    if (claimed != HAUL_SIZE_UNKNOWN && needed <= claimed)
        size = transfer->port->protocol.remote ? HAUL__MIN(claimed, HAUL__MAX(2 * size, LARGEST_CLAIM)) : claimed;
    size = HAUL__MAX(HAUL__MIN(size, transfer->max_size), needed);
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

static bool continues(const haul__transfer *transfer, const haul_description *now) {
    const haul_description *had = &transfer->description;
    if (had->size != now->size && had->size != HAUL_SIZE_UNKNOWN && now->size != HAUL_SIZE_UNKNOWN)
        return false;
    return transfer->request.immutable || (haul__is_strong(now) && strcmp(had->version, now->version) == 0);
}

static bool is_part(const haul_description *answer) {
    return answer->offset || (answer->length && answer->length != answer->size);
}

/* What the maker is to get. That may be more than this answer brings: the rest is then asked for. */
static uint64_t length_due(const haul_request *asked, const haul_description *answer) {
    bool is_bounded = asked->length && asked->offset == answer->offset && is_part(answer);
    if (answer->size == HAUL_SIZE_UNKNOWN)
        return is_bounded && answer->length ? HAUL__MIN(answer->length, asked->length) : HAUL_SIZE_UNKNOWN;
    uint64_t rest = answer->size - answer->offset;
    return is_bounded ? HAUL__MIN(rest, asked->length) : rest;
}

static bool resume(haul__transfer *transfer, const haul_description *answer) {
    haul_description *had = &transfer->description;
    transfer->to_skip = transfer->sent.offset - answer->offset;
    if (had->length == HAUL_SIZE_UNKNOWN && answer->size != HAUL_SIZE_UNKNOWN) {
        had->size = answer->size;
        had->length = answer->size - had->offset;
    }
    return true;
}

static bool begin(haul__transfer *transfer, const haul_description *answer) {
    transfer->restarts += transfer->is_described;
    transfer->description = *answer;
    transfer->description.length = length_due(&transfer->sent, answer);
    transfer->is_described = true;
    transfer->wants_whole = false;
    transfer->received = 0;
    haul_bytes_release(&transfer->body);
    if (transfer->sink)
        return transfer->sink->begin(transfer);
    return transfer->description.length == HAUL_SIZE_UNKNOWN || within_limit(transfer, transfer->description.length);
}

bool haul_request_describe(haul_request *request, const haul_description *description) {
    haul__transfer *transfer = haul__transfer_of(request);
    haul_description answer = *description;
    answer.version[HAUL_VERSION_MAX - 1] = 0;
    answer.not_modified &= request->known_version != NULL;
    transfer->is_answered = true;
    if (!is_wanted(transfer))
        return false;
    if (request->operation != HAUL_OPERATION_READ || answer.not_modified) {
        transfer->description = answer;
        return transfer->is_described = true;
    }
    if ((answer.offset && answer.offset != request->offset) || answer.offset > answer.size)
        return haul__fail(&transfer->error, HAUL_ERROR_NETWORK,
                          "%s answered with a range that was not asked for; check the server",
                          haul__show(transfer->locator).text);
    if (transfer->is_resuming && request->offset <= answer.size && continues(transfer, &answer))
        return resume(transfer, &answer);
    /* Not every server heeds the condition on a range. */
    transfer->is_mismatched =
        is_part(&answer) &&
        (transfer->is_resuming ||
         (request->range_version && (answer.is_weak || strcmp(request->range_version, answer.version) != 0)));
    return !transfer->is_mismatched && begin(transfer, &answer);
}

static bool expects_bytes(haul__transfer *transfer) {
    if (transfer->is_answered)
        return is_wanted(transfer) && !transfer->description.not_modified;
    return haul_request_describe(&transfer->sent, &(haul_description){.size = HAUL_SIZE_UNKNOWN});
}

void *haul_request_room(haul_request *request, size_t *size) {
    haul__transfer *transfer = haul__transfer_of(request);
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
        memmove(next, data, size);
    transfer->received += size;
    if (transfer->on_progress && !is_complete(transfer)) {
        haul__lock(transfer->ports->scheduler);
        transfer->on_progress(transfer);
        haul__transfer_unlock(transfer);
    }
    return true;
}

bool haul_request_send(haul_request *request, const void *data, size_t size) {
    haul__transfer *transfer = haul__transfer_of(request);
    if (!expects_bytes(transfer) || !size)
        return is_wanted(transfer);
    /* There a poll hands over only a slice, and is repeated for as long as that shows. Nothing needs a lock. */
    if (!HAUL__CAN_WAIT)
        transfer->ports->scheduler->pump.arrivals++;
    const haul_description *due = &transfer->description;
    size_t skipped = (size_t)HAUL__MIN(size, transfer->to_skip);
    const uint8_t *next = (const uint8_t *)data + skipped;
    transfer->to_skip -= skipped;
    size -= skipped;
    /* What goes past the end of a range is not needed. What goes past the External's is a fault, found at the end. */
    if (due->length != HAUL_SIZE_UNKNOWN && due->offset + due->length != due->size &&
        size > due->length - transfer->received) {
        size = (size_t)(due->length - transfer->received);
        transfer->is_satisfied = true;
    }
    transfer->gained += size;
    if (transfer->sink)
        transfer->received += size;
    bool ok = !size || (transfer->sink ? transfer->sink->take(transfer, next, size) : gather(transfer, next, size));
    return ok && !transfer->is_satisfied;
}

bool haul_request_lend(haul_request *request, const haul_bytes *bytes) {
    haul__transfer *transfer = haul__transfer_of(request);
    if (!haul_request_describe(request, &(haul_description){.size = bytes->size}))
        return false;
    if (transfer->sink || transfer->received || !bytes->owner || !haul__is_aligned(bytes->data))
        return haul_request_send(request, bytes->data, bytes->size);
    transfer->body = haul_bytes_retain(bytes);
    transfer->received = bytes->size;
    return true;
}

bool haul_request_list(haul_request *request, const char *name) {
    haul__transfer *transfer = haul__transfer_of(request);
    return is_wanted(transfer) &&
           (haul__buffer_append(allocator_of(transfer), &transfer->names, name, strlen(name) + 1) ||
            haul__fail_memory(&transfer->error));
}

bool haul_request_variant(haul_request *request, const char *locator) {
    return haul_request_list(request, locator);
}

bool haul_request_cancelled(const haul_request *request) {
    return atomic_load_explicit(&haul__transfer_of(request)->cancelled, memory_order_relaxed);
}

bool haul_request_may_reach(const haul_request *request, const char *locator) {
    const haul__ports *ports = haul__transfer_of(request)->ports;
    return ports->may_reach(ports, locator,
                            request->operation == HAUL_OPERATION_WRITE || request->operation == HAUL_OPERATION_REMOVE);
}

haul__verdict haul__answer_judge(haul__transfer *transfer, haul__verdict claimed, haul_error *error) {
    if (transfer->sent.operation != HAUL_OPERATION_READ || transfer->error.code || transfer->cancelled)
        return claimed;
    bool is_past_end = transfer->is_resuming && !transfer->is_answered && claimed == HAUL__VERDICT_FINAL &&
                       error->code == HAUL_ERROR_TRUNCATED;
    if (transfer->is_satisfied)
        error->code = HAUL_OK;
    if (!error->code)
        expects_bytes(transfer);
    if (transfer->is_mismatched || is_past_end) {
        transfer->wants_whole = true;
        haul__error_set(error, HAUL_ERROR_NETWORK, "%s changed while it was being read; try again",
                        haul__show(transfer->locator).text);
        return HAUL__VERDICT_MAY_PASS;
    }
    const haul_description *due = &transfer->description;
    /* A connection that breaks after the last byte has done its job. */
    if (claimed != HAUL__VERDICT_FINAL && transfer->gained && is_complete(transfer))
        error->code = HAUL_OK;
    if (error->code || transfer->error.code || due->not_modified)
        return claimed;
    if (transfer->to_skip || (due->length != HAUL_SIZE_UNKNOWN && !is_complete(transfer))) {
        transfer->wants_whole = transfer->received > due->length || due->length == HAUL_SIZE_UNKNOWN;
        haul__error_set(error, HAUL_ERROR_TRUNCATED, "%s gave %" PRIu64 " of its %" PRIu64 " bytes; try again",
                        haul__show(transfer->locator).text,
                        transfer->received - HAUL__MIN(transfer->to_skip, transfer->received),
                        due->length == HAUL_SIZE_UNKNOWN ? transfer->received : due->length);
        return HAUL__VERDICT_MAY_PASS;
    }
    if (transfer->sink) {
        transfer->sink->finish(transfer);
    } else if (!transfer->body.data) {
        transfer->description.length = 0;
        transfer->description.size = due->size == HAUL_SIZE_UNKNOWN ? due->offset : due->size;
        grow_body(transfer, 0);
    }
    return HAUL__VERDICT_FINAL;
}
