/* The viewer example, judged by the pixels that it draws. The argument is the kind of context: gl or gles. */
#include "gl.h"
#include "viewer.h"

#include "support/check.h"
#include "support/process.h"
#include "support/server.h"

#include <SDL.h>
#include <SDL_image.h>

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 240, HEIGHT = 150, PIXELS = WIDTH * HEIGHT, BAR_ROW = 6, PRIMITIVES = 6, TEXTURES = 4 };

/* The robot covers about a tenth of the picture, and the marks below it less than this. */
enum { MANY = PIXELS / 200 };

typedef struct pixel {
    uint8_t red, green, blue, alpha;
} pixel;

typedef struct stage {
    scratch *s;
    haul_store *store;
    viewer *shown;
} stage;

/* Every upload makes one vertex array or one set of mipmaps. */
static gl_functions real;
static int uploads;

static void GL_CALL count_primitive(GLsizei count, GLuint *names) {
    uploads++;
    real.GenVertexArrays(count, names);
}

static void GL_CALL count_texture(GLenum target) {
    uploads++;
    real.GenerateMipmap(target);
}

static void close_stage(void *argument) {
    stage *on = argument;
    viewer_close(on->shown);
    haul_close(on->store);
    *on = (stage){0};
}

static stage *open_stage(scratch *s, const char *source, const char *model) {
    stage *on = scratch_alloc(s, sizeof *on);
    on->s = s;
    scratch_defer(s, close_stage, on);
    haul_error error = {0};
    on->store = haul_open(source, &(haul_options){.watch = true}, &error);
    on->shown = on->store ? viewer_open(on->store, model, &error) : NULL;
    if (!on->shown)
        fail_msg("%s", error.message);
    uploads = 0;
    return on;
}

static const char *copy_sample(scratch *s) {
    process_must(s, ARGV("cp", "-R", SAMPLE_DIR, "porter"), NULL);
    return scratch_path(s, "porter");
}

/* Updates, with the animation standing still, until the condition holds. */
#define update_until(on, condition)                                                                            \
    for (uint64_t deadline = clock_ms() + 30000; viewer_update((on)->shown, 0, 0), !(condition); SDL_Delay(2)) \
    require(clock_ms() < deadline)

static viewer_status status_of(const stage *on) {
    return viewer_status_of(on->shown);
}

static stage *loaded_sample(scratch *s) {
    stage *on = open_stage(s, copy_sample(s), "porter.gltf");
    update_until(on, !status_of(on).loading);
    assert_null(status_of(on).problem);
    return on;
}

static const pixel *picture_of(const stage *on) {
    pixel *picture = scratch_alloc(on->s, PIXELS * sizeof *picture);
    viewer_draw(on->shown, WIDTH, HEIGHT);
    gl.ReadPixels(0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, picture);
    assert_int_equal(gl.GetError(), GL_NO_ERROR);
    return picture;
}

static const pixel *picture_after(const stage *on, float seconds) {
    viewer_update(on->shown, 0, seconds);
    return picture_of(on);
}

static int differences(const pixel *a, const pixel *b) {
    int count = 0;
    for (int i = 0; i < PIXELS; i++)
        count += abs(a[i].red - b[i].red) + abs(a[i].green - b[i].green) + abs(a[i].blue - b[i].blue) > 24;
    return count;
}

static bool is_orange(pixel p) {
    return p.red > 180 && p.red > p.green + 50 && p.green > p.blue + 30;
}

static bool is_green(pixel p) {
    return p.green > p.red + 60 && p.green > p.blue + 60;
}

static int count_of(const pixel *picture, int size, bool (*is_wanted)(pixel)) {
    int count = 0;
    for (int i = 0; i < size; i++)
        count += is_wanted(picture[i]);
    return count;
}

static int bar_length(const pixel *picture) {
    return count_of(&picture[(size_t)BAR_ROW * WIDTH], WIDTH, is_orange);
}

