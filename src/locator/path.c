/* File names and OS paths, to and from the path of a Locator. */
#include "base/utf8.h"
#include "locator/text.h"

static bool is_windows(haul_path_style style) {
#ifdef _WIN32
    return style != HAUL_PATH_POSIX;
#else
    return style == HAUL_PATH_WINDOWS;
#endif
}

/* Whether the ":" at `at` would end a scheme. */
static bool ends_scheme(haul_span name, size_t at) {
    return name.length - at >= 3 && name.text[at + 1] == '/' && name.text[at + 2] == '/' && !memchr(name.text, '/', at);
}

/* The length of the character at `at` if it can stand as it is, or 0. */
static inline size_t plain_length(haul_span name, size_t at) {
    char c = name.text[at];
    if ((c >= 'a' && c <= 'z') || (c >= '&' && c <= '9'))
        return 1;
    if (c == '#' || c == '?' || c == '\\' || escape_at(name, at) >= 0 || (c == ':' && ends_scheme(name, at)))
        return 0;
    return haul__printable_length(name.text + at, name.length - at);
}

static void put_name(writer *w, haul_span name) {
    size_t at = 0;
    while (at < name.length) {
        size_t start = at, length = 0;
        while (at < name.length && (length = plain_length(name, at)) > 0)
            at += length;
        put_span(w, (haul_span){name.text + start, at - start});
        if (at < name.length)
            put_escaped(w, name.text[at++]);
    }
}

bool haul_locator_escape(haul_span name, char *out, size_t capacity, haul_error *error) {
    writer w = start_writing(out, capacity);
    put_name(&w, name);
    return haul__finish_writing(w, name, error);
}

static bool refuse_nul(char *out, size_t capacity, haul_span input, haul_error *error) {
    start_writing(out, capacity);
    return haul__locator_refuse(error, HAUL_ERROR_LOCATOR, input,
                                "no name can hold %00; remove it, or write a \"%\" in a name as %25");
}

bool haul_locator_unescape(haul_span text, char *out, size_t capacity, haul_error *error) {
    writer w = start_writing(out, capacity);
    for (size_t at = 0; at < text.length;) {
        char byte = take_decoded(text, &at);
        if (byte == '\0')
            return refuse_nul(out, capacity, text, error);
        put(&w, byte);
    }
    return haul__finish_writing(w, text, error);
}

/* From an OS path */

static bool starts_with_drive(const char *path) {
    return is_letter(path[0]) && path[1] == ':';
}

/* Writes the Locator of the root that starts a Windows path, and returns the rest; NULL if the root is incomplete. */
static const char *put_windows_root(writer *w, const char *path) {
    bool network = is_separator(path[0]) && is_separator(path[1]);
    bool verbatim = network && (path[2] == '?' || path[2] == '.') && is_separator(path[3]);
    if (verbatim) {
        path += 4;
        network = span_is(first_segment(span_of(path)), "UNC");
        path += network ? 3 : 0;
    }
    if (network) {
        if (without_root(span_of(path)).length == 0)
            return NULL;
        put_span(w, span_of("file:///UNC"));
        return path;
    }
    if (starts_with_drive(path) && is_separator(path[2])) {
        put_span(w, span_of("file:///"));
        put_span(w, (haul_span){path, 2});
        return path + 2;
    }
    return verbatim || starts_with_drive(path) || is_separator(path[0]) ? NULL : path;
}

bool haul_locator_from_path(const char *path, haul_path_style style, char *out, size_t capacity, haul_error *error) {
    writer w = start_writing(out, capacity);
    if (!path)
        return haul__locator_refuse_null(error);
    if (path[0] == '\0')
        return haul__locator_refuse(error, HAUL_ERROR_LOCATOR, span_of(path),
                                    "the path is empty; the working folder is \".\"");
    bool windows = is_windows(style);
    const char *rest = windows ? put_windows_root(&w, path) : path;
    if (!rest)
        return haul__locator_refuse(error, HAUL_ERROR_LOCATOR, span_of(path),
                                    "this Windows path is neither absolute nor relative; start it with a drive, as in "
                                    "C:\\, or with \\\\server\\share");
    bool slash_due = w.length > 0;
    if (!windows && path[0] == '/')
        put_span(&w, span_of("file:///"));

    /* Runs of separators become one, so no name can end a scheme. */
    const char *separators = windows ? "/\\" : "/";
    for (rest += strspn(rest, separators); *rest; rest += strspn(rest, separators)) {
        haul_span name = {rest, strcspn(rest, separators)};
        if (slash_due)
            put(&w, '/');
        put_name(&w, name);
        rest += name.length;
        slash_due = true;
    }
    return haul__finish_writing(w, span_of(path), error);
}

/* To an OS path */

/* The length of the spelling of a drive, such as "C:" or "c%3A", that starts `path`, or 0. */
static size_t drive_length(haul_span path) {
    size_t at = 0;
    bool found =
        path.length > 0 && is_letter(take_decoded(path, &at)) && at < path.length && take_decoded(path, &at) == ':';
    return found ? at : 0;
}

/* Writes the root of an absolute Windows path, with its final separator, and returns the rest of `path`. */
static haul_span take_windows_root(writer *w, haul_span path) {
    haul_span first = first_segment(path);
    size_t at = 0;
    if (span_is(first, "UNC")) {
        put(w, '\\');
        at = first.length;
    } else if (drive_length(first) == first.length) {
        while (at < first.length)
            put(w, take_decoded(first, &at));
    }
    put(w, '\\');
    return without_root(span_after(path, at));
}

bool haul_locator_to_path(const char *text, haul_path_style style, char *out, size_t capacity, haul_error *error) {
    writer w = start_writing(out, capacity);
    haul_locator parts;
    if (!haul_locator_parse(text, &parts, error))
        return false;
    haul_span input = span_between(text, parts.path.text + parts.path.length);
    if (parts.scheme.length > 0 && !span_is(parts.scheme, "file"))
        return haul__locator_refuse(error, HAUL_ERROR_LOCATOR, input,
                                    "it has no OS path; use a file:// Locator, or one with no scheme");
    bool windows = is_windows(style);
    bool absolute = parts.scheme.length > 0 && is_rooted(parts.path);
    haul_span path = without_root(parts.path);
    if (absolute && windows)
        path = take_windows_root(&w, path);
    else if (absolute)
        put(&w, '/');
    else if (path.length == 0)
        put(&w, '.');
    else if (windows && drive_length(path) > 0)
        return haul__locator_refuse(error, HAUL_ERROR_LOCATOR, input,
                                    "a relative Locator cannot start with a drive; write it as file:///C:/name");

    bool separator_due = false;
    for (size_t at = 0; at < path.length;) {
        if (is_separator(path.text[at])) {
            separator_due = true;
            at++;
            continue;
        }
        char byte = take_decoded(path, &at);
        if (byte == '\0')
            return refuse_nul(out, capacity, input, error);
        if (byte == '/' || (windows && byte == '\\')) {
            start_writing(out, capacity);
            return haul__locator_refuse(error, HAUL_ERROR_LOCATOR, input,
                                        "a file's name cannot hold an escaped separator (%2F, or %5C on Windows); "
                                        "write \"/\" between folders, or a \"%\" in a name as %25");
        }
        if (separator_due)
            put(&w, windows ? '\\' : '/');
        separator_due = false;
        put(&w, byte);
    }
    return haul__finish_writing(w, input, error);
}
