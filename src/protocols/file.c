#include "protocols/builtin.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/names.h"
#include "platform/walk.h"
#include "protocols/folders.h"

#include <inttypes.h>
#include <stdio.h>

/* So that a cancelled read of a huge file ends soon. */
enum { LARGEST_READ = 8 * 1024 * 1024 };

typedef struct open_file {
    haul__os_file file;
    haul__os_info info;
} open_file;

static haul_description describe(const haul__os_info *info) {
    haul_description description = {.size = info->size, .is_folder = info->kind == HAUL__OS_FOLDER};
    const uint64_t facts[] = {info->size, info->modified, info->identity};
    haul__hex version = haul__hash_hex(haul__hash_of(facts, sizeof facts));
    memcpy(description.version, version.text, sizeof version.text);
    return description;
}

static bool may_reach(const haul_request *request, const char *real) {
    char locator[HAUL_LOCATOR_MAX];
    return *real && haul_locator_from_path(real, HAUL_PATH_NATIVE, locator, sizeof locator, NULL) &&
           haul_request_may_reach(request, locator);
}

static bool check_reach(const haul_request *request, const char *path, const char *real, haul_error *error) {
    return may_reach(request, real) ||
           haul__fail(
               error, HAUL_ERROR_NOT_ALLOWED,
               "%s leads by a link to %s, outside the store's tree; add that folder to `allow` (--allow) if it is safe",
               path, real);
}

static bool resolve(const haul_request *request, const char *path, char *real, haul_error *error) {
    return haul__os_real_path(path, real, error) && check_reach(request, path, real, error);
}

static void cut_to_folder(char *path) {
    char *leaf = (char *)haul__name_leaf(path);
    leaf[leaf - path > 1 ? -1 : 0] = 0;
}

typedef struct neighbours {
    haul__suggestion suggestion;
    size_t seen;
} neighbours;

static bool consider(void *user, const char *name) {
    neighbours *self = user;
    haul__suggestion_consider(&self->suggestion, name);
    return ++self->seen < HAUL__SUGGESTION_CANDIDATES;
}

/* Looks beside the first part of the path that is missing. */
static void suggest(haul__folders *folders, const haul_request *request, char *real, haul_error *error) {
    char missing[HAUL_LOCATOR_MAX];
    haul__os_info info;
    do {
        (void)snprintf(missing, sizeof missing, "%s", haul__name_leaf(real));
        cut_to_folder(real);
    } while (*missing && !haul__os_stat(real, &info, NULL));
    neighbours near = {.suggestion.wanted = missing};
    if (may_reach(request, real))
        haul__folders_visit(folders, real, NULL, consider, &near);
    haul__suggestion_append(&near.suggestion, "check the name", error);
}

/* Links can make the spellings of a path exponentially many. */
enum { MOST_VARIANTS = 4, MOST_FOLDERS_SEARCHED = 256 };

typedef struct likes {
    const char *wanted;
    char found[MOST_VARIANTS][256];
    size_t count;
} likes;

static bool keep_like(void *user, const char *name) {
    likes *self = user;
    if (haul__names_alike(name, self->wanted) && strlen(name) < sizeof *self->found)
        memcpy(self->found[self->count++], name, strlen(name) + 1);
    return self->count < MOST_VARIANTS;
}

static void report_variant(haul_request *request, const char *path) {
    char locator[HAUL_LOCATOR_MAX];
    if (haul_locator_from_path(path, HAUL_PATH_NATIVE, locator, sizeof locator, NULL))
        haul_request_variant(request, locator);
}

static bool leads_inside(const haul_request *request, const char *path) {
    char real[HAUL_LOCATOR_MAX];
    return resolve(request, path, real, NULL);
}

typedef struct variant_search {
    haul__folders *folders;
    haul_request *request;
    size_t searched;
    char path[HAUL_LOCATOR_MAX]; /* as far as it has been found */
} variant_search;

/* Tries each spelling of the first part of `rest` in the folder that the first `at` bytes of the path name. */
static void report_variants_from(variant_search *self, size_t at, char *rest) {
    if (++self->searched > MOST_FOLDERS_SEARCHED)
        return;
    likes like = {.wanted = rest};
    char *slash = strchr(rest, '/');
    if (slash)
        *slash = 0;
    self->path[at] = 0;
    if (leads_inside(self->request, self->path))
        haul__folders_visit(self->folders, self->path, like.wanted, keep_like, &like);
    if (slash)
        *slash = '/';
    for (size_t i = 0; i < like.count; i++) {
        size_t end =
            at + (size_t)snprintf(self->path + at, sizeof self->path - at, "%s%s", like.found[i], slash ? "/" : "");
        if (end < sizeof self->path && slash)
            report_variants_from(self, end, slash + 1);
        else if (end < sizeof self->path)
            report_variant(self->request, self->path);
    }
}

