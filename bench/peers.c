/* The peers, each used in the fastest way that we know of. */
#include "bench.h"

#include <archive.h>
#include <curl/curl.h>
#include <physfs.h>
#include <zip.h>

#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, ALIGNED_FROM = 64 << 10, BLOCK = 256 << 10 };

/* Peers that keep nothing reuse this, so they neither allocate nor ask for a size. It holds any file of a corpus. */
static _Alignas(PAGE) uint8_t buffer[64 << 20];

/* Large reads are faster into whole pages. Small files would only waste them. */
static uint8_t *allocate_kept(size_t size) {
    void *block = size < ALIGNED_FROM ? malloc(size + 1) : aligned_alloc(PAGE, (size + PAGE - 1) / PAGE * PAGE);
    require(block != NULL, "malloc", "out of memory");
    return block;
}

static void enter(const char *folder) {
    require(chdir(folder) == 0, folder, "cannot be entered");
}

static FILE *open_unbuffered(const char *name) {
    FILE *file = fopen(name, "rb");
    require(file && setvbuf(file, NULL, _IONBF, 0) == 0, name, "cannot be opened");
    return file;
}

uint64_t peer_fread(const workload *work, const contestant *self) {
    enter(self->path);
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++) {
        FILE *file = open_unbuffered(work->names[i]);
        sum += checksum(buffer, fread(buffer, 1, sizeof buffer, file));
        fclose(file);
    }
    return sum;
}

/* As most programs do it: a buffered stream, a seek for the size, and a block for each file. */
uint64_t peer_fread_plain(const workload *work, const contestant *self) {
    enter(self->path);
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++) {
        FILE *file = fopen(work->names[i], "rb");
        require(file && fseek(file, 0, SEEK_END) == 0, work->names[i], "cannot be opened");
        size_t size = (size_t)ftell(file);
        rewind(file);
        uint8_t *block = allocate_kept(size);
        sum += checksum(block, fread(block, 1, size, file));
        free(block);
        fclose(file);
    }
    return sum;
}

static void free_kept(uint8_t **kept, size_t count) {
    for (size_t i = 0; i < count; i++)
        free(kept[i]);
    free(kept);
}

uint64_t peer_fread_kept(const workload *work, const contestant *self) {
    enter(self->path);
    uint8_t **kept = allocate(work->count, sizeof *kept);
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++) {
        FILE *file = open_unbuffered(work->names[i]);
        struct stat info;
        require(fstat(fileno(file), &info) == 0, work->names[i], "has no size");
        kept[i] = allocate_kept((size_t)info.st_size);
        sum += checksum(kept[i], fread(kept[i], 1, (size_t)info.st_size, file));
        fclose(file);
    }
    free_kept(kept, work->count);
    return sum;
}

uint64_t peer_libzip(const workload *work, const contestant *self) {
    zip_t *zip = zip_open(self->path, ZIP_RDONLY, NULL);
    require(zip != NULL, self->path, "libzip cannot open it");
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++) {
        zip_file_t *file = zip_fopen(zip, work->names[i], 0);
        require(file != NULL, work->names[i], "libzip cannot find it");
        zip_int64_t size = zip_fread(file, buffer, sizeof buffer);
        require(zip_fclose(file) == 0 && size >= 0, work->names[i], "libzip cannot read it");
        sum += checksum(buffer, (size_t)size);
    }
    zip_discard(zip);
    return sum;
}

uint64_t peer_physfs(const workload *work, const contestant *self) {
    require(PHYSFS_init(NULL) && PHYSFS_mount(self->path, NULL, 0), self->path, "PhysicsFS cannot mount it");
    PHYSFS_permitSymbolicLinks(1); /* saves a lookup for each folder of a path */
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++) {
        PHYSFS_File *file = PHYSFS_openRead(work->names[i]);
        require(file != NULL, work->names[i], "PhysicsFS cannot find it");
        PHYSFS_sint64 size = PHYSFS_readBytes(file, buffer, sizeof buffer);
        require(PHYSFS_close(file) && size >= 0, work->names[i], "PhysicsFS cannot read it");
        sum += checksum(buffer, (size_t)size);
    }
    PHYSFS_deinit();
    return sum;
}

