/* Counts a log's most frequent shapes in fixed memory, and remembers all that must not be hidden. */
#ifndef QL_CLI_SUGGEST_CENSUS_H
#define QL_CLI_SUGGEST_CENSUS_H

#include "cli/suggest_group.h"

struct ql_census;

struct ql_census *ql_census_new(void);
void ql_census_free(struct ql_census *census);

void ql_census_count(struct ql_census *census, const struct ql_message *message);
/* NULL if the shape is not among the frequent ones. Valid until the next line is counted. */
struct ql_group *ql_census_find(struct ql_census *census, uint64_t shape);

/* No group that would match this line will be proposed, whether its lines came before or come later. */
void ql_census_protect(struct ql_census *census, const struct ql_words *words);

struct ql_ranking {
    const struct ql_group **groups; /* the most frequent first; they live in the census */
    size_t count;
    bool counts_may_be_low; /* there were more shapes than places */
};

/* Ends the counting. */
struct ql_ranking ql_census_rank(struct ql_census *census, uint64_t least_count);

#endif
