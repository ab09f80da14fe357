/* Finds the name that a misspelt word probably meant. */
#ifndef HAUL_CLI_NEAR_NAME_H
#define HAUL_CLI_NEAR_NAME_H

#include <stddef.h>

typedef struct near_name {
    const char *typed;
    const char *best; /* NULL while no candidate is near */
    size_t distance;
} near_name;

void near_name_offer(near_name *search, const char *candidate);

#endif
