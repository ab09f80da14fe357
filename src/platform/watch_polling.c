/* Watches by looking at every file in turn, for systems whose own notices haul does not use. */
#include "platform/watch.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/names.h"
#include "platform/files.h"
#include "platform/system.h"

#include <stdio.h>
#include <string.h>

/* A poll takes a slice of the round, and so a small part of a frame. Some file systems keep times to two seconds, so a
 * folder is listed in each round until its time has stood still for longer than that. */
enum { SLICE_US = 500, BETWEEN_ROUNDS_MS = 50, UNSETTLED_MS = 2500 };

typedef struct tree {
    void *tag;
    bool is_deep;
    char root[];
} tree;

typedef struct entry {
    haul__map_node node;
    struct entry *next;
    const tree *tree;
    haul__os_info info;
    uint64_t unsettled_until; /* a folder */
    bool is_writing;          /* a file that was different in the last sweep */
    char name[];
} entry;

struct haul__os_watch {
    const haul_allocator *allocator;
    haul__map entries;
    entry *first, **end, **due;
    uint64_t next_round;
    haul__arena arena;
};

typedef struct sweep {
    haul__os_watch *watch;
    haul__os_listener listen; /* NULL while a tree is first taken in */
    void *user;
    const entry *folder; /* that is being listed */
    bool ok;
} sweep;

bool haul__os_watch_is_prompt(void) {
    return false;
}

haul__os_watch *haul__os_watch_open(const haul_allocator *allocator, haul_error *error) {
    haul__os_watch *watch = haul__alloc_zeroed(allocator, 1, sizeof *watch);
    if (!watch)
        return (void)haul__fail_memory(error), NULL;
    watch->allocator = allocator;
    watch->end = watch->due = &watch->first;
    return watch;
}

static void forget(haul__os_watch *watch, entry **link) {
    entry *old = *link;
    if (!(*link = old->next))
        watch->end = link;
    haul__map_remove(&watch->entries, &old->node);
    haul__free(watch->allocator, old, sizeof *old + strlen(old->name) + 1);
}

void haul__os_watch_close(haul__os_watch *watch) {
    while (watch->first)
        forget(watch, &watch->first);
    haul__map_free(watch->allocator, &watch->entries);
    haul__arena_free(watch->allocator, &watch->arena);
    haul__free(watch->allocator, watch, sizeof *watch);
}

/* It starts out as HAUL__OS_OTHER, so that the first look at it finds a change. */
static bool remember(haul__os_watch *watch, const tree *in, const char *name) {
    size_t size = strlen(name) + 1;
    uint64_t hash = haul__hash64(name, size, (uintptr_t)in);
    for (haul__map_node *node = haul__map_find(&watch->entries, hash); node; node = haul__map_find_next(node))
        if (((entry *)node)->tree == in && strcmp(((entry *)node)->name, name) == 0)
            return true;
    entry *added = haul__alloc_zeroed(watch->allocator, 1, sizeof *added + size);
    if (!added || !haul__map_insert(watch->allocator, &watch->entries, &added->node, hash)) {
        haul__free(watch->allocator, added, sizeof *added + size);
        return false;
    }
    added->tree = in;
    added->info.kind = HAUL__OS_OTHER;
    memcpy(added->name, name, size);
    *watch->end = added;
    watch->end = &added->next;
    return true;
}

/* Inside the tree, and not to a folder that the link's name has passed through already. */
static bool is_link_to_follow(const tree *in, const char *name) {
    char path[HAUL_LOCATOR_MAX], target[HAUL_LOCATOR_MAX], passed[HAUL_LOCATOR_MAX];
    if (!haul__os_real_path(haul__watch_join(path, in->root, name), target, NULL) ||
        !haul__name_below(target, in->root))
        return false;
    for (char *slash; (slash = strrchr(path + strlen(in->root), '/'));) {
        *slash = 0;
        if (!haul__os_real_path(path, passed, NULL) || haul__name_below(passed, target))
            return false;
    }
    return true;
}

