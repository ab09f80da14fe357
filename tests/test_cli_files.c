/* cat, put, ls and pack, and how operands name files. */
#include "test_cli.h"

#include <unistd.h>

static void cat_writes_in_order(void **state) {
    scratch *s = *state;
    enum { FILES = 50 };
    const char *argv[FILES + 5] = {haul_command(), "cat", "--threads"};
    const char *expected = "";
    for (int i = 0; i < FILES; i++) {
        /* Each name comes twice, and earlier files are larger. */
        int number = i % (FILES / 2);
        blob content = scratch_compressible(s, (uint64_t)number, (size_t)(FILES / 2 - 1 - number) * 500);
        argv[4 + i] = scratch_format(s, "%d.bin", number);
        scratch_write(s, argv[4 + i], content.data, content.size);
        expected = scratch_format(s, "%s%s", expected, content.data);
    }
    static const char *const thread_counts[] = {"0", "1", "4"};
    for (size_t i = 0; i < COUNT_OF(thread_counts); i++) {
        argv[3] = thread_counts[i];
        process_result result = expect_exit(s, 0, argv, NULL);
        assert_string_equal(result.out.data, expected);
        assert_string_equal(result.err.data, "");
    }
}

static void cat_decodes_nothing(void **state) {
    static const char content[] = "\xef\xbb\xbfone\r\n\0\xff";
    scratch_write(*state, "a.txt", content, sizeof content);
    blob out = HAUL(*state, 0, "cat", "a.txt").out;
    assert_int_equal(out.size, sizeof content);
    assert_memory_equal(out.data, content, sizeof content);
}

static void cat_stops_at_the_first_failure(void **state) {
    scratch_write_text(*state, "hero.png", "hero");
    process_result result = HAUL(*state, 1, "cat", "hero.png", "herro.png", "hero.png", "absent");
    assert_string_equal(result.out.data, "hero");
    assert_contains(result.err.data, "herro.png");
    assert_contains(result.err.data, "hero.png");
    assert_int_equal(count_occurrences(result.err.data, "\n"), 1);
}

static void standard_streams_are_externals(void **state) {
    process_options input = {.input = "piped", .input_size = 5};
    scratch_write_text(*state, "a", "file ");
    assert_string_equal(HAUL_WITH(*state, &input, 0, "cat", "a", "stdio://in").out.data, "file piped");
    assert_string_equal(HAUL_WITH(*state, &input, 0, "put", "stdio://out").out.data, "piped");
    assert_string_equal(HAUL_WITH(*state, &input, 0, "put", "stdio://err").err.data, "piped");
}

