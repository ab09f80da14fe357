/* Fragments: from a name to a part of its document. */
#include "assets/store.h"

#include "base/error.h"
#include "base/names.h"

#include <stdio.h>

/* Not haul__named's hash, which folds letter case: Fragments are found exactly, and very many may be alike. */
static uint64_t hash_of(const char *name) {
    return haul__hash64(name, strlen(name), 0);
}

haul__part *haul__part_find(const haul__map *parts, const char *name) {
    haul__map_node *node = haul__map_find(parts, hash_of(name));
    while (node && strcmp(((haul__named *)node)->name, name) != 0)
        node = haul__map_find_next(node);
    return (haul__part *)node;
}

/* The table stays at most half full, since in a large one each step along a bucket misses the cache. */
bool haul__part_insert(const haul_allocator *allocator, haul__map *parts, haul__part *part) {
    return haul__map_reserve(allocator, parts, 2 * parts->count) &&
           haul__map_insert(allocator, parts, &part->named.node, hash_of(part->named.name));
}

static void fail_part(haul__load *load, haul_error *error) {
    haul__error_prefix(error, haul__show(load->asset->key).text);
    haul__load_fail(load, error);
}

static void append_name(char *text, size_t capacity, const char *name) {
    size_t used = strlen(text);
    if (used + strlen(name) + 8 < capacity)
        (void)snprintf(text + used, capacity - used, "%s%s", used ? ", " : "", name);
    else if (!haul__ends_like(text, "..."))
        (void)snprintf(text + used, capacity - used, ", ...");
}

static size_t shared_start(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && haul__lower(a[length]) == haul__lower(b[length]))
        length++;
    return length;
}

/* Those that start as the missing name does are listed first, since few fit. */
static void fail_missing(haul__load *load, const haul__workshop *document, const char *name) {
    char names[256] = "";
    haul__suggestion suggestion = {.wanted = name};
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < HAUL__COUNT(document->order, void *) && i < HAUL__SUGGESTION_CANDIDATES; i++)
            for (const haul__part *part = HAUL__ITEMS(document->order, haul__part *)[i]; part; part = part->aliases)
                if (*part->named.name && (shared_start(part->named.name, name) >= 3) == !pass) {
                    append_name(names, sizeof names, part->named.name);
                    haul__suggestion_consider(&suggestion, part->named.name);
                }
    haul_error error;
    haul__error_set(&error, HAUL_ERROR_NOT_FOUND, "it has no such Fragment, only %s", *names ? names : "the whole");
    haul__suggestion_append(&suggestion, "haul ls lists them", &error);
    fail_part(load, &error);
}

static void fail_ambiguous(haul__load *load, const haul__part *alias) {
    char names[256] = "";
    for (; alias; alias = alias->rival)
        append_name(names, sizeof names, alias->target->named.name);
    haul_error error;
    haul__error_set(&error, HAUL_ERROR_AMBIGUOUS,
                    "several Fragments have that name: %s; use one of those, or rename them", names);
    fail_part(load, &error);
}

static void redirect(haul__load *load, const char *key, size_t key_length, const char *name, const haul_type *type) {
    char locator[HAUL_LOCATOR_MAX];
    haul_error error;
    size_t used = (size_t)snprintf(locator, sizeof locator, "%.*s#", (int)key_length, key);
    if (haul_locator_escape((haul_span){name, strlen(name)}, locator + HAUL__MIN(used, sizeof locator - 1),
                            sizeof locator - HAUL__MIN(used, sizeof locator - 1), &error))
        haul__load_redirect(load, locator, type, false);
    else
        fail_part(load, &error);
}

static void take_part(haul__load *load, const haul__load *document, const haul__part *part) {
    haul_error error;
    load->type = part ? part->type : document->type;
    load->value = part ? part->value : document->value;
    if (load->value) {
        haul__load_finish(load);
    } else if ((load->workshop = haul__alloc_zeroed(load->store->allocator, 1, sizeof *load->workshop))) {
        load->workshop->part = part;
        load->is_part = true;
        load->loader = document->loader;
        haul__load_queue_decoding(load);
    } else {
        (void)haul__fail_memory(&error);
        fail_part(load, &error);
    }
}

