#include "archive/tar.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* ustar allows 155; the difference keeps the zeros that alignment needs. */
enum { LONGEST_PREFIX = 150 };

static const uint64_t largest_octal = UINT64_C(077777777777);
/* 2000-01-01: GNU tar warns of 1970, and zip tools cannot hold it. */
static const uint64_t fixed_time = 946684800;

static void put_octal(uint8_t *field, size_t digits, uint64_t value) {
    for (; digits--; value >>= 3)
        field[digits] = (uint8_t)('0' + (value & 7));
}

static bool append_block(const haul_allocator *allocator, haul__buffer *out, const char *name, size_t prefix,
                         uint64_t size, char type, const char *target) {
    uint8_t block[HAUL__TAR_BLOCK] = {0};
    const char *rest = prefix ? name + prefix + 1 : name;
    for (size_t i = 0; i < HAUL__TAR_NAME_LENGTH && rest[i]; i++)
        block[i] = (uint8_t)rest[i];
    for (size_t i = 0; i < HAUL__TAR_NAME_LENGTH && target[i]; i++)
        block[HAUL__TAR_LINK + i] = (uint8_t)target[i];
    memcpy(block + HAUL__TAR_PREFIX, name, prefix);
    put_octal(block + HAUL__TAR_MODE, 7, 0644);
    put_octal(block + HAUL__TAR_MODE + 8, 7, 0);
    put_octal(block + HAUL__TAR_MODE + 16, 7, 0);
    put_octal(block + HAUL__TAR_SIZE, 11, size <= largest_octal ? size : 0);
    put_octal(block + HAUL__TAR_TIME, 11, fixed_time);
    block[HAUL__TAR_TYPE] = (uint8_t)type;
    memcpy(block + HAUL__TAR_MAGIC, "ustar", 6);
    put_octal(block + HAUL__TAR_MAGIC + 6, 2, 0);
    put_octal(block + HAUL__TAR_CHECKSUM, 6, haul__tar_checksum(block));
    block[HAUL__TAR_CHECKSUM + 7] = ' ';
    return haul__buffer_append(allocator, out, block, sizeof block);
}

static bool append_record(const haul_allocator *allocator, haul__buffer *out, const char *key, const char *value) {
    /* The length counts its own digits. */
    size_t rest = strlen(key) + strlen(value) + 3, length = rest + 1;
    while (length != rest + (size_t)snprintf(NULL, 0, "%zu", length))
        length++;
    char *room = haul__buffer_room(allocator, out, length + 1);
    if (room)
        out->size += (size_t)snprintf(room, length + 1, "%zu %s=%s\n", length, key, value);
    return room != NULL;
}

/* `target` is "" for a regular file. */
static bool write_header(const haul_allocator *allocator, haul__buffer *out, const char *name, uint64_t size,
                         const char *target) {
    char type = *target ? '1' : '0';
    size_t length = strlen(name);
    const char *slash = length > HAUL__TAR_NAME_LENGTH ? strchr(name + length - HAUL__TAR_NAME_LENGTH - 1, '/') : NULL;
    size_t prefix = slash && slash - name <= LONGEST_PREFIX ? (size_t)(slash - name) : 0;
    bool name_fits = length <= HAUL__TAR_NAME_LENGTH || prefix, target_fits = strlen(target) <= HAUL__TAR_NAME_LENGTH;
    if (name_fits && target_fits && size <= largest_octal)
        return append_block(allocator, out, name, prefix, size, type, target);

    haul__buffer records = {0};
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRIu64, size);
    bool ok = (name_fits || append_record(allocator, &records, "path", name)) &&
              (target_fits || append_record(allocator, &records, "linkpath", target)) &&
              (size <= largest_octal || append_record(allocator, &records, "size", digits)) &&
              append_block(allocator, out, "PaxHeader", 0, records.size, 'x', "") &&
              haul__buffer_append(allocator, out, records.data, records.size) &&
              haul__buffer_append(allocator, out, NULL, haul__tar_padding(records.size)) &&
              append_block(allocator, out, name, prefix, size, type, target);
    haul__buffer_free(allocator, &records);
    return ok;
}

bool haul__tar_write_header(const haul_allocator *allocator, haul__buffer *out, const char *name, uint64_t size) {
    return write_header(allocator, out, name, size, "");
}

bool haul__tar_write_link(const haul_allocator *allocator, haul__buffer *out, const char *name, const char *target) {
    return write_header(allocator, out, name, 0, target);
}
