/* Row 12: packing a folder, and packing it again after one file has changed. */
#include "bench.h"

#include <haul/pack.h>

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The release and its work folder both lie in here. */
#define OUTPUT "output"
#define EDITED "edited"

/* As the command does it. */
static uint64_t pack_folder(const char *folder, const contestant *self) {
    haul_error error;
    bool packed = haul_pack(folder, format("%s/release", self->path).text,
                            &(haul_pack_options){.threads = self->setting, .incremental = true}, NULL, &error);
    require(packed, "haul_pack", error.message);
    return 0;
}

static uint64_t pack_corpus(const workload *work, const contestant *self) {
    (void)work;
    return pack_folder("files", self);
}

static uint64_t pack_copy(const workload *work, const contestant *self) {
    (void)work;
    return pack_folder(EDITED, self);
}

static uint64_t read_release(const workload *work, const contestant *self) {
    phrase release = format("%s/release", self->path);
    return subject_read(work, &(contestant){.path = release.text, .setting = HAUL_NO_THREADS});
}

static const contestant packing[] = {
    {"zip", peer_zip_command, "output.zip", PEER, .read_back = peer_libzip},
    {"haul", pack_corpus, OUTPUT, SUBJECT, .setting = 1, .target = 5, .read_back = read_release},
    {"haul-workers", pack_corpus, OUTPUT, SUBJECT, .read_back = read_release},
    {0},
};

static void copy_corpus(void) {
    char *arguments[] = {"sh", "-c", "cp -R files " EDITED " && sync -f " EDITED, NULL};
    pid_t child;
    int status;
    remove_tree(EDITED);
    require(posix_spawnp(&child, "sh", NULL, NULL, arguments, environ) == 0 && waitpid(child, &status, 0) == child &&
                status == 0,
            "the corpus", "cannot be copied");
}

static void add_line(const char *name) {
    FILE *file = fopen(format(EDITED "/%s", name).text, "a");
    require(file && fputs("# changed\n", file) >= 0 && fclose(file) == 0, name, "cannot be changed");
}

/* Each sample changes another file, from all over the corpus. */
static void time_both(const workload *work, const contestant *who, size_t samples) {
    double *clean = allocate(samples, sizeof *clean), *again = allocate(samples, sizeof *again);
    for (size_t i = 0; i < samples; i++) {
        remove_tree(OUTPUT);
        clean[i] = measure(work, who).ms;
        add_line(work->names[(2 * i + 1) * work->count / (2 * samples)]);
        again[i] = measure(work, who).ms;
        require(measure(work, &(contestant){"haul", read_release, .path = OUTPUT}).checksum ==
                    measure(work, &(contestant){"fread", peer_fread, .path = EDITED}).checksum,
                who->label, "the release differs from its folder");
    }
    double typical = median(again, samples);
    phrase note = format("%.4g to %.4g ms", again[0], again[samples - 1]);
    print_figure((figure){who->label, typical, "ms", "its clean pack", median(clean, samples), ">= 5", note.text});
    free(clean);
    free(again);
}

static void pack_again(const bench_case *self, const settings *chosen) {
    static const contestant ways[] = {{"haul", pack_copy, OUTPUT, .setting = 1},
                                      {"haul-workers", pack_copy, .path = OUTPUT}};
    workload work = read_workload("names", false);
    copy_corpus();
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (is_chosen(chosen, ways[i].label))
            time_both(&work, &ways[i], (size_t)self->samples);
    remove_tree(OUTPUT);
    remove_tree(EDITED);
    free_workload(&work);
}

const bench_case packing_cases[] = {
    {"12", "small", "Pack the folder", packing, .samples = 3},
    {"12", "small", "Pack it again after one file has changed", .variant = "again", .samples = 5, .run = pack_again},
    {0},
};
