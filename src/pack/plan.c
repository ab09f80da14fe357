/* Decides which files go into which bundles. */
#include "pack/job.h"

#include "archive/tar.h"
#include "base/error.h"
#include "base/names.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_NAME = 200 };

bool haul__pack_add_bundle(haul__pack *pack, const char *name, haul__input *const *inputs, size_t count) {
    const haul_allocator *allocator = &pack->allocator;
    haul__planned bundle = {.name = haul__arena_text(allocator, &pack->arena, name),
                            .inputs = haul__arena_alloc(allocator, &pack->arena, count * sizeof(void *)),
                            .items = haul__arena_alloc(allocator, &pack->arena, count * sizeof(haul__index_item)),
                            .count = count};
    if (!bundle.name || !bundle.inputs || !bundle.items)
        return haul__fail_memory(&pack->error);
    for (size_t i = 0; i < count; i++) {
        size_t chunks = (size_t)haul__chunk_count(inputs[i]->size);
        bundle.inputs[i] = inputs[i];
        bundle.items[i] = (haul__index_item){.name = inputs[i]->name,
                                             .entry.size = inputs[i]->size,
                                             .dependencies = inputs[i]->dependencies,
                                             .form = inputs[i]->form};
        if (chunks &&
            !(bundle.items[i].chunks = haul__arena_alloc(allocator, &pack->arena, chunks * sizeof(haul__chunk))))
            return haul__fail_memory(&pack->error);
    }
    return haul__buffer_append(allocator, &pack->bundles, &bundle, sizeof bundle) || haul__fail_memory(&pack->error);
}

static int compare_addresses(const void *a, const void *b) {
    const haul__input *left = *(haul__input *const *)a, *right = *(haul__input *const *)b;
    return (left > right) - (left < right);
}

static bool follow_rule(haul__pack *pack, const haul__catalog_bundle *rule, haul__buffer *matches) {
    if (strlen(rule->name) > LONGEST_NAME)
        return haul__fail(&pack->error, HAUL_ERROR_LIMIT,
                          HAUL__CATALOG_NAME ": the bundle's name \"%s\" is past the limit of %d bytes; shorten it",
                          rule->name, LONGEST_NAME);
    for (const haul__catalog_bundle *other = pack->catalog.bundles; other < rule; other++)
        if (strcmp(other->name, rule->name) == 0)
            return haul__fail(&pack->error, HAUL_ERROR_CATALOG,
                              HAUL__CATALOG_NAME ": two bundles are named \"%s\"; merge them, or rename one",
                              rule->name);
    matches->size = 0;
    if (!haul__pack_match_rule(pack, rule, matches))
        return false;
    haul__input **inputs = HAUL__ITEMS(*matches, haul__input *);
    size_t count = HAUL__COUNT(*matches, void *), kept = 0;
    if (!count)
        return true;
    qsort((void *)inputs, count, sizeof(void *), compare_addresses);
    for (size_t i = 0; i < count; i++) {
        inputs[i]->is_claimed = true;
        if (!kept || inputs[kept - 1] != inputs[i])
            inputs[kept++] = inputs[i];
    }
    return haul__pack_add_bundle(pack, rule->name, inputs, kept);
}

static uint64_t weight_of(const haul__input *input) {
    return input->size + HAUL__TAR_BLOCK;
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

/* Named for its folder, and told from its neighbours by its first file, so that the name survives changes elsewhere. */
static bool add_own_bundle(haul__pack *pack, haul__input *const *inputs, size_t count) {
    const char *first = inputs[0]->name;
    char folder[HAUL__NAME_MAX], name[64];
    size_t depth;
    (void)snprintf(folder, sizeof folder, "%.*s", (int)shared_folders(first, inputs[count - 1]->name, &depth), first);
    const char *leaf = haul__name_leaf(folder);
    (void)snprintf(name, sizeof name, "%.40s-%.6s", *leaf && strlen(leaf) <= 40 ? leaf : "assets",
                   haul__hash_hex(haul__hash_of(first, strlen(first))).text);
    return haul__pack_add_bundle(pack, name, inputs, count);
}

/* Of the file or folder that starts after a cut, whatever that folder holds. */
static uint64_t hash_after_cut(const char *name, size_t shared) {
    return haul__hash64(name, shared + 1 + strcspn(name + shared + 1, "/"), 0);
}

/* Cuts between the most distant folders that leave both sides a fair size. Among equals a hash of the name decides,
 * not a count of bytes, so that a change to one file seldom moves a cut. */
static size_t best_cut(const haul__pack *pack, haul__input *const *inputs, size_t count, uint64_t total) {
    uint64_t least = pack->options.bundle_size / 4, before = 0, best_score = UINT64_MAX;
    size_t best = 1;
    for (size_t i = 1; i < count; i++) {
        before += weight_of(inputs[i - 1]);
        uint64_t smaller = HAUL__MIN(before, total - before);
        size_t depth;
        size_t shared = shared_folders(inputs[i - 1]->name, inputs[i]->name, &depth);
        uint64_t score = smaller < least ? UINT64_MAX - 1 - smaller
                                         : (uint64_t)depth << 48 | hash_after_cut(inputs[i]->name, shared) >> 16;
        if (score < best_score) {
            best_score = score;
            best = i;
        }
    }
    return best;
}

bool haul__pack_split(haul__pack *pack, haul__input *const *inputs, size_t count) {
    while (count) {
        uint64_t total = 0;
        for (size_t i = 0; i < count; i++)
            total += weight_of(inputs[i]);
        if (count == 1 || total <= pack->options.bundle_size)
            return add_own_bundle(pack, inputs, count);
        size_t cut = best_cut(pack, inputs, count, total);
        if (!haul__pack_split(pack, inputs, cut))
            return false;
        inputs += cut;
        count -= cut;
    }
    return true;
}

bool haul__pack_plan(haul__pack *pack) {
    haul__buffer chosen = {0};
    bool ok = true;
    for (size_t i = 0; ok && pack->is_release && i < pack->catalog.bundle_count; i++)
        ok = follow_rule(pack, &pack->catalog.bundles[i], &chosen);
    chosen.size = 0;
    for (size_t i = 0; ok && i < HAUL__COUNT(pack->inputs, haul__input); i++) {
        haul__input *input = &HAUL__ITEMS(pack->inputs, haul__input)[i];
        ok = input->is_claimed || haul__buffer_append(&pack->allocator, &chosen, &input, sizeof(void *)) ||
             haul__fail_memory(&pack->error);
    }
    haul__input **rest = HAUL__ITEMS(chosen, haul__input *);
    ok = ok && (pack->is_release ? haul__pack_split(pack, rest, HAUL__COUNT(chosen, void *))
                                 : haul__pack_add_bundle(pack, "", rest, HAUL__COUNT(chosen, void *)));
    haul__buffer_free(&pack->allocator, &chosen);
    return ok;
}
