/* Shared by the command's Windows files. */
#ifndef HAUL_CLI_SYSTEM_WIN32_H
#define HAUL_CLI_SYSTEM_WIN32_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <stdbool.h>
#include <stdint.h>

/* Opens a file or a folder, through links, by a path of any length. No name means a device. Sets `errno` on failure. */
HANDLE open_path(const char *path, DWORD access, DWORD flags);

/* `out` holds HAUL_LOCATOR_MAX. */
bool to_utf8(const WCHAR *text, char *out);

/* Windows counts tenths of a microsecond since 1601. Wraps around for a date that is centuries away. */
static inline int64_t nanoseconds_of(uint64_t time) {
    return (int64_t)((time - UINT64_C(116444736000000000)) * 100);
}

#endif
