/* Calling a loader, and what it may call in turn. */
#include "assets/store.h"

#include "archive/frames.h"
#include "base/error.h"
#include "base/names.h"

#include <stdio.h>

typedef struct call {
    haul_loading loading;
    haul__load *load;
    const haul_loader *loader;
    bool is_finishing, is_waiting;
    haul_error error;
    haul__arena scratch;
    /* Copies, since the Asset may be released and freed meanwhile. */
    char key[HAUL_LOCATOR_MAX], pieces[HAUL_LOCATOR_MAX];
} call;

static call *call_of(const haul_loading *loading) {
    return HAUL__CONTAINER(loading, call, loading);
}

/* The first edge that a derived load got is the last in its list. */
static const void *input_of(const haul__load *load) {
    const haul__edge *edge = load->asset->is_derived ? load->edges : NULL;
    while (edge && edge->next)
        edge = edge->next;
    return edge ? edge->pinned->value : NULL;
}

static void begin(call *self, haul__load *load) {
    const haul__asset *asset = load->asset;
    const haul__workshop *workshop = load->workshop;
    self->load = load;
    self->is_finishing = self->is_waiting = false;
    self->error.code = HAUL_OK;
    self->scratch = (haul__arena){0};
    memcpy(self->key, asset->key, asset->key_length + 1U);
    memcpy(self->pieces, asset->key, asset->key_length + 1U);
    char *end = self->pieces + strcspn(self->pieces, "?#"), *instructor = *end == '?' ? end + 1 : end;
    instructor[strcspn(instructor, "#")] = 0;
    *end = 0;
    self->loading = (haul_loading){.store = load->store,
                                   .locator = self->pieces,
                                   .instructor = instructor,
                                   .bytes = load->bytes,
                                   .input = input_of(load),
                                   .type = load->is_part ? load->type : asset->type,
                                   .index = workshop && workshop->part ? workshop->part->index : 0,
                                   .state = workshop ? workshop->state : NULL,
                                   .is_cooked = load->is_cooked};
    if (!load->kept && load->bytes.owner)
        load->kept = haul__pool_take(&load->store->lasting, sizeof *load->kept);
    load->is_running = true;
}

static haul__workshop *workshop_of(call *self) {
    haul__load *load = self->load;
    if (!load->workshop && !(load->workshop = haul__alloc_zeroed(load->store->allocator, 1, sizeof *load->workshop)))
        (void)haul__fail_memory(&self->error);
    return load->workshop;
}

static void end(call *self, const void *value) {
    haul__load *load = self->load;
    haul__arena_free(load->store->allocator, &self->scratch);
    if (self->loading.state && workshop_of(self))
        load->workshop->state = self->loading.state;
    if (!value && !self->error.code && !self->is_waiting && !load->alias)
        haul__error_set(&self->error, HAUL_ERROR_DECODE,
                        "the loader of \"%s\" gave no value and no cause; have it call haul_loading_fail",
                        load->type->name);
    if (!value && self->error.code && self->error.code != HAUL_ERROR_CYCLE)
        haul__error_prefix(&self->error, haul__show(self->key).text);
    haul__lock(load->store->scheduler);
    load->is_running = false;
    load->value = value;
    if (value || !self->error.code)
        return;
    haul__load_set_error(load, &self->error);
    load->loader = NULL;
    load->alias = NULL;
}

/* While watching, a file that is saved as it was must change nothing. */
static bool is_as_before(haul__load *load, haul__hash before) {
    static const haul__hash none;
    if (load->store->sources.watcher && load->bytes.owner && haul__hash_equal(load->hash, none))
        load->hash = haul__hash_of(load->bytes.data, load->bytes.size);
    return !haul__hash_equal(before, none) && haul__hash_equal(before, load->hash);
}

static const haul__loader *choose_loader(const call *self) {
    const haul_loading *loading = &self->loading;
    if (loading->type == haul__prefetcher.loader.type)
        return &haul__prefetcher;
    if (loading->is_cooked)
        return haul__loader_for_form(loading->store, loading->type, self->key, self->load->offered_form);
    return haul__loader_for(loading->store, loading->type, self->key, loading->input ? NULL : &loading->bytes);
}

