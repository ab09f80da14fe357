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

static int compare_unicode(const char **a, const char **b, size_t size) {
    haul__letter of_a, of_b;
    size_t a_length = haul__letter_read(*a, SIZE_MAX, &of_a), b_length = haul__letter_read(*b, size, &of_b);
    for (size_t i = 0; i < of_a.count && i < of_b.count; i++)
        if (of_a.points[i] != of_b.points[i])
            return of_a.points[i] - of_b.points[i];
    if (of_a.count != of_b.count)
        return of_a.count < of_b.count ? -1 : 1;
    *a += a_length;
    *b += b_length;
    return 0;
}

/* Orders their next letters, and moves both past them if they are the same. `size` bounds `b`, which has not ended. */
static inline int compare_letter(const char **a, const char **b, size_t size) {
    if (!**a)
        return -1;
    if ((**a | **b) & 0x80)
        return compare_unicode(a, b, size);
    if (haul__lower(**a) != haul__lower(**b))
        return haul__lower(**a) - haul__lower(**b);
    if (((*a)[1] & 0x80) || (size > 1 && ((*b)[1] & 0x80)))
        return compare_unicode(a, b, size);
    return ++*a, ++*b, 0;
}

static int compare_start(const char **name, const char *start, size_t length) {
    int order = 0;
    for (const char *end = start + length; !order && start < end;)
        order = compare_letter(name, &start, (size_t)(end - start));
    return order;
}

const char *haul__name_after_like(const char *name, const char *start, size_t length) {
    return compare_start(&name, start, length) == 0 ? name : NULL;
}

int haul__names_order(const char *name, const char *other, size_t length) {
    int order = compare_start(&name, other, length);
    return order ? order : *name != 0;
}

bool haul__names_alike(const char *a, const char *b) {
    return haul__names_order(a, b, strlen(b)) == 0;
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

static const char *next_letter(const char *name) {
    haul__letter letter;
    return name + ((name[0] | name[1]) & 0x80 ? haul__letter_read(name, SIZE_MAX, &letter) : 1);
}

/* Going back only to the latest star is enough, and keeps matching polynomial. The same holds for whole parts. */
static bool part_matches(const char *pattern, const char *name) {
    const char *after_star = NULL, *resume = NULL;
    while (!ends_part(*name)) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (*pattern == '?') {
            name = next_letter(name);
            pattern++;
        } else if (*pattern && compare_letter(&name, &pattern, SIZE_MAX) == 0) {
            continue;
        } else if (after_star) {
            pattern = after_star;
            name = resume = next_letter(resume);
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
