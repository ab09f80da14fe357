#include "sources/watcher.h"

#include "base/error.h"
#include "base/names.h"
#include "platform/files.h"
#include "platform/watch.h"
#include "sources/address.h"
#include "sources/bundle.h"
#include "sources/remote_watch.h"

/* Tools save in steps. A file that is open, gone or empty is most likely between two of them. */
enum { WRITTEN_MS = 20, TOUCHED_MS = 100, UNFINISHED_MS = 1000 };

typedef struct change {
    haul__named named;
    haul__queue_node node; /* soonest first */
    haul__source *source;
    bool was_empty;
    char name[]; /* a folder's ends in "/" */
} change;

typedef struct haul__watcher {
    haul__os_watch *watch;
    haul__remote_watch *servers;
    haul__map changes;
    haul__queue due;
    bool has_lost_track;
} haul__watcher;

bool haul__watcher_open(haul__sources *sources, haul_error *error) {
    if (!HAUL__HAS_FILES)
        return haul__fail(error, HAUL_ERROR_UNSUPPORTED, "watch " HAUL__NEEDS_FILES);
    haul__watcher *watcher = haul__arena_alloc(sources->allocator, &sources->arena, sizeof *watcher);
    if (!watcher)
        return haul__fail_memory(error);
    watcher->watch = haul__os_watch_open(sources->allocator, error);
    sources->watcher = watcher->watch ? watcher : NULL;
    return watcher->watch != NULL;
}

static change *first_change(const haul__watcher *watcher) {
    haul__queue_node *node = haul__queue_peek(&watcher->due);
    return node ? HAUL__CONTAINER(node, change, node) : NULL;
}

static void drop(haul__sources *sources, change *old) {
    haul__queue_remove(&sources->watcher->due, &old->node);
    haul__map_remove(&sources->watcher->changes, &old->named.node);
    haul__free(sources->allocator, old, sizeof *old + strlen(old->name) + 1);
}

void haul__watcher_close(haul__sources *sources) {
    haul__watcher *watcher = sources->watcher;
    if (!HAUL__HAS_FILES || !watcher)
        return;
    for (change *next; (next = first_change(watcher));)
        drop(sources, next);
    haul__map_free(sources->allocator, &watcher->changes);
    haul__remote_watch_close(watcher->servers);
    haul__os_watch_close(watcher->watch);
}

bool haul__watcher_add(haul__source *source, haul_error *error) {
    char path[HAUL_LOCATOR_MAX];
    haul__watcher *watcher = HAUL__HAS_FILES ? source->sources->watcher : NULL;
    const char *scheme = source->port->scheme;
    if (watcher && (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0))
        return haul__remote_watch_add(&watcher->servers, source, error);
    if (!watcher || strcmp(scheme, "file") != 0)
        return true;
    if (!haul__os_path_of(source->root, path, error))
        return false;
    /* An archive is replaced by renaming another over it, which only its folder hears of. */
    if (source->archive)
        *(char *)haul__name_leaf(path) = 0;
    return source->is_watched = haul__os_watch_add(watcher->watch, path, !source->archive, source, error);
}

static void schedule(haul__watcher *watcher, change *pending, uint64_t delay_ms) {
    pending->node = (haul__queue_node){.order = haul__now() + delay_ms * HAUL__MILLISECOND};
    haul__queue_push(&watcher->due, &pending->node);
}

static bool is_own_archive(const haul__source *source, const char *name) {
    char spelt[HAUL_LOCATOR_MAX];
    return haul_locator_escape((haul_span){name, strlen(name)}, spelt, sizeof spelt, NULL) &&
           strcmp(spelt, haul__name_leaf(source->root)) == 0;
}

static void listen(void *user, void *tag, const char *name, haul__os_change kind) {
    haul__sources *sources = user;
    haul__watcher *watcher = sources->watcher;
    haul__source *source = tag;
    watcher->has_lost_track |= kind == HAUL__OS_LOST_TRACK;
    if (kind == HAUL__OS_LOST_TRACK || (source->archive && !is_own_archive(source, name)))
        return;
    char folder[HAUL_LOCATOR_MAX];
    if (kind == HAUL__OS_FOLDER_GONE) {
        (void)snprintf(folder, sizeof folder, "%s/", name);
        name = folder;
    }
    size_t size = strlen(name) + 1;
    haul__map_node *node = haul__map_find(&watcher->changes, haul__hash_name(name, size - 1));
    while (node && (((change *)node)->source != source || strcmp(((change *)node)->name, name) != 0))
        node = haul__map_find_next(node);
    change *pending = (change *)node;
    if (pending) {
        haul__queue_remove(&watcher->due, &pending->node);
    } else if ((pending = haul__alloc(sources->allocator, sizeof *pending + size))) {
        pending->source = source;
        pending->named.name = memcpy(pending->name, name, size);
        if (!haul__named_insert(sources->allocator, &watcher->changes, &pending->named)) {
            haul__free(sources->allocator, pending, sizeof *pending + size);
            pending = NULL;
        }
    }
    if (!pending) {
        watcher->has_lost_track = true;
        return;
    }
    pending->was_empty = false;
    schedule(watcher, pending,
             kind == HAUL__OS_WRITTEN   ? WRITTEN_MS
             : kind == HAUL__OS_TOUCHED ? TOUCHED_MS
                                        : UNFINISHED_MS);
}

