#include "support/check.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/names.h"
#include "base/queue.h"
#include "base/utf8.h"

#include <stdio.h>
#include <string.h>

static void queue_agrees_with_a_linear_search(void **state) {
    (void)state;
    enum { COUNT = 200 };
    haul__queue queue = {0};
    haul__queue_node nodes[COUNT];
    bool is_queued[COUNT] = {0};
    for (uint64_t step = 0; step < 50000; step++) {
        uint64_t random = haul__hash64(&step, sizeof step, 1);
        size_t i = random % COUNT;
        if (random >> 62 == 0 && haul__queue_peek(&queue))
            i = (size_t)(haul__queue_peek(&queue) - nodes);
        if (is_queued[i]) {
            haul__queue_remove(&queue, &nodes[i]);
        } else {
            nodes[i] = (haul__queue_node){.rank = (int64_t)(random >> 20 & 3), .order = step};
            haul__queue_push(&queue, &nodes[i]);
        }
        is_queued[i] = !is_queued[i];
        const haul__queue_node *best = NULL;
        for (size_t j = 0; j < COUNT; j++)
            if (is_queued[j] && (!best || haul__queue_precedes(&nodes[j], best)))
                best = &nodes[j];
        assert_ptr_equal(haul__queue_peek(&queue), best);
    }
}

static void patterns_match_by_parts(void **state) {
    (void)state;
    static const struct {
        const char *pattern, *name;
        bool matches;
    } cases[] = {
        {"a.png", "a.png", true},
        {"a.png", "d/a.png", false},
        {"*.png", "a.png", true},
        {"*.png", "d/a.png", false},
        {"**/*.png", "a.png", true},
        {"**/*.png", "d/e/a.png", true},
        {"**/*.png", "d/a.png/b", false},
        {"d/**", "d/e/a", true},
        {"d/**", "d", false},
        {"d/**", "de/a", false},
        {"d/**/a", "d/a", true},
        {"d/**/e/a", "d/e/x/e/a", true},
        {"?.txt", "\xC3\xA9.txt", true},
        {"?.txt", "ab.txt", false},
        {"?.txt", "e\u0301.txt", true},
        {"*\u00C9.TXT", "cafe\u0301.txt", true},
        {"cafe*", "cafe\u0301", false},
        {"*\u0301", "e\u0301", false},
        {"a*b*c", "aXbXbXc", true},
        {"a*", "a", true},
        {"d", "d/a", false},
        {"*a*a*a*a*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (haul__pattern_matches(cases[i].pattern, cases[i].name) != cases[i].matches)
            fail_msg("%s against %s", cases[i].pattern, cases[i].name);
}

static void a_long_message_keeps_its_start_and_its_advice(void **state) {
    (void)state;
    char name[3001] = "";
    for (size_t i = 0; i < 1000; i++)
        memcpy(name + 3 * i, "\xE6\x97\xA5", 4);
    haul_error error;
    haul__error_set(&error, HAUL_ERROR_IO, "start\x1B[2J\xFF %s; the advice", name);
    assert_memory_equal(error.message, "start%1B[2J%FF ", 15);
    assert_true(haul__ends_like(error.message, "; the advice"));
    size_t size = strlen(error.message);
    for (size_t at = 0, length; at < size; at += length)
        assert_int_not_equal(length = haul__printable_length(error.message + at, size - at), 0);
}

static void shown_locators_hold_no_secret(void **state) {
    (void)state;
    assert_string_equal(haul__show("https://me:p@ss@host/a@2x.png?token=1#part").text, "https://host/a@2x.png#part");
    assert_string_equal(haul__show("title@2x.png?u=http://h/x").text, "title@2x.png");
}

/* Bundles hold these values, so they must be XXH3's on every machine. */
static void hashes_are_xxh3(void **state) {
    (void)state;
    assert_string_equal(haul__hash_hex(haul__hash_of("", 0)).text, "99aa06d3014798d86001c324468d497f");
    assert_int_equal(haul__hash64("", 0, 0), UINT64_C(0x2D06800538D394C2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queue_agrees_with_a_linear_search),
        cmocka_unit_test(patterns_match_by_parts),
        cmocka_unit_test(a_long_message_keeps_its_start_and_its_advice),
        cmocka_unit_test(shown_locators_hold_no_secret),
        cmocka_unit_test(hashes_are_xxh3),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
