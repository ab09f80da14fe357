/* An intrusive priority queue: highest rank first, then lowest order. It never allocates. Items that arrive in
 * sequence, as most do, cost a list append; the others go to a pairing heap. Zero is empty. */
#ifndef HAUL_BASE_QUEUE_H
#define HAUL_BASE_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct haul__queue_node {
    struct haul__queue_node *previous, *next; /* in the heap, a first child's `previous` is its parent */
    struct haul__queue_node *child;           /* itself, in the list */
    int64_t rank;
    uint64_t order;
} haul__queue_node;

typedef struct haul__queue {
    haul__queue_node *first, *last, *root;
} haul__queue;

static inline bool haul__queue_precedes(const haul__queue_node *a, const haul__queue_node *b) {
    return a->rank != b->rank ? a->rank > b->rank : a->order < b->order;
}

static inline haul__queue_node *haul__queue_peek(const haul__queue *queue) {
    return !queue->root || (queue->first && haul__queue_precedes(queue->first, queue->root)) ? queue->first
                                                                                             : queue->root;
}

void haul__queue_push(haul__queue *queue, haul__queue_node *node);
void haul__queue_remove(haul__queue *queue, haul__queue_node *node);

#endif
