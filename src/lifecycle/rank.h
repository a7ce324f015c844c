/* Works out in which logs a process's streams land, and which job the process is a rank of. */
#ifndef QL_LIFECYCLE_RANK_H
#define QL_LIFECYCLE_RANK_H

#include "job/launchers.h"

/*
 * Registers stdout and stderr as streams of the run, unless their text ends up in a launcher's data.
 * `are_given_to_rank` says that a launcher may be reading them, and `are_own` that they are the run's own log.
 */
void ql_register_streams(bool are_given_to_rank, bool are_own);
/* Call in a process of the run that a launcher has just started. */
void ql_become_rank(enum ql_launcher launcher);
/* Call after a launch, or after a rank's variables have changed. */
void ql_join_job(struct ql_launch launch, const char *const *environment);
/* Any process may be a launcher, so each process tells its children where its output lands. */
void ql_prepare_for_ranks(bool is_rank);

#endif
