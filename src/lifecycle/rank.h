/* A process's place among launchers and ranks: in which logs its streams land, and which job it is a rank of. */
#ifndef QL_LIFECYCLE_RANK_H
#define QL_LIFECYCLE_RANK_H

#include "job/launchers.h"

/*
 * Makes stdout and stderr streams of the run, but not those whose text ends up in a launcher's data.
 * `are_given_to_rank` says that a launcher may be reading them, and `are_own` that they are the run's own log.
 */
void ql_take_streams(bool are_given_to_rank, bool are_own);
/* For a process of the run that a launcher has just started. */
void ql_become_rank(enum ql_launcher launcher);
/* After a launch, or a change of a rank's variables. */
void ql_join_job(struct ql_launch launch, const char *const *environment);
/* Any process may be a launcher, so each tells its children where its output lands. */
void ql_prepare_for_ranks(bool is_rank);

#endif
