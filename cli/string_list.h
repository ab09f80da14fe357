/* A growing list of copied strings. Zeroed, it is empty. */
#ifndef HAUL_CLI_STRING_LIST_H
#define HAUL_CLI_STRING_LIST_H

#include <stddef.h>

typedef struct string_list {
    char **items; /* ends with NULL, as the library's lists do; NULL while empty */
    size_t count, capacity;
} string_list;

void string_list_add(string_list *list, const char *text);

/* Sorts the list and drops repeats. */
void string_list_make_unique(string_list *list);

void string_list_free(string_list *list);

#endif
