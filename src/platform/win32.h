/* Comes first in each Windows file, and holds what they share. */
#ifndef HAUL_PLATFORM_WIN32_H
#define HAUL_PLATFORM_WIN32_H

/* NOLINTBEGIN(bugprone-reserved-identifier): the SDK's own switch */
#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0A00
/* NOLINTEND(bugprone-reserved-identifier) */
#define WIN32_LEAN_AND_MEAN
#define NOMINMAX
#include <windows.h>

#include "base/error.h"
#include "platform/files.h"

/* Others may read, write, rename and delete what haul has open, as on other systems. */
#define HAUL__SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* Says "cannot `action` `path`", and why, from GetLastError, which it leaves as it is. */
void haul__os_explain(const char *action, const char *path, haul_error *error);
#define fail(...) (haul__os_explain(__VA_ARGS__), haul__false())

/* An absolute path that starts with \\?\, so that it may be long. It has room for a short name to be added. */
typedef struct haul__wide_path {
    WCHAR text[HAUL_LOCATOR_MAX + 64];
} haul__wide_path;

/* The functions below fail as Windows' own do, with the cause in GetLastError. */

/* Refuses a path that would lead to a device, a pipe or an alternate stream. */
bool haul__widen(const char *path, haul__wide_path *out);
/* `out` holds HAUL_LOCATOR_MAX bytes, and gets "/" between folders. */
bool haul__narrow(const WCHAR *text, size_t length, char *out);

/* Follows links, unless `flags` says otherwise. */
HANDLE haul__open_wide(const haul__wide_path *path, DWORD access, DWORD disposition, DWORD flags);
HANDLE haul__open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags);
/* Leaves GetLastError as it is. Returns INVALID_HANDLE_VALUE. */
HANDLE haul__close_handle(HANDLE handle);
/* The real path of what is open. */
bool haul__handle_path(HANDLE handle, char *out);

/* `handle` has DELETE access. The file at `to`, if any, may be open or mapped. */
bool haul__rename_handle(HANDLE handle, const char *to);
/* Frees the name at once, even if the file is open or mapped. */
bool haul__remove_handle(HANDLE handle, const char *path);

static inline HANDLE haul__handle_of(haul__os_file file) {
    return (HANDLE)file; /* NOLINT(performance-no-int-to-ptr) */
}

static inline OVERLAPPED haul__at_offset(uint64_t offset) {
    OVERLAPPED place = {0};
    place.Offset = (DWORD)offset;
    place.OffsetHigh = (DWORD)(offset >> 32);
    return place;
}

/* Windows counts tenths of a microsecond since 1601. */
static inline uint64_t haul__nanoseconds_since_1970(FILETIME time) {
    return (((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) - UINT64_C(116444736000000000)) * 100;
}

#endif
