/* Selects the lines that `show` prints. */
#ifndef QL_CLI_SHOW_PICK_H
#define QL_CLI_SHOW_PICK_H

#include "cli/common/grep.h"
#include "cli/show/cursor.h"
#include "reading/reading.h"

/* Starts zeroed, which picks every line that is not hidden. */
struct ql_pick {
    ql_span ranks;
    ql_span thread;
    ql_span rule;
    bool hidden;
    enum ql_level level;
    uint64_t unattributed; /* lines skipped because their rank is unknown */

    struct ql_grep *grep;           /* a list; a line must match one pattern, if there are any */
    struct ql_level_state *writers; /* level state, indexed by a hash of the writer */
    char *visible;
    size_t visible_capacity;
};

/* Both exit with a usage error if the value is invalid. */
void ql_pick_by_pattern(struct ql_pick *pick, const char *pattern);
void ql_pick_by_level(struct ql_pick *pick, const char *level);

bool ql_is_picked(struct ql_pick *pick, const struct ql_log_cursor *cursor);

#endif
