/* URLs, to and from Locators. */
#include "locator/text.h"

/* The punctuation that RFC 3986 lets stand in a segment, but for ":" and "+", which depend on the place. */
#define SEGMENT_MARKS "-._~!$&'()*,;=@"

/* Keeps letters, digits, `marks` and each %XX as typed, and encodes the rest. */
static void put_encoded(writer *w, haul_span text, const char *marks) {
    for (size_t at = 0; at < text.length; at++) {
        char c = text.text[at];
        if (is_letter(c) || is_digit(c) || escape_at(text, at) >= 0 || strchr(marks, c))
            put(w, c);
        else
            put_escaped(w, c);
    }
}

/* A query may be signed, so it changes only where no request could carry it. */
static void put_query(writer *w, haul_span query) {
    if (query.length > 0)
        put(w, '?');
    for (size_t at = 0; at < query.length; at++) {
        char c = query.text[at];
        if ((unsigned char)c > '~' || c == ' ' || c == '"' || c == '<' || c == '>')
            put_escaped(w, c);
        else
            put(w, c);
    }
}

static void put_segments(writer *w, haul_span path, bool web) {
    bool slash_due = web;
    for (path = without_root(path); path.length > 0; slash_due = true) {
        haul_span segment = first_segment(path);
        if (slash_due)
            put(w, '/');
        /* S3 reads a "+" in a path as a space, and a ":" in a reference's first segment would end a scheme. */
        put_encoded(w, segment, web ? SEGMENT_MARKS ":" : w->length == 0 ? SEGMENT_MARKS "+" : SEGMENT_MARKS ":+");
        path = without_root(span_after(path, segment.length));
    }
}

bool haul_locator_to_url(const char *text, char *out, size_t capacity, haul_error *error) {
    writer w = start_writing(out, capacity);
    haul_locator parts;
    if (!haul_locator_parse(text, &parts, error))
        return false;
    bool web = is_web(parts.scheme);
    haul_span host = {parts.path.text, web ? first_segment(parts.path).length : 0};
    if (web && host.length == 0)
        return haul__locator_refuse(error, HAUL_ERROR_LOCATOR, span_of(text),
                                    "it names no host; write it as https://host/name");

    /* file://a/b is relative, and as a URL it would name the host "a". */
    if (is_rooted(parts.path) || !span_is(parts.scheme, "file"))
        haul__put_scheme(&w, parts.scheme);
    put_span(&w, is_rooted(parts.path) ? span_of("/") : host);
    put_segments(&w, span_after(parts.path, host.length), web);
    put_query(&w, parts.instructor);
    if (parts.fragment.length > 0)
        put(&w, '#');
    put_encoded(&w, parts.fragment, SEGMENT_MARKS ":+/?");
    return haul__finish_writing(w, span_of(text), error);
}

bool haul_locator_from_url(const char *url, char *out, size_t capacity, haul_error *error) {
    start_writing(out, capacity);
    haul_locator parts;
    if (!haul_locator_parse(url, &parts, error))
        return false;
    haul_span first = first_segment(parts.path);
    bool short_file_url = parts.scheme.length == 0 && span_is(first, "file:") && first.length < parts.path.length;
    if (!short_file_url && (parts.scheme.length == 0 || (is_web(parts.scheme) && first.length == 0)))
        return haul__locator_refuse(error, HAUL_ERROR_LOCATOR, span_of(url),
                                    "it is not an absolute URL; write it as scheme://host/name");
    if (!short_file_url && !span_is(parts.scheme, "file"))
        return haul_locator_normalize(url, out, capacity, error);

    /* RFC 8089: file:/a, file:///a and file://localhost/a are local, and any other host is a server. */
    if (short_file_url || first.length == 0 || span_is(first, "localhost"))
        return haul_locator_join("file:///", first.text + first.length, out, capacity, error);
    bool is_drive = first.length == 2 && first.text[1] == ':';
    return haul_locator_join(is_drive ? "file:///" : "file:///UNC", url, out, capacity, error);
}
