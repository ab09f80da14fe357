#include "shaders.h"

#include <string.h>

static const char model_vertex[] =
    "layout(location = 0) in vec3 position;\n"
    "layout(location = 1) in vec3 normal;\n"
    "layout(location = 2) in vec2 uv;\n"
    "layout(location = 3) in vec4 color;\n"
    "layout(location = 4) in vec4 joints;\n"
    "layout(location = 5) in vec4 weights;\n"
    "uniform mat4 camera, world;\n"
    "uniform bool skinned;\n"
    "uniform highp sampler2D joint_map;\n"
    "out vec3 v_position, v_normal;\n"
    "out vec2 v_uv;\n"
    "out vec4 v_color;\n"
    "mat4 joint(float index) {\n"
    "    int row = int(index);\n"
    "    return mat4(texelFetch(joint_map, ivec2(0, row), 0), texelFetch(joint_map, ivec2(1, row), 0),\n"
    "                texelFetch(joint_map, ivec2(2, row), 0), texelFetch(joint_map, ivec2(3, row), 0));\n"
    "}\n"
    "void main() {\n"
    "    mat4 m = !skinned ? world : joint(joints.x) * weights.x + joint(joints.y) * weights.y +\n"
    "                                joint(joints.z) * weights.z + joint(joints.w) * weights.w;\n"
    "    v_position = (m * vec4(position, 1)).xyz;\n"
    "    v_normal = transpose(inverse(mat3(m))) * normal;\n"
    "    gl_PointSize = 1.0;\n"
    "    v_uv = uv;\n"
    "    v_color = color;\n"
    "    gl_Position = camera * vec4(v_position, 1);\n"
    "}\n";

/* One triangle that covers the screen, with the direction in which each pixel looks. */
static const char backdrop_vertex[] =
    "uniform mat4 camera;\n"
    "out vec4 v_far;\n"
    "void main() {\n"
    "    gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.9, 1);\n"
    "    v_far = inverse(camera) * gl_Position;\n"
    "}\n";

static const char lighting[] =
    "uniform mat4 sun_camera;\n"
    "uniform vec3 sun, eye;\n"
    "uniform highp sampler2DShadow shadow_map;\n"
    "out vec4 pixel;\n"
    "float sunlit(vec3 point, float blur) {\n"
    "    vec3 at = (sun_camera * vec4(point, 1)).xyz * 0.5 + 0.5;\n"
    "    float sum = 0.0;\n"
    "    for (int i = 0; i < 8; i++) {\n"
    "        vec2 nearby = vec2(cos(float(i) * 2.4), sin(float(i) * 2.4)) * sqrt((float(i) + 0.5) / 8.0) * blur;\n"
    "        sum += textureLod(shadow_map, vec3(at.xy + nearby, min(at.z, 0.999) - 0.002), 0.0);\n"
    "    }\n"
    "    return sum / 8.0;\n"
    "}\n"
    "vec3 to_screen(vec3 light) { return pow(1.0 - exp(-1.5 * light), vec3(1.0 / 2.2)); }\n";

static const char backdrop_fragment[] =
    "in vec4 v_far;\n"
    "void main() {\n"
    "    vec3 ray = normalize(v_far.xyz / v_far.w - eye);\n"
    "    vec3 ground = eye - ray * eye.y / min(ray.y, -0.001);\n"
    "    vec2 cell = abs(fract(ground.xz * 4.0) - 0.5) / fwidth(ground.xz * 4.0);\n"
    "    float line = 1.0 - min(min(cell.x, cell.y), 1.0), pool = exp(-0.9 * dot(ground.xz, ground.xz));\n"
    "    vec3 haze = mix(vec3(0.022, 0.036, 0.062), vec3(0.006, 0.010, 0.022), smoothstep(-0.2, 0.2, ray.y));\n"
    "    vec3 lit = vec3(0.10, 0.15, 0.20) * (1.0 + 0.45 * line) * (0.3 + 0.7 * sunlit(ground, 0.004));\n"
    "    pixel = vec4(to_screen(mix(haze, lit, pool)), 1);\n"
    "}\n";

