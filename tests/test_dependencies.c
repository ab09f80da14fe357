/* What a file depends on is requested along with it. The server holds the file's own answer, so only an index can have
 * told of the others. */
#include "test_dependencies.h"

#include "support/heap.h"
#include "support/site.h"

#include <haul/gltf.h>
#include <haul/json.h>

#include <stdio.h>

#define MODEL "models/hero.gltf"

/* Each file is a bundle, named as the file is. */
static const char catalog[] =
    "{\"bundles\": [{\"name\": \"hero\", \"assets\": [\"models/hero.*l*\"]},"
    "  {\"name\": \"shape\", \"assets\": [\"models/shape.bin\"]},"
    "  {\"name\": \"unused\", \"assets\": [\"models/unused.bin\"]},"
    "  {\"name\": \"wood\", \"assets\": [\"art/old wood.tga\"]}, {\"name\": \"woods\", \"assets\": [\"art/old*\"]},"
    "  {\"name\": \"metal\", \"assets\": [\"art/metal.tga\"]}, {\"name\": \"level\", \"assets\": [\"*.list\"]}],"
    " \"aliases\": {\"old.gltf\": \"models/hero.gltf\"}, \"ids\": {\"hero\": \"models/hero.gltf#Scene0\"},"
    " \"tags\": {\"first\": [\"one.list\"], \"models\": [\"**/*.gltf\"]}}";

static void write_model(scratch *s) {
    scratch_write_text(s, "in/" MODEL, model_text(s, "shape.bin", "../art/old%20wood.tga", "../art/metal.tga"));
    write_buffer(s, "models/shape.bin", 1);
    write_buffer(s, "models/unused.bin", 2);
    write_texture(s, "art/old wood.tga", 1, 32);
    write_texture(s, "art/metal.tga", 2, 32);
}

static void publish_with(site *t, haul_pack_options options) {
    write_model(t->s);
    write_texture(t->s, "art/old stone.tga", 3, 32);
    scratch_write_text(t->s, "in/one.list", "two.list\n");
    scratch_write_text(t->s, "in/two.list", "asset:///#hero\n");
    scratch_write_text(t->s, "in/haul.json", catalog);
    options.finders = &list_finder;
    options.finder_count = 1;
    pack(t->s, "in", "www", &options);
}

static void hold(site *t, const char *pattern) {
    server_script(t->web, pattern, {.silent = true, .forever = true});
}

static void publish_and_hold_model(site *t) {
    publish_with(t, (haul_pack_options){0});
    hold(t, "hero-*");
    site_open(t, NULL, NULL);
}

/* The bundles that were asked for, once as many as `expected` names have been. */
static void expect_requests(site *t, const char *expected) {
    const char *const *names = ARGV("level", "hero", "shape", "unused", "wood", "woods", "metal"), *seen = "";
    size_t count = 0;
    for (const char *c = expected; *c; c++)
        count += *c == ' ';
    run_until(t, server_requests(t->web, "*.tar*") >= count);
    site_idle(t);
    for (; *names; names++)
        for (size_t left = server_requests(t->web, scratch_format(t->s, "%s-*", *names)); left; left--)
            seen = scratch_format(t->s, "%s%s ", seen, *names);
    assert_string_equal(seen, expected);
}

static void expect_ready(site *t, haul_asset asset) {
    server_release(t->web);
    haul_state state = haul_wait(t->store, asset, PATIENCE_MS);
    assert_string_equal(state == HAUL_FAILED ? haul_error_of(t->store, asset)->message : "", "");
    assert_int_equal(state, HAUL_READY);
}

/* Nothing more is asked for once the model is there. */
static void expect_requests_for(site *t, const char *locator, const haul_load_options *options, const char *expected) {
    haul_asset asset = haul_load(t->store, locator, options);
    expect_requests(t, expected);
    assert_int_equal(haul_state_of(t->store, asset), HAUL_LOADING);
    expect_ready(t, asset);
    expect_requests(t, expected);
}

