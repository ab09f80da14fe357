#include "sources/reading.h"

#include "archive/frames.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/names.h"
#include "sources/fetch.h"
#include "sources/layout.h"
#include "sources/saved.h"

#include <limits.h>
#include <stdio.h>

/* An index is mostly hashes, so a frame that claims more than this of its own size is not one. */
enum { BEST_INDEX_RATIO = 1000 };
/* Whatever limit the program has set for its Externals. */
enum { LARGEST_CATALOG = 256 * 1024 * 1024 };

static haul__sources *sources_of(const haul__reading *self) {
    return self->source->sources;
}

static void clear_draft(haul__reading *self) {
    haul_bytes_release(&self->arrived);
    if (self->draft) {
        haul__edition_free(sources_of(self)->allocator, self->draft);
        *self->draft = (haul__edition){0};
    }
}

static void end(haul__reading *self, bool ok, bool is_new) {
    if (is_new)
        self->draft->asked_at = self->job.node.order;
    self->edition = is_new ? self->draft : NULL;
    self->draft = is_new ? NULL : self->draft;
    clear_draft(self);
    self->on_end(self, ok);
}

static bool add_catalog_bundles(haul__reading *self, haul_error *error) {
    haul__edition *draft = self->draft;
    for (size_t i = 0; i < draft->catalog.bundle_count; i++) {
        haul__catalog_bundle bundle = draft->catalog.bundles[i];
        char locator[HAUL_LOCATOR_MAX];
        /* An archive that was packed with its catalog holds those bundles' members itself. */
        if (!bundle.file || self->source->archive)
            continue;
        /* A plain name is a file's name as it is, "#" and all. */
        if (!strstr(bundle.file, "://") && !strchr(bundle.file, '\\') &&
            haul_locator_escape((haul_span){bundle.file, strlen(bundle.file)}, locator, sizeof locator, NULL))
            bundle.file = locator;
        if (!haul__source_add_bundle(self->source, &draft->roster, &bundle, i, false, error))
            return haul__error_prefix(error, HAUL__CATALOG_NAME), false;
    }
    return true;
}

/* The rest of the draft, once its catalog and index are there. It may drop the lock. */
static bool complete_draft(haul__reading *self, haul_error *error) {
    haul__sources *sources = sources_of(self);
    haul__edition *draft = self->draft;
    if (draft->has_index && (!(draft->indexed_bundles = haul__arena_alloc(
                                   sources->allocator, &sources->arena,
                                   draft->index.sections[HAUL__SECTION_BUNDLES].count * sizeof(void *))) ||
                             (HAUL__HAS_FILES && draft->has_layout && !haul__pieces_refresh(self->source))))
        return haul__fail_memory(error);
    return add_catalog_bundles(self, error);
}

/* These three run without the lock. */

static bool parse(haul__reading *self, const haul_bytes *text, haul_error *error) {
    char where[sizeof(haul__shown) + sizeof HAUL__CATALOG_NAME];
    (void)snprintf(where, sizeof where, "%s/" HAUL__CATALOG_NAME, haul__show(self->source->root).text);
    self->draft->text = haul_bytes_retain(text);
    return haul__catalog_parse(sources_of(self)->allocator, text, where, &self->draft->catalog, error) &&
           (!self->draft->catalog.index || !self->source->archive ||
            haul__fail(error, HAUL_ERROR_UNSUPPORTED,
                       "%s is that of a packed release; unpack the archive, and open the folder", where));
}

static bool open_index(haul__reading *self, const haul_bytes *bytes, haul_error *error) {
    haul__edition *draft = self->draft;
    const haul_allocator *allocator = sources_of(self)->allocator;
    haul__shown root = haul__show(self->source->root);
    haul__medium medium = haul__medium_of(bytes);
    bool ok = haul__index_open(&draft->index, allocator, &medium, (haul__index_place){.size = medium.size}, error) &&
              (!haul__source_is_cached(self->source) || haul__layout_build(allocator, draft, error));
    if (!ok)
        haul__error_prefix(error, root.text);
    draft->has_index =
        ok && (strstr(draft->catalog.index, haul__hash_hex(draft->index.id).text) ||
               haul__fail(error, HAUL_ERROR_CORRUPT, "%s/%s is the index of another release; pack or upload it again",
                          root.text, draft->catalog.index));
    if (!draft->has_index && draft->index.pages)
        haul__index_close(&draft->index);
    return draft->has_index;
}