static const char shadow_fragment[] = "void main() {}\n";

static const char surface_fragment[] =
    "uniform sampler2D color_map, glow_map;\n"
    "uniform vec4 base_color, finish;\n" /* finish: metallic, roughness, alpha cutoff, unlit */
    "uniform vec3 glow;\n"
    "in vec3 v_position, v_normal;\n"
    "in vec2 v_uv;\n"
    "in vec4 v_color;\n"
    "void main() {\n"
    "    vec4 color = base_color * v_color * texture(color_map, v_uv);\n"
    "    vec3 emitted = glow * texture(glow_map, v_uv).rgb;\n"
    "    vec3 flat_normal = cross(dFdx(v_position), dFdy(v_position));\n"
    "    if (color.a < finish.z) discard;\n"
    "    vec3 n = normalize(v_normal == vec3(0) ? flat_normal : gl_FrontFacing ? v_normal : -v_normal);\n"
    "    vec3 view = normalize(eye - v_position);\n"
    "    float direct = max(dot(n, sun), 0.0) * sunlit(v_position + n * 0.008, 0.002);\n"
    "    float gloss = 1.0 - finish.y, edge = pow(1.0 - max(dot(n, view), 0.0), 3.0);\n"
    "    float shine = gloss * pow(max(dot(n, normalize(sun + view)), 0.0), 4.0 + 160.0 * gloss * gloss);\n"
    "    vec3 ambient = mix(vec3(0.08, 0.08, 0.10), vec3(0.28, 0.34, 0.44), n.y * 0.5 + 0.5);\n"
    "    vec3 light = color.rgb * (ambient + vec3(1.25, 1.12, 0.95) * direct) + emitted +\n"
    "                 mix(vec3(1), color.rgb, finish.x) * (shine * direct + vec3(0.04, 0.08, 0.14) * edge);\n"
    "    pixel = vec4(finish.w > 0.0 ? pow(color.rgb, vec3(1.0 / 2.2)) : to_screen(light), color.a);\n"
    "}\n";

static void attach(GLuint program, GLenum stage, const char *shared, const char *source) {
    bool is_es = strstr((const char *)gl.GetString(GL_VERSION), "OpenGL ES");
    const char *texts[] = {is_es ? "#version 300 es\nprecision highp float;\n" : "#version 330 core\n", shared, source};
    GLuint name = gl.CreateShader(stage);
    gl.ShaderSource(name, 3, texts, NULL);
    gl.CompileShader(name);
    gl.AttachShader(program, name);
    gl.DeleteShader(name);
}

GLuint shader_build(shader which, haul_error *error) {
    static const char *const fragments[] = {backdrop_fragment, shadow_fragment, surface_fragment};
    static const char *const samplers[] = {"color_map", "glow_map", "joint_map", "shadow_map"};
    GLuint program = gl.CreateProgram();
    attach(program, GL_VERTEX_SHADER, "", which == SHADER_BACKDROP ? backdrop_vertex : model_vertex);
    attach(program, GL_FRAGMENT_SHADER, which == SHADER_SHADOW ? "" : lighting, fragments[which]);
    gl.LinkProgram(program);
    GLint linked;
    gl.GetProgramiv(program, GL_LINK_STATUS, &linked);
    if (!linked) {
        error->code = HAUL_ERROR_UNSUPPORTED;
        gl.GetProgramInfoLog(program, sizeof error->message, NULL, error->message);
        gl.DeleteProgram(program);
        return 0;
    }
    gl.UseProgram(program);
    for (int unit = 0; unit < UNIT_COUNT; unit++)
        gl.Uniform1i(gl.GetUniformLocation(program, samplers[unit]), unit);
    return program;
}
