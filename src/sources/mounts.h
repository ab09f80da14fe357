/* The Local and the mounts over it are the layers of one tree. Each has a number, and a higher one wins. */
#ifndef HAUL_SOURCES_MOUNTS_H
#define HAUL_SOURCES_MOUNTS_H

#include "sources/source.h"

#define HAUL__LOCAL_LAYER 1
#define HAUL__ABOVE_ALL UINT32_MAX

bool haul__mount(haul__sources *sources, const char *location, const haul_mount_options *options, haul_error *error);
bool haul__unmount(haul__sources *sources, const char *location, haul_error *error);
void haul__mounts_close(haul__sources *sources);

/* The highest layer at `location`; the Local for NULL. It drops the lock. */
haul__source *haul__layer_at(haul__sources *sources, const char *location, haul_error *error);

/* The highest layer under `below`, which must lie above the Local. */
haul__source *haul__layer_under(const haul__sources *sources, uint32_t below);
/* The same, among those that may hold the file `name` of the tree. The Local may hold any. */
haul__source *haul__layer_for(haul__sources *sources, const char *name, uint32_t below);
/* A file that was put into a mounted folder a moment ago must count already. Call this once before the next. */
void haul__layers_catch_up(haul__sources *sources);
bool haul__layer_may_hold(haul__source *layer, const char *name, bool is_folder);

/* Its names may be others now, so from here on it is asked for every name. Any Source may be passed. */
void haul__layer_doubt(haul__source *source);

/* Turns a Locator from the Source's catalog into one of the tree. False if that is too long. */
bool haul__layer_locator(const haul__source *source, const char *locator, char *out, haul_error *error);

#endif
