/* What a game does with haul: load behind a bar, hear of changes, and name the animation that plays. */
#include "viewer.h"
#include "render.h"
#include "upload.h"

#include <math.h>
#include <stdlib.h>

static const float fade_seconds = 0.25F;
static const float download_share = 0.85F; /* of the loading bar; the rest is for uploads */

struct viewer {
    haul_store *store;
    haul_group download;
    haul_asset file;
    haul_asset playing; /* an alias: the code that animates never learns which animation it stands for */
    size_t animation_index;
    float seconds, fade_left;
    float fraction;
    bool loading, out_of_memory;
    model model;
    renderer renderer;
    camera camera;
};

viewer *viewer_open(haul_store *store, const char *locator, haul_error *error) {
    viewer *self = calloc(1, sizeof *self);
    if (!self) {
        *error = (haul_error){HAUL_ERROR_MEMORY, "out of memory"};
        return NULL;
    }
    *self = (viewer){.store = store, .loading = true, .camera = {.yaw = 0.75F, .pitch = 0.24F, .distance = 2.35F}};
    if (!renderer_open(&self->renderer, error) || !add_upload_loaders(store, error)) {
        viewer_close(self);
        return NULL;
    }
    self->download = haul_group_load(store, &locator, 1, &(haul_load_options){.type = &haul_type_gltf});
    self->file = haul_group_item(store, self->download, 0);
    self->playing = haul_alias(store, "playing");
    model_place(&self->model, store);
    return self;
}

void viewer_close(viewer *self) {
    if (!self)
        return;
    model_release(&self->model, self->store);
    haul_release(self->store, self->playing);
    haul_group_release(self->store, self->download);
    renderer_close(&self->renderer);
    free(self);
}

static const haul_gltf *file_of(const viewer *self) {
    return haul_get(self->store, self->file, &haul_type_gltf);
}

/* An alias keeps its last value when its target goes, as when the file is saved with no animation. */
static const haul_gltf_animation *animation_of(const viewer *self) {
    bool has_any = file_of(self) && file_of(self)->animation_count > 0;
    return has_any ? haul_get(self->store, self->playing, &haul_type_gltf_animation) : NULL;
}

void viewer_switch_animation(viewer *self, int step) {
    const haul_gltf *file = file_of(self);
    if (!file || file->animation_count == 0)
        return;
    self->animation_index = (self->animation_index + file->animation_count + (size_t)step) % file->animation_count;
    haul_alias_set(self->store, self->playing, file->animations[self->animation_index], NULL);
}

static bool same_handle(haul_asset a, haul_asset b) {
    return a.slot == b.slot && a.generation == b.generation;
}

static void follow_changes(viewer *self) {
    bool any_event = false, file_changed = haul_state_of(self->store, self->file) == HAUL_LOADING;
    for (haul_event event; haul_next_event(self->store, &event); any_event = true) {
        file_changed |= same_handle(event.asset, self->file);
        if (same_handle(event.asset, self->playing) && event.kind == HAUL_EVENT_MODIFIED) {
            model_keep_pose(&self->model);
            self->fade_left = fade_seconds;
        }
    }
    /* A file's value is there before its images are, so the model shows while they stream. */
    if (file_changed && file_of(self)) {
        self->out_of_memory = !model_rebuild(&self->model, self->store, file_of(self));
        self->fade_left = 0;
        viewer_switch_animation(self, 0); /* the file may have gained or lost animations */
    }
    if (any_event || file_changed)
        model_place(&self->model, self->store);
}

static void follow_progress(viewer *self) {
    haul_progress download = haul_group_progress(self->store, self->download);
    haul_progress uploads = haul_group_progress(self->store, self->model.uploads);
    self->loading = download.state == HAUL_LOADING || uploads.state == HAUL_LOADING;
    float uploaded = download.state == HAUL_LOADING ? 0 : uploads.fraction;
    self->fraction = !self->loading ? 1 : download_share * download.fraction + (1 - download_share) * uploaded;
}

void viewer_update(viewer *self, uint32_t budget_us, float seconds) {
    haul_update(self->store, budget_us);
    follow_changes(self);
    if (self->loading)
        follow_progress(self);

    self->seconds += seconds;
    self->fade_left = fmaxf(0, self->fade_left - seconds);
    const haul_gltf_animation *animation = animation_of(self);
    if (animation && animation->duration > 0)
        self->seconds = fmodf(self->seconds, animation->duration);
    model_pose(&self->model, animation, self->seconds, self->fade_left / fade_seconds);
}

void viewer_move_camera(viewer *self, float yaw, float pitch, float zoom) {
    self->camera.yaw += yaw;
    self->camera.pitch = fminf(fmaxf(self->camera.pitch + pitch, 0), 1.5F);
    self->camera.distance = fminf(fmaxf(self->camera.distance * zoom, 0.5F), 10);
}

static const char *problem_of(const viewer *self) {
    if (self->out_of_memory)
        return "out of memory";
    const haul_error *error = haul_error_of(self->store, self->file);
    /* An image that no longer loads keeps its last value, so the file that depends on it is still ready. */
    for (size_t i = 0; !error && file_of(self) && i < file_of(self)->image_count; i++)
        error = haul_error_of(self->store, file_of(self)->images[i]);
    haul_asset upload;
    for (size_t i = 0; !error && (upload = haul_group_item(self->store, self->model.uploads, i)).generation; i++)
        error = haul_error_of(self->store, upload);
    return error ? error->message : NULL;
}

viewer_status viewer_status_of(const viewer *self) {
    const haul_gltf_animation *animation = animation_of(self);
    haul_progress uploads = haul_group_progress(self->store, self->model.uploads);
    return (viewer_status){.loading = self->loading,
                           .fraction = self->fraction,
                           .uploads = uploads.items_done - uploads.items_failed,
                           .animation_index = self->animation_index,
                           .animation = animation ? animation->item.name : "",
                           .problem = problem_of(self)};
}

void viewer_draw(viewer *self, int width, int height) {
    enum { TRACK = 0x1B2533, ACCENT = 0xFF9A2E, ALARM = 0xE5484D };
    self->camera.height = 0.45F * self->model.height;
    render_model(&self->renderer, self->store, &self->model, self->camera, width, height);

    /* The loading bar, and afterwards a mark for each animation. */
    int unit = height / 90 + 1, y = 3 * unit;
    if (self->loading) {
        render_bar(width / 4, y, width / 2, unit, TRACK);
        render_bar(width / 4, y, (int)(self->fraction * (float)width / 2), unit, ACCENT);
    } else if (file_of(self)) {
        int count = (int)file_of(self)->animation_count;
        for (int i = 0; i < count; i++)
            render_bar(width / 2 + (6 * i - 3 * count + 1) * unit, y, 4 * unit, unit,
                       i == (int)self->animation_index ? ACCENT : TRACK);
    }
    if (problem_of(self))
        render_bar(0, 0, width, unit, ALARM);
}
