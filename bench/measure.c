/* Taking one sample, and the small tools that every contestant shares. */
#include "bench.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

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

phrase format(const char *pattern, ...) {
    phrase made;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vsnprintf(made.text, sizeof made.text, pattern, arguments);
    va_end(arguments);
    require(length >= 0 && (size_t)length < sizeof made.text, pattern, "makes too long a text");
    return made;
}

phrase corpus_url(const char *corpus, int port, bool uses_tls) {
    require(port > 0, corpus, "needs nginx, which bench/run starts");
    return format("%s://127.0.0.1:%d/%s", uses_tls ? "https" : "http", port, corpus);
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

static uint64_t run_in_halves(const workload *work, const contestant *who) {
    uint64_t *other_sum = allocate_shared(sizeof *other_sum);
    pid_t other = fork();
    require(other >= 0, "fork", "failed");
    workload half = {.names = allocate(work->count, sizeof *half.names)};
    for (size_t i = other == 0; i < work->count; i += 2)
        half.names[half.count++] = work->names[i];
    uint64_t sum = who->run(&half, who);
    free(half.names);
    if (other == 0) {
        *other_sum = sum;
        _exit(0);
    }
    require(waitpid(other, NULL, 0) == other, who->label, "did not finish");
    return sum + *other_sum;
}

static sample measure_here(const workload *work, const contestant *who) {
    if (who->read_back)
        remove_tree(who->path);
    double memory = peak_memory_mb();
    double start = now_ms();
    sample result = {.started = start, .checksum = who->in_halves ? run_in_halves(work, who) : who->run(work, who)};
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
