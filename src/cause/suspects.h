/* Which processes of a run count as having failed, and which of those may be the cause. */
#ifndef QL_CAUSE_SUSPECTS_H
#define QL_CAUSE_SUSPECTS_H

#include "cause/story.h"

enum { QL_MAX_RANKS = 1 << 20 };

struct ql_stories {
    struct ql_story *stories;
    size_t count;
    size_t rank_limit; /* the highest rank plus 1, or 0 */
    bool ran_env;
};

#define QL_EACH_STORY(story, all) \
    for (const struct ql_story *(story) = (all)->stories; (story) < (all)->stories + (all)->count; (story)++)

static inline bool ql_story_has(const struct ql_story *story, unsigned traits)
{
    return ql_record_has(story->record, traits);
}

/* A launcher has none, even where another launcher numbered it. */
static inline int ql_rank_of(const struct ql_story *story)
{
    bool has_rank = ql_story_has(story, QL_HAS_RANK) && !ql_story_has(story, QL_SPEAKS_FOR_OTHERS);
    return has_rank && (unsigned)story->record->rank < QL_MAX_RANKS ? story->record->rank : QL_NO_RANK;
}

/* Whether its end makes the run a failure, as far as its own record tells. */
bool ql_plainly_fails_run(const struct ql_record *record, bool ran_env);
/* The same, judged with all that the run did. */
bool ql_fails_run(const struct ql_story *story, const struct ql_stories *all);
/* Whether the job went on after the process had ended. */
bool ql_is_outlived(const struct ql_story *story, const struct ql_stories *all);

struct ql_suspect {
    const struct ql_story *story;
    bool is_doubtful; /* its script may have failed for another reason */
};

/* The main processes that failed and were not outlived, each replaced by a child whose failure it only passed on. */
size_t ql_find_suspects(const struct ql_stories *all, bool takes_outlived, struct ql_suspect *suspects);

#endif
