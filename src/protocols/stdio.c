#include "protocols/builtin.h"

#include "base/error.h"
#include "base/memory.h"
#include "platform/files.h"

#include <stdatomic.h>
#include <string.h>

/* Input is polled, so that a silent pipe holds up neither a worker nor haul_close. */
typedef struct streams {
    const haul_allocator *allocator;
    _Atomic(haul_request *) reader;
} streams;

static bool is_stream(const haul_request *request, const char *locator) {
    size_t length = strlen(locator);
    return strncmp(request->locator, locator, length) == 0 &&
           (!request->locator[length] || request->locator[length] == '?');
}

static void start(void *user, haul_request *request) {
    streams *self = user;
    bool is_in = is_stream(request, "stdio://in"), is_out = is_stream(request, "stdio://out");
    haul_request *nobody = NULL;
    haul_error error;
    bool ok;
    if (!is_in && !is_out && !is_stream(request, "stdio://err"))
        ok = haul__fail(&error, HAUL_ERROR_NOT_FOUND, "%s is no stream; use stdio://in, stdio://out or stdio://err",
                        haul__show(request->locator).text);
    else if (request->operation == HAUL_OPERATION_STAT)
        ok = haul_request_describe(request, &(haul_description){.size = HAUL_SIZE_UNKNOWN}) ||
             haul__fail(&error, HAUL_ERROR_CANCELLED, "cancelled");
    else if (request->operation == HAUL_OPERATION_WRITE && !is_in)
        ok = haul__os_stream_write(is_out ? HAUL__OS_OUT : HAUL__OS_ERR, request->data, request->size, &error);
    else if (request->operation != HAUL_OPERATION_READ || !is_in)
        ok = haul__fail(&error, HAUL_ERROR_UNSUPPORTED,
                        "stdio://in can only be read, and stdio://out and stdio://err only written");
    else if (atomic_compare_exchange_strong(&self->reader, &nobody, request))
        return;
    else
        ok = haul__fail(&error, HAUL_ERROR_IO, "stdio://in is being read already; read it once");
    haul_request_finish(request, ok ? NULL : &error);
}

static void poll_input(void *user, uint32_t wait_ms) {
    streams *self = user;
    haul_request *request = atomic_load(&self->reader);
    /* Then a write is in flight, which a full pipe can hold up for long. */
    if (!request)
        haul__os_pause(wait_ms);
    if (!request || (!haul_request_cancelled(request) && !haul__os_input_ready(wait_ms)))
        return;
    haul_error error;
    size_t size = 0;
    void *room = haul_request_room(request, &size);
    bool ok = !room || haul__os_input_read(room, &size, &error);
    if (ok && room && size && haul_request_send(request, room, size))
        return;
    atomic_store(&self->reader, NULL);
    haul_request_finish(request, ok ? NULL : &error);
}

static void close_streams(void *user) {
    streams *self = user;
    haul__free(self->allocator, self, sizeof *self);
}

bool haul__stdio_protocol(const haul_allocator *allocator, haul_protocol *protocol, haul_error *error) {
    streams *self = haul__alloc_zeroed(allocator, 1, sizeof *self);
    if (!self)
        return haul__fail_memory(error);
    self->allocator = allocator;
    *protocol =
        (haul_protocol){.scheme = "stdio", .user = self, .start = start, .poll = poll_input, .close = close_streams};
    return true;
}
