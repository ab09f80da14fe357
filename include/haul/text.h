/* The text loader. It takes *.txt, and any file that is loaded with haul_type_text. */
#ifndef HAUL_TEXT_H
#define HAUL_TEXT_H

#include <haul/haul.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Valid UTF-8 that ends with its only NUL, with no byte-order mark and with CRLF made LF. */
typedef struct haul_text {
    const char *text;
    size_t length;
} haul_text;

HAUL_API extern const haul_type haul_type_text;

#ifdef __cplusplus
}
#endif
#endif
