/* Fragments, aliases, tags and variants, as the command shows them. */
#include "test_cli.h"

#include "support/server.h"

/* The folder "game": a model with awkward names, and with an image that does not decode. */
static void write_model(scratch *s) {
    static const uint8_t buffer[42] = {[36] = 0, 1, 2, 2, 1, 0};
    scratch_write(s, "game/m.bin", buffer, sizeof buffer);
    scratch_write_text(s, "game/broken.png", "\x89PNG and no more");
    scratch_write_text(
        s, "game/m #1.gltf",
        "{\"asset\": {\"version\": \"2.0\"}, \"buffers\": [{\"uri\": \"m.bin\", \"byteLength\": 42}],"
        " \"bufferViews\": [{\"buffer\": 0, \"byteLength\": 36}, {\"buffer\": 0, \"byteOffset\": 36, \"byteLength\": "
        "6}],"
        " \"accessors\": [{\"bufferView\": 0, \"componentType\": 5126, \"type\": \"VEC3\", \"count\": 3},"
        "                 {\"bufferView\": 1, \"componentType\": 5121, \"type\": \"SCALAR\", \"count\": 6}],"
        " \"meshes\": [{\"name\": \"Body\", \"primitives\": [{\"attributes\": {\"POSITION\": 0}, \"indices\": 1}]}],"
        " \"images\": [{\"uri\": \"broken.png\"}],"
        " \"nodes\": [{\"name\": \"Twin\"}, {\"name\": \"Twin\"}, {\"name\": \"a#b?%41\\t\\u001b\"}, {\"name\": "
        "\"0\"}]}");
}

static void ls_shows_fragments_with_types_and_aliases(void **state) {
    scratch *s = *state;
    write_model(s);
    HAUL(s, 0, "pack", "game", "-o", "dist");
    process_result result = HAUL(s, 0, "ls", "--from", "game", "m %231.gltf");
    assert_string_equal(result.err.data, "");
    assert_contains(result.out.data, "m %231.gltf#Mesh0\tmesh\tm %231.gltf#MeshBody\n");
    assert_contains(result.out.data, "#Mesh0/Primitive0\tprimitive\tm %231.gltf#MeshBody/Primitive0\n");
    assert_contains(result.out.data, "#Image0\timage\n");
    assert_contains(result.out.data, "#Node3\tnode\tm %231.gltf#Node:0\n");
    assert_lacks(result.out.data, "\x1b");
    assert_string_equal(HAUL(s, 0, "ls", "--from", "dist", "m %231.gltf").out.data, result.out.data);
    const char *url = server_url(server_start(s, "game"));
    assert_string_equal(HAUL(s, 0, "ls", "--from", url, "m %231.gltf").out.data, result.out.data);
    assert_contains(HAUL(s, 0, "ls", "game/m #1.gltf").out.data, "game/m %231.gltf#Mesh0\t");
}

static void every_spelling_that_ls_prints_loads(void **state) {
    scratch *s = *state;
    write_model(s);
    char *listed = HAUL(s, 0, "ls", "--from", "game", "m %231.gltf").out.data;
    size_t aliases = 0;
    for (char *line; (line = strsep(&listed, "\n")) && *line;) {
        const char *fragment = strsep(&line, "\t"), *type = strsep(&line, "\t");
        require(type);
        if (strcmp(type, "image") == 0)
            continue;
        for (const char *name = fragment; name; name = strsep(&line, "\t")) {
            const char *json = HAUL(s, 0, "load", "--from", "game", "--json", name).out.data;
            assert_contains(json,
                            scratch_format(s, "\"target\":\"%s\",\"state\":\"ready\",\"type\":\"%s\"", fragment, type));
            aliases += name != fragment;
        }
    }
    assert_int_equal(aliases, 4);
}

