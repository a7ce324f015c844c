/* Who belongs to a run, when it ends, and the removal of its memory. */
#ifndef QL_SHM_MEMBERS_H
#define QL_SHM_MEMBERS_H

#include "shm/memory.h"

/* Membership does not survive exec, so a process that is about to exec is announced, and keeps the run alive. */
void ql_shared_expect(int pid);
/* The same, making the memory first if need be. */
void ql_run_expect(int pid);
void ql_shared_arrived(int pid);
/* The run also lasts as long as this process does, though it never joins. */
void ql_shared_outlive_with(int pid);
/* That process, or 0. */
int ql_shared_outsider(void);

enum ql_leaving { QL_OTHERS_REMAIN, QL_ONLY_OUTSIDER_REMAINS, QL_WAS_LAST };
/* The last one removes the file. The memory stays usable. */
enum ql_leaving ql_shared_leave(void);
/* Leaves and unmaps. Only while no other thread can be using it. */
void ql_shared_abandon(void);

/*
 * The next three are for a process that has no shared memory itself. While they call back, the run in question is this
 * process's shared memory, and all of this folder's functions work on it.
 */

/* Removes what killed runs of this user left. `save`, if given, gets a last look at each. */
void ql_shared_sweep(void (*save)(void));
/* Calls `visit` for each run of this user, until it returns false. */
void ql_shared_each(bool (*visit)(void *context), void *context);
/* The same for one run, until ql_shared_abandon. The process does not become a member. */
bool ql_shared_visit(uint64_t id);
/* For a visitor. */
bool ql_shared_has_ended(void);

/* Whether this is the name of a run's file. */
bool ql_shared_read_name(ql_span name, uint64_t *id);

#endif
