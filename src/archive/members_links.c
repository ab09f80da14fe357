/* Resolves an archive's links as a file system would after extraction. What lies behind a link to a folder gets names
 * of its own, so that finding and listing need to know nothing of links. */
#include "archive/members.h"

#include "base/error.h"
#include "base/names.h"

#include <stdlib.h>

enum {
    DEEPEST = 40,
    /* The bytes that links to folders may add to the table: so many, and so many times its own. */
    ALLOWANCE = 16 << 20,
    GROWTH = 16
};

typedef struct resolver {
    const haul_allocator *allocator;
    haul__members *members;
    haul_error *error;
    bool has_failed, is_too_deep;
    char (*paths)[HAUL__NAME_MAX]; /* one for each depth */
    haul__buffer sorted;           /* of haul__member *: those of the archive itself */
    uint64_t budget;
    const char *entered[DEEPEST]; /* the folders that are being copied */
} resolver;

static size_t without_leaf(const char *path, size_t length) {
    while (length && path[--length] != '/') {
    }
    return length;
}

static const char *target_of(resolver *self, haul__member_link *link, size_t depth);

static const char *follow(resolver *self, haul__member_link *link, size_t depth) {
    link->height = 1;
    if (!link->text || !*link->text || *link->text == '/')
        return NULL;
    char *path = self->paths[depth];
    const char *name = link->member->named.name;
    size_t length = link->is_hard ? 0 : without_leaf(name, strlen(name));
    memcpy(path, name, length);
    for (const char *part = link->text; *part; part += strspn(part, "/")) {
        size_t size = strcspn(part, "/");
        if (size == 2 && part[0] == '.' && part[1] == '.') {
            if (!length)
                return NULL;
            length = without_leaf(path, length);
        } else if (size != 1 || part[0] != '.') {
            if (length + 1 + size >= HAUL__NAME_MAX)
                return NULL;
            if (length)
                path[length++] = '/';
            memcpy(path + length, part, size);
            path[length + size] = 0;
            const haul__member *met = (haul__member *)haul__named_find(&self->members->map, path);
            const char *further = met && met->link ? target_of(self, met->link, depth + 1) : path;
            if (!further)
                return NULL;
            if (further != path)
                link->height = (uint8_t)HAUL__MAX(link->height, met->link->height + 1);
            length = strlen(further);
            memmove(path, further, length + 1);
        }
        part += size;
    }
    path[length] = 0;
    const char *target = haul__arena_text(self->allocator, &self->members->arena, path);
    self->has_failed |= !target && !haul__fail_memory(self->error);
    return target;
}

/* NULL if it leads out, loops or starts too long a chain. The answer is kept, however many lead through it. */
static const char *target_of(resolver *self, haul__member_link *link, size_t depth) {
    self->is_too_deep = depth == DEEPEST || (link->target && depth + link->height > DEEPEST);
    if (self->is_too_deep || link->was_tried)
        return self->is_too_deep ? NULL : link->target;
    link->was_tried = true;
    link->target = follow(self, link, depth);
    /* A chain that is too long from its start may be short enough from here. */
    link->was_tried = !self->is_too_deep || !depth;
    return link->target;
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(haul__member *const *)a)->named.name, (*(haul__member *const *)b)->named.name);
}

static bool sort_members(resolver *self) {
    self->budget = ALLOWANCE;
    for (haul__map_node *node = NULL; (node = haul__map_walk(&self->members->map, node));) {
        if (!haul__buffer_append(self->allocator, &self->sorted, &node, sizeof(void *)))
            return haul__fail_memory(self->error);
        self->budget += GROWTH * (sizeof(haul__member) + strlen(((haul__named *)node)->name));
    }
    if (self->sorted.data)
        qsort(self->sorted.data, HAUL__COUNT(self->sorted, void *), sizeof(void *), by_name);
    return true;
}

/* The first member that does not sort before the names in `folder`. */
static size_t first_below(const resolver *self, const char *folder) {
    size_t low = 0, high = HAUL__COUNT(self->sorted, void *), length = strlen(folder);
    while (length && low < high) {
        size_t middle = low + (high - low) / 2;
        const char *name = HAUL__ITEMS(self->sorted, haul__member *)[middle]->named.name;
        int order = strncmp(name, folder, length);
        if (order < 0 || (!order && (unsigned char)name[length] < '/'))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool add_copy(resolver *self, char *name, const haul__entry *entry) {
    haul__member *copy = NULL;
    if (!haul__named_find(&self->members->map, name) &&
        !haul__members_put(self->allocator, self->members, name, &copy, self->error))
        return false;
    if (copy)
        copy->entry = *entry;
    return true;
}

/* Gives what lies in `folder` a second name, below the first `length` bytes of paths[0]. */
static bool copy_folder(resolver *self, const char *folder, size_t length, size_t depth) {
    for (size_t i = 0; i < depth; i++)
        if (strcmp(self->entered[i], folder) == 0)
            return true;
    self->entered[depth] = folder;
    char *name = self->paths[0];
    for (size_t i = first_below(self, folder); i < HAUL__COUNT(self->sorted, void *); i++) {
        const haul__member *member = HAUL__ITEMS(self->sorted, haul__member *)[i];
        const char *rest = haul__name_below(member->named.name, folder);
        if (!rest)
            break;
        size_t longer = length + 1 + strlen(rest), cost = sizeof *member + longer;
        if (cost > self->budget)
            return haul__fail(self->error, HAUL_ERROR_LIMIT,
                              "its links to folders, such as those to \"%s\", give too many names; make the archive "
                              "with fewer",
                              folder);
        self->budget -= cost;
        if (longer >= HAUL__NAME_MAX)
            continue;
        name[length] = '/';
        memcpy(name + length + 1, rest, longer - length);
        if (!member->link && !add_copy(self, name, &member->entry))
            return false;
        if (member->link && member->link->target && depth + 1 < DEEPEST &&
            !copy_folder(self, member->link->target, longer, depth + 1))
            return false;
    }
    return true;
}

static bool is_pending(const haul__member_link *link) {
    return link->member->link == link;
}

static bool resolve(resolver *self, haul__member_link **links, size_t count) {
    for (size_t i = 0; i < count && !self->has_failed; i++) {
        const char *target = is_pending(links[i]) ? target_of(self, links[i], 0) : NULL;
        const haul__member *file = target ? haul__members_find(self->members, target) : NULL;
        if (file) {
            links[i]->member->entry = file->entry;
            links[i]->member->link = NULL;
        }
    }
    if (self->has_failed)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!is_pending(links[i]) || !links[i]->target)
            continue;
        const char *name = links[i]->member->named.name;
        memcpy(self->paths[0], name, strlen(name) + 1);
        if ((!self->sorted.data && !sort_members(self)) || !copy_folder(self, links[i]->target, strlen(name), 0))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        if (is_pending(links[i]))
            haul__map_remove(&self->members->map, &links[i]->member->named.node);
    return true;
}

bool haul__members_finish(const haul_allocator *allocator, haul__members *members, haul_error *error) {
    if (!members->links.size)
        return true;
    resolver self = {.allocator = allocator, .members = members, .error = error};
    if (!(self.paths = haul__alloc(allocator, DEEPEST * sizeof *self.paths)))
        return haul__fail_memory(error);
    bool ok = resolve(&self, HAUL__ITEMS(members->links, haul__member_link *), HAUL__COUNT(members->links, void *));
    haul__free(allocator, self.paths, DEEPEST * sizeof *self.paths);
    haul__buffer_free(allocator, &self.sorted);
    if (ok)
        haul__buffer_free(allocator, &members->links);
    return ok;
}
