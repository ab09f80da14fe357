/* The glTF loader's JSON reader against jansson: both must take the same documents, and find the same in them. */
#include "loaders/gltf_syntax.h"
#include "support/check.h"
#include "support/scratch.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PICK(seed, choices) ((choices)[random_below(seed, COUNT_OF(choices))])

/* Each block is malloc's own, so that a sanitizer sees a step past its end. */
typedef struct blocks {
    void *taken[4096];
    size_t count, limit;
} blocks;

static void *take_block(void *user, size_t size) {
    blocks *all = user;
    return all->count < all->limit ? all->taken[all->count++] = malloc(size ? size : 1) : NULL;
}

static void free_blocks(blocks *all) {
    while (all->count)
        free(all->taken[--all->count]);
}

static bool parse(blocks *all, const char *text, size_t size, gltf_value *root, gltf_mistake *mistake) {
    char *exact = take_block(all, size);
    require(exact != NULL);
    return haul__gltf_parse(memcpy(exact, text, size), size, &(gltf_memory){take_block, take_block, all}, root,
                            mistake);
}

static bool same_real(double a, double b) {
    return a == b && !signbit(a) == !signbit(b);
}

static bool same_value(const gltf_value *ours, json_t *theirs, bool all_real) {
    require(ours != NULL);
    switch ((gltf_type)ours->type) {
    case GLTF_NULL:
        return json_is_null(theirs);
    case GLTF_FALSE:
        return json_is_false(theirs);
    case GLTF_TRUE:
        return json_is_true(theirs);
    case GLTF_INTEGER:
        return all_real ? json_is_real(theirs) && json_real_value(theirs) == (double)ours->integer
                        : json_is_integer(theirs) && json_integer_value(theirs) == ours->integer;
    case GLTF_REAL:
        return json_is_real(theirs) && same_real(json_real_value(theirs), ours->real);
    case GLTF_STRING:
        return json_is_string(theirs) && gltf_spells(ours, json_string_value(theirs));
    case GLTF_ARRAY:
        for (size_t i = 0; i < ours->size; i++)
            if (!same_value(&ours->items[i], json_array_get(theirs, i), all_real))
                return false;
        return json_is_array(theirs) && json_array_size(theirs) == ours->size;
    default:
        break;
    }
    void *next = json_object_iter(theirs);
    for (size_t i = 0; i < ours->size; i++, next = json_object_iter_next(theirs, next))
        if (!next || gltf_find(ours, json_object_iter_key(next)) != &ours->items[i] ||
            !same_value(&ours->items[i], json_object_iter_value(next), all_real))
            return false;
    return json_is_object(theirs) && !next;
}

/* Returns whether it is JSON. */
static bool compare(const char *text, size_t size) {
    static blocks all = {.limit = COUNT_OF(all.taken)};
    json_error_t error;
    json_t *theirs = json_loadb(text, size, JSON_DECODE_ANY, &error);
    bool all_real = !theirs && json_error_code(&error) == json_error_numeric_overflow;
    if (all_real)
        theirs = json_loadb(text, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &error);
    gltf_value ours;
    gltf_mistake mistake = {0};
    bool is_json = parse(&all, text, size, &ours, &mistake);
    /* jansson overlooks a NUL byte that follows a number or a word. */
    bool agree = memchr(text, 0, size) ? !is_json
                 : is_json             ? theirs && same_value(&ours, theirs, all_real)
                                       : !theirs && mistake.cause && (int)mistake.line <= error.line;
    json_decref(theirs);
    free_blocks(&all);
    if (!agree)
        fail_msg("ours: %s; jansson: %s; for %.*s", is_json ? "fine" : mistake.cause, error.text, (int)size, text);
    return is_json;
}

typedef struct writer {
    char text[1 << 17];
    size_t size;
    uint64_t seed;
} writer;

#define WRITE(w, ...) ((w)->size += (size_t)snprintf((w)->text + (w)->size, sizeof((w)->text) - (w)->size, __VA_ARGS__))

static void write_digits(writer *w, size_t most) {
    for (size_t count = 1 + random_below(&w->seed, most); count; count--)
        w->text[w->size++] = (char)('0' + random_below(&w->seed, 10));
}

static void write_number(writer *w) {
    static const char *const exponents[] = {"e", "E", "e+", "e-", "E-00"};
    if (random_below(&w->seed, 2))
        WRITE(w, "-");
    size_t first = random_below(&w->seed, 10);
    WRITE(w, "%zu", first);
    if (first && random_below(&w->seed, 3))
        write_digits(w, 20);
    if (random_below(&w->seed, 2)) {
        WRITE(w, ".");
        write_digits(w, 20);
    }
    if (!random_below(&w->seed, 3)) {
        WRITE(w, "%s", PICK(&w->seed, exponents));
        write_digits(w, 2);
    }
}