static void the_model_shows_behind_a_bar_while_a_texture_streams(void **state) {
    scratch *s = *state;
    copy_sample(s);
    server *web = server_start(s, "porter");
    server_script(web, "paint.png", {.hold = true, .at = 100});
    stage *on = open_stage(s, server_url(web), "porter.gltf");
    const pixel *empty = picture_of(on);

    update_until(on, status_of(on).uploads == PRIMITIVES + TEXTURES - 1);
    const pixel *unpainted = picture_after(on, 0);
    assert_true(status_of(on).loading);
    assert_int_equal(bar_length(empty), 0);
    assert_in_range(bar_length(unpainted), 1, WIDTH / 2 - 1);
    assert_true(differences(empty, unpainted) > 10 * MANY);

    server_release(web);
    float fraction = status_of(on).fraction;
    update_until(on, !status_of(on).loading);
    assert_true(status_of(on).fraction > fraction && status_of(on).fraction == 1);
    assert_true(count_of(picture_after(on, 0), PIXELS, is_orange) > count_of(unpainted, PIXELS, is_orange) + MANY);
}

static void a_spent_budget_allows_one_upload_a_frame(void **state) {
    stage *on = open_stage(*state, SAMPLE_DIR, "porter.gltf");
    for (uint64_t deadline = clock_ms() + 30000; status_of(on).loading; require(clock_ms() < deadline)) {
        int before = uploads;
        float fraction = status_of(on).fraction;
        SDL_Delay(1); /* so that uploads queue up */
        viewer_update(on->shown, 1, 0);
        assert_in_range(uploads - before, 0, 1);
        assert_true(status_of(on).fraction >= fraction);
    }
    assert_int_equal(uploads, PRIMITIVES + TEXTURES);
}

static void the_picture_moves_with_the_animation(void **state) {
    stage *on = loaded_sample(*state);
    const pixel *start = picture_after(on, 0);
    assert_int_equal(differences(start, picture_after(on, 0)), 0);
    assert_true(differences(start, picture_after(on, 0.4F)) > MANY);
    assert_true(differences(start, picture_after(on, 1.2F)) < MANY / 10); /* the wave takes 1.6 seconds */
}

static void retargeting_the_alias_changes_the_picture(void **state) {
    stage *on = loaded_sample(*state);
    const pixel *waving = picture_after(on, 0);
    assert_string_equal(status_of(on).animation, "Wave");

    viewer_switch_animation(on->shown, -1);
    update_until(on, strcmp(status_of(on).animation, "Dance") == 0);
    haul_asset playing = haul_load(on->store, "playing", NULL);
    assert_string_equal(haul_locator_of(on->store, haul_target(on->store, playing)), "porter.gltf#Animation2");
    assert_true(differences(waving, picture_after(on, 0)) < MANY); /* it fades from there */
    assert_true(differences(waving, picture_after(on, 1.2F)) > 4 * MANY);

    viewer_switch_animation(on->shown, 1);
    update_until(on, strcmp(status_of(on).animation, "Wave") == 0);
    assert_true(differences(waving, picture_after(on, 1.6F)) < MANY / 10);
    assert_int_equal(uploads, PRIMITIVES + TEXTURES);
}

static void paint_green(scratch *s) {
    SDL_Surface *green = SDL_CreateRGBSurfaceWithFormat(0, 4, 4, 24, SDL_PIXELFORMAT_RGB24);
    require(green);
    SDL_FillRect(green, NULL, SDL_MapRGB(green->format, 0, 200, 0));
    assert_int_equal(IMG_SavePNG(green, scratch_path(s, "porter/paint.png")), 0);
    SDL_FreeSurface(green);
}

static void a_saved_texture_is_uploaded_alone(void **state) {
    stage *on = loaded_sample(*state);
    const pixel *orange = picture_after(on, 0);
    assert_int_equal(count_of(orange, PIXELS, is_green), 0);

    scratch_write_text(*state, "porter/paint.png", "half a file");
    update_until(on, status_of(on).problem);
    assert_contains(status_of(on).problem, "paint.png");
    assert_true(count_of(picture_after(on, 0), PIXELS, is_orange) > MANY);

    paint_green(*state);
    update_until(on, uploads > PRIMITIVES + TEXTURES && !status_of(on).problem);
    assert_true(count_of(picture_after(on, 0), PIXELS, is_green) > MANY);
    assert_int_equal(uploads, PRIMITIVES + TEXTURES + 1);
}

