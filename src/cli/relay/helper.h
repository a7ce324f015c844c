/* A child process of the relay, with a socket pair that carries one-byte messages. */
#ifndef QL_CLI_RELAY_HELPER_H
#define QL_CLI_RELAY_HELPER_H

#include <stdbool.h>
#include <sys/types.h>

struct ql_helper {
    pid_t pid; /* 0 in the helper itself */
    int channel;
};

enum { QL_NO_ANSWER = -1 };

/* Returns in both processes. False, with errno, on failure. */
bool ql_helper_fork(struct ql_helper *helper);
void ql_helper_send(int channel, int byte);
/* Returns QL_NO_ANSWER if the peer is gone or the timeout expires. A timeout of -1 waits forever. */
int ql_helper_receive(int channel, int timeout_ms);

/* Keeps a new descriptor from standing in for a closed 0, 1 or 2, and sets FD_CLOEXEC. Returns -1 for -1. */
int ql_move_above_stderr(int fd);
/* These two release inherited descriptors, so that a peer sees end of file when the program closes its own copy. */
void ql_point_to_null(int standard_fd);
void ql_close_inherited_fds(void);

#endif
