/* Takes from the previous output what would come out the same: whole bundles, and units of the others. All of these do
 * nothing without a work folder. */
#ifndef HAUL_PACK_REUSE_H
#define HAUL_PACK_REUSE_H

#include "pack/unit.h"

bool haul__reuse_open(haul__pack *pack);
void haul__reuse_save(haul__pack *pack);
void haul__reuse_close(haul__pack *pack);

/* Sets the measured bundle's `file`, `size` and items, if it is in the output already and untouched. */
bool haul__reuse_bundle(haul__pack *pack, haul__planned *bundle, const haul__unit *units, size_t count);

/* What a unit is known by: what can be seen of its files without reading them, and their content. Zero is unknown. */
typedef struct haul__unit_keys {
    haul__hash stamps, content;
    haul__hash bytes; /* of the encoded unit */
    bool is_reused;
} haul__unit_keys;

/* As haul__unit_encode, but it copies the unit if an earlier bundle has it. Any thread. */
bool haul__unit_produce(const haul__pack *pack, haul__encoder *encoder, const haul__unit *unit, haul__buffer *out,
                        haul__unit_keys *keys, haul_error *error);

/* Each unit in turn just before the writer places it at `position`, and then the finished bundle. */
bool haul__reuse_note_unit(haul__pack *pack, const haul__unit *unit, const haul__unit_keys *keys, uint64_t position,
                           size_t size);
bool haul__reuse_note_bundle(haul__pack *pack, const haul__planned *bundle);
/* The bundle that was noted last is in its place now. */
void haul__reuse_note_published(haul__pack *pack);

#endif
