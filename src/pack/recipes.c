/* From the catalog's "process" rules and the options to a recipe for each file. The first rule that matches wins. */
#include "pack/processing.h"

#include "base/error.h"
#include "base/names.h"

#include <haul/image.h>
#include <jansson.h>

#define NO_PROCESSOR "none"

static bool check_processors(haul__pack *pack) {
    const haul_processor *all = pack->options.processors;
    for (size_t i = 0; i < pack->options.processor_count; i++) {
        if (!all || !all[i].name || !*all[i].name || !all[i].process || strcmp(all[i].name, NO_PROCESSOR) == 0)
            return haul__fail(&pack->error, HAUL_ERROR_ARGUMENT,
                              "a processor needs a `process`, and a name other than \"" NO_PROCESSOR "\"");
        for (size_t j = 0; j <= i; j++) {
            const char *other = j < i ? all[j].name : HAUL_IMAGE_PROCESSOR;
            if (haul__form_of(other) == haul__form_of(all[i].name) && strcmp(other, all[i].name) != 0)
                return haul__fail(&pack->error, HAUL_ERROR_ARGUMENT,
                                  "an index cannot tell the processors \"%s\" and \"%s\" apart; rename one",
                                  all[i].name, other);
        }
    }
    return true;
}

static bool find_processor(haul__pack *pack, const char *name, haul_processor *processor) {
    haul__suggestion suggestion = {.wanted = name};
    for (size_t i = pack->options.processor_count; i--;) {
        if (strcmp(pack->options.processors[i].name, name) == 0)
            return *processor = pack->options.processors[i], true;
        haul__suggestion_consider(&suggestion, pack->options.processors[i].name);
    }
    if (strcmp(name, HAUL_IMAGE_PROCESSOR) == 0)
        return haul__image_processor(pack, processor);
    if (strcmp(name, NO_PROCESSOR) == 0)
        return *processor = (haul_processor){.name = NO_PROCESSOR}, true;
    haul__suggestion_consider(&suggestion, HAUL_IMAGE_PROCESSOR);
    haul__error_set(&pack->error, HAUL_ERROR_CATALOG, HAUL__CATALOG_NAME ": there is no processor \"%s\"", name);
    haul__suggestion_append(&suggestion, "pack with the program that gives it to haul_pack", &pack->error);
    return false;
}

static bool check_settings(haul__pack *pack, const haul_processor *processor, json_t *settings) {
    for (void *field = processor->settings ? json_object_iter(settings) : NULL; field;
         field = json_object_iter_next(settings, field)) {
        haul__suggestion suggestion = {.wanted = json_object_iter_key(field)};
        const char *const *key = processor->settings;
        for (; *key && strcmp(*key, suggestion.wanted) != 0; key++)
            haul__suggestion_consider(&suggestion, *key);
        if (!*key) {
            haul__error_set(&pack->error, HAUL_ERROR_CATALOG,
                            HAUL__CATALOG_NAME ": the processor \"%s\" has no setting \"%s\"", processor->name,
                            suggestion.wanted);
            haul__suggestion_append(&suggestion, "take it out", &pack->error);
            return false;
        }
    }
    return true;
}

static const char *settings_text(haul__pack *pack, const json_t *settings) {
    enum { FLAGS = JSON_COMPACT | JSON_SORT_KEYS };
    if (!settings)
        return "{}";
    size_t size = json_dumpb(settings, NULL, 0, FLAGS);
    char *text = size ? haul__arena_alloc(&pack->allocator, &pack->arena, size + 1) : NULL;
    return text && json_dumpb(settings, text, size, FLAGS) == size ? text : NULL;
}

static haul__recipe *make_recipe(haul__pack *pack, const haul__process_rule *rule) {
    haul__recipe *recipe = haul__arena_alloc(&pack->allocator, &pack->arena, sizeof *recipe);
    if (!recipe || !(recipe->settings = settings_text(pack, rule->settings)))
        return (void)haul__fail_memory(&pack->error), NULL;
    const haul_processor *processor = &recipe->processor;
    if (!find_processor(pack, rule->processor, &recipe->processor) || !check_settings(pack, processor, rule->settings))
        return NULL;
    const char *texts[] = {processor->name, processor->version ? processor->version : "", recipe->settings};
    haul__hash hashes[3];
    for (size_t i = 0; i < 3; i++)
        hashes[i] = haul__hash_of(texts[i], strlen(texts[i]));
    recipe->hash = haul__hash_of(hashes, sizeof hashes);
    recipe->rule = rule;
    return recipe;
}

static bool follow_rule(haul__pack *pack, const haul__process_rule *rule, const haul__recipe **of_inputs) {
    const haul__recipe *recipe = make_recipe(pack, rule);
    haul__buffer matches = {0};
    haul_error owner;
    haul__error_set(&owner, HAUL_OK, "processor %s", rule->processor);
    bool ok = recipe && haul__pack_match_rule(
                            pack, &(haul__catalog_bundle){.name = owner.message, .assets = rule->assets}, &matches);
    for (size_t i = 0; ok && i < HAUL__COUNT(matches, void *); i++) {
        const haul__input *input = HAUL__ITEMS(matches, haul__input *)[i];
        const haul__recipe **own = &of_inputs[input - HAUL__ITEMS(pack->inputs, haul__input)];
        if (!*own && strcmp(input->name, HAUL__CATALOG_NAME) != 0)
            *own = recipe;
    }
    haul__buffer_free(&pack->allocator, &matches);
    return ok;
}

static bool cook_other_images(haul__pack *pack, const haul__recipe **of_inputs) {
    haul__process_rule *rule = &pack->image_rule;
    rule->processor = HAUL_IMAGE_PROCESSOR;
    if (pack->options.mipmaps && !(rule->settings = json_pack("{s:s}", "mipmaps", "color")))
        return haul__fail_memory(&pack->error);
    const haul__recipe *recipe = make_recipe(pack, rule);
    for (size_t i = 0; recipe && i < HAUL__COUNT(pack->inputs, haul__input); i++)
        if (!of_inputs[i] && haul__is_cookable_image(HAUL__ITEMS(pack->inputs, haul__input)[i].name))
            of_inputs[i] = recipe;
    return recipe != NULL;
}

bool haul__recipes_assign(haul__pack *pack, const haul__recipe **of_inputs) {
    bool ok = check_processors(pack);
    for (size_t i = 0; ok && i < pack->catalog.process_count; i++)
        ok = follow_rule(pack, &pack->catalog.process[i], of_inputs);
    return ok && (!pack->options.cook || cook_other_images(pack, of_inputs));
}
