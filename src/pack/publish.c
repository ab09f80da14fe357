/* Puts files into the output without harming what is there. A release's files are named by their content, and
 * haul.json comes last, so the previous release stays whole until that one rename. */
#include "pack/existing.h"

#include "archive/frames.h"
#include "base/error.h"
#include "base/names.h"
#include "pack/reuse.h"

#include <stdio.h>
#include <stdlib.h>

/* Much of an index is hashes, so slower levels gain little. */
enum { INDEX_LEVEL = 6 };

static bool fail_foreign(haul__pack *pack, const char *path) {
    return haul__fail(&pack->error, HAUL_ERROR_EXISTS,
                      "%s is there already, and is not as haul pack wrote it; move it away, or choose another output",
                      path);
}

static bool read_previous_catalog(haul__pack *pack, const char *path) {
    haul_bytes text;
    haul__catalog catalog = {0};
    haul_error error = {0};
    bool is_ours = haul__read_whole(&pack->allocator, path, &text, &error) &&
                   haul__catalog_parse(&pack->allocator, &text, path, &catalog, &error) && catalog.index;
    if (is_ours)
        pack->previous_index = haul__arena_text(&pack->allocator, &pack->arena, haul__name_leaf(catalog.index));
    haul__catalog_free(&pack->allocator, &catalog);
    haul_bytes_release(&text);
    if (!is_ours && error.code != HAUL_ERROR_MEMORY)
        return fail_foreign(pack, path);
    return pack->previous_index || haul__fail_memory(&pack->error);
}

bool haul__pack_check_output(haul__pack *pack) {
    char path[HAUL_LOCATOR_MAX];
    haul__os_info info;
    bool is_ours;
    if (!pack->is_release)
        return !haul__os_stat(pack->output, &info, NULL) ||
               (haul__is_our_bundle(pack, pack->output, &is_ours) && (is_ours || fail_foreign(pack, pack->output)));
    const char *inside = haul__name_below(pack->folder, pack->output);
    if (inside && (!*inside || haul__name_below(inside, HAUL__LOOSE_FOLDER)))
        return haul__fail(&pack->error, HAUL_ERROR_EXISTS, "%s is the input; choose another folder for the output",
                          pack->folder);
    if (!haul__os_stat(pack->output, &info, NULL))
        return true;
    if (info.kind != HAUL__OS_FOLDER)
        return fail_foreign(pack, pack->output);
    return haul__path_join(pack->output, HAUL__CATALOG_NAME, path, &pack->error) &&
           (!haul__os_stat(path, &info, NULL) || read_previous_catalog(pack, path));
}

static bool has_same_bytes(const haul__os_draft *draft, const char *path) {
    haul__os_file file;
    haul__os_info theirs, ours;
    if (!haul__os_open(path, &file, &theirs, NULL))
        return false;
    bool same = haul__os_file_stat(draft->file, &ours) && ours.size == theirs.size;
    uint8_t a[32 * 1024], b[sizeof a];
    for (uint64_t at = 0; same && at < theirs.size; at += sizeof a) {
        size_t a_size = sizeof a, b_size = sizeof b;
        same = haul__os_read_at(file, at, a, &a_size, NULL) && haul__os_read_at(draft->file, at, b, &b_size, NULL) &&
               a_size == b_size && memcmp(a, b, a_size) == 0;
    }
    haul__os_close(file);
    return same;
}

bool haul__pack_path_of(const haul__pack *pack, const char *name, char *path, haul_error *error) {
    if (pack->is_release)
        return haul__path_join(pack->output, name, path, error);
    memcpy(path, pack->output, sizeof pack->output);
    return true;
}

/* What of a new file must be on the disk before the next step. */
typedef enum durability { NOTHING, CONTENT, CONTENT_AND_NAME } durability;

