/*
 * The appends to bounded logs that are under way. A writer may be put to sleep between seeing that a file has room
 * and writing to it, so whoever counts that file's lines to remove it waits for the writer first.
 */
#ifndef QL_SHM_APPENDS_H
#define QL_SHM_APPENDS_H

#include <stdatomic.h>
#include <stdint.h>

/* `file` is from ql_identity_of. Returns what to pass to ql_append_end. */
_Atomic uint64_t *ql_append_begin(uint64_t file);
void ql_append_end(_Atomic uint64_t *append);
/* Waits for living writers only, and for a second at most: one that is stopped has nearly always written already. */
void ql_appends_await(uint64_t file);

/* A file to lock in place of one in the run's folder: the shared memory's. Negative where there is none. */
int ql_appends_open_lock(void);

#endif
