/* A game cannot tell a cooked Source from a plain one, except by its speed. */
#include "test_cook.h"

#include "support/rig.h"

static const char *const outputs[] = {"out", "out.tar.zst"};
static const haul_load_options as_bytes = {.type = &haul_type_bytes};

#define DROP_ALL "{\"process\": [{\"assets\": [\"*.png\"], \"processor\": \"image\", \"keep_original\": false}]}"

static haul_store *cook_and_open(rig *r, const char *output, const haul_options *options) {
    pack(r->s, "in", output, COOK);
    return rig_open(r, scratch_path(r->s, "%s", output), options);
}

static void every_way_to_name_it_gets_the_cooked_form(void **state) {
    rig *r = *state;
    put_image(r->s, "in/art/Hero.png", 8, 1);
    put_image(r->s, "in/art/fr.png", 8, 2);
    scratch_write_text(r->s, "in/m.gltf",
                       "{\"asset\": {\"version\": \"2.0\"}, \"images\": [{\"uri\": \"art/hero.PNG\"}]}");
    scratch_write_text(r->s, "in/haul.json",
                       "{\"aliases\": {\"hero\": \"art/Hero.png\"}, \"ids\": {\"h\": \"art/Hero.png\"}, \"variants\": "
                       "{\"title.png\": {\"fr\": \"art/fr.png\"}}}");
    const haul_options french = {.preferences = LIST("fr")};
    haul_store *loose = open_source(r->s, "in", &french);
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        for (const char *const *name =
                 LIST("ART/hero.png", "hero", "hero?srgb=1", "asset:///#h", "title.png", "m.gltf#Image0");
             *name; name++)
            assert_same_image(image_at(cook_and_open(r, outputs[i], &french), *name, true),
                              image_at(loose, *name, false));
}

static void bytes_streams_stat_and_listings_see_the_original(void **state) {
    rig *r = *state;
    blob small = put_image(r->s, "in/a.png", 8, 1), large = put_image(r->s, "in/d/b.png", 300, 2);
    scratch_write_text(r->s, "in/~/c.txt", "c");
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        haul_store *store = cook_and_open(r, outputs[i], NULL);
        assert_string_equal(rig_list(r, ""), "a.png d/b.png ~/c.txt ");
        assert_string_equal(rig_list(r, "~"), "~/c.txt ");
        assert_blob_equal(rig_read(r, "A.png"), small);
        assert_blob_equal(rig_bytes(r, rig_load_bytes(r, "d/b.png")), large);
        assert_code(rig_read_error(r, "~//a.png"), HAUL_ERROR_NOT_FOUND);
        assert_lacks(rig_read_error(r, "~/d/b.png")->message, "~//");
        assert_code(rig_read_error(r, ".haul-cooked/a.png.ktx2"), HAUL_ERROR_NOT_FOUND);
        haul_info info;
        require(haul_stat(store, "d/b.png", &info, NULL));
        assert_int_equal(info.size, large.size);
        haul_stream *stream = haul_stream_open(store, "d/b.png", NULL);
        blob streamed = {scratch_alloc(r->s, large.size + 1), large.size + 1};
        require(stream && haul_stream_read(stream, streamed.data, &streamed.size, NULL));
        haul_stream_close(stream);
        assert_blob_equal(streamed, large);
    }
}

static void the_image_and_its_bytes_load_at_once_in_either_order(void **state) {
    rig *r = *state;
    blob file = put_image(r->s, "in/a.png", 8, 1);
    for (size_t i = 0; i < 4 * COUNT_OF(outputs); i++) {
        haul_store *store = cook_and_open(r, outputs[i / 4], NULL);
        haul_asset first = haul_load(store, "a.png", i & 1 ? &as_bytes : NULL);
        if (i & 2)
            rig_ready(r, first);
        haul_asset second = haul_load(store, "a.png", i & 1 ? NULL : &as_bytes);
        image_in(store, i & 1 ? second : first, true);
        assert_blob_equal(rig_bytes(r, i & 1 ? first : second), file);
    }
}

static void a_dropped_original_says_so(void **state) {
    rig *r = *state;
    put_image(r->s, "in/a.png", 8, 1);
    put_image(r->s, "local/a.png", 4, 2);
    scratch_write_text(r->s, "in/haul.json", DROP_ALL);
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        assert_int_equal(pack(r->s, "in", outputs[i], NULL).kept_original_bytes, 0);
        haul_store *store = rig_open(r, r->local, NULL);
        require(haul_mount(store, scratch_path(r->s, "%s", outputs[i]), NULL, NULL));
        haul_asset bytes = haul_load(store, "A.png", &as_bytes), image = haul_load(store, "A.png", NULL);
        assert_int_equal(image_in(store, image, true)->width, 8);
        assert_contains(rig_failed(r, bytes)->message, "the original was dropped");
        assert_contains(rig_read_error(r, "a.png")->message, "keep_original");
        haul_error error;
        assert_null(haul_stream_open(store, "a.png", &error));
        assert_code(&error, HAUL_ERROR_UNSUPPORTED);
        haul_info info;
        require(haul_stat(store, "a.png", &info, NULL));
        assert_true(info.size == HAUL_SIZE_UNKNOWN && !info.is_folder);
        assert_string_equal(rig_list(r, ""), "a.png ");
    }
}

