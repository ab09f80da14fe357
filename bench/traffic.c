/* What goes over the network for an update, a broken link, one file, or a second run. A relay does the counting. */
#include "command.h"
#include "relay.h"
#include "subject.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

/* nginx serves this link, which points to one version after another. */
#define PUBLISHED "published"
#define CACHE "cache"

static const link_shape fast_shape = {.megabits = 10000};

typedef struct session {
    relay link;
    phrase url; /* of the corpus's folder, through the relay */
} session;

static session begin(const bench_case *which, const settings *chosen, link_shape shape) {
    remove_tree(CACHE);
    relay link = relay_start(chosen->port, shape);
    return (session){link, corpus_url(which->corpus, link.port, false)};
}

static void end(session *self) {
    relay_stop(&self->link);
    remove_tree(CACHE);
    remove_tree(PUBLISHED);
}

static void publish(const char *folder) {
    remove_tree(PUBLISHED);
    require(symlink(folder, PUBLISHED) == 0, PUBLISHED, "cannot be made");
}

static void publish_update(const bench_case *which) {
    publish(format("../%s.next", which->corpus).text);
}

/* Since the last call, with headers. */
static double take_megabytes(session *self) {
    return (double)atomic_exchange(&self->link.traffic->bytes_down, 0) / 1e6;
}

/* Returns the command's peak memory. */
static double sync_from(const char *url, const char *release) {
    phrase source = format("%s/%s", url, release);
    return run_quietly((char *[]){"haul", "sync", "--from", source.text, "--cache", CACHE, NULL});
}

static uint64_t sum_of_files(const workload *work, const char *folder) {
    return measure(work, &(contestant){"fread", peer_fread, folder, .role = PEER}).checksum;
}

/* Loads the files with the cache, and checks them against those in `folder`. */
static void play(workload work, const char *url, const char *source, const char *folder) {
    work.server = url;
    contestant game = {source, subject_load, source, SUBJECT, HAUL_NO_THREADS, .cache = CACHE};
    require(measure(&work, &game).checksum == sum_of_files(&work, folder), source, "gave other bytes than the files");
}

/* Of the index that the update brought, as it travels. */
static double index_megabytes(const bench_case *which) {
    phrase pattern = format("../%s.next/haul-default/index-*.zst", which->corpus);
    glob_t found;
    require(glob(pattern.text, 0, NULL, &found) == 0, pattern.text, "is missing");
    uint64_t size = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (access(format("haul-default/%s", basename(found.gl_pathv[i])).text, F_OK) != 0)
            size += size_on_disk(found.gl_pathv[i]);
    globfree(&found);
    return (double)size / 1e6;
}

static void measure_update(const bench_case *self, const settings *chosen) {
    session line = begin(self, chosen, fast_shape);
    publish(".");
    sync_from(line.url.text, PUBLISHED "/haul-default");
    double whole = take_megabytes(&line);
    publish_update(self);
    sync_from(line.url.text, PUBLISHED "/haul-default");
    double moved = take_megabytes(&line), index = index_megabytes(self);

    workload work = read_workload("names", false);
    play(work, line.url.text, PUBLISHED "/haul-default", PUBLISHED "/files");
    moved += take_megabytes(&line); /* whatever the sync left out */
    free_workload(&work);

    require(index > 0 && index < moved, self->corpus, "its new index was not what travelled");
    double changed = (double)size_on_disk(PUBLISHED "/changed.zst") / 1e6;
    print_figure((figure){"first sync", whole, .unit = "MB"});
    print_figure((figure){"update", moved, .unit = "MB"});
    print_figure(
        (figure){"update, less the index", moved - index, "MB", "the changed files", changed, .target = "<= 2"});
    end(&line);
}

static void measure_update_of_each(const bench_case *self, const settings *chosen) {
    workload work = read_workload("names", false);
    for (const contestant *who = self->contestants; who->label; who++) {
        session line = begin(self, chosen, fast_shape);
        phrase source = format(PUBLISHED "/%s", who->path);
        publish(".");
        play(work, line.url.text, source.text, PUBLISHED "/files");
        take_megabytes(&line);
        publish_update(self);
        play(work, line.url.text, source.text, PUBLISHED "/files");
        print_figure((figure){who->label, take_megabytes(&line), .unit = "MB"});
        end(&line);
    }
    free_workload(&work);
}

static double sync_through(const bench_case *which, const settings *chosen, link_shape shape, double *connections) {
    session line = begin(which, chosen, shape);
    sync_from(line.url.text, "haul-default");
    *connections = (double)line.link.traffic->connections;
    workload work = read_workload("names", false);
    play(work, line.url.text, "haul-default", "files");
    free_workload(&work);
    double moved = take_megabytes(&line);
    end(&line);
    return moved;
}

