/* Cuts a run of files into bundles, at places that seldom move when a file changes. */
#include "pack/plan.h"

#include "base/error.h"
#include "base/names.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_STEM = 40 };

/* What speaks against a cut. The lowest is best, and the fields count in this order. */
typedef struct flaws {
    enum { PARTS_NOTHING, PARTS_TAG, PARTS_DEPENDENCIES } parts;
    uint64_t unfairness; /* how much its smaller side lacks */
    size_t depth;        /* 0 between tags, or else one more than the folders that both sides share */
    uint64_t hash;
} flaws;

static bool is_better(flaws a, flaws b) {
    return a.parts != b.parts             ? a.parts < b.parts
           : a.unfairness != b.unfairness ? a.unfairness < b.unfairness
           : a.depth != b.depth           ? a.depth < b.depth
                                          : a.hash < b.hash;
}

/* How many bytes of folders the two names share. */
static size_t shared_folders(const char *a, const char *b, size_t *depth) {
    size_t shared = 0;
    *depth = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        if (a[i] == '/') {
            shared = i;
            ++*depth;
        }
    return shared;
}

static bool has_same_tag(const haul__placement *a, const haul__placement *b) {
    return a->tag == b->tag || strcmp(a->tag, b->tag) == 0;
}

/* Among equals a hash of the name decides, not a count of bytes. It is that of the file or folder that starts after
 * the cut, whatever that folder holds. */
static flaws judge(const haul__placement *after) {
    const haul__placement *before = after - 1;
    if (!has_same_tag(before, after))
        return (flaws){.hash = haul__hash64(after->tag, strlen(after->tag), 0)};
    bool is_inside = before->anchor == after->anchor;
    const char *name = is_inside ? after->input->name : after->anchor->name;
    size_t depth, shared = shared_folders(is_inside ? before->input->name : before->anchor->name, name, &depth);
    return (flaws){.parts = is_inside ? PARTS_DEPENDENCIES : PARTS_TAG,
                   .depth = depth + 1,
                   .hash = haul__hash64(name, shared + 1 + strcspn(name + shared + 1, "/"), 0)};
}

static uint64_t weight_of_tag(const haul__placement *first, const haul__placement *end) {
    uint64_t weight = 0;
    for (const haul__placement *next = first; next < end && has_same_tag(first, next); next++)
        weight += next->weight;
    return weight;
}

/* Returns `count` if they are better left as one bundle. */
static size_t best_cut(uint64_t bundle_size, const haul__placement *run, const flaws *judged, size_t count) {
    uint64_t fair = bundle_size / 4, total = 0, before = 0;
    for (size_t i = 0; i < count; i++)
        total += run[i].weight;
    flaws least = {0};
    size_t best = count;
    bool tag_fits = false;
    for (size_t i = 1; i < count; i++) {
        if (i == 1 || !has_same_tag(&run[i - 2], &run[i - 1]))
            tag_fits = *run[i - 1].tag && weight_of_tag(&run[i - 1], run + count) <= bundle_size;
        before += run[i - 1].weight;
        flaws its = judged[i];
        if (its.parts == PARTS_TAG && !tag_fits)
            its.parts = PARTS_NOTHING;
        its.unfairness = fair - HAUL__MIN(fair, HAUL__MIN(before, total - before));
        if (i == 1 || is_better(its, least)) {
            least = its;
            best = i;
        }
    }
    /* Tags of a fair size are parted even where they would fit together, so that loading one brings no other. */
    return total > bundle_size || (!least.depth && !least.unfairness) ? best : count;
}

/* Named for its tag or folder, and told from its neighbours by its first file, so that the name survives changes
 * elsewhere. */
static bool add_home(haul__plan *plan, haul__placement *run, size_t count, const char *stem) {
    const char *first = run->anchor->name;
    char folder[HAUL__NAME_MAX], name[64];
    size_t depth;
    (void)snprintf(folder, sizeof folder, "%.*s", (int)shared_folders(first, run[count - 1].anchor->name, &depth),
                   first);
    if (!stem)
        stem = *run->tag && has_same_tag(run, &run[count - 1]) ? run->tag : haul__name_leaf(folder);
    (void)snprintf(name, sizeof name, "%.*s-%.6s", LONGEST_STEM,
                   *stem && strlen(stem) <= LONGEST_STEM ? stem : "assets",
                   haul__hash_hex(haul__hash_of(run->input->name, strlen(run->input->name))).text);
    for (size_t i = 0; i < count; i++)
        run[i].home = (uint32_t)HAUL__COUNT(plan->homes, void *);
    return haul__plan_add_home(plan, name);
}

/* `judged` has the flaws of a cut before each. */
static bool split(haul__plan *plan, haul__placement *run, const flaws *judged, size_t count, const char *stem) {
    while (count) {
        size_t cut = best_cut(plan->pack->options.bundle_size, run, judged, count);
        if (cut == count)
            return add_home(plan, run, count, stem);
        if (!split(plan, run, judged, cut, stem))
            return false;
        run += cut;
        judged += cut;
        count -= cut;
    }
    return true;
}

static int compare_placements(const void *a, const void *b) {
    const haul__placement *left = a, *right = b;
    if (!has_same_tag(left, right))
        return strcmp(left->tag, right->tag);
    return left->anchor != right->anchor ? haul__input_order(left->anchor, right->anchor)
                                         : haul__input_order(left->input, right->input);
}

bool haul__plan_cut(haul__plan *plan, haul__placement *placements, size_t count, const char *stem) {
    if (count)
        qsort(placements, count, sizeof *placements, compare_placements);
    flaws *judged = haul__alloc_zeroed(&plan->pack->allocator, count, sizeof *judged);
    for (size_t i = 1; judged && i < count; i++)
        judged[i] = judge(&placements[i]);
    bool ok = judged ? split(plan, placements, judged, count, stem) : haul__fail_memory(&plan->pack->error);
    haul__free(&plan->pack->allocator, judged, count * sizeof *judged);
    return ok;
}
