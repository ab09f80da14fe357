#include "support/routes.h"

haul_store *try_open_archive(rig *r, const char *name, route way, haul_error *error) {
    rig_close(r);
    const char *path = scratch_format(r->s, "%s/%s", r->mock.folder, name);
    if (way == FROM_DISK || way == MAPPED)
        return rig_try_open(r, path, &(haul_options){.immutable = way == MAPPED}, error);
    r->mock.piece = 1;
    if (way == BYTE_BY_BYTE)
        return rig_try_open(r, scratch_format(r->s, MOCK_SOURCE "/%s", name), NULL, error);
    blob bytes = scratch_read(r->s, path);
    haul_options options = {.memory = &(haul_memory){name, bytes.data, bytes.size}, .memory_count = 1};
    return rig_try_open(r, scratch_format(r->s, "mem://%s", name), &options, error);
}

void open_archive(rig *r, const char *name, route way) {
    haul_error error;
    if (!try_open_archive(r, name, way, &error))
        fail_msg("%s", error.message);
}
