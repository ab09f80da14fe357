#include "output.h"
#include "session.h"
#include "system.h"

#include <string.h>

/* A file that is not named as a model may still be one, but finding out means reading it. */
enum { LARGEST_TO_EXAMINE = 16 << 20 };

static bool is_named_as_model(const char *file) {
    const char *extension = strrchr(file, '.');
    return extension && (strcasecmp(extension, ".gltf") == 0 || strcasecmp(extension, ".glb") == 0);
}

static bool spell(const char *name, char *out) {
    haul_error error;
    if (haul_locator_escape((haul_span){name, strlen(name)}, out, HAUL_LOCATOR_MAX, &error))
        return true;
    say_error(&error);
    return false;
}

/* Maps each name to whether several Fragments share it. */
static json_t *find_shared_names(haul_store *store, haul_asset asset) {
    json_t *shared = need_memory(json_object());
    haul_fragment fragment;
    for (size_t i = 0; haul_fragment_at(store, asset, i, &fragment); i++)
        if (json_object_set_new_nocheck(shared, fragment.name, json_boolean(json_object_get(shared, fragment.name))))
            out_of_memory();
    return shared;
}

/* Leaves out the aliases that would not load. Returns false if there are none. */
static bool print_fragments(haul_store *store, haul_asset asset, const char *file) {
    haul_fragment fragment;
    char name[HAUL_LOCATOR_MAX];
    json_t *shared = find_shared_names(store, asset);
    bool has_line = false;
    for (size_t i = 0; output_is_good() && haul_fragment_at(store, asset, i, &fragment); i++) {
        if (json_is_true(json_object_get(shared, fragment.name)) || !spell(fragment.name, name))
            continue;
        if (fragment.alias_of) {
            printf("\t%s#%s", file, name);
        } else {
            printf("%s%s#%s\t%s", has_line ? "\n" : "", file, name, fragment.type_name);
            has_line = true;
        }
    }
    json_decref(shared);
    if (has_line)
        putchar('\n');
    return has_line;
}

/* The store closes soon, and releases it. */
static haul_asset load_to_the_end(haul_store *store, const char *locator) {
    haul_asset asset = haul_load(store, locator, NULL);
    if (haul_wait(store, asset, 0) == HAUL_INVALID)
        out_of_memory();
    return asset;
}

static int print_file(haul_store *store, const char *file, uint64_t size) {
    bool is_model = is_named_as_model(file);
    /* Asking for a Fragment that is not there has the file parsed, if it is of a kind with Fragments, but makes none of
     * them and decodes no image. */
    char absent[HAUL_LOCATOR_MAX];
    if ((is_model || size <= LARGEST_TO_EXAMINE) && haul_locator_join(file, "#-", absent, sizeof absent, NULL) &&
        print_fragments(store, load_to_the_end(store, absent), file))
        return STATUS_OK;
    const haul_error *error = is_model ? haul_error_of(store, load_to_the_end(store, file)) : NULL;
    if (error)
        return say_error(error);
    puts(file);
    return STATUS_OK;
}

static int print_listing(haul_store *store, const char *locator) {
    haul_listing listing;
    haul_error error;
    bool is_listed = haul_list(store, locator, &listing, &error);
    int status = STATUS_OK;
    haul_info info;
    printable_text typed;
    /* A plain web server cannot list, and still has files. */
    if (listing.count <= 1 && *locator && haul_stat(store, locator, &info, NULL) && !info.is_folder)
        status = print_file(store, listing.count ? listing.locators[0] : printable(locator, &typed), info.size);
    else if (!is_listed)
        status = say_error(&error);
    else
        for (size_t i = 0; output_is_good() && i < listing.count; i++)
            puts(listing.locators[i]);
    haul_listing_release(&listing);
    return status;
}

static int run(arguments *args) {
    session reading = {0};
    session_next_option(&reading, args);
    if (args->operand_count > 1)
        misuse(args, "ls takes at most one Locator");

    haul_error error;
    int status = session_open_for_reading(&reading, args, &error)
                     ? print_listing(reading.store, reading.locators.count > 0 ? reading.locators.items[0] : "")
                     : say_error(&error);
    session_close(&reading);
    return status;
}

static const struct option options[] = {READING_OPTIONS, {0}};

const command ls_command = {
    .name = "ls",
    .summary = "List the files below a folder, or the Fragments of a file",
    .help = "Usage: haul ls [OPTION...] [LOCATOR]\n"
            "\n"
            "Lists every file below a folder, or in the whole Source: sorted, one Locator a\n"
            "line, each spelt so that it loads. To look inside an archive, give it as --from.\n"
            "\n"
            "For a model, it prints a line for each Fragment: its Locator, its type and its\n"
            "aliases, with tabs between them.\n"
            "\n"
            "Options:\n" READING_HELP "\n"
            "Examples:\n"
            "  haul ls --from game.tar.zst\n"
            "  haul ls models/hero.glb\n"
            "  haul ls --from https://cdn.example.com/game levels/1\n",
    .options = options,
    .run = run,
};
