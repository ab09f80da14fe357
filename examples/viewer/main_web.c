/* The viewer's canvas, input and main loop, in a browser. index.html passes the Source and the model as arguments. */
#include "gl.h"
#include "viewer.h"

#include <emscripten.h>
#include <emscripten/html5.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FRAME_BUDGET_US = 2000 };

static const char canvas[] = "canvas";

static EM_BOOL on_key(int type, const EmscriptenKeyboardEvent *event, void *shown) {
    bool goes_back = strcmp(event->key, "ArrowLeft") == 0;
    (void)type;
    if (!goes_back && strcmp(event->key, "ArrowRight") != 0 && strcmp(event->key, " ") != 0)
        return EM_FALSE;
    viewer_switch_animation(shown, goes_back ? -1 : 1);
    return EM_TRUE;
}

static EM_BOOL on_mouse(int type, const EmscriptenMouseEvent *event, void *shown) {
    (void)type;
    if (event->buttons & 1)
        viewer_move_camera(shown, (float)event->movementX / -150, (float)event->movementY / 150, 1);
    return EM_FALSE;
}

static EM_BOOL on_wheel(int type, const EmscriptenWheelEvent *event, void *shown) {
    (void)type;
    viewer_move_camera(shown, 0, 0, powf(0.9F, (float)(event->deltaY < 0) - (float)(event->deltaY > 0)));
    return EM_TRUE;
}

/* The page shows the last line that was printed. */
static void show_status(viewer_status status) {
    static char last[600];
    const char *detail = status.problem ? status.problem : status.loading ? "loading" : status.animation;
    if (strncmp(detail, last, sizeof last - 1) == 0)
        return;
    snprintf(last, sizeof last, "%s", detail);
    puts(last);
}

static EM_BOOL on_frame(double now_ms, void *shown) {
    static double before_ms;
    viewer_update(shown, FRAME_BUDGET_US, before_ms > 0 ? (float)(now_ms - before_ms) / 1000 : 0);
    before_ms = now_ms;

    double css_width, css_height, scale = emscripten_get_device_pixel_ratio();
    emscripten_get_element_css_size(canvas, &css_width, &css_height);
    int width = (int)(css_width * scale), height = (int)(css_height * scale), old_width, old_height;
    emscripten_get_canvas_element_size(canvas, &old_width, &old_height);
    if (width != old_width || height != old_height)
        emscripten_set_canvas_element_size(canvas, width, height);
    viewer_draw(shown, width, height);
    show_status(viewer_status_of(shown));
    return EM_TRUE;
}

static bool open_context(void) {
    EmscriptenWebGLContextAttributes attributes;
    emscripten_webgl_init_context_attributes(&attributes);
    attributes.majorVersion = 2;
    attributes.alpha = EM_FALSE;
    EMSCRIPTEN_WEBGL_CONTEXT_HANDLE context = emscripten_webgl_create_context(canvas, &attributes);
    return context > 0 && emscripten_webgl_make_context_current(context) == EMSCRIPTEN_RESULT_SUCCESS && gl_load(NULL);
}

/* The store and the viewer live on when this returns, for as long as the page does. */
int main(int argc, char **argv) {
    if (argc != 3 || !open_context()) {
        puts("The viewer needs WebGL 2, a Source and a model.");
        return 1;
    }
    haul_error error;
    haul_store *store = haul_open(argv[1], &(haul_options){.watch = true, .cache_dir = "viewer"}, &error);
    viewer *shown = store ? viewer_open(store, argv[2], &error) : NULL;
    if (!shown) {
        puts(error.message);
        haul_close(store);
        return 1;
    }
    emscripten_set_keydown_callback(EMSCRIPTEN_EVENT_TARGET_WINDOW, shown, EM_FALSE, on_key);
    emscripten_set_mousemove_callback(canvas, shown, EM_FALSE, on_mouse);
    emscripten_set_wheel_callback(canvas, shown, EM_FALSE, on_wheel);
    emscripten_request_animation_frame_loop(on_frame, shown);
    return 0;
}
