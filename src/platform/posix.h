/* Comes first in each POSIX file. Without HAUL__LINUX the C library hides its Linux-only calls, so a build with
 * HAUL_PORTABLE shows that none is used. */
#ifndef HAUL_PLATFORM_POSIX_H
#define HAUL_PLATFORM_POSIX_H

/* NOLINTBEGIN(bugprone-reserved-identifier): the C libraries' own switches */
#if defined(__linux__) && !defined(HAUL_PORTABLE)
#define HAUL__LINUX
#define _GNU_SOURCE
#else
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE
#endif
#define _FILE_OFFSET_BITS 64
/* NOLINTEND(bugprone-reserved-identifier) */

#include "base/error.h"

/* Says "cannot `action` `path`", and why, from errno. */
void haul__os_explain(const char *action, const char *path, haul_error *error);
#define fail(...) (haul__os_explain(__VA_ARGS__), haul__false())

#endif
