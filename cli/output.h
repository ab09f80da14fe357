/* Data goes to stdout and messages to stderr. Nothing that a user or a file supplied reaches either as a control
 * character, except the bytes that `cat` was asked for. */
#ifndef HAUL_CLI_OUTPUT_H
#define HAUL_CLI_OUTPUT_H

#include "attributes.h"

#include <haul/locator.h>

#include <jansson.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

typedef struct printable_text {
    char text[HAUL_LOCATOR_MAX];
} printable_text;

/* Spells control characters and bytes that are not UTF-8 as %XX, and cuts overlong text short. Returns `out->text`. */
const char *printable(const char *text, printable_text *out);

typedef struct size_text {
    char text[24];
} size_text;

/* As in "812 B" and "3.4 MiB". Returns `out->text`. */
const char *readable_size(uint64_t bytes, size_text *out);

/* The ending of a noun that is counted: "s" or "". */
const char *plural(size_t count);

/* One line on stderr, after "haul: ". */
void say(const char *format, ...) FORMATS(1, 2);
void say_list(const char *format, va_list values) FORMATS(1, 0);

/* As a library callback. */
void say_message(void *user, const char *message);

/* Says the error and returns STATUS_FAILED. */
int say_error(const haul_error *error);

_Noreturn void out_of_memory(void);

/* Returns `allocated`, or exits if it is NULL. */
void *need_memory(void *allocated) NEVER_NULL;

/* Prints `value` on one line, flushes it and releases it. */
void print_json_line(json_t *value, size_t flags);

/* Whether stdout has taken all so far. Call it straight after writing, while errno still holds the cause. */
bool output_is_good(void);

/* Flushes stdout. Returns `status`, or says why output was lost and returns STATUS_FAILED. */
int finish_output(int status);

#endif
