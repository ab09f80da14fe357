#include "sources/listing.h"

#include "base/error.h"
#include "base/names.h"
#include "sources/bundle.h"
#include "sources/mounts.h"
#include "sources/name_list.h"

#include <limits.h>
#include <stdio.h>

/* All but the last are gone through for each layer. */
typedef enum stage { CHOOSING, OPENING, GATHERING, SURVEYING, ASKING, TAKING_LOOSE, FINISHING } stage;

typedef struct haul__lister {
    haul__ticket ticket;
    haul__listing_options options;
    haul__sources *sources;
    stage stage;
    bool is_running, is_cancelled;
    bool exists; /* some layer has the folder, if only empty */
    haul__name_list names;
    haul_error error;

    /* The layer that is being listed. */
    haul__source *source;
    haul__edition *edition;
    size_t count_before;
    haul__buffer bundles; /* of haul__bundle *: those that have to be looked into */
    size_t surveyed;
    int restarts;
    haul__transfer *transfer;
    haul__buffer loose;     /* names, each with its NUL */
    haul__buffer spellings; /* the Locators of a missing folder's variants */
    size_t spelling_at;
    char loose_folder[HAUL_LOCATOR_MAX];

    haul__address address;
    char folder[HAUL_LOCATOR_MAX];
} lister;

static bool add_contents(lister *self, haul__contents *contents) {
    const haul__patterns *patterns = &contents->bundle->patterns;
    haul__medium medium = {0};
    if (!haul__contents_is_streamed(contents) && !haul__contents_acquire(contents, &medium, &self->error)) {
        if (!self->error.code && contents->bundle->contents == contents)
            haul__bundle_forget(contents->bundle);
        return false;
    }
    haul__unlock(self->sources->scheduler);
    bool ok =
        !contents->index || haul__name_list_add_index(&self->names, patterns,
                                                      &(haul__index_reader){contents->index, &medium, &self->error});
    for (const haul__member *member = NULL;
         ok && !haul__name_list_is_full(&self->names) && (member = haul__members_next(&contents->members, member));)
        ok = haul__name_list_add(&self->names, patterns, member->named.name);
    bool has_changed = haul__contents_changed(contents, &medium);
    haul__lock(self->sources->scheduler);
    haul__contents_let_go(contents);
    if (has_changed && contents->bundle->contents == contents)
        haul__bundle_forget(contents->bundle);
    self->error.code = has_changed ? HAUL_OK : self->error.code;
    return ok && !has_changed;
}

static haul__step survey(lister *self, haul__bundle *bundle) {
    size_t count = self->names.count, size = self->names.locators.size;
    if (!self->ticket.bundle)
        haul__ticket_attach(&self->ticket, bundle);
    self->error.code = HAUL_OK;
    haul__step step = haul__bundle_survey(&self->ticket, &self->error);
    if (step == HAUL__STEP_PARKED)
        return step;
    bool ok = step == HAUL__STEP_DONE && add_contents(self, self->ticket.contents);
    /* Failing with no error means that the archive changed meanwhile. */
    if (!ok && !self->error.code) {
        self->names.count = count;
        self->names.locators.size = size;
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
        if (!haul__name_list_add_claimed(&self->names, ((haul__named *)node)->name))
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
        ok = haul__name_list_add_index(&self->names, NULL,
                                       &(haul__index_reader){&self->edition->index, NULL, &self->error});
        haul__lock(self->sources->scheduler);
    }
    return ok && add_roster(self, &self->edition->roster) && add_roster(self, &source->added);
}

/* The name of what `locator` leads to in the layer. */
static bool name_inside(const lister *self, const char *locator, char *name) {
    const char *path = haul__name_below(locator, self->source->root);
    return path && haul_locator_unescape((haul_span){path, strcspn(path, "?")}, name, HAUL_LOCATOR_MAX, NULL);
}

static bool hide_bundle_files(lister *self) {
    char name[HAUL_LOCATOR_MAX];
    for (const haul__bundle *bundle = self->sources->bundles; bundle; bundle = bundle->next)
        if (bundle->source == self->source && name_inside(self, bundle->locator, name) &&
            !haul__name_list_hide(&self->names, name))
            return false;
    return true;
}

