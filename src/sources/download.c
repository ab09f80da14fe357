#include "sources/download.h"

#include "base/error.h"
#include "base/names.h"
#include "sources/address.h"
#include "sources/ranges.h"

#include <inttypes.h>

/* The first request for an archive of unknown size. A small one is whole in it, and a large one has cost little. */
enum { HEAD = 512 * 1024 };

/* Machines behind one name may each give the same file another version. */
enum { UPSETS_BEFORE_WHOLE = 3, MOST_UPSETS = 8 };

static haul__download **downloads_of(const haul__bundle *bundle) {
    return HAUL__ITEMS(bundle->downloads, haul__download *);
}

size_t haul__downloads_until(const haul__bundle *bundle, uint64_t position) {
    size_t low = 0, high = HAUL__COUNT(bundle->downloads, void *);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (downloads_of(bundle)[middle]->start <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void haul__download_note_upset(haul__bundle *bundle) {
    haul_error error;
    haul__bundle_forget(bundle);
    if (++bundle->upsets < MOST_UPSETS)
        return;
    haul__error_set(&error, HAUL_ERROR_NETWORK, "%s keeps changing while it is read; check the server",
                    haul__show(bundle->locator).text);
    haul__bundle_fail(bundle, &error);
}

bool haul__download_avoids_ranges(const haul__bundle *bundle) {
    return bundle->wants_whole || bundle->upsets >= UPSETS_BEFORE_WHOLE;
}

void haul__download_wake(haul__download *download) {
    for (haul__ticket *ticket; (ticket = haul__ticket_first(&download->arriving));) {
        ticket->download = NULL;
        haul__job_queue(download->sources->scheduler, &ticket->job);
    }
}

void haul__download_review_spool(haul__contents *contents) {
    const haul__bundle *bundle = contents->bundle;
    const haul__download *pass = haul__bundle_is_downloading(bundle) ? *downloads_of(bundle) : NULL;
    contents->spool.is_precious =
        !contents->spool.cannot_spill && (haul__bundle_is_pipe(bundle) || (pass && pass->may_spill) ||
                                          (bundle->is_plain && !haul__contents_has_ranges(contents)));
    /* Those who waited for the names have yet to look up their places. */
    contents->spool.is_precious |=
        contents->is_zip ? !contents->is_complete && haul__contents_has_ranges(contents)
                         : contents->index && bundle->wanted.count && contents->length <= HAUL__SMALL_BUNDLE;
}

/* Some end inside the call, and so leave the list. */
void haul__downloads_cancel(haul__bundle *bundle) {
    for (size_t i = HAUL__COUNT(bundle->downloads, void *); i--;)
        if (i < HAUL__COUNT(bundle->downloads, void *))
            haul__transfer_cancel(downloads_of(bundle)[i]->transfer);
}

static void on_end(haul__transfer *transfer);

static bool request(haul__download *self, uint64_t offset, uint64_t length, int priority) {
    haul__bundle *bundle = self->bundle;
    haul__transfer *transfer =
        haul__transfer_create(&self->sources->ports, bundle->port, HAUL_OPERATION_READ, bundle->locator, priority);
    if (!transfer)
        return false;
    transfer->request.offset = offset;
    transfer->request.length = length;
    transfer->request.immutable = bundle->is_immutable;
    transfer->request.named_host = bundle->named_host;
    if ((offset || length) && self->contents && !bundle->release && !self->contents->description.is_weak)
        memcpy(transfer->expected_version, self->contents->description.version, sizeof transfer->expected_version);
    /* A release's bundles are cached by their entries instead. */
    if (!bundle->release || bundle->is_plain)
        haul__source_use_cache(bundle->source, transfer);
    transfer->changes_between_runs = !bundle->release;
    transfer->owner = self;
    transfer->sink = &haul__download_sink;
    transfer->on_end = on_end;
    haul__transfer_queue(self->transfer = transfer);
    return true;
}

/* The file has ended, and with it the download. */
static void complete(haul__download *self, haul_error *error) {
    haul__bundle *bundle = self->bundle;
    haul__contents *contents = self->contents;
    bool lacks_end_marker = self->mode == HAUL__SCANNING && !self->scanner.tar.zero_blocks;
    bool completes_names = bundle->opener == self && !contents->is_complete && !contents->is_zip;
    bool is_short = self->mode == HAUL__COPYING && contents->index && self->position < contents->length;
    if (is_short && !bundle->release) {
        bundle->ignores_index = true;
        haul__bundle_forget(bundle);
    } else if (is_short) {
        haul__error_set(error, HAUL_ERROR_TRUNCATED,
                        "%s ends after %" PRIu64 " of its %" PRIu64 " bytes; upload it again",
                        haul__show(bundle->locator).text, self->position, contents->length);
    } else if (lacks_end_marker && bundle->port->protocol.remote && contents->description.size == HAUL_SIZE_UNKNOWN) {
        /* With no length to vouch for it, this is a cut connection, and another download may bring the rest. */
        haul__error_set(error, HAUL_ERROR_TRUNCATED, "%s ends without an end marker, so it is truncated; try again",
                        haul__show(bundle->locator).text);
    } else if (!completes_names || haul__members_finish(self->sources->allocator, &contents->members, error)) {
        contents->lacks_end_marker |= completes_names && lacks_end_marker;
        contents->is_complete |= completes_names;
        contents->is_whole |= !self->start;
        if (contents->length == HAUL_SIZE_UNKNOWN)
            contents->length = self->position;
    }
}

/* After the head alone. True if the same download goes on with the rest. */
static bool go_on(haul__download *self, haul_error *error) {
    haul__bundle *bundle = self->bundle;
    const haul__contents *contents = self->contents;
    if (!contents->index && (!*contents->description.version || contents->description.is_weak)) {
        bundle->wants_whole = true;
        haul__bundle_forget(bundle);
        return false;
    }
    if (self->mode == HAUL__COPYING && (contents->length > HAUL__SMALL_BUNDLE || bundle->is_plain))
        return false;
    self->end = UINT64_MAX;
    return bundle->holders &&
           (request(self, self->file_position, 0, self->transfer->job.priority) || haul__fail_memory(error));
}

static void destroy(haul__download *self) {
    haul__bundle *bundle = self->bundle;
    size_t place = haul__downloads_until(bundle, self->start);
    while (downloads_of(bundle)[--place] != self) {
    }
    bundle->downloads.size -= sizeof(void *);
    memmove((void *)(downloads_of(bundle) + place), (void *)(downloads_of(bundle) + place + 1),
            bundle->downloads.size - place * sizeof(void *));
    if (bundle->opener == self)
        bundle->opener = NULL;
    if (self->contents)
        haul__download_review_spool(self->contents);
    for (haul__ticket *ticket; (ticket = haul__ticket_first(&self->arriving));)
        haul__ranges_route(ticket);
    haul__contents_release(self->contents);
    haul__download_free_sink(self);
    haul__free(self->sources->allocator, self, sizeof *self);
}

static void on_end(haul__transfer *transfer) {
    haul__download *self = transfer->owner;
    haul__bundle *bundle = self->bundle;
    haul__sources *sources = self->sources;
    haul_error *error = &transfer->error;
    const haul_description *described = &transfer->description;
    if (!error->code && self->contents && bundle->contents == self->contents) {
        bundle->failed_time = 0;
        if (described->size == HAUL_SIZE_UNKNOWN ? self->position < self->end : self->file_position >= described->size)
            complete(self, error);
        else if (bundle->opener == self && go_on(self, error))
            return;
    }
    /* A range past its end: it was replaced by a shorter one, whose names are yet to be read. */
    if (error->code == HAUL_ERROR_TRUNCATED && transfer->request.offset && !transfer->is_described &&
        !bundle->release) {
        if (bundle->contents == self->contents)
            haul__download_note_upset(bundle);
        haul__download_stop(error);
    }
    if (error->code && (error->code != HAUL_ERROR_CANCELLED || sources->ports.closing)) {
        haul__bundle_fail(bundle, error);
        haul__download_wake(self);
    }
    destroy(self);
    haul__jobs_wake(sources->scheduler, &bundle->waiting);
    haul__ranges_reconsider(bundle);
    haul__spool_trim(sources);
    haul__bundle_review(bundle);
}

static haul__download *create(haul__bundle *bundle, haul__contents *contents, uint64_t start, uint64_t length,
                              int priority) {
    haul__sources *sources = bundle->source->sources;
    haul_error error;
    /* A second pass over a pipe would start in its middle. */
    if (bundle->was_asked && haul__bundle_is_pipe(bundle)) {
        haul__error_set(&error, HAUL_ERROR_LIMIT,
                        "a pipe can be read only once, and this part could not be kept; save the archive to a file");
        haul__bundle_fail(bundle, bundle->failure ? bundle->failure : &error);
        return NULL;
    }
    haul__download *self = haul__alloc_zeroed(sources->allocator, 1, sizeof *self);
    if (self)
        *self = (haul__download){.bundle = bundle,
                                 .sources = sources,
                                 .contents = contents,
                                 .priority = priority,
                                 .is_range = start || length,
                                 .start = start,
                                 .position = start,
                                 .end = length ? start + length : UINT64_MAX};
    if (!self || !haul__buffer_room(sources->allocator, &bundle->downloads, sizeof(void *)) ||
        !request(self, start, length, priority)) {
        haul__free(sources->allocator, self, sizeof *self);
        (void)haul__fail_memory(&error);
        haul__bundle_fail(bundle, &error);
        return NULL;
    }
    size_t place = haul__downloads_until(bundle, start);
    memmove((void *)(downloads_of(bundle) + place + 1), (void *)(downloads_of(bundle) + place),
            bundle->downloads.size - place * sizeof(void *));
    downloads_of(bundle)[place] = self;
    bundle->downloads.size += sizeof(void *);
    if (contents)
        contents->references++;
    return self;
}

haul__download *haul__download_start(haul__bundle *bundle, uint64_t start, uint64_t end, int priority) {
    return create(bundle, bundle->contents, start, end < bundle->contents->length ? end - start : 0, priority);
}

/* A bundle of the catalog's is seldom large, so unless its size says otherwise it is asked for whole. */
static bool starts_with_head(const haul__bundle *bundle) {
    char path[HAUL_LOCATOR_MAX];
    size_t length = strcspn(bundle->locator, "?");
    memcpy(path, bundle->locator, length);
    path[length] = 0;
    if (!bundle->port->protocol.remote || haul__download_avoids_ranges(bundle) || bundle->ignores_index ||
        (haul__ends_like(path, "gz") && !bundle->is_plain))
        return false;
    return bundle->size == HAUL_SIZE_UNKNOWN ? bundle->is_plain || bundle == bundle->source->archive
                                             : bundle->size > HAUL__SMALL_BUNDLE;
}

void haul__download_open(haul__bundle *bundle, int priority) {
    if (bundle->opener)
        haul__transfer_raise(bundle->opener->transfer, priority);
    else
        bundle->opener = create(bundle, NULL, 0, starts_with_head(bundle) ? HEAD : 0, priority);
}
