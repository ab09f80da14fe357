/* The slow link that `haul serve` can pretend to be behind. */
#ifndef HAUL_CLI_SERVE_LINK_H
#define HAUL_CLI_SERVE_LINK_H

#include "system.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct slow_link {
    int latency_ms;
    double bytes_per_second; /* 0 is no limit */
    mutex *mutex;
    int64_t busy_until;
} slow_link;

/* Reads "10Mbit", "1.5 MB/s", "500kbps", "2M" and the like. */
bool parse_bandwidth(const char *text, double *bytes_per_second);

/* Waits until the link, which all connections share, has carried some of `size` bytes, and returns how many. */
size_t slow_link_carry(slow_link *link, size_t size);

#endif
