/* What a fetch says when every place has failed. */
#ifndef HAUL_SOURCES_EXPLAIN_H
#define HAUL_SOURCES_EXPLAIN_H

#include "base/error.h"
#include "sources/fetch.h"

haul__shown haul__fetch_shown(const haul__fetch *fetch);
/* Whether no place had the name, as against one of them being at fault. */
bool haul__fetch_is_missing(const haul__fetch *fetch);
/* Whether a server with no index answered as many do for a file that they lack: with 403 or a web page. */
bool haul__fetch_is_withheld(const haul__fetch *fetch);
/* Names every attempt. It may drop the lock. */
void haul__fetch_explain(const haul__fetch *fetch, haul_error *error);

#endif
