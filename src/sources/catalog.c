#include "sources/catalog.h"

#include "base/error.h"
#include "base/names.h"

#include <jansson.h>
#include <string.h>

typedef struct parser {
    const haul_allocator *allocator;
    haul__catalog *catalog;
    haul_error *error;
} parser;

const char *haul__pattern_copy(const haul_allocator *allocator, haul__arena *arena, const char *text) {
    char *copy = haul__arena_text(allocator, arena, text);
    if (strstr(text, "://"))
        return copy;
    for (char *at = copy; at && (at = strchr(at, '\\'));)
        *at = '/';
    return !copy || haul__name_tidy(copy) ? copy : "";
}

bool haul__patterns_match(const haul__patterns *patterns, const char *name) {
    for (size_t i = 0; i < patterns->count; i++)
        if (haul__pattern_matches(patterns->items[i], name) &&
            (haul__is_pattern(patterns->items[i]) || strcmp(patterns->items[i], name) == 0))
            return true;
    return false;
}

static bool check_keys(const parser *self, json_t *object, const char *const *known, const char *advice) {
    for (void *field = json_object_iter(object); field; field = json_object_iter_next(object, field)) {
        haul__suggestion suggestion = {.wanted = json_object_iter_key(field)};
        const char *const *candidate = known;
        for (; *candidate && strcmp(*candidate, suggestion.wanted) != 0; candidate++)
            haul__suggestion_consider(&suggestion, *candidate);
        if (!*candidate) {
            haul__error_set(self->error, HAUL_ERROR_CATALOG, "the key \"%s\" is unknown", suggestion.wanted);
            haul__suggestion_append(&suggestion, advice, self->error);
            return false;
        }
    }
    return true;
}

static bool fail_kind(const parser *self, const char *key, const char *kind) {
    return haul__fail(self->error, HAUL_ERROR_CATALOG, "\"%s\" must be %s", key, kind);
}

static bool read_text(const parser *self, const json_t *object, const char *key, const char **text) {
    const json_t *value = json_object_get(object, key);
    if (!value)
        return true;
    if (!json_string_length(value))
        return fail_kind(self, key, "a string that is not empty");
    *text = haul__arena_text(self->allocator, &self->catalog->arena, json_string_value(value));
    return *text || haul__fail_memory(self->error);
}

static bool read_patterns(const parser *self, const json_t *object, const char *key, haul__patterns *patterns) {
    const json_t *array = json_object_get(object, key);
    if (!array)
        return true;
    if (!json_is_array(array))
        return fail_kind(self, key, "a list of strings");
    patterns->items =
        haul__arena_alloc(self->allocator, &self->catalog->arena, json_array_size(array) * sizeof(char *));
    if (!patterns->items)
        return haul__fail_memory(self->error);
    for (; patterns->count < json_array_size(array); patterns->count++) {
        const char *text = json_string_value(json_array_get(array, patterns->count));
        if (!text)
            return fail_kind(self, key, "a list of strings");
        const char *copy = patterns->items[patterns->count] =
            haul__pattern_copy(self->allocator, &self->catalog->arena, text);
        if (!copy)
            return haul__fail_memory(self->error);
        if (!*copy)
            return haul__fail(self->error, HAUL_ERROR_CATALOG,
                              "\"%s\" in \"%s\" names nothing inside the Source; write it relative to this file", text,
                              key);
    }
    return true;
}

/* For a label. A file's name may truly have such spaces. */
static const char *trim(char *text) {
    size_t start = strspn(text, " "), end = strlen(text);
    if (start == end)
        return text;
    while (text[end - 1] == ' ')
        text[--end] = 0;
    return text + start;
}

