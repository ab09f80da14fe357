#include "base/error.h"

#include "base/utf8.h"

#include <stdio.h>
#include <string.h>

const char *haul_error_name(int code) {
    static const char *const names[] = {
        "ok",      "argument", "locator",   "not_found",  "not_allowed", "denied",  "unsupported", "io",
        "network", "timeout",  "web_page",  "truncated",  "corrupt",     "catalog", "decode",      "exists",
        "limit",   "memory",   "cancelled", "wrong_type", "ambiguous",   "cycle"};
    _Static_assert(sizeof names / sizeof *names == HAUL_ERROR_CYCLE + 1, "each code has a name");
    return code >= 0 && code <= HAUL_ERROR_CYCLE ? names[code] : "unknown";
}

void haul__text_fit(const char *text, char *out, size_t capacity) {
    size_t size = strlen(text), total = 0;
    for (size_t at = 0; at < size;) {
        size_t length = haul__printable_length(text + at, size - at);
        total += length ? length : 3;
        at += length ? length : 1;
    }
    size_t head = total < capacity ? total : (capacity - 4) / 3;
    size_t tail_from = total < capacity ? total : total - (capacity - 4 - head);
    size_t used = 0, position = 0;
    bool elided = false;
    for (size_t at = 0; at < size;) {
        size_t length = haul__printable_length(text + at, size - at), width = length ? length : 3;
        if (position + width <= head || position >= tail_from) {
            if (length)
                memcpy(out + used, text + at, length);
            else
                (void)snprintf(out + used, 4, "%%%02X", (unsigned char)text[at]);
            used += width;
        } else if (!elided) {
            memcpy(out + used, "...", 4);
            used += 3;
            elided = true;
        }
        position += width;
        at += length ? length : 1;
    }
    out[used] = 0;
}

void haul__error_setv(haul_error *error, int code, const char *format, va_list arguments) {
    if (!error)
        return;
    char text[2 * HAUL_LOCATOR_MAX + 1024];
    (void)vsnprintf(text, sizeof text, format, arguments);
    error->code = code;
    haul__text_fit(text, error->message, sizeof error->message);
}

void haul__error_set(haul_error *error, int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    haul__error_setv(error, code, format, arguments);
    va_end(arguments);
}

void haul__error_prefix(haul_error *error, const char *context) {
    if (error)
        haul__error_set(error, error->code, "%s: %s", context, error->message);
}

haul__shown haul__show(const char *locator) {
    size_t end = strcspn(locator, "?#"), first = strcspn(locator, "/?#");
    size_t scheme = first && locator[first - 1] == ':' && strncmp(locator + first, "//", 2) == 0 ? first + 2 : 0;
    size_t host = scheme;
    for (size_t at = scheme; scheme && at < end && locator[at] != '/'; at++)
        if (locator[at] == '@')
            host = at + 1;
    const char *fragment = strchr(locator + end, '#');
    char text[HAUL_LOCATOR_MAX];
    (void)snprintf(text, sizeof text, "%.*s%.*s%s", (int)scheme, locator, (int)(end - host), locator + host,
                   fragment ? fragment : "");
    haul__shown shown;
    haul__text_fit(text, shown.text, sizeof shown.text);
    return shown;
}
