/* What loads together is packed together. */
#include "test_dependencies.h"

#include "support/heap.h"

enum { MODELS = 40, BUNDLE = 64 * KIB };

static const haul_pack_options small_bundles = {.bundle_size = BUNDLE, .level = 1};

static const char *bundle_of(haul_store *store, const char *name) {
    haul_asset asset = haul_load(store, name, &(haul_load_options){.type = &haul_type_bytes});
    assert_int_equal(haul_wait(store, asset, 0), HAUL_READY);
    return haul_origin_of(store, asset).bundle;
}

static haul_store *open_release(scratch *s, const char *name) {
    return open_source(s, name, &(haul_options){.threads = HAUL_NO_THREADS});
}

/* Its files lie in three distant folders. A NULL `second` gives it a second texture of its own. */
static void write_model(scratch *s, int number, const char *second) {
    const char *own = scratch_format(s, "art/%02d.tga", number), *buffer = scratch_format(s, "data/%02d.bin", number);
    if (!second)
        write_texture(s, second = scratch_format(s, "normals/%02d.tga", number), 100 + (uint64_t)number, 24);
    write_texture(s, own, (uint64_t)number, 40);
    write_buffer(s, buffer, (uint8_t)number);
    scratch_write_text(s, scratch_format(s, "in/models/%02d.gltf", number),
                       model_text(s, scratch_format(s, "../%s", buffer), scratch_format(s, "/%s", own),
                                  scratch_format(s, "../%s", second)));
}

static void expect_with_model(scratch *s, haul_store *store, int number, const char *name) {
    assert_string_equal(bundle_of(store, name), bundle_of(store, scratch_format(s, "models/%02d.gltf", number)));
}

static void a_file_lies_with_its_dependencies(void **state) {
    scratch *s = *state;
    for (int i = 0; i < MODELS; i++)
        write_model(s, i, i % 20 == 3 ? "pair.tga" : i % 2 ? "common.tga" : NULL);
    write_texture(s, "pair.tga", 200, 24);
    write_texture(s, "common.tga", 201, 24);
    assert_in_range(pack(s, "in", "out", &small_bundles).bundles, 7, MODELS / 2);
    haul_store *store = open_release(s, "out");
    for (int i = 0; i < MODELS; i++) {
        expect_with_model(s, store, i, scratch_format(s, "art/%02d.tga", i));
        expect_with_model(s, store, i, scratch_format(s, "data/%02d.bin", i));
        if (i % 2 == 0 || i % 20 == 3)
            expect_with_model(s, store, i, i % 2 ? "pair.tga" : scratch_format(s, "normals/%02d.tga", i));
    }
    assert_serves(s, store, "in");
}

static void dependencies_that_do_not_fit_are_parted(void **state) {
    scratch *s = *state;
    write_model(s, 0, "huge.tga");
    write_texture(s, "huge.tga", 7, 200);
    assert_int_equal(pack(s, "in", "out", &small_bundles).bundles, 3);
    haul_store *store = open_release(s, "out");
    assert_string_equal(members_of(s, scratch_format(s, "%s-*", bundle_of(store, "huge.tga"))), "huge.tga ");
}

static void one_edit_keeps_most_bundles(void **state) {
    scratch *s = *state;
    for (int i = 0; i < 2 * MODELS; i++)
        write_model(s, i, i % 2 ? "common.tga" : NULL);
    write_texture(s, "common.tga", 201, 24);
    scratch_write_text(s, "in/haul.json", "{\"tags\": {\"twenties\": [\"models/2*\"], \"all\": [\"**\"]}}");
    assert_true(pack(s, "in", "0", &small_bundles).bundles >= 15);
    for (int edit = 1; edit <= 4; edit++) {
        if (edit == 1)
            write_texture(s, "art/03.tga", 300, 50);
        else if (edit == 2)
            write_model(s, 99, "common.tga");
        else if (edit == 3)
            write_model(s, 40, "common.tga");
        else
            scratch_remove(s, "in/models/61.gltf");
        const char *output = scratch_format(s, "%d", edit);
        pack(s, "in", output, &small_bundles);
        name_list bundles = find_files(s, output, "*.tar.zst");
        size_t fresh = 0;
        for (size_t i = 0; i < bundles.count; i++)
            fresh += !scratch_exists(s, scratch_format(s, "%d/%s", edit - 1, bundles.names[i]));
        assert_in_range(fresh, 1, 4);
    }
}

