/* Reads an archive that has no usable index from start to end: decompresses it if need be, and finds its entries. */
#ifndef HAUL_ARCHIVE_SCANNER_H
#define HAUL_ARCHIVE_SCANNER_H

#include "archive/tar.h"

/* Set `tar`'s first three fields and `on_bytes`, and zero the rest. */
typedef struct haul__scanner {
    haul__tar_reader tar;
    /* The tar's bytes in order, each after the entries that they announce. `user` is the tar reader's. */
    bool (*on_bytes)(void *user, const uint8_t *data, size_t size, haul_error *error);
    struct ZSTD_DCtx_s *context;
    haul__buffer decoded;
    bool has_begun, inside_frame;
} haul__scanner;

/* Says whether an archive that starts with `head` is compressed. Fails for kinds that are known but not read. */
bool haul__archive_sniff(const uint8_t *head, size_t size, bool *is_compressed, haul_error *error);

/* The first call must bring haul__index_head_size bytes, or all that there is. */
bool haul__scanner_feed(haul__scanner *scanner, const uint8_t *data, size_t size, haul_error *error);
bool haul__scanner_finish(const haul__scanner *scanner, bool needs_marker, haul_error *error);
void haul__scanner_free(haul__scanner *scanner);

#endif
