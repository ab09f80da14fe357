/* From UTF-8 paths to Windows' own and back, and the words for what goes wrong. */
#include "platform/win32.h"

#include "base/names.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <winternl.h>

/* Bit 29 marks a code as not the system's. MinGW has no name for the second. */
enum { REFUSED_NAME = 1 << 29 | 1, OVER_QUOTA = 1295 };

static int code_of(DWORD cause, const char *action) {
    switch (cause) {
    case REFUSED_NAME:
        /* No file has such a name, so a reader goes on to the next place to look. */
        return strcmp(action, "find") == 0 || strcmp(action, "open") == 0 ? HAUL_ERROR_NOT_FOUND : HAUL_ERROR_LOCATOR;
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_DIRECTORY:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_DELETE_PENDING:
        return HAUL_ERROR_NOT_FOUND;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        return HAUL_ERROR_DENIED;
    default:
        return HAUL_ERROR_IO;
    }
}

void haul__os_explain(const char *action, const char *path, haul_error *error) {
    DWORD cause = GetLastError();
    if (!error)
        return;
    WCHAR wide[256];
    char words[3 * 256 + 1] = "Windows keeps such a name for a device or a stream, or allows it to no file; rename it";
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, cause, 0, wide,
                                  ARRAYSIZE(wide), NULL);
    while (length && wcschr(L". \r\n", wide[length - 1]))
        length--;
    if (length)
        words[WideCharToMultiByte(CP_UTF8, 0, wide, (int)length, words, sizeof words - 1, NULL, NULL)] = 0;
    else if (cause != REFUSED_NAME)
        (void)snprintf(words, sizeof words, "Windows error %lu", cause);
    bool is_full = cause == ERROR_DISK_FULL || cause == ERROR_HANDLE_DISK_FULL || cause == OVER_QUOTA;
    haul__error_set(error, code_of(cause, action), "cannot %s %s: %s%s", action, path, words,
                    is_full                            ? "; the disk is full, so make room on it"
                    : cause == ERROR_SHARING_VIOLATION ? "; close it in the program that has it open"
                                                       : "");
    SetLastError(cause);
}

static bool refuse(DWORD cause) {
    SetLastError(cause);
    return false;
}

static bool is_separator(char c) {
    return c == '/' || c == '\\';
}

static bool is_word(const char *text, size_t length, const char *word) {
    return length == strlen(word) && haul__starts_like(text, word);
}

static bool is_one_of(const char *text, size_t length, const char *const *words) {
    while (*words && !is_word(text, length, *words))
        words++;
    return *words != NULL;
}

/* With any ending, as in "nul.txt". Superscripts count as digits. */
static bool is_device(const char *part) {
    static const char *const devices[] = {"con", "prn", "aux", "nul", "conin$", "conout$", NULL};
    static const char *const numbers[] = {"1", "2", "3",        "4",        "5",        "6", "7",
                                          "8", "9", "\xC2\xB9", "\xC2\xB2", "\xC2\xB3", NULL};
    size_t length = strcspn(part, "./\\");
    while (length && part[length - 1] == ' ')
        length--;
    return is_one_of(part, length, devices) ||
           (length > 3 && (haul__starts_like(part, "com") || haul__starts_like(part, "lpt")) &&
            is_one_of(part + 3, length - 3, numbers));
}

/* Windows drops a final dot or space, which would give one file more names. */
static bool is_plain_part(const char *part, size_t length) {
    if (is_word(part, length, ".") || is_word(part, length, ".."))
        return true;
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)part[i] < ' ' || strchr(":<>\"|?*", part[i]))
            return false;
    return part[length - 1] != '.' && part[length - 1] != ' ' && !is_device(part);
}

static bool has_drive(const char *path) {
    return haul__lower(path[0]) >= 'a' && haul__lower(path[0]) <= 'z' && path[1] == ':';
}

/* \\.\ leads to devices, and these shares to a machine's pipes. */
static bool is_share_of_files(const char *server) {
    static const char *const others[] = {"", ".", "..", "pipe", "mailslot", "ipc$", NULL};
    const char *share = server + strcspn(server, "/\\");
    bool is_named = share > server && *server != '.';
    share += strspn(share, "/\\");
    return is_named && !is_one_of(share, strcspn(share, "/\\"), others);
}

static bool is_plain_path(const char *path) {
    if (is_separator(path[0]) && is_separator(path[1]) && !is_share_of_files(path + 2))
        return false;
    path += has_drive(path) ? 2 : 0;
    for (size_t length; *(path += strspn(path, "/\\")); path += length)
        if (!is_plain_part(path, length = strcspn(path, "/\\")))
            return false;
    return true;
}

