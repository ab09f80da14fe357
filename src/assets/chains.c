/* Following chains of edges: to refuse a cycle, and to explain a failure. */
#include "assets/store.h"

#include "base/error.h"

#include <stdio.h>

typedef struct visit {
    haul__asset *asset;
    size_t from; /* the visit that led here */
} visit;

typedef struct search {
    haul_store *store;
    haul__buffer visits;
    size_t next, steps;
    uint32_t mark;
    bool is_exhausted; /* of memory */
} search;

/* Only so much of a chain fits in a message. */
typedef struct chain {
    char text[256];
    size_t used;
    const haul__asset *last;
} chain;

static void add_link(chain *self, const haul__asset *asset, const char *word) {
    /* A document has the name of its External, which is in the chain already. */
    if (self->last && strcmp(self->last->key, asset->key) == 0 && (asset->is_document || self->last->is_document))
        return;
    self->last = asset;
    haul__shown name = haul__show(asset->key);
    size_t room = sizeof self->text - self->used, needed = strlen(name.text) + strlen(word);
    if (needed + 8 < room)
        self->used += (size_t)snprintf(self->text + self->used, room, "%s%s", name.text, word);
    else if (room > 1) {
        (void)snprintf(self->text + self->used, room, "... ");
        self->used = sizeof self->text - 1;
    }
}

static void reach(search *self, haul__asset *asset) {
    self->steps++;
    if (asset->visited_in == self->mark)
        return;
    asset->visited_in = self->mark;
    self->is_exhausted |=
        !haul__buffer_append(self->store->allocator, &self->visits, &(visit){asset, self->next - 1}, sizeof(visit));
}

static haul__asset *take(search *self) {
    return self->next < HAUL__COUNT(self->visits, visit) ? HAUL__ITEMS(self->visits, visit)[self->next++].asset : NULL;
}

/* Values that were built from each other would be built again in turn without end, though neither holds the other. */
static bool counts(const haul__edge *edge) {
    return !edge->is_weak || edge->kind == HAUL__EDGE_NEEDS;
}

static void go_down(search *self, const haul__asset *asset) {
    const haul__load *loads[] = {asset->result, asset->load, asset->failure};
    for (size_t i = 0; i < sizeof loads / sizeof(void *); i++)
        for (const haul__edge *edge = loads[i] ? loads[i]->edges : NULL; edge; edge = edge->next)
            if (counts(edge))
                reach(self, edge->to);
}

static void go_up(search *self, const haul__asset *asset) {
    for (const haul__link *link = asset->dependents.first; link; link = link->next) {
        const haul__edge *edge = HAUL__CONTAINER(link, haul__edge, link);
        if (counts(edge) && edge->from->asset)
            reach(self, edge->from->asset);
    }
}

static size_t edge_count(const haul__load *load) {
    size_t count = 0;
    for (size_t i = 0; load && i < HAUL__STANDING_COUNT; i++)
        count += load->standings[i];
    return count;
}

/* Searches from both ends, each time on the side that will have followed fewer edges, so that the cost is that of the
 * smaller side. */
static bool may_close_cycle(haul_store *store, haul__asset *from, haul__asset *to) {
    search down = {.store = store, .mark = ++store->search}, up = {.store = store, .mark = ++store->search};
    reach(&down, to);
    reach(&up, from);
    haul__asset *below = take(&down), *above = take(&up);
    while (below && above && below != from && above != to && below->visited_in == down.mark &&
           above->visited_in == up.mark) {
        if (down.steps + edge_count(below->result) + edge_count(below->load) <= up.steps + above->references) {
            go_down(&down, below);
            below = take(&down);
        } else {
            go_up(&up, above);
            above = take(&up);
        }
    }
    bool may = (below && above) || down.is_exhausted || up.is_exhausted;
    haul__buffer_free(store->allocator, &down.visits);
    haul__buffer_free(store->allocator, &up.visits);
    store->search++;
    return may;
}

static bool has_edges(const haul__load *load) {
    return load && load->edges;
}

bool haul__check_for_cycle(haul_store *store, haul__asset *from, haul__asset *to, haul_error *error) {
    if (from != to &&
        (!from->dependents.first || (!has_edges(to->result) && !has_edges(to->load) && !has_edges(to->failure)) ||
         !may_close_cycle(store, from, to)))
        return true;
    /* Upward from `from`, so that the way back reads in the direction of the edges. */
    search up = {.store = store, .mark = ++store->search};
    reach(&up, from);
    const haul__asset *found;
    while ((found = take(&up)) && found != to)
        go_up(&up, found);
    chain cycle = {0};
    add_link(&cycle, from, " -> ");
    for (size_t at = up.next - 1; found && at; at = HAUL__ITEMS(up.visits, visit)[at].from)
        add_link(&cycle, HAUL__ITEMS(up.visits, visit)[at].asset, " -> ");
    haul__buffer_free(store->allocator, &up.visits);
    store->search++;
    if (found)
        return haul__fail(error, HAUL_ERROR_CYCLE, "%s%s is a cycle; remove one of these references", cycle.text,
                          haul__show(from->key).text);
    return !up.is_exhausted || haul__fail_memory(error);
}

/* A failed reload leaves an Asset ready, and shows only through the names that share its value. */
static const haul__edge *edge_to_failure(const haul__asset *asset) {
    const haul__load *load = asset->load && asset->load->is_stuck ? asset->load : asset->result;
    const haul__edge *found = NULL, *document = NULL;
    for (const haul__edge *edge = load ? load->edges : NULL; edge; edge = edge->next) {
        if (!edge->is_weak && edge->kind != HAUL__EDGE_NEEDS && edge->to->state == HAUL_FAILED)
            found = edge;
        else if (edge->kind == HAUL__EDGE_PART_OF && (edge->to->failure || !load->alias))
            document = edge;
    }
    return found ? found : document ? document : load ? load->alias : NULL;
}

bool haul__explain_failure(const haul__asset *asset, haul_error *error) {
    chain way = {0};
    for (const haul__edge *edge; !asset->failure; asset = edge->to) {
        /* Memory ran out even for the load that would have kept the error. */
        if (asset->state == HAUL_FAILED && !asset->result)
            return !haul__fail_memory(error);
        if (!(edge = edge_to_failure(asset)))
            return false;
        if (edge->kind != HAUL__EDGE_PART_OF &&
            (edge->kind != HAUL__EDGE_ALIAS || strcmp(asset->key, edge->to->key) != 0))
            add_link(&way, asset, edge->kind == HAUL__EDGE_ALIAS ? " is " : " needs ");
    }
    const haul_error *cause = haul__load_error(asset->failure);
    haul__error_set(error, cause->code, "%s%s", way.text, cause->message);
    return true;
}
