/* Worked cases of the Locator library. */
#include "support/check.h"
#include "support/scratch.h"

#include <haul/locator.h>

#include <string.h>

#define REFUSED "ERROR"

typedef struct example {
    const char *operation, *left, *right, *expected;
} example;

static bool apply(const example *e, char *out, size_t capacity, haul_error *error) {
    haul_span whole = {e->left, strlen(e->left)};
    haul_path_style style = strcmp(e->right, "windows") == 0 ? HAUL_PATH_WINDOWS : HAUL_PATH_POSIX;
    if (strcmp(e->operation, "normal") == 0)
        return haul_locator_normalize(e->left, out, capacity, error);
    if (strcmp(e->operation, "join") == 0)
        return haul_locator_join(e->left, e->right, out, capacity, error);
    if (strcmp(e->operation, "resolve") == 0)
        return haul_locator_resolve(e->left, e->right, out, capacity, error);
    if (strcmp(e->operation, "from_path") == 0)
        return haul_locator_from_path(e->left, style, out, capacity, error);
    if (strcmp(e->operation, "to_path") == 0)
        return haul_locator_to_path(e->left, style, out, capacity, error);
    if (strcmp(e->operation, "from_url") == 0)
        return haul_locator_from_url(e->left, out, capacity, error);
    if (strcmp(e->operation, "to_url") == 0)
        return haul_locator_to_url(e->left, out, capacity, error);
    if (strcmp(e->operation, "escape") == 0)
        return haul_locator_escape(whole, out, capacity, error);
    assert_string_equal(e->operation, "unescape");
    return haul_locator_unescape(whole, out, capacity, error);
}

/* A result must fit a buffer of exactly its size, and be refused by every smaller one. */
static void check(scratch *s, const example *e) {
    char out[HAUL_LOCATOR_MAX] = "stale";
    haul_error error = {0};
    bool done = apply(e, out, sizeof out, &error);
    if (strcmp(done ? out : REFUSED, e->expected) != 0)
        fail_msg("%s(%s, %s) gave %s, not %s", e->operation, e->left, e->right, done ? out : error.message,
                 e->expected);
    if (!done) {
        assert_string_equal(out, "");
        assert_int_equal(error.code, HAUL_ERROR_LOCATOR);
        assert_contains(error.message, "; ");
        assert_false(apply(e, out, sizeof out, NULL));
        return;
    }
    size_t needed = strlen(out) + 1;
    for (size_t capacity = 0; capacity <= needed; capacity++) {
        char *tight = scratch_alloc(s, capacity);
        assert_int_equal(apply(e, tight, capacity, &error), capacity == needed);
        assert_string_equal(tight, capacity == needed ? out : "");
        assert_int_equal(error.code, HAUL_ERROR_LIMIT);
    }
}

static void check_all(scratch *s, const example *examples, size_t count) {
    for (size_t i = 0; i < count; i++)
        check(s, &examples[i]);
}

static void shared_cases_hold(void **state) {
    const char *path = HAUL_SHARED_DIR "/locator-cases.tsv";
    if (!scratch_exists(*state, path))
        skip();
    char *rest = scratch_read(*state, path).data;
    strsep(&rest, "\n"); /* the headings */
    size_t count = 0;
    for (; rest && *rest; count++) {
        char *line = strsep(&rest, "\n");
        example e;
        e.operation = strsep(&line, "\t");
        e.left = strsep(&line, "\t");
        e.right = strsep(&line, "\t");
        e.expected = line;
        require(e.operation && e.left && e.right && e.expected);
        check(*state, &e);
    }
    assert_true(count > 0);
}

static void assert_span(haul_span span, const char *expected) {
    assert_int_equal(span.length, strlen(expected));
    assert_memory_equal(span.text, expected, span.length);
}

static void parse_gives_the_parts_as_typed(void **state) {
    (void)state;
    static const char *const rows[][5] = {
        {"HTTPS://h:1//a/?x=?/#f#?", "HTTPS", "h:1//a/", "x=?/", "f#?"},
        {"", "", "", "", ""},
        {"a:b", "", "a:b", "", ""},
        {"?x://y", "", "", "x://y", ""},
        {"#x://y", "", "", "", "x://y"},
        {"a+1.-://", "a+1.-", "", "", ""},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        haul_locator parts;
        assert_true(haul_locator_parse(rows[i][0], &parts, NULL));
        assert_span(parts.scheme, rows[i][1]);
        assert_span(parts.path, rows[i][2]);
        assert_span(parts.instructor, rows[i][3]);
        assert_span(parts.fragment, rows[i][4]);
    }
}

