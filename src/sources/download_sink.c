/* Takes a download's bytes as they arrive, without the lock: learns what kind of archive it is, and fills the spool. */
#include "sources/download.h"

#include "archive/index_format.h"
#include "base/bytes.h"
#include "base/error.h"
#include "sources/layout.h"
#include "sources/ranges.h"

#include <inttypes.h>

enum {
    SCRATCH = 256 * 1024,
    PLAIN_ALLOWANCE = 8 * 1024 * 1024,
    SPILLED_BUDGETS = 8,
    BEST_RATIO = 100,
    PASSES_BEFORE_SPILLING = 2 /* one for the names and one for a single entry need no disk */
};

/* A pass that keeps only a window of the archive stops before it pushes out what comes right after the last entry that
 * was asked for. */
static bool has_run_ahead(const haul__download *self, const haul__spool_room *room) {
    const haul__contents *contents = self->contents;
    if (self->is_range || !contents->is_complete || haul__ticket_first(&self->arriving) ||
        (contents->spool.is_precious && !contents->is_whole))
        return false;
    return (!room->block && contents->is_whole) ||
           (!self->may_spill &&
            self->position - self->last_served > HAUL__MAX(self->sources->block_budget / 2, HAUL__SPOOL_BLOCK));
}

/* A small file must not fill the disk. */
static bool may_expand(const haul__download *self, haul_error *error) {
    uint64_t beyond = self->position - HAUL__MIN(self->position, BEST_RATIO * self->file_position);
    return !self->may_spill || beyond <= self->sources->ports.max_size ||
           beyond / SPILLED_BUDGETS <= self->sources->block_budget ||
           haul__fail(error, HAUL_ERROR_LIMIT,
                      "its first %" PRIu64 " bytes expand to %" PRIu64 ", too many for a temporary file; pack it as a "
                      "zip or with haul pack, or raise haul_options.max_size",
                      self->file_position, self->position);
}

/* With the lock, which it drops while it copies. */
static bool keep_some(haul__download *self, const uint8_t *data, size_t *size, haul_error *error) {
    haul__bundle *bundle = self->bundle;
    haul__contents *contents = self->contents;
    haul__spool_room room;
    if (bundle->contents != contents)
        return haul__download_stop(error);
    if (self->position >= contents->length) {
        /* More than the index accounts for, as after tar -r. A release's index is the truth all the same. */
        if (contents->index && !bundle->release) {
            bundle->ignores_index = true;
            haul__bundle_forget(bundle);
        }
        return haul__download_stop(error);
    }
    if (!may_expand(self, error) ||
        !haul__spool_reserve(&contents->spool, self->position,
                             (size_t)HAUL__MIN(*size, contents->length - self->position),
                             HAUL__MIN(self->end, contents->length), self->may_spill, &room, error))
        return false;
    bool is_filled = true, is_last = has_run_ahead(self, &room);
    if (room.block) {
        haul__transfer_unlock(self->transfer);
        is_filled = haul__spool_fill(&contents->spool, &room, data);
        haul__lock(self->sources->scheduler);
        haul__spool_commit(&contents->spool, &room, is_filled);
    }
    if (contents->spool.cannot_spill && self->may_spill) {
        self->may_spill = false;
        haul__download_review_spool(contents);
    }
    *size = is_filled ? room.size : 0;
    self->position += *size;
    if (bundle->contents == contents)
        haul__ranges_serve(self);
    return !is_last || haul__ticket_first(&self->arriving) || haul__download_stop(error);
}

