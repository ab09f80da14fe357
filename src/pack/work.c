#include "pack/work.h"

#include "archive/frames.h"
#include "base/error.h"
#include "base/names.h"
#include "platform/files_shared.h"

#include <stdio.h>

/* Raise it with any change to the records, or to the bytes that packing makes of the same input. */
enum { REVISION = 2 };

#define SECOND UINT64_C(1000000000)

typedef struct header {
    haul__hash records, makers;
    uint64_t saved_at, check;
} header;

bool haul__work_locate(haul__pack *pack) {
    const char *given = pack->options.work_folder, *leaf = haul__name_leaf(pack->output);
    char beside[HAUL_LOCATOR_MAX + 16];
    if (!pack->options.incremental)
        return !given || haul__fail(&pack->error, HAUL_ERROR_ARGUMENT, "a work folder is only for incremental packing");
    (void)snprintf(beside, sizeof beside, "%.*s.%s.haul-work", (int)(leaf - pack->output), pack->output, leaf);
    if (!haul__os_real_path(given ? given : beside, pack->work.folder, &pack->error))
        return false;
    return (strcmp(pack->work.folder, pack->folder) != 0 && !haul__name_below(pack->work.folder, pack->output)) ||
           haul__fail(&pack->error, HAUL_ERROR_ARGUMENT,
                      "the work folder %s is the input, or would be published with the output; choose another",
                      pack->work.folder);
}

haul__hash haul__stamp_of(const haul__os_info *info) {
    const uint64_t fields[] = {info->size, info->modified, info->changed, info->identity};
    return haul__hash_of(fields, sizeof fields);
}

/* Whether any write after `time` would change the file's stamp. One within the tick of the last write would not, and a
 * round time may come from a file system that counts in steps of up to two seconds. */
static bool is_settled(const haul__os_info *info, uint64_t time) {
    return info->changed && info->changed + (info->changed % (SECOND / 100) ? 0 : 3 * SECOND) < time;
}

/* By the clock that stamps files. */
static uint64_t now(const haul__work *work) {
    haul__os_info info;
    haul__os_touch(work->lock);
    return haul__os_file_stat(work->lock, &info) ? info.changed : 0;
}

bool haul__work_vouches(const haul__work_list *list, haul__hash stamp, const haul__os_info *info) {
    return is_settled(info, list->saved_at) && haul__hash_equal(stamp, haul__stamp_of(info));
}

void haul__work_open(haul__pack *pack) {
    haul__work *work = &pack->work;
    char path[HAUL_LOCATOR_MAX];
    if (!*work->folder)
        return;
    work->is_open = haul__os_make_folders(work->folder, NULL) &&
                    haul__path_join(work->folder, "haul-lock", path, NULL) && haul__os_open_alone(path, &work->lock);
    if (!work->is_open) {
        haul__pack_note(pack, work->folder, "this work folder is in use or cannot be written, so no work is skipped");
        return;
    }
    /* A write sets the time before its bytes are there, and a file server's clock may lag a little. */
    uint64_t time = now(work);
    time -= HAUL__MIN(time, SECOND / 20);
    for (size_t i = 0; i < HAUL__COUNT(pack->inputs, haul__input); i++) {
        haul__input *input = &HAUL__ITEMS(pack->inputs, haul__input)[i];
        if (input->bytes.owner)
            input->stamp = haul__hash_of(input->bytes.data, input->bytes.size);
        else if (is_settled(&input->info, time))
            input->stamp = haul__stamp_of(&input->info);
    }
}

void haul__work_close(haul__pack *pack) {
    if (pack->work.is_open)
        haul__os_close(pack->work.lock);
}

static header header_for(uint64_t settings, const void *records, size_t size, uint64_t saved_at) {
    const uint64_t makers[] = {REVISION,       haul__hash64(HAUL_VERSION, sizeof HAUL_VERSION, 0),
                               sizeof(void *), ZSTD_versionNumber(),
                               settings,       sizeof(haul__entry)};
    header made = {haul__hash_of(records, size), haul__hash_of(makers, sizeof makers), saved_at, 0};
    made.check = haul__hash64(&made, offsetof(header, check), 0);
    return made;
}

void haul__work_load(haul__pack *pack, const char *name, uint64_t settings, haul__work_list *list) {
    char path[HAUL_LOCATOR_MAX];
    *list = (haul__work_list){.at = sizeof(header)};
    if (pack->work.is_open && haul__path_join(pack->work.folder, name, path, NULL) &&
        haul__read_whole(&pack->allocator, path, &list->bytes, &(haul_error){0}) &&
        list->bytes.size >= sizeof(header)) {
        const header *found = (const void *)list->bytes.data;
        header expected = header_for(settings, found + 1, list->bytes.size - sizeof *found, found->saved_at);
        list->saved_at = found->saved_at;
        if (memcmp(found, &expected, sizeof expected) == 0)
            return;
    }
    haul_bytes_release(&list->bytes);
    *list = (haul__work_list){0};
}

void haul__work_save(haul__pack *pack, const char *name, uint64_t settings, const haul__buffer *records) {
    char path[HAUL_LOCATOR_MAX];
    haul__os_draft draft;
    haul_error error;
    if (!pack->work.is_open)
        return;
    header made = header_for(settings, records->data, records->size, now(&pack->work));
    bool is_open = haul__path_join(pack->work.folder, name, path, &error) &&
                   haul__os_draft_open(&draft, pack->work.folder, &error);
    bool is_written = is_open && haul__os_draft_write(&draft, 0, &made, sizeof made, &error) &&
                      haul__os_draft_write(&draft, sizeof made, records->data, records->size, &error);
    if (is_open && !is_written)
        haul__os_draft_discard(&draft);
    if (!is_written || !haul__os_draft_commit(&draft, path, false, &error))
        haul__pack_note(pack, "the next run will have to repeat this one's work", error.message);
}

static size_t padding_after(size_t size) {
    return (8 - size % 8) % 8;
}

const void *haul__work_take(haul__work_list *list, uint64_t size) {
    if (!list->bytes.data || list->at > list->bytes.size || size > list->bytes.size - list->at)
        return NULL;
    const uint8_t *taken = list->bytes.data + list->at;
    list->at += (size_t)size + padding_after((size_t)size);
    return taken;
}

bool haul__work_put(haul__pack *pack, haul__buffer *records, const void *data, size_t size) {
    return !size ||
           (haul__buffer_append(&pack->allocator, records, data, size) &&
            (!padding_after(size) || haul__buffer_append(&pack->allocator, records, NULL, padding_after(size)))) ||
           haul__fail_memory(&pack->error);
}
