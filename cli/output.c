#include "output.h"

#include "command.h"
#include "progress_bar.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int output_errno;

const char *printable(const char *text, printable_text *out) {
    static const char ellipsis[] = "...";
    char *next = out->text, *end = out->text + sizeof out->text - sizeof ellipsis;
    *next = '\0';
    while (*text) {
        /* haul_locator_escape knows what is unsafe to print, but would also escape a Locator's own punctuation. */
        haul_span run = {text, strcspn(text, ":#?%\\")};
        if (end - next < 2 || !haul_locator_escape(run, next, (size_t)(end - next), NULL)) {
            memcpy(next, ellipsis, sizeof ellipsis);
            break;
        }
        next += strlen(next);
        text += run.length;
        if (*text)
            *next++ = *text++;
        *next = '\0';
    }
    return out->text;
}

const char *readable_size(uint64_t bytes, size_text *out) {
    if (bytes < 1024) {
        snprintf(out->text, sizeof out->text, "%" PRIu64 " B", bytes);
        return out->text;
    }
    const char *prefix = "KMGTPE";
    double amount = (double)bytes / 1024;
    for (; amount >= 1024; prefix++)
        amount /= 1024;
    snprintf(out->text, sizeof out->text, "%.1f %ciB", amount, *prefix);
    return out->text;
}

const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

void say_list(const char *format, va_list values) {
    char message[2048];
    vsnprintf(message, sizeof message, format, values);
    printable_text safe;
    progress_bar_clear();
    fprintf(stderr, "haul: %s\n", printable(message, &safe));
    fflush(stderr);
}

void say(const char *format, ...) {
    va_list values;
    va_start(values, format);
    say_list(format, values);
    va_end(values);
}

void say_message(void *user, const char *message) {
    (void)user;
    say("%s", message);
}

int say_error(const haul_error *error) {
    say("%s", error->message);
    return STATUS_FAILED;
}

void out_of_memory(void) {
    say("out of memory");
    exit(STATUS_FAILED);
}

void *need_memory(void *allocated) {
    if (!allocated)
        out_of_memory();
    return allocated;
}

void print_json_line(json_t *value, size_t flags) {
    char *line = need_memory(json_dumps(need_memory(value), flags | JSON_COMPACT));
    puts(line);
    fflush(stdout);
    output_is_good();
    free(line);
    json_decref(value);
}

bool output_is_good(void) {
    if (ferror(stdout) && !output_errno)
        output_errno = errno ? errno : EIO;
    return !output_errno;
}

int finish_output(int status) {
    fflush(stdout);
    if (output_is_good())
        return status;
    say("cannot write to standard output: %s", strerror(output_errno));
    return STATUS_FAILED;
}
