/* Small records that come and go by the thousand, for one thread at a time. Taking them from large chunks spares the
 * page faults that would otherwise cost more than the loads that they describe. */
#ifndef HAUL_BASE_POOL_H
#define HAUL_BASE_POOL_H

#include "base/memory.h"

enum { HAUL__POOL_STEP = 16, HAUL__POOL_CLASSES = 64 };

#ifdef __SANITIZE_ADDRESS__
#define HAUL__CHECKS_MEMORY true
#else
#define HAUL__CHECKS_MEMORY false
#endif

/* Set the first three fields and zero the rest. */
typedef struct haul__pool {
    const haul_allocator *allocator;
    bool is_off;          /* each record is then an allocation of its own, for a host or tool that wants to see them */
    bool grows_in_frames; /* its chunks then stay small: clearing a huge page takes several frames' budgets */
    size_t live;
    struct haul__pool_chunk *chunk, *spare;
    void *free[HAUL__POOL_CLASSES];
} haul__pool;

/* Zeroed, and aligned to 16. */
void *haul__pool_take(haul__pool *pool, size_t size);
/* When the last record is back, all chunks but the first, small one become spare. */
void haul__pool_give(haul__pool *pool, void *record, size_t size);
/* Frees one spare chunk, since all at once could take a frame's budget many times over. False if there is none. */
bool haul__pool_trim(haul__pool *pool);
void haul__pool_free(haul__pool *pool);

#endif
