#include "sources/piece_writer.h"

#include "base/error.h"

/* A segment is evicted whole, and its table is written before any of its bytes have come. */
enum { LARGEST_SEGMENT = 16 * 1024 * 1024, MOST_ROWS = 8192 };

static haul__sources *sources_of(const haul__piece_writer *writer) {
    return writer->pieces->source->sources;
}

static const haul__entry *planned(const haul__piece_writer *writer, size_t i) {
    return &HAUL__ITEMS(writer->plan, haul__entry)[i];
}

bool haul__piece_writer_plan(haul__piece_writer *writer, haul__pieces *pieces, const haul__entry *piece) {
    writer->pieces = pieces;
    return !piece->extent || piece->extent > 2 * HAUL__CHUNK ||
           haul__buffer_append(sources_of(writer)->allocator, &writer->plan, piece, sizeof *piece);
}

static void end_segment(haul__piece_writer *writer) {
    haul__segment_close(&writer->file);
    if (writer->segment) {
        writer->segment->is_being_written = false;
        writer->segment->seen_in = writer->pieces->refreshes;
    }
    writer->segment = NULL;
}

/* The pieces of a shared frame stay together. */
static size_t end_of_segment(const haul__piece_writer *writer) {
    size_t end = writer->next + 1;
    for (uint64_t size = planned(writer, writer->next)->extent; end < HAUL__COUNT(writer->plan, haul__entry); end++) {
        if (planned(writer, end)->offset == planned(writer, end - 1)->offset)
            continue;
        if ((size += planned(writer, end)->extent) > LARGEST_SEGMENT || end - writer->next >= MOST_ROWS)
            break;
    }
    return end;
}

static bool begin_segment(haul__piece_writer *writer, haul_error *error) {
    haul__sources *sources = sources_of(writer);
    haul__pieces *pieces = writer->pieces;
    haul__lock(sources->scheduler);
    end_segment(writer);
    uint32_t generation = ++pieces->generation;
    haul__unlock(sources->scheduler);
    writer->end = end_of_segment(writer);
    size_t size = haul__segment_table_size(writer->end - writer->next);
    uint8_t *table = haul__buffer_room(sources->allocator, &writer->gathered, size);
    if (!table)
        return haul__fail_memory(error);
    haul__segment_table_write(table, planned(writer, writer->next), writer->end - writer->next, generation);
    if (!haul__segment_create(sources->ports.cache, &pieces->origin, &writer->file, error) ||
        !haul__segment_append(&writer->file, table, size, error))
        return false;
    haul__lock(sources->scheduler);
    if ((writer->segment = haul__pieces_add_segment(pieces, writer->file.id, table)))
        writer->segment->is_being_written = true;
    haul__unlock(sources->scheduler);
    return writer->segment || haul__fail_memory(error);
}

static bool flush(haul__piece_writer *writer, const uint8_t *data, size_t size, haul_error *error) {
    haul__scheduler *scheduler = sources_of(writer)->scheduler;
    writer->gathered.size = 0;
    if (!haul__segment_append(&writer->file, data, size, error))
        return false;
    haul__lock(scheduler);
    writer->segment->size = writer->file.size;
    haul__unlock_quietly(scheduler);
    return true;
}

static bool flush_gathered(haul__piece_writer *writer, haul_error *error) {
    return !writer->gathered.size || flush(writer, writer->gathered.data, writer->gathered.size, error);
}

static bool take(haul__piece_writer *writer, uint64_t position, const uint8_t *data, size_t size, haul_error *error) {
    uint64_t end = position + size;
    while (!haul__piece_writer_is_done(writer) && planned(writer, writer->next)->offset < end) {
        const haul__entry *piece = planned(writer, writer->next);
        if (writer->next == writer->end && (!flush_gathered(writer, error) || !begin_segment(writer, error)))
            return false;
        uint64_t from = HAUL__MAX(position, piece->offset),
                 to = HAUL__MAX(from, HAUL__MIN(end, piece->offset + piece->extent));
        if (to - from == size ? !flush(writer, data, size, error)
                              : !haul__buffer_append(sources_of(writer)->allocator, &writer->gathered,
                                                     data + (from - position), (size_t)(to - from)) &&
                                    !haul__fail_memory(error))
            return false;
        if (to < piece->offset + piece->extent)
            break;
        while (++writer->next < writer->end && planned(writer, writer->next)->offset == piece->offset) {
        }
    }
    return flush_gathered(writer, error);
}

bool haul__piece_writer_take(haul__piece_writer *writer, uint64_t position, const uint8_t *data, size_t size,
                             haul_error *error) {
    if (!size || haul__piece_writer_is_done(writer) || take(writer, position, data, size, error))
        return true;
    writer->plan.size = writer->next = 0;
    return false;
}

void haul__piece_writer_close(haul__piece_writer *writer) {
    if (!writer->pieces)
        return;
    end_segment(writer);
    haul__buffer_free(sources_of(writer)->allocator, &writer->plan);
    haul__buffer_free(sources_of(writer)->allocator, &writer->gathered);
    *writer = (haul__piece_writer){0};
}
