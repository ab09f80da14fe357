/* The benchmark: haul and its peers do the same work, in turn, and their medians are compared. */
#ifndef HAUL_BENCH_H
#define HAUL_BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The files to get, in order. The working folder is the corpus's, which bench/run lays out. */
typedef struct workload {
    char **names;    /* as the file system and the archives spell them */
    char **locators; /* the same, as haul spells them */
    char **urls;     /* the same, relative to the served folder */
    size_t count;
    const char *server;    /* the URL of the corpus's folder, or NULL */
    const char *ca_file;   /* if that is https, where the server also speaks HTTP/2 */
    double *first_arrival; /* optional, and shared between processes: when the first file was there, by now_ms */
} workload;

workload read_workload(bool shuffled);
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
};

enum { MAX_CONTESTANTS = 8 };

typedef struct bench_case {
    const char *row, *corpus, *title;
    const contestant *contestants; /* ends with a zeroed one */
    bool shuffled;
    int samples;         /* 0 is the default */
    double size_ratio;   /* if set, the most that haul's input may take on disk, over the best peer's */
    double memory_ratio; /* if set, the most memory that haul may take, over the best peer's */
    double memory_mb;    /* if set, the most memory that haul may take */
} bench_case;

/** Ends with a zeroed one. */
extern const bench_case bench_cases[];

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

/** Touches every byte, as cheaply as that can be done. */
uint64_t checksum(const void *data, size_t size);

/** Exits with a message unless `holds`. */
void require(bool holds, const char *what, const char *detail);

void *allocate(size_t count, size_t size);
/** Zeroed, and shared with the processes that are forked later. */
void *allocate_shared(size_t size);

const char *verdict(bool met);

contest peer_fread, peer_fread_plain, peer_fread_kept;
contest peer_libzip, peer_physfs, peer_libarchive, peer_curl, peer_zip_command;
contest subject_read, subject_read_together, subject_load, subject_download, subject_pack;

#endif
