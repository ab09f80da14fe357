/* Reading a Source's catalog, and its index if it is a release. */
#include "sources/source.h"

#include "base/error.h"
#include "base/names.h"
#include "sources/fetch.h"
#include "sources/mounts.h"

#include <limits.h>
#include <stdio.h>

void haul__edition_free(const haul_allocator *allocator, haul__edition *edition) {
    if (edition->has_index)
        haul__index_close(&edition->index);
    haul__catalog_free(allocator, &edition->catalog);
    haul__roster_free(allocator, &edition->roster);
}

static void adopt_draft(haul__source *source) {
    haul__layer_doubt(source);
    source->draft->older = source->edition;
    source->edition = source->draft;
    source->draft = NULL;
}

/* `is_new`: the draft takes over. */
static void settle(haul__source *source, bool ok, bool is_new) {
    haul__sources *sources = source->sources;
    bool had_opened = source->has_opened;
    haul_bytes_release(&source->arrived);
    if (is_new) {
        adopt_draft(source);
    } else if (source->draft) {
        haul__edition_free(sources->allocator, source->draft);
        *source->draft = (haul__edition){0};
    }
    source->settled_at = sources->scheduler->next_order;
    if (!ok && had_opened && source->is_watched) {
        haul__warn(sources, source->answer.message);
    } else if (!ok) {
        source->failed_at = source->settled_at;
        source->error = source->answer;
    }
    source->answer.code = ok ? source->answer.code : HAUL_OK;
    source->state = ok || (had_opened && source->is_watched) ? HAUL__SOURCE_READY : HAUL__SOURCE_FAILED;
    source->has_opened |= ok;
    haul__jobs_wake(sources->scheduler, &source->waiting);
    if (source->is_outdated && !sources->ports.closing)
        haul__source_ask_for_catalog(source);
    if (is_new && had_opened)
        sources->on_recatalogued(sources, source);
}

static void keep_answer(haul__source *source, const haul_bytes *bytes, const haul_error *error) {
    source->answer.code = HAUL_OK;
    if (error)
        source->answer = *error;
    else
        source->arrived = haul_bytes_retain(bytes);
    haul__job_queue(source->sources->scheduler, &source->job);
}

static void warn_if_misnamed(haul__sources *sources, const char *locator) {
    haul_error warning;
    haul__error_set(&warning, HAUL_OK, "%s: " HAUL__CATALOG_MISNAMED, haul__show(locator).text);
    if (haul__is_variant(haul__name_leaf(locator), HAUL__CATALOG_NAME))
        haul__warn(sources, warning.message);
}

static void on_arrived(haul__transfer *transfer) {
    if (transfer->error.code == HAUL_ERROR_NOT_FOUND && transfer->names.size)
        warn_if_misnamed(((haul__source *)transfer->owner)->sources, (char *)transfer->names.data);
    keep_answer(transfer->owner, &transfer->body, transfer->error.code ? &transfer->error : NULL);
}

static void on_extracted(void *owner, const haul__fetched *fetched) {
    keep_answer(owner, &fetched->bytes, fetched->error);
}

static bool start_request(haul__source *source, const char *name) {
    haul__address address;
    if (source->archive)
        return haul__address_of_name(source, name, &address, &source->answer) &&
               (haul__fetch_start(&address, &(haul__fetch_options){.priority = INT_MAX,
                                                                   .lane = HAUL__LANE_CONTROL,
                                                                   .is_catalog = true,
                                                                   .on_end = on_extracted,
                                                                   .owner = source}) ||
                haul__fail_memory(&source->answer));
    if (!haul__source_name_locator(source, name, address.key, &source->answer))
        return false;
    haul__transfer *transfer =
        haul__transfer_create(&source->sources->ports, source->port, HAUL_OPERATION_READ, address.key, INT_MAX);
    if (!transfer)
        return haul__fail_memory(&source->answer);
    transfer->request.named_host = true;
    transfer->owner = source;
    transfer->on_end = on_arrived;
    haul__transfer_queue(transfer);
    return true;
}

static void request(haul__source *source, const char *name, void (*then)(haul__job *job)) {
    source->job.run = then;
    if (!start_request(source, name))
        settle(source, false, false);
}

static bool add_catalog_bundles(haul__source *source) {
    haul__edition *draft = source->draft;
    for (size_t i = 0; i < draft->catalog.bundle_count; i++) {
        haul__catalog_bundle bundle = draft->catalog.bundles[i];
        char locator[HAUL_LOCATOR_MAX];
        /* An archive that was packed with its catalog holds those bundles' members itself. */
        if (!bundle.file || source->archive)
            continue;
        /* A plain name is a file's name as it is, "#" and all. */
        if (!strstr(bundle.file, "://") && !strchr(bundle.file, '\\') &&
            haul_locator_escape((haul_span){bundle.file, strlen(bundle.file)}, locator, sizeof locator, NULL))
            bundle.file = locator;
        if (!haul__source_add_bundle(source, &draft->roster, &bundle, i, false, &source->answer))
            return haul__error_prefix(&source->answer, HAUL__CATALOG_NAME), false;
    }
    return true;
}

static void finish_opening(haul__source *source) {
    bool ok = add_catalog_bundles(source);
    settle(source, ok, ok);
}

