/* What `haul serve` may hand out. A name is a path below the served folder, with no empty part. */
#ifndef HAUL_CLI_SERVE_FILES_H
#define HAUL_CLI_SERVE_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef intptr_t served_file;

/* Tells a file's contents apart. All zero for a file that is missing. */
typedef struct file_version {
    uint64_t size, identity;
    int64_t modified, changed;
} file_version;

bool is_same_version(file_version a, file_version b);

/* Decodes a request's path into `name`, which holds HAUL_LOCATOR_MAX. False for a dot-file, "..", and any spelling that
 * another system might read as a different path. */
bool name_of_path(const char *path, char *name);

/* Opens a regular file that lies in the folder, and in no dot-folder, once links are followed. Otherwise returns -1,
 * with `errno` ENOENT for all that is not to be served. */
served_file open_served(const char *folder, const char *name, file_version *version);
file_version current_version(served_file file);
/* Returns how many bytes it read. */
size_t read_served(served_file file, uint64_t offset, void *out, size_t size);
void close_served(served_file file);

/* What open_served would give. It is quick while that is still `last`. */
file_version served_version(const char *folder, const char *name, file_version last);

/* Whether it belongs to a packed release and is named by its content. */
bool is_immutable(const char *folder, const char *name);

const char *content_type_of(const char *name);

#endif