static void lost_output_is_a_failure(void **state) {
    scratch *s = *state;
    if (process_run(s, ARGV("test", "-w", "/dev/full"), NULL).status != 0)
        skip();
    write_game(s);
    static const char *const cases[][3] = {
        {"--help"}, {"locate", "a"},   {"cat", "game/title.txt"},  {"cat", "game/level/filler.bin"},
        {"ls"},     {"load", "--all"}, {"load", "--all", "--json"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *argv =
            ARGV("sh", "-c", "exec \"$@\" >/dev/full", "sh", haul_command(), cases[i][0], cases[i][1], cases[i][2]);
        assert_contains(expect_exit(s, 1, argv, NULL).err.data, "standard output: No space left");
    }
}

static void os_paths_are_operands_without_from(void **state) {
    scratch *s = *state;
    const char *outside = scratch_write_text(s, "c#/out side.txt", "outside");
    const char *inside = scratch_write_text(s, "work/d/a", "inside");
    scratch_write_text(s, "work/F#.ogg", "sharp");
    scratch_write_text(s, "work/a b", "space");
    scratch_write_text(s, "work/a%20b", "percent");
    process_options work = {.cwd = scratch_path(s, "work")};
    const char *const cases[][2] = {
        {outside, "outside"},
        {"../c#/out side.txt", "outside"},
        {"d/../../c%23/out%20side.txt", "outside"},
        {scratch_locator(s, "c%23/out side.txt"), "outside"},
        {inside, "inside"},
        {"../work/d/a", "inside"},
        {"./d//a", "inside"},
        {"/d/a", "inside"},
        {"F#.ogg", "sharp"},
        {"F%23.ogg", "sharp"},
        {"a b", "space"},
        {"a%20b", "percent"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(HAUL_WITH(s, &work, 0, "cat", cases[i][0]).out.data, cases[i][1]);

    const char *listed = HAUL_WITH(s, &work, 0, "ls", "../c#").out.data;
    assert_string_equal(listed, scratch_locator(s, "c%23/out side.txt\n"));
    assert_contains(HAUL_WITH(s, &work, 0, "ls", "..").out.data, "c%23/out side.txt\n");
    assert_string_equal(HAUL_WITH(s, &work, 0, "ls", ".").out.data, "F%23.ogg\na b\na%2520b\nd/a\n");
}

static void from_confines_relative_operands(void **state) {
    scratch *s = *state;
    const char *secret = scratch_write_text(s, "private/secret", "secret");
    scratch_mkdir(s, "game");
    require(symlink(secret, scratch_path(s, "game/link")) == 0);
    assert_contains(HAUL(s, 1, "cat", "--from", "game", "../private/secret").err.data, "allow");
    assert_contains(HAUL(s, 1, "cat", "--from", "game", "link").err.data, "allow");
    assert_string_equal(HAUL(s, 1, "cat", "--from", "game", secret).out.data, "");

    assert_string_equal(HAUL(s, 0, "cat", "--from", "game", "--allow", "other", "--allow", "private", "link").out.data,
                        "secret");
    assert_string_equal(HAUL(s, 0, "cat", "--from", "game", scratch_locator(s, secret)).out.data, "secret");
}

static void a_missing_source_is_named(void **state) {
    assert_contains(HAUL(*state, 1, "ls", "--from", "nowhere").err.data, "nowhere");
    assert_contains(HAUL(*state, 1, "cat", "--from", "nowhere", "a").err.data, "nowhere");
    assert_contains(HAUL(*state, 1, "load", "--from", "nowhere", "--all").err.data, "nowhere");
}

static void put_creates_and_replaces(void **state) {
    scratch *s = *state;
    blob content = scratch_random(s, 2, 300000);
    process_options input = {.input = content.data, .input_size = content.size};
    assert_string_equal(HAUL_WITH(s, &input, 0, "put", "saves/1/slot").out.data, "");
    blob written = scratch_read(s, "saves/1/slot");
    assert_int_equal(written.size, content.size);
    assert_memory_equal(written.data, content.data, content.size);

    HAUL(s, 0, "put", "saves/1/slot");
    assert_int_equal(scratch_read(s, "saves/1/slot").size, 0);
    assert_string_equal(process_must(s, ARGV("ls", "-A", "saves/1"), NULL).out.data, "slot\n");
    assert_contains(HAUL(s, 1, "put", "saves/1").err.data, "saves/1");
}

static void put_starts_from_the_source(void **state) {
    scratch *s = *state;
    process_options input = {.cwd = scratch_mkdir(s, "work"), .input = "new", .input_size = 3};
    scratch_write_text(s, "work/haul.json", "{ broken");
    HAUL_WITH(s, &input, 0, "put", "--from", "c#", "F%23.ogg");
    HAUL_WITH(s, &input, 0, "put", "--from", "../other", "a");
    HAUL_WITH(s, &input, 0, "put", "../up");
    HAUL_WITH(s, &input, 0, "put", scratch_path(s, "fresh/absolute"));
    HAUL_WITH(s, &input, 0, "put", "haul.json");
    static const char *const written[] = {"work/c#/F#.ogg", "other/a", "up", "fresh/absolute", "work/haul.json"};
    for (size_t i = 0; i < COUNT_OF(written); i++)
        assert_string_equal(scratch_read(s, written[i]).data, "new");

    assert_contains(HAUL_WITH(s, &input, 1, "put", "--from", "c#", "../escaped").err.data, "allow");
    assert_false(scratch_exists(s, "work/escaped"));
}

static void ls_is_the_same_for_every_kind_of_source(void **state) {
    scratch *s = *state;
    write_game(s);
    static const char *const sources[] = {"game", "game.tar", "game.tar.zst", "dist"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (i > 0)
            HAUL(s, 0, "pack", "game", "-o", sources[i]);
        assert_string_equal(HAUL(s, 0, "ls", "--from", sources[i]).out.data,
                            "level/filler.bin\nshared.bin\ntitle.txt\n");
        assert_string_equal(HAUL(s, 0, "ls", "--from", sources[i], "level").out.data, "level/filler.bin\n");
        assert_string_equal(HAUL(s, 0, "ls", "--from", sources[i], "title.txt").out.data, "title.txt\n");
        assert_contains(HAUL(s, 1, "ls", "--from", sources[i], "lev").err.data, "lev");
    }
}

static void awkward_names_list_as_text_and_load(void **state) {
    scratch *s = *state;
    /* Names and their spellings. Each file holds its own name. */
    static const char *const names[][2] = {
        {"\x1b[31mred\a", "%1B[31mred%07"},
        {"$(touch x) \"q\" %s%n", "$(touch x) \"q\" %s%n"},
        {"-rf", "-rf"},
        {"5%.bin", "5%.bin"},
        {"F#.ogg", "F%23.ogg"},
        {"a b.png", "a b.png"},
        {"a%20b.png", "a%2520b.png"},
        {"a+b.png", "a+b.png"},
        {"latin\xe9", "latin%E9"},
        {"line\nbreak", "line%0Abreak"},
        {"why?", "why%3F"},
        {"日本.png", "日本.png"},
    };
    const char *expected = "";
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!host_allows_name(names[i][0]))
            continue;
        scratch_write_text(s, scratch_format(s, "c#/%s", names[i][0]), names[i][0]);
        expected = scratch_format(s, "%s%s\n", expected, names[i][1]);
    }
    process_must(s, ARGV("tar", "-cf", "stock.tar", "-C", "c#", "."), NULL);
    HAUL(s, 0, "pack", "c#", "-o", "c#.tar.zst");
    HAUL(s, 0, "pack", "c#", "-o", "dist#1");

    static const char *const sources[] = {"c#", "stock.tar", "c#.tar.zst", "dist#1"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        char *listed = HAUL(s, 0, "ls", "--from", sources[i]).out.data;
        assert_int_equal(strlen(listed), strlen(expected));
        for (size_t n = 0; n < COUNT_OF(names); n++) {
            if (!host_allows_name(names[n][0]))
                continue;
            assert_contains(listed, scratch_format(s, "%s\n", names[n][1]));
            assert_string_equal(HAUL(s, 0, "cat", "--from", sources[i], "--", names[n][1]).out.data, names[n][0]);
        }
        assert_string_equal(HAUL(s, 0, "cat", "--from", sources[i], "a%20b.png").out.data, "a b.png");
        const char *loaded = HAUL(s, 0, "load", "--from", sources[i], "--all", "--raw").out.data;
        assert_int_equal(count_occurrences(loaded, "\n"), count_occurrences(expected, "\n"));
        assert_null(strpbrk(loaded, "\x1b\a\xe9"));
    }
}

static void pack_reports_on_stderr(void **state) {
    scratch *s = *state;
    write_game(s);
    scratch_write_text(s, ON_WINDOWS ? "game/.hidden" : "game/.hidden\x1b[2J", "x");
    process_result result = HAUL(s, 0, "pack", "game", "-o", "dist");
    assert_string_equal(result.out.data, "");
    assert_contains(result.err.data, ".hidden");
    assert_lacks(result.err.data, "\x1b");
    assert_contains(result.err.data, "packed 3 files");
    assert_contains(result.err.data, "3 bundles");

    assert_contains(HAUL(s, 1, "pack", "nowhere", "-o", "other").err.data, "nowhere");
    assert_false(scratch_exists(s, "other"));
}

static void pack_options_take_effect(void **state) {
    scratch *s = *state;
    for (int i = 0; i < 8; i++) {
        blob content = scratch_compressible(s, (uint64_t)i, 40000);
        scratch_write(s, scratch_format(s, "in/%d", i), content.data, content.size);
    }
    HAUL(s, 0, "pack", "in", "-o", "fast.tar.zst", "--level", "1", "--threads", "0");
    HAUL(s, 0, "pack", "in", "--output", "tight.tar.zst", "--level", "15", "--threads", "3");
    assert_true(scratch_read(s, "tight.tar.zst").size < scratch_read(s, "fast.tar.zst").size);

    assert_contains(HAUL(s, 0, "pack", "in", "-o", "split", "--store", "--bundle-size", "64K").err.data, "8 bundles");
    const char *files = process_must(s, ARGV("find", "split"), NULL).out.data;
    assert_int_equal(count_occurrences(files, ".tar\n"), 8);

    assert_contains(HAUL(s, 1, "cat", "--from", "split", "--no-bundles", "0").err.data, "--loose");
    HAUL(s, 0, "pack", "in", "-o", "split", "--loose");
    assert_int_equal(HAUL(s, 0, "cat", "--from", "split", "--no-bundles", "0").out.size, 40000);
}

static void prune_says_what_it_removed(void **state) {
    scratch *s = *state;
    write_game(s);
    HAUL(s, 0, "pack", "game", "-o", "dist");
    scratch_write_text(s, "game/title.txt", "another title");
    const char *said = HAUL(s, 0, "pack", "game", "-o", "dist", "--prune").err.data;
    assert_contains(said, ".tar.zst: removed");
    assert_contains(said, "pruned 3 files");
    HAUL(s, 2, "pack", "game", "-o", "game.tar", "--prune");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(cat_writes_in_order),
        scratch_test(cat_decodes_nothing),
        scratch_test(cat_stops_at_the_first_failure),
        scratch_test(standard_streams_are_externals),
        scratch_test(lost_output_is_a_failure),
        scratch_test(os_paths_are_operands_without_from),
        scratch_test(from_confines_relative_operands),
        scratch_test(a_missing_source_is_named),
        scratch_test(put_creates_and_replaces),
        scratch_test(put_starts_from_the_source),
        scratch_test(ls_is_the_same_for_every_kind_of_source),
        scratch_test(awkward_names_list_as_text_and_load),
        scratch_test(pack_reports_on_stderr),
        scratch_test(pack_options_take_effect),
        scratch_test(prune_says_what_it_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
