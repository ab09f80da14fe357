#include "test_cli.h"

#include <jansson.h>

static void release_json(void *value) {
    json_decref(value);
}

/* The line whose "locator" is `locator`. Every line must be JSON. */
static json_t *line_for(scratch *s, blob out, const char *locator) {
    json_t *found = NULL;
    for (const char *line = out.data; *line;) {
        size_t length = strcspn(line, "\n");
        json_t *value = json_loadb(line, length, 0, NULL);
        require(value && line[length] == '\n');
        scratch_defer(s, release_json, value);
        const char *name = json_string_value(json_object_get(value, "locator"));
        require(name);
        if (strcmp(name, locator) == 0)
            found = value;
        line += length + 1;
    }
    require(found);
    return found;
}

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    require(text);
    return text;
}

static void json_has_the_documented_keys(void **state) {
    scratch *s = *state;
    write_game(s);
    process_result result = HAUL(s, 0, "load", "--from", "game", "--json", "./title.txt");
    assert_string_equal(result.out.data, "{\"locator\":\"./title.txt\",\"target\":\"title.txt\",\"state\":\"ready\","
                                         "\"type\":\"text\",\"bundle\":null,\"info\":{\"size\":6},\"error\":null}\n");
    assert_string_equal(result.err.data, "");
}

static void every_request_gets_a_line(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "d/a", "a");
    static const char *const spellings[] = {"d/a", "/d/a", "./d//a", "d/x/../a", "d\\a"};
    blob out = HAUL(s, 0, "load", "--from", ".", "--json", "d/a", spellings[0], spellings[1], spellings[2],
                    spellings[3], spellings[4])
                   .out;
    assert_int_equal(count_occurrences(out.data, "\n"), 6);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_string_equal(text_at(line_for(s, out, spellings[i]), "target"), "d/a");
}

static void a_failure_does_not_stop_the_others(void **state) {
    scratch *s = *state;
    write_game(s);
    scratch_write_text(s, "game/latin.txt", "caf\xe9");
    process_result result =
        HAUL(s, 1, "load", "--from", "game", "--json", "absent", "latin.txt", "../up", ("a\nb" NOT_TEXT), "shared.bin");
    static const char *const codes[][2] = {{"absent", "not_found"},
                                           {"latin.txt", "decode"},
                                           {"../up", "not_allowed"},
                                           {"a%0Ab" NOT_TEXT_SHOWN, "locator"}};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        json_t *line = line_for(s, result.out, codes[i][0]);
        assert_string_equal(text_at(line, "state"), "failed");
        assert_true(json_is_null(json_object_get(line, "type")));
        assert_string_equal(text_at(json_object_get(line, "error"), "code"), codes[i][1]);
        assert_contains(result.err.data, text_at(json_object_get(line, "error"), "message"));
    }
    assert_string_equal(text_at(line_for(s, result.out, "shared.bin"), "state"), "ready");

    result = HAUL(s, 1, "load", "--from", "game", "absent", "shared.bin");
    assert_contains(result.out.data, "shared.bin  <- loose\n");
    assert_lacks(result.out.data, "absent");
    assert_contains(result.err.data, "1 of 2 assets failed");
}

static void raw_skips_decoding(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "latin.txt", "caf\xe9");
    blob out = HAUL(s, 0, "load", "--raw", "--json", "latin.txt").out;
    assert_string_equal(text_at(line_for(s, out, "latin.txt"), "type"), "bytes");
}

static void all_loads_what_ls_lists(void **state) {
    scratch *s = *state;
    write_game(s);
    HAUL(s, 0, "pack", "game", "-o", "dist");
    static const char *const thread_counts[] = {"0", "3"};
    for (size_t i = 0; i < COUNT_OF(thread_counts); i++) {
        process_result result = HAUL(s, 0, "load", "--from", "dist", "--all", "--threads", thread_counts[i]);
        assert_int_equal(count_occurrences(result.out.data, "\n"), 3);
        assert_contains(result.out.data, "48.8 KiB  bytes  level/filler.bin  <- bundle large\n");
        assert_contains(result.err.data, "loaded 3 assets");
    }
    assert_contains(HAUL(s, 0, "load", "--from", scratch_mkdir(s, "empty"), "--all").err.data, "loaded 0 assets");
}

static void options_choose_the_bundle(void **state) {
    scratch *s = *state;
    write_game(s);
    HAUL(s, 0, "pack", "game", "-o", "dist", "--loose");
    assert_contains(HAUL(s, 0, "load", "--from", "dist", "shared.bin").out.data, "<- bundle small\n");
    assert_contains(HAUL(s, 0, "load", "--from", "dist", "shared.bin", "--no-bundles").out.data, "<- loose\n");

    process_result chosen = HAUL(s, 0, "load", "--from", "dist", "shared.bin", "--bundle", "large", "--json");
    assert_string_equal(text_at(line_for(s, chosen.out, "shared.bin"), "bundle"), "large");
    assert_string_equal(chosen.err.data, "");
    assert_string_equal(HAUL(s, 0, "cat", "--from", "dist", "level/filler.bin", "--bundle", "large").err.data, "");

    process_result misspelt = HAUL(s, 0, "load", "--from", "dist", "shared.bin", "--bundle", "lrage");
    assert_contains(misspelt.out.data, "<- bundle small\n");
    assert_contains(misspelt.err.data, "no bundle named 'lrage'");
    assert_contains(HAUL(s, 0, "cat", "--from", "dist", "shared.bin", "--bundle", "lrage").err.data, "'lrage'");
}

static void a_fallback_is_reported(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "a.txt", "loose");
    scratch_write_text(s, "haul.json", "{\"bundles\": [{\"file\": \"gone.tar\", \"assets\": [\"a.txt\"]}]}");
    process_result result = HAUL(s, 0, "cat", "a.txt");
    assert_string_equal(result.out.data, "loose");
    assert_contains(result.err.data, "gone.tar");
}

static void many_operands_are_each_reported(void **state) {
    scratch *s = *state;
    enum { FILES = 500, OPERANDS = ON_WINDOWS ? 5000 : 20000 }; /* Windows takes 32,767 letters */
    const char **argv = scratch_alloc(s, (OPERANDS + 4) * sizeof *argv);
    argv[0] = haul_command();
    argv[1] = "load";
    argv[2] = "--json";
    for (int i = 0; i < OPERANDS; i++) {
        argv[3 + i] = i < FILES ? scratch_format(s, "%d", i) : argv[3 + i % FILES];
        if (i < FILES)
            scratch_write_text(s, argv[3 + i], "x");
    }
    assert_int_equal(count_occurrences(expect_exit(s, 0, argv, NULL).out.data, "\"ready\""), OPERANDS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(json_has_the_documented_keys),
        scratch_test(every_request_gets_a_line),
        scratch_test(a_failure_does_not_stop_the_others),
        scratch_test(raw_skips_decoding),
        scratch_test(all_loads_what_ls_lists),
        scratch_test(options_choose_the_bundle),
        scratch_test(a_fallback_is_reported),
        scratch_test(many_operands_are_each_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
