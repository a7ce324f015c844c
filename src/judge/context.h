/* What the judge is told about a line's writer, what it remembers, and what it answers. */
#ifndef QL_JUDGE_CONTEXT_H
#define QL_JUDGE_CONTEXT_H

#include "judge/engine.h"
#include "judge/limit.h"
#include "judge/seen.h"
#include "line/line.h"
#include "reading/message.h"

enum { QL_MAX_COPIES = 8, QL_MAX_COPY_BLOCKS = 4, QL_MESSAGE_BLOCKS = 2, QL_PAUSE_MS = 2, QL_FOLLOWED_RANKS = 32 };

enum ql_fate { QL_SHOW, QL_HIDE, QL_MOVE /* to the rule's file, instead of the stream */ };

struct ql_verdict {
    struct ql_live_rule *rule;    /* the one that decided; NULL if none did */
    size_t spared_length;         /* how much of the visible text stays: what precedes a cut, or a frame */
    struct ql_live_rule *retired; /* one whose pattern was given up as too slow, until `retirement_told` is set */
    uint64_t folded_key;          /* of the message that this line starts, if a fold hides it; else 0 */
    enum ql_fate fate;
    bool continues_fold; /* the line belongs to a message whose start a fold has hidden */
    bool limit_reopened;
    uint8_t copy_count;
    struct ql_live_rule *copies[QL_MAX_COPIES]; /* rules whose files get the line as well */
};

/* The line shows, and no rule has taken it. */
static inline void ql_verdict_clear(struct ql_verdict *verdict)
{
    memset(verdict, 0, offsetof(struct ql_verdict, copies));
}

/* A limit, thin, fold or merge hides only what the log has elsewhere. A drop or a cut keeps the text from the log. */
static inline bool ql_is_dropped(const struct ql_verdict *verdict)
{
    return verdict->fate == QL_HIDE &&
           (verdict->rule->rule->action == QL_DROP || verdict->rule->rule->action == QL_CUT);
}

struct ql_decision {
    struct ql_live_rule *rule;
    size_t spared_length; /* what the rule leaves of the line if it hides it */
};
#define QL_UNKNOWN_DECISION ((struct ql_decision){0})

struct ql_merged {
    bool needs_note;
    bool has_own_figures; /* so only the stack is hidden */
    uint32_t rank;
    uint32_t shown_by;
};

/* What filter/prepare.h finds out about a line from the lines around it. */
struct ql_preparation {
    bool is_frame;          /* it stands outside all messages, blocks and reports */
    bool is_offered;        /* in a trial: a thin may take this frame, or a merge this error */
    bool is_forwarded;      /* as the context said when it came */
    bool is_repeat;         /* of the line before */
    bool continues_message; /* so it is not its first line */
    bool is_under_warning;  /* that first line is a Python warning's */
    bool start_has_shown;   /* so no merge takes the line, though another rank got to it first */
    uint64_t author;        /* 0 if no merge can take it as a single line */
    uint64_t merge_key;
    uint64_t taken_by; /* the identity of the thin or merge that hides it, or 0 */
    struct ql_merged merged;
};

/* The messages of ranks that interleave in one log are followed apart, in tables with this index. */
static inline size_t ql_rank_slot(struct ql_labels labels)
{
    return (labels.rank == QL_NO_LABEL_RANK ? labels.hash / 2 : (size_t)labels.rank) % QL_FOLLOWED_RANKS;
}

struct ql_open_block {
    struct ql_live_rule *rule; /* NULL when there is none */
    uint64_t label;            /* of its first line, in a launcher that labels them */
    uint32_t lines_left;
    enum ql_fate fate;
    uint32_t rank_slot;        /* of its first line */
    struct ql_standing first;  /* of its first line */
    struct ql_message message; /* for `whole` */
    uint64_t key;              /* a fold's, and the redirect that takes what it does not */
    const struct ql_live_rule *file;
};