/* The file's own Locator. */
static bool locate(const haul__source *source, const char *name, char *locator) {
    return source->archive ? haul__source_locator(source, (haul_span){"", 0}, locator, NULL)
                           : haul__source_name_locator(source, name, locator, NULL);
}

static bool is_empty(const char *locator) {
    char path[HAUL_LOCATOR_MAX];
    haul__os_info info;
    return haul__os_path_of(locator, path, NULL) && haul__os_stat(path, &info, NULL) && !info.size;
}

/* A URL keeps the spelling that it was typed in. */
static bool is_at_or_below(const char *a, const char *b) {
    char left[HAUL_LOCATOR_MAX], right[HAUL_LOCATOR_MAX];
    return haul_locator_unescape((haul_span){a, strcspn(a, "?")}, left, sizeof left, NULL) &&
           haul_locator_unescape((haul_span){b, strcspn(b, "?")}, right, sizeof right, NULL) &&
           haul__name_below(left, right);
}

/* Those at or below `locator`, or with none all that can change. True if there was one. */
static bool forget_bundles(haul__sources *sources, const char *locator) {
    bool any = false;
    for (haul__bundle *bundle = sources->bundles; bundle; bundle = bundle->next) {
        if (bundle->release || bundle->segment || (bundle->port->protocol.remote && !bundle->source->is_watched) ||
            (locator && !is_at_or_below(bundle->locator, locator)))
            continue;
        any = true;
        bundle->failed_time = 0;
        bundle->must_stream = !bundle->port->protocol.open || haul__bundle_is_downloading(bundle);
        haul__bundle_forget(bundle);
    }
    return any;
}

static void act_on(haul__source *source, const char *name, const char *locator) {
    haul__sources *sources = source->sources;
    bool is_bundle = forget_bundles(sources, locator);
    if (source->archive || strcmp(name, HAUL__CATALOG_NAME) == 0)
        haul__source_ask_for_catalog(source);
    else if (is_bundle)
        sources->on_recatalogued(sources, source);
    if (!source->archive)
        haul__source_report_change(source, name);
}

static void start_afresh(haul__sources *sources) {
    sources->watcher->has_lost_track = false;
    forget_bundles(sources, NULL);
    if (sources->local->is_watched)
        haul__source_ask_for_catalog(sources->local);
    for (haul__source *source = sources->named; source; source = source->next)
        if (source->is_watched && !source->is_void)
            haul__source_ask_for_catalog(source);
    sources->on_changed(sources, NULL);
}

/* The server has waited for the file to come to rest. */
static void listen_to_server(haul__source *source, const char *name) {
    char locator[HAUL_LOCATOR_MAX];
    if (!name)
        source->sources->watcher->has_lost_track = true;
    else if (locate(source, name, locator))
        act_on(source, name, locator);
}

static void act_on_folder(haul__sources *sources, const change *pending) {
    char name[HAUL_LOCATOR_MAX], locator[HAUL_LOCATOR_MAX];
    (void)snprintf(name, sizeof name, "%.*s", (int)strlen(pending->name) - 1, pending->name);
    if (!*name)
        start_afresh(sources);
    else if (haul__source_name_locator(pending->source, name, locator, NULL))
        act_on(pending->source, pending->name, locator);
}

void haul__watcher_poll(haul__sources *sources) {
    haul__watcher *watcher = sources->watcher;
    haul_error error;
    if (!haul__os_watch_poll(watcher->watch, listen, sources, &error))
        haul__warn(sources, error.message);
    haul__remote_watch_poll(watcher->servers, listen_to_server);
    if (watcher->has_lost_track)
        start_afresh(sources);
    for (change *pending; (pending = first_change(watcher)) && pending->node.order <= haul__now();) {
        char locator[HAUL_LOCATOR_MAX];
        bool is_folder = !pending->source->is_void && haul__ends_like(pending->name, "/");
        if (is_folder)
            act_on_folder(sources, pending);
        bool is_named = !is_folder && !pending->source->is_void && locate(pending->source, pending->name, locator);
        if (is_named && !pending->was_empty && is_empty(locator)) {
            pending->was_empty = true;
            haul__queue_remove(&watcher->due, &pending->node);
            schedule(watcher, pending, UNFINISHED_MS);
            continue;
        }
        if (is_named)
            act_on(pending->source, pending->name, locator);
        drop(sources, pending);
    }
}
