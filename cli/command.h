/* The commands, and how they read their arguments. */
#ifndef HAUL_CLI_COMMAND_H
#define HAUL_CLI_COMMAND_H

#include "attributes.h"

#include <getopt.h>
#include <stddef.h>
#include <stdint.h>

enum { STATUS_OK, STATUS_FAILED, STATUS_MISUSE };

typedef struct arguments arguments;

typedef struct command {
    const char *name;
    const char *summary;
    const char *help;
    /* Ends with a zeroed entry. An option whose `val` is a letter also has that short form. */
    const struct option *options;
    int (*run)(arguments *args);
} command;

extern const command locate_command, cat_command, put_command, ls_command, load_command, pack_command, sync_command,
    serve_command;

/* The lowest `val` for an option with no short form. */
enum { LONG_OPTION = 256 };

enum { MOST_THREADS = 256 };

struct arguments {
    const command *command;
    int argc;
    char **argv;

    /* Set by next_option. */
    const char *option, *value;
    /* Set once next_option has returned 0. */
    char **operands;
    size_t operand_count;
};

/* Returns the next option's `val`, or 0 after the last. It exits after --help, and on misuse. */
int next_option(arguments *args);

/* The current option's value. Each exits on misuse. */
int integer_value(const arguments *args, int lowest, int highest);
uint32_t milliseconds_value(const arguments *args);
uint64_t size_value(const arguments *args);

/* Says what is wrong and where help is, and exits. `args` is NULL before a command is known. */
_Noreturn void misuse(const arguments *args, const char *format, ...) FORMATS(2, 3);

#endif
