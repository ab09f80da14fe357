#include "platform/walk.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/names.h"

#include <stdio.h>
#include <string.h>

typedef struct folder {
    const struct folder *parent;
    struct folder *next;
    const char *name, *real_path;
} folder;

typedef struct walk {
    const haul_allocator *allocator;
    const haul__walker *walker;
    haul__arena arena;
    folder *current, *last;
    haul_error *error;
    bool ok;
} walk;

static bool enqueue(walk *self, const char *name, const char *real_path) {
    folder *added = haul__arena_alloc(self->allocator, &self->arena, sizeof *added);
    if (!added)
        return haul__fail_memory(self->error);
    *added = (folder){self->current, NULL, haul__arena_text(self->allocator, &self->arena, name),
                      haul__arena_text(self->allocator, &self->arena, real_path)};
    *(self->last ? &self->last->next : &self->current) = added;
    self->last = added;
    return (added->name && added->real_path) || haul__fail_memory(self->error);
}

static bool is_loop(const folder *from, const char *target) {
    while (from && !haul__name_below(from->real_path, target))
        from = from->parent;
    return from != NULL;
}

static bool join(char *out, const char *left, const char *right, haul_error *error) {
    const char *slash = *left && left[strlen(left) - 1] != '/' ? "/" : "";
    return snprintf(out, HAUL_LOCATOR_MAX, "%s%s%s", left, slash, right) < HAUL_LOCATOR_MAX ||
           haul__fail(error, HAUL_ERROR_LIMIT, "a path in %s is longer than %d bytes; shorten it", left,
                      HAUL_LOCATOR_MAX - 1);
}

static bool visit(void *user, const char *leaf, haul__os_kind kind) {
    walk *self = user;
    const haul__walker *walker = self->walker;
    char name[HAUL_LOCATOR_MAX], path[HAUL_LOCATOR_MAX], target[HAUL_LOCATOR_MAX];
    self->ok = join(name, self->current->name, leaf, self->error) &&
               (kind == HAUL__OS_FILE || join(path, self->current->real_path, leaf, self->error));
    if (!self->ok)
        return false;
    bool is_link = kind == HAUL__OS_LINK;
    haul__os_info info;
    if (is_link)
        kind = haul__os_stat(path, &info, NULL) ? info.kind : HAUL__OS_OTHER;
    if (walker->wants && !walker->wants(walker->user, name, kind == HAUL__OS_FOLDER))
        return true;
    if (is_link) {
        /* A broken link leads nowhere, which is outside every folder. */
        if (kind == HAUL__OS_OTHER || !haul__os_real_path(path, target, NULL))
            target[0] = 0;
        if (!walker->follows(walker->user, name, target) || (kind == HAUL__OS_FOLDER && is_loop(self->current, target)))
            return true;
    }
    if (kind == HAUL__OS_FOLDER)
        self->ok = enqueue(self, name, is_link ? target : path);
    else if (kind == HAUL__OS_FILE)
        self->ok = walker->on_file(walker->user, name);
    return self->ok;
}

bool haul__walk(const haul_allocator *allocator, const char *root, const haul__walker *walker, haul_error *error) {
    walk self = {.allocator = allocator, .walker = walker, .error = error};
    self.ok = enqueue(&self, "", root);
    for (; self.ok && self.current; self.current = self.current->next)
        if (!haul__os_list(self.current->real_path, visit, &self, error) && !walker->skips_unreadable)
            self.ok = false;
    haul__arena_free(allocator, &self.arena);
    return self.ok;
}
