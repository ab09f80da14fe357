/* A sparse file: a tar stores its runs of data back to back, and the rest is zeros. */
#ifndef HAUL_ARCHIVE_SPARSE_H
#define HAUL_ARCHIVE_SPARSE_H

#include "archive/index.h"

typedef struct haul__run {
    uint64_t start, size; /* in the file */
    uint64_t stored_at;   /* the sizes of the runs before it */
} haul__run;

/* In order, and none is empty. */
typedef struct haul__sparse_map {
    const haul__run *runs;
    size_t count;
} haul__sparse_map;

/* Gathers a map, which every format gives as a start and a size in turn. Zero is empty. */
typedef struct haul__sparse_builder {
    haul__buffer runs;
    uint64_t start, end, stored;
    bool has_start, is_malformed;
} haul__sparse_builder;

/* `number` is at most 2^60. False if memory ran out. */
bool haul__sparse_add(const haul_allocator *allocator, haul__sparse_builder *builder, uint64_t number);
/* Whether the map suits a file of `size` bytes, of which the tar has `stored`. */
bool haul__sparse_fits(const haul__sparse_builder *builder, uint64_t size, uint64_t stored);

/* Where in the archive the first stored byte at or after the entry's `position` lies. */
uint64_t haul__sparse_offset(const haul__entry *entry, uint64_t position);
bool haul__sparse_read(const haul__entry *entry, const haul__medium *medium, uint64_t position, uint8_t *out,
                       size_t size, haul_error *error);

#endif
