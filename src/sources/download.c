#include "sources/download.h"

#include "archive/scanner.h"
#include "base/bytes.h"
#include "base/error.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { SCRATCH = 256 * 1024 };

typedef enum mode {
    SNIFFING, /* gathering the head, and the index if it announces one */
    COPYING,  /* an index gives the offsets, so the bytes are kept as they come */
    SCANNING
} mode;

typedef struct haul__download {
    haul__bundle *bundle;
    haul__sources *sources;
    haul__transfer *transfer;

    /* The rest belongs to the Protocol's calls, which come one at a time. */
    haul__contents *contents;
    mode mode;
    bool is_rescan; /* the members are known from an earlier pass */
    uint64_t total; /* of what is kept, if known */
    haul__buffer head, scratch;
    haul__scanner scanner;
} haul__download;

/* Ends this pass without failing the bundle. Another follows if anyone waits. */
static bool stop(haul_error *error) {
    return haul__fail(error, HAUL_ERROR_CANCELLED, "the download was stopped");
}

static bool keep_bytes(void *user, const uint8_t *data, size_t size, haul_error *error) {
    haul__download *self = user;
    haul__bundle *bundle = self->bundle;
    haul__contents *contents = self->contents;
    haul__scheduler *scheduler = self->sources->scheduler;
    bool ok = true;
    haul__lock(scheduler);
    while (size && ok) {
        haul__spool_room room = {0};
        if (bundle->contents != contents) {
            ok = stop(error);
        } else if (bundle->position >= self->total) {
            /* More than the index accounts for, as after tar -r. A release's index is the truth all the same. */
            bundle->ignores_index = !bundle->release_index;
            if (bundle->ignores_index)
                haul__bundle_forget(bundle);
            ok = stop(error);
        } else if (!haul__spool_reserve(contents, bundle->position, self->total, &room)) {
            ok = haul__fail_memory(error);
        } else if (contents->is_complete && !haul__ticket_first(&bundle->arriving) && !bundle->wanted.count &&
                   (room.is_crowded || (!room.data && contents->is_whole))) {
            haul_bytes_release(&room.block);
            ok = stop(error);
        } else {
            size_t count = (size_t)HAUL__MIN(HAUL__MIN(size, room.size), self->total - bundle->position);
            if (room.data) {
                haul__transfer_unlock(self->transfer);
                memcpy(room.data, data, count);
                haul__lock(scheduler);
            }
            haul__spool_commit(contents, bundle->position, count, &room);
            bundle->position += count;
            if (bundle->contents == contents)
                haul__bundle_serve(bundle);
            data += count;
            size -= count;
        }
    }
    haul__transfer_unlock(self->transfer);
    return ok;
}

static bool add_member(void *user, haul__tar_entry *entry, haul_error *error) {
    haul__download *self = user;
    if (self->is_rescan)
        return true;
    haul__member *member = NULL;
    haul__lock(self->sources->scheduler);
    bool ok = self->bundle->contents == self->contents
                  ? haul__members_add_tar(self->sources->allocator, &self->contents->members, entry, &member, error)
                  : stop(error);
    if (member) {
        bool was_served = member->was_served;
        member->was_served = false;
        haul__bundle_announce(self->bundle, member);
        if (was_served)
            haul__source_report_change(self->bundle->source, member->named.name);
    }
    haul__transfer_unlock(self->transfer);
    return ok;
}

static void use_contents(haul__download *self, haul__contents *contents) {
    if (contents)
        contents->references++;
    haul__contents_release(self->contents);
    self->contents = contents;
}

static void restart_scanner(haul__download *self) {
    if (self->scanner.on_bytes)
        haul__scanner_free(&self->scanner);
    self->scanner = (haul__scanner){.tar = {.allocator = self->sources->allocator, .visit = add_member, .user = self},
                                    .on_bytes = keep_bytes};
}

/* Indexed bytes are verified, so a doubt is harmless. Scanned ones are kept only if the version is sure. */
static bool continues(const haul__contents *known, const haul_description *now) {
    const haul_description *before = &known->description;
    if (known->bundle->release_index)
        return true;
    bool is_same = strcmp(before->version, now->version) == 0;
    if (known->index)
        return (is_same || !*before->version) && haul__index_describes(known->index, now->size);
    return known->is_complete && is_same && before->size == now->size && (*now->version || known->bundle->is_immutable);
}

static bool begin(haul__transfer *transfer) {
    haul__download *self = transfer->owner;
    haul__bundle *bundle = self->bundle;
    const haul_description *description = &transfer->description;
    restart_scanner(self);
    self->head.size = 0;
    haul__lock(self->sources->scheduler);
    if (bundle->contents && !continues(bundle->contents, description))
        haul__bundle_forget(bundle);
    haul__contents *known = bundle->contents;
    bool ok = true;
    self->is_rescan = known && !known->index;
    self->mode = !known ? SNIFFING : known->index ? COPYING : SCANNING;
    self->total = self->mode != COPYING   ? HAUL_SIZE_UNKNOWN
                  : bundle->release_index ? bundle->size
                                          : known->index->archive_size;
    if (!known && (description->offset || bundle->release_index))
        ok = stop(&transfer->error);
    else if (!known && !(bundle->contents = haul__contents_create(bundle)))
        ok = haul__fail_memory(&transfer->error);
    else if (!known)
        bundle->contents->description = *description;
    use_contents(self, bundle->contents);
    bundle->position = description->offset;
    haul__transfer_unlock(transfer);
    return ok;
}

