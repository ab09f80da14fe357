#include "command.h"
#include "near_name.h"
#include "output.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

void misuse(const arguments *args, const char *format, ...) {
    va_list values;
    va_start(values, format);
    say_list(format, values);
    va_end(values);
    fprintf(stderr, "See 'haul %s%s--help'.\n", args ? args->command->name : "", args ? " " : "");
    exit(STATUS_MISUSE);
}

/* `word` is "--name" or "--name=value". The value is not repeated, since it may be a secret. */
static _Noreturn void refuse_long_option(const arguments *args, const char *word) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    near_name search = {.typed = name};
    for (const struct option *option = args->command->options; option->name; option++)
        near_name_offer(&search, option->name);
    if (search.best && search.distance == 0)
        misuse(args, "--%s takes no value", name);
    if (search.best)
        misuse(args, "%s has no option --%s; did you mean --%s?", args->command->name, name, search.best);
    misuse(args, "%s has no option --%s", args->command->name, name);
}

static void list_short_options(const struct option *option, char *out) {
    *out++ = ':';
    for (; option->name; option++) {
        if (option->val >= LONG_OPTION)
            continue;
        *out++ = (char)option->val;
        if (option->has_arg)
            *out++ = ':';
    }
    *out = '\0';
}

int next_option(arguments *args) {
    const struct option *options = args->command->options;
    char short_options[32];
    list_short_options(options, short_options);
    int index = -1;
    opterr = 0;
    optopt = 0;
    int found = getopt_long(args->argc, args->argv, short_options, options, &index);
    if (found == -1) {
        args->operands = args->argv + optind;
        args->operand_count = (size_t)(args->argc - optind);
        return 0;
    }

    const char *word = args->argv[optind - 1];
    /* Not every getopt_long tells a value too many from one too few. */
    if (found == ':' && strncmp(word, "--", 2) == 0 && strchr(word, '='))
        refuse_long_option(args, word);
    if (found == ':')
        misuse(args, "%s needs a value", word);
    if (found == '?' && optopt != 0 && optopt != 'h' && optopt < LONG_OPTION)
        misuse(args, "%s has no option -%c", args->command->name, optopt);
    if (found == '?')
        refuse_long_option(args, word);
    if (index >= 0) {
        /* getopt_long takes abbreviations, which would make --all mean --allow where there is no --all. */
        if (optarg == word)
            word = args->argv[optind - 2];
        if (strcspn(word + 2, "=") != strlen(options[index].name))
            refuse_long_option(args, word);
        args->option = options[index].name;
    }
    if (found == 'h') {
        fputs(args->command->help, stdout);
        exit(finish_output(STATUS_OK));
    }
    args->value = optarg;
    return found;
}

/* Returns what follows the digits, or NULL if there are none or too many. */
static const char *parse_digits(const char *text, unsigned long long *number) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? end : NULL;
}

int integer_value(const arguments *args, int lowest, int highest) {
    unsigned long long number;
    const char *rest = parse_digits(args->value, &number);
    if (!rest || *rest || number < (unsigned)lowest || number > (unsigned)highest)
        misuse(args, "--%s takes a whole number from %d to %d, not '%s'", args->option, lowest, highest, args->value);
    return (int)number;
}

uint32_t milliseconds_value(const arguments *args) {
    char *rest;
    double seconds = strtod(args->value, &rest);
    if (*rest || !(seconds >= 0.001 && seconds <= 86400))
        misuse(args, "--%s takes seconds, from 0.001 to 86400, not '%s'", args->option, args->value);
    return (uint32_t)(seconds * 1000);
}

uint64_t size_value(const arguments *args) {
    static const char *const units[] = {"", "K", "M", "G"};
    unsigned long long number;
    const char *unit = parse_digits(args->value, &number);
    for (unsigned i = 0; unit && number > 0 && i < sizeof units / sizeof *units; i++)
        if (toupper((unsigned char)unit[0]) == units[i][0] && (!unit[0] || !unit[1]) && number <= UINT64_MAX >> 10 * i)
            return (uint64_t)number << 10 * i;
    misuse(args, "--%s takes a size such as 65536, 512K, 8M or 1G, not '%s'", args->option, args->value);
}
