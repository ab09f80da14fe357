#include "sources/listing.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/names.h"
#include "sources/bundle.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum stage { OPENING, GATHERING, SURVEYING, FINISHING } stage;

typedef struct haul__lister {
    haul__ticket ticket;
    haul__listing_options options;
    haul__sources *sources;
    haul__source *source;
    haul__edition *edition;
    stage stage;
    bool is_running, is_cancelled;
    haul__buffer bundles; /* of haul__bundle *: those that have to be looked into */
    size_t surveyed;
    int restarts;
    haul__transfer *transfer;
    haul__buffer loose; /* names, each with its NUL */

    size_t count;
    haul__buffer locators; /* each with its NUL */
    haul__map hidden;      /* the names of bundles' files */
    haul__arena arena;
    haul_error error;
    haul__address address;
    char folder[HAUL_LOCATOR_MAX];
} lister;

static bool is_full(const lister *self) {
    return self->options.wants_only_one && self->count;
}

static bool add(lister *self, const char *name) {
    const haul__source *source = self->source;
    const char *rest = haul__name_below(name, self->folder);
    bool has_catalog = !source->is_root && !source->is_writable;
    if (!rest ||
        (*rest && ((has_catalog && strcmp(name, HAUL__CATALOG_NAME) == 0) || haul__named_find(&self->hidden, name))))
        return true;
    if (self->options.filter && !haul__patterns_match(self->options.filter, name))
        return true;
    size_t prefix = strlen(source->prefix), room_size = prefix + 3 * strlen(name) + 1;
    char *room = haul__buffer_room(self->sources->allocator, &self->locators, room_size);
    if (!room)
        return haul__fail_memory(&self->error);
    memcpy(room, source->prefix, prefix);
    if (!haul_locator_escape((haul_span){name, strlen(name)}, room + prefix, room_size - prefix, &self->error))
        return false;
    self->locators.size += strlen(room) + 1;
    self->count++;
    return true;
}

static bool add_from_bundle(lister *self, const haul__bundle *bundle, const char *name) {
    return (bundle && bundle->patterns.items && !haul__patterns_match(&bundle->patterns, name)) || add(self, name);
}

/* Names such as "a.txt" sort between the file "a" and what lies in "a/". */
static bool add_indexed(lister *self, const haul__bundle *bundle, const haul__index_reader *reader) {
    char start[HAUL_LOCATOR_MAX + 1], name[HAUL__NAME_MAX];
    size_t length = (size_t)snprintf(start, sizeof start, "%s%s", self->folder, *self->folder ? "/" : "");
    haul__entry entry;
    uint32_t number;
    if (!haul__index_find(reader, self->folder, &number, &entry) ||
        (number != HAUL__NO_ENTRY && !add_from_bundle(self, bundle, self->folder)) ||
        !haul__index_seek(reader, start, &number))
        return false;
    for (; number < reader->index->sections[HAUL__SECTION_ENTRIES].count && !is_full(self); number++) {
        if (!haul__index_entry(reader, number, &entry, name))
            return false;
        if (strncmp(name, start, length) != 0)
            break;
        if (!add_from_bundle(self, bundle, name))
            return false;
    }
    return true;
}

static bool add_contents(lister *self, haul__contents *contents) {
    haul__medium medium = {0};
    if (!haul__contents_is_streamed(contents) && !haul__contents_acquire(contents, &medium, &self->error)) {
        if (!self->error.code && contents->bundle->contents == contents)
            haul__bundle_forget(contents->bundle);
        return false;
    }
    haul__unlock(self->sources->scheduler);
    bool ok = !contents->index ||
              add_indexed(self, contents->bundle, &(haul__index_reader){contents->index, &medium, &self->error});
    for (const haul__member *member = NULL;
         ok && !is_full(self) && (member = haul__members_next(&contents->members, member));)
        ok = add_from_bundle(self, contents->bundle, member->named.name);
    bool has_changed = haul__contents_changed(contents, &medium);
    haul__lock(self->sources->scheduler);
    haul__contents_let_go(contents);
    if (has_changed && contents->bundle->contents == contents)
        haul__bundle_forget(contents->bundle);
    self->error.code = has_changed ? HAUL_OK : self->error.code;
    return ok && !has_changed;
}

