/* cmocka, after the headers that it needs. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include "support/host.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* An assertion that static analysis knows to end the test, for a pointer that is used next. */
#define require(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

/* Both print the whole text when they fail. */
#define assert_contains(text, part) check_contains(text, part, 1, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, 0, __FILE__, __LINE__)

_Noreturn void check_failed(const char *what, const char *file, int line);
void check_contains(const char *text, const char *part, int expected, const char *file, int line);

#endif
