/* The file behind the shared memory, and its mappings. Private to this folder. */
#ifndef QL_SHM_FILE_H
#define QL_SHM_FILE_H

#include <sys/stat.h>

#include "shm/layout.h"

/* NULL until this process has joined the run, or has fallen back to process-local memory. */
extern _Atomic(struct ql_shared_header *) ql_header;

/* Maps this block of counters, without prefaulting it. NULL on failure. */
void *ql_shared_counter_block(size_t index);
/* False if ql_shared_table would fall back to process-local memory. */
bool ql_shared_has_room_for(enum ql_shared_table table);
/* Maps at least `bytes` of the table of records, without prefaulting them. NULL on failure. */
void *ql_shared_records(size_t bytes);
/* Allocates the pages, so that touching them cannot raise SIGBUS. False if /dev/shm is full. */
bool ql_shared_prefault(void *start, size_t bytes);

ql_span ql_shared_path(uint64_t id, char path[QL_SHARED_PATH_BYTES]);
/* Opens the file that is mapped, and never a new file with its name. -1 on failure. */
int ql_shared_reopen(void);
/* Fails unless `path` is a regular file that this user owns. */
int ql_shared_open(const char *path, int flags, struct stat *status);
/* Makes the open file this process's shared memory, without making the process a member. */
bool ql_shared_map(int fd, const char *path);
void ql_shared_unmap(void);
/* Moves this process's flock to a new descriptor, `*fd` (-1 on failure). False if the process was not a member. */
bool ql_shared_drop_membership(int *fd);
/* `path` is NULL for the mapped file. Keeps a copy of `fd`, which Valgrind and qemu need to map further sections. */
void ql_shared_remove(int fd, const char *path);

#endif
