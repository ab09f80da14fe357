#include "pack/cooked_list.h"

#include "base/error.h"
#include "platform/files_shared.h"

#define FORMS_NAME "haul-cooked"
#define LIST_NAME "haul-cooked.list"

typedef struct listed {
    haul__map_node node;
    const haul__cooked *cooked;
} listed;

static uint64_t key_of(haul__hash recipe) {
    return haul__hash64(&recipe, sizeof recipe, 0);
}

static bool read_records(haul__pack *pack, haul__cooked_list *list, uint64_t *used) {
    for (const haul__cooked *cooked; (cooked = haul__work_take(&list->saved, sizeof *cooked)) &&
                                     haul__work_take(&list->saved, cooked->needs_size);) {
        listed *added = haul__arena_alloc(&pack->allocator, &pack->arena, sizeof *added);
        if (!added || !haul__map_insert(&pack->allocator, &list->by_recipe, &added->node, key_of(cooked->recipe)))
            return haul__fail_memory(&pack->error);
        added->cooked = cooked;
        *used += cooked->size;
    }
    return true;
}

/* What is still wanted moves to a new file as it is met. */
static bool start_afresh(haul__pack *pack, haul__cooked_list *list, const char *path) {
    char fresh[HAUL_LOCATOR_MAX];
    haul__os_file file;
    if (!haul__path_join(pack->work.folder, FORMS_NAME ".new", fresh, &pack->error))
        return false;
    haul__os_remove_unused(fresh);
    if (!haul__os_open_shared(fresh, HAUL__OS_CREATE, &file, &list->end, &pack->error))
        return false;
    pack->cooked = file;
    list->is_moving = true;
    return haul__os_rename(fresh, path, &pack->error);
}

bool haul__cooked_list_open(haul__pack *pack, haul__cooked_list *list) {
    char path[HAUL_LOCATOR_MAX];
    if (!pack->work.is_open)
        return pack->has_cooked = haul__os_temporary(NULL, &pack->cooked, &pack->error);
    pack->has_cooked = haul__path_join(pack->work.folder, FORMS_NAME, path, &pack->error) &&
                       haul__os_open_shared(path, HAUL__OS_UPDATE_OR_CREATE, &pack->cooked, &list->end, &pack->error);
    if (!pack->has_cooked)
        return false;
    list->earlier = pack->cooked;
    haul__work_load(pack, LIST_NAME, sizeof(haul__cooked), &list->saved);
    const haul__hash *stamp = haul__work_take(&list->saved, sizeof *stamp);
    haul__os_info info;
    list->is_intact =
        stamp && haul__os_file_stat(pack->cooked, &info) && haul__work_vouches(&list->saved, *stamp, &info);
    uint64_t used = 0;
    return read_records(pack, list, &used) && (used >= list->end - list->end / 2 || start_afresh(pack, list, path));
}

bool haul__cooked_list_begin(haul__pack *pack, haul__buffer *records) {
    return haul__work_put(pack, records, NULL, sizeof(haul__hash));
}

void haul__cooked_list_save(haul__pack *pack, haul__buffer *records, bool are_sound) {
    haul__os_info info;
    /* A stamp vouches for bytes only if a power cut cannot keep the one and lose the others. */
    if (are_sound && haul__os_sync(pack->cooked, FORMS_NAME, NULL) && haul__os_file_stat(pack->cooked, &info))
        *HAUL__ITEMS(*records, haul__hash) = haul__stamp_of(&info);
    haul__work_save(pack, LIST_NAME, sizeof(haul__cooked), records);
}

void haul__cooked_list_close(haul__pack *pack, haul__cooked_list *list) {
    if (list->is_moving)
        haul__os_close(list->earlier);
    haul__map_free(&pack->allocator, &list->by_recipe);
    haul_bytes_release(&list->saved.bytes);
}

const haul__cooked *haul__cooked_find(const haul__cooked_list *list, haul__hash recipe) {
    const haul__map_node *node = haul__map_find(&list->by_recipe, key_of(recipe));
    while (node && !haul__hash_equal(((const listed *)node)->cooked->recipe, recipe))
        node = haul__map_find_next(node);
    return node ? ((const listed *)node)->cooked : NULL;
}

bool haul__cooked_recover(const haul__pack *pack, const haul__cooked_list *list, const haul__cooked *cooked,
                          haul__buffer *out) {
    size_t size = (size_t)cooked->size;
    out->size = 0;
    if (!haul__buffer_room(&pack->allocator, out, size) ||
        !haul__os_read_at(list->earlier, cooked->at, out->data, &size, NULL))
        return false;
    out->size = size;
    return haul__hash_equal(haul__hash_of(out->data, size), cooked->hash);
}

bool haul__cooked_read(const haul__pack *pack, uint64_t at, void *out, size_t size, haul_error *error) {
    size_t count = size;
    return haul__os_read_at(pack->cooked, at, out, &count, error) &&
           (count == size ||
            haul__fail(error, HAUL_ERROR_IO, "the work folder changed while it was in use; pack again"));
}
