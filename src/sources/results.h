/* Blocks that decoded entries are cut from. When many arrive at once, that spares the page faults which would cost
 * more than decoding them. */
#ifndef HAUL_SOURCES_RESULTS_H
#define HAUL_SOURCES_RESULTS_H

#include "sources/sources.h"

/* Zeroed bytes if it is not worth it or not in the budget. */
haul_bytes haul__results_take(haul__sources *sources, uint64_t size);
/* Frees the blocks that no result is left in, or with `all` leaves them to their results. */
void haul__results_drop(haul__sources *sources, bool all);

#endif