void haul__part_resolve(haul__load *load, const haul__edge *edge) {
    const haul__asset *asset = load->asset, *named = edge->to->final;
    const haul__load *document = edge->pinned;
    const char *mark = haul__fragment_of(asset->key);
    size_t path_length = mark ? (size_t)(mark - asset->key) : asset->key_length;
    char name[HAUL_LOCATOR_MAX] = "";
    haul_error error;
    if (mark)
        haul_locator_unescape((haul_span){mark + 1, strlen(mark + 1)}, name, sizeof name, NULL);

    /* The file's own name was an alias. */
    if (!named->is_document || named->key_length != path_length || memcmp(named->key, asset->key, path_length) != 0) {
        if (!mark && !named->is_document) {
            edge->to->references++;
            if (haul__edge_add(load, edge->to, HAUL__EDGE_ALIAS, &error))
                haul__load_finish(load);
            else
                fail_part(load, &error);
            return;
        }
        if (named->is_named && !haul__fragment_of(named->key)) {
            redirect(load, named->key, named->key_length, name, mark ? asset->type : named->type);
            return;
        }
    }
    const haul__part *part =
        document->workshop && named->is_document ? haul__part_find(&document->workshop->parts, name) : NULL;
    const haul__part *fragment = part && part->target ? part->target : part;
    const haul_type *document_type = haul__document_type(load->store, asset->type, asset->key),
                    *wanted = document_type ? NULL : asset->type;
    if (!mark) {
        take_part(load, document, part);
        return;
    }
    if (!part && (!document->workshop || !document->workshop->order.size || !named->is_document)) {
        haul__error_set(&error, HAUL_ERROR_NOT_FOUND,
                        "a value of the type \"%s\" has no Fragments; leave out the \"#\", or write it as %%23 if it "
                        "is part of the name",
                        document->type->name);
        fail_part(load, &error);
    } else if (!part) {
        fail_missing(load, document->workshop, name);
    } else if (part->target && part->rival) {
        fail_ambiguous(load, part);
    } else if (wanted && wanted != fragment->type) {
        haul__error_set(&error, HAUL_ERROR_WRONG_TYPE, "its type is \"%s\", not \"%s\"; ask for that type, or for none",
                        fragment->type->name, asset->type->name);
        fail_part(load, &error);
    } else if (part->target || wanted) {
        redirect(load, asset->key, path_length, fragment->named.name, document_type);
    } else {
        take_part(load, document, part);
    }
}

static bool list_parts(const haul_allocator *allocator, haul__workshop *document) {
    for (size_t i = 0; i < HAUL__COUNT(document->order, void *); i++)
        for (const haul__part *part = HAUL__ITEMS(document->order, haul__part *)[i]; part; part = part->aliases) {
            const haul__part *answer = haul__part_find(&document->parts, part->named.name);
            if (*part->named.name && (!part->target || answer->target) &&
                !haul__buffer_append(allocator, &document->listed, &part, sizeof(void *))) {
                haul__buffer_free(allocator, &document->listed);
                return false;
            }
        }
    return true;
}

static bool describe(haul_store *store, const haul__asset *found, size_t index, haul_fragment *fragment) {
    const haul__asset *end = found ? haul__end_of(found) : NULL;
    const haul__load *load = !end ? NULL : found->shown ? found->shown : end->failure;
    const haul__edge *edge = haul__document_edge(load);
    const haul__load *parsed = !edge ? NULL : edge->pinned ? edge->pinned : edge->to->shown;
    haul__workshop *document = parsed ? parsed->workshop : NULL;
    if (!document || (!document->listed.size && !list_parts(store->allocator, document)) ||
        index >= HAUL__COUNT(document->listed, void *))
        return false;
    const haul__part *part = HAUL__ITEMS(document->listed, haul__part *)[index],
                     *own = part->target ? part->target : part;
    *fragment = (haul_fragment){part->named.name, own->type, own->type->name, part->target ? own->named.name : NULL};
    return true;
}

bool haul_fragment_at(haul_store *store, haul_asset asset, size_t index, haul_fragment *fragment) {
    haul__lock(store->scheduler);
    bool exists = describe(store, haul__awake(haul__record_of(store, asset)), index, fragment);
    haul__unlock(store->scheduler);
    return exists;
}
