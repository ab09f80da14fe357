#include "archive/index.h"

#include "archive/frames.h"
#include "archive/index_format.h"
#include "archive/index_unicode.h"
#include "archive/tar.h"
#include "base/error.h"
#include "base/letters.h"
#include "base/little_endian.h"

enum { FRAMED_HEADER_AT = HAUL__FRAME_HEADER + HAUL__BLOCK_HEADER };

size_t haul__index_head_size(const uint8_t *head, size_t size) {
    if (size < FRAMED_HEADER_AT)
        return FRAMED_HEADER_AT;
    if (haul__starts_stored_header(head))
        return FRAMED_HEADER_AT + HAUL__TAR_BLOCK;
    return memcmp(head, HAUL__INDEX_NAME, sizeof HAUL__INDEX_NAME) == 0 ? HAUL__TAR_BLOCK : FRAMED_HEADER_AT;
}

bool haul__index_locate(const uint8_t *head, size_t size, haul__index_place *place) {
    size_t needed = haul__index_head_size(head, size);
    *place = (haul__index_place){.offset = needed, .in_blocks = needed > HAUL__TAR_BLOCK};
    return size >= needed && needed >= HAUL__TAR_BLOCK &&
           haul__tar_header_names(head + needed - HAUL__TAR_BLOCK, HAUL__INDEX_NAME, &place->size) && place->size &&
           place->size <= UINT32_MAX;
}

static uint64_t file_offset(haul__index_place place, uint64_t at) {
    return place.offset + at + (place.in_blocks ? (at / HAUL__LARGEST_BLOCK + 1) * HAUL__BLOCK_HEADER : 0);
}

uint64_t haul__index_end(haul__index_place place) {
    return file_offset(place, place.size - 1) + 1;
}

static size_t page_size(const haul__index *index, size_t number) {
    return (size_t)HAUL__MIN(index->place.size - (uint64_t)number * HAUL__PAGE, HAUL__PAGE);
}

static bool fail_corrupt(const haul__index_reader *reader) {
    return haul__fail(reader->error, HAUL_ERROR_CORRUPT, "its index is damaged; pack or copy it again");
}

static const uint8_t *load_page(const haul__index_reader *reader, size_t number) {
    haul__index *index = reader->index;
    size_t size = page_size(index, number);
    uint64_t offset = file_offset(index->place, (uint64_t)number * HAUL__PAGE);
    uint8_t *copy = NULL;
    bool ok = true;
    if (!index->memory.data) {
        copy = haul__alloc(index->allocator, size);
        ok = copy ? haul__medium_read(reader->medium, offset, copy, size, reader->error)
                  : haul__fail_memory(reader->error);
    }
    const uint8_t *page = index->memory.data ? index->memory.data + offset : copy, *earlier = NULL;
    if (ok) {
        /* The id in the seed keeps out the pages of an index that has since been written over this one. */
        uint64_t seed = haul__get64(number ? index->id.bytes : page + HAUL__HEADER_ID) + number;
        ok = haul__hash64(page, size - HAUL__PAGE_CHECK, seed) == haul__get64(page + size - HAUL__PAGE_CHECK) ||
             fail_corrupt(reader);
    }
    if (ok && atomic_compare_exchange_strong(&index->pages[number], &earlier, page))
        return page;
    haul__free(index->allocator, copy, size);
    return earlier;
}

/* Returns the bytes in place, or in `spare` if they cross pages. */
static const uint8_t *view(const haul__index_reader *reader, uint64_t at, size_t size, uint8_t *spare) {
    const haul__index *index = reader->index;
    if (at + size > index->place.size - index->page_count * HAUL__PAGE_CHECK)
        return fail_corrupt(reader), NULL;
    size_t number = (size_t)(at / HAUL__PAGE_PAYLOAD), within = (size_t)(at % HAUL__PAGE_PAYLOAD);
    for (size_t done = 0; done < size; number++, within = 0) {
        const uint8_t *page = atomic_load_explicit(&index->pages[number], memory_order_acquire);
        if (!page && !(page = load_page(reader, number)))
            return NULL;
        size_t count = HAUL__MIN(size - done, HAUL__PAGE_PAYLOAD - within);
        if (count == size)
            return page + within;
        memcpy(spare + done, page + within, count);
        done += count;
    }
    return spare;
}

