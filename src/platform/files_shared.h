/* Private files that several processes use at once. An open file is "in use" until it is closed or its process dies.
 * Links are not followed. */
#ifndef HAUL_PLATFORM_FILES_SHARED_H
#define HAUL_PLATFORM_FILES_SHARED_H

#include "platform/files.h"

typedef enum haul__os_access {
    HAUL__OS_READ,
    HAUL__OS_UPDATE,
    HAUL__OS_CREATE, /* it must be new */
    HAUL__OS_UPDATE_OR_CREATE
} haul__os_access;

/* Waits while someone has it alone. */
bool haul__os_open_shared(const char *path, haul__os_access access, haul__os_file *file, uint64_t *size,
                          haul_error *error);
/* For updating, and made if it is missing. False at once if it is in use. */
bool haul__os_open_alone(const char *path, haul__os_file *file);
/* False if it stays. */
bool haul__os_remove_unused(const char *path);

/* Only its owner may enter it. Its parent must exist. */
bool haul__os_make_private_folder(const char *folder, haul_error *error);
/* Replaces any file at `to` at once. Both may be in use. */
bool haul__os_rename(const char *from, const char *to, haul_error *error);
/* Sets the time of modification to now, if it can. */
void haul__os_touch(haul__os_file file);

/* Seconds since 1970, by a clock that the user may set. */
uint64_t haul__os_time(void);
/* Differs between all processes that run at once. */
uint64_t haul__os_process(void);

#endif
