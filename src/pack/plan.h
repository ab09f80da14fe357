/* The steps of planning a release: which files go together, where the cuts fall, and what is stored once. */
#ifndef HAUL_PACK_PLAN_H
#define HAUL_PACK_PLAN_H

#include "archive/tar.h"
#include "pack/job.h"

/* One file in one bundle. */
typedef struct haul__placement {
    haul__input *input;
    const haul__input *anchor; /* files with the same one lie side by side, and are parted last of all */
    const char *tag;           /* the smallest that brings the file, or "" */
    uint64_t weight;
    uint32_t home; /* the bundle's number */
    bool is_asked; /* a rule names it for that bundle */
} haul__placement;

typedef struct haul__plan {
    haul__pack *pack;
    haul__buffer placements; /* of haul__placement */
    haul__buffer homes;      /* of const char *: the bundles' names */
} haul__plan;

static inline haul__placement haul__placement_of(haul__input *input, uint32_t home) {
    return (haul__placement){input, input, "", input->size + HAUL__TAR_BLOCK, home, false};
}

static inline size_t haul__input_number(const haul__pack *pack, const haul__input *input) {
    return (size_t)(input - HAUL__ITEMS(pack->inputs, haul__input));
}

/* That of their names. */
static inline int haul__input_order(const haul__input *a, const haul__input *b) {
    return (a > b) - (a < b);
}

/* plan.c */
bool haul__plan_add_home(haul__plan *plan, const char *name);

/* kinship.c */
/* Appends to `inputs`, of haul__input *, all that those depend on in any number of steps. Some may come twice. */
bool haul__pack_add_dependencies(haul__pack *pack, haul__buffer *inputs);
/* Sets `tag` and `anchor`. The placements are in the order of their names. */
bool haul__pack_relate(haul__pack *pack, haul__placement *placements, size_t count);

/* cuts.c */
/* Sorts the placements, and gives them new homes of a fair size. `stem` names those; NULL leaves that to the files. */
bool haul__plan_cut(haul__plan *plan, haul__placement *placements, size_t count, const char *stem);

/* twins.c */
bool haul__pack_find_twins(haul__pack *pack);

/* sharing.c */
/* Moves what several bundles would each hold a copy of. */
bool haul__plan_share(haul__plan *plan);

#endif