static void normal_form_and_join(void **state) {
    static const example examples[] = {
        {"normal", "Save://Slot//1/?#", "", "save://Slot/1"},
        {"normal", "///", "", "/"},
        {"normal", "a\\b/", "", "a\\b"},
        {"normal", "caf\xE9 \xC2\xA0", "", "caf\xE9 \xC2\xA0"},
        {"normal", "a_b://c", "", REFUSED},
        {"normal", "a\tb", "", REFUSED},
        {"normal", "a?\x7F", "", REFUSED},
        {"normal", "a#\xC2\x9B", "", REFUSED},
        {"join", "/", "/x/", "/x"},
        {"join", "x:", "//y", "x:/y"},
        {"join", "x?a", "y?b#c", "x/y?a&b#c"},
        {"join", "x#", "y", "x/y"},
        {"join", "mem://", "", "mem://"},
        {"join", "mem://x", "save://y", REFUSED},
        {"join", "x#f", "/", REFUSED},
    };
    check_all(*state, examples, COUNT_OF(examples));
}

static void references_resolve(void **state) {
    static const example examples[] = {
        {"resolve", "http://h/x/y/z?q", "", "http://h/x/y/z?q"},
        {"resolve", "http://h/x/y/z?q#old", "#new", "http://h/x/y/z?q#new"},
        {"resolve", "http://h/x/y/z?q", "?r", "http://h/x/y/z?r"},
        {"resolve", "http://h/x/y/z?q", "?", "http://h/x/y/z"},
        {"resolve", "http://h/x/y/z", ".", "http://h/x/y"},
        {"resolve", "http://h/x/y/z", "../..", "http://h"},
        {"resolve", "http://h/x/y/z", "/../w", "http://h/w"},
        {"resolve", "http://h/x/y/z", "..w/.../w.?a/../b#c/../d", "http://h/x/y/..w/.../w.?a/../b#c/../d"},
        {"resolve", "http://h/x/y/", "w", "http://h/x/y/w"},
        {"resolve", "http://h:80", "w", "http://h:80/w"},
        {"resolve", "http://h/x", "HTTPS://g/../v/./w", "https://g/v/w"},
        {"resolve", "file:///x/y", "../../../w", "file:///w"},
        {"resolve", "file:///x/y", "/w", "file:///w"},
        {"resolve", "file://y.gltf", "w", "file://w"},
        {"resolve", "save://x/y", "../../w", "save://../w"},
        {"resolve", "x/y", "../../../v/../w", "../../w"},
        {"resolve", "/x/y", "../../w", "/../w"},
        {"resolve", "x/y", "/w", "/w"},
        {"resolve", "x\\y\\z", "..\\v\\w", "x/v/w"},
        {"resolve", "x/y/z", "%2e%2E/a%2Fb", "x/a%2Fb"},
        {"resolve", "x/y", "a\nb", REFUSED},
    };
    check_all(*state, examples, COUNT_OF(examples));
}

static void names_are_escaped_only_where_needed(void **state) {
    static const example examples[] = {
        {"escape", "c#/F#?.ogg", "", "c%23/F%23%3F.ogg"},
        {"escape", "a b+5%.é%2", "", "a b+5%.é%2"},
        {"escape", "a%20b\\", "", "a%2520b%5C"},
        {"escape", "\n\x7F\xC2\x85\xE9\xED\xA0\x80", "", "%0A%7F%C2%85%E9%ED%A0%80"},
        {"escape", "a://b://c", "", "a%3A//b://c"},
        {"unescape", "%2520+%zz%c3%A9%4", "", "%20+%zzé%4"},
        {"unescape", "a%00", "", REFUSED},
    };
    check_all(*state, examples, COUNT_OF(examples));
}

static void posix_paths(void **state) {
    static const example examples[] = {
        {"from_path", "/", "", "file:///"},     {"from_path", "//c#//a\\b%41/", "", "file:///c%23/a%5Cb%2541"},
        {"from_path", "../a b", "", "../a b"},  {"from_path", "http://h/a", "", "http:/h/a"},
        {"from_path", "", "", REFUSED},         {"to_path", "FILE:///c%23//a%5Cb/?x#y", "", "/c#/a\\b"},
        {"to_path", "file:///", "", "/"},       {"to_path", "file://a\\b", "", "a/b"},
        {"to_path", "/a/5%+", "", "a/5%+"},     {"to_path", "", "", "."},
        {"to_path", "a%2fb", "", REFUSED},      {"to_path", "a%00", "", REFUSED},
        {"to_path", "http://h/a", "", REFUSED},
    };
    check_all(*state, examples, COUNT_OF(examples));
}

static void windows_paths(void **state) {
    static const example examples[] = {
        {"from_path", "C:\\a/c#\\", "windows", "file:///C:/a/c%23"},
        {"from_path", "C:\\", "windows", "file:///C:"},
        {"from_path", "\\\\server\\share\\a", "windows", "file:///UNC/server/share/a"},
        {"from_path", "\\\\?\\C:\\a", "windows", "file:///C:/a"},
        {"from_path", "\\\\?\\UNC\\server\\share", "windows", "file:///UNC/server/share"},
        {"from_path", "..\\a", "windows", "../a"},
        {"from_path", "C:a", "windows", REFUSED},
        {"from_path", "\\a", "windows", REFUSED},
        {"from_path", "\\\\", "windows", REFUSED},
        {"from_path", "\\\\.\\pipe\\a", "windows", REFUSED},
        {"to_path", "file:///C:/a/c%23", "windows", "C:\\a\\c#"},
        {"to_path", "file:///c%3A", "windows", "c:\\"},
        {"to_path", "file:///UNC/server/share/a", "windows", "\\\\server\\share\\a"},
        {"to_path", "file:///a/b", "windows", "\\a\\b"},
        {"to_path", "a/b", "windows", "a\\b"},
        {"to_path", "C:/a", "windows", REFUSED},
        {"to_path", "a%5Cb", "windows", REFUSED},
    };
    check_all(*state, examples, COUNT_OF(examples));
}