static void a_model_brings_its_files(void **state) {
    publish_and_hold_model(*state);
    expect_requests_for(*state, MODEL, NULL, "hero shape wood metal ");
}

static void it_brings_cooked_textures_and_not_their_originals(void **state) {
    site *t = *state;
    publish_with(t, (haul_pack_options){.cook = true});
    hold(t, "hero-*");
    site_open(t, NULL, NULL);
    expect_requests_for(t, MODEL, NULL, "hero shape wood metal ");
    assert_int_equal(find_files(t->s, "www", "originals-*").count, 1);
    assert_int_equal(server_requests(t->web, "originals-*"), 0);
    assert_true(haul_origin_of(t->store, haul_load(t->store, "art/metal.tga", NULL)).is_cooked);
}

static void a_binary_model_does_too(void **state) {
    site *t = *state;
    const char *json = model_text(t->s, "shape.bin", "../art/old%20wood.tga", "../art/metal.tga");
    uint32_t length = (uint32_t)(strlen(json) + 3) / 4 * 4, head[] = {0x46546C67, 2, 20 + length, length, 0x4E4F534A};
    blob glb = {scratch_format(t->s, "%20s%-*s", "", (int)length, json), 20 + length};
    memcpy(glb.data, head, sizeof head);
    write_blob(t->s, "in/models/hero.glb", glb);
    publish_and_hold_model(t);
    expect_requests_for(t, "models/hero.glb", NULL, "hero shape wood metal ");
}

static void an_animation_brings_no_texture(void **state) {
    publish_and_hold_model(*state);
    expect_requests_for(*state, MODEL "#AnimationRun", NULL, "hero shape ");
}

static void a_scene_brings_what_it_shows(void **state) {
    publish_and_hold_model(*state);
    expect_requests_for(*state, "asset:///#hero", NULL, "hero shape wood ");
}

static void a_later_fragment_brings_its_own(void **state) {
    site *t = *state;
    publish_and_hold_model(t);
    haul_load(t->store, "old.gltf#Animation0", NULL);
    expect_requests(t, "hero shape ");
    expect_requests_for(t, "old.gltf#MeshSpare", NULL, "hero shape metal ");
}

static void bytes_bring_nothing_until_the_model_is_wanted(void **state) {
    site *t = *state;
    haul_info info;
    publish_and_hold_model(t);
    haul_prefetch(t->store, MODEL, NULL);
    haul_load(t->store, MODEL, &(haul_load_options){.type = &haul_type_json});
    require(haul_stat(t->store, MODEL, &info, NULL));
    expect_requests(t, "hero ");
    expect_requests_for(t, MODEL, NULL, "hero shape wood metal ");
}

static void a_blocking_read_brings_nothing(void **state) {
    site *t = *state;
    publish_with(t, (haul_pack_options){0});
    site_open(t, NULL, NULL);
    expect_read(t, MODEL, scratch_read(t->s, "in/" MODEL));
    expect_requests(t, "hero ");
}

static void a_mounted_texture_is_not_downloaded(void **state) {
    site *t = *state;
    publish_and_hold_model(t);
    write_blob(t->s, "mod/art/metal.tga", scratch_read(t->s, "in/art/old stone.tga"));
    require(haul_mount(t->store, scratch_path(t->s, "mod"), NULL, NULL));
    expect_requests_for(t, MODEL, NULL, "hero shape wood ");
}

static void a_mounted_model_brings_nothing_of_the_old_one(void **state) {
    site *t = *state;
    publish_and_hold_model(t);
    scratch_write_text(t->s, "mod/" MODEL, "{\"asset\": {\"version\": \"2.0\"}}");
    require(haul_mount(t->store, scratch_path(t->s, "mod"), NULL, NULL));
    expect_ready(t, haul_load(t->store, MODEL, NULL));
    expect_requests(t, "");
}

