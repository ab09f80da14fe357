/* haul, used as a program would use it: through the public API, with default options but for the threads. */
#include "bench.h"

#include <haul/haul.h>
#include <haul/pack.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static haul_store *open_store(const char *source, const contestant *self) {
    haul_error error;
    haul_store *store = haul_open(source, &(haul_options){.threads = self->setting}, &error);
    require(store != NULL, "haul_open", error.message);
    return store;
}

uint64_t subject_read(const workload *work, const contestant *self) {
    haul_store *store = open_store(self->path, self);
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++) {
        haul_bytes bytes;
        haul_error error;
        require(haul_read(store, work->locators[i], &bytes, &error), "haul_read", error.message);
        sum += checksum(bytes.data, bytes.size);
        haul_bytes_release(&bytes);
    }
    haul_close(store);
    return sum;
}

static uint64_t load_all(const workload *work, const contestant *self, const char *source) {
    haul_store *store = open_store(source, self);
    haul_asset *assets = allocate(work->count, sizeof *assets);
    for (size_t i = 0; i < work->count; i++)
        assets[i] = haul_load(store, work->locators[i], &(haul_load_options){.type = &haul_type_bytes});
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
