/* Calling a processor, and what it may call in turn. */
#include "pack/processing.h"

#include "base/error.h"

#include <jansson.h>

typedef struct needed {
    haul_bytes bytes;
    struct needed *earlier;
} needed;

typedef struct call {
    haul_processing processing;
    const haul_allocator *allocator;
    haul_store *folder;
    const haul__recipe *recipe;
    haul__processed *out;
    haul__arena scratch;
    needed *needs;
    haul_error *error;
    bool is_spoilt; /* by a failure that the processor may not pass over */
} call;

static call *call_of(const haul_processing *processing) {
    return HAUL__CONTAINER(processing, call, processing);
}

static bool run_out(call *self) {
    self->is_spoilt = true;
    return haul__fail_memory(self->error);
}

bool haul_processing_write(haul_processing *processing, const void *data, size_t size) {
    call *self = call_of(processing);
    return !size || haul__buffer_append(self->allocator, &self->out->bytes, data, size) || run_out(self);
}

void *haul_processing_scratch(haul_processing *processing, size_t size) {
    call *self = call_of(processing);
    void *block = haul__arena_take(self->allocator, &self->scratch, size);
    return block || run_out(self) ? block : NULL;
}

bool haul_processing_setting(const haul_processing *processing, const char *key, char *out, size_t capacity) {
    const json_t *value = json_object_get(call_of(processing)->recipe->rule->settings, key);
    if (!value)
        return false;
    const char *text = json_string_value(value);
    size_t length =
        text ? strlen(text) : json_dumpb(value, out, capacity, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS);
    if (length >= capacity || (!text && !length))
        return false;
    if (text)
        memcpy(out, text, length + 1);
    out[length] = 0;
    return true;
}

/* The hash is zero for a file that is missing. False if there is another fault. */
static bool read_need(haul_store *folder, const char *locator, haul_bytes *bytes, haul__hash *hash, haul_error *error) {
    bool exists = haul_read(folder, locator, bytes, error);
    *hash = exists ? haul__hash_of(bytes->data, bytes->size) : (haul__hash){0};
    return exists || error->code == HAUL_ERROR_NOT_FOUND;
}

const haul_bytes *haul_processing_need(haul_processing *processing, const char *reference) {
    call *self = call_of(processing);
    char own[HAUL_LOCATOR_MAX], locator[HAUL_LOCATOR_MAX];
    haul__hash hash;
    needed *need = haul_processing_scratch(processing, sizeof *need);
    if (!need)
        return NULL;
    if (!haul_locator_escape((haul_span){processing->name, strlen(processing->name)}, own, sizeof own, self->error) ||
        !haul_locator_resolve(own, reference, locator, sizeof locator, self->error) ||
        !read_need(self->folder, locator, &need->bytes, &hash, self->error))
        return self->is_spoilt = true, NULL;
    need->earlier = self->needs;
    self->needs = need;
    if (!haul__buffer_append(self->allocator, &self->out->needs, &hash, sizeof hash) ||
        !haul__buffer_append(self->allocator, &self->out->needs, locator, strlen(locator) + 1))
        return run_out(self), NULL;
    return haul__hash_equal(hash, (haul__hash){0}) ? NULL : &need->bytes;
}

bool haul__needs_are_unchanged(haul_store *folder, const void *needs, size_t size) {
    bool is_same = true;
    for (size_t at = 0; is_same && at < size;) {
        const char *before = (const char *)needs + at, *locator = before + sizeof(haul__hash);
        haul_bytes bytes;
        haul__hash hash;
        is_same =
            read_need(folder, locator, &bytes, &hash, &(haul_error){0}) && memcmp(&hash, before, sizeof hash) == 0;
        haul_bytes_release(&bytes);
        at += sizeof hash + strlen(locator) + 1;
    }
    return is_same;
}

bool haul_processing_fail(haul_processing *processing, const char *format, ...) {
    call *self = call_of(processing);
    va_list arguments;
    va_start(arguments, format);
    if (!self->is_spoilt)
        haul__error_setv(self->error, HAUL_ERROR_DECODE, format, arguments);
    va_end(arguments);
    return false;
}

bool haul__processing_fail_with(haul_processing *processing, const haul_error *error) {
    *call_of(processing)->error = *error;
    return false;
}

bool haul__process(const haul__pack *pack, haul_store *folder, const haul__recipe *recipe, const char *name,
                   const haul_bytes *bytes, haul__processed *out, haul_error *error) {
    call self = {.processing = {name, *bytes, recipe->settings, recipe->processor.user},
                 .allocator = &pack->allocator,
                 .folder = folder,
                 .recipe = recipe,
                 .out = out,
                 .error = error};
    out->bytes.size = out->needs.size = 0;
    error->code = HAUL_OK;
    bool ok = recipe->processor.process(&self.processing) && !self.is_spoilt;
    for (needed *need = self.needs; need; need = need->earlier)
        haul_bytes_release(&need->bytes);
    haul__arena_free(&pack->allocator, &self.scratch);
    if (ok)
        return true;
    if (!error->code)
        haul__error_set(error, HAUL_ERROR_DECODE, "it gave no cause; have it call haul_processing_fail");
    return haul__fail(error, error->code, "%s: the processor \"%s\" failed: %s", name, recipe->processor.name,
                      error->message);
}
