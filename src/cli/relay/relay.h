/*
 * quietlog run --relay: filters a program that cannot load the library. The program keeps its process group,
 * controlling terminal and stdin, so keys and job control reach it from the kernel. Only stdout and stderr change: a
 * terminal becomes a pty, and anything else a pipe. Children that can load the library still do, and leave receipts
 * (shm/receipts.h) so that their lines are not judged twice. Three processes serve the program:
 *
 *   the relay   the original process: forwards signals, and stops and exits as the program does (relay.c)
 *   the pump    filters the output until the last writer closes it (pump.c)
 *   the probe   detects signals that were sent to the whole group (signal_probe.c)
 */
#ifndef QL_CLI_RELAY_RELAY_H
#define QL_CLI_RELAY_RELAY_H

/* Call after ql_start_run. Returns the program's exit status, or dies of the signal that killed the program. */
int ql_relay(char **command);

#endif
