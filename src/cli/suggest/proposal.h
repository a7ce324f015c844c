/* Prints the entries of the rules file. */
#ifndef QL_CLI_SUGGEST_PROPOSAL_H
#define QL_CLI_SUGGEST_PROPOSAL_H

#include "cli/suggest/census.h"

struct ql_findings {
    const struct ql_census *census;
    struct ql_group *const *groups;
    size_t count;
};

void ql_propose_for_bars(const struct ql_census *census);
/* Names the flood, and gives a rule or the reason why there is none. */
void ql_propose_for_group(const struct ql_findings *findings, const struct ql_group *group);

#endif
