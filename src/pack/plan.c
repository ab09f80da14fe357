/* Decides which files go into which bundles. */
#include "pack/plan.h"

#include "base/error.h"

#include <stdlib.h>

enum { LONGEST_NAME = 200 };

static bool set_item(haul__pack *pack, haul__planned *bundle, size_t place, haul__input *input) {
    size_t chunks = place < bundle->count ? (size_t)haul__chunk_count(input->size) : 0;
    haul__index_item *item = &bundle->items[place];
    bundle->inputs[place] = input;
    *item = (haul__index_item){
        .name = input->name, .entry.size = input->size, .dependencies = input->dependencies, .form = input->form};
    return !chunks || (item->chunks = haul__arena_alloc(&pack->allocator, &pack->arena, chunks * sizeof(haul__chunk)));
}

bool haul__pack_add_bundle(haul__pack *pack, const char *name, haul__input *const *inputs, size_t count) {
    const haul_allocator *allocator = &pack->allocator;
    haul__planned bundle = {.name = haul__arena_text(allocator, &pack->arena, name),
                            .inputs = haul__arena_alloc(allocator, &pack->arena, count * sizeof(void *)),
                            .items = haul__arena_alloc(allocator, &pack->arena, count * sizeof(haul__index_item))};
    for (size_t i = 0; i < count; i++)
        haul__input_content(inputs[i])->stored_at = SIZE_MAX;
    for (size_t i = 0; i < count; i++)
        if (haul__input_content(inputs[i])->stored_at == SIZE_MAX)
            haul__input_content(inputs[i])->stored_at = bundle.count++;
    bundle.link_targets = haul__arena_alloc(allocator, &pack->arena, (count - bundle.count) * sizeof(size_t));
    bool ok = bundle.name && bundle.inputs && bundle.items && bundle.link_targets;
    for (size_t i = 0; ok && i < count; i++) {
        size_t place = haul__input_content(inputs[i])->stored_at;
        if (bundle.inputs[place]) {
            bundle.link_targets[bundle.link_count] = place;
            place = bundle.count + bundle.link_count++;
        }
        ok = set_item(pack, &bundle, place, inputs[i]);
    }
    return (ok && haul__buffer_append(allocator, &pack->bundles, &bundle, sizeof bundle)) ||
           haul__fail_memory(&pack->error);
}

void haul__planned_fill_links(const haul__planned *bundle) {
    for (size_t i = 0; i < bundle->link_count; i++) {
        const haul__index_item *target = &bundle->items[bundle->link_targets[i]];
        bundle->items[bundle->count + i].entry = target->entry;
        bundle->items[bundle->count + i].chunks = target->chunks;
    }
}

bool haul__plan_add_home(haul__plan *plan, const char *name) {
    haul__pack *pack = plan->pack;
    const char *kept = haul__arena_text(&pack->allocator, &pack->arena, name);
    return (kept && haul__buffer_append(&pack->allocator, &plan->homes, (const void *)&kept, sizeof kept)) ||
           haul__fail_memory(&pack->error);
}

static bool place(haul__plan *plan, haul__input *input, size_t home, bool is_asked) {
    haul__placement placement = haul__placement_of(input, (uint32_t)home);
    placement.is_asked = is_asked;
    return haul__buffer_append(&plan->pack->allocator, &plan->placements, &placement, sizeof placement) ||
           haul__fail_memory(&plan->pack->error);
}

static bool check_rule(haul__pack *pack, const haul__catalog_bundle *rule) {
    if (strlen(rule->name) > LONGEST_NAME)
        return haul__fail(&pack->error, HAUL_ERROR_LIMIT,
                          HAUL__CATALOG_NAME ": the bundle's name \"%s\" is past the limit of %d bytes; shorten it",
                          rule->name, LONGEST_NAME);
    for (const haul__catalog_bundle *other = pack->catalog.bundles; other < rule; other++)
        if (strcmp(other->name, rule->name) == 0)
            return haul__fail(&pack->error, HAUL_ERROR_CATALOG,
                              HAUL__CATALOG_NAME ": two bundles are named \"%s\"; merge them, or rename one",
                              rule->name);
    return true;
}

static bool follow_rule(haul__plan *plan, size_t number, haul__buffer *found) {
    haul__pack *pack = plan->pack;
    const haul__catalog_bundle *rule = &pack->catalog.bundles[number];
    found->size = 0;
    bool ok =
        check_rule(pack, rule) && haul__plan_add_home(plan, rule->name) && haul__pack_match_rule(pack, rule, found);
    size_t asked = HAUL__COUNT(*found, void *);
    ok = ok && haul__pack_add_dependencies(pack, found);
    for (size_t i = 0; ok && i < HAUL__COUNT(*found, void *); i++) {
        haul__input *input = HAUL__ITEMS(*found, haul__input *)[i];
        input->is_claimed |= i < asked;
        ok = place(plan, input, number, i < asked);
    }
    return ok;
}

