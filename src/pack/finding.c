/* Gives each input the list of its dependencies, from the finder that claims it. */
#include "pack/finding.h"

#include "archive/dependencies.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/names.h"
#include "sources/address.h"

#include <haul/gltf.h>
#include <haul/loader.h>

#include <stdio.h>

/* Every player downloads the index. A Fragment that does not fit only gets no head start. */
enum { MOST_FRAGMENT_BYTES = 400 };

typedef struct reference {
    haul__named named; /* the Locator */
    const char *type;
    bool is_unconditional;
    size_t used;
    char fragments[MOST_FRAGMENT_BYTES];
} reference;

typedef struct search {
    haul_finding finding;
    haul__pack *pack;
    haul__arena arena;
    haul__map by_locator;
    haul__buffer references; /* of reference *, as they were found */
} search;

/* False for what lies outside the folder, and for the file's own Fragments. */
static bool resolve(const char *name, const char *text, char *locator) {
    char base[HAUL_LOCATOR_MAX];
    haul_locator parts;
    if (!*text || *text == '#' || !haul_locator_escape((haul_span){name, strlen(name)}, base, sizeof base, NULL) ||
        !haul_locator_resolve(base, text, locator, HAUL_LOCATOR_MAX, NULL) ||
        !haul_locator_parse(locator, &parts, NULL))
        return false;
    return parts.scheme.length ? haul__starts_like(locator, HAUL__ID_PREFIX)
                               : parts.path.length && !haul__name_below(locator, "..");
}

static reference *find_or_add(search *self, const char *locator, const char *type) {
    const haul_allocator *allocator = &self->pack->allocator;
    for (haul__named *named = NULL; (named = haul__named_next_alike(&self->by_locator, locator, named));)
        if (strcmp(named->name, locator) == 0 && strcmp(((reference *)named)->type, type) == 0)
            return (reference *)named;
    reference *added = haul__arena_alloc(allocator, &self->arena, sizeof *added);
    return added && (added->named.name = haul__arena_text(allocator, &self->arena, locator)) &&
                   (added->type = haul__arena_text(allocator, &self->arena, type)) &&
                   haul__named_insert(allocator, &self->by_locator, &added->named) &&
                   haul__buffer_append(allocator, &self->references, (const void *)&added, sizeof(void *))
               ? added
               : NULL;
}

static void add_fragment(reference *self, const char *fragment) {
    size_t size = strlen(fragment) + 2;
    haul__dependency so_far = {.fragments = {self->fragments, self->used}};
    if (size <= sizeof self->fragments - self->used && (!self->used || !haul__dependency_serves(&so_far, fragment)))
        self->used += (size_t)snprintf(self->fragments + self->used, size, "#%s", fragment) + 1;
}

bool haul_finding_add(haul_finding *finding, const char *text, const haul_type *type, const char *fragment) {
    char locator[HAUL_LOCATOR_MAX];
    if (!text || (type && !type->name))
        return haul__fail(finding->error, HAUL_ERROR_ARGUMENT, "a dependency needs a reference, and its type a name");
    if (!resolve(finding->name, text, locator))
        return true;
    reference *found = find_or_add(HAUL__CONTAINER(finding, search, finding), locator, type ? type->name : "");
    if (!found)
        return haul__fail_memory(finding->error);
    found->is_unconditional |= !fragment;
    if (fragment)
        add_fragment(found, fragment);
    return true;
}

static bool append_text(const search *self, haul__buffer *list, const char *text) {
    return haul__buffer_append(&self->pack->allocator, list, text, strlen(text) + 1);
}

static bool keep_list(const search *self, const haul_type *type, haul__input *input) {
    haul__pack *pack = self->pack;
    haul__buffer list = {0};
    bool ok = append_text(self, &list, type->name);
    for (size_t i = 0; ok && i < HAUL__COUNT(self->references, void *); i++) {
        const reference *found = HAUL__ITEMS(self->references, reference *)[i];
        /* A bare "#" says that only the whole file needs it. */
        bool is_bare = !found->used;
        ok = append_text(self, &list, found->named.name) && append_text(self, &list, found->type) &&
             (found->is_unconditional ||
              (is_bare ? append_text(self, &list, "#")
                       : haul__buffer_append(&pack->allocator, &list, found->fragments, found->used)));
    }
    char *kept = ok ? haul__arena_take(&pack->allocator, &pack->arena, list.size) : NULL;
    if (kept)
        input->dependencies = (haul_span){memcpy(kept, list.data, list.size), list.size};
    haul__buffer_free(&pack->allocator, &list);
    return kept || haul__fail_memory(&pack->error);
}

static bool claims(const haul_dependency_finder *finder, const char *name) {
    size_t length = strlen(name);
    for (const char *const *extension = finder->extensions; *extension; extension++) {
        const char *text = *extension + (**extension == '.');
        if (strlen(text) < length && name[length - strlen(text) - 1] == '.' && haul__ends_like(name, text))
            return true;
    }
    return false;
}

static bool call_finder(search *self, const haul_dependency_finder *finder, const haul__input *input) {
    haul_finding *finding = &self->finding;
    haul_bytes bytes = {0};
    uint8_t *data = haul__bytes_create(&self->pack->allocator, (size_t)HAUL__MIN(input->size, SIZE_MAX), &bytes);
    bool ok = data ? haul__pack_read(self->pack, input, 0, data, bytes.size, finding->error)
                   : haul__fail_memory(finding->error);
    finding->bytes = bytes;
    ok = ok && finder->find(finding);
    haul_bytes_release(&bytes);
    if (!ok && !finding->error->code)
        haul__error_set(finding->error, HAUL_ERROR_DECODE, "%s",
                        *finding->error->message ? finding->error->message : "its dependencies could not be found");
    return ok;
}

static bool search_input(haul__pack *pack, const haul_dependency_finder *finder, haul__input *input) {
    haul_error error = {0};
    search self = {.finding = {.name = input->name, .user = finder->user, .error = &error}, .pack = pack};
    bool ok = finder->find ? call_finder(&self, finder, input) : haul__find_in_gltf(&self.finding, pack, input);
    if (!ok)
        haul__error_set(&pack->error, error.code, "%s: %s", input->name, error.message);
    ok = ok && (!self.references.size || keep_list(&self, finder->type, input));
    haul__buffer_free(&pack->allocator, &self.references);
    haul__map_free(&pack->allocator, &self.by_locator);
    haul__arena_free(&pack->allocator, &self.arena);
    return ok && haul__pack_advance(pack, 0);
}

bool haul__pack_find_dependencies(haul__pack *pack) {
    const haul_dependency_finder gltf = {.type = &haul_type_gltf,
                                         .extensions = (const char *const[]){"gltf", "glb", NULL}},
                                 *finders = pack->options.finders;
    for (size_t i = 0; i < pack->options.finder_count; i++)
        if (!finders || !finders[i].type || !finders[i].type->name || !finders[i].extensions || !finders[i].find)
            return haul__fail(&pack->error, HAUL_ERROR_ARGUMENT,
                              "a finder of dependencies needs a type with a name, extensions and a `find`");
    for (size_t i = 0; i < HAUL__COUNT(pack->inputs, haul__input); i++) {
        haul__input *input = &HAUL__ITEMS(pack->inputs, haul__input)[i];
        size_t left = pack->options.finder_count;
        while (left && !claims(&finders[left - 1], input->name))
            left--;
        if ((left || claims(&gltf, input->name)) && !search_input(pack, left ? &finders[left - 1] : &gltf, input))
            return false;
    }
    return true;
}
