#include "sources/listing.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/names.h"
#include "sources/bundle.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct lister {
    haul__ticket ticket;
    haul__step step;
    bool done;
    haul__source *source;
    haul__sources *sources;
    char folder[HAUL_LOCATOR_MAX];
    size_t count, limit;
    haul__buffer locators; /* each with its NUL */
    haul__map hidden;      /* the names of bundles' files */
    haul__arena arena;
    haul_error error;
} lister;

static void take_step(haul__job *job) {
    lister *self = HAUL__CONTAINER(job, lister, ticket.job);
    self->step = self->ticket.bundle ? haul__bundle_survey(&self->ticket, &self->error)
                                     : haul__source_await(self->source, job, self->folder, &self->error);
    self->done = self->step != HAUL__STEP_PARKED;
}

/* For the ticket's bundle, or without one for the Source. */
static bool await(lister *self) {
    self->done = false;
    haul__job_queue(self->sources->scheduler, &self->ticket.job);
    haul__block(self->sources->scheduler, &self->ticket.job, &self->done);
    return self->step == HAUL__STEP_DONE;
}

static bool add(lister *self, const char *name) {
    const haul__source *source = self->source;
    const char *rest = haul__name_below(name, self->folder);
    bool has_catalog = !source->is_root && !source->is_writable;
    if (!rest ||
        (*rest && ((has_catalog && strcmp(name, HAUL__CATALOG_NAME) == 0) || haul__named_find(&self->hidden, name))))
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
    for (; number < reader->index->sections[HAUL__SECTION_ENTRIES].count && self->count < self->limit; number++) {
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
    for (haul__map_node *node = NULL;
         ok && self->count < self->limit && (node = haul__map_walk(&contents->members, node));)
        ok = ((haul__member *)node)->kind != HAUL__TAR_FILE ||
             add_from_bundle(self, contents->bundle, ((haul__named *)node)->name);
    bool has_changed = haul__contents_changed(contents, &medium);
    haul__lock(self->sources->scheduler);
    haul__contents_let_go(contents);
    if (has_changed && contents->bundle->contents == contents)
        haul__bundle_forget(contents->bundle);
    self->error.code = has_changed ? HAUL_OK : self->error.code;
    return ok && !has_changed;
}

static bool add_bundle(lister *self, haul__bundle *bundle) {
    size_t count = self->count, size = self->locators.size;
    bool ok = false;
    haul__ticket_attach(&self->ticket, bundle);
    self->error.code = HAUL_OK;
    /* Failing with no error means that the archive changed meanwhile. */
    for (int tries = 0; !ok && !self->error.code && tries < 3; tries++) {
        self->count = count;
        self->locators.size = size;
        ok = await(self) && add_contents(self, self->ticket.contents);
    }
    if (!ok && !self->error.code)
        haul__error_set(&self->error, HAUL_ERROR_IO,
                        "it keeps changing while it is read; try again once it is written");
    else if (ok && self->ticket.contents->lacks_end_marker)
        haul__error_set(&self->error, HAUL_ERROR_TRUNCATED, "it has no end marker, so it may be truncated");
    haul__ticket_detach(&self->ticket);
    if (!self->error.code)
        return true;
    haul__error_prefix(&self->error, haul__show(bundle->locator).text);
    /* The members of a bundle that is not there are loose, if they are anywhere. */
    ok = ok || (self->error.code == HAUL_ERROR_NOT_FOUND && bundle != self->source->archive);
    if (ok)
        haul__warn(self->sources, self->error.message);
    return ok;
}

static bool add_bundled(lister *self) {
    haul__source *source = self->source;
    bool ok = !source->archive || add_bundle(self, source->archive);
    if (ok && source->has_index) {
        haul__unlock(self->sources->scheduler);
        ok = add_indexed(self, NULL, &(haul__index_reader){&source->index, NULL, &self->error});
        haul__lock(self->sources->scheduler);
    }
    for (haul__map_node *node = NULL; ok && (node = haul__map_walk(&source->listed, node));)
        ok = add(self, ((haul__named *)node)->name);
    for (size_t i = 0; ok && self->count < self->limit && i < HAUL__COUNT(source->searched, void *); i++)
        ok = add_bundle(self, HAUL__ITEMS(source->searched, haul__bundle *)[i]);
    return ok;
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

static bool add_loose(lister *self, const haul__address *address) {
    haul__source *source = self->source;
    char text[HAUL_LOCATOR_MAX];
    if (!hide_bundle_files(self) || !haul__source_locator(source, haul__address_request(address), text, &self->error))
        return false;
    haul__transfer *transfer =
        haul__transfer_create(&self->sources->ports, source->port, HAUL_OPERATION_LIST, text, INT_MAX);
    if (transfer)
        transfer->request.named_host = address->named_host;
    haul__outcome outcome;
    bool ok = haul__transfer_block(transfer, &outcome);
    self->error = outcome.error;
    haul__unlock(self->sources->scheduler);
    for (size_t at = 0; ok && at < outcome.names.size; at += strlen((char *)outcome.names.data + at) + 1) {
        const char *name = (char *)outcome.names.data + at;
        if ((size_t)snprintf(text, sizeof text, "%s%s%s", self->folder, *self->folder && *name ? "/" : "", name) <
            sizeof text)
            ok = add(self, text);
        else
            ok = haul__fail(&self->error, HAUL_ERROR_LIMIT, "the name of %s is past the limit of %d bytes; shorten it",
                            name, HAUL_LOCATOR_MAX - 1);
    }
    haul__buffer_free(self->sources->allocator, &outcome.names);
    haul__lock(self->sources->scheduler);
    /* A writable folder is made only when it is first written to. */
    bool is_missing = self->error.code == HAUL_ERROR_NOT_FOUND;
    return ok || (is_missing && source->is_writable && !*self->folder) ||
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

static bool begin(lister *self, const haul__address *address, size_t limit) {
    *self = (lister){.source = address->source, .sources = address->source->sources, .limit = limit};
    self->ticket.job = haul__job_make(self->sources->scheduler, take_step, HAUL__LANE_CALLER, INT_MAX);
    if (!haul__address_name(address, self->folder) && address->path_end > address->path_at)
        return haul__fail(&self->error, HAUL_ERROR_NOT_FOUND, "no folder has %%2F in its name; write \"/\"");
    return await(self) && add_bundled(self);
}

static void free_lister(lister *self) {
    haul__buffer_free(self->sources->allocator, &self->locators);
    haul__map_free(self->sources->allocator, &self->hidden);
    haul__arena_free(self->sources->allocator, &self->arena);
}

bool haul__list_block(const haul__address *address, haul_listing *listing, haul_error *error) {
    lister self;
    bool ok = begin(&self, address, SIZE_MAX);
    if (ok && !self.source->archive && !self.source->has_index)
        ok = add_loose(&self, address);
    else if (ok && !self.count && *self.folder)
        ok = haul__fail(&self.error, HAUL_ERROR_NOT_FOUND, "nothing of that name is in %s; check the name",
                        haul__show(self.source->root).text);
    haul__unlock(self.sources->scheduler);
    ok = ok && finish(&self, listing);
    free_lister(&self);
    haul__lock(self.sources->scheduler);
    return ok || haul__fail(error, self.error.code, "%s%s%s", haul__show(address->key).text, *address->key ? ": " : "",
                            self.error.message);
}

bool haul__is_bundled_folder(const haul__address *address) {
    lister self;
    bool is_folder =
        begin(&self, address, 1) && (self.count || (!*self.folder && (self.source->archive || self.source->has_index)));
    free_lister(&self);
    return is_folder;
}

void haul_listing_release(haul_listing *listing) {
    if (!listing)
        return;
    haul_bytes_release(&listing->storage);
    *listing = (haul_listing){0};
}
