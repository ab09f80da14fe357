/* Hot reload's ears: waits until a changed file is at rest, and then says what that change means. */
#ifndef HAUL_SOURCES_WATCHER_H
#define HAUL_SOURCES_WATCHER_H

#include "sources/source.h"

bool haul__watcher_open(haul__sources *sources, haul_error *error);
void haul__watcher_close(haul__sources *sources);
/* Does nothing unless the store watches and the Source is on disk or on an HTTP server. */
bool haul__watcher_add(haul__source *source, haul_error *error);
void haul__watcher_poll(haul__sources *sources);

#endif