static bool keep_bytes(void *user, const uint8_t *data, size_t size, haul_error *error) {
    haul__download *self = user;
    haul_error refusal;
    /* First, so that whatever a program has been given is in the cache. */
    bool is_cached = !HAUL__HAS_FILES || haul__piece_writer_take(&self->writer, self->position, data, size, &refusal),
         ok = true;
    haul__lock(self->sources->scheduler);
    if (!is_cached)
        haul__ports_warn_of_cache(&self->sources->ports, &refusal);
    for (size_t done = 0, count; ok && done < size; done += count) {
        count = size - done;
        ok = keep_some(self, data + done, &count, error);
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
                  : haul__download_stop(error);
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

void haul__download_free_sink(haul__download *download) {
    if (download->scanner.on_bytes)
        haul__scanner_free(&download->scanner);
    download->scanner = (haul__scanner){0};
    if (HAUL__HAS_FILES)
        haul__piece_writer_close(&download->writer);
    haul__buffer_free(download->sources->allocator, &download->head);
    haul__buffer_free(download->sources->allocator, &download->scratch);
}

/* Indexed bytes are verified, so a doubt is harmless. Others are kept only if the version is sure. */
static bool continues(const haul__contents *known, const haul_description *now) {
    const haul_description *before = &known->description;
    if (known->bundle->release)
        return true;
    bool is_same = strcmp(before->version, now->version) == 0;
    if (known->index)
        return (is_same || !*before->version) && haul__index_describes(known->index, now->size);
    return is_same && before->size == now->size && ((*now->version && !now->is_weak) || known->bundle->is_immutable);
}

static void decide_on_spilling(haul__download *self) {
    const haul__bundle *bundle = self->bundle;
    haul__contents *contents = self->contents;
    bool has_ranges = haul__contents_has_ranges(contents) && contents->description.has_ranges;
    self->may_spill = !self->is_range && !has_ranges && !contents->spool.cannot_spill &&
                      (contents->passes > PASSES_BEFORE_SPILLING || bundle->is_plain || haul__bundle_is_pipe(bundle) ||
                       (!contents->is_complete && !bundle->port->protocol.open));
    haul__download_review_spool(contents);
}

static bool begin_afresh(haul__download *self, const haul_description *description, haul_error *error) {
    haul__bundle *bundle = self->bundle;
    if (description->offset || bundle->release || (bundle->opener && bundle->opener != self))
        return haul__download_stop(error);
    if (bundle->contents)
        haul__bundle_forget(bundle);
    haul__contents_release(self->contents);
    if (!(self->contents = bundle->contents = haul__contents_create(bundle)))
        return haul__fail_memory(error);
    haul__contents *contents = self->contents;
    contents->references++;
    contents->description = *description;
    contents->lacks_ranges = !description->has_ranges || (!self->is_range && haul__download_avoids_ranges(bundle));
    bundle->opener = self;
    self->mode = bundle->is_plain ? HAUL__COPYING : HAUL__SNIFFING;
    self->is_rescan = false;
    if (bundle->is_plain) {
        contents->length = description->size;
        contents->spool.allowance = PLAIN_ALLOWANCE;
    }
    if (self->is_range &&
        (description->size == HAUL_SIZE_UNKNOWN || (bundle->is_plain && !haul__contents_has_ranges(contents)))) {
        bundle->wants_whole = true;
        haul__bundle_forget(bundle);
        return haul__download_stop(error);
    }
    if (bundle->is_plain)
        haul__jobs_wake(self->sources->scheduler, &bundle->waiting);
    return true;
}

static bool begin_known(haul__download *self, const haul_description *description, bool asked_for_range,
                        haul_error *error) {
    haul__bundle *bundle = self->bundle;
    haul__contents *contents = self->contents;
    contents->description.has_ranges |= description->has_ranges || self->is_range;
    if (asked_for_range && !self->is_range) {
        contents->lacks_ranges = true;
        /* One pass serves all. */
        if (self != *HAUL__ITEMS(bundle->downloads, haul__download *))
            return haul__download_stop(error);
        haul__ranges_reconsider(bundle);
    }
    self->is_rescan = true;
    self->mode = contents->is_decoded ? HAUL__SCANNING : HAUL__COPYING;
    if (haul__bundle_pieces(bundle))
        haul__layout_plan_writer(bundle, self->position, HAUL__MIN(self->end, contents->length), &self->writer);
    return true;
}

static bool begin(haul__transfer *transfer) {
    haul__download *self = transfer->owner;
    haul__bundle *bundle = self->bundle;
    const haul_description *description = &transfer->description;
    /* The rest, after the head. */
    if (self->has_begun && description->offset && description->offset == self->file_position && bundle->opener == self)
        return true;
    haul__lock(self->sources->scheduler);
    haul__download_free_sink(self);
    self->scanner = (haul__scanner){.tar = {.allocator = self->sources->allocator, .visit = add_member, .user = self},
                                    .on_bytes = keep_bytes};
    bool is_partial = description->length != HAUL_SIZE_UNKNOWN && description->length < description->size;
    bool asked_for_range =
        transfer->request.offset || (transfer->request.length && transfer->request.length < description->size);
    self->has_begun = bundle->was_asked = true;
    self->is_range = description->offset || is_partial;
    self->last_served = self->position = self->file_position = description->offset;
    self->end = is_partial ? description->offset + description->length : UINT64_MAX;
    bool ok, is_current = self->contents && self->contents == bundle->contents && bundle->opener != self;
    if (is_current && continues(self->contents, description)) {
        ok = begin_known(self, description, asked_for_range, &transfer->error);
    } else {
        if (is_current)
            haul__download_note_upset(bundle);
        /* Only the first of the list can turn into a pass, which starts at 0. */
        ok = self->start ? haul__download_stop(&transfer->error) : begin_afresh(self, description, &transfer->error);
    }
    if (ok) {
        self->contents->passes += !self->is_range;
        decide_on_spilling(self);
    }
    haul__transfer_unlock(transfer);
    return ok;
}

static bool read_head(void *user, void *handle, uint64_t offset, void *out, size_t size, haul_error *error) {
    const haul__buffer *head = handle;
    (void)user;
    return haul__medium_read(&(haul__medium){.size = head->size,
                                             .blocks = &(haul_bytes){head->data, head->size, NULL},
                                             .block_size = UINT64_MAX},
                             offset, out, size, error);
}

/* Leaves `*is_indexed` false for an index that no longer describes its archive. */
static bool open_index(haul__download *self, haul__index_place place, bool *is_indexed, haul_error *error) {
    haul__contents *contents = self->contents;
    haul__medium medium = {.size = contents->description.size, .read_at = read_head, .handle = &self->head};
    if (!haul__index_open(&contents->own_index, self->sources->allocator, &medium, place, error))
        return false;
    *is_indexed = haul__index_describes(&contents->own_index, contents->description.size);
    if (!*is_indexed)
        haul__index_close(&contents->own_index);
    return true;
}

static void adopt_kind(haul__download *self, haul__archive_kind kind, bool is_indexed) {
    haul__contents *contents = self->contents;
    haul__lock(self->sources->scheduler);
    contents->is_zip = !is_indexed && kind == HAUL__ARCHIVE_MAYBE_ZIP;
    contents->is_decoded = !is_indexed && !contents->is_zip && kind != HAUL__ARCHIVE_TAR;
    contents->index = is_indexed ? &contents->own_index : NULL;
    contents->length = is_indexed             ? contents->own_index.archive_size
                       : contents->is_decoded ? HAUL_SIZE_UNKNOWN
                                              : contents->description.size;
    contents->is_complete = is_indexed && contents->description.size != HAUL_SIZE_UNKNOWN;
    self->mode = is_indexed || contents->is_zip ? HAUL__COPYING : HAUL__SCANNING;
    self->wants_ranges = self->mode == HAUL__COPYING && !self->is_range && contents->length > HAUL__SMALL_BUNDLE &&
                         contents->description.size != HAUL_SIZE_UNKNOWN && haul__contents_has_ranges(contents);
    /* A scan goes on to the end, however many requests that takes. */
    if (self->mode == HAUL__SCANNING || contents->length <= HAUL__SMALL_BUNDLE) {
        self->is_range = false;
        self->end = UINT64_MAX;
    }
    decide_on_spilling(self);
    if (self->mode == HAUL__COPYING)
        haul__jobs_wake(self->sources->scheduler, &self->bundle->waiting);
    haul__transfer_unlock(self->transfer);
}

static bool pass_on(haul__download *self, const uint8_t *data, size_t size, haul_error *error) {
    return self->mode == HAUL__COPYING ? keep_bytes(self, data, size, error)
                                       : haul__scanner_feed(&self->scanner, data, size, error);
}

static bool sniff(haul__download *self, bool has_ended, haul_error *error) {
    const uint8_t *head = self->head.data;
    size_t size = self->head.size;
    haul__index_place place;
    haul__archive_kind kind;
    bool has_index = !self->bundle->ignores_index && haul__index_locate(head, size, &place), is_indexed = false;
    uint64_t needed =
        has_index
            ? haul__index_end((haul__index_place){place.offset, HAUL__MIN(place.size, HAUL__PAGE), place.in_blocks})
            : HAUL__MAX(haul__index_head_size(head, size), haul__archive_sniff_size(head, size));
    if (size < needed && !has_ended)
        return true;
    if (!haul__archive_sniff(head, size, &kind, error) ||
        (has_index && size >= needed && !open_index(self, place, &is_indexed, error)))
        return false;
    /* It may be what is left of a tar. */
    bool is_stump =
        kind == HAUL__ARCHIVE_MAYBE_ZIP && size < HAUL__TAR_BLOCK && (size < 2 || memcmp(head, "PK", 2) != 0);
    adopt_kind(self, is_stump ? HAUL__ARCHIVE_TAR : kind, is_indexed);
    bool ok = pass_on(self, head, size, error);
    haul__buffer_free(self->sources->allocator, &self->head);
    return ok && (!self->wants_ranges || haul__download_stop(error));
}

static bool take(haul__transfer *transfer, const uint8_t *data, size_t size) {
    haul__download *self = transfer->owner;
    self->file_position += size;
    if (self->mode != HAUL__SNIFFING)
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
    uint64_t size = transfer->description.size;
    if (self->mode == HAUL__SNIFFING && !sniff(self, true, &transfer->error))
        return false;
    return self->mode != HAUL__SCANNING || (size != HAUL_SIZE_UNKNOWN && self->file_position < size) ||
           haul__scanner_finish(&self->scanner, self->contents->members.had_index, &transfer->error);
}

const haul__sink haul__download_sink = {begin, room, take, finish};
