/* A temporary folder and a pool of memory, both gone when the test ends. A call that cannot do its job fails the test.
 * Use it from the test's own thread. */
#ifndef TESTS_SCRATCH_H
#define TESTS_SCRATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct scratch scratch;

/* Owned by the scratch. A NUL follows the last byte, so text can be used as a string. */
typedef struct blob {
    char *data;
    size_t size;
} blob;

/* A cmocka test whose *state is a scratch. */
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)
int scratch_setup(void **state);
int scratch_teardown(void **state);

scratch *scratch_create(void);
void scratch_destroy(scratch *s);

/* Calls cleanup(argument) when the scratch goes, even if the test failed: last first, and before memory is freed. */
void scratch_defer(scratch *s, void (*cleanup)(void *argument), void *argument);

/* Zeroed memory. */
void *scratch_alloc(scratch *s, size_t size);
char *scratch_format(scratch *s, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The absolute path of the folder, and of a name in it. */
const char *scratch_root(const scratch *s);
char *scratch_path(scratch *s, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The same after "file://", with nothing escaped. */
char *scratch_locator(scratch *s, const char *name);

/* `name` is relative to the folder, or absolute. These three make the parents, and return the absolute path. */
char *scratch_mkdir(scratch *s, const char *name);
char *scratch_write(scratch *s, const char *name, const void *data, size_t size);
char *scratch_write_text(scratch *s, const char *name, const char *text);

blob scratch_read(scratch *s, const char *name);
bool scratch_exists(scratch *s, const char *name);
/* Removes a file, or a folder with all that it holds. */
void scratch_remove(scratch *s, const char *name);

/* The same seed gives the same bytes. The first does not compress; the second is text that does. */
blob scratch_random(scratch *s, uint64_t seed, size_t size);
blob scratch_compressible(scratch *s, uint64_t seed, size_t size);

/* Advances `seed`, which may start at any value. */
uint64_t random_next(uint64_t *seed);
size_t random_below(uint64_t *seed, size_t limit);

#endif
