#include "support/folders.h"

#include "support/check.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

char *make_unique_folder(const char *parent) {
    char *pattern;
    require(asprintf(&pattern, "%s/haul-test-XXXXXX", parent) > 0 && mkdtemp(pattern));
    char *path = realpath(pattern, NULL);
    free(pattern);
    require(path);
    return path;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

bool remove_tree(const char *path) {
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0;
}
