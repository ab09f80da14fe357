#include "pack/writer.h"

#include "archive/frames.h"
#include "archive/tar.h"
#include "base/error.h"
#include "base/names.h"

#include <stdio.h>
#include <stdlib.h>

/* Whole aligned blocks let the OS cache a bundle in huge pages, which makes mapping it several times cheaper. */
enum { WRITE_BLOCK = 2 * 1024 * 1024 };

static bool flush(haul__pack *pack, haul__writer *writer) {
    size_t size = writer->staged.size;
    writer->staged.size = 0;
    return haul__os_draft_write(&writer->draft, writer->position - size, writer->staged.data, size, &pack->error);
}

/* Zeros, if `data` is NULL. */
static bool stage(haul__pack *pack, haul__writer *writer, const uint8_t *data, size_t size) {
    for (size_t done = 0; done < size;) {
        size_t count = HAUL__MIN(size - done, WRITE_BLOCK - writer->staged.size);
        if (!haul__buffer_append(&pack->allocator, &writer->staged, data ? data + done : NULL, count))
            return haul__fail_memory(&pack->error);
        writer->position += count;
        done += count;
        if (writer->staged.size == WRITE_BLOCK && !flush(pack, writer))
            return false;
    }
    return true;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const haul__index_item *)a)->name, ((const haul__index_item *)b)->name);
}

/* A release's own index lists the dependencies, so its bundles do not repeat them. */
static bool list_items(const haul__pack *pack, haul__writer *writer) {
    haul__planned *bundle = writer->bundle;
    size_t count = bundle->count + bundle->link_count;
    haul__planned_fill_links(bundle);
    writer->items.size = 0;
    if (!haul__buffer_append(&pack->allocator, &writer->items, bundle->items, count * sizeof *bundle->items))
        return false;
    for (size_t i = 0; pack->is_release && i < count; i++)
        HAUL__ITEMS(writer->items, haul__index_item)[i].dependencies.length = 0;
    if (bundle->link_count)
        qsort(writer->items.data, count, sizeof *bundle->items, compare_names);
    return true;
}

static bool make_head(haul__pack *pack, haul__writer *writer, uint64_t archive_size) {
    const haul_allocator *allocator = &pack->allocator;
    if (!list_items(pack, writer))
        return haul__fail_memory(&pack->error);
    haul__index_plan plan = {.items = HAUL__ITEMS(writer->items, haul__index_item),
                             .item_count = HAUL__COUNT(writer->items, haul__index_item),
                             .flags = pack->is_framed ? HAUL__INDEX_FRAMED : 0,
                             .archive_size = archive_size};
    haul__hash id;
    haul__buffer *head = &writer->head, *index = &writer->index;
    head->size = 0;
    if (!haul__index_write(allocator, &plan, index, &id, &pack->error))
        return false;
    if (!haul__tar_write_header(allocator, head, HAUL__INDEX_NAME, index->size))
        return haul__fail_memory(&pack->error);
    if (!pack->is_framed)
        return haul__buffer_append(allocator, head, index->data, index->size) || haul__fail_memory(&pack->error);
    uint8_t header[HAUL__TAR_BLOCK];
    memcpy(header, head->data, sizeof header);
    head->size = 0;
    haul__stored_frame frame = {.allocator = allocator, .out = head};
    haul__stored_add(&frame, header, sizeof header);
    haul__stored_add(&frame, index->data, index->size);
    return (haul__stored_close(&frame) && haul__frames_align(allocator, head)) || haul__fail_memory(&pack->error);
}

bool haul__writer_measure(haul__pack *pack, haul__planned *bundle) {
    haul__writer trial = {.bundle = bundle};
    bool ok = make_head(pack, &trial, 0);
    bundle->head_size = trial.head.size;
    const haul__hash outline[] = {haul__hash_of(trial.head.data, trial.head.size),
                                  haul__hash_of(bundle->link_targets, bundle->link_count * sizeof(size_t))};
    bundle->outline = haul__hash_of(outline, sizeof outline);
    trial.bundle = NULL;
    haul__writer_free(pack, &trial);
    return ok;
}

bool haul__writer_begin(haul__pack *pack, haul__writer *writer, haul__planned *bundle) {
    char folder[HAUL_LOCATOR_MAX];
    size_t length = pack->is_release ? strlen(pack->output) : (size_t)(haul__name_leaf(pack->output) - pack->output);
    (void)snprintf(folder, sizeof folder, "%.*s", (int)length, pack->output);
    if (!haul__os_make_folders(folder, &pack->error) || !haul__os_draft_open(&writer->draft, folder, &pack->error))
        return false;
    writer->bundle = bundle;
    writer->hash = (haul__hash){0};
    writer->position = 0;
    return stage(pack, writer, NULL, (size_t)bundle->head_size);
}

static void add_to_hash(haul__writer *writer, const haul__buffer *bytes) {
    const haul__hash chain[] = {writer->hash, haul__hash_of(bytes->data, bytes->size)};
    writer->hash = haul__hash_of(chain, sizeof chain);
}

