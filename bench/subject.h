/* The steps of using haul that several measurements share. Each exits on a failure. */
#ifndef HAUL_BENCH_SUBJECT_H
#define HAUL_BENCH_SUBJECT_H

#include "bench.h"

#include <haul/haul.h>

haul_store *open_source(const char *source, haul_options options);
void mount_source(haul_store *store, const char *source);
void wait_for(haul_store *store, haul_asset asset);

/** Loads every file as bytes, holds them all, and returns the sum of their checksums. */
uint64_t load_all(haul_store *store, const workload *work);

#endif