/* What a thread's earlier lines on one stream mean for its next. Starts zeroed. */
struct ql_history {
    bool has_open_block;
    uint32_t interrupted[QL_MESSAGE_BLOCKS]; /* a bit for each place of a ql_interrupted that is in use */
    struct ql_level_state levels;
    struct ql_open_block kept;
    struct ql_open_block decided;
    struct ql_open_block unfolded; /* a message that a fold let go on; no fold takes a part of it */
    struct ql_open_block copied[QL_MAX_COPY_BLOCKS];
};

/* One thread's working memory; starts zeroed. */
struct ql_judge_scratch {
    unsigned misfires;
    struct ql_match_scratch match;
    uint64_t candidates[QL_CANDIDATE_WORDS];
    struct ql_history trial;   /* a copy for a trial to change */
    struct ql_reading reading; /* of a line that came without one */
    struct ql_lookahead lookahead;
    char visible_text[QL_HELD_BYTES];
};

struct ql_limit_request {
    struct ql_live_rule *rule;
    uint64_t key;                    /* 0 for key=rule */
    const struct ql_live_rule *file; /* the redirect that takes the line if a fold does not, or NULL */
    uint64_t label;                  /* of a line that the limit has let into another log already; else 0 */

    bool is_trial;
};

enum ql_authors {
    QL_THIS_RANK,      /* all lines are its own */
    QL_CERTAIN_LABELS, /* each line is by the rank that its label names */
    QL_LIKELY_LABELS,  /* and "3: " is a label where it seems to be one */
    QL_ALL_LABELS,
};

/* Which ranks a writer's lines are merged with. */
struct ql_merging {
    struct ql_seen *(*table)(void); /* asked for at first need; NULL where nothing is merged */
    uint64_t group;                 /* only lines of one group are compared */
    enum ql_authors authors;
    uint32_t rank;
    void (*pause)(void); /* sleeps for QL_PAUSE_MS; NULL where no other process could catch up meanwhile */
};

/* Who prints a line, and where to. */
struct ql_context {
    struct ql_engine *engine;
    struct ql_judge_scratch *scratch;
    enum ql_stream stream;
    int tid;
    uint64_t now_ms;             /* if the engine needs time */
    uint64_t log_time_offset_ms; /* added for limits: a saved log's time is what its stamps say */
    ql_span thread_name;         /* if the engine needs it */
    bool passes_on;              /* its lines were limited, copied and counted where they were first printed */
    bool has_labels;             /* it is a launcher that labels those lines, and so the one to merge them */
    bool joins_logs;   /* and each label is one rank's log, as under torchrun --tee, so limits count again here */
    bool is_discarded; /* nobody sees what shows, so no repeat is hidden */
    bool spared_by_wildcards;
    bool may_carry_data;        /* it is a stdout that stands apart */
    bool has_spared_data;       /* so the pack auto has left something alone */
    bool is_saved_log;          /* so time is what its bars say */
    bool writes_whole_messages; /* as a program does on stderr */
    struct ql_screen *screen;   /* NULL where no bar is thinned */
    struct ql_merging merging;
    /* The relay's: whether the library in the program has judged the line already. It sets `passes_on`. */
    bool (*was_judged)(ql_span bytes);
    /* For lines that are passed on, else NULL: whether their first judge showed the start of this one apart. */
    bool (*was_in_doubt)(ql_span text);
    bool limits_are_used_up; /* as `quietlog check` assumes */

    /* The things that are too dear to find out before a rule gets as far as needing them. */
    enum ql_allowance (*ask_limit)(struct ql_context *context, const struct ql_limit_request *request);
    /* The cell that ask_limit would count in, or NULL. */
    ql_limit_cell *(*find_limit)(struct ql_context *context, const struct ql_limit_request *request);
    /* The base name of the object that printed the line; empty if unknown. */
    ql_span (*origin)(struct ql_context *context);
};

static inline uint64_t ql_limit_time(const struct ql_context *context)
{
    return context->now_ms + context->log_time_offset_ms;
}

static inline bool ql_merges(const struct ql_context *context)
{
    return context->engine->merges && context->merging.table && !context->spared_by_wildcards &&
           !context->is_discarded && (!context->passes_on || context->has_labels);
}

#endif