static void a_saved_model_replaces_the_one_that_shows(void **state) {
    stage *on = loaded_sample(*state);
    viewer_switch_animation(on->shown, -1);
    update_until(on, strcmp(status_of(on).animation, "Dance") == 0);
    blob robot = scratch_read(*state, "porter/porter.gltf");

    /* One green triangle, with fewer nodes than the dance moves, and no animation. */
    const float corners[] = {0, 0, 0, 1, 0, 0, 0, 1, 0};
    scratch_write(*state, "porter/flat.bin", corners, sizeof corners);
    scratch_write_text(
        *state, "porter/porter.gltf",
        "{\"asset\":{\"version\":\"2.0\"},\"nodes\":[{\"mesh\":0}],\"buffers\":[{\"uri\":\"flat.bin\",\"byteLength\":"
        "36}],"
        "\"meshes\":[{\"primitives\":[{\"attributes\":{\"POSITION\":0},\"material\":0}]}],"
        "\"materials\":[{\"pbrMetallicRoughness\":{\"baseColorFactor\":[0,1,0,1]}}],"
        "\"bufferViews\":[{\"buffer\":0,\"byteLength\":36}],\"accessors\":[{\"bufferView\":0,\"componentType\":5126,"
        "\"type\":\"VEC3\",\"count\":3,\"min\":[0,0,0],\"max\":[1,1,0]}]}");
    update_until(on, status_of(on).uploads == 1 && uploads > PRIMITIVES + TEXTURES);
    assert_true(count_of(picture_after(on, 0), PIXELS, is_green) > 10 * MANY);
    assert_string_equal(status_of(on).animation, "");
    assert_null(status_of(on).problem);

    scratch_write(*state, "porter/porter.gltf", robot.data, robot.size);
    update_until(on, status_of(on).uploads == PRIMITIVES + TEXTURES && *status_of(on).animation);
    const pixel *again = picture_after(on, 0);
    assert_int_equal(count_of(again, PIXELS, is_green), 0);
    assert_true(count_of(again, PIXELS, is_orange) > MANY);
}

static void the_public_fox_is_textured_and_runs(void **state) {
    if (!scratch_exists(*state, HAUL_SHARED_DIR "/formats/gltf/khronos/Fox"))
        skip();
    stage *on = open_stage(*state, HAUL_SHARED_DIR "/formats/gltf/khronos/Fox", "glTF-Binary/Fox.glb");
    update_until(on, !status_of(on).loading);
    viewer_switch_animation(on->shown, -1);
    update_until(on, strcmp(status_of(on).animation, "Run") == 0);
    const pixel *running = picture_after(on, 0.3F);
    assert_true(count_of(running, PIXELS, is_orange) > MANY);
    assert_true(differences(running, picture_after(on, 0.3F)) > MANY);
}

int main(int argc, char **argv) {
    bool es = argc == 2 && strcmp(argv[1], "gles") == 0;
    SDL_Init(SDL_INIT_VIDEO);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_PROFILE_MASK, es ? SDL_GL_CONTEXT_PROFILE_ES : SDL_GL_CONTEXT_PROFILE_CORE);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_MAJOR_VERSION, 3);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_MINOR_VERSION, es ? 0 : 3);
    SDL_Window *window = SDL_CreateWindow("test", 0, 0, WIDTH, HEIGHT, SDL_WINDOW_OPENGL);
    if (!window || !SDL_GL_CreateContext(window) || !gl_load(SDL_GL_GetProcAddress)) {
        print_error("%s\n", SDL_GetError());
        return 1;
    }
    print_message("%s\n", (const char *)gl.GetString(GL_VERSION));
    real = gl;
    gl.GenVertexArrays = count_primitive;
    gl.GenerateMipmap = count_texture;

    const struct CMUnitTest tests[] = {
        scratch_test(the_model_shows_behind_a_bar_while_a_texture_streams),
        scratch_test(a_spent_budget_allows_one_upload_a_frame),
        scratch_test(the_picture_moves_with_the_animation),
        scratch_test(retargeting_the_alias_changes_the_picture),
        scratch_test(a_saved_texture_is_uploaded_alone),
        scratch_test(a_saved_model_replaces_the_one_that_shows),
        scratch_test(the_public_fox_is_textured_and_runs),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    SDL_Quit();
    return failures;
}
