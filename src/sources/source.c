#include "sources/source.h"

#include "base/error.h"
#include "base/names.h"
#include "sources/address.h"
#include "sources/bundle.h"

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
    source->scheme = keep(sources, prefix, strcspn(prefix, ":"));
    source->prefix = keep(sources, prefix, strlen(prefix));
    source->root = keep(sources, root, strlen(root));
    source->typed_root = keep(sources, typed_root, strlen(typed_root));
    source->query = keep(sources, query.text, query.length);
    return source->scheme && source->prefix && source->root && source->typed_root && source->query ? source : NULL;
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
    haul__unlock(sources->scheduler);
    bool ok = haul__location_parse(location, &parsed, error);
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

static void settle(haul__source *source, bool ok) {
    haul__scheduler *scheduler = source->sources->scheduler;
    haul_bytes_release(&source->arrived);
    source->state = ok ? HAUL__SOURCE_READY : HAUL__SOURCE_FAILED;
    source->settled_at = scheduler->next_order;
    if (!ok) {
        source->failed_at = scheduler->next_order;
        source->error = source->answer;
        source->answer.code = HAUL_OK;
    }
    haul__jobs_wake(scheduler, &source->waiting);
}

static void on_arrived(haul__transfer *transfer) {
    haul__source *source = transfer->owner;
    source->answer = transfer->error;
    if (!transfer->error.code)
        source->arrived = haul_bytes_retain(&transfer->body);
    haul__job_queue(source->sources->scheduler, &source->job);
}

static void request(haul__source *source, const char *name, void (*then)(haul__job *job)) {
    char locator[HAUL_LOCATOR_MAX];
    haul__transfer *transfer = NULL;
    if (haul__source_name_locator(source, name, locator, &source->answer) &&
        !(transfer =
              haul__transfer_create(&source->sources->ports, source->port, HAUL_OPERATION_READ, locator, INT_MAX)))
        (void)haul__fail_memory(&source->answer);
    if (!transfer) {
        settle(source, false);
        return;
    }
    source->job.run = then;
    transfer->request.named_host = true;
    transfer->owner = source;
    transfer->on_end = on_arrived;
    haul__transfer_queue(transfer);
}

static bool add_catalog_bundles(haul__source *source) {
    for (; source->catalog_added < source->catalog.bundle_count; source->catalog_added++) {
        haul__catalog_bundle bundle = source->catalog.bundles[source->catalog_added];
        char locator[HAUL_LOCATOR_MAX];
        if (!bundle.file)
            continue;
        /* A plain name is a file's name as it is, "#" and all. */
        if (!strstr(bundle.file, "://") &&
            haul_locator_escape((haul_span){bundle.file, strlen(bundle.file)}, locator, sizeof locator, NULL) &&
            !strchr(bundle.file, '\\'))
            bundle.file = locator;
        if (!haul__source_add_bundle(source, &bundle, source->catalog_added, false, &source->answer)) {
            haul__error_prefix(&source->answer, HAUL__CATALOG_NAME);
            return false;
        }
    }
    return true;
}

/* Bundles point into the catalog, so once some are added it stays, and a retry goes on from the one that failed. */
static void finish_opening(haul__source *source) {
    source->job.run = NULL;
    source->answer.code = HAUL_OK;
    settle(source, add_catalog_bundles(source));
}

static bool open_index(haul__source *source, haul__index *index) {
    haul__medium medium = haul__medium_of(&source->arrived);
    if (!haul__index_open(index, source->sources->allocator, &medium, (haul__index_place){.size = medium.size},
                          &source->answer)) {
        haul__error_prefix(&source->answer, haul__show(source->root).text);
        return false;
    }
    return strstr(source->catalog.index, haul__hash_hex(index->id).text) ||
           haul__fail(&source->answer, HAUL_ERROR_CORRUPT,
                      "%s/%s is the index of another release; pack or upload it again", haul__show(source->root).text,
                      source->catalog.index);
}

static void read_index(haul__job *job) {
    haul__source *source = HAUL__CONTAINER(job, haul__source, job);
    haul__sources *sources = source->sources;
    haul__index index = {.allocator = sources->allocator};
    haul__unlock(sources->scheduler);
    bool ok = !source->answer.code && open_index(source, &index);
    haul__lock(sources->scheduler);
    size_t bundle_count = index.sections[HAUL__SECTION_BUNDLES].count;
    if (ok && !(source->indexed_bundles =
                    haul__arena_alloc(sources->allocator, &sources->arena, bundle_count * sizeof(void *))))
        ok = haul__fail_memory(&source->answer);
    if (!ok) {
        haul__index_close(&index);
        settle(source, false);
        return;
    }
    source->index = index;
    source->has_index = true;
    finish_opening(source);
}

/* Named by its hash, the index cannot change, so it is used where it lies if the Protocol can map it. */
static void map_index(haul__source *source) {
    const haul_protocol *protocol = &source->port->protocol;
    char locator[HAUL_LOCATOR_MAX];
    haul_file file;
    if (!protocol->open || !haul__source_name_locator(source, source->catalog.index, locator, NULL) ||
        !haul__port_open(&source->sources->ports, source->port, locator, true, &file, NULL))
        return;
    source->arrived = file.bytes;
    if (!file.bytes.owner)
        protocol->close_file(protocol->user, file.handle);
}