static void a_listed_bundle_without_the_original_gives_way_to_the_loose_file(void **state) {
    rig *r = *state;
    blob file = put_image(r->s, "in/a.png", 8, 1);
    scratch_write_text(r->s, "in/haul.json", DROP_ALL);
    pack(r->s, "in", "local/cooked.tar", NULL);
    rig_write(r, "haul.json", "{\"bundles\": [{\"file\": \"cooked.tar\", \"assets\": [\"a.png\"]}]}");
    haul_store *store = rig_open(r, r->local, NULL);
    haul_asset bytes = haul_load(store, "a.png", &as_bytes);
    image_at(store, "a.png", true);
    assert_contains(rig_failed(r, bytes)->message, "the original was dropped");
    write_blob(r->s, "local/a.png", file);
    assert_blob_equal(rig_read(r, "a.png"), file);
}

static void a_mod_wins_whichever_is_cooked(void **state) {
    rig *r = *state;
    put_image(r->s, "base/hero.png", 8, 1);
    blob modded = put_image(r->s, "mod/Hero.PNG", 4, 2);
    pack(r->s, "base", "cooked-base", COOK);
    pack(r->s, "mod", "cooked-mod.tar", COOK);
    for (int i = 1; i < 4; i++) {
        const char *mod = scratch_path(r->s, i & 2 ? "cooked-mod.tar" : "mod");
        haul_store *store = rig_open(r, scratch_path(r->s, i & 1 ? "cooked-base" : "base"), NULL);
        haul_asset hero = haul_load(store, "hero.png", NULL);
        assert_int_equal(image_in(store, hero, i & 1)->width, 8);
        require(haul_mount(store, mod, NULL, NULL));
        rig_until(r, haul_origin_of(store, hero).size &&
                         ((const haul_image *)haul_get(store, hero, &haul_type_image))->width == 4);
        assert_int_equal(image_at(store, "hero.png?srgb=1", i & 2)->width, 4);
        assert_blob_equal(rig_read(r, "hero.png"), modded);
        require(haul_unmount(store, mod, NULL));
        rig_until(r, ((const haul_image *)haul_get(store, hero, &haul_type_image))->width == 8);
    }
}

static const void *load_size(haul_loading *loading) {
    assert_false(loading->is_cooked);
    return haul_loading_keep(loading);
}

static void a_programs_own_image_loader_gets_the_original(void **state) {
    rig *r = *state;
    static const haul_type own = {"own"};
    blob file = put_image(r->s, "in/a.png", 8, 1);
    haul_store *store = cook_and_open(r, "out", NULL);
    require(haul_add_loader(store, &(haul_loader){.type = &own, .extensions = LIST("png"), .load = load_size}, NULL));
    assert_holds(haul_get(store, rig_ready(r, haul_prefetch(store, "a.png", NULL)), &haul_type_bytes), file);
    assert_holds(haul_get(store, rig_ready(r, haul_load(store, "a.png", NULL)), &own), file);
    rig_close(r);
}

static void packing_again_reloads_what_changed(void **state) {
    rig *r = *state;
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        put_image(r->s, "in/a.png", 8, 1);
        put_image(r->s, "in/b.png", 8, 2);
        haul_store *store = cook_and_open(r, outputs[i], &(haul_options){.watch = true});
        haul_asset a = haul_load(store, "a.png", NULL), b = haul_load(store, "b.png", NULL),
                   bytes = rig_load_bytes(r, "a.png");
        const haul_image *untouched = image_in(store, b, true);
        image_in(store, a, true);
        rig_ready(r, bytes);
        blob changed = put_image(r->s, "in/a.png", 16, 3);
        pack(r->s, "in", outputs[i], COOK);
        rig_until(r, image_in(store, a, true)->width == 16 && haul_origin_of(store, bytes).size == changed.size);
        assert_ptr_equal(image_in(store, b, true), untouched);
        pack(r->s, "in", outputs[i], NULL);
        rig_until(r, !haul_origin_of(store, a).is_cooked);
    }
}

static void a_file_that_tar_adds_wins_over_the_cooked_form(void **state) {
    rig *r = *state;
    put_image(r->s, "in/a.png", 8, 1);
    pack(r->s, "in", "out.tar", COOK);
    put_image(r->s, "in/a.png", 4, 2);
    process_must(r->s, ARGV("tar", "-rf", "out.tar", "-C", "in", "a.png"), NULL);
    assert_int_equal(image_at(rig_open(r, scratch_path(r->s, "out.tar"), NULL), "a.png", false)->width, 4);
    assert_string_equal(rig_list(r, ""), "a.png ");
}

static void loose_copies_are_cooked_too(void **state) {
    rig *r = *state;
    blob file = put_image(r->s, "in/a.png", 8, 1);
    pack(r->s, "in", "out", &(haul_pack_options){.cook = true, .loose = true});
    haul_store *store = rig_open(r, scratch_path(r->s, "out"), &(haul_options){.use_bundle = HAUL_BUNDLE_NEVER});
    assert_same_image(image_at(store, "a.png", true), image_at(open_source(r->s, "in", NULL), "a.png", false));
    assert_blob_equal(rig_read(r, "a.png"), file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(every_way_to_name_it_gets_the_cooked_form),
        rig_test(bytes_streams_stat_and_listings_see_the_original),
        rig_tests(the_image_and_its_bytes_load_at_once_in_either_order),
        rig_tests(a_dropped_original_says_so),
        rig_test(a_listed_bundle_without_the_original_gives_way_to_the_loose_file),
        rig_tests(a_mod_wins_whichever_is_cooked),
        rig_test(a_programs_own_image_loader_gets_the_original),
        rig_test_in(packing_again_reloads_what_changed, workers),
        rig_test(a_file_that_tar_adds_wins_over_the_cooked_form),
        rig_test(loose_copies_are_cooked_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
