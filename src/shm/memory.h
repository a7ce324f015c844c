/*
 * What a run's processes share on one machine: a file in /dev/shm that each maps. No descriptor stays open, and only
 * joining, leaving and ql_shared_lock open one. Nothing in it is ever locked by a word in memory.
 */
#ifndef QL_SHM_MEMORY_H
#define QL_SHM_MEMORY_H

#include "shm/names.h"

/* Joins or makes the run's memory at first need, or else falls back to memory of this process's own. */
bool ql_run_shared(void);
/* Whether that has happened. */
bool ql_shared_is_there(void);
/* For the last member, once it has read what it needs of the file that it removed. */
void ql_shared_close_removed(void);
bool ql_shared_is_own_memory(void);

enum ql_joining { QL_JOINED, QL_NOT_THERE, QL_UNAVAILABLE };
enum ql_joining ql_shared_join(uint64_t id, bool may_create);
/* Whether an ancestor still has it mapped, though its name is gone: systemd clears /dev/shm at logout. */
bool ql_shared_lives_unnamed(uint64_t id);

/* Cheap after the first call. Where /dev/shm is full it is this process's own; NULL when no memory can be had. */
void *ql_shared_table(enum ql_shared_table table);

/* False if there is no room for it. If two processes put different texts at once, neither may be readable. */
bool ql_shared_put(enum ql_shared_text text, ql_span contents);
/* A copy that ends in NUL; empty if there is none, or while it is being replaced. */
ql_span ql_shared_get(enum ql_shared_text text, struct ql_arena *arena);
/* Changes with the text; 0 until one was put. */
uint64_t ql_shared_hash(enum ql_shared_text text);

/*
 * Against the run's other processes; the kernel drops it if the holder dies. False if a holder, stopped or stalled,
 * kept it for two seconds. Inside exclusive work.
 */
bool ql_shared_lock(int *lock) __attribute__((warn_unused_result));
bool ql_shared_try_lock(int *lock) __attribute__((warn_unused_result));
void ql_shared_unlock(int lock);

#endif
