/* In a browser the cache folder lies in storage that answers only later. Its names, its records and the start of each
 * file are then kept in memory, and other bytes must be called for before they are read. Each call that cannot be met
 * at once gives a turn, which comes in order. Everywhere else nothing ever has to wait. */
#ifndef HAUL_PLATFORM_STORAGE_H
#define HAUL_PLATFORM_STORAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A web build may do without files altogether. Testing this first lets the linker drop all that deals with them. */
#ifdef HAUL_NO_FILES
#define HAUL__HAS_FILES false
#else
#define HAUL__HAS_FILES true
#endif
#define HAUL__NEEDS_FILES "needs files; build haul with -DHAUL_WEB_FILES=ON"

/* 0: there is nothing to wait for. */
typedef uint32_t haul__turn;

#if defined(__EMSCRIPTEN__) && !defined(HAUL_NO_FILES)

/* Keeps the absolute `folder` in the browser's storage. Returns where it then lies, which may be `out`. */
const char *haul__os_storage_mount(const char *folder, char *out, size_t capacity);
/* For every such folder to be known. */
haul__turn haul__os_await_folders(void);
/* JavaScript takes no 64-bit integers. */
haul__turn haul__web_await_bytes(const char *path, double offset, double size);
#define haul__os_await_bytes(path, offset, size) haul__web_await_bytes(path, (double)(offset), (double)(size))
/* For all that was written so far to be stored, or to have failed, which haul__os_sync then tells. */
haul__turn haul__os_await_writes(void);
/* Returns the last turn that has come. Unless `is_idle`, no more is brought in while much lies unread. */
haul__turn haul__os_storage_poll(bool is_idle);

#else

#define haul__os_storage_mount(folder, out, capacity) ((void)(out), (folder))
#define haul__os_await_folders() ((haul__turn)0)
#define haul__os_await_bytes(path, offset, size) ((void)(0 && (path) && (offset) && (size)), (haul__turn)0)
#define haul__os_await_writes() ((haul__turn)0)
#define haul__os_storage_poll(is_idle) ((haul__turn)0)

#endif

#endif
