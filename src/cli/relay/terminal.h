/* A pty that mirrors a real terminal: the size is copied to the pty, and the pty's modes are copied back. */
#ifndef QL_CLI_RELAY_TERMINAL_H
#define QL_CLI_RELAY_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>
#include <termios.h>

struct ql_pty {
    int real;
    int master;
    struct termios modes; /* the pty's, when they were last copied */
    bool real_added_cr;
};

/* Returns the program's end, or -1 and errno. */
int ql_pty_open(struct ql_pty *pty, int real);
/* Returns whether the size changed. */
bool ql_pty_copy_size(const struct ql_pty *pty);
void ql_pty_copy_modes(struct ql_pty *pty);
/* Removes the \r that the pty put before each \n, as the real terminal adds its own. Returns the new length. */
size_t ql_pty_strip_added_cr(struct ql_pty *pty, char *bytes, size_t length);

/* Whether this job has switched the real terminal's line editing off. */
bool ql_pty_is_noncanonical(const struct ql_pty *pty);
/* Whether some process is blocked in reading from the real terminal, or from the pty, as pagers do. */
bool ql_pty_real_has_reader(const struct ql_pty *pty);
bool ql_pty_has_reader(const struct ql_pty *pty);
/* Copies what was typed on the real terminal to the pty's reader. */
void ql_pty_forward_input(const struct ql_pty *pty);

#endif
