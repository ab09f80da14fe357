/* How a Source comes to know its bundles: from its catalog, its index or the program. */
#include "sources/source.h"

#include "base/error.h"
#include "base/names.h"
#include "sources/address.h"
#include "sources/search.h"

/* Ties go by the catalog's order, whenever the catalog arrives. */
static const uint64_t first_added_rank = UINT64_C(1) << 32;

static bool list_name(haul__source *source, haul__roster *roster, haul__bundle *bundle, const char *name) {
    haul__sources *sources = source->sources;
    haul__listed *first = (haul__listed *)haul__named_find(&roster->listed, name);
    haul__listed *listed = haul__arena_alloc(sources->allocator, &sources->arena, sizeof *listed);
    if (!listed)
        return false;
    *listed = (haul__listed){.named.name = name, .bundle = bundle, .next = first ? first->next : NULL};
    if (first)
        first->next = listed;
    return first || haul__named_insert(sources->allocator, &roster->listed, &listed->named);
}

static bool list_assets(haul__source *source, haul__roster *roster, haul__bundle *bundle,
                        const haul__patterns *assets) {
    haul__sources *sources = source->sources;
    haul__patterns *patterns = &bundle->patterns;
    if (assets->items &&
        !(patterns->items = haul__arena_alloc(sources->allocator, &sources->arena, assets->count * sizeof(char *))))
        return false;
    for (size_t i = 0; assets->items && i < assets->count; i++) {
        if (haul__is_pattern(assets->items[i]))
            patterns->items[patterns->count++] = assets->items[i];
        else if (!list_name(source, roster, bundle, assets->items[i]))
            return false;
    }
    return (assets->items && !patterns->count) ||
           (haul__buffer_append(sources->allocator, &roster->searched, &bundle, sizeof(void *)) &&
            haul__search_add(roster, bundle));
}

bool haul__source_add_bundle(haul__source *source, haul__roster *roster, const haul__catalog_bundle *bundle,
                             uint64_t rank, bool immutable, haul_error *error) {
    haul__address address;
    char locator[HAUL_LOCATOR_MAX];
    if (!haul__address_resolve(source->sources, source, bundle->file, &address, error))
        return false;
    if (address.source->archive)
        return haul__fail(
            error, HAUL_ERROR_UNSUPPORTED,
            "the bundle %s would lie inside an archive; keep it beside it, and name it by an absolute Locator",
            haul__show(bundle->file).text);
    if (!haul__source_locator(address.source, haul__address_request(&address), locator, error))
        return false;
    haul__bundle *added = haul__bundle_create(source, address.source->port, bundle->name, locator);
    if (!added)
        return haul__fail_memory(error);
    added->size = bundle->size;
    added->rank = rank;
    added->is_immutable = immutable;
    added->named_host = address.named_host;
    return list_assets(source, roster, added, &bundle->assets) || haul__fail_memory(error);
}

bool haul__source_add_own_bundle(haul__source *source, const char *locator, const haul_bundle_options *options,
                                 haul_error *error) {
    haul__sources *sources = source->sources;
    haul__shown shown = haul__show(locator ? locator : "");
    haul__catalog_bundle bundle = {
        options->name ? options->name : shown.text, locator, options->size ? options->size : HAUL_SIZE_UNKNOWN, {0}};
    haul__patterns *assets = &bundle.assets;
    while (options->assets && options->assets[assets->count])
        assets->count++;
    if (options->assets &&
        !(assets->items = haul__arena_alloc(sources->allocator, &sources->arena, assets->count * sizeof(char *))))
        return haul__fail_memory(error);
    for (size_t i = 0; i < assets->count; i++) {
        if (!(assets->items[i] = haul__pattern_copy(sources->allocator, &sources->arena, options->assets[i])))
            return haul__fail_memory(error);
        if (!*assets->items[i])
            return haul__fail(error, HAUL_ERROR_ARGUMENT,
                              "%s: \"%s\" names nothing inside the Source; write it relative to the Local", shown.text,
                              options->assets[i]);
    }
    return haul__source_add_bundle(source, &source->added, &bundle, first_added_rank + source->added_bundles++,
                                   options->immutable, error);
}

haul__bundle *haul__source_indexed_bundle(haul__source *source, haul__edition *edition, uint32_t number,
                                          haul_error *error) {
    if (number < edition->index.sections[HAUL__SECTION_BUNDLES].count && edition->indexed_bundles[number])
        return edition->indexed_bundles[number];
    char name[HAUL__NAME_MAX], file[HAUL__NAME_MAX], locator[HAUL_LOCATOR_MAX];
    uint64_t size;
    if (!haul__index_bundle(&(haul__index_reader){&edition->index, NULL, error}, number, name, file, &size) ||
        !haul__source_name_locator(source, file, locator, error))
        return NULL;
    haul__bundle *bundle = haul__bundle_create(source, source->port, name, locator);
    if (!bundle)
        return (void)haul__fail_memory(error), NULL;
    bundle->size = size;
    bundle->rank = number;
    bundle->is_immutable = true;
    bundle->release = edition;
    return edition->indexed_bundles[number] = bundle;
}

void haul__roster_free(const haul_allocator *allocator, haul__roster *roster) {
    haul__map_free(allocator, &roster->listed);
    haul__buffer_free(allocator, &roster->searched);
    haul__search_free(allocator, roster);
}
