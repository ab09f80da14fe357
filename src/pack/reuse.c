#include "pack/reuse.h"

#include "base/error.h"
#include "pack/work.h"

#include <stdio.h>

#define LIST_NAME "haul-bundles.list"

/* Its units follow, and then its entries as they were placed, each with its chunks. */
typedef struct bundle_record {
    haul__hash key, stamp;
    uint64_t size, units_size, entries_size;
    char file[128];
} bundle_record;

/* Its entries or chunks follow, as the encoder left them. */
typedef struct unit_record {
    haul__hash stamps, content, bytes;
    uint64_t position, size, rows_size;
} unit_record;

typedef struct known {
    haul__map_node node;
    haul__hash key;
    const bundle_record *bundle;
    const unit_record *unit; /* NULL if the key is the bundle's */
} known;

typedef struct haul__reuse {
    haul__work_list saved;
    haul__map known;
    haul__buffer records; /* for the next run */
    haul__buffer units;   /* of the bundle that is being written */
    haul__hash stamps;    /* the same, chained */
    size_t last_noted;    /* its place in `records` */
} reuse;

static const haul__hash chain_start = {{1}};

/* What is unknown makes the whole unknown. */
static haul__hash chain(haul__hash so_far, haul__hash next) {
    const haul__hash pair[] = {so_far, next};
    return haul__is_stamped(so_far) && haul__is_stamped(next) ? haul__hash_of(pair, sizeof pair) : (haul__hash){0};
}

/* A key covers all that a unit's bytes depend on, beside the settings. */
static haul__hash key_of(const haul__unit *unit, bool by_content) {
    const uint64_t shape[] = {by_content, unit->first_chunk, unit->chunk_count};
    haul__hash key = haul__hash_of(shape, sizeof shape);
    for (size_t i = unit->first; i < unit->first + (unit->chunk_count ? 1 : unit->count); i++) {
        const haul__input *input = unit->bundle->inputs[i];
        const haul__index_item *item = &unit->bundle->items[i];
        const char *name = haul__member_name(input);
        const haul__hash header[] = {haul__hash_of(name, strlen(name)),
                                     haul__hash_of(&input->size, sizeof input->size)};
        key = chain(key, haul__hash_of(header, sizeof header));
        if (!by_content || !unit->chunk_count)
            key = chain(key, by_content ? item->entry.hash : input->stamp);
        for (size_t j = 0; by_content && j < unit->chunk_count; j++)
            key = chain(key, item->chunks[unit->first_chunk + j].hash);
    }
    return key;
}

static uint64_t settings_of(const haul__pack *pack) {
    return (uint64_t)pack->options.level << 8 | (uint64_t)pack->options.store << 2 | (uint64_t)pack->is_framed << 1 |
           pack->is_release;
}

static bool add_known(haul__pack *pack, haul__hash key, const bundle_record *bundle, const unit_record *unit) {
    if (!haul__is_stamped(key))
        return true;
    known *added = haul__arena_alloc(&pack->allocator, &pack->arena, sizeof *added);
    if (added)
        *added = (known){.key = key, .bundle = bundle, .unit = unit};
    return (added &&
            haul__map_insert(&pack->allocator, &pack->reuse->known, &added->node, haul__hash64(&key, sizeof key, 0))) ||
           haul__fail_memory(&pack->error);
}

static const known *find(const reuse *self, haul__hash key) {
    const haul__map_node *node = haul__map_find(&self->known, haul__hash64(&key, sizeof key, 0));
    while (node && !haul__hash_equal(((const known *)node)->key, key))
        node = haul__map_find_next(node);
    return (const known *)node;
}

static bool add_units(haul__pack *pack, const bundle_record *bundle) {
    haul__work_list units = {.bytes = {(const uint8_t *)(bundle + 1), (size_t)bundle->units_size, NULL}};
    bool ok = true;
    for (const unit_record *unit;
         ok && (unit = haul__work_take(&units, sizeof *unit)) && haul__work_take(&units, unit->rows_size);)
        ok = add_known(pack, unit->stamps, bundle, unit) && add_known(pack, unit->content, bundle, unit);
    return ok;
}