/* Ends the draft. A file that is there already, with the same bytes, stays untouched. */
static bool publish(haul__pack *pack, haul__os_draft *draft, const char *name, durability needed) {
    char path[HAUL_LOCATOR_MAX];
    bool ok = haul__pack_path_of(pack, name, path, &pack->error);
    if (ok && !has_same_bytes(draft, path) &&
        (ok = needed != CONTENT || haul__os_sync(draft->file, path, &pack->error)))
        return haul__os_draft_commit(draft, path, needed == CONTENT_AND_NAME, &pack->error);
    haul__os_draft_discard(draft);
    return ok;
}

static bool publish_pending(haul__pack *pack) {
    const char *name = pack->pending_file;
    pack->pending_file = NULL;
    if (!name)
        return true;
    if (!publish(pack, &pack->pending, name, pack->is_release ? CONTENT : CONTENT_AND_NAME))
        return false;
    haul__reuse_note_published(pack);
    return true;
}

bool haul__pack_publish_later(haul__pack *pack, haul__os_draft *draft, const char *name) {
    bool ok = publish_pending(pack);
    pack->pending = *draft;
    pack->pending_file = name;
    return ok;
}

bool haul__pack_end_bundles(haul__pack *pack, bool ok) {
    if (!ok && pack->pending_file)
        haul__os_draft_discard(&pack->pending);
    return ok && publish_pending(pack);
}

static bool publish_bytes(haul__pack *pack, const char *name, const haul__buffer *bytes, durability needed) {
    haul__os_draft draft;
    if (!haul__os_make_folders(pack->output, &pack->error) || !haul__os_draft_open(&draft, pack->output, &pack->error))
        return false;
    if (haul__os_draft_write(&draft, 0, bytes->data, bytes->size, &pack->error))
        return publish(pack, &draft, name, needed);
    haul__os_draft_discard(&draft);
    return false;
}

static bool publish_loose(haul__pack *pack, const char *folder, const haul__input *input, const haul__index_item *item,
                          uint8_t *buffer) {
    char name[sizeof HAUL__LOOSE_FOLDER + sizeof(haul__hex)], path[HAUL_LOCATOR_MAX];
    haul__hex hash = haul__hash_hex(item->entry.hash);
    bool is_there;
    (void)snprintf(name, sizeof name, HAUL__LOOSE_FOLDER "/%s", hash.text);
    if (!haul__path_join(pack->output, name, path, &pack->error) ||
        !haul__is_our_loose_file(pack, path, hash.text, &is_there))
        return false;
    if (is_there)
        return haul__pack_advance(pack, input->size);
    haul__os_draft draft;
    if (!haul__os_draft_open(&draft, folder, &pack->error))
        return false;
    bool ok = true;
    for (uint64_t at = 0; ok && at < input->size; at += HAUL__CHUNK) {
        size_t size = (size_t)HAUL__MIN(input->size - at, HAUL__CHUNK);
        ok = haul__pack_read(pack, input, at, buffer, size, &pack->error) &&
             haul__os_draft_write(&draft, at, buffer, size, &pack->error) && haul__pack_advance(pack, size);
    }
    if (ok)
        return publish(pack, &draft, name, NOTHING);
    haul__os_draft_discard(&draft);
    return false;
}

static bool publish_all_loose(haul__pack *pack, uint64_t *written) {
    char folder[HAUL_LOCATOR_MAX];
    uint8_t *buffer = haul__arena_alloc(&pack->allocator, &pack->arena, HAUL__CHUNK);
    bool ok = (buffer || haul__fail_memory(&pack->error)) &&
              haul__path_join(pack->output, HAUL__LOOSE_FOLDER, folder, &pack->error) &&
              haul__os_make_folders(folder, &pack->error);
    for (size_t i = 0; ok && i < HAUL__COUNT(pack->bundles, haul__planned); i++) {
        const haul__planned *bundle = &HAUL__ITEMS(pack->bundles, haul__planned)[i];
        for (size_t j = 0; ok && j < bundle->count; j++) {
            if (bundle->inputs[j]->has_loose_copy)
                continue;
            bundle->inputs[j]->has_loose_copy = true;
            ok = publish_loose(pack, folder, bundle->inputs[j], &bundle->items[j], buffer);
            *written += bundle->inputs[j]->size;
        }
    }
    return ok && haul__os_flush(folder, &pack->error);
}

