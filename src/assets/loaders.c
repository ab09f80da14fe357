/* Registering and choosing loaders. */
#include "assets/store.h"

#include "base/error.h"
#include "base/names.h"

bool haul_add_loader(haul_store *store, const haul_loader *loader, haul_error *error) {
    if (!loader || !loader->type || !loader->type->name || !loader->load)
        return haul__fail(error, HAUL_ERROR_ARGUMENT, "a loader needs a type with a name, and a `load`");
    if (loader->input == loader->type)
        return haul__fail(error, HAUL_ERROR_ARGUMENT,
                          "the loader of \"%s\" has its own type as its input; give it another", loader->type->name);
    haul__lock(store->scheduler);
    haul__loader *added = haul__arena_alloc(store->allocator, &store->sources.arena, sizeof *added);
    if (added) {
        *added = (haul__loader){*loader, store->loaders, loader->cooked_by ? haul__form_of(loader->cooked_by) : 0};
        added->loader.has_fragments |= loader->make_fragment != NULL;
        store->loaders = added;
    }
    haul__unlock(store->scheduler);
    return added || haul__fail_memory(error);
}

static bool claims(const haul_loader *loader, const char *key, size_t path_length) {
    for (const char *const *extension = loader->extensions; extension && *extension; extension++) {
        const char *text = *extension + (**extension == '.');
        size_t length = strlen(text);
        if (length < path_length && key[path_length - length - 1] == '.' &&
            haul__starts_like(key + path_length - length, text))
            return true;
    }
    return false;
}

static const haul__loader *by_extension(const haul__loader *entry, const haul_type *type, const char *key) {
    size_t path_length = strcspn(key, "?#");
    while (entry && !((!type || entry->loader.type == type) && claims(&entry->loader, key, path_length)))
        entry = entry->older;
    return entry;
}

const haul_type *haul__type_for(haul_store *store, const haul_type *requested, const char *key) {
    if (requested || strchr(key, '#'))
        return requested;
    const haul__loader *entry = store->loaders, *claimant = by_extension(entry, NULL, key);
    if (claimant)
        return claimant->loader.type;
    while (entry && !entry->loader.recognizes)
        entry = entry->older;
    return entry ? NULL : &haul_type_bytes;
}

const haul_type *haul__document_type(haul_store *store, const haul_type *type, const char *key) {
    const haul__loader *entry = type ? haul__loader_for(store, type, key, NULL) : NULL;
    if (!entry || !entry->loader.has_fragments)
        return NULL;
    const haul__loader *claimant = by_extension(store->loaders, NULL, key);
    return (claimant ? claimant->loader.type == type : entry->loader.recognizes != NULL) ? NULL : type;
}

static const haul__loader *newest_of(const haul__loader *entry, const haul_type *type) {
    while (entry && entry->loader.type != type)
        entry = entry->older;
    return entry;
}

const haul__loader *haul__loader_for(haul_store *store, const haul_type *type, const char *key,
                                     const haul_bytes *bytes) {
    const haul__loader *all = store->loaders, *newest = newest_of(all, type ? type : &haul_type_bytes);
    if (type && (!newest || !newest_of(newest->older, type)))
        return newest;
    const haul__loader *entry = type ? by_extension(all, type, key) : NULL;
    if (entry)
        return entry;
    for (entry = bytes ? all : NULL; entry; entry = entry->older)
        if ((!type || entry->loader.type == type) && entry->loader.recognizes &&
            entry->loader.recognizes(entry->loader.user, bytes))
            return entry;
    return newest;
}

/* NULL if the content would have to decide. */
static const haul__loader *certain_loader(const haul__loader *all, const haul_type *type, const char *key) {
    const haul__loader *newest = newest_of(all, type);
    return newest && newest_of(newest->older, type) ? by_extension(all, type, key) : newest;
}

uint32_t haul__form_for(haul_store *store, const haul_type *type, const char *key) {
    const haul__loader *all = store->loaders;
    const haul__loader *entry = type == haul__prefetcher.loader.type ? by_extension(all, NULL, key)
                                : type                               ? certain_loader(all, type, key)
                                                                     : NULL;
    /* A chain of inputs that is longer than the list of loaders is a cycle. */
    for (const haul__loader *step = all; step && entry && entry->loader.input; step = step->older)
        entry = certain_loader(all, entry->loader.input, key);
    return entry ? entry->form : 0;
}

const haul__loader *haul__loader_for_form(haul_store *store, const haul_type *type, const char *key, uint32_t form) {
    const haul__loader *entry = certain_loader(store->loaders, type, key);
    /* Another may have been added since the form was asked for. */
    if (!entry || entry->form != form)
        for (entry = store->loaders; entry && (entry->loader.type != type || entry->form != form);)
            entry = entry->older;
    return entry;
}
