/* A program's own processor and loader, and when the processor has to run again. */
#include "test_cook.h"

#include "support/heap.h"

#include <stdatomic.h>
#include <stdio.h>

static const haul_type shader_type = {"shader"};
static atomic_int calls;

/* A file that starts with "@" is the one that it names, or "?" if that may be missing. */
static bool expand(haul_processing *processing) {
    char prefix[16] = "", text[64];
    calls++;
    (void)snprintf(text, sizeof text, "%.*s", (int)processing->bytes.size, processing->bytes.data);
    haul_processing_setting(processing, "prefix", prefix, sizeof prefix);
    if (strcmp(text, "bad") == 0)
        return haul_processing_fail(processing, "line %d is wrong", 3);
    if (strcmp(text, "mute") == 0 || strcmp(text, "leave") == 0)
        return *text == 'l';
    const haul_bytes *body =
        *text == '@' || *text == '?' ? haul_processing_need(processing, text + 1) : &processing->bytes;
    return haul_processing_write(processing, "<", 1) && haul_processing_write(processing, prefix, strlen(prefix)) &&
           (body ? haul_processing_write(processing, body->data, body->size) : *text == '?');
}

static const void *load_shader(haul_loading *loading) {
    size_t size = loading->bytes.size + 8;
    char *text = haul_loading_alloc(loading, size);
    if (text)
        (void)snprintf(text, size, "%s %.*s", loading->is_cooked ? "cooked" : "raw", (int)loading->bytes.size,
                       loading->bytes.data);
    return text;
}

static haul_processor processor;
static haul_pack_options options;

static void write_rule(scratch *s, const char *more) {
    scratch_write_text(
        s, "in/haul.json",
        scratch_format(
            s,
            "{\"exclude\": [\"**/*.inc\"], \"process\": [{\"assets\": [\"raw.fx\"], \"processor\": \"none\"},"
            "{\"assets\": [\"**/*.fx\"], \"processor\": \"expand\"%s}]}",
            more));
}

static scratch *with_shaders(void **state) {
    static const char *const keys[] = {"prefix", NULL};
    scratch *s = *state;
    processor = (haul_processor){.name = "expand", .version = "1", .process = expand, .settings = keys};
    options = (haul_pack_options){.processors = &processor, .processor_count = 1, .incremental = true};
    write_rule(s, "");
    scratch_write_text(s, "in/a.fx", "a");
    scratch_write_text(s, "in/d/b.fx", "@../Common.inc");
    scratch_write_text(s, "in/d/c.fx", "?maybe.inc");
    scratch_write_text(s, "in/common.inc", "one");
    scratch_write_text(s, "in/raw.fx", "r");
    scratch_write_text(s, "in/left.fx", "leave");
    return s;
}

static const char *shader_by(scratch *s, const char *locator, const char *cooked_by) {
    static const char *const extensions[] = {"fx", NULL};
    haul_store *store = open_source(s, "out", &(haul_options){.threads = HAUL_NO_THREADS});
    require(haul_add_loader(
        store,
        &(haul_loader){.type = &shader_type, .extensions = extensions, .load = load_shader, .cooked_by = cooked_by},
        NULL));
    return haul_get(store, finished(store, haul_load(store, locator, NULL)), &shader_type);
}

static const char *shader(scratch *s, const char *locator) {
    return shader_by(s, locator, "expand");
}

/* Returns how often the processor ran. */
static int pack_again(scratch *s) {
    calls = 0;
    pack(s, "in", "out", &options);
    int count = calls;
    haul_pack_options clean = options;
    clean.incremental = false;
    pack(s, "in", "clean", &clean);
    assert_same(s, "out", "clean");
    return count;
}

static void the_loader_that_names_the_processor_gets_its_output(void **state) {
    scratch *s = with_shaders(state);
    write_rule(s, ", \"settings\": {\"prefix\": [1, true]}");
    assert_int_equal(pack(s, "in", "out", &options).cooked_files, 3);
    assert_string_equal(shader(s, "a.fx"), "cooked <[1,true]a");
    assert_string_equal(shader(s, "d/b.fx"), "cooked <[1,true]one");
    assert_string_equal(shader(s, "raw.fx"), "raw r");
    assert_string_equal(shader(s, "left.fx"), "raw leave");
    assert_string_equal(shader_by(s, "a.fx", "another"), "raw a");
    assert_string_equal(shader_by(s, "a.fx", NULL), "raw a");
}

static void it_runs_again_only_for_what_changed(void **state) {
    scratch *s = with_shaders(state);
    assert_int_equal(pack_again(s), 4);
    assert_int_equal(pack_again(s), 0);
    scratch_write_text(s, "in/a.fx", "a");
    assert_int_equal(pack_again(s), 0);
    scratch_write_text(s, "in/a.fx", "b");
    assert_int_equal(pack_again(s), 1);
    scratch_write_text(s, "in/common.inc", "two");
    assert_int_equal(pack_again(s), 1);
    assert_string_equal(shader(s, "d/b.fx"), "cooked <two");
    scratch_write_text(s, "in/d/maybe.inc", "here");
    assert_int_equal(pack_again(s), 1);
    assert_string_equal(shader(s, "d/c.fx"), "cooked <here");
    write_rule(s, ", \"keep_original\": false");
    options.level = 1;
    assert_int_equal(pack_again(s), 0);
    write_rule(s, ", \"settings\": {\"prefix\": \"p\"}");
    assert_int_equal(pack_again(s), 4);
    processor.version = "2";
    assert_int_equal(pack_again(s), 4);
}