static int compare_items(const void *a, const void *b) {
    const haul__index_item *left = a, *right = b;
    int order = left->name == right->name ? 0 : strcmp(left->name, right->name);
    return order ? order : (left->entry.bundle > right->entry.bundle) - (left->entry.bundle < right->entry.bundle);
}

static bool make_index(haul__pack *pack, haul__buffer *out, haul__hash *id) {
    const haul__planned *planned = HAUL__ITEMS(pack->bundles, haul__planned);
    haul__index_plan plan = {.bundle_count = HAUL__COUNT(pack->bundles, haul__planned),
                             .flags = pack->options.loose ? HAUL__INDEX_HAS_LOOSE : 0};
    for (size_t i = 0; i < plan.bundle_count; i++)
        plan.item_count += planned[i].count + planned[i].link_count;
    haul__index_item *items = haul__arena_alloc(&pack->allocator, &pack->arena, plan.item_count * sizeof *items),
                     *next = items;
    haul__index_bundle_item *bundles =
        haul__arena_alloc(&pack->allocator, &pack->arena, plan.bundle_count * sizeof *bundles);
    if (!items || !bundles)
        return haul__fail_memory(&pack->error);
    for (size_t i = 0; i < plan.bundle_count; i++) {
        haul__planned_fill_links(&planned[i]);
        bundles[i] = (haul__index_bundle_item){planned[i].name, planned[i].file, planned[i].size, planned[i].head_size};
        for (size_t j = 0; j < planned[i].count + planned[i].link_count; j++, next++) {
            *next = planned[i].items[j];
            next->entry.bundle = (uint32_t)i;
        }
    }
    qsort(items, plan.item_count, sizeof *items, compare_items);
    plan.items = items;
    plan.bundles = bundles;
    return haul__index_write(&pack->allocator, &plan, out, id, &pack->error);
}

static bool compress_index(haul__pack *pack, const haul__buffer *index, haul__buffer *out) {
    ZSTD_CCtx *context = ZSTD_createCCtx_advanced(haul__zstd_memory(&pack->allocator));
    size_t bound = ZSTD_compressBound(index->size);
    void *room = context ? haul__buffer_room(&pack->allocator, out, bound) : NULL;
    size_t size = room ? ZSTD_compressCCtx(context, room, bound, index->data, index->size, INDEX_LEVEL) : 0;
    ZSTD_freeCCtx(context);
    out->size = ZSTD_isError(size) ? 0 : size;
    return out->size || haul__fail_memory(&pack->error);
}

bool haul__pack_finish_release(haul__pack *pack, uint64_t *written) {
    haul__buffer index = {0}, packed = {0}, catalog = {0};
    haul__hash id = {0};
    char *name = pack->index_file, *packed_name = pack->packed_index_file;
    bool ok = (!pack->options.loose || publish_all_loose(pack, written)) && make_index(pack, &index, &id) &&
              compress_index(pack, &index, &packed);
    (void)snprintf(name, sizeof pack->index_file, "index-%s.bin", haul__hash_hex(id).text);
    (void)snprintf(packed_name, sizeof pack->packed_index_file, "index-%s.bin.zst", haul__hash_hex(id).text);
    ok = ok &&
         (haul__catalog_write_release(&pack->allocator, &pack->catalog, name, packed_name, &catalog) ||
          haul__fail_memory(&pack->error)) &&
         publish_bytes(pack, name, &index, CONTENT) && publish_bytes(pack, packed_name, &packed, CONTENT);
    if (ok)
        haul__os_sync_folder(pack->output);
    ok = ok && publish_bytes(pack, HAUL__CATALOG_NAME, &catalog, CONTENT_AND_NAME);
    *written += index.size + packed.size + catalog.size;
    haul__buffer_free(&pack->allocator, &index);
    haul__buffer_free(&pack->allocator, &packed);
    haul__buffer_free(&pack->allocator, &catalog);
    return ok;
}
