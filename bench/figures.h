/* The lines in which a measuring program tells bench/run what it found. results.py describes them. */
#ifndef HAUL_BENCH_FIGURES_H
#define HAUL_BENCH_FIGURES_H

#include <stddef.h>

typedef struct figure {
    const char *label;
    double value;
    const char *unit;
    const char *base_label; /* optional: what the value is set against, in the same unit */
    double base;
    /* Optional: ">= 5" or "<= 1.05". With a base, the first bounds base / value, and the second value / base. */
    const char *target;
    const char *note; /* optional */
} figure;

/** The figures that follow belong to this case. */
void print_case(const char *name, const char *title, int samples);
void print_figure(figure one);

/** Sorts `values`, and returns the least that `share` of them do not exceed. */
double percentile(double *values, size_t count, double share);
double median(double *values, size_t count);

#endif
