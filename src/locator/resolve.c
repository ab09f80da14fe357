/* References inside files: RFC 3986, section 5.2, on paths that may start with a host or be relative. */
#include "locator/text.h"

/* A path as a stack of segments. It has room for two inputs, because ".." may bring the result back under the limit. */
typedef struct path_stack {
    char text[2 * HAUL_LOCATOR_MAX];
    size_t length;
    size_t floor;  /* ".." removes nothing before this: a root, a host, or earlier ".." */
    bool rooted;   /* text[0] is the root's "/" */
    bool absolute; /* ".." at the floor is dropped, not kept */
} path_stack;

/* 1 for ".", 2 for "..", otherwise 0. A dot may be spelt %2E, which the store would decode. */
static size_t dots_in(haul_span segment) {
    size_t dots = 0;
    for (size_t at = 0; at < segment.length; dots++)
        if (take_decoded(segment, &at) != '.')
            return 0;
    return dots <= 2 ? dots : 0;
}

static void push(path_stack *path, haul_span segment) {
    if (path->length > (path->rooted ? 1U : 0U))
        path->text[path->length++] = '/';
    memcpy(path->text + path->length, segment.text, segment.length);
    path->length += segment.length;
}

static void go_up(path_stack *path) {
    if (path->length > path->floor) {
        do
            path->length--;
        while (path->length > path->floor && path->text[path->length] != '/');
    } else if (!path->absolute) {
        push(path, span_of(".."));
        path->floor = path->length;
    }
}

static void walk(path_stack *path, haul_span rest) {
    for (rest = without_root(rest); rest.length > 0;) {
        haul_span segment = first_segment(rest);
        size_t dots = dots_in(segment);
        if (dots == 0)
            push(path, segment);
        else if (dots == 2)
            go_up(path);
        rest = without_root(span_after(rest, segment.length));
    }
}

/* Starts `path` with the host or root of `from`, and returns what follows that. */
static haul_span begin(path_stack *path, haul_span scheme, haul_span from) {
    haul_span host = {from.text, is_web(scheme) ? first_segment(from).length : 0};
    path->rooted = is_rooted(from);
    path->absolute = is_web(scheme) || (scheme.length > 0 && path->rooted);
    path->length = 0;
    push(path, path->rooted ? span_of("/") : host);
    path->floor = path->length;
    return span_after(from, host.length);
}

static haul_span folder_of(haul_span path) {
    while (path.length > 0 && !is_separator(path.text[path.length - 1]))
        path.length--;
    return path;
}

static void merge(path_stack *path, const haul_locator *base, const haul_locator *reference) {
    haul_span typed = reference->path;
    if (reference->scheme.length > 0) {
        walk(path, begin(path, reference->scheme, typed));
    } else if (base->scheme.length > 0 && typed.length >= 2 && typed.text[0] == '/' && typed.text[1] == '/') {
        walk(path, begin(path, base->scheme, span_after(typed, 2)));
    } else if (is_rooted(typed)) {
        begin(path, base->scheme, is_web(base->scheme) ? base->path : typed);
        walk(path, typed);
    } else {
        haul_span rest = begin(path, base->scheme, base->path);
        walk(path, typed.length > 0 ? folder_of(rest) : rest);
        walk(path, typed);
    }
}

bool haul_locator_resolve(const char *base, const char *reference, char *out, size_t capacity, haul_error *error) {
    writer w = start_writing(out, capacity);
    haul_locator from, to;
    if (!haul_locator_parse(base, &from, error) || !haul_locator_parse(reference, &to, error))
        return false;
    path_stack path;
    merge(&path, &from, &to);

    bool same_external = reference[0] == '\0' || reference[0] == '#';
    haul__put_scheme(&w, to.scheme.length > 0 ? to.scheme : from.scheme);
    put_span(&w, (haul_span){path.text, path.length});
    haul__put_part(&w, '?', same_external ? from.instructor : to.instructor);
    haul__put_part(&w, '#', to.fragment);
    return haul__finish_writing(w, span_of(reference), error);
}
