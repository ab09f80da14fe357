#include "base/queue.h"

#include <stddef.h>

static haul__queue_node *meld(haul__queue_node *a, haul__queue_node *b) {
    if (!a || !b)
        return a ? a : b;
    haul__queue_node *top = haul__queue_precedes(b, a) ? b : a, *below = top == a ? b : a;
    below->previous = top;
    below->next = top->child;
    if (top->child)
        top->child->previous = below;
    top->child = below;
    return top;
}

static haul__queue_node *meld_siblings(haul__queue_node *node) {
    haul__queue_node *pairs = NULL, *root = NULL;
    while (node) {
        haul__queue_node *second = node->next, *rest = second ? second->next : NULL, *pair = meld(node, second);
        pair->next = pairs;
        pairs = pair;
        node = rest;
    }
    while (pairs) {
        haul__queue_node *rest = pairs->next;
        root = meld(root, pairs);
        pairs = rest;
    }
    return root;
}

void haul__queue_push(haul__queue *queue, haul__queue_node *node) {
    node->next = NULL;
    if (queue->last && haul__queue_precedes(node, queue->last)) {
        node->child = NULL;
        queue->root = meld(queue->root, node);
        return;
    }
    node->child = node;
    node->previous = queue->last;
    *(queue->last ? &queue->last->next : &queue->first) = node;
    queue->last = node;
}

void haul__queue_remove(haul__queue *queue, haul__queue_node *node) {
    if (node->child == node) {
        *(node->previous ? &node->previous->next : &queue->first) = node->next;
        *(node->next ? &node->next->previous : &queue->last) = node->previous;
    } else if (node == queue->root) {
        queue->root = meld_siblings(node->child);
    } else {
        *(node->previous->child == node ? &node->previous->child : &node->previous->next) = node->next;
        if (node->next)
            node->next->previous = node->previous;
        queue->root = meld(queue->root, meld_siblings(node->child));
    }
}
