#include "archive/medium.h"

#include "base/error.h"
#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

bool haul__medium_holds(const haul__medium *medium, uint64_t offset, uint64_t size, haul_error *error) {
    if (offset >= medium->start && offset <= medium->size && size <= medium->size - offset)
        return true;
    return haul__fail(error, HAUL_ERROR_TRUNCATED,
                      "%" PRIu64 " bytes are needed at offset %" PRIu64 ", but it ends at %" PRIu64
                      "; make or copy the archive again",
                      size, offset, medium->size);
}

/* From `offset` to the end of its block. */
static haul_bytes rest_of_block(const haul__medium *medium, uint64_t offset) {
    offset -= medium->start;
    uint64_t number = offset < medium->block_size ? 0 : offset / medium->block_size;
    size_t within = (size_t)(offset - number * medium->block_size);
    const haul_bytes *block = &medium->blocks[number];
    return (haul_bytes){block->data + within, block->size - within, block->owner};
}

haul_bytes haul__medium_peek(const haul__medium *medium, uint64_t offset, size_t size) {
    if (!medium->blocks || !size || !haul__medium_holds(medium, offset, size, NULL))
        return (haul_bytes){0};
    haul_bytes rest = rest_of_block(medium, offset);
    return size <= rest.size ? (haul_bytes){rest.data, size, rest.owner} : (haul_bytes){0};
}

bool haul__medium_read(const haul__medium *medium, uint64_t offset, void *out, size_t size, haul_error *error) {
    if (!size)
        return true;
    if (!haul__medium_holds(medium, offset, size, error))
        return false;
    if (!medium->blocks)
        return medium->read_at(medium->user, medium->handle, offset, out, size, error);
    for (size_t done = 0; done < size;) {
        haul_bytes rest = rest_of_block(medium, offset + done);
        size_t count = HAUL__MIN(rest.size, size - done);
        memcpy((uint8_t *)out + done, rest.data, count);
        done += count;
    }
    return true;
}
