/*
 * Tracks the appends to bounded logs that are in progress. A writer may be descheduled between checking a file's size
 * and writing, so a process that counts the file's lines before removing it must first wait for such writers.
 */
#ifndef QL_SHM_APPENDS_H
#define QL_SHM_APPENDS_H

#include <stdatomic.h>
#include <stdint.h>

/* `file` is from ql_identity_of. Returns what to pass to ql_append_end. */
_Atomic uint64_t *ql_append_begin(uint64_t file);
void ql_append_end(_Atomic uint64_t *append);
/* Waits only for live writers, and for a second at most: a stopped writer has nearly always written already. */
void ql_appends_await(uint64_t file);

/* Opens the shared memory's file, to lock where the run's folder has no locks. Negative if there is no file. */
int ql_appends_open_lock(void);

#endif
