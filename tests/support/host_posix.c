#include "support/check.h"

#include <dirent.h>
#include <pthread.h>

const char *host_path(const char *path) {
    return path;
}

bool host_allows_name(const char *name) {
    return *name;
}

void start_detached(void *(*run)(void *argument), void *argument) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, run, argument) == 0);
    pthread_detach(thread);
}

int open_file_count(void) {
    DIR *folder = opendir("/dev/fd");
    require(folder);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}
