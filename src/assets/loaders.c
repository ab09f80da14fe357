/* Choosing a loader, and what it may call. */
#include "assets/store.h"

#include "base/error.h"
#include "base/names.h"

typedef struct decoding {
    haul_loading loading;
    haul__load *load;
    haul_error error;
} decoding;

bool haul_add_loader(haul_store *store, const haul_loader *loader, haul_error *error) {
    if (!loader || !loader->type || !loader->type->name || !loader->load)
        return haul__fail(error, HAUL_ERROR_ARGUMENT, "a loader needs a type with a name, and a `load`");
    haul__lock(store->scheduler);
    haul__loader *added = haul__arena_alloc(store->allocator, &store->sources.arena, sizeof *added);
    if (added) {
        *added = (haul__loader){*loader, store->loaders};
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
    if (requested)
        return requested;
    const haul__loader *entry = store->loaders, *claimant = by_extension(entry, NULL, key);
    if (claimant)
        return claimant->loader.type;
    while (entry && !entry->loader.recognizes)
        entry = entry->older;
    return entry ? NULL : &haul_type_bytes;
}

static const haul__loader *choose(const haul__loader *newest, const haul_type *type, const char *key,
                                  const haul_bytes *bytes) {
    const haul__loader *entry = type ? by_extension(newest, type, key) : NULL;
    if (entry)
        return entry;
    for (entry = newest; entry; entry = entry->older)
        if ((!type || entry->loader.type == type) && entry->loader.recognizes &&
            entry->loader.recognizes(entry->loader.user, bytes))
            return entry;
    for (entry = newest; entry && entry->loader.type != (type ? type : &haul_type_bytes);)
        entry = entry->older;
    return entry;
}

void haul__load_fail(haul__load *load, const haul_error *error) {
    load->error = haul__alloc(load->store->allocator, sizeof *load->error);
    if (load->error)
        *load->error = *error;
}

const haul_error *haul__load_error(const haul__load *load) {
    static const haul_error exhausted = {HAUL_ERROR_MEMORY, "out of memory; release some assets and try again"};
    return load->error ? load->error : &exhausted;
}

void haul__decode(haul__load *load, const haul_type *type, char *key) {
    decoding self;
    self.load = load;
    self.error.code = HAUL_OK;
    load->loader = choose(load->store->loaders, type, key, &load->bytes);
    if (!load->loader) {
        haul__error_set(&self.error, HAUL_ERROR_UNSUPPORTED,
                        "no loader makes the type \"%s\"; register one with haul_add_loader",
                        type && type->name ? type->name : "");
    } else if (strchr(key, '#')) {
        haul__error_set(&self.error, HAUL_ERROR_NOT_FOUND,
                        "a value of the type \"%s\" has no Fragments; leave out the \"#\", or write it as %%23 if it "
                        "is part of the name",
                        load->loader->loader.type->name);
    } else {
        char *mark = strchr(key, '?');
        if (mark)
            *mark = 0;
        self.loading = (haul_loading){load->store, key, mark ? mark + 1 : "", load->bytes, load->loader->loader.user};
        load->value = load->loader->loader.load(&self.loading);
        if (!load->value && !self.error.code)
            haul__error_set(&self.error, HAUL_ERROR_DECODE,
                            "the loader of \"%s\" gave no value and no cause; have it call haul_loading_fail",
                            load->loader->loader.type->name);
    }
    if (load->value)
        return;
    haul__arena_free(load->store->allocator, &load->arena);
    haul__error_prefix(&self.error, haul__show(key).text);
    haul__load_fail(load, &self.error);
}

void *haul_loading_alloc(haul_loading *loading, size_t size) {
    decoding *self = HAUL__CONTAINER(loading, decoding, loading);
    void *block = haul__arena_alloc(loading->store->allocator, &self->load->arena, size);
    return block || haul__fail_memory(&self->error) ? block : NULL;
}

const haul_bytes *haul_loading_keep(haul_loading *loading) {
    haul__load *load = HAUL__CONTAINER(loading, decoding, loading)->load;
    load->keeps_bytes = true;
    return &load->bytes;
}

const void *haul_loading_fail(haul_loading *loading, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    haul__error_setv(&HAUL__CONTAINER(loading, decoding, loading)->error, HAUL_ERROR_DECODE, format, arguments);
    va_end(arguments);
    return NULL;
}

bool haul_loading_cancelled(const haul_loading *loading) {
    return HAUL__CONTAINER(loading, decoding, loading)->load->is_cancelled;
}