/* From the cache, or where it lies if the Protocol can map it: named by its hash, it cannot change. */
static bool open_index_at_hand(haul__reading *self) {
    haul__source *source = self->source;
    const haul_protocol *protocol = &source->port->protocol;
    char locator[HAUL_LOCATOR_MAX];
    haul_file file = {0};
    if (haul__source_is_cached(source))
        haul__saved_index_get(source, self->draft->catalog.index, &file.bytes);
    else if (protocol->open && haul__source_name_locator(source, self->draft->catalog.index, locator, NULL) &&
             haul__port_open(&source->sources->ports, source->port,
                             (haul_request){.locator = locator, .immutable = true, .scattered = true}, &file, NULL) &&
             !file.bytes.owner)
        protocol->close_file(protocol->user, file.handle);
    bool ok = file.bytes.owner && open_index(self, &file.bytes, &(haul_error){0});
    haul_bytes_release(&file.bytes);
    return ok;
}

/* Makes the draft of a saved catalog, if the cache has its index. */
static bool revive(haul__reading *self, const haul_bytes *text) {
    haul__scheduler *scheduler = sources_of(self)->scheduler;
    haul_error error;
    clear_draft(self);
    haul__unlock(scheduler);
    bool ok = text->owner &&
              (!text->size || (parse(self, text, &error) && (!self->draft->catalog.index || open_index_at_hand(self))));
    haul__lock(scheduler);
    return ok && complete_draft(self, &error);
}

/* The server gave no catalog. A release that was synced is whole, so it goes before one that was only seen. */
static bool fall_back(haul__reading *self) {
    haul__sources *sources = sources_of(self);
    haul_bytes last = {0}, synced = {0};
    haul__scope scope = {0};
    haul__unlock(sources->scheduler);
    haul__saved_catalog_get(self->source, &last);
    haul__saved_sync_get(self->source, &scope, &synced);
    haul__lock(sources->scheduler);
    bool ok = revive(self, &synced) || revive(self, &last);
    haul_bytes_release(&last);
    haul_bytes_release(&synced);
    haul__scope_free(sources->allocator, &scope);
    return ok;
}

static void save(haul__reading *self) {
    haul__sources *sources = sources_of(self);
    haul_error error;
    if (!haul__source_is_cached(self->source))
        return;
    haul__unlock(sources->scheduler);
    bool ok = haul__saved_catalog_put(self->source, &self->draft->text, &error);
    haul__lock(sources->scheduler);
    if (!ok)
        haul__ports_warn_of_cache(&sources->ports, &error);
}

/* `answer` says what went wrong. With `is_absent`, that may also mean that there is no catalog. */
static void do_without(haul__reading *self, bool is_absent) {
    haul__source *source = self->source;
    int code = self->answer.code;
    bool may_pass = self->is_unreachable || code == HAUL_ERROR_NOT_FOUND || code == HAUL_ERROR_DENIED ||
                    code == HAUL_ERROR_WEB_PAGE;
    /* A server that is watched says for certain that it has none. */
    if (HAUL__HAS_FILES && self->has_saved_copy && may_pass && !(is_absent && source->is_watched)) {
        bool keeps_own = source->has_opened;
        if (keeps_own || fall_back(self)) {
            bool has_catalog = (keeps_own ? source->edition : self->draft)->text.size;
            self->is_absent = !has_catalog;
            self->is_from_cache = has_catalog || !is_absent;
            end(self, true, !keeps_own && has_catalog);
            return;
        }
    }
    clear_draft(self);
    if ((self->is_absent = is_absent) && self->may_fall_back)
        save(self);
    end(self, is_absent, is_absent && source->is_watched);
}

static void keep_answer(haul__reading *self, const haul_bytes *bytes, const haul_error *error) {
    self->answer.code = HAUL_OK;
    if (error)
        self->answer = *error;
    else
        self->arrived = haul_bytes_retain(bytes);
    haul__job_queue(sources_of(self)->scheduler, &self->job);
}

static void warn_if_misnamed(haul__sources *sources, const char *locator) {
    haul_error warning;
    haul__error_set(&warning, HAUL_OK, "%s: " HAUL__CATALOG_MISNAMED, haul__show(locator).text);
    if (haul__is_variant(haul__name_leaf(locator), HAUL__CATALOG_NAME))
        haul__warn(sources, warning.message);
}

