#include "render.h"
#include "upload.h"

#include <math.h>
#include <stdlib.h>

enum { SHADOW_SIZE = 1024 };
static const camera sun = {.yaw = -0.15F, .pitch = 0.8F, .distance = 2, .height = 0.45F};

static void bind_texture(GLuint unit, GLuint texture) {
    gl.ActiveTexture(GL_TEXTURE0 + unit);
    gl.BindTexture(GL_TEXTURE_2D, texture);
}

static void set_sampling(GLenum min_filter, GLenum mag_filter, GLenum wrap_s, GLenum wrap_t) {
    gl.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, (GLint)min_filter);
    gl.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, (GLint)mag_filter);
    gl.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, (GLint)wrap_s);
    gl.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, (GLint)wrap_t);
}

static GLuint new_texture(GLenum filter) {
    GLuint texture;
    gl.GenTextures(1, &texture);
    gl.BindTexture(GL_TEXTURE_2D, texture);
    set_sampling(filter, filter, GL_CLAMP_TO_EDGE, GL_CLAMP_TO_EDGE);
    return texture;
}

static void make_shadow_target(renderer *self) {
    self->shadow_map = new_texture(GL_LINEAR);
    gl.TexImage2D(GL_TEXTURE_2D, 0, GL_DEPTH_COMPONENT24, SHADOW_SIZE, SHADOW_SIZE, 0, GL_DEPTH_COMPONENT,
                  GL_UNSIGNED_INT, NULL);
    gl.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
    gl.GenFramebuffers(1, &self->shadow_target);
    gl.BindFramebuffer(GL_FRAMEBUFFER, self->shadow_target);
    gl.FramebufferTexture2D(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_TEXTURE_2D, self->shadow_map, 0);
    gl.DrawBuffers(1, &(GLenum){GL_NONE});
    gl.ReadBuffer(GL_NONE);
}

bool renderer_open(renderer *self, haul_error *error) {
    for (shader each = 0; each < SHADER_COUNT; each++) {
        self->programs[each] = shader_build(each, error);
        if (!self->programs[each])
            return false;
    }
    self->white = new_texture(GL_NEAREST);
    gl.TexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, &(uint32_t){UINT32_MAX});
    self->joint_map = new_texture(GL_NEAREST);
    gl.TexImage2D(GL_TEXTURE_2D, 0, GL_RGBA32F, 4, 1, 0, GL_RGBA, GL_FLOAT, matrix_identity.m);
    make_shadow_target(self);
    gl.GenVertexArrays(1, &self->no_vertices);
    gl.BlendFuncSeparate(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA, GL_ZERO, GL_ONE);
    return true;
}

void renderer_close(renderer *self) {
    for (shader each = 0; each < SHADER_COUNT; each++)
        gl.DeleteProgram(self->programs[each]);
    gl.DeleteTextures(3, (GLuint[]){self->white, self->joint_map, self->shadow_map});
    gl.DeleteFramebuffers(1, &self->shadow_target);
    gl.DeleteVertexArrays(1, &self->no_vertices);
}

static GLint uniform(const renderer *self, const char *name) {
    return gl.GetUniformLocation(self->program, name);
}

static matrix view_of(camera view) {
    return matrix_orbit(view.yaw, view.pitch, view.distance, view.height);
}

static matrix sun_camera(void) {
    return matrix_multiply(matrix_orthographic(1, 2 * sun.distance), view_of(sun));
}

static void use_shader(renderer *self, shader which, matrix projection, camera view) {
    self->program = self->programs[which];
    gl.UseProgram(self->program);
    gl.UniformMatrix4fv(uniform(self, "camera"), 1, GL_FALSE, projection.m);
    matrix from_sun = sun_camera(), sun_view = view_of(sun), eye_view = view_of(view);
    gl.UniformMatrix4fv(uniform(self, "sun_camera"), 1, GL_FALSE, from_sun.m);
    /* The third row of a view matrix points at the viewer. */
    gl.Uniform3fv(uniform(self, "sun"), 1, (float[]){sun_view.m[2], sun_view.m[6], sun_view.m[10]});
    gl.Uniform3fv(uniform(self, "eye"), 1,
                  (float[]){eye_view.m[2] * view.distance, eye_view.m[6] * view.distance + view.height,
                            eye_view.m[10] * view.distance});
}

/* A texture holds the joints, one a row, because uniforms are sure to hold only about 60. */
static bool set_joints(const renderer *self, const model *shown, const haul_gltf_skin *skin) {
    matrix *joints = skin ? calloc(skin->joint_count, sizeof *joints) : NULL;
    bind_texture(UNIT_JOINTS, self->joint_map);
    if (!joints)
        return false;
    for (size_t i = 0; i < skin->joint_count; i++)
        joints[i] = model_joint(shown, skin, i);
    gl.TexImage2D(GL_TEXTURE_2D, 0, GL_RGBA32F, 4, (GLsizei)skin->joint_count, 0, GL_RGBA, GL_FLOAT, joints);
    free(joints);
    return true;
}