static const uint8_t *row(const haul__index_reader *reader, haul__section_kind kind, uint64_t number, size_t size,
                          uint8_t *spare) {
    const haul__section *section = &reader->index->sections[kind];
    if (number >= section->count)
        return fail_corrupt(reader), NULL;
    return view(reader, section->offset + number * section->stride, size, spare);
}

static bool read_header(const haul__index_reader *reader) {
    haul__index *index = reader->index;
    uint8_t spare[HAUL__HEADER_SIZE];
    const uint8_t *header = view(reader, 0, HAUL__HEADER_SIZE, spare);
    if (!header)
        return false;
    if (memcmp(header, HAUL__INDEX_MAGIC, HAUL__HEADER_VERSION) != 0)
        return fail_corrupt(reader);
    uint32_t version = haul__get32(header + HAUL__HEADER_VERSION),
             section_count = haul__get32(header + HAUL__HEADER_SECTIONS);
    if (!version || version > HAUL__INDEX_VERSION)
        return haul__fail(reader->error, HAUL_ERROR_UNSUPPORTED,
                          "its index has format %u, and haul " HAUL_VERSION " reads format %d; upgrade haul",
                          (unsigned)version, HAUL__INDEX_VERSION);
    index->flags = haul__get32(header + HAUL__HEADER_FLAGS);
    index->archive_size = haul__get64(header + HAUL__HEADER_ARCHIVE_SIZE);
    memcpy(&index->id, header + HAUL__HEADER_ID, sizeof index->id);
    for (uint64_t i = 0; i < section_count; i++) {
        const uint8_t *fields = view(reader, HAUL__HEADER_SIZE + i * HAUL__SECTION_SIZE, HAUL__SECTION_SIZE, spare);
        if (!fields)
            return false;
        haul__section section = {haul__get32(fields + 4), haul__get32(fields + 8), haul__get32(fields + 12)};
        if (!section.stride || section.offset + (uint64_t)section.stride * section.count > index->place.size)
            return fail_corrupt(reader);
        if (haul__get32(fields) < HAUL__SECTION_COUNT)
            index->sections[haul__get32(fields)] = section;
    }
    return true;
}

bool haul__index_open(haul__index *index, const haul_allocator *allocator, const haul__medium *medium,
                      haul__index_place place, haul_error *error) {
    *index = (haul__index){.allocator = allocator, .place = place};
    haul__index_reader reader = {index, medium, error};
    if (!place.size || place.size % HAUL__TAR_BLOCK || place.size > UINT32_MAX)
        return fail_corrupt(&reader);
    if (!haul__medium_holds(medium, 0, haul__index_end(place), error))
        return false;
    size_t page_count = (size_t)((place.size - 1) / HAUL__PAGE + 1);
    index->pages = haul__alloc_zeroed(allocator, page_count, sizeof *index->pages);
    if (!index->pages)
        return haul__fail_memory(error);
    index->page_count = page_count;
    if (medium->blocks)
        index->memory = haul_bytes_retain(medium->blocks);
    if (read_header(&reader))
        return true;
    haul__index_close(index);
    return false;
}

void haul__index_close(haul__index *index) {
    for (size_t i = 0; !index->memory.data && i < index->page_count; i++)
        haul__free(index->allocator, atomic_load_explicit(&index->pages[i], memory_order_relaxed), page_size(index, i));
    haul__free(index->allocator, (void *)index->pages, index->page_count * sizeof *index->pages);
    haul__index_unicode_free(index->allocator, atomic_load_explicit(&index->unicode, memory_order_relaxed));
    haul_bytes_release(&index->memory);
    *index = (haul__index){0};
}

