/* Writes to a stream without blocking, though the host's descriptor may block and its flags must not change. */
#ifndef QL_OUTPUT_NONBLOCKING_H
#define QL_OUTPUT_NONBLOCKING_H

#include "output/queue.h"

/* Returns EAGAIN while text is left; else 0, or the error that dropped the text. */
int ql_send_nonblocking(struct ql_queue *queue);

#endif
