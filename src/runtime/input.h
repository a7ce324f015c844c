/* When the host waits for input, what it printed last is a prompt. */
#ifndef QL_RUNTIME_INPUT_H
#define QL_RUNTIME_INPUT_H

#include <stdbool.h>

/* Cheap, and nearly always false. */
bool ql_may_have_prompt(void);
/* Standard input or a terminal. */
bool ql_is_input(int fd);

/* Before a call that waits on `fd`. If it returns true, call ql_input_wait_end after that call. */
bool ql_input_wait_begin(int fd);
void ql_input_wait_end(void);

#endif
