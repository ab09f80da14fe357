/* The SDL_RWops example, under SDL's own loaders, on each kind of Source. */
#include "rwops.h"

#include "support/check.h"
#include "support/server.h"

#include <SDL.h>
#include <SDL_image.h>
#include <haul/pack.h>

enum { SIDE = 300, PIXEL_BYTES = SIDE * SIDE * 3, SOUND_BYTES = 600000 };

typedef struct assets {
    blob pixels, sound;
} assets;

static void write_sound(scratch *s, blob sound) {
    SDL_RWops *file = SDL_RWFromFile(scratch_path(s, "assets/theme.wav"), "wb");
    require(file);
    SDL_RWwrite(file, "RIFF", 4, 1);
    SDL_WriteLE32(file, SOUND_BYTES + 36);
    SDL_RWwrite(file, "WAVEfmt ", 8, 1);
    const Uint32 format[] = {16, 1 | 1 << 16 /* PCM, mono */, 8000, 16000, 2 | 16 << 16};
    for (size_t i = 0; i < COUNT_OF(format); i++)
        SDL_WriteLE32(file, format[i]);
    SDL_RWwrite(file, "data", 4, 1);
    SDL_WriteLE32(file, SOUND_BYTES);
    SDL_RWwrite(file, sound.data, 1, sound.size);
    assert_int_equal(SDL_RWclose(file), 0);
}

static assets make_assets(scratch *s) {
    assets made = {scratch_compressible(s, 1, PIXEL_BYTES), scratch_compressible(s, 2, SOUND_BYTES)};
    scratch_write_text(s, "assets/digits.txt", "0123456789");
    SDL_Surface *picture =
        SDL_CreateRGBSurfaceWithFormatFrom(made.pixels.data, SIDE, SIDE, 24, SIDE * 3, SDL_PIXELFORMAT_RGB24);
    assert_int_equal(SDL_SaveBMP(picture, scratch_path(s, "assets/title.bmp")), 0);
    assert_int_equal(IMG_SavePNG(picture, scratch_path(s, "assets/title.png")), 0);
    SDL_FreeSurface(picture);
    write_sound(s, made.sound);
    return made;
}

static void close_store(void *store) {
    haul_close(store);
}

static haul_store *open_store(scratch *s, const char *source) {
    haul_store *store = haul_open(source, &(haul_options){.retries = HAUL_NO_RETRIES}, NULL);
    require(store);
    scratch_defer(s, close_store, store);
    return store;
}

static void assert_picture(SDL_Surface *loaded, blob pixels) {
    if (!loaded)
        fail_msg("%s", SDL_GetError());
    SDL_Surface *picture = SDL_ConvertSurfaceFormat(loaded, SDL_PIXELFORMAT_RGB24, 0);
    require(picture && picture->h * picture->pitch == PIXEL_BYTES);
    assert_memory_equal(picture->pixels, pixels.data, PIXEL_BYTES);
    SDL_FreeSurface(picture);
    SDL_FreeSurface(loaded);
}

static void assert_loads(haul_store *store, assets expected) {
    assert_picture(SDL_LoadBMP_RW(rwops_from_haul(store, "title.bmp"), SDL_TRUE), expected.pixels);
    assert_picture(IMG_Load_RW(rwops_from_haul(store, "title.png"), SDL_TRUE), expected.pixels);

    SDL_AudioSpec format;
    Uint8 *samples;
    Uint32 size;
    if (!SDL_LoadWAV_RW(rwops_from_haul(store, "theme.wav"), SDL_TRUE, &format, &samples, &size))
        fail_msg("%s", SDL_GetError());
    assert_int_equal(size, SOUND_BYTES);
    assert_memory_equal(samples, expected.sound.data, SOUND_BYTES);
    SDL_FreeWAV(samples);

    char *text = SDL_LoadFile_RW(rwops_from_haul(store, "digits.txt"), NULL, SDL_TRUE);
    assert_string_equal(text, "0123456789");
    SDL_free(text);
}

