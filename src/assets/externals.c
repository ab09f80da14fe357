/* The calls that go past Assets to the Sources. */
#include "assets/store.h"

#include "base/error.h"
#include "sources/listing.h"
#include "sources/mounts.h"
#include "sources/stream.h"

#include <limits.h>

static bool enter(haul_store *store, const char *locator, haul__address *address, haul_error *error) {
    if (!haul__address_resolve(&store->sources, store->sources.local, locator, address, error))
        return false;
    if (address->fragment_at < address->length)
        return haul__fail_fragment(locator, error);
    haul__lock(store->scheduler);
    return true;
}

static bool follow_program_alias(haul_store *store, haul__address *address, haul_error *error) {
    const haul__asset *alias = store->has_aliases ? haul__program_alias(store, address->key, address->length) : NULL;
    const haul__asset *end = alias ? haul__end_of(alias) : NULL;
    if (alias && (!end || !end->key_length))
        return haul__fail(error, HAUL_ERROR_NOT_FOUND,
                          "%s is an alias of no External; give it a target with haul_alias_set",
                          haul__show(address->key).text);
    return !alias || haul__address_resolve(&store->sources, store->sources.local, end->key, address, error);
}

/* At each link of a chain the program's aliases come first, as they do for a load. */
static bool fetch(haul_store *store, haul__address *address, haul__wanted_result result, haul_error *error) {
    enum { MOST_ALIASES = 64 };
    for (int followed = 0; followed <= MOST_ALIASES; followed++) {
        if (!follow_program_alias(store, address, error))
            return false;
        if (address->fragment_at < address->length)
            return haul__fail_fragment(address->key, error);
        haul__step step = haul__fetch_block(address, result, error);
        if (step != HAUL__STEP_AGAIN)
            return step == HAUL__STEP_DONE;
    }
    return haul__fail(error, HAUL_ERROR_CYCLE,
                      "%s is part of a cycle, or of a chain of over %d aliases; correct " HAUL__CATALOG_NAME,
                      haul__show(address->key).text, MOST_ALIASES);
}

static bool leave(haul_store *store, bool ok) {
    haul__warnings_flush(&store->sources);
    haul__unlock(store->scheduler);
    return ok;
}

bool haul_read(haul_store *store, const char *locator, haul_bytes *bytes, haul_error *error) {
    haul__address address;
    *bytes = (haul_bytes){0};
    return enter(store, locator, &address, error) &&
           leave(store, fetch(store, &address, (haul__wanted_result){.bytes = bytes}, error));
}

haul_stream *haul_stream_open(haul_store *store, const char *locator, haul_error *error) {
    haul__address address;
    if (!enter(store, locator, &address, error))
        return NULL;
    haul_stream *stream = haul__stream_create(&store->sources, address.key);
    bool ok = (stream || haul__fail_memory(error)) &&
              fetch(store, &address, (haul__wanted_result){.stream = &stream->ticket}, error) &&
              haul__stream_begin(stream, error);
    if (stream && !ok)
        haul__stream_free(stream);
    return leave(store, ok) ? stream : NULL;
}

bool haul_stat(haul_store *store, const char *locator, haul_info *info, haul_error *error) {
    haul__address address;
    haul_error cause;
    *info = (haul_info){0};
    if (!enter(store, locator, &address, error))
        return false;
    bool ok = fetch(store, &address, (haul__wanted_result){.info = info}, &cause);
    haul_listing below = {0};
    if (!ok && cause.code == HAUL_ERROR_NOT_FOUND && !address.is_id && haul__list_block(&address, true, &below, NULL))
        ok = info->is_folder = below.count || address.source->archive || address.source->edition->has_index;
    haul_listing_release(&below);
    if (info->is_folder)
        info->size = 0;
    if (!ok && error)
        *error = cause;
    return leave(store, ok);
}

bool haul_list(haul_store *store, const char *locator, haul_listing *listing, haul_error *error) {
    haul__address address;
    *listing = (haul_listing){0};
    return enter(store, locator ? locator : "", &address, error) &&
           leave(store, haul__list_block(&address, false, listing, error));
}

static bool change(haul_store *store, const haul__address *address, const haul_request *request, haul_error *error) {
    char locator[HAUL_LOCATOR_MAX];
    if (!address->is_writable)
        return haul__fail(error, HAUL_ERROR_NOT_ALLOWED,
                          "%s is read-only; bind a writable scheme with haul_bind, or use an absolute Locator whose "
                          "folder is in `allow` (--allow)",
                          haul__show(address->key).text);
    if (address->path_at == address->path_end)
        return haul__fail(error, HAUL_ERROR_LOCATOR, "%s is a whole Source; name a file in it",
                          haul__show(address->source->root).text);
    if (!haul__source_locator(address->source, haul__address_request(address), locator, error))
        return false;
    haul__transfer *transfer =
        haul__transfer_create(&store->sources.ports, address->source->port, request->operation, locator, INT_MAX);
    if (transfer) {
        transfer->request.data = request->data;
        transfer->request.size = request->size;
        haul__source_use_cache(address->source, transfer);
        transfer->request.named_host = address->named_host;
    }
    haul__outcome outcome;
    if (!haul__transfer_block(transfer, &outcome))
        return haul__fail(error, outcome.error.code, "%s: %s", haul__show(address->key).text, outcome.error.message);
    haul__assets_changed(&store->sources, address->key);
    return true;
}

bool haul_write(haul_store *store, const char *locator, const void *data, size_t size, haul_error *error) {
    haul__address address;
    if (!data && size)
        return haul__fail(error, HAUL_ERROR_ARGUMENT, "the data to write is NULL; pass %zu bytes", size);
    return enter(store, locator, &address, error) &&
           leave(store, change(store, &address,
                               &(haul_request){.operation = HAUL_OPERATION_WRITE, .data = data, .size = size}, error));
}

bool haul_remove(haul_store *store, const char *locator, haul_error *error) {
    haul__address address;
    return enter(store, locator, &address, error) &&
           leave(store, change(store, &address, &(haul_request){.operation = HAUL_OPERATION_REMOVE}, error));
}

bool haul_bind(haul_store *store, const char *scheme, const char *source, const haul_bind_options *options,
               haul_error *error) {
    haul_error cause = {0};
    haul__lock(store->scheduler);
    return leave(store, haul__sources_bind(&store->sources, scheme, source, options ? options : &(haul_bind_options){0},
                                           &cause)) ||
           haul__fail(error, cause.code, "%s", cause.message);
}

bool haul_mount(haul_store *store, const char *source, const haul_mount_options *options, haul_error *error) {
    haul_error cause = {0};
    haul__lock(store->scheduler);
    return leave(store, haul__mount(&store->sources, source, options ? options : &(haul_mount_options){0}, &cause)) ||
           haul__fail(error, cause.code, "%s", cause.message);
}

bool haul_unmount(haul_store *store, const char *source, haul_error *error) {
    haul__lock(store->scheduler);
    return leave(store, haul__unmount(&store->sources, source, error));
}

bool haul_add_bundle(haul_store *store, const char *locator, const haul_bundle_options *options, haul_error *error) {
    haul__lock(store->scheduler);
    return leave(store, haul__source_add_own_bundle(store->sources.local, locator,
                                                    options ? options : &(haul_bundle_options){0}, error));
}

bool haul_add_memory(haul_store *store, const haul_memory *memory, haul_error *error) {
    return haul__sources_add_memory(&store->sources, memory, error);
}
