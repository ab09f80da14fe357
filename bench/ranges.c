/* What lies behind the two thresholds for ranges, on row 8's link: when a bundle comes whole, and when ranges merge. */
#include "relay.h"
#include "subject.h"

#include <curl/curl.h>

#include <stdlib.h>

enum { PIECES = 48, PIECE = 8 << 10, CONNECTIONS = 6, KIB = 1024 };

static size_t count_bytes(const char *data, size_t unit, size_t count, void *total) {
    (void)data;
    *(size_t *)total += unit * count;
    return unit * count;
}

/* libcurl does the fetching, so that haul's own thresholds play no part. */
static double time_ranges(CURLM *multi, const char *url, size_t count, size_t size, size_t stride) {
    size_t received = 0;
    CURL *requests[PIECES];
    double start = now_ms();
    for (size_t i = 0; i < count; i++) {
        requests[i] = curl_easy_init();
        curl_easy_setopt(requests[i], CURLOPT_URL, url);
        curl_easy_setopt(requests[i], CURLOPT_RANGE, format("%zu-%zu", i * stride, i * stride + size - 1).text);
        curl_easy_setopt(requests[i], CURLOPT_WRITEFUNCTION, count_bytes);
        curl_easy_setopt(requests[i], CURLOPT_WRITEDATA, &received);
        curl_multi_add_handle(multi, requests[i]);
    }
    for (int running; curl_multi_perform(multi, &running) == CURLM_OK && running;)
        curl_multi_poll(multi, NULL, 0, 1, NULL);
    double ms = now_ms() - start;
    require(received == count * size, url, "did not give the ranges");
    for (size_t i = 0; i < count; i++) {
        curl_multi_remove_handle(multi, requests[i]);
        curl_easy_cleanup(requests[i]);
    }
    return ms;
}

static void measure_gaps(const bench_case *self, const settings *chosen) {
    relay link = relay_start(chosen->port, SLOW_SHAPE);
    phrase url = format("%s/deflated.zip", corpus_url(self->corpus, link.port, false).text);
    CURLM *multi = curl_multi_init();
    curl_multi_setopt(multi, CURLMOPT_MAX_HOST_CONNECTIONS, (long)CONNECTIONS);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)CONNECTIONS);
    time_ranges(multi, url.text, CONNECTIONS, PIECE, PIECE); /* opens the connections */
    for (size_t gap = 16; gap <= 256; gap *= 2) {
        size_t stride = PIECE + gap * KIB;
        double merged = time_ranges(multi, url.text, 1, (PIECES - 1) * stride + PIECE, 0);
        double apart = time_ranges(multi, url.text, PIECES, PIECE, stride);
        print_figure((figure){format("%zu KiB", gap).text, merged, "ms", "apart", .base = apart});
    }
    curl_multi_cleanup(multi);
    relay_stop(&link);
}

/* `count` files, spread evenly over the bundle. */
static double time_share(const char *corpus, int port, contest *way, size_t count) {
    workload all = read_workload(format("../%s/names", corpus).text, false), share = all;
    relay link = relay_start(port, SLOW_SHAPE);
    phrase server = corpus_url(corpus, link.port, false);
    share.server = server.text;
    share.count = count < all.count ? count : all.count;
    share.locators = allocate(share.count, sizeof *share.locators);
    for (size_t i = 0; i < share.count; i++)
        share.locators[i] = all.locators[(2 * i + 1) * all.count / (2 * share.count)];
    double ms = measure(&share, &(contestant){corpus, way, "haul-one-bundle", .setting = HAUL_NO_THREADS}).ms;
    relay_stop(&link);
    free(share.locators);
    free_workload(&all);
    return ms;
}

static void measure_whole(const bench_case *self, const settings *chosen) {
    static const struct {
        const char *label;
        contest *way;
        size_t count;
    } wants[] = {
        {"1 file", subject_load, 1},
        {"64 files at once", subject_load, 64},
        {"16 files in turn", subject_read, 16},
        {"32 files in turn", subject_read, 32},
        {"64 files in turn", subject_read, 64},
        {"every file at once", subject_load, SIZE_MAX},
    };
    for (size_t i = 0; i < sizeof wants / sizeof *wants; i++) {
        double whole = time_share(self->corpus, chosen->port, wants[i].way, wants[i].count);
        double ranged = time_share("11mib", chosen->port, wants[i].way, wants[i].count);
        print_figure((figure){wants[i].label, whole, "ms", "by ranges", .base = ranged});
    }
}

const bench_case range_cases[] = {
    {"ranges", "100mb", "48 pieces of 8 KiB in one request, by the gap between them", .variant = "gap", .samples = 1,
     .place = SLOW_LINK, .needs = "100mb/deflated.zip", .run = measure_gaps},
    {"ranges", "9mib", "A bundle of 9 MiB, which comes whole, against one of 11 MiB", .variant = "whole", .samples = 1,
     .place = SLOW_LINK, .needs = "9mib/haul-one-bundle 11mib/haul-one-bundle", .run = measure_whole},
    {0},
};
