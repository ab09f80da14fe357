#include "command.h"
#include "output.h"

#include <string.h>

enum { OPTION_AGAINST = LONG_OPTION, OPTION_JSON };

static bool combine(const arguments *args, const char *base, char *out, haul_error *error) {
    char joined[HAUL_LOCATOR_MAX];
    const char *reference = args->operands[0];
    for (size_t i = 1; i < args->operand_count; i++) {
        if (!haul_locator_join(reference, args->operands[i], out, HAUL_LOCATOR_MAX, error))
            return false;
        reference = memcpy(joined, out, strlen(out) + 1);
    }
    return base ? haul_locator_resolve(base, reference, out, HAUL_LOCATOR_MAX, error)
                : haul_locator_normalize(reference, out, HAUL_LOCATOR_MAX, error);
}

static json_t *part_json(haul_span part) {
    return part.length > 0 ? json_stringn(part.text, part.length) : NULL;
}

static int print_parts(const char *locator) {
    haul_locator parts;
    haul_error error;
    if (!haul_locator_parse(locator, &parts, &error))
        return say_error(&error);
    char url[HAUL_LOCATOR_MAX], path[HAUL_LOCATOR_MAX];
    bool has_url = haul_locator_to_url(locator, url, sizeof url, NULL);
    bool has_path = haul_locator_to_path(locator, HAUL_PATH_NATIVE, path, sizeof path, NULL);
    /* The OS path is decoded, so it may hold anything: JSON escapes it, or it is null if it is not UTF-8. */
    print_json_line(json_pack("{s:s, s:o?, s:s%, s:o?, s:o?, s:s?, s:o?}", "locator", locator, "scheme",
                              part_json(parts.scheme), "path", parts.path.length > 0 ? parts.path.text : "",
                              parts.path.length, "instructor", part_json(parts.instructor), "fragment",
                              part_json(parts.fragment), "url", has_url ? url : NULL, "os_path",
                              has_path ? json_string(path) : NULL),
                    JSON_ENSURE_ASCII);
    return STATUS_OK;
}

static int run(arguments *args) {
    const char *base = NULL;
    bool json = false;
    for (int option; (option = next_option(args)) != 0;) {
        if (option == OPTION_AGAINST)
            base = args->value;
        else
            json = true;
    }
    if (args->operand_count == 0)
        misuse(args, "locate needs a Locator");

    char locator[HAUL_LOCATOR_MAX];
    haul_error error;
    if (!combine(args, base, locator, &error))
        return say_error(&error);
    printable_text safe;
    printable(locator, &safe);
    if (json)
        return print_parts(safe.text);
    puts(safe.text);
    return STATUS_OK;
}

static const struct option options[] = {
    {"help", no_argument, NULL, 'h'},
    {"against", required_argument, NULL, OPTION_AGAINST},
    {"json", no_argument, NULL, OPTION_JSON},
    {0},
};

const command locate_command = {
    .name = "locate",
    .summary = "Join or resolve Locators, and print the normal form",
    .help = "Usage: haul locate [OPTION...] LOCATOR...\n"
            "\n"
            "Joins the Locators and prints the normal form. It reads no file.\n"
            "\n"
            "Options:\n"
            "  --against BASE  Resolve the result as a reference found in the file BASE\n"
            "  --json          Print the parts, the URL and the OS path\n"
            "\n"
            "Examples:\n"
            "  haul locate https://cdn.example.com/game models/hero.glb '#Mesh0'\n"
            "  haul locate --against models/hero.gltf ../textures/skin.png\n"
            "  haul locate --json 'file:///music/F%23.ogg'\n",
    .options = options,
    .run = run,
};
