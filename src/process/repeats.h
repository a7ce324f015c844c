/* Counts and reports the lines that limits and folds hid. `log` is the log that the line was written to. */
#ifndef QL_PROCESS_REPEATS_H
#define QL_PROCESS_REPEATS_H

#include "job/log.h"
#include "judge/engine.h"

void ql_count_limited_line(const struct ql_live_rule *limit, ql_log log);
/* Reports how many lines the limit has hidden since its last note, if any. */
void ql_note_limit(const struct ql_live_rule *limit, ql_log log);

/* Returns whether ql_note_fold is due. `key` is the verdict's `folded_key`. */
bool ql_count_folded_message(uint64_t key, ql_log log, ql_span first_line);
void ql_note_fold(uint64_t key, ql_log log);

/* Prints the remaining counts when the log ends. A summary already covers limits that have had no note. */
void ql_note_repeats(bool has_summary);

#endif
