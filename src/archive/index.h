/* The index of one bundle, or of a release's bundles: read in place, and checked a page at a time on first use.
 * Several threads may read one index at once. */
#ifndef HAUL_ARCHIVE_INDEX_H
#define HAUL_ARCHIVE_INDEX_H

#include "archive/medium.h"
#include "base/hash.h"
#include "base/memory.h"

#include <haul/locator.h>

#include <stdatomic.h>

#define HAUL__INDEX_NAME ".haul-index"
#define HAUL__INDEX_VERSION 2 /* written only where an entry is cooked, so that format 1 stays in use */
#define HAUL__CHUNK ((size_t)256 * 1024)
#define HAUL__NAME_MAX 4096 /* with its NUL */

/* An index's flags. */
enum { HAUL__INDEX_FRAMED = 1, HAUL__INDEX_HAS_LOOSE = 2 };

/* An entry's flags. The first two and the last are written. */
enum {
    HAUL__ENTRY_FRAMED = 1,
    HAUL__ENTRY_REPEATS = 2,
    HAUL__ENTRY_UNHASHED = 4, /* it is in no index; the next two come only with this */
    HAUL__ENTRY_SPARSE = 8,
    HAUL__ENTRY_ZIP = 16,    /* `offset` is that of its local header, and `inner` its name's mark */
    HAUL__ENTRY_DEPENDS = 32 /* the index lists its dependencies */
};
enum { HAUL__ENTRY_FORM_SHIFT = 8 }; /* the bits from here up are written too; see cooked.h */

typedef struct haul__entry {
    uint64_t size;
    uint64_t offset, extent; /* the part of the bundle that is needed to get it */
    union {
        haul__hash hash;                       /* of its bytes; past HAUL__CHUNK, of its chunks' hashes */
        const struct haul__sparse_map *sparse; /* owned by the archive's members */
        struct {
            uint64_t packed;
            uint32_t crc;
            uint16_t method;
            bool is_encrypted;
        } zip;
    };
    uint32_t inner; /* past HAUL__CHUNK, its first chunk's number; else where it lies in a shared frame, or 0 */
    uint32_t bundle;
    uint32_t flags; /* HAUL__ENTRY_REPEATS: the next entry is the same name in another bundle */
} haul__entry;

/* Whether extracting it takes a decoder. */
static inline bool haul__entry_is_compressed(const haul__entry *entry) {
    return (entry->flags & HAUL__ENTRY_FRAMED) || ((entry->flags & HAUL__ENTRY_ZIP) && entry->zip.method);
}

/* Whether extracting it would notice bytes that are not its own. */
static inline bool haul__entry_is_verified(const haul__entry *entry) {
    return !(entry->flags & HAUL__ENTRY_UNHASHED) || (entry->flags & HAUL__ENTRY_ZIP);
}

typedef struct haul__chunk {
    haul__hash hash;
    uint64_t offset; /* from its entry's */
    uint32_t extent;
} haul__chunk;

static inline uint64_t haul__chunk_count(uint64_t size) {
    return size > HAUL__CHUNK ? (size - 1) / HAUL__CHUNK + 1 : 0;
}

typedef enum haul__section_kind {
    HAUL__SECTION_ENTRIES,
    HAUL__SECTION_SLOTS,
    HAUL__SECTION_CHUNKS,
    HAUL__SECTION_BUNDLES,
    HAUL__SECTION_NAMES,
    HAUL__SECTION_DEPENDENTS, /* this and the next are left out where nothing has dependencies */
    HAUL__SECTION_DEPENDENCIES,
    HAUL__SECTION_COUNT
} haul__section_kind;

typedef struct haul__section {
    uint32_t stride, offset, count;
} haul__section;

/* Where an index lies in its file. */
typedef struct haul__index_place {
    uint64_t offset, size;
    bool in_blocks; /* a zstd block header comes before each 128 KiB */
} haul__index_place;

typedef struct haul__index {
    const haul_allocator *allocator;
    haul__index_place place;
    haul_bytes memory; /* the file, if pages are used in place; otherwise they are copies */
    _Atomic(const uint8_t *) *pages;
    size_t page_count;
    _Atomic uint32_t guess; /* the entry after the one last found: readers often go in order */
    _Atomic(struct haul__index_unicode *) unicode;
    haul__hash id;
    uint32_t flags;
    uint64_t archive_size;
    haul__section sections[HAUL__SECTION_COUNT];
} haul__index;

