/*
 * The memory that a run's processes share on one machine: the file /dev/shm/quietlog-LAYOUT-ID, with mode 0600. Each
 * process maps each section at first need, and keeps no descriptor open. The contents change by atomic operations and
 * hold no lock words, so a killed process leaves nothing locked. If /dev/shm cannot be used, each process falls back to
 * process-local memory, and so has its own limits and counts.
 */
#ifndef QL_SHM_MEMORY_H
#define QL_SHM_MEMORY_H

#include "shm/names.h"

/* Joins or creates the run's memory at first need, or falls back. False only if memory runs out. */
bool ql_shared_ensure(void);
bool ql_shared_is_mapped(void);
/* For the last member, once it has finished reading the file that it removed. */
void ql_shared_close_removed(void);
bool ql_shared_is_fallback(void);

enum ql_joining { QL_JOINED, QL_NOT_THERE, QL_UNAVAILABLE };
enum ql_joining ql_shared_join(uint64_t id, bool may_create);
/* Whether the file is unlinked but an ancestor still maps it. systemd clears /dev/shm at logout. */
bool ql_shared_is_unlinked_in_use(uint64_t id);

/* Cheap after the first call. The table is process-local if /dev/shm is full, and NULL if memory runs out. */
void *ql_shared_table(enum ql_shared_table table);

/* False if the text does not fit. If two processes put different texts at once, neither may be readable. */
bool ql_shared_put(enum ql_shared_text text, ql_span contents);
/* Returns a NUL-terminated copy. Empty if the text is unset or is being replaced. */
ql_span ql_shared_get(enum ql_shared_text text, struct ql_arena *arena);
/* Changes with the text; 0 until one was put. */
uint64_t ql_shared_hash(enum ql_shared_text text);

/*
 * A file lock among the run's processes, which the kernel releases if the holder dies. False after two seconds, as when
 * the holder is stopped. Call inside exclusive work.
 */
bool ql_shared_lock(int *lock) __attribute__((warn_unused_result));
bool ql_shared_try_lock(int *lock) __attribute__((warn_unused_result));
void ql_shared_unlock(int lock);

#endif