static void the_work_folder_mends_itself_and_stays_small(void **state) {
    scratch *s = with_shaders(state);
    const char *forms = ".out.haul-work/haul-cooked";
    options.threads = 1;
    pack_again(s);
    blob kept = scratch_read(s, forms);
    kept.data[1] ^= 1;
    write_blob(s, forms, kept);
    assert_int_equal(pack_again(s), 1);
    scratch_remove(s, forms);
    assert_int_equal(pack_again(s), 3);
    for (int i = 0; i < 10; i++) {
        scratch_write_text(s, "in/a.fx", scratch_format(s, "%040d", i));
        assert_int_equal(pack_again(s), 1);
        assert_in_range(scratch_read(s, forms).size, 46, 3 * 46);
    }
}

static void expect_failure(scratch *s, int code, const char *part) {
    haul_error error = try_pack(s, "in", "out", &options);
    assert_contains(error.message, part);
    assert_int_equal(error.code, code);
    assert_same(s, "out", "clean");
}

static void a_failure_names_the_file_and_leaves_the_release_whole(void **state) {
    scratch *s = with_shaders(state);
    pack_again(s);
    scratch_write_text(s, "in/a.fx", "changed");
    scratch_write_text(s, "in/d/z.fx", "bad");
    scratch_write_text(s, "in/e.fx", "bad");
    expect_failure(s, HAUL_ERROR_DECODE, "d/z.fx: the processor \"expand\" failed: line 3 is wrong");
    scratch_remove(s, "in/e.fx");
    scratch_write_text(s, "in/d/z.fx", "mute");
    expect_failure(s, HAUL_ERROR_DECODE, "haul_processing_fail");
    scratch_write_text(s, "in/d/z.fx", "@missing.inc");
    expect_failure(s, HAUL_ERROR_NOT_FOUND, "d/missing.inc");
    scratch_write_text(s, "outside.inc", "outside");
    scratch_write_text(s, "in/d/z.fx", "?../../outside.inc");
    expect_failure(s, HAUL_ERROR_NOT_ALLOWED, "d/z.fx");
    scratch_write_text(s, "in/d/z.fx", "mended");
    assert_int_equal(pack_again(s), 1);

    options.cook = true;
    scratch_write_text(s, "in/hero.png", "version https://git-lfs.github.com/spec/v1");
    expect_failure(s, HAUL_ERROR_DECODE, "hero.png: the processor \"image\" failed: no PNG");
}

static void wrong_rules_say_what_to_change(void **state) {
    scratch *s = with_shaders(state);
    static const char *const cases[][2] = {
        {"\"processor\": \"expnad\"", "expand"},
        {"\"processor\": \"expand\", \"settings\": {\"prefx\": 1}", "prefix"},
        {"\"processor\": \"expand\", \"settings\": 1", "process rule 1: \"settings\" must be an object"},
        {"\"processor\": \"expand\", \"keep_original\": 0", "true or false"},
        {"\"procesor\": \"expand\"", "processor"},
        {"\"settings\": {}", "give it"},
        {"\"processor\": \"image\", \"settings\": {\"level\": 2.5}", "from 1 to 19"},
        {"\"processor\": \"image\", \"settings\": {\"mipmaps\": true}", "\"color\", \"data\" or false"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write_text(s, "in/haul.json",
                           scratch_format(s, "{\"process\": [{\"assets\": [\"a.fx\"], %s}]}", cases[i][0]));
        assert_contains(try_pack(s, "in", "out", &options).message, cases[i][1]);
    }
    processor.process = NULL;
    assert_int_equal(try_pack(s, "in", "out", &options).code, HAUL_ERROR_ARGUMENT);
    assert_false(scratch_exists(s, "out"));
}

static bool refuse_to_go_on(void *user, uint64_t done, uint64_t total) {
    (void)user;
    return done > total;
}

static void cooking_can_be_cancelled(void **state) {
    scratch *s = with_shaders(state);
    options.on_progress = refuse_to_go_on;
    options.threads = 1;
    calls = 0;
    assert_int_equal(try_pack(s, "in", "out", &options).code, HAUL_ERROR_CANCELLED);
    assert_int_equal(calls, 1);
}

static void running_out_of_memory_leaks_nothing_and_spoils_nothing(void **state) {
    scratch *s = with_shaders(state);
    options.cook = options.mipmaps = true;
    options.threads = 1;
    put_image(s, "in/a.png", 2, 1);
    pack(s, "in", "clean.tar", &options);
    for (size_t fail_at = 1;; fail_at++) {
        counted_heap heap = {.fail_at = fail_at};
        options.allocator = counted_heap_hooks(&heap);
        if (fail_at % 2)
            scratch_write_text(s, ".out.tar.haul-work/haul-cooked.list", "");
        haul_error error = try_pack(s, "in", "out.tar", &options);
        assert_int_equal(heap.blocks + heap.misuses, 0);
        if (error.code && error.code != HAUL_ERROR_MEMORY)
            fail_msg("at %zu: %s", fail_at, error.message);
        if (!error.code)
            assert_memory_equal(scratch_read(s, "out.tar").data, scratch_read(s, "clean.tar").data,
                                scratch_read(s, "clean.tar").size);
        if (!heap.refused && fail_at % 2)
            break;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(the_loader_that_names_the_processor_gets_its_output),
        scratch_test(it_runs_again_only_for_what_changed),
        scratch_test(the_work_folder_mends_itself_and_stays_small),
        scratch_test(a_failure_names_the_file_and_leaves_the_release_whole),
        scratch_test(wrong_rules_say_what_to_change),
        scratch_test(cooking_can_be_cancelled),
        scratch_test(running_out_of_memory_leaks_nothing_and_spoils_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