/* False if the material has this map and it is not uploaded yet. White stands in for it. */
static bool set_map(const renderer *self, haul_store *store, GLuint unit, const haul_gltf_map *source, model_map map) {
    const gpu_texture *texture = haul_get(store, map.texture, &gpu_texture_type);
    bind_texture(unit, texture ? texture->name : self->white);
    if (texture)
        set_sampling(GL_LINEAR_MIPMAP_LINEAR, map.mag_filter ? map.mag_filter : GL_LINEAR, map.wrap_s, map.wrap_t);
    return texture || !source->texture.generation;
}

static void set_material(const renderer *self, haul_store *store, const model_part *part,
                         const haul_gltf_material *material) {
    set_map(self, store, UNIT_COLOR, &material->base_color_map, part->color);
    float glow[3] = {0};
    if (set_map(self, store, UNIT_GLOW, &material->emissive_map, part->glow))
        mix_vector(glow, material->emissive, material->emissive_strength);
    (material->double_sided ? gl.Disable : gl.Enable)(GL_CULL_FACE);
    float cutoff = material->alpha == HAUL_GLTF_MASK ? material->alpha_cutoff : 0;
    gl.Uniform3fv(uniform(self, "glow"), 1, glow);
    gl.Uniform4fv(uniform(self, "base_color"), 1, material->base_color);
    gl.Uniform4fv(uniform(self, "finish"), 1,
                  (float[]){material->metallic, material->roughness, cutoff, material->unlit ? 1.0F : 0.0F});
}

/* Values are fetched anew each frame, which is all that hot reload asks of a renderer. */
static void draw_parts(const renderer *self, haul_store *store, const model *shown, bool blended) {
    for (size_t i = 0; i < shown->part_count; i++) {
        const model_part *part = &shown->parts[i];
        const gpu_primitive *primitive = haul_get(store, part->primitive, &gpu_primitive_type);
        const haul_gltf_material *material = haul_get(store, part->material, &haul_type_gltf_material);
        if (!primitive || !material || (material->alpha == HAUL_GLTF_BLEND) != blended)
            continue;
        set_material(self, store, part, material);
        bool skinned = set_joints(self, shown, haul_get(store, part->skin, &haul_type_gltf_skin));
        gl.Uniform1i(uniform(self, "skinned"), skinned);
        gl.UniformMatrix4fv(uniform(self, "world"), 1, GL_FALSE, shown->nodes[part->node].world.m);
        gl.FrontFace(!skinned && matrix_mirrors(&shown->nodes[part->node].world) ? GL_CW : GL_CCW);
        gl.BindVertexArray(primitive->vertex_array);
        gl.VertexAttrib4f(VERTEX_COLOR, 1, 1, 1, 1);
        if (primitive->index_count)
            gl.DrawElements(primitive->mode, primitive->index_count, GL_UNSIGNED_INT, NULL);
        else
            gl.DrawArrays(primitive->mode, 0, primitive->vertex_count);
    }
}

void render_model(renderer *self, haul_store *store, const model *shown, camera view, int width, int height) {
    bind_texture(UNIT_SHADOW, 0);
    gl.BindFramebuffer(GL_FRAMEBUFFER, self->shadow_target);
    gl.Viewport(0, 0, SHADOW_SIZE, SHADOW_SIZE);
    gl.Enable(GL_DEPTH_TEST);
    gl.Clear(GL_DEPTH_BUFFER_BIT);
    use_shader(self, SHADER_SHADOW, sun_camera(), sun);
    draw_parts(self, store, shown, false);

    matrix lens = matrix_perspective(0.55F, (float)width / fmaxf((float)height, 1), 0.05F, 50);
    matrix projection = matrix_multiply(lens, view_of(view));
    gl.BindFramebuffer(GL_FRAMEBUFFER, 0);
    gl.Viewport(0, 0, width, height);
    gl.Clear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    bind_texture(UNIT_SHADOW, self->shadow_map);
    gl.Disable(GL_DEPTH_TEST);
    gl.Disable(GL_CULL_FACE);
    use_shader(self, SHADER_BACKDROP, projection, view);
    gl.BindVertexArray(self->no_vertices);
    gl.DrawArrays(GL_TRIANGLES, 0, 3);

    gl.Enable(GL_DEPTH_TEST);
    use_shader(self, SHADER_SURFACE, projection, view);
    draw_parts(self, store, shown, false);
    gl.Enable(GL_BLEND);
    draw_parts(self, store, shown, true);
    gl.Disable(GL_BLEND);
}

void render_bar(int x, int y, int width, int height, uint32_t color) {
    gl.Enable(GL_SCISSOR_TEST);
    gl.Scissor(x, y, width, height);
    gl.ClearColor((float)(color >> 16) / 255, (float)(color >> 8 & 255) / 255, (float)(color & 255) / 255, 1);
    gl.Clear(GL_COLOR_BUFFER_BIT);
    gl.Disable(GL_SCISSOR_TEST);
}
