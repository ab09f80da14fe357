/* A fetch for a caller that waits. */
#include "sources/fetch.h"

#include "base/error.h"
#include "sources/explain.h"

#include <limits.h>

typedef struct blocked {
    bool done, ok, is_redirected;
    haul__address *address;
    haul__wanted_result result;
    haul_error *error;
} blocked;

static void unblock(void *owner, const haul__fetched *fetched) {
    blocked *self = owner;
    self->done = true;
    self->ok = !fetched->error;
    self->is_redirected = fetched->redirect != NULL;
    if (fetched->redirect) {
        *self->address = *fetched->redirect;
    } else if (!self->ok) {
        if (self->error)
            *self->error = *fetched->error;
    } else if (self->result.bytes) {
        *self->result.bytes = haul_bytes_retain(&fetched->bytes);
    } else if (self->result.info) {
        *self->result.info = fetched->info;
    } else {
        haul__ticket_attach(self->result.stream, fetched->ticket->bundle);
        haul__ticket_reset(self->result.stream, fetched->ticket->contents);
        self->result.stream->entry = fetched->ticket->entry;
    }
}

haul__step haul__fetch_block(haul__address *address, haul__wanted_result result, haul_error *error) {
    blocked self = {.address = address, .result = result, .error = error};
    haul__fetch *fetch = haul__fetch_start(address, &(haul__fetch_options){.priority = INT_MAX,
                                                                           .lane = HAUL__LANE_CALLER,
                                                                           .is_stat = result.info != NULL,
                                                                           .is_stream = result.stream != NULL,
                                                                           .on_end = unblock,
                                                                           .owner = &self});
    if (!fetch)
        return (void)haul__fail_memory(error), HAUL__STEP_FAILED;
    if (!haul__block(address->source->sources->scheduler, &fetch->ticket.job, &self.done, error)) {
        haul__error_prefix(error, haul__fetch_shown(fetch).text);
        haul__fetch_cancel(fetch);
    }
    return self.is_redirected ? HAUL__STEP_AGAIN : self.ok ? HAUL__STEP_DONE : HAUL__STEP_FAILED;
}
