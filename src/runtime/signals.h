/*
 * The host's signals behave as it set them, and sigaction reports what it set. Behind that, two things differ:
 * its handlers are called through a wrapper, which tells quietlog when it runs inside one; and once there is
 * something to lose, a stand-in takes the place of each fatal default, flushes, and lets the signal do its work.
 */
#ifndef QL_RUNTIME_SIGNALS_H
#define QL_RUNTIME_SIGNALS_H

#include <signal.h>

int ql_sigaction(int signal, const struct sigaction *action, struct sigaction *previous);
/* For signal() and its kin, each with its own flags: `install` is the real one. */
sighandler_t ql_signal(sighandler_t (*install)(int, sighandler_t), int signal, sighandler_t handler);

/* Puts the stand-ins in place. Cheap after the first time. */
void ql_signals_stand_by(void);

#endif
