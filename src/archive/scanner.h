/* Reads a tar that has no usable index from start to end: decompresses it if need be, and finds its entries. */
#ifndef HAUL_ARCHIVE_SCANNER_H
#define HAUL_ARCHIVE_SCANNER_H

#include "archive/sniff.h"
#include "archive/tar.h"
#include "archive/unpacker.h"

/* Set `tar`'s first three fields and `on_bytes`, and zero the rest. */
typedef struct haul__scanner {
    haul__tar_reader tar;
    /* The tar's bytes in order, each after the entries that they announce. `user` is the tar reader's. */
    bool (*on_bytes)(void *user, const uint8_t *data, size_t size, haul_error *error);
    haul__archive_kind kind;
    haul__unpacker unpacker;
    haul__buffer decoded;
    bool has_begun, inside_frame, is_past_end;
} haul__scanner;

/* The first call must bring haul__archive_sniff_size bytes, or all that there is. */
bool haul__scanner_feed(haul__scanner *scanner, const uint8_t *data, size_t size, haul_error *error);
bool haul__scanner_finish(const haul__scanner *scanner, bool needs_marker, haul_error *error);
void haul__scanner_free(haul__scanner *scanner);

#endif
