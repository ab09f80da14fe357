/* The benchmark: haul and its peers do the same work, in turn, and their medians are compared. */
#ifndef HAUL_BENCH_H
#define HAUL_BENCH_H

#include "figures.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The files to get, in order. The working folder is the corpus's, which bench/prepare lays out. */
typedef struct workload {
    char **names;    /* as the file system and the archives spell them */
    char **locators; /* the same, as haul spells them */
    char **urls;     /* the same, relative to the served folder */
    size_t *sizes;   /* NULL before read_sizes */
    size_t count;
    const char *server;    /* the URL of the corpus's folder, or NULL to read from disk */
    const char *ca_file;   /* if that is https, where the server also speaks HTTP/2 */
    double *first_arrival; /* optional, and shared between processes: when the first file was there, by now_ms */
} workload;

/** `path` is a file with a name on each line. */
workload read_workload(const char *path, bool shuffled);
void read_sizes(workload *work);
void free_workload(workload *work);

/** Sets `first_arrival`, unless that has been done. */
void note_arrival(const workload *work);

typedef struct contestant contestant;

/** Opens, gets every file, closes, and returns the sum of their checksums. It exits on any failure. */
typedef uint64_t contest(const workload *work, const contestant *self);

typedef enum role {
    PEER,    /* the fastest of these is what the ratios refer to */
    CONTEXT, /* another library or tool, shown but unable to do the row's job */
    SUBJECT, /* haul */
} role;

struct contestant {
    const char *label;
    contest *run;
    const char *path; /* what it reads, or what it writes if it has `read_back` */
    enum role role;
    int setting;        /* threads for haul, connections for libcurl */
    double target;      /* the least ratio to the best peer; 0 if there is none */
    contest *read_back; /* for writers: gives the checksum of the output, outside the timed part */
    bool in_halves;     /* two processes take every other file, which is the best that a peer can do with two cores */
    int mounts;         /* for haul: how many of the zips in the corpus `mods` lie over it */
    const char *cache;  /* for haul: a cache folder, which the warm-up round fills */
};

/** What the command line chose. */
typedef struct settings {
    const char *only, *ca_file;
    int samples;
    int port, tls_port; /* of nginx, which serves the folder of corpora on 127.0.0.1 */
} settings;

typedef enum place {
    WARM_DISK,
    COLD_DISK, /* each contestant's files leave the page cache before each sample */
    LOOPBACK,  /* nginx, over HTTP/1.1 */
    SLOW_LINK, /* nginx, over HTTP/2 and TLS, behind row 8's link */
} place;

typedef struct bench_case bench_case;

/** Its name is row/corpus/variant. It runs in its corpus's folder. */
struct bench_case {
    const char *row, *corpus, *title;
    const contestant *contestants; /* ends with a zeroed one */
    bool shuffled;
    int samples;         /* 0 is the default */
    double size_ratio;   /* if set, the most that haul's input may take on disk, over the best peer's */
    double memory_ratio; /* if set, the most memory that haul may take, over the best peer's */
    double memory_mb;    /* if set, the most memory that haul may take */
    const char *variant; /* default: "listed" or "shuffled" */
    const char *list;    /* default: "names", which is every file; "one" is the file in the middle of those */
    enum place place;
    const char *needs; /* for bench/prepare, beyond the contestants' paths; with spaces between */
    /* For a measurement that is no contest. It gets `samples` with the defaults applied, and prints its figures. */
    void (*run)(const bench_case *self, const settings *chosen);
};

/** Each ends with a zeroed one. */
extern const bench_case bench_cases[], container_cases[], way_cases[], traffic_cases[], range_cases[], mount_cases[],
    frame_cases[], scale_cases[], graph_cases[], image_cases[], packing_cases[];

/** The same files in each container, with the loose ones first. It ends with a zeroed one. */
extern const contestant containers[];

bool is_chosen(const settings *chosen, const char *label);

/** Times the case's contestants, and prints their figures. */
void run_contest(const bench_case *which, const settings *chosen);

typedef struct sample {
    double started, ms;
    double memory_mb; /* how far the peak resident set grew */
    uint64_t checksum;
} sample;

/** Runs a contestant once in a child process, so that no heap or library state carries over. */
sample measure(const workload *work, const contestant *who);

double now_ms(void);

/** The bytes in a file, or in all files below a folder. */
uint64_t size_on_disk(const char *path);
/** A path that is missing is no failure. */
void remove_tree(const char *path);
/** Drops a file, or all files below a folder, from the page cache. It exits if a page stays. */
void evict(const char *path);

/** Touches every byte, as cheaply as that can be done. */
uint64_t checksum(const void *data, size_t size);

/** Exits with a message unless `holds`. */
void require(bool holds, const char *what, const char *detail);

void *allocate(size_t count, size_t size);
/** Zeroed, and shared with the processes that are forked later. */
void *allocate_shared(size_t size);

/** Short text, such as a label or a path, that is passed by value. */
typedef struct phrase {
    char text[512];
} phrase;

__attribute__((format(printf, 1, 2))) phrase format(const char *pattern, ...);

/** The URL of a corpus's folder on 127.0.0.1. */
phrase corpus_url(const char *corpus, int port, bool uses_tls);

contest peer_fread, peer_fread_plain, peer_fread_kept;
contest peer_libzip, peer_physfs, peer_libarchive, peer_curl, peer_zip_command;
contest subject_read, subject_read_together, subject_load, subject_stream, subject_command;

#endif
