#include <haul/text.h>

#include "base/utf8.h"
#include "loaders/builtin.h"

#include <string.h>

const haul_type haul_type_text = {"text"};

static const void *refuse(haul_loading *loading, size_t line, size_t at) {
    const uint8_t *input = loading->bytes.data;
    if (loading->bytes.size >= 2 && (memcmp(input, "\xFF\xFE", 2) == 0 || memcmp(input, "\xFE\xFF", 2) == 0))
        return haul_loading_fail(loading, "it is UTF-16 text; save it as UTF-8");
    if (!input[at])
        return haul_loading_fail(loading, "line %zu holds a NUL (at offset %zu), so it is not text; load it as bytes",
                                 line, at);
    return haul_loading_fail(
        loading, "line %zu is not UTF-8 text (byte 0x%02X at offset %zu); save it as UTF-8, or load it as bytes", line,
        input[at], at);
}

static const void *load(haul_loading *loading) {
    const char *input = (const char *)loading->bytes.data;
    size_t size = loading->bytes.size, used = 0, line = 1;
    haul_text *value = haul_loading_alloc(loading, sizeof *value + size + 1);
    if (!value)
        return NULL;
    char *text = (char *)(value + 1);
    for (size_t at = size >= 3 && memcmp(input, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; at < size;) {
        size_t length = input[at] ? haul__utf8_length(input + at, size - at) : 0;
        if (!length)
            return refuse(loading, line, at);
        line += input[at] == '\n';
        if (input[at] == '\r' && at + 1 < size && input[at + 1] == '\n')
            at++;
        else
            while (length--)
                text[used++] = input[at++];
    }
    text[used] = 0;
    *value = (haul_text){text, used};
    return value;
}

const haul_loader haul__text_loader = {
    .type = &haul_type_text, .extensions = (const char *const[]){"txt", NULL}, .load = load};
