/* The file behind the shared memory, and its mappings. Only this folder includes it. */
#ifndef QL_SHM_FILE_H
#define QL_SHM_FILE_H

#include <sys/stat.h>

#include "shm/layout.h"

/* NULL until this process has joined, or has fallen back to memory of its own. */
extern _Atomic(struct ql_shared_header *) ql_header;

/* The block of counters with this number, not yet backed. NULL if it cannot be mapped. */
void *ql_shared_counter_block(size_t index);
/* False where ql_shared_table would fall back to memory of our own. */
bool ql_shared_has_room_for(enum ql_shared_table table);
/* At least so many bytes of the table of records, none of them backed. NULL if they cannot be mapped. */
void *ql_shared_records(size_t bytes);
/* Makes sure that touching these bytes raises no SIGBUS, as it would in a full /dev/shm. */
bool ql_shared_prefault(void *start, size_t bytes);

ql_span ql_shared_path(uint64_t id, char path[QL_SHARED_PATH_BYTES]);
/* A descriptor for the very file that is mapped, or -1. */
int ql_shared_reopen(void);
/* Fails unless it is a regular file of this user. */
int ql_shared_open(const char *path, int flags, struct stat *status);
/* Makes the open file this process's shared memory, without making the process a member. */
bool ql_shared_map(int fd, const char *path);
void ql_shared_unmap(void);
/* Moves this process's lock on the file to a new descriptor, or gives -1. False if it was no member. */
bool ql_shared_drop_membership(int *fd);
/* `path` is NULL for the mapped file. A copy of `fd` stays open, since Valgrind and qemu need one to map more of it. */
void ql_shared_remove(int fd, const char *path);

#endif