static haul__step survey(lister *self, haul__bundle *bundle) {
    size_t count = self->count, size = self->locators.size;
    if (!self->ticket.bundle)
        haul__ticket_attach(&self->ticket, bundle);
    self->error.code = HAUL_OK;
    haul__step step = haul__bundle_survey(&self->ticket, &self->error);
    if (step == HAUL__STEP_PARKED)
        return step;
    bool ok = step == HAUL__STEP_DONE && add_contents(self, self->ticket.contents);
    /* Failing with no error means that the archive changed meanwhile. */
    if (!ok && !self->error.code) {
        self->count = count;
        self->locators.size = size;
        if (++self->restarts <= 3)
            return HAUL__STEP_AGAIN;
        haul__error_set(&self->error, HAUL_ERROR_IO,
                        "it keeps changing while it is read; try again once it is written");
    } else if (ok && self->ticket.contents->lacks_end_marker) {
        haul__error_set(&self->error, HAUL_ERROR_TRUNCATED, "it has no end marker, so it may be truncated");
    }
    haul__ticket_detach(&self->ticket);
    self->surveyed++;
    if (!self->error.code)
        return HAUL__STEP_AGAIN;
    haul__error_prefix(&self->error, haul__show(bundle->locator).text);
    /* The members of a bundle that is not there are loose, if they are anywhere. */
    if (!ok && (self->error.code != HAUL_ERROR_NOT_FOUND || bundle == self->source->archive))
        return HAUL__STEP_FAILED;
    haul__warn(self->sources, self->error.message);
    return HAUL__STEP_AGAIN;
}

static bool add_roster(lister *self, const haul__roster *roster) {
    for (haul__map_node *node = NULL; (node = haul__map_walk(&roster->listed, node));)
        if (!add(self, ((haul__named *)node)->name))
            return false;
    return !roster->searched.size ||
           haul__buffer_append(self->sources->allocator, &self->bundles, roster->searched.data,
                               roster->searched.size) ||
           haul__fail_memory(&self->error);
}

/* What is known without opening a bundle. */
static bool gather(lister *self) {
    haul__source *source = self->source;
    bool ok = !source->archive ||
              haul__buffer_append(self->sources->allocator, &self->bundles, &source->archive, sizeof(void *)) ||
              haul__fail_memory(&self->error);
    if (ok && self->edition->has_index) {
        haul__unlock(self->sources->scheduler);
        ok = add_indexed(self, NULL, &(haul__index_reader){&self->edition->index, NULL, &self->error});
        haul__lock(self->sources->scheduler);
    }
    return ok && add_roster(self, &self->edition->roster) && add_roster(self, &source->added);
}

static bool hide_bundle_files(lister *self) {
    const haul_allocator *allocator = self->sources->allocator;
    for (const haul__bundle *bundle = self->sources->bundles; bundle; bundle = bundle->next) {
        const char *path =
            bundle->source == self->source ? haul__name_below(bundle->locator, self->source->root) : NULL;
        char name[HAUL_LOCATOR_MAX];
        if (!path || !haul_locator_unescape((haul_span){path, strcspn(path, "?")}, name, sizeof name, NULL))
            continue;
        if (!haul__names_add(allocator, &self->arena, &self->hidden, name))
            return haul__fail_memory(&self->error);
    }
    return true;
}

static void destroy(lister *self) {
    const haul_allocator *allocator = self->sources->allocator;
    haul__job_remove(self->sources->scheduler, &self->ticket.job);
    haul__ticket_detach(&self->ticket);
    haul__buffer_free(allocator, &self->bundles);
    haul__buffer_free(allocator, &self->loose);
    haul__buffer_free(allocator, &self->locators);
    haul__map_free(allocator, &self->hidden);
    haul__arena_free(allocator, &self->arena);
    haul__free(allocator, self, sizeof *self);
}

