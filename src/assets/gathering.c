/* Finds the files of a tag or folder for a group, without blocking. */
#include "assets/group.h"

#include "base/error.h"
#include "base/names.h"
#include "sources/listing.h"
#include "sources/mounts.h"
#include "sources/redirect.h"

#include <stdio.h>

/* One item of an update's budget. */
enum { LOADS_AT_ONCE = 256 };

typedef struct haul__gathering {
    haul__job job;
    haul_store *store;
    haul__group *group;
    haul_load_options options;
    haul__lister *lister;
    haul_listing listing;
    haul__source *layer; /* whose catalog is asked for the tag */
    bool has_asked_catalog;
    const haul__patterns *tagged;
    size_t next;
    haul__arena arena;
    const char *name;
} gathering;

void haul__gathering_cancel(gathering *self) {
    const haul_allocator *allocator = self->store->allocator;
    self->group->gathering = NULL;
    if (self->lister)
        haul__listing_cancel(self->lister);
    haul__job_remove(self->store->scheduler, &self->job);
    haul_listing_release(&self->listing);
    haul__arena_free(allocator, &self->arena);
    haul__free(allocator, self, sizeof *self);
}

/* The owner may be waiting for just this. */
static void end(gathering *self) {
    self->store->scheduler->changed = true;
    haul__gathering_cancel(self);
}

static void load_some(haul__job *job) {
    gathering *self = HAUL__CONTAINER(job, gathering, job);
    size_t tagged = self->tagged ? self->tagged->count : 0, total = tagged + self->listing.count;
    bool ok = !self->group->error.code;
    for (size_t count = 0; ok && count < LOADS_AT_ONCE && self->next < total; count++, self->next++) {
        const char *locator =
            self->next < tagged ? self->tagged->items[self->next] : self->listing.locators[self->next - tagged];
        char whole[HAUL_LOCATOR_MAX];
        if (self->next < tagged && haul__is_pattern(locator))
            continue;
        ok = (self->next >= tagged || haul__layer_locator(self->layer, locator, whole, &self->group->error)) &&
             (haul__group_load_one(self->store, self->group, self->next < tagged ? whole : locator, &self->options) ||
              haul__fail_memory(&self->group->error));
    }
    if (ok && self->next < total)
        haul__job_queue(self->store->scheduler, job);
    else
        end(self);
}

static void on_listed(void *owner, haul_listing *listing, const haul_error *error) {
    gathering *self = owner;
    self->lister = NULL;
    self->listing = *listing;
    /* A pattern whose folder is missing just matches nothing. */
    if (error && !(self->tagged && error->code == HAUL_ERROR_NOT_FOUND))
        self->group->error = *error;
    self->job.run = load_some;
    haul__job_queue(self->store->scheduler, &self->job);
}

static bool list(gathering *self, const haul__address *address, const haul__patterns *filter) {
    self->lister =
        haul__listing_start(address, &(haul__listing_options){.lane = HAUL__LANE_ROUTE,
                                                              .priority = self->options.priority,
                                                              .filter = filter,
                                                              .filter_folder = filter ? self->layer->folder : NULL,
                                                              .on_end = on_listed,
                                                              .owner = self});
    return self->lister || haul__fail_memory(&self->group->error);
}

/* Only the folder that all the patterns share is listed. */
static bool list_matches(gathering *self) {
    char folder[HAUL_LOCATOR_MAX];
    size_t length = SIZE_MAX;
    for (size_t i = 0; i < self->tagged->count; i++) {
        const char *pattern = self->tagged->items[i];
        if (!haul__is_pattern(pattern))
            continue;
        if (length == SIZE_MAX)
            length = HAUL__MIN((size_t)snprintf(folder, sizeof folder, "%.*s", (int)strcspn(pattern, "*?"), pattern),
                               sizeof folder - 1);
        while (length && (folder[length - 1] != '/' || strncmp(folder, pattern, length) != 0))
            length--;
    }
    if (length == SIZE_MAX) {
        on_listed(self, &self->listing, NULL);
        return true;
    }
    folder[length ? length - 1 : 0] = 0;
    haul__address address;
    haul__sources *sources = &self->store->sources;
    haul_error *error = &self->group->error;
    return haul__address_of_name(sources->local, folder, &address, error) &&
           haul__layer_locator(self->layer, address.key, folder, error) &&
           haul__address_resolve(sources, sources->local, folder, &address, error) &&
           list(self, &address, self->tagged);
}

/* The highest layer that has the tag says what it means. */
static void find_tag(haul__job *job) {
    gathering *self = HAUL__CONTAINER(job, gathering, job);
    haul__source *layer = self->layer;
    haul_error *error = &self->group->error;
    if (!self->has_asked_catalog && !layer->may_be_archive) {
        haul__source_want_catalog(layer);
        self->has_asked_catalog = true;
    }
    haul__step step = haul__source_await(layer, job, "", error);
    if (step == HAUL__STEP_PARKED)
        return;
    const haul__map *tags = &layer->edition->catalog.tags;
    const haul__catalog_name *tag =
        step == HAUL__STEP_DONE ? (haul__catalog_name *)haul__named_closest(tags, self->name) : NULL;
    bool is_absent = step == HAUL__STEP_DONE && !haul__named_next_alike(tags, self->name, NULL);
    bool asks_again = is_absent && haul__source_reconsider(layer, layer->edition);
    if (asks_again || (is_absent && layer->layer > HAUL__LOCAL_LAYER)) {
        self->layer = asks_again ? layer : haul__layer_under(layer->sources, layer->layer);
        self->has_asked_catalog = false;
        haul__job_queue(self->store->scheduler, job);
        return;
    }
    if (step == HAUL__STEP_DONE && !tag) {
        haul__fail_unknown_name(layer, tags, "tag", self->name, error);
        haul__source_note_failure(layer, "");
    }
    self->tagged = tag ? &tag->files : NULL;
    if (!tag || !list_matches(self))
        end(self);
}

static haul_group start(haul_store *store, const char *name, bool is_tag, const haul_load_options *options) {
    haul_group handle = {0};
    haul__address address;
    haul_error refusal;
    bool is_resolved = is_tag || haul__address_resolve(&store->sources, store->sources.local, name, &address, &refusal);
    haul__lock(store->scheduler);
    haul__group *group = haul__group_create(store, &handle);
    gathering *self = group ? haul__alloc_zeroed(store->allocator, 1, sizeof *self) : NULL;
    if (self) {
        self->options = options ? *options : (haul_load_options){0};
        self->job = haul__job_make(store->scheduler, find_tag, HAUL__LANE_DELIVER, self->options.priority);
        self->store = store;
        self->group = group;
        self->layer = haul__layer_under(&store->sources, HAUL__ABOVE_ALL);
        group->gathering = self;
        if (!is_resolved)
            group->error = refusal;
        if (is_tag &&
            ((self->name = haul__arena_text(store->allocator, &self->arena, name)) || haul__fail_memory(&group->error)))
            haul__job_queue(store->scheduler, &self->job);
        else if (is_tag || !is_resolved || !list(self, &address, NULL))
            end(self);
    } else if (group) {
        (void)haul__fail_memory(&group->error);
    }
    haul__unlock(store->scheduler);
    return handle;
}

haul_group haul_group_load_tag(haul_store *store, const char *tag, const haul_load_options *options) {
    return start(store, tag ? tag : "", true, options);
}

haul_group haul_group_load_folder(haul_store *store, const char *folder, const haul_load_options *options) {
    return start(store, folder ? folder : "", false, options);
}
