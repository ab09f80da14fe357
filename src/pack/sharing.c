/* Content that several bundles would each hold, and that no rule asks for there, is stored once. It does not go into
 * one of those bundles, whose other files would then be downloaded for its sake. All that the same bundles have in
 * common becomes a bundle of its own, so nobody downloads more than before. */
#include "pack/plan.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    LEAST_SAVING = 32 * 1024, /* less does not pay for one more file and request */
    LEAST_SHARE = 2           /* a copy joins a rule's bundle if it is at least one part in so many of that */
};

/* The placements of one content that may move. */
typedef struct copies {
    haul__hash homes;
    size_t first, count;
    uint64_t saving;
} copies;

typedef struct sharer {
    haul__plan *plan;
    haul__placement *placements;
    uint64_t *weights; /* of each home */
    haul__buffer movable, moved;
} sharer;

static int compare_placements(const void *a, const void *b) {
    const haul__placement *left = a, *right = b;
    int order = haul__input_order(haul__input_content(left->input), haul__input_content(right->input));
    if (order || left->is_asked != right->is_asked)
        return order ? order : right->is_asked - left->is_asked;
    return left->home != right->home ? (left->home < right->home ? -1 : 1)
                                     : haul__input_order(left->input, right->input);
}

/* Those that a rule asks for come first. */
static bool consider(sharer *self, size_t first, size_t end) {
    haul__placement *placements = self->placements;
    const haul__placement *host = NULL;
    size_t asked = first;
    for (; asked < end && placements[asked].is_asked; asked++)
        if (!host || self->weights[placements[asked].home] < self->weights[host->home])
            host = &placements[asked];
    bool joins = host && host->weight >= LEAST_SAVING && host->weight >= self->weights[host->home] / LEAST_SHARE;
    copies found = {.first = asked, .count = end - asked};
    size_t homes = 0;
    for (size_t i = asked, own = first; i < end; i++) {
        while (own < asked && placements[own].home < placements[i].home)
            own++;
        /* It is a link there, which costs nothing. */
        placements[i].is_asked = own < asked && placements[own].home == placements[i].home;
        if (placements[i].is_asked || (i > asked && placements[i].home == placements[i - 1].home))
            continue;
        const haul__hash chain[] = {found.homes, haul__hash_of(&placements[i].home, sizeof placements[i].home)};
        found.homes = haul__hash_of(chain, sizeof chain);
        found.saving += homes++ ? placements[i].input->size : 0;
    }
    for (size_t i = asked; joins && i < end; i++)
        placements[i].home = placements[i].is_asked ? placements[i].home : host->home;
    return joins || homes < 2 ||
           haul__buffer_append(&self->plan->pack->allocator, &self->movable, &found, sizeof found) ||
           haul__fail_memory(&self->plan->pack->error);
}

static int compare_copies(const void *a, const void *b) {
    return memcmp(&((const copies *)a)->homes, &((const copies *)b)->homes, sizeof(haul__hash));
}

/* One placement of each content stands for all, so that no cut parts them. */
static bool move(sharer *self, const copies *set, size_t count) {
    haul__pack *pack = self->plan->pack;
    haul__placement *standing = haul__buffer_room(&pack->allocator, &self->moved, count * sizeof *standing);
    if (!standing)
        return haul__fail_memory(&pack->error);
    /* As the placements are, these are then in the order of their content. */
    for (size_t i = 0; i < count; i++)
        standing[i] = haul__placement_of(haul__input_content(self->placements[set[i].first].input), 0);
    if (!haul__plan_cut(self->plan, standing, count, "shared"))
        return false;
    for (size_t i = 0; i < count; i++)
        for (size_t j = set[i].first; j < set[i].first + set[i].count; j++)
            self->placements[j].home = self->placements[j].is_asked ? self->placements[j].home : standing[i].home;
    return true;
}

static int compare_copies_fully(const void *a, const void *b) {
    int order = compare_copies(a, b);
    return order ? order : ((const copies *)a)->first < ((const copies *)b)->first ? -1 : 1;
}

static bool move_what_pays(sharer *self) {
    copies *all = HAUL__ITEMS(self->movable, copies);
    size_t count = HAUL__COUNT(self->movable, copies);
    if (count)
        qsort(all, count, sizeof *all, compare_copies_fully);
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint64_t saving = 0;
        for (; end < count && !compare_copies(&all[first], &all[end]); end++)
            saving += all[end].saving;
        if (saving >= LEAST_SAVING && !move(self, &all[first], end - first))
            return false;
    }
    return true;
}

bool haul__plan_share(haul__plan *plan) {
    haul__pack *pack = plan->pack;
    size_t count = HAUL__COUNT(plan->placements, haul__placement);
    sharer self = {.plan = plan, .placements = HAUL__ITEMS(plan->placements, haul__placement)};
    if (!count)
        return true;
    if (!(self.weights =
              haul__arena_alloc(&pack->allocator, &pack->arena, HAUL__COUNT(plan->homes, void *) * sizeof(uint64_t))))
        return haul__fail_memory(&pack->error);
    for (size_t i = 0; i < count; i++)
        self.weights[self.placements[i].home] += self.placements[i].weight;
    qsort(self.placements, count, sizeof *self.placements, compare_placements);
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count &&
               haul__input_content(self.placements[end].input) == haul__input_content(self.placements[first].input))
            end++;
        ok = end - first == 1 || consider(&self, first, end);
    }
    ok = ok && move_what_pays(&self);
    haul__buffer_free(&pack->allocator, &self.movable);
    haul__buffer_free(&pack->allocator, &self.moved);
    return ok;
}