static void a_release_may_be_mounted_or_bound(void **state) {
    site *t = *state;
    publish_and_hold_model(t);
    site_open(t, scratch_mkdir(t->s, "game"), NULL);
    require(haul_mount(t->store, server_url(t->web), &(haul_mount_options){.prefix = "dlc"}, NULL));
    require(haul_bind(t->store, "extra", server_url(t->web), NULL, NULL));
    haul_asset mounted = haul_load(t->store, "dlc/" MODEL "#Scene0", NULL);
    expect_requests(t, "hero shape wood ");
    expect_requests_for(t, "extra://" MODEL "#Mesh1", NULL, "hero hero shape shape wood metal ");
    expect_ready(t, mounted);
}

static void what_the_cache_has_is_not_downloaded(void **state) {
    site *t = *state;
    const haul_options cached = {.cache_dir = scratch_path(t->s, "cache")};
    publish_and_hold_model(t);
    site_open(t, NULL, &cached);
    require(haul_wait(t->store, haul_load(t->store, "art/metal.tga", NULL), PATIENCE_MS) == HAUL_READY);
    site_open(t, NULL, &cached);
    expect_requests_for(t, MODEL, NULL, "hero shape wood metal ");
}

static int pick_last(void *user, const char *name, const haul_bundle_info *candidates, size_t count) {
    (void)user, (void)name, (void)candidates;
    return (int)count - 1;
}

static void they_inherit_use_bundle(void **state) {
    publish_and_hold_model(*state);
    expect_requests_for(*state, MODEL, &(haul_load_options){.use_bundle = pick_last}, "hero shape woods metal ");
}

static void they_inherit_never(void **state) {
    site *t = *state;
    publish_with(t, (haul_pack_options){.loose = true});
    hold(t, "loose/*");
    site_open(t, NULL, NULL);
    haul_asset model = haul_load(t->store, MODEL, &(haul_load_options){.use_bundle = HAUL_BUNDLE_NEVER});
    run_until(t, server_requests(t->web, "loose/*") == 4);
    expect_ready(t, model);
    assert_int_equal(server_requests(t->web, "loose/*"), 4);
    expect_requests(t, "");
}

/* The one connection is busy, so what goes next shows the order of the queue. */
static void expect_to_overtake(site *t, bool is_raised_later) {
    publish_with(t, (haul_pack_options){0});
    hold(t, "level-*");
    site_open(t, NULL, &(haul_options){.http.max_connections = 1});
    haul_prefetch(t->store, "one.list", &(haul_load_options){.priority = 9});
    expect_requests(t, "level ");
    haul_asset other = haul_load(t->store, "models/unused.bin", &(haul_load_options){.priority = 1}),
               model = haul_load(t->store, MODEL "#Scene0", &(haul_load_options){.priority = is_raised_later ? 0 : 2});
    site_idle(t);
    haul_raise_priority(t->store, model, 2);
    expect_ready(t, model);
    expect_ready(t, other);
    assert_contains(server_request(t->web, "*.tar.zst", 4).path, "unused");
}

static void they_inherit_priority(void **state) {
    expect_to_overtake(*state, false);
}

static void they_are_raised_with_the_model(void **state) {
    expect_to_overtake(*state, true);
}

static void they_are_cancelled_with_the_model(void **state) {
    site *t = *state;
    publish_and_hold_model(t);
    hold(t, "*.tar.zst");
    haul_asset model = haul_load(t->store, MODEL, NULL), metal = haul_load(t->store, "art/metal.tga", NULL);
    expect_requests(t, "hero shape wood metal ");
    haul_release(t->store, model);
    run_until(t, server_count(t->web).closed == 3);
    expect_ready(t, metal);
    expect_requests(t, "hero shape wood metal ");
}

static void a_program_s_format_brings_all_that_it_leads_to(void **state) {
    site *t = *state;
    publish_and_hold_model(t);
    hold(t, "level-*");
    require(haul_add_loader(t->store, &list_loader, NULL));
    expect_requests_for(t, "one.list", NULL, "level hero shape wood ");
}

