/* The last step of `quietlog run`: exec, which keeps the pid and the signal settings. */
#ifndef QL_CLI_PROGRAM_LAUNCH_H
#define QL_CLI_PROGRAM_LAUNCH_H

/* Both functions return only on failure: they print the error, and return the status that env(1) would give. */
int ql_exec_program(char **command);
/* Makes the program the first process of the run that ql_start_run began. */
int ql_exec_in_run(char **command);

#endif