static bool adopt_index(haul__download *self, haul__index_place place, haul_error *error) {
    haul__contents *contents = self->contents;
    uint64_t size = contents->description.size;
    haul_bytes copy;
    if (!haul__bytes_copy(self->sources->allocator, self->head.data, self->head.size, &copy))
        return haul__fail_memory(error);
    haul__medium medium = haul__medium_of(&copy);
    bool ok = haul__index_open(&contents->own_index, self->sources->allocator, &medium, place, error);
    haul_bytes_release(&copy);
    if (!ok)
        return false;
    if (!haul__index_describes(&contents->own_index, size)) {
        haul__index_close(&contents->own_index);
        return true;
    }
    self->mode = COPYING;
    self->total = contents->own_index.archive_size;
    haul__lock(self->sources->scheduler);
    contents->index = &contents->own_index;
    contents->is_complete = size != HAUL_SIZE_UNKNOWN;
    haul__jobs_wake(self->sources->scheduler, &self->bundle->waiting);
    haul__transfer_unlock(self->transfer);
    return true;
}

static bool pass_on(haul__download *self, const uint8_t *data, size_t size, haul_error *error) {
    return self->mode == COPYING ? keep_bytes(self, data, size, error)
                                 : haul__scanner_feed(&self->scanner, data, size, error);
}

static bool sniff(haul__download *self, bool has_ended, haul_error *error) {
    const uint8_t *head = self->head.data;
    size_t size = self->head.size;
    haul__index_place place;
    bool has_index = !self->bundle->ignores_index && haul__index_locate(head, size, &place);
    uint64_t needed = has_index ? haul__index_end(place)
                                : HAUL__MAX(haul__index_head_size(head, size), haul__archive_sniff_size(head, size));
    if (size < needed && !has_ended)
        return true;
    self->mode = SCANNING;
    haul__archive_kind kind;
    haul__archive_sniff(head, size, &kind, NULL);
    /* Knowing the size saves a small archive a whole block. */
    if (kind == HAUL__ARCHIVE_TAR)
        self->total = self->contents->description.size;
    bool ok = (!has_index || size < needed || adopt_index(self, place, error)) && pass_on(self, head, size, error);
    haul__buffer_free(self->sources->allocator, &self->head);
    return ok;
}

static bool take(haul__transfer *transfer, const uint8_t *data, size_t size) {
    haul__download *self = transfer->owner;
    if (self->mode != SNIFFING)
        return pass_on(self, data, size, &transfer->error);
    if (!haul__buffer_append(self->sources->allocator, &self->head, data, size))
        return haul__fail_memory(&transfer->error);
    return sniff(self, false, &transfer->error);
}

static void *room(haul__transfer *transfer, size_t *size) {
    haul__download *self = transfer->owner;
    void *scratch = haul__buffer_room(self->sources->allocator, &self->scratch, *size = SCRATCH);
    return scratch || haul__fail_memory(&transfer->error) ? scratch : NULL;
}

static bool finish(haul__transfer *transfer) {
    haul__download *self = transfer->owner;
    if (self->mode == SNIFFING && !sniff(self, true, &transfer->error))
        return false;
    return self->mode != SCANNING ||
           haul__scanner_finish(&self->scanner, self->contents->members.had_index, &transfer->error);
}

static void complete(haul__download *self) {
    haul__bundle *bundle = self->bundle;
    haul__contents *contents = self->contents;
    bool lacks_end_marker = self->mode == SCANNING && !self->scanner.tar.zero_blocks;
    if (self->mode == COPYING && bundle->position < self->total && !bundle->release_index) {
        bundle->ignores_index = true;
        haul__bundle_forget(bundle);
    } else if (self->mode == COPYING && bundle->position < self->total) {
        haul__error_set(&self->transfer->error, HAUL_ERROR_TRUNCATED,
                        "%s ends after %" PRIu64 " of its %" PRIu64 " bytes; upload it again",
                        haul__show(bundle->locator).text, bundle->position, self->total);
    } else if (lacks_end_marker && bundle->port->protocol.remote && contents->description.size == HAUL_SIZE_UNKNOWN) {
        /* With no length to vouch for it, this is a cut connection, and another download may bring the rest. */
        haul__error_set(&self->transfer->error, HAUL_ERROR_TRUNCATED,
                        "%s ends without an end marker, so it is truncated; try again",
                        haul__show(bundle->locator).text);
    } else if (haul__members_finish(self->sources->allocator, &contents->members, &self->transfer->error)) {
        if (!contents->is_complete)
            contents->lacks_end_marker = lacks_end_marker;
        contents->is_complete = contents->is_whole = true;
        bundle->failed_time = 0;
    }
}