void haul__run_loader(haul__load *load) {
    haul_store *store = load->store;
    const haul__loader *entry = load->loader;
    haul__hash before = load->rechecks && !entry ? load->asset->result->hash : (haul__hash){0};
    bool is_document = load->asset->is_document;
    call self;
    begin(&self, load);
    haul__unlock(store->scheduler);
    bool is_unchanged = is_as_before(load, before);
    if (!entry && !is_unchanged)
        entry = choose_loader(&self);
    /* There is no need to decode a file only to say that it has no Fragments. */
    bool is_skipped = entry && is_document && !entry->loader.has_fragments;
    const void *value = NULL;
    /* With no type yet, the content has only told which Asset this is. */
    self.is_waiting = is_unchanged || !self.loading.type;
    if (!entry && !is_unchanged) {
        haul__error_set(&self.error, HAUL_ERROR_UNSUPPORTED,
                        "no loader makes the type \"%s\"; register one with haul_add_loader",
                        self.loading.type ? self.loading.type->name : "bytes");
    } else if (entry && !self.is_waiting) {
        load->type = self.loading.type;
        self.loader = &entry->loader;
        self.loading.user = entry->loader.user;
        value = is_skipped      ? entry
                : load->is_part ? entry->loader.make_fragment(&self.loading)
                                : entry->loader.load(&self.loading);
    }
    load->loader = entry;
    load->finishes = value && !load->is_part && !is_skipped && entry->loader.finish;
    load->unloads = value && !load->is_part && !is_skipped && !load->finishes;
    end(&self, value);
    load->is_unchanged = is_unchanged;
}

void haul__run_finish(haul__load *load) {
    call self;
    begin(&self, load);
    self.is_finishing = true;
    self.loader = &load->loader->loader;
    self.loading.user = load->loader->loader.user;
    haul__unlock(load->store->scheduler);
    const void *value = load->loader->loader.finish(&self.loading, load->value);
    load->unloads = value != NULL;
    end(&self, value);
}

void haul__unload(haul__load *load, haul__workshop *workshop) {
    haul_store *store = load->store;
    bool unloads = load->unloads && load->loader->loader.unload;
    load->unloads = false;
    if (!unloads && !workshop)
        return;
    haul__unlock(store->scheduler);
    if (unloads)
        load->loader->loader.unload(load->loader->loader.user, load->value);
    if (workshop) {
        for (const haul__cleanup *cleanup = workshop->cleanups; cleanup; cleanup = cleanup->earlier)
            cleanup->run(cleanup->pointer);
        haul__map_free(store->allocator, &workshop->parts);
        haul__buffer_free(store->allocator, &workshop->order);
        haul__buffer_free(store->allocator, &workshop->listed);
        haul__arena_free(store->allocator, &workshop->arena);
    }
    haul__lock(store->scheduler);
}

void haul__run_unload(haul__load *load) {
    haul__workshop *workshop = load->workshop;
    load->workshop = NULL;
    haul__unload(load, workshop);
    haul__free(load->store->allocator, workshop, sizeof *workshop);
}

void *haul_loading_alloc(haul_loading *loading, size_t size) {
    call *self = call_of(loading);
    void *block =
        workshop_of(self) ? haul__arena_take(loading->store->allocator, &self->load->workshop->arena, size) : NULL;
    self->load->cost += block ? size : 0;
    return block || haul__fail_memory(&self->error) ? block : NULL;
}

void *haul_loading_scratch(haul_loading *loading, size_t size) {
    call *self = call_of(loading);
    void *block = haul__arena_take(loading->store->allocator, &self->scratch, size);
    return block || haul__fail_memory(&self->error) ? block : NULL;
}

bool haul_loading_defer(haul_loading *loading, void (*cleanup)(void *pointer), void *pointer, size_t size) {
    haul__load *load = call_of(loading)->load;
    load->cost += size;
    if (!cleanup)
        return true;
    haul__cleanup *added = haul_loading_alloc(loading, sizeof *added);
    if (!added) {
        cleanup(pointer);
        return false;
    }
    *added = (haul__cleanup){cleanup, pointer, load->workshop->cleanups};
    load->workshop->cleanups = added;
    return true;
}

