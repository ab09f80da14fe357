/* Finding, reading and listing. */
#include "platform/win32.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <string.h>
#include <wchar.h>

/* Shares refuse calls that are much larger. */
enum { LARGEST_CALL = 16 << 20 };

bool haul__os_file_stat(haul__os_file file, haul__os_info *info) {
    HANDLE handle = haul__handle_of(file);
    BY_HANDLE_FILE_INFORMATION facts;
    FILE_STANDARD_INFO storage;
    FILE_BASIC_INFO times;
    *info = (haul__os_info){.kind = HAUL__OS_OTHER};
    if (GetFileType(handle) != FILE_TYPE_DISK)
        return true;
    if (!GetFileInformationByHandle(handle, &facts))
        return false;
    info->kind = facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? HAUL__OS_FOLDER : HAUL__OS_FILE;
    info->size = info->allocated = (uint64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow;
    info->modified = haul__nanoseconds_since_1970(facts.ftLastWriteTime);
    info->identity = (uint64_t)(facts.nFileIndexHigh ^ facts.dwVolumeSerialNumber) << 32 | facts.nFileIndexLow;
    if (GetFileInformationByHandleEx(handle, FileStandardInfo, &storage, sizeof storage))
        info->allocated = (uint64_t)storage.AllocationSize.QuadPart;
    /* FAT keeps no such time. */
    if (GetFileInformationByHandleEx(handle, FileBasicInfo, &times, sizeof times) && times.ChangeTime.QuadPart)
        info->changed =
            haul__nanoseconds_since_1970((FILETIME){times.ChangeTime.LowPart, (DWORD)times.ChangeTime.HighPart});
    return true;
}

bool haul__os_stat(const char *path, haul__os_info *info, haul_error *error) {
    HANDLE handle = haul__open_handle(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (handle == INVALID_HANDLE_VALUE)
        return fail("find", path, error);
    bool ok = haul__os_file_stat((haul__os_file)handle, info) || fail("find", path, error);
    CloseHandle(handle);
    return ok;
}

bool haul__os_open(const char *path, haul__os_file *file, haul__os_info *info, haul_error *error) {
    HANDLE handle = haul__open_handle(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (handle == INVALID_HANDLE_VALUE)
        return fail("open", path, error);
    *file = (haul__os_file)handle;
    if (haul__os_file_stat(*file, info) && info->kind == HAUL__OS_FILE)
        return true;
    CloseHandle(handle);
    if (info->kind == HAUL__OS_FOLDER)
        return haul__fail(error, HAUL_ERROR_IO, "%s is a folder; name a file in it", path);
    return haul__fail(error, HAUL_ERROR_IO, "%s is not a regular file; read a pipe through stdio://in", path);
}

/* A link, a junction, a short 8.3 name and another letter case all make the real path differ. */
bool haul__os_open_unlinked(const char *path, haul__os_file *file, haul__os_info *info) {
    char real[HAUL_LOCATOR_MAX];
    if (!haul__os_open(path, file, info, NULL))
        return false;
    if (haul__handle_path(haul__handle_of(*file), real) && strcmp(real, path) == 0)
        return true;
    haul__os_close(*file);
    return false;
}

bool haul__os_read_at(haul__os_file file, uint64_t offset, void *out, size_t *size, haul_error *error) {
    size_t done = 0;
    for (DWORD count = 1; done < *size && count; done += count) {
        OVERLAPPED place = haul__at_offset(offset + done);
        if (!ReadFile(haul__handle_of(file), (char *)out + done, (DWORD)HAUL__MIN(*size - done, LARGEST_CALL), &count,
                      &place) &&
            GetLastError() != ERROR_HANDLE_EOF)
            return fail("read", "the file", error);
    }
    *size = done;
    return true;
}

bool haul__os_write_at(haul__os_file file, uint64_t offset, const void *data, size_t size, const char *shown,
                       haul_error *error) {
    DWORD count;
    for (size_t done = 0; done < size; done += count) {
        OVERLAPPED place = haul__at_offset(offset + done);
        if (!WriteFile(haul__handle_of(file), (const char *)data + done, (DWORD)HAUL__MIN(size - done, LARGEST_CALL),
                       &count, &place))
            return fail("write to", shown, error);
    }
    return true;
}

static void unmap(const void *data, size_t size) {
    (void)size;
    UnmapViewOfFile(data);
}

bool haul__os_map(const haul_allocator *allocator, haul__os_file file, uint64_t size, bool is_bulk, haul_bytes *bytes) {
    (void)is_bulk;
    if (!size || size > SIZE_MAX / 4)
        return false;
    HANDLE section = CreateFileMappingW(haul__handle_of(file), NULL, PAGE_READONLY, 0, 0, NULL);
    if (!section)
        return false;
    void *data = MapViewOfFile(section, FILE_MAP_READ, 0, 0, (size_t)size);
    CloseHandle(section);
    if (!data || haul__bytes_wrap(allocator, data, (size_t)size, unmap, bytes))
        return data != NULL;
    unmap(data, (size_t)size);
    return false;
}

void haul__os_close(haul__os_file file) {
    CloseHandle(haul__handle_of(file));
}

/* Other reparse points, such as a cloud's placeholders, are the files themselves. Wine gives its links no tag. */
static haul__os_kind kind_of(const WIN32_FIND_DATAW *entry) {
    if ((entry->dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
        (!entry->dwReserved0 || IsReparseTagNameSurrogate(entry->dwReserved0)))
        return HAUL__OS_LINK;
    return entry->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? HAUL__OS_FOLDER : HAUL__OS_FILE;
}

bool haul__os_list(const char *folder, haul__os_visitor visit, void *user, haul_error *error) {
    haul__wide_path pattern;
    if (!haul__widen(folder, &pattern))
        return fail("list", folder, error);
    size_t length = wcslen(pattern.text);
    wmemcpy(pattern.text + length - (pattern.text[length - 1] == '\\'), L"\\*", 3);
    WIN32_FIND_DATAW entry = {0};
    HANDLE search =
        FindFirstFileExW(pattern.text, FindExInfoBasic, &entry, FindExSearchNameMatch, NULL, FIND_FIRST_EX_LARGE_FETCH);
    /* The root of an empty drive lacks even "." and "..". */
    if (search == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_FILE_NOT_FOUND || fail("list", folder, error);
    bool goes_on = true;
    do {
        char name[HAUL_LOCATOR_MAX];
        if (haul__narrow(entry.cFileName, wcslen(entry.cFileName), name) && strcmp(name, ".") != 0 &&
            strcmp(name, "..") != 0)
            goes_on = visit(user, name, kind_of(&entry));
    } while (goes_on && FindNextFileW(search, &entry));
    bool ok = !goes_on || GetLastError() == ERROR_NO_MORE_FILES || fail("list", folder, error);
    FindClose(search);
    return ok;
}
