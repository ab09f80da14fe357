#include "rwops.h"

#include <SDL_error.h>

static haul_stream *stream_of(SDL_RWops *file) {
    return file->hidden.unknown.data1;
}

static bool read_bytes(haul_stream *stream, void *out, size_t *size) {
    haul_error error;
    bool ok = haul_stream_read(stream, out, size, &error);
    if (!ok)
        SDL_SetError("%s", error.message);
    return ok;
}

/* Many decoders cannot do without the size, so where a server does not state it, this reads on to the end. */
static Sint64 SDLCALL size_of(SDL_RWops *file) {
    haul_stream *stream = stream_of(file);
    uint64_t position = haul_stream_tell(stream);
    bool ok = true;
    char skipped[4096];
    for (size_t size = sizeof skipped; ok && size == sizeof skipped && haul_stream_size(stream) == HAUL_SIZE_UNKNOWN;)
        ok = read_bytes(stream, skipped, &size);
    haul_stream_seek(stream, position);
    if (!ok)
        return -1;
    uint64_t size = haul_stream_size(stream);
    return size <= INT64_MAX ? (Sint64)size : SDL_SetError("the size of the file is not known");
}

static Sint64 SDLCALL seek(SDL_RWops *file, Sint64 offset, int whence) {
    Sint64 from = whence == RW_SEEK_END   ? size_of(file)
                  : whence == RW_SEEK_CUR ? (Sint64)haul_stream_tell(stream_of(file))
                                          : 0;
    if (from < 0)
        return -1;
    if (offset < -from || offset > INT64_MAX - from)
        return SDL_SetError("cannot seek outside the file");
    haul_stream_seek(stream_of(file), (uint64_t)(from + offset));
    return from + offset;
}

static size_t SDLCALL read_items(SDL_RWops *file, void *out, size_t item_size, size_t count) {
    if (item_size == 0 || count > SIZE_MAX / item_size)
        return 0;
    size_t size = item_size * count;
    read_bytes(stream_of(file), out, &size);
    return size / item_size;
}

static size_t SDLCALL refuse_write(SDL_RWops *file, const void *data, size_t item_size, size_t count) {
    (void)file, (void)data, (void)item_size, (void)count;
    SDL_SetError("a haul stream can only be read; use haul_write");
    return 0;
}

static int SDLCALL close_file(SDL_RWops *file) {
    haul_stream_close(stream_of(file));
    SDL_FreeRW(file);
    return 0;
}

SDL_RWops *rwops_from_haul(haul_store *store, const char *locator) {
    haul_error error;
    haul_stream *stream = haul_stream_open(store, locator, &error);
    if (!stream) {
        SDL_SetError("%s", error.message);
        return NULL;
    }
    SDL_RWops *file = SDL_AllocRW();
    if (!file) {
        haul_stream_close(stream);
        return NULL;
    }
    *file = (SDL_RWops){.size = size_of,
                        .seek = seek,
                        .read = read_items,
                        .write = refuse_write,
                        .close = close_file,
                        .type = SDL_RWOPS_UNKNOWN,
                        .hidden.unknown.data1 = stream};
    return file;
}