static bool read_bundle(const parser *self, json_t *object, haul__catalog_bundle *bundle) {
    if (!json_is_object(object))
        return haul__fail(self->error, HAUL_ERROR_CATALOG, "it must be an object");
    if (!check_keys(self, object, (const char *const[]){"name", "file", "size", "assets", NULL},
                    "use name, file, size or assets") ||
        !read_text(self, object, "name", &bundle->name) || !read_text(self, object, "file", &bundle->file) ||
        !read_patterns(self, object, "assets", &bundle->assets))
        return false;
    /* Some tools write every number with a point. */
    const json_t *size = json_object_get(object, "size");
    double bytes = json_number_value(size);
    if (size && (!json_is_number(size) || bytes < 0 || bytes > (double)INT64_MAX || bytes != (double)(uint64_t)bytes))
        return fail_kind(self, "size", "a whole number of bytes, without quotes");
    bundle->size = bytes > 0 ? (uint64_t)bytes : HAUL_SIZE_UNKNOWN;
    if (bundle->name)
        bundle->name = trim((char *)bundle->name);
    if (!bundle->file && (!bundle->name || !bundle->assets.items))
        return haul__fail(self->error, HAUL_ERROR_CATALOG,
                          "give it a \"file\" that exists, or a \"name\" and \"assets\" for haul pack");
    if (!bundle->name)
        bundle->name = haul__arena_text(self->allocator, &self->catalog->arena, haul__show(bundle->file).text);
    return bundle->name || haul__fail_memory(self->error);
}

static bool read_bundles(const parser *self, const json_t *array) {
    haul__catalog *catalog = self->catalog;
    if (array && !json_is_array(array))
        return fail_kind(self, "bundles", "a list");
    catalog->bundles =
        haul__arena_alloc(self->allocator, &catalog->arena, json_array_size(array) * sizeof *catalog->bundles);
    if (!catalog->bundles)
        return haul__fail_memory(self->error);
    for (size_t i = 0; i < json_array_size(array); catalog->bundle_count = ++i)
        if (!read_bundle(self, json_array_get(array, i), &catalog->bundles[i]))
            return haul__fail(self->error, self->error->code, "bundle %zu: %s", i + 1, self->error->message);
    return true;
}

static bool read_process_rule(const parser *self, json_t *object, haul__process_rule *rule) {
    if (!json_is_object(object))
        return haul__fail(self->error, HAUL_ERROR_CATALOG, "it must be an object");
    if (!check_keys(self, object, (const char *const[]){"assets", "processor", "settings", "keep_original", NULL},
                    "use assets, processor, settings or keep_original") ||
        !read_patterns(self, object, "assets", &rule->assets) ||
        !read_text(self, object, "processor", &rule->processor))
        return false;
    const json_t *keeps = json_object_get(object, "keep_original");
    rule->drops_original = json_is_false(keeps);
    rule->settings = json_incref(json_object_get(object, "settings"));
    if (keeps && !json_is_boolean(keeps))
        return fail_kind(self, "keep_original", "true or false");
    if (rule->settings && !json_is_object(rule->settings))
        return fail_kind(self, "settings", "an object");
    return (rule->assets.items && rule->processor) ||
           haul__fail(self->error, HAUL_ERROR_CATALOG, "give it \"assets\" and a \"processor\"");
}

static bool read_process(const parser *self, const json_t *array) {
    haul__catalog *catalog = self->catalog;
    if (!array)
        return true;
    if (!json_is_array(array))
        return fail_kind(self, "process", "a list");
    catalog->process =
        haul__arena_alloc(self->allocator, &catalog->arena, json_array_size(array) * sizeof *catalog->process);
    if (!catalog->process)
        return haul__fail_memory(self->error);
    catalog->process_count = json_array_size(array);
    for (size_t i = 0; i < catalog->process_count; i++)
        if (!read_process_rule(self, json_array_get(array, i), &catalog->process[i]))
            return haul__fail(self->error, self->error->code, "process rule %zu: %s", i + 1, self->error->message);
    return true;
}

static bool read_release(const parser *self, const json_t *release) {
    if (!release)
        return true;
    json_int_t format = json_integer_value(json_object_get(release, "format"));
    if (format > HAUL__RELEASE_VERSION)
        return haul__fail(self->error, HAUL_ERROR_UNSUPPORTED,
                          "the release has format %lld, and haul " HAUL_VERSION " reads format %d; upgrade haul",
                          (long long)format, HAUL__RELEASE_VERSION);
    if (!read_text(self, release, "index", &self->catalog->index) ||
        !read_text(self, release, "packed_index", &self->catalog->packed_index))
        return false;
    return (format == HAUL__RELEASE_VERSION && self->catalog->index) ||
           fail_kind(self, "release", "as haul pack wrote it; pack again");
}