static bool append(haul__pack *pack, haul__writer *writer, const haul__buffer *bytes) {
    add_to_hash(writer, bytes);
    return stage(pack, writer, bytes->data, bytes->size);
}

static bool place_chunks(haul__pack *pack, const haul__writer *writer, const haul__unit *unit) {
    haul__index_item *item = &unit->bundle->items[unit->first];
    haul__entry *entry = &item->entry;
    size_t end = unit->first_chunk + unit->chunk_count;
    if (!unit->first_chunk)
        entry->offset = writer->position + item->chunks[0].offset;
    for (size_t i = unit->first_chunk; i < end; i++)
        item->chunks[i].offset += writer->position - entry->offset;
    if (end < haul__chunk_count(entry->size))
        return true;
    entry->flags = pack->is_framed ? HAUL__ENTRY_FRAMED : 0;
    entry->extent = item->chunks[end - 1].offset + item->chunks[end - 1].extent;
    haul__hash *hashes = haul__alloc_zeroed(&pack->allocator, end, sizeof *hashes);
    if (!hashes)
        return haul__fail_memory(&pack->error);
    for (size_t i = 0; i < end; i++)
        hashes[i] = item->chunks[i].hash;
    entry->hash = haul__hash_of(hashes, end * sizeof *hashes);
    haul__free(&pack->allocator, hashes, end * sizeof *hashes);
    return true;
}

bool haul__writer_add(haul__pack *pack, haul__writer *writer, const haul__unit *unit, const haul__buffer *bytes) {
    for (size_t i = unit->first; !unit->chunk_count && i < unit->first + unit->count; i++)
        unit->bundle->items[i].entry.offset += writer->position;
    return (!unit->chunk_count || place_chunks(pack, writer, unit)) && append(pack, writer, bytes);
}

/* Last of all, since a link must follow its target. */
static bool add_links(const haul__pack *pack, const haul__planned *bundle, haul__stored_frame *frame) {
    haul__buffer header = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < bundle->link_count; i++) {
        header.size = 0;
        ok = haul__tar_write_link(&pack->allocator, &header, haul__member_name(bundle->inputs[bundle->count + i]),
                                  haul__member_name(bundle->inputs[bundle->link_targets[i]]));
        haul__stored_add_header(frame, header.data, header.size);
    }
    haul__buffer_free(&pack->allocator, &header);
    return ok;
}

static bool put_end_marker(haul__pack *pack, haul__writer *writer) {
    enum { MARKER = 2 * HAUL__TAR_BLOCK };
    haul__buffer *tail = &writer->head;
    haul__stored_frame frame = {.allocator = &pack->allocator, .out = tail};
    tail->size = 0;
    if (!add_links(pack, writer->bundle, &frame))
        return haul__fail_memory(&pack->error);
    if (pack->is_framed)
        haul__stored_add_zeros(&frame, MARKER);
    if (!(pack->is_framed ? haul__stored_close(&frame) : haul__buffer_append(&pack->allocator, tail, NULL, MARKER)))
        return haul__fail_memory(&pack->error);
    writer->bundle->size = writer->position + tail->size;
    return append(pack, writer, tail) && flush(pack, writer);
}

/* Only what every server and file system leaves alone. */
static void name_file(const haul__pack *pack, const haul__writer *writer, char *file, size_t capacity) {
    char stem[48];
    (void)snprintf(stem, sizeof stem, "%s", writer->bundle->name);
    for (char *c = stem; *c; c++)
        if (!strchr("abcdefghijklmnopqrstuvwxyz0123456789-_", haul__lower(*c)))
            *c = '_';
    (void)snprintf(file, capacity, "%s-%s.tar%s", stem, haul__hash_hex(writer->hash).text,
                   pack->is_framed ? ".zst" : "");
}

bool haul__writer_end(haul__pack *pack, haul__writer *writer) {
    haul__planned *bundle = writer->bundle;
    char file[128];
    if (!put_end_marker(pack, writer) || !make_head(pack, writer, bundle->size) ||
        !haul__os_draft_write(&writer->draft, 0, writer->head.data, writer->head.size, &pack->error))
        return false;
    add_to_hash(writer, &writer->head);
    name_file(pack, writer, file, sizeof file);
    if (!(bundle->file = haul__arena_text(&pack->allocator, &pack->arena, file)))
        return haul__fail_memory(&pack->error);
    writer->bundle = NULL;
    return haul__pack_publish_later(pack, &writer->draft, bundle->file);
}

void haul__writer_free(haul__pack *pack, haul__writer *writer) {
    if (writer->bundle)
        haul__os_draft_discard(&writer->draft);
    haul__buffer_free(&pack->allocator, &writer->index);
    haul__buffer_free(&pack->allocator, &writer->head);
    haul__buffer_free(&pack->allocator, &writer->items);
    haul__buffer_free(&pack->allocator, &writer->staged);
}