static void a_tag_s_files_lie_together(void **state) {
    scratch *s = *state;
    for (int i = 0; i < MODELS; i++) {
        write_model(s, i, NULL);
        write_blob(s, scratch_format(s, "in/sounds/%02d", i), scratch_random(s, 500 + (uint64_t)i, 3000));
    }
    scratch_write_text(s, "in/haul.json",
                       "{\"ids\": {\"boss\": \"models/33.gltf#Scene0\"}, \"variants\": {\"sounds/07\": {\"fr\": "
                       "\"sounds/08\"}}, \"tags\": {\"all\": [\"**\"], \"cave\": [\"MODELS/01.gltf\", \"sounds/?7\", "
                       "\"asset:///#boss\"], \"town\": [\"models/?2.gltf\"]}}");
    pack(s, "in", "out", &small_bundles);
    assert_string_equal(members_of(s, "cave-*"),
                        "art/01.tga art/33.tga data/01.bin data/33.bin models/01.gltf models/33.gltf normals/01.tga "
                        "normals/33.tga sounds/07 sounds/17 sounds/27 sounds/37 ");
    haul_store *store = open_release(s, "out");
    assert_contains(bundle_of(store, "art/02.tga"), "town");
    expect_with_model(s, store, 2, "normals/32.tga");
}

static void a_rule_gets_what_its_members_need(void **state) {
    scratch *s = *state;
    write_model(s, 0, NULL);
    write_model(s, 1, NULL);
    scratch_write_text(s, "in/level.list", "old.gltf\n");
    scratch_write_text(s, "in/haul.json",
                       "{\"aliases\": {\"old.gltf\": \"models/00.gltf\"}, \"bundles\": [{\"name\": \"level\", "
                       "\"assets\": [\"*.list\"]}, {\"name\": \"normals\", \"assets\": [\"normals/*\"]}]}");
    pack(s, "in", "out", &(haul_pack_options){.finders = &list_finder, .finder_count = 1});
    assert_string_equal(members_of(s, "level-*"), "art/00.tga data/00.bin level.list models/00.gltf ");
    assert_string_equal(members_of(s, "normals-*"), "normals/00.tga normals/01.tga ");
    assert_string_equal(members_of(s, "models-*"), "art/01.tga data/01.bin models/01.gltf ");
}

static void what_two_rules_need_is_in_both_unless_it_is_large(void **state) {
    scratch *s = *state;
    write_model(s, 0, "common.tga");
    write_model(s, 1, "common.tga");
    scratch_write_text(s, "in/haul.json",
                       "{\"bundles\": [{\"name\": \"a\", \"assets\": [\"models/00.gltf\"]},"
                       " {\"name\": \"b\", \"assets\": [\"models/01.gltf\"]}]}");
    write_texture(s, "common.tga", 9, 16);
    assert_int_equal(pack(s, "in", "out", NULL).bundles, 2);
    assert_string_equal(members_of(s, "a-*"), "art/00.tga common.tga data/00.bin models/00.gltf ");
    assert_string_equal(members_of(s, "b-*"), "art/01.tga common.tga data/01.bin models/01.gltf ");
    write_texture(s, "common.tga", 9, 128);
    assert_int_equal(pack(s, "in", "out", &(haul_pack_options){.prune = true}).bundles, 3);
    assert_string_equal(members_of(s, "a-*"), "art/00.tga data/00.bin models/00.gltf ");
    assert_string_equal(members_of(s, "shared-*"), "common.tga ");
}

static void running_out_of_memory_fails_cleanly(void **state) {
    scratch *s = *state;
    for (int i = 0; i < 3; i++)
        write_model(s, i, "common.tga");
    write_texture(s, "common.tga", 9, 100);
    write_texture(s, "copy.tga", 9, 100);
    scratch_write_text(s, "in/haul.json",
                       "{\"tags\": {\"t\": [\"models/02*\"]}, \"bundles\": [{\"name\": \"a\", \"assets\": "
                       "[\"models/00.gltf\"]}, {\"name\": \"b\", \"assets\": [\"models/01.gltf\"]}]}");
    pack(s, "in", "expected", &(haul_pack_options){.level = 1});
    for (size_t step = 1, is_refused = true; is_refused; step++) {
        counted_heap heap = {.fail_at = step};
        haul_pack_options options = {.level = 1, .threads = 1, .allocator = counted_heap_hooks(&heap)};
        int code = try_pack(s, "in", "out", &options).code;
        is_refused = heap.refused;
        assert_int_equal(code, is_refused && code ? HAUL_ERROR_MEMORY : HAUL_OK);
        assert_int_equal(heap.blocks + heap.misuses, 0);
        if (!code)
            assert_string_equal(scratch_read(s, "out/haul.json").data, scratch_read(s, "expected/haul.json").data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_file_lies_with_its_dependencies),
        scratch_test(dependencies_that_do_not_fit_are_parted),
        scratch_test(one_edit_keeps_most_bundles),
        scratch_test(a_tag_s_files_lie_together),
        scratch_test(a_rule_gets_what_its_members_need),
        scratch_test(what_two_rules_need_is_in_both_unless_it_is_large),
        scratch_test(running_out_of_memory_fails_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
