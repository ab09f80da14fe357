/* Taking one sample, and the small tools that every contestant shares. */
#include "bench.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WALK_DESCRIPTORS = 16 };

void require(bool holds, const char *what, const char *detail) {
    if (!holds) {
        fprintf(stderr, "haul_bench: %s: %s\n", what, detail);
        exit(1);
    }
}

void *allocate(size_t count, size_t size) {
    void *block = calloc(count, size);
    require(block != NULL, "calloc", "out of memory");
    return block;
}

void *allocate_shared(size_t size) {
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(block != MAP_FAILED, "mmap", "out of memory");
    return block;
}

const char *verdict(bool met) {
    return met ? "met" : "MISSED";
}

/* The widest loads that the processor has, so that consuming the bytes hides as little as possible of getting them. */
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
uint64_t
checksum(const void *data, size_t size) {
    const uint8_t *bytes = data;
    uint64_t sum = size;
    size_t at = 0;
    for (; size - at >= sizeof sum; at += sizeof sum) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        sum += word;
    }
    for (; at < size; at++)
        sum += bytes[at];
    /* Mixed, so that errors in two files do not cancel in the total. */
    return (sum ^ (sum >> 29)) * 0x9E3779B97F4A7C15U;
}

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

static void remove_tree(const char *path) {
    bool gone = nftw(path, remove_one, WALK_DESCRIPTORS, FTW_PHYS | FTW_DEPTH) == 0 || errno == ENOENT;
    require(gone, path, "cannot be removed");
}

double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static double peak_memory_mb(void) {
    static const char key[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    require(status != NULL, "/proc/self/status", "cannot be read");
    char line[256];
    double kib = 0;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0)
            kib = strtod(line + strlen(key), NULL);
    fclose(status);
    return kib * 1024 / 1e6;
}

static sample measure_here(const workload *work, const contestant *who) {
    if (who->read_back)
        remove_tree(who->path);
    double memory = peak_memory_mb();
    double start = now_ms();
    sample result = {.started = start, .checksum = who->run(work, who)};
    result.ms = now_ms() - start;
    result.memory_mb = peak_memory_mb() - memory;
    if (who->read_back) {
        result.checksum = who->read_back(work, who);
        remove_tree(who->path);
    }
    return result;
}

sample measure(const workload *work, const contestant *who) {
    int ends[2];
    require(pipe(ends) == 0, "pipe", "failed");
    fflush(stdout);
    pid_t child = fork();
    require(child >= 0, "fork", "failed");
    sample result;
    if (child == 0) {
        result = measure_here(work, who);
        _exit(write(ends[1], &result, sizeof result) != sizeof result);
    }
    close(ends[1]);
    bool answered = read(ends[0], &result, sizeof result) == sizeof result;
    close(ends[0]);
    require(waitpid(child, NULL, 0) == child && answered, who->label, "did not finish");
    return result;
}
