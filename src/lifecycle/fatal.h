/* Flushes held text on a fatal signal, and then lets the signal kill the process as it would without quietlog. */
#ifndef QL_LIFECYCLE_FATAL_H
#define QL_LIFECYCLE_FATAL_H

#include <signal.h>

/* Installed in place of each default action that is fatal. */
void ql_fatal_signal_handler(int signal, siginfo_t *info, void *context);
/* If any thread has taken a fatal signal, dies of that signal at once, so that a normal exit cannot win the race. */
void ql_die_if_signalled(void);

#endif
