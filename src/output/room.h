/* Sends what a stream has room for, without waiting, though the host's descriptor blocks and must stay as it is. */
#ifndef QL_OUTPUT_ROOM_H
#define QL_OUTPUT_ROOM_H

#include "output/queue.h"

/* Returns EAGAIN while text is left; else 0, or the error that dropped it. */
int ql_send_nonblocking(struct ql_queue *queue);

#endif
