#include "archive/tar.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_EXTENSION = 1 << 20, STAR_MAGIC = 508, NUMBER = 12 };
/* GNU's old sparse map starts in the header and goes on in blocks of its own. After each part, a byte says whether. */
enum { HEADER_MAP = 386, NUMBERS_IN_HEADER = 8, REAL_SIZE = 483, NUMBERS_IN_BLOCK = 42 };

static const uint8_t zeros[HAUL__TAR_BLOCK];

static const uint64_t largest_size = UINT64_C(1) << 60;

/* Octal text, or GNU's base 256. */
static bool read_number(const uint8_t *field, size_t length, uint64_t *value) {
    size_t at = 0;
    *value = 0;
    if (field[0] == 0x80) {
        while (++at < length && *value < largest_size / 256)
            *value = *value << 8 | field[at];
        return at == length;
    }
    while (at < length && field[at] == ' ')
        at++;
    while (at < length && field[at] >= '0' && field[at] <= '7')
        *value = *value * 8 + (uint64_t)(field[at++] - '0');
    return at == length || field[at] == ' ' || field[at] == 0;
}

unsigned haul__tar_checksum(const uint8_t *block) {
    unsigned sum = 8 * ' ';
    for (size_t i = 0; i < HAUL__TAR_BLOCK; i++)
        sum += block[i];
    for (size_t i = 0; i < 8; i++)
        sum -= block[HAUL__TAR_CHECKSUM + i];
    return sum;
}

static bool is_sound(const uint8_t *block, uint64_t *size) {
    uint64_t stored;
    if (!read_number(block + HAUL__TAR_CHECKSUM, 8, &stored) || !read_number(block + HAUL__TAR_SIZE, 12, size))
        return false;
    unsigned sum = haul__tar_checksum(block);
    if (stored == sum)
        return true;
    /* Some old writers summed signed bytes. */
    for (size_t i = 0; i < HAUL__TAR_BLOCK; i++)
        sum -= block[i] & 0x80 ? 256 : 0;
    return stored == sum;
}

static bool is_octal(const uint8_t *field, size_t length) {
    size_t digits = 0, blanks = 0;
    for (size_t i = 0; i < length; i++) {
        digits += field[i] >= '0' && field[i] <= '7';
        blanks += !field[i] || field[i] == ' ';
    }
    return digits && digits + blanks == length;
}

/* A damaged one counts, or else a zip among its entries would be taken for the archive. */
bool haul__tar_resembles_start(const uint8_t *block) {
    uint64_t size;
    int numbers = is_octal(block + HAUL__TAR_MODE, 8) + is_octal(block + HAUL__TAR_SIZE, NUMBER) +
                  is_octal(block + HAUL__TAR_CHECKSUM, 8);
    return numbers >= 2 || is_sound(block, &size) || memcmp(block, zeros, sizeof zeros) == 0;
}

bool haul__tar_header_names(const uint8_t *block, const char *name, uint64_t *size) {
    return memcmp(block, name, strlen(name) + 1) == 0 && is_sound(block, size);
}

static bool fail_corrupt(const haul__tar_reader *reader, const char *what, haul_error *error) {
    if (reader->position <= HAUL__TAR_BLOCK)
        return haul__fail(error, HAUL_ERROR_CORRUPT,
                          "it does not start with a sound tar header; make it with haul pack or tar");
    return haul__fail(error, HAUL_ERROR_CORRUPT,
                      "%s before offset %" PRIu64 ", after the entry \"%s\"; make the archive again", what,
                      reader->position, reader->last_name);
}

static bool add_text(haul__tar_reader *reader, haul__buffer *buffer, const void *text, size_t limit,
                     haul_error *error) {
    const char *end = memchr(text, 0, limit);
    if (!haul__buffer_append(reader->allocator, buffer, text, end ? (size_t)(end - (const char *)text) : limit) ||
        !haul__buffer_append(reader->allocator, buffer, NULL, 1))
        return haul__fail_memory(error);
    buffer->size--;
    return true;
}

static bool set_text(haul__tar_reader *reader, haul__buffer *buffer, const void *text, size_t limit,
                     haul_error *error) {
    buffer->size = 0;
    return add_text(reader, buffer, text, limit, error);
}

static const char *read_decimal(const char *text, uint64_t *value) {
    for (*value = 0; *text >= '0' && *text <= '9' && *value < largest_size / 10; text++)
        *value = *value * 10 + (uint64_t)(*text - '0');
    return text;
}

