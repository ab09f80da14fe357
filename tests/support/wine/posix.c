#include "support/check.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

__attribute__((constructor)) static void start_as_posix_does(void) {
    _fmode = O_BINARY;
    setvbuf(stdout, NULL, _IONBF, 0);
}

const char *host_path(const char *path) {
    return strncmp(path, "Z:/", 3) == 0 ? path + 2 : path;
}

bool host_allows_name(const char *name) {
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at < ' ' || strchr("<>:\"|?*\\", *at) || (strchr(". ", *at) && strchr("/", at[1])))
            return false;
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, name, -1, NULL, 0) > 1;
}

/* MinGW's pthread_detach can hang if the thread is ending just then. */
void start_detached(void *(*run)(void *argument), void *argument) {
    HANDLE thread = CreateThread(NULL, 0, (LPTHREAD_START_ROUTINE)(void (*)(void))run, argument, 0, NULL);
    require(thread);
    CloseHandle(thread);
}

int open_file_count(void) {
    enum { MOST_HANDLES = 4096 };
    int count = 0;
    for (uintptr_t handle = 4; handle < 4 * MOST_HANDLES; handle += 4)
        count += GetFileType((HANDLE)handle) == FILE_TYPE_DISK;
    return count;
}

void *memmem(const void *whole, size_t whole_size, const void *part, size_t size) {
    for (const char *at = whole; at + size <= (const char *)whole + whole_size; at++)
        if (memcmp(at, part, size) == 0)
            return (void *)at;
    return NULL;
}

char *strsep(char **rest, const char *separators) {
    char *start = *rest, *end = start ? strpbrk(start, separators) : NULL;
    if (end)
        *end++ = '\0';
    *rest = end;
    return start;
}

int fnmatch(const char *pattern, const char *text, int flags) {
    for (; *pattern && *pattern != '*'; pattern++, text++)
        if (!*text || (*pattern != '?' && *pattern != *text))
            return 1;
    if (!*pattern)
        return *text != '\0';
    while (fnmatch(pattern + 1, text, flags) != 0)
        if (!*text++)
            return 1;
    return 0;
}

int dprintf(int file, const char *format, ...) {
    va_list values;
    char *text;
    va_start(values, format);
    int size = vasprintf(&text, format, values);
    va_end(values);
    require(size >= 0);
    size = write(file, text, (unsigned)size);
    free(text);
    return size;
}

int wine_nanosleep(const struct timespec *duration, struct timespec *left) {
    (void)left;
    Sleep((DWORD)(duration->tv_sec * 1000 + (duration->tv_nsec + 999999) / 1000000));
    return 0;
}

void wine_raise(int signal_number) {
    TerminateProcess(GetCurrentProcess(), 128 + (UINT)signal_number);
}

clock_t wine_clock(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (clock_t)(used.tv_sec * CLOCKS_PER_SEC + used.tv_nsec / (1000000000 / CLOCKS_PER_SEC));
}