/* The length of the first folder of `path` that is within reach, with its "/", or 0. */
static size_t reach_starts(const haul_request *request, char *path) {
    size_t at = 0;
    for (bool is_inside = false; !is_inside;) {
        char *slash = strchr(path + at, '/');
        if (!slash)
            return 0;
        at = (size_t)(slash - path) + 1;
        char first = path[at];
        path[at] = 0;
        is_inside = may_reach(request, path);
        path[at] = first;
    }
    return at;
}

static void report_variants(haul__folders *folders, haul_request *request, char *path) {
    size_t at = reach_starts(request, path);
    if (!at)
        return;
    variant_search search = {.folders = folders, .request = request};
    memcpy(search.path, path, at);
    report_variants_from(&search, at, path + at);
}

typedef struct exact_search {
    const char *wanted;
    bool is_found;
} exact_search;

static bool find_exact(void *user, const char *name) {
    exact_search *self = user;
    self->is_found = strcmp(name, self->wanted) == 0;
    return !self->is_found;
}

/* A file system that ignores letter case finds a file under every spelling. Refusing all but the true one leaves the
 * rest to report_variants, as on any other system. Links hide the true spelling, so the folders are asked. */
static bool is_spelt_exactly(haul__folders *folders, const haul_request *request, const char *path, const char *real) {
    haul__os_info info;
    if (!haul__os_may_ignore_case() || strcmp(path, real) == 0 || !haul__os_stat(real, &info, NULL))
        return true;
    char parts[HAUL_LOCATOR_MAX], folder[HAUL_LOCATOR_MAX];
    size_t start = reach_starts(request, memcpy(parts, path, strlen(path) + 1));
    for (size_t at = start, end; start && path[at]; at = end + (path[end] != 0)) {
        end = at + strcspn(path + at, "/");
        parts[end] = 0;
        exact_search search = {parts + at, strncmp(path, real, end + 1) == 0};
        (void)snprintf(folder, sizeof folder, "%.*s", (int)at, path);
        if (!search.is_found && !leads_inside(request, folder))
            return true;
        if (!search.is_found)
            haul__folders_visit(folders, folder, search.wanted, find_exact, &search);
        if (!search.is_found)
            return false;
    }
    return true;
}

static bool resolve_exactly(haul__folders *folders, const haul_request *request, const char *path, char *real,
                            haul_error *error) {
    if (!haul__os_real_path(path, real, error))
        return false;
    if (!is_spelt_exactly(folders, request, path, real))
        return haul__fail(error, HAUL_ERROR_NOT_FOUND, "cannot find %s as it is spelt; check the name", path);
    return check_reach(request, path, real, error);
}

static bool open_checked(haul__folders *folders, const haul_request *request, const char *path, open_file *opened,
                         haul_error *error) {
    if (haul__os_open_unlinked(path, &opened->file, &opened->info))
        return true;
    char real[HAUL_LOCATOR_MAX];
    if (!resolve_exactly(folders, request, path, real, error))
        return false;
    if (haul__os_open(real, &opened->file, &opened->info, error))
        return true;
    if (error->code == HAUL_ERROR_NOT_FOUND)
        suggest(folders, request, real, error);
    return false;
}

static bool read_file(haul__folders *folders, haul_request *request, const char *path, haul_error *error) {
    open_file opened;
    if (!open_checked(folders, request, path, &opened, error))
        return false;
    haul_description description = describe(&opened.info);
    bool ok = true, wanted = haul_request_describe(request, &description);
    for (uint64_t at = 0; ok && wanted && at < description.size;) {
        size_t size = 0;
        void *room = haul_request_room(request, &size);
        size = (size_t)HAUL__MIN(HAUL__MIN(size, LARGEST_READ), description.size - at);
        ok = !room || haul__os_read_at(opened.file, at, room, &size, error);
        wanted = ok && room && size && haul_request_send(request, room, size);
        at += size;
    }
    haul__os_close(opened.file);
    return ok;
}

static bool follows(void *user, const char *name, const char *target) {
    (void)name;
    return may_reach(user, target);
}

static bool list_name(void *user, const char *name) {
    return haul_request_list(user, name);
}

static bool inspect(haul__folders *folders, haul_request *request, const char *path, haul_error *error) {
    char real[HAUL_LOCATOR_MAX];
    haul__os_info info;
    if (!resolve_exactly(folders, request, path, real, error) || !haul__os_stat(real, &info, error))
        return false;
    haul_description description = describe(&info);
    if (request->operation == HAUL_OPERATION_STAT)
        return haul_request_describe(request, &description);
    if (!description.is_folder)
        return haul_request_list(request, "");
    return haul__walk(folders->allocator, real,
                      &(haul__walker){.follows = follows, .on_file = list_name, .user = request}, error);
}

