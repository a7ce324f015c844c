/*
 * Tracks the members of a run, detects its end, and removes its file. Each member holds a shared flock on the file, so
 * a leaving member that can lock the file exclusively is the last.
 */
#ifndef QL_SHM_MEMBERS_H
#define QL_SHM_MEMBERS_H

#include "shm/memory.h"

/* The flock does not survive exec, so announce a process before it execs. The run lasts until it has arrived. */
void ql_shared_expect(int pid);
/* Like ql_shared_expect, but creates the memory if necessary. */
void ql_run_expect(int pid);
void ql_shared_arrived(int pid);
/* Keeps the run alive as long as `pid`, which never joins: the shell of `quietlog env`. */
void ql_shared_set_external_owner(int pid);
/* The external owner's pid, or 0. */
int ql_shared_external_owner(void);

enum ql_leaving { QL_OTHERS_REMAIN, QL_ONLY_OWNER_REMAINS, QL_WAS_LAST };
/* The last member removes the file. The mapped memory stays usable. */
enum ql_leaving ql_shared_leave(void);
/* Leaves and unmaps. No other thread may be using the memory. */
void ql_shared_detach(void);

/*
 * The next three functions need a process without shared memory. They map each run as this process's own, so all
 * functions in this folder work on that run.
 */

/* Removes the files of this user's killed runs. `save`, if given, is called for each run while it is mapped. */
void ql_shared_sweep(void (*save)(void));
/* Calls `visit` for each run of this user, until it returns false. */
void ql_shared_each(bool (*visit)(void *context), void *context);
/* Maps one run, until ql_shared_detach. The process does not become a member. */
bool ql_shared_visit(uint64_t id);
/* Whether the visited run has ended. */
bool ql_shared_has_ended(void);

/* Whether this is the name of a run's file. */
bool ql_shared_parse_name(ql_span name, uint64_t *id);

#endif
