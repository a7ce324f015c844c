/* One line's visible text -> what becomes of it. */
#ifndef QL_ENGINE_JUDGE_H
#define QL_ENGINE_JUDGE_H

#include "engine/engine.h"
#include "engine/level.h"
#include "engine/limit.h"

enum { QL_MAX_COPIES = 8, QL_MAX_COPY_BLOCKS = 4 };

enum ql_fate { QL_SHOW, QL_HIDE, QL_MOVE /* to the rule's file, instead of the stream */ };

struct ql_verdict {
    enum ql_fate fate;
    struct ql_live_rule *rule; /* the one that decided; NULL if none did */
    size_t spared_length;      /* of a cut: how much of the visible text stays */
    bool limit_reopened;
    unsigned copy_count;
    struct ql_live_rule *copies[QL_MAX_COPIES]; /* rules whose files get the line as well */
};

struct ql_open_block {
    struct ql_live_rule *rule; /* NULL when there is none */
    uint32_t lines_left;
    enum ql_fate fate;
};

/* What a thread's earlier lines on one stream mean for its next. Starts zeroed. */
struct ql_history {
    bool has_open_block;
    enum ql_report report;
    struct ql_open_block kept;
    struct ql_open_block decided;
    struct ql_open_block copied[QL_MAX_COPY_BLOCKS];
};

/* One thread's working memory; starts zeroed. */
struct ql_judge_scratch {
    unsigned misfires;
    struct ql_match_scratch match;
    uint64_t candidates[QL_CANDIDATE_WORDS];
};

/* Who is printing, and what the judge asks of its user. */
struct ql_speaker {
    struct ql_engine *engine;
    struct ql_judge_scratch *scratch;
    enum ql_stream stream;
    uint64_t now_ms;     /* if the engine needs time */
    ql_span thread_name; /* if the engine needs it */
    bool passes_on;      /* its lines were limited, copied and counted where they were first printed */
    bool spared_by_wildcards;

    /* The state of a limit; `key` is 0 for key=rule. NULL shows the line. */
    ql_limit_cell *(*limit_cell)(struct ql_speaker *speaker, struct ql_live_rule *rule, uint64_t key);
    /* The base name of the object that printed the line; empty if unknown. Asked only when all else matches. */
    ql_span (*origin)(struct ql_speaker *speaker);
    /* Called once for a rule whose pattern was retired. */
    void (*retired)(struct ql_speaker *speaker, const struct ql_live_rule *rule);
};

struct ql_question {
    struct ql_subject subject;
    bool ends_line; /* false for a redraw, and for an unfinished line that is judged as it stands */
    bool is_prompt; /* the host waits on it: only a rule's own pattern may hide it */
    bool is_trial;  /* take nothing from any limit */
};

void ql_judge(struct ql_speaker *speaker, struct ql_history *history, const struct ql_question *question,
              struct ql_verdict *verdict);

/* After the rules were edited: blocks of rules that are still there stay open. */
void ql_history_carry_over(struct ql_history *history, const struct ql_engine *engine);

#endif
