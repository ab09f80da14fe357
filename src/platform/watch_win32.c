#include "platform/win32.h"

#include "base/map.h"
#include "base/names.h"
#include "platform/system.h"
#include "platform/walk.h"
#include "platform/watch.h"

#include <string.h>

/* A share refuses a larger buffer. */
enum { NOTICES_SIZE = 64 * 1024, ROOT_CHECK_MS = 100 };

/* Windows reports a change under the file's real name only. */
typedef struct link {
    struct link *next;
    const char *name, *target; /* both relative to the root */
} link;

typedef struct tree {
    struct tree *next;
    const char *root;
    void *tag;
    bool is_deep;
    HANDLE handle; /* INVALID_HANDLE_VALUE while there is no root */
    uint64_t identity;
    OVERLAPPED reading;
    bool is_reading;
    /* A notice does not say whether what has gone was a folder. */
    haul__map folders;
    link *links;
    haul__arena names;
    DWORD notices[NOTICES_SIZE / sizeof(DWORD)];
} tree;

struct haul__os_watch {
    const haul_allocator *allocator;
    tree *trees;
    uint64_t next_root_check;
    haul__arena arena;
};

typedef struct descent {
    const haul_allocator *allocator;
    tree *tree;
    const char *start;
    haul__os_listener listen; /* hears of the files that are there already, if the folder is new */
    void *user;
    bool ok; /* false once memory has run out */
} descent;

/* Sizes and times are reported only once they have left the cache. */
bool haul__os_watch_is_prompt(void) {
    return false;
}

haul__os_watch *haul__os_watch_open(const haul_allocator *allocator, haul_error *error) {
    haul__os_watch *watch = haul__alloc_zeroed(allocator, 1, sizeof *watch);
    if (!watch)
        return (void)haul__fail_memory(error), NULL;
    watch->allocator = allocator;
    return watch;
}

static bool ask_for_notices(tree *self) {
    return self->is_reading = ReadDirectoryChangesW(self->handle, self->notices, sizeof self->notices, self->is_deep,
                                                    FILE_NOTIFY_CHANGE_FILE_NAME | FILE_NOTIFY_CHANGE_DIR_NAME |
                                                        FILE_NOTIFY_CHANGE_SIZE | FILE_NOTIFY_CHANGE_LAST_WRITE,
                                                    NULL, &self->reading, NULL);
}

static void let_go(const haul_allocator *allocator, tree *self) {
    /* The system writes to the buffer until the call has ended. */
    if (self->is_reading) {
        CancelIoEx(self->handle, &self->reading);
        GetOverlappedResult(self->handle, &self->reading, &(DWORD){0}, TRUE);
        self->is_reading = false;
    }
    if (self->handle != INVALID_HANDLE_VALUE)
        self->handle = haul__close_handle(self->handle);
    haul__map_free(allocator, &self->folders);
    haul__arena_free(allocator, &self->names);
    self->folders = (haul__map){0};
    self->links = NULL;
}

void haul__os_watch_close(haul__os_watch *watch) {
    for (tree *each = watch->trees; each; each = each->next) {
        let_go(watch->allocator, each);
        CloseHandle(each->reading.hEvent);
    }
    haul__arena_free(watch->allocator, &watch->arena);
    haul__free(watch->allocator, watch, sizeof *watch);
}

static void report(const descent *self, const char *name, haul__os_change change) {
    char linked[HAUL_LOCATOR_MAX];
    self->listen(self->user, self->tree->tag, name, change);
    for (const link *each = self->tree->links; each; each = each->next) {
        const char *rest = haul__name_below(name, each->target);
        if (rest)
            self->listen(self->user, self->tree->tag, haul__watch_join(linked, each->name, rest), change);
    }
}

static bool note_folder(descent *self, const char *name) {
    return self->ok &= haul__names_add(self->allocator, &self->tree->names, &self->tree->folders, name);
}

static bool enter(void *user, const char *name, bool is_folder) {
    descent *self = user;
    char full[HAUL_LOCATOR_MAX];
    return !is_folder ||
           (*haul__name_leaf(name) != '.' && note_folder(self, haul__watch_join(full, self->start, name)));
}

static void note_link(descent *self, const char *name, const char *real) {
    tree *in = self->tree;
    const char *target = *real ? haul__name_below(real, in->root) : NULL;
    for (const link *each = in->links; target && each; each = each->next)
        if (strcmp(each->name, name) == 0 && strcmp(each->target, target) == 0)
            return;
    link *added = target ? haul__arena_alloc(self->allocator, &in->names, sizeof *added) : NULL;
    if (added)
        *added = (link){in->links, haul__arena_text(self->allocator, &in->names, name),
                        haul__arena_text(self->allocator, &in->names, target)};
    if (added && added->name && added->target)
        in->links = added;
    else if (target)
        self->ok = false;
}

static bool follows(void *user, const char *name, const char *target) {
    descent *self = user;
    char full[HAUL_LOCATOR_MAX];
    note_link(self, haul__watch_join(full, self->start, name), target);
    return *target && haul__name_below(target, self->tree->root);
}

static bool announce(void *user, const char *name) {
    const descent *self = user;
    char full[HAUL_LOCATOR_MAX];
    if (self->listen)
        report(self, haul__watch_join(full, self->start, name), HAUL__OS_TOUCHED);
    return true;
}

static void descend(descent *self, const char *start, const char *real) {
    haul_error cause = {0};
    self->start = start;
    /* A folder that vanishes or cannot be read meanwhile has nothing to load. */
    if (self->tree->is_deep)
        haul__walk(self->allocator, real, &(haul__walker){enter, follows, announce, self, true}, &cause);
    self->ok &= cause.code != HAUL_ERROR_MEMORY;
}

