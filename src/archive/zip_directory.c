/* From a zip's central directory to its members. */
#include "archive/zip.h"

#include "archive/extract.h"
#include "archive/zip_format.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    WINDOW = 256 * 1024, /* more than the largest record */
    LARGEST_LOCAL_HEADER = HAUL__LOCAL_FIXED + 2 * UINT16_MAX,
    MOST_EXPECTED = 1 << 17,
    ZIP64_FIELD = 1,
    FLAG_ENCRYPTED = 1,
    SYSTEM_UNIX = 3,
    SYSTEM_MACOS = 19,
    UNIX_FOLDER = 004,
    UNIX_LINK = 012,
    DOS_FOLDER = 0x10
};

/* Where a local header is. Folders have one too, but no member. */
typedef struct stop {
    uint64_t offset;
    haul__member *member;
} stop;

typedef struct reader {
    const haul_allocator *allocator;
    const haul__medium *medium;
    const haul__zip_place *place;
    haul__members *members;
    haul_error *error;
    uint64_t position, window_offset;
    haul__buffer window, name, stops;
    const char *last_name;
    bool is_shuffled;
} reader;

static bool fail_corrupt(const reader *self, const char *what) {
    return haul__fail(self->error, HAUL_ERROR_CORRUPT,
                      "the zip's directory %s at offset %" PRIu64 "%s%s%s; make or copy the archive again", what,
                      self->position, self->last_name ? ", after the entry \"" : "",
                      self->last_name ? self->last_name : "", self->last_name ? "\"" : "");
}

/* The next `size` bytes, until the next call. */
static const uint8_t *look(reader *self, size_t size) {
    uint64_t left = self->place->offset + self->place->size - self->position;
    if (size > left)
        return (void)fail_corrupt(self, "ends inside a record"), NULL;
    if (self->position + size <= self->window_offset + self->window.size)
        return self->window.data + (self->position - self->window_offset);
    size = (size_t)HAUL__MIN(left, WINDOW);
    self->window.size = 0;
    uint8_t *room = haul__buffer_room(self->allocator, &self->window, size);
    if (!room)
        return (void)haul__fail_memory(self->error), NULL;
    self->window_offset = self->position;
    self->window.size = size;
    return haul__medium_read(self->medium, self->position, room, size, self->error) ? room : NULL;
}

/* The zip64 field holds, in this order, those of the three that did not fit. */
static void widen(const uint8_t *record, haul__entry *entry) {
    uint64_t *values[] = {&entry->size, &entry->zip.packed, &entry->offset};
    size_t size = 0;
    const uint8_t *field = haul__zip_extra(record, ZIP64_FIELD, &size);
    for (size_t i = 0, at = 0; field && i < 3 && at + 8 <= size; i++)
        if (*values[i] == UINT32_MAX) {
            *values[i] = haul__get64(field + at);
            at += 8;
        }
}

static haul__entry entry_of(const uint8_t *record) {
    bool is_encrypted = haul__get16(record + HAUL__CENTRAL_FLAGS) & FLAG_ENCRYPTED;
    haul__entry entry = {
        .size = haul__get32(record + HAUL__CENTRAL_SIZE),
        .offset = haul__get32(record + HAUL__CENTRAL_OFFSET),
        .zip = {haul__get32(record + HAUL__CENTRAL_PACKED), haul__get32(record + HAUL__CENTRAL_CRC),
                (uint16_t)haul__get16(record + HAUL__CENTRAL_METHOD), is_encrypted},
        .inner = haul__zip_name_mark(record + HAUL__CENTRAL_FIXED, haul__get16(record + HAUL__CENTRAL_NAME_LENGTH)),
        .flags = HAUL__ENTRY_UNHASHED | HAUL__ENTRY_ZIP};
    if (entry.size == UINT32_MAX || entry.zip.packed == UINT32_MAX || entry.offset == UINT32_MAX)
        widen(record, &entry);
    return entry;
}

static unsigned unix_type(const uint8_t *record) {
    unsigned system = record[HAUL__CENTRAL_SYSTEM];
    return system == SYSTEM_UNIX || system == SYSTEM_MACOS ? haul__get32(record + HAUL__CENTRAL_ATTRIBUTES) >> 28 : 0;
}

static bool add_record(reader *self, const uint8_t *record) {
    haul__entry entry = entry_of(record);
    if (entry.offset >= self->place->offset - self->place->shift)
        return fail_corrupt(self, "points past the entries");
    entry.offset += self->place->shift;
    size_t length;
    char *name = haul__zip_name(self->allocator, record, &self->name, &length);
    if (!name)
        return haul__fail_memory(self->error);
    if (strlen(name) != length)
        return fail_corrupt(self, "has a NUL in a name");
    /* Some writers mark a folder only by its attributes. */
    bool is_folder =
        (length && name[length - 1] == '/') ||
        (!entry.size && (unix_type(record) == UNIX_FOLDER || record[HAUL__CENTRAL_ATTRIBUTES] & DOS_FOLDER));
    stop here = {entry.offset, NULL};
    if (!is_folder && !haul__members_put(self->allocator, self->members, name, &here.member, self->error))
        return false;
    if (here.member) {
        here.member->entry = entry;
        self->last_name = here.member->named.name;
        if (unix_type(record) == UNIX_LINK &&
            !haul__members_link(self->allocator, self->members, here.member, NULL, false, self->error))
            return false;
    }
    size_t count = HAUL__COUNT(self->stops, stop);
    self->is_shuffled |= count && HAUL__ITEMS(self->stops, stop)[count - 1].offset > here.offset;
    return haul__buffer_append(self->allocator, &self->stops, &here, sizeof here) || haul__fail_memory(self->error);
}

