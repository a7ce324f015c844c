/* Which of a run's processes failed first, and why. */
#ifndef QL_CAUSE_CULPRIT_H
#define QL_CAUSE_CULPRIT_H

#include "cause/diagnosis.h"
#include "cause/story.h"

enum { QL_MAX_RANKS = 1 << 20 };

struct ql_stories {
    struct ql_story *stories;
    size_t count;
    size_t rank_limit; /* the highest rank plus 1, or 0 */
    bool ran_env;
};

/* A launcher has none, even where another launcher numbered it. */
static inline int ql_rank_of(const struct ql_story *story)
{
    const struct ql_record *record = story->record;
    bool has_rank = ql_record_has(record, QL_HAS_RANK) && !ql_record_has(record, QL_SPEAKS_FOR_OTHERS);
    return has_rank && (unsigned)record->rank < QL_MAX_RANKS ? record->rank : QL_NO_RANK;
}

bool ql_fails_run(const struct ql_record *record, bool ran_env);
/* Sets the cause, if there is one. The ending and the ranks must be there. */
void ql_find_culprit(struct ql_diagnosis *diagnosis, const struct ql_stories *all, struct ql_arena *arena);

#endif
