#include "archive/sparse.h"

bool haul__sparse_add(const haul_allocator *allocator, haul__sparse_builder *builder, uint64_t number) {
    builder->has_start = !builder->has_start;
    if (builder->has_start) {
        builder->start = number;
        return true;
    }
    builder->is_malformed |= number && builder->start < builder->end;
    if (!number || builder->is_malformed)
        return true;
    haul__run run = {builder->start, number, builder->stored};
    builder->end = run.start + run.size;
    builder->stored += run.size;
    return haul__buffer_append(allocator, &builder->runs, &run, sizeof run);
}

bool haul__sparse_fits(const haul__sparse_builder *builder, uint64_t size, uint64_t stored) {
    return !builder->is_malformed && !builder->has_start && builder->end <= size && builder->stored == stored;
}

static size_t first_run_past(const haul__sparse_map *map, uint64_t position) {
    size_t low = 0, high = map->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (map->runs[middle].start + map->runs[middle].size <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t offset_in(const haul__entry *entry, const haul__run *run, uint64_t position) {
    return entry->offset + run->stored_at + (HAUL__MAX(position, run->start) - run->start);
}

uint64_t haul__sparse_offset(const haul__entry *entry, uint64_t position) {
    size_t number = first_run_past(entry->sparse, position);
    return number < entry->sparse->count ? offset_in(entry, &entry->sparse->runs[number], position)
                                         : entry->offset + entry->extent;
}

bool haul__sparse_read(const haul__entry *entry, const haul__medium *medium, uint64_t position, uint8_t *out,
                       size_t size, haul_error *error) {
    const haul__sparse_map *map = entry->sparse;
    uint64_t end = position + size, done = position;
    for (size_t i = first_run_past(map, position); i < map->count && map->runs[i].start < end; i++) {
        const haul__run *run = &map->runs[i];
        uint64_t from = HAUL__MAX(run->start, position);
        memset(out + (done - position), 0, (size_t)(from - done));
        done = HAUL__MIN(run->start + run->size, end);
        if (!haul__medium_read(medium, offset_in(entry, run, from), out + (from - position), (size_t)(done - from),
                               error))
            return false;
    }
    memset(out + (done - position), 0, (size_t)(end - done));
    return true;
}
