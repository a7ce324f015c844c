/* A process that the relay forks, and the line on which the two talk, a byte at a time. */
#ifndef QL_CLI_RELAY_HELPER_H
#define QL_CLI_RELAY_HELPER_H

#include <stdbool.h>
#include <sys/types.h>

struct ql_helper {
    pid_t pid; /* 0 in the helper itself */
    int line;
};

enum { QL_NO_ANSWER = -1 };

/* Returns in both processes. False, with errno, if there is no second one. */
bool ql_helper_fork(struct ql_helper *helper);
void ql_helper_say(int line, int byte);
/* QL_NO_ANSWER if the other side is gone, or silent for that long; -1 waits for ever. */
int ql_helper_listen(int line, int timeout_ms);

/* Moves a new descriptor above stderr, where that is closed, and has exec close it. Passes -1 on. */
int ql_set_aside(int fd);
/* Lets go of what was inherited for the program's sake, so that its other ends see the program close it. */
void ql_let_go(int standard_fd);
void ql_let_go_of_other_descriptors(void);

#endif
