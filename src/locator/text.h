/* What the Locator functions share: reading characters, writing bounded text, and refusing. */
#ifndef HAUL_LOCATOR_TEXT_H
#define HAUL_LOCATOR_TEXT_H

#include <haul/locator.h>

#include <string.h>

/* Reading */

static inline haul_span span_between(const char *start, const char *end) {
    return (haul_span){start, (size_t)(end - start)};
}

static inline haul_span span_of(const char *text) {
    return (haul_span){text, strlen(text)};
}

static inline haul_span span_after(haul_span span, size_t skipped) {
    return (haul_span){span.text + skipped, span.length - skipped};
}

static inline bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool is_separator(char c) {
    return c == '/' || c == '\\';
}

static inline char lower_case(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool same_but_for_case(haul_span a, haul_span b) {
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++)
        if (lower_case(a.text[i]) != lower_case(b.text[i]))
            return false;
    return true;
}

static inline bool span_is(haul_span span, const char *word) {
    return same_but_for_case(span, span_of(word));
}

/* Whether the scheme's paths start with a host. */
static inline bool is_web(haul_span scheme) {
    return span_is(scheme, "http") || span_is(scheme, "https");
}

static inline bool is_rooted(haul_span path) {
    return path.length > 0 && is_separator(path.text[0]);
}

/* What comes before the first separator. */
static inline haul_span first_segment(haul_span path) {
    size_t length = 0;
    while (length < path.length && !is_separator(path.text[length]))
        length++;
    return (haul_span){path.text, length};
}

static inline haul_span without_root(haul_span path) {
    while (is_rooted(path))
        path = span_after(path, 1);
    return path;
}

static inline int hex_value(char c) {
    c = lower_case(c);
    return is_digit(c) ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* The byte that a %XX at `at` stands for, or -1 if there is none. */
static inline int escape_at(haul_span span, size_t at) {
    if (span.text[at] != '%' || span.length - at < 3)
        return -1;
    int high = hex_value(span.text[at + 1]), low = hex_value(span.text[at + 2]);
    return high < 0 || low < 0 ? -1 : high * 16 + low;
}

/* Decodes the byte at *at, and steps over its spelling. */
static inline char take_decoded(haul_span span, size_t *at) {
    int escaped = escape_at(span, *at);
    char byte = (char)(escaped < 0 ? span.text[*at] : escaped);
    *at += escaped < 0 ? 1 : 3;
    return byte;
}

/* Writing. A writer counts on past its capacity, so that only the end needs a check. */

typedef struct writer {
    char *out;
    size_t capacity, length;
} writer;

/* Empties `out`, so that an early refusal has nothing to undo. */
static inline writer start_writing(char *out, size_t capacity) {
    if (capacity > 0)
        out[0] = '\0';
    return (writer){out, capacity, 0};
}

static inline void put(writer *w, char c) {
    if (w->length < w->capacity)
        w->out[w->length] = c;
    w->length++;
}

static inline void put_span(writer *w, haul_span span) {
    if (span.length > 0 && w->length + span.length <= w->capacity)
        memcpy(w->out + w->length, span.text, span.length);
    w->length += span.length;
}

static inline void put_escaped(writer *w, char c) {
    static const char digits[] = "0123456789ABCDEF";
    put(w, '%');
    put(w, digits[(unsigned char)c >> 4]);
    put(w, digits[(unsigned char)c & 15]);
}

/* Each writes nothing for an absent part. */
void haul__put_scheme(writer *w, haul_span scheme);
void haul__put_part(writer *w, char mark, haul_span part);

/* Refusing */

/* Fills `error` with the quoted `input`, made safe to show, and then the reason. Returns false. */
bool haul__locator_refuse(haul_error *error, haul_error_code code, haul_span input, const char *reason);

/* The same for two Locators, as in: cannot join "a" and "b". */
bool haul__locator_refuse_join(haul_error *error, const char *left, const char *right, const char *reason);

/* Refuses a NULL in place of text. Returns false. */
bool haul__locator_refuse_null(haul_error *error);

/* Ends the text, or empties it and refuses `input` if the result does not fit. */
bool haul__finish_writing(writer w, haul_span input, haul_error *error);

#endif
