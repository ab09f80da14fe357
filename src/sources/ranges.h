/* Decides which downloads bring the bytes that tickets wait for. docs/network.md gives the measurements behind it. */
#ifndef HAUL_SOURCES_RANGES_H
#define HAUL_SOURCES_RANGES_H

#include "sources/download.h"

/* A bundle of up to this size comes in one request, whatever is asked of it. */
#define HAUL__SMALL_BUNDLE ((uint64_t)10 * 1024 * 1024)
/* Two ranges are one request if no more than this lies between them. */
#define HAUL__NEAR ((uint64_t)32 * 1024)

/* Until `ticket->span` holds these bytes of its contents, which are streamed. */
haul__step haul__ranges_await(haul__ticket *ticket, uint64_t start, uint64_t end, haul_error *error);

/* Parks the ticket where the next byte of its span will come, or queues it if the span is whole. */
void haul__ranges_route(haul__ticket *ticket);
/* For a ticket that leaves while it is parked at a download. */
void haul__ranges_withdraw(haul__ticket *ticket);
/* After the download has moved on. */
void haul__ranges_serve(haul__download *download);
/* After a download has ended or has turned out to bring more: has every unplanned ticket looked at again. */
void haul__ranges_reconsider(haul__bundle *bundle);
/* Starts the downloads that the unplanned tickets need. */
void haul__ranges_plan(haul__bundle *bundle);

#endif
