/* Shared by the POSIX implementations of files.h and files_shared.h. */
#ifndef HAUL_PLATFORM_FILES_POSIX_H
#define HAUL_PLATFORM_FILES_POSIX_H

#include "base/error.h"

/* Says "cannot `action` `path`", and why, from errno. */
void haul__os_explain(const char *action, const char *path, haul_error *error);
#define fail(...) (haul__os_explain(__VA_ARGS__), haul__false())

#endif
