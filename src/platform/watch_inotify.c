#include "platform/posix.h"

#include "platform/watch.h"

#include "base/map.h"
#include "base/names.h"
#include "platform/walk.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

typedef struct tree {
    const char *root;
    void *tag;
    bool is_deep;
    const struct tree *child; /* if set, this one only waits for that one's root to be made anew */
} tree;

/* Through links or after a move, one folder has several of these under the same descriptor. */
typedef struct folder {
    haul__map_node node;
    const tree *tree;
    char name[];
} folder;

struct haul__os_watch {
    const haul_allocator *allocator;
    int descriptor;
    haul__map folders;
    haul__arena arena;
};

typedef struct descent {
    haul__os_watch *watch;
    const tree *tree;
    const char *start;
    haul__os_listener listen; /* hears of the files that are there already, if the folder is new */
    void *user;
    haul_error *error;
    bool ok;
} descent;

bool haul__os_watch_is_prompt(void) {
    return true;
}

haul__os_watch *haul__os_watch_open(const haul_allocator *allocator, haul_error *error) {
    haul__os_watch *watch = haul__alloc_zeroed(allocator, 1, sizeof *watch);
    if (!watch)
        return (void)haul__fail_memory(error), NULL;
    watch->allocator = allocator;
    watch->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watch->descriptor >= 0)
        return watch;
    haul__error_set(error, HAUL_ERROR_IO, "cannot watch files: %s; raise fs.inotify.max_user_instances",
                    strerror(errno));
    haul__free(allocator, watch, sizeof *watch);
    return NULL;
}

static void forget(haul__os_watch *watch, folder *old) {
    haul__map_remove(&watch->folders, &old->node);
    haul__free(watch->allocator, old, sizeof *old + strlen(old->name) + 1);
}

void haul__os_watch_close(haul__os_watch *watch) {
    for (haul__map_node *node = haul__map_walk(&watch->folders, NULL), *next; node; node = next) {
        next = haul__map_walk(&watch->folders, node);
        forget(watch, (folder *)node);
    }
    close(watch->descriptor);
    haul__map_free(watch->allocator, &watch->folders);
    haul__arena_free(watch->allocator, &watch->arena);
    haul__free(watch->allocator, watch, sizeof *watch);
}

static bool watch_folder(haul__os_watch *watch, const tree *in, const char *name, haul_error *error) {
    char path[HAUL_LOCATOR_MAX];
    int descriptor = inotify_add_watch(watch->descriptor, haul__watch_join(path, in->root, name),
                                       IN_MODIFY | IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVED_FROM |
                                           IN_MOVED_TO | IN_ONLYDIR);
    if (descriptor < 0)
        return (errno != ENOSPC && errno != ENOMEM) ||
               haul__fail(error, HAUL_ERROR_LIMIT,
                          "cannot watch %s, since too many folders are watched; raise fs.inotify.max_user_watches",
                          path);
    for (haul__map_node *node = haul__map_find(&watch->folders, (uint64_t)descriptor); node;
         node = haul__map_find_next(node))
        if (((folder *)node)->tree == in && strcmp(((folder *)node)->name, name) == 0)
            return true;
    size_t size = strlen(name) + 1;
    folder *added = haul__alloc(watch->allocator, sizeof *added + size);
    if (!added || !haul__map_insert(watch->allocator, &watch->folders, &added->node, (uint64_t)descriptor)) {
        haul__free(watch->allocator, added, sizeof *added + size);
        return haul__fail_memory(error);
    }
    added->tree = in;
    memcpy(added->name, name, size);
    return true;
}

/* A folder is watched before it is listed, so that nothing falls between the two. */
static bool enter(void *user, const char *name, bool is_folder) {
    descent *self = user;
    char full[HAUL_LOCATOR_MAX];
    if (!is_folder)
        return self->listen != NULL;
    if (haul__name_leaf(name)[0] == '.' || !self->ok)
        return false;
    return self->ok = watch_folder(self->watch, self->tree, haul__watch_join(full, self->start, name), self->error);
}

static bool follows(void *user, const char *name, const char *target) {
    (void)name;
    return *target && haul__name_below(target, ((descent *)user)->tree->root);
}

static bool announce(void *user, const char *name) {
    const descent *self = user;
    char full[HAUL_LOCATOR_MAX];
    self->listen(self->user, self->tree->tag, haul__watch_join(full, self->start, name), HAUL__OS_WRITTEN);
    return true;
}

static bool descend(descent *self) {
    char path[HAUL_LOCATOR_MAX];
    haul_error cause = {0};
    self->ok = watch_folder(self->watch, self->tree, self->start, self->error);
    /* A folder that vanishes or cannot be read meanwhile has nothing to load. */
    if (self->ok && self->tree->is_deep)
        haul__walk(self->watch->allocator, haul__watch_join(path, self->tree->root, self->start),
                   &(haul__walker){enter, follows, announce, self, true}, &cause);
    return self->ok && (cause.code != HAUL_ERROR_MEMORY || haul__fail_memory(self->error));
}

