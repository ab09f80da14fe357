#include "support/probe.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

const haul_type probe_type = {"probe"};

void doze(void) {
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
}

static void take_text(probe_value *value, const haul_bytes *bytes) {
    snprintf(value->text, sizeof value->text, "%.*s", (int)bytes->size, bytes->size ? (const char *)bytes->data : "");
}

static const void *load_probe(haul_loading *loading) {
    probe *state = loading->user;
    int turn = state->calls++;
    probe_value *value = haul_loading_alloc(loading, sizeof *value);
    if (!value)
        return NULL;
    value->turn = turn;
    take_text(value, &loading->bytes);
    snprintf(value->locator, sizeof value->locator, "%s", loading->locator);
    snprintf(value->instructor, sizeof value->instructor, "%s", loading->instructor);

    while (strcmp(value->text, "gate") == 0 && !state->gate_is_open)
        doze();
    while (strcmp(value->text, "linger") == 0 && !haul_loading_cancelled(loading))
        doze();
    if (strcmp(value->text, "fail") == 0)
        return haul_loading_fail(loading, "the probe was told to %s", value->text);
    if (strncmp(value->text, "read:", strlen("read:")) == 0) {
        haul_bytes other;
        haul_error error;
        if (!haul_read(loading->store, value->text + strlen("read:"), &other, &error))
            return haul_loading_fail(loading, "%s: %s", haul_error_name(error.code), error.message);
        take_text(value, &other);
        haul_bytes_release(&other);
    }
    state->values++;
    return value;
}

static void unload_probe(void *user, const void *value) {
    (void)value;
    ((probe *)user)->unloads++;
}

haul_loader probe_loader(probe *state) {
    static const char *const extensions[] = {"probe", NULL};
    return (haul_loader){&probe_type, extensions, .load = load_probe, .unload = unload_probe, .user = state};
}
