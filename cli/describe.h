/* The lines that `load` prints about an Asset. */
#ifndef HAUL_CLI_DESCRIBE_H
#define HAUL_CLI_DESCRIBE_H

#include <haul/haul.h>

/* For a load that has ended, asked for as `locator`. An error also goes to stderr. */
void describe_load(haul_store *store, haul_asset asset, const char *locator, bool as_json);

/* The same for an event, which is flushed. */
void describe_event(haul_store *store, const haul_event *event, bool as_json);

#endif
