/* Joins groups whose lines differ only in a word that turns out to be a value, such as a user's name. */
#ifndef QL_CLI_SUGGEST_FAMILIES_H
#define QL_CLI_SUGGEST_FAMILIES_H

#include "cli/suggest/group.h"

/* Returns how many groups are left. They come first in the array, the one with the most lines at its start. */
size_t ql_join_families(struct ql_group **groups, size_t count);

#endif
