/* The viewer's window, input and main loop, on SDL2. */
#include "gl.h"
#include "viewer.h"

#include <SDL.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FRAME_BUDGET_US = 2000 };

static const char usage[] = "Usage: viewer SOURCE MODEL [SCREENSHOT.bmp]\n"
                            "\n"
                            "Shows the glTF file MODEL from the folder, archive or URL SOURCE, and follows changes.\n"
                            "Space and the arrow keys switch the animation. Drag to turn, and scroll to zoom.\n"
                            "With SCREENSHOT it saves the first complete frame there, and ends.\n";

static SDL_Window *open_window(int samples) {
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_PROFILE_MASK, SDL_GL_CONTEXT_PROFILE_CORE);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_MAJOR_VERSION, 3);
    SDL_GL_SetAttribute(SDL_GL_CONTEXT_MINOR_VERSION, 3);
    SDL_GL_SetAttribute(SDL_GL_DEPTH_SIZE, 24);
    SDL_GL_SetAttribute(SDL_GL_MULTISAMPLESAMPLES, samples);
    return SDL_CreateWindow("haul viewer", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED, 960, 600,
                            SDL_WINDOW_OPENGL | SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI);
}

/* False once the user wants to leave. */
static bool take_input(viewer *shown) {
    for (SDL_Event event; SDL_PollEvent(&event);) {
        SDL_Keycode key = event.type == SDL_KEYDOWN ? event.key.keysym.sym : SDLK_UNKNOWN;
        if (event.type == SDL_QUIT || key == SDLK_ESCAPE)
            return false;
        if (key == SDLK_SPACE || key == SDLK_RIGHT || key == SDLK_LEFT)
            viewer_switch_animation(shown, key == SDLK_LEFT ? -1 : 1);
        else if (event.type == SDL_MOUSEMOTION && event.motion.state & SDL_BUTTON_LMASK)
            viewer_move_camera(shown, (float)event.motion.xrel / -150, (float)event.motion.yrel / 150, 1);
        else if (event.type == SDL_MOUSEWHEEL)
            viewer_move_camera(shown, 0, 0, powf(0.9F, (float)event.wheel.y));
    }
    return true;
}

static void show_status(SDL_Window *window, viewer_status status) {
    char title[600];
    const char *detail = status.problem ? status.problem : status.loading ? "loading" : status.animation;
    snprintf(title, sizeof title, "haul viewer%s%s", *detail ? ": " : "", detail);
    if (strcmp(title, SDL_GetWindowTitle(window)) == 0)
        return;
    SDL_SetWindowTitle(window, title);
    if (status.problem)
        fprintf(stderr, "%s\n", status.problem);
}

static bool save_screenshot(const char *path, int width, int height) {
    SDL_Surface *picture = SDL_CreateRGBSurfaceWithFormat(0, width, height, 32, SDL_PIXELFORMAT_RGBA32);
    /* OpenGL counts rows from the bottom. */
    for (int row = 0; picture && row < height; row++)
        gl.ReadPixels(0, height - 1 - row, width, 1, GL_RGBA, GL_UNSIGNED_BYTE,
                      (char *)picture->pixels + (ptrdiff_t)row * picture->pitch);
    bool saved = picture && SDL_SaveBMP(picture, path) == 0;
    if (!saved)
        fprintf(stderr, "%s\n", SDL_GetError());
    SDL_FreeSurface(picture);
    return saved;
}

static bool run(SDL_Window *window, viewer *shown, const char *screenshot) {
    for (Uint64 before = SDL_GetTicks64(); take_input(shown); SDL_GL_SwapWindow(window)) {
        Uint64 now = SDL_GetTicks64();
        viewer_update(shown, FRAME_BUDGET_US, screenshot ? 0 : (float)(now - before) / 1000);
        before = now;

        int width, height;
        SDL_GL_GetDrawableSize(window, &width, &height);
        viewer_draw(shown, width, height);
        viewer_status status = viewer_status_of(shown);
        show_status(window, status);
        if (screenshot && !status.loading)
            return save_screenshot(screenshot, width, height) && !status.problem;
    }
    return true;
}

static bool view(SDL_Window *window, const char *source, const char *model, const char *screenshot) {
    haul_error error;
    haul_store *store = haul_open(source, &(haul_options){.watch = true}, &error);
    viewer *shown = store ? viewer_open(store, model, &error) : NULL;
    if (!shown)
        fprintf(stderr, "%s\n", error.message);
    bool succeeded = shown && run(window, shown, screenshot);
    viewer_close(shown);
    haul_close(store);
    return succeeded;
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fputs(usage, stderr);
        return 2;
    }
    SDL_Window *window = SDL_Init(SDL_INIT_VIDEO) == 0 ? open_window(4) : NULL;
    if (!window && SDL_WasInit(SDL_INIT_VIDEO))
        window = open_window(0); /* not every display has multisampling */
    SDL_GLContext context = window ? SDL_GL_CreateContext(window) : NULL;
    bool succeeded = context && gl_load(SDL_GL_GetProcAddress);
    if (succeeded) {
        SDL_GL_SetSwapInterval(1);
        succeeded = view(window, argv[1], argv[2], argv[3]);
    } else {
        fprintf(stderr, "The viewer needs a window with OpenGL 3.3: %s\n", SDL_GetError());
    }
    SDL_GL_DeleteContext(context);
    SDL_DestroyWindow(window);
    SDL_Quit();
    return succeeded ? 0 : 1;
}
