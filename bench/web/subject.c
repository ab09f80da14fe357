/* haul in the page, with default options. page.mjs calls `step` until every file has come. */
#include <haul/haul.h>

#include <emscripten.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOADS_A_STEP = 500 };

void add_locator(const char *locator);
void begin(const char *source);
void step(uint32_t budget_us);

/* clang-format off */
EM_JS(void, consume, (const uint8_t* data, size_t size), { Module.consume(HEAPU8.buffer, data, size); })
/* clang-format on */

static haul_store *store;
static char **locators;
static size_t count, asked;

static void fail(const haul_error *error) {
    fprintf(stderr, "%s\n", error->message);
    abort();
}

static void on_done(haul_store *from, haul_asset asset, haul_state state, void *user) {
    const haul_bytes *bytes = haul_get(from, asset, &haul_type_bytes);
    (void)user;
    if (state != HAUL_READY)
        fail(haul_error_of(from, asset));
    consume(bytes->data, bytes->size);
}

EMSCRIPTEN_KEEPALIVE void add_locator(const char *locator) {
    size_t size = strlen(locator) + 1;
    char *copy = malloc(size), **longer = realloc(locators, (count + 1) * sizeof *locators);
    if (!copy || !longer)
        abort();
    locators = longer;
    locators[count++] = memcpy(copy, locator, size);
}

EMSCRIPTEN_KEEPALIVE void begin(const char *source) {
    haul_error error;
    if (!(store = haul_open(source, NULL, &error)))
        fail(&error);
}

EMSCRIPTEN_KEEPALIVE void step(uint32_t budget_us) {
    for (int i = 0; i < LOADS_A_STEP && asked < count; i++)
        haul_load(store, locators[asked++], &(haul_load_options){.type = &haul_type_bytes, .on_done = on_done});
    haul_update(store, budget_us);
}