static const tree *add_tree(haul__os_watch *watch, tree wanted, haul_error *error) {
    tree *added = haul__arena_alloc(watch->allocator, &watch->arena, sizeof *added);
    if (!added || !(wanted.root = haul__arena_text(watch->allocator, &watch->arena, wanted.root)))
        return (void)haul__fail_memory(error), NULL;
    *added = wanted;
    return descend(&(descent){.watch = watch, .tree = added, .start = "", .error = error}) ? added : NULL;
}

/* A build often deletes or swaps its whole output, which only the folder above hears of. */
bool haul__os_watch_add(haul__os_watch *watch, const char *folder_path, bool is_deep, void *tag, haul_error *error) {
    const tree *added = add_tree(watch, (tree){.root = folder_path, .tag = tag, .is_deep = is_deep}, error);
    char parent[HAUL_LOCATOR_MAX];
    (void)snprintf(parent, sizeof parent, "%.*s", (int)(haul__name_leaf(folder_path) - folder_path), folder_path);
    return added && (!is_deep || add_tree(watch, (tree){.root = parent, .child = added}, error));
}

/* A folder that has left would go on reporting under its old name. */
static void forget_below(haul__os_watch *watch, const tree *in, const char *name) {
    for (haul__map_node *node = haul__map_walk(&watch->folders, NULL), *next; node; node = next) {
        next = haul__map_walk(&watch->folders, node);
        uint64_t descriptor = node->hash;
        if (((folder *)node)->tree != in || !haul__name_below(((folder *)node)->name, name))
            continue;
        forget(watch, (folder *)node);
        if (!haul__map_find(&watch->folders, descriptor))
            inotify_rm_watch(watch->descriptor, (int)descriptor);
    }
}

/* A folder that is deleted needs no notice, since each of its files has had one. */
static bool handle_folder(descent *moved, uint32_t mask) {
    if (mask & IN_MOVED_FROM) {
        forget_below(moved->watch, moved->tree, moved->start);
        moved->listen(moved->user, moved->tree->tag, moved->start, HAUL__OS_FOLDER_GONE);
    }
    return !(mask & (IN_CREATE | IN_MOVED_TO)) || descend(moved);
}

static bool handle(haul__os_watch *watch, const struct inotify_event *event, haul__os_listener listen, void *user,
                   haul_error *error) {
    bool ok = true, is_gone = event->mask & (IN_DELETE | IN_MOVED_FROM);
    if (event->mask & IN_Q_OVERFLOW)
        listen(user, NULL, NULL, HAUL__OS_LOST_TRACK);
    /* Descending may grow the table, so each of the descriptor's folders is looked up afresh. */
    for (size_t done = 0;; done++) {
        haul__map_node *node = haul__map_find(&watch->folders, (uint64_t)event->wd);
        for (size_t i = 0; node && i < done && !(event->mask & IN_IGNORED); i++)
            node = haul__map_find_next(node);
        if (!node)
            return ok;
        folder *in = (folder *)node;
        char name[HAUL_LOCATOR_MAX];
        const tree *child = in->tree->child;
        bool is_folder = event->len && (event->mask & IN_ISDIR);
        if (event->mask & IN_IGNORED)
            forget(watch, in);
        else if (event->len && !(event->mask & IN_ISDIR) && !child)
            listen(user, in->tree->tag, haul__watch_join(name, in->name, event->name),
                   is_gone                                 ? HAUL__OS_GONE
                   : event->mask & (IN_MODIFY | IN_CREATE) ? HAUL__OS_WRITING
                                                           : HAUL__OS_WRITTEN);
        else if (is_folder && child && strcmp(event->name, haul__name_leaf(child->root)) == 0)
            ok &= handle_folder(&(descent){watch, child, "", listen, user, error, true}, event->mask);
        else if (is_folder && in->tree->is_deep && event->name[0] != '.')
            ok &= handle_folder(
                &(descent){watch, in->tree, haul__watch_join(name, in->name, event->name), listen, user, error, true},
                event->mask);
    }
}

bool haul__os_watch_poll(haul__os_watch *watch, haul__os_listener listen, void *user, haul_error *error) {
    _Alignas(struct inotify_event) char events[16 * 1024];
    bool ok = true;
    /* A read that leaves room for the longest event has taken all that there were. */
    for (ssize_t size = sizeof events; size > (ssize_t)sizeof events / 2;) {
        size = read(watch->descriptor, events, sizeof events);
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (void *)(events + at);
            ok = handle(watch, event, listen, user, error) && ok;
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
    return ok;
}
