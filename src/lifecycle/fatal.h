/* Dying of a signal, as the host would have, but with held text out first. */
#ifndef QL_LIFECYCLE_FATAL_H
#define QL_LIFECYCLE_FATAL_H

#include <signal.h>

/* The handler that stands in for a fatal default. */
void ql_stand_in(int signal, siginfo_t *info, void *context);
/* If another thread has taken a fatal signal, dies of it now, so that an exit cannot overtake it. */
void ql_die_if_signalled(void);

#endif
