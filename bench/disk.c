/* Tools that work on a file, or on all files below a folder. */
#include "bench.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WALK_DESCRIPTORS = 16, EVICTION_TRIES = 50, EVICTION_PAUSE_US = 20000 };

static uint64_t walked_bytes;

static int add_size(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)path, (void)walk;
    walked_bytes += kind == FTW_F ? (uint64_t)info->st_size : 0;
    return 0;
}

uint64_t size_on_disk(const char *path) {
    walked_bytes = 0;
    require(nftw(path, add_size, WALK_DESCRIPTORS, FTW_PHYS) == 0, path, "cannot be measured");
    return walked_bytes;
}

static int remove_one(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

void remove_tree(const char *path) {
    bool gone = nftw(path, remove_one, WALK_DESCRIPTORS, FTW_PHYS | FTW_DEPTH) == 0 || errno == ENOENT;
    require(gone, path, "cannot be removed");
}

static bool has_cached_page(const char *path, int file, size_t size) {
    size_t pages = (size - 1) / (size_t)getpagesize() + 1;
    unsigned char *cached = allocate(pages, 1), any = 0;
    void *mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    require(mapping != MAP_FAILED && mincore(mapping, size, cached) == 0, path, "cannot be mapped");
    for (size_t i = 0; i < pages; i++)
        any |= cached[i];
    munmap(mapping, size);
    free(cached);
    return any & 1;
}

/* The advice passes over pages that are dirty, or that are still being read ahead for the last sample. */
static int evict_one(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)walk;
    if (kind != FTW_F || info->st_size == 0)
        return 0;
    int file = open(path, O_RDONLY);
    require(file >= 0, path, "cannot be opened");
    for (int tries = 1;; tries++) {
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
        if (!has_cached_page(path, file, (size_t)info->st_size))
            return close(file);
        require(tries < EVICTION_TRIES, path, "stays in the page cache; is it in use, or on tmpfs?");
        fdatasync(file);
        usleep(EVICTION_PAUSE_US);
    }
}

void evict(const char *path) {
    require(nftw(path, evict_one, WALK_DESCRIPTORS, FTW_PHYS) == 0, path, "cannot be evicted");
}
