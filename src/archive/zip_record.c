/* What a central record holds beyond its fixed fields. */
#include "archive/zip_format.h"

#include "archive/deflate.h"
#include "base/hash.h"
#include "base/utf8.h"

#include <string.h>

enum { FLAG_UTF8 = 1 << 11, UNICODE_PATH = 0x7075, UNICODE_PATH_FIXED = 5 };

/* The upper half of code page 437. */
static const uint16_t code_points[128] = {
    0x00C7, 0x00FC, 0x00E9, 0x00E2, 0x00E4, 0x00E0, 0x00E5, 0x00E7, 0x00EA, 0x00EB, 0x00E8, 0x00EF, 0x00EE,
    0x00EC, 0x00C4, 0x00C5, 0x00C9, 0x00E6, 0x00C6, 0x00F4, 0x00F6, 0x00F2, 0x00FB, 0x00F9, 0x00FF, 0x00D6,
    0x00DC, 0x00A2, 0x00A3, 0x00A5, 0x20A7, 0x0192, 0x00E1, 0x00ED, 0x00F3, 0x00FA, 0x00F1, 0x00D1, 0x00AA,
    0x00BA, 0x00BF, 0x2310, 0x00AC, 0x00BD, 0x00BC, 0x00A1, 0x00AB, 0x00BB, 0x2591, 0x2592, 0x2593, 0x2502,
    0x2524, 0x2561, 0x2562, 0x2556, 0x2555, 0x2563, 0x2551, 0x2557, 0x255D, 0x255C, 0x255B, 0x2510, 0x2514,
    0x2534, 0x252C, 0x251C, 0x2500, 0x253C, 0x255E, 0x255F, 0x255A, 0x2554, 0x2569, 0x2566, 0x2560, 0x2550,
    0x256C, 0x2567, 0x2568, 0x2564, 0x2565, 0x2559, 0x2558, 0x2552, 0x2553, 0x256B, 0x256A, 0x2518, 0x250C,
    0x2588, 0x2584, 0x258C, 0x2590, 0x2580, 0x03B1, 0x00DF, 0x0393, 0x03C0, 0x03A3, 0x03C3, 0x00B5, 0x03C4,
    0x03A6, 0x0398, 0x03A9, 0x03B4, 0x221E, 0x03C6, 0x03B5, 0x2229, 0x2261, 0x00B1, 0x2265, 0x2264, 0x2320,
    0x2321, 0x00F7, 0x2248, 0x00B0, 0x2219, 0x00B7, 0x221A, 0x207F, 0x00B2, 0x25A0, 0x00A0};

const uint8_t *haul__zip_extra(const uint8_t *record, unsigned id, size_t *size) {
    const uint8_t *field = record + HAUL__CENTRAL_FIXED + haul__get16(record + HAUL__CENTRAL_NAME_LENGTH);
    for (size_t left = haul__get16(record + HAUL__CENTRAL_EXTRA_LENGTH); left >= 4;) {
        *size = haul__get16(field + 2);
        if (*size > left - 4)
            break;
        if (haul__get16(field) == id)
            return field + 4;
        field += 4 + *size;
        left -= 4 + *size;
    }
    return NULL;
}

static bool is_ascii(const uint8_t *text, size_t size) {
    uint64_t bits = 0;
    size_t at = 0;
    for (; at + 8 <= size; at += 8)
        bits |= haul__get64(text + at);
    for (; at < size; at++)
        bits |= text[at];
    return !(bits & UINT64_C(0x8080808080808080));
}

uint32_t haul__zip_name_mark(const uint8_t *name, size_t length) {
    bool is_plain = length <= HAUL__LONGEST_MARKED && is_ascii(name, length) && !memchr(name, '\\', length);
    return is_plain ? (uint32_t)haul__hash64(name, length, 0) | 1 : 0;
}

static bool is_utf8(const uint8_t *text, size_t size) {
    for (size_t at = is_ascii(text, size) ? size : 0, length; at < size; at += length)
        if (!(length = haul__utf8_length((const char *)text + at, size - at)))
            return false;
    return true;
}

static size_t from_cp437(const uint8_t *text, size_t size, uint8_t *out) {
    size_t used = 0;
    for (size_t i = 0; i < size; i++) {
        if (text[i] < 0x80) {
            out[used++] = text[i];
            continue;
        }
        unsigned point = code_points[text[i] - 0x80];
        if (point < 0x800) {
            out[used++] = (uint8_t)(0xC0 | point >> 6);
        } else {
            out[used++] = (uint8_t)(0xE0 | point >> 12);
            out[used++] = (uint8_t)(0x80 | (point >> 6 & 0x3F));
        }
        out[used++] = (uint8_t)(0x80 | (point & 0x3F));
    }
    return used;
}

char *haul__zip_name(const haul_allocator *allocator, const uint8_t *record, haul__buffer *room, size_t *length) {
    const uint8_t *stored = record + HAUL__CENTRAL_FIXED;
    size_t size = haul__get16(record + HAUL__CENTRAL_NAME_LENGTH), field_size;
    bool is_flagged = haul__get16(record + HAUL__CENTRAL_FLAGS) & FLAG_UTF8;
    /* The field has the CRC of the name that it stands for, in case a tool that does not know it renames the entry. */
    const uint8_t *field = is_flagged ? NULL : haul__zip_extra(record, UNICODE_PATH, &field_size);
    if (field && field_size > UNICODE_PATH_FIXED && field[0] == 1 &&
        haul__get32(field + 1) == haul__crc32(0, stored, size)) {
        stored = field + UNICODE_PATH_FIXED;
        size = field_size - UNICODE_PATH_FIXED;
    }
    char *name = haul__buffer_room(allocator, room, 3 * size + 1);
    if (!name)
        return NULL;
    /* macOS and Linux write UTF-8 without saying so, and text in code page 437 is hardly ever valid as that. */
    if (is_flagged || is_utf8(stored, size))
        memcpy(name, stored, size);
    else
        size = from_cp437(stored, size, (uint8_t *)name);
    name[ *length = size] = 0;
    for (char *at = name; (at = strchr(at, '\\'));)
        *at = '/';
    return name;
}