static bool take_in(void *user, const char *leaf, haul__os_kind kind) {
    sweep *self = user;
    const tree *in = self->folder->tree;
    char name[HAUL_LOCATOR_MAX];
    haul__watch_join(name, self->folder->name, leaf);
    bool is_wanted = kind == HAUL__OS_FILE || (kind == HAUL__OS_FOLDER && in->is_deep && *leaf != '.') ||
                     (kind == HAUL__OS_LINK && is_link_to_follow(in, name));
    return self->ok &= !is_wanted || remember(self->watch, in, name);
}

static void report(const sweep *self, const entry *about, haul__os_change change) {
    if (self->listen)
        self->listen(self->user, about->tree->tag, about->name, change);
}

/* False if it is gone. A root stays, in case it is made anew. */
static bool look_at(sweep *self, entry *known, uint64_t now) {
    char path[HAUL_LOCATOR_MAX];
    haul__os_info info;
    if (!haul__os_stat(haul__watch_join(path, known->tree->root, known->name), &info, NULL))
        info = (haul__os_info){.kind = HAUL__OS_OTHER};
    bool differs = info.kind != known->info.kind || info.size != known->info.size ||
                   info.modified != known->info.modified || info.identity != known->info.identity;
    if (known->info.kind == HAUL__OS_FILE && info.kind != HAUL__OS_FILE)
        report(self, known, HAUL__OS_GONE);
    else if (info.kind == HAUL__OS_FILE && (differs || known->is_writing))
        report(self, known, differs ? HAUL__OS_WRITING : HAUL__OS_WRITTEN);
    known->is_writing = differs && self->listen;
    known->info = info;
    if (differs)
        known->unsettled_until = now + UNSETTLED_MS * HAUL__MILLISECOND;
    bool is_entered = !*known->name || (known->tree->is_deep && *haul__name_leaf(known->name) != '.');
    if (info.kind == HAUL__OS_FOLDER && is_entered && known->unsettled_until) {
        self->folder = known;
        haul__os_list(path, take_in, self, NULL);
        if (self->ok && now > known->unsettled_until)
            known->unsettled_until = 0;
    }
    return info.kind != HAUL__OS_OTHER || !*known->name;
}

/* Returns where it stopped. */
static entry **go_round(sweep *self, entry **link, uint64_t deadline) {
    for (uint64_t now; *link && (now = haul__now()) < deadline;) {
        if (look_at(self, *link, now))
            link = &(*link)->next;
        else
            forget(self->watch, link);
    }
    return link;
}

bool haul__os_watch_add(haul__os_watch *watch, const char *folder, bool is_deep, void *tag, haul_error *error) {
    size_t size = strlen(folder) + 1;
    tree *added = haul__arena_alloc(watch->allocator, &watch->arena, sizeof *added + size);
    if (!added)
        return haul__fail_memory(error);
    added->tag = tag;
    added->is_deep = is_deep;
    memcpy(added->root, folder, size);
    entry **start = watch->end;
    sweep first = {.watch = watch, .ok = remember(watch, added, "")};
    go_round(&first, start, HAUL__NEVER);
    return first.ok || haul__fail_memory(error);
}

bool haul__os_watch_poll(haul__os_watch *watch, haul__os_listener listen, void *user, haul_error *error) {
    uint64_t now = haul__now();
    if (now < watch->next_round)
        return true;
    sweep slice = {.watch = watch, .listen = listen, .user = user, .ok = true};
    watch->due = go_round(&slice, watch->due, now + SLICE_US * HAUL__MILLISECOND / 1000);
    if (!*watch->due) {
        watch->due = &watch->first;
        watch->next_round = now + BETWEEN_ROUNDS_MS * HAUL__MILLISECOND;
    }
    return slice.ok || haul__fail_memory(error);
}