static void on_arrived(haul__transfer *transfer) {
    haul__reading *self = transfer->owner;
    self->transfer = NULL;
    self->is_unreachable = transfer->error.code && transfer->is_unreachable;
    if (transfer->error.code == HAUL_ERROR_NOT_FOUND && transfer->names.size)
        warn_if_misnamed(sources_of(self), (char *)transfer->names.data);
    keep_answer(self, &transfer->body, transfer->error.code ? &transfer->error : NULL);
}

static void on_extracted(void *owner, const haul__fetched *fetched) {
    keep_answer(owner, &fetched->bytes, fetched->error);
}

static bool start_request(haul__reading *self, const char *name) {
    haul__source *source = self->source;
    haul__address address;
    if (source->archive)
        return haul__address_of_name(source, name, &address, &self->answer) &&
               (haul__fetch_start(&address, &(haul__fetch_options){.priority = INT_MAX,
                                                                   .lane = HAUL__LANE_CONTROL,
                                                                   .is_catalog = true,
                                                                   .on_end = on_extracted,
                                                                   .owner = self}) ||
                haul__fail_memory(&self->answer));
    if (!haul__source_name_locator(source, name, address.key, &self->answer))
        return false;
    haul__transfer *transfer = self->transfer =
        haul__transfer_create(&source->sources->ports, source->port, HAUL_OPERATION_READ, address.key, INT_MAX);
    if (!transfer)
        return haul__fail_memory(&self->answer);
    transfer->request.named_host = true;
    transfer->has_fallback = self->has_saved_copy;
    transfer->revalidates = true;
    transfer->max_size = HAUL__MAX(transfer->max_size, self->draft->catalog.index ? INT32_MAX : LARGEST_CATALOG);
    transfer->owner = self;
    transfer->on_end = on_arrived;
    haul__transfer_queue(transfer);
    return true;
}

static void request(haul__reading *self, const char *name, void (*then)(haul__job *job)) {
    haul_bytes_release(&self->arrived);
    self->job.run = then;
    if (!start_request(self, name))
        end(self, false, false);
}

static void finish(haul__reading *self) {
    bool ok = complete_draft(self, &self->answer);
    /* A release that a sync has only looked at must not take the place of the one whose files are cached. */
    if (ok && self->may_fall_back)
        save(self);
    end(self, ok, ok);
}

/* Without the lock. */
static bool take_index(haul__reading *self, const haul_bytes *bytes, haul_error *refusal) {
    if (!open_index(self, bytes, &self->answer))
        return false;
    if (haul__source_is_cached(self->source))
        haul__saved_index_put(self->source, self->draft->catalog.index, bytes, refusal);
    return true;
}

static bool unpack(const haul__reading *self, haul_bytes *out) {
    const haul_allocator *allocator = sources_of(self)->allocator;
    const haul_bytes *packed = &self->arrived;
    unsigned long long size = ZSTD_getFrameContentSize(packed->data, packed->size);
    ZSTD_DCtx *context = size <= INT32_MAX && size / BEST_INDEX_RATIO <= packed->size
                             ? ZSTD_createDCtx_advanced(haul__zstd_memory(allocator))
                             : NULL;
    uint8_t *data = context ? haul__bytes_create(allocator, (size_t)size, out) : NULL;
    bool ok = data && ZSTD_decompressDCtx(context, data, (size_t)size, packed->data, packed->size) == size;
    ZSTD_freeDCtx(context);
    return ok;
}

static bool read_arrived_index(haul__reading *self, bool is_packed) {
    haul__sources *sources = sources_of(self);
    haul_bytes unpacked = {0};
    haul_error refusal = {0};
    haul__unlock(sources->scheduler);
    bool ok = !self->answer.code && (!is_packed || unpack(self, &unpacked)) &&
              take_index(self, is_packed ? &unpacked : &self->arrived, &refusal);
    haul_bytes_release(&unpacked);
    haul__lock(sources->scheduler);
    if (refusal.code)
        haul__ports_warn_of_cache(&sources->ports, &refusal);
    return ok;
}

