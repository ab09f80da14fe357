/* Puts one bundle together from its units, in order. The index's size is known beforehand, so the body is written
 * once, behind the room for it. */
#ifndef HAUL_PACK_WRITER_H
#define HAUL_PACK_WRITER_H

#include "pack/unit.h"

typedef struct haul__writer {
    haul__planned *bundle; /* NULL while none is open */
    haul__os_draft draft;
    uint64_t position;
    haul__hash hash; /* of what was written so far, chained */
    haul__buffer index, head, items;
    haul__buffer staged; /* the bytes just before `position` that are not written yet */
} haul__writer;

/* Sets `head_size`, before any unit of the bundle is encoded. */
bool haul__writer_measure(haul__pack *pack, haul__planned *bundle);
bool haul__writer_begin(haul__pack *pack, haul__writer *writer, haul__planned *bundle);
bool haul__writer_add(haul__pack *pack, haul__writer *writer, const haul__unit *unit, const haul__buffer *bytes);
bool haul__writer_end(haul__pack *pack, haul__writer *writer);
/* Discards a bundle that is still open. */
void haul__writer_free(haul__pack *pack, haul__writer *writer);

#endif
