/* A process that the relay forks, and the line on which the two talk, a byte at a time. */
#ifndef QL_CLI_RELAY_HELPER_H
#define QL_CLI_RELAY_HELPER_H

#include <stdbool.h>
#include <sys/types.h>

struct ql_helper {
    pid_t pid; /* 0 in the helper itself */
    int channel;
};

enum { QL_NO_ANSWER = -1 };

/* Returns in both processes. False, with errno, if there is no second one. */
bool ql_helper_fork(struct ql_helper *helper);
void ql_helper_send(int channel, int byte);
/* QL_NO_ANSWER if the other side is gone, or silent for that long; -1 waits for ever. */
int ql_helper_receive(int channel, int timeout_ms);

/* Moves a new descriptor above stderr, where that is closed, and has exec close it. Passes -1 on. */
int ql_move_above_stderr(int fd);
/* Lets go of what was inherited for the program's sake, so that its other ends see the program close it. */
void ql_point_to_null(int standard_fd);
void ql_close_inherited_fds(void);

#endif
