/* What limits and folds have counted, by key. */
#ifndef QL_SHM_LIMITS_H
#define QL_SHM_LIMITS_H

#include "job/log.h"
#include "judge/limit.h"
#include "shm/memory.h"

/* In the run's table, or in this process's. NULL when that is full. */
ql_limit_cell *ql_shared_limit_cell(uint64_t key, bool is_per_run, uint64_t now_ms);
/* A plain count of the run's, from 0. Both give 0 when the table is full; the second gives the new count. */
uint64_t ql_count_of(uint64_t key);
uint64_t ql_count_up(uint64_t key);

/* What a count for this log mixes into its key. It is 0 for the run's own. */
uint64_t ql_log_key(ql_log log);
/* As ql_log_of. A file that is empty, or has shrunk, no longer holds what it showed, so it counts afresh. */
ql_log ql_log_for_writing(const struct ql_destination *destination);
/* As a process that wrote there ends. */
void ql_remember_size(int fd);

void ql_limits_after_fork(void);

#endif
