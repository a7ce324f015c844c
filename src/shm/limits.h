/* Hash tables for the state of limits and folds, by key. */
#ifndef QL_SHM_LIMITS_H
#define QL_SHM_LIMITS_H

#include "job/log.h"
#include "judge/limit.h"
#include "shm/memory.h"

/* Finds or adds the key in the run's table, or in this process's. NULL if the table is full. */
ql_limit_cell *ql_shared_limit_cell(uint64_t key, bool is_per_run, uint64_t now_ms);
/* A run-wide counter that starts at 0. ql_count_up returns the new value. Both return 0 if the table is full. */
uint64_t ql_count_of(uint64_t key);
uint64_t ql_count_up(uint64_t key);

/* The value that limits, fold and merge mix into their keys to count per log. 0 for the run's own log. */
uint64_t ql_log_key(ql_log log);
/* Like ql_log_of, but resets the counts of a file that is empty or has shrunk, since its lines are gone. */
ql_log ql_log_for_writing(const struct ql_destination *destination);
/* Call at exit, so that a later writer can detect that the file has shrunk. */
void ql_remember_size(int fd);

void ql_limits_after_fork(void);

#endif
