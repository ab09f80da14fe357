/* What a scratch needs of the system. */
#ifndef TESTS_FOLDERS_H
#define TESTS_FOLDERS_H

#include <stdbool.h>

/* Returns its real path, to be freed. */
char *make_unique_folder(const char *parent);
/* A file too. */
bool remove_tree(const char *path);

#endif
