/* Files through direct system calls. A function that returns int gives 0 or a descriptor, or else -errno. */
#ifndef QL_SYS_FILES_H
#define QL_SYS_FILES_H

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/arena.h"

/* Never blocks on a FIFO, never acquires a controlling terminal, and sets close-on-exec. */
int ql_open(const char *path, int flags, mode_t mode);
void ql_close(int fd);
int ql_stat(const char *path, struct stat *status);
int ql_lstat(const char *path, struct stat *status);
int ql_fstat(int fd, struct stat *status);
/* 0 if the file is missing. */
uint64_t ql_file_size(const char *path);
/* Whether the file, or its link target, is owned by neither this user nor root. */
bool ql_is_owned_by_other_user(const char *path);
bool ql_is_terminal(int fd);
/* Returns poll's revents. Retries after EINTR. A timeout of -1 waits for ever. */
int ql_poll_one(int fd, short events, int timeout_ms);
bool ql_is_blocking(int fd);
/* Whether a write would now fail with EAGAIN. */
bool ql_would_refuse(int fd);

/* Retries after short writes and EINTR. */
int ql_write_all(int fd, ql_span bytes);
/* Like ql_write_all, but the host gets no SIGPIPE or SIGXFSZ. */
int ql_write_nosignal(int fd, ql_span bytes);
/* A single writev without those signals. Returns a count, or -errno. */
long ql_writev_nosignal(int fd, const struct iovec *buffers, int count);
/* Removes a blocked signal that this thread's own system call raised. */
void ql_discard_pending_signal(int signal);

/* Returns a count, which is short only at the end of the file, or -errno. */
long ql_read_at(int fd, char *buffer, size_t capacity, uint64_t offset);
/* Reads as much as fits of a small file, as in /proc. Empty on failure. */
ql_span ql_read_into(const char *path, char *buffer, size_t capacity);
int ql_read_all(int fd, size_t max_bytes, struct ql_arena *arena, ql_span *contents);
/* Empty on failure. */
ql_span ql_read_file(const char *path, size_t max_bytes, struct ql_arena *arena);
/* NUL-terminated. Empty if `path` is not a link. */
ql_span ql_read_link(const char *path, char *buffer, size_t capacity);

/* The ql_replace functions rename a temporary file, so readers see either the old contents or the new. */
int ql_replace_file(const char *path, ql_span contents);
int ql_replace_private_file(const char *path, ql_span contents);
int ql_replace_link(const char *path, const char *target);
int ql_make_link(const char *path, const char *target);
int ql_make_directory(const char *path, mode_t mode);
int ql_make_parents(const char *path);
int ql_remove_file(const char *path);
int ql_rename(const char *from, const char *to);

/* Calls `visit` for each entry but "." and "..", until it returns false. */
int ql_each_entry(const char *directory, bool (*visit)(const char *name, void *context), void *context);

/* Takes -errno or errno. Replaces strerror, which may lock and allocate. */
const char *ql_error_text(int error);

#endif
