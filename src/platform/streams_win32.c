/* The standard streams. They are used as handles, past the C library, which would rewrite line ends. */
#include "platform/win32.h"

#include "base/memory.h"
#include "platform/system.h"

#include <io.h>
#include <stdio.h>

/* Older consoles refuse more. */
enum { LARGEST_CALL = 1 << 20, LARGEST_CONSOLE_CALL = 16 << 10 };

/* A program with no console has no descriptor for it, which the C library takes as a fault. */
static HANDLE handle_of_stream(FILE *stream) {
    return _fileno(stream) < 0 ? INVALID_HANDLE_VALUE : haul__handle_of(_get_osfhandle(_fileno(stream)));
}

static DWORD call_size(HANDLE handle, size_t size) {
    return (DWORD)HAUL__MIN(size, GetFileType(handle) == FILE_TYPE_CHAR ? LARGEST_CONSOLE_CALL : LARGEST_CALL);
}

void haul__os_pause(uint32_t wait_ms) {
    Sleep(wait_ms);
}

/* Drops what a read would pass over, such as the release of a key. */
static bool console_has_text(HANDLE console) {
    INPUT_RECORD event;
    DWORD count;
    while (PeekConsoleInputW(console, &event, 1, &count) && count) {
        if (event.EventType == KEY_EVENT && event.Event.KeyEvent.bKeyDown && event.Event.KeyEvent.uChar.UnicodeChar)
            return true;
        ReadConsoleInputW(console, &event, 1, &count);
    }
    return false;
}

/* An end or a fault counts too, since reading then does not wait. */
static bool is_readable(HANDLE input) {
    DWORD count;
    if (GetFileType(input) == FILE_TYPE_PIPE)
        return !PeekNamedPipe(input, NULL, 0, NULL, &count, NULL) || count;
    return !GetConsoleMode(input, &count) || console_has_text(input);
}

/* Nobody can wait on a pipe. It holds little and a sleep is long, so a writer that keeps up is only yielded to. */
bool haul__os_input_ready(uint32_t wait_ms) {
    HANDLE input = handle_of_stream(stdin);
    for (uint64_t start = haul__now(); !is_readable(input);) {
        uint64_t waited = haul__now() - start;
        if (waited >= wait_ms * HAUL__MILLISECOND)
            return false;
        Sleep(waited < HAUL__MILLISECOND / 4 ? 0 : 1);
    }
    return true;
}

bool haul__os_input_read(void *out, size_t *size, haul_error *error) {
    HANDLE input = handle_of_stream(stdin);
    DWORD count = 0;
    bool ok = ReadFile(input, out, call_size(input, *size), &count, NULL) || GetLastError() == ERROR_BROKEN_PIPE ||
              GetLastError() == ERROR_HANDLE_EOF;
    *size = count;
    return ok || fail("read", "stdio://in", error);
}

bool haul__os_stream_write(haul__os_stream stream, const void *data, size_t size, haul_error *error) {
    FILE *target = stream == HAUL__OS_OUT ? stdout : stderr;
    HANDLE output = handle_of_stream(target);
    /* So that the bytes stay in order with the program's own printing. */
    (void)fflush(target);
    DWORD count;
    for (size_t done = 0; done < size; done += count)
        if (!WriteFile(output, (const char *)data + done, call_size(output, size - done), &count, NULL))
            return fail("write to", stream == HAUL__OS_OUT ? "stdio://out" : "stdio://err", error);
    return true;
}