/* Short ones are often equal, also when they are spelt differently. */
static void write_string(writer *w) {
    static const char *const pieces[] = {"a",   "\\u0061", "b",   "\\\"", "\\\\", "\\/", "/",  "\\b",
                                         "\\f", "\\n",     "\\r", "\\t",  "\x7F", " ",   "#!", "[twelve:{,}]"};
    static const char *const letters[] = {"\xC2\x80",     "\xDF\xBF",     "\xE0\xA0\x80",     "\xED\x9F\xBF",
                                          "\xEE\x80\x80", "\xEF\xBF\xBF", "\xF0\x90\x80\x80", "\xF4\x8F\xBF\xBF"};
    WRITE(w, "\"");
    for (size_t count = random_below(&w->seed, random_below(&w->seed, 3) ? 2 : 8); count; count--) {
        size_t kind = random_below(&w->seed, 8), high = random_below(&w->seed, 0x400);
        if (kind == 0)
            WRITE(w, "\\u%04zX\\u%04zx", 0xD800 + high, 0xDC00 + random_below(&w->seed, 0x400));
        else if (kind == 1)
            WRITE(w, "\\u%04zx", 1 + (random_below(&w->seed, 0xD7FF) >> high % 10));
        else
            WRITE(w, "%s", kind == 2 ? PICK(&w->seed, letters) : PICK(&w->seed, pieces));
    }
    WRITE(w, "\"");
}

static void write_space(writer *w) {
    static const char *const spaces[] = {" ", "\n", "\r\n\t", "          "};
    if (!random_below(&w->seed, 4))
        WRITE(w, "%s", PICK(&w->seed, spaces));
}

static void write_value(writer *w, size_t depth) {
    static const char *const words[] = {"null", "true", "false"};
    size_t kind = depth ? random_below(&w->seed, depth < 5 && w->size < 2000 ? 7 : 5) : 5 + random_below(&w->seed, 2);
    write_space(w);
    if (kind == 0) {
        WRITE(w, "%s", PICK(&w->seed, words));
    } else if (kind < 5) {
        (kind < 3 ? write_number : write_string)(w);
    } else {
        WRITE(w, "%c", kind == 5 ? '[' : '{');
        for (size_t left = random_below(&w->seed, random_below(&w->seed, 16) ? 5 : 40); left; left--) {
            if (kind == 6) {
                write_space(w);
                write_string(w);
                write_space(w);
                WRITE(w, ":");
            }
            write_value(w, depth + 1);
            WRITE(w, "%s", left > 1 ? "," : "");
        }
        write_space(w);
        WRITE(w, "%c", kind == 5 ? ']' : '}');
    }
    write_space(w);
}

static void mutate(writer *w) {
    static const char telling[] = "\"\\/,:[]{}0019-+.eEudDtfn \n\v\f\x1F\x80\xBF\xC0\xED\xF4\xFF";
    size_t at = random_below(&w->seed, w->size), kind = random_below(&w->seed, 8);
    if (kind == 0) {
        w->size = at + 1;
    } else if (kind < 3 && w->size > 1) {
        memmove(w->text + at, w->text + at + 1, --w->size - at);
    } else {
        if (kind < 5)
            memmove(w->text + at + 1, w->text + at, w->size++ - at);
        w->text[at] = (char)(kind == 7 ? (int)random_below(&w->seed, 256) : PICK(&w->seed, telling));
    }
}

static void generated_and_mutated_documents_agree(void **state) {
    enum { DOCUMENTS = 3000, MUTANTS = 15 };
    writer *w = scratch_alloc(*state, sizeof *w);
    size_t survivors = 0;
    for (uint64_t seed = 0; seed < DOCUMENTS; seed++) {
        w->size = 0;
        w->seed = seed;
        write_value(w, 0);
        assert_true(compare(w->text, w->size));
        size_t size = w->size;
        char *original = memcpy(scratch_alloc(*state, size), w->text, size);
        for (size_t i = 0; i < MUTANTS; i++) {
            memcpy(w->text, original, w->size = size);
            for (size_t changes = 0; changes <= i % 2; changes++)
                mutate(w);
            survivors += compare(w->text, w->size);
        }
    }
    assert_in_range(survivors, DOCUMENTS * MUTANTS / 20, DOCUMENTS * MUTANTS / 2);
}

static void every_byte_in_every_place_of_a_string_agrees(void **state) {
    (void)state;
    for (size_t at = 1; at < 20; at++)
        for (int byte = 0; byte < 256; byte++) {
            char text[] = "\"nnnnnnnn\\u00e9nnnnnnnn\"";
            text[at] = (char)byte;
            compare(text, sizeof text - 1);
        }
    for (int lead = 0xC0; lead < 256; lead++)
        for (int second = 0x70; second < 0xD0; second++)
            for (int more = 0; more < 3; more++) {
                char text[8];
                compare(text, (size_t)snprintf(text, sizeof text, "\"%c%c%.*s\"", lead, second, more, "\x80\x80"));
            }
}