static bool write_file(const haul_request *request, const char *path, haul_error *error) {
    char real[HAUL_LOCATOR_MAX], folder[HAUL_LOCATOR_MAX];
    if (!resolve(request, path, real, error))
        return false;
    memcpy(folder, real, strlen(real) + 1);
    cut_to_folder(folder);
    haul__os_draft draft;
    if (!haul__os_make_folders(folder, error) || !haul__os_draft_open(&draft, folder, error))
        return false;
    if (haul__os_draft_write(&draft, 0, request->data, request->size, error))
        return haul__os_draft_commit(&draft, real, true, error);
    haul__os_draft_discard(&draft);
    return false;
}

/* A link is removed itself, so both it and its target must lie where writing is allowed. */
static bool remove_file(haul__folders *folders, const haul_request *request, const char *path, haul_error *error) {
    char real[HAUL_LOCATOR_MAX], folder[HAUL_LOCATOR_MAX];
    if (!resolve_exactly(folders, request, path, real, error))
        return false;
    memcpy(folder, path, strlen(path) + 1);
    cut_to_folder(folder);
    return (strcmp(real, path) == 0 || resolve(request, folder, real, error)) && haul__os_remove(path, error);
}

static bool perform(haul__folders *folders, haul_request *request, haul_error *error) {
    char path[HAUL_LOCATOR_MAX];
    if (!haul__os_path_of(request->locator, path, error))
        return false;
    if (request->operation == HAUL_OPERATION_WRITE)
        return write_file(request, path, error);
    if (request->operation == HAUL_OPERATION_REMOVE)
        return remove_file(folders, request, path, error);
    bool ok = request->operation == HAUL_OPERATION_READ ? read_file(folders, request, path, error)
                                                        : inspect(folders, request, path, error);
    if (!ok && error->code == HAUL_ERROR_NOT_FOUND)
        report_variants(folders, request, path);
    return ok;
}

static void start(void *user, haul_request *request) {
    haul_error error = {0};
    haul_request_finish(request, perform(user, request, &error) ? NULL : &error);
}

static bool open_archive(void *user, haul_request *request, haul_file *file, haul_error *error) {
    haul__folders *folders = user;
    char path[HAUL_LOCATOR_MAX];
    open_file opened;
    if (!haul__os_path_of(request->locator, path, error) || !open_checked(folders, request, path, &opened, error))
        return false;
    file->description = describe(&opened.info);
    bool is_mapped = request->immutable &&
                     haul__os_map(folders->allocator, opened.file, opened.info.size, !request->scattered, &file->bytes);
    if (!is_mapped && (file->handle = haul__alloc(folders->allocator, sizeof opened))) {
        memcpy(file->handle, &opened, sizeof opened);
        return true;
    }
    haul__os_close(opened.file);
    return is_mapped || haul__fail_memory(error);
}

static bool read_at(void *user, void *handle, uint64_t offset, void *out, size_t size, haul_error *error) {
    (void)user;
    size_t count = size;
    return haul__os_read_at(((open_file *)handle)->file, offset, out, &count, error) &&
           (count == size || haul__fail(error, HAUL_ERROR_TRUNCATED,
                                        "it has shrunk to under %" PRIu64 " bytes; try again", offset + size));
}

static bool changed(void *user, void *handle) {
    (void)user;
    const open_file *opened = handle;
    haul__os_info now;
    return !haul__os_file_stat(opened->file, &now) || now.size != opened->info.size ||
           now.modified != opened->info.modified;
}

static void close_file(void *user, void *handle) {
    haul__os_close(((open_file *)handle)->file);
    haul__free(((haul__folders *)user)->allocator, handle, sizeof(open_file));
}

static void close_folders(void *user) {
    haul__folders *folders = user;
    haul__folders_free(folders);
    haul__free(folders->allocator, folders, sizeof *folders);
}

bool haul__file_protocol(const haul_allocator *allocator, haul_protocol *protocol, haul_error *error) {
    haul__folders *folders = haul__alloc_zeroed(allocator, 1, sizeof *folders);
    if (!folders)
        return haul__fail_memory(error);
    haul__folders_init(folders, allocator);
    *protocol = (haul_protocol){.scheme = "file",
                                .user = folders,
                                .start = start,
                                .open = open_archive,
                                .read_at = read_at,
                                .changed = changed,
                                .close_file = close_file,
                                .close = close_folders};
    return true;
}
