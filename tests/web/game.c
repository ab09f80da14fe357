/* The program whose size scripts/web-size measures: it loads a tag of a release behind a loading bar. */
#include <haul/haul.h>

#include <emscripten.h>
#include <emscripten/html5.h>

static haul_store *store;
static haul_group level;
static haul_asset hero;

/* clang-format off */
EM_JS(void, report, (const char* text, double number), { Module.report(UTF8ToString(text), number); })
/* clang-format on */

static EM_BOOL on_frame(double now_ms, void *user) {
    (void)now_ms, (void)user;
    haul_update(store, 4000);
    for (haul_event event; haul_next_event(store, &event);)
        if (event.kind == HAUL_EVENT_FAILED)
            report(haul_error_of(store, event.asset)->message, 0);
    haul_progress progress = haul_group_progress(store, level);
    report("progress", progress.fraction);
    if (progress.state == HAUL_LOADING || haul_state_of(store, hero) == HAUL_LOADING)
        return EM_TRUE;
    const haul_bytes *bytes = haul_get(store, hero, &haul_type_bytes);
    report("hero", bytes ? (double)bytes->size : -1);
    haul_release(store, hero);
    haul_group_release(store, level);
    haul_close(store);
    report("items", (double)(progress.items_done - progress.items_failed));
    return EM_FALSE;
}

int main(void) {
    haul_error error;
    if (!(store = haul_open("release", NULL, &error))) {
        report(error.message, 0);
        return 1;
    }
    level = haul_group_load_tag(store, "level", NULL);
    hero = haul_load(store, "asset:///#hero", NULL);
    emscripten_request_animation_frame_loop(on_frame, NULL);
    return 0;
}