const haul_bytes *haul_loading_keep(haul_loading *loading) {
    haul__load *load = call_of(loading)->load;
    load->cost += load->keeps_bytes ? 0 : load->bytes.size;
    load->keeps_bytes = true;
    if (!load->kept)
        return &load->bytes;
    *load->kept = load->bytes;
    return load->kept;
}

bool haul_loading_unzstd(haul_loading *loading, const void *data, size_t size, void *out, size_t out_size,
                         const char **fault) {
    haul_store *store = loading->store;
    haul__lock(store->scheduler);
    haul__decoder decoder = haul__decoder_borrow(&store->sources);
    haul__unlock(store->scheduler);
    bool is_ready = haul__decoder_zstd(store->allocator, &decoder) || haul__fail_memory(&call_of(loading)->error);
    size_t result = is_ready ? ZSTD_decompressDCtx(decoder.context, out, out_size, data, size) : out_size;
    *fault = ZSTD_isError(result) ? ZSTD_getErrorName(result) : result != out_size ? "it is too short" : NULL;
    haul__lock(store->scheduler);
    haul__decoder_give_back(&store->sources, &decoder);
    haul__unlock(store->scheduler);
    return is_ready && !*fault;
}

const void *haul_loading_fail(haul_loading *loading, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    haul__error_setv(&call_of(loading)->error, HAUL_ERROR_DECODE, format, arguments);
    va_end(arguments);
    return NULL;
}

bool haul_loading_cancelled(const haul_loading *loading) {
    return call_of(loading)->load->is_cancelled;
}

bool haul_loading_setting(const haul_loading *loading, const char *key, char *out, size_t capacity) {
    size_t key_length = strlen(key);
    bool found = false;
    for (const char *field = loading->instructor; *field;) {
        size_t length = strcspn(field, "&"), value_at = HAUL__MIN(key_length + 1, length);
        if (strncmp(field, key, key_length) == 0 && key_length <= length &&
            (key_length == length || field[key_length] == '='))
            found = haul_locator_unescape((haul_span){field + value_at, length - value_at}, out, capacity, NULL);
        field += length + (field[length] != 0);
    }
    return found;
}

/* Only a URL starts with a host. In any other scheme that first part is a folder like the rest. */
static bool resolve_reference(const call *self, const char *reference, char *out, haul_error *error) {
    haul_locator base, parts;
    if (!haul_locator_parse(self->key, &base, error) || !haul_locator_parse(reference, &parts, error))
        return false;
    size_t prefix = base.scheme.length && !parts.scheme.length && !haul__starts_like(self->key, "http") &&
                            !haul__starts_like(self->key, "file:")
                        ? base.scheme.length + 3
                        : 0;
    memcpy(out, self->key, prefix);
    return haul_locator_resolve(self->key + prefix, reference, out + prefix, HAUL_LOCATOR_MAX - prefix, error);
}

/* Its own Fragments are those of the document as this loader reads it, whichever one the extension would pick. */
static const haul_type *type_to_ask_for(const call *self, const char *reference, const haul_type *type) {
    haul_store *store = self->loading.store;
    const haul_type *own =
        reference && *reference == '#' ? haul__document_type(store, self->loader->type, self->key) : NULL;
    const haul__loader *entry = own && type ? haul__loader_for(store, type, self->key, NULL) : NULL;
    return own && !(entry && entry->loader.input) ? own : type;
}

/* Returns with the lock, also on failure. */
static haul__edge *refer(call *self, const char *reference, const haul_type *type, haul__edge_kind kind) {
    haul__load *load = self->load;
    char locator[HAUL_LOCATOR_MAX];
    haul__address address;
    haul_error refusal;
    haul__wish wish = {0};
    bool is_resolved = reference && resolve_reference(self, reference, locator, NULL);
    haul__wish_resolve(load->store, is_resolved ? locator : reference, type_to_ask_for(self, reference, type), &wish,
                       &address, &refusal);
    haul__lock(load->store->scheduler);
    if (self->is_finishing)
        return haul__error_set(&self->error, HAUL_ERROR_ARGUMENT,
                               "`finish` cannot refer to other Assets; do that in `load`"),
               NULL;
    if (!load->asset)
        return haul__error_set(&self->error, HAUL_ERROR_CANCELLED, "it was cancelled"), NULL;
    haul__edge *edge = haul__load_link(load, &wish, kind, &self->error);
    haul__settle(load->store);
    return edge;
}

