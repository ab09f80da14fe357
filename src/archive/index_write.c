#include "archive/index.h"

#include "archive/index_format.h"
#include "archive/tar.h"
#include "base/error.h"
#include "base/little_endian.h"
#include "base/names.h"

static const uint32_t strides[HAUL__SECTION_COUNT] = {
    HAUL__RECORD_STRIDE, HAUL__SLOT_STRIDE, HAUL__CHUNK_STRIDE, HAUL__BUNDLE_STRIDE, 1, HAUL__DEPENDENT_STRIDE, 1};

typedef struct writer {
    const haul__index_plan *plan;
    uint64_t counts[HAUL__SECTION_COUNT];
    uint8_t *sections[HAUL__SECTION_COUNT];
    uint32_t names_used, chunks_used, dependents_used, dependencies_used;
    size_t section_count;
} writer;

static size_t folder_length(const char *name) {
    return (size_t)(haul__name_leaf(name) - name);
}

static bool repeats_name(const haul__index_plan *plan, size_t i) {
    return i && i < plan->item_count && strcmp(plan->items[i].name, plan->items[i - 1].name) == 0;
}

/* The folder's text can be shared if the name before starts with it. */
static bool repeats_folder(const haul__index_plan *plan, size_t i) {
    const char *name = plan->items[i].name;
    return i && strncmp(name, plan->items[i - 1].name, folder_length(name)) == 0;
}

static void count_rows(writer *self) {
    const haul__index_plan *plan = self->plan;
    self->counts[HAUL__SECTION_ENTRIES] = plan->item_count;
    self->counts[HAUL__SECTION_SLOTS] = (uint64_t)plan->item_count * 7 / 4 + 1;
    self->counts[HAUL__SECTION_BUNDLES] = plan->bundle_count;
    for (size_t i = 0; i < plan->item_count; i++) {
        const char *name = plan->items[i].name;
        self->counts[HAUL__SECTION_CHUNKS] += haul__chunk_count(plan->items[i].entry.size);
        self->counts[HAUL__SECTION_NAMES] += strlen(repeats_folder(plan, i) ? haul__name_leaf(name) : name);
        size_t list = repeats_name(plan, i) ? 0 : plan->items[i].dependencies.length;
        self->counts[HAUL__SECTION_DEPENDENTS] += list != 0;
        self->counts[HAUL__SECTION_DEPENDENCIES] += list;
    }
    self->section_count = self->counts[HAUL__SECTION_DEPENDENTS] ? HAUL__SECTION_COUNT : HAUL__SECTION_DEPENDENTS;
    for (size_t i = 0; i < plan->bundle_count; i++)
        self->counts[HAUL__SECTION_NAMES] += strlen(plan->bundles[i].name) + strlen(plan->bundles[i].file);
}

static void put_text(writer *self, uint8_t *offset_field, uint8_t *length_field, const char *text, size_t length) {
    haul__put(offset_field, 4, self->names_used);
    haul__put(length_field, 2, length);
    memcpy(self->sections[HAUL__SECTION_NAMES] + self->names_used, text, length);
    self->names_used += (uint32_t)length;
}

static void put_slot(writer *self, size_t number) {
    const char *name = self->plan->items[number].name;
    uint32_t count = (uint32_t)self->counts[HAUL__SECTION_SLOTS];
    size_t slot = haul__index_slot_of(name, strlen(name), count);
    while (haul__get32(self->sections[HAUL__SECTION_SLOTS] + slot * HAUL__SLOT_STRIDE))
        slot = (slot + 1) % count;
    haul__put(self->sections[HAUL__SECTION_SLOTS] + slot * HAUL__SLOT_STRIDE, 4, number + 1);
}

