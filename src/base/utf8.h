/* Header-only, so that the Locator library can use it and still link alone. */
#ifndef HAUL_BASE_UTF8_H
#define HAUL_BASE_UTF8_H

#include <stddef.h>

/* The length of the well-formed character that starts `text`, or 0. `size` is at least 1. */
static inline size_t haul__utf8_length(const char *text, size_t size) {
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned lead = bytes[0];
    if (lead < 0x80)
        return 1;
    size_t length = lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
    if (length == 0 || length > size)
        return 0;
    unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (bytes[1] < lowest || bytes[1] > highest)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
    return length;
}

/* The same, but 0 for control characters too: C0, DEL and C1. */
static inline size_t haul__printable_length(const char *text, size_t size) {
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = haul__utf8_length(text, size);
    if (bytes[0] < 0x20 || bytes[0] == 0x7F || (length == 2 && bytes[0] == 0xC2 && bytes[1] < 0xA0))
        return 0;
    return length;
}

#endif
