#include "sources/source.h"

#include "base/error.h"
#include "base/names.h"
#include "platform/page.h"
#include "sources/address.h"
#include "sources/bundle.h"
#include "sources/mounts.h"
#include "sources/pieces.h"
#include "sources/watcher.h"

#include <limits.h>
#include <stdio.h>

static const char *keep(haul__sources *sources, const char *text, size_t length) {
    char *copy = haul__arena_alloc(sources->allocator, &sources->arena, length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

static haul__source *create(haul__sources *sources, haul__port *port, const char *prefix, const char *root,
                            const char *typed_root, haul_span query) {
    haul__source *source = haul__arena_alloc(sources->allocator, &sources->arena, sizeof *source);
    if (!source)
        return NULL;
    source->sources = sources;
    source->port = port;
    source->folder = source->spelt_folder = "";
    source->scheme = keep(sources, prefix, strcspn(prefix, ":"));
    source->prefix = keep(sources, prefix, strlen(prefix));
    source->root = keep(sources, root, strlen(root));
    source->typed_root = keep(sources, typed_root, strlen(typed_root));
    source->query = keep(sources, query.text, query.length);
    source->edition = haul__arena_alloc(sources->allocator, &sources->arena, sizeof *source->edition);
    return source->edition && source->scheme && source->prefix && source->root && source->typed_root && source->query
               ? source
               : NULL;
}

bool haul__source_add_root(haul__sources *sources, haul__port *port) {
    char root[sizeof port->scheme + 4];
    (void)snprintf(root, sizeof root, "%s://%s", port->scheme, strcmp(port->scheme, "file") == 0 ? "/" : "");
    haul__source *source = create(sources, port, root, root, root, (haul_span){"", 0});
    if (!source)
        return false;
    source->is_root = true;
    source->next = sources->named;
    sources->named = source;
    return true;
}

haul__source *haul__source_create(haul__sources *sources, const char *prefix, const char *location,
                                  const haul_bind_options *options, haul_error *error) {
    haul__location parsed;
    char url[HAUL_LOCATOR_MAX];
    haul__unlock(sources->scheduler);
    bool ok =
        haul__location_parse(options->writable ? location : haul__os_place_on_page(location, url), &parsed, error);
    haul__lock(sources->scheduler);
    if (!ok)
        return NULL;
    haul__port *port = haul__port_find(&sources->ports, parsed.scheme.text, parsed.scheme.length);
    if (!port)
        return haul__error_set(error, HAUL_ERROR_UNSUPPORTED,
                               "%s has a scheme that no Protocol serves; use a path, http, https, mem or stdio",
                               haul__show(location).text),
               NULL;
    haul__source *source = create(sources, port, prefix, parsed.real, parsed.typed, parsed.query);
    if (!source)
        return (void)haul__fail_memory(error), NULL;
    size_t path_end = strcspn(location, "?");
    source->may_be_archive = port->protocol.remote && !options->writable && location[path_end - 1] != '/' &&
                             strchr(strstr(source->root, "://") + 3, '/');
    source->is_writable = options->writable;
    source->is_immutable = options->immutable;
    return source;
}

bool haul__source_name_locator(const haul__source *source, const char *name, char *out, haul_error *error) {
    char path[HAUL_LOCATOR_MAX];
    if (strchr(name, '/') || strcmp(name, "..") == 0) {
        (void)snprintf(path, sizeof path, "%s", name);
        if (!haul__name_tidy(path) || strcmp(path, name) != 0)
            return haul__fail(error, HAUL_ERROR_NOT_ALLOWED,
                              "the release names the file \"%s\", which is not plainly inside it; pack it again", name);
    }
    return haul_locator_escape((haul_span){name, strlen(name)}, path, sizeof path, error) &&
           haul__source_locator(source, (haul_span){path, strlen(path)}, out, error);
}

void haul__source_report_change(haul__source *source, const char *name) {
    haul__address address;
    char locator[HAUL_LOCATOR_MAX];
    if (haul__address_of_name(source, name, &address, NULL) && haul__layer_locator(source, address.key, locator, NULL))
        source->sources->on_changed(source->sources, locator);
}

static bool names_archive(const char *root) {
    static const char *const endings[] = {".tar", ".zst", ".tzst", ".gz",  ".tgz", ".zip",
                                          ".pk3", ".pk4", ".love", ".apk", ".obb", ".jar"};
    const char *path = strchr(strstr(root, "://") + 3, '/');
    for (size_t i = 0; path && i < sizeof endings / sizeof *endings; i++)
        if (haul__ends_like(path, endings[i]))
            return true;
    return false;
}

/* A server is not asked, since that would cost every folder a round trip. */
static bool find_kind(haul__source *source, const char *locator, bool *is_archive, haul_error *error) {
    *is_archive = names_archive(source->root);
    if (source->port->protocol.remote)
        return true;
    /* A URL typed without its scheme has become a path, whose "?" may start a token. */
    const char *query = strstr(source->root, "%3F");
    haul__outcome outcome;
    if (haul__transfer_block(
            haul__transfer_create(&source->sources->ports, source->port, HAUL_OPERATION_STAT, locator, INT_MAX),
            &outcome))
        *is_archive = !outcome.description.is_folder;
    else if (outcome.error.code == HAUL_ERROR_NOT_FOUND && query)
        return haul__fail(error, HAUL_ERROR_NOT_FOUND, "cannot find %.*s?...; if it is a URL, start it with https://",
                          (int)(query - source->root), source->root);
    else if (outcome.error.code != HAUL_ERROR_UNSUPPORTED &&
             (outcome.error.code != HAUL_ERROR_NOT_FOUND || source->port->protocol.open))
        return haul__fail(error, outcome.error.code, "%s; name a folder, an archive or a URL", outcome.error.message);
    return true;
}

typedef struct opening {
    haul__ticket ticket;
    haul__source *source;
    haul_error *error;
    bool done, ok;
} opening;

static void wait_until_open(haul__job *job) {
    opening *self = HAUL__CONTAINER(job, opening, ticket.job);
    haul__step step = self->ticket.bundle ? haul__bundle_survey(&self->ticket, self->error)
                                          : haul__source_await(self->source, job, "", self->error);
    self->done = step != HAUL__STEP_PARKED;
    self->ok = step == HAUL__STEP_DONE;
}

/* Until the archive's names are known, or without one until the catalog is. */
static bool block_until_open(haul__source *source, haul__bundle *archive, haul_error *error) {
    haul__scheduler *scheduler = source->sources->scheduler;
    opening self = {.ticket.job = haul__job_make(scheduler, wait_until_open, HAUL__LANE_CALLER, INT_MAX),
                    .source = source,
                    .error = error};
    if (archive)
        haul__ticket_attach(&self.ticket, archive);
    else
        haul__source_ask_for_catalog(source);
    haul__job_queue(scheduler, &self.ticket.job);
    if (!haul__block(scheduler, &self.ticket.job, &self.done, error))
        haul__job_remove(scheduler, &self.ticket.job);
    haul__ticket_detach(&self.ticket);
    if (!self.ok && archive)
        haul__error_prefix(error, haul__show(source->root).text);
    return self.ok;
}

bool haul__source_become_archive(haul__source *source, const char *locator) {
    if (!(source->archive = haul__bundle_create(source, source->port, haul__name_leaf(source->root), locator)))
        return false;
    source->archive->is_immutable = source->is_immutable;
    return true;
}

bool haul__source_open(haul__source *source, haul_error *error) {
    const haul_protocol *protocol = &source->port->protocol;
    char locator[HAUL_LOCATOR_MAX];
    bool is_archive;
    if (source->is_writable)
        return true;
    if (!haul__source_locator(source, (haul_span){"", 0}, locator, error) ||
        !find_kind(source, locator, &is_archive, error))
        return false;
    source->may_be_archive &= !is_archive;
    if (is_archive && !haul__source_become_archive(source, locator))
        return haul__fail_memory(error);
    if (!haul__watcher_add(source, error))
        return false;
    if (is_archive && (protocol->remote || !protocol->open))
        return source->is_catalog_unread = source->has_opened = true;
    if (!protocol->remote)
        return (!is_archive || block_until_open(source, source->archive, error)) &&
               block_until_open(source, NULL, error);
    haul__source_ask_for_catalog(source);
    return true;
}

void haul__source_close(haul__source *source) {
    const haul_allocator *allocator = source->sources->allocator;
    for (haul__edition *edition = source->edition; edition; edition = edition->older)
        haul__edition_free(allocator, edition);
    haul__roster_free(allocator, &source->added);
    if (HAUL__HAS_FILES)
        haul__pieces_free(source->pieces);
}
