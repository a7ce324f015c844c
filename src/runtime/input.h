/* When the host waits for input, what it printed last is a prompt. */
#ifndef QL_RUNTIME_INPUT_H
#define QL_RUNTIME_INPUT_H

#include <stdatomic.h>
#include <stdbool.h>

/* Some write ended in mid-line since the host last waited. */
extern atomic_bool ql_may_have_prompt;

/* Standard input, or a terminal. Other descriptors are looked at only while there may be a prompt. */
bool ql_is_input(int fd);

/* Around a call that may wait on such a descriptor. The end may also be called for one that was left by longjmp. */
void ql_input_wait_begin(int fd);
void ql_input_wait_end(void);
/* By any thread. */
bool ql_input_is_awaited(void);
void ql_input_after_fork(void);

#endif
