/* Removes what earlier releases left in the output. A file goes only if both its name and its content show that haul
 * wrote it. */
#include "pack/existing.h"

#include "base/error.h"
#include "base/names.h"

#include <stdio.h>
#include <stdlib.h>

enum { HEX_LENGTH = sizeof(haul__hex) - 1 };

typedef struct pruner {
    haul__pack *pack;
    haul_pack_result *result;
    haul__buffer used;   /* of uint64_t, sorted: the hashes of the new release's file names */
    haul__buffer unused; /* names, each with its NUL */
    const char *prefix;  /* of the names in the folder that is being listed */
    bool has_loose_folder, lacks_memory;
} pruner;

/* It ignores letter case, since on some file systems "UI-1.tar" is the file that the release calls "ui-1.tar". */
static uint64_t key_of(const char *leaf) {
    return haul__hash_name(leaf, strlen(leaf));
}

static int compare_keys(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static bool keep(pruner *self, const char *leaf) {
    uint64_t key = key_of(leaf);
    return haul__buffer_append(&self->pack->allocator, &self->used, &key, sizeof key);
}

static bool gather_used(pruner *self) {
    haul__pack *pack = self->pack;
    bool ok = keep(self, pack->index_file) && keep(self, pack->packed_index_file);
    for (size_t i = 0; ok && i < HAUL__COUNT(pack->bundles, haul__planned); i++) {
        const haul__planned *bundle = &HAUL__ITEMS(pack->bundles, haul__planned)[i];
        ok = keep(self, bundle->file);
        for (size_t j = 0; ok && pack->options.loose && j < bundle->count; j++)
            ok = keep(self, haul__hash_hex(bundle->items[j].entry.hash).text);
    }
    if (!ok)
        return haul__fail_memory(&pack->error);
    qsort(self->used.data, HAUL__COUNT(self->used, uint64_t), sizeof(uint64_t), compare_keys);
    return true;
}

static bool consider(void *user, const char *leaf, haul__os_kind kind) {
    pruner *self = user;
    uint64_t key = key_of(leaf);
    self->has_loose_folder |= kind == HAUL__OS_FOLDER && strcmp(leaf, HAUL__LOOSE_FOLDER) == 0;
    if (kind != HAUL__OS_FILE ||
        bsearch(&key, self->used.data, HAUL__COUNT(self->used, uint64_t), sizeof key, compare_keys))
        return true;
    const haul_allocator *allocator = &self->pack->allocator;
    self->lacks_memory = !haul__buffer_append(allocator, &self->unused, self->prefix, strlen(self->prefix)) ||
                         !haul__buffer_append(allocator, &self->unused, leaf, strlen(leaf) + 1);
    return !self->lacks_memory;
}

static bool gather_unused(pruner *self, const char *prefix) {
    haul__pack *pack = self->pack;
    char folder[HAUL_LOCATOR_MAX];
    self->prefix = prefix;
    bool ok = haul__path_join(pack->output, prefix, folder, &pack->error) &&
              haul__os_list(folder, consider, self, &pack->error);
    return self->lacks_memory ? haul__fail_memory(&pack->error) : ok;
}

/* Whether `name` is `start`, a hash and `end`. With no `start`, any stem and a "-" will do. */
static bool has_shape(const char *name, const char *start, const char *end, haul__hex *hash) {
    size_t length = strlen(name), tail = HEX_LENGTH + strlen(end);
    if (length <= tail)
        return false;
    const char *digits = name + length - tail;
    (void)snprintf(hash->text, sizeof hash->text, "%.*s", (int)HEX_LENGTH, digits);
    return strspn(hash->text, "0123456789abcdef") == HEX_LENGTH && strcmp(digits + HEX_LENGTH, end) == 0 &&
           (start ? length - tail == strlen(start) && strncmp(name, start, length - tail) == 0
                  : digits[-1] == '-' && !strchr(name, '/'));
}

static bool recognise(haul__pack *pack, const char *name, const char *path, bool *is_ours) {
    haul__hex hash;
    *is_ours = false;
    if (has_shape(name, HAUL__LOOSE_FOLDER "/", "", &hash))
        return haul__is_our_loose_file(pack, path, hash.text, is_ours);
    if (has_shape(name, "index-", ".bin.zst", &hash))
        return haul__is_our_packed_index(pack, path, hash.text, is_ours);
    if (has_shape(name, NULL, ".tar", &hash) || has_shape(name, NULL, ".tar.zst", &hash))
        return haul__is_our_bundle(pack, path, is_ours);
    *is_ours = has_shape(name, "index-", ".bin", &hash) && haul__is_our_index(path, hash.text);
    return true;
}

static bool remove_if_ours(pruner *self, const char *name) {
    haul__pack *pack = self->pack;
    char path[HAUL_LOCATOR_MAX];
    haul__os_info info;
    bool is_ours;
    if (!haul__path_join(pack->output, name, path, &pack->error) || !recognise(pack, name, path, &is_ours))
        return false;
    if (!is_ours)
        return true;
    if (!haul__os_stat(path, &info, &pack->error) || !haul__os_remove(path, &pack->error))
        return false;
    self->result->pruned_files++;
    self->result->pruned_bytes += info.size;
    haul__pack_note(pack, name, "removed, since the release no longer uses it");
    return true;
}

bool haul__pack_prune(haul__pack *pack, haul_pack_result *result) {
    pruner self = {.pack = pack, .result = result};
    bool ok = gather_used(&self) && gather_unused(&self, "") &&
              (!self.has_loose_folder || gather_unused(&self, HAUL__LOOSE_FOLDER "/"));
    for (size_t at = 0; ok && at < self.unused.size; at += strlen((char *)self.unused.data + at) + 1)
        ok = remove_if_ours(&self, (char *)self.unused.data + at);
    haul__buffer_free(&pack->allocator, &self.used);
    haul__buffer_free(&pack->allocator, &self.unused);
    if (!ok)
        haul__error_prefix(&pack->error, "the new release is in place, but pruning stopped");
    return ok;
}
