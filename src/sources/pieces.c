#include "sources/pieces.h"

#include "base/error.h"
#include "base/little_endian.h"

#define MAGIC "haulsegm"
enum { VERSION_AT = 8, GENERATION_AT = 12, COUNT_AT = 16, VERSION = 1 };
enum { ROW_OFFSET = 16, ROW_EXTENT = 20, ROW_SIZE = 24, ROW_INNER = 28, ROW_FLAGS = 32 };

static haul__cache *cache_of(const haul__pieces *pieces) {
    return pieces->source->sources->ports.cache;
}

static const haul_allocator *allocator_of(const haul__pieces *pieces) {
    return pieces->source->sources->allocator;
}

void haul__segment_table_write(uint8_t *out, const haul__entry *rows, size_t count, uint32_t generation) {
    size_t checked = haul__segment_table_size(count) - HAUL__SEGMENT_CHECK;
    memcpy(out, MAGIC, sizeof MAGIC);
    haul__put(out + VERSION_AT, 4, VERSION);
    haul__put(out + GENERATION_AT, 4, generation);
    haul__put(out + COUNT_AT, 4, count);
    uint64_t offset = haul__segment_table_size(count);
    for (size_t i = 0; i < count; i++) {
        uint8_t *row = out + HAUL__SEGMENT_HEADER + i * HAUL__SEGMENT_ROW;
        offset += i && rows[i].offset != rows[i - 1].offset ? rows[i - 1].extent : 0;
        memcpy(row, &rows[i].hash, sizeof rows[i].hash);
        haul__put(row + ROW_OFFSET, 4, offset);
        haul__put(row + ROW_EXTENT, 4, rows[i].extent);
        haul__put(row + ROW_SIZE, 4, rows[i].size);
        haul__put(row + ROW_INNER, 4, rows[i].inner);
        haul__put(row + ROW_FLAGS, 4, rows[i].flags & HAUL__ENTRY_FRAMED);
    }
    haul__put(out + checked, HAUL__SEGMENT_CHECK, haul__hash64(out, checked, 0));
}

static haul__known_segment *known_segment(const haul__pieces *pieces, haul__hash id) {
    haul__map_node *node = haul__map_find(&pieces->by_id, haul__get64(id.bytes));
    while (node && !haul__hash_equal(((haul__known_segment *)node)->id, id))
        node = haul__map_find_next(node);
    return (haul__known_segment *)node;
}

haul__known_segment *haul__pieces_add_segment(haul__pieces *pieces, haul__hash id, const uint8_t *table) {
    const haul_allocator *allocator = allocator_of(pieces);
    haul__known_segment *segment = known_segment(pieces, id);
    if (segment)
        return segment;
    if (!(segment = haul__arena_alloc(allocator, &pieces->source->sources->arena, sizeof *segment)))
        return NULL;
    *segment = (haul__known_segment){.id = id,
                                     .number = (uint32_t)HAUL__COUNT(pieces->segments, void *),
                                     .generation = haul__get32(table + GENERATION_AT),
                                     .seen_in = pieces->refreshes};
    if (!haul__buffer_append(allocator, &pieces->segments, (void *)&segment, sizeof(void *)) ||
        !haul__map_insert(allocator, &pieces->by_id, &segment->node, haul__get64(id.bytes)))
        return NULL;
    pieces->generation = HAUL__MAX(pieces->generation, segment->generation);
    for (size_t i = 0; i < haul__get32(table + COUNT_AT); i++) {
        const uint8_t *row = table + HAUL__SEGMENT_HEADER + i * HAUL__SEGMENT_ROW;
        haul__entry piece = {.size = haul__get32(row + ROW_SIZE),
                             .offset = haul__get32(row + ROW_OFFSET),
                             .extent = haul__get32(row + ROW_EXTENT),
                             .inner = haul__get32(row + ROW_INNER),
                             .bundle = segment->number,
                             .flags = haul__get32(row + ROW_FLAGS) & HAUL__ENTRY_FRAMED};
        memcpy(&piece.hash, row, sizeof piece.hash);
        segment->whole_size = HAUL__MAX(segment->whole_size, piece.offset + piece.extent);
        if (!haul__piece_table_add(allocator, &pieces->table, &piece))
            return NULL;
    }
    return segment;
}