static haul__catalog_name *add_name(const parser *self, haul__map *map, const char *key) {
    haul__arena *arena = &self->catalog->arena;
    const char *name = map == &self->catalog->aliases ? haul__pattern_copy(self->allocator, arena, key)
                                                      : haul__arena_text(self->allocator, arena, key);
    if (name && !*name)
        return haul__error_set(self->error, HAUL_ERROR_CATALOG,
                               "\"%s\" is no name inside the Source; write it relative to this file", key),
               NULL;
    haul__catalog_name *added = name ? (haul__catalog_name *)haul__named_find(map, name) : NULL;
    if (added)
        return added;
    if (name && (added = haul__arena_alloc(self->allocator, arena, sizeof *added))) {
        added->named.name = name;
        if (haul__named_insert(self->allocator, map, &added->named))
            return added;
    }
    return (void)haul__fail_memory(self->error), NULL;
}

static bool read_target(const parser *self, json_t *table, const char *key, haul__catalog_name *name) {
    return read_text(self, table, key, &name->target);
}

static bool read_tag(const parser *self, json_t *table, const char *key, haul__catalog_name *name) {
    return read_patterns(self, table, key, &name->files);
}

static bool read_variants(const parser *self, json_t *table, const char *key, haul__catalog_name *name) {
    json_t *object = json_object_get(table, key);
    if (!json_is_object(object))
        return fail_kind(self, key, "an object, such as { \"fr\": \"fr/title.png\" }");
    name->variant_count = 0;
    name->variants =
        haul__arena_alloc(self->allocator, &self->catalog->arena, json_object_size(object) * sizeof *name->variants);
    if (!name->variants)
        return haul__fail_memory(self->error);
    for (void *field = json_object_iter(object); field; field = json_object_iter_next(object, field)) {
        haul__variant *variant = &name->variants[name->variant_count++];
        if (!(variant->preference =
                  haul__arena_text(self->allocator, &self->catalog->arena, json_object_iter_key(field))))
            return haul__fail_memory(self->error);
        if (!read_text(self, object, variant->preference, &variant->target))
            return false;
    }
    return true;
}

/* These tables are also what a release carries along. */
static bool read_table(const parser *self, const json_t *root, const char *key, haul__map *map,
                       bool (*read)(const parser *self, json_t *table, const char *key, haul__catalog_name *name)) {
    json_t *table = json_object_get(root, key);
    if (!table)
        return true;
    if (!json_is_object(table))
        return fail_kind(self, key, "an object");
    for (void *field = json_object_iter(table); field; field = json_object_iter_next(table, field)) {
        haul__catalog_name *name = add_name(self, map, json_object_iter_key(field));
        if (!name || !read(self, table, json_object_iter_key(field), name))
            return haul__error_prefix(self->error, key), false;
    }
    return json_object_set(self->catalog->carried, key, table) == 0 || haul__fail_memory(self->error);
}

const char *haul__catalog_target(const haul__catalog_name *alias, const char *preferences) {
    for (; alias->variant_count && *preferences; preferences += strlen(preferences) + 1)
        for (size_t i = 0; i < alias->variant_count; i++)
            if (strcmp(alias->variants[i].preference, preferences) == 0)
                return strcmp(alias->variants[i].target, alias->named.name) != 0 ? alias->variants[i].target : NULL;
    return alias->target;
}

const char *haul__catalog_alias(const haul__catalog *catalog, const char *name, const char *preferences) {
    const haul__catalog_name *alias = (haul__catalog_name *)haul__named_closest(&catalog->aliases, name);
    const char *target = alias ? haul__catalog_target(alias, preferences) : NULL;
    if (!target || strcmp(alias->named.name, name) == 0)
        return target;
    return alias->target || haul__names_alike(target, name) ? NULL : target;
}

bool haul__catalog_alias_variants(const haul_allocator *allocator, const haul__catalog *catalog, const char *name,
                                  const char *preferences, haul__buffer *out) {
    for (const haul__named *key = NULL; (key = haul__named_next_alike(&catalog->aliases, name, key));) {
        const char *target = haul__catalog_target((const haul__catalog_name *)key, preferences);
        /* One that only corrects a spelling adds nothing to the file that it leads to. */
        if (target && !haul__names_alike(target, name) &&
            !haul__buffer_append(allocator, out, key->name, strlen(key->name) + 1))
            return false;
    }
    return true;
}

