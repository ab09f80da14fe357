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

typedef struct entrant {
    contestant who;
    bool uses_tls;
} entrant;

/* A browser opens six connections to a host over HTTP/1.1, and nginx takes 128 requests at once over HTTP/2. */
static const entrant entrants[] = {
    {{"libcurl-http1-6", peer_curl, .role = PEER, .setting = 6}, false},
    {{"libcurl-http1-32", peer_curl, .role = PEER, .setting = 32}, false},
    {{"libcurl-http2-tls", peer_curl, .role = PEER, .setting = 128}, true},
    {{"haul-http1", subject_load, RELEASE, .role = SUBJECT}, false},
    {{"haul-http2-tls", subject_load, RELEASE, .role = SUBJECT}, true},
};

typedef struct link_settings {
    link_shape shape;
    int samples, ports[2]; /* plain, and with TLS */
    const char *only, *ca_file;
} link_settings;

typedef struct trip {
    double ms, first_ms;
    uint64_t bytes, connections, checksum;
} trip;

static sample measure_at(workload work, const entrant *one, const link_settings *chosen, int port) {
    phrase server = corpus_url("web", port, one->uses_tls);
    work.server = server.text;
    work.ca_file = one->uses_tls ? chosen->ca_file : NULL;
    return measure(&work, &one->who);
}

static trip travel(const workload *work, const entrant *one, const link_settings *chosen) {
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
static trip median_trip(const workload *work, const entrant *one, const link_settings *chosen, uint64_t checksum) {
    size_t count = one->who.role == SUBJECT ? (size_t)chosen->samples : 1;
    trip *trips = allocate(count, sizeof *trips);
    measure_at(*work, one, chosen, chosen->ports[one->uses_tls]); /* with no relay, to warm the caches */
    for (size_t i = 0; i < count; i++) {
        trips[i] = travel(work, one, chosen);
        require(trips[i].checksum == checksum, one->who.label, "its checksum differs from that of the files");
    }
    qsort(trips, count, sizeof *trips, by_time);
    trip middle = trips[count / 2];
    free(trips);
    return middle;
}

static uint64_t bytes_of_bundles(void) {
    glob_t found;
    require(glob(RELEASE "/*.tar.zst", 0, NULL, &found) == 0, RELEASE, "is missing; bench/prepare makes it");
    uint64_t bytes = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        bytes += size_on_disk(found.gl_pathv[i]);
    globfree(&found);
    return bytes;
}

static void print_trip(const entrant *one, trip taken, double limit_ms, link_shape shape) {
    bool is_haul = one->who.role == SUBJECT;
    phrase note = format("%.2f MB on %d connections", (double)taken.bytes / 1e6, (int)taken.connections);
    phrase first = format("%s, first asset", one->who.label);
    print_figure((figure){one->who.label, taken.ms, "ms", is_haul ? "line rate" : NULL, limit_ms,
                          is_haul ? "<= 1.05" : NULL, note.text});
    print_figure(
        (figure){first.text, taken.first_ms / shape.round_trip_ms, "round trips", .target = is_haul ? "<= 5" : NULL});
}

static void run_row(const link_settings *chosen) {
    workload work = read_workload("names", false);
    work.first_arrival = allocate_shared(sizeof *work.first_arrival);
    uint64_t expected = measure(&work, &(contestant){"fread", peer_fread, "files", .role = CONTEXT}).checksum;
    double megabytes = (double)bytes_of_bundles() / 1e6, limit_ms = megabytes * 8 / chosen->shape.megabits * 1000;
    phrase title =
        format("Download every file at %g Mbit/s and %g ms", chosen->shape.megabits, chosen->shape.round_trip_ms);
    print_case("8/web/link", title.text, chosen->samples);
    for (const entrant *one = entrants; one < entrants + sizeof entrants / sizeof *entrants; one++) {
        if (chosen->only && strcmp(chosen->only, one->who.label) != 0)
            continue;
        print_trip(one, median_trip(&work, one, chosen, expected), limit_ms, chosen->shape);
    }
    free_workload(&work);
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"samples", required_argument, NULL, 'n'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"megabits", required_argument, NULL, 'm'},
                                            {"round-trip", required_argument, NULL, 'r'},
                                            {0}};
    link_settings chosen = {.shape = SLOW_SHAPE, .samples = 3};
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
    require(chdir(argv[optind]) == 0, argv[optind], "is missing; bench/prepare makes it");
    run_row(&chosen);
    return 0;
}
