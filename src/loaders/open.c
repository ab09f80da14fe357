/* A store starts with the built-in loaders, registered as any other is. */
#include "loaders/builtin.h"

haul_store *haul_open(const char *source, const haul_options *options, haul_error *error) {
    haul_store *store = haul_open_bare(source, options, error);
    if (store && haul_add_loader(store, &haul__bytes_loader, error) &&
        haul_add_loader(store, &haul__text_loader, error))
        return store;
    haul_close(store);
    return NULL;
}