static void numbers_round_as_janssons_do(void **state) {
    static const char *const edges[] = {"-0",
                                        "-0.0",
                                        "0e99999999999999999999999",
                                        "1e-99999999999999999999999",
                                        "9223372036854775807",
                                        "9223372036854775808",
                                        "-9223372036854775808",
                                        "-9223372036854775809",
                                        "18446744073709551617",
                                        "9007199254740993.0",
                                        "9007199254740993e1",
                                        "1e22",
                                        "1e23",
                                        "1.7976931348623158e308",
                                        "2.2250738585072011e-308",
                                        "2.4703282292062327e-324",
                                        "2.4703282292062328e-324"};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        assert_true(compare(edges[i], strlen(edges[i])));
    writer *w = scratch_alloc(*state, sizeof *w);
    for (int i = 0; i < 20000; i++) {
        w->size = 0;
        write_number(w);
        assert_true(compare(w->text, w->size));
    }
    /* Halfway between two doubles where long double can say so, and then a far digit above that. */
    for (int i = 0; i < 1000; i++) {
        double low = ldexp((double)(random_next(&w->seed) >> 11), (int)random_below(&w->seed, 2040) - 1120);
        w->size = 0;
        WRITE(w, "%.1100Lf", ((long double)low + nextafter(low, INFINITY)) / 2);
        assert_true(compare(w->text, w->size));
        WRITE(w, "1");
        assert_true(compare(w->text, w->size));
    }
}

static void depth_is_limited_as_in_jansson(void **state) {
    char *text = scratch_alloc(*state, 2 * GLTF_DEEPEST + 8);
    for (size_t depth = GLTF_DEEPEST - 1; depth <= GLTF_DEEPEST + 1; depth++)
        for (size_t filled = 0; filled < 2; filled++) {
            memset(text, '[', depth);
            text[depth] = '1';
            memset(text + depth + filled, ']', depth);
            assert_int_equal(compare(text, 2 * depth + filled), depth + filled <= GLTF_DEEPEST);
        }
}

static void a_mistake_has_a_place_and_a_cause(void **state) {
    static const char *const cases[][2] = {
        {"", "1:1: it ends too early"},
        {"{\"a\":\r\n [1,", "2:5: it ends too early"},
        {"[\"\xC3\xA9\xE2\x9D\xA4\" 1]", "1:7: a comma or ]"},
        {"{\"a\":1]", "1:7: a comma or }"},
        {"{\"a\":1,\n\n}", "3:1: a key in double quotes"},
        {"{\"a\" 1}", "1:6: a colon"},
        {"[NaN]", "1:2: a value"},
        {"[1.]", "1:4: a digit"},
        {"[-01]", "1:3: a number must not start"},
        {"[1.7976931348623159e308]", "1:2: the number is too large"},
        {"[\"a\tb\"]", "1:4: a control character"},
        {"[\"caf\xE9\"]", "1:6: this is not UTF-8"},
        {"[\"c:\\models\"]", "1:5: this is not one of JSON's escapes"},
        {"[\"\\u0000\"]", "1:3: \\u0000"},
        {"[\"\\uD800\\u0041\"]", "1:3: this is half"},
        {"[\"\\uDC00\\uDC00\"]", "1:3: this is half"},
        {"{}\n{}", "2:1: something follows"},
    };
    blocks all = {.limit = COUNT_OF(all.taken)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        gltf_mistake mistake = {0};
        assert_false(parse(&all, cases[i][0], strlen(cases[i][0]), &(gltf_value){0}, &mistake));
        free_blocks(&all);
        assert_contains(scratch_format(*state, "%zu:%zu: %s", mistake.line, mistake.column, mistake.cause),
                        cases[i][1]);
        assert_false(compare(cases[i][0], strlen(cases[i][0])));
    }
}

static void running_out_of_memory_is_no_mistake(void **state) {
    writer *w = scratch_alloc(*state, sizeof *w);
    for (int i = 0; i < 200; i++)
        WRITE(w, "%c{\"\\n\":\"\\t\",\"\\n\":[%d]}", i ? ',' : '[', i);
    WRITE(w, "]");
    blocks all = {.limit = 1};
    gltf_value root = {0};
    for (gltf_mistake mistake = {0}; !parse(&all, w->text, w->size, &root, &mistake); all.limit++) {
        assert_null(mistake.cause);
        free_blocks(&all);
    }
    assert_int_equal(root.size, 200);
    assert_int_equal(all.count, all.limit);
    free_blocks(&all);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(generated_and_mutated_documents_agree),
        cmocka_unit_test(every_byte_in_every_place_of_a_string_agrees),
        scratch_test(numbers_round_as_janssons_do),
        scratch_test(depth_is_limited_as_in_jansson),
        scratch_test(a_mistake_has_a_place_and_a_cause),
        scratch_test(running_out_of_memory_is_no_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
