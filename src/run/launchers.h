/* What is known of torchrun, mpirun, srun and Horovod, and of programs that only pass lines on. */
#ifndef QL_RUN_LAUNCHERS_H
#define QL_RUN_LAUNCHERS_H

#include "run/lineage.h"

enum ql_launcher { QL_NO_LAUNCHER, QL_TORCHRUN, QL_OTHER_LAUNCHER };

/* Brings the lineage's rank and hashes up to date. Returns who just started this process as a rank, if anyone. */
enum ql_launcher ql_notice_launcher(struct ql_lineage_numbers *numbers, const char *const *environment);

/* The same for all ranks of one job, step and restart; 0 outside a job of several tasks. */
uint64_t ql_job_key(const char *const *environment);
uint64_t ql_torchrun_job_key(const char *const *environment);
/* Whether a batch system may carry this environment to other machines. */
bool ql_is_in_batch_job(const char *const *environment);

bool ql_is_launcher_program(ql_span program);
/* tee, cat and their like. */
bool ql_is_passing_program(ql_span program);

#endif
