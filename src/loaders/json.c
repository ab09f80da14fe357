#include <haul/json.h>

#include "loaders/builtin.h"

#include <jansson.h>
#include <string.h>

const haul_type haul_type_json = {"json"};

/* jansson does not say what a tree takes, so the memory budget gets an estimate. */
enum { TREE_BYTES_PER_TEXT_BYTE = 8 };

static void release_tree(void *root) {
    json_decref(root);
}

static const void *load(haul_loading *loading) {
    const char *text = (const char *)loading->bytes.data;
    size_t size = loading->bytes.size;
    if (size >= 2 && (memcmp(text, "\xFF\xFE", 2) == 0 || memcmp(text, "\xFE\xFF", 2) == 0))
        return haul_loading_fail(loading, "it is UTF-16 text; save it as UTF-8");
    if (size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0) {
        text += 3;
        size -= 3;
    }
    if (!size)
        return haul_loading_fail(loading, "line 1, column 1: the file is empty, which is not JSON");

    json_error_t error;
    json_t *root = json_loadb(text, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (!root)
        return haul_loading_fail(loading, "line %d, column %d: %s", error.line, error.column ? error.column : 1,
                                 error.text);
    if (!haul_loading_defer(loading, release_tree, root, size * TREE_BYTES_PER_TEXT_BYTE))
        return NULL;
    haul_json *value = haul_loading_alloc(loading, sizeof *value);
    if (value)
        value->root = root;
    return value;
}

const haul_loader haul__json_loader = {
    .type = &haul_type_json, .extensions = (const char *const[]){"json", NULL}, .load = load};
