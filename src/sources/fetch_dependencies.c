#include "sources/fetch_dependencies.h"

#include "sources/mounts.h"

#include <stdio.h>

static bool read_list(const haul__fetch *fetch, haul__index *index, const haul__medium *medium, haul__buffer *list) {
    haul__index_reader reader = {index, medium, &(haul_error){0}};
    haul__entry entry;
    uint32_t number;
    return haul__index_find(&reader, fetch->ticket.wanted.name, &number, &entry) && number != HAUL__NO_ENTRY &&
           haul__index_dependencies(&reader, number, list) && list->size;
}

bool haul__fetch_dependencies(const haul__fetch *fetch, haul__buffer *list) {
    const haul__ticket *ticket = &fetch->ticket;
    haul__contents *contents = ticket->contents;
    if (fetch->is_indexed)
        return (fetch->indexed.flags & HAUL__ENTRY_DEPENDS) && fetch->source->port->protocol.remote &&
               read_list(fetch, &fetch->edition->index, NULL, list);
    if (!contents || !contents->index || !(ticket->entry.flags & HAUL__ENTRY_DEPENDS) ||
        !ticket->bundle->port->protocol.remote || !haul__contents_is_streamed(contents))
        return false;
    haul__spool_reader spooled = {.spool = &contents->spool};
    haul__medium medium = haul__spool_medium(&spooled, contents->length);
    return read_list(fetch, contents->index, &medium, list);
}

bool haul__dependency_locator(const haul__source *source, const char *locator, char *out) {
    haul_locator parts;
    if (!*source->prefix || (haul_locator_parse(locator, &parts, NULL) && parts.scheme.length))
        return haul__layer_locator(source, locator, out, NULL);
    return snprintf(out, HAUL_LOCATOR_MAX, "%s%s", source->prefix, locator) < HAUL_LOCATOR_MAX;
}
