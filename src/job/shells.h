/* Recognises shells, and finds out through /proc who reads a pipe that a shell has set up. */
#ifndef QL_JOB_SHELLS_H
#define QL_JOB_SHELLS_H

#include "sys/process.h"

bool ql_is_shell(ql_span program);
bool ql_runs_shell(int pid, const struct ql_process *process);
/* Decides by the arguments, as the shell itself does. */
bool ql_is_interactive_shell(const char *const *arguments, bool reads_terminal);
/* Whether an ancestor shell captures what is written to `fd`, as in $(...). Needs a large stack. */
bool ql_shell_substitutes(int fd);
/* Whether an ancestor shell has started a tee that reads `fd`. Needs a large stack. */
bool ql_shell_pipes_to_tee(int fd);
/* Whether a child of `pid` reads the pipe behind this process's `fd`. */
bool ql_child_reads_pipe(int pid, int fd);

#endif
