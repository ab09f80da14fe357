#include "base/error.h"
#include "cache/folder.h"

bool haul__segment_create(haul__cache *cache, const haul__origin *origin, haul__segment *segment, haul_error *error) {
    haul__cache_name name = {.kind = HAUL__CACHE_SEGMENT};
    *segment = (haul__segment){0};
    if (!haul__cache_create(cache, origin, &name, &segment->file, error))
        return false;
    segment->cache = cache;
    segment->id = name.id;
    return true;
}

bool haul__segment_append(haul__segment *segment, const void *data, size_t size, haul_error *error) {
    if (!haul__cache_write(segment->cache, segment->file, segment->size, data, size, error))
        return false;
    segment->size += size;
    return true;
}

bool haul__segment_peek(haul__cache *cache, const haul__origin *origin, haul__hash id, haul__segment *segment,
                        haul_error *error) {
    *segment = (haul__segment){.id = id};
    if (!haul__os_open_shared(haul__cache_path_of(cache, origin, (haul__cache_name){id, HAUL__CACHE_SEGMENT}).text,
                              HAUL__OS_READ, &segment->file, &segment->size, error))
        return false;
    segment->cache = cache;
    return true;
}

bool haul__segment_open(haul__cache *cache, const haul__origin *origin, haul__hash id, haul__segment *segment,
                        haul_error *error) {
    if (!haul__segment_peek(cache, origin, id, segment, error))
        return false;
    haul__os_touch(segment->file);
    return true;
}

haul__turn haul__segment_await(haul__cache *cache, const haul__origin *origin, haul__hash id, uint64_t offset,
                               uint64_t size) {
    return haul__os_await_bytes(haul__cache_path_of(cache, origin, (haul__cache_name){id, HAUL__CACHE_SEGMENT}).text,
                                offset, size);
}

bool haul__segment_read(const haul__segment *segment, uint64_t offset, void *out, size_t size, haul_error *error) {
    size_t count = size;
    return haul__os_read_at(segment->file, offset, out, &count, error) &&
           (count == size ||
            haul__fail(error, HAUL_ERROR_TRUNCATED, "a file in %s is cut short; try again", segment->cache->root));
}

void haul__segment_close(haul__segment *segment) {
    if (segment->cache)
        haul__os_close(segment->file);
    segment->cache = NULL;
}

void haul__segment_remove(haul__cache *cache, const haul__origin *origin, haul__hash id) {
    haul__cache_remove(cache, origin, (haul__cache_name){id, HAUL__CACHE_SEGMENT});
}

typedef struct found {
    const haul_allocator *allocator;
    haul__buffer *out;
    bool ok;
} found;

static bool add_segment(void *user, haul__cache_name name, const haul__os_info *info) {
    found *self = user;
    haul__segment_info segment = {name.id, info->size};
    if (name.kind == HAUL__CACHE_SEGMENT)
        self->ok = haul__buffer_append(self->allocator, self->out, &segment, sizeof segment);
    return self->ok;
}

bool haul__segments_list(haul__cache *cache, const haul__origin *origin, haul__buffer *out, haul_error *error) {
    found self = {cache->allocator, out, true};
    return haul__origin_list(cache, origin, add_segment, &self, error) && (self.ok || haul__fail_memory(error));
}
