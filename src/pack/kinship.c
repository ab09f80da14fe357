/* Which files load together: those of a tag, and a file with its dependencies. Variants stay apart, since a player
 * loads only one of them. */
#include "pack/plan.h"

#include "base/error.h"
#include "sources/reach.h"

/* Appends the inputs that `reach` leads to, and frees it. With `goes_on`, those that any of `found` depends on too. */
static bool collect(haul__pack *pack, haul__reach *reach, haul__buffer *found, bool goes_on) {
    bool ok = true;
    for (size_t followed = 0; ok;) {
        for (; goes_on && followed < HAUL__COUNT(*found, void *); followed++)
            haul__reach_add_dependencies(reach, HAUL__ITEMS(*found, haul__input *)[followed]->dependencies);
        const char *name = haul__reach_next(reach);
        if (!name)
            break;
        ok = haul__pack_match(pack, name, false, found);
    }
    haul__reach_free(reach);
    return ok && (!reach->is_exhausted || haul__fail_memory(&pack->error));
}

static haul__reach reach_in(const haul__pack *pack) {
    return (haul__reach){.allocator = &pack->allocator, .catalog = &pack->catalog};
}

bool haul__pack_add_dependencies(haul__pack *pack, haul__buffer *inputs) {
    haul__reach reach = reach_in(pack);
    return collect(pack, &reach, inputs, true);
}

/* What is known of a placement's input. */
typedef struct member {
    haul__placement *placement; /* NULL if it is placed elsewhere */
    size_t tag_size;
    size_t dependents, last_dependent;
    /* Two forests: of all that is connected, and of what stays together. */
    size_t parents[2];
    uint64_t connected_weight;
} member;

enum { CONNECTED, TOGETHER };

typedef struct bond {
    size_t from, to;
} bond;

typedef struct family {
    haul__pack *pack;
    member *members; /* one for each input */
    haul__buffer found, links;
} family;

static member *found_at(const family *self, size_t i) {
    return &self->members[haul__input_number(self->pack, HAUL__ITEMS(self->found, haul__input *)[i])];
}

/* A file of several tags goes with the one that has fewest, so that a tag of everything does not swallow the others. */
static bool apply_tag(family *self, const haul__catalog_name *tag) {
    haul__reach reach = reach_in(self->pack);
    haul__patterns patterns = haul__reach_add_tag(&reach, tag);
    bool ok = true;
    self->found.size = 0;
    for (size_t i = 0; ok && i < patterns.count; i++)
        ok = haul__pack_match(self->pack, patterns.items[i], true, &self->found);
    ok = collect(self->pack, &reach, &self->found, true) && ok;
    size_t size = HAUL__COUNT(self->found, void *);
    for (size_t i = 0; ok && i < size; i++) {
        member *tagged = found_at(self, i);
        if (tagged->placement && (!tagged->tag_size || size < tagged->tag_size ||
                                  (size == tagged->tag_size && strcmp(tag->named.name, tagged->placement->tag) < 0))) {
            tagged->placement->tag = tag->named.name;
            tagged->tag_size = size;
        }
    }
    return ok;
}

static bool add_links(family *self, const haul__placement *placement) {
    haul__pack *pack = self->pack;
    haul__reach reach = reach_in(pack);
    size_t from = haul__input_number(pack, placement->input);
    haul__reach_add_dependencies(&reach, placement->input->dependencies);
    self->found.size = 0;
    if (!collect(pack, &reach, &self->found, false))
        return false;
    for (size_t i = 0; i < HAUL__COUNT(self->found, void *); i++) {
        member *needed = found_at(self, i);
        if (!needed->placement || strcmp(needed->placement->tag, placement->tag) != 0)
            continue;
        needed->dependents += !needed->dependents || needed->last_dependent != from;
        needed->last_dependent = from;
        if (!haul__buffer_append(&pack->allocator, &self->links, &(bond){from, (size_t)(needed - self->members)},
                                 sizeof(bond)))
            return haul__fail_memory(&pack->error);
    }
    return true;
}

static size_t root_of(const family *self, size_t number, int forest) {
    member *members = self->members;
    while (members[number].parents[forest] != number)
        number = members[number].parents[forest] = members[members[number].parents[forest]].parents[forest];
    return number;
}

/* The root is the first file that has dependencies, so that textures move to their model and not the other way. */
static void join(const family *self, bond between, int forest) {
    size_t a = root_of(self, between.from, forest), b = root_of(self, between.to, forest);
    bool leads = b < a && self->members[b].placement->input->dependencies.length;
    self->members[leads ? a : b].parents[forest] = leads ? b : a;
}

/* Where all that is connected would not fit one bundle, a file keeps only what is its own. Filling bundles one after
 * another would do better, but then one edit would move every later cut. */
static void choose_anchors(const family *self, haul__placement *placements, size_t count) {
    const haul__pack *pack = self->pack;
    const bond *links = HAUL__ITEMS(self->links, bond);
    for (size_t i = 0; i < HAUL__COUNT(self->links, bond); i++)
        join(self, links[i], CONNECTED);
    for (size_t i = 0; i < count; i++)
        self->members[root_of(self, haul__input_number(pack, placements[i].input), CONNECTED)].connected_weight +=
            placements[i].weight;
    for (size_t i = 0; i < HAUL__COUNT(self->links, bond); i++)
        if (self->members[links[i].to].dependents == 1 ||
            self->members[root_of(self, links[i].to, CONNECTED)].connected_weight <= pack->options.bundle_size)
            join(self, links[i], TOGETHER);
    for (size_t i = 0; i < count; i++)
        placements[i].anchor =
            self->members[root_of(self, haul__input_number(pack, placements[i].input), TOGETHER)].placement->input;
}

bool haul__pack_relate(haul__pack *pack, haul__placement *placements, size_t count) {
    size_t input_count = HAUL__COUNT(pack->inputs, haul__input);
    bool has_kin = pack->catalog.tags.count != 0, ok = true;
    for (size_t i = 0; i < count; i++)
        has_kin |= placements[i].input->dependencies.length != 0;
    if (!has_kin)
        return true;
    family self = {.pack = pack, .members = haul__alloc_zeroed(&pack->allocator, input_count, sizeof(member))};
    if (!self.members)
        return haul__fail_memory(&pack->error);
    for (size_t i = 0; i < count; i++) {
        size_t number = haul__input_number(pack, placements[i].input);
        self.members[number] = (member){.placement = &placements[i], .parents = {number, number}};
    }
    for (haul__map_node *node = NULL; ok && (node = haul__map_walk(&pack->catalog.tags, node));)
        ok = apply_tag(&self, (haul__catalog_name *)node);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_links(&self, &placements[i]);
    if (ok)
        choose_anchors(&self, placements, count);
    haul__free(&pack->allocator, self.members, input_count * sizeof(member));
    haul__buffer_free(&pack->allocator, &self.found);
    haul__buffer_free(&pack->allocator, &self.links);
    return ok;
}
