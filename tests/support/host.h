/* Where the systems that run the tests differ. The tests are written for POSIX, and wine/ lends that to Windows. */
#ifndef TESTS_HOST_H
#define TESTS_HOST_H

#include <stdbool.h>

#ifdef _WIN32
enum { ON_WINDOWS = true };
#define aligned_free _aligned_free
#else
enum { ON_WINDOWS = false };
/* For what aligned_alloc and posix_memalign give. */
#define aligned_free free
#endif

/* Skips the rest of the test, and says why. */
_Noreturn void skip_for_lack_of(const char *what);
#define skip_on_windows_for_lack_of(what) (ON_WINDOWS ? skip_for_lack_of(what) : (void)0)

/* An absolute path as tar, nginx and the other peers know it. They are this machine's own programs, under Wine too. */
const char *host_path(const char *path);

/* Whether a file can have this name here. */
bool host_allows_name(const char *name);

/* On a thread that nobody joins. */
void start_detached(void *(*run)(void *argument), void *argument);

/* How many files this process has open. */
int open_file_count(void);

#endif
