/* Files and folders. Paths are UTF-8, in buffers of HAUL_LOCATOR_MAX bytes. Errors name the path.
 * Those that come out have "/" between folders on every system. */
#ifndef HAUL_PLATFORM_FILES_H
#define HAUL_PLATFORM_FILES_H

#include <haul/haul.h>
#include <haul/locator.h>

typedef intptr_t haul__os_file;

typedef enum haul__os_kind { HAUL__OS_FILE, HAUL__OS_FOLDER, HAUL__OS_LINK, HAUL__OS_OTHER } haul__os_kind;

typedef struct haul__os_info {
    haul__os_kind kind;
    uint64_t size;
    uint64_t modified, identity; /* together with the size, they change when the content does */
    uint64_t allocated;          /* on the disk; less than the size if it has holes */
    uint64_t changed;            /* as `modified`, in nanoseconds, but no program can set it back. 0 if unknown */
} haul__os_info;

bool haul__os_path_of(const char *locator, char *out, haul_error *error);
/* Whether a file may answer to another letter case than its own. Its real path then shows the true one. */
bool haul__os_may_ignore_case(void);

/* Follows links. */
bool haul__os_stat(const char *path, haul__os_info *info, haul_error *error);
bool haul__os_file_stat(haul__os_file file, haul__os_info *info);

/* The absolute path with every link resolved. The parts of `path` that do not exist yet are kept as they are. */
bool haul__os_real_path(const char *path, char *out, haul_error *error);

/* Opens a regular file. */
bool haul__os_open(const char *path, haul__os_file *file, haul__os_info *info, haul_error *error);
/* The same, but only if the OS can vouch in one step that no link is on the way, and that the path is spelt as
 * the file is. False says nothing more. */
bool haul__os_open_unlinked(const char *path, haul__os_file *file, haul__os_info *info);
/* Reads fewer than `*size` bytes only at the end of the file. */
bool haul__os_read_at(haul__os_file file, uint64_t offset, void *out, size_t *size, haul_error *error);
/* `is_bulk`: long runs of it will be read, so large pages pay off. */
bool haul__os_map(const haul_allocator *allocator, haul__os_file file, uint64_t size, bool is_bulk, haul_bytes *bytes);
void haul__os_close(haul__os_file file);

/* A file with no name, for reading and writing, that is gone once it is closed or the process dies. With a NULL
 * `folder` it lies where the system keeps large temporary files. */
bool haul__os_temporary(const char *folder, haul__os_file *file, haul_error *error);
/* `shown` is what an error calls the file. */
bool haul__os_write_at(haul__os_file file, uint64_t offset, const void *data, size_t size, const char *shown,
                       haul_error *error);
/* These wait for the disk: for a file's bytes, and for the names in a folder. */
bool haul__os_sync(haul__os_file file, const char *shown, haul_error *error);
void haul__os_sync_folder(const char *folder);

/* Calls `visit` for each name in one folder, in no order, until it returns false. Links are not followed. */
typedef bool (*haul__os_visitor)(void *user, const char *name, haul__os_kind kind);
bool haul__os_list(const char *folder, haul__os_visitor visit, void *user, haul_error *error);

bool haul__os_make_folders(const char *folder, haul_error *error);
bool haul__os_remove(const char *path, haul_error *error);

/* A file that nobody sees until it is committed, and that then replaces any other at once. */
typedef struct haul__os_draft {
    haul__os_file file;
    bool is_named;
    char path[HAUL_LOCATOR_MAX];
} haul__os_draft;

bool haul__os_draft_open(haul__os_draft *draft, const char *folder, haul_error *error);
bool haul__os_draft_write(haul__os_draft *draft, uint64_t offset, const void *data, size_t size, haul_error *error);
/* Ends the draft, also on failure. `durable` waits for the disk; without it, call haul__os_flush later. */
bool haul__os_draft_commit(haul__os_draft *draft, const char *path, bool durable, haul_error *error);
void haul__os_draft_discard(haul__os_draft *draft);
bool haul__os_flush(const char *folder, haul_error *error);

/* The standard streams. */
typedef enum haul__os_stream { HAUL__OS_OUT, HAUL__OS_ERR } haul__os_stream;

void haul__os_pause(uint32_t wait_ms);
bool haul__os_input_ready(uint32_t wait_ms);
/* Reads what is there; `*size` becomes 0 at the end. */
bool haul__os_input_read(void *out, size_t *size, haul_error *error);
bool haul__os_stream_write(haul__os_stream stream, const void *data, size_t size, haul_error *error);

#endif
