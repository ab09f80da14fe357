/* The cache folder, which several processes may share. Every function may be called from any thread, and without the
 * store's lock, since it waits for the disk. The layout is in docs/formats.md. */
#ifndef HAUL_CACHE_CACHE_H
#define HAUL_CACHE_CACHE_H

#include "base/hash.h"
#include "base/memory.h"
#include "platform/files.h"
#include "platform/storage.h"

typedef struct haul__cache haul__cache;

/* Makes nothing on disk: the first write does. `allocator` outlives the cache. */
haul__cache *haul__cache_open(const haul_allocator *allocator, const char *folder, uint64_t limit, haul_error *error);
/* After every file and hold is closed. NULL is ignored. */
void haul__cache_close(haul__cache *cache);

uint64_t haul__cache_limit(const haul__cache *cache);
/* Haul's own folder in the cache, which it makes; for haul__os_temporary. NULL on failure. */
const char *haul__cache_folder(haul__cache *cache, haul_error *error);
/* Evicts now, if the cache is past its limit. Writes do this by themselves. */
void haul__cache_trim(haul__cache *cache);

/* The subfolder for one scheme, host and port. */
typedef struct haul__origin {
    char name[64];
} haul__origin;

haul__origin haul__origin_of(const char *locator);

/* Records: small files that are replaced as a whole. A key is any text. */

/* `durable` waits for the disk. */
bool haul__record_put(haul__cache *cache, const haul__origin *origin, const char *key, const void *data, size_t size,
                      bool durable, haul_error *error);
/* False if it is absent or damaged. It counts as a use. */
bool haul__record_get(haul__cache *cache, const haul__origin *origin, const char *key, haul_bytes *bytes);
void haul__record_remove(haul__cache *cache, const haul__origin *origin, const char *key);

/* Segments: files that only grow, and hold nothing but what was appended. After a kill, a failed append or damage,
 * any part may be missing or wrong, so their user checks what it reads. While one is open, no process evicts it. */

typedef struct haul__segment {
    haul__cache *cache; /* NULL if it is not open */
    haul__os_file file;
    haul__hash id;
    uint64_t size; /* when it was opened, plus what was appended here */
} haul__segment;

typedef struct haul__segment_info {
    haul__hash id;
    uint64_t size;
} haul__segment_info;

/* With an id that was never used, for appending and reading. */
bool haul__segment_create(haul__cache *cache, const haul__origin *origin, haul__segment *segment, haul_error *error);
/* One thread at a time. On failure `size` stays. */
bool haul__segment_append(haul__segment *segment, const void *data, size_t size, haul_error *error);
/* For reading. It counts as a use. */
bool haul__segment_open(haul__cache *cache, const haul__origin *origin, haul__hash id, haul__segment *segment,
                        haul_error *error);
/* The same, without counting. */
bool haul__segment_peek(haul__cache *cache, const haul__origin *origin, haul__hash id, haul__segment *segment,
                        haul_error *error);
/* What must come before those bytes can be read. */
haul__turn haul__segment_await(haul__cache *cache, const haul__origin *origin, haul__hash id, uint64_t offset,
                               uint64_t size);
/* Exactly `size` bytes. Several threads may read, while one appends. */
bool haul__segment_read(const haul__segment *segment, uint64_t offset, void *out, size_t size, haul_error *error);
/* A zeroed or closed one is ignored. */
void haul__segment_close(haul__segment *segment);
/* Even if it is pinned or open; whoever has it open can go on reading. */
void haul__segment_remove(haul__cache *cache, const haul__origin *origin, haul__hash id);
/* Appends a haul__segment_info for each, in no order. An origin that has no folder has none. */
bool haul__segments_list(haul__cache *cache, const haul__origin *origin, haul__buffer *out, haul_error *error);

/* Pins: records that are never evicted, and that keep other files of their origin from it too. Their keys are apart
 * from those of plain records. */

typedef struct haul__pinned {
    const haul__hash *segments;
    size_t segment_count;
    const char *const *records; /* keys */
    size_t record_count;
} haul__pinned;

/* Waits until the listed files are on the disk, and then replaces the key's pin at once, durably. If one of them is
 * missing it fails with HAUL_ERROR_NOT_FOUND, and the earlier pin stays. */
bool haul__pin_put(haul__cache *cache, const haul__origin *origin, const char *key, const void *data, size_t size,
                   const haul__pinned *pinned, haul_error *error);
bool haul__pin_get(haul__cache *cache, const haul__origin *origin, const char *key, haul_bytes *bytes);
void haul__pin_remove(haul__cache *cache, const haul__origin *origin, const char *key);

/* While anyone holds an origin, no process evicts anything of it. So a sync takes a hold, looks at what is there,
 * writes the rest, pins it all, and releases. A hold lapses when its process dies. */

typedef struct haul__hold {
    haul__cache *cache; /* NULL if it is not held */
    haul__os_file file;
} haul__hold;

bool haul__hold_take(haul__cache *cache, const haul__origin *origin, haul__hold *hold, haul_error *error);
/* Then trims. A zeroed or released one is ignored. */
void haul__hold_release(haul__hold *hold);

#endif
