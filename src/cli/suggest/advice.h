/* What to do about a flood, and why. */
#ifndef QL_CLI_SUGGEST_ADVICE_H
#define QL_CLI_SUGGEST_ADVICE_H

#include "cli/suggest/group.h"

enum ql_remedy {
    QL_DROP_IT,
    QL_FOLD_REPEATS, /* each different text shows once */
    QL_FOLD_SHAPE,   /* a few show in each hour */
    QL_SHOW_IT_ONCE, /* with its other lines, which vary too much for a fold */
    QL_SAMPLE_IT,    /* a few in each minute */
};

struct ql_advice {
    enum ql_remedy remedy;
    bool is_safe; /* otherwise the rule is left in a comment */
    const char *reason;
};

struct ql_advice ql_advice_for(const struct ql_group *group);
/* No rule for another group may match its lines. */
bool ql_group_is_precious(const struct ql_group *group);

#endif
