/* An index lists what a file depends on, so those Assets can start loading along with it. They are ordinary Assets:
 * mounts, the cache and the choice of bundle apply as ever, and a loader that asks for one later finds it under way.
 * All of this is only a head start, so whatever goes wrong here is passed over. */
#include "assets/store.h"

#include "archive/dependencies.h"
#include "sources/fetch_dependencies.h"

/* From an External's bytes to a Fragment, through inputs, its document and other names for that. */
enum { LONGEST_WAY = 8 };
/* A dependency that is on its way already has its own list at once, and a long chain of those must not use up the
 * stack. */
enum { DEEPEST = 2 };
/* Each Fragment reads the whole list, so without a limit very many of them would take quadratic time. */
enum { MOST_FRAGMENTS = 256 };

/* It lasts until its Asset has ended or is released. By then real edges hold what is needed. */
typedef struct expectation {
    haul__map_node node;
    haul__asset *asset;
    haul__buffer list; /* if this is the Asset that reads the file */
    const haul__source *source;
    size_t fragments;  /* that have read the list */
    haul__buffer held; /* of haul__asset * */
    bool has_started;
} expectation;

static uint64_t hash_of(const haul__asset *asset) {
    return haul__hash64((const void *)&asset, sizeof(void *), 0);
}

static expectation *find(const haul_store *store, const haul__asset *asset) {
    haul__map_node *node = asset->expects ? haul__map_find(&store->expectations, hash_of(asset)) : NULL;
    while (node && ((expectation *)node)->asset != asset)
        node = haul__map_find_next(node);
    return (expectation *)node;
}

static expectation *find_or_add(haul_store *store, haul__asset *asset) {
    expectation *self = find(store, asset);
    if (self || !(self = haul__alloc_zeroed(store->allocator, 1, sizeof *self)))
        return self;
    self->asset = asset;
    asset->expects = haul__map_insert(store->allocator, &store->expectations, &self->node, hash_of(asset));
    if (asset->expects)
        return self;
    haul__free(store->allocator, self, sizeof *self);
    return NULL;
}

static void destroy(haul_store *store, expectation *self) {
    haul__map_remove(&store->expectations, &self->node);
    self->asset->expects = false;
    for (size_t i = 0; i < HAUL__COUNT(self->held, void *); i++)
        haul__asset_release(store, HAUL__ITEMS(self->held, haul__asset *)[i]);
    haul__buffer_free(store->allocator, &self->held);
    haul__buffer_free(store->allocator, &self->list);
    haul__free(store->allocator, self, sizeof *self);
}

static const haul_type *type_named(const haul_store *store, const char *name) {
    const haul__loader *entry = store->loaders;
    while (entry && strcmp(entry->loader.type->name, name) != 0)
        entry = entry->older;
    return entry ? entry->loader.type : NULL;
}

static void hold(haul_store *store, haul__asset *asset, const haul__source *source,
                 const haul__dependency *dependency) {
    char locator[HAUL_LOCATOR_MAX];
    haul__address address;
    haul_error refusal;
    haul__wish wish = {
        .priority = asset->priority, .never_bundles = asset->never_bundles, .chooser = asset->load->chooser};
    const haul_type *type = type_named(store, dependency->type);
    expectation *self = find_or_add(store, asset);
    if (!self || (*dependency->type && !type) || !haul__dependency_locator(source, dependency->locator, locator) ||
        !haul__buffer_room(store->allocator, &self->held, sizeof(void *)))
        return;
    self->has_started = true;
    haul__wish_resolve(store, locator, type, &wish, &address, &refusal);
    haul__asset *target = wish.refusal ? NULL : haul__asset_acquire(store, &wish);
    if (target)
        haul__buffer_append(store->allocator, &self->held, (const void *)&target, sizeof(void *));
}

static bool is_first_load(const haul__asset *asset) {
    return asset->load && !asset->shown;
}