haul_asset haul_loading_depend(haul_loading *loading, const char *reference, const haul_type *type) {
    const haul__edge *edge = refer(call_of(loading), reference, type, HAUL__EDGE_DEPENDS);
    haul_asset handle = edge && edge->to->slot ? haul__handle_of(edge->to->slot) : (haul_asset){0};
    haul__leave(loading->store);
    return handle;
}

const void *haul_loading_need(haul_loading *loading, const char *reference, const haul_type *type) {
    call *self = call_of(loading);
    haul__edge *edge = refer(self, reference, type, HAUL__EDGE_NEEDS);
    if (edge && edge->to->state == HAUL_READY && edge->to->shown && edge->standing == HAUL__SETTLED)
        haul__edge_pin(edge);
    const haul__load *pinned = edge ? edge->pinned : NULL;
    self->is_waiting |= edge && !pinned;
    if (pinned && type && pinned->type != type) {
        haul__error_set(&self->error, HAUL_ERROR_WRONG_TYPE,
                        "it needs %s as \"%s\", but that is \"%s\"; point the alias at another Asset",
                        haul__show(edge->to->key).text, type->name, pinned->type->name);
        pinned = NULL;
    }
    haul__leave(loading->store);
    return pinned ? pinned->value : NULL;
}

const void *haul_loading_redirect(haul_loading *loading, const char *reference, const haul_type *type) {
    refer(call_of(loading), reference, type, HAUL__EDGE_ALIAS);
    haul__leave(loading->store);
    return NULL;
}

static haul__part *new_part(haul_loading *loading, const char *name) {
    size_t size = strlen(name) + 1;
    haul__part *part = haul_loading_alloc(loading, sizeof *part + size);
    if (part)
        *part = (haul__part){.named.name = memcpy(part + 1, name, size)};
    return part;
}

bool haul_loading_fragment(haul_loading *loading, const char *name, const haul_type *type, const void *value,
                           size_t index) {
    call *self = call_of(loading);
    haul__part *part = new_part(loading, name);
    if (!part)
        return false;
    haul__workshop *workshop = self->load->workshop;
    const haul_loader *loader = self->loader;
    if (!type || self->load->is_part || self->is_finishing || !loader->has_fragments ||
        (!value && !loader->make_fragment))
        return haul__fail(&self->error, HAUL_ERROR_ARGUMENT,
                          "the Fragment \"%s\" needs a type, and a value or `make_fragment`; declare it in `load`, "
                          "with `has_fragments`",
                          name);
    haul__part *earlier = haul__part_find(&workshop->parts, name);
    /* Declaring it again, as a loader does that is called again, replaces it. */
    haul__part *declared = earlier && !earlier->target ? earlier : part;
    declared->type = type;
    declared->value = value;
    declared->index = index;
    if (declared == earlier)
        return true;
    if (earlier)
        haul__map_remove(&workshop->parts, &earlier->named.node);
    return (haul__part_insert(loading->store->allocator, &workshop->parts, part) &&
            haul__buffer_append(loading->store->allocator, &workshop->order, &part, sizeof(void *))) ||
           haul__fail_memory(&self->error);
}

bool haul_loading_alias(haul_loading *loading, const char *alias, const char *name) {
    call *self = call_of(loading);
    haul__part *part = new_part(loading, alias);
    if (!part)
        return false;
    haul__map *parts = &self->load->workshop->parts;
    haul__part *target = haul__part_find(parts, name), *earlier = haul__part_find(parts, alias);
    if (!target || target->target)
        return haul__fail(&self->error, HAUL_ERROR_ARGUMENT,
                          "the alias \"%s\" is for \"%s\", which is no Fragment; declare that first", alias, name);
    haul__part **last = &target->aliases;
    while (*last && strcmp((*last)->named.name, alias) != 0)
        last = &(*last)->aliases;
    if (*last || !*alias || (earlier && !earlier->target))
        return true;
    part->target = target;
    *last = part;
    if (!earlier)
        return haul__part_insert(loading->store->allocator, parts, part) || haul__fail_memory(&self->error);
    part->rival = earlier->rival;
    earlier->rival = part;
    return true;
}