static bool add_to_map(haul__tar_reader *reader, uint64_t number, haul_error *error) {
    return haul__sparse_add(reader->allocator, &reader->sparse.map, number) || haul__fail_memory(error);
}

/* pax 0.0 has a record for each number of the map, 0.1 one for them all, and 1.0 none. */
static bool apply_sparse_record(haul__tar_reader *reader, const char *key, const char *value, size_t length,
                                haul_error *error) {
    haul__tar_sparse *sparse = &reader->sparse;
    const char *end = value + length;
    sparse->is_sparse = true;
    if (strcmp(key, "name") == 0) {
        sparse->is_named = true;
        return set_text(reader, &reader->name, value, length, error);
    }
    if (strcmp(key, "major") == 0)
        sparse->has_text_map = *value != '0';
    if (strcmp(key, "size") == 0 || strcmp(key, "realsize") == 0)
        sparse->map.is_malformed |= read_decimal(value, &sparse->size) != end;
    if (strcmp(key, "map") != 0 && strcmp(key, "offset") != 0 && strcmp(key, "numbytes") != 0)
        return true;
    for (uint64_t number; value < end; value++) {
        value = read_decimal(value, &number);
        sparse->map.is_malformed |= value != end && *value != ',';
        if (!add_to_map(reader, number, error))
            return false;
    }
    return true;
}

static bool apply_pax_record(haul__tar_reader *reader, const char *key, const char *value, size_t length,
                             haul_error *error) {
    static const char sparse_prefix[] = "GNU.sparse.";
    if (strncmp(key, sparse_prefix, strlen(sparse_prefix)) == 0)
        return apply_sparse_record(reader, key + strlen(sparse_prefix), value, length, error);
    if (strcmp(key, "path") == 0 && !reader->sparse.is_named)
        return set_text(reader, &reader->name, value, length, error);
    if (strcmp(key, "linkpath") == 0)
        return set_text(reader, &reader->link, value, length, error);
    if (strcmp(key, "size") == 0 && length) {
        reader->has_size = true;
        return read_decimal(value, &reader->size) == value + length ||
               fail_corrupt(reader, "a pax size is no number", error);
    }
    return true;
}

/* Each record is "LENGTH key=value\n". The text ends with a NUL. */
static bool apply_pax(haul__tar_reader *reader, char *text, size_t size, haul_error *error) {
    for (const char *end = text + size; *text;) {
        uint64_t length;
        size_t digits = (size_t)(read_decimal(text, &length) - text);
        char *equals = length > digits && length <= (uint64_t)(end - text) ? memchr(text, '=', (size_t)length) : NULL;
        if (!equals || text[digits] != ' ' || text[length - 1] != '\n')
            return fail_corrupt(reader, "a pax header is malformed", error);
        *equals = 0;
        if (!apply_pax_record(reader, text + digits + 1, equals + 1, (size_t)(text + length - equals) - 2, error))
            return false;
        text += length;
    }
    return true;
}

static bool apply_extension(haul__tar_reader *reader, haul_error *error) {
    size_t size = reader->extension.size;
    reader->to_skip = haul__tar_padding(size);
    if (!haul__buffer_append(reader->allocator, &reader->extension, NULL, 1))
        return haul__fail_memory(error);
    char *text = (char *)reader->extension.data;
    reader->extension.size = 0;
    if (reader->extension_type == 'L' || reader->extension_type == 'K')
        return set_text(reader, reader->extension_type == 'L' ? &reader->name : &reader->link, text, size, error);
    return apply_pax(reader, text, size, error);
}

static bool read_names(haul__tar_reader *reader, haul_error *error) {
    const uint8_t *block = reader->block;
    if (!reader->link.size && !add_text(reader, &reader->link, block + HAUL__TAR_LINK, HAUL__TAR_NAME_LENGTH, error))
        return false;
    if (reader->name.size)
        return true;
    /* GNU's magic ends in a space, and it keeps times where ustar has the prefix. So does star, further on. */
    if (memcmp(block + HAUL__TAR_MAGIC, "ustar", 6) == 0 && block[HAUL__TAR_PREFIX]) {
        size_t limit = memcmp(block + STAR_MAGIC, "tar", 4) == 0 ? 131 : 155;
        if (!add_text(reader, &reader->name, block + HAUL__TAR_PREFIX, limit, error) ||
            !add_text(reader, &reader->name, "/", 1, error))
            return false;
    }
    return add_text(reader, &reader->name, block, HAUL__TAR_NAME_LENGTH, error);
}