static void destroy(lister *self) {
    const haul_allocator *allocator = self->sources->allocator;
    haul__job_remove(self->sources->scheduler, &self->ticket.job);
    haul__ticket_detach(&self->ticket);
    haul__buffer_free(allocator, &self->bundles);
    haul__buffer_free(allocator, &self->loose);
    haul__buffer_free(allocator, &self->spellings);
    haul__name_list_free(&self->names);
    haul__free(allocator, self, sizeof *self);
}

static void on_loose_end(haul__transfer *transfer) {
    lister *self = transfer->owner;
    haul__buffer *kept =
        transfer->error.code == HAUL_ERROR_NOT_FOUND && !self->spellings.size ? &self->spellings : &self->loose;
    self->transfer = NULL;
    self->error = transfer->error;
    haul__buffer_free(self->sources->allocator, kept);
    *kept = transfer->names;
    transfer->names = (haul__buffer){0};
    if (self->is_running)
        return;
    if (self->is_cancelled)
        destroy(self);
    else
        haul__job_queue(self->sources->scheduler, &self->ticket.job);
}

static haul__step ask_for_loose(lister *self) {
    char path[HAUL_LOCATOR_MAX], locator[HAUL_LOCATOR_MAX];
    size_t instructor = self->address.fragment_at - self->address.path_end;
    if (!haul_locator_escape((haul_span){self->loose_folder, strlen(self->loose_folder)}, path,
                             sizeof path - instructor, &self->error))
        return HAUL__STEP_FAILED;
    size_t length = strlen(path);
    memcpy(path + length, self->address.key + self->address.path_end, instructor);
    if (!haul__source_locator(self->source, (haul_span){path, length + instructor}, locator, &self->error))
        return HAUL__STEP_FAILED;
    self->transfer = haul__transfer_create(&self->sources->ports, self->source->port, HAUL_OPERATION_LIST, locator,
                                           self->ticket.job.priority);
    if (!self->transfer)
        return (void)haul__fail_memory(&self->error), HAUL__STEP_FAILED;
    self->stage = TAKING_LOOSE;
    self->transfer->request.named_host = self->address.named_host;
    self->transfer->owner = self;
    self->transfer->on_end = on_loose_end;
    haul__transfer_start(self->transfer);
    return self->transfer ? HAUL__STEP_PARKED : HAUL__STEP_AGAIN;
}

/* Without the lock. */
static bool add_loose(lister *self) {
    bool ok = true;
    for (size_t at = 0; ok && at < self->loose.size; at += strlen((char *)self->loose.data + at) + 1) {
        const char *name = (char *)self->loose.data + at, *folder = self->loose_folder;
        char text[HAUL_LOCATOR_MAX];
        if ((size_t)snprintf(text, sizeof text, "%s%s%s", folder, *folder && *name ? "/" : "", name) < sizeof text)
            ok = haul__name_list_add(&self->names, NULL, text);
        else
            ok = haul__fail(&self->error, HAUL_ERROR_LIMIT, "the name of %s is past the limit of %d bytes; shorten it",
                            name, HAUL_LOCATOR_MAX - 1);
    }
    return ok;
}

static haul__step take_loose(lister *self) {
    int code = self->error.code;
    if (code == HAUL_ERROR_UNSUPPORTED && haul__source_reconsider(self->source, self->edition)) {
        self->stage = OPENING;
        self->error.code = HAUL_OK;
        return HAUL__STEP_AGAIN;
    }
    if (!code) {
        haul__unlock(self->sources->scheduler);
        bool ok = add_loose(self);
        haul__lock(self->sources->scheduler);
        if (!ok)
            return HAUL__STEP_FAILED;
    } else if (code != HAUL_ERROR_NOT_FOUND &&
               (code != HAUL_ERROR_UNSUPPORTED || self->names.count == self->count_before)) {
        return HAUL__STEP_FAILED;
    }
    /* A writable folder is made only when it is first written to. */
    self->exists |= !code || (self->source->is_writable && !*self->folder);
    self->stage = CHOOSING;
    while (self->stage == CHOOSING && self->spelling_at < self->spellings.size) {
        const char *spelling = (char *)self->spellings.data + self->spelling_at;
        self->spelling_at += strlen(spelling) + 1;
        self->stage = name_inside(self, spelling, self->loose_folder) ? ASKING : CHOOSING;
    }
    return HAUL__STEP_AGAIN;
}

static bool has_loose(const lister *self) {
    /* A stat has asked the Local's Protocol already, but of a mount only whether the name is a file. */
    return !self->source->archive && !self->edition->has_index &&
           (!self->options.wants_only_one ||
            (self->source->layer > HAUL__LOCAL_LAYER && !self->source->port->protocol.remote));
}