/* The Asset that this one is waiting to be made from, or NULL. */
static haul__asset *origin_of(const haul__asset *asset) {
    const haul__load *load = asset->load ? asset->load : asset->result;
    if (!load || load->is_running || asset->shown)
        return NULL;
    if (asset->is_document && load->alias)
        return load->alias->to;
    return asset->is_derived && !load->loader && load->waits == HAUL__WAITS_FOR_INPUTS ? load->edges->to : NULL;
}

static bool has_type(const haul__asset *asset, const char *name) {
    return asset->type && strcmp(asset->type->name, name) == 0;
}

/* The expectation with the list that applies to the Asset: that of a file which the list's loader reads for it. */
static expectation *list_for(const haul_store *store, const haul__asset *asset) {
    const haul__asset *way[LONGEST_WAY];
    for (size_t count = 0; asset && count < LONGEST_WAY; asset = origin_of(asset)) {
        expectation *found = find(store, way[count++] = asset);
        for (size_t i = 0; found && found->list.size && i < count; i++)
            if (has_type(way[i], (const char *)found->list.data))
                return found;
    }
    return NULL;
}

void haul__expect_from_input(haul_store *store, haul__asset *asset) {
    expectation *own = find(store, asset),
                *listed = store->expectations.count && is_first_load(asset) ? list_for(store, asset) : NULL;
    if (!listed || (own && own->has_started) || store->expecting_depth == DEEPEST)
        return;
    char fragment[HAUL_LOCATOR_MAX] = "";
    const char *mark = haul__fragment_of(asset->key);
    if (mark && (++listed->fragments > MOST_FRAGMENTS ||
                 !haul_locator_unescape((haul_span){mark + 1, strlen(mark + 1)}, fragment, sizeof fragment, NULL)))
        return;
    haul__dependency_walk walk = haul__dependency_walk_of(listed->list.data, listed->list.size);
    store->expecting_depth++;
    /* What any Fragment needs is held once, by the document. */
    for (haul__dependency dependency; haul__dependency_next(&walk, &dependency);)
        if ((!mark || dependency.fragments.length) &&
            haul__dependency_serves(&dependency, asset->is_document ? NULL : fragment))
            hold(store, asset, listed->source, &dependency);
    store->expecting_depth--;
}

static void spread(haul_store *store, haul__asset *asset, size_t steps) {
    haul__expect_from_input(store, asset);
    for (haul__link *link = asset->dependents.first; link && steps < LONGEST_WAY; link = link->next) {
        haul__asset *waiting = HAUL__CONTAINER(link, haul__edge, link)->from->asset;
        if (waiting && origin_of(waiting) == asset)
            spread(store, waiting, steps + 1);
    }
}

void haul__expect_from_fetch(haul__load *load) {
    haul_store *store = load->store;
    haul__asset *asset = load->asset;
    haul__buffer list = {0};
    expectation *self = !asset->expects && !asset->shown && asset->type != &haul_type_bytes &&
                                haul__fetch_dependencies(load->fetch, &list)
                            ? find_or_add(store, asset)
                            : NULL;
    if (!self) {
        haul__buffer_free(store->allocator, &list);
        return;
    }
    self->list = list;
    self->source = load->fetch->source;
    spread(store, asset, 0);
}

void haul__expectation_review(haul_store *store, haul__asset *asset, unsigned news) {
    expectation *self = find(store, asset);
    if (!asset->slot || asset->state != HAUL_LOADING || (news & HAUL__NEWS_RELOADS)) {
        destroy(store, self);
        return;
    }
    for (size_t i = 0; (news & HAUL__NEWS_RAISED) && i < HAUL__COUNT(self->held, void *); i++)
        haul__asset_raise(store, HAUL__ITEMS(self->held, haul__asset *)[i], asset->priority);
}

void haul__expectations_close(haul_store *store) {
    for (haul__map_node *node = haul__map_walk(&store->expectations, NULL), *next; node; node = next) {
        next = haul__map_walk(&store->expectations, node);
        destroy(store, (expectation *)node);
    }
    haul__map_free(store->allocator, &store->expectations);
}
