#include "platform/system.h"

#include "base/error.h"

bool haul__allocator_choose(const haul_allocator *given, haul_allocator *chosen, haul_error *error) {
    if (!given->alloc != !given->free)
        return haul__fail(error, HAUL_ERROR_ARGUMENT,
                          "the allocator has only one of alloc and free; set both or neither");
    *chosen = given->alloc ? *given : (haul_allocator){haul__system_alloc, haul__system_free, NULL};
    return true;
}
