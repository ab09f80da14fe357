/* haul, used as a program would use it: through the public API, with default options but for the threads. */
#include "subject.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { STREAM_BUFFER = 64 << 10 };

haul_store *open_source(const char *source, haul_options options) {
    haul_error error;
    haul_store *store = haul_open(source, &options, &error);
    require(store != NULL, "haul_open", error.message);
    return store;
}

void mount_source(haul_store *store, const char *source) {
    haul_error error;
    require(haul_mount(store, source, NULL, &error), "haul_mount", error.message);
}

void wait_for(haul_store *store, haul_asset asset) {
    if (haul_wait(store, asset, 0) == HAUL_READY)
        return;
    const haul_error *error = haul_error_of(store, asset);
    require(false, "haul_load", error ? error->message : "did not end");
}

static haul_store *open_store(const workload *work, const contestant *self) {
    phrase source = format("%s/%s", work->server ? work->server : ".", self->path);
    haul_store *store = open_source(
        source.text, (haul_options){.threads = self->setting, .http.ca_file = work->ca_file, .cache_dir = self->cache});
    for (int i = 1; i <= self->mounts; i++)
        mount_source(store, format("../mods/%d.zip", i).text);
    return store;
}

static uint64_t read_one(haul_store *store, const char *locator) {
    haul_bytes bytes;
    haul_error error;
    require(haul_read(store, locator, &bytes, &error), "haul_read", error.message);
    uint64_t sum = checksum(bytes.data, bytes.size);
    haul_bytes_release(&bytes);
    return sum;
}

uint64_t subject_read(const workload *work, const contestant *self) {
    haul_store *store = open_store(work, self);
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++)
        sum += read_one(store, work->locators[i]);
    haul_close(store);
    return sum;
}

typedef struct shared_work {
    const workload *work;
    haul_store *store;
    atomic_size_t next;
    _Atomic uint64_t sum;
} shared_work;

static void *read_share(void *user) {
    shared_work *shared = user;
    uint64_t sum = 0;
    for (size_t i; (i = shared->next++) < shared->work->count;)
        sum += read_one(shared->store, shared->work->locators[i]);
    shared->sum += sum;
    return NULL;
}

/* Two threads of the program share one store, and each takes whichever file is next. */
uint64_t subject_read_together(const workload *work, const contestant *self) {
    shared_work shared = {.work = work, .store = open_store(work, self)};
    pthread_t other;
    require(pthread_create(&other, NULL, read_share, &shared) == 0, "pthread_create", "failed");
    read_share(&shared);
    pthread_join(other, NULL);
    haul_close(shared.store);
    return shared.sum;
}

/* An empty file is ready as soon as the index is, so it would hide the wait for a bundle. */
static void on_done(haul_store *store, haul_asset asset, haul_state state, void *work) {
    if (state == HAUL_READY && haul_origin_of(store, asset).size)
        note_arrival(work);
}

uint64_t load_all(haul_store *store, const workload *work) {
    haul_asset *assets = allocate(work->count, sizeof *assets);
    haul_load_options options = {
        .type = &haul_type_bytes, .on_done = work->first_arrival ? on_done : NULL, .user = (void *)work};
    for (size_t i = 0; i < work->count; i++)
        assets[i] = haul_load(store, work->locators[i], &options);
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++) {
        wait_for(store, assets[i]);
        const haul_bytes *bytes = haul_get(store, assets[i], &haul_type_bytes);
        sum += checksum(bytes->data, bytes->size);
    }
    free(assets);
    return sum;
}

uint64_t subject_load(const workload *work, const contestant *self) {
    haul_store *store = open_store(work, self);
    uint64_t sum = load_all(store, work);
    haul_close(store);
    return sum;
}

static uint64_t stream_one(haul_store *store, const char *locator) {
    static _Alignas(4096) uint8_t buffer[STREAM_BUFFER];
    haul_error error;
    haul_stream *stream = haul_stream_open(store, locator, &error);
    require(stream != NULL, "haul_stream_open", error.message);
    uint64_t sum = 0;
    for (size_t size = sizeof buffer; size == sizeof buffer; sum += checksum(buffer, size))
        require(haul_stream_read(stream, buffer, &size, &error), "haul_stream_read", error.message);
    haul_stream_close(stream);
    return sum;
}

uint64_t subject_stream(const workload *work, const contestant *self) {
    haul_store *store = open_store(work, self);
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++)
        sum += stream_one(store, work->locators[i]);
    haul_close(store);
    return sum;
}
