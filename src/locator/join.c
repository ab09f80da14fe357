/* The normal form, and joining. */
#include "locator/text.h"

/* Writes `path` after the one that began at `start`. A "/" is held back until a name follows it. */
static void append_path(writer *w, size_t start, haul_span path) {
    if (w->length == start && path.length > 0 && path.text[0] == '/')
        put(w, '/');
    bool only_root = w->length == start + 1 && start < w->capacity && w->out[start] == '/';
    bool has_name = w->length > start && !only_root;
    bool slash_due = has_name;
    for (size_t i = 0; i < path.length; i++) {
        if (path.text[i] == '/') {
            slash_due = has_name;
            continue;
        }
        if (slash_due)
            put(w, '/');
        put(w, path.text[i]);
        has_name = true;
        slash_due = false;
    }
}

static const char *why_not_joinable(const haul_locator *left, const haul_locator *right) {
    if (left->scheme.length > 0 && right->scheme.length > 0 && !same_but_for_case(left->scheme, right->scheme))
        return "their schemes differ; leave the scheme off the second";
    if (left->fragment.length > 0 && right->fragment.length > 0)
        return "both have a fragment; keep only one";
    if (left->fragment.length > 0 && right->path.length + right->instructor.length > 0)
        return "a path or instructor cannot follow a fragment; join the fragment last, or write a \"#\" in a name as "
               "%23";
    return NULL;
}

bool haul_locator_join(const char *left, const char *right, char *out, size_t capacity, haul_error *error) {
    writer w = start_writing(out, capacity);
    haul_locator a, b;
    if (!haul_locator_parse(left, &a, error) || !haul_locator_parse(right, &b, error))
        return false;
    const char *reason = why_not_joinable(&a, &b);
    if (reason)
        return haul__locator_refuse_join(error, left, right, reason);

    haul__put_scheme(&w, a.scheme.length > 0 ? a.scheme : b.scheme);
    size_t start = w.length;
    append_path(&w, start, a.path);
    append_path(&w, start, b.path);
    haul__put_part(&w, '?', a.instructor);
    haul__put_part(&w, a.instructor.length > 0 ? '&' : '?', b.instructor);
    haul__put_part(&w, '#', a.fragment.length > 0 ? a.fragment : b.fragment);
    return haul__finish_writing(w, span_of(right[0] ? right : left), error);
}

bool haul_locator_normalize(const char *text, char *out, size_t capacity, haul_error *error) {
    return haul_locator_join(text, "", out, capacity, error);
}
