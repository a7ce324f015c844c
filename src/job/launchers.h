/* What is known of the programs that start ranks, and of those that only pass lines on. */
#ifndef QL_JOB_LAUNCHERS_H
#define QL_JOB_LAUNCHERS_H

#include "job/inherited.h"
#include "job/keys.h"

/* By how it passes its ranks' lines on. torchrun also has a log of its own; the others print nothing but such lines. */
enum ql_launcher { QL_NO_LAUNCHER, QL_OTHER_LAUNCHER, QL_TORCHRUN };

/* Brings the rank and the hashes of variables up to date. Returns who just started this process as a rank, if anyone.
 */
enum ql_launcher ql_notice_launcher(struct ql_inherited_numbers *numbers, const char *const *environment);

bool ql_is_rank_variable(ql_span name);
/* For one that this process has set itself. Returns whether that changed its rank, or gave it one. */
bool ql_notice_rank_variable(struct ql_inherited_numbers *numbers, ql_span name, ql_span value);

/* The job that this process is a rank of, by the outermost launcher that tells. Needs a large stack. */
struct ql_job ql_job_of(const char *const *environment);

bool ql_is_launcher_program(ql_span program);
/* The same by a whole command, so that a launcher written in Python is known too. */
bool ql_is_launcher_command(const char *const *arguments);
/* For a launcher's command: whether it labels each line with its rank, and whether it gives each rank a file. */
bool ql_launcher_labels_lines(const char *const *arguments, const char *const *environment);
bool ql_launcher_splits_output(const char *const *arguments);
/* Tells apart the tasks that such a launcher starts. The ranks that a task starts in turn share it. */
uint64_t ql_task_of(const char *const *environment);
/* tee, cat and their like. */
bool ql_is_passing_program(ql_span program);

#endif
