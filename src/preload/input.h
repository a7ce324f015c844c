/* Wraps a call that may wait for input, so that a prompt shows first. */
#ifndef QL_PRELOAD_INPUT_H
#define QL_PRELOAD_INPUT_H

#include "output/input.h"

enum { QL_NO_INPUT = -1 };

/* Returns `fd` if it is stdin or, while there may be a prompt, a terminal. Else QL_NO_INPUT. */
int ql_input_fd(int fd);

#define QL_WAITING_ON(find_input, real_call)        \
    ({                                              \
        int input = (find_input);                   \
        if (input != QL_NO_INPUT)                   \
            ql_input_wait_begin(input);             \
        __typeof__(real_call) result = (real_call); \
        if (input != QL_NO_INPUT)                   \
            ql_input_wait_end();                    \
        result;                                     \
    })

#endif
