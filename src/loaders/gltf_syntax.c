/* Finished values wait on a stack until their array or object closes, and then move into the tree side by side.
 * Each function that reads takes the place to start at, and returns the place after, or NULL on a failure. */
#include "loaders/gltf_syntax.h"

#include "base/utf8.h"

#include <float.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST = (1 << 29) - 1, /* of a key, as `key_size` holds it */
    FIRST_STACK = 64,
    FIRST_BLOCK = 128,
    LARGEST_BLOCK = 1 << 17,
    FEW_MEMBERS = 16,
    DIGITS_THAT_FIT = 19,     /* in a uint64_t */
    DIGITS_THAT_MATTER = 768, /* the most that a point halfway between two doubles has */
    LARGEST_EXACT_POWER = 22
};

typedef struct parser {
    const gltf_memory *memory;
    const char *end, *cause, *wrong;
    gltf_value *stack;
    size_t height, capacity;
    size_t first;      /* where the items of the innermost open value start. That value lies just below them */
    gltf_value *block; /* what is left of the tree's newest block */
    size_t room, block_size;
} parser;

static const char *refuse(parser *p, const char *at, const char *cause) {
    p->wrong = at;
    p->cause = at == p->end ? "it ends too early" : cause;
    return NULL;
}

static inline unsigned char peek(const parser *p, const char *at) {
    return at < p->end ? (unsigned char)*at : 0;
}

