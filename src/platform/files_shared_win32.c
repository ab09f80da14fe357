#include "platform/win32.h"

#include "platform/files_shared.h"

#include <sddl.h>
#include <stdio.h>

/* Windows' locks also bar reading and writing, so they are taken on a byte that no file reaches. */
#define LOCKED_BYTE (UINT64_C(1) << 62)

enum { MOST_TRIES = 100 };

static bool is_same_file(HANDLE handle, const char *path) {
    haul__os_info held, named;
    return haul__os_file_stat((haul__os_file)handle, &held) && haul__os_stat(path, &named, NULL) &&
           held.identity == named.identity;
}

/* A lock belongs to one opening of a file, so it also works between the threads and stores of one process. */
static HANDLE open_locked(const char *path, DWORD access, DWORD disposition, DWORD lock) {
    /* Bounded, since some shares give a file a new identity at each opening. */
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        HANDLE handle = haul__open_handle(path, GENERIC_READ | access, disposition, FILE_FLAG_OPEN_REPARSE_POINT);
        if (handle == INVALID_HANDLE_VALUE)
            return handle;
        OVERLAPPED place = haul__at_offset(LOCKED_BYTE);
        if (!LockFileEx(handle, lock, 0, 1, 0, &place))
            return haul__close_handle(handle);
        BY_HANDLE_FILE_INFORMATION facts;
        if (!GetFileInformationByHandle(handle, &facts))
            return haul__close_handle(handle);
        if (facts.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) {
            SetLastError(ERROR_CANT_ACCESS_FILE);
            return haul__close_handle(handle);
        }
        if (is_same_file(handle, path))
            return handle;
        /* It was removed or replaced before the lock was had. */
        CloseHandle(handle);
    }
    SetLastError(ERROR_LOCK_FAILED);
    return INVALID_HANDLE_VALUE;
}

bool haul__os_open_shared(const char *path, haul__os_access access, haul__os_file *file, uint64_t *size,
                          haul_error *error) {
    static const DWORD dispositions[] = {OPEN_EXISTING, OPEN_EXISTING, CREATE_NEW, OPEN_ALWAYS};
    /* Whoever only reads must still be able to touch it. */
    HANDLE handle =
        open_locked(path, access == HAUL__OS_READ ? FILE_WRITE_ATTRIBUTES : GENERIC_WRITE, dispositions[access], 0);
    LARGE_INTEGER length = {0};
    if (handle != INVALID_HANDLE_VALUE && !GetFileSizeEx(handle, &length))
        handle = haul__close_handle(handle);
    if (handle == INVALID_HANDLE_VALUE)
        return fail(access == HAUL__OS_READ ? "open" : "write", path, error);
    *file = (haul__os_file)handle;
    *size = (uint64_t)length.QuadPart;
    return true;
}

bool haul__os_open_alone(const char *path, haul__os_file *file) {
    HANDLE handle = open_locked(path, GENERIC_WRITE, OPEN_ALWAYS, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY);
    *file = (haul__os_file)handle;
    return handle != INVALID_HANDLE_VALUE;
}

bool haul__os_remove_unused(const char *path) {
    HANDLE handle = open_locked(path, DELETE, OPEN_EXISTING, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY);
    if (handle == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PATH_NOT_FOUND;
    bool is_removed = haul__remove_handle(handle, path);
    CloseHandle(handle);
    return is_removed;
}

/* For this user alone, whatever the folder above passes down. To be released with LocalFree. */
static PSECURITY_DESCRIPTOR private_descriptor(void) {
    union {
        TOKEN_USER user;
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } own;
    HANDLE token;
    DWORD size;
    char *user = NULL, rule[256];
    PSECURITY_DESCRIPTOR descriptor = NULL;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return NULL;
    if (GetTokenInformation(token, TokenUser, &own, sizeof own, &size) &&
        ConvertSidToStringSidA(own.user.User.Sid, &user)) {
        (void)snprintf(rule, sizeof rule, "D:P(A;OICI;FA;;;%s)", user);
        ConvertStringSecurityDescriptorToSecurityDescriptorA(rule, SDDL_REVISION_1, &descriptor, NULL);
        LocalFree(user);
    }
    haul__close_handle(token);
    return descriptor;
}

bool haul__os_make_private_folder(const char *folder, haul_error *error) {
    haul__wide_path wide;
    SECURITY_ATTRIBUTES security = {sizeof security, private_descriptor(), FALSE};
    bool ok = (security.lpSecurityDescriptor && haul__widen(folder, &wide) &&
               (CreateDirectoryW(wide.text, &security) || GetLastError() == ERROR_ALREADY_EXISTS)) ||
              fail("make the folder", folder, error);
    LocalFree(security.lpSecurityDescriptor);
    return ok;
}

bool haul__os_rename(const char *from, const char *to, haul_error *error) {
    HANDLE handle = haul__open_handle(from, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT);
    if (handle == INVALID_HANDLE_VALUE)
        return fail("replace", to, error);
    bool ok = haul__rename_handle(handle, to) || fail("replace", to, error);
    CloseHandle(handle);
    return ok;
}

void haul__os_touch(haul__os_file file) {
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    SetFileTime(haul__handle_of(file), NULL, NULL, &now);
}

uint64_t haul__os_time(void) {
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return haul__nanoseconds_since_1970(now) / 1000000000;
}

uint64_t haul__os_process(void) {
    return GetCurrentProcessId();
}
