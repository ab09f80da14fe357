#include "support/folders.h"
#include "support/check.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

char *make_unique_folder(const char *parent) {
    static volatile LONG count;
    char *path;
    require(asprintf(&path, "Z:%s/haul-test-%llx-%lx-%lx", parent, GetTickCount64(), GetCurrentProcessId(),
                     (unsigned long)InterlockedIncrement(&count)) > 0);
    require(CreateDirectoryA(path, NULL));
    return path;
}

/* A name in another letter case may remain. */
static bool is_gone(const char *path) {
    WIN32_FIND_DATAA found;
    if (GetFileAttributesA(path) == INVALID_FILE_ATTRIBUTES)
        return true;
    HANDLE search = FindFirstFileA(path, &found);
    return search != INVALID_HANDLE_VALUE && FindClose(search) && strcmp(found.cFileName, strrchr(path, '/') + 1) != 0;
}

/* Wine cannot remove links, and lacks the way in which Windows 10 frees the name of a file that is open. */
static bool remove_with_rm(const char *path) {
    char line[4096];
    snprintf(line, sizeof line, "rm -rf \"%s\"", host_path(path));
    STARTUPINFOA start = {.cb = sizeof start};
    require(CreateProcessA("Z:\\bin\\rm", line, NULL, NULL, FALSE, 0, NULL, NULL, &start, &(PROCESS_INFORMATION){0}));
    for (int waited_ms = 0; waited_ms < 30000; waited_ms += 3, Sleep(3))
        if (is_gone(path))
            return true;
    return false;
}

bool remove_tree(const char *path) {
    return GetFileAttributesA(path) != INVALID_FILE_ATTRIBUTES && remove_with_rm(path);
}
