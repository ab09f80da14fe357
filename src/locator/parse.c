/* Splitting a Locator into its parts. */
#include "locator/text.h"

static bool is_scheme(haul_span scheme) {
    for (size_t i = 0; i < scheme.length; i++) {
        char c = scheme.text[i];
        if (!is_letter(c) && (i == 0 || !(is_digit(c) || c == '+' || c == '.' || c == '-')))
            return false;
    }
    return scheme.length > 0;
}

/* C0 with the final NUL, DEL, or C1 as UTF-8. */
static inline bool is_control(const char *at) {
    unsigned char c = (unsigned char)at[0];
    return c < 0x20 || c == 0x7F || (c == 0xC2 && ((unsigned char)at[1] & 0xE0) == 0x80);
}

/* Stops at a control character, or at one of the three marks, of which unused ones are 0. */
static inline const char *scan(const char *at, char first, char second, char third) {
    for (;; at++) {
        /* Every mark sorts before "@", so one comparison passes any letter. */
        if ((unsigned char)(*at - '@') < 0x7F - '@')
            continue;
        if (*at == first || *at == second || *at == third || is_control(at))
            return at;
    }
}

bool haul_locator_parse(const char *text, haul_locator *parts, haul_error *error) {
    const haul_span absent = {"", 0};
    *parts = (haul_locator){absent, absent, absent, absent};
    if (!text)
        return haul__locator_refuse_null(error);

    haul_locator found = *parts;
    const char *start = text;
    const char *at = scan(text, '#', '?', '/');
    if (at > text && at[-1] == ':' && at[0] == '/' && at[1] == '/') {
        found.scheme = span_between(text, at - 1);
        if (!is_scheme(found.scheme))
            return haul__locator_refuse(error, HAUL_ERROR_LOCATOR, span_of(text),
                                        "what comes before \"://\" is no scheme; use a letter and then letters, "
                                        "digits, \"+\", \".\" or \"-\", or put \"./\" before a file's name");
        start = at + 2;
    }
    at = scan(at, '#', '?', 0);
    found.path = span_between(start, at);
    if (*at == '?') {
        start = at + 1;
        at = scan(start, '#', 0, 0);
        found.instructor = span_between(start, at);
    }
    if (*at == '#') {
        start = at + 1;
        at = scan(start, 0, 0, 0);
        found.fragment = span_between(start, at);
    }
    if (*at != '\0')
        return haul__locator_refuse(error, HAUL_ERROR_LOCATOR, span_of(text),
                                    "it holds a control character; remove it, or write it as %XX");
    if (at - text >= HAUL_LOCATOR_MAX)
        return haul__locator_refuse(error, HAUL_ERROR_LIMIT, span_between(text, at),
                                    "it is longer than a Locator may be (HAUL_LOCATOR_MAX); use a shorter name");
    *parts = found;
    return true;
}