bool haul__widen(const char *path, haul__wide_path *out) {
    enum { PREFIX = 4, NETWORK_PREFIX = 8 };
    char plain[HAUL_LOCATOR_MAX];
    bool is_verbatim = is_separator(path[0]) && is_separator(path[1]) && path[2] == '?' && is_separator(path[3]);
    bool is_network = is_verbatim && haul__starts_like(path + PREFIX, "UNC") && is_separator(path[NETWORK_PREFIX - 1]);
    path += is_network ? NETWORK_PREFIX : is_verbatim && has_drive(path + PREFIX) ? PREFIX : 0;
    /* "C:" is what remains of "C:/a" without its name, so it means the root. */
    if (snprintf(plain, sizeof plain, "%s%s%s", is_network ? "//" : "", path, has_drive(path) && !path[2] ? "/" : "") >=
        (int)sizeof plain)
        return refuse(ERROR_FILENAME_EXCED_RANGE);
    if (!*plain)
        return refuse(ERROR_PATH_NOT_FOUND);
    WCHAR typed[HAUL_LOCATOR_MAX], *full = out->text + NETWORK_PREFIX;
    if (!is_plain_path(plain) ||
        !MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, plain, -1, typed, ARRAYSIZE(typed)))
        return refuse(REFUSED_NAME);
    DWORD length = GetFullPathNameW(typed, HAUL_LOCATOR_MAX, full, NULL);
    if (!length || length >= HAUL_LOCATOR_MAX)
        return length && refuse(ERROR_FILENAME_EXCED_RANGE);
    /* The working folder may have the prefix already. */
    size_t skipped = full[0] != '\\' ? 0 : full[2] == '?' ? PREFIX : 2;
    wmemcpy(out->text, L"\\\\?\\UNC\\", NETWORK_PREFIX);
    wmemmove(out->text + (skipped == 2 ? NETWORK_PREFIX : PREFIX), full + skipped, length + 1 - skipped);
    return true;
}

bool haul__narrow(const WCHAR *text, size_t length, char *out) {
    int size =
        WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, text, (int)length, out, HAUL_LOCATOR_MAX - 1, NULL, NULL);
    out[size] = 0;
    for (char *at = out; (at = strchr(at, '\\'));)
        *at = '/';
    return size > 0;
}

HANDLE haul__open_wide(const haul__wide_path *path, DWORD access, DWORD disposition, DWORD flags) {
    /* If a link leads to a pipe, its server must not get to act as this user. */
    return CreateFileW(path->text, access, HAUL__SHARE_ALL, NULL, disposition,
                       flags | SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS, NULL);
}

HANDLE haul__open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags) {
    haul__wide_path wide;
    return haul__widen(path, &wide) ? haul__open_wide(&wide, access, disposition, flags) : INVALID_HANDLE_VALUE;
}

HANDLE haul__close_handle(HANDLE handle) {
    DWORD cause = GetLastError();
    CloseHandle(handle);
    SetLastError(cause);
    return INVALID_HANDLE_VALUE;
}

/* Wine's GetFinalPathNameByHandleW stops at 260 letters, but the call beneath it does not. */
static DWORD long_path_under_wine(HANDLE handle, WCHAR *out) {
    enum { NAME_OF_OBJECT = 1 };
    struct {
        UNICODE_STRING name;
        WCHAR room[HAUL_LOCATOR_MAX];
    } answer;
    if (NtQueryObject(handle, (OBJECT_INFORMATION_CLASS)NAME_OF_OBJECT, &answer, sizeof answer, NULL) != 0 ||
        wcsncmp(answer.name.Buffer, L"\\??\\", 4) != 0)
        return 0;
    memcpy(out, answer.name.Buffer, answer.name.Length);
    out[1] = '\\';
    return answer.name.Length / (DWORD)sizeof(WCHAR);
}

bool haul__handle_path(HANDLE handle, char *out) {
    WCHAR wide[HAUL_LOCATOR_MAX];
    DWORD length = GetFinalPathNameByHandleW(handle, wide, ARRAYSIZE(wide), VOLUME_NAME_DOS);
    if (!length && GetLastError() == ERROR_MORE_DATA)
        length = long_path_under_wine(handle, wide);
    if (!length || length >= ARRAYSIZE(wide))
        return length && refuse(ERROR_FILENAME_EXCED_RANGE);
    /* \\?\C:\a loses its prefix, and \\?\UNC\server becomes \\server. */
    size_t start = wcsncmp(wide, L"\\\\?\\UNC\\", 8) == 0 ? 6 : 4;
    if (start == 6)
        wide[start] = '\\';
    return haul__narrow(wide + start, length - start, out);
}

/* A name that no file can have counts as missing, and is refused when it is used. */
static bool is_missing(DWORD cause) {
    return code_of(cause, "find") == HAUL_ERROR_NOT_FOUND;
}

bool haul__os_real_path(const char *path, char *out, haul_error *error) {
    char existing[HAUL_LOCATOR_MAX];
    size_t length = strlen(path);
    if (length >= sizeof existing)
        return SetLastError(ERROR_FILENAME_EXCED_RANGE), fail("find", path, error);
    memcpy(existing, path, length + 1);
    bool is_relative = !is_separator(*path) && !has_drive(path), is_network = strspn(path, "/\\") > 1;
    HANDLE handle;
    while ((handle = haul__open_handle(length        ? existing
                                       : is_relative ? "."
                                                     : "/",
                                       0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS)) == INVALID_HANDLE_VALUE) {
        if (!is_missing(GetLastError()) || !length)
            return fail("find", path, error);
        while (length && !is_separator(existing[--length])) {
        }
        existing[length] = 0;
        /* A drive or a share that is not there has no folder above it. */
        if (length < 2 && (has_drive(path) || is_network))
            return fail("find", path, error);
    }
    bool ok = haul__handle_path(handle, out);
    haul__close_handle(handle);
    if (!ok)
        return fail("find", path, error);
    size_t used = strlen(out);
    const char *rest = path + length + strspn(path + length, "/\\");
    if (*rest && (size_t)snprintf(out + used, HAUL_LOCATOR_MAX - used, "%s%s", out[used - 1] == '/' ? "" : "/", rest) >=
                     HAUL_LOCATOR_MAX - used)
        return SetLastError(ERROR_FILENAME_EXCED_RANGE), fail("find", path, error);
    for (char *at = out + used; (at = strchr(at, '\\'));)
        *at = '/';
    return true;
}