static void urls(void **state) {
    static const example examples[] = {
        {"to_url", "HTTP://h:80//a b\\é+5%/%2f%2520/", "", "http://h:80/a%20b/%C3%A9%2B5%25/%2f%2520"},
        {"to_url", "https://u:p@[::1]:8/[a]:\"^", "", "https://u:p@[::1]:8/%5Ba%5D:%22%5E"},
        {"to_url", "http://h/a?s=a+b/%2F%&c[]={|}\\ é\"#M 0/#", "",
         "http://h/a?s=a+b/%2F%&c[]={|}\\%20%C3%A9%22#M%200/%23"},
        {"to_url", "file:///C:/a+b", "", "file:///C:/a+b"},
        {"to_url", "file://a/b", "", "a/b"},
        {"to_url", "a:b/c:d", "", "a%3Ab/c:d"},
        {"to_url", "//a", "", "/a"},
        {"to_url", "asset:///#id", "", "asset:///#id"},
        {"to_url", "http:///a", "", REFUSED},
        {"from_url", "HTTPS://h//a%20b%2F?q=%2F#f", "", "https://h/a%20b%2F?q=%2F#f"},
        {"from_url", "file:///a", "", "file:///a"},
        {"from_url", "file:/a", "", "file:///a"},
        {"from_url", "file://LocalHost/a#f", "", "file:///a#f"},
        {"from_url", "file://C:/a", "", "file:///C:/a"},
        {"from_url", "file://server/share/a", "", "file:///UNC/server/share/a"},
        {"from_url", "a/b", "", REFUSED},
        {"from_url", "https://", "", REFUSED},
    };
    check_all(*state, examples, COUNT_OF(examples));
}

static void messages_name_the_input_and_keep_secrets(void **state) {
    (void)state;
    char out[HAUL_LOCATOR_MAX];
    haul_error error;
    assert_false(haul_locator_normalize("https://me:p@ss@h/a\x1B\xFF@é?token=t", out, sizeof out, &error));
    assert_contains(error.message, "\"https://h/a%1B%FF@é\": ");
    assert_contains(error.message, "control character");
    assert_lacks(error.message, "token");

    assert_false(haul_locator_join("http://me:pw@h?token=t", "mem://b?token=u", out, sizeof out, &error));
    assert_contains(error.message, "\"http://h\" and \"mem://b\": their schemes differ");

    assert_false(haul_locator_normalize(NULL, out, sizeof out, &error));
    assert_int_equal(error.code, HAUL_ERROR_ARGUMENT);
    assert_false(haul_locator_from_path(NULL, HAUL_PATH_NATIVE, out, sizeof out, NULL));
}

static void the_length_is_limited(void **state) {
    size_t roomy = 4 * (size_t)HAUL_LOCATOR_MAX;
    char *out = scratch_alloc(*state, roomy), *text = scratch_alloc(*state, HAUL_LOCATOR_MAX + 1);
    haul_error error;
    memset(text, 'a', HAUL_LOCATOR_MAX - 1);
    assert_true(haul_locator_normalize(text, out, HAUL_LOCATOR_MAX, &error));
    assert_false(haul_locator_join(text, "b", out, roomy, &error));
    assert_int_equal(error.code, HAUL_ERROR_LIMIT);

    /* Only the result counts, not the steps towards it. */
    text[HAUL_LOCATOR_MAX - 2] = '/';
    assert_true(haul_locator_resolve(text, scratch_format(*state, "%.8000s/../../b", text), out, 2, &error));
    assert_string_equal(out, "b");

    text[HAUL_LOCATOR_MAX - 1] = 'a';
    assert_false(haul_locator_normalize(text, out, roomy, &error));
    assert_int_equal(error.code, HAUL_ERROR_LIMIT);
    assert_contains(error.message, "aaa...\": ");
    assert_contains(error.message, "use a shorter name");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(shared_cases_hold),
        scratch_test(parse_gives_the_parts_as_typed),
        scratch_test(normal_form_and_join),
        scratch_test(references_resolve),
        scratch_test(names_are_escaped_only_where_needed),
        scratch_test(posix_paths),
        scratch_test(windows_paths),
        scratch_test(urls),
        scratch_test(messages_name_the_input_and_keep_secrets),
        scratch_test(the_length_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
