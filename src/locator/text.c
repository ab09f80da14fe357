#include "locator/text.h"

#include "base/utf8.h"

#include <stdio.h>

/* Two inputs and a reason fit in one message. */
enum { SHOWN_MAX = 140, SHOWN_CAPACITY = SHOWN_MAX + sizeof "%XX..." + 1 };

void haul__put_scheme(writer *w, haul_span scheme) {
    for (size_t i = 0; i < scheme.length; i++)
        put(w, lower_case(scheme.text[i]));
    if (scheme.length > 0)
        put_span(w, span_of("://"));
}

void haul__put_part(writer *w, char mark, haul_span part) {
    if (part.length > 0)
        put(w, mark);
    put_span(w, part);
}

/* The "user:password@" of a URL, or an empty span. */
static haul_span credentials_in(haul_span input) {
    size_t start = 0;
    while (start < input.length && input.text[start] != '/')
        start++;
    if (input.length - start < 2 || input.text[start + 1] != '/')
        return (haul_span){input.text, 0};
    start += 2;
    size_t length = 0;
    for (size_t at = start; at < input.length && input.text[at] != '/'; at++)
        if (input.text[at] == '@')
            length = at + 1 - start;
    return (haul_span){input.text + start, length};
}

static const char *show(haul_span input, char shown[SHOWN_CAPACITY]) {
    const char *query = input.length > 0 ? memchr(input.text, '?', input.length) : NULL;
    if (query)
        input = span_between(input.text, query);
    haul_span secret = credentials_in(input);
    writer w = start_writing(shown, SHOWN_CAPACITY);
    size_t at = 0;
    while (at < input.length && w.length < SHOWN_MAX) {
        size_t length = haul__printable_length(input.text + at, input.length - at);
        if (secret.length > 0 && input.text + at == secret.text) {
            at += secret.length;
        } else if (length > 0) {
            put_span(&w, (haul_span){input.text + at, length});
            at += length;
        } else {
            put_escaped(&w, input.text[at++]);
        }
    }
    if (at < input.length)
        put_span(&w, span_of("..."));
    put(&w, '\0');
    return shown;
}

bool haul__locator_refuse(haul_error *error, haul_error_code code, haul_span input, const char *reason) {
    if (error) {
        char shown[SHOWN_CAPACITY];
        error->code = (int)code;
        snprintf(error->message, sizeof error->message, "\"%s\": %s", show(input, shown), reason);
    }
    return false;
}

bool haul__locator_refuse_join(haul_error *error, const char *left, const char *right, const char *reason) {
    if (error) {
        char shown_left[SHOWN_CAPACITY], shown_right[SHOWN_CAPACITY];
        error->code = HAUL_ERROR_LOCATOR;
        snprintf(error->message, sizeof error->message, "cannot join \"%s\" and \"%s\": %s",
                 show(span_of(left), shown_left), show(span_of(right), shown_right), reason);
    }
    return false;
}

bool haul__locator_refuse_null(haul_error *error) {
    if (error)
        *error = (haul_error){HAUL_ERROR_ARGUMENT, "a Locator, path or URL is NULL; pass a string"};
    return false;
}

bool haul__finish_writing(writer w, haul_span input, haul_error *error) {
    if (w.length < w.capacity && w.length < HAUL_LOCATOR_MAX) {
        w.out[w.length] = '\0';
        return true;
    }
    start_writing(w.out, w.capacity);
    char reason[128];
    if (w.length >= HAUL_LOCATOR_MAX)
        snprintf(reason, sizeof reason, "the result has %zu bytes, and the limit is %d; use a shorter name", w.length,
                 HAUL_LOCATOR_MAX - 1);
    else
        snprintf(reason, sizeof reason, "the result needs %zu bytes, and the buffer has %zu; pass a larger one",
                 w.length + 1, w.capacity);
    return haul__locator_refuse(error, HAUL_ERROR_LIMIT, input, reason);
}