static inline const char *skip_space(const parser *p, const char *at) {
    while (at < p->end && (unsigned char)*at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'))
        at++;
    return at;
}

static void *take_for_tree(const parser *p, size_t count, size_t size) {
    return p->memory->for_tree(p->memory->user, count * size);
}

static void *take_for_work(const parser *p, size_t count, size_t size) {
    return count <= SIZE_MAX / size ? p->memory->for_work(p->memory->user, count * size) : NULL;
}

/* Strings */

/* The code unit of a \uXXXX at `at`, or -1. */
static long code_unit(const parser *p, const char *at) {
    if (p->end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    long unit = 0;
    for (size_t i = 2; i < 6; i++) {
        int letter = at[i] | 0x20;
        if (at[i] >= '0' && at[i] <= '9')
            unit = unit * 16 + (at[i] - '0');
        else if (letter >= 'a' && letter <= 'f')
            unit = unit * 16 + (letter - 'a' + 10);
        else
            return -1;
    }
    return unit;
}

static const char *read_escape(parser *p, const char *at, long *code) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(letters, peek(p, at + 1), sizeof letters - 1);
    *code = letter ? meanings[letter - letters] : code_unit(p, at);
    if (*code <= 0)
        return refuse(p, at, *code ? "this is not one of JSON's escapes" : "\\u0000 is not allowed");
    if (*code < 0xD800 || *code > 0xDFFF)
        return at + (letter ? 2 : 6);
    long low = code_unit(p, at + 6);
    if (*code > 0xDBFF || low < 0xDC00 || low > 0xDFFF)
        return refuse(p, at, "this is half of a surrogate pair");
    *code = 0x10000 + (*code - 0xD800) * 0x400 + (low - 0xDC00);
    return at + 12;
}

static char *put_utf8(char *out, long code) {
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return out;
}

/* Replaces a string that has been checked with a decoded copy, which is never longer. */
static bool unescape(parser *p, gltf_value *string) {
    const char *at = string->text, *end = at + string->size;
    char *out = take_for_tree(p, string->size, 1);
    string->text = out;
    while (out && at && at < end) {
        long code;
        if (*at != '\\')
            *out++ = *at++;
        else if ((at = read_escape(p, at, &code)))
            out = put_utf8(out, code);
    }
    string->size = out ? (uint32_t)(out - string->text) : 0;
    return out != NULL;
}

/* Moves past ASCII that stands for itself, eight bytes at a time while it can. */
static inline const char *skip_plain(const parser *p, const char *at) {
    const uint64_t ones = UINT64_MAX / 255;
    for (uint64_t word; p->end - at >= 8; at += 8) {
        memcpy(&word, at, sizeof word);
        /* Some byte gets its top bit if any has it already, is below a space, or equals one of the two. */
        if ((word | (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones)) & ones * 0x80)
            break;
    }
    while (at < p->end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

static inline const char *read_string(parser *p, const char *quote, size_t longest, gltf_value *out) {
    const char *start = quote + 1, *at = start;
    bool has_escapes = false;
    while (peek(p, at = skip_plain(p, at)) != '"') {
        if (peek(p, at) < ' ')
            return refuse(p, at, "a control character in a string must be escaped");
        if (*at == '\\') {
            has_escapes = true;
            if (!(at = read_escape(p, at, &(long){0})))
                return NULL;
            continue;
        }
        size_t length = haul__utf8_length(at, (size_t)(p->end - at));
        if (!length)
            return refuse(p, at, "this is not UTF-8");
        at += length;
    }
    if ((size_t)(at - start) > longest)
        return refuse(p, quote, "the string is too long");
    out->type = GLTF_STRING;
    out->text = start;
    out->size = (uint32_t)(at - start);
    return !has_escapes || unescape(p, out) ? at + 1 : NULL;
}

/* Numbers */

/* Appends one digit or more to `*number`, which may wrap. */
static inline const char *read_digits(parser *p, const char *start, uint64_t *number) {
    const char *at = start;
    uint64_t sum = *number;
    for (unsigned digit; (digit = peek(p, at) - (unsigned)'0') < 10; at++)
        sum = sum * 10 + digit;
    *number = sum;
    return at > start ? at : refuse(p, at, "a digit must come here");
}

static const char *read_exponent(parser *p, const char *at, long long *exponent) {
    bool is_negative = peek(p, at) == '-';
    at += is_negative || peek(p, at) == '+';
    const char *end = read_digits(p, at, &(uint64_t){0});
    long long size = 0;
    for (; end && at < end && size < LLONG_MAX / 100; at++) /* no text has the digits to make up for more */
        size = size * 10 + (*at - '0');
    *exponent += is_negative ? -size : size;
    return end;
}

/* The digits from `at` to `end`, less any point, times ten to `exponent`. strtod rounds correctly, and without a point
 * the locale means nothing to it. */
static double round_digits(const char *at, const char *end, long long exponent) {
    char text[DIGITS_THAT_MATTER + 32];
    size_t used = 0;
    bool has_more = false;
    for (; at < end; at++) {
        if (*at == '.' || (*at == '0' && !used))
            continue;
        if (used < DIGITS_THAT_MATTER) {
            text[used++] = *at;
        } else {
            has_more = has_more || *at != '0';
            exponent++;
        }
    }
    text[used++] = has_more ? '1' : '0'; /* so that what was cut still breaks a tie */
    (void)snprintf(text + used, sizeof text - used, "e%lld", exponent - 1);
    return strtod(text, NULL);
}

static inline const char *read_number(parser *p, const char *start, gltf_value *out) {
    static const double powers[LARGEST_EXACT_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                           1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                           1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    bool is_negative = *start == '-';
    uint64_t digits = 0;
    const char *first = start + is_negative, *point = read_digits(p, first, &digits), *last = point;
    if (!point)
        return NULL;
    if (*first == '0' && point - first > 1)
        return refuse(p, first, "a number must not start with a needless 0");
    if (peek(p, point) == '.' && !(last = read_digits(p, point + 1, &digits)))
        return NULL;
    long long exponent = last > point ? point + 1 - last : 0;
    const char *end = (peek(p, last) | 0x20) == 'e' ? read_exponent(p, last + 1, &exponent) : last;
    if (!end)
        return NULL;

    bool fits = last - first <= DIGITS_THAT_FIT;
    if (end == point && fits && digits <= (uint64_t)INT64_MAX + is_negative) {
        out->type = GLTF_INTEGER;
        out->integer = is_negative && digits ? -(int64_t)(digits - 1) - 1 : (int64_t)digits;
        return end;
    }
    /* Where both operands are exact, one operation rounds correctly. */
    double real = FLT_EVAL_METHOD != 0 || !fits || digits >> DBL_MANT_DIG || llabs(exponent) > LARGEST_EXACT_POWER
                      ? round_digits(first, last, exponent)
                  : exponent < 0 ? (double)digits / powers[-exponent]
                                 : (double)digits * powers[exponent];
    out->type = GLTF_REAL;
    out->real = is_negative ? -real : real;
    return real <= DBL_MAX ? end : refuse(p, start, "the number is too large");
}

static inline const char *read_scalar(parser *p, const char *at, gltf_value *out) {
    static const char *const words[] = {[GLTF_NULL] = "null", [GLTF_FALSE] = "false", [GLTF_TRUE] = "true"};
    unsigned char first = peek(p, at);
    if (first == '"')
        return read_string(p, at, UINT32_MAX, out);
    if (first == '-' || (first >= '0' && first <= '9'))
        return read_number(p, at, out);
    out->type = first == 't' ? GLTF_TRUE : first == 'f' ? GLTF_FALSE : GLTF_NULL;
    size_t length = strlen(words[out->type]);
    return (size_t)(p->end - at) >= length && memcmp(at, words[out->type], length) == 0
               ? at + length
               : refuse(p, at, "a value must come here");
}

/* Arrays and objects */

static inline bool same_key(const gltf_value *a, const gltf_value *b) {
    return a->key_size == b->key_size && memcmp(a->key, b->key, a->key_size) == 0;
}

static bool may_repeat_a_key(const gltf_value *members, size_t count) {
    for (size_t i = 1; i < count; i++)
        for (size_t k = 0; k < i; k++)
            if (count > FEW_MEMBERS || same_key(&members[i], &members[k]))
                return true;
    return false;
}

static int by_key_then_place(const void *left, const void *right) {
    const gltf_value *a = *(const gltf_value *const *)left, *b = *(const gltf_value *const *)right;
    int order = a->key_size == b->key_size ? memcmp(a->key, b->key, a->key_size) : a->key_size < b->key_size ? -1 : 1;
    return order ? order : (a > b) - (a < b);
}

static bool merge_repeated_keys(const parser *p, gltf_value *members, size_t *count) {
    gltf_value **sorted = take_for_work(p, *count, sizeof(gltf_value *));
    if (!sorted)
        return false;
    for (size_t i = 0; i < *count; i++)
        sorted[i] = &members[i];
    qsort(sorted, *count, sizeof(gltf_value *), by_key_then_place);
    for (size_t i = *count - 1; i > 0; i--)
        if (same_key(sorted[i - 1], sorted[i])) {
            *sorted[i - 1] = *sorted[i];
            sorted[i]->key = NULL;
        }
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (members[i].key)
            members[kept++] = members[i];
    *count = kept;
    return true;
}

static inline gltf_value *push(parser *p) {
    if (p->height == p->capacity) {
        size_t capacity = p->capacity ? 2 * p->capacity : FIRST_STACK;
        gltf_value *stack = capacity <= UINT32_MAX ? take_for_work(p, capacity, sizeof *stack) : NULL;
        if (!stack)
            return NULL;
        p->stack = p->stack ? memcpy(stack, p->stack, p->height * sizeof *stack) : stack;
        p->capacity = capacity;
    }
    p->stack[p->height] = (gltf_value){0};
    return &p->stack[p->height++];
}

static gltf_value *place_in_tree(parser *p, size_t count) {
    if (count > p->room) {
        if (count > p->block_size / 8)
            return take_for_tree(p, count, sizeof(gltf_value));
        if (!(p->block = take_for_tree(p, p->block_size, sizeof(gltf_value))))
            return NULL;
        p->room = p->block_size;
        p->block_size *= p->block_size < LARGEST_BLOCK ? 2 : 1;
    }
    p->room -= count;
    p->block += count;
    return p->block - count;
}

/* While a value is open, its `size` holds the `first` of the one around it. */
static bool close_innermost(parser *p) {
    gltf_value *owner = &p->stack[p->first - 1], *items = owner + 1;
    size_t count = p->height - p->first;
    if (owner->type == GLTF_OBJECT && may_repeat_a_key(items, count) && !merge_repeated_keys(p, items, &count))
        return false;
    gltf_value *placed = count ? place_in_tree(p, count) : NULL;
    owner->items = placed ? memcpy(placed, items, count * sizeof *items) : NULL;
    p->height = p->first;
    p->first = owner->size;
    owner->size = (uint32_t)count;
    return placed || !count;
}

static inline const char *read_key(parser *p, const char *at, gltf_value *member) {
    gltf_value key;
    if (peek(p, at) != '"')
        return refuse(p, at, "a key in double quotes must come here");
    if (!(at = read_string(p, at, LONGEST, &key)))
        return NULL;
    member->key = key.text;
    member->key_size = key.size & LONGEST;
    at = skip_space(p, at);
    return peek(p, at) == ':' ? skip_space(p, at + 1) : refuse(p, at, "a colon must come here");
}

/* The bracket that would close the innermost open value, or 0. */
static inline unsigned char closer_of(const parser *p) {
    return !p->first ? 0 : p->stack[p->first - 1].type == GLTF_OBJECT ? '}' : ']';
}

static const char *read_document(parser *p, const char *at) {
    unsigned char closer = 0;
    for (size_t depth = 0;; at++) {
        gltf_value *value = push(p);
        at = skip_space(p, at);
        if (!value || (closer == '}' && !(at = read_key(p, at, value))))
            return NULL;
        if (depth == GLTF_DEEPEST)
            return refuse(p, at, "it is nested too deeply");
        if (peek(p, at) == '{' || peek(p, at) == '[') {
            value->type = *at == '{' ? GLTF_OBJECT : GLTF_ARRAY;
            value->size = (uint32_t)p->first;
            p->first = p->height;
            depth++;
            closer = closer_of(p);
            if (peek(p, skip_space(p, at + 1)) != closer)
                continue;
            at++;
        } else if (!(at = read_scalar(p, at, value))) {
            return NULL;
        }
        for (; depth && peek(p, at = skip_space(p, at)) == closer; at++, depth--) {
            if (!close_innermost(p))
                return NULL;
            closer = closer_of(p);
        }
        if (!depth)
            return skip_space(p, at);
        if (peek(p, at) != ',')
            return refuse(p, at, closer == '}' ? "a comma or } must come here" : "a comma or ] must come here");
    }
}

bool haul__gltf_parse(const char *text, size_t size, const gltf_memory *memory, gltf_value *root,
                      gltf_mistake *mistake) {
    parser p = {memory, text + size, .wrong = text, .block_size = FIRST_BLOCK};
    const char *rest = read_document(&p, text);
    if (rest == p.end) {
        *root = p.stack[0];
        return true;
    }
    if (rest)
        refuse(&p, rest, "something follows the end of the document");
    *mistake = (gltf_mistake){p.cause, 1, 1};
    for (const char *at = text; at < p.wrong; at++) {
        mistake->line += *at == '\n';
        mistake->column = *at == '\n' ? 1 : mistake->column + ((*at & 0xC0) != 0x80);
    }
    return false;
}
