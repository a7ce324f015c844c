/* The host's signal handlers are called through a wrapper, so that the write path knows when it runs inside one. */
#ifndef QL_LIFECYCLE_HANDLERS_H
#define QL_LIFECYCLE_HANDLERS_H

#include <signal.h>
#include <stdint.h>
#include <unwind.h>

void ql_call_hosts_handler(int signal, siginfo_t *info, void *context);
/* Before a longjmp to this place on a stack, which may or may not leave the handlers that the thread is in. */
void ql_before_jump(uintptr_t stack_address);
/* For the unwinder, as an exception leaves a handler. */
_Unwind_Reason_Code ql_on_unwinding_handler(int version, _Unwind_Action actions);
/* Notices handlers that were left in a way that no hook sees, such as setcontext. */
void ql_check_handlers(void);

#endif