static void on_loose_end(haul__transfer *transfer) {
    lister *self = transfer->owner;
    self->transfer = NULL;
    self->error = transfer->error;
    self->loose = transfer->names;
    transfer->names = (haul__buffer){0};
    if (self->is_running)
        return;
    if (self->is_cancelled)
        destroy(self);
    else
        haul__job_queue(self->sources->scheduler, &self->ticket.job);
}

static haul__step ask_for_loose(lister *self) {
    char locator[HAUL_LOCATOR_MAX];
    if (!hide_bundle_files(self) ||
        !haul__source_locator(self->source, haul__address_request(&self->address), locator, &self->error))
        return HAUL__STEP_FAILED;
    self->transfer = haul__transfer_create(&self->sources->ports, self->source->port, HAUL_OPERATION_LIST, locator,
                                           self->ticket.job.priority);
    if (!self->transfer)
        return (void)haul__fail_memory(&self->error), HAUL__STEP_FAILED;
    self->transfer->request.named_host = self->address.named_host;
    self->transfer->owner = self;
    self->transfer->on_end = on_loose_end;
    haul__transfer_start(self->transfer);
    return self->transfer ? HAUL__STEP_PARKED : HAUL__STEP_AGAIN;
}

/* Without the lock. */
static bool add_loose(lister *self) {
    bool ok = !self->error.code;
    for (size_t at = 0; ok && at < self->loose.size; at += strlen((char *)self->loose.data + at) + 1) {
        const char *name = (char *)self->loose.data + at;
        char text[HAUL_LOCATOR_MAX];
        if ((size_t)snprintf(text, sizeof text, "%s%s%s", self->folder, *self->folder && *name ? "/" : "", name) <
            sizeof text)
            ok = add(self, text);
        else
            ok = haul__fail(&self->error, HAUL_ERROR_LIMIT, "the name of %s is past the limit of %d bytes; shorten it",
                            name, HAUL_LOCATOR_MAX - 1);
    }
    /* A writable folder is made only when it is first written to. */
    bool is_missing = self->error.code == HAUL_ERROR_NOT_FOUND;
    return ok || (is_missing && self->source->is_writable && !*self->folder) ||
           (self->count && (is_missing || self->error.code == HAUL_ERROR_UNSUPPORTED));
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool finish(lister *self, haul_listing *listing) {
    size_t table = self->count * sizeof(char *), kept = 0;
    uint8_t *storage = haul__bytes_create(self->sources->allocator, table + self->locators.size, &listing->storage);
    if (!storage)
        return haul__fail_memory(&self->error);
    const char **locators = (void *)storage, *text = (char *)storage + table;
    if (self->count)
        memcpy(storage + table, self->locators.data, self->locators.size);
    bool is_sorted = true;
    for (size_t i = 0; i < self->count; text += strlen(text) + 1) {
        is_sorted = is_sorted && (!i || strcmp(locators[i - 1], text) <= 0);
        locators[i++] = text;
    }
    if (!is_sorted)
        qsort((void *)locators, self->count, sizeof *locators, compare_texts);
    for (size_t i = 0; i < self->count; i++)
        if (!kept || strcmp(locators[kept - 1], locators[i]) != 0)
            locators[kept++] = locators[i];
    listing->locators = locators;
    listing->count = kept;
    return true;
}

static bool has_loose(const lister *self) {
    return !self->source->archive && !self->edition->has_index && !self->options.wants_only_one;
}

static haul__step step(lister *self, haul_listing *listing) {
    if (self->stage == OPENING) {
        haul__step opened = haul__source_await(self->source, &self->ticket.job, self->folder, &self->error);
        self->stage = opened == HAUL__STEP_DONE ? GATHERING : OPENING;
        self->edition = self->source->edition;
        return opened == HAUL__STEP_DONE ? HAUL__STEP_AGAIN : opened;
    }
    if (self->stage == GATHERING) {
        self->stage = SURVEYING;
        if (!*self->folder && self->address.path_end > self->address.path_at)
            return haul__error_set(&self->error, HAUL_ERROR_NOT_FOUND, "no folder has %%2F in its name; write \"/\""),
                   HAUL__STEP_FAILED;
        return gather(self) ? HAUL__STEP_AGAIN : HAUL__STEP_FAILED;
    }
    if (self->stage == SURVEYING) {
        if (self->surveyed < HAUL__COUNT(self->bundles, void *) && !is_full(self))
            return survey(self, HAUL__ITEMS(self->bundles, haul__bundle *)[self->surveyed]);
        self->stage = FINISHING;
        return has_loose(self) ? ask_for_loose(self) : HAUL__STEP_AGAIN;
    }
    haul__unlock(self->sources->scheduler);
    bool ok = has_loose(self)
                  ? add_loose(self)
                  : self->count || !*self->folder ||
                        haul__fail(&self->error, HAUL_ERROR_NOT_FOUND, "nothing of that name is in %s; check the name",
                                   haul__show(self->source->root).text);
    ok = ok && finish(self, listing);
    haul__lock(self->sources->scheduler);
    return ok ? HAUL__STEP_DONE : HAUL__STEP_FAILED;
}

static void run(haul__job *job) {
    lister *self = HAUL__CONTAINER(job, lister, ticket.job);
    haul_listing listing = {0};
    haul__step last = HAUL__STEP_AGAIN;
    self->is_running = true;
    while (last == HAUL__STEP_AGAIN && !self->is_cancelled)
        last = step(self, &listing);
    if (last == HAUL__STEP_FAILED && *self->address.key)
        haul__error_prefix(&self->error, haul__show(self->address.key).text);
    if (last != HAUL__STEP_PARKED && !self->is_cancelled)
        self->options.on_end(self->options.owner, &listing, last == HAUL__STEP_FAILED ? &self->error : NULL);
    else
        haul_listing_release(&listing);
    self->is_running = false;
    if (!self->transfer && (last != HAUL__STEP_PARKED || self->is_cancelled))
        destroy(self);
}

haul__lister *haul__listing_start(const haul__address *address, const haul__listing_options *options) {
    haul__sources *sources = address->source->sources;
    lister *self = haul__alloc_zeroed(sources->allocator, 1, sizeof *self);
    if (!self)
        return NULL;
    self->options = *options;
    self->sources = sources;
    self->source = address->source;
    self->address = *address;
    haul__address_name(address, self->folder);
    self->ticket.job = haul__job_make(sources->scheduler, run, options->lane, options->priority);
    haul__job_queue(sources->scheduler, &self->ticket.job);
    return self;
}

void haul__listing_cancel(haul__lister *self) {
    self->is_cancelled = true;
    if (self->transfer)
        haul__transfer_cancel(self->transfer);
    else if (!self->is_running)
        destroy(self);
}

typedef struct blocked {
    bool done, ok;
    haul_listing *listing;
    haul_error *error;
} blocked;

static void unblock(void *owner, haul_listing *listing, const haul_error *error) {
    blocked *self = owner;
    self->done = true;
    self->ok = !error;
    *self->listing = *listing;
    if (error && self->error)
        *self->error = *error;
}

bool haul__list_block(const haul__address *address, bool wants_only_one, haul_listing *listing, haul_error *error) {
    blocked outcome = {.listing = listing, .error = error};
    lister *self = haul__listing_start(
        address, &(haul__listing_options){HAUL__LANE_CALLER, INT_MAX, wants_only_one, NULL, unblock, &outcome});
    if (!self)
        return haul__fail_memory(error);
    haul__block(self->sources->scheduler, &self->ticket.job, &outcome.done);
    return outcome.ok;
}

void haul_listing_release(haul_listing *listing) {
    if (!listing)
        return;
    haul_bytes_release(&listing->storage);
    *listing = (haul_listing){0};
}
