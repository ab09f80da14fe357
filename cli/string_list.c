#include "string_list.h"

#include "output.h"
#include "system.h"

#include <stdlib.h>
#include <string.h>

void string_list_add(string_list *list, const char *text) {
    if (list->count + 2 > list->capacity) {
        list->capacity = 2 * list->capacity + 8;
        list->items = need_memory(realloc(list->items, list->capacity * sizeof *list->items));
    }
    list->items[list->count++] = need_memory(strdup(text));
    list->items[list->count] = NULL;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void string_list_make_unique(string_list *list) {
    if (list->count < 2)
        return;
    qsort(list->items, list->count, sizeof *list->items, compare_strings);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++) {
        if (strcmp(list->items[i], list->items[kept - 1]) == 0)
            free(list->items[i]);
        else
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
    list->items[kept] = NULL;
}

void string_list_free(string_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (string_list){0};
}
