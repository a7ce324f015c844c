/*
 * quietlog run --relay. The program keeps its process group, its controlling terminal and its stdin, so keys and job
 * control reach it from the kernel; only its stdout and stderr lead through a pty or a pipe. Three processes serve it:
 *
 *   the one that was started   stands in for the program: passes signals on, and stops and ends as it does (relay.c)
 *   the pump                   filters the output, for as long as anyone can write it (relay_pump.c)
 *   the probe                tells which signals went to the whole group (relay_probe.c)
 */
#ifndef QL_CLI_RELAY_RELAY_H
#define QL_CLI_RELAY_RELAY_H

/* After the run was founded. Returns the program's exit status, or dies of its signal. */
int ql_relay(char **command);

#endif
