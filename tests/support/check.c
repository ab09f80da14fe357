#include "support/check.h"

#include <stdlib.h>
#include <string.h>

void check_failed(const char *what, const char *file, int line) {
    print_error("failed: %s\n", what);
    _fail(file, line);
    abort();
}

void skip_for_lack_of(const char *what) {
    print_message("this system has no %s\n", what);
    skip();
    abort();
}

void check_contains(const char *text, const char *part, int expected, const char *file, int line) {
    if (text && (strstr(text, part) != NULL) == expected)
        return;
    print_error("\"%s\" should %s \"%s\"\n", text ? text : "(null)", expected ? "contain" : "lack", part);
    _fail(file, line);
}