static void ls_fails_only_for_a_broken_model(void **state) {
    scratch *s = *state;
    write_model(s);
    process_result result = HAUL(s, 0, "ls", "--from", "game", "broken.png");
    assert_string_equal(result.out.data, "broken.png\n");
    assert_string_equal(result.err.data, "");

    process_must(s, ARGV("cp", "game/m #1.gltf", "game/renamed.model"), NULL);
    assert_contains(HAUL(s, 0, "ls", "game/renamed.model").out.data, "renamed.model#Mesh0\t");

    scratch_write_text(s, "alone/bad.gltf", "{\n?");
    assert_string_equal(HAUL(s, 0, "ls", "alone").out.data, "alone/bad.gltf\n");
    assert_contains(HAUL(s, 1, "ls", "alone/bad.gltf").err.data, "line 2");
}

static void json_gives_target_and_info(void **state) {
    scratch *s = *state;
    write_model(s);
    static const uint8_t grey_tga[18 + 6] = {[2] = 3, [12] = 3, [14] = 2, [16] = 8};
    scratch_write(s, "game/a.tga", grey_tga, sizeof grey_tga);
    scratch_write_text(s, "game/haul.json", "{\"aliases\": {\"icon\": \"a.tga\"}}");
    assert_string_equal(HAUL(s, 0, "load", "--from", "game", "--json", "icon").out.data,
                        "{\"locator\":\"icon\",\"target\":\"a.tga\",\"state\":\"ready\",\"type\":\"image\","
                        "\"bundle\":null,\"info\":{\"size\":24,\"width\":3,\"height\":2},\"error\":null}\n");
    assert_contains(HAUL(s, 0, "load", "--from", "game", "--json", "m %231.gltf#MeshBody/Primitive0").out.data,
                    "\"vertices\":3,\"indices\":6}");

    /* Only haul speaks: one line, and nothing from libpng. */
    const char *said = HAUL(s, 1, "load", "--from", "game", "--json", "broken.png").err.data;
    assert_contains(said, "haul: broken.png: the PNG");
    assert_int_equal(count_occurrences(said, "\n"), 1);
}

static void a_tag_loads_its_files(void **state) {
    scratch *s = *state;
    write_game(s);
    scratch_write_text(s, "game/haul.json", "{\"tags\": {\"first\": [\"level/**\", \"title.txt\"]}}");
    HAUL(s, 0, "pack", "game", "-o", "dist");
    static const char *const sources[] = {"game", "dist"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        process_result result = HAUL(s, 0, "load", "--from", sources[i], "--tag", "first");
        assert_int_equal(count_occurrences(result.out.data, "\n"), 2);
        assert_contains(result.out.data, "level/filler.bin");
        assert_contains(result.out.data, "text   title.txt");
        assert_contains(result.err.data, "loaded 2 assets");
        assert_contains(HAUL(s, 0, "load", "--from", sources[i], "--tag", "first", "--raw").out.data,
                        "bytes  title.txt");
        assert_contains(HAUL(s, 1, "load", "--from", sources[i], "--tag", "frist").err.data, "frist");
    }
}

static void preferences_choose_a_variant(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "t.txt", "plain");
    scratch_write_text(s, "fr.txt", "french");
    scratch_write_text(s, "2x.txt", "large");
    scratch_write_text(s, "haul.json", "{\"variants\": {\"t.txt\": {\"fr\": \"fr.txt\", \"2x\": \"2x.txt\"}}}");
    static const char *const cases[][2] = {{"fr,2x", "fr.txt"}, {"de, 2x,fr", "2x.txt"}, {"de", "t.txt"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(HAUL(s, 0, "load", "--json", "--prefer", cases[i][0], "t.txt").out.data,
                        scratch_format(s, "\"target\":\"%s\"", cases[i][1]));
    assert_string_equal(HAUL(s, 0, "cat", "--prefer", "de", "--prefer", "fr", "t.txt").out.data, "french");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(ls_shows_fragments_with_types_and_aliases),
        scratch_test(every_spelling_that_ls_prints_loads),
        scratch_test(ls_fails_only_for_a_broken_model),
        scratch_test(json_gives_target_and_info),
        scratch_test(a_tag_loads_its_files),
        scratch_test(preferences_choose_a_variant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