bool haul__reuse_open(haul__pack *pack) {
    if (!pack->work.is_open)
        return true;
    reuse *self = pack->reuse = haul__arena_alloc(&pack->allocator, &pack->arena, sizeof *self);
    if (!self)
        return haul__fail_memory(&pack->error);
    self->stamps = chain_start;
    haul__work_load(pack, LIST_NAME, settings_of(pack), &self->saved);
    bool ok = true;
    for (const bundle_record *bundle; ok && (bundle = haul__work_take(&self->saved, sizeof *bundle)) &&
                                      haul__work_take(&self->saved, bundle->units_size + bundle->entries_size);)
        ok = add_known(pack, bundle->key, bundle, NULL) && add_units(pack, bundle);
    return ok;
}

void haul__reuse_save(haul__pack *pack) {
    if (pack->reuse)
        haul__work_save(pack, LIST_NAME, settings_of(pack), &pack->reuse->records);
}

void haul__reuse_close(haul__pack *pack) {
    reuse *self = pack->reuse;
    if (!self)
        return;
    haul_bytes_release(&self->saved.bytes);
    haul__map_free(&pack->allocator, &self->known);
    haul__buffer_free(&pack->allocator, &self->records);
    haul__buffer_free(&pack->allocator, &self->units);
}

static haul__hash bundle_key(const haul__planned *bundle, haul__hash stamps) {
    return chain(chain(stamps, bundle->outline), haul__hash_of(bundle->name, strlen(bundle->name)));
}

static size_t chunks_size(const haul__index_item *item) {
    return (size_t)haul__chunk_count(item->entry.size) * sizeof(haul__chunk);
}

bool haul__reuse_bundle(haul__pack *pack, haul__planned *bundle, const haul__unit *units, size_t count) {
    reuse *self = pack->reuse;
    if (!self || !self->known.count)
        return true;
    haul__hash stamps = chain_start;
    for (size_t i = 0; i < count; i++)
        stamps = chain(stamps, key_of(&units[i], false));
    const known *found = find(self, bundle_key(bundle, stamps));
    char path[HAUL_LOCATOR_MAX];
    haul__os_info info;
    if (!found || !haul__pack_path_of(pack, found->bundle->file, path, NULL) || !haul__os_stat(path, &info, NULL) ||
        !haul__work_vouches(&self->saved, found->bundle->stamp, &info))
        return true;
    const bundle_record *record = found->bundle;
    const uint8_t *row = (const uint8_t *)(record + 1) + record->units_size;
    for (haul__index_item *item = bundle->items; item < bundle->items + bundle->count; item++) {
        memcpy(&item->entry, row, sizeof item->entry);
        if (item->chunks)
            memcpy(item->chunks, row + sizeof item->entry, chunks_size(item));
        row += sizeof item->entry + chunks_size(item);
        pack->result.reused_bytes += item->entry.size;
    }
    bundle->file = record->file;
    bundle->size = record->size;
    pack->result.reused_bundles++;
    return haul__work_put(pack, &self->records, record, (size_t)(row - (const uint8_t *)record));
}

/* The old bundle may have been damaged or replaced, so the bytes must prove themselves. */
static bool copy_unit(const haul__pack *pack, const known *found, const haul__unit *unit, haul__buffer *out,
                      haul__unit_keys *keys) {
    char path[HAUL_LOCATOR_MAX];
    haul__os_file file;
    haul__os_info info;
    if (!found || !haul__pack_path_of(pack, found->bundle->file, path, NULL) ||
        !haul__os_open(path, &file, &info, NULL))
        return false;
    const unit_record *record = found->unit;
    size_t size = (size_t)record->size;
    out->size = 0;
    bool is_sound = haul__buffer_room(&pack->allocator, out, size) &&
                    haul__os_read_at(file, record->position, out->data, &size, NULL) &&
                    haul__hash_equal(haul__hash_of(out->data, size), record->bytes);
    haul__os_close(file);
    if (!is_sound)
        return false;
    out->size = size;
    haul__index_item *items = unit->bundle->items + unit->first;
    if (unit->chunk_count)
        memcpy(items->chunks + unit->first_chunk, record + 1, unit->chunk_count * sizeof(haul__chunk));
    for (size_t i = 0; i < unit->count; i++)
        items[i].entry = ((const haul__entry *)(record + 1))[i];
    keys->content = record->content;
    keys->bytes = record->bytes;
    return true;
}