static void sdl_loads_from_a_folder_a_bundle_and_a_server(void **state) {
    scratch *s = *state;
    assets made = make_assets(s);
    assert_true(haul_pack(scratch_path(s, "assets"), scratch_path(s, "game.tar.zst"), NULL, NULL, NULL));
    assert_true(haul_pack(scratch_path(s, "assets"), scratch_path(s, "dist"), NULL, NULL, NULL));
    assert_loads(open_store(s, scratch_path(s, "assets")), made);
    assert_loads(open_store(s, scratch_path(s, "game.tar.zst")), made);
    assert_loads(open_store(s, server_url(server_start(s, "dist"))), made);
}

static void a_size_that_the_server_does_not_state_is_found(void **state) {
    scratch *s = *state;
    assets made = make_assets(s);
    server *web = server_start(s, "assets");
    server_script(web, "[td]*", {.framing = FRAMED_BY_CHUNKS, .ignore_range = true, .forever = true});
    haul_store *store = open_store(s, server_url(web));
    SDL_RWops *file = rwops_from_haul(store, "theme.wav");
    require(file);
    assert_int_equal(SDL_RWsize(file), SOUND_BYTES + 44);
    assert_int_equal(SDL_ReadU8(file), 'R');
    SDL_RWclose(file);
    assert_loads(store, made);
}

static void it_reads_and_seeks_as_sdl_s_own_files_do(void **state) {
    scratch *s = *state;
    const char *path = scratch_write_text(s, "assets/digits.txt", "0123456789");
    SDL_RWops *ours = rwops_from_haul(open_store(s, scratch_path(s, "assets")), "digits.txt");
    SDL_RWops *theirs = SDL_RWFromFile(path, "rb");
    require(ours && theirs);
    uint64_t seed = 1;
    for (int turn = 0; turn < 500; turn++) {
        Sint64 offset = (Sint64)random_below(&seed, 25) - 12;
        int whence = (int)random_below(&seed, 3);
        assert_int_equal(SDL_RWseek(ours, offset, whence), SDL_RWseek(theirs, offset, whence));
        char got[12] = "", expected[12] = "";
        size_t item_size = random_below(&seed, 4), count = random_below(&seed, 4);
        assert_int_equal(SDL_RWread(ours, got, item_size, count), SDL_RWread(theirs, expected, item_size, count));
        assert_string_equal(got, expected);
        assert_int_equal(SDL_RWtell(ours), SDL_RWtell(theirs));
    }
    assert_int_equal(SDL_RWwrite(ours, "x", 1, 1), 0);
    assert_contains(SDL_GetError(), "haul_write");
    SDL_RWclose(ours);
    SDL_RWclose(theirs);
}

static void errors_reach_sdl(void **state) {
    scratch *s = *state;
    assets made = make_assets(s);
    server *web = server_start(s, "assets");
    server_script(web, "theme.wav", {.end = BODY_CLOSED, .at = SOUND_BYTES / 2}, {.status = 500, .forever = true});
    haul_store *store = open_store(s, server_url(web));
    assert_null(rwops_from_haul(store, "absent 100%s.bmp"));
    assert_contains(SDL_GetError(), "absent 100%s.bmp");

    SDL_RWops *file = rwops_from_haul(store, "theme.wav");
    require(file);
    assert_true(SDL_RWread(file, made.sound.data, 1, SOUND_BYTES) <= SOUND_BYTES / 2);
    assert_contains(SDL_GetError(), "theme.wav");
    SDL_RWclose(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(sdl_loads_from_a_folder_a_bundle_and_a_server),
        scratch_test(a_size_that_the_server_does_not_state_is_found),
        scratch_test(it_reads_and_seeks_as_sdl_s_own_files_do),
        scratch_test(errors_reach_sdl),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