static void a_format_with_no_loader_brings_nothing(void **state) {
    site *t = *state;
    publish_and_hold_model(t);
    hold(t, "level-*");
    expect_requests_for(t, "one.list", NULL, "level ");
}

static void a_cycle_ends(void **state) {
    site *t = *state;
    scratch_write_text(t->s, "in/a.list", "b.list\n");
    scratch_write_text(t->s, "in/b.list", "a.list\n" MODEL "\n");
    publish_and_hold_model(t);
    hold(t, "level-*");
    require(haul_add_loader(t->store, &list_loader, NULL));
    haul_load(t->store, "a.list", NULL);
    expect_requests(t, "level hero shape wood metal ");
    server_release(t->web);
    site_open(t, NULL, NULL);
    require(haul_add_loader(t->store, &list_loader, NULL));
    expect_failure(t, haul_load(t->store, "a.list", NULL), HAUL_ERROR_CYCLE);
}

/* It is large, so it comes by ranges: its head, and then one for each of the three places. */
static void a_lone_bundle_knows_them(void **state) {
    site *t = *state;
    write_model(t->s);
    write_blob(t->s, "in/a", (blob){scratch_alloc(t->s, 11 * MIB), 11 * MIB});
    write_blob(t->s, "in/art/n", scratch_random(t->s, 1, MIB));
    write_blob(t->s, "in/b", scratch_random(t->s, 2, MIB));
    pack(t->s, "in", "www/all.tar", NULL);
    server_script(t->web, "all.tar", {.silent = false}, {.silent = true, .forever = true});
    site_open(t, site_url(t, "all.tar"), NULL);
    haul_asset model = haul_load(t->store, MODEL, NULL);
    run_until(t, server_count(t->web).holding >= 3);
    expect_ready(t, model);
    assert_true(server_count(t->web).body_bytes < MIB);
}

static void lone_bundles_know_of_each_other(void **state) {
    site *t = *state;
    write_model(t->s);
    pack(t->s, "in/art", "www/wood-1.tar.zst", NULL);
    scratch_write_text(t->s, "in/models/hero.gltf", model_text(t->s, "shape.bin", "old wood.tga", "metal.tga"));
    write_blob(t->s, "in/models/filler", scratch_random(t->s, 1, 20000));
    pack(t->s, "in/models", "www/hero-1.tar", NULL);
    site_put_text(t, "haul.json",
                  "{\"bundles\": [{\"file\": \"hero-1.tar\", \"assets\": [\"*.gltf\", \"*.bin\"]},"
                  "  {\"file\": \"wood-1.tar.zst\", \"assets\": [\"*.tga\"]}]}");
    server_script(t->web, "hero-*", {.hold = true, .at = 10000});
    site_open(t, NULL, NULL);
    expect_requests_for(t, "hero.gltf", NULL, "hero wood ");
}

static void a_synced_tag_loads_offline(void **state) {
    site *t = *state;
    publish_with(t, (haul_pack_options){.cook = true});
    for (const char *const *tag = ARGV("first", "models"); *tag; tag++) {
        const haul_options cached = {.cache_dir = scratch_path(t->s, "cache-%s", *tag)};
        server_set_down(t->web, false);
        haul_sync *sync = haul_sync_start(site_open(t, NULL, &cached), &(haul_sync_options){.tag = *tag}, NULL);
        assert_int_equal(haul_sync_wait(sync, PATIENCE_MS).state, HAUL_SYNC_DONE);
        haul_sync_release(sync);
        server_set_down(t->web, true);
        require(haul_add_loader(site_open(t, NULL, &cached), &list_loader, NULL));
        assert_int_equal(haul_group_wait(t->store, haul_group_load_tag(t->store, *tag, NULL), PATIENCE_MS), HAUL_READY);
    }
    assert_int_equal(server_requests(t->web, "unused-*") + server_requests(t->web, "woods-*"), 0);
    assert_int_equal(server_requests(t->web, "originals-*"), 0);
}

