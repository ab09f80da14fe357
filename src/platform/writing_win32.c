/* Making, replacing and removing files. */
#include "platform/win32.h"

#include "platform/system.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>

/* From Windows 10 on, NTFS can rename and delete as POSIX does. Not every SDK has the names for that. */
enum { RENAME_EX = 22, REPLACES = 1, DISPOSITION_EX = 21, DELETES = 1, LIKE_POSIX = 2 };

/* Virus scanners and indexers hold a new file for a moment. */
enum { BUSY_TRIES = 20, BUSY_PAUSE_MS = 10 };

/* Appends to a folder's path a name that no other caller gets. */
static void add_spare_name(char *path) {
    static volatile LONG count;
    size_t length = strlen(path);
    (void)snprintf(path + length, HAUL_LOCATOR_MAX - length, "/.haul-%lx-%llx-%lx", GetCurrentProcessId(),
                   (unsigned long long)haul__now(), (unsigned long)InterlockedIncrement(&count));
}

static bool set_name(HANDLE handle, const char *path, int kind, DWORD flags) {
    haul__wide_path wide;
    union {
        FILE_RENAME_INFO info;
        char room[sizeof(FILE_RENAME_INFO) + sizeof wide];
    } request = {0};
    if (!haul__widen(path, &wide))
        return false;
    request.info.FileNameLength = (DWORD)(wcslen(wide.text) * sizeof(WCHAR));
    memcpy(request.room, &flags, sizeof flags);
    memcpy(request.room + offsetof(FILE_RENAME_INFO, FileName), wide.text, request.info.FileNameLength + sizeof(WCHAR));
    return SetFileInformationByHandle(handle, (FILE_INFO_BY_HANDLE_CLASS)kind, &request,
                                      (DWORD)sizeof request.info + request.info.FileNameLength);
}

/* A file that is in use keeps its name until its last user leaves, but it can be given another. */
static bool move_aside(HANDLE handle, const char *path, char *aside) {
    (void)snprintf(aside, HAUL_LOCATOR_MAX, "%s", path);
    *strrchr(aside, '/') = 0;
    add_spare_name(aside);
    return set_name(handle, aside, FileRenameInfo, 0);
}

/* This way works on a mapped file too. */
static void delete_when_unused(const char *path) {
    HANDLE handle =
        haul__open_handle(path, DELETE, OPEN_EXISTING,
                          FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_BACKUP_SEMANTICS);
    if (handle != INVALID_HANDLE_VALUE)
        CloseHandle(handle);
}

static HANDLE open_name(const char *path, DWORD flags) {
    return haul__open_handle(path, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT | flags);
}

/* For a moment there is no file of that name, but never half of one. */
static bool replace_in_two_steps(HANDLE handle, const char *to) {
    char aside[HAUL_LOCATOR_MAX];
    HANDLE old = open_name(to, 0);
    if (old == INVALID_HANDLE_VALUE)
        return false;
    bool is_aside = move_aside(old, to, aside), ok = is_aside && set_name(handle, to, FileRenameInfo, 0);
    DWORD cause = GetLastError();
    if (is_aside && (ok || !set_name(old, to, FileRenameInfo, 0)))
        delete_when_unused(aside);
    CloseHandle(old);
    SetLastError(cause);
    return ok;
}

static bool is_busy(DWORD cause) {
    return cause == ERROR_ACCESS_DENIED || cause == ERROR_SHARING_VIOLATION || cause == ERROR_USER_MAPPED_FILE;
}

bool haul__rename_handle(HANDLE handle, const char *to) {
    for (int tries = 1;; tries++) {
        if (set_name(handle, to, RENAME_EX, REPLACES | LIKE_POSIX) || set_name(handle, to, FileRenameInfo, REPLACES))
            return true;
        if (!is_busy(GetLastError()))
            return false;
        if (replace_in_two_steps(handle, to))
            return true;
        if (tries == BUSY_TRIES)
            return false;
        Sleep(BUSY_PAUSE_MS);
    }
}

bool haul__remove_handle(HANDLE handle, const char *path) {
    DWORD flags = DELETES | LIKE_POSIX;
    char aside[HAUL_LOCATOR_MAX];
    if (SetFileInformationByHandle(handle, (FILE_INFO_BY_HANDLE_CLASS)DISPOSITION_EX, &flags, sizeof flags))
        return true;
    if (!move_aside(handle, path, aside))
        return false;
    delete_when_unused(aside);
    return true;
}

