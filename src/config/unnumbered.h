/* The note for processes that all count as rank 0, because nothing has numbered them. */
#ifndef QL_CONFIG_UNNUMBERED_H
#define QL_CONFIG_UNNUMBERED_H

#include "rules/parser.h"

/* At a process's first line of its own. */
void ql_note_unnumbered(const struct ql_ruleset *set);

#endif