bool haul__index_describes(const haul__index *index, uint64_t archive_size) {
    /* Our tars end right after their end marker, so whatever a tool adds changes the size. */
    return (archive_size == HAUL_SIZE_UNKNOWN || archive_size == index->archive_size) &&
           index->place.in_blocks == ((index->flags & HAUL__INDEX_FRAMED) != 0);
}

static bool read_text(const haul__index_reader *reader, const uint8_t *offset, const uint8_t *length, char *out,
                      size_t capacity) {
    size_t size = haul__get16(length);
    if (size >= capacity)
        return fail_corrupt(reader);
    const uint8_t *text = row(reader, HAUL__SECTION_NAMES, haul__get32(offset), size, (uint8_t *)out);
    if (!text)
        return false;
    memmove(out, text, size);
    out[size] = 0;
    return true;
}

static bool read_name(const haul__index_reader *reader, const uint8_t *record, char *name) {
    size_t folder = haul__get16(record + HAUL__RECORD_FOLDER_LENGTH);
    return read_text(reader, record + HAUL__RECORD_FOLDER, record + HAUL__RECORD_FOLDER_LENGTH, name, HAUL__NAME_MAX) &&
           read_text(reader, record + HAUL__RECORD_LEAF, record + HAUL__RECORD_LEAF_LENGTH, name + folder,
                     HAUL__NAME_MAX - folder);
}

static void read_record(const uint8_t *record, haul__entry *entry) {
    entry->size = haul__get64(record + HAUL__RECORD_SIZE);
    entry->offset = haul__get64(record + HAUL__RECORD_OFFSET);
    entry->extent = haul__get64(record + HAUL__RECORD_EXTENT);
    memcpy(&entry->hash, record + HAUL__RECORD_HASH, sizeof entry->hash);
    entry->inner = haul__get32(record + HAUL__RECORD_INNER);
    entry->bundle = haul__get32(record + HAUL__RECORD_BUNDLE);
    entry->flags =
        haul__get32(record + HAUL__RECORD_FLAGS) &
        (HAUL__ENTRY_FRAMED | HAUL__ENTRY_REPEATS | HAUL__ENTRY_DEPENDS | UINT32_MAX << HAUL__ENTRY_FORM_SHIFT);
}

bool haul__index_entry(const haul__index_reader *reader, uint32_t number, haul__entry *entry, char *name) {
    uint8_t spare[HAUL__RECORD_STRIDE];
    const uint8_t *record = row(reader, HAUL__SECTION_ENTRIES, number, sizeof spare, spare);
    if (!record)
        return false;
    read_record(record, entry);
    return !name || read_name(reader, record, name);
}

uint32_t haul__index_slot_of(const char *name, size_t length, uint32_t slot_count) {
    return (uint32_t)((haul__hash_ascii_name(name, length) >> 32) * slot_count >> 32);
}

/* Sets `*number` if the entry has this name. */
static bool try_entry(const haul__index_reader *reader, uint32_t candidate, const char *name, size_t length,
                      uint32_t *number, haul__entry *entry) {
    uint8_t spare[HAUL__RECORD_STRIDE], text_spare[HAUL__NAME_MAX];
    const uint8_t *record = row(reader, HAUL__SECTION_ENTRIES, candidate, sizeof spare, spare);
    if (!record)
        return false;
    size_t folder = haul__get16(record + HAUL__RECORD_FOLDER_LENGTH),
           leaf = haul__get16(record + HAUL__RECORD_LEAF_LENGTH);
    if (folder + leaf != length)
        return true;
    const uint8_t *text = row(reader, HAUL__SECTION_NAMES, haul__get32(record + HAUL__RECORD_LEAF), leaf, text_spare);
    if (!text || memcmp(text, name + folder, leaf) != 0)
        return text != NULL;
    text = row(reader, HAUL__SECTION_NAMES, haul__get32(record + HAUL__RECORD_FOLDER), folder, text_spare);
    if (!text || memcmp(text, name, folder) != 0)
        return text != NULL;
    *number = candidate;
    read_record(record, entry);
    /* The guess must be the first entry of its name. */
    atomic_store_explicit(&reader->index->guess, entry->flags & HAUL__ENTRY_REPEATS ? HAUL__NO_ENTRY : candidate + 1,
                          memory_order_relaxed);
    return true;
}

