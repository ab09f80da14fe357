/* Row 8: row 7's download through a slow link, against the time that the bundles' bytes alone would take. */
#include "bench.h"
#include "relay.h"

#include <haul/haul.h>

#include <getopt.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RELEASE "haul-default"

static const char usage[] =
    "usage: haul_bench_link [--samples N] [--only CONTESTANT] [--megabits N] [--round-trip MS] CORPUS HTTP_PORT "
    "HTTPS_PORT CA_FILE\n";

static const double most_over_line_rate = 0.05, most_round_trips = 5;

typedef struct entrant {
    contestant who;
    bool uses_tls;
} entrant;

/* A browser opens six connections to a host over HTTP/1.1, and nginx takes 128 requests at once over HTTP/2. */
static const entrant entrants[] = {
    {{"libcurl-http1-6", peer_curl, .role = PEER, .setting = 6}, false},
    {{"libcurl-http1-32", peer_curl, .role = PEER, .setting = 32}, false},
    {{"libcurl-http2-tls", peer_curl, .role = PEER, .setting = 128}, true},
    {{"haul-http1", subject_download, RELEASE, .role = SUBJECT}, false},
    {{"haul-http2-tls", subject_download, RELEASE, .role = SUBJECT}, true},
};

typedef struct settings {
    link_shape shape;
    int samples, ports[2]; /* plain, and with TLS */
    const char *only, *ca_file;
} settings;

typedef struct trip {
    double ms, first_ms;
    uint64_t bytes, connections, checksum;
} trip;

static sample measure_at(workload work, const entrant *one, const settings *chosen, int port) {
    char server[64];
    snprintf(server, sizeof server, "%s://127.0.0.1:%d", one->uses_tls ? "https" : "http", port);
    work.server = server;
    work.ca_file = one->uses_tls ? chosen->ca_file : NULL;
    return measure(&work, &one->who);
}

static trip travel(const workload *work, const entrant *one, const settings *chosen) {
    relay link = relay_start(chosen->ports[one->uses_tls], chosen->shape);
    *work->first_arrival = 0;
    sample taken = measure_at(*work, one, chosen, link.port);
    trip result = {taken.ms, *work->first_arrival - taken.started, link.traffic->bytes_down, link.traffic->connections,
                   taken.checksum};
    relay_stop(&link);
    return result;
}

static int by_time(const void *left, const void *right) {
    double a = ((const trip *)left)->ms, b = ((const trip *)right)->ms;
    return (a > b) - (a < b);
}

/* The peers are slow, and the link decides their time, so they go once. */
static trip median_trip(const workload *work, const entrant *one, const settings *chosen, uint64_t checksum) {
    size_t count = one->who.role == SUBJECT ? (size_t)chosen->samples : 1;
    trip *trips = allocate(count, sizeof *trips);
    measure_at(*work, one, chosen, chosen->ports[one->uses_tls]); /* with no relay, to warm the caches */
    for (size_t i = 0; i < count; i++) {
        trips[i] = travel(work, one, chosen);
        require(trips[i].checksum == checksum, one->who.label, "its checksum differs from that of the files");
    }
    qsort(trips, count, sizeof *trips, by_time);
    trip median = trips[count / 2];
    free(trips);
    return median;
}

static uint64_t bytes_of_bundles(void) {
    glob_t found;
    require(glob(RELEASE "/*.tar.zst", 0, NULL, &found) == 0, RELEASE, "is missing; bench/run prepares it");
    uint64_t bytes = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        bytes += size_on_disk(found.gl_pathv[i]);
    globfree(&found);
    return bytes;
}

static void run_row(const settings *chosen) {
    workload work = read_workload(false);
    work.first_arrival = allocate_shared(sizeof *work.first_arrival);
    uint64_t expected = measure(&work, &(contestant){"fread", peer_fread, "files", .role = CONTEXT}).checksum;
    double megabytes = (double)bytes_of_bundles() / 1e6, limit_ms = megabytes * 8 / chosen->shape.megabits * 1000;
    printf("\n8/web: Download every file at %g Mbit/s with a round trip of %g ms (files: %zu, samples of haul: %d)\n",
           chosen->shape.megabits, chosen->shape.round_trip_ms, work.count, chosen->samples);
    printf("  %-24s %10s %9s %8s %12s %18s\n", "", "median ms", "over", "MB", "connections", "first, round trips");
    printf("  %-24s %10.0f %9s %8.2f\n", "bundles at line rate", limit_ms, "", megabytes);
    for (const entrant *one = entrants; one < entrants + sizeof entrants / sizeof *entrants; one++) {
        if (chosen->only && strcmp(chosen->only, one->who.label) != 0)
            continue;
        trip median = median_trip(&work, one, chosen, expected);
        double over = median.ms / limit_ms - 1, round_trips = median.first_ms / chosen->shape.round_trip_ms;
        printf("  %-24s %10.0f %8.1f%% %8.2f %12d %18.1f\n", one->who.label, median.ms, 100 * over,
               (double)median.bytes / 1e6, (int)median.connections, round_trips);
        if (one->who.role == SUBJECT)
            printf("    within %g%% of line rate, %s; first asset within %g round trips, %s\n",
                   100 * most_over_line_rate, verdict(over <= most_over_line_rate), most_round_trips,
                   verdict(round_trips <= most_round_trips));
    }
    free_workload(&work);
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"samples", required_argument, NULL, 'n'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"megabits", required_argument, NULL, 'm'},
                                            {"round-trip", required_argument, NULL, 'r'},
                                            {0}};
    settings chosen = {.shape = {.megabits = 100, .round_trip_ms = 20}, .samples = 3};
    bool understood = true;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'n')
            chosen.samples = (int)strtol(optarg, NULL, 10);
        else if (option == 'o')
            chosen.only = optarg;
        else if (option == 'm')
            chosen.shape.megabits = strtod(optarg, NULL);
        else if (option == 'r')
            chosen.shape.round_trip_ms = strtod(optarg, NULL);
        else
            understood = false;
    }
    if (!understood || argc - optind != 4 || chosen.samples < 1 || !(chosen.shape.megabits > 0) ||
        !(chosen.shape.round_trip_ms > 0)) {
        fputs(usage, stderr);
        return 2;
    }
    for (int i = 0; i < 2; i++)
        chosen.ports[i] = (int)strtol(argv[optind + 1 + i], NULL, 10);
    chosen.ca_file = argv[optind + 3];
    require(chdir(argv[optind]) == 0, argv[optind], "is missing; bench/run prepares it");
    run_row(&chosen);
    return 0;
}
