/* The numbered rows: what is measured, against whom, and the targets. Only equal numbers of threads have a target. */
#include "bench.h"
#include "model.h"

#include <haul/haul.h>

static const contestant stored_small[] = {
    {"fread", peer_fread, "files", .role = PEER},
    {"fread-plain", peer_fread_plain, "files", .role = PEER},
    {"libzip", peer_libzip, "stored.zip", .role = PEER},
    {"physfs", peer_physfs, "stored.zip", .role = PEER},
    {"libarchive-tar", peer_libarchive, "peer.tar", .role = CONTEXT},
    {"haul-store", subject_read, "haul-store", SUBJECT, HAUL_NO_THREADS, .target = 5},
    {"haul-lone-tar", subject_read, "haul.tar", SUBJECT, HAUL_NO_THREADS, .target = 3},
    {0},
};

static const contestant stored_large[] = {
    {"fread", peer_fread, "files", .role = PEER},
    {"fread-plain", peer_fread_plain, "files", .role = PEER},
    {"libzip", peer_libzip, "stored.zip", .role = PEER},
    {"physfs", peer_physfs, "stored.zip", .role = PEER},
    {"libarchive-tar", peer_libarchive, "peer.tar", .role = CONTEXT},
    {"haul-store", subject_read, "haul-store", SUBJECT, HAUL_NO_THREADS, .target = 1.7},
    {"haul-lone-tar", subject_read, "haul.tar", SUBJECT, HAUL_NO_THREADS, .target = 1},
    {0},
};

static const contestant compressed_small[] = {
    {"libzip", peer_libzip, "deflated.zip", .role = PEER},
    {"physfs", peer_physfs, "deflated.zip", .role = PEER},
    {"libarchive-tar.zst", peer_libarchive, "peer.tar.zst", .role = CONTEXT},
    {"haul", subject_read, "haul-default", SUBJECT, HAUL_NO_THREADS, .target = 6},
    {0},
};

static const contestant compressed_mixed[] = {
    {"libzip", peer_libzip, "deflated.zip", .role = PEER},
    {"physfs", peer_physfs, "deflated.zip", .role = PEER},
    {"libarchive-tar.zst", peer_libarchive, "peer.tar.zst", .role = CONTEXT},
    {"haul", subject_read, "haul-default", SUBJECT, HAUL_NO_THREADS, .target = 3},
    {0},
};

static const contestant foreign_zip[] = {
    {"libzip", peer_libzip, "deflated.zip", .role = PEER},
    {"physfs", peer_physfs, "deflated.zip", .role = PEER},
    {"haul", subject_read, "deflated.zip", SUBJECT, HAUL_NO_THREADS, .target = 2},
    {0},
};

/* Here haul is its own peer. */
static const contestant two_readers[] = {
    {"haul", subject_read, "deflated.zip", PEER, .setting = HAUL_NO_THREADS},
    {"haul-2-readers", subject_read_together, "deflated.zip", SUBJECT, HAUL_NO_THREADS, .target = 1.8},
    {0},
};

static const contestant opening_zip[] = {
    {"libzip", peer_libzip, "stored.zip", .role = PEER},
    {"haul", subject_read, "stored.zip", SUBJECT, HAUL_NO_THREADS, .target = 5},
    {0},
};

static const contestant loose[] = {
    {"fread", peer_fread, "files", .role = PEER},
    {"fread-plain", peer_fread_plain, "files", .role = PEER},
    {"haul", subject_read, "files", SUBJECT, HAUL_NO_THREADS, .target = 1},
    {0},
};

static const contestant held[] = {
    {"fread", peer_fread_kept, "files", .role = PEER},
    {"haul", subject_load, "haul-store", SUBJECT, HAUL_NO_THREADS, .target = 5},
    {0},
};

static const contestant held_by_two[] = {
    {"fread", peer_fread_kept, "files", PEER, .in_halves = true},
    {"haul-1-worker", subject_load, "haul-store", SUBJECT, .setting = 1},
    {"haul-2-workers", subject_load, "haul-store", SUBJECT, .setting = 2},
    {0},
};

static const contestant opening[] = {
    {"libzip", peer_libzip, "stored.zip", .role = PEER},
    {"haul", subject_read, "haul-default", SUBJECT, HAUL_NO_THREADS, .target = 100},
    {0},
};

static const contestant served[] = {
    {"libcurl-2-connections", peer_curl, "files", .role = PEER, .setting = 2},
    {"libcurl-6-connections", peer_curl, "files", .role = PEER, .setting = 6},
    {"libcurl-32-connections", peer_curl, "files", .role = PEER, .setting = 32},
    {"haul", subject_load, "haul-default", SUBJECT, HAUL_NO_THREADS, .target = 4},
    {"haul-store", subject_load, "haul-store", SUBJECT, HAUL_NO_THREADS, .target = 4},
    {"haul-workers", subject_load, "haul-default", .role = SUBJECT},
    {"haul-store-workers", subject_load, "haul-store", .role = SUBJECT},
    {0},
};

static const contestant primitives[] = {
    {"tinygltf", peer_tinygltf, "model.glb", .role = PEER},
    {"assimp", peer_assimp, "model.glb", .role = PEER},
    {"haul", subject_primitives, "model.glb", SUBJECT, HAUL_NO_THREADS, .target = 2},
    {"haul-workers", subject_primitives, "model.glb", .role = SUBJECT},
    {0},
};

/* For work that has no target of its own, haul must at least be ahead. */
static const contestant any_stored[] = {
    {"fread", peer_fread, "files", .role = PEER},
    {"libzip", peer_libzip, "stored.zip", .role = PEER},
    {"physfs", peer_physfs, "stored.zip", .role = PEER},
    {"haul-store", subject_read, "haul-store", SUBJECT, HAUL_NO_THREADS, .target = 1},
    {0},
};

