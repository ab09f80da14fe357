/* The names of an archive that has no haul index. Once finished it never changes, and any thread may read it. */
#ifndef HAUL_ARCHIVE_MEMBERS_H
#define HAUL_ARCHIVE_MEMBERS_H

#include "archive/tar.h"
#include "base/map.h"

typedef struct haul__member {
    haul__named named; /* the tidied name, which lives as long as the table */
    haul__entry entry;
    struct haul__member_link *link; /* a link that is yet to be resolved: then `entry` means nothing */
    bool was_served;                /* the caller's own, kept when the name comes again */
} haul__member;

/* Zero is empty. */
typedef struct haul__members {
    haul__map map;
    haul__arena arena;
    haul__buffer links; /* of haul__member_link *, until the table is finished */
    size_t links_read;  /* by haul__zip_read_links */
    bool had_index;     /* a haul index was among the entries */
} haul__members;

/* The last entry of a name wins. `*member` is NULL for one that is no asset. A symbolic link waits for
 * haul__members_finish, since its target may yet be replaced; so does a hard link that comes before its target. */
bool haul__members_add_tar(const haul_allocator *allocator, haul__members *members, haul__tar_entry *entry,
                           haul__member **member, haul_error *error);

/* After the last entry: resolves the links, and drops those that dangle, loop or lead out. It may be called again. */
bool haul__members_finish(const haul_allocator *allocator, haul__members *members, haul_error *error);
void haul__members_free(const haul_allocator *allocator, haul__members *members);

/* These two pass over links that are yet to be resolved. The second gives every member in no order, from NULL. */
haul__member *haul__members_find(const haul__members *members, const char *name);
const haul__member *haul__members_next(const haul__members *members, const haul__member *member);

/* Of a finished table: appends each other spelling of `name`, with its NUL. */
bool haul__members_variants(const haul_allocator *allocator, const haul__members *members, const char *name,
                            haul__buffer *out);
/* Of a finished table: whether it surely has neither `name` nor another spelling of it. */
bool haul__members_lacks(const haul__members *members, const char *name);

/* Within archive/ */

typedef struct haul__member_link {
    haul__member *member; /* which has another `link`, or none, if its name came again */
    const char *text;     /* as stored; NULL while it is still in the zip */
    const char *target;   /* the name that it leads to, with no link left in it */
    uint8_t height;       /* the links in the longest chain that starts here */
    bool is_hard, was_tried;
} haul__member_link;

/* Tidies `name` in place, and gives its member, new or emptied, for the caller to fill; NULL if it is no asset. */
bool haul__members_put(const haul_allocator *allocator, haul__members *members, char *name, haul__member **member,
                       haul_error *error);
/* `text` is copied, and may be NULL. */
bool haul__members_link(const haul_allocator *allocator, haul__members *members, haul__member *member, const char *text,
                        bool is_hard, haul_error *error);

#endif
