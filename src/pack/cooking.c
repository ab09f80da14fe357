/* Runs the processors on several threads, for the files whose cooked form is not at hand from an earlier run. */
#include "pack/cooked_list.h"
#include "pack/processing.h"

#include "base/bytes.h"
#include "base/error.h"
#include "platform/system.h"

#include <haul/loader.h>

#include <stdio.h>

typedef struct task {
    haul__input *input;
    const haul__recipe *recipe;
    haul__cooked cooked;
    const void *needs;
    bool is_done, is_reused;
} task;

typedef struct kitchen {
    haul__pack *pack;
    haul_store *folder;
    haul__cooked_list list;
    haul__buffer tasks;

    haul__mutex mutex; /* for the rest, the list's end and the pack's arena */
    size_t taken;
    uint64_t unreported;
    bool has_stopped;
    const task *failed; /* the first in order, so that the message does not depend on threads */
    haul_error error;
} kitchen;

static bool read_original(const haul__pack *pack, task *own, haul_bytes *bytes, haul_error *error) {
    const haul__input *input = own->input;
    uint8_t *data =
        input->size < SIZE_MAX / 2 ? haul__bytes_create(&pack->allocator, (size_t)input->size, bytes) : NULL;
    if (!data)
        return haul__fail_memory(error);
    if (!haul__pack_read(pack, input, 0, data, bytes->size, error))
        return false;
    own->cooked.source = haul__hash_of(data, bytes->size);
    return true;
}

static bool store_form(kitchen *self, task *own, const haul__buffer *form, haul_error *error) {
    haul__mutex_lock(&self->mutex);
    own->cooked.at = self->list.end;
    self->list.end += form->size;
    haul__mutex_unlock(&self->mutex);
    return haul__os_write_at(self->pack->cooked, own->cooked.at, form->data, form->size, "the cooked files", error);
}

static bool cook_anew(kitchen *self, task *own, const haul_bytes *bytes, haul__processed *made, haul_error *error) {
    haul__pack *pack = self->pack;
    if (!haul__process(pack, self->folder, own->recipe, own->input->name, bytes, made, error))
        return false;
    own->cooked.hash = haul__hash_of(made->bytes.data, made->bytes.size);
    own->cooked.size = made->bytes.size;
    own->cooked.needs_size = made->needs.size;
    if (made->needs.size) {
        haul__mutex_lock(&self->mutex);
        void *copy = haul__arena_take(&pack->allocator, &pack->arena, made->needs.size);
        haul__mutex_unlock(&self->mutex);
        if (!copy)
            return haul__fail_memory(error);
        own->needs = memcpy(copy, made->needs.data, made->needs.size);
    }
    return store_form(self, own, &made->bytes, error);
}

/* `spare` then holds the form, unless it stays where it is. */
static bool is_still_good(const kitchen *self, const haul__cooked *earlier, haul__buffer *spare) {
    const haul__cooked_list *list = &self->list;
    spare->size = 0;
    return haul__needs_are_unchanged(self->folder, earlier + 1, (size_t)earlier->needs_size) &&
           (!earlier->size || (list->is_intact && !list->is_moving) ||
            haul__cooked_recover(self->pack, list, earlier, spare));
}

static bool do_task(kitchen *self, task *own, haul__processed *made, haul_error *error) {
    const haul__cooked *earlier = haul__cooked_find(&self->list, own->cooked.recipe);
    haul__hash stamp = own->cooked.stamp;
    haul_bytes bytes = {0};
    bool is_untouched = earlier && haul__is_stamped(stamp) && haul__hash_equal(stamp, earlier->stamp);
    bool ok = is_untouched || read_original(self->pack, own, &bytes, error);
    own->is_reused = ok && earlier && (is_untouched || haul__hash_equal(own->cooked.source, earlier->source)) &&
                     is_still_good(self, earlier, &made->bytes);
    if (own->is_reused) {
        own->cooked = *earlier;
        own->cooked.stamp = stamp;
        own->needs = earlier + 1;
        ok = !self->list.is_moving || store_form(self, own, &made->bytes, error);
    } else {
        ok = ok && (!is_untouched || read_original(self->pack, own, &bytes, error)) &&
             cook_anew(self, own, &bytes, made, error);
    }
    haul_bytes_release(&bytes);
    return ok;
}

/* With the mutex, which it drops. */
static void report_progress(kitchen *self) {
    uint64_t bytes = self->unreported;
    self->unreported = 0;
    haul__mutex_unlock(&self->mutex);
    bool goes_on = haul__pack_advance(self->pack, bytes);
    haul__mutex_lock(&self->mutex);
    self->has_stopped |= !goes_on;
}

static void work(void *user, bool is_caller) {
    kitchen *self = user;
    haul__processed made = {0};
    haul_error error;
    haul__mutex_lock(&self->mutex);
    while (!self->has_stopped && self->taken < HAUL__COUNT(self->tasks, task)) {
        task *own = &HAUL__ITEMS(self->tasks, task)[self->taken++];
        haul__mutex_unlock(&self->mutex);
        own->is_done = do_task(self, own, &made, &error);
        haul__mutex_lock(&self->mutex);
        self->unreported += own->input->size;
        if (!own->is_done && (!self->failed || own < self->failed)) {
            self->has_stopped = true;
            self->failed = own;
            self->error = error;
        }
        if (is_caller && !self->has_stopped)
            report_progress(self);
    }
    haul__mutex_unlock(&self->mutex);
    haul__buffer_free(&self->pack->allocator, &made.bytes);
    haul__buffer_free(&self->pack->allocator, &made.needs);
}