static void on_end(haul__transfer *transfer) {
    haul__download *self = transfer->owner;
    haul__bundle *bundle = self->bundle;
    haul__sources *sources = self->sources;
    haul_error *error = &transfer->error;
    if (!error->code && bundle->contents == self->contents)
        complete(self);
    /* A range past its end: it was replaced by a shorter one, whose index is yet to be read. */
    if (error->code == HAUL_ERROR_TRUNCATED && transfer->request.offset && !transfer->is_described &&
        !bundle->release_index) {
        haul__bundle_forget(bundle);
        stop(error);
    }
    bundle->download = NULL;
    use_contents(self, NULL);
    if (self->scanner.on_bytes)
        haul__scanner_free(&self->scanner);
    haul__buffer_free(sources->allocator, &self->head);
    haul__buffer_free(sources->allocator, &self->scratch);
    haul__free(sources->allocator, self, sizeof *self);

    if (error->code && (error->code != HAUL_ERROR_CANCELLED || sources->ports.closing)) {
        haul__bundle_fail(bundle, error);
        return;
    }
    /* Lowest first, so that the next pass starts early enough for all of them. */
    int priority = INT_MIN;
    for (haul__ticket *ticket; (ticket = haul__ticket_first(&bundle->missed));) {
        priority = HAUL__MAX(priority, ticket->job.priority);
        haul__job_park_at(sources->scheduler, &ticket->job, &bundle->arriving, ticket->entry.offset);
    }
    haul__jobs_wake(sources->scheduler, &bundle->waiting);
    const haul__ticket *next = haul__ticket_first(&bundle->arriving);
    if (next && next->entry.offset + next->entry.extent <= bundle->contents->high_water)
        haul__download_want(bundle, HAUL__MAX(priority, next->job.priority));
    else
        haul__jobs_wake(sources->scheduler, &bundle->arriving);
    haul__spool_trim(sources);
}

/* A first pass takes the whole bundle. A later one goes on from where bytes are missing, if an index vouches for them.
 */
static uint64_t first_needed(const haul__bundle *bundle) {
    const haul__contents *contents = bundle->contents;
    const haul__ticket *next = haul__ticket_first(&bundle->arriving);
    if (!contents || !contents->index || !contents->is_complete || !next)
        return 0;
    uint64_t start = HAUL__MIN(next->entry.offset, contents->high_water);
    return haul__spool_first_missing(contents, start - start % HAUL__SPOOL_BLOCK, UINT64_MAX - HAUL__SPOOL_BLOCK);
}

static void start(haul__bundle *bundle, int priority) {
    static const haul__sink sink = {begin, room, take, finish};
    haul__sources *sources = bundle->source->sources;
    /* A second pass over a pipe would start in its middle, and cost what the first one brought. */
    if (bundle->position && strcmp(bundle->port->scheme, "stdio") == 0) {
        haul_error error = {HAUL_ERROR_LIMIT, "a pipe can be read only once, and this part is not in memory; save the "
                                              "archive to a file, or raise haul_options.bundle_memory"};
        haul__bundle_fail(bundle, bundle->failure ? bundle->failure : &error);
        return;
    }
    haul__download *self = haul__alloc_zeroed(sources->allocator, 1, sizeof *self);
    haul__transfer *transfer =
        self ? haul__transfer_create(&sources->ports, bundle->port, HAUL_OPERATION_READ, bundle->locator, priority)
             : NULL;
    if (!transfer) {
        haul_error error;
        (void)haul__fail_memory(&error);
        haul__free(sources->allocator, self, sizeof *self);
        haul__bundle_fail(bundle, &error);
        return;
    }
    self->bundle = bundle;
    self->sources = sources;
    self->transfer = transfer;
    bundle->download = self;
    bundle->position = transfer->request.offset = first_needed(bundle);
    transfer->request.immutable = bundle->is_immutable;
    transfer->request.named_host = bundle->named_host;
    transfer->owner = self;
    transfer->sink = &sink;
    transfer->on_end = on_end;
    haul__transfer_queue(transfer);
}

void haul__download_want(haul__bundle *bundle, int priority) {
    if (!bundle->download) {
        start(bundle, priority);
        return;
    }
    haul__transfer_raise(bundle->download->transfer, priority);
    haul__download_review(bundle);
}

void haul__download_review(haul__bundle *bundle) {
    /* What is not remote may be a pipe, which cannot be read a second time. */
    bool is_unwanted = !bundle->holders && bundle->port->protocol.remote;
    bool is_past_all =
        haul__ticket_first(&bundle->missed) && !haul__ticket_first(&bundle->arriving) && bundle->contents->is_complete;
    if (is_unwanted || is_past_all)
        haul__transfer_cancel(bundle->download->transfer);
}
