/* Streams a bundle into the spool, learning its names on the way if no index has told them. */
#ifndef HAUL_SOURCES_DOWNLOAD_H
#define HAUL_SOURCES_DOWNLOAD_H

#include "sources/bundle.h"

/* After a ticket was parked: starts a download, or adjusts the one that runs. */
void haul__download_want(haul__bundle *bundle, int priority);
/* Stops the download if it is of no more use as it is. */
void haul__download_review(haul__bundle *bundle);

#endif
