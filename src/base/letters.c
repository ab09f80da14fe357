#include "base/letters.h"

#include "base/names.h"
#include "base/utf8.h"

#include <string.h>

bool haul__is_ascii(const char *text) {
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

#ifdef HAUL_WITH_UTF8PROC
#include <utf8proc.h>

enum { LONGEST_DECOMPOSITION = 4, FIRST_HANGUL_VOWEL = 0x1160, LAST_HANGUL_TAIL = 0x11FF };

/* Returns the character's length, or 0 if there is none. */
static size_t decode(const char *text, size_t size, int32_t *point) {
    size_t length = haul__utf8_length(text, size);
    if (length)
        (void)utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)length, point);
    return length;
}

static bool continues_letter(int32_t point) {
    utf8proc_category_t category = utf8proc_category(point);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC || category == UTF8PROC_CATEGORY_ME ||
           (point >= FIRST_HANGUL_VOWEL && point <= LAST_HANGUL_TAIL);
}

static void add_in_order(haul__letter *letter, int32_t point) {
    int rank = utf8proc_get_property(point)->combining_class;
    size_t at = letter->count++;
    for (; rank && at && utf8proc_get_property(letter->points[at - 1])->combining_class > rank; at--)
        letter->points[at] = letter->points[at - 1];
    letter->points[at] = point;
}

static void add_decomposed(haul__letter *letter, int32_t point) {
    int32_t parts[LONGEST_DECOMPOSITION];
    utf8proc_ssize_t count = utf8proc_decompose_char(point, parts, LONGEST_DECOMPOSITION, UTF8PROC_DECOMPOSE, NULL);
    if (count < 1 || count > LONGEST_DECOMPOSITION)
        count = 1, parts[0] = point;
    for (utf8proc_ssize_t i = 0; i < count; i++)
        add_in_order(letter, parts[i]);
}

static size_t read_unicode(const char *text, size_t size, haul__letter *letter) {
    size_t used = 0, length;
    int32_t point, last = 0;
    letter->count = 0;
    while (used < size && letter->count + LONGEST_DECOMPOSITION <= HAUL__LETTER_POINTS &&
           (length = decode(text + used, size - used, &point)) != 0 && (!used || continues_letter(point))) {
        add_decomposed(letter, last = point);
        used += length;
    }
    /* By way of the capital, which is what the two small sigmas have in common. */
    for (size_t i = 0; i < letter->count; i++)
        letter->points[i] = utf8proc_tolower(utf8proc_toupper(letter->points[i]));
    if (last >= 0x80 && letter->count == 1 && letter->points[0] < 0x80)
        letter->points[0] = last;
    return used;
}

size_t haul__letter_fold_fully(const haul__letter *letter, int32_t *out) {
    size_t used = 0;
    for (size_t i = 0; i < letter->count; i++) {
        int32_t point = letter->points[i];
        utf8proc_ssize_t count = point < 0x80 ? 0
                                              : utf8proc_decompose_char(point, out + used, LONGEST_DECOMPOSITION,
                                                                        UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD, NULL);
        if (count < 1 || count > LONGEST_DECOMPOSITION)
            count = 1, out[used] = point;
        used += (size_t)count;
    }
    return used;
}

const char *haul__letters_caveat(const char *name) {
    (void)name;
    return "";
}
#else
const char *haul__letters_caveat(const char *name) {
    return haul__is_ascii(name) ? "" : " (to match other cases and forms, build haul with -DHAUL_WITH_UTF8PROC=ON)";
}

size_t haul__letter_fold_fully(const haul__letter *letter, int32_t *out) {
    memcpy(out, letter->points, letter->count * sizeof *out);
    return letter->count;
}

static size_t read_unicode(const char *text, size_t size, haul__letter *letter) {
    letter->count = haul__utf8_length(text, size);
    for (size_t i = 0; i < letter->count; i++)
        letter->points[i] = (unsigned char)haul__lower(text[i]);
    return letter->count;
}
#endif

size_t haul__letter_read(const char *text, size_t size, haul__letter *letter) {
    /* What structures a name or a pattern takes no marks. */
    bool is_bare =
        !(*text & 0x80) && (!*text || size == 1 || !(text[1] & 0x80) || *text == '/' || *text == '*' || *text == '?');
    size_t used = is_bare ? 0 : read_unicode(text, size, letter);
    if (used)
        return used;
    letter->points[0] = is_bare ? haul__lower(*text) : -(int32_t)(unsigned char)*text;
    letter->count = 1;
    return 1;
}
