/* Which names are alike. */
#include "support/check.h"

#include "base/hash.h"
#include "base/letters.h"
#include "base/names.h"

#include <stdlib.h>
#include <utf8proc.h>

static void check_alike(const char *a, const char *b) {
    if (!haul__names_alike(a, b) || !haul__names_alike(b, a))
        fail_msg("%s is not like %s", a, b);
    assert_int_equal(haul__hash_name(a, strlen(a)), haul__hash_name(b, strlen(b)));
    assert_int_equal(haul__is_variant(a, b), strcmp(a, b) != 0);
}

static void case_and_form_make_variants(void **state) {
    (void)state;
    check_alike("Rock.PNG", "rock.png");
    check_alike("caf\u00E9/\u00C9t\u00E9.txt", "CAFE\u0301/e\u0301te\u0301.TXT");
    check_alike("\u1EC7", "E\u0302\u0323");
    check_alike("\u039F\u0394\u039F\u03A3", "\u03BF\u03B4\u03BF\u03C2");
    check_alike("\uD55C\u30AC", "\u1112\u1161\u11AB\u30AB\u3099");
    check_alike("\u1E9E", "\u00DF");
    check_alike("\xFF\u00C9\xC3", "\xFF\u00E9\xC3");
}

static void other_differences_make_other_names(void **state) {
    (void)state;
    static const char *const pairs[][2] = {{"cafe", "caf\u00E9"}, {"cafe", "cafe\u0301"}, {"\u00E8", "\u00E9"},
                                           {"\xC9", "\xE9"},      {"\xE9", "\u00E9"},     {"ma\u00DFe", "masse"},
                                           {"\u0131", "i"},       {"\uFF41", "a"},        {"a[", "a{"},
                                           {"a", "ab"},           {"\uD558", "\uD55C"}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (haul__names_alike(pairs[i][0], pairs[i][1]) || haul__names_alike(pairs[i][1], pairs[i][0]))
            fail_msg("%s is like %s", pairs[i][0], pairs[i][1]);
}

static void every_character_is_like_its_forms_and_cases(void **state) {
    (void)state;
    for (int32_t point = 0x80; point < 0x30000; point++) {
        if (utf8proc_category(point) == UTF8PROC_CATEGORY_CN || !utf8proc_codepoint_valid(point))
            continue;
        uint8_t text[8] = "a", upper[8] = "A", lower[8] = "a";
        utf8proc_encode_char(point, text + 1);
        utf8proc_encode_char(utf8proc_toupper(point), upper + 1);
        utf8proc_encode_char(utf8proc_tolower(point), lower + 1);
        uint8_t *others[] = {utf8proc_NFD(text), utf8proc_NFC(text), upper, lower};
        /* The iota below is a mark whose capital is a letter of its own. */
        for (size_t i = 0; i < (point == 0x345 ? 2 : 4); i++)
            if (haul__is_ascii((char *)others[i]))
                assert_false(haul__names_alike((char *)text, (char *)others[i]));
            else
                check_alike((char *)text, (char *)others[i]);
        free(others[0]);
        free(others[1]);
    }
}

static void a_folder_may_be_a_variant(void **state) {
    (void)state;
    assert_string_equal(haul__name_below_like("E\u0301te\u0301/Sub/a", "\u00E9t\u00E9/sub"), "a");
    assert_string_equal(haul__name_below_like("D/\u0301a", "d/"), "\u0301a");
    assert_string_equal(haul__name_below_like("D", "d"), "");
    assert_string_equal(haul__name_below_like("D/a", ""), "D/a");
    assert_null(haul__name_below_like("de/a", "D"));
    assert_null(haul__name_below_like("e\u0301/a", "e"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(case_and_form_make_variants),
        cmocka_unit_test(other_differences_make_other_names),
        cmocka_unit_test(every_character_is_like_its_forms_and_cases),
        cmocka_unit_test(a_folder_may_be_a_variant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
