#include "platform/files.h"

#include <string.h>

bool haul__os_path_of(const char *locator, char *out, haul_error *error) {
#ifndef _WIN32
    /* Most are spelt as their path is. */
    size_t length = strlen(locator), scheme = strlen("file://");
    if (length < HAUL_LOCATOR_MAX && strncmp(locator, "file:///", scheme + 1) == 0 && !strpbrk(locator, "%?#\\"))
        return memcpy(out, locator + scheme, length - scheme + 1);
#endif
    if (!haul_locator_to_path(locator, HAUL_PATH_NATIVE, out, HAUL_LOCATOR_MAX, error))
        return false;
#ifdef _WIN32
    for (char *at = out; (at = strchr(at, '\\'));)
        *at = '/';
#endif
    return true;
}

bool haul__os_may_ignore_case(void) {
#if defined(__linux__) && !defined(HAUL_PORTABLE)
    return false;
#else
    return true;
#endif
}