/* The root is watched before it is listed, so that nothing falls between the two. */
static bool take_hold(descent *self) {
    tree *in = self->tree;
    haul__os_info info;
    in->handle = haul__open_handle(in->root, FILE_LIST_DIRECTORY | FILE_READ_ATTRIBUTES, OPEN_EXISTING,
                                   FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OVERLAPPED);
    if (in->handle == INVALID_HANDLE_VALUE)
        return false;
    if (!haul__os_file_stat((haul__os_file)in->handle, &info) || !ask_for_notices(in)) {
        in->handle = haul__close_handle(in->handle);
        return false;
    }
    in->identity = info.identity;
    descend(self, "", in->root);
    return true;
}

bool haul__os_watch_add(haul__os_watch *watch, const char *folder, bool is_deep, void *tag, haul_error *error) {
    tree *added = haul__arena_alloc(watch->allocator, &watch->arena, sizeof *added);
    if (!added || !(added->root = haul__arena_text(watch->allocator, &watch->arena, folder)))
        return haul__fail_memory(error);
    if (!(added->reading.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)))
        return fail("watch", folder, error);
    added->tag = tag;
    added->is_deep = is_deep;
    added->next = watch->trees;
    watch->trees = added;
    descent first = {.allocator = watch->allocator, .tree = added, .ok = true};
    if (!take_hold(&first) && GetLastError() != ERROR_FILE_NOT_FOUND && GetLastError() != ERROR_PATH_NOT_FOUND)
        return fail("watch", folder, error);
    return first.ok || haul__fail_memory(error);
}

static bool is_in_dot_folder(const char *name) {
    const char *dot = *name == '.' ? name : strstr(name, "/.");
    return dot && strchr(dot + 1, '/');
}

static void handle(descent *self, const char *name, DWORD action) {
    tree *in = self->tree;
    char path[HAUL_LOCATOR_MAX], real[HAUL_LOCATOR_MAX];
    haul__os_info info;
    if (action == FILE_ACTION_REMOVED || action == FILE_ACTION_RENAMED_OLD_NAME) {
        report(self, name, HAUL__OS_GONE);
        if (haul__named_find(&in->folders, name))
            report(self, name, HAUL__OS_FOLDER_GONE);
        return;
    }
    if (!haul__os_stat(haul__watch_join(path, in->root, name), &info, NULL))
        return;
    bool is_new = action != FILE_ACTION_MODIFIED && in->is_deep && haul__os_real_path(path, real, NULL);
    if (is_new && strcmp(real, path) != 0)
        note_link(self, name, real);
    if (info.kind != HAUL__OS_FOLDER)
        report(self, name, HAUL__OS_TOUCHED);
    else if (is_new && *haul__name_leaf(name) != '.' && haul__name_below(real, in->root) && note_folder(self, name))
        descend(self, name, real);
}

/* False if the root can no longer be watched. */
static bool take_notices(descent *self) {
    tree *in = self->tree;
    DWORD size = 0;
    if (!HasOverlappedIoCompleted(&in->reading) && WaitForSingleObject(in->reading.hEvent, 0) != WAIT_OBJECT_0)
        return true;
    if (!GetOverlappedResult(in->handle, &in->reading, &size, TRUE) && GetLastError() != ERROR_NOTIFY_ENUM_DIR)
        return false;
    if (!size) {
        self->listen(self->user, NULL, NULL, HAUL__OS_LOST_TRACK);
        descent quiet = {.allocator = self->allocator, .tree = in, .ok = true};
        descend(&quiet, "", in->root);
        self->ok &= quiet.ok;
    }
    for (DWORD at = 0, step = size; step; at += step) {
        const FILE_NOTIFY_INFORMATION *notice = (const void *)((const char *)in->notices + at);
        char name[HAUL_LOCATOR_MAX];
        if (haul__narrow(notice->FileName, notice->FileNameLength / sizeof(WCHAR), name) && !is_in_dot_folder(name))
            handle(self, name, notice->Action);
        step = notice->NextEntryOffset;
    }
    /* The system has kept what happened meanwhile. */
    return ask_for_notices(in);
}

/* A build often deletes or swaps its whole output, and the handle stays with the old folder. */
static bool is_root_in_place(const tree *self) {
    haul__os_info info;
    return haul__os_stat(self->root, &info, NULL) && info.identity == self->identity;
}

bool haul__os_watch_poll(haul__os_watch *watch, haul__os_listener listen, void *user, haul_error *error) {
    uint64_t now = haul__now();
    bool checks_roots = now >= watch->next_root_check;
    if (checks_roots)
        watch->next_root_check = now + ROOT_CHECK_MS * HAUL__MILLISECOND;
    descent self = {.allocator = watch->allocator, .listen = listen, .user = user, .ok = true};
    for (self.tree = watch->trees; self.tree; self.tree = self.tree->next) {
        if (self.tree->handle != INVALID_HANDLE_VALUE &&
            (!take_notices(&self) || (checks_roots && !is_root_in_place(self.tree)))) {
            let_go(watch->allocator, self.tree);
            listen(user, self.tree->tag, "", HAUL__OS_FOLDER_GONE);
        }
        if (self.tree->handle == INVALID_HANDLE_VALUE && checks_roots && take_hold(&self) && !self.tree->is_deep)
            listen(user, NULL, NULL, HAUL__OS_LOST_TRACK);
    }
    return self.ok || haul__fail_memory(error);
}