/* Without the lock. False if it is damaged, cut short or of a later format, which all cost only a download. */
static bool read_table(const haul__pieces *pieces, haul__hash id, haul__buffer *table) {
    haul__segment file;
    uint8_t header[HAUL__SEGMENT_HEADER];
    if (!haul__segment_peek(cache_of(pieces), &pieces->origin, id, &file, NULL))
        return false;
    bool ok = haul__segment_read(&file, 0, header, sizeof header, NULL) && memcmp(header, MAGIC, VERSION_AT) == 0 &&
              haul__get32(header + VERSION_AT) == VERSION &&
              haul__get32(header + COUNT_AT) <= HAUL__MIN(file.size, INT32_MAX) / HAUL__SEGMENT_ROW;
    size_t size = ok ? haul__segment_table_size(haul__get32(header + COUNT_AT)) : 0;
    ok = ok && haul__buffer_room(allocator_of(pieces), table, size) &&
         haul__segment_read(&file, 0, table->data, size, NULL) &&
         haul__hash64(table->data, size - HAUL__SEGMENT_CHECK, 0) ==
             haul__get64(table->data + size - HAUL__SEGMENT_CHECK);
    haul__segment_close(&file);
    return ok;
}

static bool open_segment(void *user, haul_request *request, haul_file *file, haul_error *error) {
    const haul__pieces *pieces = user;
    const haul__known_segment *known = request->data;
    haul__segment *segment = haul__alloc(allocator_of(pieces), sizeof *segment);
    if (!segment)
        return haul__fail_memory(error);
    file->handle = segment;
    file->description.size = known->whole_size;
    if (haul__segment_open(cache_of(pieces), &pieces->origin, known->id, segment, error))
        return true;
    haul__free(allocator_of(pieces), segment, sizeof *segment);
    return false;
}

static bool read_segment(void *user, void *handle, uint64_t offset, void *out, size_t size, haul_error *error) {
    (void)user;
    return haul__segment_read(handle, offset, out, size, error);
}

static void close_segment(void *user, void *handle) {
    haul__segment_close(handle);
    haul__free(allocator_of(user), handle, sizeof(haul__segment));
}

static haul__pieces *create(haul__source *source) {
    haul__pieces *pieces = haul__arena_alloc(source->sources->allocator, &source->sources->arena, sizeof *pieces);
    if (pieces)
        *pieces = (haul__pieces){
            .source = source,
            .origin = haul__origin_of(source->root),
            .port.protocol = {
                .user = pieces, .open = open_segment, .read_at = read_segment, .close_file = close_segment}};
    return pieces;
}

bool haul__pieces_refresh(haul__source *source) {
    haul__sources *sources = source->sources;
    haul__pieces *pieces = source->pieces = source->pieces ? source->pieces : create(source);
    if (!pieces)
        return false;
    haul__buffer listed = {0}, table = {0};
    uint64_t refresh = ++pieces->refreshes;
    bool ok = true;
    haul__unlock(sources->scheduler);
    haul__segments_list(cache_of(pieces), &pieces->origin, &listed, NULL);
    haul__lock(sources->scheduler);
    for (size_t i = 0; ok && i < HAUL__COUNT(listed, haul__segment_info); i++) {
        const haul__segment_info *info = &HAUL__ITEMS(listed, haul__segment_info)[i];
        haul__known_segment *segment = known_segment(pieces, info->id);
        if (!segment) {
            haul__unlock(sources->scheduler);
            bool is_sound = read_table(pieces, info->id, &table);
            haul__lock(sources->scheduler);
            ok = !is_sound || (segment = haul__pieces_add_segment(pieces, info->id, table.data));
        }
        if (segment) {
            segment->size = HAUL__MAX(segment->size, info->size);
            segment->seen_in = HAUL__MAX(segment->seen_in, refresh);
        }
    }
    for (size_t i = 0; ok && i < HAUL__COUNT(pieces->segments, void *); i++) {
        haul__known_segment *segment = HAUL__ITEMS(pieces->segments, haul__known_segment *)[i];
        segment->size = segment->seen_in < refresh && !segment->is_being_written ? 0 : segment->size;
    }
    haul__buffer_free(sources->allocator, &listed);
    haul__buffer_free(sources->allocator, &table);
    return ok;
}

