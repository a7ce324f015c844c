/* The last step of `quietlog run`. */
#ifndef QL_CLI_PROGRAM_LAUNCH_H
#define QL_CLI_PROGRAM_LAUNCH_H

/* Both return only on failure, after saying why, with the status that env(1) would give. */
int ql_exec_program(char **command);
/* As the first process of the run that was founded. */
int ql_exec_in_run(char **command);

#endif
