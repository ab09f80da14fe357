/* An intrusive, doubly linked list. Zero is empty. */
#ifndef HAUL_BASE_LIST_H
#define HAUL_BASE_LIST_H

#include <stddef.h>

typedef struct haul__link {
    struct haul__link *previous, *next;
} haul__link;

typedef struct haul__list {
    haul__link *first, *last;
} haul__list;

static inline void haul__list_append(haul__list *list, haul__link *link) {
    *link = (haul__link){list->last, NULL};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

static inline void haul__list_remove(haul__list *list, haul__link *link) {
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    *link = (haul__link){0};
}

#endif
