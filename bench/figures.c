#include "figures.h"

#include <stdio.h>
#include <stdlib.h>

static const char *or_empty(const char *text) {
    return text ? text : "";
}

void print_case(const char *name, const char *title, int samples) {
    printf("case\t%s\t%s\t%d\n", name, title, samples);
    fflush(stdout);
}

void print_figure(figure one) {
    printf("figure\t%s\t%.9g\t%s\t%s\t%.9g\t%s\t%s\n", one.label, one.value, one.unit, or_empty(one.base_label),
           one.base, or_empty(one.target), or_empty(one.note));
    fflush(stdout);
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double percentile(double *values, size_t count, double share) {
    qsort(values, count, sizeof *values, ascending);
    size_t index = (size_t)(share * (double)count);
    return values[index < count ? index : count - 1];
}

double median(double *values, size_t count) {
    return percentile(values, count, 0.5);
}