static void put_dependencies(writer *self, size_t number) {
    haul_span list = self->plan->items[number].dependencies;
    uint8_t *fields =
        self->sections[HAUL__SECTION_DEPENDENTS] + (size_t)self->dependents_used++ * HAUL__DEPENDENT_STRIDE;
    haul__put(fields + HAUL__DEPENDENT_ENTRY, 4, number);
    haul__put(fields + HAUL__DEPENDENT_LIST, 4, self->dependencies_used);
    haul__put(fields + HAUL__DEPENDENT_LENGTH, 4, list.length);
    memcpy(self->sections[HAUL__SECTION_DEPENDENCIES] + self->dependencies_used, list.text, list.length);
    self->dependencies_used += (uint32_t)list.length;
}

static void put_entry(writer *self, size_t number) {
    const haul__index_item *item = &self->plan->items[number];
    const haul__entry *entry = &item->entry;
    uint8_t *record = self->sections[HAUL__SECTION_ENTRIES] + number * HAUL__RECORD_STRIDE;
    uint64_t chunk_count = haul__chunk_count(entry->size);
    haul__put(record + HAUL__RECORD_SIZE, 8, entry->size);
    haul__put(record + HAUL__RECORD_OFFSET, 8, entry->offset);
    haul__put(record + HAUL__RECORD_EXTENT, 8, entry->extent);
    memcpy(record + HAUL__RECORD_HASH, &entry->hash, sizeof entry->hash);
    haul__put(record + HAUL__RECORD_INNER, 4, chunk_count ? self->chunks_used : entry->inner);
    haul__put(record + HAUL__RECORD_BUNDLE, 4, entry->bundle);
    haul__put(record + HAUL__RECORD_FLAGS, 4,
              (entry->flags & HAUL__ENTRY_FRAMED) | (repeats_name(self->plan, number + 1) ? HAUL__ENTRY_REPEATS : 0) |
                  (item->dependencies.length ? HAUL__ENTRY_DEPENDS : 0) | item->form << HAUL__ENTRY_FORM_SHIFT);

    size_t folder = folder_length(item->name);
    if (repeats_folder(self->plan, number)) {
        memcpy(record + HAUL__RECORD_FOLDER, record - HAUL__RECORD_STRIDE + HAUL__RECORD_FOLDER, 4);
        haul__put(record + HAUL__RECORD_FOLDER_LENGTH, 2, folder);
    } else {
        put_text(self, record + HAUL__RECORD_FOLDER, record + HAUL__RECORD_FOLDER_LENGTH, item->name, folder);
    }
    put_text(self, record + HAUL__RECORD_LEAF, record + HAUL__RECORD_LEAF_LENGTH, item->name + folder,
             strlen(item->name + folder));
    if (!repeats_name(self->plan, number))
        put_slot(self, number);
    if (!repeats_name(self->plan, number) && item->dependencies.length)
        put_dependencies(self, number);

    for (size_t i = 0; i < chunk_count; i++) {
        uint8_t *fields = self->sections[HAUL__SECTION_CHUNKS] + (size_t)self->chunks_used++ * HAUL__CHUNK_STRIDE;
        memcpy(fields + HAUL__CHUNK_HASH, &item->chunks[i].hash, sizeof(haul__hash));
        haul__put(fields + HAUL__CHUNK_OFFSET, 8, item->chunks[i].offset);
        haul__put(fields + HAUL__CHUNK_EXTENT, 4, item->chunks[i].extent);
    }
}

static void put_bundle(writer *self, size_t number) {
    const haul__index_bundle_item *bundle = &self->plan->bundles[number];
    uint8_t *fields = self->sections[HAUL__SECTION_BUNDLES] + number * HAUL__BUNDLE_STRIDE;
    haul__put(fields + HAUL__BUNDLE_SIZE, 8, bundle->size);
    haul__put(fields + HAUL__BUNDLE_HEAD, 4, bundle->head_size);
    put_text(self, fields + HAUL__BUNDLE_NAME, fields + HAUL__BUNDLE_NAME_LENGTH, bundle->name, strlen(bundle->name));
    put_text(self, fields + HAUL__BUNDLE_FILE, fields + HAUL__BUNDLE_FILE_LENGTH, bundle->file, strlen(bundle->file));
}

