#include "support/check.h"
#include "support/process.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

/* The C library's narrow calls stop at 260 letters. */
typedef struct wide_text {
    WCHAR text[4096];
} wide_text;

static wide_text widen(const char *text) {
    wide_text wide = {{0}};
    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide.text, ARRAYSIZE(wide.text));
    return wide;
}

static int run_peer(const char *const *argv) {
    scratch *s = scratch_create();
    int status = process_run(s, argv, NULL).status;
    scratch_destroy(s);
    return -status;
}

/* A test that writes "a" and "A" means two files, as in a folder that NTFS has been told to treat so. */
static bool has_twin(const char *path) {
    WIN32_FIND_DATAW found;
    HANDLE search = FindFirstFileW(widen(path).text, &found);
    const char *slash = strrchr(path, '/');
    return search != INVALID_HANDLE_VALUE && FindClose(search) && slash && slash[1] != '.' &&
           wcscmp(found.cFileName, widen(slash + 1).text) != 0;
}

FILE *wine_fopen(const char *path, const char *mode) {
    if (*mode == 'w' && has_twin(path))
        run_peer(ARGV("touch", path));
    return _wfopen(widen(path).text, widen((char[]){*mode, strchr(mode, '+') ? '+' : 0, 0}).text);
}

int wine_mkdir(const char *path) {
    return has_twin(path) ? run_peer(ARGV("mkdir", path)) : _wmkdir(widen(path).text);
}

int wine_chmod(const char *path, int mode) {
    return _wchmod(widen(path).text, mode);
}

int wine_stat(const char *path, struct stat *status) {
    return _wstat64(widen(path).text, status);
}

/* Wine cannot make links, but follows this machine's as Windows follows its own. */
int symlink(const char *target, const char *path) {
    return run_peer(ARGV("ln", "-sT", "--", target, path));
}

/* As an editor saves: ReplaceFile's way round a file that is open. */
int wine_rename(const char *from, const char *to) {
    if (MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING))
        return 0;
    char aside[4096];
    snprintf(aside, sizeof aside, "%s.replaced", to);
    return MoveFileA(to, aside) && MoveFileA(from, to) && DeleteFileA(aside) ? 0 : -1;
}

int utimensat(int folder, const char *path, const struct timespec *times, int flags) {
    (void)folder, (void)flags;
    uint64_t ticks = (uint64_t)times[1].tv_sec * 10000000 + (uint64_t)times[1].tv_nsec / 100 + 116444736000000000;
    HANDLE file =
        CreateFileW(widen(path).text, FILE_WRITE_ATTRIBUTES, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    bool ok = SetFileTime(file, NULL, NULL, &(FILETIME){(DWORD)ticks, (DWORD)(ticks >> 32)});
    return CloseHandle(file) && ok ? 0 : -1;
}

static OVERLAPPED *at_offset(OVERLAPPED *place, off_t offset) {
    *place = (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    return place;
}

ssize_t pread(int file, void *out, size_t size, off_t offset) {
    DWORD count = 0;
    ReadFile((HANDLE)_get_osfhandle(file), out, (DWORD)size, &count, at_offset(&(OVERLAPPED){0}, offset));
    return count;
}

ssize_t pwrite(int file, const void *data, size_t size, off_t offset) {
    DWORD count = 0;
    WriteFile((HANDLE)_get_osfhandle(file), data, (DWORD)size, &count, at_offset(&(OVERLAPPED){0}, offset));
    return count;
}

int wine_truncate(const char *path, off_t size) {
    int file = open(path, O_WRONLY);
    bool ok =
        file >= 0 && SetFileInformationByHandle((HANDLE)_get_osfhandle(file), FileEndOfFileInfo, &size, sizeof size);
    return close(file) == 0 && ok ? 0 : -1;
}
