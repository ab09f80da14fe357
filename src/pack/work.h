/* The work folder, where one run leaves lists of what it did for the next. Nothing there is needed, and nothing is
 * believed unchecked: what is missing, damaged or from other settings only costs the work again. */
#ifndef HAUL_PACK_WORK_H
#define HAUL_PACK_WORK_H

#include "pack/job.h"

/* Only finds its path. */
bool haul__work_locate(haul__pack *pack);
/* Also gives the inputs their stamps, so call it before any is read. Without the folder, packing goes on. */
void haul__work_open(haul__pack *pack);
void haul__work_close(haul__pack *pack);

/* A file's size, times and identity. */
haul__hash haul__stamp_of(const haul__os_info *info);

static inline bool haul__is_stamped(haul__hash stamp) {
    return !haul__hash_equal(stamp, (haul__hash){0});
}

/* A run of records as they lie in memory. Zero is empty. */
typedef struct haul__work_list {
    haul_bytes bytes;
    size_t at;
    uint64_t saved_at;
} haul__work_list;

/* `settings` is all that the records' meaning depends on, beside the versions of haul and zstd. */
void haul__work_load(haul__pack *pack, const char *name, uint64_t settings, haul__work_list *list);
void haul__work_save(haul__pack *pack, const char *name, uint64_t settings, const haul__buffer *records);

/* The next `size` bytes, aligned to 8, or NULL past the end. */
const void *haul__work_take(haul__work_list *list, uint64_t size);
bool haul__work_put(haul__pack *pack, haul__buffer *records, const void *data, size_t size);

/* Whether a file of haul's own is surely as it was when the list was saved with `stamp`. */
bool haul__work_vouches(const haul__work_list *list, haul__hash stamp, const haul__os_info *info);

#endif