/* A reader of format 1 would take a cooked form for the file itself. */
static uint32_t version_for(const haul__index_plan *plan) {
    for (size_t i = 0; i < plan->item_count; i++)
        if (plan->items[i].form)
            return HAUL__INDEX_VERSION;
    return 1;
}

static void put_header(writer *self, uint8_t *payload) {
    memcpy(payload, HAUL__INDEX_MAGIC, sizeof HAUL__INDEX_MAGIC);
    haul__put(payload + HAUL__HEADER_VERSION, 4, version_for(self->plan));
    haul__put(payload + HAUL__HEADER_FLAGS, 4, self->plan->flags);
    haul__put(payload + HAUL__HEADER_ARCHIVE_SIZE, 8, self->plan->archive_size);
    haul__put(payload + HAUL__HEADER_SECTIONS, 4, self->section_count);
    size_t offset = HAUL__HEADER_SIZE + self->section_count * HAUL__SECTION_SIZE;
    /* Dependencies go first, so that a download which has brought a name has brought its list. */
    for (size_t place = 0; place < self->section_count; place++) {
        size_t kind = (place + HAUL__SECTION_DEPENDENTS) % self->section_count;
        const uint64_t fields[] = {kind, strides[kind], offset, self->counts[kind]};
        for (size_t i = 0; i < 4; i++)
            haul__put(payload + HAUL__HEADER_SIZE + kind * HAUL__SECTION_SIZE + 4 * i, 4, fields[i]);
        self->sections[kind] = payload + offset;
        offset += (size_t)self->counts[kind] * strides[kind];
    }
}

/* Spreads the payload out from the back, to make room for each page's check. */
static void cut_into_pages(uint8_t *data, size_t size, size_t page_count, haul__hash id) {
    for (size_t number = page_count; number--;) {
        uint8_t *page = data + number * HAUL__PAGE;
        size_t payload = HAUL__MIN(size - number * HAUL__PAGE, HAUL__PAGE) - HAUL__PAGE_CHECK;
        memmove(page, data + number * HAUL__PAGE_PAYLOAD, payload);
        haul__put(page + payload, HAUL__PAGE_CHECK, haul__hash64(page, payload, haul__get64(id.bytes) + number));
    }
}

bool haul__index_write(const haul_allocator *allocator, const haul__index_plan *plan, haul__buffer *out, haul__hash *id,
                       haul_error *error) {
    writer self = {.plan = plan};
    count_rows(&self);
    uint64_t payload = HAUL__HEADER_SIZE + self.section_count * HAUL__SECTION_SIZE;
    for (size_t kind = 0; kind < HAUL__SECTION_COUNT; kind++)
        payload += self.counts[kind] * strides[kind];
    uint64_t page_count = (payload - 1) / HAUL__PAGE_PAYLOAD + 1, size = payload + page_count * HAUL__PAGE_CHECK;
    size += haul__tar_padding(size);
    if (size > INT32_MAX)
        return haul__fail(error, HAUL_ERROR_LIMIT,
                          "the index of %zu files would be past the limit of 2 GiB; pack fewer at once",
                          plan->item_count);
    out->size = 0;
    if (!haul__buffer_append(allocator, out, NULL, (size_t)size))
        return haul__fail_memory(error);
    put_header(&self, out->data);
    for (size_t i = 0; i < plan->item_count; i++)
        put_entry(&self, i);
    for (size_t i = 0; i < plan->bundle_count; i++)
        put_bundle(&self, i);
    *id = haul__hash_of(out->data, (size_t)payload);
    memcpy(out->data + HAUL__HEADER_ID, id, sizeof *id);
    cut_into_pages(out->data, (size_t)size, (size_t)page_count, *id);
    return true;
}
