#include "base/names.h"

#include "base/error.h"
#include "base/letters.h"
#include "base/memory.h"

#include <string.h>

bool haul__starts_like(const char *text, const char *start) {
    while (*start && haul__lower(*text) == haul__lower(*start))
        text++, start++;
    return !*start;
}

bool haul__ends_like(const char *text, const char *end) {
    size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && haul__starts_like(text + length - end_length, end);
}

/* Moves both past their next letter, if that is the same. `size` bounds `b`. */
static bool skip_same_letter(const char **a, const char **b, size_t size) {
    if (!**a || !**b)
        return false;
    if (!((**a | **b) & 0x80)) {
        if (haul__lower(**a) != haul__lower(**b))
            return false;
        if (!((*a)[1] & 0x80) && (size == 1 || !((*b)[1] & 0x80)))
            return ++*a, ++*b, true;
    }
    haul__letter of_a, of_b;
    size_t a_length = haul__letter_read(*a, SIZE_MAX, &of_a), b_length = haul__letter_read(*b, size, &of_b);
    if (of_a.count != of_b.count || memcmp(of_a.points, of_b.points, of_a.count * sizeof *of_a.points) != 0)
        return false;
    *a += a_length;
    *b += b_length;
    return true;
}

const char *haul__name_after_like(const char *name, const char *start, size_t length) {
    for (const char *end = start + length; start < end;)
        if (!skip_same_letter(&name, &start, (size_t)(end - start)))
            return NULL;
    return name;
}

bool haul__names_alike(const char *a, const char *b) {
    while (skip_same_letter(&a, &b, SIZE_MAX)) {
    }
    return !*a && !*b;
}

bool haul__is_variant(const char *a, const char *b) {
    return haul__names_alike(a, b) && strcmp(a, b) != 0;
}

const char *haul__name_leaf(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

/* `rest` is what follows the `length` bytes of `folder` in a name, or NULL. */
static const char *past_separator(const char *rest, const char *folder, size_t length) {
    if (!rest || !length || !*rest || folder[length - 1] == '/')
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}

const char *haul__name_below(const char *name, const char *folder) {
    size_t length = strlen(folder);
    return past_separator(strncmp(name, folder, length) == 0 ? name + length : NULL, folder, length);
}

const char *haul__name_below_like(const char *name, const char *folder) {
    size_t length = strlen(folder);
    return past_separator(haul__name_after_like(name, folder, length), folder, length);
}

bool haul__name_tidy(char *name) {
    size_t used = 0;
    for (const char *part = name; *part;) {
        const char *slash = strchr(part, '/');
        size_t length = slash ? (size_t)(slash - part) : strlen(part);
        if (length == 2 && part[0] == '.' && part[1] == '.') {
            if (!used)
                return false;
            while (used && name[--used] != '/') {
            }
        } else if (length > 1 || (length == 1 && part[0] != '.')) {
            if (used)
                name[used++] = '/';
            if (name + used != part)
                memmove(name + used, part, length);
            used += length;
        }
        part += length + (slash != NULL);
    }
    name[used] = 0;
    return true;
}

bool haul__is_pattern(const char *text) {
    return strpbrk(text, "*?") != NULL;
}

static bool ends_part(char c) {
    return !c || c == '/';
}

static const char *next_part(const char *part) {
    part += strcspn(part, "/");
    return *part ? part + 1 : part;
}

/* Going back only to the latest star is enough, and keeps matching polynomial. The same holds for whole parts. */
static bool part_matches(const char *pattern, const char *name) {
    const char *after_star = NULL, *resume = NULL;
    while (!ends_part(*name)) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (*pattern == '?' || *pattern == *name) {
            name++;
            while (*pattern == '?' && (*name & 0xC0) == 0x80)
                name++;
            pattern++;
        } else if (after_star) {
            pattern = after_star;
            name = ++resume;
        } else {
            return false;
        }
    }
    return ends_part(pattern[strspn(pattern, "*")]);
}

bool haul__pattern_matches(const char *pattern, const char *name) {
    const char *after_stars = NULL, *resume = NULL;
    while (*name) {
        if (pattern[0] == '*' && pattern[1] == '*' && ends_part(pattern[2])) {
            after_stars = pattern = next_part(pattern);
            resume = name;
        } else if (*pattern && part_matches(pattern, name)) {
            pattern = next_part(pattern);
            name = next_part(name);
        } else if (after_stars) {
            pattern = after_stars;
            name = resume = next_part(resume);
        } else {
            return false;
        }
    }
    return !*pattern;
}

/* 1 for another letter case, more for a slip of up to two letters or another extension, 0 for a different name. */
static size_t distance_between(const char *a, const char *b) {
    size_t start = 0, a_end = strlen(a), b_end = strlen(b);
    while (a[start] && haul__lower(a[start]) == haul__lower(b[start]))
        start++;
    const char *dot = strrchr(haul__name_leaf(a), '.');
    bool same_stem = dot ? start > (size_t)(dot - a) : !a[start] && b[start] == '.';
    while (a_end > start && b_end > start && haul__lower(a[a_end - 1]) == haul__lower(b[b_end - 1]))
        a_end--, b_end--;
    size_t differing = HAUL__MAX(a_end, b_end) - start;
    if (differing <= 2 && 2 * differing < strlen(haul__name_leaf(a)))
        return 1 + differing;
    return same_stem && !strchr(b + start, '/') ? 4 : 0;
}

void haul__suggestion_consider(haul__suggestion *suggestion, const char *candidate) {
    size_t distance = distance_between(suggestion->wanted, candidate), size = strlen(candidate) + 1;
    if (!distance || size > sizeof suggestion->best || strcmp(suggestion->wanted, candidate) == 0)
        return;
    if (!suggestion->distance || distance < suggestion->distance ||
        (distance == suggestion->distance && strcmp(candidate, suggestion->best) < 0)) {
        suggestion->distance = distance;
        memcpy(suggestion->best, candidate, size);
    }
}

void haul__suggestion_append(const haul__suggestion *suggestion, const char *advice, haul_error *error) {
    if (error && suggestion->distance)
        haul__error_set(error, error->code, "%s; did you mean \"%s\"?", error->message, suggestion->best);
    else if (error)
        haul__error_set(error, error->code, "%s; %s", error->message, advice);
}
