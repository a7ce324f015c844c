/*
 * The host's signals behave as it set them, and sigaction reports what it set. Behind that, two things differ:
 * its handlers are called through a wrapper, which tells quietlog when it runs inside one; and once there is
 * something to lose, a stand-in takes the place of each fatal default, flushes, and lets the signal do its work.
 */
#ifndef QL_PROCESS_SIGNALS_H
#define QL_PROCESS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* The kernel passes three arguments to either kind of handler on both processors, so one type serves. */
typedef void (*ql_handler)(int, siginfo_t *, void *);

/* qemu's x86-64, as in a container on an Arm laptop, calls a handler on a stack that vector stores fault on. */
#ifdef __x86_64__
#define QL_SIGNAL_ENTRY __attribute__((force_align_arg_pointer))
#else
#define QL_SIGNAL_ENTRY
#endif

void ql_signals_begin(ql_handler handler_wrapper, ql_handler flush_and_die);
/* For the wrapper. A one-shot handler has just made way for the default, which needs its stand-in. */
ql_handler ql_hosts_handler(int signal);
void ql_signal_has_come(int signal);
bool ql_is_crash_signal(int signal);

int ql_sigaction(int signal, const struct sigaction *action, struct sigaction *previous);
/* For signal() and its kin, each with its own flags: `install` is the real one. */
sighandler_t ql_signal(sighandler_t (*install)(int, sighandler_t), int signal, sighandler_t handler);

/* Puts the stand-ins in place. Cheap after the first time. */
void ql_signals_stand_by(void);

#endif
