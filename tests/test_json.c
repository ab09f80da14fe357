#include "support/rig.h"

#include <haul/json.h>

#include <jansson.h>
#include <string.h>

static haul_asset load_text(rig *r, const char *text) {
    rig_write(r, "a.JSON", text);
    return haul_load(rig_open(r, r->local, NULL), "a.JSON", NULL);
}

static const json_t *root_of(rig *r, haul_asset asset) {
    const haul_json *value = haul_get(r->store, rig_ready(r, asset), &haul_type_json);
    require(value);
    return value->root;
}

static void any_value_loads(void **state) {
    rig *r = *state;
    const json_t *root = root_of(r, load_text(r, "{\"speed\": 1, \"speed\": 2.5, \"names\": [\"\\u00e9\"]}\r\n"));
    assert_true(json_real_value(json_object_get(root, "speed")) == 2.5);
    assert_string_equal(json_string_value(json_array_get(json_object_get(root, "names"), 0)), "é");
    assert_int_equal(json_integer_value(root_of(r, load_text(r, "\xEF\xBB\xBF 42"))), 42);
    assert_true(json_is_null(root_of(r, load_text(r, "null"))));
    assert_int_equal(json_string_length(root_of(r, load_text(r, "\"a\\u0000b\""))), 3);
}

static void the_type_can_be_asked_for(void **state) {
    rig *r = *state;
    rig_write(r, "level.map", "[1, 2]");
    haul_asset asset =
        haul_load(rig_open(r, r->local, NULL), "level.map", &(haul_load_options){.type = &haul_type_json});
    assert_int_equal(json_array_size(root_of(r, asset)), 2);
}

static void errors_give_line_and_column(void **state) {
    rig *r = *state;
    static const char *const cases[][2] = {
        {"{\n  \"a\": 1,\n}", "a.JSON: line 3, column 1: "},
        {"\xEF\xBB\xBF[\"é\", ?]", "line 1, column 7: "},
        {"[1]\n\n  x", "line 3, column 3: "},
        {"[\n\"\xE9\"]", "line 2, column 1: "},
        {"[18446744073709551615]", "too big"},
        {"", "line 1, column 1: the file is empty"},
        {"\xFF\xFE[", "UTF-16"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const haul_error *error = rig_failed(r, load_text(r, cases[i][0]));
        assert_code(error, HAUL_ERROR_DECODE);
        assert_contains(error->message, cases[i][1]);
    }
    assert_lacks(rig_failed(r, load_text(r, "[\x1b]"))->message, "\x1b");
}

static void truncation_and_deep_nesting_fail(void **state) {
    rig *r = *state;
    static const char whole[] = "{\"a\": [true, -1.5e3, \"\\u00e9é\"]}";
    for (int length = 0; whole[length]; length++)
        assert_contains(rig_failed(r, load_text(r, scratch_format(r->s, "%.*s", length, whole)))->message, "line 1, ");
    enum { DEPTH = 100000 };
    assert_contains(rig_failed(r, load_text(r, memset(scratch_alloc(r->s, DEPTH + 1), '[', DEPTH)))->message, "depth");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(any_value_loads),
        rig_test(the_type_can_be_asked_for),
        rig_test(errors_give_line_and_column),
        rig_tests(truncation_and_deep_nesting_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
