/* The built-in Protocols. `allocator` outlives them. */
#ifndef HAUL_PROTOCOLS_BUILTIN_H
#define HAUL_PROTOCOLS_BUILTIN_H

#include <haul/protocol.h>

bool haul__file_protocol(const haul_allocator *allocator, haul_protocol *protocol, haul_error *error);
bool haul__stdio_protocol(const haul_allocator *allocator, haul_protocol *protocol, haul_error *error);

bool haul__mem_protocol(const haul_allocator *allocator, haul_protocol *protocol, haul_error *error);
/* `user` is that Protocol's. Takes over the reference, also on failure. Any thread. */
bool haul__mem_put(void *user, const char *name, haul_bytes bytes, haul_error *error);

/* Serves https too: register a copy under that scheme, without `close`. */
bool haul__http_protocol(const haul_allocator *allocator, const haul_http_options *options, haul_protocol *protocol,
                         haul_error *error);

#endif
