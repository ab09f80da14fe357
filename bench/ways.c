/* Every way in, on every kind of Source. Loose files, reached in the same way, are the peer. */
#include "bench.h"

#include <haul/haul.h>

enum { MOUNTS = 20 };

/* clang-format off */
#define SOURCES(way, threads, ...)                                             \
    (const contestant[]){                                                      \
        {"loose",         way, "files",        PEER,    .setting = (threads)}, \
        {"tar",           way, "haul.tar",     SUBJECT, .setting = (threads)}, \
        {"tar.zst",       way, "haul.tar.zst", SUBJECT, .setting = (threads)}, \
        {"zip",           way, "deflated.zip", SUBJECT, .setting = (threads)}, \
        {"release",       way, "haul-default", SUBJECT, .setting = (threads)}, \
        {"release-store", way, "haul-store",   SUBJECT, .setting = (threads)}, \
        __VA_ARGS__,                                                           \
        {0},                                                                   \
    }

#define WAY(name, title, way, threads)                                                                                 \
    {"ways", "web", title, SOURCES(way, threads, {"mounts", way, "haul-default", SUBJECT, threads, .mounts = MOUNTS}), \
     .variant = "disk/" name, .samples = 5},                                                                           \
    {"ways", "web", title, SOURCES(way, threads, {"cache", way, "haul-default", SUBJECT, threads, .cache = "cache"}),  \
     .variant = "http/" name, .samples = 3, .place = LOOPBACK}
/* clang-format on */

const bench_case way_cases[] = {
    WAY("read", "haul_read", subject_read, HAUL_NO_THREADS),
    WAY("stream", "haul_stream_read", subject_stream, HAUL_NO_THREADS),
    WAY("load-0", "haul_load, no worker", subject_load, HAUL_NO_THREADS),
    WAY("load-1", "haul_load, one worker", subject_load, 1),
    WAY("load-2", "haul_load, two workers", subject_load, 2),
    WAY("command", "haul cat, into a pipe", subject_command, HAUL_NO_THREADS),
    {0},
};