static bool open_index(haul__source *source) {
    haul__edition *draft = source->draft;
    haul__medium medium = haul__medium_of(&source->arrived);
    draft->has_index = haul__index_open(&draft->index, source->sources->allocator, &medium,
                                        (haul__index_place){.size = medium.size}, &source->answer);
    if (!draft->has_index)
        return haul__error_prefix(&source->answer, haul__show(source->root).text), false;
    return strstr(draft->catalog.index, haul__hash_hex(draft->index.id).text) ||
           haul__fail(&source->answer, HAUL_ERROR_CORRUPT,
                      "%s/%s is the index of another release; pack or upload it again", haul__show(source->root).text,
                      draft->catalog.index);
}

static void read_index(haul__job *job) {
    haul__source *source = HAUL__CONTAINER(job, haul__source, job);
    haul__sources *sources = source->sources;
    haul__edition *draft = source->draft;
    haul__unlock(sources->scheduler);
    bool ok = !source->answer.code && open_index(source);
    haul__lock(sources->scheduler);
    if (ok && ((draft->indexed_bundles =
                    haul__arena_alloc(sources->allocator, &sources->arena,
                                      draft->index.sections[HAUL__SECTION_BUNDLES].count * sizeof(void *))) ||
               haul__fail_memory(&source->answer)))
        finish_opening(source);
    else
        settle(source, false, false);
}

/* Named by its hash, the index cannot change, so it is used where it lies if the Protocol can map it. */
static void map_index(haul__source *source) {
    const haul_protocol *protocol = &source->port->protocol;
    char locator[HAUL_LOCATOR_MAX];
    haul_file file;
    if (!protocol->open || !haul__source_name_locator(source, source->draft->catalog.index, locator, NULL) ||
        !haul__port_open(&source->sources->ports, source->port,
                         (haul_request){.locator = locator, .immutable = true, .scattered = true}, &file, NULL))
        return;
    source->arrived = file.bytes;
    if (!file.bytes.owner)
        protocol->close_file(protocol->user, file.handle);
}

static bool has_no_catalog(haul__source *source) {
    int code = source->answer.code;
    if (source->archive || !source->port->protocol.remote) {
        /* If the archive itself cannot be had, each load says so on its own. */
        const haul__contents *contents = source->archive ? source->archive->contents : NULL;
        bool is_unreachable = source->archive && code && (!contents || !contents->is_complete);
        bool is_absent = code == HAUL_ERROR_NOT_FOUND || is_unreachable ||
                         (code == HAUL_ERROR_TRUNCATED && contents && contents->lacks_end_marker);
        source->is_catalog_unread = is_unreachable;
        source->answer.code = is_absent ? HAUL_OK : code;
        return is_absent;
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
    haul__catalog *catalog = &source->draft->catalog;
    bool is_absent = has_no_catalog(source);
    if (is_absent || source->answer.code) {
        settle(source, is_absent, is_absent && source->is_watched);
        return;
    }
    char where[sizeof(haul__shown) + sizeof HAUL__CATALOG_NAME];
    (void)snprintf(where, sizeof where, "%s/" HAUL__CATALOG_NAME, haul__show(source->root).text);
    haul__unlock(sources->scheduler);
    bool ok = haul__catalog_parse(sources->allocator, &source->arrived, where, catalog, &source->answer);
    if (ok && catalog->index && source->archive)
        ok = haul__fail(&source->answer, HAUL_ERROR_UNSUPPORTED,
                        "%s is that of a packed release; unpack the archive, and open the folder", where);
    haul_bytes_release(&source->arrived);
    if (ok && catalog->index)
        map_index(source);
    haul__lock(sources->scheduler);
    if (!ok)
        settle(source, false, false);
    else if (!catalog->index)
        finish_opening(source);
    else if (source->arrived.owner)
        read_index(job);
    else
        request(source, catalog->index, read_index);
}

void haul__source_ask_for_catalog(haul__source *source) {
    haul__sources *sources = source->sources;
    source->is_outdated = source->state == HAUL__SOURCE_OPENING;
    if (source->is_outdated)
        return;
    source->state = HAUL__SOURCE_OPENING;
    source->is_catalog_unread = false;
    source->job = haul__job_make(sources->scheduler, read_catalog, HAUL__LANE_CONTROL, INT_MAX);
    memset(source->failed_names, 0, sizeof source->failed_names);
    if (source->draft ||
        (source->draft = haul__arena_alloc(sources->allocator, &sources->arena, sizeof *source->draft)) ||
        haul__fail_memory(&source->answer))
        request(source, HAUL__CATALOG_NAME, read_catalog);
    else
        settle(source, false, false);
}

bool haul__source_want_catalog(haul__source *source) {
    if (source->is_catalog_unread)
        haul__source_ask_for_catalog(source);
    return source->archive && source->state == HAUL__SOURCE_OPENING;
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
    if (job->node.order < source->failed_at)
        return haul__error_set(error, source->error.code, "%s", source->error.message), HAUL__STEP_FAILED;
    if (source->awaits_watcher)
        return haul__job_park(source->sources->scheduler, job, &source->waiting), HAUL__STEP_PARKED;
    if (source->state == HAUL__SOURCE_READY) {
        /* A server that is watched says so itself when a catalog appears. */
        if (!source->answer.code || source->is_watched || job->node.order < source->settled_at)
            return HAUL__STEP_DONE;
        uint64_t bit, *word = failure_bit(source, name, &bit);
        if (!(*word & bit))
            return HAUL__STEP_DONE;
    }
    haul__job_park(source->sources->scheduler, job, &source->waiting);
    if (source->state != HAUL__SOURCE_OPENING)
        haul__source_ask_for_catalog(source);
    return HAUL__STEP_PARKED;
}
