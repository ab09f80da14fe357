#include "archive/members.h"

#include "archive/cooked.h"
#include "base/error.h"
#include "base/names.h"

static bool is_macos_litter(const char *name) {
    const char *leaf = haul__name_leaf(name);
    return (leaf[0] == '.' && (leaf[1] == '_' || strcmp(leaf, ".DS_Store") == 0)) ||
           (name[0] == '_' && haul__name_below(name, "__MACOSX"));
}

static haul__member *find_hashed(const haul__members *members, const char *name, uint64_t hash) {
    haul__map_node *node = haul__map_find(&members->map, hash);
    while (node && strcmp(((haul__named *)node)->name, name) != 0)
        node = haul__map_find_next(node);
    return (haul__member *)node;
}

bool haul__members_put(const haul_allocator *allocator, haul__members *members, char *name, haul__member **member,
                       haul_error *error) {
    *member = NULL;
    if (!haul__name_tidy(name) || !*name || is_macos_litter(name))
        return true;
    /* Without the index, nothing says that a cooked form still belongs to its original. */
    if (*name == '.' && haul__name_below(name, HAUL__COOKED_FOLDER))
        return true;
    if (strcmp(name, HAUL__INDEX_NAME) == 0) {
        members->had_index = true;
        return true;
    }
    size_t length = strlen(name);
    if (length >= HAUL__NAME_MAX)
        return haul__fail(error, HAUL_ERROR_LIMIT, "the name \"%s\" is past the limit of %d bytes; shorten it", name,
                          HAUL__NAME_MAX - 1);
    uint64_t hash = haul__hash_name(name, length);
    haul__member *found = find_hashed(members, name, hash);
    if (!found) {
        if (!(found = haul__arena_take(allocator, &members->arena, sizeof *found + length + 1)))
            return haul__fail_memory(error);
        *found = (haul__member){.named.name = memcpy(found + 1, name, length + 1)};
        if (!haul__map_insert(allocator, &members->map, &found->named.node, hash))
            return haul__fail_memory(error);
    }
    found->entry = (haul__entry){.flags = HAUL__ENTRY_UNHASHED};
    found->link = NULL;
    *member = found;
    return true;
}

bool haul__members_link(const haul_allocator *allocator, haul__members *members, haul__member *member, const char *text,
                        bool is_hard, haul_error *error) {
    haul__member_link *link = member->link = haul__arena_alloc(allocator, &members->arena, sizeof *link);
    if (!link || (text && !(link->text = haul__arena_text(allocator, &members->arena, text))))
        return haul__fail_memory(error);
    link->member = member;
    link->is_hard = is_hard;
    return haul__buffer_append(allocator, &members->links, &link, sizeof(void *)) || haul__fail_memory(error);
}

static bool describe_file(const haul_allocator *allocator, haul__members *members, const haul__tar_entry *from,
                          haul__entry *entry, haul_error *error) {
    *entry = (haul__entry){
        .size = from->size, .offset = from->offset, .extent = from->extent, .flags = HAUL__ENTRY_UNHASHED};
    if (from->size == from->extent)
        return true;
    size_t size = from->sparse.count * sizeof(haul__run);
    haul__sparse_map *map = haul__arena_take(allocator, &members->arena, sizeof *map + size);
    if (!map)
        return haul__fail_memory(error);
    *map = (haul__sparse_map){size ? memcpy(map + 1, from->sparse.runs, size) : NULL, from->sparse.count};
    entry->sparse = map;
    entry->flags |= HAUL__ENTRY_SPARSE;
    return true;
}

bool haul__members_add_tar(const haul_allocator *allocator, haul__members *members, haul__tar_entry *entry,
                           haul__member **member, haul_error *error) {
    *member = NULL;
    if (entry->kind == HAUL__TAR_OTHER)
        return true;
    bool is_hard = entry->kind == HAUL__TAR_HARD_LINK;
    const char *text = is_hard && !haul__name_tidy(entry->link) ? "" : entry->link;
    /* Copied first, since tar stores a file that it is given twice as a link to itself. */
    const haul__member *found = is_hard ? (haul__member *)haul__named_find(&members->map, text) : NULL;
    haul__member target = found ? *found : (haul__member){0};
    if (!haul__members_put(allocator, members, entry->name, member, error))
        return false;
    if (!*member)
        return true;
    if (entry->kind == HAUL__TAR_FILE)
        return describe_file(allocator, members, entry, &(*member)->entry, error);
    if (target.link)
        return haul__members_link(allocator, members, *member, target.link->text, target.link->is_hard, error);
    if (!found)
        return haul__members_link(allocator, members, *member, text, is_hard, error);
    (*member)->entry = target.entry;
    return true;
}

void haul__members_free(const haul_allocator *allocator, haul__members *members) {
    haul__map_free(allocator, &members->map);
    haul__arena_free(allocator, &members->arena);
    haul__buffer_free(allocator, &members->links);
    *members = (haul__members){0};
}

haul__member *haul__members_find(const haul__members *members, const char *name) {
    haul__member *member = (haul__member *)haul__named_find(&members->map, name);
    return member && !member->link ? member : NULL;
}

const haul__member *haul__members_next(const haul__members *members, const haul__member *member) {
    do
        member = (const haul__member *)haul__map_walk(&members->map, (const haul__map_node *)member);
    while (member && member->link);
    return member;
}

bool haul__members_variants(const haul_allocator *allocator, const haul__members *members, const char *name,
                            haul__buffer *out) {
    return haul__named_variants(allocator, &members->map, name, out);
}

bool haul__members_lacks(const haul__members *members, const char *name) {
    return !haul__map_find(&members->map, haul__hash_name(name, strlen(name)));
}
