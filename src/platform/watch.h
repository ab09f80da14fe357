/* Hears of changes to files. One thread at a time. */
#ifndef HAUL_PLATFORM_WATCH_H
#define HAUL_PLATFORM_WATCH_H

#include <haul/haul.h>
#include <haul/locator.h>

#include <stdio.h>

typedef struct haul__os_watch haul__os_watch;

typedef enum haul__os_change {
    HAUL__OS_WRITING, /* more may follow */
    HAUL__OS_WRITTEN,
    HAUL__OS_TOUCHED, /* one of those two; the system does not say which */
    HAUL__OS_GONE,
    HAUL__OS_FOLDER_GONE, /* and all below it, which may get no notices of its own */
    HAUL__OS_LOST_TRACK   /* anything may have changed; there is no tag or name */
} haul__os_change;

/* Whether a poll reports every change that was made before it. Otherwise changes show a little later. */
bool haul__os_watch_is_prompt(void);

haul__os_watch *haul__os_watch_open(const haul_allocator *allocator, haul_error *error);
void haul__os_watch_close(haul__os_watch *watch);

/* `folder` is a real path. With `is_deep` it covers subfolders, later ones too, but not those that start with a dot,
 * and goes on when the folder itself is replaced. */
bool haul__os_watch_add(haul__os_watch *watch, const char *folder, bool is_deep, void *tag, haul_error *error);

typedef void (*haul__os_listener)(void *user, void *tag, const char *name, haul__os_change change);

/* Never waits. `name` is relative to the folder. False if a new subfolder could not be watched. */
bool haul__os_watch_poll(haul__os_watch *watch, haul__os_listener listen, void *user, haul_error *error);

/* For the implementations. Either side may be empty. Returns `out`. */
static inline const char *haul__watch_join(char *out, const char *left, const char *right) {
    (void)snprintf(out, HAUL_LOCATOR_MAX, "%s%s%s", left, *left && *right ? "/" : "", right);
    return out;
}

#endif
