/* Loads a mesh and an animation by the names that the artist gave them.
 *
 *     load_model SOURCE 'models/rat.gltf#MeshBody' 'models/rat.gltf#AnimationRun'
 */
#include <haul/gltf.h>

#include <stdio.h>

static const void *wait_for(haul_store *store, haul_asset asset, const haul_type *type) {
    if (haul_wait(store, asset, 0) == HAUL_READY)
        return haul_get(store, asset, type);
    const haul_error *error = haul_error_of(store, asset);
    fprintf(stderr, "%s\n", error ? error->message : "out of memory");
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("Usage: load_model SOURCE MESH ANIMATION\n", stderr);
        return 2;
    }
    haul_error error;
    haul_store *store = haul_open(argv[1], NULL, &error);
    if (!store) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    /* Both come from one read and one parse of the file. */
    haul_asset body = haul_load(store, argv[2], &(haul_load_options){.type = &haul_type_gltf_mesh});
    haul_asset run = haul_load(store, argv[3], &(haul_load_options){.type = &haul_type_gltf_animation});
    const haul_gltf_mesh *mesh = wait_for(store, body, &haul_type_gltf_mesh);
    const haul_gltf_animation *animation = wait_for(store, run, &haul_type_gltf_animation);

    /* A ready mesh has its primitives. */
    for (size_t i = 0; mesh && i < mesh->primitive_count; i++) {
        const haul_gltf_primitive *primitive = haul_get(store, mesh->primitives[i], &haul_type_gltf_primitive);
        printf("%s: %zu vertices\n", haul_locator_of(store, mesh->primitives[i]), primitive->vertex_count);
    }
    if (animation)
        printf("%s: %.1f seconds\n", haul_locator_of(store, haul_target(store, run)), animation->duration);

    haul_close(store);
    return mesh && animation ? 0 : 1;
}
