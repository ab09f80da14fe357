/* Players who have the previous release fetch only the frames whose content they lack. For a small file that is a frame
 * full of neighbours which they have already, so such files are also put together in one extra bundle. */
#include "pack/job.h"

#include "base/error.h"

#include <stdlib.h>

#define UPDATE_NAME "update"

/* Less does not pay for one more file and request. */
enum { LEAST_SAVING = 32 * 1024 };

/* Whether the previous release is this one, with an update bundle after the others. */
static bool is_packed_again(const haul__pack *pack, const haul__index_reader *previous) {
    size_t count = HAUL__COUNT(pack->bundles, haul__planned);
    char name[HAUL__NAME_MAX], file[HAUL__NAME_MAX];
    uint64_t size;
    bool is_same = previous->index->sections[HAUL__SECTION_BUNDLES].count == count + 1;
    for (uint32_t i = 0; is_same && i < count; i++)
        is_same = haul__index_bundle(previous, i, name, file, &size) &&
                  strcmp(file, HAUL__ITEMS(pack->bundles, haul__planned)[i].file) == 0;
    return is_same && haul__index_bundle(previous, (uint32_t)count, name, file, &size) &&
           strcmp(name, UPDATE_NAME) == 0;
}

/* A name's entries are in the order of their bundles, so the update's is the last. */
static void choose_as_before(haul__pack *pack, const haul__index_reader *previous) {
    for (size_t i = 0; i < HAUL__COUNT(pack->inputs, haul__input); i++) {
        haul__input *input = &HAUL__ITEMS(pack->inputs, haul__input)[i];
        haul__entry entry;
        uint32_t number;
        bool is_found = haul__index_find(previous, input->name, &number, &entry) && number != HAUL__NO_ENTRY;
        while (is_found && (entry.flags & HAUL__ENTRY_REPEATS))
            is_found = haul__index_entry(previous, ++number, &entry, NULL);
        input->is_in_update = is_found && entry.bundle == HAUL__COUNT(pack->bundles, haul__planned);
    }
}

static int compare_hashes(const void *a, const void *b) {
    return memcmp(a, b, sizeof(haul__hash));
}

static bool gather_known(haul__pack *pack, const haul__index_reader *previous, haul__buffer *known) {
    haul__entry entry;
    uint32_t count = previous->index->sections[HAUL__SECTION_ENTRIES].count;
    for (uint32_t i = 0; i < count && haul__index_entry(previous, i, &entry, NULL); i++)
        if (!haul__buffer_append(&pack->allocator, known, &entry.hash, sizeof entry.hash))
            return haul__fail_memory(&pack->error);
    if (known->size)
        qsort(known->data, HAUL__COUNT(*known, haul__hash), sizeof(haul__hash), compare_hashes);
    return true;
}

static bool is_sharing(const haul__entry *entry) {
    return entry->size <= HAUL__CHUNK && entry->inner;
}

static bool is_new(const haul__buffer *known, const haul__entry *entry) {
    return is_sharing(entry) && entry->size &&
           (!known->size ||
            !bsearch(&entry->hash, known->data, HAUL__COUNT(*known, haul__hash), sizeof(haul__hash), compare_hashes));
}

/* Chooses the new files of the shared frame that starts with item `*next`, unless they are most of it, and moves past
 * that frame. Returns about how many bytes that saves a player. */
static uint64_t choose_in_frame(const haul__planned *bundle, const haul__buffer *known, size_t *next) {
    const haul__entry *first = &bundle->items[*next].entry;
    uint64_t all = 0, fresh = 0;
    size_t start = *next;
    for (; *next < bundle->count; ++*next) {
        const haul__entry *entry = &bundle->items[*next].entry;
        if (is_sharing(entry) && entry->offset != first->offset)
            break;
        all += is_sharing(entry) ? entry->size : 0;
        fresh += is_new(known, entry) ? entry->size : 0;
    }
    if (!fresh || fresh > all / 2)
        return 0;
    for (size_t i = start; i < *next; i++)
        haul__input_content(bundle->inputs[i])->is_in_update |= is_new(known, &bundle->items[i].entry);
    return first->extent * (all - fresh) / all;
}

static bool choose_new_files(haul__pack *pack, const haul__index_reader *previous, bool *is_worth_it) {
    haul__buffer known = {0};
    uint64_t saving = 0;
    bool ok = gather_known(pack, previous, &known);
    for (size_t i = 0; ok && i < HAUL__COUNT(pack->bundles, haul__planned); i++) {
        const haul__planned *bundle = &HAUL__ITEMS(pack->bundles, haul__planned)[i];
        for (size_t next = 0; next < bundle->count && !haul__original_of(bundle->items[next].name);)
            if (is_sharing(&bundle->items[next].entry))
                saving += choose_in_frame(bundle, &known, &next);
            else
                next++;
    }
    haul__buffer_free(&pack->allocator, &known);
    *is_worth_it = saving >= LEAST_SAVING;
    return ok;
}

static bool add_chosen(haul__pack *pack) {
    haul__buffer chosen = {0};
    uint64_t size = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < HAUL__COUNT(pack->inputs, haul__input); i++) {
        haul__input *input = &HAUL__ITEMS(pack->inputs, haul__input)[i];
        input->is_in_update = haul__input_content(input)->is_in_update;
        size += input->is_in_update ? input->size : 0;
        ok = !input->is_in_update || haul__buffer_append(&pack->allocator, &chosen, &input, sizeof(void *)) ||
             haul__fail_memory(&pack->error);
    }
    /* Readers take the smallest bundle that holds a file, so a large one would lie unused. */
    ok = ok &&
         (!size || size > pack->options.bundle_size ||
          haul__pack_add_bundle(pack, UPDATE_NAME, HAUL__ITEMS(chosen, haul__input *), HAUL__COUNT(chosen, void *)));
    haul__buffer_free(&pack->allocator, &chosen);
    return ok;
}

/* An index that cannot be read costs only the saving. */
bool haul__pack_plan_update(haul__pack *pack) {
    char path[HAUL_LOCATOR_MAX];
    haul_bytes bytes = {0};
    haul_error error = {0};
    haul__index index;
    bool exists = pack->previous_index && haul__path_join(pack->output, pack->previous_index, path, &error) &&
                  haul__read_whole(&pack->allocator, path, &bytes, &error);
    haul__medium medium = haul__medium_of(&bytes);
    exists =
        exists && haul__index_open(&index, &pack->allocator, &medium, (haul__index_place){.size = bytes.size}, &error);
    haul_bytes_release(&bytes);
    if (!exists)
        return error.code != HAUL_ERROR_MEMORY || haul__fail_memory(&pack->error);
    haul__index_reader previous = {&index, NULL, &error};
    bool ok = true, is_worth_it = is_packed_again(pack, &previous);
    if (is_worth_it)
        choose_as_before(pack, &previous);
    else
        ok = choose_new_files(pack, &previous, &is_worth_it);
    haul__index_close(&index);
    return ok && (!is_worth_it || add_chosen(pack));
}