static haul__source *next_source(lister *self) {
    haul__source *layer = self->source;
    if (!self->names.is_layered)
        return layer ? NULL : self->address.source;
    if (layer == self->sources->local || haul__name_list_is_full(&self->names))
        return NULL;
    haul__layers_catch_up(self->sources);
    do
        layer = haul__layer_under(self->sources, layer ? layer->layer : HAUL__ABOVE_ALL);
    while (layer != self->sources->local && !haul__layer_may_hold(layer, self->folder, true) &&
           !haul__layer_may_hold(layer, self->folder, false));
    return layer;
}

static haul__step choose(lister *self) {
    haul__source *source = next_source(self);
    self->stage = source ? OPENING : FINISHING;
    if (!source)
        return HAUL__STEP_AGAIN;
    const char *inside = self->names.is_layered ? haul__name_below_like(self->folder, source->folder) : self->folder;
    haul__name_list_turn_to(&self->names, self->source = source, inside ? inside : "");
    memcpy(self->loose_folder, self->names.folder, strlen(self->names.folder) + 1);
    self->count_before = self->names.count;
    self->bundles.size = self->surveyed = self->spellings.size = self->spelling_at = 0;
    self->error.code = HAUL_OK;
    return HAUL__STEP_AGAIN;
}

static haul__step finish(lister *self, haul_listing *listing) {
    if (!self->exists && !self->names.count) {
        if (!has_loose(self))
            haul__error_set(&self->error, HAUL_ERROR_NOT_FOUND, "nothing of that name is in %s; check the name",
                            haul__show(self->source->root).text);
        return HAUL__STEP_FAILED;
    }
    haul__unlock(self->sources->scheduler);
    bool ok = haul__name_list_finish(&self->names, listing);
    haul__lock(self->sources->scheduler);
    return ok ? HAUL__STEP_DONE : HAUL__STEP_FAILED;
}

static haul__step step(lister *self, haul_listing *listing) {
    switch (self->stage) {
    case CHOOSING:
        return choose(self);
    case OPENING: {
        haul__step opened = haul__source_await(self->source, &self->ticket.job, self->names.folder, &self->error);
        self->stage = opened == HAUL__STEP_DONE ? GATHERING : OPENING;
        self->edition = self->source->edition;
        return opened == HAUL__STEP_DONE ? HAUL__STEP_AGAIN : opened;
    }
    case GATHERING:
        self->stage = SURVEYING;
        if (!*self->folder && self->address.path_end > self->address.path_at)
            return haul__error_set(&self->error, HAUL_ERROR_NOT_FOUND, "no folder has %%2F in its name; write \"/\""),
                   HAUL__STEP_FAILED;
        return gather(self) ? HAUL__STEP_AGAIN : HAUL__STEP_FAILED;
    case SURVEYING:
        if (self->surveyed < HAUL__COUNT(self->bundles, void *) && !haul__name_list_is_full(&self->names))
            return survey(self, HAUL__ITEMS(self->bundles, haul__bundle *)[self->surveyed]);
        self->stage = has_loose(self) ? ASKING : CHOOSING;
        self->exists |= self->stage == CHOOSING && !*self->names.folder;
        return self->stage == CHOOSING || hide_bundle_files(self) ? HAUL__STEP_AGAIN : HAUL__STEP_FAILED;
    case ASKING:
        return ask_for_loose(self);
    case TAKING_LOOSE:
        return take_loose(self);
    default:
        return finish(self, listing);
    }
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
    self->address = *address;
    self->names = (haul__name_list){.allocator = sources->allocator,
                                    .filter = options->filter,
                                    .filter_folder = options->filter_folder,
                                    .wants_only_one = options->wants_only_one,
                                    .is_layered = address->source == sources->local && sources->mounts.stack.size,
                                    .error = &self->error};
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
    lister *self = haul__listing_start(address, &(haul__listing_options){.lane = HAUL__LANE_CALLER,
                                                                         .priority = INT_MAX,
                                                                         .wants_only_one = wants_only_one,
                                                                         .on_end = unblock,
                                                                         .owner = &outcome});
    if (!self)
        return haul__fail_memory(error);
    if (!haul__block(self->sources->scheduler, &self->ticket.job, &outcome.done, error))
        haul__listing_cancel(self);
    return outcome.ok;
}
