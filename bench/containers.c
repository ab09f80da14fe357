/* The same files in each container, all read by haul. Loose files are the peer. */
#include "bench.h"

#include <haul/haul.h>

/* clang-format off */
#define CONTAINERS(way)                                                          \
    {"loose",         way, "files",        PEER,    .setting = HAUL_NO_THREADS}, \
    {"tar",           way, "haul.tar",     SUBJECT, .setting = HAUL_NO_THREADS}, \
    {"tar.zst",       way, "haul.tar.zst", SUBJECT, .setting = HAUL_NO_THREADS}, \
    {"zip",           way, "deflated.zip", SUBJECT, .setting = HAUL_NO_THREADS}, \
    {"release",       way, "haul-default", SUBJECT, .setting = HAUL_NO_THREADS}, \
    {"release-store", way, "haul-store",   SUBJECT, .setting = HAUL_NO_THREADS}, \
    {"stock-tar",     way, "peer.tar",     SUBJECT, .setting = HAUL_NO_THREADS}
/* clang-format on */

const contestant containers[] = {CONTAINERS(subject_read), {0}};
static const contestant loading[] = {CONTAINERS(subject_load), {0}};

static void print_sizes(const bench_case *self, const settings *chosen) {
    (void)chosen;
    for (const contestant *who = self->contestants; who->label; who++)
        print_figure((figure){who->label, (double)size_on_disk(who->path) / 1e6, .unit = "MB"});
}

#define FIRST "Open and read one file"
#define ALL "Read every file"
#define COLD ", from a cold page cache"
#define FAR ", at 100 Mbit/s and 20 ms"

/* clang-format off */
#define SIZE(corpus) {"containers", corpus, "Size", containers, .variant = "size", .samples = 1, .run = print_sizes}

#define ON_DISK(corpus)                                                                                   \
    SIZE(corpus),                                                                                         \
    {"containers", corpus, FIRST, containers, .variant = "warm-first", .list = "one"},                    \
    {"containers", corpus, ALL, containers, .variant = "warm-all", .samples = 5},                         \
    {"containers", corpus, FIRST COLD, containers, .variant = "cold-first", .list = "one", .samples = 3,  \
     .place = COLD_DISK},                                                                                 \
    {"containers", corpus, ALL COLD, containers, .variant = "cold-all", .samples = 3, .place = COLD_DISK}
/* clang-format on */

const bench_case container_cases[] = {
    ON_DISK("small"),
    ON_DISK("mixed"),
    ON_DISK("large"),
    ON_DISK("supertux"),
    ON_DISK("freeciv"),
    SIZE("web"),
    {"containers", "web", FIRST FAR, loading, .variant = "link-first", .list = "one", .place = SLOW_LINK, .samples = 3},
    {"containers", "web", "Load every file" FAR, loading, .variant = "link-all", .place = SLOW_LINK, .samples = 1},
    {0},
};
