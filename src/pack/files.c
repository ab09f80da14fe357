/* Looks at files and reads them. */
#include "pack/cooked_list.h"

#include "base/bytes.h"
#include "base/error.h"

#include <stdio.h>

enum { LARGEST_CATALOG = 256 * 1024 * 1024, BATCH = 256 };

bool haul__path_join(const char *folder, const char *name, char *out, haul_error *error) {
    return snprintf(out, HAUL_LOCATOR_MAX, "%s/%s", folder, name) < HAUL_LOCATOR_MAX ||
           haul__fail(error, HAUL_ERROR_LIMIT, "the path of %s is past the limit of %d bytes; shorten it", name,
                      HAUL_LOCATOR_MAX - 1);
}

bool haul__read_whole(const haul_allocator *allocator, const char *path, haul_bytes *bytes, haul_error *error) {
    haul__os_file file;
    haul__os_info info;
    *bytes = (haul_bytes){0};
    if (!haul__os_open(path, &file, &info, error))
        return false;
    bool ok =
        info.size <= LARGEST_CATALOG ||
        haul__fail(error, HAUL_ERROR_LIMIT, "%s is past the limit of 256 MiB; use patterns in place of names", path);
    uint8_t *data = ok ? haul__bytes_create(allocator, (size_t)info.size, bytes) : NULL;
    ok = ok && (data ? haul__os_read_at(file, 0, data, &bytes->size, error) : haul__fail_memory(error));
    haul__os_close(file);
    return ok;
}

typedef struct survey {
    haul__pack *pack;
    atomic_size_t next;
    atomic_bool has_failed;
} survey;

static void measure_batches(void *user, bool is_caller) {
    survey *self = user;
    haul__pack *pack = self->pack;
    size_t count = HAUL__COUNT(pack->inputs, haul__input);
    char path[HAUL_LOCATOR_MAX];
    haul_error error;
    (void)is_caller;
    for (size_t first; !self->has_failed && (first = atomic_fetch_add(&self->next, BATCH)) < count;) {
        for (size_t i = first; i < HAUL__MIN(first + BATCH, count); i++) {
            haul__input *input = &HAUL__ITEMS(pack->inputs, haul__input)[i];
            if (haul__path_join(pack->folder, input->name, path, &error) && haul__os_stat(path, &input->info, &error))
                input->size = input->info.size;
            else if (!atomic_exchange(&self->has_failed, true))
                pack->error = error;
        }
    }
}

bool haul__pack_measure_files(haul__pack *pack) {
    survey self = {.pack = pack};
    haul__pack_on_threads(pack, HAUL__COUNT(pack->inputs, haul__input) / BATCH, measure_batches, &self);
    return !self.has_failed;
}

bool haul__pack_read(const haul__pack *pack, const haul__input *input, uint64_t offset, void *out, size_t size,
                     haul_error *error) {
    if (input->form)
        return haul__cooked_read(pack, input->cooked_at + offset, out, size, error);
    if (input->bytes.owner) {
        memcpy(out, input->bytes.data + offset, size);
        return true;
    }
    char path[HAUL_LOCATOR_MAX];
    haul__os_file file;
    haul__os_info info;
    if (!haul__path_join(pack->folder, haul__member_name(input), path, error) ||
        !haul__os_open(path, &file, &info, error))
        return false;
    size_t count = size;
    bool ok = haul__os_read_at(file, offset, out, &count, error);
    haul__os_close(file);
    if (!ok)
        return haul__error_prefix(error, path), false;
    return (count == size && info.size == input->size && info.modified == input->info.modified) ||
           haul__fail(error, HAUL_ERROR_IO, "%s changed while it was being packed; pack again", path);
}