void haul__pieces_free(haul__pieces *pieces) {
    if (!pieces)
        return;
    haul__piece_table_free(allocator_of(pieces), &pieces->table);
    haul__buffer_free(allocator_of(pieces), &pieces->segments);
    haul__map_free(allocator_of(pieces), &pieces->by_id);
}

haul__entry *haul__pieces_find(const haul__pieces *pieces, haul__hash hash) {
    haul__entry *best = NULL;
    size_t probes = 0;
    for (haul__entry *row; (row = haul__piece_table_next(&pieces->table, hash, &probes));) {
        const haul__known_segment *segment = haul__segment_of(pieces, row);
        if (!(row->flags & HAUL__PIECE_DAMAGED) && row->offset + row->extent <= segment->size &&
            (!best || segment->generation > haul__segment_of(pieces, best)->generation))
            best = row;
    }
    return best;
}

bool haul__pieces_has_entry(const haul__bundle *bundle, const haul__entry *entry) {
    haul__entry piece;
    for (uint64_t at = 0; at < entry->size; at += HAUL__CHUNK)
        if (!haul__entry_piece(&(haul__index_reader){&bundle->release->index, NULL, NULL}, entry, at, &piece) ||
            !haul__pieces_has(bundle->source->pieces, piece.hash))
            return false;
    return true;
}

/* A reference, or NULL. It drops the lock. */
static haul__contents *contents_of(haul__pieces *pieces, haul__known_segment *segment, haul_error *error) {
    if (!segment->bundle) {
        if (!(segment->bundle = haul__bundle_create(pieces->source, &pieces->port, "", "")))
            return (void)haul__fail_memory(error), NULL;
        segment->bundle->is_plain = true;
        segment->bundle->segment = segment;
    }
    haul__bundle *bundle = segment->bundle;
    haul__contents *opened = bundle->contents ? NULL : haul__contents_open(bundle, error);
    if (bundle->contents)
        haul__contents_release(opened);
    else
        bundle->contents = opened;
    if (bundle->contents)
        bundle->contents->references++;
    return bundle->contents;
}

static bool read_row(haul__pieces *pieces, haul__entry row, const haul_bytes *room, haul_bytes *bytes,
                     haul_error *error) {
    haul__contents *contents = contents_of(pieces, haul__segment_of(pieces, &row), error);
    haul__medium medium;
    bool has_changed, ok = contents && haul__contents_acquire(contents, &medium, error);
    if (ok) {
        ok = haul__contents_extract(contents, &row, &medium, room, bytes, &has_changed, error);
        haul__contents_let_go(contents);
    } else if (error->code == HAUL_ERROR_NOT_FOUND) {
        haul__segment_of(pieces, &row)->size = 0;
    }
    haul__contents_release(contents);
    return ok;
}

bool haul__pieces_read(haul__pieces *pieces, const haul__entry *piece, const haul_bytes *room, haul_bytes *bytes,
                       haul_error *error) {
    for (haul__entry *row; (row = haul__pieces_find(pieces, piece->hash));) {
        size_t number = (size_t)(row - haul__piece_at(&pieces->table, 0));
        error->code = HAUL_OK;
        bool ok = row->size == piece->size && read_row(pieces, *row, room, bytes, error);
        if (!ok && error->code == HAUL_ERROR_MEMORY)
            return false;
        haul__piece_at(&pieces->table, number)->flags |= ok ? HAUL__PIECE_VERIFIED : HAUL__PIECE_DAMAGED;
        if (ok)
            return true;
    }
    error->code = HAUL_OK;
    return false;
}
