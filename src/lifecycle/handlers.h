/* Wraps the host's signal handlers, so that a handler that prints gets writers of its own. */
#ifndef QL_LIFECYCLE_HANDLERS_H
#define QL_LIFECYCLE_HANDLERS_H

#include <signal.h>
#include <stdint.h>
#include <unwind.h>

void ql_call_hosts_handler(int signal, siginfo_t *info, void *context);
/* Call before a longjmp to this stack address. The jump may leave some or all of the thread's active handlers. */
void ql_before_jump(uintptr_t stack_address);
/* A personality routine: the unwinder calls it as an exception leaves a handler. */
_Unwind_Reason_Code ql_on_unwinding_handler(int version, _Unwind_Action actions);
/* Detects handlers that were left in a way that no hook sees, such as setcontext. */
void ql_check_handlers(void);

#endif
