/* haul's side of row 11, and the checksums that it shares with the peers. */
#include "model.h"

#include <haul/gltf.h>
#include <haul/locator.h>

#include <stdio.h>
#include <stdlib.h>

uint64_t checksum_vertices(const void *positions, const void *normals, const void *uvs, size_t uv_stride,
                           size_t count) {
    uint64_t sum = checksum(positions, count * 3 * sizeof(float)) + checksum(normals, count * 3 * sizeof(float));
    for (size_t i = 0; i < count; i++)
        sum += ((const uint32_t *)uvs)[i * uv_stride];
    return sum;
}

uint64_t checksum_indices(const void *indices, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += ((const uint16_t *)indices)[i];
    return sum;
}

static const void *attribute(const haul_gltf_primitive *primitive, const char *name) {
    return haul_gltf_find(&primitive->attributes, name)->data;
}

uint64_t subject_primitives(const workload *work, const contestant *self) {
    haul_error error;
    haul_store *store = haul_open(".", &(haul_options){.threads = self->setting}, &error);
    require(store != NULL, "haul_open", error.message);
    haul_asset *assets = allocate(work->count, sizeof *assets);
    for (size_t i = 0; i < work->count; i++) {
        char locator[HAUL_LOCATOR_MAX];
        snprintf(locator, sizeof locator, "%s#%s", self->path, work->locators[i]);
        assets[i] = haul_load(store, locator, NULL);
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < work->count; i++) {
        if (haul_wait(store, assets[i], 0) != HAUL_READY)
            require(false, work->locators[i], haul_error_of(store, assets[i])->message);
        const haul_gltf_primitive *primitive = haul_get(store, assets[i], &haul_type_gltf_primitive);
        sum += checksum_vertices(attribute(primitive, "POSITION"), attribute(primitive, "NORMAL"),
                                 attribute(primitive, "TEXCOORD_0"), 2, primitive->vertex_count);
        sum += checksum_indices(primitive->indices.data, primitive->indices.count);
    }
    haul_close(store);
    free(assets);
    return sum;
}