bool haul__index_find(const haul__index_reader *reader, const char *name, uint32_t *number, haul__entry *entry) {
    const haul__section *sections = reader->index->sections;
    uint32_t slot_count = sections[HAUL__SECTION_SLOTS].count,
             guess = atomic_load_explicit(&reader->index->guess, memory_order_relaxed);
    size_t length = strlen(name);
    *number = HAUL__NO_ENTRY;
    if (length >= HAUL__NAME_MAX)
        return true;
    if (guess && guess < sections[HAUL__SECTION_ENTRIES].count &&
        try_entry(reader, guess, name, length, number, entry) && *number != HAUL__NO_ENTRY)
        return true;
    uint32_t slot = haul__index_slot_of(name, length, slot_count);
    for (uint32_t probes = 0; probes < slot_count && *number == HAUL__NO_ENTRY;
         probes++, slot = slot + 1 < slot_count ? slot + 1 : 0) {
        uint8_t spare[HAUL__SLOT_STRIDE];
        const uint8_t *field = row(reader, HAUL__SECTION_SLOTS, slot, sizeof spare, spare);
        if (!field || !haul__get32(field))
            return field != NULL;
        if (!try_entry(reader, haul__get32(field) - 1, name, length, number, entry))
            return false;
    }
    return true;
}

bool haul__index_variants(const haul__index_reader *reader, const char *name, haul__buffer *out) {
    if (!haul__is_ascii(name))
        return haul__index_unicode_variants(reader, name, out);
    uint32_t slot_count = reader->index->sections[HAUL__SECTION_SLOTS].count,
             slot = haul__index_slot_of(name, strlen(name), slot_count);
    for (uint32_t probes = 0; probes < slot_count; probes++, slot = (slot + 1) % slot_count) {
        uint8_t spare[HAUL__SLOT_STRIDE];
        const uint8_t *field = row(reader, HAUL__SECTION_SLOTS, slot, sizeof spare, spare);
        if (!field || !haul__get32(field))
            return field != NULL;
        if (!haul__index_offer_variant(reader, haul__get32(field) - 1, name, out))
            return false;
    }
    return true;
}

bool haul__index_lacks(haul__index *index, const char *name) {
    if (!haul__is_ascii(name) && !atomic_load_explicit(&index->unicode, memory_order_relaxed))
        return false;
    haul__index_reader reader = {index, &(haul__medium){0}, NULL};
    haul__buffer variants = {0};
    haul__entry entry;
    uint32_t number;
    bool lacks = haul__index_find(&reader, name, &number, &entry) && number == HAUL__NO_ENTRY &&
                 haul__index_variants(&reader, name, &variants) && !variants.size;
    haul__buffer_free(index->allocator, &variants);
    return lacks;
}

