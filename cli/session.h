/* What the commands that open a store share: their options, their operands and the store itself. */
#ifndef HAUL_CLI_SESSION_H
#define HAUL_CLI_SESSION_H

#include "command.h"
#include "string_list.h"

#include <haul/haul.h>

enum {
    OPTION_FROM = LONG_OPTION,
    OPTION_ALLOW,
    OPTION_HEADER,
    OPTION_CA_FILE,
    OPTION_TIMEOUT,
    OPTION_RETRIES,
    OPTION_THREADS,
    OPTION_CACHE,
    OPTION_CACHE_SIZE,
    OPTION_NO_BUNDLES,
    OPTION_BUNDLE,
    OPTION_PREFER,
    OPTION_MOUNT,
    FIRST_OWN_OPTION
};

/* clang-format off */
#define STORE_OPTIONS                                     \
    {"help", no_argument, NULL, 'h'},                     \
    {"from", required_argument, NULL, OPTION_FROM},       \
    {"allow", required_argument, NULL, OPTION_ALLOW},     \
    {"header", required_argument, NULL, OPTION_HEADER},   \
    {"ca-file", required_argument, NULL, OPTION_CA_FILE}, \
    {"timeout", required_argument, NULL, OPTION_TIMEOUT}, \
    {"retries", required_argument, NULL, OPTION_RETRIES}, \
    {"cache", required_argument, NULL, OPTION_CACHE},     \
    {"cache-size", required_argument, NULL, OPTION_CACHE_SIZE}, \
    {"threads", required_argument, NULL, OPTION_THREADS}

#define READING_OPTIONS                                   \
    STORE_OPTIONS,                                        \
    {"mount", required_argument, NULL, OPTION_MOUNT},     \
    {"prefer", required_argument, NULL, OPTION_PREFER},   \
    {"no-bundles", no_argument, NULL, OPTION_NO_BUNDLES}, \
    {"bundle", required_argument, NULL, OPTION_BUNDLE}
/* clang-format on */

#define STORE_HELP                                                                  \
    "  --from SOURCE      A folder, URL or archive. Default: the working folder,\n" \
    "                     where OS paths work as operands too\n"                    \
    "  --allow PREFIX     Also reach this folder or Locator prefix; repeatable\n"   \
    "  --header 'K: V'    Send this HTTP header; repeatable\n"                      \
    "  --ca-file FILE     Trust these PEM certificates in place of the system's\n"  \
    "  --timeout SECONDS  The longest silence from a server (15)\n"                 \
    "  --retries N        Further tries after a passing fault (3)\n"                \
    "  --cache DIR        Keep downloads here, for later runs and offline use\n"    \
    "  --cache-size SIZE  The cache's limit, such as 500M (4G)\n"                   \
    "  --threads N        Worker threads; 0 does all work on the main thread\n"

#define READING_HELP                                                                  \
    STORE_HELP                                                                        \
    "  --mount SOURCE     Lay this over --from; repeatable, and the last wins.\n"     \
    "                     PREFIX=SOURCE puts it in that folder\n"                     \
    "  --prefer A,B       Choose the catalog's variants in this order, as in fr,2x\n" \
    "  --no-bundles       Read loose files only\n"                                    \
    "  --bundle NAME      Prefer this bundle to the smallest\n"

/* Starts zeroed, and must not move once it is open. */
typedef struct session {
    haul_store *store;
    string_list locators; /* one for each operand */

    const char *from; /* or NULL */
    haul_options options;
    string_list allow, headers, preferences, mounts;

    const char *bundle; /* or NULL */
    bool bundle_was_offered;
    char other_bundle[128]; /* one that was offered in its place */
} session;

/* As next_option, but keeps the shared options and returns only the command's own. */
int session_next_option(session *self, arguments *args);

/* Fills `locators`, and allows the folders that they name. */
bool session_take_operands(session *self, const arguments *args, haul_error *error);

bool session_open(session *self, const char *source, haul_error *error);

/* Takes the operands and opens --from or the working folder. */
bool session_open_for_reading(session *self, const arguments *args, haul_error *error);

/* Says so if --bundle named none of the bundles that held what was read. */
void session_check_bundle(const session *self);

void session_close(session *self);

#endif
