#include "gl.h"

#include <string.h>

gl_functions gl;

#ifdef __EMSCRIPTEN__
/* Naming each function links only those. */
#define FILL_IN(result, name, ...) gl.name = gl##name;
#else
#define FILL_IN(result, name, ...) found = load(&gl.name, find("gl" #name)) && found;

/* ISO C has no cast from a data pointer to a function pointer. */
static bool load(void *function, void *address) {
    memcpy(function, &address, sizeof address);
    return address;
}
#endif

bool gl_load(void *(*find)(const char *name)) {
    (void)find;
    bool found = true;
    GL_FUNCTIONS(FILL_IN)
    return found;
}