bool haul__os_remove(const char *path, haul_error *error) {
    HANDLE handle = open_name(path, FILE_FLAG_BACKUP_SEMANTICS);
    if (handle == INVALID_HANDLE_VALUE)
        return fail("remove", path, error);
    haul__wide_path wide;
    DWORD attributes = haul__widen(path, &wide) ? GetFileAttributesW(wide.text) : 0;
    bool ok = (attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) == FILE_ATTRIBUTE_DIRECTORY
                  ? haul__fail(error, HAUL_ERROR_IO, "cannot remove %s: it is a folder", path)
                  : haul__remove_handle(handle, path) || fail("remove", path, error);
    CloseHandle(handle);
    return ok;
}

static bool make_folders(haul__wide_path *path) {
    if (CreateDirectoryW(path->text, NULL) || GetLastError() == ERROR_ALREADY_EXISTS)
        return true;
    DWORD cause = GetLastError();
    /* The root of a drive refuses to be made. */
    if (GetFileAttributesW(path->text) != INVALID_FILE_ATTRIBUTES)
        return true;
    SetLastError(cause);
    WCHAR *slash = wcsrchr(path->text + wcslen(L"\\\\?\\C:\\"), '\\');
    if (cause != ERROR_PATH_NOT_FOUND || !slash)
        return false;
    *slash = 0;
    bool ok = make_folders(path);
    *slash = '\\';
    return ok && (CreateDirectoryW(path->text, NULL) || GetLastError() == ERROR_ALREADY_EXISTS);
}

bool haul__os_make_folders(const char *folder, haul_error *error) {
    haul__wide_path wide;
    return (haul__widen(folder, &wide) && make_folders(&wide)) || fail("make the folder", folder, error);
}

static bool set_doomed(HANDLE handle, bool is_doomed) {
    return SetFileInformationByHandle(handle, FileDispositionInfo, &(FILE_DISPOSITION_INFO){is_doomed},
                                      sizeof(FILE_DISPOSITION_INFO));
}

/* It is marked for deletion from the start, so that it leaves no litter if the process is killed. */
static bool create_doomed(const char *folder, DWORD flags, haul__os_file *file, haul_error *error) {
    char path[HAUL_LOCATOR_MAX];
    (void)snprintf(path, sizeof path, "%s", folder);
    add_spare_name(path);
    HANDLE handle = haul__open_handle(path, GENERIC_READ | GENERIC_WRITE | DELETE, CREATE_NEW, flags);
    if (handle == INVALID_HANDLE_VALUE)
        return fail("write in", folder, error);
    set_doomed(handle, true);
    *file = (haul__os_file)handle;
    return true;
}

bool haul__os_temporary(const char *folder, haul__os_file *file, haul_error *error) {
    WCHAR wide[MAX_PATH + 1];
    char usual[HAUL_LOCATOR_MAX];
    if (!folder && !haul__narrow(wide, GetTempPathW(ARRAYSIZE(wide), wide), usual))
        return fail("find", "the temporary folder", error);
    return create_doomed(folder ? folder : usual, FILE_ATTRIBUTE_TEMPORARY, file, error);
}

bool haul__os_draft_open(haul__os_draft *draft, const char *folder, haul_error *error) {
    draft->is_named = true;
    (void)snprintf(draft->path, sizeof draft->path, "%s", folder);
    return create_doomed(folder, 0, &draft->file, error);
}

bool haul__os_draft_write(haul__os_draft *draft, uint64_t offset, const void *data, size_t size, haul_error *error) {
    return haul__os_write_at(draft->file, offset, data, size, draft->path, error);
}

/* Only an administrator may flush a whole volume, so each file is made durable here, and haul__os_flush has no work. */
bool haul__os_draft_commit(haul__os_draft *draft, const char *path, bool durable, haul_error *error) {
    (void)durable;
    HANDLE handle = haul__handle_of(draft->file);
    haul__os_info old;
    bool ok = !haul__os_stat(path, &old, NULL) || old.kind == HAUL__OS_FILE ||
              haul__fail(error, HAUL_ERROR_EXISTS, "%s is not a regular file; write to another name", path);
    ok = ok && haul__os_sync(draft->file, path, error) &&
         ((set_doomed(handle, false) && haul__rename_handle(handle, path)) || fail("replace", path, error));
    if (!ok)
        set_doomed(handle, true);
    CloseHandle(handle);
    return ok;
}

void haul__os_draft_discard(haul__os_draft *draft) {
    haul__os_close(draft->file);
}

bool haul__os_sync(haul__os_file file, const char *shown, haul_error *error) {
    return FlushFileBuffers(haul__handle_of(file)) || fail("write", shown, error);
}

/* Some file systems cannot do this; the files themselves are safe either way. */
void haul__os_sync_folder(const char *folder) {
    HANDLE handle = haul__open_handle(folder, FILE_ADD_FILE, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (handle != INVALID_HANDLE_VALUE) {
        FlushFileBuffers(handle);
        CloseHandle(handle);
    }
}

bool haul__os_flush(const char *folder, haul_error *error) {
    (void)error;
    haul__os_sync_folder(folder);
    return true;
}
