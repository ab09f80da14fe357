#include "sources/mounts.h"

#include "base/error.h"
#include "base/names.h"
#include "platform/page.h"
#include "platform/walk.h"
#include "platform/watch.h"
#include "sources/bundle.h"
#include "sources/listing.h"

#include <stdio.h>

static haul__source **stack_of(const haul__sources *sources) {
    return HAUL__ITEMS(sources->mounts.stack, haul__source *);
}

static size_t count_under(const haul__sources *sources, uint32_t below) {
    size_t low = 0, high = HAUL__COUNT(sources->mounts.stack, void *);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (stack_of(sources)[middle]->layer < below)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

haul__source *haul__layer_under(const haul__sources *sources, uint32_t below) {
    size_t count = count_under(sources, below);
    return count ? stack_of(sources)[count - 1] : sources->local;
}

void haul__layer_doubt(haul__source *source) {
    source->sources->mounts.listed -= source->is_listed;
    source->is_listed = false;
}

static bool note_name(haul__source *layer, const char *name) {
    char whole[HAUL_LOCATOR_MAX];
    if (*layer->folder && snprintf(whole, sizeof whole, "%s/%s", layer->folder, name) >= (int)sizeof whole)
        return true; /* no Locator is long enough to ask for it */
    name = *layer->folder ? whole : name;
    bool ok = true;
    for (size_t length = strlen(name); ok && length;) {
        ok = haul__holders_add(layer->sources->allocator, &layer->sources->mounts.names,
                               haul__holders_key(name, length, name[length] != 0), layer->layer);
        while (length && name[--length] != '/') {
        }
    }
    return ok;
}

/* The highest listed layer under `below` that may hold it, or 0. */
static uint32_t highest_holder(const haul__mounts *mounts, const char *name, bool is_folder, uint32_t below) {
    uint32_t key = haul__holders_key(name, strlen(name), is_folder), highest = 0;
    size_t probes = 0;
    for (uint32_t layer; (layer = haul__holders_next(&mounts->names, key, &probes));)
        highest = layer < below ? HAUL__MAX(highest, layer) : highest;
    return highest;
}

static bool is_link_to_folder(const haul__source *layer, const char *name) {
    char locator[HAUL_LOCATOR_MAX], path[HAUL_LOCATOR_MAX];
    haul__os_info info;
    return haul__source_name_locator(layer, name, locator, NULL) && haul__os_path_of(locator, path, NULL) &&
           haul__os_stat(path, &info, NULL) && info.kind == HAUL__OS_FOLDER;
}

static void on_folder_changed(void *user, void *tag, const char *name, haul__os_change change) {
    haul__sources *sources = user;
    haul__source *layer = tag;
    sources->mounts.has_news = true;
    for (size_t i = 0; change == HAUL__OS_LOST_TRACK && i < HAUL__COUNT(sources->mounts.stack, void *); i++)
        haul__layer_doubt(stack_of(sources)[i]);
    if (layer && layer->is_listed && change != HAUL__OS_GONE && change != HAUL__OS_FOLDER_GONE &&
        (!note_name(layer, name) || is_link_to_folder(layer, name)))
        haul__layer_doubt(layer);
}

void haul__layers_catch_up(haul__sources *sources) {
    haul__mounts *mounts = &sources->mounts;
    for (mounts->has_news = mounts->watch != NULL; mounts->has_news;) {
        mounts->has_news = false;
        if (HAUL__HAS_FILES && !haul__os_watch_poll(mounts->watch, on_folder_changed, sources, NULL))
            on_folder_changed(sources, NULL, NULL, HAUL__OS_LOST_TRACK);
    }
}

/* Folders that start with a dot are not watched. */
static bool is_unwatched(const char *name) {
    return *name == '.' || strstr(name, "/.");
}

static bool covers(const haul__source *layer, const char *name, bool is_folder) {
    const char *rest = haul__name_below_like(name, layer->folder);
    return is_folder ? rest || haul__name_below_like(layer->folder, name) : rest && *rest;
}

haul__source *haul__layer_for(haul__sources *sources, const char *name, uint32_t below) {
    const haul__mounts *mounts = &sources->mounts;
    haul__layers_catch_up(sources);
    uint32_t found = highest_holder(mounts, name, false, below);
    bool asks_all = mounts->watch && is_unwatched(name);
    if (asks_all || mounts->listed < HAUL__COUNT(mounts->stack, void *) + mounts->arriving)
        for (size_t i = count_under(sources, below); i-- && stack_of(sources)[i]->layer > found;)
            if ((asks_all || !stack_of(sources)[i]->is_listed) && covers(stack_of(sources)[i], name, false))
                return stack_of(sources)[i];
    haul__source *layer = found ? haul__layer_under(sources, found + 1) : sources->local;
    return layer == sources->local || covers(layer, name, false) ? layer : haul__layer_for(sources, name, layer->layer);
}

bool haul__layer_may_hold(haul__source *layer, const char *name, bool is_folder) {
    const haul__mounts *mounts = &layer->sources->mounts;

    return covers(layer, name, is_folder) &&
           (!layer->is_listed || !*name || is_unwatched(name) ||
            highest_holder(mounts, name, is_folder, layer->layer + 1) == layer->layer);
}

bool haul__layer_locator(const haul__source *source, const char *locator, char *out, haul_error *error) {
    haul_locator parts;
    bool is_inside = *source->folder && *locator != '/' && *locator != '\\' &&
                     !(haul_locator_parse(locator, &parts, NULL) && parts.scheme.length);
    return (size_t)snprintf(out, HAUL_LOCATOR_MAX, "%s%s%s", is_inside ? source->spelt_folder : "",
                            is_inside ? "/" : "", locator) < HAUL_LOCATOR_MAX ||
           haul__fail(error, HAUL_ERROR_LIMIT, "%s is past the limit of %d bytes; shorten it", haul__show(locator).text,
                      HAUL_LOCATOR_MAX - 1);
}

typedef struct walk {
    const haul_allocator *allocator;
    haul__buffer names;
    bool has_links;
} walk;

static bool is_watched_part(void *user, const char *name, bool is_folder) {
    (void)user;
    return is_folder ? *haul__name_leaf(name) != '.' : strcmp(name, HAUL__CATALOG_NAME) != 0;
}

static bool note_link(void *user, const char *name, const char *target) {
    (void)name, (void)target;
    ((walk *)user)->has_links = true;
    return false;
}

static bool keep_name(void *user, const char *name) {
    walk *self = user;
    return !self->has_links && haul__buffer_append(self->allocator, &self->names, name, strlen(name) + 1);
}

static bool watch_folder(haul__source *layer, const char *path) {
    haul__mounts *mounts = &layer->sources->mounts;
    return (mounts->watch || (mounts->watch = haul__os_watch_open(layer->sources->allocator, NULL))) &&
           haul__os_watch_add(mounts->watch, path, true, layer, NULL);
}

/* False if the folder's names cannot be kept current, as behind a link. */
static bool list_folder(haul__source *layer) {
    haul__sources *sources = layer->sources;
    walk found = {.allocator = sources->allocator};
    char path[HAUL_LOCATOR_MAX];
    haul_error error;
    if (!haul__os_path_of(layer->root, path, NULL) || (haul__os_watch_is_prompt() && !watch_folder(layer, path)))
        return false;
    haul__unlock(sources->scheduler);
    bool ok = haul__walk(sources->allocator, path,
                         &(haul__walker){is_watched_part, note_link, keep_name, &found, false}, &error) &&
              !found.has_links;
    haul__lock(sources->scheduler);
    for (size_t at = 0; ok && at < found.names.size; at += strlen((char *)found.names.data + at) + 1)
        ok = note_name(layer, (char *)found.names.data + at);
    haul__buffer_free(sources->allocator, &found.names);
    return ok;
}

static bool list_packed(haul__source *layer) {
    haul__address address;
    haul_listing listing = {0};
    bool ok = haul__address_of_name(layer, "", &address, NULL) && haul__list_block(&address, false, &listing, NULL);
    for (size_t i = 0; ok && i < listing.count; i++) {
        char name[HAUL_LOCATOR_MAX];
        const char *locator = listing.locators[i];
        ok = haul_locator_unescape((haul_span){locator, strlen(locator)}, name, sizeof name, NULL) &&
             note_name(layer, name);
    }
    haul_listing_release(&listing);
    return ok;
}

/* What cannot be listed at once, or may change unnoticed, is asked for every name instead. */
static bool list_names(haul__source *layer) {
    const haul__edition *edition = layer->edition;
    if (layer->port->protocol.remote || layer->is_catalog_unread || edition->roster.listed.count ||
        edition->roster.searched.size)
        return false;
    for (haul__map_node *node = NULL; (node = haul__map_walk(&edition->catalog.aliases, node));)
        if (!note_name(layer, ((haul__named *)node)->name))
            return false;
    return layer->archive || edition->has_index ? list_packed(layer)
                                                : strcmp(layer->port->scheme, "file") == 0 && list_folder(layer);
}

static bool set_folder(haul__source *source, const char *prefix, haul_error *error) {
    haul__sources *sources = source->sources;
    haul__address address;
    char name[HAUL_LOCATOR_MAX];
    if (!haul__address_resolve(sources, sources->local, prefix, &address, NULL) || address.source != sources->local ||
        address.is_id || address.path_end < address.length || (!haul__address_name(&address, name) && address.length))
        return haul__fail(error, HAUL_ERROR_ARGUMENT,
                          "the prefix \"%s\" is no folder of the tree; write it as in \"mods/winter\"",
                          haul__show(prefix).text);
    source->folder = haul__arena_text(sources->allocator, &sources->arena, name);
    source->spelt_folder = haul__arena_text(sources->allocator, &sources->arena, address.key);
    return (source->folder && source->spelt_folder) || haul__fail_memory(error);
}

/* Lets go of its files, so that the program can replace or delete them. */
static void retire(haul__source *layer) {
    haul__sources *sources = layer->sources;
    haul__mounts *mounts = &sources->mounts;
    layer->is_void = true;
    haul__layer_doubt(layer);
    haul__holders_remove(&mounts->names, layer->layer);
    for (haul__bundle *bundle = sources->bundles; bundle; bundle = bundle->next)
        if (bundle->source == layer && !bundle->tickets)
            haul__bundle_forget(bundle);
    if (!mounts->listed && mounts->watch) {
        haul__os_watch_close(mounts->watch);
        mounts->watch = NULL;
    }
}

bool haul__mount(haul__sources *sources, const char *location, const haul_mount_options *options, haul_error *error) {
    haul__mounts *mounts = &sources->mounts;
    haul__source *layer =
        haul__source_create(sources, "", location, &(haul_bind_options){.immutable = options->immutable}, error);
    if (!layer || !set_folder(layer, options->prefix ? options->prefix : "", error))
        return false;
    layer->layer = HAUL__LOCAL_LAYER + ++mounts->made;
    /* Its own files must be within reach while it opens. */
    layer->next = sources->named;
    sources->named = layer;
    bool ok = haul__source_open(layer, error);
    /* It counts as listed from here, so that no change is missed while the lock is dropped. */
    mounts->listed += layer->is_listed = ok;
    mounts->arriving++;
    if (ok && !list_names(layer))
        haul__layer_doubt(layer);
    mounts->arriving--;
    size_t place = count_under(sources, layer->layer), count = HAUL__COUNT(mounts->stack, void *);
    if (!ok ||
        (!haul__buffer_append(sources->allocator, &mounts->stack, NULL, sizeof(void *)) && !haul__fail_memory(error))) {
        retire(layer);
        return false;
    }
    memmove((void *)(stack_of(sources) + place + 1), (void *)(stack_of(sources) + place),
            (count - place) * sizeof(void *));
    stack_of(sources)[place] = layer;
    sources->on_remounted(sources, layer);
    /* A watch that lags cannot keep a folder's names current, so they served only to tell what must reload. */
    if (!haul__os_watch_is_prompt() && !layer->archive && !layer->edition->has_index)
        haul__layer_doubt(layer);
    return true;
}

haul__source *haul__layer_at(haul__sources *sources, const char *location, haul_error *error) {
    haul__location parsed;
    char url[HAUL_LOCATOR_MAX];
    if (!location)
        return sources->local;
    haul__unlock(sources->scheduler);
    bool ok = haul__location_parse(haul__os_place_on_page(location, url), &parsed, error);
    haul__lock(sources->scheduler);
    for (haul__source *layer = NULL; ok && layer != sources->local;) {
        layer = haul__layer_under(sources, layer ? layer->layer : HAUL__ABOVE_ALL);
        if (strcmp(layer->root, parsed.real) == 0 || strcmp(layer->typed_root, parsed.typed) == 0)
            return layer;
    }
    if (ok)
        haul__error_set(error, HAUL_ERROR_NOT_FOUND, "%s is not mounted; name it as haul_mount did",
                        haul__show(location).text);
    return NULL;
}

bool haul__unmount(haul__sources *sources, const char *location, haul_error *error) {
    haul__source *layer = haul__layer_at(sources, location ? location : "", error);
    if (!layer)
        return false;
    if (layer == sources->local)
        return haul__fail(error, HAUL_ERROR_ARGUMENT, "%s is the Local, not a mount; close the store instead",
                          haul__show(location).text);
    size_t place = count_under(sources, layer->layer);
    sources->mounts.stack.size -= sizeof(void *);
    memmove((void *)(stack_of(sources) + place), (void *)(stack_of(sources) + place + 1),
            sources->mounts.stack.size - place * sizeof(void *));
    layer->is_void = true;
    sources->on_remounted(sources, layer);
    retire(layer);
    return true;
}

void haul__mounts_close(haul__sources *sources) {
    if (HAUL__HAS_FILES && sources->mounts.watch)
        haul__os_watch_close(sources->mounts.watch);
    haul__holders_free(sources->allocator, &sources->mounts.names);
    haul__buffer_free(sources->allocator, &sources->mounts.stack);
}
