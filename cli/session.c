#include "session.h"

#include "operands.h"
#include "output.h"
#include "system.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RETRIES = 100 };

static int choose_named_bundle(void *user, const char *name, const haul_bundle_info *candidates, size_t count) {
    (void)name;
    session *self = user;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(candidates[i].name, self->bundle) == 0) {
            self->bundle_was_offered = true;
            return (int)i;
        }
    }
    if (count > 0)
        snprintf(self->other_bundle, sizeof self->other_bundle, "%s", candidates[0].name);
    return HAUL_BUNDLE_DECLINE;
}

static void set_chooser(session *self, const arguments *args, haul_bundle_chooser chooser) {
    if (self->options.use_bundle && self->options.use_bundle != chooser)
        misuse(args, "give --bundle or --no-bundles, not both");
    self->options.use_bundle = chooser;
}

/* To the library a zero means the default, so "none" has a value of its own. */
static int count_value(const arguments *args, int highest, int none) {
    int count = integer_value(args, 0, highest);
    return count == 0 ? none : count;
}

static void add_preferences(session *self, const arguments *args) {
    for (const char *next = args->value;; next++) {
        next += strspn(next, " ");
        size_t length = strcspn(next, ",");
        if (length == 0)
            misuse(args, "--prefer takes names with commas between them, such as fr,2x");
        char *name = need_memory(strdup(next));
        name[length] = '\0';
        string_list_add(&self->preferences, name);
        free(name);
        next += length;
        if (!*next)
            return;
    }
}

int session_next_option(session *self, arguments *args) {
    for (;;) {
        int option = next_option(args);
        switch (option) {
        case OPTION_FROM:
            if (!*args->value)
                misuse(args, "--from is empty; give a folder, URL or archive");
            self->from = args->value;
            break;
        case OPTION_ALLOW:
            if (!*args->value)
                misuse(args, "--allow is empty; give a folder or a Locator prefix");
            string_list_add(&self->allow, args->value);
            break;
        case OPTION_HEADER:
            if (!strchr(args->value, ':') || strpbrk(args->value, "\r\n"))
                misuse(args, "--header takes one line of the form 'Name: value'");
            string_list_add(&self->headers, args->value);
            break;
        case OPTION_CA_FILE:
            self->options.http.ca_file = args->value;
            break;
        case OPTION_TIMEOUT:
            self->options.http.timeout_ms = milliseconds_value(args);
            break;
        case OPTION_RETRIES:
            self->options.retries = count_value(args, MOST_RETRIES, HAUL_NO_RETRIES);
            break;
        case OPTION_THREADS:
            self->options.threads = count_value(args, MOST_THREADS, HAUL_NO_THREADS);
            break;
        case OPTION_CACHE:
            if (!*args->value)
                misuse(args, "--cache is empty; give a folder");
            self->options.cache_dir = args->value;
            break;
        case OPTION_CACHE_SIZE:
            self->options.cache_size = size_value(args);
            break;
        case OPTION_NO_BUNDLES:
            set_chooser(self, args, HAUL_BUNDLE_NEVER);
            break;
        case OPTION_BUNDLE:
            set_chooser(self, args, choose_named_bundle);
            self->bundle = args->value;
            break;
        case OPTION_MOUNT:
            if (!*args->value)
                misuse(args, "--mount is empty; give a folder, URL or archive");
            string_list_add(&self->mounts, args->value);
            break;
        case OPTION_PREFER:
            add_preferences(self, args);
            break;
        default:
            return option;
        }
    }
}

bool session_take_operands(session *self, const arguments *args, haul_error *error) {
    char working_folder[HAUL_LOCATOR_MAX], converted[HAUL_LOCATOR_MAX], folder[HAUL_LOCATOR_MAX];
    if (!self->from && !source_locator(".", working_folder, error))
        return false;
    for (size_t i = 0; i < args->operand_count; i++) {
        const char *locator = args->operands[i];
        if (!self->from && path_operand_locator(locator, working_folder, converted))
            locator = converted;
        string_list_add(&self->locators, locator);
        if (folder_to_allow(locator, folder))
            string_list_add(&self->allow, folder);
    }
    /* The store goes through this list for each absolute Locator. */
    string_list_make_unique(&self->allow);
    return true;
}

/* A URL's query and a file's own name may hold "=" too. */
static bool mount(session *self, char *text, haul_error *error) {
    char *mark = text + strcspn(text, "=:");
    if (*mark != '=' || path_exists(text))
        return haul_mount(self->store, text, NULL, error);
    *mark = '\0';
    return haul_mount(self->store, mark + 1, &(haul_mount_options){.prefix = text}, error);
}

bool session_open(session *self, const char *source, haul_error *error) {
    self->options.allow = (const char *const *)self->allow.items;
    self->options.http.headers = (const char *const *)self->headers.items;
    self->options.preferences = (const char *const *)self->preferences.items;
    self->options.on_warning = say_message;
    self->options.user = self;
    self->store = haul_open(source, &self->options, error);
    bool ok = self->store != NULL;
    for (size_t i = 0; ok && i < self->mounts.count; i++)
        ok = mount(self, self->mounts.items[i], error);
    return ok;
}

bool session_open_for_reading(session *self, const arguments *args, haul_error *error) {
    return session_take_operands(self, args, error) && session_open(self, self->from ? self->from : ".", error);
}

void session_check_bundle(const session *self) {
    if (!self->bundle || self->bundle_was_offered)
        return;
    if (*self->other_bundle)
        say("--bundle had no effect: no bundle named '%s' was among the choices, such as '%s'", self->bundle,
            self->other_bundle);
    else
        say("--bundle had no effect: no bundle named '%s' was among the choices", self->bundle);
}

void session_close(session *self) {
    if (self->store && haul_is_offline(self->store))
        say("offline: the server gave no answer that could be used, so the cache stood in for it");
    haul_close(self->store);
    string_list_free(&self->locators);
    string_list_free(&self->allow);
    string_list_free(&self->headers);
    string_list_free(&self->preferences);
    string_list_free(&self->mounts);
}