static bool do_tasks(kitchen *self) {
    haul__pack *pack = self->pack;
    haul__mutex_init(&self->mutex);
    haul__pack_on_threads(pack, HAUL__COUNT(self->tasks, task), work, self);
    haul__mutex_destroy(&self->mutex);
    pack->bytes_done += self->unreported;
    if (self->failed)
        pack->error = self->error;
    return !self->has_stopped;
}

/* After a failure too, so that mending one file does not mean cooking all the others again. */
static void remember(kitchen *self) {
    haul__pack *pack = self->pack;
    haul__buffer records = {0};
    haul_error outcome = pack->error;
    bool ok = pack->work.is_open && haul__cooked_list_begin(pack, &records), has_unchecked = false;
    for (size_t i = 0; ok && i < HAUL__COUNT(self->tasks, task); i++) {
        const task *own = &HAUL__ITEMS(self->tasks, task)[i];
        const haul__cooked *cooked = own->is_done           ? &own->cooked
                                     : self->list.is_moving ? NULL
                                                            : haul__cooked_find(&self->list, own->cooked.recipe);
        has_unchecked |= cooked && !own->is_done && !self->list.is_intact;
        ok = !cooked ||
             (haul__work_put(pack, &records, cooked, sizeof *cooked) &&
              haul__work_put(pack, &records, own->is_done ? own->needs : cooked + 1, (size_t)cooked->needs_size));
    }
    if (ok)
        haul__cooked_list_save(pack, &records, !has_unchecked);
    haul__buffer_free(&pack->allocator, &records);
    pack->error = outcome;
}

static const char *compose(haul__pack *pack, const char *prefix, const char *name, const char *extension) {
    char text[HAUL__NAME_MAX];
    if ((size_t)snprintf(text, sizeof text, "%s%s%s%s", prefix, name, extension ? "." : "",
                         extension ? extension : "") >= sizeof text)
        return haul__error_set(&pack->error, HAUL_ERROR_LIMIT, "the name %s is too long to be cooked; shorten it",
                               name),
               NULL;
    const char *copy = haul__arena_text(&pack->allocator, &pack->arena, text);
    return copy || haul__fail_memory(&pack->error) ? copy : NULL;
}

static bool keep_original(haul__pack *pack, haul__input *input) {
    haul__input original = *input;
    original.member = input->name;
    if (!(original.name = compose(pack, HAUL__ORIGINAL_PREFIX, input->name, NULL)))
        return false;
    if (!haul__buffer_append(&pack->allocator, &pack->originals, &original, sizeof original))
        return haul__fail_memory(&pack->error);
    input->bytes = (haul_bytes){0};
    pack->result.kept_original_bytes += input->size;
    return true;
}

static bool replace_input(haul__pack *pack, const task *done) {
    haul__input *input = done->input;
    const haul_processor *processor = &done->recipe->processor;
    if (!done->recipe->rule->drops_original && !keep_original(pack, input))
        return false;
    pack->result.cooked_files++;
    pack->result.reused_cooked_files += done->is_reused;
    pack->result.cooked_input_bytes += input->size;
    pack->result.cooked_bytes += done->cooked.size;
    haul_bytes_release(&input->bytes);
    input->form = haul__form_of(processor->name);
    input->size = done->cooked.size;
    input->cooked_at = done->cooked.at;
    input->stamp = done->cooked.hash;
    return (input->member = compose(pack, HAUL__COOKED_FOLDER "/", input->name, processor->extension)) != NULL;
}

static bool list_tasks(kitchen *self) {
    haul__pack *pack = self->pack;
    size_t count = HAUL__COUNT(pack->inputs, haul__input);
    const haul__recipe **recipes = haul__alloc_zeroed(&pack->allocator, count, sizeof(void *));
    bool ok = recipes ? haul__recipes_assign(pack, recipes) : haul__fail_memory(&pack->error);
    for (size_t i = 0; ok && i < count; i++) {
        haul__input *input = &HAUL__ITEMS(pack->inputs, haul__input)[i];
        if (!recipes[i] || !recipes[i]->processor.process)
            continue;
        const haul__hash parts[] = {recipes[i]->hash, haul__hash_of(input->name, strlen(input->name))};
        task added = {input, recipes[i],
                      .cooked = {.recipe = haul__hash_of(parts, sizeof parts), .stamp = input->stamp}};
        ok = haul__buffer_append(&pack->allocator, &self->tasks, &added, sizeof added) ||
             haul__fail_memory(&pack->error);
        pack->bytes += input->size;
    }
    haul__free(&pack->allocator, (const void *)recipes, count * sizeof(void *));
    return ok;
}

static bool cook_all(kitchen *self) {
    haul__pack *pack = self->pack;
    const haul_options loose = {
        .threads = HAUL_NO_THREADS, .allocator = pack->allocator, .use_bundle = HAUL_BUNDLE_NEVER};
    if (!(self->folder = haul_open_bare(pack->folder, &loose, &pack->error)) ||
        !haul__cooked_list_open(pack, &self->list))
        return false;
    /* Writing is yet to come, and its size is not known. */
    pack->bytes += pack->result.input_bytes;
    bool ok = do_tasks(self);
    pack->bytes = pack->bytes_done;
    remember(self);
    for (size_t i = 0; ok && i < HAUL__COUNT(self->tasks, task); i++) {
        const task *done = &HAUL__ITEMS(self->tasks, task)[i];
        ok = !done->cooked.size || replace_input(pack, done);
    }
    return ok;
}

bool haul__pack_cook(haul__pack *pack) {
    if (!pack->options.cook && !pack->catalog.process_count)
        return true;
    kitchen self = {.pack = pack};
    bool ok = list_tasks(&self) && (!self.tasks.size || cook_all(&self));
    haul_close(self.folder);
    haul__cooked_list_close(pack, &self.list);
    haul__buffer_free(&pack->allocator, &self.tasks);
    return ok;
}
