/* Loaders whose files say what to ask of the graph. A *.node file, or any that starts with "NODE", is a run of words:
 *   dep:REF      depends on it            need:REF    takes the text of that node
 *   to:REF       redirects to it          bytes:REF   takes those bytes as text
 *   set:KEY      takes that setting       cost:N      counts N bytes toward asset_memory
 *   fail         fails                    gate        waits until the test opens the gate
 * Any other word is added to the value's text.
 *
 * A *.doc file, or any that starts with "DOC", has a Fragment on each line: "NAME=ALIAS=ALIAS words". With a "!" before
 * the name it is made on demand. A line with no "=" is words for the document itself.
 *
 * gpu_type builds on a node, and finishes on the owner's thread. */
#ifndef TESTS_NODE_H
#define TESTS_NODE_H

#include "support/rig.h"

enum { NODE_DEPENDENCIES = 4 };

typedef struct node {
    char text[96];
    haul_asset dependencies[NODE_DEPENDENCIES];
} node;

extern const haul_type node_type, doc_type, gpu_type;

/* Since node_open. Nodes and Fragments that are made on demand count as `made` and `alive`. */
typedef struct node_counts {
    atomic_int calls, made, alive, parses, uploads, uploads_alive, at_gate;
    atomic_int off_owner; /* calls that belong on the owner's thread and came on another */
    atomic_int upload_us; /* how long each upload takes */
} node_counts;
extern node_counts nodes;

/* rig_open, with these loaders. The first gives false if memory ran out. */
bool node_try_open(rig *r, const char *source, const haul_options *options);
haul_store *node_open(rig *r, const char *source, const haul_options *options);

/* The Locators of the first nodes that were made, in order, with a space after each. */
const char *node_order(void);

haul_asset load(rig *r, const char *locator);
haul_asset load_as(rig *r, const char *locator, const haul_type *type);
haul_asset load_ready(rig *r, const char *locator);

/* haul_write of mem://`name`. */
void put(rig *r, const char *name, const char *text);

/* haul_alias, and haul_alias_set, which must succeed. */
haul_asset alias_to(rig *r, const char *name, haul_asset target);
void point(rig *r, haul_asset alias, haul_asset target);

/* The text of a node, document, upload or bytes as it is now, or "(none)". */
const char *text_of(rig *r, haul_asset asset);
haul_asset dependency_of(rig *r, haul_asset asset, size_t index);
const char *target_of(rig *r, haul_asset asset);

/* Takes the handle's events since it was last asked, as letters: Ready, Failed, Modified, Dependency, X for removed. */
const char *told(rig *r, haul_asset asset);
void forget_events(rig *r);

/* Runs frames until all work that was started has ended and what was released is freed. */
void drain(rig *r);

#define assert_text(r, asset, expected) assert_string_equal(text_of(r, asset), expected)
#define assert_told(r, asset, expected) assert_string_equal(told(r, asset), expected)
#define assert_state(r, asset, expected) assert_int_equal(haul_state_of((r)->store, asset), expected)
#define until_text(r, asset, expected) rig_until(r, strcmp(text_of(r, asset), expected) == 0)
#define until_state(r, asset, expected) rig_until(r, haul_state_of((r)->store, asset) == (expected))

#endif