/* `medium` is where missing pages come from; it may be NULL if the index lies in memory. */
typedef struct haul__index_reader {
    haul__index *index;
    const haul__medium *medium;
    haul_error *error;
} haul__index_reader;

/* How many bytes haul__index_locate needs to see, given the first `size`. It may grow as more are known. */
size_t haul__index_head_size(const uint8_t *head, size_t size);
#define HAUL__INDEX_HEAD_MAX 528
/* Whether an archive that starts with `head` has an index. */
bool haul__index_locate(const uint8_t *head, size_t size, haul__index_place *place);
uint64_t haul__index_end(haul__index_place place);

/* `medium` is a file or one block. */
bool haul__index_open(haul__index *index, const haul_allocator *allocator, const haul__medium *medium,
                      haul__index_place place, haul_error *error);
void haul__index_close(haul__index *index);
/* Whether the index describes this very archive, and not one that it was appended to or recompressed from. */
bool haul__index_describes(const haul__index *index, uint64_t archive_size);

#define HAUL__NO_ENTRY UINT32_MAX

/* Entries are numbered in the order of their names. These fail only if the index cannot be read. */
bool haul__index_find(const haul__index_reader *reader, const char *name, uint32_t *number, haul__entry *entry);
/* Appends each name that is a variant of `name`, with its NUL. The first `name` outside ASCII reads every entry. */
bool haul__index_variants(const haul__index_reader *reader, const char *name, haul__buffer *out);
/* Whether the pages at hand show that it has neither `name` nor a variant of it. It reads no file. */
bool haul__index_lacks(haul__index *index, const char *name);
/* The first entry that does not sort before `name`. */
bool haul__index_seek(const haul__index_reader *reader, const char *name, uint32_t *number);
/* `name`, if given, holds HAUL__NAME_MAX. */
bool haul__index_entry(const haul__index_reader *reader, uint32_t number, haul__entry *entry, char *name);
bool haul__index_chunk(const haul__index_reader *reader, uint64_t number, haul__chunk *chunk);
/* The piece of an entry that holds its byte `at`: the entry itself, or past HAUL__CHUNK one chunk as an entry. */
bool haul__entry_piece(const haul__index_reader *reader, const haul__entry *entry, uint64_t at, haul__entry *piece);
/* Replaces `out` with the list of a name's first entry, for archive/dependencies.h; with nothing if it has none. */
bool haul__index_dependencies(const haul__index_reader *reader, uint32_t number, haul__buffer *out);
/* Reads and checks every page, so that nothing needs the medium afterwards. */
bool haul__index_load(const haul__index_reader *reader);
bool haul__index_bundle(const haul__index_reader *reader, uint32_t number, char *name, char *file, uint64_t *size);
/* How many bytes at a bundle's start hold only its own index; 0 if that is not known. */
uint32_t haul__index_bundle_head(const haul__index_reader *reader, uint32_t number);

/* Ignores the case of ASCII letters, so that such variants of a name are found side by side. */
uint32_t haul__index_slot_of(const char *name, size_t length, uint32_t slot_count);

/* Writing */

typedef struct haul__index_item {
    const char *name;
    haul__entry entry;   /* the writer sets HAUL__ENTRY_REPEATS and the number of the first chunk */
    haul__chunk *chunks; /* past HAUL__CHUNK */
    haul_span dependencies;
    uint32_t form;
} haul__index_item;

typedef struct haul__index_bundle_item {
    const char *name, *file;
    uint64_t size, head_size;
} haul__index_bundle_item;

typedef struct haul__index_plan {
    const haul__index_item *items; /* sorted by name */
    size_t item_count;
    const haul__index_bundle_item *bundles;
    size_t bundle_count;
    uint32_t flags;
    uint64_t archive_size;
} haul__index_plan;

/* Replaces `out` with the index, a multiple of 512 bytes. Its size depends on no offset and no hash. */
bool haul__index_write(const haul_allocator *allocator, const haul__index_plan *plan, haul__buffer *out, haul__hash *id,
                       haul_error *error);

#endif