/* A dependency that some rule names stays where that rule puts it. */
static void settle_claims(haul__plan *plan) {
    haul__placement *placements = HAUL__ITEMS(plan->placements, haul__placement);
    size_t kept = 0;
    for (size_t i = 0; i < HAUL__COUNT(plan->placements, haul__placement); i++)
        if (placements[i].is_asked || !placements[i].input->is_claimed)
            placements[kept++] = placements[i];
    plan->placements.size = kept * sizeof *placements;
    for (size_t i = 0; i < kept; i++)
        placements[i].input->is_claimed = true;
}

static bool place_unclaimed(haul__plan *plan) {
    haul__pack *pack = plan->pack;
    size_t first = HAUL__COUNT(plan->placements, haul__placement);
    for (size_t i = 0; i < HAUL__COUNT(pack->inputs, haul__input); i++) {
        haul__input *input = &HAUL__ITEMS(pack->inputs, haul__input)[i];
        if (!input->is_claimed && !place(plan, input, 0, false))
            return false;
    }
    size_t count = HAUL__COUNT(plan->placements, haul__placement) - first;
    if (!count || !pack->is_release)
        return true;
    haul__placement *rest = HAUL__ITEMS(plan->placements, haul__placement) + first;
    return haul__pack_relate(pack, rest, count) && haul__plan_cut(plan, rest, count, NULL);
}

static int compare_homes(const void *a, const void *b) {
    const haul__placement *left = a, *right = b;
    return left->home != right->home ? (left->home < right->home ? -1 : 1)
                                     : haul__input_order(left->input, right->input);
}

/* A lone bundle is written even if it is empty. */
static bool add_bundles(haul__plan *plan, haul__buffer *inputs) {
    haul__pack *pack = plan->pack;
    haul__placement *placements = HAUL__ITEMS(plan->placements, haul__placement);
    size_t count = HAUL__COUNT(plan->placements, haul__placement), next = 0;
    if (count)
        qsort(placements, count, sizeof *placements, compare_homes);
    for (size_t home = 0; home < HAUL__COUNT(plan->homes, void *); home++) {
        for (inputs->size = 0; next < count && placements[next].home == home; next++)
            if ((!inputs->size || placements[next].input != placements[next - 1].input) &&
                !haul__buffer_append(&pack->allocator, inputs, (const void *)&placements[next].input, sizeof(void *)))
                return haul__fail_memory(&pack->error);
        if ((inputs->size || !pack->is_release) &&
            !haul__pack_add_bundle(pack, HAUL__ITEMS(plan->homes, const char *)[home],
                                   HAUL__ITEMS(*inputs, haul__input *), HAUL__COUNT(*inputs, void *)))
            return false;
    }
    return true;
}

/* Frees the plan, also after a failure. */
static bool finish(haul__plan *plan, bool ok) {
    haul__pack *pack = plan->pack;
    haul__buffer inputs = {0};
    ok = ok && (!pack->is_release || haul__plan_share(plan)) && add_bundles(plan, &inputs);
    haul__buffer_free(&pack->allocator, &inputs);
    haul__buffer_free(&pack->allocator, &plan->placements);
    haul__buffer_free(&pack->allocator, &plan->homes);
    return ok;
}

bool haul__pack_split(haul__pack *pack, haul__input *const *inputs, size_t count) {
    haul__plan plan = {.pack = pack};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = place(&plan, inputs[i], 0, false);
    return finish(&plan, ok && haul__plan_cut(&plan, HAUL__ITEMS(plan.placements, haul__placement), count, NULL));
}

bool haul__pack_plan(haul__pack *pack) {
    haul__plan plan = {.pack = pack};
    haul__buffer inputs = {0};
    /* A plain tar has no links, since PlayCanvas reads those too and would take a link for an empty file. */
    bool ok = (!pack->is_framed || haul__pack_find_twins(pack)) && (pack->is_release || haul__plan_add_home(&plan, ""));
    for (size_t i = 0; ok && pack->is_release && i < pack->catalog.bundle_count; i++)
        ok = follow_rule(&plan, i, &inputs);
    settle_claims(&plan);
    haul__buffer_free(&pack->allocator, &inputs);
    return finish(&plan, ok && place_unclaimed(&plan));
}
