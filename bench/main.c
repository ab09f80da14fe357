/* Lists the cases, or runs one on the data that bench/prepare made. bench/run is the way to call it. */
#include "bench.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_SAMPLES = 7 };

static const char usage[] =
    "usage: haul_bench --list\n"
    "       haul_bench [--samples N] [--only CONTESTANT] [--port N --tls-port N --ca-file FILE] DATA CASE\n";

static const bench_case *const tables[] = {bench_cases, container_cases, way_cases,     traffic_cases,
                                           range_cases, mount_cases,     frame_cases,   scale_cases,
                                           graph_cases, image_cases,     packing_cases, NULL};

static phrase name_of(const bench_case *which) {
    const char *order = which->shuffled ? "shuffled" : "listed";
    return format("%s/%s/%s", which->row, which->corpus, which->variant ? which->variant : order);
}

/* Its name, and then what bench/run must provide. */
static void describe(const bench_case *which) {
    printf("%s %s/names %s", name_of(which).text, which->corpus, which->needs ? which->needs : "");
    if (which->place == LOOPBACK || which->place == SLOW_LINK)
        printf(" nginx");
    for (const contestant *who = which->contestants; who && who->label; who++) {
        if (who->path && !who->read_back)
            printf(" %s/%s", which->corpus, who->path);
        if (who->mounts)
            printf(" mods/names");
    }
    printf("\n");
}

static void run_case(bench_case which, const char *data, const settings *chosen) {
    require(chdir(data) == 0 && chdir(which.corpus) == 0, which.corpus, "is missing; bench/prepare makes it");
    which.samples = which.samples ? which.samples : DEFAULT_SAMPLES;
    which.samples = chosen->samples && !which.run ? chosen->samples : which.samples;
    print_case(name_of(&which).text, which.title, which.samples);
    (which.run ? which.run : run_contest)(&which, chosen);
}

static int positive(const char *text) {
    int number = (int)strtol(text, NULL, 10);
    require(number > 0, text, "is no positive number");
    return number;
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"list", no_argument, NULL, 'l'},
                                            {"samples", required_argument, NULL, 'n'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"port", required_argument, NULL, 'p'},
                                            {"tls-port", required_argument, NULL, 't'},
                                            {"ca-file", required_argument, NULL, 'c'},
                                            {0}};
    settings chosen = {0};
    bool lists = false, understood = true;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'l')
            lists = true;
        else if (option == 'n')
            chosen.samples = positive(optarg);
        else if (option == 'o')
            chosen.only = optarg;
        else if (option == 'p')
            chosen.port = positive(optarg);
        else if (option == 't')
            chosen.tls_port = positive(optarg);
        else if (option == 'c')
            chosen.ca_file = optarg;
        else
            understood = false;
    }
    if (!understood || argc - optind != (lists ? 0 : 2)) {
        fputs(usage, stderr);
        return 2;
    }
    for (const bench_case *const *table = tables; *table; table++) {
        for (const bench_case *which = *table; which->row; which++) {
            if (lists) {
                describe(which);
            } else if (strcmp(name_of(which).text, argv[optind + 1]) == 0) {
                run_case(*which, argv[optind], &chosen);
                return 0;
            }
        }
    }
    require(lists, argv[argc - 1], "is no case");
    return 0;
}
