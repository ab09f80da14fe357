/* Help, misuse, and `locate`, which reads nothing. */
#include "test_cli.h"

#include <haul/haul.h>

static const char *const command_names[] = {"locate", "cat", "put", "ls", "load", "pack"};

static void help_shows_every_command_with_examples(void **state) {
    scratch *s = *state;
    process_result overview = HAUL(s, 0, "--help");
    assert_contains(overview.out.data, "Examples:");
    assert_string_equal(overview.err.data, "");
    for (size_t i = 0; i < COUNT_OF(command_names); i++) {
        const char *name = command_names[i];
        assert_contains(overview.out.data, scratch_format(s, "\n  %s ", name));
        const char *help = HAUL(s, 0, name, "--help").out.data;
        assert_contains(help, scratch_format(s, "Usage: haul %s ", name));
        const char *examples = strstr(help, "Examples:");
        require(examples);
        assert_contains(examples, scratch_format(s, "haul %s ", name));
        assert_string_equal(HAUL(s, 0, name, "-h").out.data, help);
        assert_string_equal(HAUL(s, 0, "help", name).out.data, help);
    }
}

static void version_is_the_library_s(void **state) {
    assert_string_equal(HAUL(*state, 0, "--version").out.data, "haul " HAUL_VERSION "\n");
}

static void misuse_exits_with_2_and_says_why(void **state) {
    static const struct {
        const char *arguments[6], *message;
    } cases[] = {
        {{NULL}, "Usage: haul"},
        {{"laod"}, "did you mean 'load'"},
        {{"pakc"}, "did you mean 'pack'"},
        {{"frobnicate"}, "no command 'frobnicate'\n"},
        {{"--from", "x", "ls"}, "comes before"},
        {{"ls", "--form", "x"}, "did you mean --from"},
        {{"ls", "-x"}, "no option -x"},
        {{"ls", "--from"}, "--from needs a value"},
        {{"ls", "--from="}, "--from is empty"},
        {{"ls", "--no-bundles=yes"}, "--no-bundles takes no value"},
        {{"ls", "a", "b"}, "at most one"},
        {{"cat"}, "needs a Locator"},
        {{"cat", "--all", "a", "b"}, "no option --all"},
        {{"cat", "a", "--threads", "-1"}, "--threads takes"},
        {{"cat", "a", "--threads", "2x"}, "--threads takes"},
        {{"cat", "a", "--retries", "99999999999999999999999"}, "--retries takes"},
        {{"cat", "a", "--timeout", "nan"}, "--timeout takes"},
        {{"cat", "a", "--header", "no colon"}, "--header takes"},
        {{"cat", "a", "--header", "A: b\r\nC: d"}, "--header takes"},
        {{"cat", "a", "--no-bundles", "--bundle", "b"}, "not both"},
        {{"load"}, "or --all"},
        {{"load", "--all", "a"}, "not both"},
        {{"load", "--tag", "t", "a"}, "not both"},
        {{"load", "--tag", "t", "--all"}, "not both"},
        {{"load", "--tag", "t", "--tag", "u"}, "--tag once"},
        {{"load", "a", "--prefer", "fr,,2x"}, "--prefer takes"},
        {{"put"}, "one Locator"},
        {{"put", "a", "b"}, "one Locator"},
        {{"locate"}, "needs a Locator"},
        {{"pack", "a"}, "needs -o"},
        {{"pack", "-o", "b"}, "one folder"},
        {{"pack", "a", "-o"}, "-o needs a value"},
        {{"pack", "a", "-ob", "--level", "20"}, "from 1 to 19"},
        {{"pack", "a", "-ob", "--bundle-size", "0"}, "--bundle-size takes"},
        {{"pack", "a", "-ob", "--bundle-size", "8X"}, "--bundle-size takes"},
        {{"pack", "a", "-ob", "--bundle-size", "99999999999G"}, "--bundle-size takes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *given = cases[i].arguments;
        process_result result = HAUL(*state, 2, given[0], given[1], given[2], given[3], given[4]);
        assert_contains(result.err.data, cases[i].message);
        assert_contains(result.err.data, "--help");
        assert_string_equal(result.out.data, "");
    }
}

static void misuse_repeats_no_secret_and_no_control_character(void **state) {
    assert_lacks(HAUL(*state, 2, "cat", "--heder=Authorization: secret", "a").err.data, "secret");
    assert_contains(HAUL(*state, 2, "a\x1b[2J\nb" NOT_TEXT).err.data, "'a%1B[2J%0Ab" NOT_TEXT_SHOWN "'");
}

static void locate_joins_and_resolves(void **state) {
    scratch *s = *state;
    assert_string_equal(HAUL(s, 0, "locate", "HTTP://h//a/").out.data, "http://h/a\n");
    assert_string_equal(HAUL(s, 0, "locate", "file:///app", "/m", "hero.glb", "#Mesh0").out.data,
                        "file:///app/m/hero.glb#Mesh0\n");
    assert_string_equal(HAUL(s, 0, "locate", "--against", "m/hero.gltf", "../t/skin.png").out.data, "t/skin.png\n");
    assert_string_equal(HAUL(s, 0, "locate", "--", "-a").out.data, "-a\n");

    process_result clash = HAUL(s, 1, "locate", "file:///a", "http://h/b");
    assert_string_equal(clash.out.data, "");
    assert_contains(clash.err.data, "scheme");
}

static void locate_json_gives_the_parts(void **state) {
    scratch *s = *state;
    assert_string_equal(HAUL(s, 0, "locate", "--json", "file:///m/F%23 1.ogg?loop=1#intro").out.data,
                        scratch_format(s, "%s%s\"}\n",
                                       "{\"locator\":\"file:///m/F%23 1.ogg?loop=1#intro\",\"scheme\":\"file\","
                                       "\"path\":\"/m/F%23 1.ogg\",\"instructor\":\"loop=1\",\"fragment\":\"intro\","
                                       "\"url\":\"file:///m/F%23%201.ogg?loop=1#intro\",\"os_path\":\"",
                                       ON_WINDOWS ? "\\\\m\\\\F# 1.ogg" : "/m/F# 1.ogg"));
    assert_contains(HAUL(s, 0, "locate", "--json", "http://h/a").out.data, "\"os_path\":null");
    assert_contains(HAUL(s, 0, "locate", "--json", "#a").out.data, "\"scheme\":null,\"path\":\"\"");
    assert_contains(HAUL(s, 0, "locate", "--json", "a%1B").out.data, "\"os_path\":\"a\\u001B\"");
    assert_contains(HAUL(s, 0, "locate", "--json", "a%FF").out.data, "\"os_path\":null");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(help_shows_every_command_with_examples),
        scratch_test(version_is_the_library_s),
        scratch_test(misuse_exits_with_2_and_says_why),
        scratch_test(misuse_repeats_no_secret_and_no_control_character),
        scratch_test(locate_joins_and_resolves),
        scratch_test(locate_json_gives_the_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
