/*
 * Interposes on signal handling. Signals behave as the host set them, and sigaction reports the host's settings.
 * Internally, the host's handlers run through a wrapper, so quietlog knows when it is inside a handler. And once text
 * may be lost, a fatal-signal handler replaces each fatal default action: it flushes and raises the signal again.
 */
#ifndef QL_PROCESS_SIGNALS_H
#define QL_PROCESS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* On x86-64 and aarch64 the kernel passes three arguments to either kind of handler, so one type serves. */
typedef void (*ql_handler)(int, siginfo_t *, void *);

/* qemu's x86-64, as in a container on an Arm laptop, calls handlers on a misaligned stack, so vector stores fault. */
#ifdef __x86_64__
#define QL_SIGNAL_ENTRY __attribute__((force_align_arg_pointer))
#else
#define QL_SIGNAL_ENTRY
#endif

void ql_signals_begin(ql_handler handler_wrapper, ql_handler flush_and_die);
ql_handler ql_host_handler(int signal);
/* For the wrapper. Records the signal, and catches it again if a one-shot handler has reset it to the default. */
void ql_signal_received(int signal);
bool ql_is_crash_signal(int signal);

int ql_sigaction(int signal, const struct sigaction *action, struct sigaction *previous);
/* For signal() and its variants, which differ in their flags. `install` is the real function. */
sighandler_t ql_signal(sighandler_t (*install)(int, sighandler_t), int signal, sighandler_t handler);

/* Installs the fatal-signal handlers. Cheap after the first call. */
void ql_signals_catch_fatal(void);

#endif
