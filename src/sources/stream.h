/* Reads one External a window at a time, from wherever a fetch has found it. */
#ifndef HAUL_SOURCES_STREAM_H
#define HAUL_SOURCES_STREAM_H

#include "base/error.h"
#include "sources/bundle.h"

struct haul_stream {
    haul__link link; /* among the store's */
    haul__sources *sources;
    haul__ticket ticket; /* its entry is the part that is being read */
    haul__entry entry;
    haul__cursor cursor; /* unless the entry has hashes */
    bool holds_file;

    uint64_t position, size;
    haul_bytes window;
    uint64_t window_start;
    haul__shown shown;

    /* Of the step under way. */
    bool done, ok;
    bool is_waiting; /* in a browser, a read that failed goes on asking for the bytes at `awaited` */
    uint64_t awaited;
    haul_error error;
};

/* Fill in its ticket by a fetch, and then begin. Close it after a failure too. */
haul_stream *haul__stream_create(haul__sources *sources, const char *locator);
bool haul__stream_begin(haul_stream *stream, haul_error *error);
void haul__stream_free(haul_stream *stream);

#endif
