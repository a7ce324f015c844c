/* Matches one rule against the line being judged. Internal to the judge. */
#ifndef QL_JUDGE_MATCH_STATE_H
#define QL_JUDGE_MATCH_STATE_H

#include "judge/context.h"

/* One line on its way through the rules. */
struct ql_match_state {
    struct ql_context *context;
    struct ql_history *history;
    const struct ql_line *line;
    struct ql_verdict *verdict;
    struct ql_reading *reading;
    const struct ql_preparation *preparation;
    struct ql_live_rule *keep;
    struct ql_decision decision;   /* by the first matching rule that is no keep or copy */
    struct ql_live_rule *redirect; /* the first matching redirect; a kept line is copied to its file */
    struct ql_live_rule *merge;    /* a merge that did not hide the line, and must count it if it shows */
    bool in_unfolded_message;
    bool has_tried_fold;
    bool is_undecided;
    bool in_decided_block;
    unsigned match_count;
    uint64_t groups_hash;
};

bool ql_may_be_taken_by_wildcard(const struct ql_match_state *state);
/* Whether the rule could still change the verdict. */
bool ql_is_applicable(const struct ql_match_state *state, const struct ql_live_rule *live);
/* A hash of the label that this launcher put on a forwarded line; 0 for any other line. */
uint64_t ql_launcher_label(const struct ql_match_state *state);
/* The text that the rule's patterns and keys see. */
struct ql_subject ql_subject_for(const struct ql_match_state *state, const struct ql_rule *rule);
enum ql_match ql_match_rules_pattern(const struct ql_match_state *state, struct ql_live_rule *live,
                                     struct ql_pattern *pattern);
/* Tests the rule's pattern and all its conditions. */
enum ql_match ql_match_rule(const struct ql_match_state *state, struct ql_live_rule *live);
/* Whether a thin, fold or merge must leave the line alone, because the line may be data. */
bool ql_exempt_as_data(const struct ql_match_state *state, const struct ql_rule *rule);
uint64_t ql_limit_key(const struct ql_match_state *state, const struct ql_rule *rule);
enum ql_allowance ql_ask_limit_of(const struct ql_match_state *state, struct ql_limit_request request);

#endif
