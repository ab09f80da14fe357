#include "operands.h"
#include "output.h"
#include "session.h"

#include <string.h>

/* Writes go only to absolute Locators that are allowed. A relative operand allows its Source, so ".." cannot leave. */
static bool find_destination(session *writing, const arguments *args, char *out, haul_error *error) {
    if (!session_take_operands(writing, args, error))
        return false;
    const char *locator = writing->locators.items[0];
    char folder[HAUL_LOCATOR_MAX];
    if (folder_to_allow(locator, folder))
        return haul_locator_normalize(locator, out, HAUL_LOCATOR_MAX, error);
    if (!source_locator(writing->from ? writing->from : ".", folder, error) ||
        !haul_locator_join(folder, locator, out, HAUL_LOCATOR_MAX, error))
        return false;
    folder[strcspn(folder, "?")] = '\0';
    string_list_add(&writing->allow, folder);
    return true;
}

static int copy_input(haul_store *store, const char *destination) {
    haul_bytes input;
    haul_error error;
    bool written = haul_read(store, "stdio://in", &input, &error) &&
                   haul_write(store, destination, input.data, input.size, &error);
    haul_bytes_release(&input);
    return written ? STATUS_OK : say_error(&error);
}

static int run(arguments *args) {
    session writing = {0};
    session_next_option(&writing, args);
    if (args->operand_count != 1 || !*args->operands[0])
        misuse(args, "put takes one Locator, and the bytes on standard input");

    string_list_add(&writing.allow, "stdio://");
    char destination[HAUL_LOCATOR_MAX];
    haul_error error;
    /* The Source is not opened: it need not exist yet, and its catalog may be the very file to replace. */
    bool ready = find_destination(&writing, args, destination, &error) && session_open(&writing, "mem://", &error);
    int status = ready ? copy_input(writing.store, destination) : say_error(&error);
    session_close(&writing);
    return status;
}

static const struct option options[] = {STORE_OPTIONS, {0}};

const command put_command = {
    .name = "put",
    .summary = "Write standard input to a file or a server",
    .help = "Usage: haul put [OPTION...] LOCATOR\n"
            "\n"
            "Writes standard input to LOCATOR: a file atomically, with its folders, and over\n"
            "HTTP by PUT. A relative LOCATOR starts from --from.\n"
            "\n"
            "Options:\n" STORE_HELP "\n"
            "Examples:\n"
            "  echo 'volume = 7' | haul put saves/settings.txt\n"
            "  haul put --header \"Authorization: Bearer $TOKEN\" https://example.com/s/1 < 1.sav\n",
    .options = options,
    .run = run,
};
