/* The originals of cooked files lie apart, so that nobody downloads them unasked. */
#include "pack/job.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

static int compare_names(const void *a, const void *b) {
    return strcmp((*(haul__input *const *)a)->name, (*(haul__input *const *)b)->name);
}

static bool add_addresses(haul__pack *pack, const haul__buffer *inputs, haul__buffer *addresses) {
    for (size_t i = 0; i < HAUL__COUNT(*inputs, haul__input); i++) {
        const haul__input *input = &HAUL__ITEMS(*inputs, haul__input)[i];
        if (!haul__buffer_append(&pack->allocator, addresses, (const void *)&input, sizeof(void *)))
            return haul__fail_memory(&pack->error);
    }
    return true;
}

static bool add_bundles(haul__pack *pack, const haul__buffer *originals) {
    size_t first = HAUL__COUNT(pack->bundles, haul__planned);
    if (!haul__pack_split(pack, HAUL__ITEMS(*originals, haul__input *), HAUL__COUNT(*originals, void *)))
        return false;
    for (size_t i = first; i < HAUL__COUNT(pack->bundles, haul__planned); i++) {
        haul__planned *bundle = &HAUL__ITEMS(pack->bundles, haul__planned)[i];
        char name[32];
        const char *start = bundle->inputs[0]->name;
        (void)snprintf(name, sizeof name, "originals-%.8s", haul__hash_hex(haul__hash_of(start, strlen(start))).text);
        if (!(bundle->name = haul__arena_text(&pack->allocator, &pack->arena, name)))
            return haul__fail_memory(&pack->error);
    }
    return true;
}

/* Their prefix sorts them to its end. */
static bool join_lone_bundle(haul__pack *pack, haul__buffer *all) {
    if (!add_addresses(pack, &pack->inputs, all))
        return false;
    if (all->size)
        qsort(all->data, HAUL__COUNT(*all, void *), sizeof(void *), compare_names);
    pack->bundles.size = 0;
    return haul__pack_add_bundle(pack, "", HAUL__ITEMS(*all, haul__input *), HAUL__COUNT(*all, void *));
}

bool haul__pack_plan_originals(haul__pack *pack) {
    haul__buffer chosen = {0};
    bool ok =
        !pack->originals.size || (add_addresses(pack, &pack->originals, &chosen) &&
                                  (pack->is_release ? add_bundles(pack, &chosen) : join_lone_bundle(pack, &chosen)));
    haul__buffer_free(&pack->allocator, &chosen);
    return ok;
}