static void read_index(haul__job *job) {
    haul__reading *self = HAUL__CONTAINER(job, haul__reading, job);
    if (read_arrived_index(self, false))
        finish(self);
    else
        do_without(self, false);
}

static void read_packed_index(haul__job *job) {
    haul__reading *self = HAUL__CONTAINER(job, haul__reading, job);
    if (read_arrived_index(self, true))
        finish(self);
    else if (self->is_unreachable || self->answer.code == HAUL_ERROR_CANCELLED)
        do_without(self, false);
    else
        request(self, self->draft->catalog.index, read_index);
}

static bool has_no_catalog(haul__reading *self) {
    haul__source *source = self->source;
    int code = self->answer.code;
    if (source->archive || !source->port->protocol.remote) {
        /* If the archive itself cannot be had, each load says so on its own. */
        const haul__contents *contents = source->archive ? source->archive->contents : NULL;
        bool is_unreachable = source->archive && code && (!contents || !contents->is_complete);
        bool is_absent = code == HAUL_ERROR_NOT_FOUND || is_unreachable ||
                         (code == HAUL_ERROR_TRUNCATED && contents && contents->lacks_end_marker);
        source->is_catalog_unread = is_unreachable;
        self->answer.code = is_absent ? HAUL_OK : code;
        return is_absent;
    }
    const haul_bytes *text = &self->arrived;
    size_t at = 0;
    while (at < text->size && strchr(" \t\r\n\xEF\xBB\xBF", text->data[at]))
        at++;
    if (at < text->size && text->data[at] == '<')
        haul__error_set(&self->answer, code = HAUL_ERROR_WEB_PAGE, "%s/" HAUL__CATALOG_NAME ": a web page arrived",
                        haul__show(source->root).text);
    return code == HAUL_ERROR_NOT_FOUND || code == HAUL_ERROR_DENIED || code == HAUL_ERROR_WEB_PAGE;
}

static void read_catalog(haul__job *job) {
    haul__reading *self = HAUL__CONTAINER(job, haul__reading, job);
    haul__scheduler *scheduler = sources_of(self)->scheduler;
    const haul__catalog *catalog = &self->draft->catalog;
    bool is_absent = has_no_catalog(self);
    if (is_absent || self->answer.code) {
        do_without(self, is_absent);
        return;
    }
    if (haul__edition_is_release(self->source->edition, &self->arrived)) {
        end(self, true, false);
        return;
    }
    haul__unlock(scheduler);
    bool ok = parse(self, &self->arrived, &self->answer),
         is_whole = ok && (!catalog->index || open_index_at_hand(self));
    haul__lock(scheduler);
    if (!ok)
        end(self, false, false);
    else if (is_whole)
        finish(self);
    else if (catalog->packed_index && self->source->port->protocol.remote)
        request(self, catalog->packed_index, read_packed_index);
    else
        request(self, catalog->index, read_index);
}

static void look_for_saved_copy(haul__job *job) {
    haul__reading *self = HAUL__CONTAINER(job, haul__reading, job);
    if (!sources_of(self)->ports.closing &&
        haul__job_await_turn(sources_of(self)->scheduler, job, haul__os_await_folders()))
        return;
    haul__unlock(sources_of(self)->scheduler);
    self->has_saved_copy = haul__saved_exists(self->source);
    haul__lock(sources_of(self)->scheduler);
    request(self, HAUL__CATALOG_NAME, read_catalog);
}

void haul__reading_start(haul__reading *reading) {
    haul__sources *sources = sources_of(reading);
    reading->job =
        haul__job_make(sources->scheduler, HAUL__HAS_FILES ? look_for_saved_copy : NULL, HAUL__LANE_CONTROL, INT_MAX);
    reading->is_absent = reading->is_from_cache = reading->is_unreachable = reading->has_saved_copy = false;
    if (!reading->draft &&
        !(reading->draft = haul__arena_alloc(sources->allocator, &sources->arena, sizeof *reading->draft)))
        (void)haul__fail_memory(&reading->answer), end(reading, false, false);
    else if (reading->may_fall_back && haul__source_is_cached(reading->source))
        haul__job_queue(sources->scheduler, &reading->job);
    else
        request(reading, HAUL__CATALOG_NAME, read_catalog);
}

void haul__reading_cancel(haul__reading *reading) {
    if (reading->transfer)
        haul__transfer_cancel(reading->transfer);
}
