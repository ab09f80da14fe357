/* From a change in a Source to the Assets that it concerns. */
#include "assets/store.h"

#include "base/names.h"
#include "sources/mounts.h"
#include "sources/redirect.h"

static size_t external_length(const char *key) {
    return strcspn(key, "?#");
}

/* In any letter case or Unicode form, since a new file can settle or spoil such a match. */
static bool is_of(const char *key, const char *locator, size_t length) {
    const char *rest = haul__name_after_like(key, locator, length);
    return rest && (!*rest || *rest == '?' || (length && locator[length - 1] == '/'));
}

/* The Assets of one External that have an instructor, which hides them from its name. Fragments hear through their
 * document. */
typedef struct family {
    haul__map_node node;
    haul__buffer members; /* of haul__asset * */
} family;

static family *family_of(const haul_store *store, const char *key) {
    return (family *)haul__map_find(&store->instructed, haul__hash_name(key, external_length(key)));
}

static void free_family(haul_store *store, family *old) {
    haul__buffer_free(store->allocator, &old->members);
    haul__free(store->allocator, old, sizeof *old);
}

bool haul__instructed_add(haul_store *store, haul__asset *asset) {
    family *own = family_of(store, asset->key),
           *added = own ? NULL : haul__alloc_zeroed(store->allocator, 1, sizeof *added);
    own = own ? own : added;
    if (!own || !haul__buffer_append(store->allocator, &own->members, &asset, sizeof(void *)) ||
        (added && !haul__map_insert(store->allocator, &store->instructed, &added->node,
                                    haul__hash_name(asset->key, external_length(asset->key))))) {
        if (added)
            free_family(store, added);
        return false;
    }
    asset->is_instructed = true;
    asset->place_in_family = (uint32_t)(HAUL__COUNT(own->members, void *) - 1);
    return true;
}

void haul__instructed_remove(haul_store *store, haul__asset *asset) {
    family *own = family_of(store, asset->key);
    haul__asset **members = HAUL__ITEMS(own->members, haul__asset *),
                *last = members[HAUL__COUNT(own->members, void *) - 1];
    members[last->place_in_family = asset->place_in_family] = last;
    own->members.size -= sizeof(void *);
    asset->is_instructed = false;
    if (own->members.size)
        return;
    haul__map_remove(&store->instructed, &own->node);
    free_family(store, own);
}

static bool reads_itself(const haul__asset *asset) {
    return !asset->is_derived && !asset->is_refused && !asset->is_program_alias;
}

/* NULL if memory ran out, which is a reload that failed. */
static haul__asset *wake(haul_store *store, haul__map_node *node) {
    haul__record *record = (haul__record *)node;
    haul__asset *asset = haul__wake(store, record);
    if (!asset && record->holds)
        haul__event_post(store, haul__slot_at(&store->slots, record->slot), HAUL_EVENT_FAILED);
    return asset;
}

void haul__assets_changed(haul__sources *sources, const char *locator) {
    haul_store *store = HAUL__CONTAINER(sources, haul_store, sources);
    size_t length = locator ? external_length(locator) : 0;
    bool is_one = locator && !haul__ends_like(locator, "/");
    haul__map_node *node = is_one ? haul__map_find(&store->assets, haul__hash_name(locator, length))
                                  : haul__map_walk(&store->assets, NULL);
    for (; node; node = is_one ? haul__map_find_next(node) : haul__map_walk(&store->assets, node)) {
        haul__asset *asset = !locator || is_of(((haul__record *)node)->key, locator, length) ? wake(store, node) : NULL;
        if (asset && reads_itself(asset))
            haul__tell(store, asset, HAUL__NEWS_RECHECK);
    }
    const family *others = is_one ? family_of(store, locator) : NULL;
    for (size_t i = 0; others && i < HAUL__COUNT(others->members, void *); i++) {
        haul__asset *asset = HAUL__ITEMS(others->members, haul__asset *)[i];
        if (reads_itself(asset) && is_of(asset->key, locator, length))
            haul__tell(store, asset, HAUL__NEWS_RECHECK);
    }
    haul__settle(store);
}

/* A loose file that stays one is not read again. */
static bool may_differ_now(haul_store *store, const haul__asset *asset, const haul__source *source) {
    haul__address address;
    if (!reads_itself(asset) ||
        !haul__address_resolve(&store->sources, store->sources.local, asset->key, &address, NULL) ||
        address.source != (source->layer ? store->sources.local : source))
        return false;
    const haul__load *result = asset->result;
    if (result && !asset->load && result->layer > source->layer)
        return false;
    /* A release's hashes tell at no cost whether the bytes are as before. A name that it still lacks has no news. */
    if (source->edition->has_index) {
        char name[HAUL_LOCATOR_MAX];
        haul__address_name(&address, name);
        const char *inside = haul__name_below_like(name, source->folder);
        return asset->load || (result && !asset->failure && result->layer == source->layer) ||
               haul__known_alias(&address) || (inside && !haul__index_lacks(&source->edition->index, inside));
    }
    /* Unless files are watched, only the catalog is new, and with it the aliases. */
    if (!source->is_watched)
        return result && !asset->load && haul__known_alias(&address);
    return !result || asset->failure || result->bundle || result->is_renamed || haul__known_alias(&address);
}

void haul__assets_recatalogued(haul__sources *sources, haul__source *source) {
    haul_store *store = HAUL__CONTAINER(sources, haul_store, sources);
    for (haul__map_node *node = NULL; (node = haul__map_walk(&store->assets, node));) {
        haul__asset *asset = wake(store, node);
        if (asset && may_differ_now(store, asset, source))
            haul__tell(store, asset, HAUL__NEWS_RECHECK);
    }
    haul__settle(store);
}

static bool is_served_by(const haul__record *record, uint32_t layer) {
    const haul__asset *asset = haul__awake(record);
    if (!asset)
        return record->layer == layer;
    const haul__load *load = asset->load ? asset->load : asset->failure;
    return (asset->result && asset->result->layer == layer) ||
           (load && (load->fetch ? load->fetch->source->layer : load->layer) == layer);
}

static bool may_move_to(haul_store *store, const haul__record *record, haul__source *layer) {
    const haul__asset *asset = haul__awake(record);
    haul__address address;
    char name[HAUL_LOCATOR_MAX];
    if ((asset && asset->result && !asset->result->layer) ||
        !haul__address_resolve(&store->sources, store->sources.local, record->key, &address, NULL) ||
        address.source != store->sources.local)
        return false;
    haul__address_name(&address, name);
    return address.is_id || haul__layer_may_hold(layer, name, false);
}

void haul__assets_remounted(haul__sources *sources, haul__source *layer) {
    haul_store *store = HAUL__CONTAINER(sources, haul_store, sources);
    for (haul__map_node *node = NULL; (node = haul__map_walk(&store->assets, node));) {
        const haul__record *record = (haul__record *)node;
        haul__asset *asset = (layer->is_void ? is_served_by(record, layer->layer) : may_move_to(store, record, layer))
                                 ? wake(store, node)
                                 : NULL;
        if (asset && reads_itself(asset))
            haul__tell(store, asset, layer->is_void ? HAUL__NEWS_REBUILD : HAUL__NEWS_REROUTE);
    }
    haul__settle(store);
}
