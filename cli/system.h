/* All that the command asks of the OS, but for the files that it serves. Paths are UTF-8, and times nanoseconds. */
#ifndef HAUL_CLI_SYSTEM_H
#define HAUL_CLI_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#ifdef _MSC_VER
#define strcasecmp _stricmp
#define strncasecmp _strnicmp
#define strdup _strdup
#else
#include <strings.h>
#endif

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* Makes the arguments UTF-8, and the standard streams carry bytes as they are. */
void start_process(int *argc, char ***argv);
bool is_terminal(FILE *stream);

/* The first Ctrl-C or request to end then lets the command tidy up, and a second one ends the process at once. */
void catch_interruptions(void);
bool is_interrupted(void);

int64_t steady_time(void);
/* Since 1970, by the clock that files are stamped with. */
int64_t wall_time(void);
/* In UTC. */
struct tm calendar_time(void);
void pause_for(int64_t duration);

/* It lasts as long as the process. */
typedef struct mutex mutex;
mutex *mutex_create(void);
void mutex_lock(mutex *self);
void mutex_unlock(mutex *self);

/* A broken link counts. */
bool path_exists(const char *path);
/* `out` holds HAUL_LOCATOR_MAX. Otherwise `errno` says why. */
bool absolute_path(const char *path, char *out);
/* What makes a Locator of `path` when joined before it, if it starts at a root. Otherwise NULL. */
const char *root_of_path(const char *path);
/* Otherwise `errno` says why. */
bool can_list(const char *folder);

bool is_ip_address(const char *text, int version);
/* A client that leaves then no longer ends the process. */
void ignore_broken_pipes(void);

#endif
