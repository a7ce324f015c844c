/* Shows held text when the host waits for input, because that text may be a prompt. */
#ifndef QL_OUTPUT_INPUT_H
#define QL_OUTPUT_INPUT_H

/* Call around a wait on stdin or a terminal. The second may also be called after a longjmp, even if nothing waits. */
void ql_input_wait_begin(int fd);
void ql_input_wait_end(void);

#endif
