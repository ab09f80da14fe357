/* Laws of the Locator library, on text made from a seed. A failure prints its seed. */
#include "support/check.h"
#include "support/scratch.h"

#include <haul/locator.h>

#include <stdio.h>
#include <string.h>

enum { SEEDS = 20000, SIZE = 1024 };

#define holds(condition)                                         \
    do {                                                         \
        if (!(condition))                                        \
            fail_msg("seed %u: %s", (unsigned)seed, #condition); \
    } while (0)

static bool same(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static void append(char *text, const char *more) {
    size_t length = strlen(text);
    snprintf(text + length, SIZE - length, "%s", more);
}

/* Any bytes but `banned`, with a bias to those that have a meaning. Never empty, "." or "..". */
static void append_name(char *text, uint64_t *random, const char *banned) {
    static const char *const pieces[] = {"%", "%2F", "%25", "%00", "2", "f", "#", "?", "\\", ":", " ", "+", ".", "é"};
    size_t start = strlen(text);
    for (size_t left = random_below(random, 8); left > 0; left--) {
        char byte[2] = {(char)(1 + random_below(random, 255))};
        const char *piece = random_below(random, 3) ? pieces[random_below(random, COUNT_OF(pieces))] : byte;
        if (!strpbrk(piece, banned))
            append(text, piece);
    }
    if (text[start + strspn(text + start, ".")] == '\0')
        append(text, "n");
}

static void make_path(char *path, uint64_t random, const char *root, const char *separator, const char *banned) {
    snprintf(path, SIZE, "%s", root);
    append_name(path, &random, banned);
    for (size_t left = random_below(&random, 4); left > 0; left--) {
        append(path, separator);
        append_name(path, &random, banned);
    }
}

static void make_locator(char *text, uint64_t *random) {
    static const char *const schemes[] = {"", "", "file://", "file:///", "HTTP://h/", "mem://"};
    static const char *const pieces[] = {"/", "/", "//", "a",   "B", "é", ".",  "..",
                                         "?", "#", "&",  "%2F", "%", " ", "c:d"};
    snprintf(text, SIZE, "%s", schemes[random_below(random, COUNT_OF(schemes))]);
    for (size_t left = random_below(random, 10); left > 0; left--)
        append(text, pieces[random_below(random, COUNT_OF(pieces))]);
}

static void check_path_round_trip(uint64_t seed, const char *path, haul_path_style style, bool absolute) {
    char locator[SIZE], normal[SIZE], url[SIZE], back[SIZE];
    holds(haul_locator_from_path(path, style, locator, SIZE, NULL));
    holds(haul_locator_normalize(locator, normal, SIZE, NULL) && same(normal, locator));
    holds(haul_locator_to_path(locator, style, back, SIZE, NULL) && same(back, path));
    holds(haul_locator_to_url(locator, url, SIZE, NULL));
    holds(!absolute || haul_locator_from_url(url, locator, SIZE, NULL));
    holds(haul_locator_to_path(absolute ? locator : url, style, back, SIZE, NULL) && same(back, path));
}

static void any_path_round_trips(void **state) {
    (void)state;
    static const char *const windows_roots[] = {"", "C:\\", "\\\\server\\share\\"};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        char path[SIZE];
        make_path(path, seed, seed % 2 ? "/" : "", "/", "/");
        check_path_round_trip(seed, path, HAUL_PATH_POSIX, seed % 2);
        make_path(path, seed, windows_roots[seed % 3], "\\", "/\\:");
        check_path_round_trip(seed, path, HAUL_PATH_WINDOWS, seed % 3);
    }
}

static void any_name_reaches_a_server(void **state) {
    (void)state;
    static const char host[] = "https://h:8/";
    static const char url_bytes[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~!$&'()*,;=:@/%";
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        char name[SIZE], escaped[SIZE], locator[SIZE], url[SIZE], back[SIZE];
        make_path(name, seed, "", "/", "/");
        holds(haul_locator_escape((haul_span){name, strlen(name)}, escaped, SIZE, NULL));
        holds(haul_locator_join(host, escaped, locator, SIZE, NULL));
        holds(haul_locator_to_url(locator, url, SIZE, NULL));
        holds(url[strspn(url, url_bytes)] == '\0');
        haul_span sent = {url + strlen(host), strlen(url) - strlen(host)};
        holds(haul_locator_unescape(sent, back, SIZE, NULL) && same(back, name));
        holds(haul_locator_from_url(url, locator, SIZE, NULL));
        holds(haul_locator_to_url(locator, back, SIZE, NULL) && same(back, url));
    }
}

static void the_normal_form_is_stable(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        char base[SIZE], text[SIZE], once[SIZE], twice[SIZE];
        uint64_t random = seed;
        make_locator(text, &random);
        make_locator(base, &random);
        holds(haul_locator_normalize(text, once, SIZE, NULL));
        holds(haul_locator_normalize(once, twice, SIZE, NULL) && same(once, twice));
        holds(haul_locator_resolve(base, text, once, SIZE, NULL));
        holds(haul_locator_normalize(once, twice, SIZE, NULL) && same(once, twice));
        holds(haul_locator_resolve(once, "", twice, SIZE, NULL));
        once[strcspn(once, "#")] = '\0';
        holds(same(once, twice));
    }
}

static void check_split(uint64_t seed, const char *text, const char *cut, const char *normal) {
    char left[SIZE], joined[SIZE];
    snprintf(left, SIZE, "%.*s", (int)(cut - text), text);
    holds(haul_locator_join(left, cut, joined, SIZE, NULL) && same(joined, normal));
}

/* A Locator may be cut at either end of its path, at any "/" in it, and before its fragment. */
static void split_then_join_gives_the_normal_form(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        char text[SIZE], normal[SIZE];
        uint64_t random = seed;
        haul_locator parts;
        make_locator(text, &random);
        holds(haul_locator_normalize(text, normal, SIZE, NULL));
        require(haul_locator_parse(text, &parts, NULL));
        for (size_t at = 0; at <= parts.path.length; at++)
            if (at == 0 || at == parts.path.length || parts.path.text[at] == '/')
                check_split(seed, text, parts.path.text + at, normal);
        check_split(seed, text, text + strcspn(text, "#"), normal);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_path_round_trips),
        cmocka_unit_test(any_name_reaches_a_server),
        cmocka_unit_test(the_normal_form_is_stable),
        cmocka_unit_test(split_then_join_gives_the_normal_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
