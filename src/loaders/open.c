/* A store starts with the built-in loaders, registered as any other is. */
#include "loaders/builtin.h"

haul_store *haul_open(const char *source, const haul_options *options, haul_error *error) {
    static const haul_loader *const builtin[] = {&haul__bytes_loader,
                                                 &haul__text_loader,
                                                 &haul__json_loader,
#ifdef HAUL_MEDIA_LOADERS
                                                 &haul__image_loader,
                                                 &haul__gltf_loader,
#endif
                                                 NULL};
    haul_store *store = haul_open_bare(source, options, error);
    for (const haul_loader *const *loader = builtin; store && *loader; loader++) {
        if (!haul_add_loader(store, *loader, error)) {
            haul_close(store);
            return NULL;
        }
    }
    return store;
}
