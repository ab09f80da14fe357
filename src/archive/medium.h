/* The bytes of an archive, wherever its holder keeps them. */
#ifndef HAUL_ARCHIVE_MEDIUM_H
#define HAUL_ARCHIVE_MEDIUM_H

#include <haul/haul.h>

typedef struct haul__medium {
    uint64_t size; /* reading past this is a truncation */

    /* Either equal blocks of memory, the first of which holds the offset `start`... */
    const haul_bytes *blocks;
    uint64_t start, block_size;
    bool may_lend; /* results may keep a block alive in place of copying from it */

    /* ...or a Protocol's open file. */
    bool (*read_at)(void *user, void *handle, uint64_t offset, void *out, size_t size, haul_error *error);
    void *user, *handle;
} haul__medium;

static inline haul__medium haul__medium_of(const haul_bytes *bytes) {
    return (haul__medium){.size = bytes->size, .blocks = bytes, .block_size = UINT64_MAX, .may_lend = true};
}

bool haul__medium_holds(const haul__medium *medium, uint64_t offset, uint64_t size, haul_error *error);
bool haul__medium_read(const haul__medium *medium, uint64_t offset, void *out, size_t size, haul_error *error);

/* The bytes in place, without a reference; zeroed unless they lie together in memory. */
haul_bytes haul__medium_peek(const haul__medium *medium, uint64_t offset, size_t size);

#endif
