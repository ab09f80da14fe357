/* Finds files with the same content. Only those of equal size are read, large ones whole only if a sample of them is
 * equal too, and none that is as it was in the last run. */
#include "pack/plan.h"

#include "base/error.h"
#include "pack/work.h"

#include <stdlib.h>

#define LIST_NAME "haul-twins.list"

/* Anything smaller costs about as much as the link that would stand for it. */
enum { SMALLEST_TWIN = 512, SAMPLE = 16 * 1024 };

/* They lie in different bundles, or a scan hides one and not the other, so no link leads from one kind to another. */
typedef enum kind { PLAIN, COOKED, ORIGINAL } kind;

typedef struct suspect {
    haul__input *input;
    uint64_t size;
    kind kind;
    haul__hash hash; /* of what was read last */
} suspect;

/* The hash of some of a file, by the file's stamp and how much that was. */
typedef struct memo {
    haul__hash key, hash;
} memo;

typedef struct search {
    haul__pack *pack;
    haul__buffer suspects, scratch;
    haul__work_list earlier; /* of memo, sorted */
    haul__buffer memos;
} search;

static int compare_content(const suspect *left, const suspect *right) {
    if (left->size != right->size)
        return left->size < right->size ? -1 : 1;
    return left->kind != right->kind ? (int)left->kind - (int)right->kind
                                     : memcmp(&left->hash, &right->hash, sizeof left->hash);
}

static int compare_suspects(const void *a, const void *b) {
    int order = compare_content(a, b);
    return order ? order : haul__input_order(((const suspect *)a)->input, ((const suspect *)b)->input);
}

static int compare_memos(const void *a, const void *b) {
    return memcmp(a, b, sizeof(haul__hash));
}

/* Sorts the suspects, and keeps those that are like another. */
static void keep_alike(search *self) {
    suspect *suspects = HAUL__ITEMS(self->suspects, suspect);
    size_t count = HAUL__COUNT(self->suspects, suspect), kept = 0;
    if (count)
        qsort(suspects, count, sizeof *suspects, compare_suspects);
    for (size_t i = 0; i < count; i++)
        if ((kept && !compare_content(&suspects[kept - 1], &suspects[i])) ||
            (i + 1 < count && !compare_content(&suspects[i], &suspects[i + 1])))
            suspects[kept++] = suspects[i];
    self->suspects.size = kept * sizeof *suspects;
}

static bool read_hash(search *self, const haul__input *input, uint64_t length, haul__hash *hash) {
    haul__pack *pack = self->pack;
    uint8_t *bytes = haul__buffer_room(&pack->allocator, &self->scratch, HAUL__CHUNK);
    if (!bytes)
        return haul__fail_memory(&pack->error);
    for (uint64_t done = 0; done < length; done += HAUL__CHUNK) {
        size_t size = (size_t)HAUL__MIN(length - done, HAUL__CHUNK);
        if (!haul__pack_read(pack, input, (input->size - length) / 2 + done, bytes, size, &pack->error) ||
            !haul__pack_advance(pack, 0))
            return false;
        const haul__hash chain[] = {*hash, haul__hash_of(bytes, size)};
        *hash = haul__hash_of(chain, sizeof chain);
    }
    return true;
}

/* Of `length` bytes from the middle, since files of one format start alike. */
static bool learn_hash(search *self, suspect *one, uint64_t length) {
    const haul__hash parts[] = {one->input->stamp, haul__hash_of(&length, sizeof length)};
    memo found = {.key = haul__hash_of(parts, sizeof parts)};
    const haul__work_list *earlier = &self->earlier;
    bool is_stamped = haul__is_stamped(one->input->stamp);
    const memo *known = is_stamped && earlier->bytes.size > earlier->at
                            ? bsearch(&found, earlier->bytes.data + earlier->at,
                                      (earlier->bytes.size - earlier->at) / sizeof found, sizeof found, compare_memos)
                            : NULL;
    if (!known && !read_hash(self, one->input, length, &found.hash))
        return false;
    one->hash = found.hash = known ? known->hash : found.hash;
    return !is_stamped || haul__work_put(self->pack, &self->memos, &found, sizeof found);
}

static bool narrow(search *self) {
    suspect *suspects = HAUL__ITEMS(self->suspects, suspect);
    keep_alike(self);
    for (size_t i = 0; i < HAUL__COUNT(self->suspects, suspect); i++)
        if (!learn_hash(self, &suspects[i], HAUL__MIN(suspects[i].size, SAMPLE)))
            return false;
    keep_alike(self);
    for (size_t i = 0; i < HAUL__COUNT(self->suspects, suspect); i++)
        if (suspects[i].size > SAMPLE && !learn_hash(self, &suspects[i], suspects[i].size))
            return false;
    keep_alike(self);
    for (size_t i = 0; i < HAUL__COUNT(self->suspects, suspect); i++)
        suspects[i].input->first_twin = i && !compare_content(&suspects[i - 1], &suspects[i])
                                            ? suspects[i - 1].input->first_twin
                                            : suspects[i].input;
    return true;
}

static bool add_suspects(search *self, const haul__buffer *inputs, kind uncooked) {
    for (size_t i = 0; i < HAUL__COUNT(*inputs, haul__input); i++) {
        haul__input *input = &HAUL__ITEMS(*inputs, haul__input)[i];
        suspect added = {input, input->size, .kind = input->form ? COOKED : uncooked};
        if (input->size >= SMALLEST_TWIN &&
            !haul__buffer_append(&self->pack->allocator, &self->suspects, &added, sizeof added))
            return haul__fail_memory(&self->pack->error);
    }
    return true;
}

bool haul__pack_find_twins(haul__pack *pack) {
    search self = {.pack = pack};
    if (pack->work.is_open)
        haul__work_load(pack, LIST_NAME, SAMPLE, &self.earlier);
    bool ok =
        add_suspects(&self, &pack->inputs, PLAIN) && add_suspects(&self, &pack->originals, ORIGINAL) && narrow(&self);
    if (ok && pack->work.is_open && self.memos.size) {
        qsort(self.memos.data, HAUL__COUNT(self.memos, memo), sizeof(memo), compare_memos);
        haul__work_save(pack, LIST_NAME, SAMPLE, &self.memos);
    }
    haul_bytes_release(&self.earlier.bytes);
    haul__buffer_free(&pack->allocator, &self.suspects);
    haul__buffer_free(&pack->allocator, &self.scratch);
    haul__buffer_free(&pack->allocator, &self.memos);
    return ok;
}