static bool has_no_catalog(haul__source *source) {
    int code = source->answer.code;
    if (!source->port->protocol.remote) {
        if (code == HAUL_ERROR_NOT_FOUND)
            source->answer.code = HAUL_OK;
        return code == HAUL_ERROR_NOT_FOUND;
    }
    const haul_bytes *text = &source->arrived;
    size_t at = 0;
    while (at < text->size && strchr(" \t\r\n\xEF\xBB\xBF", text->data[at]))
        at++;
    if (at < text->size && text->data[at] == '<')
        haul__error_set(&source->answer, code = HAUL_ERROR_WEB_PAGE, "%s/" HAUL__CATALOG_NAME ": a web page arrived",
                        haul__show(source->root).text);
    return code == HAUL_ERROR_NOT_FOUND || code == HAUL_ERROR_DENIED || code == HAUL_ERROR_WEB_PAGE;
}

static void read_catalog(haul__job *job) {
    haul__source *source = HAUL__CONTAINER(job, haul__source, job);
    haul__sources *sources = source->sources;
    bool is_absent = has_no_catalog(source);
    if (is_absent || source->answer.code) {
        settle(source, is_absent);
        return;
    }
    char where[sizeof(haul__shown) + sizeof HAUL__CATALOG_NAME];
    (void)snprintf(where, sizeof where, "%s/" HAUL__CATALOG_NAME, haul__show(source->root).text);
    haul__unlock(sources->scheduler);
    haul__catalog_free(sources->allocator, &source->catalog);
    bool ok = haul__catalog_parse(sources->allocator, &source->arrived, where, &source->catalog, &source->answer);
    haul_bytes_release(&source->arrived);
    if (ok && source->catalog.index)
        map_index(source);
    haul__lock(sources->scheduler);
    if (!ok)
        settle(source, false);
    else if (!source->catalog.index)
        finish_opening(source);
    else if (source->arrived.owner)
        read_index(job);
    else
        request(source, source->catalog.index, read_index);
}

static void ask_for_catalog(haul__source *source) {
    source->state = HAUL__SOURCE_OPENING;
    source->job = haul__job_make(source->sources->scheduler, read_catalog, HAUL__LANE_CONTROL, INT_MAX);
    memset(source->failed_names, 0, sizeof source->failed_names);
    request(source, HAUL__CATALOG_NAME, read_catalog);
}

static uint64_t *failure_bit(haul__source *source, const char *name, uint64_t *bit) {
    uint64_t hash = haul__hash64(name, strlen(name), 0);
    *bit = UINT64_C(1) << hash % 64;
    return &source->failed_names[hash / 64 % (sizeof source->failed_names / sizeof *source->failed_names)];
}

void haul__source_note_failure(haul__source *source, const char *name) {
    uint64_t bit, *word = failure_bit(source, name, &bit);
    *word |= bit;
}

haul__step haul__source_await(haul__source *source, haul__job *job, const char *name, haul_error *error) {
    if (job->node.order >= source->failed_at && source->state == HAUL__SOURCE_FAILED && !source->job.run)
        finish_opening(source);
    if (job->node.order < source->failed_at)
        return haul__error_set(error, source->error.code, "%s", source->error.message), HAUL__STEP_FAILED;
    if (source->state == HAUL__SOURCE_READY) {
        if (!source->answer.code || job->node.order < source->settled_at)
            return HAUL__STEP_DONE;
        uint64_t bit, *word = failure_bit(source, name, &bit);
        if (!(*word & bit))
            return HAUL__STEP_DONE;
    }
    haul__job_park(source->sources->scheduler, job, &source->waiting);
    if (source->state != HAUL__SOURCE_OPENING)
        ask_for_catalog(source);
    return HAUL__STEP_PARKED;
}

static bool names_archive(const char *root) {
    static const char *const endings[] = {".tar", ".zst", ".tzst", ".gz", ".tgz", ".zip", ".pk3"};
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
    haul__outcome outcome;
    if (haul__transfer_block(
            haul__transfer_create(&source->sources->ports, source->port, HAUL_OPERATION_STAT, locator, INT_MAX),
            &outcome))
        *is_archive = !outcome.description.is_folder;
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
    haul__step step = self->source->archive ? haul__bundle_survey(&self->ticket, self->error)
                                            : haul__source_await(self->source, job, "", self->error);
    self->done = step != HAUL__STEP_PARKED;
    self->ok = step == HAUL__STEP_DONE;
}

bool haul__source_open(haul__source *source, haul_error *error) {
    haul__sources *sources = source->sources;
    char locator[HAUL_LOCATOR_MAX];
    bool is_archive;
    if (source->is_writable)
        return true;
    if (!haul__source_locator(source, (haul_span){"", 0}, locator, error) ||
        !find_kind(source, locator, &is_archive, error))
        return false;
    opening self = {.ticket.job = haul__job_make(sources->scheduler, wait_until_open, HAUL__LANE_CALLER, INT_MAX),
                    .source = source,
                    .error = error};
    if (!is_archive) {
        ask_for_catalog(source);
    } else if ((source->archive = haul__bundle_create(source, source->port, haul__name_leaf(source->root), locator))) {
        source->archive->is_immutable = source->is_immutable;
    } else {
        return haul__fail_memory(error);
    }
    if (source->port->protocol.remote || (is_archive && !source->port->protocol.open))
        return true;
    if (is_archive)
        haul__ticket_attach(&self.ticket, source->archive);
    haul__job_queue(sources->scheduler, &self.ticket.job);
    haul__block(sources->scheduler, &self.ticket.job, &self.done);
    haul__ticket_detach(&self.ticket);
    if (!self.ok && is_archive)
        haul__error_prefix(error, haul__show(source->root).text);
    return self.ok;
}

void haul__source_close(haul__source *source) {
    const haul_allocator *allocator = source->sources->allocator;
    if (source->has_index)
        haul__index_close(&source->index);
    haul__catalog_free(allocator, &source->catalog);
    haul__map_free(allocator, &source->listed);
    haul__buffer_free(allocator, &source->searched);
}