static bool read_root(const parser *self, json_t *root) {
    if (!json_is_object(root))
        return haul__fail(self->error, HAUL_ERROR_CATALOG, "it must hold one object, in { }");
    static const char *const keys[] = {"ids",     "aliases", "tags",    "variants", "exclude",
                                       "bundles", "process", "release", NULL};
    if (!read_release(self, json_object_get(root, "release")) ||
        !check_keys(self, root, keys, "use ids, aliases, tags, variants, exclude, bundles or process") ||
        !read_patterns(self, root, "exclude", &self->catalog->exclude) ||
        !read_bundles(self, json_object_get(root, "bundles")) || !read_process(self, json_object_get(root, "process")))
        return false;
    haul__catalog *catalog = self->catalog;
    catalog->carried = json_object();
    return read_table(self, root, "ids", &catalog->ids, read_target) &&
           read_table(self, root, "aliases", &catalog->aliases, read_target) &&
           read_table(self, root, "tags", &catalog->tags, read_tag) &&
           read_table(self, root, "variants", &catalog->aliases, read_variants);
}

/* Its mark, or the zero half of a first character. */
static bool is_utf16(const haul_bytes *text) {
    return text->size >= 2 && (memcmp(text->data, "\xFF\xFE", 2) == 0 || memcmp(text->data, "\xFE\xFF", 2) == 0 ||
                               !text->data[0] != !text->data[1]);
}

bool haul__catalog_parse(const haul_allocator *allocator, const haul_bytes *text, const char *where,
                         haul__catalog *catalog, haul_error *error) {
    *catalog = (haul__catalog){0};
    if (is_utf16(text))
        return haul__fail(error, HAUL_ERROR_CATALOG, "%s is saved as UTF-16; save it as UTF-8", where);
    size_t mark = text->size >= 3 && memcmp(text->data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    if (text->size == mark)
        return haul__fail(error, HAUL_ERROR_CATALOG, "%s is empty; write { } in it, or remove it", where);
    json_error_t syntax;
    json_t *root = json_loadb((const char *)text->data + mark, text->size - mark, JSON_REJECT_DUPLICATES, &syntax);
    if (!root)
        return haul__fail(error, HAUL_ERROR_CATALOG,
                          "%s, line %d, column %d: %s; it must be JSON in UTF-8, with no comments, no comma before "
                          "} or ], and \"/\" between folders",
                          where, syntax.line, syntax.column, syntax.text);
    haul_error cause = {0};
    bool ok = read_root(&(parser){allocator, catalog, &cause}, root);
    json_decref(root);
    return ok || haul__fail(error, cause.code, "%s: %s", where, cause.message);
}

void haul__catalog_free(const haul_allocator *allocator, haul__catalog *catalog) {
    json_decref(catalog->carried);
    for (size_t i = 0; i < catalog->process_count; i++)
        json_decref(catalog->process[i].settings);
    haul__map_free(allocator, &catalog->aliases);
    haul__map_free(allocator, &catalog->ids);
    haul__map_free(allocator, &catalog->tags);
    haul__arena_free(allocator, &catalog->arena);
    *catalog = (haul__catalog){0};
}

bool haul__catalog_write_release(const haul_allocator *allocator, const haul__catalog *catalog, const char *index,
                                 const char *packed_index, haul__buffer *out) {
    json_t *root = json_pack("{s:{s:i,s:s,s:s}}", "release", "format", HAUL__RELEASE_VERSION, "index", index,
                             "packed_index", packed_index);
    bool is_whole = root && (!catalog->carried || json_object_update(root, catalog->carried) == 0);
    size_t size = is_whole ? json_dumpb(root, NULL, 0, JSON_INDENT(2)) : 0;
    char *room = size ? haul__buffer_room(allocator, out, size) : NULL;
    bool ok = room && json_dumpb(root, room, size, JSON_INDENT(2)) == size;
    out->size += ok ? size : 0;
    json_decref(root);
    return ok && haul__buffer_append(allocator, out, "\n", 1);
}
