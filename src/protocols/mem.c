#include "protocols/builtin.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/names.h"
#include "platform/system.h"

#include <string.h>

typedef struct item {
    haul__named named;
    haul_bytes bytes;
    char name[];
} item;

typedef struct shelf {
    haul__mutex mutex;
    const haul_allocator *allocator;
    haul__map items;
} shelf;

static void discard(shelf *self, item *old) {
    haul_bytes_release(&old->bytes);
    haul__free(self->allocator, old, sizeof *old + strlen(old->name) + 1);
}

static bool take_out(shelf *self, const char *name) {
    item *old = (item *)haul__named_find(&self->items, name);
    if (!old)
        return false;
    haul__map_remove(&self->items, &old->named.node);
    discard(self, old);
    return true;
}

bool haul__mem_put(void *user, const char *name, haul_bytes bytes, haul_error *error) {
    shelf *self = user;
    size_t size = strlen(name) + 1;
    item *added = haul__alloc(self->allocator, sizeof *added + size);
    if (!added) {
        haul_bytes_release(&bytes);
        return haul__fail_memory(error);
    }
    added->named.name = memcpy(added->name, name, size);
    added->bytes = bytes;
    haul__mutex_lock(&self->mutex);
    take_out(self, name);
    bool ok = haul__named_insert(self->allocator, &self->items, &added->named);
    haul__mutex_unlock(&self->mutex);
    if (!ok)
        discard(self, added);
    return ok || haul__fail_memory(error);
}

static bool name_of(const haul_request *request, char *name, haul_error *error) {
    haul_locator parts;
    return haul_locator_parse(request->locator, &parts, error) &&
           haul_locator_unescape(parts.path, name, HAUL_LOCATOR_MAX, error);
}

static bool fail_missing(const char *name, haul_error *error) {
    return haul__fail(error, HAUL_ERROR_NOT_FOUND,
                      "nothing is at mem://%s; supply it with haul_add_memory or haul_write", name);
}

static bool find(shelf *self, const char *name, haul_bytes *bytes) {
    haul__mutex_lock(&self->mutex);
    const item *found = (item *)haul__named_find(&self->items, name);
    if (found)
        *bytes = haul_bytes_retain(&found->bytes);
    haul__mutex_unlock(&self->mutex);
    return found != NULL;
}

/* Lists what lies below `folder`, or only looks for one such name. */
static bool visit_below(shelf *self, const char *folder, haul_request *listing) {
    bool any = !*folder;
    haul__mutex_lock(&self->mutex);
    for (haul__map_node *node = NULL; (listing || !any) && (node = haul__map_walk(&self->items, node));) {
        const char *rest = haul__name_below(((item *)node)->name, folder);
        any |= rest != NULL;
        if (rest && listing && !haul_request_list(listing, rest))
            break;
    }
    haul__mutex_unlock(&self->mutex);
    return any;
}

static void report_variant(haul_request *request, haul_span name) {
    static const char scheme[] = "mem://";
    char locator[HAUL_LOCATOR_MAX];
    memcpy(locator, scheme, sizeof scheme);
    if (haul_locator_escape(name, locator + strlen(scheme), sizeof locator - strlen(scheme), NULL))
        haul_request_variant(request, locator);
}

/* Two are enough to show that a name is ambiguous. */
static void report_folder_variants(const shelf *self, haul_request *request, const char *folder) {
    haul_span first = {0};
    size_t length = strlen(folder);
    for (haul__map_node *node = NULL; (node = haul__map_walk(&self->items, node));) {
        const char *name = ((item *)node)->name, *rest = haul__name_after_like(name, folder, length);
        if (!rest || *rest != '/' ||
            (first.text && (size_t)(rest - name) == first.length && memcmp(name, first.text, first.length) == 0))
            continue;
        haul_span found = {name, (size_t)(rest - name)};
        report_variant(request, found);
        if (first.text)
            return;
        first = found;
    }
}

static void report_variants(shelf *self, haul_request *request, const char *name) {
    haul__mutex_lock(&self->mutex);
    for (const haul__named *other = NULL; (other = haul__named_next_alike(&self->items, name, other));)
        report_variant(request, (haul_span){other->name, strlen(other->name)});
    if (request->operation != HAUL_OPERATION_READ)
        report_folder_variants(self, request, name);
    haul__mutex_unlock(&self->mutex);
}

static bool perform(shelf *self, haul_request *request, const char *name, haul_error *error) {
    haul_bytes bytes = {0};
    bool found;
    switch (request->operation) {
    case HAUL_OPERATION_WRITE:
        return haul__bytes_copy(self->allocator, request->data, request->size, &bytes)
                   ? haul__mem_put(self, name, bytes, error)
                   : haul__fail_memory(error);
    case HAUL_OPERATION_REMOVE:
        haul__mutex_lock(&self->mutex);
        found = take_out(self, name);
        haul__mutex_unlock(&self->mutex);
        break;
    case HAUL_OPERATION_LIST:
        found = visit_below(self, name, request);
        break;
    case HAUL_OPERATION_STAT:
        found = find(self, name, &bytes) || visit_below(self, name, NULL);
        haul_request_describe(request, &(haul_description){.size = bytes.size, .is_folder = !bytes.owner});
        break;
    default:
        found = find(self, name, &bytes);
        if (found)
            haul_request_lend(request, &bytes);
    }
    haul_bytes_release(&bytes);
    if (!found && request->operation != HAUL_OPERATION_REMOVE)
        report_variants(self, request, name);
    return found || fail_missing(name, error);
}

static void start(void *user, haul_request *request) {
    char name[HAUL_LOCATOR_MAX];
    haul_error error;
    haul_request_finish(request,
                        name_of(request, name, &error) && perform(user, request, name, &error) ? NULL : &error);
}

static bool open_archive(void *user, haul_request *request, haul_file *file, haul_error *error) {
    char name[HAUL_LOCATOR_MAX];
    if (!name_of(request, name, error))
        return false;
    if (!find(user, name, &file->bytes))
        return fail_missing(name, error);
    file->description.size = file->bytes.size;
    return true;
}

static void close_shelf(void *user) {
    shelf *self = user;
    for (haul__map_node *node = haul__map_walk(&self->items, NULL), *next; node; node = next) {
        next = haul__map_walk(&self->items, node);
        discard(self, (item *)node);
    }
    haul__map_free(self->allocator, &self->items);
    haul__mutex_destroy(&self->mutex);
    haul__free(self->allocator, self, sizeof *self);
}

bool haul__mem_protocol(const haul_allocator *allocator, haul_protocol *protocol, haul_error *error) {
    shelf *self = haul__alloc_zeroed(allocator, 1, sizeof *self);
    if (!self)
        return haul__fail_memory(error);
    self->allocator = allocator;
    haul__mutex_init(&self->mutex);
    *protocol =
        (haul_protocol){.scheme = "mem", .user = self, .start = start, .open = open_archive, .close = close_shelf};
    return true;
}