static haul__tar_kind kind_of(const haul__tar_reader *reader, char type) {
    if (type == '1' || type == '2')
        return type == '1' ? HAUL__TAR_HARD_LINK : HAUL__TAR_SYMBOLIC_LINK;
    bool names_folder = reader->name.size && reader->name.data[reader->name.size - 1] == '/';
    return (type == '0' || type == '7' || !type) && !names_folder ? HAUL__TAR_FILE : HAUL__TAR_OTHER;
}

/* Once the headers and any sparse map are read. */
static bool announce(haul__tar_reader *reader, haul__tar_kind kind, haul_error *error) {
    haul__tar_sparse sparse = reader->sparse;
    bool is_sparse = sparse.is_sparse && kind == HAUL__TAR_FILE;
    if (is_sparse && !haul__sparse_fits(&sparse.map, sparse.size, reader->size))
        return haul__fail(error, HAUL_ERROR_CORRUPT,
                          "the sparse map of the entry \"%s\", before offset %" PRIu64
                          ", does not fit its data; make the archive again",
                          reader->last_name, reader->position);
    haul__tar_entry entry = {
        .kind = kind,
        .name = (char *)reader->name.data,
        .link = (char *)reader->link.data,
        .offset = reader->position,
        .extent = reader->size,
        .size = is_sparse ? sparse.size : reader->size,
        .sparse = {HAUL__ITEMS(sparse.map.runs, haul__run), HAUL__COUNT(sparse.map.runs, haul__run)}};
    reader->to_skip = reader->size + haul__tar_padding(reader->size);
    reader->name.size = reader->link.size = 0;
    reader->has_size = reader->in_sparse_map = reader->awaits_entry = false;
    reader->sparse = (haul__tar_sparse){0};
    bool ok = reader->visit(reader->user, &entry, error);
    haul__buffer_free(reader->allocator, &sparse.map.runs);
    return ok;
}

static bool read_old_map(haul__tar_reader *reader, const uint8_t *numbers, size_t count, haul_error *error) {
    for (size_t i = 0; i < count; i++) {
        uint64_t number;
        reader->sparse.map.is_malformed |= !read_number(numbers + i * NUMBER, NUMBER, &number);
        if (!add_to_map(reader, number, error))
            return false;
    }
    reader->in_sparse_map = numbers[count * NUMBER];
    return reader->in_sparse_map || announce(reader, HAUL__TAR_FILE, error);
}

static bool read_text_map(haul__tar_reader *reader, haul_error *error) {
    haul__tar_sparse *sparse = &reader->sparse;
    sparse->map.is_malformed |= reader->size < HAUL__TAR_BLOCK;
    reader->size -= HAUL__MIN(reader->size, HAUL__TAR_BLOCK);
    for (size_t i = 0; i < HAUL__TAR_BLOCK && !sparse->map.is_malformed; i++) {
        unsigned digit = reader->block[i] - (unsigned)'0';
        if (reader->block[i] != '\n') {
            sparse->map.is_malformed = digit > 9 || sparse->number >= largest_size / 10;
            sparse->number = sparse->number * 10 + digit;
            continue;
        }
        if (sparse->has_count && !add_to_map(reader, sparse->number, error))
            return false;
        sparse->numbers_left = sparse->has_count ? sparse->numbers_left - 1 : 2 * sparse->number;
        sparse->has_count = true;
        sparse->number = 0;
        if (!sparse->numbers_left)
            return announce(reader, HAUL__TAR_FILE, error);
    }
    return !sparse->map.is_malformed || announce(reader, HAUL__TAR_FILE, error);
}

static bool read_entry(haul__tar_reader *reader, char type, uint64_t size, haul_error *error) {
    haul__tar_sparse *sparse = &reader->sparse;
    if (!read_names(reader, error))
        return false;
    haul__text_fit((char *)reader->name.data, reader->last_name, sizeof reader->last_name);
    reader->size = type >= '1' && type <= '6' ? 0 : reader->has_size ? reader->size : size;
    if (type == 'S') {
        sparse->is_sparse = true;
        sparse->has_text_map = false;
        sparse->map.is_malformed |= !read_number(reader->block + REAL_SIZE, NUMBER, &sparse->size);
        return read_old_map(reader, reader->block + HEADER_MAP, NUMBERS_IN_HEADER, error);
    }
    haul__tar_kind kind = kind_of(reader, type);
    reader->in_sparse_map = sparse->has_text_map && kind == HAUL__TAR_FILE;
    return reader->in_sparse_map || announce(reader, kind, error);
}

