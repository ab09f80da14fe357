#include "describe.h"

#include "output.h"

#include <haul/gltf.h>

#include <string.h>

static json_t *info_json(haul_store *store, haul_asset asset, uint64_t bytes) {
    json_int_t size = (json_int_t)bytes;
    const haul_image *image = haul_get(store, asset, &haul_type_image);
    if (image)
        return json_pack("{s:I, s:I, s:I}", "size", size, "width", (json_int_t)image->width, "height",
                         (json_int_t)image->height);
    const haul_gltf_primitive *primitive = haul_get(store, asset, &haul_type_gltf_primitive);
    if (primitive)
        return json_pack("{s:I, s:I, s:I}", "size", size, "vertices", (json_int_t)primitive->vertex_count, "indices",
                         (json_int_t)primitive->indices.count);
    return json_pack("{s:I}", "size", size);
}

static const char *state_name(haul_state state) {
    return state == HAUL_READY ? "ready" : state == HAUL_LOADING ? "loading" : "failed";
}

/* `event` is NULL for the first load. */
static void print_json(haul_store *store, haul_asset asset, const char *event, const char *locator,
                       const haul_error *error) {
    haul_origin origin = haul_origin_of(store, asset);
    const char *target = haul_locator_of(store, haul_target(store, asset));
    printable_text safe_target, safe_bundle;
    json_t *info = origin.type ? info_json(store, asset, origin.size) : NULL;
    json_t *cause =
        error ? json_pack("{s:s, s:s}", "code", haul_error_name(error->code), "message", error->message) : NULL;
    print_json_line(json_pack("{s:s*, s:s, s:s?, s:s, s:s?, s:s?, s:o?, s:o?}", "event", event, "locator", locator,
                              "target", target ? printable(target, &safe_target) : NULL, "state",
                              state_name(haul_state_of(store, asset)), "type", origin.type_name, "bundle",
                              origin.bundle ? printable(origin.bundle, &safe_bundle) : NULL, "info", info, "error",
                              cause),
                    0);
}

static void print_origin(haul_origin origin, const char *locator) {
    size_text size;
    printable_text bundle;
    printf("%10s  %-5s  %s  <- %s%s\n", readable_size(origin.size, &size), origin.type_name, locator,
           origin.bundle ? "bundle " : "loose", origin.bundle ? printable(origin.bundle, &bundle) : "");
    output_is_good();
}

void describe_load(haul_store *store, haul_asset asset, const char *locator, bool as_json) {
    const haul_error *error = haul_state_of(store, asset) == HAUL_FAILED ? haul_error_of(store, asset) : NULL;
    printable_text safe;
    printable(locator, &safe);
    if (as_json)
        print_json(store, asset, NULL, safe.text, error);
    else if (!error)
        print_origin(haul_origin_of(store, asset), safe.text);
    if (error)
        say_error(error);
}

/* A load with a type can be an alias that is spelt as its target is. The target's event then says the same. */
static bool repeats_its_target(haul_store *store, haul_asset asset) {
    haul_asset target = haul_target(store, asset);
    const char *locator = haul_locator_of(store, target);
    return locator && target.slot != asset.slot && strcmp(locator, haul_locator_of(store, asset)) == 0;
}

void describe_event(haul_store *store, const haul_event *event, bool as_json) {
    static const char *const names[] = {[HAUL_EVENT_READY] = "ready",
                                        [HAUL_EVENT_FAILED] = "failed",
                                        [HAUL_EVENT_MODIFIED] = "modified",
                                        [HAUL_EVENT_DEPENDENCY_MODIFIED] = "dependency_modified",
                                        [HAUL_EVENT_REMOVED] = "removed"};
    /* A dependency that is no longer needed has lost its name by the time its removal is read. */
    const char *locator = haul_locator_of(store, event->asset);
    if (!locator || repeats_its_target(store, event->asset))
        return;
    const haul_error *error = haul_error_of(store, event->asset);
    printable_text safe;
    printable(locator, &safe);
    if (as_json) {
        print_json(store, event->asset, names[event->kind], safe.text, error);
    } else {
        printf("%s  %s\n", names[event->kind], safe.text);
        fflush(stdout);
        output_is_good();
    }
    if (error && event->kind == HAUL_EVENT_FAILED)
        say_error(error);
}
