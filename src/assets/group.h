/* Groups. Each Asset tells its groups of every change, so that asking for progress costs nothing per item. */
#ifndef HAUL_ASSETS_GROUP_H
#define HAUL_ASSETS_GROUP_H

#include "assets/store.h"

struct haul__group {
    haul__buffer handles;   /* of haul__record *: what it was given */
    haul__buffer documents; /* the same: the files of its Fragments, which count once each, as bytes alone */
    size_t items, done, failed, unsized;
    uint64_t bytes, bytes_done;
    float fraction;
    struct haul__gathering *gathering; /* while the names of a tag or folder are being found */
    haul_error error;
};

haul__group *haul__group_create(haul_store *store, haul_group *handle);
/* It drops the lock. False if memory ran out. */
bool haul__group_load_one(haul_store *store, haul__group *group, const char *locator, const haul_load_options *options);
void haul__gathering_cancel(struct haul__gathering *self);

#endif
