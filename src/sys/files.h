/* Files through direct system calls. A function that returns int gives 0 or a descriptor, or else -errno. */
#ifndef QL_SYS_FILES_H
#define QL_SYS_FILES_H

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/arena.h"

/* Never waits for a FIFO's other end, never gains a controlling terminal, and is closed on exec. */
int ql_open(const char *path, int flags, mode_t mode);
void ql_close(int fd);
int ql_stat(const char *path, struct stat *status);
int ql_lstat(const char *path, struct stat *status);
int ql_fstat(int fd, struct stat *status);
/* 0 if it is not there. */
uint64_t ql_file_size(const char *path);
/* Whether it, or where it links to, is neither this user's nor root's. */
bool ql_belongs_to_another(const char *path);
bool ql_is_terminal(int fd);
/* Waits until `fd` is ready for `events` or broken, or the time is up; -1 waits for ever. Returns poll's revents. */
int ql_poll_one(int fd, short events, int timeout_ms);
bool ql_blocks(int fd);
/* Whether a write would now fail with EAGAIN. */
bool ql_would_refuse(int fd);

/* Goes on after short writes and EINTR. */
int ql_write_all(int fd, ql_span bytes);
/* The same, but a broken pipe or a file size limit raises no signal. */
int ql_write_quietly(int fd, ql_span bytes);
/* One such write. Returns a count, or -errno. */
long ql_writev_quietly(int fd, const struct iovec *buffers, int count);
/* Removes a blocked signal that this thread's own system call raised. */
void ql_discard_pending_signal(int signal);

/* Returns a count, which is short only at the end of the file, or -errno. */
long ql_read_at(int fd, char *buffer, size_t capacity, uint64_t offset);
/* What fits of a small file, as in /proc; empty if it cannot be read. */
ql_span ql_read_into(const char *path, char *buffer, size_t capacity);
/* Up to `max_bytes` of it. */
int ql_read_all(int fd, size_t max_bytes, struct ql_arena *arena, ql_span *contents);
/* Empty if it cannot be read. */
ql_span ql_read_file(const char *path, size_t max_bytes, struct ql_arena *arena);
/* NUL-terminated; empty if it is no link. */
ql_span ql_read_link(const char *path, char *buffer, size_t capacity);

/* These go by way of a rename, so that readers see the old or the new. */
int ql_replace_file(const char *path, ql_span contents);
int ql_replace_private_file(const char *path, ql_span contents);
int ql_replace_link(const char *path, const char *target);
int ql_make_link(const char *path, const char *target);
int ql_make_directory(const char *path, mode_t mode);
/* All the directories that lead to `path`. */
int ql_make_parents(const char *path);
int ql_remove_file(const char *path);
int ql_rename(const char *from, const char *to);

/* Calls `visit` for each entry but "." and "..", until it returns false. */
int ql_each_entry(const char *directory, bool (*visit)(const char *name, void *context), void *context);

/* For -errno or errno. strerror may lock and allocate. */
const char *ql_error_text(int error);

#endif
