/* The parsed form of rules files: rules, examples and problems. */
#ifndef QL_RULES_RULE_H
#define QL_RULES_RULE_H

#include "base/arena.h"
#include "base/text.h"

enum {
    QL_MAX_FILE_BYTES = 4 * 1024 * 1024,
    QL_MAX_RULES = 10000,
    QL_MAX_PATTERN_BYTES = 8 * 1024,
    QL_MAX_INCLUDE_DEPTH = 16,
    QL_MAX_BLOCK_LINES = 200,
    QL_MAX_AMOUNT = 10 * 1000 * 1000,
    QL_MAX_NAME_BYTES = 120,
};

/* `once` is QL_LIMIT with an amount of 1. */
enum ql_action { QL_DROP, QL_CUT, QL_LIMIT, QL_EVERY, QL_REDIRECT, QL_COPY, QL_KEEP, QL_THIN, QL_FOLD, QL_MERGE };
enum ql_stream { QL_STDOUT, QL_STDERR, QL_STREAM_COUNT };
enum ql_level { QL_DEBUG, QL_INFO, QL_WARNING, QL_ERROR, QL_FATAL, QL_LEVEL_COUNT };
enum ql_kind {
    QL_KIND_BAR,       /* starts with a frame of tqdm, Keras or wget */
    QL_KIND_RESULT,    /* a measurement, a milestone, or the caption of a result */
    QL_KIND_FIGURE,    /* has a named number: "workers=16" */
    QL_KIND_RECORD,    /* looks like JSON, XML, CSV or a table row */
    QL_KIND_TROUBLE,   /* is an error or in a test's failure report, or names an exception or a crash */
    QL_KIND_FAILURE,   /* says that something failed */
    QL_KIND_COMPLAINT, /* says that something is deprecated, unsupported or ignored */
    QL_KIND_SENTENCE,  /* has four words in a row */
    QL_KIND_COUNT
};
#define QL_KIND_NAMES "bar, result, figure, record, trouble, failure, complaint, sentence"
enum ql_block_kind { QL_NO_BLOCK, QL_BLOCK_LINES, QL_BLOCK_WHILE, QL_BLOCK_UNTIL, QL_BLOCK_WHOLE };
enum ql_key { QL_KEY_RULE, QL_KEY_GROUPS, QL_KEY_SHAPE, QL_KEY_LINE, QL_KEY_TEXT };
enum ql_sharing { QL_PER_RUN, QL_PER_PROCESS, QL_PER_THREAD };
enum ql_condition_kind { QL_IF_RANK, QL_IF_PROGRAM, QL_IF_ENV, QL_IF_THREAD, QL_IF_FROM };

enum { QL_ALL_STREAMS = (1 << QL_STREAM_COUNT) - 1, QL_ALL_LEVELS = (1 << QL_LEVEL_COUNT) - 1 };

/* One line of a rules file. */
struct ql_source_line {
    const char *file; /* a path, a pack's name, or QUIETLOG_INLINE */
    unsigned number;
    ql_span text;
};

struct ql_pattern_text {
    ql_span text;     /* empty for `*` */
    ql_span as_typed; /* inside the source line, with quotes still escaped */
    bool literal;
    bool nocase;
};

struct ql_condition {
    struct ql_condition *next;
    enum ql_condition_kind kind;
    bool negated;
    ql_span value;
};

struct ql_rule {
    struct ql_rule *next;
    struct ql_source_line source;
    ql_span name;
    struct ql_pattern_text pattern;
    struct ql_pattern_text block_pattern;
    struct ql_condition *conditions;
    ql_span target;     /* the value of to=; empty for the action's default */
    uint64_t period_ms; /* 0: the amount is for the whole run */
    uint32_t amount;
    uint32_t block_lines;
    enum ql_action action;
    enum ql_block_kind block;
    enum ql_key key;
    enum ql_sharing sharing;
    uint8_t streams; /* a bit for each ql_stream */
    uint8_t levels;  /* a bit for each ql_level */
    uint16_t kinds;  /* a bit for each ql_kind; a line must have one of these kinds. 0 allows any line */
    uint16_t excluded_kinds;
    bool is_unprefixed;
    bool needs_repeat; /* the option `repeated` */
    bool from_pack;
    bool from_auto;    /* from the pack auto, whose rules are generic and so more careful where text may be data */
    bool switched_off; /* by QUIETLOG_SHOW or `off` */
};

struct ql_example {
    struct ql_example *next;
    struct ql_source_line source;
    ql_span line;
    bool shown;
};

/* One name of an `off` statement. */
struct ql_off_name {
    struct ql_off_name *next;
    struct ql_source_line source;
    ql_span name; /* inside the source line */
};

struct ql_problem {
    struct ql_problem *next;
    const char *message; /* "FILE:LINE:COLUMN: what is wrong; how to fix it" */
    const char *reason;  /* the message without its position */
};

/* All members live in `arena`. With any problem, no rule may be used: a skipped `keep` could hide wanted lines. */
struct ql_ruleset {
    struct ql_arena *arena;
    struct ql_rule *rules;
    struct ql_example *examples;
    struct ql_off_name *off_names;
    struct ql_problem *problems;
    size_t rule_count;
    size_t problem_count;
};

/* Adds a problem. `where` points into the line's text. Line number 0 means the whole file. */
void ql_ruleset_add_problem(struct ql_ruleset *set, const struct ql_source_line *line, const char *where,
                            const char *format, ...) __attribute__((format(printf, 4, 5)));
/* Returns `memory`. If that is NULL, also records an out-of-memory problem. */
void *ql_ruleset_check_alloc(struct ql_ruleset *set, void *memory);

/* Returns the position in the source line of byte `offset` of the pattern. */
const char *ql_pattern_position(const struct ql_pattern_text *pattern, size_t offset);
/* Whether a list such as "0,2-3" is well-formed. Sets `listed` if the list contains `rank`. */
bool ql_parse_rank_list(ql_span list, uint64_t rank, bool *listed);

const char *ql_stream_name(enum ql_stream stream);
const char *ql_level_name(enum ql_level level);

static inline bool ql_rule_is_wildcard(const struct ql_rule *rule)
{
    return rule->pattern.text.length == 0;
}

static inline bool ql_rule_is_limit(const struct ql_rule *rule)
{
    return rule->action == QL_LIMIT || rule->action == QL_EVERY;
}

/* thin, fold and merge match only the lines that they hide. Any other line falls through to the later rules. */
static inline bool ql_rule_falls_through(const struct ql_rule *rule)
{
    return rule->action == QL_THIN || rule->action == QL_FOLD || rule->action == QL_MERGE;
}

#endif
