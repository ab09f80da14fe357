/* Asks `haul serve` what has changed in a Source that it serves. docs/formats.md describes its answer. */
#ifndef HAUL_SOURCES_REMOTE_WATCH_H
#define HAUL_SOURCES_REMOTE_WATCH_H

#include "sources/source.h"

typedef struct haul__remote_watch haul__remote_watch;

/* Asks at once, and sets the Source's `is_watched` if the server turns out to be ours. */
bool haul__remote_watch_add(haul__remote_watch **list, haul__source *source, haul_error *error);

/* `name` is "" for a Source that is an archive, and NULL if anything may have changed. */
typedef void (*haul__remote_listener)(haul__source *source, const char *name);

/* Passes on the answers that have arrived, and asks again where it is time. Never waits. */
void haul__remote_watch_poll(haul__remote_watch *list, haul__remote_listener listen);

/* After the ports are drained. */
void haul__remote_watch_close(haul__remote_watch *list);

#endif
