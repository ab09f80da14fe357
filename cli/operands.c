#include "operands.h"

#include "system.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static bool has_scheme(const char *text) {
    haul_locator parts;
    return haul_locator_parse(text, &parts, NULL) && parts.scheme.length > 0;
}

static bool scheme_is(const haul_locator *parts, const char *scheme) {
    return parts->scheme.length == strlen(scheme) && strncasecmp(parts->scheme.text, scheme, strlen(scheme)) == 0;
}

static bool from_path(const char *path, char *out, haul_error *error) {
    return haul_locator_from_path(path, HAUL_PATH_NATIVE, out, HAUL_LOCATOR_MAX, error);
}

bool source_locator(const char *source, char *out, haul_error *error) {
    if (has_scheme(source))
        return haul_locator_normalize(source, out, HAUL_LOCATOR_MAX, error);
    char path[HAUL_LOCATOR_MAX];
    if (absolute_path(source, path))
        return from_path(path, out, error);
    error->code = HAUL_ERROR_IO;
    snprintf(error->message, sizeof error->message, "cannot find the working folder: %s", strerror(errno));
    return false;
}

/* Whether a relative Locator's ".." steps ever lead above its start. */
static bool climbs_out(const char *locator) {
    size_t depth = 0;
    const char *end = locator + strcspn(locator, "?#");
    for (const char *step = locator; step < end;) {
        size_t length = strcspn(step, "/\\?#");
        if (length == 2 && step[0] == '.' && step[1] == '.') {
            if (depth == 0)
                return true;
            depth--;
        } else if (length > 1 || (length == 1 && step[0] != '.')) {
            depth++;
        }
        step += length + 1;
    }
    return false;
}

bool path_operand_locator(const char *operand, const char *working_folder, char *out) {
    char locator[HAUL_LOCATOR_MAX];
    if (has_scheme(operand))
        return haul_locator_normalize(operand, out, HAUL_LOCATOR_MAX, NULL);
    const char *root = root_of_path(operand);
    if (path_exists(operand)) {
        /* The file's own name wins over reading "#", "?" and "%" as a Locator's punctuation. */
        if (root ? !source_locator(operand, locator, &(haul_error){0}) : !from_path(operand, locator, NULL))
            return false;
    } else {
        /* "/a" is also a Locator's way to say "a". */
        bool absolute = root && !path_exists(operand + strspn(operand, "/"));
        if (!haul_locator_join(absolute ? root : "", operand, locator, sizeof locator, NULL))
            return false;
    }
    bool outside = !has_scheme(locator) && climbs_out(locator);
    return haul_locator_join(outside ? working_folder : "", locator, out, HAUL_LOCATOR_MAX, NULL);
}

bool folder_to_allow(const char *locator, char *out) {
    haul_locator parts;
    if (!haul_locator_parse(locator, &parts, NULL))
        return false;
    if (scheme_is(&parts, "stdio"))
        return haul_locator_normalize("stdio://", out, HAUL_LOCATOR_MAX, NULL);
    bool absolute = scheme_is(&parts, "http") || scheme_is(&parts, "https") ||
                    (scheme_is(&parts, "file") && parts.path.length > 0 && parts.path.text[0] == '/');
    /* Resolving the Locator against itself settles its "." and ".." steps before the last one is dropped. */
    char settled[HAUL_LOCATOR_MAX];
    return absolute && haul_locator_resolve(locator, locator, settled, sizeof settled, NULL) &&
           haul_locator_resolve(settled, ".", out, HAUL_LOCATOR_MAX, NULL);
}
