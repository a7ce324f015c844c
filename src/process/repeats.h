/* The notes on what limits and folds hid. `log` is the one that the line was meant for. */
#ifndef QL_PROCESS_REPEATS_H
#define QL_PROCESS_REPEATS_H

#include "job/log.h"
#include "judge/engine.h"

void ql_count_limited_line(const struct ql_live_rule *limit, ql_log log);
/* Says how many lines the limit hid since it last did, if any. */
void ql_note_limit(const struct ql_live_rule *limit, ql_log log);

/* Returns whether ql_note_fold is due. `key` is the verdict's `folded_key`. */
bool ql_count_folded_message(uint64_t key, ql_log log, ql_span first_line);
void ql_note_fold(uint64_t key, ql_log log);

/* As the log ends. A summary gives the same number as a limit that has said nothing yet. */
void ql_note_repeats(bool has_summary);

#endif
