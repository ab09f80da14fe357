/* Wine can start this machine's programs but gives no handle to them. So each one is run by a script of quoted words,
 * which leaves its id, its output and its status in files. */
#include "support/process.h"

#include "support/check.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#define CALL_VARIABLE "HAUL_TEST_CALL"

enum { PAUSE_MS = 5 };

struct process {
    scratch *owner, *files;
    bool has_ended;
    int status;
};

static void add_word(FILE *script, const char *word) {
    fputs(" '", script);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", script);
        else
            fputc(*word, script);
    fputc('\'', script);
}

static void run_shell(char *command_line) {
    STARTUPINFOA start = {.cb = sizeof start};
    require(CreateProcessA("Z:\\bin\\sh", command_line, NULL, NULL, FALSE, 0, NULL, NULL, &start,
                           &(PROCESS_INFORMATION){0}));
}

/* False until the whole line is there. */
static bool read_number(const process *child, const char *name, int *number) {
    char path[4096], line[32] = "";
    snprintf(path, sizeof path, "%s/%s", scratch_root(child->files), name);
    FILE *file = GetFileAttributesA(path) != INVALID_FILE_ATTRIBUTES ? fopen(path, "r") : NULL;
    if (!file)
        return false;
    bool is_whole = fgets(line, sizeof line, file) && strchr(line, '\n');
    fclose(file);
    *number = atoi(line);
    return is_whole;
}

static void dispose(void *argument) {
    process *child = argument;
    process_terminate(child);
    scratch_destroy(child->files);
}

process *process_start(scratch *s, const char *const *argv, const process_options *options) {
    process_options given = options ? *options : (process_options){0};
    process *child = scratch_alloc(s, sizeof *child);
    *child = (process){.owner = s, .files = scratch_create()};
    scratch_defer(s, dispose, child);
    scratch_write(child->files, "in", given.input, given.input_size);
    const char *path = scratch_path(child->files, "run"), *command = getenv("HAUL_COMMAND");
    FILE *script = fopen(path, "w");
    require(script);
    fputs("exec >/dev/null 2>&1; here=${0%/*}; cd", script);
    add_word(script, host_path(given.cwd ? given.cwd : scratch_root(s)));
    fputs(" && sh -c 'echo $$ >\"$0/id\"; exec \"$@\" <\"$0/in\" >\"$0/out\" 2>\"$0/err\"' \"$here\" env", script);
    for (const char *const *line = given.environment; line && *line; line++)
        add_word(script, *line);
    /* What follows a Windows program is for that program. */
    for (bool is_for_windows = false; *argv; argv++) {
        add_word(script, is_for_windows ? *argv : host_path(*argv));
        is_for_windows |= strcmp(*argv, "wine") == 0 || (command && strcmp(*argv, command) == 0);
    }
    fputs("\necho $? >\"$here/status\"\n", script);
    require(fclose(script) == 0);
    run_shell(scratch_format(s, "sh \"%s\"", host_path(path)));
    return child;
}

/* The other process is this same program, in which the function lies as far from this one. */
process *process_call(scratch *s, int (*function)(const char *const *arguments), const char *const *arguments) {
    enum { MOST_ARGUMENTS = 16 };
    char *self = scratch_alloc(s, MAX_PATH);
    require(GetModuleFileNameA(NULL, self, MAX_PATH));
    const char *argv[MOST_ARGUMENTS] = {"wine", self};
    for (size_t i = 2; (argv[i] = *arguments++);)
        require(++i < MOST_ARGUMENTS);
    const char *distance = scratch_format(s, CALL_VARIABLE "=%lld", (intptr_t)function - (intptr_t)process_call);
    return process_start(s, argv, &(process_options){.environment = ARGV(distance)});
}

/* The linker puts this in cmocka's place, so that what main does first is done in both processes. */
__typeof__(_cmocka_run_group_tests) __real__cmocka_run_group_tests, __wrap__cmocka_run_group_tests;
int __wrap__cmocka_run_group_tests(const char *name, const struct CMUnitTest *const tests, const size_t count,
                                   CMFixtureFunction setup, CMFixtureFunction teardown) {
    const char *distance = getenv(CALL_VARIABLE);
    if (distance)
        exit(((int (*)(char **))((intptr_t)process_call + atoll(distance)))(__argv + 1));
    return __real__cmocka_run_group_tests(name, tests, count, setup, teardown);
}

bool process_is_running(process *child) {
    child->has_ended = child->has_ended || read_number(child, "status", &child->status);
    return !child->has_ended;
}

/* Windows has one polite way to end a program, Ctrl-C, and Wine makes that of SIGINT. */
void process_signal(process *child, int signal_number) {
    int id;
    while (!read_number(child, "id", &id))
        Sleep(PAUSE_MS);
    run_shell(scratch_format(child->owner, "sh -c \"kill -%s %d 2>/dev/null\"",
                             signal_number == SIGKILL ? "KILL" : "INT", id));
}

static blob take_output(process *child, const char *name) {
    return scratch_read(child->owner, scratch_path(child->files, "%s", name));
}

process_result process_wait(process *child) {
    while (process_is_running(child))
        Sleep(PAUSE_MS);
    return (process_result){child->status, take_output(child, "out"), take_output(child, "err")};
}
