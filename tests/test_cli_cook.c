/* Cooking and incremental packing from the command line. */
#include "test_cli.h"
#include "test_cook.h"

static void pack_says_what_cooking_did_to_size(void **state) {
    scratch *s = *state;
    blob file = tga_of(s, 64, 64, scratch_alloc(s, (size_t)64 * 64 * 4));
    write_blob(s, "in/a.tga", file);
    const char *said = HAUL(s, 0, "pack", "in", "-o", "out", "--cook").err.data;
    assert_contains(said, "cooked 1 file (0 unchanged) from 16");
    assert_contains(said, "(-99%)");
    assert_contains(said, "kept 16");
    assert_contains(HAUL(s, 0, "pack", "in", "-o", "out", "--cook").err.data, "(1 unchanged)");
    assert_contains(HAUL(s, 0, "pack", "in", "-o", "out", "--cook", "--clean").err.data, "(0 unchanged)");
    assert_contains(HAUL(s, 0, "pack", "in", "-o", "out", "--cook", "--work", "elsewhere").err.data, "(0 unchanged)");

    assert_string_equal(HAUL(s, 0, "ls", "--from", "out").out.data, "a.tga\n");
    assert_int_equal(HAUL(s, 0, "cat", "--from", "out", "a.tga", "a.tga").out.size, 2 * file.size);
    assert_contains(HAUL(s, 0, "load", "--from", "out", "--json", "a.tga").out.data, "\"width\"");
    assert_contains(HAUL(s, 0, "load", "--from", "out", "--json", "--raw", "a.tga").out.data, "16402");
}

static void options_that_do_not_go_together_are_misuse(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "in/a.txt", "a");
    assert_contains(HAUL(s, 2, "pack", "in", "-o", "out", "--mipmaps").err.data, "cook");
    assert_contains(HAUL(s, 2, "pack", "in", "-o", "out", "--clean", "--work", "w").err.data, "--clean");
    assert_contains(HAUL(s, 0, "pack", "in", "-o", "out", "--cook").err.data, "no image to cook");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(pack_says_what_cooking_did_to_size),
        scratch_test(options_that_do_not_go_together_are_misuse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
