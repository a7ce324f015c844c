/* The engine is a ruleset prepared for one process: the rules whose fixed conditions hold, and their prefilter. */
#ifndef QL_JUDGE_ENGINE_H
#define QL_JUDGE_ENGINE_H

#include "match/pattern.h"
#include "match/prefilter.h"

enum ql_split { QL_NO_SPLIT, QL_SPLIT_THREAD, QL_SPLIT_PROCESS, QL_SPLIT_RANK };

struct ql_process_facts {
    ql_span program; /* base name */
    uint64_t rank;
    const char *const *environment;
    enum ql_split split;
    bool is_teed; /* QUIETLOG_TEE names this rank */
    bool reads_saved_log;
};

/* What a rule does to a line that the process only forwards, such as a rank's line in mpirun. */
enum ql_forwarded_action {
    QL_IS_SKIPPED,
    QL_APPLIES_AGAIN,
    QL_PROTECTS,     /* a keep or limit let the line through once, so no later rule may hide it */
    QL_COUNTS_AGAIN, /* like QL_PROTECTS, but a line that comes from another log is counted again */
};

struct ql_live_rule {
    const struct ql_rule *rule;
    struct ql_pattern pattern;
    struct ql_pattern *block_pattern; /* or NULL */
    uint64_t identity;                /* the same in every process, and across edits of other lines */
    _Atomic(void *) counters;         /* where the engine's user keeps this rule's counts */
    atomic_bool retirement_reported;
    _Atomic enum { QL_DIGITS_UNKNOWN, QL_DIGITS_ARE_ALIKE, QL_DIGITS_MATTER } digits; /* to the pattern */
    enum ql_forwarded_action action_when_forwarded;
    bool applies_here; /* false if the rule is loaded only for forwarded lines */
    bool has_line_conditions;
};

/* Shared by a process's threads. */
struct ql_engine {
    struct ql_live_rule *rules;
    size_t rule_count;
    struct ql_live_rule *split;      /* QUIETLOG_SPLIT as a rule, or NULL */
    struct ql_live_rule *first_thin; /* or NULL */
    struct ql_prefilter prefilter;
    /* For each level, a bit for each rule that can take a line of that level, frames and repeats excepted. */
    uint64_t *rules_by_level[QL_LEVEL_COUNT];
    uint64_t *rules_without_merges[QL_LEVEL_COUNT]; /* the same, for a line of no rank */
    struct ql_compiler compiler;
    const struct ql_platform *platform;
    size_t last_keep_or_copy; /* 1-based; no later rule can change a decided verdict */
    bool split_also_shows;
    bool writes_files;
    bool merges;
    bool reads_messages;
    bool prepares_lines;          /* see prepare.h */
    uint8_t streams_with_repeats; /* a bit for each stream on which a rule uses `repeated` */
    bool needs_level;
    bool needs_time;
    bool needs_origin;
    bool needs_thread_name;
    bool has_wildcard; /* a `*` rule that can take a line off its stream, or a split */
    bool distinguishes_threads;
};

/* The set must be free of problems. The engine lives in the set's arena. Returns NULL when memory runs out. */
struct ql_engine *ql_engine_build(const struct ql_ruleset *set, const struct ql_process_facts *facts);
/* Call before the arena is released. */
void ql_engine_release(struct ql_engine *engine);

/* The identities of all the set's rules, in order, whether or not they apply here. NULL when memory runs out. */
uint64_t *ql_rule_identities(const struct ql_ruleset *set);
struct ql_live_rule *ql_engine_find(const struct ql_engine *engine, uint64_t identity);
/* Whether some from= option names this object. */
bool ql_engine_watches_origin(const struct ql_engine *engine, ql_span origin);

#endif
