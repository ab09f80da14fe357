#include "serve_headers.h"

#include "system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

bool is_trusted_host(const char *host, const string_list *names) {
    bool is_bracketed = *host == '[';
    host += is_bracketed;
    size_t length = strcspn(host, is_bracketed ? "]" : ":");
    char name[256];
    if (length >= sizeof name || (is_bracketed && !host[length]))
        return false;
    const char *port = host + length + is_bracketed;
    if (*port && (*port != ':' || port[1 + strspn(port + 1, DIGITS)]))
        return false;
    snprintf(name, sizeof name, "%.*s", (int)length, host);
    bool is_trusted = is_ip_address(name, is_bracketed ? 6 : 4) || !strcasecmp(name, "localhost");
    for (size_t i = 0; i < names->count; i++)
        is_trusted |= strcasecmp(name, names->items[i]) == 0;
    return is_trusted;
}

/* Our tags hold no comma or quote, so one cannot be mistaken for part of a list. */
bool lists_tag(const char *list, const char *tag) {
    return strcmp(list, "*") == 0 || strstr(list, tag);
}

/* Moves past the digits, if there are any. A number that is too large becomes the largest. */
static bool take_number(const char **text, uint64_t *number) {
    size_t length = strspn(*text, DIGITS);
    if (length)
        *number = strtoull(*text, NULL, 10);
    *text += length;
    return length > 0;
}

range_kind parse_range(const char *range, uint64_t size, uint64_t *start, uint64_t *end) {
    static const char unit[] = "bytes=";
    if (strncasecmp(range, unit, strlen(unit)) != 0)
        return RANGE_IGNORED;
    range += strlen(unit);
    uint64_t first = 0, last = UINT64_MAX;
    bool has_first = take_number(&range, &first);
    if (*range++ != '-')
        return RANGE_IGNORED;
    bool has_last = take_number(&range, &last);
    if (*range || (!has_first && !has_last) || last < first)
        return RANGE_IGNORED;
    if (!has_first)
        first = last < size ? size - last : 0;
    if (first >= size)
        return RANGE_PAST_END;
    *start = first;
    *end = has_first && last < size ? last + 1 : size;
    return RANGE_PART;
}
