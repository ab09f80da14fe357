#include "sources/loose.h"

#include "base/error.h"

#include <stdio.h>

/* A release's file as it lies loose: whole, and not compressed. */
static haul__entry entry_of(const haul__fetch *fetch) {
    haul__entry entry = fetch->indexed;
    entry.offset = entry.flags = 0;
    entry.extent = entry.size;
    return entry;
}

static bool locate(const haul__fetch *fetch, char *locator, haul_error *error) {
    if (!fetch->is_indexed)
        return haul__source_locator(fetch->source,
                                    (haul_span){fetch->text + fetch->path_at, fetch->request_length - fetch->path_at},
                                    locator, error);
    char name[sizeof HAUL__LOOSE_FOLDER + sizeof(haul__hex)];
    (void)snprintf(name, sizeof name, HAUL__LOOSE_FOLDER "/%s", haul__hash_hex(fetch->indexed.hash).text);
    return haul__source_name_locator(fetch->source, name, locator, error);
}

haul__transfer *haul__loose_transfer(const haul__fetch *fetch, haul_error *error) {
    haul__source *source = fetch->source;
    char locator[HAUL_LOCATOR_MAX];
    if (!locate(fetch, locator, error))
        return NULL;
    haul__transfer *transfer =
        haul__transfer_create(&source->sources->ports, source->port,
                              fetch->ticket.needs_entry_only ? HAUL_OPERATION_STAT : HAUL_OPERATION_READ, locator,
                              fetch->ticket.job.priority);
    if (!transfer)
        return (void)haul__fail_memory(error), NULL;
    transfer->request.named_host = fetch->named_host;
    transfer->request.immutable = fetch->is_indexed;
    haul__source_use_cache(source, transfer);
    return transfer;
}

bool haul__loose_attach(haul__fetch *fetch, haul_error *error) {
    char locator[HAUL_LOCATOR_MAX];
    if (!locate(fetch, locator, error))
        return false;
    haul__bundle *bundle = haul__bundle_create_plain(fetch->source, locator);
    if (!bundle)
        return haul__fail_memory(error);
    bundle->named_host = fetch->named_host;
    if (fetch->is_indexed) {
        bundle->release = fetch->edition;
        bundle->size = fetch->indexed.size;
        bundle->is_immutable = true;
        fetch->ticket.entry = entry_of(fetch);
    }
    haul__ticket_attach(&fetch->ticket, bundle);
    return true;
}

bool haul__loose_verify(haul__fetch *fetch, haul_error *error) {
    haul__sources *sources = fetch->source->sources;
    haul__entry entry = entry_of(fetch);
    haul__medium medium = haul__medium_of(&fetch->loose_bytes);
    haul__extraction extraction = {.allocator = sources->allocator, .medium = &medium, .index = &fetch->edition->index};
    haul_bytes verified = {0};
    char locator[HAUL_LOCATOR_MAX];
    haul__unlock(sources->scheduler);
    bool matches = entry.size == medium.size && haul__extract(&extraction, &entry, &verified, NULL);
    haul_bytes_release(&verified);
    if (!matches && locate(fetch, locator, NULL))
        haul__source_drop_cached(fetch->source, locator);
    haul__lock(sources->scheduler);
    if (matches)
        return true;
    haul_bytes_release(&fetch->loose_bytes);
    return haul__fail(error, HAUL_ERROR_CORRUPT,
                      "the loose file " HAUL__LOOSE_FOLDER
                      "/%s does not match the release's index; pack or upload it again",
                      haul__hash_hex(entry.hash).text);
}
