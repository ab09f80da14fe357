#include "sources/redirect.h"

#include "base/error.h"
#include "base/names.h"
#include "sources/mounts.h"

#include <stdio.h>

static const char *target_of(const haul__source *source, bool is_id, const char *name) {
    const haul__catalog *catalog = &source->edition->catalog;
    if (!is_id)
        return haul__catalog_alias(catalog, name, (char *)source->sources->preferences.data);
    const haul__catalog_name *id = (haul__catalog_name *)haul__named_closest(&catalog->ids, name);
    return id ? id->target : NULL;
}

const char *haul__known_alias(const haul__address *address) {
    char name[HAUL_LOCATOR_MAX];
    haul__source *source = address->source;
    bool is_layered = source == source->sources->local && source->sources->mounts.stack.size;
    if (address->fragment_at < address->length ||
        (!address->is_id && !is_layered && !source->edition->catalog.aliases.count))
        return NULL;
    haul__address_name(address, name);
    if (!is_layered)
        return target_of(source, address->is_id, name);
    for (uint32_t below = HAUL__ABOVE_ALL; below > HAUL__LOCAL_LAYER; below = source->layer) {
        source =
            address->is_id ? haul__layer_under(source->sources, below) : haul__layer_for(source->sources, name, below);
        const char *target =
            target_of(source, address->is_id, address->is_id ? name : haul__name_below_like(name, source->folder));
        if (target || (!address->is_id && source->is_listed))
            return target;
    }
    return NULL;
}

/* The instructor goes along. */
static haul__step aim(const haul__fetch *fetch, const char *locator, haul__address *target, haul_error *error) {
    const char *mark = strchr(fetch->text, '?');
    size_t length = strcspn(locator, "#");
    char joined[HAUL_LOCATOR_MAX + 1];
    (void)snprintf(joined, sizeof joined, "%.*s%s%s%s", (int)length, locator,
                   !mark                          ? ""
                   : memchr(locator, '?', length) ? "&"
                                                  : "?",
                   mark ? mark + 1 : "", locator + length);
    haul__source *source = fetch->source;
    char whole[HAUL_LOCATOR_MAX];
    return haul__layer_locator(source, joined, whole, error) &&
                   haul__address_resolve(source->sources, source->layer ? source->sources->local : source, whole,
                                         target, error)
               ? HAUL__STEP_DONE
               : HAUL__STEP_FAILED;
}

bool haul__respell_prefix(const haul__fetch *fetch, haul__address *target) {
    char path[HAUL_LOCATOR_MAX];
    if (fetch->is_id || fetch->options.is_catalog || haul__name_below(fetch->name, fetch->source->folder))
        return false;
    (void)snprintf(path, sizeof path, "%.*s", (int)strcspn(fetch->text + fetch->path_at, "?"),
                   fetch->text + fetch->path_at);
    return aim(fetch, path, target, NULL) == HAUL__STEP_DONE;
}

void haul__fail_unknown_name(const haul__source *source, const haul__map *table, const char *kind, const char *name,
                             haul_error *error) {
    const haul__named *one = haul__named_next_alike(table, name, NULL),
                      *other = one ? haul__named_next_alike(table, name, one) : NULL;
    if (other) {
        haul__error_set(error, HAUL_ERROR_AMBIGUOUS,
                        "the %s \"%s\" differs only in letter case or Unicode form from \"%s\"", kind, name, one->name);
        for (; other; other = haul__named_next_alike(table, name, other))
            haul__error_set(error, error->code, "%s and \"%s\"", error->message, other->name);
        haul__error_set(error, error->code, "%s; write one of them exactly", error->message);
        return;
    }
    haul__suggestion suggestion = {.wanted = name};
    haul__map_node *node = NULL;
    for (size_t i = 0; i < HAUL__SUGGESTION_CANDIDATES && (node = haul__map_walk(table, node)); i++)
        haul__suggestion_consider(&suggestion, ((haul__named *)node)->name);
    haul__error_set(error, HAUL_ERROR_NOT_FOUND, "the catalog of %s has no %s \"%s\"", haul__show(source->root).text,
                    kind, name);
    bool has_answer = source->state == HAUL__SOURCE_READY && source->answer.code;
    haul__suggestion_append(&suggestion, has_answer ? source->answer.message : "add it to " HAUL__CATALOG_NAME, error);
}

