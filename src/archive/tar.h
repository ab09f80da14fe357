/* A push-fed reader of v7, ustar, GNU, pax and star tar. */
#ifndef HAUL_ARCHIVE_TAR_H
#define HAUL_ARCHIVE_TAR_H

#include "archive/sparse.h"

#define HAUL__TAR_BLOCK 512

typedef enum haul__tar_kind {
    HAUL__TAR_FILE,
    HAUL__TAR_HARD_LINK,
    HAUL__TAR_SYMBOLIC_LINK,
    HAUL__TAR_OTHER
} haul__tar_kind;

typedef struct haul__tar_entry {
    haul__tar_kind kind;
    char *name, *link;       /* as stored; the callback may change them in place */
    uint64_t offset, extent; /* of its bytes in the tar */
    uint64_t size;           /* more than `extent` if it has holes, and then `sparse` says where, during the call */
    haul__sparse_map sparse;
} haul__tar_entry;

/* Called as soon as the header is read, before the entry's bytes. */
typedef bool (*haul__tar_visitor)(void *user, haul__tar_entry *entry, haul_error *error);

/* What the headers so far say about a sparse entry. */
typedef struct haul__tar_sparse {
    haul__sparse_builder map;
    uint64_t size;
    bool is_sparse, is_named;
    bool has_text_map; /* pax 1.0: a count and then the map, one decimal number a line, start the entry's data */
    bool has_count;
    uint64_t numbers_left, number;
} haul__tar_sparse;

/* Set the first three fields and zero the rest. */
typedef struct haul__tar_reader {
    const haul_allocator *allocator;
    haul__tar_visitor visit;
    void *user;

    uint64_t position, to_skip;
    size_t block_used, extension_left;
    int zero_blocks;
    char extension_type;
    bool awaits_entry; /* after an extended header */
    bool in_sparse_map, has_size;
    uint64_t size; /* from a pax header, and then of the entry's data that is left */
    haul__tar_sparse sparse;
    haul__buffer extension, name, link;
    char last_name[128]; /* for messages */
    uint8_t block[HAUL__TAR_BLOCK];
} haul__tar_reader;

bool haul__tar_feed(haul__tar_reader *reader, const uint8_t *data, size_t size, haul_error *error);
/* For a caller that can seek: passes over an entry's bytes, but not beyond `end`. Feed from `position` next. */
void haul__tar_skip(haul__tar_reader *reader, uint64_t end);
bool haul__tar_has_ended(const haul__tar_reader *reader);
/* Fails if the input stopped early. Some writers, such as Ant, leave out the end marker. */
bool haul__tar_finish(const haul__tar_reader *reader, bool needs_marker, haul_error *error);
void haul__tar_free(haul__tar_reader *reader);

/* Whether a file that starts with `block` is a tar, if perhaps an empty or a damaged one. */
bool haul__tar_resembles_start(const uint8_t *block);
/* If `block` is a sound header of the file `name`, gives its size. */
bool haul__tar_header_names(const uint8_t *block, const char *name, uint64_t *size);

/* Appends the header of a regular file: ustar, after a pax header only if the name or size needs one. Nothing in it
 * depends on the time or the machine, and it ends in more than 16 zeros. */
bool haul__tar_write_header(const haul_allocator *allocator, haul__buffer *out, const char *name, uint64_t size);

/* The same for a hard link to an earlier entry. */
bool haul__tar_write_link(const haul_allocator *allocator, haul__buffer *out, const char *name, const char *target);

static inline size_t haul__tar_padding(uint64_t size) {
    return (size_t)((HAUL__TAR_BLOCK - size % HAUL__TAR_BLOCK) % HAUL__TAR_BLOCK);
}

/* Where a header's fields are. */
enum {
    HAUL__TAR_MODE = 100,
    HAUL__TAR_SIZE = 124,
    HAUL__TAR_TIME = 136,
    HAUL__TAR_CHECKSUM = 148,
    HAUL__TAR_TYPE = 156,
    HAUL__TAR_LINK = 157,
    HAUL__TAR_MAGIC = 257,
    HAUL__TAR_PREFIX = 345,
    HAUL__TAR_NAME_LENGTH = 100
};

/* The sum of a header's bytes, with its checksum field read as spaces. */
unsigned haul__tar_checksum(const uint8_t *block);

#endif