static bool read_records(reader *self) {
    const haul__zip_place *place = self->place;
    /* A claim counts only as far as it is cheap. Spare buckets save each look-up a cache miss. */
    size_t expected = (size_t)HAUL__MIN(HAUL__MIN(place->count, place->size / HAUL__CENTRAL_FIXED), MOST_EXPECTED);
    if (!haul__map_reserve(self->allocator, &self->members->map, 2 * expected) ||
        !haul__buffer_room(self->allocator, &self->stops, expected * sizeof(stop)))
        return haul__fail_memory(self->error);
    while (self->position < place->offset + place->size) {
        const uint8_t *record = look(self, HAUL__CENTRAL_FIXED);
        if (!record)
            return false;
        if (haul__get32(record) != HAUL__CENTRAL_SIGNATURE)
            return fail_corrupt(self, "has no record");
        size_t size = (size_t)HAUL__CENTRAL_FIXED + haul__get16(record + HAUL__CENTRAL_NAME_LENGTH) +
                      haul__get16(record + HAUL__CENTRAL_EXTRA_LENGTH) +
                      haul__get16(record + HAUL__CENTRAL_COMMENT_LENGTH);
        if (!(record = look(self, size)) || !add_record(self, record))
            return false;
        self->position += size;
    }
    /* Without zip64, writers let the count wrap or stop it at its largest value. */
    uint64_t count = HAUL__COUNT(self->stops, stop);
    bool has_overflowed =
        !place->is_zip64 && count > UINT16_MAX && (place->count == UINT16_MAX || place->count == (count & UINT16_MAX));
    return count == place->count || has_overflowed || fail_corrupt(self, "ends with the wrong number of entries");
}

static int by_offset(const void *a, const void *b) {
    uint64_t first = ((const stop *)a)->offset, second = ((const stop *)b)->offset;
    return (first > second) - (first < second);
}

/* Only its local header says where an entry's data starts, but that data must end before the next header. */
static void set_extents(reader *self) {
    stop *stops = HAUL__ITEMS(self->stops, stop);
    size_t count = HAUL__COUNT(self->stops, stop);
    if (self->is_shuffled)
        qsort(stops, count, sizeof *stops, by_offset);
    uint64_t end = self->place->offset;
    for (size_t i = count; i--;) {
        if (i + 1 < count && stops[i + 1].offset > stops[i].offset)
            end = stops[i + 1].offset;
        haul__entry *entry = stops[i].member ? &stops[i].member->entry : NULL;
        if (!entry || entry->offset != stops[i].offset)
            continue;
        entry->extent = end - entry->offset;
        /* The gap may hold much else, such as an APK's signatures. */
        if (entry->zip.packed < entry->extent)
            entry->extent = HAUL__MIN(entry->extent, entry->zip.packed + LARGEST_LOCAL_HEADER);
    }
}

bool haul__zip_read_directory(const haul_allocator *allocator, const haul__medium *medium, const haul__zip_place *place,
                              haul__members *members, haul_error *error) {
    reader self = {allocator, medium, place, members, error, .position = place->offset};
    bool ok = read_records(&self);
    if (ok)
        set_extents(&self);
    else
        haul__members_free(allocator, members);
    haul__buffer_free(allocator, &self.window);
    haul__buffer_free(allocator, &self.name);
    haul__buffer_free(allocator, &self.stops);
    return ok;
}

static haul__member_link *next_link(const haul__members *members) {
    return members->links_read < HAUL__COUNT(members->links, void *)
               ? HAUL__ITEMS(members->links, haul__member_link *)[members->links_read]
               : NULL;
}

const haul__entry *haul__zip_next_link(const haul__members *members) {
    const haul__member_link *link = next_link(members);
    return link ? &link->member->entry : NULL;
}

static bool read_link(haul__extraction *extraction, haul__members *members, haul__member_link *link,
                      haul_error *error) {
    haul__member *member = link->member;
    if (member->link != link || member->entry.size >= HAUL__NAME_MAX)
        return true;
    haul_bytes bytes;
    haul_error fault;
    if (!haul__extract(extraction, &member->entry, &bytes, &fault)) {
        /* A fault of the entry's own is for whoever reads it. */
        if (fault.code != HAUL_ERROR_CORRUPT && fault.code != HAUL_ERROR_UNSUPPORTED)
            return haul__fail(error, fault.code, "%s", fault.message);
        member->link = NULL;
        return true;
    }
    char *text = haul__arena_alloc(extraction->allocator, &members->arena, bytes.size + 1);
    if (text)
        link->text = memcpy(text, bytes.data, bytes.size);
    haul_bytes_release(&bytes);
    return text || haul__fail_memory(error);
}

bool haul__zip_read_links(const haul_allocator *allocator, const haul__medium *medium, haul__members *members,
                          haul_error *error) {
    haul__decoder decoder = {0};
    haul__extraction extraction = {.allocator = allocator, .medium = medium, .decoder = &decoder};
    haul__member_link *link;
    while ((link = next_link(members)) && read_link(&extraction, members, link, error))
        members->links_read++;
    haul__decoder_free(allocator, &decoder);
    return !link;
}
