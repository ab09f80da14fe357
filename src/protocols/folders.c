#include "protocols/folders.h"

#include "base/hash.h"

#include <string.h>

/* A folder's time moves in ticks, and a change within the tick of the last one does not show. So a folder is kept only
 * once it has stood still for longer than a tick, and not for long, since a few file systems count whole seconds. */
enum { SETTLED_MS = 20, KEPT_MS = 1000, FEWEST_WORTH_KEEPING = 256 };

void haul__folders_init(haul__folders *folders, const haul_allocator *allocator) {
    folders->allocator = allocator;
    haul__mutex_init(&folders->mutex);
}

static void forget_names(const haul__folders *folders, haul__folder *folder) {
    haul__map_free(folders->allocator, &folder->names);
    haul__arena_free(folders->allocator, &folder->arena);
    *folder = (haul__folder){.info = folder->info, .seen_at = folder->seen_at};
}

void haul__folders_free(haul__folders *folders) {
    for (size_t i = 0; i < HAUL__REMEMBERED_FOLDERS; i++)
        forget_names(folders, &folders->remembered[i]);
    haul__mutex_destroy(&folders->mutex);
}

static haul__folder *find(haul__folders *folders, const haul__os_info *info) {
    for (size_t i = 0; i < HAUL__REMEMBERED_FOLDERS; i++) {
        haul__folder *folder = &folders->remembered[i];
        if (folder->seen_at && folder->info.identity == info->identity && folder->info.modified == info->modified &&
            folder->info.size == info->size)
            return folder;
    }
    return NULL;
}

static void note(haul__folders *folders, const haul__os_info *info) {
    haul__mutex_lock(&folders->mutex);
    if (!find(folders, info)) {
        haul__folder *folder = &folders->remembered[folders->oldest++ % HAUL__REMEMBERED_FOLDERS];
        forget_names(folders, folder);
        folder->info = *info;
        folder->seen_at = haul__now();
    }
    haul__mutex_unlock(&folders->mutex);
}

typedef struct filling {
    const haul_allocator *allocator;
    haul__folder *folder;
    bool ok;
} filling;

static bool keep_name(void *user, const char *name, haul__os_kind kind) {
    filling *self = user;
    (void)kind;
    return self->ok = haul__names_add(self->allocator, &self->folder->arena, &self->folder->names, name);
}

/* False if its names cannot be kept. */
static bool fill(const haul__folders *folders, haul__folder *folder, const char *path) {
    uint64_t now = haul__now();
    if (folder->listed_at && now - folder->listed_at < KEPT_MS * HAUL__MILLISECOND)
        return true;
    if (now - folder->seen_at < SETTLED_MS * HAUL__MILLISECOND)
        return false;
    forget_names(folders, folder);
    filling filled = {folders->allocator, folder, true};
    if (haul__os_list(path, keep_name, &filled, NULL) && filled.ok)
        folder->listed_at = haul__now();
    return folder->listed_at != 0;
}

typedef struct visitor {
    bool (*visit)(void *user, const char *name);
    void *user;
    size_t count;
} visitor;

static void visit_kept(const haul__map *names, const char *like, const visitor *self) {
    const haul__map_node *node =
        like ? haul__map_find(names, haul__hash_name(like, strlen(like))) : haul__map_walk(names, NULL);
    while (node && self->visit(self->user, ((const haul__named *)node)->name))
        node = like ? haul__map_find_next(node) : haul__map_walk(names, node);
}

static bool visit_listed(void *user, const char *name, haul__os_kind kind) {
    visitor *self = user;
    (void)kind;
    self->count++;
    return self->visit(self->user, name);
}

void haul__folders_visit(haul__folders *folders, const char *path, const char *like,
                         bool (*visit)(void *user, const char *name), void *user) {
    visitor self = {visit, user, 0};
    haul__os_info info;
    if (!haul__os_stat(path, &info, NULL))
        return;
    haul__mutex_lock(&folders->mutex);
    haul__folder *folder = find(folders, &info);
    bool is_kept = folder && fill(folders, folder, path);
    if (is_kept)
        visit_kept(&folder->names, like, &self);
    haul__mutex_unlock(&folders->mutex);
    if (!is_kept && haul__os_list(path, visit_listed, &self, NULL) && self.count >= FEWEST_WORTH_KEEPING)
        note(folders, &info);
}