haul__step haul__find_alias(const haul__fetch *fetch, haul__address *target, haul_error *error) {
    const haul__source *source = fetch->source;
    const char *name = fetch->ticket.wanted.name, *locator = target_of(source, fetch->is_id, name);
    if (locator)
        return aim(fetch, locator, target, error);
    if (!fetch->is_id)
        return HAUL__STEP_AGAIN;
    haul__fail_unknown_name(source, &source->edition->catalog.ids, "id", name, error);
    return HAUL__STEP_FAILED;
}

bool haul__note_loose_variants(haul__fetch *fetch, const haul__buffer *locators) {
    for (size_t at = 0; at < locators->size; at += strlen((char *)locators->data + at) + 1) {
        const char *path = haul__name_below((char *)locators->data + at, fetch->source->root);
        char name[HAUL_LOCATOR_MAX];
        if (path && haul_locator_unescape((haul_span){path, strlen(path)}, name, sizeof name, NULL) &&
            haul__is_variant(name, fetch->ticket.wanted.name) &&
            !haul__buffer_append(fetch->source->sources->allocator, &fetch->ticket.variants, name, strlen(name) + 1))
            return false;
    }
    return true;
}

/* What a bundle is said to hold counts only when no bundle or folder has shown the true spelling. */
static bool add_listed_variants(haul__fetch *fetch, const haul__roster *roster) {
    const char *name = fetch->ticket.wanted.name;
    return haul__named_find(&roster->listed, name) ||
           haul__named_variants(fetch->source->sources->allocator, &roster->listed, name, &fetch->ticket.variants);
}

static bool gather_variants(haul__fetch *fetch, haul_error *error) {
    haul__sources *sources = fetch->source->sources;
    haul__edition *edition = fetch->edition;
    haul__buffer *variants = &fetch->ticket.variants;
    const char *name = fetch->ticket.wanted.name;
    if (!haul__catalog_alias_variants(sources->allocator, &edition->catalog, name, (char *)sources->preferences.data,
                                      variants) ||
        (!variants->size &&
         (!add_listed_variants(fetch, &edition->roster) || !add_listed_variants(fetch, &fetch->source->added))))
        return haul__fail_memory(error);
    if (!edition->has_index)
        return true;
    haul__unlock(sources->scheduler);
    bool ok = haul__index_variants(&(haul__index_reader){&edition->index, NULL, error}, name, variants);
    haul__lock(sources->scheduler);
    return ok;
}

haul__step haul__find_variant(haul__fetch *fetch, haul__address *target, haul_error *error) {
    const haul__buffer *variants = &fetch->ticket.variants;
    if (!gather_variants(fetch, error))
        return HAUL__STEP_FAILED;
    if (!variants->size)
        return HAUL__STEP_AGAIN;
    /* One name may have come from several places. */
    const char *first = (char *)variants->data;
    size_t distinct = 0;
    haul__error_set(error, HAUL_ERROR_AMBIGUOUS, "it differs only in letter case or Unicode form from");
    for (size_t at = 0, earlier; at < variants->size; at += strlen(first + at) + 1) {
        for (earlier = 0; strcmp(first + earlier, first + at) != 0;)
            earlier += strlen(first + earlier) + 1;
        if (earlier == at)
            haul__error_set(error, error->code, "%s%s \"%s\"", error->message, distinct++ ? " and" : "", first + at);
    }
    if (distinct > 1)
        return haul__error_set(error, error->code, "%s; write one of them exactly", error->message), HAUL__STEP_FAILED;
    char locator[HAUL_LOCATOR_MAX];
    size_t prefix = (size_t)snprintf(locator, sizeof locator, "%s", fetch->source->prefix);
    if (!haul_locator_escape((haul_span){first, strlen(first)}, locator + prefix, sizeof locator - prefix, error))
        return HAUL__STEP_FAILED;
    return aim(fetch, locator, target, error);
}