static void measure_cuts(const bench_case *self, const settings *chosen) {
    link_shape broken = fast_shape;
    broken.cut_after = 1000000;
    double connections, whole = sync_through(self, chosen, fast_shape, &connections);
    double moved = sync_through(self, chosen, broken, &connections);
    require(connections >= whole, "relay", "did not cut");
    phrase note = format("%.1f MB on %.0f connections, and %.1f MB uncut", moved, connections, whole);
    print_figure((figure){"fetched twice", 100 * (moved / whole - 1), "%", .target = "<= 10", .note = note.text});
}

static void measure_sync_memory(const bench_case *self, const settings *chosen) {
    remove_tree(CACHE);
    double memory = sync_from(corpus_url(self->corpus, chosen->port, false).text, "haul-default");
    require(size_on_disk(CACHE) >= size_on_disk("files"), CACHE, "lacks part of the release");
    remove_tree(CACHE);
    print_figure((figure){"peak resident set", memory, "MB", .target = "<= 100"});
}

/* On the slow link, where an answer that is cut short has moved what it would for a player. */
static void measure_one_file(const bench_case *self, const settings *chosen) {
    workload work = read_workload("one", false);
    for (const contestant *who = self->contestants; who->label; who++) {
        session line = begin(self, chosen, SLOW_SHAPE);
        work.server = line.url.text;
        sample taken = measure(&work, who);
        require(taken.checksum == sum_of_files(&work, "files"), who->label, "gave other bytes than the file");
        phrase note = format("%d requests, %.0f ms", (int)line.link.traffic->requests, taken.ms);
        print_figure((figure){who->label, take_megabytes(&line), "MB", .target = "<= 1", .note = note.text});
        end(&line);
    }
    free_workload(&work);
}

static void measure_second_run(const bench_case *self, const settings *chosen) {
    workload work = read_workload("names", false);
    for (const contestant *who = self->contestants; who->label; who++) {
        session line = begin(self, chosen, fast_shape);
        play(work, line.url.text, who->path, "files");
        phrase note = format("%d in the first run", (int)atomic_exchange(&line.link.traffic->requests, 0));
        play(work, line.url.text, who->path, "files");
        print_figure((figure){who->label, (double)line.link.traffic->requests, "",
                              .target = who->role == SUBJECT ? "<= 1" : NULL, .note = note.text});
        end(&line);
    }
    free_workload(&work);
}

static const contestant one_bundle[] = {
    {"release", subject_load, "haul-one-bundle", SUBJECT, .setting = HAUL_NO_THREADS},
    {"tar.zst", subject_load, "haul.tar.zst", SUBJECT, .setting = HAUL_NO_THREADS},
    {"zip", subject_load, "deflated.zip", SUBJECT, .setting = HAUL_NO_THREADS},
    {0},
};

static const contestant cached[] = {
    {"release", .path = "haul-default", .role = SUBJECT},
    {"tar.zst", .path = "haul.tar.zst", .role = PEER},
    {"zip", .path = "deflated.zip", .role = PEER},
    {"loose", .path = "files", .role = PEER},
    {0},
};

#define COUNTED(how) .samples = 1, .place = LOOPBACK, .run = (how)
#define UPDATE "Sync after 1% of the files change"

const bench_case traffic_cases[] = {
    {"13", "small", UPDATE, .variant = "update", .needs = "small.next/haul-default small.next/changed.zst",
     COUNTED(measure_update)},
    {"13", "text", UPDATE, .variant = "update", .needs = "text.next/haul-default text.next/changed.zst",
     COUNTED(measure_update)},
    {"containers", "web", "Load with a cache after 1% of the files change", containers, .variant = "update",
     .needs = "web.next/haul.tar web.next/haul.tar.zst web.next/deflated.zip web.next/haul-default web.next/haul-store "
              "web.next/peer.tar",
     COUNTED(measure_update_of_each)},
    {"network", "small", "Sync over a link that is cut after every 1 MB", .variant = "cuts",
     .needs = "small/haul-default", COUNTED(measure_cuts)},
    {"network", "2gb", "Sync 2 GB", .variant = "memory", .needs = "2gb/haul-default", COUNTED(measure_sync_memory)},
    {"network", "100mb", "Bytes moved for 20 KB of a 100 MB bundle", one_bundle, .variant = "one-file",
     COUNTED(measure_one_file)},
    {"network", "web", "Requests of a second run, with a cache", cached, .variant = "second-run",
     COUNTED(measure_second_run)},
    {0},
};
