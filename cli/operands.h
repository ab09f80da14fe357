/* From what a user types to the Locators that a store takes. Each `out` holds HAUL_LOCATOR_MAX bytes. */
#ifndef HAUL_CLI_OPERANDS_H
#define HAUL_CLI_OPERANDS_H

#include <haul/locator.h>

/* The absolute Locator of a Source, which is an OS path or such a Locator already. */
bool source_locator(const char *source, char *out, haul_error *error);

/* The Locator of an operand that may be an OS path. `working_folder` is an absolute Locator. Text that is neither
 * gives false, and is best passed on as typed, so that the store says what is wrong with it. */
bool path_operand_locator(const char *operand, const char *working_folder, char *out);

/* The prefix that a store must allow to reach `locator`. False if the Locator is relative, and so needs none. */
bool folder_to_allow(const char *locator, char *out);

#endif
