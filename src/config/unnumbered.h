/* Warns when rules ask for ranks, but several processes all count as rank 0 because nothing numbered them. */
#ifndef QL_CONFIG_UNNUMBERED_H
#define QL_CONFIG_UNNUMBERED_H

#include "rules/parser.h"

/* Call at the first line that a process prints and does not merely forward. */
void ql_note_unnumbered(const struct ql_ruleset *set);

#endif
