#include "command.h"
#include "output.h"
#include "progress_bar.h"
#include "system.h"

#include <haul/pack.h>

enum {
    OPTION_STORE = LONG_OPTION,
    OPTION_LOOSE,
    OPTION_PRUNE,
    OPTION_LEVEL,
    OPTION_BUNDLE_SIZE,
    OPTION_THREADS,
    OPTION_COOK,
    OPTION_MIPMAPS,
    OPTION_WORK,
    OPTION_CLEAN
};

static bool show_progress(void *user, uint64_t bytes_done, uint64_t bytes) {
    (void)user;
    progress_bar_show(bytes > 0 ? (double)bytes_done / (double)bytes : 1, bytes_done, bytes);
    return !is_interrupted();
}

static const char *read_options(arguments *args, haul_pack_options *options) {
    const char *output = NULL;
    for (int option; (option = next_option(args)) != 0;) {
        switch (option) {
        case OPTION_STORE:
            options->store = true;
            break;
        case OPTION_LOOSE:
            options->loose = true;
            break;
        case OPTION_PRUNE:
            options->prune = true;
            break;
        case OPTION_COOK:
            options->cook = true;
            break;
        case OPTION_MIPMAPS:
            options->mipmaps = true;
            break;
        case OPTION_WORK:
            options->work_folder = args->value;
            break;
        case OPTION_CLEAN:
            options->incremental = false;
            break;
        case OPTION_LEVEL:
            options->level = integer_value(args, 1, 19);
            break;
        case OPTION_BUNDLE_SIZE:
            options->bundle_size = size_value(args);
            break;
        case OPTION_THREADS:
            /* The main thread counts here, so 0 means what it does for the other commands: no other thread. */
            options->threads = integer_value(args, 0, MOST_THREADS);
            if (options->threads == 0)
                options->threads = 1;
            break;
        default:
            output = args->value;
        }
    }
    return output;
}

static void report_cooking(const haul_pack_result *result) {
    size_text before, after;
    double growth =
        (double)result->cooked_bytes / (double)(result->cooked_input_bytes ? result->cooked_input_bytes : 1);
    say("cooked %zu file%s (%zu unchanged) from %s to %s (%+.0f%%)", result->cooked_files, plural(result->cooked_files),
        result->reused_cooked_files, readable_size(result->cooked_input_bytes, &before),
        readable_size(result->cooked_bytes, &after), 100 * (growth - 1));
    say("kept %s of originals, which only reading their bytes downloads, and dropped %s",
        readable_size(result->kept_original_bytes, &before),
        readable_size(result->cooked_input_bytes - result->kept_original_bytes, &after));
}

static int run(arguments *args) {
    haul_pack_options options = {.on_note = say_message, .on_progress = show_progress, .incremental = true};
    const char *output = read_options(args, &options);
    if (args->operand_count != 1 || !*args->operands[0])
        misuse(args, "pack takes one folder, as in: haul pack assets -o dist");
    if (!output || !*output)
        misuse(args, "pack needs -o OUT: a folder to publish, a .tar or a .tar.zst");
    if (options.work_folder && (!*options.work_folder || !options.incremental))
        misuse(args, "--work takes a folder, and does not go with --clean");

    catch_interruptions();
    haul_pack_result result;
    haul_error error;
    if (!haul_pack(args->operands[0], output, &options, &result, &error)) {
        say_error(&error);
        return error.code == HAUL_ERROR_ARGUMENT ? STATUS_MISUSE : STATUS_FAILED;
    }
    size_text input, packed;
    if (result.cooked_files)
        report_cooking(&result);
    else if (options.cook)
        say("there was no image to cook");
    say("packed %zu file%s (%s) into %zu bundle%s (%s): %s", result.files, plural(result.files),
        readable_size(result.input_bytes, &input), result.bundles, plural(result.bundles),
        readable_size(result.output_bytes, &packed), output);
    if (options.prune)
        say("pruned %zu file%s (%s)", result.pruned_files, plural(result.pruned_files),
            readable_size(result.pruned_bytes, &packed));
    return STATUS_OK;
}

static const struct option options[] = {
    {"help", no_argument, NULL, 'h'},
    {"output", required_argument, NULL, 'o'},
    {"store", no_argument, NULL, OPTION_STORE},
    {"loose", no_argument, NULL, OPTION_LOOSE},
    {"prune", no_argument, NULL, OPTION_PRUNE},
    {"cook", no_argument, NULL, OPTION_COOK},
    {"mipmaps", no_argument, NULL, OPTION_MIPMAPS},
    {"work", required_argument, NULL, OPTION_WORK},
    {"clean", no_argument, NULL, OPTION_CLEAN},
    {"level", required_argument, NULL, OPTION_LEVEL},
    {"bundle-size", required_argument, NULL, OPTION_BUNDLE_SIZE},
    {"threads", required_argument, NULL, OPTION_THREADS},
    {0},
};

const command pack_command = {
    .name = "pack",
    .summary = "Pack a folder into one bundle, or into a release to publish",
    .help = "Usage: haul pack [OPTION...] DIR -o OUT\n"
            "\n"
            "Packs DIR into one bundle if OUT ends in .tar or .tar.zst, and otherwise into a\n"
            "folder of static files for any web server, following the rules of DIR/haul.json.\n"
            "Packing again skips what is unchanged and keeps the names of such bundles, and\n"
            "a run that fails or is interrupted leaves the previous output whole.\n"
            "\n"
            "Options:\n"
            "  -o, --output OUT    Where to write\n"
            "  --store             Leave a release's bundles uncompressed\n"
            "  --loose             A release also carries each file on its own\n"
            "  --prune             Then remove the files that only earlier releases use\n"
            "  --cook              Turn images into KTX2, which loads several times faster\n"
            "  --mipmaps           With --cook, give them mip levels\n"
            "  --work DIR          Where to remember work (.OUT.haul-work, beside OUT)\n"
            "  --clean             Do all the work again, and remember none\n"
            "  --level N           zstd's level, from 1 to 19 (4)\n"
            "  --bundle-size SIZE  The most input in a bundle that no rule names (8M)\n"
            "  --threads N         Threads in all (one for each core)\n"
            "\n"
            "Examples:\n"
            "  haul pack assets -o dist\n"
            "  haul pack assets -o dist --cook\n"
            "  haul pack assets -o game.tar.zst --level 19\n"
            "  haul pack assets -o dist --loose --bundle-size 2M\n",
    .options = options,
    .run = run,
};