static bool read_block(haul__tar_reader *reader, haul_error *error) {
    if (reader->in_sparse_map)
        return reader->sparse.has_text_map ? read_text_map(reader, error)
                                           : read_old_map(reader, reader->block, NUMBERS_IN_BLOCK, error);
    /* Plexus Archiver leaves a stray byte at the far end of the marker's second block. */
    if (memcmp(reader->block, zeros, reader->zero_blocks ? HAUL__TAR_TYPE : sizeof zeros) == 0) {
        reader->zero_blocks++;
        return true;
    }
    uint64_t size;
    if (reader->zero_blocks)
        return fail_corrupt(reader, "a header is blank", error);
    if (!is_sound(reader->block, &size))
        return fail_corrupt(reader, "a header has a wrong checksum", error);
    char type = (char)reader->block[HAUL__TAR_TYPE];
    if (type == 'g') {
        reader->to_skip = size + haul__tar_padding(size);
        return true;
    }
    if (type != 'L' && type != 'K' && type != 'x' && type != 'X')
        return read_entry(reader, type, size, error);
    if (size > LARGEST_EXTENSION)
        return haul__fail(error, HAUL_ERROR_LIMIT,
                          "the extended header before offset %" PRIu64
                          " is past the limit of 1 MiB; make the archive without extended attributes",
                          reader->position);
    reader->awaits_entry = true;
    reader->extension_type = type;
    reader->extension_left = (size_t)size;
    return true;
}

bool haul__tar_feed(haul__tar_reader *reader, const uint8_t *data, size_t size, haul_error *error) {
    while (size && !haul__tar_has_ended(reader)) {
        size_t taken;
        bool ok = true;
        if (reader->to_skip) {
            taken = (size_t)HAUL__MIN(size, reader->to_skip);
            reader->position += taken;
            reader->to_skip -= taken;
        } else if (reader->extension_left) {
            taken = HAUL__MIN(size, reader->extension_left);
            reader->position += taken;
            reader->extension_left -= taken;
            if (!haul__buffer_append(reader->allocator, &reader->extension, data, taken))
                return haul__fail_memory(error);
            ok = reader->extension_left || apply_extension(reader, error);
        } else {
            taken = HAUL__MIN(size, HAUL__TAR_BLOCK - reader->block_used);
            reader->position += taken;
            memcpy(reader->block + reader->block_used, data, taken);
            reader->block_used = (reader->block_used + taken) % HAUL__TAR_BLOCK;
            ok = reader->block_used || read_block(reader, error);
        }
        if (!ok)
            return false;
        data += taken;
        size -= taken;
    }
    return true;
}

void haul__tar_skip(haul__tar_reader *reader, uint64_t end) {
    uint64_t skipped = HAUL__MIN(reader->to_skip, end - reader->position);
    reader->position += skipped;
    reader->to_skip -= skipped;
}

bool haul__tar_has_ended(const haul__tar_reader *reader) {
    return reader->zero_blocks >= 2;
}

bool haul__tar_finish(const haul__tar_reader *reader, bool needs_marker, haul_error *error) {
    bool between_entries =
        reader->position && !reader->to_skip && !reader->block_used && !reader->awaits_entry && !reader->in_sparse_map;
    if (reader->zero_blocks || (between_entries && !needs_marker))
        return true;
    if (reader->position < HAUL__TAR_BLOCK)
        return haul__fail(error, HAUL_ERROR_TRUNCATED,
                          "its %" PRIu64 " bytes are too few for a tar; make or copy the archive again",
                          reader->position);
    return haul__fail(error, HAUL_ERROR_TRUNCATED,
                      "it ends early, at offset %" PRIu64 ", %s the entry \"%s\"; make or copy the archive again",
                      reader->position, reader->to_skip ? "inside" : "with no end marker after", reader->last_name);
}

void haul__tar_free(haul__tar_reader *reader) {
    haul__buffer_free(reader->allocator, &reader->extension);
    haul__buffer_free(reader->allocator, &reader->name);
    haul__buffer_free(reader->allocator, &reader->link);
    haul__buffer_free(reader->allocator, &reader->sparse.map.runs);
}
