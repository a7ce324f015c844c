/* The steps of `suggest`, in order: count a log's floods, merge similar ones, choose a rule for each, and print it. */
#ifndef QL_CLI_SUGGEST_FLOODS_H
#define QL_CLI_SUGGEST_FLOODS_H

#include "cli/common/reader.h"
#include "cli/suggest/pattern.h"

enum { QL_MAX_FLOODS = 8192, QL_FEW_TEXTS = 32 };

enum ql_trait {
    QL_LABELLED = 1 << 0,
    QL_FOLLOWS_BAR = 1 << 1,
    QL_IN_REPORT = 1 << 2,         /* part of a report of several messages */
    QL_NOT_AFTER_ERROR = 1 << 3,   /* at least once, no error came shortly before */
    QL_IS_DATA = 1 << 4,           /* a record, or a line that depends on the lines above */
    QL_TOO_LONG_TO_MATCH = 1 << 5, /* rules would not see the line's end */
    QL_MUST_NOT_DROP = 1 << 6,     /* anything but a debug or native line with no value */
};

/* The messages whose first lines have the same words. Each bit set is the union over those messages. */
struct ql_flood {
    uint64_t key;
    uint64_t count;
    uint64_t lines;
    uint64_t count_after_result; /* messages with a result since the previous one */
    uint64_t results_before;     /* the table's result_count at the latest message */
    uint64_t generation;         /* unique in the table; changes whenever the draft does */
    enum ql_level level;         /* the highest */
    unsigned traits;
    unsigned kinds;
    unsigned meanings;
    size_t text_count; /* distinct texts; saturates at QL_FEW_TEXTS */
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

/* Returns the flood with this key, or an empty one. The pointer stays valid, but may be reused for another key. */
struct ql_flood *ql_flood_table_count(struct ql_flood_table *table, uint64_t key);
void ql_flood_add_text(struct ql_flood *flood, uint64_t text);

void ql_scan_floods(struct ql_reader *reader, struct ql_flood_table *table);
/* Returns how many floods remain. They are moved to the front of the array, sorted by descending line count. */
size_t ql_join_families(struct ql_flood *floods[QL_MAX_FLOODS]);

struct ql_advice {
    enum ql_proposed_action { QL_PROPOSE_DROP, QL_PROPOSE_FOLD_TEXT, QL_PROPOSE_FOLD_SHAPE, QL_PROPOSE_LIMIT } action;
    bool is_safe; /* otherwise the rule is left in a comment */
    const char *reason;
} ql_advice_for(const struct ql_flood *flood);

/* Prints the flood's size, and a rule or the reason why there is none. */
void ql_propose(const struct ql_flood *flood, uint64_t lines_in_log);

#endif