uint64_t peer_libarchive(const workload *work, const contestant *self) {
    (void)work;
    struct archive *archive = archive_read_new();
    archive_read_support_format_tar(archive);
    archive_read_support_filter_zstd(archive);
    require(archive_read_open_filename(archive, self->path, BLOCK) == ARCHIVE_OK, self->path, "cannot be opened");
    uint64_t sum = 0;
    struct archive_entry *entry;
    while (archive_read_next_header(archive, &entry) == ARCHIVE_OK) {
        la_ssize_t size = archive_read_data(archive, buffer, sizeof buffer);
        require(size >= 0, self->path, "libarchive cannot read it");
        sum += checksum(buffer, (size_t)size);
    }
    archive_read_free(archive);
    return sum;
}

/* One connection's easy handle, which is reused for file after file. */
typedef struct transfer {
    CURL *easy;
    uint8_t **kept;
    size_t size, received;
} transfer;

static size_t receive(char *data, size_t unit, size_t count, void *user) {
    transfer *into = user;
    if (!*into->kept) {
        curl_off_t length = -1;
        curl_easy_getinfo(into->easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
        into->size = length < 0 ? 0 : (size_t)length;
        *into->kept = allocate_kept(into->size);
    }
    size_t size = unit * count;
    require(size <= into->size - into->received, "libcurl", "the body is longer than its Content-Length");
    memcpy(*into->kept + into->received, data, size);
    into->received += size;
    return size;
}

static void start_transfer(CURLM *multi, transfer *into, const workload *work, uint8_t **kept, size_t index) {
    char url[PATH_MAX];
    snprintf(url, sizeof url, "%s/files/%s", work->server, work->urls[index]);
    *into = (transfer){.easy = into->easy, .kept = &kept[index]};
    curl_easy_setopt(into->easy, CURLOPT_URL, url);
    curl_multi_add_handle(multi, into->easy);
}

uint64_t peer_curl(const workload *work, const contestant *self) {
    require(work->server != NULL, self->label, "needs --server");
    curl_global_init(CURL_GLOBAL_DEFAULT);
    CURLM *multi = curl_multi_init();
    size_t connections = (size_t)self->setting;
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)connections);
    curl_multi_setopt(multi, CURLMOPT_MAX_CONCURRENT_STREAMS, (long)connections);
    transfer *transfers = allocate(connections, sizeof *transfers);
    uint8_t **kept = allocate(work->count, sizeof *kept);
    size_t started = 0;
    for (; started < connections && started < work->count; started++) {
        CURL *easy = transfers[started].easy = curl_easy_init();
        curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
        curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfers[started]);
        curl_easy_setopt(easy, CURLOPT_PRIVATE, &transfers[started]);
        curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)ALIGNED_FROM);
        curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
        if (work->ca_file) {
            curl_easy_setopt(easy, CURLOPT_CAINFO, work->ca_file);
            curl_easy_setopt(easy, CURLOPT_PIPEWAIT, 1L);
        }
        start_transfer(multi, &transfers[started], work, kept, started);
    }

    uint64_t sum = 0;
    for (size_t ended = 0; ended < work->count;) {
        int left;
        require(curl_multi_perform(multi, &left) == CURLM_OK, "curl_multi_perform", "failed");
        size_t ended_before = ended;
        for (CURLMsg *message; (message = curl_multi_info_read(multi, &left)); ended++) {
            require(message->data.result == CURLE_OK, "libcurl", curl_easy_strerror(message->data.result));
            char *user;
            curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &user);
            transfer *done = (transfer *)(void *)user;
            note_arrival(work);
            sum += checksum(*done->kept, done->received);
            curl_multi_remove_handle(multi, done->easy);
            if (started < work->count)
                start_transfer(multi, done, work, kept, started++);
        }
        if (ended == ended_before)
            curl_multi_poll(multi, NULL, 0, 100, NULL);
    }

    for (size_t i = 0; i < connections; i++)
        curl_easy_cleanup(transfers[i].easy);
    curl_multi_cleanup(multi);
    curl_global_cleanup();
    free(transfers);
    free_kept(kept, work->count);
    return sum;
}

uint64_t peer_zip_command(const workload *work, const contestant *self) {
    (void)work;
    char output[PATH_MAX];
    snprintf(output, sizeof output, "../%s", self->path);
    char *arguments[] = {"zip", "-q", "-r", output, ".", NULL};
    enter("files");
    pid_t child;
    int status;
    require(posix_spawnp(&child, "zip", NULL, NULL, arguments, environ) == 0, "zip", "cannot be started");
    require(waitpid(child, &status, 0) == child && status == 0, "zip", "failed");
    enter("..");
    return 0;
}
