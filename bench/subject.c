/* haul, used as a program would use it: through the public API, with default options but for the threads. */
#include "bench.h"

#include <haul/haul.h>
#include <haul/pack.h>

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static haul_store *open_store(const workload *work, const char *source, const contestant *self) {
    haul_error error;
    haul_store *store =
        haul_open(source, &(haul_options){.threads = self->setting, .http.ca_file = work->ca_file}, &error);
    require(store != NULL, "haul_open", error.message);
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
    haul_store *store = open_store(work, self->path, self);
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
    shared_work shared = {.work = work, .store = open_store(work, self->path, self)};
    pthread_t other;
    require(pthread_create(&other, NULL, read_share, &shared) == 0, "pthread_create", "failed");
    read_share(&shared);
    pthread_join(other, NULL);
    haul_close(shared.store);
    return shared.sum;
}

static void on_done(haul_store *store, haul_asset asset, haul_state state, void *work) {
    (void)store, (void)asset, (void)state;
    note_arrival(work);
}

static uint64_t load_all(const workload *work, const contestant *self, const char *source) {
    haul_store *store = open_store(work, source, self);
    haul_asset *assets = allocate(work->count, sizeof *assets);
    haul_load_options options = {
        .type = &haul_type_bytes, .on_done = work->first_arrival ? on_done : NULL, .user = (void *)work};
    for (size_t i = 0; i < work->count; i++)
        assets[i] = haul_load(store, work->locators[i], &options);
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++) {
        if (haul_wait(store, assets[i], 0) != HAUL_READY) {
            const haul_error *error = haul_error_of(store, assets[i]);
            require(false, work->locators[i], error ? error->message : "did not load");
        }
        const haul_bytes *bytes = haul_get(store, assets[i], &haul_type_bytes);
        sum += checksum(bytes->data, bytes->size);
    }
    haul_close(store);
    free(assets);
    return sum;
}

uint64_t subject_load(const workload *work, const contestant *self) {
    return load_all(work, self, self->path);
}

uint64_t subject_download(const workload *work, const contestant *self) {
    require(work->server != NULL, self->label, "needs --server");
    char url[PATH_MAX];
    snprintf(url, sizeof url, "%s/%s", work->server, self->path);
    return load_all(work, self, url);
}

uint64_t subject_pack(const workload *work, const contestant *self) {
    (void)work;
    haul_error error;
    bool packed = haul_pack("files", self->path, &(haul_pack_options){.threads = self->setting}, NULL, &error);
    require(packed, "haul_pack", error.message);
    return 0;
}