bool haul__unit_produce(const haul__pack *pack, haul__encoder *encoder, const haul__unit *unit, haul__buffer *out,
                        haul__unit_keys *keys, haul_error *error) {
    const reuse *self = pack->reuse;
    *keys = (haul__unit_keys){0};
    error->code = HAUL_OK;
    if (!self)
        return haul__unit_read(pack, encoder, unit, error) && haul__unit_encode(pack, encoder, unit, out, error);
    keys->stamps = key_of(unit, false);
    keys->is_reused = copy_unit(pack, find(self, keys->stamps), unit, out, keys);
    if (keys->is_reused)
        return true;
    if (!haul__unit_read(pack, encoder, unit, error))
        return false;
    keys->content = key_of(unit, true);
    keys->is_reused = copy_unit(pack, find(self, keys->content), unit, out, keys);
    if (keys->is_reused)
        return true;
    if (!haul__unit_encode(pack, encoder, unit, out, error))
        return false;
    keys->bytes = haul__hash_of(out->data, out->size);
    return true;
}

bool haul__reuse_note_unit(haul__pack *pack, const haul__unit *unit, const haul__unit_keys *keys, uint64_t position,
                           size_t size) {
    reuse *self = pack->reuse;
    if (!self)
        return true;
    const haul__index_item *items = unit->bundle->items + unit->first;
    size_t chunks = unit->chunk_count * sizeof(haul__chunk);
    unit_record record = {keys->stamps, keys->content, keys->bytes,
                          position,     size,          chunks + unit->count * sizeof(haul__entry)};
    bool ok = haul__work_put(pack, &self->units, &record, sizeof record) &&
              (!chunks || haul__work_put(pack, &self->units, items->chunks + unit->first_chunk, chunks));
    for (size_t i = 0; ok && i < unit->count; i++)
        ok = haul__work_put(pack, &self->units, &items[i].entry, sizeof(haul__entry));
    self->stamps = chain(self->stamps, keys->stamps);
    pack->result.reused_bytes += keys->is_reused ? unit->input_size : 0;
    return ok;
}

bool haul__reuse_note_bundle(haul__pack *pack, const haul__planned *bundle) {
    reuse *self = pack->reuse;
    if (!self)
        return true;
    bundle_record record = {
        .key = bundle_key(bundle, self->stamps), .size = bundle->size, .units_size = self->units.size};
    (void)snprintf(record.file, sizeof record.file, "%s", bundle->file);
    self->last_noted = self->records.size;
    for (size_t i = 0; i < bundle->count; i++)
        record.entries_size += sizeof(haul__entry) + chunks_size(&bundle->items[i]);
    bool ok = haul__work_put(pack, &self->records, &record, sizeof record) &&
              haul__work_put(pack, &self->records, self->units.data, self->units.size);
    for (const haul__index_item *item = bundle->items; ok && item < bundle->items + bundle->count; item++)
        ok = haul__work_put(pack, &self->records, &item->entry, sizeof item->entry) &&
             haul__work_put(pack, &self->records, item->chunks, chunks_size(item));
    self->units.size = 0;
    self->stamps = chain_start;
    return ok;
}

void haul__reuse_note_published(haul__pack *pack) {
    bundle_record *record = pack->reuse ? (void *)(pack->reuse->records.data + pack->reuse->last_noted) : NULL;
    char path[HAUL_LOCATOR_MAX];
    haul__os_info info;
    if (record && haul__pack_path_of(pack, record->file, path, NULL) && haul__os_stat(path, &info, NULL))
        record->stamp = haul__stamp_of(&info);
}
