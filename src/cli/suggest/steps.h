/* The steps of `suggest`, in their order, and the floods that they hand on. Each step has a file of its own. */
#ifndef QL_CLI_SUGGEST_STEPS_H
#define QL_CLI_SUGGEST_STEPS_H

#include "cli/common/reader.h"
#include "cli/suggest/pattern.h"

enum { QL_MAX_FLOODS = 8192, QL_FEW_TEXTS = 32 };

enum ql_trait {
    QL_LABELLED = 1 << 0,
    QL_FOLLOWS_BAR = 1 << 1,
    QL_IN_REPORT = 1 << 2,         /* that is longer than one message */
    QL_NOT_AFTER_ERROR = 1 << 3,   /* with no error shortly before it */
    QL_IS_DATA = 1 << 4,           /* a record, or a line whose meaning depends on those above it */
    QL_TOO_LONG_TO_MATCH = 1 << 5, /* which no rule would see either */
    QL_MUST_NOT_DROP = 1 << 6,     /* than a debug line or a native library's line with no value in it */
};

/* Messages whose first lines have the same words. The sets of bits hold what any of them had. */
struct ql_flood {
    uint64_t key;
    uint64_t count;
    uint64_t lines;
    uint64_t count_after_result; /* how many came with a result since the one before */
    uint64_t results_before;     /* in the log, before the latest */
    uint64_t generation;         /* unique in the census, and new whenever the draft changes */
    enum ql_level level;         /* the highest */
    unsigned traits;
    unsigned kinds;
    unsigned meanings;
    size_t text_count; /* of different texts, up to QL_FEW_TEXTS, which stands for any more */
    uint64_t texts[QL_FEW_TEXTS];
    struct ql_draft draft;
};

/* The most frequent floods, in bounded memory. Starts zeroed. */
struct ql_flood_table {
    uint64_t line_count;
    uint64_t result_count;
    uint64_t frame_count; /* of progress bars */
    uint64_t last_generation;
    bool has_evicted;
    uint64_t keys[QL_MAX_FLOODS];
    uint64_t weights[QL_MAX_FLOODS];
    struct ql_flood *floods[QL_MAX_FLOODS];
};

/* The flood with this key, or an empty one. It stays valid, but may come to count another key. */
struct ql_flood *ql_flood_table_count(struct ql_flood_table *table, uint64_t key);
void ql_flood_add_text(struct ql_flood *flood, uint64_t text);

void ql_scan_floods(struct ql_reader *reader, struct ql_flood_table *table);
/* Returns how many floods are left. They come first in the array, the one with the most lines at its start. */
size_t ql_join_families(struct ql_flood *floods[QL_MAX_FLOODS]);

struct ql_advice {
    enum ql_proposed_action { QL_PROPOSE_DROP, QL_PROPOSE_FOLD_TEXT, QL_PROPOSE_FOLD_SHAPE, QL_PROPOSE_LIMIT } action;
    bool is_safe; /* otherwise the rule is left in a comment */
    const char *reason;
} ql_advice_for(const struct ql_flood *flood);

/* Names the flood, and gives a rule or the reason why there is none. */
void ql_propose(const struct ql_flood *flood, uint64_t lines_in_log);

#endif
