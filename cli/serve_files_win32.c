#include "system_win32.h"

#include "serve_files.h"

#include <haul/locator.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>

static HANDLE handle_of(served_file file) {
    return (HANDLE)file; /* NOLINT(performance-no-int-to-ptr) */
}

file_version current_version(served_file file) {
    BY_HANDLE_FILE_INFORMATION facts;
    FILE_BASIC_INFO times;
    if (GetFileType(handle_of(file)) != FILE_TYPE_DISK || !GetFileInformationByHandle(handle_of(file), &facts) ||
        (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) ||
        !GetFileInformationByHandleEx(handle_of(file), FileBasicInfo, &times, sizeof times))
        return (file_version){0};
    return (file_version){(uint64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow,
                          (uint64_t)facts.nFileIndexHigh << 32 | facts.nFileIndexLow,
                          nanoseconds_of((uint64_t)times.LastWriteTime.QuadPart),
                          nanoseconds_of((uint64_t)times.ChangeTime.QuadPart)};
}

static bool real_path_of(HANDLE handle, char *out) {
    WCHAR wide[HAUL_LOCATOR_MAX];
    DWORD length = GetFinalPathNameByHandleW(handle, wide, HAUL_LOCATOR_MAX, VOLUME_NAME_DOS);
    return length && length < HAUL_LOCATOR_MAX && to_utf8(wide, out);
}

/* Where it really lies is asked of what is open, so no link, junction or short name can slip in between. */
served_file open_served(const char *folder, const char *name, file_version *version) {
    char root[HAUL_LOCATOR_MAX], path[HAUL_LOCATOR_MAX], real[HAUL_LOCATOR_MAX];
    *version = (file_version){0};
    /* The folder is looked up each time, since a build may replace it, or turn a link to another. */
    HANDLE top = open_path(folder, 0, 0);
    if (top == INVALID_HANDLE_VALUE)
        return -1;
    bool is_found = real_path_of(top, root);
    CloseHandle(top);
    errno = ENOENT;
    /* A colon would name one of the file's hidden streams. */
    if (!is_found || strchr(name, ':') || snprintf(path, sizeof path, "%s\\%s", root, name) >= (int)sizeof path)
        return -1;
    HANDLE file = open_path(path, GENERIC_READ, 0);
    if (file == INVALID_HANDLE_VALUE)
        return -1;
    size_t length = strlen(root) - (root[strlen(root) - 1] == '\\');
    if (real_path_of(file, real) && strncmp(real, root, length) == 0 && real[length] == '\\' &&
        !strstr(real + length, "\\."))
        *version = current_version((served_file)file);
    if (!is_same_version(*version, (file_version){0}))
        return (served_file)file;
    CloseHandle(file);
    errno = ENOENT;
    return -1;
}

size_t read_served(served_file file, uint64_t offset, void *out, size_t size) {
    OVERLAPPED place = {0};
    place.Offset = (DWORD)offset;
    place.OffsetHigh = (DWORD)(offset >> 32);
    DWORD count = 0;
    ReadFile(handle_of(file), out, (DWORD)size, &count, &place);
    return count;
}

void close_served(served_file file) {
    CloseHandle(handle_of(file));
}

file_version served_version(const char *folder, const char *name, file_version last) {
    (void)last;
    file_version version;
    served_file file = open_served(folder, name, &version);
    if (file >= 0)
        close_served(file);
    return version;
}
