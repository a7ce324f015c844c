/* What a line's wording says about a failure. The wordings are the rules of the pack `causes`, and the user's own. */
#ifndef QL_CAUSE_EVIDENCE_H
#define QL_CAUSE_EVIDENCE_H

#include "rules/rule.h"

enum ql_evidence {
    QL_NO_EVIDENCE,
    QL_FOLLOW_ON,     /* it follows from another's failure, or is a launcher's boilerplate: never the cause */
    QL_WITNESS,       /* it waited for a peer in vain: the best lead where no cause was printed */
    QL_POINTER,       /* a launcher or shell says who ended, and how, but not why */
    QL_OWN_ERROR,     /* the writer's own failure */
    QL_OUTSIDE_CAUSE, /* the scheduler or the kernel says why it ended the job: a time limit, memory, a node */
    QL_EVIDENCE_COUNT,
};

struct ql_wordings;

/* `in_force` may be NULL. It lives in the arena, and is NULL when memory runs out. Needs a large stack. */
struct ql_wordings *ql_wordings_new(const struct ql_ruleset *in_force, struct ql_arena *arena);
/* Call before the arena is released. */
void ql_wordings_release(struct ql_wordings *wordings);

#endif