bool haul__index_seek(const haul__index_reader *reader, const char *name, uint32_t *number) {
    uint32_t low = 0, high = reader->index->sections[HAUL__SECTION_ENTRIES].count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        char stored[HAUL__NAME_MAX];
        haul__entry entry;
        if (!haul__index_entry(reader, middle, &entry, stored))
            return false;
        if (strcmp(stored, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *number = low;
    return true;
}

bool haul__index_chunk(const haul__index_reader *reader, uint64_t number, haul__chunk *chunk) {
    uint8_t spare[HAUL__CHUNK_STRIDE];
    const uint8_t *fields = row(reader, HAUL__SECTION_CHUNKS, number, sizeof spare, spare);
    if (!fields)
        return false;
    memcpy(&chunk->hash, fields + HAUL__CHUNK_HASH, sizeof chunk->hash);
    chunk->offset = haul__get64(fields + HAUL__CHUNK_OFFSET);
    chunk->extent = haul__get32(fields + HAUL__CHUNK_EXTENT);
    return true;
}

bool haul__entry_piece(const haul__index_reader *reader, const haul__entry *entry, uint64_t at, haul__entry *piece) {
    bool is_framed = entry->flags & HAUL__ENTRY_FRAMED;
    haul__entry found = *entry;
    haul__chunk chunk;
    found.extent = is_framed ? entry->extent : entry->size;
    if (entry->size > HAUL__CHUNK) {
        at -= at % HAUL__CHUNK;
        if (!haul__index_chunk(reader, entry->inner + at / HAUL__CHUNK, &chunk))
            return false;
        if (is_framed && (chunk.offset > entry->extent || chunk.extent > entry->extent - chunk.offset))
            return fail_corrupt(reader);
        found.size = HAUL__MIN(entry->size - at, HAUL__CHUNK);
        found.offset += is_framed ? chunk.offset : at;
        found.extent = is_framed ? chunk.extent : found.size;
        found.hash = chunk.hash;
        found.inner = 0;
    }
    *piece = found;
    return true;
}

/* Page by page, so that memory grows only with bytes that are really there. */
static bool append_dependencies(const haul__index_reader *reader, uint64_t start, size_t length, haul__buffer *out) {
    while (out->size < length) {
        uint8_t spare[HAUL__PAGE];
        size_t count = HAUL__MIN(length - out->size, sizeof spare);
        const uint8_t *text = row(reader, HAUL__SECTION_DEPENDENCIES, start + out->size, count, spare);
        if (!text)
            return false;
        if (!haul__buffer_append(reader->index->allocator, out, text, count))
            return haul__fail_memory(reader->error);
    }
    return !length || !out->data[length - 1] || fail_corrupt(reader);
}

bool haul__index_dependencies(const haul__index_reader *reader, uint32_t number, haul__buffer *out) {
    out->size = 0;
    for (uint32_t low = 0, high = reader->index->sections[HAUL__SECTION_DEPENDENTS].count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        uint8_t spare[HAUL__DEPENDENT_STRIDE];
        const uint8_t *fields = row(reader, HAUL__SECTION_DEPENDENTS, middle, sizeof spare, spare);
        if (!fields)
            return false;
        uint32_t entry = haul__get32(fields + HAUL__DEPENDENT_ENTRY);
        if (entry == number)
            return append_dependencies(reader, haul__get32(fields + HAUL__DEPENDENT_LIST),
                                       haul__get32(fields + HAUL__DEPENDENT_LENGTH), out);
        if (entry < number)
            low = middle + 1;
        else
            high = middle;
    }
    return true;
}

bool haul__index_load(const haul__index_reader *reader) {
    for (size_t number = 0; number < reader->index->page_count; number++)
        if (!atomic_load_explicit(&reader->index->pages[number], memory_order_acquire) && !load_page(reader, number))
            return false;
    return true;
}

bool haul__index_bundle(const haul__index_reader *reader, uint32_t number, char *name, char *file, uint64_t *size) {
    uint8_t spare[HAUL__BUNDLE_FIRST_STRIDE];
    const uint8_t *fields = row(reader, HAUL__SECTION_BUNDLES, number, sizeof spare, spare);
    if (!fields)
        return false;
    *size = haul__get64(fields + HAUL__BUNDLE_SIZE);
    return read_text(reader, fields + HAUL__BUNDLE_NAME, fields + HAUL__BUNDLE_NAME_LENGTH, name, HAUL__NAME_MAX) &&
           read_text(reader, fields + HAUL__BUNDLE_FILE, fields + HAUL__BUNDLE_FILE_LENGTH, file, HAUL__NAME_MAX);
}

uint32_t haul__index_bundle_head(const haul__index_reader *reader, uint32_t number) {
    uint8_t spare[HAUL__BUNDLE_STRIDE];
    const uint8_t *fields = reader->index->sections[HAUL__SECTION_BUNDLES].stride >= sizeof spare
                                ? row(reader, HAUL__SECTION_BUNDLES, number, sizeof spare, spare)
                                : NULL;
    return fields ? haul__get32(fields + HAUL__BUNDLE_HEAD) : 0;
}
