#include "system_win32.h"

#include "output.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdlib.h>
#include <wchar.h>
#include <ws2tcpip.h>

static UINT console_code_page;

static void restore_console(void) {
    fflush(NULL);
    SetConsoleOutputCP(console_code_page);
}

void start_process(int *argc, char ***argv) {
    WCHAR **wide = need_memory(CommandLineToArgvW(GetCommandLineW(), argc));
    *argv = need_memory(calloc((size_t)*argc + 1, sizeof **argv));
    for (int i = 0; i < *argc; i++) {
        int size = WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, NULL, 0, NULL, NULL);
        (*argv)[i] = need_memory(malloc((size_t)size));
        WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, (*argv)[i], size, NULL, NULL);
    }
    LocalFree(wide);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    /* Unbuffered, a message would reach the console byte by byte, in the middle of its letters. */
    setvbuf(stderr, NULL, _IOFBF, HAUL_LOCATOR_MAX);
    if (is_terminal(stdout))
        setvbuf(stdout, NULL, _IOFBF, HAUL_LOCATOR_MAX);
    console_code_page = GetConsoleOutputCP();
    if (console_code_page && SetConsoleOutputCP(CP_UTF8))
        atexit(restore_console);
}

/* _isatty is true of NUL too. */
bool is_terminal(FILE *stream) {
    DWORD mode;
    return GetConsoleMode(GetStdHandle(stream == stdout ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE), &mode);
}

static volatile LONG interrupted;

static BOOL WINAPI note_interruption(DWORD event) {
    return (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) && !InterlockedExchange(&interrupted, 1);
}

void catch_interruptions(void) {
    SetConsoleCtrlHandler(note_interruption, TRUE);
}

bool is_interrupted(void) {
    return InterlockedOr(&interrupted, 0);
}

int64_t steady_time(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return ticks.QuadPart / rate.QuadPart * SECOND + ticks.QuadPart % rate.QuadPart * SECOND / rate.QuadPart;
}

int64_t wall_time(void) {
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return nanoseconds_of((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime);
}

/* Here each thread has a result of its own. */
struct tm calendar_time(void) {
    return *gmtime(&(time_t){time(NULL)});
}

/* Sleep would round up to 16 ms, and so make a slow link slower than it was asked to be. */
void pause_for(int64_t duration) {
    enum { HIGH_RESOLUTION = 2 };
    if (duration <= 0)
        return;
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    LARGE_INTEGER due = {.QuadPart = -(duration / 100 + 1)};
    if (timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep((DWORD)(duration / MILLISECOND + 1));
    if (timer)
        CloseHandle(timer);
}

struct mutex {
    SRWLOCK own;
};

mutex *mutex_create(void) {
    mutex *self = need_memory(malloc(sizeof *self));
    InitializeSRWLock(&self->own);
    return self;
}

void mutex_lock(mutex *self) {
    AcquireSRWLockExclusive(&self->own);
}

void mutex_unlock(mutex *self) {
    ReleaseSRWLockExclusive(&self->own);
}

bool to_utf8(const WCHAR *text, char *out) {
    return WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, text, -1, out, HAUL_LOCATOR_MAX, NULL, NULL) > 0;
}

static bool widen_absolute(const char *path, WCHAR *out) {
    WCHAR typed[HAUL_LOCATOR_MAX];
    DWORD length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, typed, HAUL_LOCATOR_MAX)
                       ? GetFullPathNameW(typed, HAUL_LOCATOR_MAX, out, NULL)
                       : 0;
    errno = length ? ENAMETOOLONG : ENOENT;
    return length && length < HAUL_LOCATOR_MAX;
}

bool absolute_path(const char *path, char *out) {
    WCHAR full[HAUL_LOCATOR_MAX];
    return widen_absolute(path, full) && to_utf8(full, out);
}

HANDLE open_path(const char *path, DWORD access, DWORD flags) {
    enum { ROOM = 8 };
    WCHAR room[ROOM + HAUL_LOCATOR_MAX], *full = room + ROOM;
    if (!widen_absolute(path, full))
        return INVALID_HANDLE_VALUE;
    errno = ENOENT;
    if (wcsncmp(full, L"\\\\.\\", 4) == 0)
        return INVALID_HANDLE_VALUE;
    if (*full != '\\')
        full = wmemcpy(full - 4, L"\\\\?\\", 4);
    else if (full[2] != '?')
        full = wmemcpy(full - 6, L"\\\\?\\UNC", 7);
    HANDLE handle =
        CreateFileW(full, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL, OPEN_EXISTING,
                    flags | FILE_FLAG_BACKUP_SEMANTICS | SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS, NULL);
    DWORD cause = GetLastError();
    errno = cause == ERROR_ACCESS_DENIED ? EACCES : cause == ERROR_SHARING_VIOLATION ? EIO : ENOENT;
    return handle;
}

bool path_exists(const char *path) {
    HANDLE handle = open_path(path, 0, FILE_FLAG_OPEN_REPARSE_POINT);
    return handle != INVALID_HANDLE_VALUE && CloseHandle(handle);
}

static bool is_separator(char c) {
    return c == '/' || c == '\\';
}

const char *root_of_path(const char *path) {
    static char working_root[HAUL_LOCATOR_MAX];
    char full[HAUL_LOCATOR_MAX];
    if (!is_separator(path[0]))
        return path[0] && path[1] == ':' && is_separator(path[2]) ? "file:///" : NULL;
    if (is_separator(path[1]))
        return "file:///UNC";
    return absolute_path("\\", full) &&
                   haul_locator_from_path(full, HAUL_PATH_NATIVE, working_root, sizeof working_root, NULL)
               ? working_root
               : NULL;
}

bool can_list(const char *folder) {
    HANDLE handle = open_path(folder, FILE_LIST_DIRECTORY | FILE_READ_ATTRIBUTES, 0);
    if (handle == INVALID_HANDLE_VALUE)
        return false;
    BY_HANDLE_FILE_INFORMATION facts;
    bool is_folder = GetFileInformationByHandle(handle, &facts) && (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY);
    CloseHandle(handle);
    errno = ENOTDIR;
    return is_folder;
}

bool is_ip_address(const char *text, int version) {
    struct in6_addr address;
    return inet_pton(version == 6 ? AF_INET6 : AF_INET, text, &address) == 1;
}

void ignore_broken_pipes(void) {
}
