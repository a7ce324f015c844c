/* The judge's input (the context), its state between lines (the history) and its output (the verdict). */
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
    struct ql_live_rule *rule;    /* the deciding rule, or NULL */
    size_t kept_length;           /* visible text that is kept: what precedes a cut, or a frame */
    struct ql_live_rule *retired; /* a rule retired as too slow, until `retirement_reported` is set */
    uint64_t folded_key;          /* the key of the folded message that this line starts, or 0 */
    enum ql_fate fate;
    bool continues_fold; /* the line belongs to a message whose start a fold has hidden */
    bool limit_reopened;
    uint8_t copy_count;
    struct ql_live_rule *copies[QL_MAX_COPIES]; /* rules whose files get the line as well */
};

/* Resets the verdict to "shown, by no rule". */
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
    size_t kept_length; /* what the rule leaves of the line if it hides it */
};
#define QL_UNKNOWN_DECISION ((struct ql_decision){0})

struct ql_merged {
    bool needs_note;
    bool has_own_numbers; /* so only the stack is hidden */
    uint32_t rank;
    uint32_t shown_by;
};

/* What filter/prepare.h learns about a line from the lines around it. */
struct ql_preparation {
    bool is_frame;          /* a frame is part of no message, block or report */
    bool is_offered;        /* in a trial: a thin may take this frame, or a merge this error */
    bool is_forwarded;      /* copied from the context when the line arrived */
    bool is_repeat;         /* same text as the previous line */
    bool continues_message; /* not the first line of its message */
    bool is_under_warning;  /* the message is a Python warning */
    bool start_has_shown;   /* the message's start was shown, so no merge may hide this line */
    uint64_t author;        /* 0 if the line cannot be merged by itself */
    uint64_t merge_key;
    uint64_t taken_by; /* the identity of the thin or merge that hides the line, or 0 */
    struct ql_merged merged;
};

/* The index into tables that track the messages of interleaved ranks separately. */
static inline size_t ql_rank_slot(struct ql_labels labels)
{
    return (labels.rank == QL_NO_LABEL_RANK ? labels.hash / 2 : (size_t)labels.rank) % QL_FOLLOWED_RANKS;
}

struct ql_open_block {
    struct ql_live_rule *rule; /* NULL if no block is open */
    uint64_t label;            /* the first line's label, in a launcher that labels lines */
    uint32_t lines_left;
    enum ql_fate fate;
    uint32_t rank_slot;        /* of the first line */
    struct ql_severity first;  /* of the first line */
    struct ql_message message; /* for `whole` */
    uint64_t key;              /* for a fold; `file` is the redirect that gets the unfolded lines */
    const struct ql_live_rule *file;
};

/* The state that a writer's earlier lines leave for its next line. Starts zeroed. */
struct ql_history {
    bool has_open_block;
    uint32_t interrupted[QL_MESSAGE_BLOCKS]; /* a bit for each used slot of a ql_interrupted */
    struct ql_level_state levels;
    struct ql_open_block kept;
    struct ql_open_block decided;
    struct ql_open_block unfolded; /* a message that a fold did not hide; no fold may take a part of it */
    struct ql_open_block copied[QL_MAX_COPY_BLOCKS];
};

/* One thread's working memory; starts zeroed. */
struct ql_judge_scratch {
    unsigned misfires;
    struct ql_match_scratch match;
    uint64_t candidates[QL_CANDIDATE_WORDS];
    struct ql_history trial;   /* a copy for a trial to change */
    struct ql_reading reading; /* used for a line that has no reading yet */
    struct ql_lookahead lookahead;
    char visible_text[QL_HELD_BYTES];
};

struct ql_limit_request {
    struct ql_live_rule *rule;
    uint64_t key;                    /* 0 for key=rule */
    const struct ql_live_rule *file; /* the redirect that takes the line if a fold does not, or NULL */
    uint64_t label;                  /* set if the limit has already let the line into another log; else 0 */
    bool is_trial;
};

enum ql_authors {
    QL_THIS_RANK,      /* every line is this rank's own */
    QL_CERTAIN_LABELS, /* each line is by the rank that its label names */
    QL_LIKELY_LABELS,  /* and "3: " counts as a label unless it seems to number a list */
    QL_ALL_LABELS,
};

/* Which ranks a writer's lines are merged with. */
struct ql_merging {
    struct ql_seen *(*table)(void); /* called at first need; NULL where nothing is merged */
    uint64_t group;                 /* only lines of one group are compared */
    enum ql_authors authors;
    uint32_t rank;
    void (*pause)(void); /* sleeps for QL_PAUSE_MS; NULL where no other process could catch up meanwhile */
};

/* Who prints a line, and to which destination. */
struct ql_context {
    struct ql_engine *engine;
    struct ql_judge_scratch *scratch;
    enum ql_stream stream;
    int tid;
    uint64_t now_ms;             /* set if the engine needs time */
    uint64_t log_time_offset_ms; /* added for limits, which follow a saved log's timestamps */
    ql_span thread_name;         /* set if the engine needs thread names */
    bool is_forwarded;           /* the lines were limited, copied and counted where first printed */
    bool has_labels;             /* this launcher labels the forwarded lines, and so merges them */
    bool joins_logs;             /* each label is one rank's log (torchrun --tee), so limits count again */
    bool is_discarded;           /* nobody reads the stream, so no repeat is hidden */
    bool exempt_from_wildcards;
    bool may_be_data;           /* the stream is a stdout that may be data */
    bool has_exempted_data;     /* the pack auto has left a line alone for that reason */
    bool is_saved_log;          /* a bar's time is then its own elapsed time */
    bool writes_whole_messages; /* as a program does on stderr */
    struct ql_screen *screen;   /* NULL where no bar is thinned */
    struct ql_merging merging;
    /* Only in the relay: whether the program's own library has judged the line. The result becomes `is_forwarded`. */
    bool (*was_judged)(ql_span bytes);
    /* Only for forwarded lines: whether the first judge showed this line's start as a partial line, or for a seam. */
    bool (*was_in_doubt)(ql_span text);
    bool limits_are_used_up; /* as `quietlog check` assumes */

    /* Callbacks for what is too expensive to compute before a rule needs it. */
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
    return context->engine->merges && context->merging.table && !context->exempt_from_wildcards &&
           !context->is_discarded && (!context->is_forwarded || context->has_labels);
}

#endif
