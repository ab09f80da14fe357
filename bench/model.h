/* Row 11. The workload's names are the model's primitives. */
#ifndef HAUL_BENCH_MODEL_H
#define HAUL_BENCH_MODEL_H

#ifdef __cplusplus
extern "C" {
#endif

#include "bench.h"

contest peer_tinygltf, peer_assimp, subject_primitives;

/** Touches a primitive's vertices. Of the texture coordinates, which lie `uv_stride` floats apart, it adds only u,
 *  since assimp flips v. Each contestant adds the indices to this. */
uint64_t checksum_vertices(const void *positions, const void *normals, const void *uvs, size_t uv_stride, size_t count);
uint64_t checksum_indices(const void *indices, size_t count);

#ifdef __cplusplus
}
#endif
#endif
