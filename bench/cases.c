/* What is measured, against whom, and the targets. Peers use one thread, so only haul without threads has a target. */
#include "bench.h"

#include <haul/haul.h>

#define PEER_OF(label_, run_, path_) \
    { .label = (label_), .role = PEER, .run = (run_), .path = (path_) }
#define LIBARCHIVE(label_, path_) \
    { .label = (label_), .role = CONTEXT, .run = peer_libarchive, .path = (path_) }
#define CURL_WITH(connections) \
    { .label = "libcurl-" #connections "-connections", .role = PEER, .run = peer_curl, .setting = (connections) }
#define HAUL(label_, run_, path_, target_)                                                              \
    {                                                                                                   \
        .label = (label_), .role = SUBJECT, .run = (run_), .path = (path_), .setting = HAUL_NO_THREADS, \
        .target = (target_)                                                                             \
    }
#define HAUL_WORKERS(label_, run_, path_) \
    { .label = (label_), .role = SUBJECT, .run = (run_), .path = (path_) }

/* libarchive comes last, since it reads only in sequence and is left out of shuffled cases. */
#define STORED(release_target, tar_target)                                                                           \
    {                                                                                                                \
        PEER_OF("fread", peer_fread, "files"), PEER_OF("fread-plain", peer_fread_plain, "files"),                    \
            PEER_OF("libzip", peer_libzip, "stored.zip"), PEER_OF("physfs", peer_physfs, "stored.zip"),              \
            HAUL("haul-store", subject_read, "haul-store", release_target),                                          \
            HAUL("haul-lone-tar", subject_read, "haul.tar", tar_target), LIBARCHIVE("libarchive-tar", "peer.tar"), { \
            0                                                                                                        \
        }                                                                                                            \
    }
#define COMPRESSED(target)                                                                                          \
    {                                                                                                               \
        PEER_OF("libzip", peer_libzip, "deflated.zip"), PEER_OF("physfs", peer_physfs, "deflated.zip"),             \
            HAUL("haul", subject_read, "haul-default", target), LIBARCHIVE("libarchive-tar.zst", "peer.tar.zst"), { \
            0                                                                                                       \
        }                                                                                                           \
    }

static const contestant stored_small[] = STORED(5, 3);
static const contestant stored_large[] = STORED(1.7, 1);
static const contestant compressed_small[] = COMPRESSED(6);
static const contestant compressed_mixed[] = COMPRESSED(3);

static const contestant loose[] = {
    PEER_OF("fread", peer_fread, "files"),
    PEER_OF("fread-plain", peer_fread_plain, "files"),
    HAUL("haul", subject_read, "files", 1),
    {0},
};

static const contestant held[] = {
    PEER_OF("fread", peer_fread_kept, "files"),
    HAUL("haul", subject_load, "haul-store", 5),
    HAUL_WORKERS("haul-workers", subject_load, "haul-store"),
    {0},
};

static const contestant opening[] = {
    PEER_OF("libzip", peer_libzip, "stored.zip"),
    HAUL("haul", subject_read, "haul-default", 100),
    {0},
};

static const contestant served[] = {
    CURL_WITH(2),
    CURL_WITH(6),
    CURL_WITH(32),
    HAUL("haul", subject_download, "haul-default", 4),
    HAUL("haul-store", subject_download, "haul-store", 4),
    HAUL_WORKERS("haul-workers", subject_download, "haul-default"),
    HAUL_WORKERS("haul-store-workers", subject_download, "haul-store"),
    {0},
};

static const contestant packing[] = {
    {"zip", PEER, peer_zip_command, "output.zip", .read_back = peer_libzip},
    {"haul", SUBJECT, subject_pack, "output", .setting = 1, .target = 5, .read_back = subject_read},
    {"haul-workers", SUBJECT, subject_pack, "output", .read_back = subject_read},
    {0},
};

/* The loose file only vouches for the checksum. */
static const contestant huge[] = {
    {"fread", CONTEXT, peer_fread, .path = "files"},
    HAUL_WORKERS("haul-tar", subject_load, "haul.tar"),
    HAUL_WORKERS("haul-tar.zst", subject_load, "haul.tar.zst"),
    {0},
};

#define READ_STORED "Read every file, uncompressed"
#define READ_COMPRESSED "Read every file, compressed"
#define OPEN "Open and read one entry"

const bench_case bench_cases[] = {
    {"1", "small", READ_STORED, .contestants = stored_small},
    {"1", "small", READ_STORED, stored_small, .shuffled = true},
    {"1", "large", READ_STORED, .contestants = stored_large},
    {"1", "large", READ_STORED, stored_large, .shuffled = true},
    {"2", "small", READ_COMPRESSED, compressed_small, .size_ratio = 1.05},
    {"2", "small", READ_COMPRESSED, compressed_small, .shuffled = true},
    {"2", "mixed", READ_COMPRESSED, compressed_mixed, .size_ratio = 1.05},
    {"2", "mixed", READ_COMPRESSED, compressed_mixed, .shuffled = true},
    {"4", "small", "Read every loose file", .contestants = loose},
    {"5", "small", "Load every file and hold them all", .contestants = held},
    {"6", "100k", OPEN, opening, .memory_ratio = 0.1},
    {"6", "1m", OPEN, opening, .samples = 5, .memory_ratio = 0.1},
    {"7", "web", "Download every file from nginx and hold them all", .contestants = served},
    {"12", "small", "Pack the folder", packing, .samples = 3},
    {"huge", "huge", "Load one small file from a 10 GB bundle", huge, .memory_mb = 5},
    {0},
};
