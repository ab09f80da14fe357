/* The JSON loader. It takes *.json, and any file that is loaded with haul_type_json. */
#ifndef HAUL_JSON_H
#define HAUL_JSON_H

#include <haul/haul.h>

#ifdef __cplusplus
extern "C" {
#endif

struct json_t;

typedef struct haul_json {
    const struct json_t *root; /* any JSON value, to be read with <jansson.h>; never NULL */
} haul_json;

HAUL_API extern const haul_type haul_type_json;

#ifdef __cplusplus
}
#endif
#endif