static void running_out_of_memory_leaks_nothing(void **state) {
    site *t = *state;
    publish_with(t, (haul_pack_options){0});
    for (size_t step = 1, is_refused = true; is_refused; step++) {
        counted_heap heap = {0};
        const haul_options options = {.threads = HAUL_NO_THREADS, .allocator = counted_heap_hooks(&heap)};
        haul_store *store = haul_open(server_url(t->web), &options, NULL);
        require(store && haul_stat(store, MODEL, &(haul_info){0}, NULL));
        heap.fail_at = heap.calls + step;
        haul_state end = haul_wait(store, haul_load(store, MODEL "#Scene0", NULL), PATIENCE_MS);
        is_refused = heap.refused;
        haul_close(store);
        assert_true(end == HAUL_READY || (is_refused && end != HAUL_LOADING));
        assert_int_equal(heap.blocks + heap.misuses, 0);
    }
}

static bool refuse(haul_finding *finding) {
    (void)snprintf(finding->error->message, sizeof finding->error->message, "line 3 is odd");
    return false;
}

static void a_failing_finder_names_the_file(void **state) {
    scratch *s = *state;
    write_named_files(s, ARGV("levels/A.LIST"));
    haul_dependency_finder finders[] = {list_finder, {&list_type, list_extensions, .find = refuse}};
    haul_error error = try_pack(s, "in", "out", &(haul_pack_options){.finders = finders, .finder_count = 2});
    assert_string_equal(error.message, "levels/A.LIST: line 3 is odd");
    assert_false(scratch_exists(s, "out"));
    finders[1].extensions = NULL;
    error = try_pack(s, "in", "out", &(haul_pack_options){.finders = finders, .finder_count = 2});
    assert_int_equal(error.code, HAUL_ERROR_ARGUMENT);
}

static void a_malformed_model_is_still_packed(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "in/cut.gltf", "{\"images\": [{\"uri\": ");
    scratch_write_text(s, "in/odd.gltf",
                       "{\"images\": [{\"uri\": 1}, {\"uri\": \"../up\"}, {\"uri\": \"\"}, {\"uri\": \"a://b\"}],"
                       " \"nodes\": [{\"children\": [0, -1, 1e99]}], \"scenes\": [{\"nodes\": [0]}], \"meshes\": 3}");
    scratch_write_text(s, "in/long.glb", "glTF12345678zzzzJSON{}");
    scratch_write_text(s, "in/empty.glb", "");
    assert_string_equal(pack_for_notes(s, "in", "out"),
                        "cut.gltf: its JSON is wrong, so its dependencies are not recorded\n");
    assert_serves(s, open_source(s, "out", NULL), "in");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(a_model_brings_its_files),
        site_test(it_brings_cooked_textures_and_not_their_originals),
        site_test(a_binary_model_does_too),
        site_test(an_animation_brings_no_texture),
        site_test(a_scene_brings_what_it_shows),
        site_test(a_later_fragment_brings_its_own),
        site_test(bytes_bring_nothing_until_the_model_is_wanted),
        site_test(a_blocking_read_brings_nothing),
        site_test(a_mounted_texture_is_not_downloaded),
        site_test(a_mounted_model_brings_nothing_of_the_old_one),
        site_test(a_release_may_be_mounted_or_bound),
        site_test(what_the_cache_has_is_not_downloaded),
        site_test(they_inherit_use_bundle),
        site_test(they_inherit_never),
        site_test(they_inherit_priority),
        site_test(they_are_raised_with_the_model),
        site_test(they_are_cancelled_with_the_model),
        site_test(a_program_s_format_brings_all_that_it_leads_to),
        site_test(a_format_with_no_loader_brings_nothing),
        site_test(a_cycle_ends),
        site_test(a_lone_bundle_knows_them),
        site_test(lone_bundles_know_of_each_other),
        site_test(a_synced_tag_loads_offline),
        cmocka_unit_test_setup_teardown(running_out_of_memory_leaks_nothing, site_setup_no_threads, site_teardown),
        scratch_test(a_failing_finder_names_the_file),
        scratch_test(a_malformed_model_is_still_packed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
