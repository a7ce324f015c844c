/* What is known of shells. */
#ifndef QL_JOB_SHELLS_H
#define QL_JOB_SHELLS_H

#include "sys/process.h"

bool ql_is_shell(ql_span program);
bool ql_runs_shell(int pid, const struct ql_process *process);
/* By its arguments, as the shell itself decides. */
bool ql_is_interactive_shell(const char *const *arguments, bool reads_terminal);
/* Whether a shell above this process collects what is written to `fd`, as in $(...). */
bool ql_shell_substitutes(int fd);
/* Whether such a shell has started a tee that reads it. Both need a large stack. */
bool ql_shell_pipes_to_tee(int fd);
/* Whether a child of that process reads the pipe to which `fd` of this one leads. */
bool ql_child_reads_pipe(int pid, int fd);

#endif
