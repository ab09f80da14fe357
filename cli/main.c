#include "command.h"
#include "near_name.h"
#include "output.h"
#include "system.h"

#include <haul/haul.h>

#include <string.h>

static const command *const commands[] = {&locate_command, &cat_command,  &put_command,   &ls_command, &load_command,
                                          &pack_command,   &sync_command, &serve_command, NULL};

static void print_overview(FILE *stream) {
    fputs("Usage: haul COMMAND [OPTION...] [OPERAND...]\n"
          "\n"
          "Loads a game's assets by name, from loose files or bundles, on disk or over HTTP.\n"
          "\n"
          "Commands:\n",
          stream);
    for (const command *const *each = commands; *each; each++)
        fprintf(stream, "  %-8s%s\n", (*each)->name, (*each)->summary);
    fputs("\n"
          "Examples:\n"
          "  haul pack assets -o dist\n"
          "  haul ls --from dist\n"
          "  haul cat --from dist ui/title.png > title.png\n"
          "  haul load --from https://cdn.example.com/game --all\n"
          "\n"
          "'haul COMMAND --help' gives a command's options, and 'haul --version' the version.\n"
          "The exit status is 0 for success, 1 for failure and 2 for misuse.\n",
          stream);
}

static const command *command_named(const char *name) {
    near_name search = {.typed = name};
    for (const command *const *each = commands; *each; each++) {
        if (strcmp((*each)->name, name) == 0)
            return *each;
        near_name_offer(&search, (*each)->name);
    }
    near_name_offer(&search, "--help");
    near_name_offer(&search, "--version");
    if (search.best)
        misuse(NULL, "there is no command '%s'; did you mean '%s'?", name, search.best);
    if (name[0] == '-')
        misuse(NULL, "the command comes before its options");
    misuse(NULL, "there is no command '%s'", name);
}

static int run(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_MISUSE;
    }
    const char *first = argv[1];
    if (strcmp(first, "--version") == 0) {
        puts("haul " HAUL_VERSION);
        return STATUS_OK;
    }
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0) {
        if (argc > 2)
            fputs(command_named(argv[2])->help, stdout);
        else
            print_overview(stdout);
        return STATUS_OK;
    }
    arguments args = {.command = command_named(first), .argc = argc - 1, .argv = argv + 1};
    return args.command->run(&args);
}

int main(int argc, char **argv) {
    start_process(&argc, &argv);
    return finish_output(run(argc, argv));
}
