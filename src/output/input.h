/* When the host waits for input, what it printed last is a prompt. */
#ifndef QL_OUTPUT_INPUT_H
#define QL_OUTPUT_INPUT_H

/* Around a call that may wait on stdin or a terminal. The end may also be called for one that was left by longjmp. */
void ql_input_wait_begin(int fd);
void ql_input_wait_end(void);

#endif