static const contestant any_compressed[] = {
    {"libzip", peer_libzip, "deflated.zip", .role = PEER},
    {"physfs", peer_physfs, "deflated.zip", .role = PEER},
    {"haul", subject_read, "haul-default", SUBJECT, HAUL_NO_THREADS, .target = 1},
    {0},
};

static const contestant any_held[] = {
    {"fread", peer_fread_kept, "files", .role = PEER},
    {"haul", subject_load, "haul-store", SUBJECT, HAUL_NO_THREADS, .target = 1},
    {0},
};

static const contestant compressed_by_two[] = {
    {"libzip", peer_libzip, "deflated.zip", PEER, .in_halves = true},
    {"physfs", peer_physfs, "deflated.zip", PEER, .in_halves = true},
    {"haul-2-readers", subject_read_together, "haul-default", SUBJECT, HAUL_NO_THREADS, .target = 1},
    {0},
};

/* PhysicsFS would take hours. */
static const contestant million[] = {
    {"fread", peer_fread, "files", .role = PEER},
    {"libzip", peer_libzip, "stored.zip", .role = PEER},
    {"haul-read", subject_read, "haul-default", SUBJECT, HAUL_NO_THREADS, .target = 1},
    {"haul-load", subject_load, "haul-default", SUBJECT, .setting = HAUL_NO_THREADS},
    {0},
};

/* The loose file only vouches for the checksum. */
static const contestant huge[] = {
    {"fread", peer_fread, "files", .role = CONTEXT},
    {"haul-tar", subject_load, "haul.tar", .role = SUBJECT},
    {"haul-tar.zst", subject_load, "haul.tar.zst", .role = SUBJECT},
    {0},
};

#define READ_STORED "Read every file, uncompressed"
#define READ_COMPRESSED "Read every file, compressed"
#define READ_ZIP "Read every file of the same zip"
#define READ_ZIP_TOGETHER "Read every file of a zip on two threads"
#define READ_LOOSE "Read every loose file"
#define HOLD "Load every file and hold them all"
#define PRIMITIVES "Load every primitive of a .glb by its own Locator"
#define OPEN "Open and read one entry"

/* Rows 1 to 5 on a game that played no part in tuning. */
/* clang-format off */
#define UNTUNED(game)                                                               \
    {"1", game, READ_STORED, any_stored, .samples = 5},                             \
    {"2", game, READ_COMPRESSED, any_compressed, .samples = 5, .size_ratio = 1.05}, \
    {"3", game, READ_ZIP, foreign_zip, .samples = 5},                               \
    {"4", game, READ_LOOSE, loose, .samples = 5},                                   \
    {"5", game, HOLD, any_held, .samples = 5}
/* clang-format on */

const bench_case bench_cases[] = {
    {"1", "small", READ_STORED, .contestants = stored_small},
    {"1", "small", READ_STORED, stored_small, .shuffled = true},
    {"1", "large", READ_STORED, .contestants = stored_large},
    {"1", "large", READ_STORED, stored_large, .shuffled = true},
    {"2", "small", READ_COMPRESSED, compressed_small, .size_ratio = 1.05},
    {"2", "small", READ_COMPRESSED, compressed_small, .shuffled = true, .samples = 3},
    {"2", "mixed", READ_COMPRESSED, compressed_mixed, .size_ratio = 1.05},
    {"2", "mixed", READ_COMPRESSED, compressed_mixed, .shuffled = true, .samples = 3},
    {"3", "small", READ_ZIP, .contestants = foreign_zip},
    {"3", "small", READ_ZIP, foreign_zip, .shuffled = true, .samples = 3},
    {"3", "small", READ_ZIP_TOGETHER, two_readers, .variant = "two-threads"},
    {"3", "mixed", READ_ZIP, .contestants = foreign_zip},
    {"3", "pak0", READ_ZIP, .contestants = foreign_zip},
    {"3", "pak0", READ_ZIP_TOGETHER, two_readers, .variant = "two-threads"},
    {"3", "100k", "Open a zip and read one entry", opening_zip, .list = "one"},
    {"4", "small", READ_LOOSE, .contestants = loose},
    {"5", "small", HOLD, .contestants = held},
    {"5", "small", "The same on two threads", held_by_two, .variant = "two-threads"},
    {"6", "100k", OPEN, opening, .list = "one", .memory_ratio = 0.1},
    {"6", "1m", OPEN, opening, .list = "one", .samples = 3, .memory_ratio = 0.1},
    {"7", "web", "Download every file from nginx and hold them all", served, .place = LOOPBACK},
    {"11", "scene", PRIMITIVES, .contestants = primitives},
    {"11", "parts", PRIMITIVES, .contestants = primitives},
    UNTUNED("supertux"),
    UNTUNED("freeciv"),
    {"1", "small", READ_STORED, any_stored, .variant = "cold", .place = COLD_DISK, .samples = 3},
    {"1", "large", READ_STORED, any_stored, .variant = "cold", .place = COLD_DISK, .samples = 3},
    {"1", "1m", "Read a million files", million, .samples = 1},
    {"2", "small", READ_COMPRESSED, any_compressed, .variant = "cold", .place = COLD_DISK, .samples = 3},
    {"2", "small", READ_COMPRESSED, compressed_by_two, .variant = "two-threads", .samples = 5},
    {"huge", "huge", "Load one small file from a 10 GB bundle", huge, .memory_mb = 5},
    {0},
};
